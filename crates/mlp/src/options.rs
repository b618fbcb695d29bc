//! The settings that a user may give, and the defaults that complete them into a recipe.

use neurosize_common::{BadArgument, require};
use neurosize_dataset::Task;
use serde::{Deserialize, Serialize};

use crate::{Activation, Optimizer, Penalty, Recipe, Schedule, Stopping, Trainer};

/// Up to this many rows, the default trainer is L-BFGS.
const MAX_FULL_BATCH_ROW_COUNT: usize = 50_000;

/// Overrides for the default [`Recipe`], which depends on the data and needs no tuning.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TrainOptions {
    /// By default L-BFGS up to 50,000 rows, and Adam above that or with a batch or learning rate.
    pub trainer: Option<Trainer>,
    /// For new networks: tanh by default. Backprop has logistic units only.
    pub activation: Option<Activation>,
    /// Runs exactly this many epochs, with no other stopping rule.
    pub epochs: Option<usize>,
    /// Otherwise stops after this many at the latest; 500 by default.
    pub max_epochs: usize,
    /// [`Stopping::tolerance`]; 1e-3 by default.
    pub tolerance: f64,
    /// [`Stopping::early_stopping`].
    pub early_stopping: Option<f64>,
    /// [`Penalty::weight_decay`]; by default 0.3 for classification and 0.03 for regression.
    pub weight_decay: Option<f64>,
    /// [`Penalty::output_decay`]; the weight decay by default. A lower one keeps the neurons nearer
    /// to their linear range.
    pub output_decay: Option<f64>,
    /// Adam's rows for each update; 200 by default.
    pub batch: Option<usize>,
    /// For Adam and backprop: by default 0.5 for backprop on classes and 0.01 otherwise. Adam
    /// halves a default rate whenever the loss stalls.
    pub learning_rate: Option<f64>,
    /// The fraction of backprop's last update that is added to the next; 0 by default.
    pub momentum: f64,
    /// The slope of backprop's units; 1 by default.
    pub slope: f64,
    /// Backprop stops when the norm of the mean loss's gradient falls to this.
    pub gradient_norm: Option<f64>,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            trainer: None,
            activation: None,
            epochs: None,
            max_epochs: 500,
            tolerance: 1e-3,
            early_stopping: None,
            weight_decay: None,
            output_decay: None,
            batch: None,
            learning_rate: None,
            momentum: 0.0,
            slope: 1.0,
            gradient_norm: None,
        }
    }
}

impl TrainOptions {
    /// Adam's default rows for each update.
    pub const ADAM_BATCH: usize = 200;
    /// Adam's default learning rate, which backprop also has for regression.
    pub const ADAM_RATE: f64 = 0.01;

    /// Checks the settings before there is any data.
    ///
    /// # Errors
    /// As [`TrainOptions::recipe`], whose errors do not depend on the data.
    pub fn check(&self) -> Result<(), BadArgument> {
        self.recipe(Task::Regression, 1).map(drop)
    }

    /// The recipe for a table of this `task` and this many `rows`.
    ///
    /// # Errors
    /// If a setting is out of range, or would have no effect with the others.
    pub fn recipe(&self, task: Task, rows: usize) -> Result<Recipe, BadArgument> {
        let prefers_adam =
            rows > MAX_FULL_BATCH_ROW_COUNT || self.batch.is_some() || self.learning_rate.is_some();
        let trainer =
            self.trainer.unwrap_or(if prefers_adam { Trainer::Adam } else { Trainer::Lbfgs });
        self.check_applicability(trainer)?;
        let (is_backprop, has_classes) =
            (trainer == Trainer::Backprop, task == Task::Classification);
        let learning_rate = self.learning_rate.unwrap_or(if is_backprop && has_classes {
            0.5
        } else {
            Self::ADAM_RATE
        });
        let optimizer = match trainer {
            Trainer::Backprop => {
                let Self { momentum, slope, gradient_norm, .. } = *self;
                Optimizer::Backprop { learning_rate, momentum, slope, gradient_norm }
            }
            Trainer::Adam => Optimizer::Adam {
                batch: self.batch.unwrap_or(Self::ADAM_BATCH),
                learning_rate,
                schedule: self
                    .learning_rate
                    .map_or(Schedule::HalveOnPlateau, |_| Schedule::Constant),
            },
            Trainer::Lbfgs => Optimizer::Lbfgs,
            Trainer::LevenbergMarquardt => Optimizer::LevenbergMarquardt,
        };
        let weight_decay = self.weight_decay.unwrap_or(match task {
            _ if is_backprop => 0.0,
            Task::Classification => 0.3,
            Task::Regression => 0.03,
        });
        let output_decay = self.output_decay.unwrap_or(weight_decay);
        let default_activation = if is_backprop { Activation::Logistic } else { Activation::Tanh };
        let recipe = Recipe {
            activation: self.activation.unwrap_or(default_activation),
            optimizer,
            penalty: Penalty { weight_decay, output_decay, ..Penalty::default() },
            stopping: Stopping {
                max_epochs: self.epochs.unwrap_or(self.max_epochs),
                tolerance: (self.epochs.is_none() && !is_backprop).then_some(self.tolerance),
                early_stopping: self.early_stopping,
            },
        };
        recipe.check().map(|()| recipe)
    }

    fn check_applicability(&self, trainer: Trainer) -> Result<(), BadArgument> {
        use Trainer::{Adam, Backprop};
        let has_backprop_option =
            self.momentum != 0.0 || self.slope != 1.0 || self.gradient_norm.is_some();
        for (is_given, trainers, allowed) in [
            (
                has_backprop_option,
                &[Backprop][..],
                "backprop when momentum, slope or gradient_norm is set",
            ),
            (self.batch.is_some(), &[Adam], "adam when batch is set"),
            (
                self.learning_rate.is_some(),
                &[Adam, Backprop],
                "adam or backprop when learning_rate is set",
            ),
        ] {
            require(!is_given || trainers.contains(&trainer), "trainer", allowed, trainer)?;
        }
        match (self.epochs, self.early_stopping.or(self.gradient_norm)) {
            (Some(epochs), Some(_)) => {
                let allowed = "unset when early_stopping or gradient_norm is set";
                Err(BadArgument::new("epochs", allowed, epochs))
            }
            _ => Ok(()),
        }
    }
}
