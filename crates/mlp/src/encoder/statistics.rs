//! Summary statistics of one column.

use ndarray::ArrayView1;
use neurosize_common::SortKey;

/// The fraction of values at each end that is winsorised, and so cannot inflate a column's scale.
pub(super) const TAIL_FRACTION: f64 = 0.02;

/// Values are right-skewed above this skewness. That of an exponential distribution is 2.
const MIN_SKEWNESS: f64 = 1.0;

/// The `values` in ascending order, without NaN.
pub(super) fn sort_values(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut keys = Vec::from_iter(values.filter(|x| !x.is_nan()).map(SortKey::from));
    keys.sort_unstable();
    keys.into_iter().map(f64::from).collect()
}

/// Whether the `sorted` values have at least `count` distinct ones.
pub(super) fn has_distinct_values<T: PartialEq>(sorted: &[T], count: usize) -> bool {
    sorted.chunk_by(|a, b| a == b).take(count).count() == count
}

/// The minimum and maximum of `values`.
pub(super) fn find_range(values: ArrayView1<f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &x| (low.min(x), high.max(x)))
}

pub(super) fn is_right_skewed(values: ArrayView1<f64>) -> bool {
    let Some(mean) = values.mean() else { return false };
    let (squares, cubes) = values.fold((0.0, 0.0), |(squares, cubes), x| {
        (squares + (x - mean).powi(2), cubes + (x - mean).powi(3))
    });
    let (minimum, maximum) = find_range(values);
    minimum < maximum
        && cubes * (values.len() as f64).sqrt() > MIN_SKEWNESS * f64::powf(squares, 1.5)
}

/// The winsorised mean and deviation of the `sorted` values.
pub(super) fn estimate_centre_and_scale(sorted: &[f64]) -> (f64, f64) {
    let (Some(&minimum), Some(&maximum)) = (sorted.first(), sorted.last()) else {
        return (0.0, 1.0);
    };
    let count = sorted.len() as f64;
    let compute_moments = |low: f64, high: f64| {
        let mean = low + sorted.iter().map(|x| x.clamp(low, high) - low).sum::<f64>() / count;
        let squares: f64 = sorted.iter().map(|x| (x.clamp(low, high) - mean).powi(2)).sum();
        (mean, (squares / count).sqrt())
    };
    // A binary column is scaled as a category is, so that a rare value does not get a huge z.
    if !has_distinct_values(sorted, 3) {
        let step = (maximum - minimum) / 2.0;
        return (compute_moments(minimum, maximum).0, if step.is_normal() { step } else { 1.0 });
    }
    let tail_count = (TAIL_FRACTION * count).ceil() as usize;
    match compute_moments(sorted[tail_count], sorted[sorted.len() - 1 - tail_count]) {
        (mean, deviation) if deviation.is_normal() => (mean, deviation),
        // All but a few values equal the mode, so the median distance of those few is the scale.
        (mode, _) => {
            let distances =
                sort_values(sorted.iter().map(|x| (x - mode).abs()).filter(|x| x.is_normal()));
            (mode, distances.get(distances.len().saturating_sub(1) / 2).copied().unwrap_or(1.0))
        }
    }
}
