//! Linkages on narrow Euclidean rows, with a spatial index over the clusters' centres.
//!
//! Centroid, median and Ward distances follow from the centres, so the index finds a cluster's
//! nearest neighbour without looking at most of the others. For complete, average and weighted
//! linkage the centres give a lower bound, and the few clusters within it are measured from their
//! rows. All take about n log n time, except for the one pass over all pairs of rows that an exact
//! average or weighted height needs.

mod box_tree;
mod farthest;

use std::cell::Cell;

use fearless_simd::dispatch;

use self::box_tree::{BRANCHING_FACTOR, BoxTree, Centre, PendingNode};
use self::farthest::measure_farthest_pair;
use super::greedy::{self, ActiveClusters, NeighbourSearch};
use super::handover;
use super::kd_order::compute_kd_order;
use super::members::{DistanceCache, Members, PackedQuery, needs_members};
use crate::buffer::Buffer;
use crate::condensed::{Neighbour, count_pairs, split_runs};
use crate::control::{ProgressMeter, run_jobs};
use crate::dendrogram::Join;
use crate::error::Result;
use crate::linkage::compute_ward_term;
use crate::points::PointSet;
use crate::{Linkage, VectorLevel};

/// The maximum column count that the index is compiled for. Boxes rule out less with each column.
pub(super) const MAX_COLUMN_COUNT: usize = 5;

/// The approximate number of arithmetic operations in one search.
const OPERATIONS_PER_SEARCH: usize = 1000;

/// Rows per job of the initial searches.
const JOB_ROW_COUNT: usize = 1024;

/// One cell of the final matrix costs about as much as measuring this many pairs of rows.
const MATRIX_CELL_COST: usize = 50;

/// Average and weighted linkage cache the distances of a cluster whose size reaches the row count
/// divided by this. Only a cluster that far outgrows the others does so before the final matrix.
const MAX_CACHED_CLUSTER_COUNT: usize = 64;

/// If both clusters have more rows than this, complete linkage prunes their pairs.
const MAX_UNPRUNED_ROW_COUNT: usize = 32;

/// The merges of rows of up to [`MAX_COLUMN_COUNT`] columns, with squared heights.
pub(super) fn build_joins(
    points: &PointSet,
    linkage: Linkage,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    match points.column_count {
        1 => build_fixed_width_joins::<1>(points, linkage, meter),
        2 => build_fixed_width_joins::<2>(points, linkage, meter),
        3 => build_fixed_width_joins::<3>(points, linkage, meter),
        4 => build_fixed_width_joins::<4>(points, linkage, meter),
        _ => build_fixed_width_joins::<MAX_COLUMN_COUNT>(points, linkage, meter),
    }
}

fn build_fixed_width_joins<const P: usize>(
    points: &PointSet,
    linkage: Linkage,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    // Clusters are numbered in this order, so that those near in space are near in memory.
    let order = compute_kd_order(points.values(), P, BRANCHING_FACTOR);
    let mut centres = order.iter().map(|&row| Centre::<P> {
        position: std::array::from_fn(|column| [points.row(row)[column], 0.0]),
        term: compute_ward_term(1),
    });
    let level = meter.control.vectors;
    let index = BoxTree::new(level, &mut centres);

    let nearest = find_all_nearest(
        points.row_count,
        &|slot, stack| index.find_nearest(slot, None, stack),
        meter,
    )?;

    let ordered_points = needs_members(points, linkage).then(|| points.select_rows(&order));
    let is_average = matches!(linkage, Linkage::Average | Linkage::Weighted);
    let cache = is_average
        .then(|| DistanceCache::new(points.row_count, MAX_CACHED_CLUSTER_COUNT, &meter.control))
        .transpose()?;
    let slots: Vec<u32> = (0..points.row_count as u32).collect();
    let mut search = IndexedSearch {
        linkage,
        level,
        index,
        members: ordered_points.as_ref().map(|points| Members::new(points, linkage, cache, level)),
        cluster_by_slot: slots.clone(),
        slot_by_cluster: slots,
        cluster_count: points.row_count,
        stack: Vec::new(),
        query: PackedQuery::default(),
        measured_pair_count: Cell::new(0),
        max_handover_count: if is_average {
            handover::get_max_cluster_count(&meter.control)
        } else {
            0
        },
    };
    let mut joins = greedy::build_joins(&mut search, &nearest, meter)?;
    if let Some(members) = search.members.filter(|_| joins.len() + 1 < points.row_count) {
        let measure = |query: &PackedQuery, other| {
            measure_all_pairs::<P>(level, &members, query, other, f64::INFINITY)
        };
        let compute_matrix =
            |clusters: &[usize]| compute_average_matrix(&members, clusters, &measure, meter);
        joins.extend(handover::build_joins(&members, &compute_matrix, meter)?);
    }
    joins.iter_mut().for_each(|Join { rows, .. }| *rows = (order[rows.0], order[rows.1]));
    Ok(joins)
}

