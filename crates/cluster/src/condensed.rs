//! All distances in memory, in SciPy's condensed order.

use std::borrow::Cow;

use fearless_simd::dispatch;

use crate::buffer::Buffer;
use crate::control::{ProgressMeter, run_jobs};
use crate::error::{Error, MAX_VALUE, Result};
use crate::vector::find_argmin;
use crate::{Distances, VectorLevel};

/// A row or a cluster, identified by its representative row, and the distance to it.
pub(crate) type Neighbour = (usize, f64);

/// A condensed distance matrix. It is immutable, so that several trees can share it.
pub(crate) struct CondensedMatrix<'a> {
    pub(crate) row_count: usize,
    cells: MatrixStorage<'a>,
    /// Each row's nearest later row.
    pub(crate) nearest: Vec<Option<Neighbour>>,
}

enum MatrixStorage<'a> {
    Provided(Cow<'a, [f64]>),
    Computed(Buffer),
}

/// The number of pairs among `row_count` rows.
pub(crate) fn count_pairs(row_count: usize) -> usize {
    row_count * row_count.saturating_sub(1) / 2
}

/// The index of the pair (`first`, `second`), with `first < second`, in a condensed matrix.
#[inline(always)]
pub(crate) fn get_condensed_index(row_count: usize, first: usize, second: usize) -> usize {
    first * (2 * row_count - first - 1) / 2 + second - first - 1
}

/// Splits `cells` into consecutive runs of the given lengths.
pub(crate) fn split_runs(
    mut cells: &mut [f64],
    lengths: impl Iterator<Item = usize>,
) -> impl Iterator<Item = &mut [f64]> {
    lengths.map(move |length| cells.split_off_mut(..length).unwrap_or_default())
}

/// The nearest of the rows after `row`, given the distances to them.
pub(crate) fn find_nearest_later(
    level: VectorLevel,
    row: usize,
    later: &[f64],
) -> Option<Neighbour> {
    dispatch!(level.0, simd => find_argmin(simd, later))
        .map(|(index, distance)| (row + 1 + index, distance))
}

/// Fails unless the distances from row `first` to the rows from `start` on are all in range.
pub(crate) fn check_distances(
    level: VectorLevel,
    first: usize,
    start: usize,
    later: &[f64],
) -> Result<()> {
    let is_valid = |value: &f64| (*value >= 0.0) & (*value <= MAX_VALUE);
    if dispatch!(level.0, _ => later.iter().fold(true, |are_valid, x| are_valid & is_valid(x))) {
        return Ok(());
    }
    let first_invalid = later.iter().zip(start..).find(|(value, _)| !is_valid(value));
    first_invalid
        .map_or(Ok(()), |(&value, second)| Err(Error::BadDistance { first, second, value }))
}

impl<'a> CondensedMatrix<'a> {
    /// Validates a caller's matrix.
    pub(crate) fn from_cells(cells: Cow<'a, [f64]>) -> Result<Self> {
        const JOB_ROW_COUNT: usize = 64;
        let (length, level) = (cells.len(), VectorLevel::best());
        let row_count = (2 * length).isqrt() + 1;
        if count_pairs(row_count) != length {
            return Err(Error::BadLength { length });
        }
        let mut matrix =
            Self { row_count, cells: MatrixStorage::Provided(cells), nearest: Vec::new() };
        let mut nearest = vec![None; row_count];
        let check_row = |row| check_distances(level, row, row + 1, matrix.get_later_distances(row));
        let jobs = nearest.chunks_mut(JOB_ROW_COUNT).zip((0..).step_by(JOB_ROW_COUNT));
        let visit = |(): &mut (), (nearest, first): (&mut [_], usize)| {
            for (nearest, row) in nearest.iter_mut().zip(first..) {
                check_row(row)?;
                *nearest = find_nearest_later(level, row, matrix.get_later_distances(row));
            }
            Ok(())
        };
        // Threads find invalid values in any order, so a sequential pass finds the first one.
        run_jobs(4 * length, jobs, || (), visit)
            .map(drop)
            .or_else(|_| (0..row_count).try_for_each(check_row))?;
        matrix.nearest = nearest;
        Ok(matrix)
    }

    /// Takes a condensed matrix that needs no validation.
    pub(crate) fn from_buffer(row_count: usize, cells: Buffer, level: VectorLevel) -> Self {
        let mut matrix =
            Self { row_count, cells: MatrixStorage::Computed(cells), nearest: Vec::new() };
        matrix.nearest = (0..row_count)
            .map(|row| find_nearest_later(level, row, matrix.get_later_distances(row)))
            .collect();
        matrix
    }

    /// Computes and stores all of `distances`.
    pub(crate) fn compute(distances: &Distances, meter: &ProgressMeter) -> Result<Self> {
        let row_count = distances.row_count();
        let mut cells = Buffer::zeroed(count_pairs(row_count))?;
        let mut nearest = vec![None; row_count];
        let outputs = split_runs(&mut cells, (0..row_count).rev()).zip(&mut nearest).enumerate();
        let store_row = |(): &mut (), row, later: &[f64], (run, nearest): (&mut [f64], &mut _)| {
            *nearest = find_nearest_later(meter.control.vectors, row, later);
            run.copy_from_slice(later);
        };
        distances.sweep_all(false, meter, outputs, || (), store_row)?;
        Ok(Self { row_count, cells: MatrixStorage::Computed(cells), nearest })
    }

    #[inline(always)]
    pub(crate) fn cells(&self) -> &[f64] {
        match &self.cells {
            MatrixStorage::Provided(cells) => cells,
            MatrixStorage::Computed(cells) => cells,
        }
    }

    /// The distance between two rows, with `first < second`.
    #[inline(always)]
    pub(crate) fn get_distance(&self, first: usize, second: usize) -> f64 {
        self.cells()[get_condensed_index(self.row_count, first, second)]
    }

    #[inline(always)]
    pub(crate) fn get_later_distances(&self, row: usize) -> &[f64] {
        &self.cells()[get_condensed_index(self.row_count, row, row + 1)..]
            [..self.row_count - row - 1]
    }

    /// The closest pair of rows with one in each of two disjoint, non-empty sets.
    pub(crate) fn find_closest_pair(
        &self,
        first_rows: &[usize],
        second_rows: &[usize],
    ) -> (usize, usize) {
        let row_pairs =
            first_rows.iter().flat_map(|&a| second_rows.iter().map(move |&b| (a.min(b), a.max(b))));
        row_pairs.min_by_key(|&(a, b)| self.get_distance(a, b).abs().to_bits()).unwrap_or_default()
    }
}
