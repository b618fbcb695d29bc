//! Small, isolated groups of rows that differ only by noise, as augmented and replicated rows do.
//!
//! A sample of queries tests whether the sorted distances to a row's neighbours have a jump. Only
//! then are all rows grouped, by single linkage at a radius within that jump.

use std::ops::Range;

use rayon::prelude::*;

use super::disjoint_sets::DisjointSets;
use super::mix_bits;
use super::points::{Points, compute_median, compute_squared_distance, select_queries};
use crate::dataset::{Dataset, Targets};

const QUERY_COUNT: usize = 128;
/// A query searches a leaf of at most this many rows.
const QUERY_LEAF_SIZE: usize = 2_048;
/// A larger group is a natural cluster, in which new rows will fall too.
const MAX_GROUP_SIZE: usize = 32;
/// The neighbours beyond a jump from which the local intrinsic dimension is estimated.
const OUTER_NEIGHBOUR_COUNT: usize = 16;
/// The minimum ratio of the distances after and before a jump.
const MIN_DISTANCE_RATIO: f64 = 1.7;
/// The significance level of a jump after the first neighbour. After the k-th it is divided by k².
const SIGNIFICANCE_LEVEL: f64 = 0.01;
/// The minimum fraction of the queries that have a jump.
const MIN_QUERY_FRACTION: f64 = 0.35;
/// Near duplicates form at least this many groups, and at least twice as many as a group has rows.
const MIN_GROUP_COUNT: f64 = 20.0;
/// With fewer groups per class, the groups are the classes or their modes.
const MIN_GROUPS_PER_CLASS: f64 = 5.0;
/// Linkage compares all pairs in the leaves of this many random projection trees.
const TREE_COUNT: u64 = 8;
const LINKAGE_LEAF_SIZE: usize = 32;

/// A jump in the sorted distances from a row to its neighbours.
struct Jump {
    /// The number of rows before the jump, including the row itself.
    group_size: usize,
    /// The distances before and after it.
    distances: Range<f64>,
}

/// For each row of `data`, the first of its near duplicates among `rows`. `None` if the table has
/// no near duplicates.
pub(super) fn group_rows(
    data: &Dataset,
    points: &Points,
    rows: &[usize],
    seed: u64,
) -> Option<Vec<usize>> {
    let leaves = points.partition_rows(rows, QUERY_LEAF_SIZE, seed);
    let queries = select_queries(&leaves, QUERY_COUNT);
    let mut jumps: Vec<Jump> =
        queries.par_iter().filter_map(|&(row, leaf)| find_jump(points, row, leaf)).collect();
    let radius = compute_median(
        jumps.iter().map(|jump| (jump.distances.start * jump.distances.end).sqrt()),
    )?;
    // Noise has one scale, whereas natural clumps have many.
    jumps.retain(|jump| jump.distances.contains(&radius));
    let group_size = compute_median(jumps.iter().map(|jump| jump.group_size as f64))?;
    let fraction = jumps.len() as f64 / queries.len() as f64;
    let group_count = fraction * rows.len() as f64 / group_size;
    let class_count = match data.targets() {
        Targets::Classes(_) => data.schema().target.outputs().len() as f64,
        Targets::Values(_) => 1.0,
    };
    let min_group_count =
        MIN_GROUP_COUNT.max(2.0 * group_size).max(MIN_GROUPS_PER_CLASS * class_count);
    if fraction < MIN_QUERY_FRACTION || group_count < min_group_count {
        return None;
    }
    Some(link_rows(points, rows, radius, seed))
}

/// The last significant jump in the distances from `row` to its neighbours in `leaf`.
fn find_jump(points: &Points, row: usize, leaf: &[usize]) -> Option<Jump> {
    let point = points.get_point(row);
    let mut neighbours =
        points.find_neighbours(point, leaf, MAX_GROUP_SIZE + OUTER_NEIGHBOUR_COUNT);
    // Rows that differ only in discrete features are one point.
    neighbours.dedup_by(|a, b| points.get_point(a.row) == points.get_point(b.row));
    let distances = Vec::from_iter(neighbours.iter().map(|other| other.squared_distance.sqrt()));
    let test_jump = |(index, window): (usize, &[f64])| {
        let (inner_count, ratio) = ((index + 1) as f64, window[1] / window[0]);
        if ratio < MIN_DISTANCE_RATIO {
            return None;
        }
        // Noise changes most features. A grid or a parameter sweep changes one at a time.
        let pairs = point.iter().zip(points.get_point(neighbours[index].row));
        let changed_count = pairs.filter(|(a, b)| a != b).count();
        // Under a locally uniform density, the jump has this p-value.
        let dimension = estimate_dimension(&window[1..]).min(changed_count as f64);
        let p_value = ratio.powf(-dimension * inner_count);
        let is_noise = changed_count >= 2.max(points.dimension() / 2);
        (is_noise && p_value < SIGNIFICANCE_LEVEL / inner_count.powi(2))
            .then(|| Jump { group_size: index + 2, distances: window[0]..window[1] })
    };
    distances.windows(OUTER_NEIGHBOUR_COUNT + 1).enumerate().rev().find_map(test_jump)
}

/// The maximum likelihood estimate of the intrinsic dimension (Levina and Bickel 2004), from the
/// ascending `distances` to a point's neighbours.
fn estimate_dimension(distances: &[f64]) -> f64 {
    let last = distances.len() - 1;
    last as f64 / distances.iter().map(|distance| (distances[last] / distance).ln()).sum::<f64>()
}

/// Approximate single linkage of `rows` at `radius`. The limit on a group's size prevents chaining
/// in dense regions.
fn link_rows(points: &Points, rows: &[usize], radius: f64, seed: u64) -> Vec<usize> {
    let mut sets = DisjointSets::new(points.row_count());
    for tree in 0..TREE_COUNT {
        let representatives = sets.list_representatives();
        let find_edges = |leaf: &Vec<usize>| {
            let mut edges = Vec::new();
            for (index, &a) in leaf.iter().enumerate() {
                for &b in
                    leaf[..index].iter().filter(|&&b| representatives[a] != representatives[b])
                {
                    let length = compute_squared_distance(points.get_point(a), points.get_point(b));
                    edges.extend((length <= radius * radius).then_some((length.to_bits(), a, b)));
                }
            }
            edges
        };
        let leaves = points.partition_rows(rows, LINKAGE_LEAF_SIZE, mix_bits(seed, tree));
        let mut edges: Vec<_> = leaves.par_iter().flat_map_iter(find_edges).collect();
        edges.par_sort_unstable();
        edges.into_iter().for_each(|(_, a, b)| sets.merge_sets(a, b, 2 * MAX_GROUP_SIZE));
    }
    sets.list_representatives()
}
