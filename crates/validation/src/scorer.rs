//! Weighted losses and errors of held-out predictions, with standard errors that respect groups.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::dataset::{Dataset, Scaler, Targets};
use crate::mlp::decide_class;
use crate::{Measure, Score};

/// A difference is significant beyond this many standard errors.
const SIGNIFICANT_STD_ERRORS: f64 = 2.0;

/// A loss below this is rounding error.
const LOSS_EPSILON: f64 = 1e-12;

/// The smooth validation loss by which models are compared. An error rate is too coarse for that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Loss {
    /// The squared differences between the probabilities and the true class, summed over the classes.
    #[strum(to_string = "Brier score")]
    Brier,
    /// The Brier score of the probabilities times their costs, rescaled to a sum of 1, with each row
    /// weighted by its class's cost. It is a proper score, and is most sensitive where decisions change.
    #[strum(to_string = "cost-weighted Brier score")]
    CostWeightedBrier,
    /// As [`Measure::LogLoss`].
    #[strum(to_string = "log loss")]
    LogLoss,
    /// The squared error over the target's variance, which is 1 − R².
    #[strum(to_string = "1 − R²")]
    Squared,
    /// The absolute differences: of the probabilities, or over the target's standard deviation.
    #[strum(to_string = "absolute loss")]
    Absolute,
}

impl From<Measure> for Loss {
    fn from(measure: Measure) -> Self {
        match measure {
            Measure::LogLoss => Self::LogLoss,
            Measure::Cost => Self::CostWeightedBrier,
            Measure::Mae => Self::Absolute,
            Measure::Rmse | Measure::MaxError => Self::Squared,
            _ => Self::Brier,
        }
    }
}

/// One model's results on each held-out row.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Losses {
    /// Each row's validation [`Loss`].
    pub by_row: Array1<f64>,
    /// The weighted mean of `by_row`.
    pub mean: f64,
    /// Each row's contribution to the reported [`Measure`].
    pub errors: Array1<f64>,
    /// The predicted classes; empty for regression.
    pub labels: Vec<usize>,
}

impl Losses {
    /// Whether every row was assigned the same class.
    pub fn is_single_class(&self) -> bool {
        self.labels.first().is_some_and(|first| self.labels.iter().all(|label| label == first))
    }
}

/// The targets and weights of held-out rows, against which predictions are scored.
#[derive(Debug, Clone)]
pub struct Scorer {
    /// The reported error.
    pub measure: Measure,
    /// The loss that compares models.
    pub loss: Loss,
    pub(crate) targets: Targets,
    pub(crate) weights: Array1<f64>,
    /// The same, without the balancing of classes.
    pub(crate) row_weights: Array1<f64>,
    /// The cost of missing a row of each class,
    pub(crate) costs: Option<Vec<f64>>,
    /// and its mean over the rows.
    mean_class_cost: f64,
    /// Rows with equal indices depend on each other. The indices are consecutive from 0.
    pub(crate) units: Vec<usize>,
    unit_count: usize,
    deviations: Array1<f64>,
}

impl Scorer {
    /// Scores the `rows` of `data`, which may repeat. Rows with equal `units` depend on each other.
    pub fn new(data: &Dataset, rows: &[usize], units: &[usize], measure: Measure) -> Self {
        let (units, unit_count) = renumber_units(units);
        let (targets, deviations) = match data.targets() {
            Targets::Values(values) => (
                Targets::Values(values.select(Axis(0), rows)),
                Scaler::fit(values.view()).scales().to_vec().into(),
            ),
            Targets::Classes(labels) => {
                (Targets::Classes(rows.iter().map(|&row| labels[row]).collect()), Array1::ones(0))
            }
        };
        let weights = rows.iter().map(|&row| data.weights().map_or(1.0, |all| all[row]));
        let weights = normalise(weights.collect());
        let scorer = Self {
            measure,
            loss: measure.into(),
            targets,
            row_weights: weights.clone(),
            weights,
            costs: None,
            mean_class_cost: 1.0,
            units,
            unit_count,
            deviations,
        };
        match measure {
            Measure::BalancedErrorRate => {
                Self { weights: scorer.rescale_classes(|_| 1.0), ..scorer }
            }
            _ => scorer,
        }
    }

