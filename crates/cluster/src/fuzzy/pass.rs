//! One pass over the rows: memberships from the centres, and the sums that give the next centres.

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};
use ndarray::{Array2, ArrayView2};

use super::CentredRows;
use crate::control::run_jobs;
use crate::error::Result;
use crate::kernel::{BLOCK_SIZE, BlockValues, Kernel, PackedRows};
use crate::vector::pow;

/// Blocks per tile. A tile stays in cache while it is processed.
const TILE_BLOCK_COUNT: usize = 8;

impl CentredRows {
    /// For each centre: Σuᵐx by column, then Σuᵐ, then Σuᵐd².
    pub(super) fn run_pass(
        &self,
        centres: ArrayView2<f64>,
        memberships: Option<&mut [f64]>,
    ) -> Result<Array2<f64>> {
        let (cluster_count, column_count) = centres.dim();
        let centre_values: Vec<f64> = centres.iter().copied().collect();
        let queries: Vec<&[f64]> = centre_values.chunks(column_count).collect();
        // Jobs of a fixed size, summed in order, give the same result on any number of threads.
        let block_count = self.packed.block_count();
        let job_block_count = block_count.div_ceil(32).next_multiple_of(8 * TILE_BLOCK_COUNT);
        let mut sums = vec![
            Array2::<f64>::zeros((cluster_count, column_count + 2));
            block_count.div_ceil(job_block_count)
        ];
        let mut outputs =
            memberships.map(|all| all.chunks_mut(job_block_count * BLOCK_SIZE * cluster_count));
        let jobs = sums.iter_mut().zip((0..).step_by(job_block_count));
        let jobs = jobs.map(|job| (job, outputs.as_mut().and_then(Iterator::next)));
        let create_state = || TileBuffers::new(cluster_count, column_count);
        run_jobs(
            2 * self.row_count * cluster_count * (column_count + 4),
            jobs,
            create_state,
            |tile, ((sums, first), mut output)| {
                let end = block_count.min(first + job_block_count);
                for start in (first..end).step_by(TILE_BLOCK_COUNT) {
                    let range = start..end.min(start + TILE_BLOCK_COUNT);
                    Kernel::Squared.fill(
                        self.level,
                        &queries,
                        &self.packed,
                        range.clone(),
                        &mut tile.weights,
                    );
                    let output = output
                        .as_mut()
                        .map(|output| &mut output[(start - first) * BLOCK_SIZE * cluster_count..]);
                    dispatch!(self.level.0, simd => {
                        tile.compute_weights(simd, self, range.clone(), output);
                        tile.add_rows(simd, self, range);
                    });
                }
                for (sum, lanes) in sums.iter_mut().zip(&mut tile.sums) {
                    *sum = std::mem::take(lanes).iter().sum();
                }
                Ok(())
            },
        )?;
        Ok(sums.iter().fold(Array2::zeros((cluster_count, column_count + 2)), |total, job_sums| {
            total + job_sums
        }))
    }
}

/// One thread's buffers.
struct TileBuffers {
    /// For each centre and block: first squared distances, then uᵐ.
    weights: Vec<BlockValues>,
    /// For each centre and eight rows: the nearest centre's squared distance divided by this one's,
    /// and that ratio to the power 1/(m − 1), which is the unnormalised membership.
    ratios: Vec<[[f64; 8]; 2]>,
    /// The sums of [`CentredRows::run_pass`], lane by lane.
    sums: Vec<[f64; 8]>,
}

impl TileBuffers {
    fn new(cluster_count: usize, column_count: usize) -> Self {
        Self {
            weights: vec![BlockValues::ZERO; cluster_count * TILE_BLOCK_COUNT],
            ratios: vec![[[0.0; 8]; 2]; cluster_count],
            sums: vec![[0.0; 8]; cluster_count * (column_count + 2)],
        }
    }

