//! Edges between components, from streaming passes over all pairs of rows.

use std::cmp::Reverse;

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::prim;
use crate::Distances;
use crate::algorithm::contract::compute_cluster_matrix;
use crate::algorithm::scan::{Reduction, Scanner};
use crate::buffer::Buffer;
use crate::condensed::{CondensedMatrix, Neighbour};
use crate::control::{ProgressMeter, run_jobs};
use crate::dendrogram::Join;
use crate::distances::DistanceSource;
use crate::error::Result;
use crate::vector::ArgMin;

/// Each row's nearest earlier row in another component, among the rows that one thread saw.
struct NearestEarlier {
    distance: Vec<f64>,
    row: Vec<f64>,
}

/// The result of one pass over all pairs of rows.
pub(in crate::algorithm) struct PassResult {
    /// The shortest edge out of each component.
    pub(in crate::algorithm) edges: Vec<Join>,
    /// Each row's nearest later row in another component.
    pub(in crate::algorithm) nearest_later: Vec<Option<Neighbour>>,
}

/// Finds the shortest edge out of each component.
pub(super) fn find_shortest_edges(
    distances: &Distances,
    labels: &[u32],
    component_count: usize,
    meter: &ProgressMeter,
) -> Result<PassResult> {
    let row_count = labels.len();
    let components: Vec<f64> = labels.iter().map(|&label| label as f64).collect();
    let mut later = vec![(0, f64::INFINITY); row_count];
    let create_state =
        || NearestEarlier { distance: vec![f64::INFINITY; row_count], row: vec![0.0; row_count] };
    let visit = |earlier: &mut _, row, to_later: &[f64], output: &mut _| {
        *output = dispatch!(meter.control.vectors.0, simd => {
            relax(simd, row, to_later, &components, earlier)
        });
    };
    let earlier =
        distances.sweep_all(true, meter, later.iter_mut().enumerate(), create_state, visit)?;

    // A total order on the edges makes the result independent of which thread processed which row.
    let mut edges = vec![Join { rows: (0, 0), height: f64::INFINITY }; component_count];
    for (row, &label) in labels.iter().enumerate() {
        let label = label as usize;
        let candidates = earlier.iter().map(|state| (state.row[row] as usize, state.distance[row]));
        for (other, height) in candidates.chain([later[row]]) {
            if (height, (row, other)) < (edges[label].height, edges[label].rows) {
                edges[label] = Join { rows: (row, other), height };
            }
        }
    }
    let nearest_later =
        later.into_iter().map(|candidates| (candidates.1 < f64::INFINITY).then_some(candidates));
    Ok(PassResult { edges, nearest_later: nearest_later.collect() })
}

/// Updates the nearest earlier row of each later row in another component, and returns the one of
/// them that is nearest to `row`.
#[inline(always)]
fn relax<S: Simd>(
    simd: S,
    row: usize,
    to_later: &[f64],
    components: &[f64],
    earlier: &mut NearestEarlier,
) -> (usize, f64) {
    let own_component = components[row];
    let unaligned_count = ((row + 1).next_multiple_of(8) - row - 1).min(to_later.len());
    let (first, chunks) = (row + 1 + unaligned_count, to_later[unaligned_count..].as_chunks().0);
    let min_distances = earlier.distance[first..].as_chunks_mut().0;
    let sources = earlier.row[first..].as_chunks_mut().0;
    let labels = components[first..].as_chunks().0;

    let splat = |value: f64| f64x8::splat(simd, value);
    let mut argmin = ArgMin::new(simd);
    for ((values, labels), (min_distances, sources)) in
        chunks.iter().zip(labels).zip(min_distances.iter_mut().zip(sources))
    {
        let is_same_component = f64x8::load_array_ref(simd, labels).simd_eq(own_component);
        let values =
            is_same_component.select(splat(f64::INFINITY), f64x8::load_array_ref(simd, values));
        argmin.push(values);
        let min_distance = f64x8::load_array_ref(simd, min_distances);
        let is_closer = values.simd_lt(min_distance);
        if is_closer.any_true() {
            values.min(min_distance).store_array(min_distances);
            is_closer
                .select(splat(row as f64), f64x8::load_array_ref(simd, sources))
                .store_array(sources);
        }
    }
    let mut nearest =
        argmin.finish().map_or((0, f64::INFINITY), |(index, distance)| (first + index, distance));

    for other in (row + 1..first).chain(first + 8 * chunks.len()..components.len()) {
        let value = if components[other] == own_component {
            f64::INFINITY
        } else {
            to_later[other - row - 1]
        };
        if value < earlier.distance[other] {
            (earlier.distance[other], earlier.row[other]) = (value, row as f64);
        }
        nearest = if value < nearest.1 { (other, value) } else { nearest };
    }
    nearest
}

