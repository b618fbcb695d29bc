//! Cluster distances in matrix rows that are only accessed sequentially.
//!
//! The textbook update writes a column per merge, at one cache miss per cell. Here a merge writes
//! only its own row and is logged. When a cluster is next used, its row is updated by replaying the
//! log, which needs no other row, or from the rows of the younger unions if there are few. Until
//! then the row stays valid for all older clusters, and a search reads no others.

mod recomputed;
mod search;
mod square;

use fearless_simd::dispatch;

pub(super) use self::recomputed::RecomputedRows;
use self::search::{MatrixRow, SegmentMinima};
pub(super) use self::square::SquareMatrix;
use super::greedy::{self, ActiveClusters, NeighbourSearch};
use crate::buffer::Buffer;
use crate::condensed::Neighbour;
use crate::control::ProgressMeter;
use crate::dendrogram::Join;
use crate::error::Result;
use crate::linkage::compute_ward_term;
use crate::{Linkage, VectorLevel};

/// Reading one cell of another cluster's row takes about as long as replaying this many merges.
const LOOKUP_COST: usize = 6;

/// The source of the distances from singletons, the clusters of one row.
pub(super) enum SingletonDistances<'a> {
    Stored(&'a SquareMatrix<'a>),
    Recomputed(RecomputedRows<'a>),
}

impl SingletonDistances<'_> {
    /// Writes `convert` of the distances from `row` to all rows.
    #[inline(always)]
    fn read_row(&mut self, row: usize, output: &mut [f64], convert: impl Fn(f64) -> f64) {
        let runs = match self {
            Self::Stored(square) => square.get_runs(row),
            Self::Recomputed(recomputed) => [(0, recomputed.measure(row, 0)), (0, &[])],
        };
        for (start, run) in runs {
            output[start..].iter_mut().zip(run).for_each(|(output, &cell)| *output = convert(cell));
        }
    }
}

/// The maximum row count for which both triangles and the unions' rows fit in `bytes`.
pub(super) fn get_max_row_count(bytes: u64) -> usize {
    (bytes / 12).isqrt() as usize
}

/// The merges, with heights in the units of the formula. `sizes` has the number of observations
/// that each matrix row represents, which must be 1 for Ward linkage.
pub(super) fn build_joins(
    singletons: SingletonDistances,
    sizes: Vec<usize>,
    linkage: Linkage,
    is_squared: bool,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    let nearest = match &singletons {
        SingletonDistances::Stored(square) => square.upper.nearest.clone(),
        SingletonDistances::Recomputed(recomputed) => recomputed.get_initial_nearest(),
    };
    let row_count = nearest.len();
    let mut timestamps: Vec<f64> = (0..row_count).rev().map(|timestamp| timestamp as f64).collect();
    timestamps.resize(row_count + 8, f64::INFINITY);
    let (stride, max_union_count) = (row_count.next_multiple_of(8), row_count / 2 + 2);
    let mut search = MatrixSearch {
        singletons,
        linkage,
        is_squared,
        level: meter.control.vectors,
        cells: Buffer::zeroed(max_union_count * stride)?,
        minima: SegmentMinima::new(row_count),
        sizes,
        offset_by_cluster: vec![0; row_count],
        free_offsets: (0..max_union_count).rev().map(|row| row * stride).collect(),
        log: Vec::with_capacity(row_count),
        unions: Vec::new(),
        timestamps,
        terms: vec![compute_ward_term(1); row_count + 8],
    };
    let nearest: Vec<_> =
        nearest.into_iter().map(|neighbour| search.convert_units(neighbour)).collect();
    greedy::build_joins(&mut search, &nearest, meter)
}

/// One merge, as a formula for the distance from any other cluster to the union.
#[derive(Clone, Copy)]
struct MergeUpdate {
    kept: u32,
    removed: u32,
    removed_weight: f64,
    correction: f64,
}

impl MergeUpdate {
    #[inline(always)]
    fn apply<const IS_COMPLETE: bool>(&self, to_kept: f64, to_removed: f64) -> f64 {
        if IS_COMPLETE {
            return if to_removed > to_kept { to_removed } else { to_kept };
        }
        (to_kept - self.correction) + self.removed_weight * (to_removed - to_kept)
    }
}

/// For Ward linkage the rows hold centroid distances, which update without a division.
struct MatrixSearch<'a> {
    singletons: SingletonDistances<'a>,
    linkage: Linkage,
    is_squared: bool,
    level: VectorLevel,
    /// The matrix rows of the unions. Freed rows are reused first, so most are never touched.
    cells: Buffer,
    minima: SegmentMinima,
    /// Where each union's row starts in `cells`.
    offset_by_cluster: Vec<usize>,
    free_offsets: Vec<usize>,
    /// The number of observations in each cluster.
    sizes: Vec<usize>,
    /// Every merge so far.
    log: Vec<MergeUpdate>,
    /// The active unions, oldest first.
    unions: Vec<usize>,
    /// The clusters' timestamps as `f64`, for vector comparisons.
    timestamps: Vec<f64>,
    /// A cell divided by the sum of its two clusters' terms is their Ward distance.
    terms: Vec<f64>,
}

