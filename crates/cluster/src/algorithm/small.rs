//! The textbook algorithms, for so few rows that bookkeeping would cost more than it saves.
//!
//! Each merge scans the whole matrix for the closest pair, eight cells at a time, and then updates
//! one row and one column by the Lance–Williams formula. Single linkage only reads the matrix.

use fearless_simd::{dispatch, f64x8, mask64x8, prelude::*};

use crate::control::ProgressMeter;
use crate::dendrogram::Join;
use crate::error::Result;
use crate::{Distances, Linkage};

/// The maximum row count: one bit of a `u64` each. The cubic cost breaks even at about twice this.
pub(super) const MAX_ROW_COUNT: usize = 64;

/// One cluster's distances to all others.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct SmallMatrixRow<const V: usize>([[f64; 8]; V]);

impl<const V: usize> SmallMatrixRow<V> {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> [f64x8<S>; V] {
        let mut vectors = [f64x8::splat(simd, 0.0); V];
        for (vector, cells) in vectors.iter_mut().zip(&self.0) {
            *vector = f64x8::load_array_ref(simd, cells);
        }
        vectors
    }
}

/// The merges. With `is_squared`, the formula runs on squared distances.
pub(super) fn build_joins(
    distances: &Distances,
    linkage: Linkage,
    is_squared: bool,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    if distances.row_count() <= MAX_ROW_COUNT / 2 {
        build_fixed_width_joins::<{ MAX_ROW_COUNT / 16 }>(distances, linkage, is_squared, meter)
    } else {
        build_fixed_width_joins::<{ MAX_ROW_COUNT / 8 }>(distances, linkage, is_squared, meter)
    }
}

/// As [`build_joins`], for a matrix whose rows are `V` vectors long.
fn build_fixed_width_joins<const V: usize>(
    distances: &Distances,
    linkage: Linkage,
    is_squared: bool,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    let row_count = distances.row_count();
    let mut matrix = vec![SmallMatrixRow([[f64::INFINITY; 8]; V]); row_count];
    let must_square = is_squared && !distances.has_root();
    let all_rows: [usize; MAX_ROW_COUNT] = std::array::from_fn(|row| row);
    distances.create_sweeper(is_squared, meter).sweep(&all_rows[..row_count], |row, later| {
        let (own, below) = matrix[row..].split_at_mut(1);
        let cells = own[0].0.as_flattened_mut()[row + 1..].iter_mut().zip(below);
        for ((cell, other), &distance) in cells.zip(later) {
            *cell = if must_square { distance * distance } else { distance };
            other.0.as_flattened_mut()[row] = *cell;
        }
    })?;
    Ok(dispatch!(meter.control.vectors.0, simd => match linkage {
        Linkage::Single => run_prim(simd, &matrix),
        _ => merge_all(simd, &mut matrix, linkage),
    }))
}

/// Single linkage by Prim's algorithm, with the distances to the tree held in registers.
#[inline(always)]
fn run_prim<S: Simd, const V: usize>(simd: S, matrix: &[SmallMatrixRow<V>]) -> Vec<Join> {
    let infinity = f64x8::splat(simd, f64::INFINITY);
    let (mut to_tree, mut in_tree, mut newest) = ([infinity; V], 0u64, 0);
    let mut joins = Vec::with_capacity(matrix.len());
    for _ in 1..matrix.len() {
        in_tree |= 1 << newest;
        for (vector, to_newest) in matrix[newest].load(simd).into_iter().enumerate() {
            let is_inside = mask64x8::from_bitmask(simd, in_tree >> (8 * vector));
            to_tree[vector] = is_inside.select(infinity, to_tree[vector].min(to_newest));
        }
        let height = find_minimum(&to_tree);
        let next = mask_equal(&to_tree, height).trailing_zeros() as usize;
        // At this height the newest row is in the same cluster as the true end of the edge.
        joins.push(Join { rows: (newest, next), height });
        newest = next;
    }
    Join::sort(&mut joins);
    joins
}