    /// Restores the class frequencies of `data`, for rows from a sample that favours rare classes.
    #[must_use]
    pub fn with_class_frequencies(self, data: &Dataset) -> Self {
        let get_weight = |&row: &usize| data.weights().map_or(1.0, |all| all[row]);
        let class_rows = data.class_rows();
        let row_weights =
            self.rescale_classes(|class| class_rows[class].iter().map(get_weight).sum());
        match self.measure {
            Measure::BalancedErrorRate => Self { row_weights, ..self },
            _ => Self { weights: row_weights.clone(), row_weights, ..self },
        }
    }

    /// Decides each row's class by these `costs`, of which each class has one.
    #[must_use]
    pub fn with_costs(self, costs: Option<Vec<f64>>) -> Self {
        let (Targets::Classes(labels), Some(by_class)) = (&self.targets, &costs) else {
            return self;
        };
        let weighted = labels.iter().zip(&self.weights).map(|(&label, it)| by_class[label] * it);
        Self { mean_class_cost: weighted.sum::<f64>().max(f64::MIN_POSITIVE), costs, ..self }
    }

    /// The rows' weights, rescaled so that each class's total is proportional to `get_total(class)`.
    fn rescale_classes(&self, get_total: impl Fn(usize) -> f64) -> Array1<f64> {
        let Targets::Classes(labels) = &self.targets else { return self.row_weights.clone() };
        let mut totals = vec![f64::MIN_POSITIVE; labels.iter().max().map_or(0, |last| last + 1)];
        labels.iter().zip(&self.row_weights).for_each(|(&label, weight)| totals[label] += weight);
        let new_totals = Vec::from_iter((0..totals.len()).map(get_total));
        let rescale = |(&label, weight): (&usize, &f64)| weight / totals[label] * new_totals[label];
        normalise(labels.iter().zip(&self.row_weights).map(rescale).collect())
    }

    /// The held-out rows' true classes or values.
    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    /// The held-out rows' weights, which sum to 1.
    pub fn weights(&self) -> &Array1<f64> {
        &self.weights
    }

    /// The number of independent rows, groups or blocks of time.
    pub fn unit_count(&self) -> usize {
        self.unit_count
    }

    /// Whether errors are fractions of each target's standard deviation, as with several targets.
    pub fn is_relative(&self) -> bool {
        self.deviations.len() > 1
    }

    /// Converts a `fraction` of the rows, or of the target's standard deviation, to an error.
    pub fn convert_fraction(&self, fraction: f64) -> f64 {
        fraction * if self.deviations.len() == 1 { self.deviations[0] } else { 1.0 }
    }

    /// The validation loss of each of `rows`, given their probabilities or predicted values.
    pub fn compute_row_losses(&self, rows: Range<usize>, outputs: ArrayView2<f64>) -> Array1<f64> {
        match (&self.targets, self.loss) {
            (Targets::Values(actual), loss) => {
                let measure = if loss == Loss::Absolute { Measure::Mae } else { Measure::Rmse };
                measure.compute_regression_losses(
                    &((&outputs - &actual.slice(s![rows, ..])) / &self.deviations),
                )
            }
            (Targets::Classes(labels), Loss::LogLoss) => Measure::LogLoss
                .compute_classification_losses(outputs, &labels[rows], &self.weights, None),
            (Targets::Classes(labels), loss) => {
                let compute_loss =
                    |(row, &label): (ArrayView1<f64>, &usize)| match (loss, &self.costs) {
                        (Loss::Absolute, _) => 2.0 * (1.0 - row[label]),
                        (Loss::CostWeightedBrier, Some(costs)) => {
                            let tilted = normalise(&row * &ndarray::aview1(costs));
                            compute_brier_score(tilted.view(), label) * costs[label]
                                / self.mean_class_cost
                        }
                        _ => compute_brier_score(row, label),
                    };
                outputs.outer_iter().zip(&labels[rows]).map(compute_loss).collect()
            }
        }
    }

    /// The weighted sum of the validation loss over `rows`, for each target column.
    pub fn sum_target_losses(&self, rows: Range<usize>, outputs: ArrayView2<f64>) -> Array1<f64> {
        let weights = self.weights.slice(s![rows.clone()]);
        let Targets::Values(actual) = &self.targets else {
            return Array1::from_elem(1, self.compute_row_losses(rows, outputs).dot(&weights));
        };
        let residuals = (&outputs - &actual.slice(s![rows, ..])) / &self.deviations;
        weights.dot(&if self.loss == Loss::Absolute { residuals.abs() } else { residuals.pow2() })
    }

