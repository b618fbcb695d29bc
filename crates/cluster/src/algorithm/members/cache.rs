//! Cached distances from each large cluster to every row.
//!
//! With them, the distance from a large cluster to another costs one lookup per row of the other.
//! A row is added to the cache only once, which keeps the total work quadratic however the clusters
//! grow.

use fearless_simd::dispatch;

use super::Members;
use crate::Control;
use crate::algorithm::handover::get_memory_budget;
use crate::algorithm::scan::{Reduction, ScanBuffers, Scanner};
use crate::buffer::Buffer;
use crate::error::Result;

/// Clusters with fewer rows are never cached.
const MIN_CACHED_ROW_COUNT: usize = 32;

pub(in crate::algorithm) struct DistanceCache {
    /// The number of rows from which a cluster is cached.
    pub(super) min_row_count: usize,
    /// One run of distances per slot, in the units of [`Members::create_scanner`].
    distances: Buffer,
    slot_by_cluster: Vec<Option<usize>>,
    free_slots: Vec<usize>,
    buffers: ScanBuffers,
}

impl DistanceCache {
    /// A cache for at most `max_cluster_count` clusters, or as many as fit in the memory budget.
    pub(in crate::algorithm) fn new(
        row_count: usize,
        max_cluster_count: usize,
        control: &Control,
    ) -> Result<Self> {
        let affordable_count = (get_memory_budget(control) / (8 * row_count as u64)) as usize;
        let max_slot_count = affordable_count.min(max_cluster_count).max(1);
        let min_row_count = MIN_CACHED_ROW_COUNT.max(row_count.div_ceil(max_slot_count));
        let slot_count = row_count / min_row_count;
        Ok(Self {
            min_row_count,
            distances: Buffer::zeroed(slot_count * row_count)?,
            slot_by_cluster: vec![None; row_count],
            free_slots: (0..slot_count).rev().collect(),
            buffers: ScanBuffers::default(),
        })
    }

    /// The distances from `cluster` to all rows, if they are cached.
    #[inline(always)]
    pub(super) fn get(&self, cluster: usize) -> Option<&[f64]> {
        let row_count = self.slot_by_cluster.len();
        self.slot_by_cluster[cluster].map(|slot| &self.distances[slot * row_count..][..row_count])
    }

    /// Caches the union of two clusters if it is large. `members` must still hold them apart.
    pub(super) fn merge(
        &mut self,
        members: &Members,
        kept: usize,
        removed: usize,
        removed_weight: f64,
    ) {
        if members.get_rows(kept).len() + members.get_rows(removed).len() < self.min_row_count {
            return;
        }
        let scanner = members.create_scanner();
        let row_count = self.slot_by_cluster.len();
        let get_range = |slot: usize| slot * row_count..(slot + 1) * row_count;
        let mut parts = [(kept, 1.0 - removed_weight), (removed, removed_weight)];
        if self.slot_by_cluster[kept].is_none() {
            parts.reverse();
        }
        // The union takes over the slot of a part if there is one.
        let mut union_slot = None;
        for (cluster, weight) in parts {
            match (union_slot, self.slot_by_cluster[cluster].take()) {
                (None, Some(slot)) => {
                    if let Reduction::WeightedSum = scanner.reduction {
                        let distances = &mut self.distances[get_range(slot)];
                        dispatch!(scanner.level.0, _ => for x in distances { *x *= weight });
                    }
                    union_slot = Some(slot);
                }
                (Some(target), Some(slot)) => {
                    let ranges = [target, slot].map(get_range);
                    let [target, source] =
                        self.distances.get_disjoint_mut(ranges).expect("2 slots");
                    dispatch!(scanner.level.0, _ => scanner.reduction.apply_all(target, weight, source));
                    self.free_slots.push(slot);
                }
                (_, None) => {
                    let slot = *union_slot.get_or_insert_with(|| {
                        let slot = self.free_slots.pop().expect("one slot per large cluster");
                        self.distances[get_range(slot)].fill(0.0);
                        slot
                    });
                    let target = &mut self.distances[get_range(slot)];
                    add_rows(scanner, members, cluster, weight, target, &mut self.buffers);
                }
            }
        }
        self.slot_by_cluster[kept] = union_slot;
    }
}

/// Reduces the distances from `cluster` to all rows into `target`, with the given `weight`.
fn add_rows(
    scanner: Scanner,
    members: &Members,
    cluster: usize,
    weight: f64,
    target: &mut [f64],
    buffers: &mut ScanBuffers,
) {
    let (rows, packed) = (members.list_weighted_rows(cluster), &scanner.points.packed);
    scanner.scan(&[&rows], packed, 0..target.len(), buffers, &mut |_, start, run| {
        dispatch!(scanner.level.0, _ => scanner.reduction.apply_all(&mut target[start..], weight, run));
    });
}
