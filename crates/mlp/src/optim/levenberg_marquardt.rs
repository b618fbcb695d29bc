//! Levenberg–Marquardt: damped Gauss–Newton steps, with Nielsen's (1999) rule for the damping.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};

use super::evidence::{initialise_decays, update_decays};
use super::objective::Objective;
use crate::kernels::gauss_newton::compute_gauss_newton_matrix;
use crate::kernels::math::{Lanes, as_scalars};

/// The initial damping, as a fraction of the matrix's mean diagonal. If the initial loss is lower,
/// that is used instead.
const INITIAL_DAMPING: f64 = 1e-3;
/// Below this fraction of the diagonal, damping is lost in the rounding of the `f32` sums.
const MIN_DAMPING: f64 = 1e-8;
/// The maximum number of steps that an epoch tries, each with more damping than the last.
const MAX_ATTEMPT_COUNT: usize = 8;
/// The matrix only shapes the step, so this many rows for each weight are enough for it. The loss
/// and the gradient always come from all rows.
const ROWS_PER_WEIGHT: usize = 5;
/// The number of epochs between updates of the decays under Bayesian regularization.
const EVIDENCE_INTERVAL: usize = 3;

pub(super) struct LevenbergMarquardt<'a> {
    objective: Objective<'a>,
    value: f64,
    gradient: Vec<Lanes>,
    damping: f64,
    epochs: usize,
    is_bayesian: bool,
    has_stalled: bool,
}

impl<'a> LevenbergMarquardt<'a> {
    pub(super) fn new(mut objective: Objective<'a>, weights: &[Lanes], is_bayesian: bool) -> Self {
        let mut gradient = weights.to_vec();
        if is_bayesian {
            initialise_decays(&mut objective, weights);
        }
        let value = objective.evaluate(weights, &mut gradient);
        Self {
            objective,
            value,
            gradient,
            damping: value.clamp(MIN_DAMPING, INITIAL_DAMPING),
            epochs: 0,
            is_bayesian,
            has_stalled: false,
        }
    }

    /// The lower triangle of the objective's Gauss–Newton matrix, and its mean diagonal.
    fn compute_curvature(&self, weights: &[Lanes]) -> (Mat<f64>, f64) {
        let Objective { shape, tiles, rows, .. } = self.objective;
        let order = shape.count_weights();
        let step = (rows / (ROWS_PER_WEIGHT * order)).clamp(1, (tiles.len() / 2).max(1));
        let sampled_tiles = tiles.iter().skip(self.epochs % step).step_by(step);
        let sampled_row_count: usize = sampled_tiles.clone().map(|tile| tile.rows).sum();
        let sums = compute_gauss_newton_matrix(shape, as_scalars(weights), sampled_tiles);
        let mut matrix = Mat::from_fn(order, order, |i, j| {
            f64::from(sums[j * order + i]) / sampled_row_count as f64
        });
        let scale = (0..order).map(|i| matrix[(i, i)]).sum::<f64>() / order as f64;
        for (i, &decay) in as_scalars(&self.objective.decays.factors)[..order].iter().enumerate() {
            matrix[(i, i)] += f64::from(decay);
        }
        (matrix, scale)
    }

    pub(super) fn run_epoch(&mut self, weights: &mut [Lanes]) -> f64 {
        if self.has_stalled {
            return self.value;
        }
        let (mut matrix, scale) = self.compute_curvature(weights);
        let order = matrix.nrows();
        if self.is_bayesian && self.epochs % EVIDENCE_INTERVAL == EVIDENCE_INTERVAL - 1 {
            let data_loss = self.value - self.objective.decays.update(weights);
            update_decays(
                &mut self.objective,
                &mut matrix,
                MIN_DAMPING * scale,
                weights,
                data_loss,
            );
            self.value = self.objective.evaluate(weights, &mut self.gradient);
        }
        let slope = Mat::from_fn(order, 1, |i, _| f64::from(as_scalars(&self.gradient)[i]));
        let (mut candidate, mut gradient) = (weights.to_vec(), weights.to_vec());
        let (mut applied_damping, mut growth) = (0.0, 2.0);
        self.epochs += 1;
        for _ in 0..MAX_ATTEMPT_COUNT {
            (0..order).for_each(|i| matrix[(i, i)] += self.damping * scale - applied_damping);
            applied_damping = self.damping * scale;
            if let Ok(cholesky) = matrix.llt(Side::Lower) {
                let (step, mut predicted_decrease) = (cholesky.solve(&slope), 0.0);
                for (i, new) in bytemuck::cast_slice_mut::<_, f32>(&mut candidate)[..order]
                    .iter_mut()
                    .enumerate()
                {
                    *new = as_scalars(weights)[i] - step[(i, 0)] as f32;
                    predicted_decrease +=
                        0.5 * step[(i, 0)] * (slope[(i, 0)] + applied_damping * step[(i, 0)]);
                }
                let value = self.objective.evaluate(&candidate, &mut gradient);
                if value < self.value {
                    let gain_ratio = (self.value - value) / predicted_decrease;
                    let factor = (1.0 - (2.0 * gain_ratio - 1.0).powi(3)).max(1.0 / 3.0);
                    self.damping = (self.damping * factor).max(MIN_DAMPING);
                    (self.value, self.gradient) = (value, gradient);
                    weights.copy_from_slice(&candidate);
                    return value;
                }
            }
            (self.damping, growth) = (self.damping * growth, 2.0 * growth);
        }
        self.has_stalled = true;
        self.value
    }
}