impl MatrixSearch<'_> {
    /// Squares a neighbour's distance, if the formula runs on squared distances.
    fn convert_units(&self, neighbour: Option<Neighbour>) -> Option<Neighbour> {
        neighbour.map(|(cluster, distance)| {
            (cluster, if self.is_squared { distance * distance } else { distance })
        })
    }

    /// Removes a cluster. Returns the offset of its row, and how many log entries that row
    /// includes.
    #[inline(always)]
    fn take_row(&mut self, active: &ActiveClusters, cluster: usize) -> (usize, usize) {
        let (mut applied_count, mut first_younger) = (0, 0);
        if active.size[cluster] == 1 {
            self.offset_by_cluster[cluster] =
                self.free_offsets.pop().expect("a union has two or more rows");
            let row = &mut self.cells[self.offset_by_cluster[cluster]..];
            match self.is_squared {
                true => self.singletons.read_row(cluster, row, |distance| distance * distance),
                false => self.singletons.read_row(cluster, row, |distance| distance),
            }
        } else {
            applied_count = active.timestamp[cluster] as usize + 1 - active.size.len();
            first_younger = self
                .unions
                .partition_point(|&other| active.timestamp[other] < active.timestamp[cluster]);
            self.unions.remove(first_younger);
        }
        let (start, younger, cells) =
            (self.offset_by_cluster[cluster], &self.unions[first_younger..], &mut self.cells[..]);
        if LOOKUP_COST * younger.len() < self.log.len() - applied_count {
            younger.iter().for_each(|&other| {
                cells[start + other] = cells[self.offset_by_cluster[other] + cluster]
            });
            applied_count = self.log.len();
        }
        (start, applied_count)
    }

    #[inline(always)]
    fn merge_pair<const IS_COMPLETE: bool>(
        &mut self,
        active: &ActiveClusters,
        kept: usize,
        removed: usize,
    ) {
        let row_count = active.size.len();
        let (kept_start, kept_applied) = self.take_row(active, kept);
        let (removed_start, removed_applied) = self.take_row(active, removed);
        let ranges = [kept_start, removed_start].map(|start| start..start + row_count);
        let [kept_row, removed_row] = self.cells.get_disjoint_mut(ranges).expect("two rows");
        let (kept_row, removed_row) = (&mut kept_row[..row_count], &mut removed_row[..row_count]);
        let replay = |row: &mut [f64], update: &MergeUpdate| {
            let (kept, removed) = (update.kept as usize, update.removed as usize);
            row[kept] = update.apply::<IS_COMPLETE>(row[kept], row[removed]);
        };
        let both_applied = kept_applied.max(removed_applied);
        self.log[kept_applied..both_applied].iter().for_each(|update| replay(kept_row, update));
        self.log[removed_applied..both_applied]
            .iter()
            .for_each(|update| replay(removed_row, update));

        let removed_weight =
            self.linkage.compute_weight(self.sizes[removed] as f64, self.sizes[kept] as f64);
        let merged_distance = if self.linkage.uses_centres() { kept_row[removed] } else { 0.0 };
        let correction = removed_weight * (1.0 - removed_weight) * merged_distance;
        let update =
            MergeUpdate { kept: kept as u32, removed: removed as u32, removed_weight, correction };
        for (cell, &to_removed) in kept_row.iter_mut().zip(&*removed_row) {
            *cell = update.apply::<IS_COMPLETE>(*cell, to_removed);
        }
        // Merges of different clusters commute, so the rest of the log is replayed on one row only.
        self.log[both_applied..].iter().for_each(|update| replay(kept_row, update));
        self.free_offsets.push(removed_start);
        self.unions.push(kept);
        self.minima.invalidate(kept);
        (self.timestamps[kept], self.timestamps[removed]) =
            ((row_count + self.log.len()) as f64, f64::INFINITY);
        self.sizes[kept] += self.sizes[removed];
        self.terms[kept] = compute_ward_term(self.sizes[kept]);
        self.log.push(update);
    }
}

impl NeighbourSearch for MatrixSearch<'_> {
    fn find_nearest_older(
        &mut self,
        active: &ActiveClusters,
        cluster: usize,
        _: f64,
    ) -> Option<Neighbour> {
        let (row_count, is_singleton) = (active.size.len(), active.size[cluster] == 1);
        let (first, cells) = match &mut self.singletons {
            _ if !is_singleton => (0, &self.cells[self.offset_by_cluster[cluster]..][..row_count]),
            SingletonDistances::Stored(square) => {
                (cluster + 1, square.upper.get_later_distances(cluster))
            }
            SingletonDistances::Recomputed(recomputed) => {
                let neighbour = recomputed.find_nearest_later(active, cluster);
                return self.convert_units(neighbour);
            }
        };
        let row = MatrixRow {
            cluster,
            cells,
            timestamps: &self.timestamps[first..],
            terms: &self.terms[first..],
            timestamp: self.timestamps[cluster],
            term: self.terms[cluster],
        };
        let neighbour = dispatch!(self.level.0, simd => match self.linkage {
            // The older clusters of a singleton are singletons too, so their terms add up to one.
            Linkage::Ward if !is_singleton => row.find_nearest_older::<_, true>(simd, &mut self.minima),
            _ => row.find_nearest_older::<_, false>(simd, &mut self.minima),
        });
        let neighbour = neighbour.map(|(index, distance)| (first + index, distance));
        if is_singleton { self.convert_units(neighbour) } else { neighbour }
    }

    fn merge(&mut self, active: &ActiveClusters, kept: usize, removed: usize) {
        dispatch!(self.level.0, _ => match self.linkage {
            Linkage::Complete => self.merge_pair::<true>(active, kept, removed),
            _ => self.merge_pair::<false>(active, kept, removed),
        });
    }
}
