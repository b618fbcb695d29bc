//! Orders a table's rows into segments: runs of consecutive samples of one series.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A step is regular within this fraction of the median step, which allows for jitter and months.
const STEP_TOLERANCE: f64 = 0.5;
/// Sampling is irregular if more than this fraction of the steps are not. Business days have 0.2.
const MAX_IRREGULAR_FRACTION: f64 = 0.3;
/// Steps up to this many times the median, as over a long weekend, are no break if they recur:
const MAX_RECURRING_STEP: f64 = 4.5;
/// at least this many times, and in this fraction of the steps.
const MIN_RECURRING_COUNT: usize = 5;
const MIN_RECURRING_FRACTION: f64 = 1e-3;
/// New rows may have a median step that is this factor from the one in training.
const MAX_STEP_RATIO: f64 = 1.25;
/// With fewer steps than this, new rows do not show how they were sampled.
const MIN_STEP_COUNT: usize = 10;
/// A time that goes back at most once in this many rows starts a new recording.
const MIN_RECORDING_LENGTH: usize = 10;

/// The intervals between rows, in the time column's unit, which is days for dates.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// The median interval.
    pub step: f64,
    /// A longer interval is a break.
    pub max_step: f64,
}

/// A time column, and what is needed to report on it.
pub(crate) struct TimeColumn<'a> {
    pub(crate) name: &'a str,
    /// Each row's time; a row with NaN is in no segment.
    pub(crate) times: &'a [f64],
    /// The sampling in training, for new rows.
    pub(crate) trained: Option<Sampling>,
    pub(crate) locate_row: &'a dyn Fn(usize) -> String,
}

/// A position is an index into `rows`.
#[derive(Debug, Clone)]
pub(crate) struct Timeline {
    /// The table's rows, series by series, each in time order.
    pub(crate) rows: Vec<usize>,
    pub(crate) segments: Vec<Range<usize>>,
    pub(crate) sampling: Option<Sampling>,
    /// Whether the time goes back within a series, as a timestamp of each recording does.
    pub(crate) has_restarts: bool,
    /// The rows that have the time of the row before.
    pub(crate) tied_rows: Vec<usize>,
}

impl Timeline {
    /// Orders `rows`, which are in the file's order. Rows with equal `keys` are one series.
    pub(crate) fn new(
        mut rows: Vec<usize>,
        keys: &[usize],
        time: Option<TimeColumn>,
    ) -> Result<Self> {
        let is_same_series = |a: &usize, b: &usize| keys[*a] == keys[*b];
        let Some(time) = time else { return Ok(Self::from_file_order(&rows, keys)) };
        let times = time.times;
        rows.retain(|&row| !times[row].is_nan());
        rows.sort_by_key(|&row| keys[row]);
        for series in rows.chunk_by_mut(is_same_series) {
            time.sort_series(series)?;
        }
        let pairs = rows.windows(2).filter(|pair| is_same_series(&pair[0], &pair[1]));
        let steps = pairs.map(|pair| (pair[1], times[pair[1]] - times[pair[0]]));
        let sampling = time.measure_sampling(steps.clone().filter(|step| step.1 > 0.0))?;
        let max_step = sampling.map_or(0.0, |sampling| sampling.max_step);
        let segments = split_segments(&rows, |a, b| {
            is_same_series(a, b) && (0.0..=max_step).contains(&(times[*b] - times[*a]))
        });
        let has_restarts = steps.clone().any(|step| step.1 < 0.0);
        let tied_rows = steps.filter(|step| step.1 == 0.0).map(|step| step.0).collect();
        Ok(Self { rows, segments, sampling, has_restarts, tied_rows })
    }

    /// Rows of another series in between are a break, unless the series alternate throughout.
    fn from_file_order(rows: &[usize], keys: &[usize]) -> Self {
        let is_same_series = |a: &usize, b: &usize| keys[*a] == keys[*b];
        let mut rows = rows.to_vec();
        if 2 * rows.chunk_by(is_same_series).count() > rows.len() {
            rows.sort_by_key(|&row| keys[row]);
        }
        let segments = split_segments(&rows, is_same_series);
        Self { rows, segments, sampling: None, has_restarts: false, tied_rows: Vec::new() }
    }

    /// The segment that holds `position`, by its index.
    pub(crate) fn find_segment(&self, position: usize) -> usize {
        self.segments.partition_point(|segment| segment.end <= position)
    }

