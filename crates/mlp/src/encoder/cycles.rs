//! The daily, weekly and yearly cycles of a date.

use neurosize_common::UNIX_TIME_SECONDS;

use super::{Basis, Input, ScaledColumn};

/// A day, a week and a year.
const PERIOD_DAYS: [f64; 3] = [1.0, 7.0, 365.2425];

const SECONDS_PER_DAY: f64 = 86_400.0;

/// The waves of the `sorted` values, if they are dates or may be Unix times.
pub(super) fn build_cycles(
    column: usize,
    scaling: &ScaledColumn,
    sorted: &[f64],
    is_date: bool,
) -> Vec<Input> {
    if !is_date && !sorted.iter().all(|x| UNIX_TIME_SECONDS.contains(x)) {
        return Vec::new();
    }
    let day = if is_date { 1.0 } else { SECONDS_PER_DAY };
    let periods = PERIOD_DAYS.into_iter().map(|days| days * day);
    let build_wave = |period: f64, shift: f64| {
        let frequency = (scaling.scale / period) as f32;
        let phase = (scaling.centre / period + shift).rem_euclid(1.0) as f32;
        Input { column, basis: Basis::Cycle { frequency, phase }, mean: 0.25, factor: 4.0 }
    };
    periods
        .filter(|&period| covers_period(sorted, period))
        .flat_map(|period| [0.0, 0.25].map(|shift| build_wave(period, shift)))
        .collect()
}

/// Whether the `sorted` times span `period` and fall in at least two of its quarters.
fn covers_period(sorted: &[f64], period: f64) -> bool {
    let get_quarter = |time: &f64| ((time / period).rem_euclid(1.0) * 4.0) as usize % 4;
    let [first, .., last] = sorted else { return false };
    last - first >= period && sorted.iter().any(|time| get_quarter(time) != get_quarter(first))
}
