//! The ROC curves and the calibration of held-out probabilities.

use ndarray::{Array1, Array2, ArrayView1};
use serde::{Deserialize, Serialize};

use crate::dataset::Targets;
use crate::mlp::decide_class;
use crate::ranking::Ranking;
use crate::scorer::Scorer;

/// Only this many classes, the largest, get a ROC curve. More could not be told apart in a chart.
const MAX_CURVE_COUNT: usize = 6;

/// A ROC curve keeps a point whenever its two rates have together risen by this much.
const ROC_STEP: f64 = 0.01;

/// The calibration has this many bins of equal width.
const BIN_COUNT: usize = 10;

/// The ROC curve of one class against the rest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Roc {
    /// The class's position among the target's classes.
    pub class: usize,
    /// The area under the curve.
    pub auc: f64,
    /// Points of (false positive rate, true positive rate), from (0, 0) to (1, 1).
    pub points: Vec<(f64, f64)>,
}

/// Held-out rows with about the same probability. With two classes that is the probability of the
/// class that has the [`Roc`], and with more it is that of each row's most probable class.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CalibrationBin {
    /// Their mean probability.
    pub predicted: f64,
    /// The fraction of them that is of that class.
    pub observed: f64,
    /// How many they are.
    pub rows: usize,
}

/// The rarer class if there are two, since the other's curve is its mirror image. Else the largest.
fn select_charted_classes(labels: &[usize], classes: usize) -> Vec<usize> {
    let mut rows = vec![0; classes];
    labels.iter().for_each(|&label| rows[label] += 1);
    let mut order = Vec::from_iter(0..classes);
    order.sort_by_key(|&class| std::cmp::Reverse(rows[class]));
    order.into_iter().skip(usize::from(classes == 2)).take(MAX_CURVE_COUNT).collect()
}

impl Scorer {
    /// The ROC curves of `outputs`: of the rarer of two classes, or of the six largest.
    pub fn compute_roc_curves(&self, outputs: &Array2<f64>) -> Vec<Roc> {
        let Targets::Classes(labels) = &self.targets else { return Vec::new() };
        let classes = select_charted_classes(labels, outputs.ncols()).into_iter();
        classes
            .filter_map(|class| {
                compute_roc_curve(class, outputs.column(class), labels, &self.weights)
            })
            .collect()
    }

    /// The calibration of `outputs`; empty for regression.
    pub fn compute_calibration(&self, outputs: &Array2<f64>) -> Vec<CalibrationBin> {
        let Targets::Classes(labels) = &self.targets else { return Vec::new() };
        compute_calibration_bins(outputs, labels, &self.weights)
    }
}

/// `None` unless both the class and the rest have rows.
fn compute_roc_curve(
    class: usize,
    scores: ArrayView1<f64>,
    labels: &[usize],
    weights: &Array1<f64>,
) -> Option<Roc> {
    let ranking = Ranking::new(class, scores, labels, weights)?;
    let mut points = Vec::from_iter(ranking.iterate_points());
    points
        .dedup_by(|next, kept| next.0 + next.1 < kept.0 + kept.1 + ROC_STEP && *next != (1.0, 1.0));
    Some(Roc { class, auc: ranking.compute_auc(), points })
}

fn compute_calibration_bins(
    outputs: &Array2<f64>,
    labels: &[usize],
    weights: &Array1<f64>,
) -> Vec<CalibrationBin> {
    let rarer = (outputs.ncols() == 2).then(|| select_charted_classes(labels, 2)[0]);
    let mut bins = [(0.0, CalibrationBin { predicted: 0.0, observed: 0.0, rows: 0 }); BIN_COUNT];
    for ((row, &label), weight) in outputs.outer_iter().zip(labels).zip(weights) {
        let class = rarer.unwrap_or_else(|| decide_class(row, None));
        let (total, sums) =
            &mut bins[((row[class] * BIN_COUNT as f64) as usize).min(BIN_COUNT - 1)];
        *total += weight;
        sums.predicted += weight * row[class];
        sums.observed += weight * f64::from(label == class);
        sums.rows += 1;
    }
    let means = |(total, sums): (f64, CalibrationBin)| CalibrationBin {
        predicted: sums.predicted / total,
        observed: sums.observed / total,
        ..sums
    };
    bins.into_iter().filter(|(total, _)| *total > 0.0).map(means).collect()
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn the_area_counts_weighted_pairs_and_ties_as_half() {
        let (scores, weights) = (array![0.9, 0.5, 0.5, 0.1], array![1.0, 3.0, 1.0, 1.0]);
        let roc = compute_roc_curve(1, scores.view(), &[1, 1, 0, 0], &weights).unwrap();
        assert_eq!(roc.points, [(0.0, 0.0), (0.0, 0.25), (0.5, 1.0), (1.0, 1.0)]);
        assert_eq!(roc.auc, (1.0 + 1.0 + 1.5 + 3.0) / 8.0);
        assert_eq!(compute_roc_curve(2, scores.view(), &[1, 1, 0, 0], &weights), None);
    }

    #[test]
    fn calibration_uses_the_minority_class_or_the_most_probable_class() {
        let bin = |predicted, observed, rows| CalibrationBin { predicted, observed, rows };
        let two = array![[0.25, 0.75], [0.25, 0.75], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0]];
        assert_eq!(
            compute_calibration_bins(&two, &[0, 1, 0, 1, 1], &array![1.0, 3.0, 1.0, 1.0, 1.0]),
            [bin(0.0, 0.0, 2), bin(0.25, 0.25, 2), bin(1.0, 1.0, 1)]
        );
        let three = array![[0.5, 0.25, 0.25], [0.25, 0.25, 0.5]];
        assert_eq!(
            compute_calibration_bins(&three, &[0, 1], &array![1.0, 1.0]),
            [bin(0.5, 0.5, 2)]
        );
    }
}
