//! Calibrates prediction intervals on out-of-fold residuals, by normalised conformal prediction, and
//! scores them.

mod refit;
mod scale;

use ndarray::{Array1, ArrayView1, ArrayView2, Axis, Zip};
use neurosize_common::require;
use rayon::prelude::*;
use serde::Serialize;

pub use self::refit::FoldTraining;
use self::refit::RefitCorrection;
use self::scale::{CalibrationRows, fit_scale};
use crate::dataset::{Dataset, Targets};
use crate::mlp::{IntervalModel, Intervals, Model, sample_row_indices};
use crate::{Result, Scorer};

/// At most this many held-out predictions calibrate the intervals.
const MAX_ROW_COUNT: usize = 5_000;

/// The coverages above 95% whose quantiles are saved. Those below are the multiples of 5%.
const HIGH_COVERAGES: [f64; 8] = [0.96, 0.97, 0.975, 0.98, 0.99, 0.995, 0.998, 0.999];

/// The asymmetry compares the residuals' quantiles at this distance from each end.
const TAIL_FRACTION: f64 = 0.05;
/// Its logarithm is halved at this many independent rows, and shrunk more at fewer.
const ASYMMETRY_ROW_COUNT: f64 = 100.0;
const MAX_ASYMMETRY: f64 = 5.0;

/// How one target's intervals did on rows with known values.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct IntervalScore {
    /// The fraction of rows whose value is within its interval.
    pub coverage: f64,
    /// Its standard error.
    pub coverage_std_error: f64,
    /// The mean distance between the limits.
    pub mean_width: f64,
}

impl Scorer {
    /// The score of each regression target's `intervals`, which have a row for each held-out row.
    pub(crate) fn score_intervals(&self, intervals: &Intervals) -> Vec<IntervalScore> {
        let Targets::Values(actual) = &self.targets else { return Vec::new() };
        let score_target = |target: usize| {
            let [actual, lower, upper] =
                [actual, &intervals.lower, &intervals.upper].map(|all| all.column(target));
            let is_covered = Zip::from(actual)
                .and(lower)
                .and(upper)
                .map_collect(|actual, lower, upper| f64::from((lower..=upper).contains(&actual)));
            let score = self.compute_mean(&is_covered);
            IntervalScore {
                coverage: score.error.min(1.0),
                coverage_std_error: score.std_error,
                mean_width: (&upper - &lower).dot(&self.weights),
            }
        };
        (0..actual.ncols()).map(score_target).collect()
    }
}

/// Gives `model` prediction intervals. `outputs` are the out-of-fold predictions of these `rows` of
/// the training `data`, and `scorer` is for the same rows. A classifier is returned as it is.
/// With the `training` errors of random folds, a noise-free target's intervals allow for the refit.
///
/// # Errors
/// If the shapes of the arguments do not fit each other.
pub fn calibrate_intervals(
    model: Model,
    data: &Dataset,
    rows: &[usize],
    outputs: ArrayView2<f64>,
    scorer: &Scorer,
    training: Option<&FoldTraining>,
) -> Result<Model> {
    let Targets::Values(actual) = &scorer.targets else { return Ok(model) };
    let (shape, expected) = (outputs.dim(), actual.dim());
    require(rows.len() == expected.0, "the number of rows", expected.0, rows.len())?;
    let [expected_text, shape_text] = [expected, shape].map(|shape| format!("{shape:?}"));
    require(shape == expected, "the shape of the outputs", expected_text, shape_text)?;

    let target_count = model.encoder().target_transforms().len();
    require(shape.1 == target_count, "the number of targets", target_count, shape.1)?;

    let sample = sample_row_indices(rows.len(), MAX_ROW_COUNT);
    let mut table_rows = Vec::from_iter(sample.iter().map(|&index| rows[index]));
    let (held_out, scorer) = (data.select(&table_rows)?, scorer.select_indices(&sample));
    table_rows.sort_unstable();
    table_rows.dedup();
    let rows = CalibrationRows::new(&model, &held_out, &scorer, table_rows.len())?;
    let correction =
        training.map(|folds| RefitCorrection::new(&model, data, folds)).transpose()?.flatten();
    let calibrate_target = |target: usize| {
        let [actual, predictions] =
            [actual.view(), outputs.view()].map(|all| all.column(target).select(Axis(0), &sample));
        let residuals = &actual - &predictions;
        let factor = correction.as_ref().map_or(1.0, |correction| {
            let bounds = model.encoder().target_transforms()[target].get_bounds();
            correction.compute_factor(target, actual.view(), residuals.view(), bounds)
        });
        let scale = fit_scale(&rows, predictions.view(), residuals.view());
        let scaled = residuals / &scale.held_out;
        let (asymmetry, quantiles) = fit_quantiles(&scaled, &scorer, table_rows.len() as f64);
        IntervalModel {
            offset: scale.offset + factor.ln(),
            terms: scale.terms,
            asymmetry,
            quantiles,
        }
    };
    let intervals = (0..actual.ncols()).into_par_iter().map(calibrate_target).collect();
    Ok(model.with_intervals(intervals)?)
}