/// Calls `find_nearest` for each slot, on all threads.
fn find_all_nearest(
    slot_count: usize,
    find_nearest: &(dyn Fn(usize, &mut Vec<PendingNode>) -> Option<Neighbour> + Sync),
    meter: &ProgressMeter,
) -> Result<Vec<Option<Neighbour>>> {
    let mut nearest = vec![None; slot_count];
    let jobs = nearest.chunks_mut(JOB_ROW_COUNT).zip((0..).step_by(JOB_ROW_COUNT));
    run_jobs(
        OPERATIONS_PER_SEARCH * slot_count,
        jobs,
        Vec::new,
        |stack, (nearest, first_slot)| {
            for (neighbour, slot) in nearest.iter_mut().zip(first_slot..) {
                *neighbour = find_nearest(slot, stack);
            }
            meter.advance(JOB_ROW_COUNT * slot_count / 2)
        },
    )?;
    Ok(nearest)
}

struct IndexedSearch<'a, const P: usize> {
    members: Option<Members<'a>>,
    linkage: Linkage,
    level: VectorLevel,
    index: BoxTree<P>,
    cluster_by_slot: Vec<u32>,
    slot_by_cluster: Vec<u32>,
    cluster_count: usize,
    stack: Vec<PendingNode>,
    query: PackedQuery,
    /// The pairs of rows that the searches have measured, unused vector lanes included.
    measured_pair_count: Cell<usize>,
    /// The maximum number of clusters at which a matrix can take over.
    max_handover_count: usize,
}

impl<const P: usize> IndexedSearch<'_, P> {
    /// The exact squared distance from the query cluster to another, given their centres' `bound`.
    /// If it is at least `limit`, the result may be any value that is too.
    fn refine_bound(&self, members: &Members, clusters: [usize; 2], bound: f64, limit: f64) -> f64 {
        let [query_count, other_count] = clusters.map(|cluster| members.get_rows(cluster).len());
        if query_count == 1 && other_count == 1 {
            return bound;
        }
        let min_count = query_count.min(other_count);
        if self.linkage == Linkage::Complete && min_count > MAX_UNPRUNED_ROW_COUNT {
            return measure_farthest_pair::<P>(members, clusters, limit);
        }
        let is_cached =
            clusters.iter().any(|&cluster| members.get_cached_distances(cluster).is_some());
        let pair_count =
            if is_cached { min_count } else { query_count.next_multiple_of(8) * other_count };
        self.measured_pair_count.update(|count| count + pair_count);
        measure_all_pairs::<P>(self.level, members, &self.query, clusters[1], limit)
    }

    /// Rebuilds the index without its vacant slots.
    fn rebuild(&mut self) {
        let slots = self.cluster_by_slot.iter().enumerate();
        let (centres, clusters): (Vec<Centre<P>>, Vec<u32>) = slots
            .map(|(slot, &cluster)| (self.index.get(slot), cluster))
            .filter(|(centre, _)| centre.position[0][0].is_finite())
            .unzip();
        let positions = centres.iter().flat_map(|centre| centre.position);
        let order = compute_kd_order(
            &Vec::from_iter(positions.map(|[row, offset]| row + offset)),
            P,
            BRANCHING_FACTOR,
        );
        let mut ordered = order.iter().map(|&slot| centres[slot]);
        self.index = BoxTree::new(self.level, &mut ordered);
        self.cluster_by_slot = order.iter().map(|&slot| clusters[slot]).collect();
        for (slot, &cluster) in (0..).zip(&self.cluster_by_slot) {
            self.slot_by_cluster[cluster as usize] = slot;
        }
    }
}

