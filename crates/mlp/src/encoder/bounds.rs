//! Finding the bounds that a target's training values imply.

use ndarray::ArrayView1;

use super::statistics::{find_range, has_distinct_values, is_right_skewed, sort_values};

/// A point mass at an extreme has at least this many rows, and this fraction of all rows.
const MIN_MASS_COUNT: usize = 5;
const MIN_MASS_FRACTION: f64 = 0.01;

/// It has [`MIN_MASS_RATIO`] times the mean row count of the next [`NEIGHBOUR_COUNT`] distinct
/// values, which a merely discrete target does not.
const MIN_MASS_RATIO: usize = 3;
const NEIGHBOUR_COUNT: usize = 9;

/// A value is near a limit within this fraction of the target's range.
const NEAR_FRACTION: f64 = 0.05;

/// The minimum and maximum of a target, where `values` show one.
pub(super) fn find_bounds(values: ArrayView1<f64>) -> (Option<f64>, Option<f64>) {
    let (low, high) = find_range(values);
    let (mut minimum, mut maximum) = (None, None);
    if low >= 0.0 && low < high {
        let is_fraction = high <= 1.0;
        let is_limit = |limit: f64| {
            let is_near = |x: &&f64| (**x - limit).abs() <= NEAR_FRACTION * (high - low);
            let near_count = values.iter().filter(is_near).count() as f64;
            let uniform_count = NEAR_FRACTION * values.len() as f64;
            // Many unbounded targets lie within 0 to 100, or in a small part of 0 to 1. Those must
            // be significantly denser near the limit than a uniform distribution is.
            let fills_unit_interval = is_fraction && high - low > 0.5;
            near_count
                > if fills_unit_interval { 0.0 } else { uniform_count + 3.0 * uniform_count.sqrt() }
        };
        let upper_limit = if is_fraction { 1.0 } else { 100.0 };
        minimum = (is_right_skewed(values) || is_limit(0.0)).then_some(0.0);
        maximum = (high <= upper_limit && is_limit(upper_limit)).then_some(upper_limit);
    }
    (
        has_point_mass(values, low).then_some(low).or(minimum),
        has_point_mass(values, high).then_some(high).or(maximum),
    )
}

/// Whether many of the `values` equal `extreme`, as under zero inflation or censoring.
fn has_point_mass(values: ArrayView1<f64>, extreme: f64) -> bool {
    let count = values.iter().filter(|&&x| x == extreme).count();
    if count < MIN_MASS_COUNT || (count as f64) < MIN_MASS_FRACTION * values.len() as f64 {
        return false;
    }
    let distances =
        sort_values(values.iter().filter(|&&x| x != extreme).map(|x| (x - extreme).abs()));
    let neighbours = distances.chunk_by(|a, b| a == b).take(NEIGHBOUR_COUNT);
    has_distinct_values(&distances, NEIGHBOUR_COUNT)
        && count * NEIGHBOUR_COUNT >= MIN_MASS_RATIO * neighbours.map(<[f64]>::len).sum::<usize>()
}
