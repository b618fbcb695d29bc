//! Errors on a chart's axis, in display units: percentages, or the AUC itself.

use neurosize_sizing::{Measure, Score, Verification};

use crate::axis::Axis;
use crate::chart::Point;

#[derive(Clone, Copy)]
pub(crate) struct ErrorScale<'a>(pub(crate) &'a Verification);

impl ErrorScale<'_> {
    fn is_percent(self) -> bool {
        self.0.is_relative
            || matches!(self.0.measure, Measure::ErrorRate | Measure::BalancedErrorRate)
    }

    pub(crate) fn convert_error(self, error: f64) -> f64 {
        match self.0.measure {
            Measure::Auc => 1.0 - error,
            _ if self.is_percent() => 100.0 * error,
            _ => error,
        }
    }

    /// A line from one standard error below `score` to one above.
    pub(crate) fn build_error_bar(self, x: f64, score: Score) -> [Point; 2] {
        [-1.0, 1.0]
            .map(|side| (x, self.convert_error((score.error + side * score.std_error).max(0.0))))
    }

    /// An axis that covers `values`, which come from [`Self::convert_error`].
    pub(crate) fn build_axis(self, values: impl IntoIterator<Item = f64>) -> Axis {
        let unit = if self.is_percent() { ", %" } else { "" };
        // If every error is 0, a range around that would show impossible values.
        let (mut values, perfect) = (Vec::from_iter(values), self.convert_error(0.0));
        if values.iter().all(|&value| value == perfect) {
            values.push(self.convert_error(0.01));
        }
        Axis::from_errors(format!("{}{unit}", self.0.notation().name()), values)
    }
}
