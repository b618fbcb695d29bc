//! Detects the columns that order the rows of a stream, and those that tell its series apart.

use std::collections::HashSet;

use ndarray::{ArrayView1, s};

use super::are_equal;
use super::names::{self, EntityName, TimeName};
use super::time_column::is_unix_time_range;
use crate::dataset::{Dataset, Kind};
use crate::stream::SeriesColumns;

/// Columns are tested on this many rows from the start, where that is enough.
const MAX_ROW_COUNT: usize = 20_000;
/// This fraction of a time column's steps go forward, or of a counter's are equal.
const MIN_REGULAR_FRACTION: f64 = 0.9;
/// A counter that starts again more often than this is an input, such as the hour of the day.
const MIN_RECORDING_LENGTH: usize = 100;
/// A series has at least this many rows on average.
const MIN_SERIES_LENGTH: usize = 10;

/// What the caller says of the time column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum TimeRequest {
    Detect,
    Column(usize),
    FileOrder,
}

pub(super) fn detect_series_columns(
    data: &Dataset,
    group: Option<usize>,
    time: TimeRequest,
    is_forecast: bool,
) -> SeriesColumns {
    let schema = data.schema();
    let is_free = |&index: &usize| {
        group != Some(index)
            && time != TimeRequest::Column(index)
            && !schema.target.columns().contains(&schema.features[index].name)
    };
    let (named, others): (Vec<usize>, Vec<usize>) =
        (0..schema.features.len()).filter(is_free).partition(|&index| is_named_key(data, index));
    let mut keys = Vec::from_iter(group.into_iter().chain(named));
    let mut times = Vec::from_iter(
        others.iter().filter_map(|&index| TimeCandidate::test(data, index, &keys, is_forecast)),
    );
    times.sort_by_key(|time| {
        std::cmp::Reverse((time.is_named, time.is_ordered, time.distinct_count))
    });
    let time = match time {
        TimeRequest::Detect => times.first().map(|time| time.index),
        TimeRequest::Column(index) => Some(index),
        TimeRequest::FileOrder => None,
    };
    let excluded = times.iter().filter(|time| time.is_ordered).map(|time| time.index).collect();
    keys.extend(time.and_then(|time| find_panel_key(data, &others, &keys, time, is_forecast)));
    SeriesColumns { time, keys, excluded }
}

fn count_distinct(values: impl Iterator<Item = f64>) -> usize {
    let mut values = Vec::from_iter(values.map(f64::to_bits));
    values.dedup();
    values.sort_unstable();
    values.dedup();
    values.len()
}

fn is_integral(values: ArrayView1<f64>) -> bool {
    values.iter().all(|value| value.fract() == 0.0 || value.is_nan())
}

/// Whether a column is named like an entity, and holds labels rather than measurements.
fn is_named_key(data: &Dataset, index: usize) -> bool {
    let (feature, values) = (&data.schema().features[index], data.values());
    let (name, column) = (names::classify_entity_name(&feature.name), values.column(index));
    if name < EntityName::Thing || !is_integral(column) {
        return false;
    }
    let changes = column.iter().zip(column.iter().skip(1)).filter(|(a, b)| !are_equal(**a, **b));
    let (run_count, level_count) = (changes.count() + 1, count_distinct(column.iter().copied()));
    let has_long_runs = run_count * MIN_SERIES_LENGTH <= data.rows();
    let has_labels = match feature.kind {
        Kind::Category { .. } => true,
        Kind::Number => has_long_runs && (name > EntityName::Thing || run_count == level_count),
        _ => false,
    };
    has_labels && (2..=data.rows() / MIN_SERIES_LENGTH).contains(&level_count)
}

