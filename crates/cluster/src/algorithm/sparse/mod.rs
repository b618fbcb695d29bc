//! Average, weighted and complete linkage in any metric, over a sparse distance matrix.
//!
//! Each cluster keeps a [`NeighbourList`] of its nearest clusters, and a radius within which there
//! is no other. A union's list follows from those of its parts by the linkage's formula, as lower
//! bounds where a part lacks an entry. When the merges reach the height of a cluster's radius, its
//! rows are scanned against all rows for a new list.
//!
//! A list may grow with its cluster, so memory stays linear, and a large cluster lists all others.
//! Such a full list stays exact through every merge, so no row is scanned after it joins one.

mod forest;
mod list;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use self::forest::MergeForest;
use self::list::{ListEntry, NeighbourList};
use super::greedy::{self, ActiveClusters, NeighbourSearch};
use super::scan::{Reduction, ScanBuffers, Scanner, WeightedRow};
use crate::Linkage;
use crate::condensed::{self, Neighbour};
use crate::control::{ProgressMeter, for_each_in_parallel, run_jobs};
use crate::dendrogram::Join;
use crate::error::Result;
use crate::points::PointSet;

/// The maximum number of list entries per row of a cluster, at 16 bytes each.
const MAX_ENTRIES_PER_ROW: usize = 200;

/// Rows per job: enough that the scan is compute-bound, not memory-bound.
const JOB_ROW_COUNT: usize = 64;

/// Rows per scan. It is fixed, so that the thread count does not change the tree.
const SCAN_ROW_COUNT: usize = 4 * JOB_ROW_COUNT;

/// The maximum number of small clusters that hold a full list because they may soon join a large
/// one.
const MAX_PREFILLED_COUNT: usize = SCAN_ROW_COUNT;

/// The merges, with heights in the units of the metric.
pub(super) fn build_joins(
    points: &PointSet,
    linkage: Linkage,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    let (row_count, level) = (points.row_count, meter.control.vectors);
    let scanner =
        Scanner { points, reduction: Reduction::from_linkage(linkage), skip_root: false, level };
    let entries_per_row = row_count.isqrt().min(MAX_ENTRIES_PER_ROW);
    let create_singleton = |row| SparseCluster {
        node: row as u32,
        rows: vec![row],
        list: NeighbourList::unbounded(),
        nearest_older: None,
    };
    let mut clusters: Vec<SparseCluster> = (0..row_count).map(create_singleton).collect();

    let operation_count = (row_count * row_count).saturating_mul(points.column_count);
    run_jobs(
        operation_count,
        clusters.chunks_mut(JOB_ROW_COUNT),
        ScanBuffers::default,
        |buffers, clusters| {
            let members: Vec<[WeightedRow; 1]> =
                clusters.iter().map(|cluster| [(cluster.rows[0], 1.0)]).collect();
            let members: Vec<&[WeightedRow]> = members.iter().map(|member| &member[..]).collect();
            let mut validation = Ok(());
            scanner.scan(
                &members,
                &points.packed,
                0..row_count,
                buffers,
                &mut |index, first, run| {
                    let SparseCluster { node: row, list, nearest_older, .. } = &mut clusters[index];
                    let (row, end) = (*row as usize, first + run.len());
                    let later = (row + 1).clamp(first, end);
                    let (before, to_later) = (later - 1, &run[later - first..]);
                    if validation.is_ok() {
                        validation = condensed::check_distances(level, row, later, to_later);
                    }
                    if let Some((other, distance)) =
                        condensed::find_nearest_later(level, before, to_later)
                        && nearest_older.is_none_or(|(_, min_distance)| distance < min_distance)
                    {
                        *nearest_older = Some((other as u32, distance));
                    }
                    for (other, &distance) in (first..).zip(run) {
                        if distance < list.radius && other != row {
                            list.push(entries_per_row, other as u32, distance);
                        }
                    }
                },
            );
            validation?;
            clusters.iter_mut().for_each(|cluster| cluster.list.shorten(entries_per_row));
            meter.advance(members.len() * row_count / 2)
        },
    )?;

    let nearest = clusters
        .iter()
        .map(|cluster| cluster.nearest_older.map(|(row, distance)| (row as usize, distance)));
    let nearest: Vec<_> = nearest.collect();
    let mut search = SparseSearch {
        scanner,
        entries_per_row,
        clusters,
        cluster_count: row_count,
        forest: MergeForest::new(row_count, linkage),
        cluster_by_node: (0..row_count).collect(),
        scan_queue: BinaryHeap::new(),
        prefilled: Vec::new(),
        job_buffers: Vec::new(),
    };
    greedy::build_joins(&mut search, &nearest, meter)
}

#[derive(Default)]
struct SparseCluster {
    node: u32,
    rows: Vec<usize>,
    list: NeighbourList,
    /// The nearest older node at the last scan, if there was one. It may lie beyond the radius.
    nearest_older: Option<(u32, f64)>,
}

/// A cluster to scan, and how many entries its new list may have.
struct ScanRequest {
    cluster: usize,
    members: Vec<WeightedRow>,
    length: usize,
}

