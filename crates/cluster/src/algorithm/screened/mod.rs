//! Euclidean cluster distances without a matrix.
//!
//! The distance between two clusters' centres determines centroid, median and Ward linkage, and is
//! a lower bound for average, weighted and complete linkage. A search scans quantised centres to
//! rule out nearly all clusters, and measures the rest exactly in `f64`.
//!
//! Cosine and Pearson distances are squared Euclidean ones between normalised rows. Their mean over
//! two clusters is the centres' squared distance plus both variances, so there the centres
//! determine average and weighted linkage too.

mod centres;
mod screen;

use fearless_simd::{Simd, dispatch};

use self::centres::Centres;
use self::screen::Screen;
use super::contract::compute_cluster_matrix;
use super::greedy::{self, ActiveClusters, NeighbourSearch};
use super::handover;
use super::members::{DistanceCache, Members, PackedQuery, needs_members};
use crate::condensed::{self, Neighbour};
use crate::control::ProgressMeter;
use crate::dendrogram::Join;
use crate::error::Result;
use crate::linkage::compute_ward_term;
use crate::points::PointSet;
use crate::{Distances, Linkage, VectorLevel};

/// Each row's nearest later row, and the squared distance to it.
pub(super) fn find_all_nearest_later(
    distances: &Distances,
    meter: &ProgressMeter,
) -> Result<Vec<Option<Neighbour>>> {
    let mut nearest = vec![None; distances.row_count()];
    let store_nearest = |(): &mut (), row, later: &[f64], nearest: &mut _| {
        *nearest = condensed::find_nearest_later(meter.control.vectors, row, later);
    };
    distances.sweep_all(true, meter, nearest.iter_mut().enumerate(), || (), store_nearest)?;
    Ok(nearest)
}

/// The merges, with heights in units of squared Euclidean distance.
pub(super) fn build_joins(
    points: &PointSet,
    nearest_later: &[Option<Neighbour>],
    linkage: Linkage,
    meter: &ProgressMeter,
) -> Result<Vec<Join>> {
    let (level, centres) = (meter.control.vectors, Centres::new(points));
    let members = match needs_members(points, linkage) {
        true => {
            let cache = DistanceCache::new(points.row_count, usize::MAX, &meter.control)?;
            Some(Members::new(points, linkage, Some(cache), level))
        }
        false => None,
    };
    let screen = Screen::new(&centres, nearest_later, linkage == Linkage::Ward);
    let handover_count =
        (points.row_count / 4).min(handover::get_max_cluster_count(&meter.control));
    let mut search = ScreenedSearch {
        linkage,
        level,
        centres,
        members,
        query: PackedQuery::default(),
        screen,
        handover_count,
    };
    let mut joins = greedy::build_joins(&mut search, nearest_later, meter)?;
    if let Some(mut members) = search.members.filter(|_| joins.len() + 1 < points.row_count) {
        members.cache = None;
        let compute_matrix = |clusters: &[usize]| {
            let weighted_rows = clusters.iter().map(|&cluster| members.list_weighted_rows(cluster));
            compute_cluster_matrix(members.create_scanner(), &Vec::from_iter(weighted_rows), meter)
        };
        joins.extend(handover::build_joins(&members, &compute_matrix, meter)?);
    }
    Ok(joins)
}

struct ScreenedSearch<'a> {
    linkage: Linkage,
    level: VectorLevel,
    centres: Centres<'a>,
    members: Option<Members<'a>>,
    query: PackedQuery,
    screen: Screen,
    /// The number of clusters at which a matrix can take over.
    handover_count: usize,
}

impl ScreenedSearch<'_> {
    #[inline(always)]
    fn search<S: Simd>(
        &mut self,
        simd: S,
        active: &ActiveClusters,
        cluster: usize,
    ) -> Option<Neighbour> {
        if let Some(members) = &self.members {
            members.pack_query(cluster, &mut self.query);
        }
        self.screen.find_nearest_older(
            simd,
            cluster,
            #[inline(always)]
            |other, limit| match &self.members {
                Some(members) => {
                    members.measure_from_query::<S, 0>(simd, &self.query, other, limit)
                }
                None if self.linkage == Linkage::Ward => {
                    let terms = compute_ward_term(active.size[cluster])
                        + compute_ward_term(active.size[other]);
                    self.centres.compute_squared_distance(simd, cluster, other) / terms
                }
                None if self.linkage.uses_centres() => {
                    self.centres.compute_squared_distance(simd, cluster, other)
                }
                None => {
                    let variances = self.centres.variances[cluster] + self.centres.variances[other];
                    self.centres.compute_squared_distance(simd, cluster, other) + variances
                }
            },
        )
    }
}

impl NeighbourSearch for ScreenedSearch<'_> {
    /// If most rows are in cached clusters, the handover's pass would repeat that work.
    fn should_hand_over(&self, cluster_count: usize) -> bool {
        cluster_count == self.handover_count
            && self.members.as_ref().is_some_and(|members| members.compute_cached_fraction() < 0.5)
    }

    fn find_nearest_older(
        &mut self,
        active: &ActiveClusters,
        cluster: usize,
        _: f64,
    ) -> Option<Neighbour> {
        dispatch!(self.level.0, simd => self.search(simd, active, cluster))
    }

    fn merge(&mut self, active: &ActiveClusters, kept: usize, removed: usize) {
        let removed_weight =
            self.linkage.compute_weight(active.size[removed] as f64, active.size[kept] as f64);
        let variance = self.centres.merge(kept, removed, removed_weight);
        if let Some(members) = &mut self.members {
            members.merge(kept, removed);
        }
        let term = match self.linkage {
            Linkage::Ward => compute_ward_term(active.size[kept] + active.size[removed]),
            // The maximum squared distance is at least the mean one, which adds both variances.
            Linkage::Complete => variance,
            Linkage::Average | Linkage::Weighted if self.members.is_none() => variance,
            _ => 0.0,
        };
        self.screen.merge(&self.centres, kept, removed, term);
    }
}