    /// Turns squared distances into weights.
    #[inline(always)]
    fn compute_weights<S: Simd>(
        &mut self,
        simd: S,
        data: &CentredRows,
        blocks: Range<usize>,
        mut memberships: Option<&mut [f64]>,
    ) {
        let (cluster_count, column_count, m) = (self.ratios.len(), data.mean.len(), data.fuzzifier);
        let weights: &mut [[f64; 8]] = bytemuck::cast_slice_mut(&mut self.weights);
        let (stride, zero) = (blocks.len() * BLOCK_SIZE / 8, f64x8::splat(simd, 0.0));
        let lane = f64x8::load_array(simd, std::array::from_fn(|lane| lane as f64));
        for group in 0..stride {
            // Ratios to the nearest centre are at most 1, so no power overflows.
            let mut nearest = f64x8::splat(simd, f64::INFINITY);
            for centre in 0..cluster_count {
                nearest = nearest.min(f64x8::load_array(simd, weights[centre * stride + group]));
            }
            let mut total = zero;
            for (centre, [base_ratio, raised]) in self.ratios.iter_mut().enumerate() {
                let squared = f64x8::load_array(simd, weights[centre * stride + group]);
                let ratio = squared.simd_eq(nearest).select(zero + 1.0, nearest / squared);
                ratio.store_array(base_ratio);
                let ratio = if m == 2.0 { ratio } else { pow(simd, ratio, 1.0 / (m - 1.0)) };
                ratio.store_array(raised);
                total += ratio;
            }
            let valid_row_count =
                data.row_count.saturating_sub(blocks.start * BLOCK_SIZE + 8 * group).min(8);
            let scale = lane.simd_lt(valid_row_count as f64).select(total.recip(), zero);
            // uᵐ = u × ratio × scaleᵐ⁻¹, which takes one power per row instead of one per centre.
            let raised_scale = if m == 2.0 { scale } else { pow(simd, scale, m - 1.0) };
            for (centre, sums) in self.sums.chunks_exact_mut(column_count + 2).enumerate() {
                let [base_ratio, raised] = self.ratios[centre];
                let membership = f64x8::load_array(simd, raised) * scale;
                let weight = membership * (f64x8::load_array(simd, base_ratio) * raised_scale);
                let cell = &mut weights[centre * stride + group];
                let cost = weight * f64x8::load_array_ref(simd, cell);
                weight.store_array(cell);
                for (sum, term) in sums[column_count..].iter_mut().zip([weight, cost]) {
                    (f64x8::load_array_ref(simd, sum) + term).store_array(sum);
                }
                if let Some(output) = &mut memberships {
                    (0..valid_row_count).for_each(|lane| {
                        output[(8 * group + lane) * cluster_count + centre] = membership[lane]
                    });
                }
            }
        }
    }

    /// Adds the weighted rows to each centre's sums, in tiles of as many centres and columns as fit
    /// in the registers.
    #[inline(always)]
    fn add_rows<S: Simd>(&mut self, simd: S, data: &CentredRows, blocks: Range<usize>) {
        if const { S::f64s::LEN < 8 } {
            self.add_tiles::<S, 3, 2>(simd, data, blocks);
        } else {
            self.add_tiles::<S, 4, 4>(simd, data, blocks);
        }
    }

    /// As [`Self::add_rows`], in tiles of `M` centres by `N` columns.
    #[inline(always)]
    fn add_tiles<S: Simd, const M: usize, const N: usize>(
        &mut self,
        simd: S,
        data: &CentredRows,
        blocks: Range<usize>,
    ) {
        let (width, block_count) = (data.mean.len() + 2, blocks.len());
        let weights = &self.weights[..self.ratios.len() * block_count];
        for (weights, sums) in weights.chunks(M * block_count).zip(self.sums.chunks_mut(M * width))
        {
            if sums.len() == M * width {
                add_centres::<S, M, N>(simd, &data.packed, blocks.start, weights, sums);
                continue;
            }
            for (weights, sums) in weights.chunks(block_count).zip(sums.chunks_mut(width)) {
                add_centres::<S, 1, 4>(simd, &data.packed, blocks.start, weights, sums);
            }
        }
    }
}

#[inline(always)]
fn add_centres<S: Simd, const M: usize, const N: usize>(
    simd: S,
    packed: &PackedRows,
    first_block: usize,
    weights: &[BlockValues],
    sums: &mut [[f64; 8]],
) {
    let column_count = sums.len() / M - 2;
    for first in (0..column_count / N * N).step_by(N) {
        add_columns::<S, M, N>(simd, packed, [first_block, first], weights, sums);
    }
    for column in column_count / N * N..column_count {
        add_columns::<S, M, 1>(simd, packed, [first_block, column], weights, sums);
    }
}

#[inline(always)]
fn add_columns<S: Simd, const M: usize, const N: usize>(
    simd: S,
    packed: &PackedRows,
    [first_block, first_column]: [usize; 2],
    weights: &[BlockValues],
    sums: &mut [[f64; 8]],
) {
    let (block_count, width) = (weights.len() / M, sums.len() / M);
    let mut totals = [[f64x8::splat(simd, 0.0); N]; M];
    for block in 0..block_count {
        let values = &packed.get_block(first_block + block)[first_column..][..N];
        for half in [0..8, 8..BLOCK_SIZE] {
            for (centre, totals) in totals.iter_mut().enumerate() {
                let weights =
                    f64x8::from_slice(simd, &weights[centre * block_count + block].0[half.clone()]);
                for (total, values) in totals.iter_mut().zip(values) {
                    *total =
                        weights.mul_add(f64x8::from_slice(simd, &values.0[half.clone()]), *total);
                }
            }
        }
    }
    for (centre, totals) in totals.into_iter().enumerate() {
        for (sum, total) in sums[centre * width + first_column..][..N].iter_mut().zip(totals) {
            (f64x8::load_array_ref(simd, sum) + total).store_array(sum);
        }
    }
}
