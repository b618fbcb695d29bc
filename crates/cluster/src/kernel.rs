//! Distances from a few query rows to many packed rows, one packed row per vector lane.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, f64x8, prelude::*};

use crate::VectorLevel;
use crate::vector::pow;

/// The number of rows in a block.
pub(crate) const BLOCK_SIZE: usize = 16;

/// One value for each row of a block.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct BlockValues(pub(crate) [f64; BLOCK_SIZE]);

impl BlockValues {
    pub(crate) const ZERO: Self = Self([0.0; BLOCK_SIZE]);

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S) -> [f64x8<S>; 2] {
        [f64x8::from_slice(simd, &self.0[..8]), f64x8::from_slice(simd, &self.0[8..])]
    }

    pub(crate) fn flatten(lanes: &[Self]) -> &[f64] {
        bytemuck::cast_slice(lanes)
    }
}

/// Rows stored block by block and, within a block, column by column. The last block is padded with
/// zeros.
#[derive(Clone)]
pub(crate) struct PackedRows {
    column_count: usize,
    lanes: Vec<BlockValues>,
}

impl PackedRows {
    pub(crate) fn new<'a>(
        column_count: usize,
        rows: impl ExactSizeIterator<Item = impl IntoIterator<Item = &'a f64>>,
    ) -> Self {
        let mut lanes = vec![BlockValues::ZERO; rows.len().div_ceil(BLOCK_SIZE) * column_count];
        for (index, row) in rows.enumerate() {
            for (column, value) in lanes[index / BLOCK_SIZE * column_count..].iter_mut().zip(row) {
                column.0[index % BLOCK_SIZE] = *value;
            }
        }
        Self { column_count, lanes }
    }

    pub(crate) fn block_count(&self) -> usize {
        self.lanes.len() / self.column_count
    }

    #[inline(always)]
    pub(crate) fn get_block(&self, index: usize) -> &[BlockValues] {
        &self.lanes[index * self.column_count..][..self.column_count]
    }
}

/// The formulas that the metrics reduce to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kernel {
    Squared,
    Euclidean,
    Cattell,
    Manhattan,
    Chebyshev,
    Minkowski(f64),
    Canberra,
    BrayCurtis,
    SokalSneath,
}

impl Kernel {
    /// Writes the distances from each query to the rows in `blocks`, one query after another.
    pub(crate) fn fill(
        self,
        level: VectorLevel,
        queries: &[&[f64]],
        packed: &PackedRows,
        blocks: Range<usize>,
        output: &mut [BlockValues],
    ) {
        let call = KernelCall { kernel: self, queries, packed, blocks, output };
        match self {
            Self::Squared | Self::Euclidean | Self::Cattell => call.run::<SQUARES>(level),
            Self::Manhattan => call.run::<ABSOLUTES>(level),
            Self::Chebyshev => call.run::<MAXIMUM>(level),
            Self::Minkowski(_) => call.run::<POWERS>(level),
            Self::Canberra => call.run::<RATIOS>(level),
            Self::BrayCurtis => call.run::<ABSOLUTES_AND_SUMS>(level),
            Self::SokalSneath => call.run::<SQUARES_AND_PRODUCTS>(level),
        }
    }
}

// What the loop over the columns accumulates. As const parameters, each gets a specialised loop.
const SQUARES: u8 = 0;
const ABSOLUTES: u8 = 1;
const MAXIMUM: u8 = 2;
const POWERS: u8 = 3;
const RATIOS: u8 = 4;
const ABSOLUTES_AND_SUMS: u8 = 5;
const SQUARES_AND_PRODUCTS: u8 = 6;

struct KernelCall<'a> {
    kernel: Kernel,
    queries: &'a [&'a [f64]],
    packed: &'a PackedRows,
    blocks: Range<usize>,
    output: &'a mut [BlockValues],
}

