//! The distances from singletons, recomputed on demand instead of being stored.
//!
//! A row's distances are all computed once, when it first merges. Until then a shortlist of its
//! nearest later rows answers nearly all its searches.

use crate::algorithm::greedy::ActiveClusters;
use crate::condensed::Neighbour;
use crate::control::{MIN_OPERATIONS_PER_THREAD, ProgressMeter, for_each_in_parallel};
use crate::error::Result;
use crate::kernel::{BLOCK_SIZE, BlockValues};
use crate::points::PointSet;
use crate::{Distances, VectorLevel};

const SHORTLIST_LENGTH: usize = 32;

pub(in crate::algorithm) struct RecomputedRows<'a> {
    points: &'a PointSet,
    level: VectorLevel,
    /// Each row's nearest later rows, with the nearest last.
    shortlists: Vec<Vec<Neighbour>>,
    /// The distances from the row that was measured last.
    distances: Vec<BlockValues>,
}

impl<'a> RecomputedRows<'a> {
    /// `points` are those of `distances`.
    pub(in crate::algorithm) fn new(
        distances: &Distances,
        points: &'a PointSet,
        meter: &ProgressMeter,
    ) -> Result<Self> {
        let mut shortlists = vec![Vec::new(); points.row_count];
        let store_shortlist = |(): &mut (), row, later: &[f64], list: &mut _| {
            *list = build_shortlist(row, later, |_| true);
        };
        distances.sweep_all(
            false,
            meter,
            shortlists.iter_mut().enumerate(),
            || (),
            store_shortlist,
        )?;
        let distances = vec![BlockValues::ZERO; points.packed.block_count()];
        Ok(Self { points, level: meter.control.vectors, shortlists, distances })
    }

    pub(super) fn get_initial_nearest(&self) -> Vec<Option<Neighbour>> {
        self.shortlists.iter().map(|list| list.last().copied()).collect()
    }

    /// The nearest of the later rows that are still singletons.
    pub(super) fn find_nearest_later(
        &mut self,
        active: &ActiveClusters,
        row: usize,
    ) -> Option<Neighbour> {
        let is_singleton = |other: usize| (active.timestamp[other] as usize) < active.size.len();
        self.shortlists[row].retain(|&(other, _)| is_singleton(other));
        if self.shortlists[row].is_empty() {
            let later = self.measure(row, row + 1);
            self.shortlists[row] = build_shortlist(row, later, is_singleton);
        }
        self.shortlists[row].last().copied()
    }

    /// The distances from `row` to the rows from `first_row` on.
    pub(super) fn measure(&mut self, row: usize, first_row: usize) -> &[f64] {
        let (points, first_block) = (self.points, first_row / BLOCK_SIZE);
        let job_block_count =
            (MIN_OPERATIONS_PER_THREAD / 8 / BLOCK_SIZE).div_ceil(points.column_count);
        for_each_in_parallel(
            self.distances[first_block..].chunks_mut(job_block_count).enumerate(),
            |(job, output)| {
                let start = first_block + job * job_block_count;
                let blocks = start..start + output.len();
                points.kernel.fill(self.level, &[points.row(row)], &points.packed, blocks, output);
            },
        );
        &BlockValues::flatten(&self.distances)[first_row..points.row_count]
    }
}

/// The nearest of the `is_eligible` rows after `row`, given the distances to all of those, with the
/// nearest last. Among equals, the earlier row is the nearer.
fn build_shortlist(
    row: usize,
    later: &[f64],
    is_eligible: impl Fn(usize) -> bool,
) -> Vec<Neighbour> {
    let compare = |a: &Neighbour, b: &Neighbour| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0));
    let (mut list, mut limit) = (Vec::with_capacity(2 * SHORTLIST_LENGTH), f64::INFINITY);
    for (other, &distance) in (row + 1..).zip(later) {
        if distance < limit && is_eligible(other) {
            list.push((other, distance));
            if list.len() == 2 * SHORTLIST_LENGTH {
                limit = list.select_nth_unstable_by(SHORTLIST_LENGTH - 1, compare).1.1;
                list.truncate(SHORTLIST_LENGTH);
            }
        }
    }
    list.sort_unstable_by(compare);
    list.iter().take(SHORTLIST_LENGTH).rev().copied().collect()
}
