//! Distances from clusters to rows, reduced over each cluster's members in cache-sized tiles.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};

use crate::kernel::{BLOCK_SIZE, BlockValues, PackedRows};
use crate::points::{BATCH_SIZE, PointSet};
use crate::{Linkage, VectorLevel};

/// Blocks per tile. A tile's coordinates stay in cache while all members are measured against it.
const TILE_BLOCK_COUNT: usize = 8;

/// A row of a cluster, and its weight in that cluster.
pub(super) type WeightedRow = (usize, f64);

/// How the distances between rows combine into the distance between clusters.
#[derive(Clone, Copy)]
pub(super) enum Reduction {
    Min,
    Max,
    WeightedSum,
}

impl Reduction {
    /// The reduction of single, complete, average or weighted linkage.
    pub(super) fn from_linkage(linkage: Linkage) -> Self {
        match linkage {
            Linkage::Single => Self::Min,
            Linkage::Complete => Self::Max,
            _ => Self::WeightedSum,
        }
    }

    /// The result for no rows.
    pub(super) fn identity(self) -> f64 {
        if matches!(self, Self::Min) { f64::INFINITY } else { 0.0 }
    }

    /// Combines `accumulator` with the `distance` to a row of the given `weight`.
    #[inline(always)]
    pub(super) fn apply(self, accumulator: f64, weight: f64, distance: f64) -> f64 {
        match self {
            Self::Min => select_unpredictable(distance < accumulator, distance, accumulator),
            Self::Max => select_unpredictable(distance > accumulator, distance, accumulator),
            Self::WeightedSum => accumulator + weight * distance,
        }
    }

    /// Reduces each of `distances`, with its weight, into the accumulator that its label names.
    #[inline(never)]
    pub(super) fn apply_by_label(
        self,
        accumulators: &mut [f64],
        first_label: usize,
        targets: &[(usize, f64)],
        distances: &[f64],
    ) {
        for (&(label, weight), &distance) in targets.iter().zip(distances) {
            let accumulator = &mut accumulators[label - first_label];
            *accumulator = self.apply(*accumulator, weight, distance);
        }
    }

    /// Applies the reduction element by element. Each arm is a loop that vectorises.
    #[inline(always)]
    pub(super) fn apply_all(self, accumulators: &mut [f64], weight: f64, distances: &[f64]) {
        let pairs = accumulators.iter_mut().zip(distances);
        match self {
            Self::Min => pairs.for_each(|(a, &d)| *a = Self::Min.apply(*a, weight, d)),
            Self::Max => pairs.for_each(|(a, &d)| *a = Self::Max.apply(*a, weight, d)),
            Self::WeightedSum => pairs.for_each(|(a, &d)| *a += weight * d),
        }
    }
}

/// Measures clusters of `points` against packed rows.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    pub(super) points: &'a PointSet,
    pub(super) reduction: Reduction,
    /// Whether Euclidean distances are left squared.
    pub(super) skip_root: bool,
    pub(super) level: VectorLevel,
}

/// One thread's buffers for [`Scanner::scan`].
#[derive(Default)]
pub(super) struct ScanBuffers {
    rows: Vec<usize>,
    /// For each of `rows`, the index of its cluster and its weight there.
    owners: Vec<(usize, f64)>,
    accumulators: Vec<BlockValues>,
    scratch: Vec<BlockValues>,
}

impl Scanner<'_> {
    /// Measures each of `clusters` against the rows `targets` of `packed`, which are read from
    /// memory only once. For each tile and cluster, `visit` gets the cluster's index, the first
    /// target row and the distances to consecutive rows from that one.
    pub(super) fn scan(
        self,
        clusters: &[&[WeightedRow]],
        packed: &PackedRows,
        targets: Range<usize>,
        buffers: &mut ScanBuffers,
        visit: &mut dyn FnMut(usize, usize, &[f64]),
    ) {
        let ScanBuffers { rows, owners, accumulators, scratch } = buffers;
        rows.clear();
        owners.clear();
        for (index, cluster) in clusters.iter().enumerate() {
            rows.extend(cluster.iter().map(|&(row, _)| row));
            owners.extend(cluster.iter().map(|&(_, weight)| (index, weight)));
        }
        for first_block in
            (targets.start / BLOCK_SIZE..packed.block_count()).step_by(TILE_BLOCK_COUNT)
        {
            let blocks = first_block..packed.block_count().min(first_block + TILE_BLOCK_COUNT);
            let (first_row, stride) = (first_block * BLOCK_SIZE, blocks.len() * BLOCK_SIZE);
            accumulators.clear();
            accumulators.resize(
                clusters.len() * blocks.len(),
                BlockValues([self.reduction.identity(); BLOCK_SIZE]),
            );
            for (batch, owners) in rows.chunks(BATCH_SIZE).zip(owners.chunks(BATCH_SIZE)) {
                let tile = (packed, blocks.clone());
                drop(self.points.measure(self.level, self.skip_root, batch, tile, scratch));
                dispatch!(self.level.0, simd => self.reduce_batch(simd, owners, blocks.len(), scratch, accumulators));
            }
            let (start, end) = (targets.start.max(first_row), targets.end.min(first_row + stride));
            for (index, run) in BlockValues::flatten(accumulators).chunks(stride).enumerate() {
                visit(index, start, &run[start - first_row..end - first_row]);
            }
        }
    }

    /// Reduces one run of `block_count` blocks of `distances` per owner into the owners'
    /// accumulators.
    #[inline(always)]
    fn reduce_batch<S: Simd>(
        self,
        simd: S,
        owners: &[(usize, f64)],
        block_count: usize,
        distances: &[BlockValues],
        accumulators: &mut [BlockValues],
    ) {
        for (&(index, weight), run) in owners.iter().zip(distances.chunks_exact(block_count)) {
            let totals: &mut [[f64; 8]] =
                bytemuck::cast_slice_mut(&mut accumulators[index * block_count..][..block_count]);
            for (total, values) in totals.iter_mut().zip(bytemuck::cast_slice::<_, [f64; 8]>(run)) {
                let (old, new) =
                    (f64x8::load_array_ref(simd, total), f64x8::load_array_ref(simd, values));
                let reduced = match self.reduction {
                    Reduction::Min => old.min(new),
                    Reduction::Max => old.max(new),
                    Reduction::WeightedSum => new * weight + old,
                };
                reduced.store_array(total);
            }
        }
    }

    /// The distance between two clusters. `packed` holds the rows of `first`.
    pub(super) fn measure_pair(
        self,
        (first, packed): (&[WeightedRow], &PackedRows),
        second: &[WeightedRow],
        buffers: &mut ScanBuffers,
    ) -> f64 {
        let mut total = self.reduction.identity();
        self.scan(&[second], packed, 0..first.len(), buffers, &mut |_, start, run| {
            for (&(_, weight), &distance) in first[start..].iter().zip(run) {
                total = self.reduction.apply(total, weight, distance);
            }
        });
        total
    }
}