impl KernelCall<'_> {
    fn run<const TERM: u8>(mut self, level: VectorLevel) {
        dispatch!(level.0, simd => self.fill_in_groups::<_, TERM>(simd));
    }

    /// Processes as many queries at once as fit in the registers. Each needs two for every
    /// accumulator, and only AVX-512 is guaranteed more than sixteen.
    #[inline(always)]
    fn fill_in_groups<S: Simd, const TERM: u8>(&mut self, simd: S) {
        if const { TERM == POWERS } {
            // The powers dominate, so sharing loads would only add code.
            self.fill_blocks::<S, TERM, 1>(simd);
        } else if const { S::f64s::LEN < 8 && matches!(TERM, ABSOLUTES_AND_SUMS | SQUARES_AND_PRODUCTS) }
        {
            self.fill_blocks::<S, TERM, 2>(simd);
        } else {
            self.fill_blocks::<S, TERM, 4>(simd);
        }
    }

    /// `GROUP_SIZE` queries share each load of a block.
    #[inline(always)]
    fn fill_blocks<S: Simd, const TERM: u8, const GROUP_SIZE: usize>(&mut self, simd: S) {
        let (groups, remainder) = self.queries.as_chunks::<GROUP_SIZE>();
        for block in self.blocks.clone() {
            for (index, group) in groups.iter().enumerate() {
                self.fill_block::<S, TERM, GROUP_SIZE>(simd, *group, index * GROUP_SIZE, block);
            }
            if const { GROUP_SIZE > 1 } {
                for (index, query) in remainder.iter().enumerate() {
                    self.fill_block::<S, TERM, 1>(
                        simd,
                        [query],
                        groups.len() * GROUP_SIZE + index,
                        block,
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn fill_block<S: Simd, const TERM: u8, const Q: usize>(
        &mut self,
        simd: S,
        queries: [&[f64]; Q],
        first_query: usize,
        block: usize,
    ) {
        let (lane_count, columns) = (S::f64s::LEN, self.packed.get_block(block));
        let stride = self.blocks.len();
        let output = &mut self.output[first_query * stride + block - self.blocks.start..];
        for lane in (0..BLOCK_SIZE).step_by(2 * lane_count) {
            let zeros = [[(S::f64s::splat(simd, 0.0), S::f64s::splat(simd, 0.0)); 2]; Q];
            let sums = if let (POWERS, Kernel::Minkowski(power)) = (TERM, self.kernel) {
                // Differences are divided by their maximum, so that their powers neither overflow
                // nor all underflow.
                let mut sums =
                    accumulate::<S, MAXIMUM, Q>(simd, queries, columns, lane, zeros, 0.0);
                for sum in sums.as_flattened_mut() {
                    *sum = (zeros[0][0].0, sum.0.max(f64::MIN_POSITIVE).recip());
                }
                accumulate::<S, POWERS, Q>(simd, queries, columns, lane, sums, power)
            } else {
                accumulate::<S, TERM, Q>(simd, queries, columns, lane, zeros, 0.0)
            };
            for (query, halves) in sums.into_iter().enumerate() {
                for (half, (sum, auxiliary)) in halves.into_iter().enumerate() {
                    let distance = match (TERM, self.kernel) {
                        (SQUARES, Kernel::Euclidean) => sum.sqrt(),
                        (SQUARES, Kernel::Cattell) => {
                            sum * 2.0 / (sum + 2.0 * (columns.len() as f64 - 2.0 / 3.0))
                        }
                        (POWERS, Kernel::Minkowski(power)) => {
                            pow(simd, sum, 1.0 / power) / auxiliary
                        }
                        (ABSOLUTES_AND_SUMS, _) => divide_or_zero::<S>(sum, auxiliary),
                        (SQUARES_AND_PRODUCTS, _) => {
                            divide_or_zero::<S>(sum * 2.0, sum * 2.0 + auxiliary)
                        }
                        _ => sum,
                    };
                    distance.store_slice(
                        &mut output[query * stride].0[lane + half * lane_count..][..lane_count],
                    );
                }
            }
        }
    }
}

/// Two accumulators for each query and each of two vectors of rows.
type Sums<S, const Q: usize> = [[(<S as Simd>::f64s, <S as Simd>::f64s); 2]; Q];

#[inline(always)]
fn accumulate<S: Simd, const TERM: u8, const Q: usize>(
    simd: S,
    mut queries: [&[f64]; Q],
    columns: &[BlockValues],
    lane: usize,
    mut sums: Sums<S, Q>,
    power: f64,
) -> Sums<S, Q> {
    let lane_count = S::f64s::LEN;
    for query in &mut queries {
        *query = &query[..columns.len()];
    }
    for (column, values) in columns.iter().enumerate() {
        for (query, halves) in queries.iter().zip(&mut sums) {
            let x = S::f64s::splat(simd, query[column]);
            for (half, (sum, auxiliary)) in halves.iter_mut().enumerate() {
                let y =
                    S::f64s::from_slice(simd, &values.0[lane + half * lane_count..][..lane_count]);
                let difference = x - y;
                *sum = match TERM {
                    SQUARES | SQUARES_AND_PRODUCTS => difference.mul_add(difference, *sum),
                    MAXIMUM => sum.max(difference.abs()),
                    POWERS => *sum + pow(simd, difference.abs() * *auxiliary, power),
                    RATIOS => *sum + divide_or_zero::<S>(difference.abs(), x.abs() + y.abs()),
                    _ => *sum + difference.abs(),
                };
                match TERM {
                    ABSOLUTES_AND_SUMS => *auxiliary += (x + y).abs(),
                    SQUARES_AND_PRODUCTS => *auxiliary = x.mul_add(y, *auxiliary),
                    _ => {}
                }
            }
        }
    }
    sums
}

/// Division in which 0/0 is 0.
#[inline(always)]
fn divide_or_zero<S: Simd>(numerator: S::f64s, denominator: S::f64s) -> S::f64s {
    numerator.simd_eq(0.0).select(numerator, numerator / denominator)
}