/// Merges until one cluster is left. The active clusters' rows come first in `matrix`, and its
/// columns never move.
#[inline(always)]
fn merge_all<S: Simd, const V: usize>(
    simd: S,
    matrix: &mut [SmallMatrixRow<V>],
    linkage: Linkage,
) -> Vec<Join> {
    let infinity = f64x8::splat(simd, f64::INFINITY);
    let mut joins = Vec::with_capacity(matrix.len());
    let mut cluster_by_row: [u8; MAX_ROW_COUNT] = std::array::from_fn(|row| row as u8);
    let (mut row_by_cluster, mut sizes) = (cluster_by_row, [[1.0; 8]; V]);
    for last in (1..matrix.len()).rev() {
        let mut minima = [infinity; V];
        for row in &matrix[..=last] {
            for (minimum, cells) in minima.iter_mut().zip(&row.0) {
                *minimum = minimum.min(f64x8::load_array_ref(simd, cells));
            }
        }
        // The minimum appears in two columns. Only a tie requires reading the row.
        let height = find_minimum(&minima);
        let minimum_mask = mask_equal(&minima, height);
        let kept = minimum_mask.trailing_zeros() as usize;
        let kept_row = usize::from(row_by_cluster[kept]);
        let to_kept = matrix[kept_row].load(simd);
        let mut other_mask = minimum_mask & (minimum_mask - 1);
        if !other_mask.is_power_of_two() {
            // `black_box` keeps the optimiser from computing this unconditionally.
            other_mask = std::hint::black_box(mask_equal(&to_kept, height));
        }
        let removed = other_mask.trailing_zeros() as usize;
        let removed_row = usize::from(row_by_cluster[removed]);
        joins.push(Join { rows: (kept, removed), height });

        // Each formula is infinite wherever either distance is.
        let (a, b) = (sizes.as_flattened()[kept], sizes.as_flattened()[removed]);
        let weight = linkage.compute_weight(b, a);
        let (to_removed, mut union) = (matrix[removed_row].load(simd), [[0.0; 8]; V]);
        for vector in 0..V {
            let (x, y) = (to_kept[vector], to_removed[vector]);
            let k = f64x8::load_array_ref(simd, &sizes[vector]);
            let distance = match linkage {
                Linkage::Complete => x.max(y),
                Linkage::Average | Linkage::Weighted => x * (1.0 - weight) + y * weight,
                Linkage::Centroid | Linkage::Median => {
                    x * (1.0 - weight) + y * weight - weight * (1.0 - weight) * height
                }
                _ => ((k + a) * x + (k + b) * y - k * height) / (k + (a + b)),
            };
            distance.store_array(&mut union[vector]);
        }
        sizes.as_flattened_mut()[kept] = a + b;
        for (row, &cluster) in matrix[..=last].iter_mut().zip(&cluster_by_row) {
            let cells = row.0.as_flattened_mut();
            (cells[kept], cells[removed]) =
                (union.as_flattened()[usize::from(cluster)], f64::INFINITY);
        }
        matrix[kept_row] = SmallMatrixRow(union);
        matrix[removed_row] = matrix[last];
        cluster_by_row[removed_row] = cluster_by_row[last];
        row_by_cluster[usize::from(cluster_by_row[last])] = removed_row as u8;
    }
    joins
}

#[inline(always)]
fn find_minimum<S: Simd>(vectors: &[f64x8<S>]) -> f64 {
    let mut minimum = vectors[0];
    for &other in &vectors[1..] {
        minimum = minimum.min(other);
    }
    minimum.reduce_min()
}

/// One bit for each element of `vectors` that equals `value`.
#[inline(always)]
fn mask_equal<S: Simd>(vectors: &[f64x8<S>], value: f64) -> u64 {
    let mut bits = 0;
    for (index, vector) in vectors.iter().enumerate() {
        bits |= vector.simd_eq(value).to_bitmask() << (8 * index);
    }
    bits
}
