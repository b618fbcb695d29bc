//! The extremes of each column of new rows, and its counts outside the training range.

use ndarray::ArrayView2;

/// The number of values that are compared at once.
const LANE_COUNT: usize = 8;

/// One column of the new rows. Each pair is for the low side and the high side.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct ColumnSummary {
    /// The number of values that are not missing.
    pub(super) value_count: usize,
    pub(super) outside_counts: [usize; 2],
    pub(super) extremes: [f64; 2],
}

impl ColumnSummary {
    fn new(row_count: usize) -> Self {
        let extremes = [f64::INFINITY, f64::NEG_INFINITY];
        Self { value_count: row_count, outside_counts: [0; 2], extremes }
    }

    /// Records `value`, and returns the interval of the values that would now change nothing.
    fn add_value(&mut self, value: f64, (minimum, maximum): (f64, f64)) -> (f64, f64) {
        self.value_count -= usize::from(value.is_nan());
        self.outside_counts[0] += usize::from(value < minimum);
        self.outside_counts[1] += usize::from(value > maximum);
        self.extremes = [value.min(self.extremes[0]), value.max(self.extremes[1])];
        (self.extremes[0].max(minimum), self.extremes[1].min(maximum))
    }
}

/// Summarises each column of `values` against its training `limits`. Empty without `limits`.
pub(super) fn summarise_columns(
    limits: &[(f64, f64)],
    values: ArrayView2<f64>,
) -> Vec<ColumnSummary> {
    if let Some(cells) = values.as_slice().filter(|_| !limits.is_empty()) {
        return scan_cells(limits, cells);
    }
    let columns = limits.iter().zip(values.columns()).flat_map(|(&limits, column)| {
        let column = column.as_standard_layout();
        scan_cells(&[limits], column.as_slice().expect("the layout is standard"))
    });
    columns.collect()
}

/// Summarises row-major `cells`. Most values are within both the limits and the extremes so far,
/// and a vectorized comparison skips those.
fn scan_cells(limits: &[(f64, f64)], cells: &[f64]) -> Vec<ColumnSummary> {
    let width = limits.len();
    let mut summaries = vec![ColumnSummary::new(cells.len() / width); width];
    let mut add_value =
        |index: usize, value: f64| summaries[index % width].add_value(value, limits[index % width]);
    // In blocks of `LANE_COUNT` rows, each lane of each chunk always holds the same column.
    let mut bounds = vec![([f64::INFINITY; LANE_COUNT], [f64::NEG_INFINITY; LANE_COUNT]); width];
    let (chunks, remainder) = cells.as_chunks::<LANE_COUNT>();
    for block in chunks.chunks(width) {
        for (index, (chunk, (lows, highs))) in block.iter().zip(&mut bounds).enumerate() {
            let is_within =
                |lane: usize| (lows[lane] <= chunk[lane]) & (chunk[lane] <= highs[lane]);
            if !(0..LANE_COUNT).fold(true, |all, lane| all & is_within(lane)) {
                for lane in 0..LANE_COUNT {
                    (lows[lane], highs[lane]) = add_value(index * LANE_COUNT + lane, chunk[lane]);
                }
            }
        }
    }
    for (index, &value) in (chunks.len() * LANE_COUNT..).zip(remainder) {
        add_value(index, value);
    }
    summaries
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, ShapeBuilder, s};

    use super::*;

    #[test]
    fn every_layout_and_shape_matches_a_direct_count() {
        for (row_count, width) in [(0, 2), (1, 1), (3, 5), (61, 3), (200, 8), (203, 11)] {
            let get_value = |(row, column): (usize, usize)| match (row * 7 + column) % 41 {
                5 => f64::NAN,
                _ => ((row * row + 3 * column) as f64).sin() + column as f64,
            };
            let limits = Vec::from_iter((0..width).map(|it| (it as f64 - 0.99, it as f64 + 0.95)));
            let by_row = Array2::from_shape_fn((row_count, width), get_value);
            let by_column = Array2::from_shape_fn((row_count, width).f(), get_value);
            for values in [by_row.view(), by_column.view(), by_row.slice(s![..;2, ..])] {
                let expected = limits.iter().zip(values.columns()).map(|(limits, column)| {
                    let present = || column.iter().copied().filter(|value| !value.is_nan());
                    ColumnSummary {
                        value_count: present().count(),
                        outside_counts: [
                            present().filter(|&value| value < limits.0).count(),
                            present().filter(|&value| value > limits.1).count(),
                        ],
                        extremes: [
                            present().fold(f64::INFINITY, f64::min),
                            present().fold(f64::NEG_INFINITY, f64::max),
                        ],
                    }
                });
                assert_eq!(summarise_columns(&limits, values), Vec::from_iter(expected));
            }
        }
    }
}
