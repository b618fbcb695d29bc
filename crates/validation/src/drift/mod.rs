//! Tests whether new rows have left a model's training ranges, or have shifted within them.
//!
//! Each column has three tests, and Bonferroni's correction is over all tests of all columns.

mod summary;

use std::fmt;

use ndarray::{ArrayView1, ArrayView2};
use neurosize_common::format_count;
use serde::Serialize;

use self::summary::{ColumnSummary, summarise_columns};
use crate::dataset::Kind;
use crate::format_percent;
use crate::mlp::{InputRange, Model, sample_row_indices};

/// The probability that new rows from the training distribution get any warning is under this.
const SIGNIFICANCE_LEVEL: f64 = 0.04;

/// A shift counts only if it moves this fraction of the rows, however many rows there are.
const MIN_SHIFT: f64 = 0.1;

/// The shift is measured on at most this many rows,
const MAX_SAMPLE_ROW_COUNT: usize = 1_024;
/// and on at least this many values.
const MIN_SHIFT_VALUE_COUNT: usize = 8;

/// The fraction of the training values that counts as a tail.
const TAIL_FRACTION: f64 = 0.1;

/// A tail counts as at least and at most this many independent values.
const MIN_TAIL_COUNT: f64 = 3.0;
const MAX_TAIL_COUNT: f64 = 1_000.0;

/// The limits of a tail's index, which ties would make 0 or infinite. Cauchy's is 1.
const TAIL_INDEX_LIMITS: [f64; 2] = [0.1, 2.0];

/// One column whose new values are unlike those in training. It displays as a sentence.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// The column's name.
    pub column: String,
    /// The number of new rows that have a value in it.
    pub row_count: usize,
    /// The number of those that are outside the training range.
    pub out_of_range_count: usize,
    /// The minimum and maximum in training, if the column holds numbers.
    pub training_range: Option<(f64, f64)>,
    /// The same in the new rows.
    pub new_range: Option<(f64, f64)>,
    /// If the distribution has shifted: the largest difference between the fractions of the new and
    /// of the training rows in any interval of values.
    pub shift: Option<f64>,
}

impl fmt::Display for Drift {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (column, rows) = (&self.column, format_count(self.row_count, "row"));
        let shift = self.shift.map(|shift| {
            let count = (shift * self.row_count as f64).round();
            format!(
                "{count} of {rows} ({}) would have to move to match training",
                format_percent(shift)
            )
        });
        match (self.out_of_range_count, shift) {
            (0, Some(shift)) => write!(out, "Column {column:?} has shifted: {shift}")?,
            (count, shift) => {
                let shifted = if shift.is_some() { "has shifted, and " } else { "" };
                write!(
                    out,
                    "Column {column:?} {shifted}is outside the training range in {count} of {rows}"
                )?;
            }
        }
        if let Some((new, training)) = self.new_range.zip(self.training_range) {
            let [new, training] = [new, training].map(format_range);
            write!(out, ". It is {new} here, and was {training} in training")?;
        }
        out.write_str(".")
    }
}

/// A range to six significant digits.
fn format_range((minimum, maximum): (f64, f64)) -> String {
    let [minimum, maximum] = [minimum, maximum].map(|value| {
        let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
        let is_plain = rounded == 0.0 || (1e-4..1e12).contains(&rounded.abs());
        if is_plain { rounded.to_string() } else { format!("{rounded:e}") }
    });
    if minimum == maximum { minimum } else { format!("{minimum} to {maximum}") }
}

/// The columns of `values` that differ from training by more than chance explains. `values` has a
/// column for each feature in the model's schema. A model without ranges gives none.
pub fn detect_drift(model: &Model, values: ArrayView2<f64>) -> Vec<Drift> {
    let ranges = model.input_ranges().filter(|ranges| ranges.len() == values.ncols());
    let ranges = ranges.unwrap_or_default();
    let level = SIGNIFICANCE_LEVEL / (3 * ranges.len()) as f64;
    let sample_rows = sample_row_indices(values.nrows(), MAX_SAMPLE_ROW_COUNT);
    let unlimited = (f64::NEG_INFINITY, f64::INFINITY);
    let limits = Vec::from_iter(ranges.iter().map(|range| range.limits.unwrap_or(unlimited)));
    let columns = ranges.iter().zip(summarise_columns(&limits, values)).zip(values.columns());
    let drifts = columns.zip(&model.schema().features).filter_map(|(column, feature)| {
        let ((range, summary), values) = column;
        let shift = measure_shift(range, values, &sample_rows, level);
        let has_left_range = (0..2).any(|side| {
            let (count, distance) =
                (test_count(range, &summary, side), test_distance(range, &summary, side));
            count.min(distance) < level / 2.0
        });
        let is_number = feature.kind == Kind::Number;
        (has_left_range || shift.is_some()).then(|| Drift {
            column: feature.name.clone(),
            row_count: summary.value_count,
            out_of_range_count: summary.outside_counts.iter().sum(),
            training_range: range.limits.filter(|_| is_number),
            new_range: is_number.then_some(summary.extremes.into()),
            shift,
        })
    });
    drifts.collect()
}

