//! Detecting a number that marks a missing value in a regression target.

/// A sentinel such as -200 or 9999 that recurs far outside the range of the other values, and its
/// row count.
pub(super) fn find_sentinel(values: &[f64]) -> Option<(f64, usize)> {
    /// With fewer other distinct values, their range is unknown.
    const MIN_DISTINCT_COUNT: usize = 5;
    /// The largest integers of 16 bits, which loggers write for a failed reading.
    const SATURATED: [f64; 2] = [32_767.0, 65_535.0];
    /// Integers closer to zero are common real values, such as a return or a reward of -1.
    const MAX_NEGATIVE: f64 = -9.0;
    let iter_present = || values.iter().copied().filter(|value| !value.is_nan());
    let extremes = [iter_present().reduce(f64::min)?, iter_present().reduce(f64::max)?];
    extremes.into_iter().find_map(|sentinel| {
        let is_nines =
            sentinel.abs() >= 99.0 && sentinel.to_string().trim_matches(['-', '9', '.']).is_empty();
        let is_conventional = is_nines
            || SATURATED.contains(&sentinel)
            || (sentinel <= MAX_NEGATIVE && sentinel.fract() == 0.0);
        let row_count = iter_present().filter(|&value| value == sentinel).count();
        if !is_conventional || row_count < 2 {
            return None;
        }
        let mut others: Vec<f64> = iter_present().filter(|&value| value != sentinel).collect();
        others.sort_unstable_by(f64::total_cmp);
        let (min, max) = (*others.first()?, *others.last()?);
        // Among non-negative values, a negative sentinel is detected at a smaller distance.
        let interquartile_range = others[others.len() * 3 / 4] - others[others.len() / 4];
        let spread = if sentinel < 0.0 && min >= 0.0 {
            interquartile_range.max((max - min) / 10.0)
        } else {
            max - min
        };
        others.dedup();
        let distance = (min - sentinel).max(sentinel - max);
        (distance > spread && others.len() >= MIN_DISTINCT_COUNT).then_some((sentinel, row_count))
    })
}
