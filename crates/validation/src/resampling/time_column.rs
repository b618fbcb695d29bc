//! Detects the time column of a table whose rows are serially dependent.

use neurosize_common::UNIX_TIME_SECONDS;

use super::names::{self, TimeName};
use super::sample::{MIN_ROW_COUNT, RankedColumn, RowSample, build_successor_triplets};
use crate::dataset::{Dataset, find_counter_step};

/// With fewer different times, there is too little to train on and test after.
const MIN_TIME_COUNT: usize = 5;
/// The fraction of steps from row to row that go one way in a file that is in time order. The rest
/// allow for late entries, and for a panel that starts again with each entity.
const MIN_ORDERED_FRACTION: f64 = 0.8;
/// Below this contrast, rows that are next in time depend on each other.
const DEPENDENT_CONTRAST: f64 = 0.8;
/// A column that could be a quantity needs this lower contrast, in the other inputs.
const NEAR_DUPLICATE_CONTRAST: f64 = 0.5;

/// The time column. Of several, it is one that the file is sorted by, and then the finest.
pub(super) fn find_time_column(data: &Dataset, sample: &RowSample) -> Option<usize> {
    let features = &data.schema().features;
    let candidates =
        (0..features.len()).filter(|&index| is_time_column(sample, index, &features[index].name));
    let compute_priority = |&index: &usize| {
        let column = &sample.columns[index];
        (
            compute_ordered_fraction(column) >= MIN_ORDERED_FRACTION,
            column.is_date,
            column.distinct_count,
            std::cmp::Reverse(index),
        )
    };
    candidates.max_by_key(compute_priority)
}

/// The dates and Unix times that say when a row was recorded, whether or not rows depend on them.
pub(super) fn find_timestamps(data: &Dataset, sample: &RowSample) -> impl Iterator<Item = usize> {
    (0..sample.columns.len()).filter(|&feature| {
        let (column, name) = (&sample.columns[feature], &data.schema().features[feature].name);
        match names::classify_time_name(name) {
            TimeName::Never => false,
            _ if column.is_date => true,
            // Large amounts have the range of Unix times too.
            TimeName::Uninformative => {
                is_unix_time(column) && is_time_column(sample, feature, name)
            }
            _ => is_unix_time(column),
        }
    })
}

fn is_time_column(sample: &RowSample, feature: usize, name: &str) -> bool {
    let (column, name) = (&sample.columns[feature], names::classify_time_name(name));
    let is_mostly_present =
        column.order.len() as f64 >= MIN_ORDERED_FRACTION * sample.row_count() as f64;
    let is_usable = column.distinct_count >= MIN_TIME_COUNT && sample.row_count() >= MIN_ROW_COUNT;
    if name == TimeName::Never || column.is_category || !is_usable || !is_mostly_present {
        return false;
    }
    let ordered_fraction = compute_ordered_fraction(column);
    let build_triplets = || build_successor_triplets(&column.order);
    let are_inputs_dependent =
        |limit| sample.compute_input_contrast(&build_triplets(), Some(feature)) < limit;
    let are_rows_dependent = || {
        are_inputs_dependent(DEPENDENT_CONTRAST)
            || sample.compute_residual_contrast(&build_triplets()) < DEPENDENT_CONTRAST
    };
    if column.is_date {
        let has_drift =
            || sample.compute_target_contrast(&sample.randomize_controls(&build_triplets())) < 1.0;
        return ordered_fraction >= MIN_ORDERED_FRACTION
            || are_rows_dependent()
            || (name == TimeName::Plain && has_drift());
    }
    // A number that is the only input is the axis of a curve to fit.
    if sample.columns.len() == 1 {
        return false;
    }
    if is_unix_time(column) {
        return (ordered_fraction >= MIN_ORDERED_FRACTION && name != TimeName::Uninformative)
            || are_rows_dependent();
    }
    let is_counter =
        find_counter_step(column.values.iter().copied().filter(|value| !value.is_nan())).is_some();
    let is_strictly_monotonic =
        ordered_fraction == 1.0 && column.distinct_count == column.order.len();
    let are_adjacent_rows_similar = || {
        let triplets = build_successor_triplets(&Vec::from_iter(0..sample.row_count()));
        sample.compute_input_contrast(&triplets, Some(feature)) < NEAR_DUPLICATE_CONTRAST
    };
    match name {
        TimeName::Plain if ordered_fraction >= MIN_ORDERED_FRACTION => {
            is_strictly_monotonic || are_rows_dependent() || are_adjacent_rows_similar()
        }
        TimeName::Plain => are_inputs_dependent(NEAR_DUPLICATE_CONTRAST),
        TimeName::Possible => {
            ordered_fraction == 1.0
                && (is_strictly_monotonic || column.is_integral())
                && are_rows_dependent()
        }
        _ => is_counter && are_inputs_dependent(NEAR_DUPLICATE_CONTRAST),
    }
}

/// Of the steps from row to row that change the value, the fraction in the majority direction.
fn compute_ordered_fraction(column: &RankedColumn) -> f64 {
    let count = |is_step: fn(&f64, &f64) -> bool| {
        column.values.windows(2).filter(|pair| is_step(&pair[0], &pair[1])).count() as f64
    };
    let (rises, falls) = (count(f64::lt), count(f64::gt));
    rises.max(falls) / (rises + falls).max(1.0)
}

fn is_unix_time(column: &RankedColumn) -> bool {
    column.get_range().is_some_and(is_unix_time_range)
}

/// Whether both ends could be Unix times, in seconds or in milli-, micro- or nanoseconds.
pub(super) fn is_unix_time_range((low, high): (f64, f64)) -> bool {
    let fits = |unit: &f64| [low, high].iter().all(|end| UNIX_TIME_SECONDS.contains(&(end / unit)));
    [1.0, 1e3, 1e6, 1e9].iter().any(fits)
}