/// The minimum spanning tree of the components, from the matrix between them.
pub(super) fn connect_components(
    distances: &Distances,
    labels: &[u32],
    component_count: usize,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    let mut members = vec![Vec::new(); component_count];
    labels.iter().enumerate().for_each(|(row, &label)| members[label as usize].push(row));
    let mut joins = match &distances.source {
        DistanceSource::Matrix(stored) => {
            let matrix = compute_directed_minima(stored, labels, &members, meter)?;
            prim::build_joins(component_count, meter, &|newest, (earlier, later), output| {
                for &other in earlier.iter().chain(later) {
                    output[other] = matrix[newest * component_count + other]
                        .min(matrix[other * component_count + newest]);
                }
            })?
        }
        DistanceSource::Points(points) => {
            members.sort_by_key(|rows| Reverse(rows.len()));
            let weighted = members.iter().map(|rows| rows.iter().map(|&row| (row, 1.0)).collect());
            let level = meter.control.vectors;
            let scanner = Scanner { points, reduction: Reduction::Min, skip_root: true, level };
            let matrix = compute_cluster_matrix(scanner, &Vec::from_iter(weighted), meter)?;
            prim::build_from_condensed(component_count, &matrix, meter)?
        }
    };
    for Join { rows, .. } in &mut joins {
        let (first_rows, second_rows) = (&members[rows.0], &members[rows.1]);
        *rows = match &distances.source {
            DistanceSource::Matrix(stored) => stored.find_closest_pair(first_rows, second_rows),
            DistanceSource::Points(points) => {
                points.find_closest_pair(meter.control.vectors, first_rows, second_rows)
            }
        };
    }
    Ok(joins)
}

/// A square matrix of the minimum distance from a row of one component to a later row of another.
/// `members` has each component's rows in ascending order.
fn compute_directed_minima(
    stored: &CondensedMatrix,
    labels: &[u32],
    members: &[Vec<usize>],
    meter: &ProgressMeter,
) -> Result<Buffer> {
    let mut matrix = Buffer::zeroed(members.len() * members.len())?;
    let jobs = members.iter().zip(matrix.chunks_mut(members.len()));
    let create_state = || vec![f64::INFINITY; labels.len()];
    run_jobs(2 * labels.len().pow(2), jobs, create_state, |row_minima, (rows, output)| {
        dispatch!(meter.control.vectors.0, _ => for &row in rows {
            let distances = stored.get_later_distances(row);
            Reduction::Min.apply_all(&mut row_minima[row + 1..], 1.0, distances);
        });
        output.fill(f64::INFINITY);
        for (&label, minimum) in labels.iter().zip(row_minima).skip(rows[0] + 1) {
            let (cell, distance) =
                (&mut output[label as usize], std::mem::replace(minimum, f64::INFINITY));
            *cell = Reduction::Min.apply(*cell, 1.0, distance);
        }
        meter.advance(rows.len() * labels.len() / 2)
    })?;
    Ok(matrix)
}
