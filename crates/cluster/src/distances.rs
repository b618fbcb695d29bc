//! All pairwise distances of a table, whether stored or computed when needed.

use std::borrow::Cow;

use ndarray::{Array1, ArrayView1, ArrayView2};

use crate::condensed::{CondensedMatrix, check_distances, count_pairs};
use crate::control::{ProgressMeter, run_jobs};
use crate::error::{Result, check_rows};
use crate::kernel::{BLOCK_SIZE, BlockValues, Kernel};
use crate::points::{BATCH_SIZE, MAX_QUERY_COUNT, PointSet};
use crate::{Control, Metric};

/// Validated pairwise distances, from which trees are built.
pub struct Distances<'a> {
    pub(crate) source: DistanceSource<'a>,
}

pub(crate) enum DistanceSource<'a> {
    Points(PointSet),
    Matrix(CondensedMatrix<'a>),
}

impl<'a> Distances<'a> {
    /// The distances between `rows`. None is computed yet, and no matrix is stored.
    ///
    /// # Errors
    ///
    /// If there are no rows or columns, a value is not finite and within ±1e140, a Minkowski power
    /// is under 1, or the metric is undefined for a row: cosine for zeros, Pearson for a constant.
    pub fn from_rows(rows: ArrayView2<f64>, metric: Metric) -> Result<Self> {
        check_rows(rows)?;
        let (kernel, values) = metric.prepare(rows)?;
        let values = values.into_raw_vec_and_offset().0;
        Ok(Self { source: DistanceSource::Points(PointSet::new(kernel, rows.ncols(), values)) })
    }

    /// Precomputed distances in SciPy's condensed order: (0, 1), (0, 2), …, (1, 2), … They are
    /// never modified, and not copied if they are contiguous.
    ///
    /// # Errors
    ///
    /// If no number of rows has this many pairs, or a distance is not between 0 and 1e140.
    pub fn from_condensed(condensed: ArrayView1<'a, f64>) -> Result<Self> {
        let cells = condensed.to_slice().map_or_else(|| condensed.to_vec().into(), Cow::Borrowed);
        Ok(Self { source: DistanceSource::Matrix(CondensedMatrix::from_cells(cells)?) })
    }

    /// The number of rows that the distances are between.
    pub fn row_count(&self) -> usize {
        match &self.source {
            DistanceSource::Points(points) => points.row_count,
            DistanceSource::Matrix(stored) => stored.row_count,
        }
    }

    /// All distances, in SciPy's condensed order.
    ///
    /// # Errors
    ///
    /// If the result would exceed [`Control::memory_limit`], a distance is infinite, or the
    /// callback cancels.
    pub fn to_condensed(&self, control: &Control) -> Result<Array1<f64>> {
        let row_count = self.row_count();
        control.check_memory(row_count, 8 * count_pairs(row_count) as u64)?;
        let meter = ProgressMeter::new(control, row_count, 1);
        let mut condensed = Vec::with_capacity(count_pairs(row_count));
        let all_rows: Vec<usize> = (0..row_count).collect();
        self.create_sweeper(false, &meter)
            .sweep(&all_rows, |_, later| condensed.extend_from_slice(later))?;
        Ok(condensed.into())
    }

    /// The rows, if the distances are Euclidean ones between them, or the squares of those.
    pub(crate) fn as_euclidean(&self) -> Option<&PointSet> {
        match &self.source {
            DistanceSource::Points(points)
                if matches!(points.kernel, Kernel::Euclidean | Kernel::Squared) =>
            {
                Some(points)
            }
            _ => None,
        }
    }

    /// Whether `skip_root` squares these distances.
    pub(crate) fn has_root(&self) -> bool {
        self.as_euclidean().is_some_and(|points| points.kernel == Kernel::Euclidean)
    }

    /// The number of columns that a distance is computed from; 0 for a matrix.
    fn column_count(&self) -> usize {
        match &self.source {
            DistanceSource::Points(points) => points.column_count,
            DistanceSource::Matrix(_) => 0,
        }
    }

