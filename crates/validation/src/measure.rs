//! The kinds of error that can be reported.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use neurosize_common::require;
use serde::{Deserialize, Serialize};

use crate::dataset::Task;
use crate::mlp::decide_class;
use crate::ranking::compute_auc_losses;

/// A probability counts as at least this, so that one confident mistake has a finite log loss.
const MIN_PROBABILITY: f64 = 1e-15;

/// An error metric. Lower is better in all of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::EnumString, strum::VariantNames, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Measure {
    /// The fraction of rows that are misclassified.
    #[strum(serialize = "error", to_string = "error-rate")]
    ErrorRate,
    /// That fraction within each class, averaged over the classes.
    #[strum(serialize = "balanced-error-rate", to_string = "balanced-error")]
    BalancedErrorRate,
    /// Minus the logarithm of the probability given to the true class.
    LogLoss,
    /// One minus the area under the ROC curve, averaged over each class against the rest.
    Auc,
    /// The mean cost of a row: 0 if it is given its class, and else that class's cost.
    Cost,
    /// The root mean squared error.
    Rmse,
    /// The mean absolute error.
    Mae,
    /// The largest absolute error.
    #[strum(serialize = "largest-error", to_string = "max-error")]
    MaxError,
}

/// An error on rows that the model was not trained on.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The error, in the [`Measure`] that goes with it.
    pub error: f64,
    /// Its standard error over the rows, or over the groups or blocks that they come in.
    pub std_error: f64,
}

impl std::fmt::Display for Measure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(match self {
            Self::ErrorRate => "error",
            Self::BalancedErrorRate => "balanced error",
            Self::LogLoss => "log loss",
            Self::Auc => "1 − AUC",
            Self::Cost => "cost per row",
            Self::Rmse => "RMSE",
            Self::Mae => "MAE",
            Self::MaxError => "largest error",
        })
    }
}

impl Measure {
    /// The default measure for a `task`.
    pub fn get_default(task: Task) -> Self {
        if task == Task::Classification { Self::ErrorRate } else { Self::Rmse }
    }

    /// The kind of problem that it measures.
    pub fn task(self) -> Task {
        match self {
            Self::Rmse | Self::Mae | Self::MaxError => Task::Regression,
            _ => Task::Classification,
        }
    }

    /// Checks that it applies to a `task`.
    ///
    /// # Errors
    /// If it measures the other kind of problem.
    pub fn check_task(self, task: Task) -> crate::Result<()> {
        let (allowed, name) = (format!("a metric for {task}"), <&str>::from(self));
        Ok(require(self.task() == task, "measure", allowed, name)?)
    }

    /// Whether it is a fraction of rows or of pairs, which is at most 1.
    pub fn is_fraction(self) -> bool {
        matches!(self, Self::ErrorRate | Self::BalancedErrorRate | Self::Auc)
    }

    /// Formats an error as a percentage of rows, or else four significant digits.
    pub fn format(self, error: f64) -> String {
        match self {
            Self::ErrorRate | Self::BalancedErrorRate => format_percent(error),
            _ if error == 0.0 => "0".into(),
            _ if !(1e-4..1e9).contains(&error) => format!("{error:.3e}"),
            _ => format!("{error:.*}", (3.0 - error.log10().floor()).max(0.0) as usize),
        }
    }

    /// Each row's contribution to a regression measure, given rows by outputs of `residuals`.
    pub(crate) fn compute_regression_losses(self, residuals: &Array2<f64>) -> Array1<f64> {
        let outputs = residuals.ncols() as f64;
        residuals.map_axis(Axis(1), |row| match self {
            Self::Rmse => row.dot(&row) / outputs,
            Self::Mae => row.fold(0.0, |sum, residual| sum + residual.abs()) / outputs,
            _ => row.fold(0.0, |max, residual| residual.abs().max(max)),
        })
    }

    /// Each row's contribution to a classification measure. The `weights` add up to one.
    pub(crate) fn compute_classification_losses(
        self,
        probabilities: ArrayView2<f64>,
        labels: &[usize],
        weights: &Array1<f64>,
        costs: Option<&[f64]>,
    ) -> Array1<f64> {
        let rows = probabilities.outer_iter().zip(labels);
        match self {
            Self::LogLoss => {
                rows.map(|(row, &label)| -row[label].max(MIN_PROBABILITY).ln()).collect()
            }
            Self::Auc => compute_auc_losses(probabilities, labels, weights),
            _ => {
                let applied_costs = costs.filter(|_| self == Self::Cost);
                let compute_loss = |(row, &label): (_, &usize)| {
                    f64::from(decide_class(row, costs) != label)
                        * applied_costs.map_or(1.0, |costs| costs[label])
                };
                rows.map(compute_loss).collect()
            }
        }
    }
}

/// A `fraction` as a percentage, with one decimal, or two below 1%.
pub fn format_percent(fraction: f64) -> String {
    format!("{:.*}%", if fraction > 0.0 && fraction < 0.01 { 2 } else { 1 }, 100.0 * fraction)
}
