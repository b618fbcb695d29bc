//! Single linkage as a minimum spanning tree.
//!
//! Each of Borůvka's rounds joins every component to its nearest other one: through [`kd_tree`] if
//! the rows are narrow, and otherwise in [`passes`] over all pairs. [`prim`] handles a small
//! matrix, of the rows or of the last components.

mod kd_tree;
mod passes;
mod prim;

use self::kd_tree::KdTree;
use self::passes::PassResult;
use crate::Distances;
use crate::control::ProgressMeter;
use crate::dendrogram::{DisjointSets, Join};
use crate::distances::DistanceSource;
use crate::error::Result;
use crate::points::PointSet;

/// The maximum row count of a stored matrix for which Prim's algorithm is faster than passes.
const MAX_PRIM_ROW_COUNT: usize = 1000;

/// The maximum number of components whose matrix is built, which saves the last passes over the
/// rows.
const MAX_MATRIX_COMPONENT_COUNT: usize = 2048;

/// Runs Borůvka's first round in a pass over all pairs, for [`build_joins`] and other trees to
/// share.
pub(super) fn run_first_round(distances: &Distances, meter: &ProgressMeter) -> Result<PassResult> {
    let labels = Vec::from_iter(0..distances.row_count() as u32);
    passes::find_shortest_edges(distances, &labels, labels.len(), meter)
}

/// The tree's edges from shortest to longest; squared, if they come from Euclidean rows.
/// `first_edges` are those of [`run_first_round`], if it has run.
pub(super) fn build_joins(
    distances: &Distances,
    first_edges: Option<&[Join]>,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    let mut joins = match &distances.source {
        DistanceSource::Matrix(stored) if stored.row_count <= MAX_PRIM_ROW_COUNT => {
            prim::build_from_condensed(stored.row_count, stored.cells(), meter)?
        }
        _ => match distances.as_euclidean() {
            Some(points) => deduplicate_and_span(distances, points, first_edges, meter)?,
            None => run_boruvka(distances, first_edges, meter)?,
        },
    };
    Join::sort(&mut joins);
    Ok(joins)
}

/// Whether a k-d tree is used, which skips most pairs of `distances`.
pub(super) fn uses_kd_tree(distances: &Distances) -> bool {
    distances.as_euclidean().is_some_and(KdTree::is_effective)
}

/// Joins duplicate rows first, and runs [`run_boruvka`] on the rest. `points` are those of
/// `distances`.
fn deduplicate_and_span(
    distances: &Distances,
    points: &PointSet,
    first_edges: Option<&[Join]>,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    /// 2⁶⁴ divided by the golden ratio, for Fibonacci hashing.
    const HASH_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
    // The last row with each hash. A duplicate that a collision hides only costs time.
    let mut row_by_hash = vec![0; points.row_count];
    let (mut distinct, mut joins) = (vec![0], Vec::new());
    for row in 1..points.row_count {
        let update_hash = |hash: u64, x: &f64| {
            (hash.rotate_left(29) ^ x.to_bits().swap_bytes()).wrapping_mul(HASH_MULTIPLIER)
        };
        let hash = points.row(row).iter().fold(0, update_hash) >> 32;
        let previous_row = &mut row_by_hash[((hash * points.row_count as u64) >> 32) as usize];
        if points.row(*previous_row) == points.row(row) {
            joins.push(Join { rows: (*previous_row, row), height: 0.0 });
        } else {
            *previous_row = row;
            distinct.push(row);
        }
    }
    if joins.is_empty() {
        return run_boruvka(distances, first_edges, meter);
    }
    let distinct_joins = run_boruvka(
        &Distances { source: DistanceSource::Points(points.select_rows(&distinct)) },
        None,
        meter,
    )?;
    let restore_indices =
        |Join { rows, height }| Join { rows: (distinct[rows.0], distinct[rows.1]), height };
    joins.extend(distinct_joins.into_iter().map(restore_indices));
    Ok(joins)
}

fn run_boruvka(
    distances: &Distances,
    mut first_edges: Option<&[Join]>,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    let row_count = distances.row_count();
    if let Some(points) = distances.as_euclidean().filter(|points| KdTree::is_effective(points)) {
        // The rounds work on positions in the tree's order, which keeps their memory access local.
        let tree = KdTree::new(points);
        let mut joins = run_rounds(row_count, &mut |labels, component_count| {
            tree.find_shortest_edges(labels, component_count, meter)
        })?;
        joins
            .iter_mut()
            .for_each(|Join { rows, .. }| *rows = (tree.order[rows.0], tree.order[rows.1]));
        return Ok(joins);
    }
    run_rounds(row_count, &mut |labels, component_count| match first_edges.take() {
        Some(edges) => Ok(edges.to_vec()),
        None if component_count <= MAX_MATRIX_COMPONENT_COUNT.min(row_count / 4) => {
            passes::connect_components(distances, labels, component_count, meter)
        }
        None => Ok(passes::find_shortest_edges(distances, labels, component_count, meter)?.edges),
    })
}

/// Given each row's component and the number of components, returns edges of the spanning tree.
type FindEdges<'a> = dyn FnMut(&[u32], usize) -> Result<Vec<Join>> + 'a;

/// Merges components along the edges of each round until one is left.
fn run_rounds(row_count: usize, find_edges: &mut FindEdges) -> Result<Vec<Join>> {
    let (mut labels, mut component_count) = (Vec::from_iter(0..row_count as u32), row_count);
    let mut joins = Vec::with_capacity(row_count);
    while component_count > 1 {
        let mut sets = DisjointSets::new(component_count);
        for join in find_edges(&labels, component_count)? {
            // A cycle of shortest edges has equal lengths, so any one of them can be dropped.
            let (a, b) =
                sets.merge_pair((labels[join.rows.0] as usize, labels[join.rows.1] as usize));
            joins.extend((a != b).then_some(join));
        }
        let new_labels;
        (new_labels, component_count) = sets.compute_labels();
        labels.iter_mut().for_each(|label| *label = new_labels[*label as usize] as u32);
    }
    Ok(joins)
}
