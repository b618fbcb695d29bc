//! Merging the closest pair, with lazily updated neighbours (after Müllner's generic algorithm).
//!
//! Each cluster tracks its nearest neighbour among the clusters created before it, so every pair is
//! covered by the younger of the two. Older clusters can only disappear, so the distance last found
//! stays a lower bound for any linkage. The minimum of all bounds is therefore the closest pair if
//! that neighbour is still active, and triggers one new search if not.

use super::queue::LazySortedQueue;
use crate::condensed::Neighbour;
use crate::control::ProgressMeter;
use crate::dendrogram::Join;
use crate::error::Result;

/// The progress that merging reports, in passes over all pairs.
pub(super) const PROGRESS_PASS_COUNT: usize = 3;

/// The number of candidates that are prefetched together.
const PREFETCH_COUNT: usize = 32;

/// The active clusters. Each is identified by the index of one of its rows, its representative.
pub(super) struct ActiveClusters {
    pub(super) size: Vec<usize>,
    /// The order in which the clusters were created. Later rows are older than earlier ones, and
    /// unions are younger than all rows.
    pub(super) timestamp: Vec<u32>,
}

impl ActiveClusters {
    /// The timestamp of a row that no longer represents a cluster.
    const REMOVED: u32 = u32::MAX;

    /// Whether `other` is an active cluster that was created before `cluster`.
    #[inline(always)]
    pub(super) fn is_older(&self, other: usize, cluster: usize) -> bool {
        self.timestamp[other] < self.timestamp[cluster]
    }
}

/// A data structure that finds nearest neighbours among clusters as they merge.
pub(super) trait NeighbourSearch {
    /// The nearest of the clusters that are older than `cluster`, or a younger one that is no
    /// farther. To defer the search, return `cluster` itself with a lower bound above `height`, the
    /// current merge height. The search is repeated when the merges reach that bound.
    fn find_nearest_older(
        &mut self,
        active: &ActiveClusters,
        cluster: usize,
        height: f64,
    ) -> Option<Neighbour>;

    /// Merges `removed` into `kept`. `active` still holds them as separate clusters.
    fn merge(&mut self, active: &ActiveClusters, kept: usize, removed: usize);

    /// Loads the memory that a search or merge of each of `clusters` will need. Cache misses
    /// overlap in such a loop, whereas the merge loop would wait for each in turn.
    fn prefetch(&self, _clusters: &[usize]) {}

    /// Whether to stop merging, and leave the last `_cluster_count` clusters to another algorithm.
    fn should_hand_over(&self, _cluster_count: usize) -> bool {
        false
    }
}

/// Clusters ordered by their bound and, among ties, latest search first. That keeps equal distances
/// from causing a search per cluster per merge.
struct CandidateQueue {
    /// A key is the bound's bits, which order like the bound, then a search id, then the cluster.
    queue: LazySortedQueue,
    /// Each cluster's latest search. Keys with another search id are stale.
    results: Vec<SearchResult>,
    /// The most recent search id. Ids count down.
    search_id: u32,
}

#[derive(Clone, Copy, Default)]
struct SearchResult {
    search_id: u32,
    neighbour: u32,
    neighbour_timestamp: u32,
}

fn decode_cluster(key: u128) -> usize {
    key as u32 as usize
}

fn decode_search_id(key: u128) -> u32 {
    (key >> 32) as u32
}

impl CandidateQueue {
    fn record(
        &mut self,
        active: &ActiveClusters,
        cluster: usize,
        nearest_neighbour: Option<Neighbour>,
    ) {
        self.search_id -= 1;
        self.results[cluster].search_id = self.search_id;
        if let Some((neighbour, bound)) = nearest_neighbour {
            let (search_id, neighbour_timestamp) = (self.search_id, active.timestamp[neighbour]);
            self.results[cluster] =
                SearchResult { search_id, neighbour: neighbour as u32, neighbour_timestamp };
            let bits = u128::from(if bound > 0.0 { bound.to_bits() } else { 0 });
            self.queue.push(bits << 64 | u128::from(search_id) << 32 | cluster as u128);
        }
    }

    /// The cluster with the minimum bound, that bound, and its neighbour if that is still active.
    fn pop(&mut self, active: &ActiveClusters) -> Option<(usize, f64, Option<usize>)> {
        let mut key = self.queue.pop()?;
        while self.results[decode_cluster(key)].search_id != decode_search_id(key) {
            key = self.queue.pop()?;
        }
        let (cluster, result) = (decode_cluster(key), self.results[decode_cluster(key)]);
        let neighbour = Some(result.neighbour as usize).filter(|&other| {
            other != cluster && active.timestamp[other] == result.neighbour_timestamp
        });
        Some((cluster, f64::from_bits((key >> 64) as u64), neighbour))
    }

    /// Prefetches the clusters that will be popped soon.
    fn prefetch(&mut self, active: &ActiveClusters, search: &dyn NeighbourSearch) {
        let keys = self.queue.peek_batch(PREFETCH_COUNT);
        if keys.is_empty() {
            return;
        }
        let (mut clusters, mut count, mut checksum) = ([0; PREFETCH_COUNT], 0, 0);
        for &key in keys {
            let (cluster, result) = (decode_cluster(key), self.results[decode_cluster(key)]);
            clusters[count] = cluster;
            count += usize::from(result.search_id == decode_search_id(key));
            for cluster in [cluster, result.neighbour as usize] {
                checksum ^= active.size[cluster] ^ active.timestamp[cluster] as usize;
            }
        }
        std::hint::black_box(checksum);
        search.prefetch(&clusters[..count]);
    }
}

/// Merges until one cluster is left or `search` hands over. `nearest` has the result of
/// [`NeighbourSearch::find_nearest_older`] for each row.
pub(super) fn build_joins(
    search: &mut dyn NeighbourSearch,
    nearest: &[Option<Neighbour>],
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    let row_count = nearest.len();
    let mut active = ActiveClusters {
        size: vec![1; row_count],
        timestamp: (0..row_count as u32).rev().collect(),
    };
    let (queue, results) =
        (LazySortedQueue::with_capacity(row_count), vec![SearchResult::default(); row_count]);
    let mut candidates = CandidateQueue { queue, results, search_id: u32::MAX };
    for (row, &nearest_neighbour) in nearest.iter().enumerate().rev() {
        candidates.record(&active, row, nearest_neighbour);
    }

    let mut joins = Vec::with_capacity(row_count);
    while !search.should_hand_over(row_count - joins.len())
        && let Some((mut cluster, height, neighbour)) = candidates.pop(&active)
    {
        candidates.prefetch(&active, search);
        if let Some(mut removed) = neighbour {
            if active.size[removed] > active.size[cluster] {
                (cluster, removed) = (removed, cluster);
            }
            search.merge(&active, cluster, removed);
            active.size[cluster] += active.size[removed];
            active.timestamp[cluster] = (row_count + joins.len()) as u32;
            active.timestamp[removed] = ActiveClusters::REMOVED;
            candidates.record(&active, removed, None);
            joins.push(Join { rows: (cluster, removed), height });
            meter.advance(PROGRESS_PASS_COUNT * row_count / 2)?;
        }
        candidates.record(&active, cluster, search.find_nearest_older(&active, cluster, height));
    }
    Ok(joins)
}
