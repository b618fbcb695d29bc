//! Finding states: extreme values that a wide empty interval separates from the bulk of a column,
//! such as a sentinel, an off-scale reading, or the speed of a stopped motor.

use std::ops::RangeInclusive;

use super::sample::ColumnSample;
use super::statistics::{TAIL_FRACTION, estimate_centre_and_scale, has_distinct_values};

/// Each end of a column has at most this many states.
const MAX_STATES_PER_END: usize = 2;

/// Values in at most this fraction of the rows form a state however much they differ.
const RARE_FRACTION: f64 = 0.01;

/// More frequent values must span at most this fraction of the empty interval.
const MAX_RELATIVE_WIDTH: f64 = 0.1;

/// The bulk has at least this many sampled values.
const MIN_BULK_COUNT: usize = 8;

/// The empty interval is at least this many deviations of the bulk long.
const MIN_INTERVAL_DEVIATIONS: f64 = 2.0;

/// A bulk with fewer distinct values is a scale of levels, whose steps may be uneven. The empty
/// interval must then be [`MIN_INTERVAL_RANGES`] times as long as the bulk's range.
const MIN_CONTINUOUS_LEVELS: usize = 8;
const MIN_INTERVAL_RANGES: f64 = 5.0;

/// The bulk's tail index is estimated on at most this many of its outermost values.
const MAX_TAIL_COUNT: usize = 20;

/// −ln of the probability below which the bulk's own tail does not explain the empty interval.
const MIN_SIGNIFICANCE: f64 = 10.0;

/// A frequent state that spans more than this fraction of the bulk's range has variation of its own.
const MIN_RESOLVED_WIDTH: f64 = 0.25;

/// A state, in the feature's units.
#[derive(Debug, Clone, Copy)]
pub(super) struct State {
    /// The end of the empty interval on the side of the bulk, with a margin for unseen values.
    pub(super) boundary: f64,
    /// The state's value that is nearest to the bulk.
    pub(super) nearest: f64,
    /// Its farthest value, if the variation within the state needs an input too.
    pub(super) farthest: Option<f64>,
}

/// The states of a column, and the range that is left for its bulk.
pub(super) fn find_states(sample: &ColumnSample) -> (Vec<State>, RangeInclusive<f64>) {
    let (mut states, mut range) = (Vec::new(), f64::NEG_INFINITY..=f64::INFINITY);
    for _ in 0..MAX_STATES_PER_END {
        let previous_count = states.len();
        if let Some(state) = find_low_state(&sample.restrict(&range)) {
            range = state.boundary..=*range.end();
            states.push(state);
        }
        if let Some(State { boundary, nearest, farthest }) =
            find_low_state(&sample.restrict(&range).negate())
        {
            range = *range.start()..=-boundary;
            states.push(State {
                boundary: -boundary,
                nearest: -nearest,
                farthest: farthest.map(|x| -x),
            });
        }
        if states.len() == previous_count {
            break;
        }
    }
    (states, range)
}

/// The largest state at the low end.
fn find_low_state(sample: &ColumnSample) -> Option<State> {
    (1..sample.with_tails.len()).rev().find_map(|count| test_low_state(sample, count))
}

/// The state that the lowest `count` of `sample.with_tails` form, if they do.
fn test_low_state(sample: &ColumnSample, count: usize) -> Option<State> {
    let (group, rest) = sample.with_tails.split_at(count);
    let (nearest, edge) = (group[count - 1], rest[0]);
    let (interval, width) = (edge - nearest, nearest - group[0]);
    let is_tight = width <= MAX_RELATIVE_WIDTH * interval;
    let has_few_rows = (count - 1) as f64 <= RARE_FRACTION * sample.row_count as f64;
    if interval <= 0.0 || !(is_tight || has_few_rows) {
        return None;
    }

    let (sampled, bulk) = sample.values.split_at(sample.values.partition_point(|&x| x < edge));
    let is_rare =
        has_few_rows && sampled.len() as f64 <= (TAIL_FRACTION * sample.values.len() as f64).ceil();
    // Of two tight clusters, the smaller is the state, unless the larger is a single value.
    let is_state = is_rare || (is_tight && (width == 0.0 || sampled.len() < bulk.len()));
    if !is_state || bulk.len() < MIN_BULK_COUNT {
        return None;
    }
    let (median, bulk_range) = (bulk[bulk.len() / 2], bulk[bulk.len() - 1] - bulk[0]);
    if interval < median - edge || bulk_range == 0.0 {
        return None;
    }
    let deviation = estimate_centre_and_scale(bulk).1;
    let min_interval = if has_distinct_values(bulk, MIN_CONTINUOUS_LEVELS) {
        MIN_INTERVAL_DEVIATIONS * deviation
    } else {
        MIN_INTERVAL_RANGES * bulk_range
    };
    // In a power-law tail, this log spacing over the tail index is exponentially distributed.
    let spacing = count as f64 * ((median - nearest) / (median - edge)).ln();
    let is_isolated =
        interval >= min_interval && spacing >= MIN_SIGNIFICANCE * estimate_tail_index(rest, median);
    is_isolated.then(|| State {
        boundary: edge - deviation.min(interval / 4.0),
        nearest,
        farthest: (!is_rare && width > MIN_RESOLVED_WIDTH * bulk_range).then_some(group[0]),
    })
}

/// Hill's estimator for the low tail of the `sorted` values, by their distances from `median`. It
/// is near 0 for a light tail, and 1 for a Cauchy distribution.
fn estimate_tail_index(sorted: &[f64], median: f64) -> f64 {
    let count = (sorted.partition_point(|&x| x < median) / 4).min(MAX_TAIL_COUNT);
    let excesses = sorted[..count].iter().map(|x| ((median - x) / (median - sorted[count])).ln());
    excesses.sum::<f64>() / count.max(1) as f64
}
