//! The values of a numeric column that its encoding is fitted on.

use std::ops::RangeInclusive;

use ndarray::ArrayView1;

use super::statistics::{TAIL_FRACTION, sort_values};

/// Quantiles and moments are estimated on at most this many rows.
const SAMPLE_ROW_COUNT: usize = 600;

/// The indices of the rows to sample among `row_count` rows.
pub(super) fn choose_sample_rows(row_count: usize) -> Vec<usize> {
    if row_count <= SAMPLE_ROW_COUNT {
        return (0..row_count).collect();
    }
    // Multiples of the golden ratio spread evenly, and alias with no period of the rows.
    let choose_row =
        |index| ((index as f64 * 0.618_033_988_75).fract() * row_count as f64) as usize;
    (0..SAMPLE_ROW_COUNT).map(choose_row).collect()
}

/// Two ascending lists of a column's values, without the missing ones.
#[derive(Clone)]
pub(super) struct ColumnSample {
    /// The sampled values, which represent the distribution.
    pub(super) values: Vec<f64>,
    /// The same, but with both tails taken from all rows, so that no extreme value is absent.
    pub(super) with_tails: Vec<f64>,
    /// The number of sampled rows, including those with a missing value.
    pub(super) sampled_row_count: usize,
    /// The number of rows in the whole column.
    pub(super) row_count: usize,
}

impl ColumnSample {
    /// `sampled` is drawn from the whole `column`.
    pub(super) fn new(sampled: ArrayView1<f64>, column: ArrayView1<f64>) -> Self {
        let row_count = column.len();
        let (mut values, mut sampled_row_count) =
            (sort_values(sampled.iter().copied()), sampled.len());
        // A column that is nearly always missing or constant shows its scale only in all of its rows.
        if values.first() == values.last() {
            (values, sampled_row_count) = (sort_values(column.iter().copied()), row_count);
        }
        if sampled_row_count == row_count {
            return Self { with_tails: values.clone(), values, sampled_row_count, row_count };
        }
        let tail_count = (TAIL_FRACTION * values.len() as f64) as usize;
        let (low, high) = (values[tail_count], values[values.len() - 1 - tail_count]);
        let mut with_tails = sort_values(column.iter().copied().filter(|&x| x < low || x > high));
        let middle = with_tails.partition_point(|&x| x < low);
        with_tails.splice(middle..middle, slice_range(&values, &(low..=high)).iter().copied());
        Self { values, with_tails, sampled_row_count, row_count }
    }

    /// The values within `range`.
    pub(super) fn restrict(&self, range: &RangeInclusive<f64>) -> Self {
        let [values, with_tails] =
            [&self.values, &self.with_tails].map(|sorted| slice_range(sorted, range).to_vec());
        Self { values, with_tails, ..*self }
    }

    /// The values after an increasing `transform`.
    pub(super) fn map_values(&self, transform: impl Fn(f64) -> f64) -> Self {
        let [values, with_tails] = [&self.values, &self.with_tails]
            .map(|sorted| sorted.iter().map(|&x| transform(x)).collect());
        Self { values, with_tails, ..*self }
    }

    /// The negated values, in ascending order.
    pub(super) fn negate(&self) -> Self {
        let mut negated = self.map_values(|x| -x);
        negated.values.reverse();
        negated.with_tails.reverse();
        negated
    }
}

fn slice_range<'a>(sorted: &'a [f64], range: &RangeInclusive<f64>) -> &'a [f64] {
    &sorted[sorted.partition_point(|x| x < range.start())
        ..sorted.partition_point(|x| x <= range.end())]
}
