//! How much smaller the final model's residuals are than those of the folds.
//!
//! With noise, the two hardly differ. Without it, the final model's extra rows and iterations lower
//! the error by up to a third, and intervals from the folds alone cover too much.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use crate::Result;
use crate::dataset::{Dataset, Targets};
use crate::mlp::{Model, sample_row_indices};

/// A target counts as noise-free if at most this fraction of its variance is unexplained.
const MAX_UNEXPLAINED: f64 = 0.002;

/// The excess of the held-out error over the training error falls with this power of the row count.
const LEARNING_CURVE_EXPONENT: f64 = 1.5;

/// The correction is held within these factors.
const MIN_FACTOR: f64 = 0.6;
const MAX_FACTOR: f64 = 1.25;

/// The networks of random folds on their own training rows.
#[derive(Debug, Clone, PartialEq)]
pub struct FoldTraining {
    /// Each target's mean absolute error, averaged over the folds.
    errors: Array1<f64>,
    /// The mean number of training rows.
    row_count: f64,
}

impl FoldTraining {
    /// Summarises each fold's training rows and its predictions of them. `None` for classes, or
    /// without folds.
    pub fn new(folds: &[(&Dataset, Array2<f64>)]) -> Option<Self> {
        let errors = folds.iter().map(|(data, outputs)| compute_absolute_errors(data, outputs));
        let total = errors
            .reduce(|a, b| a.zip(b).filter(|(a, b)| a.len() == b.len()).map(|(a, b)| a + b))??;
        let row_count: usize = folds.iter().map(|(data, _)| data.rows()).sum();
        let fold_count = folds.len() as f64;
        Some(Self { errors: total / fold_count, row_count: row_count as f64 / fold_count })
    }
}

fn compute_absolute_errors(data: &Dataset, outputs: &Array2<f64>) -> Option<Array1<f64>> {
    match data.targets() {
        Targets::Values(actual) if actual.dim() == outputs.dim() => {
            (actual - outputs).abs().mean_axis(Axis(0))
        }
        _ => None,
    }
}

/// The training errors of the folds and of the final model.
pub(super) struct RefitCorrection<'a> {
    folds: &'a FoldTraining,
    final_errors: Array1<f64>,
    /// The factor by which the final model's extra rows shrink the excess over the training error.
    excess_factor: f64,
}

impl<'a> RefitCorrection<'a> {
    /// `None` unless `folds` has the targets of `model`, which was trained on `data`.
    pub(super) fn new(
        model: &Model,
        data: &Dataset,
        folds: &'a FoldTraining,
    ) -> Result<Option<Self>> {
        let sample = data.select(&sample_row_indices(data.rows(), super::MAX_ROW_COUNT))?;
        let outputs = model.predict_values(model.select_features(sample.values())?.view())?.outputs;
        let errors =
            compute_absolute_errors(&sample, &outputs).filter(|it| it.len() == folds.errors.len());
        let excess_factor = (folds.row_count / data.rows() as f64).powf(LEARNING_CURVE_EXPONENT);
        Ok(errors.map(|final_errors| Self { folds, final_errors, excess_factor }))
    }

    /// The final model's expected error over the folds' held-out one, for a `target` with these
    /// held-out values and residuals. It is 1 for a noisy target, and for one with rows at its
    /// `bounds`, which a narrower interval would all miss together.
    pub(super) fn compute_factor(
        &self,
        target: usize,
        actual: ArrayView1<f64>,
        residuals: ArrayView1<f64>,
        bounds: (f64, f64),
    ) -> f64 {
        let is_noise_free = residuals.pow2().mean() < Some(MAX_UNEXPLAINED * actual.var(0.0));
        let held_out = residuals.abs().mean().unwrap_or(0.0);
        if !is_noise_free
            || held_out == 0.0
            || actual.iter().any(|&it| it == bounds.0 || it == bounds.1)
        {
            return 1.0;
        }
        let excess = (held_out - self.folds.errors[target]).max(0.0) * self.excess_factor;
        ((self.final_errors[target] + excess) / held_out).clamp(MIN_FACTOR, MAX_FACTOR)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn only_a_noise_free_target_without_rows_at_its_bounds_is_corrected() {
        let folds = FoldTraining { errors: array![0.6], row_count: 100.0 };
        let correction =
            RefitCorrection { folds: &folds, final_errors: array![0.5], excess_factor: 0.75 };
        let residuals = array![1.0, -1.0];
        let compute_factor = |highest: f64, minimum: f64| {
            let actual = array![0.0, highest];
            correction.compute_factor(0, actual.view(), residuals.view(), (minimum, f64::INFINITY))
        };
        assert!((compute_factor(1e3, -1.0) - 0.8).abs() < 1e-12);
        assert_eq!([compute_factor(10.0, -1.0), compute_factor(1e3, 0.0)], [1.0, 1.0]);
    }
}