struct SparseSearch<'a> {
    scanner: Scanner<'a>,
    entries_per_row: usize,
    clusters: Vec<SparseCluster>,
    cluster_count: usize,
    forest: MergeForest,
    /// The cluster that each node of the tree is, or was.
    cluster_by_node: Vec<usize>,
    /// Nodes that will need a scan, keyed by the bits of their radius when they were pushed.
    scan_queue: BinaryHeap<Reverse<(u64, u32)>>,
    /// Nodes that were given a full list early, and are still part of a small cluster.
    prefilled: Vec<u32>,
    /// For each job of a scan: its buffers, and its clusters' distances to every row.
    job_buffers: Vec<(ScanBuffers, Vec<f64>)>,
}

impl SparseSearch<'_> {
    fn list_weighted_rows(&mut self, cluster: usize) -> Vec<WeightedRow> {
        self.clusters[cluster]
            .rows
            .iter()
            .map(|&row| (row, self.forest.find_root(row as u32).1))
            .collect()
    }

    /// Whether a cluster of this many rows gets a full list. That may be twice as long as its size
    /// would allow, since it saves all later scans.
    fn is_large(&self, row_count: usize) -> bool {
        2 * row_count * self.entries_per_row >= self.cluster_count
    }

    fn get_list_length(&self, cluster: usize) -> usize {
        self.entries_per_row * self.clusters[cluster].rows.len()
    }

    /// The nearest older cluster, if the list determines it. Lower bounds are replaced by exact
    /// distances for as long as they could be the minimum.
    fn find_nearest_listed(
        &mut self,
        active: &ActiveClusters,
        cluster: usize,
    ) -> Option<(u32, f64)> {
        let NeighbourList { mut entries, radius } =
            std::mem::take(&mut self.clusters[cluster].list);
        let (mut best, mut inexact_entries) = ((None, radius.next_up()), Vec::new());
        for entry in entries.iter_mut() {
            if entry.distance >= best.1
                || self.forest.has_merged(entry.node)
                || !active.is_older(self.cluster_by_node[entry.node as usize], cluster)
            {
                continue;
            }
            if entry.is_exact {
                best = (Some(entry.node), entry.distance);
            } else {
                inexact_entries.push(entry);
            }
        }
        inexact_entries.retain(|entry| entry.distance < best.1);
        if !inexact_entries.is_empty() {
            inexact_entries.sort_by(|a, b| a.distance.total_cmp(&b.distance));
            let packed = self.scanner.points.pack(&self.clusters[cluster].rows);
            let (own_rows, mut buffers) =
                (self.list_weighted_rows(cluster), ScanBuffers::default());
            for entry in inexact_entries {
                if entry.distance >= best.1 {
                    break;
                }
                let other = self.list_weighted_rows(self.cluster_by_node[entry.node as usize]);
                let distance =
                    self.scanner.measure_pair((&own_rows, &packed), &other, &mut buffers);
                *entry = ListEntry { node: entry.node, is_exact: true, distance };
                best = if distance < best.1 { (Some(entry.node), distance) } else { best };
            }
        }
        self.clusters[cluster].list = NeighbourList { entries, radius };
        best.0.map(|node| (node, best.1))
    }

    /// Recomputes the list of each of `batch` from its rows: a full one, or one in proportion to
    /// its size.
    fn scan(&mut self, active: &ActiveClusters, batch: &[usize], must_be_full: bool) {
        let (nodes, owners) = self.forest.list_roots();
        let active_clusters: Vec<usize> =
            nodes.iter().map(|&node| self.cluster_by_node[node as usize]).collect();
        let (mut jobs, mut job, mut job_row_count) = (Vec::new(), Vec::new(), 0);
        for &cluster in batch {
            let members = self.list_weighted_rows(cluster);
            let is_full = must_be_full || self.is_large(members.len());
            let length =
                if is_full { active_clusters.len() } else { self.get_list_length(cluster) };
            job_row_count += members.len();
            job.push(ScanRequest { cluster, members, length });
            if job_row_count >= JOB_ROW_COUNT {
                jobs.push(std::mem::take(&mut job));
                job_row_count = 0;
            }
        }
        jobs.extend((job_row_count > 0).then_some(job));

        let (scanner, row_count) = (self.scanner, owners.len());
        let build_list = |(request, to_rows): (&ScanRequest, &[f64])| {
            let mut distances = vec![0.0; active_clusters.len()];
            for (&(index, weight), &to_row) in owners.iter().zip(to_rows) {
                let distance = &mut distances[index as usize];
                *distance = scanner.reduction.apply(*distance, weight, to_row);
            }
            distances[owners[request.cluster].0 as usize] = f64::INFINITY;
            let mut older = (None, f64::INFINITY);
            for (index, &distance) in distances.iter().enumerate() {
                if distance < older.1 && active.is_older(active_clusters[index], request.cluster) {
                    older = (Some(nodes[index]), distance);
                }
            }
            let list =
                NeighbourList::from_nearest(request.length, nodes.iter().copied().zip(distances));
            (request.cluster, list, older.0.map(|node| (node, older.1)))
        };
        self.job_buffers.resize_with(self.job_buffers.len().max(jobs.len()), Default::default);
        let mut results = vec![Vec::new(); jobs.len()];
        let jobs = jobs.iter().zip(&mut self.job_buffers).zip(&mut results);
        for_each_in_parallel(jobs, |((job, (buffers, to_rows)), results)| {
            let members: Vec<&[WeightedRow]> =
                job.iter().map(|request| &request.members[..]).collect();
            to_rows.resize(to_rows.len().max(job.len() * row_count), 0.0);
            scanner.scan(
                &members,
                &scanner.points.packed,
                0..row_count,
                buffers,
                &mut |index, first, run| {
                    to_rows[index * row_count + first..][..run.len()].copy_from_slice(run);
                },
            );
            results.extend(job.iter().zip(to_rows.chunks(row_count)).map(build_list));
        });
        for (cluster, list, older) in results.into_iter().flatten() {
            (self.clusters[cluster].list, self.clusters[cluster].nearest_older) = (list, older);
        }
    }

    fn count_rows(&self, clusters: &[usize]) -> usize {
        clusters.iter().map(|&cluster| self.clusters[cluster].rows.len()).sum()
    }

    /// Scans `cluster` together with those whose radius the merges will reach next.
    fn refresh_list(&mut self, active: &ActiveClusters, cluster: usize) {
        let mut batch = vec![cluster];
        while self.count_rows(&batch) < SCAN_ROW_COUNT {
            let Some(Reverse((radius, node))) = self.scan_queue.pop() else { break };
            let other = self.cluster_by_node[node as usize];
            let is_unchanged = self.clusters[other].list.radius.to_bits() == radius;
            if is_unchanged && !self.forest.has_merged(node) && !batch.contains(&other) {
                batch.push(other);
            }
        }
        self.scan(active, &batch, false);
    }

    /// Gives both clusters of a pair a full list. A large cluster often absorbs small ones one by
    /// one, so its nearest neighbours are scanned along with them.
    fn fill_lists(&mut self, active: &ActiveClusters, pair: [usize; 2]) {
        let mut batch: Vec<usize> =
            pair.into_iter().filter(|&cluster| !self.clusters[cluster].list.is_full()).collect();
        if batch.is_empty() {
            return;
        }
        let mut prefilled = std::mem::take(&mut self.prefilled);
        prefilled.retain(|&node| {
            let cluster = self.cluster_by_node[self.forest.find_root(node).0 as usize];
            !self.is_large(self.count_rows(&[cluster]))
        });
        let unfilled = self.clusters[pair[0]].list.entries.iter().filter(|entry| {
            let other = self.cluster_by_node[entry.node as usize];
            !self.forest.has_merged(entry.node)
                && other != pair[1]
                && !self.clusters[other].list.is_full()
        });
        let mut neighbours = NeighbourList::from_nearest(
            SCAN_ROW_COUNT,
            unfilled.map(|entry| (entry.node, entry.distance)),
        )
        .entries;
        neighbours.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        for entry in neighbours {
            if self.count_rows(&batch) < SCAN_ROW_COUNT && prefilled.len() < MAX_PREFILLED_COUNT {
                batch.push(self.cluster_by_node[entry.node as usize]);
                prefilled.push(entry.node);
            }
        }
        self.prefilled = prefilled;
        self.scan(active, &batch, true);
    }
}

