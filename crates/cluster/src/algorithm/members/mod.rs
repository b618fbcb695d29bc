//! The rows of each cluster, and exact average, weighted and complete distances from them.

mod cache;

use fearless_simd::{f64x8, prelude::*};

pub(super) use self::cache::DistanceCache;
use super::scan::{Reduction, Scanner, WeightedRow};
use crate::kernel::Kernel;
use crate::points::PointSet;
use crate::{Linkage, VectorLevel};

/// Whether the centres give only a lower bound on `linkage`, so that it needs [`Members`].
pub(super) fn needs_members(points: &PointSet, linkage: Linkage) -> bool {
    linkage == Linkage::Complete || (!linkage.uses_centres() && points.kernel == Kernel::Euclidean)
}

/// A cluster that is packed to be measured against others.
#[derive(Default)]
pub(super) struct PackedQuery {
    cluster: usize,
    /// Groups of eight rows: their columns, then their weights.
    vectors: Vec<[f64; 8]>,
}

/// Cluster membership. Duplicate rows that merge with each other are stored once.
pub(super) struct Members<'a> {
    pub(super) points: &'a PointSet,
    pub(super) linkage: Linkage,
    level: VectorLevel,
    /// The rows of each cluster.
    rows: Vec<Vec<usize>>,
    /// The number of rows in each cluster, duplicates included.
    sizes: Vec<usize>,
    /// Each row's weight. A cluster's weights add up to [`Self::get_total_weight`].
    weights: Vec<f64>,
    pub(super) cache: Option<DistanceCache>,
}

impl<'a> Members<'a> {
    pub(super) fn new(
        points: &'a PointSet,
        linkage: Linkage,
        cache: Option<DistanceCache>,
        level: VectorLevel,
    ) -> Self {
        Self {
            points,
            linkage,
            level,
            cache,
            rows: (0..points.row_count).map(|row| vec![row]).collect(),
            sizes: vec![1; points.row_count],
            weights: vec![1.0; points.row_count],
        }
    }

