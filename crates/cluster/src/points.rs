//! Rows in the layouts that the distance kernels need.

use std::ops::Range;

use fearless_simd::dispatch;

use crate::VectorLevel;
use crate::kernel::{BlockValues, Kernel, PackedRows};
use crate::vector::find_argmin;

/// The number of query rows whose distances are computed together.
pub(crate) const BATCH_SIZE: usize = 8;

/// The maximum number of query rows in one kernel call.
pub(crate) const MAX_QUERY_COUNT: usize = 4 * BATCH_SIZE;

/// Rows stored twice: in row-major order as queries, and packed as targets.
pub(crate) struct PointSet {
    pub(crate) kernel: Kernel,
    pub(crate) row_count: usize,
    pub(crate) column_count: usize,
    values: Vec<f64>,
    pub(crate) packed: PackedRows,
}

impl PointSet {
    pub(crate) fn new(kernel: Kernel, column_count: usize, values: Vec<f64>) -> Self {
        let packed = PackedRows::new(column_count, values.chunks(column_count));
        Self { kernel, row_count: values.len() / column_count, column_count, values, packed }
    }

    #[inline(always)]
    pub(crate) fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.column_count..][..self.column_count]
    }

    /// All values in row-major order.
    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    pub(crate) fn pack(&self, rows: &[usize]) -> PackedRows {
        PackedRows::new(self.column_count, rows.iter().map(|&row| self.row(row)))
    }

    pub(crate) fn select_rows(&self, rows: &[usize]) -> Self {
        let values = rows.iter().map(|&row| self.row(row)).collect::<Vec<_>>().concat();
        Self::new(self.kernel, self.column_count, values)
    }

    /// For each of up to [`MAX_QUERY_COUNT`] rows in `batch`, its distances to the rows in `blocks`
    /// of `packed`. With `skip_root`, Euclidean distances are squared. `skip_root`, Euclidean
    /// distances come squared.
    pub(crate) fn measure<'s>(
        &self,
        level: VectorLevel,
        skip_root: bool,
        batch: &[usize],
        (packed, blocks): (&PackedRows, Range<usize>),
        scratch: &'s mut Vec<BlockValues>,
    ) -> impl Iterator<Item = &'s [f64]> + use<'s> {
        let kernel = match self.kernel {
            Kernel::Euclidean if skip_root => Kernel::Squared,
            kernel => kernel,
        };
        let mut queries: [&[f64]; MAX_QUERY_COUNT] = [&[]; MAX_QUERY_COUNT];
        queries.iter_mut().zip(batch).for_each(|(query, &row)| *query = self.row(row));
        let stride = blocks.len();
        scratch.resize(scratch.len().max(batch.len() * stride), BlockValues::ZERO);
        kernel.fill(level, &queries[..batch.len()], packed, blocks, scratch);
        scratch.chunks(stride).map(BlockValues::flatten)
    }

    /// The closest pair of rows with one in each of two disjoint, non-empty sets.
    pub(crate) fn find_closest_pair(
        &self,
        level: VectorLevel,
        first_rows: &[usize],
        second_rows: &[usize],
    ) -> (usize, usize) {
        let (packed, mut scratch) = (self.pack(second_rows), Vec::new());
        let mut best = (f64::INFINITY, (first_rows[0], second_rows[0]));
        for batch in first_rows.chunks(BATCH_SIZE) {
            let runs =
                self.measure(level, true, batch, (&packed, 0..packed.block_count()), &mut scratch);
            for (&first, run) in batch.iter().zip(runs) {
                let nearest =
                    dispatch!(level.0, simd => find_argmin(simd, &run[..second_rows.len()]));
                if let Some((index, distance)) = nearest.filter(|nearest| nearest.1 < best.0) {
                    best = (distance, (first, second_rows[index]));
                }
            }
        }
        best.1
    }
}
