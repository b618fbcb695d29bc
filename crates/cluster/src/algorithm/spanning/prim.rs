//! Prim's algorithm, for a matrix that is small enough to be read by column.

use fearless_simd::{dispatch, f64x8, prelude::*};

use crate::condensed::get_condensed_index;
use crate::control::ProgressMeter;
use crate::dendrogram::Join;
use crate::error::Result;
use crate::vector::ArgMin;

type FillDistances<'a> = dyn Fn(usize, (&[usize], &[usize]), &mut [f64]) + 'a;

/// The edges of a minimum spanning tree, from a condensed matrix.
pub(super) fn build_from_condensed(
    row_count: usize,
    cells: &[f64],
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    build_joins(row_count, meter, &|row, (earlier, _), output| {
        earlier
            .iter()
            .for_each(|&other| output[other] = cells[get_condensed_index(row_count, other, row)]);
        let later = &cells[get_condensed_index(row_count, row, row + 1)..][..row_count - row - 1];
        output[row + 1..row_count].copy_from_slice(later);
    })
}

/// The edges of a minimum spanning tree of `row_count` rows. `fill` gets a row and the earlier and
/// later rows that are outside the tree, and writes the distance to each at that row's index.
pub(super) fn build_joins(
    row_count: usize,
    meter: &ProgressMeter,
    fill: &FillDistances,
) -> Result<Vec<Join>> {
    let mut outside = Vec::from_iter(0..row_count);
    let mut row = vec![0.0; row_count.next_multiple_of(8)];
    // Each row's distance to the tree, which is −1 inside it, and the tree's row at that distance.
    let (mut tree_distances, mut parents) = (vec![-1.0; row.len()], row.clone());
    tree_distances[1..row_count].fill(f64::INFINITY);
    let (mut joins, mut newest) = (Vec::with_capacity(row_count), 0);
    loop {
        let index = outside.partition_point(|&other| other < newest);
        outside.remove(index);
        fill(newest, outside.split_at(index), &mut row);
        let next = dispatch!(meter.control.vectors.0, simd => relax(simd, newest, &row, &mut tree_distances, &mut parents));
        let Some((next, height)) = next else {
            return meter.advance(row_count * row_count / 2).map(|()| joins);
        };
        joins.push(Join { rows: (parents[next] as usize, next), height });
        (newest, tree_distances[next]) = (next, -1.0);
    }
}

/// Relaxes the edges from the tree's `newest` row, and returns the row nearest to the tree.
#[inline(always)]
fn relax<S: Simd>(
    simd: S,
    newest: usize,
    row: &[f64],
    tree_distances: &mut [f64],
    parents: &mut [f64],
) -> Option<(usize, f64)> {
    let splat = |value: f64| f64x8::splat(simd, value);
    let mut nearest = ArgMin::new(simd);
    let state = tree_distances.as_chunks_mut().0.iter_mut().zip(parents.as_chunks_mut().0);
    for (distances, (tree_distances, parents)) in row.as_chunks().0.iter().zip(state) {
        let (new, old) =
            (f64x8::load_array_ref(simd, distances), f64x8::load_array_ref(simd, tree_distances));
        new.simd_lt(old)
            .select(splat(newest as f64), f64x8::load_array_ref(simd, parents))
            .store_array(parents);
        new.min(old).store_array(tree_distances);
        nearest.push(old.simd_lt(0.0).select(splat(f64::INFINITY), new.min(old)));
    }
    nearest.finish()
}