    /// The results of `outputs`, which are the probabilities or predicted values of all rows.
    pub fn compute_losses(&self, outputs: ArrayView2<f64>) -> Losses {
        let by_row = self.compute_row_losses(0..outputs.nrows(), outputs);
        let costs = self.costs.as_deref();
        let (errors, labels) = match &self.targets {
            Targets::Values(actual) if self.is_relative() => (
                self.measure.compute_regression_losses(&((&outputs - actual) / &self.deviations)),
                Vec::new(),
            ),
            Targets::Values(actual) => {
                (self.measure.compute_regression_losses(&(&outputs - actual)), Vec::new())
            }
            Targets::Classes(labels) => (
                self.measure.compute_classification_losses(outputs, labels, &self.weights, costs),
                outputs.outer_iter().map(|row| decide_class(row, costs)).collect(),
            ),
        };
        Losses { mean: by_row.dot(&self.weights), by_row, errors, labels }
    }

    /// The mean cost of a row, given each row's `predicted` class. `None` for regression.
    pub fn compute_mean_cost(&self, predicted: &[usize]) -> Option<f64> {
        let Targets::Classes(labels) = &self.targets else { return None };
        let missed = (0..labels.len()).filter(|&row| labels[row] != predicted[row]);
        let get_cost = |row: usize| self.costs.as_ref().map_or(1.0, |costs| costs[labels[row]]);
        Some(missed.fold(0.0, |total, row| total + get_cost(row) * self.row_weights[row]))
    }

    /// The weighted mean of one value for each row, and its standard error.
    pub fn compute_mean(&self, values: &Array1<f64>) -> Score {
        self.compute_weighted_mean(values, &self.weights)
    }

    fn compute_weighted_mean(&self, values: &Array1<f64>, weights: &Array1<f64>) -> Score {
        let (mean, mut totals) = (values.dot(weights), vec![0.0; self.unit_count]);
        for ((value, weight), &unit) in values.iter().zip(weights).zip(&self.units) {
            totals[unit] += weight * (value - mean);
        }
        let (count, squares) =
            (totals.len() as f64, totals.iter().map(|total| total * total).sum::<f64>());
        Score { error: mean, std_error: (squares * count / (count - 1.0).max(1.0)).sqrt() }
    }

    /// Whether the ratio of the mean `losses` to those of `reference` is significantly below 1.
    ///
    /// The difference of the means is no substitute: on a heavy-tailed target it is within two
    /// standard errors of 0 even for a perfect model.
    pub fn is_significantly_lower(&self, losses: &Losses, reference: &Losses) -> bool {
        let ratio = losses.mean / reference.mean;
        let linearised = (&losses.by_row - &reference.by_row * ratio) / reference.mean;
        // The second factor approximates Student's correction for few units.
        let threshold = SIGNIFICANT_STD_ERRORS * (1.0 + 2.0 / self.unit_count as f64);
        reference.mean > LOSS_EPSILON
            && 1.0 - ratio > threshold * self.compute_mean(&linearised).std_error
    }

    /// The measure, from each row's contribution in [`Losses::errors`].
    pub fn compute_score(&self, errors: &Array1<f64>) -> Score {
        self.compute_subset_score(errors, |_| true)
    }

    /// The measure on the rows for which `is_included` holds.
    pub(crate) fn compute_subset_score(
        &self,
        errors: &Array1<f64>,
        is_included: impl Fn(usize) -> bool,
    ) -> Score {
        let weights = normalise(Array1::from_shape_fn(errors.len(), |row| {
            self.weights[row] * f64::from(is_included(row))
        }));
        match (self.measure, self.compute_weighted_mean(errors, &weights)) {
            (Measure::Rmse, Score { error, std_error }) if error > 0.0 => {
                Score { error: error.sqrt(), std_error: std_error / (2.0 * error.sqrt()) }
            }
            // The jackknife's standard error of a maximum is its distance to the next value.
            (Measure::MaxError, _) => {
                let counted = errors.iter().zip(&weights).filter(|(_, weight)| **weight > 0.0);
                let keep_top_two = |(first, second): (f64, f64), (&x, _): (&f64, _)| {
                    (first.max(x), second.max(first.min(x)))
                };
                let (error, second) = counted.fold((0.0, 0.0), keep_top_two);
                Score { error, std_error: error - second }
            }
            (_, score) => score,
        }
    }

    /// The measure of `errors` plus the result of [`estimate_optimism`](crate::estimate_optimism).
    pub fn compute_corrected_score(&self, errors: &Array1<f64>, optimism: f64) -> Score {
        // The optimism is that of a mean, and does not apply to a maximum.
        let optimism = if self.measure == Measure::MaxError { 0.0 } else { optimism };
        let score = self.compute_score(&(errors + optimism));
        Score {
            error: if self.measure.is_fraction() { score.error.min(1.0) } else { score.error },
            ..score
        }
    }