/// The column with the fewest values that makes the repeated times of each series unique.
fn find_panel_key(
    data: &Dataset,
    candidates: &[usize],
    keys: &[usize],
    time: usize,
    is_forecast: bool,
) -> Option<usize> {
    let (features, values) = (&data.schema().features, data.values());
    let are_times_unique = |other: Option<usize>| {
        let columns = Vec::from_iter(keys.iter().copied().chain(other).chain([time]));
        let hash_row = |row: ArrayView1<f64>| {
            columns.iter().fold(0, |hash, &column| super::mix_bits(hash, row[column].to_bits()))
        };
        let (mut seen, max_repeat_count) = (HashSet::new(), data.rows() / 100);
        let rows = values.outer_iter().filter(|row| !row[time].is_nan());
        rows.filter(|row| !seen.insert(hash_row(*row))).nth(max_repeat_count).is_none()
    };
    let labels = candidates.iter().copied().filter(|&index| {
        let (feature, name) = (&features[index], &features[index].name);
        // An integer that tells a sensor's samples of one second apart is no series.
        let may_be_code = is_forecast || names::classify_entity_name(name) >= EntityName::Thing;
        index != time
            && matches!(names::classify_time_name(name), TimeName::Uninformative | TimeName::Never)
            && (feature.is_category() || (may_be_code && is_integral(values.column(index))))
    });
    let counted = labels.map(|index| (count_distinct(values.column(index).iter().copied()), index));
    let mut counted = Vec::from_iter(counted.filter(|it| it.0 * MIN_SERIES_LENGTH <= data.rows()));
    if counted.is_empty() || are_times_unique(None) {
        return None;
    }
    counted.sort_unstable();
    // The series of a panel share their times, which the values of a measurement do not.
    let time_count = count_distinct(values.column(time).iter().copied());
    let is_key = |&(count, index): &(usize, usize)| {
        (features[index].is_category() || count * time_count <= 2 * data.rows())
            && are_times_unique(Some(index))
    };
    counted.into_iter().find(is_key).map(|(_, index)| index)
}

/// A column that could order the rows.
struct TimeCandidate {
    index: usize,
    /// Whether it holds dates, or is named as nothing but a time.
    is_named: bool,
    is_ordered: bool,
    distinct_count: usize,
}

impl TimeCandidate {
    fn test(data: &Dataset, index: usize, keys: &[usize], is_forecast: bool) -> Option<Self> {
        let (features, all_values) = (&data.schema().features, data.values());
        let values = all_values.slice(s![..data.rows().min(MAX_ROW_COUNT), ..]);
        let (feature, column) = (&features[index], values.column(index));
        let name = names::classify_time_name(&feature.name);
        let is_date = matches!(feature.kind, Kind::Date { .. });
        if feature.is_category() || (is_date && name == TimeName::Never) {
            return None;
        }
        let is_label = |other: &usize| keys.contains(other) || features[*other].is_category();
        let labels = Vec::from_iter((0..features.len()).filter(is_label));
        let continues_series = |row: usize| {
            labels.iter().all(|&it| are_equal(values[[row, it]], values[[row - 1, it]]))
        };
        let steps = Vec::from_iter((1..column.len()).map(|row| column[row] - column[row - 1]));
        let is_frequent =
            |count: usize, all: usize| count as f64 >= MIN_REGULAR_FRACTION * all.max(1) as f64;
        let count_steps =
            |is_counted: fn(f64) -> bool| steps.iter().filter(|step| is_counted(**step)).count();
        let (forward_count, backward_count) =
            (count_steps(|step| step > 0.0), count_steps(|step| step < 0.0));
        let is_ordered = is_frequent(forward_count, forward_count + backward_count);
        let restarts =
            (1..column.len()).filter(|&row| steps[row - 1] < 0.0 && continues_series(row));
        let max_restart_count = if is_forecast { 0 } else { column.len() / MIN_RECORDING_LENGTH };
        let is_increasing =
            is_frequent(forward_count, steps.len()) && restarts.count() <= max_restart_count;
        let is_named = is_date || name == TimeName::Plain;
        let is_unix_time = || is_unix_time_range((column[0], column[column.len() - 1]));
        let is_time = is_named
            || match name {
                // Its rows may be shuffled, or its series interleaved.
                TimeName::Possible => {
                    is_increasing || {
                        let mut sorted = all_values.column(index).to_vec();
                        sorted.sort_unstable_by(f64::total_cmp);
                        sorted.dedup();
                        let counts = keys
                            .iter()
                            .map(|&key| count_distinct(all_values.column(key).iter().copied()));
                        let steps = Vec::from_iter(sorted.windows(2).map(|pair| pair[1] - pair[0]));
                        is_frequent(sorted.len() * counts.max().unwrap_or(1), data.rows())
                            && is_frequent(count_median_steps(&steps), steps.len())
                    }
                }
                _ => {
                    is_increasing
                        && (is_unix_time() || is_frequent(count_median_steps(&steps), steps.len()))
                }
            };
        let distinct_count = is_time.then(|| count_distinct(column.iter().copied()))?;
        (distinct_count > 1).then_some(Self { index, is_named, is_ordered, distinct_count })
    }
}

/// The number of `steps` that equal the median step, but for rounding.
fn count_median_steps(steps: &[f64]) -> usize {
    let mut sorted = steps.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let median = sorted.get(sorted.len() / 2).copied().unwrap_or(0.0);
    steps.iter().filter(|step| (*step - median).abs() <= 1e-3 * median).count()
}
