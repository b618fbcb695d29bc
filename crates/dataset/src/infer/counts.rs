//! Distinguishing a target of counts from integer class codes.

use super::association::sum_squares;
use super::exclusion::is_serial_number;
use super::feature_column::FeatureColumn;

/// With fewer distinct values, the histogram has no recognisable shape.
const MIN_DISTINCT_COUNT: usize = 5;
/// Up to this many distinct values that start above 1 are a rating scale.
const MAX_RATING_COUNT: usize = 10;
/// The maximum fraction of rows at the largest count.
const MAX_TAIL_FRACTION: f64 = 0.03;
/// Sampling noise is allowed up to this many standard deviations.
const MAX_Z_SCORE: f64 = 3.0;
/// The limit for the lack-of-fit statistic, whose chi-squared distribution has a long tail.
const MAX_LACK_OF_FIT_Z_SCORE: f64 = 5.0;
/// The maximum fraction of the inputs' between-value variance that a trend leaves unexplained.
const MAX_LACK_OF_FIT: f64 = 0.3;

/// Whether the integer `targets` are counts: mostly consecutive, unimodal with a thin upper tail,
/// and with input means that follow their order. NaN is missing.
pub(super) fn is_count_target(targets: &[f64], inputs: &[FeatureColumn]) -> bool {
    let mut rows = Vec::from_iter((0..targets.len()).filter(|&row| !targets[row].is_nan()));
    rows.sort_by(|&a, &b| targets[a].total_cmp(&targets[b]));
    let groups = Vec::from_iter(rows.chunk_by(|&a, &b| targets[a] == targets[b]));
    if groups.len() < MIN_DISTINCT_COUNT {
        return false;
    }
    let min = targets[rows[0]];
    let is_step = |pair: &&[&[usize]]| targets[pair[1][0]] - targets[pair[0][0]] == 1.0;
    let tail_count = groups[groups.len() - 1].len();
    // Counts are often zero-inflated, so 0 takes no part in the shape or the trend.
    let positive = &groups[usize::from(min == 0.0)..];
    let frequencies = Vec::from_iter(positive.iter().map(|rows| rows.len() as f64));
    min >= 0.0
        && (min <= 1.0 || groups.len() > MAX_RATING_COUNT)
        && 3 * groups.windows(2).filter(is_step).count() >= 2 * (groups.len() - 1)
        && (tail_count == 1 || tail_count as f64 <= MAX_TAIL_FRACTION * rows.len() as f64)
        && is_unimodal(&frequencies)
        && follows_trend(targets, positive, inputs)
}

/// Whether the frequencies fall on both sides of the mode, within Poisson noise, and end far
/// below it.
fn is_unimodal(frequencies: &[f64]) -> bool {
    fn is_falling<'a>(frequencies: impl Iterator<Item = &'a f64>) -> bool {
        let mut min = f64::INFINITY;
        frequencies.into_iter().all(|&frequency| {
            min = min.min(frequency);
            frequency - min <= MAX_Z_SCORE * (frequency + min).sqrt()
        })
    }
    let max = frequencies.iter().copied().fold(0.0, f64::max);
    let mode = frequencies.iter().position(|&frequency| frequency == max).unwrap_or(0);
    4.0 * frequencies[frequencies.len() - 1] <= max
        && is_falling(frequencies[mode..].iter())
        && is_falling(frequencies[..=mode].iter().rev())
}

/// A lack-of-fit test of each input's group means against a line in the square root of the target.
/// Classes that are numbered by frequency have the histogram of counts, but fail this test.
fn follows_trend(targets: &[f64], groups: &[&[usize]], inputs: &[FeatureColumn]) -> bool {
    let rows = groups.concat();
    let row_count = rows.len() as f64;
    let mean_root = rows.iter().map(|&row| targets[row].sqrt()).sum::<f64>() / row_count;
    let trend = Vec::from_iter(rows.iter().map(|&row| targets[row].sqrt() - mean_root));
    let trend_squares: f64 = trend.iter().map(|value| value * value).sum();
    // Sums of squares are divided by the input's variance, so noise adds 1 per degree of freedom.
    let (mut explained, mut residual, mut degrees_of_freedom) = (0.0, 0.0, 0.0);
    for input in inputs.iter().filter(|input| !is_serial_number(input)) {
        let iter_present = || rows.iter().map(|&row| input.values[row]).filter(|x| !x.is_nan());
        let mean = iter_present().sum::<f64>() / iter_present().count() as f64;
        let centre = |row: usize| Some(input.values[row] - mean).filter(|x| !x.is_nan());
        let [between, total] = sum_squares(groups, |row| centre(row).unwrap_or(0.0));
        if iter_present().any(|x| Some(x) != iter_present().next()) {
            let products = rows.iter().zip(&trend).filter_map(|(&row, t)| Some(centre(row)? * t));
            let linear = products.sum::<f64>().powi(2) / trend_squares;
            explained += linear * row_count / total - 1.0;
            residual += (between - linear) * row_count / total;
            degrees_of_freedom += (groups.len() - 2) as f64;
        }
    }
    let excess = residual - degrees_of_freedom;
    excess <= MAX_LACK_OF_FIT_Z_SCORE * (2.0 * degrees_of_freedom).sqrt()
        || excess <= MAX_LACK_OF_FIT * (excess + explained)
}