    /// Every `stride`-th position of each segment that has `history` rows up to itself, and
    /// `horizon` rows after it.
    pub(crate) fn list_positions(
        &self,
        history: usize,
        horizon: usize,
        stride: usize,
    ) -> Vec<usize> {
        let list = |segment: &Range<usize>| {
            (segment.start + history - 1..segment.end.saturating_sub(horizon)).step_by(stride)
        };
        self.segments.iter().flat_map(list).collect()
    }

    /// The length of the segment of the median row, when rows are ordered by that length.
    pub(crate) fn get_median_length(&self) -> usize {
        let mut lengths = Vec::from_iter(self.segments.iter().map(Range::len));
        lengths.sort_unstable();
        let mut row_count = 0;
        let is_past_half = |length: &usize| {
            row_count += length;
            2 * row_count >= self.rows.len()
        };
        lengths.into_iter().find(is_past_half).unwrap_or(0)
    }
}

fn split_segments(
    rows: &[usize],
    is_continued: impl Fn(&usize, &usize) -> bool,
) -> Vec<Range<usize>> {
    let mut end = 0;
    let build_range = |chunk: &[usize]| {
        end += chunk.len();
        end - chunk.len()..end
    };
    rows.chunk_by(is_continued).map(build_range).collect()
}

/// The lower median, unless there are no `values`.
fn find_median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

impl TimeColumn<'_> {
    /// Sorts the `rows` of one series by time, unless they are recordings whose times overlap.
    fn sort_series(&self, rows: &mut [usize]) -> Result<()> {
        let list_steps = |rows: &[usize]| {
            Vec::from_iter(rows.windows(2).map(|pair| self.times[pair[1]] - self.times[pair[0]]))
        };
        let steps = list_steps(rows);
        let Some(first_reversal) = steps.iter().position(|&step| step < 0.0) else { return Ok(()) };
        let mut sorted = rows.to_vec();
        sorted.sort_by(|&a, &b| self.times[a].total_cmp(&self.times[b]));
        let count_under = |steps: &[f64], limit| steps.iter().filter(|&&step| step < limit).count();
        let sorted_steps = list_steps(&sorted);
        if count_under(&steps, 0.0) * MIN_RECORDING_LENGTH <= rows.len() {
            // Sorting recordings that overlap in time would interleave them, into shorter steps.
            let min_step = STEP_TOLERANCE * find_median(steps.iter().copied()).unwrap_or(0.0);
            if min_step <= 0.0
                || count_under(&sorted_steps, min_step) > count_under(&steps, min_step)
            {
                return Ok(());
            }
        } else if sorted_steps.contains(&0.0) {
            let location = (self.locate_row)(rows[first_reversal + 1]);
            return Err(Error::Unsorted { location, column: self.name.into() });
        }
        rows.copy_from_slice(&sorted);
        Ok(())
    }

    /// The sampling of the positive `steps`, each with the row that it leads to.
    fn measure_sampling(
        &self,
        steps: impl Iterator<Item = (usize, f64)> + Clone,
    ) -> Result<Option<Sampling>> {
        let step_count = steps.clone().count();
        let median = find_median(steps.clone().map(|step| step.1));
        let Some(median) =
            median.filter(|_| self.trained.is_none() || step_count >= MIN_STEP_COUNT)
        else {
            return Ok(self.trained);
        };
        let (column, ratios) = (self.name.into(), steps.map(|(row, step)| (row, step / median)));
        let irregular = Vec::from_iter(ratios.filter(|step| (step.1 - 1.0).abs() > STEP_TOLERANCE));
        if irregular.len() as f64 > MAX_IRREGULAR_FRACTION * step_count as f64 {
            let ((row, ratio), percent) = (irregular[0], 100 * irregular.len() / step_count);
            return Err(Error::Irregular {
                location: (self.locate_row)(row),
                column,
                ratio,
                percent,
            });
        }
        if let Some(trained) = self.trained {
            let ratio = median / trained.step;
            let is_same = ratio.max(ratio.recip()) <= MAX_STEP_RATIO;
            return if is_same {
                Ok(self.trained)
            } else {
                Err(Error::SamplingMismatch { column, ratio })
            };
        }
        let is_short_break = |step: &&(usize, f64)| (1.0..=MAX_RECURRING_STEP).contains(&step.1);
        let count = irregular.iter().filter(is_short_break).count();
        let do_recur = count >= MIN_RECURRING_COUNT
            && count as f64 >= MIN_RECURRING_FRACTION * step_count as f64;
        let max_ratio = if do_recur { MAX_RECURRING_STEP } else { 1.0 + STEP_TOLERANCE };
        Ok(Some(Sampling { step: median, max_step: max_ratio * median }))
    }
}