    /// The approximate number of arithmetic operations in one pass over all pairs.
    pub(crate) fn estimate_operations(&self) -> usize {
        count_pairs(self.row_count()).saturating_mul(self.column_count() + 4)
    }

    /// With `skip_root`, Euclidean distances between rows are squared; others are unchanged.
    pub(crate) fn create_sweeper<'s>(
        &'s self,
        skip_root: bool,
        meter: &'s ProgressMeter,
    ) -> Sweeper<'s> {
        Sweeper { distances: self, skip_root, meter, scratch: Vec::new() }
    }

    /// Visits each row in `outputs`, on all threads, with its distances to the later rows and its
    /// output. Returns each thread's state.
    pub(crate) fn sweep_all<State: Send, Output: Send>(
        &self,
        skip_root: bool,
        meter: &ProgressMeter,
        outputs: impl IntoIterator<Item = (usize, Output), IntoIter: Send>,
        create_state: impl Fn() -> State + Sync,
        visit: impl Fn(&mut State, usize, &[f64], Output) + Sync,
    ) -> Result<Vec<State>> {
        let mut outputs = outputs.into_iter();
        let take_job = || {
            let job: (Vec<usize>, Vec<Output>) = outputs.by_ref().take(MAX_QUERY_COUNT).unzip();
            (!job.0.is_empty()).then_some(job)
        };
        let states = run_jobs(
            self.estimate_operations(),
            std::iter::from_fn(take_job),
            || (self.create_sweeper(skip_root, meter), create_state()),
            |(sweeper, state), (rows, outputs)| {
                let mut outputs = outputs.into_iter();
                sweeper.sweep(&rows, |row, later| {
                    outputs.next().into_iter().for_each(|output| visit(state, row, later, output));
                })
            },
        )?;
        Ok(states.into_iter().map(|(_, state)| state).collect())
    }
}

/// One thread's access to the distances.
pub(crate) struct Sweeper<'a> {
    distances: &'a Distances<'a>,
    skip_root: bool,
    meter: &'a ProgressMeter<'a>,
    scratch: Vec<BlockValues>,
}

impl Sweeper<'_> {
    /// Visits each of `rows` with its distances to all later rows.
    pub(crate) fn sweep(
        &mut self,
        rows: &[usize],
        mut visit: impl FnMut(usize, &[f64]),
    ) -> Result<()> {
        let (row_count, level) = (self.distances.row_count(), self.meter.control.vectors);
        // Each batch reads all later rows from memory and writes its distances. For wide rows the
        // reads dominate, so larger batches amortise them.
        let batch_size = (self.distances.column_count() / 2 / BATCH_SIZE * BATCH_SIZE)
            .clamp(BATCH_SIZE, MAX_QUERY_COUNT);
        for batch in rows.chunks(batch_size) {
            self.meter.advance(batch.iter().map(|row| row_count - row).sum())?;
            match &self.distances.source {
                DistanceSource::Matrix(stored) => {
                    batch.iter().for_each(|&row| visit(row, stored.get_later_distances(row)));
                }
                DistanceSource::Points(points) => {
                    let first_target =
                        batch.iter().min().map_or(0, |row| row / BLOCK_SIZE * BLOCK_SIZE);
                    let targets =
                        (&points.packed, first_target / BLOCK_SIZE..points.packed.block_count());
                    let runs =
                        points.measure(level, self.skip_root, batch, targets, &mut self.scratch);
                    for (&row, run) in batch.iter().zip(runs) {
                        let later = &run[row + 1 - first_target..row_count - first_target];
                        if points.kernel == Kernel::BrayCurtis {
                            // The one kernel that can be infinite, for opposite rows.
                            check_distances(level, row, row + 1, later)?;
                        }
                        visit(row, later);
                    }
                }
            }
        }
        Ok(())
    }
}