/// The asymmetry and the conformal quantiles of the `scaled` residuals of `row_count` distinct rows.
fn fit_quantiles(scaled: &Array1<f64>, scorer: &Scorer, row_count: f64) -> (f64, Vec<(f64, f64)>) {
    let signed = WeightedQuantiles::new(scaled.view(), &scorer.weights);
    // Residuals may depend on each other through their signs or through their sizes.
    let effective_count = [scaled, &scaled.abs()]
        .map(|values| count_effective_rows(values, scorer))
        .into_iter()
        .fold(row_count, f64::min);
    let [below, above] = [-signed.find(TAIL_FRACTION), signed.find(1.0 - TAIL_FRACTION)]
        .map(|distance| distance.max(f64::EPSILON));
    let shrinkage = effective_count / (effective_count + ASYMMETRY_ROW_COUNT);
    let asymmetry = (above / below).clamp(MAX_ASYMMETRY.recip(), MAX_ASYMMETRY).powf(shrinkage);

    let scores = scaled.mapv(|residual| (residual / asymmetry).max(-residual));
    let scores = WeightedQuantiles::new(scores.view(), &scorer.weights);
    // A new score is under the k-th of n with probability k / (n + 1).
    let find_quantile = |coverage: f64| {
        (coverage, scores.find((coverage * (effective_count + 1.0) - 0.5) / effective_count))
    };
    let max_coverage = row_count / (row_count + 1.0);
    let coverages = (1..20).map(|step| f64::from(step) / 20.0).chain(HIGH_COVERAGES);
    let coverages = coverages.filter(|&coverage| coverage < max_coverage).chain([max_coverage]);
    (asymmetry, [(0.0, 0.0)].into_iter().chain(coverages.map(find_quantile)).collect())
}

/// The number of independent rows that would give the mean rank of `values` its standard error.
fn count_effective_rows(values: &Array1<f64>, scorer: &Scorer) -> f64 {
    let sorted = WeightedQuantiles::new(values.view(), &scorer.weights).points;
    let ranks = values.mapv(|value| sorted[sorted.partition_point(|point| point.0 < value)].1);
    let mean = scorer.compute_mean(&ranks);
    let variance = (ranks - mean.error).pow2().dot(&scorer.weights);
    if mean.std_error > 0.0 { (variance / mean.std_error.powi(2)).max(1.0) } else { f64::INFINITY }
}

/// Ascending values, each with the weight of those before it plus half of its own.
struct WeightedQuantiles {
    points: Vec<(f64, f64)>,
}

impl WeightedQuantiles {
    /// The `weights` sum to 1.
    fn new(values: ArrayView1<f64>, weights: &Array1<f64>) -> Self {
        let mut points = Vec::from_iter(values.iter().copied().zip(weights.iter().copied()));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut total = 0.0;
        for (_, weight) in &mut points {
            (*weight, total) = (total + *weight / 2.0, total + *weight);
        }
        Self { points }
    }

    /// The first value at or above `level`, allowing for rounding, or the last one.
    fn find(&self, level: f64) -> f64 {
        let index = self.points.partition_point(|point| point.1 < level - 1e-9);
        self.points[index.min(self.points.len() - 1)].0
    }
}