/// The number of independent values that `count` values of this column amount to.
fn count_effective(range: &InputRange, count: usize) -> f64 {
    (count as f64 / range.design_effect).max(1.0)
}

/// The probability that at least so many new values pass the training extreme on one `side`, if all
/// values are exchangeable: that the most extreme of all values are new ones.
fn test_count(range: &InputRange, summary: &ColumnSummary, side: usize) -> f64 {
    let old = count_effective(range, range.value_count);
    let new = count_effective(range, summary.value_count);
    let fraction = summary.outside_counts[side] as f64 / summary.value_count.max(1) as f64;
    let ranks = 0..(fraction * new).round().min(new) as usize;
    ranks.map(|rank| (new - rank as f64) / (old + new - rank as f64)).product()
}

/// The probability that a new value lies so far beyond the training extreme on one `side`, under a
/// Pareto tail through the training extreme and the start of the tail.
fn test_distance(range: &InputRange, summary: &ColumnSummary, side: usize) -> f64 {
    let Some(limits) = range.limits.filter(|_| summary.outside_counts[side] > 0) else {
        return 1.0;
    };
    let limits = <[f64; 2]>::from(limits);
    let find_quantile = |level: f64| {
        range.quantiles.iter().find(|quantile| quantile.1 >= level).map_or(limits[1], |it| it.0)
    };
    // Distances are from the far quartile, or from the far extreme if that quartile is a mode.
    let (quartile, tail) = [(0.75, TAIL_FRACTION), (0.25, 1.0 - TAIL_FRACTION)][side];
    let (quartile, tail) = (find_quantile(quartile), find_quantile(tail));
    let origin = if quartile == limits[side] { limits[1 - side] } else { quartile };
    let [tail, extreme, new] =
        [tail, limits[side], summary.extremes[side]].map(|value| (value - origin).abs());
    let old = count_effective(range, range.value_count);
    let tail_count = (TAIL_FRACTION * old).clamp(MIN_TAIL_COUNT, MAX_TAIL_COUNT);
    // The logarithms of a Pareto tail are exponential. One more of them passes `ratio` times the
    // maximum of k with the probability ∏ i / (i + ratio), for i from 1 to k, whatever their mean.
    let [min_span, max_span] = TAIL_INDEX_LIMITS.map(|index| index * tail_count.ln());
    let span = if tail > 0.0 { (extreme / tail).ln().clamp(min_span, max_span) } else { max_span };
    let ratio = 1.0 + (new / extreme).ln() / span;
    let factors = (1..=tail_count as u32).map(f64::from).map(|rank| rank / (rank + ratio));
    count_effective(range, summary.value_count) * TAIL_FRACTION * factors.product::<f64>()
}

/// Kuiper's statistic at the training quantiles, if it is large and significant at `level`.
fn measure_shift(
    range: &InputRange,
    values: ArrayView1<f64>,
    sample_rows: &[usize],
    level: f64,
) -> Option<f64> {
    let sample = sample_rows.iter().map(|&row| values[row]).filter(|value| !value.is_nan());
    let count = Some(sample.clone().count()).filter(|&count| count >= MIN_SHIFT_VALUE_COUNT)?;
    let fractions = range.compute_fractions(sample).into_iter().zip(&range.quantiles);
    let (low, high) = fractions.fold((0.0, 0.0), |(low, high): (f64, f64), (new, (_, old))| {
        (low.min(new - old), high.max(new - old))
    });
    let old = count_effective(range, range.value_count);
    let new = count_effective(range, values.len()).min(count as f64);
    let squared = (high - low).powi(2) * old * new / (old + new);
    // The first term of the asymptotic tail probability, which holds for a statistic above 1.
    let probability = 2.0 * (4.0 * squared - 1.0) * (-2.0 * squared).exp();
    (high - low >= MIN_SHIFT && squared > 1.0 && probability < level).then_some(high - low)
}

#[cfg(test)]
mod tests;
