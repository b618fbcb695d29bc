//! Prediction intervals: a scale that follows the row, times a quantile of the scaled residuals.

use ndarray::{Array2, ArrayView1, ArrayView2};
use neurosize_common::{BadArgument, require};
use neurosize_dataset::Kind;
use serde::{Deserialize, Serialize};

use crate::{Basis, Error, Model, Result};

/// Far outside the training range, each limit moves out by this many deviations of the target for
/// each further range. No held-out row can calibrate this.
const EXTRAPOLATION_RATE: f64 = 3.0;

/// The logarithm of a scale is clamped to ± this, which keeps every limit finite.
const MAX_LOG_SCALE: f64 = 300.0;

/// The prediction intervals of one regression target. It holds no training row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IntervalModel {
    /// The logarithm of a row's scale is this plus each of the `terms`.
    pub offset: f64,
    /// How the scale depends on the row.
    pub terms: Vec<ScaleTerm>,
    /// How many times as far the upper limit is from the prediction as the lower one.
    pub asymmetry: f64,
    /// Ascending pairs of a coverage and the lower limit's distance in scales. The last coverage is
    /// the highest that the number of calibration rows supports.
    pub quantiles: Vec<(f64, f64)>,
}

/// A piecewise-linear function of one feature, or of the prediction. It is constant beyond its knots.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScaleTerm {
    /// The index of the feature in the model's schema, or `None` for the prediction.
    pub feature: Option<usize>,
    /// Points of the function, in ascending order of its argument.
    pub knots: Vec<(f64, f64)>,
    /// The function of a missing value.
    pub missing: f64,
}

/// The limits of each prediction, as rows by targets.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Intervals {
    /// The lower limits.
    pub lower: Array2<f64>,
    /// The upper limits.
    pub upper: Array2<f64>,
}

impl IntervalModel {
    fn compute_scale(&self, row: ArrayView1<f64>, prediction: f64) -> f64 {
        let evaluate = |term: &ScaleTerm| match term.feature.map_or(prediction, |index| row[index])
        {
            value if value.is_nan() => term.missing,
            value => interpolate(&term.knots, value),
        };
        let logarithm = self.offset + self.terms.iter().map(evaluate).sum::<f64>();
        logarithm.clamp(-MAX_LOG_SCALE, MAX_LOG_SCALE).exp()
    }

    pub(crate) fn check(&self, feature_count: usize) -> std::result::Result<(), BadArgument> {
        let is_bounded = |value: f64| value.abs() <= 1e100;
        let is_function = |points: &[(f64, f64)]| {
            !points.is_empty()
                && points.is_sorted_by(|a, b| a.0 < b.0)
                && points.iter().all(|point| is_bounded(point.0) && is_bounded(point.1))
        };
        let is_valid_term = |term: &ScaleTerm| {
            term.feature.is_none_or(|index| index < feature_count)
                && is_function(&term.knots)
                && is_bounded(term.missing)
        };
        let is_valid = self.terms.iter().all(is_valid_term)
            && is_function(&self.quantiles)
            && self.quantiles.iter().all(|quantile| quantile.1 >= 0.0)
            && is_bounded(self.offset)
            && (1e-3..=1e3).contains(&self.asymmetry);
        let allowed = "finite and ascending, with the model's features";
        require(is_valid, "an interval model", allowed, format_args!("{self:?}"))
    }
}

/// The piecewise-linear function through the ascending `points` at `x`.
fn interpolate(points: &[(f64, f64)], x: f64) -> f64 {
    let index = points.partition_point(|point| point.0 <= x);
    let (left, right) = (points[index.saturating_sub(1)], points[index.min(points.len() - 1)]);
    if left.0 == right.0 {
        return left.1;
    }
    left.1 + (right.1 - left.1) * ((x - left.0) / (right.0 - left.0))
}

impl Model {
    /// Intervals that hold each target's true value with the probability `coverage`, such as 0.9, on
    /// the kind of new row that the model was cross-validated for. Each contains its prediction and
    /// lies within the target's bounds. `values` are as for [`Model::predict_values`].
    ///
    /// # Errors
    /// As [`Model::check_coverage`] and [`Model::predict_values`].
    pub fn predict_interval(&self, values: ArrayView2<f64>, coverage: f64) -> Result<Intervals> {
        self.compute_intervals(values, self.predict_values(values)?.outputs.view(), coverage)
    }

