//! A network configuration, and the ways to derive one from another.

use super::constants::*;
use super::encoding::Encoding;
use super::folds::Folds;
use crate::Method;
use crate::dataset::Task;
use crate::mlp::{
    Activation, Layers, Optimizer, Penalty, Recipe, Schedule, Stopping, TrainOptions, Trainer,
};

/// A network configuration, which each fold trains on its own rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Candidate {
    pub(super) encoding: Encoding,
    pub(super) layers: Layers,
    /// Its epochs are those of one warm-started step.
    pub(super) recipe: Recipe,
    /// Multiplies the first layer's random initial weights.
    pub(super) initial_scale: f32,
}

impl Candidate {
    /// The default network of this `width` and `encoding`.
    pub(super) fn build_network(width: usize, encoding: Encoding, folds: &Folds) -> Self {
        let options = folds.options;
        let optimizer = match options.trainer {
            Some(Trainer::Adam) => build_adam(Schedule::Constant),
            _ => Optimizer::Lbfgs,
        };
        let (max_epochs, tolerance) = (STEP_EPOCH_COUNT, Some(STOPPING_TOLERANCE));
        let recipe = Recipe {
            activation: options.activation.unwrap_or(Activation::Tanh),
            optimizer,
            penalty: Penalty::default(),
            stopping: Stopping { max_epochs, tolerance, early_stopping: None },
        };
        // The squared error of a standardised target is flatter than the cross-entropy.
        let is_regression = folds.scorer.measure.task() == Task::Regression;
        let depth = options.layers.unwrap_or(1);
        Self { encoding, layers: 1.into(), recipe, initial_scale: 1.0 }
            .with_layers(width.max(depth), depth)
            .with_decay(if is_regression { STEP_FACTOR.recip() } else { 1.0 }, folds)
    }

    /// Linear or logistic regression, as a network of as many linear neurons as its rank can be.
    pub(super) fn build_linear(folds: &Folds) -> Self {
        let encoding = Encoding::build_unbounded(folds);
        let mut linear = Self::build_network(1, encoding, folds);
        let is_classification = folds.scorer.measure.task() == Task::Classification;
        let output_rank = folds.get_output_count() - usize::from(is_classification);
        linear.layers = output_rank.min(encoding.count_inputs(folds)).max(1).into();
        linear.recipe.activation = Activation::Identity;
        linear.recipe.optimizer = Optimizer::Lbfgs;
        // Only the penalty removes initial weights in directions that the rows do not constrain.
        Self { initial_scale: STEEP_INITIAL_SCALE.recip(), ..linear }
            .with_step_length(2)
            .with_decay(if is_classification { 1.0 } else { STEP_FACTOR.powi(-2) }, folds)
    }

    /// Whether it is too narrow to show what more neurons could do, as a given start may be.
    pub(super) fn is_very_narrow(&self, folds: &Folds) -> bool {
        let width = self.layers.neurons();
        2 * width <= MIN_START_WIDTH && width < folds.options.max_hidden
    }

    /// Whether more inputs or layers are worth trying.
    pub(super) fn may_grow(&self, folds: &Folds) -> bool {
        folds.options.method == Method::Verified && !self.is_linear() && !self.is_very_narrow(folds)
    }

    pub(super) fn may_deepen(&self, folds: &Folds) -> bool {
        self.may_grow(folds)
            && self.layers.depth() == 1
            && folds.options.layers.is_none()
            && folds.options.max_hidden > 1
    }

    pub(super) fn is_linear(&self) -> bool {
        self.recipe.activation == Activation::Identity
    }

    /// `neuron_count` neurons in `depth` layers, of which the first has two thirds.
    pub(super) fn with_layers(self, neuron_count: usize, depth: usize) -> Self {
        let second = (neuron_count / 3).max(1);
        let layers = if depth == 1 {
            neuron_count.into()
        } else {
            Layers::two(neuron_count - second, second)
        };
        Self { layers, ..self }
    }

    /// The penalty whose first-layer weight decay is `decay`.
    pub(super) fn with_decay(mut self, decay: f64, folds: &Folds) -> Self {
        let options = folds.options;
        // A user who names a trainer has one decay, and no group lasso.
        let has_trainer = options.trainer.is_some();
        let output_decay = OUTPUT_DECAY_RATIO * decay.sqrt();
        self.recipe.penalty = Penalty {
            weight_decay: decay,
            output_decay: if has_trainer || self.is_linear() { decay } else { output_decay },
            group_lasso: if folds.may_drop_inputs() && !has_trainer {
                GROUP_LASSO_RATIO * decay
            } else {
                0.0
            },
            is_bayesian: false,
        };
        self
    }

    /// ReLU neurons and noisy steps find rules with sharp edges.
    pub(super) fn with_relu_and_adam(mut self, folds: &Folds) -> Self {
        let max_epochs =
            (STEP_UPDATE_COUNT * TrainOptions::ADAM_BATCH).div_ceil(folds.get_train_row_count());
        self.recipe.activation = Activation::Relu;
        self.recipe.optimizer = build_adam(Schedule::Cosine);
        self.recipe.stopping = Stopping { max_epochs, tolerance: None, early_stopping: None };
        self
    }

    /// Steps of `factor` times the default length, for a network that converges slowly.
    pub(super) fn with_step_length(mut self, factor: usize) -> Self {
        self.recipe.stopping.max_epochs = factor * STEP_EPOCH_COUNT;
        self
    }

    /// Bayesian regularization, which needs no tuned penalty, only a first `noise_variance`.
    pub(super) fn with_levenberg_marquardt(mut self, noise_variance: f64) -> Self {
        self.recipe.optimizer = Optimizer::LevenbergMarquardt;
        self.recipe.penalty = Penalty {
            weight_decay: noise_variance,
            output_decay: noise_variance,
            group_lasso: 0.0,
            is_bayesian: true,
        };
        self.with_step_length(2)
    }
}

fn build_adam(schedule: Schedule) -> Optimizer {
    let (batch, learning_rate) = (
        TrainOptions::ADAM_BATCH,
        TrainOptions::ADAM_RATE * if schedule == Schedule::Cosine { 2.0 } else { 1.0 },
    );
    Optimizer::Adam { batch, learning_rate, schedule }
}
