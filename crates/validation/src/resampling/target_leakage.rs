//! Detects a feature that alone determines the target, as one recorded after the outcome does.

use rayon::prelude::*;

use super::sample::{MIN_ROW_COUNT, RankedColumn, RowSample, build_successor_triplets};
use crate::dataset::Targets;

/// Target leakage leaves at most this fraction of the distance between the classes of random rows.
/// With two even classes, that is a wrong class in one row of fifty.
const MAX_CLASSIFICATION_CONTRAST: f64 = 0.08;
/// The same for numbers, where it is an R² of 0.99.
const MAX_REGRESSION_CONTRAST: f64 = 0.01;
/// If more features each determine the target, the task is easy and none is reported.
const MAX_LEAKING_FEATURE_COUNT: usize = 3;
/// A column's missing values identify a class if they disagree with it in at most this fraction of
/// the rows of that class, or of the others if those are fewer.
const MAX_MISMATCH_FRACTION: f64 = 0.04;
/// In fewer rows, a class and a column's missing values may coincide by chance.
const MIN_CLASS_ROW_COUNT: usize = 5;

/// The features whose values or missing values determine the target.
pub(super) fn find_leaking_features(sample: &RowSample) -> Vec<usize> {
    let max_contrast = match sample.targets {
        Targets::Classes(_) => MAX_CLASSIFICATION_CONTRAST,
        Targets::Values(_) => MAX_REGRESSION_CONTRAST,
    };
    let determines_target = |column: &RankedColumn| {
        let triplets = sample.randomize_controls(&build_successor_triplets(&column.order));
        2 * column.order.len() > sample.row_count()
            && sample.compute_target_contrast(&triplets) <= max_contrast
    };
    // The only input is meant to determine the target.
    if sample.columns.len() == 1 || sample.row_count() < MIN_ROW_COUNT {
        return Vec::new();
    }
    let features = (0..sample.columns.len()).into_par_iter();
    let determining_features: Vec<usize> =
        features.filter(|&index| determines_target(&sample.columns[index])).collect();
    let is_leak = |feature: &usize| {
        (determining_features.len() <= MAX_LEAKING_FEATURE_COUNT
            && determining_features.contains(feature))
            || identifies_class_by_missing_values(&sample.columns[*feature], &sample.targets)
    };
    (0..sample.columns.len()).filter(is_leak).collect()
}

/// Whether `column` is missing in one class only, or present in one class only.
fn identifies_class_by_missing_values(column: &RankedColumn, targets: &Targets) -> bool {
    let Targets::Classes(labels) = targets else { return false };
    let (row_count, present_count) = (labels.len(), column.order.len());
    if present_count == row_count {
        return false;
    }
    // For each class, its number of present and of missing values.
    let mut counts = vec![[0; 2]; labels.iter().max().map_or(0, |last| last + 1)];
    for (&label, value) in labels.iter().zip(&column.values) {
        counts[label][usize::from(value.is_nan())] += 1;
    }
    counts.into_iter().any(|[present, missing]| {
        let minority_count = (present + missing).min(row_count - present - missing);
        let mismatch_count = missing + present_count - present;
        minority_count >= MIN_CLASS_ROW_COUNT
            && mismatch_count.min(row_count - mismatch_count) as f64
                <= MAX_MISMATCH_FRACTION * minority_count as f64
    })
}
