//! The last merges of average, weighted and complete linkage, from a matrix of the clusters left.
//!
//! The centres' bound weakens as clusters grow, and each exact distance costs more. One pass over
//! all pairs of rows is then cheaper than the remaining searches.

use std::cmp::Reverse;

use super::matrix::{self, SingletonDistances, SquareMatrix};
use super::members::Members;
use crate::buffer::Buffer;
use crate::condensed::CondensedMatrix;
use crate::control::ProgressMeter;
use crate::dendrogram::Join;
use crate::error::Result;
use crate::{Control, Linkage};

/// The maximum bytes for one tree's final matrix, or for the distance cache that precedes it.
pub(super) fn get_memory_budget(control: &Control) -> u64 {
    control.memory_limit.min(512 << 20)
}

/// The maximum number of clusters whose matrix fits in the memory budget.
pub(super) fn get_max_cluster_count(control: &Control) -> usize {
    matrix::get_max_row_count(get_memory_budget(control))
}

/// The merges of the clusters in `members`, with squared heights. `compute_matrix` gives the
/// condensed matrix of a list of clusters, in the units of [`Members::create_scanner`].
pub(super) fn build_joins(
    members: &Members,
    compute_matrix: &dyn Fn(&[usize]) -> Result<Buffer>,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    let mut clusters = members.list_clusters();
    clusters.sort_by_key(|&cluster| Reverse(members.get_rows(cluster).len()));
    let cells = compute_matrix(&clusters)?;

    let stored = CondensedMatrix::from_buffer(clusters.len(), cells, meter.control.vectors);
    let singletons = SingletonDistances::Stored(&SquareMatrix::new(&stored, meter)?);
    let sizes = clusters.iter().map(|&cluster| members.get_size(cluster)).collect();
    let mut joins = matrix::build_joins(singletons, sizes, members.linkage, false, meter)?;
    for Join { rows, height } in &mut joins {
        *rows = (clusters[rows.0], clusters[rows.1]);
        *height = if members.linkage == Linkage::Complete { *height } else { *height * *height };
    }
    Ok(joins)
}