    /// A scanner for this linkage. Complete linkage uses squared distances, which need no root.
    pub(super) fn create_scanner(&self) -> Scanner<'a> {
        let (reduction, skip_root) =
            (Reduction::from_linkage(self.linkage), self.linkage == Linkage::Complete);
        Scanner { points: self.points, reduction, skip_root, level: self.level }
    }

    pub(super) fn list_clusters(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&cluster| !self.rows[cluster].is_empty()).collect()
    }

    #[inline(always)]
    pub(super) fn get_rows(&self, cluster: usize) -> &[usize] {
        &self.rows[cluster]
    }

    pub(super) fn get_size(&self, cluster: usize) -> usize {
        self.sizes[cluster]
    }

    #[inline(always)]
    fn get_total_weight(&self, cluster: usize) -> f64 {
        if self.linkage == Linkage::Average { self.sizes[cluster] as f64 } else { 1.0 }
    }

    /// The rows of `cluster`, with weights that add up to one except in complete linkage.
    pub(super) fn list_weighted_rows(&self, cluster: usize) -> Vec<WeightedRow> {
        let total = self.get_total_weight(cluster);
        self.rows[cluster].iter().map(|&row| (row, self.weights[row] / total)).collect()
    }

    /// The distances from `cluster` to all rows, if they are cached.
    #[inline(always)]
    pub(super) fn get_cached_distances(&self, cluster: usize) -> Option<&[f64]> {
        self.cache.as_ref()?.get(cluster)
    }

    /// The fraction of all rows that are in clusters of a size to be cached, duplicates included.
    pub(super) fn compute_cached_fraction(&self) -> f64 {
        let min_size = self.cache.as_ref().map_or(usize::MAX, |cache| cache.min_row_count);
        let sizes = self.list_clusters().into_iter().map(|cluster| self.sizes[cluster]);
        sizes.filter(|&size| size >= min_size).sum::<usize>() as f64 / self.points.row_count as f64
    }

    /// The squared distance to `cluster`, given the distances to all rows in the units of
    /// [`Self::create_scanner`].
    #[inline(always)]
    fn reduce_row_distances(&self, cluster: usize, distances: &[f64]) -> f64 {
        let rows = self.rows[cluster].iter();
        if self.linkage == Linkage::Complete {
            return rows.fold(0.0, |max, &row| Reduction::Max.apply(max, 1.0, distances[row]));
        }
        let sum: f64 = rows.map(|&row| self.weights[row] * distances[row]).sum();
        (sum / self.get_total_weight(cluster)).powi(2)
    }

    /// Packs the rows of `cluster` for [`Self::measure_from_query`].
    pub(super) fn pack_query(&self, cluster: usize, query: &mut PackedQuery) {
        query.cluster = cluster;
        query.vectors.clear();
        if self.get_cached_distances(cluster).is_some() {
            return;
        }
        for group in self.rows[cluster].chunks(8) {
            // Unused lanes repeat the first row, with a weight of zero.
            let start = query.vectors.len();
            query
                .vectors
                .extend(self.points.row(group[0]).iter().map(|&x| [x; 8]).chain([[0.0; 8]]));
            let vectors = &mut query.vectors[start..];
            for (lane, &row) in group.iter().enumerate() {
                let values = self.points.row(row).iter().chain([&self.weights[row]]);
                vectors.iter_mut().zip(values).for_each(|(vector, &x)| vector[lane] = x);
            }
        }
    }

    /// The squared distance from `query` to `other`. If it is at least `limit`, the result may be
    /// any value that is too. `P` is the number of columns, which unrolls the loop, or 0 for any.
    #[inline(always)]
    pub(super) fn measure_from_query<S: Simd, const P: usize>(
        &self,
        simd: S,
        query: &PackedQuery,
        other: usize,
        limit: f64,
    ) -> f64 {
        let is_query_larger = self.rows[query.cluster].len() >= self.rows[other].len();
        let (larger, smaller) =
            if is_query_larger { (query.cluster, other) } else { (other, query.cluster) };
        if let Some(distances) = self.get_cached_distances(larger) {
            return self.reduce_row_distances(smaller, distances);
        }

        let (column_count, zero) =
            (if P == 0 { self.points.column_count } else { P }, f64x8::splat(simd, 0.0));
        let (is_complete, mut total) = (self.linkage == Linkage::Complete, zero);
        for group in query.vectors.chunks_exact(column_count + 1) {
            let weights = f64x8::load_array_ref(simd, &group[column_count]);
            for &row in &self.rows[other] {
                // Two sums halve the dependency chain.
                let (mut even, mut odd) = (zero, zero);
                for (values, &x) in
                    group.iter().zip(&self.points.values()[row * column_count..][..column_count])
                {
                    let difference = f64x8::load_array_ref(simd, values) - x;
                    (even, odd) = (odd, difference.mul_add(difference, even));
                }
                if is_complete {
                    total = total.max(even + odd);
                    if total.simd_ge(limit).any_true() {
                        return limit;
                    }
                } else {
                    total = (even + odd).sqrt().mul_add(weights * self.weights[row], total);
                }
            }
        }
        if is_complete {
            return total.reduce_max();
        }
        let total_weight = self.get_total_weight(query.cluster) * self.get_total_weight(other);
        (total.reduce_sum() / total_weight).powi(2)
    }

    /// Moves the rows of `removed` into `kept`.
    pub(super) fn merge(&mut self, kept: usize, removed: usize) {
        if let Some(mut cache) = self.cache.take() {
            let removed_weight =
                self.linkage.compute_weight(self.sizes[removed] as f64, self.sizes[kept] as f64);
            cache.merge(self, kept, removed, removed_weight);
            self.cache = Some(cache);
        }
        let moved = std::mem::take(&mut self.rows[removed]);
        self.sizes[kept] += self.sizes[removed];
        let are_single_rows = self.rows[kept].len() + moved.len() == 2;
        if are_single_rows && self.points.row(kept) == self.points.row(removed) {
            self.weights[kept] = self.get_total_weight(kept);
            return;
        }
        self.rows[kept].extend(moved);
        if self.linkage == Linkage::Weighted {
            self.rows[kept].iter().for_each(|&row| self.weights[row] *= 0.5);
        }
    }
}