impl NeighbourSearch for SparseSearch<'_> {
    fn find_nearest_older(
        &mut self,
        active: &ActiveClusters,
        cluster: usize,
        height: f64,
    ) -> Option<Neighbour> {
        let scanned = self.clusters[cluster].nearest_older;
        let mut nearest = scanned.filter(|&(node, _)| !self.forest.has_merged(node));
        nearest = nearest.or_else(|| self.find_nearest_listed(active, cluster));
        let SparseCluster { node, list, .. } = &self.clusters[cluster];
        if nearest.is_none() && !list.is_full() {
            if list.radius > height {
                self.scan_queue.push(Reverse((list.radius.to_bits(), *node)));
                return Some((cluster, list.radius));
            }
            self.refresh_list(active, cluster);
            nearest = self.clusters[cluster].nearest_older;
        }
        nearest.map(|(node, distance)| (self.cluster_by_node[node as usize], distance))
    }

    fn merge(&mut self, active: &ActiveClusters, kept: usize, removed: usize) {
        let is_full = |cluster: usize| self.clusters[cluster].list.is_full();
        if is_full(kept) || is_full(removed) || self.is_large(self.count_rows(&[kept, removed])) {
            self.fill_lists(active, [kept, removed]);
        }
        let [mut first, second] =
            [kept, removed].map(|cluster| std::mem::take(&mut self.clusters[cluster]));
        let (node, list) =
            self.forest.merge_pair([first.node, second.node], [first.list, second.list]);
        first.rows.extend(second.rows);
        self.clusters[kept] = SparseCluster { node, rows: first.rows, list, nearest_older: None };
        self.cluster_by_node.push(kept);
        self.cluster_count -= 1;
    }
}