impl<const P: usize> NeighbourSearch for IndexedSearch<'_, P> {
    /// Hands over once the searches have cost as much as the matrix will.
    fn should_hand_over(&self, cluster_count: usize) -> bool {
        cluster_count <= self.max_handover_count
            && MATRIX_CELL_COST * cluster_count.pow(2) <= self.measured_pair_count.get()
    }

    /// Searches all clusters, which costs less than filtering the older ones.
    fn find_nearest_older(
        &mut self,
        _: &ActiveClusters,
        cluster: usize,
        _: f64,
    ) -> Option<Neighbour> {
        let slot = self.slot_by_cluster[cluster] as usize;
        let mut stack = std::mem::take(&mut self.stack);
        let nearest = match &self.members {
            None => self.index.find_nearest(slot, None, &mut stack),
            Some(members) => {
                members.pack_query(cluster, &mut self.query);
                let refine = |other_slot: usize, bound, limit| {
                    let other = self.cluster_by_slot[other_slot] as usize;
                    self.refine_bound(members, [cluster, other], bound, limit)
                };
                self.index.find_nearest(slot, Some(&refine), &mut stack)
            }
        };
        self.stack = stack;
        nearest.map(|(slot, distance)| (self.cluster_by_slot[slot] as usize, distance))
    }

    fn prefetch(&self, clusters: &[usize]) {
        let load_cluster = |&cluster: &usize| {
            let slot = self.slot_by_cluster[cluster] as usize;
            self.index.prefetch(slot) ^ u64::from(self.cluster_by_slot[slot])
        };
        std::hint::black_box(
            clusters.iter().map(load_cluster).fold(0, |checksum, bits| checksum ^ bits),
        );
    }

    fn merge(&mut self, active: &ActiveClusters, kept: usize, removed: usize) {
        let [kept_slot, removed_slot] =
            [kept, removed].map(|cluster| self.slot_by_cluster[cluster] as usize);
        let (mut union, other) = (self.index.get(kept_slot), self.index.get(removed_slot));
        let removed_weight =
            self.linkage.compute_weight(active.size[removed] as f64, active.size[kept] as f64);
        for ([row, offset], [other_row, other_offset]) in
            union.position.iter_mut().zip(other.position)
        {
            *offset += removed_weight * ((other_row - *row) + (other_offset - *offset));
        }
        // The other linkages keep the terms of single rows, which add up to one.
        if self.linkage == Linkage::Ward {
            union.term = compute_ward_term(active.size[kept] + active.size[removed]);
        }
        self.index.merge(kept_slot, removed_slot, &union);
        if let Some(members) = &mut self.members {
            members.merge(kept, removed);
        }
        self.cluster_count -= 1;
        // Boxes overlap more as centres move. Rebuilding when a third remain keeps the total at n
        // log n.
        if 3 * self.cluster_count <= self.cluster_by_slot.len() {
            self.rebuild();
        }
    }
}

/// [`Members::measure_from_query`] with the vector instructions of `level`.
#[inline(never)]
fn measure_all_pairs<const P: usize>(
    level: VectorLevel,
    members: &Members,
    query: &PackedQuery,
    other: usize,
    limit: f64,
) -> f64 {
    dispatch!(level.0, simd => members.measure_from_query::<_, P>(simd, query, other, limit))
}

/// The condensed matrix of `clusters`, from the squared distances that `measure` gives. On narrow
/// rows, such a fused loop runs at the throughput of the square root, which a scanner does not.
fn compute_average_matrix(
    members: &Members,
    clusters: &[usize],
    measure: &(dyn Fn(&PackedQuery, usize) -> f64 + Sync),
    meter: &ProgressMeter,
) -> Result<Buffer> {
    let (row_count, mut matrix) =
        (members.points.row_count, Buffer::zeroed(count_pairs(clusters.len()))?);
    let jobs = split_runs(&mut matrix, (1..clusters.len()).rev()).enumerate();
    run_jobs(4 * count_pairs(row_count), jobs, PackedQuery::default, |query, (index, output)| {
        members.pack_query(clusters[index], query);
        for (cell, &other) in output.iter_mut().zip(&clusters[index + 1..]) {
            *cell = measure(query, other).sqrt();
        }
        meter.advance(members.get_size(clusters[index]) * row_count / 2)
    })?;
    Ok(matrix)
}
