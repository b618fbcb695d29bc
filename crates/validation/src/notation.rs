//! Formats errors for display.

use crate::measure::format_percent;
use crate::{Measure, Score};

/// A standard error under this fraction of the error is rounding, as in a constant prediction's
/// AUC.
const ROUNDING_TOLERANCE: f64 = 1e-12;

/// Formats the errors of one measure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Notation {
    /// What the errors are.
    pub measure: Measure,
    /// Whether errors are fractions of each target's deviation.
    pub is_relative: bool,
}

impl Notation {
    /// The measure's display name. The AUC is displayed as itself, although 1 − AUC is minimised.
    pub fn name(self) -> String {
        if self.measure == Measure::Auc { "AUC".into() } else { self.measure.to_string() }
    }

    /// An error, as the figure that [`Self::name`] names.
    pub fn format_error(self, error: f64) -> String {
        if self.measure == Measure::Auc {
            format!("{:.4}", 1.0 - error)
        } else {
            self.format_difference(error)
        }
    }

    /// The same and its standard error, to as many decimals if that leaves a digit of it.
    pub fn format_score(self, score: Score) -> String {
        let formatted = self.format_error(score.error);
        let (factor, unit) = if formatted.ends_with('%') { (100.0, "%") } else { (1.0, "") };
        let decimals =
            formatted.trim_end_matches('%').split_once('.').map_or(0, |(_, rest)| rest.len());
        let std_error = format!("{:.decimals$}{unit}", factor * score.std_error);
        let has_significant_digit =
            !formatted.contains('e') && std_error.contains(|digit| ('1'..='9').contains(&digit));
        let is_rounding = score.std_error < ROUNDING_TOLERANCE * score.error;
        let std_error = if has_significant_digit || is_rounding {
            std_error
        } else {
            self.format_difference(score.std_error)
        };
        format!("{formatted} ± {std_error}")
    }

    /// The unit that follows a relative error in a sentence; otherwise empty.
    pub fn get_scale_suffix(self) -> &'static str {
        if self.is_relative { " of each target's deviation" } else { "" }
    }

    /// A distance on the measure's scale.
    fn format_difference(self, error: f64) -> String {
        if self.is_relative { format_percent(error) } else { self.measure.format(error) }
    }
}
