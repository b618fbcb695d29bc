//! A test of whether a numeric column predicts the target.

use crate::Targets;

/// The maximum number of quantile bins.
const MAX_BIN_COUNT: usize = 10;
/// The correlation ratio must exceed this multiple of its expectation under independence.
const MIN_CHANCE_MULTIPLE: f64 = 4.0;
/// The correlation ratio must also exceed that threshold by this fraction of the variance.
const MIN_EXPLAINED_FRACTION: f64 = 0.02;

/// Whether quantile bins of `values` explain a significant fraction of a target's variance. For
/// classes, the variance is summed over their indicators.
pub(super) fn predicts_target(values: &[f64], targets: &Targets) -> bool {
    let mut rows = Vec::from_iter(0..values.len());
    rows.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let bin_count = rows.len().isqrt().min(MAX_BIN_COUNT);
    let bins = Vec::from_iter(rows.chunks(rows.len().div_ceil(bin_count)));
    let expected_ratio = (bins.len() - 1) as f64 / rows.len() as f64;
    let is_significant = |[between, total]: [f64; 2]| {
        between / total > MIN_CHANCE_MULTIPLE * expected_ratio + MIN_EXPLAINED_FRACTION
    };
    match targets {
        Targets::Values(targets) => {
            let mut columns = targets.columns().into_iter();
            columns.any(|column| is_significant(sum_squares(&bins, |row| column[row])))
        }
        Targets::Classes(labels) => {
            let classes = 0..labels.iter().max().map_or(0, |max_label| max_label + 1);
            let sums =
                classes.map(|class| sum_squares(&bins, |row| f64::from(labels[row] == class)));
            is_significant(sums.fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]))
        }
    }
}

/// The between-group and total sums of squares of a one-way analysis of variance. Each group is a
/// list of rows.
pub(super) fn sum_squares(groups: &[&[usize]], get_value: impl Fn(usize) -> f64) -> [f64; 2] {
    let iter_values = || groups.iter().copied().flatten().map(|&row| get_value(row));
    let mean = iter_values().sum::<f64>() / iter_values().count() as f64;
    let square_group = |rows: &&[usize]| {
        rows.iter().map(|&row| get_value(row) - mean).sum::<f64>().powi(2) / rows.len() as f64
    };
    [groups.iter().map(square_group).sum(), iter_values().map(|value| (value - mean).powi(2)).sum()]
}