    /// A scorer for a range of the held-out `rows`, such as one fold's.
    #[must_use]
    pub fn select_rows(&self, rows: Range<usize>) -> Self {
        self.select_indices(&Vec::from_iter(rows))
    }

    /// A scorer for the held-out rows at these indices.
    pub(crate) fn select_indices(&self, rows: &[usize]) -> Self {
        let select = |all: &[usize]| Vec::from_iter(rows.iter().map(|&row| all[row]));
        let targets = match &self.targets {
            Targets::Values(values) => Targets::Values(values.select(Axis(0), rows)),
            Targets::Classes(labels) => Targets::Classes(select(labels)),
        };
        let (units, unit_count) = renumber_units(&select(&self.units));
        let [weights, row_weights] = [&self.weights, &self.row_weights]
            .map(|all| normalise(rows.iter().map(|&row| all[row]).collect()));
        let (deviations, costs) = (self.deviations.clone(), self.costs.clone());
        Self { targets, weights, row_weights, costs, units, unit_count, deviations, ..*self }
    }

    /// The measure of `outputs`, or `None` for the AUC of rows that have one class only.
    pub fn score_outputs(&self, outputs: ArrayView2<f64>) -> Option<Score> {
        let has_one_class = matches!(&self.targets, Targets::Classes(labels) if labels.iter().all(|&label| label == labels[0]));
        let is_defined = !(has_one_class && self.measure == Measure::Auc);
        is_defined.then(|| self.compute_score(&self.compute_losses(outputs).errors))
    }

    /// The measure of each regression target, in its own units.
    pub fn compute_output_scores(&self, outputs: &Array2<f64>) -> Vec<Score> {
        let Targets::Values(actual) = &self.targets else { return Vec::new() };
        let score_column = |residuals: ArrayView2<f64>| {
            self.compute_score(&self.measure.compute_regression_losses(&residuals.to_owned()))
        };
        (outputs - actual).axis_chunks_iter(Axis(1), 1).map(score_column).collect()
    }
}

fn compute_brier_score(probabilities: ArrayView1<f64>, label: usize) -> f64 {
    probabilities.dot(&probabilities) - 2.0 * probabilities[label] + 1.0
}

/// Numbers `units` consecutively from 0, and counts them.
fn renumber_units(units: &[usize]) -> (Vec<usize>, usize) {
    let mut distinct = units.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let renumber = |unit| distinct.partition_point(|other| other < unit);
    (units.iter().map(renumber).collect(), distinct.len())
}

fn normalise(weights: Array1<f64>) -> Array1<f64> {
    let total = weights.sum().max(f64::MIN_POSITIVE);
    weights / total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_accurate_model_of_a_heavy_tailed_target_is_significantly_better_than_a_constant() {
        let targets = Array2::from_shape_fn((200, 1), |(row, _)| 1e4 / (1.0 + row as f64).powi(2));
        let data = Dataset::regression(targets.view(), targets.view()).unwrap();
        let rows = Vec::from_iter(0..200);
        let scorer = Scorer::new(&data, &rows, &rows, Measure::Rmse);
        let constant =
            scorer.compute_losses(crate::predict_constant(&data, Measure::Rmse, 200).view());
        let accurate = scorer.compute_losses((&targets + 0.1).view());
        assert!(scorer.is_significantly_lower(&accurate, &constant));
        assert!(!scorer.is_significantly_lower(&constant, &constant));
    }

    #[test]
    fn rows_of_one_group_count_as_one_in_the_standard_error() {
        let targets = Array2::from_shape_fn((400, 1), |(row, _)| row as f64);
        let data = Dataset::regression(targets.view(), targets.view()).unwrap();
        let rows = Vec::from_iter(0..400);
        let values = rows.iter().map(|row| (row / 4 % 2) as f64).collect();
        let compute_std_error = |group_size: usize| {
            let units = Vec::from_iter(rows.iter().map(|row| row / group_size));
            Scorer::new(&data, &rows, &units, Measure::Mae).compute_mean(&values).std_error
        };
        assert!((compute_std_error(1) - 0.5 / 399f64.sqrt()).abs() < 1e-12);
        assert!((compute_std_error(4) - 0.5 / 99f64.sqrt()).abs() < 1e-12);
    }
}