    /// As [`Model::predict_interval`], around `predictions` that are already known.
    ///
    /// # Errors
    /// As [`Model::check_coverage`], and if a shape does not match the model.
    pub fn compute_intervals(
        &self,
        values: ArrayView2<f64>,
        predictions: ArrayView2<f64>,
        coverage: f64,
    ) -> Result<Intervals> {
        let models = self.get_interval_models(coverage)?;
        self.schema().check_values(values)?;
        let (shape, expected) = (predictions.dim(), (values.nrows(), models.len()));
        require(
            shape == expected,
            "the shape of the predictions",
            format_args!("{expected:?}"),
            format_args!("{shape:?}"),
        )?;
        let margins = self.compute_margins(values);
        let (mut lower, mut upper) = (predictions.to_owned(), predictions.to_owned());
        for (target, model) in models.iter().enumerate() {
            let quantile = interpolate(&model.quantiles, coverage);
            let transform = self.encoder.transforms[target];
            let (minimum, maximum) = transform.get_bounds();
            let scale = self.encoder.targets().map_or(1.0, |scaler| scaler.scales()[target]);
            let deviation = scale * f64::from(transform.compute_deviation());
            for (index, row) in values.outer_iter().enumerate() {
                let prediction = predictions[[index, target]];
                let distance = quantile * model.compute_scale(row, prediction);
                let margin = margins[index] * deviation;
                lower[[index, target]] = (prediction - distance - margin).clamp(minimum, maximum);
                upper[[index, target]] =
                    (prediction + model.asymmetry * distance + margin).clamp(minimum, maximum);
            }
        }
        Ok(Intervals { lower, upper })
    }

    /// Checks that the model can give intervals of this `coverage`.
    ///
    /// # Errors
    /// If the model is a classifier, [has no intervals](Error::NoIntervals), or was calibrated on too
    /// few rows for `coverage`, or if `coverage` is not between 0 and 1.
    pub fn check_coverage(&self, coverage: f64) -> Result<()> {
        self.get_interval_models(coverage).map(drop)
    }

    fn get_interval_models(&self, coverage: f64) -> Result<&[IntervalModel]> {
        let (argument, task) = ("coverage", self.schema().target.task());
        require(
            coverage > 0.0 && coverage < 1.0,
            argument,
            "between 0 and 1, such as 0.9",
            coverage,
        )?;
        require(
            self.encoder.targets.is_some(),
            "task",
            "regression for prediction intervals",
            task,
        )?;
        let models = self.metadata.intervals.as_deref().ok_or(Error::NoIntervals)?;
        for &(maximum, _) in models.iter().filter_map(|model| model.quantiles.last()) {
            let rounded = (maximum * 1e4).floor() / 1e4;
            let allowed =
                format_args!("at most {rounded} for the model's number of calibration rows");
            require(coverage <= maximum, argument, allowed, coverage)?;
        }
        Ok(models)
    }

    /// For each row of `values`, the target deviations by which both limits widen because a number
    /// is outside its training range. The margin starts quadratically, so that it hardly affects rows
    /// that are outside by chance. Dates are exempt, since forward folds calibrate on later ones.
    fn compute_margins(&self, values: ArrayView2<f64>) -> Vec<f64> {
        let ranges = self.input_ranges().unwrap_or_default().iter().zip(&self.schema().features);
        let limits = Vec::from_iter(ranges.map(|(range, feature)| {
            let limits =
                range.limits.filter(|(low, high)| feature.kind == Kind::Number && low < high);
            limits.unwrap_or((f64::NEG_INFINITY, f64::INFINITY))
        }));
        let compute_margin = |row: ArrayView1<f64>| {
            let mut excess = 0.0f64;
            for (index, &(minimum, maximum)) in limits.iter().enumerate() {
                let value = row[index];
                if value < minimum || value > maximum {
                    excess =
                        excess.max((minimum - value).max(value - maximum) / (maximum - minimum));
                }
            }
            let excess = excess.min(Basis::MAX_Z.into());
            EXTRAPOLATION_RATE * excess * excess / (1.0 + excess)
        };
        values.outer_iter().map(compute_margin).collect()
    }
}
