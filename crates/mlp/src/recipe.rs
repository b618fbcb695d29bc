//! The complete training configuration.

use neurosize_common::{BadArgument, require};
use serde::{Deserialize, Serialize};

use crate::Activation;

/// Settings of at least this would overflow the `f32` that networks compute in.
const MAX_SETTING: f64 = 1e30;

/// A training configuration with every default resolved.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The hidden activation of a new network.
    pub activation: Activation,
    /// The optimizer and its settings.
    pub optimizer: Optimizer,
    /// The regularisation.
    pub penalty: Penalty,
    /// When training ends.
    pub stopping: Stopping,
}

/// A way to fit the weights, with its settings.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[derive(strum::EnumDiscriminants)]
#[serde(tag = "name", rename_all = "kebab-case")]
#[strum_discriminants(name(Trainer), doc = "An [`Optimizer`] without its settings.")]
#[strum_discriminants(derive(
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames
))]
#[strum_discriminants(serde(rename_all = "kebab-case"), strum(serialize_all = "kebab-case"))]
pub enum Optimizer {
    /// The papers' trainer: logistic units, squared error and one update for each row.
    Backprop {
        /// The step for each row.
        learning_rate: f64,
        /// The fraction of the last update that is added to the next.
        momentum: f64,
        /// The slope p of the units, 1 / (1 + e⁻ᵖˣ). The trained weights include it.
        slope: f64,
        /// Stops when the norm of the mean loss's gradient falls to this.
        gradient_norm: Option<f64>,
    },
    /// Adam on shuffled batches.
    Adam {
        /// The rows for each update.
        batch: usize,
        /// The first step size.
        learning_rate: f64,
        /// How the step size changes.
        schedule: Schedule,
    },
    /// L-BFGS on all rows at once. Its epoch is one iteration.
    Lbfgs,
    /// Levenberg–Marquardt, for regression with up to 2,000 weights. Its epoch is one iteration.
    LevenbergMarquardt,
}

/// How Adam's learning rate changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Schedule {
    /// It does not change.
    Constant,
    /// It is halved whenever the loss stalls.
    HalveOnPlateau,
    /// It falls along half a cosine, to zero at the last epoch.
    Cosine,
}

/// The regularisation that is added to the loss summed over the rows. Biases are not penalised.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Penalty {
    /// This times half the squared weights into the first hidden layer.
    pub weight_decay: f64,
    /// This times half the squares of all later weights.
    pub output_decay: f64,
    /// This times the norm of each input's weights, which drives the weights of irrelevant inputs
    /// to zero.
    pub group_lasso: f64,
    /// Whether Levenberg–Marquardt estimates a decay for each input and each later layer by maximising
    /// the evidence (MacKay 1992). The two decays then only limit the initial noise variance.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_bayesian: bool,
}

/// When training ends.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stopping {
    /// At the latest after this many epochs.
    pub max_epochs: usize,
    /// Sooner, if the last few epochs lower the loss by less than this fraction: five for L-BFGS,
    /// four for Levenberg–Marquardt, and for Adam ten with at least 400 updates.
    pub tolerance: Option<f64>,
    /// Holds out this fraction of the rows, monitors the validation loss instead, and keeps the
    /// weights with the lowest.
    pub early_stopping: Option<f64>,
}

impl Recipe {
    /// Checks each setting, and that they are compatible.
    ///
    /// # Errors
    /// The first setting that is out of range, or that the optimizer cannot use.
    pub fn check(&self) -> Result<(), BadArgument> {
        let require_positive = |name, value| {
            require(value > 0.0 && value < MAX_SETTING, name, "above 0 and under 1e30", value)
        };
        let Self { penalty, stopping, .. } = *self;
        for (name, value) in [
            ("weight_decay", penalty.weight_decay),
            ("output_decay", penalty.output_decay),
            ("group_lasso", penalty.group_lasso),
            ("tolerance", stopping.tolerance.unwrap_or(0.0)),
        ] {
            require((0.0..MAX_SETTING).contains(&value), name, "at least 0 and under 1e30", value)?;
        }
        let trainer = Trainer::from(self.optimizer);
        let supports_penalty = !penalty.is_bayesian || trainer == Trainer::LevenbergMarquardt;
        require(supports_penalty, "trainer", "levenberg-marquardt with is_bayesian", trainer)?;
        require(stopping.max_epochs > 0, "epochs", "at least 1", 0)?;
        if let Some(fraction) = stopping.early_stopping {
            require(
                fraction > 0.0 && fraction < 1.0,
                "early_stopping",
                "between 0 and 1",
                fraction,
            )?;
        }
        match self.optimizer {
            Optimizer::Backprop { learning_rate, momentum, slope, gradient_norm } => {
                require_positive("learning_rate", learning_rate)?;
                require_positive("slope", slope)?;
                gradient_norm.map_or(Ok(()), |norm| require_positive("gradient_norm", norm))?;
                let is_fraction = (0.0..1.0).contains(&momentum);
                require(is_fraction, "momentum", "at least 0 and under 1", momentum)?;
                let is_logistic = self.activation == Activation::Logistic;
                require(
                    is_logistic,
                    "activation",
                    "logistic when trainer is backprop",
                    self.activation,
                )?;
                let has_no_unsupported_option = penalty == Penalty::default()
                    && stopping.tolerance.or(stopping.early_stopping).is_none();
                let allowed = "lbfgs, adam or levenberg-marquardt when a decay, tolerance or early_stopping is set";
                require(has_no_unsupported_option, "trainer", allowed, Trainer::Backprop)
            }
            Optimizer::Adam { batch, learning_rate, .. } => {
                require_positive("learning_rate", learning_rate)?;
                require(batch > 0, "batch", "at least 1", 0)
            }
            Optimizer::Lbfgs | Optimizer::LevenbergMarquardt => Ok(()),
        }
    }
}
