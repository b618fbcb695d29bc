//! A network to train, and how its training ended.

use ndarray_rand::rand::SeedableRng;
use neurosize_dataset::Task;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::shape::Shape;
use crate::{
    Layers, Link, Network, Optimizer, Output, Recipe, Result, Samples, TrainOptions, Trainer,
};

/// The papers' trainer starts with weights within ± this.
const BACKPROP_INITIAL_RANGE: f32 = 0.1;

/// The starting weights into an output with a link, as a fraction of Glorot's.
const LINK_INITIAL_FACTOR: f32 = 0.25;

/// One network to train.
#[derive(Debug, Clone)]
pub struct Job<'a> {
    /// The training rows.
    pub samples: &'a Samples,
    /// The weights to start from.
    pub network: Network,
    /// The seed for shuffling the rows.
    pub seed: u64,
}

impl<'a> Job<'a> {
    /// [`Job::random`] with the recipe that `options` give for these samples.
    ///
    /// # Errors
    /// As [`TrainOptions::recipe`] and [`Job::random`].
    pub fn new(
        samples: &'a Samples,
        hidden: impl Into<Layers>,
        options: &TrainOptions,
        seed: u64,
    ) -> Result<Self> {
        Self::random(samples, hidden.into(), &options.recipe(samples.task(), samples.rows())?, seed)
    }

    /// A job that starts from random weights initialised for the `recipe`.
    ///
    /// # Errors
    /// If a layer is empty, or the network would have over 20,000,000 weights.
    pub fn random(
        samples: &'a Samples,
        hidden: Layers,
        recipe: &Recipe,
        seed: u64,
    ) -> Result<Self> {
        let range = match recipe.optimizer {
            Optimizer::Backprop { slope, .. } => Some(BACKPROP_INITIAL_RANGE * slope as f32),
            _ => None,
        };
        let has_logistic_outputs = range.is_some() && samples.task() == Task::Classification;
        let shape = Shape {
            inputs: samples.inputs,
            hidden,
            outputs: samples.outputs(),
            activation: recipe.activation,
            output: if has_logistic_outputs {
                Output::Logistic
            } else {
                samples.encoder().choose_output()
            },
        };
        let network = Network::random(shape, range, seed)?;
        Ok(Self { samples, network: shrink_linked_outputs(network, samples), seed })
    }

    /// The generator that shuffles rows. Its stream differs from that of the initial weights.
    pub(crate) fn create_shuffle_rng(&self) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(1);
        random
    }
}

/// Shrinks the weights into each output that has a link, and zeroes its bias. A sum of 0 is the
/// target's mean, and an inverse link would turn larger random sums into extreme predictions.
fn shrink_linked_outputs(network: Network, samples: &Samples) -> Network {
    let mut layers = network.dense();
    let last = layers.len() - 1;
    for (output, transform) in samples.encoder().target_transforms().iter().enumerate() {
        if transform.link != Link::Identity {
            let factor = LINK_INITIAL_FACTOR / transform.gain.max(1.0);
            layers[last].weights.row_mut(output).mapv_inplace(|weight| weight * factor);
            layers[last].biases[output] = 0.0;
        }
    }
    Network::from_dense(&layers, network.activation(), network.output())
}

/// Why training ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// The last epoch was reached.
    #[strum(to_string = "the last epoch")]
    Epochs,
    /// The training loss stopped decreasing.
    #[strum(to_string = "a converged training loss")]
    Converged,
    /// The validation loss stopped decreasing.
    #[strum(to_string = "a converged validation loss")]
    Early,
    /// The gradient's norm fell to the threshold.
    #[strum(to_string = "a small gradient")]
    GradientNorm,
}

/// The summary of a training run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrainingOutcome {
    /// The trainer that ran.
    pub trainer: Trainer,
    /// The epochs that it ran.
    pub epochs: usize,
    /// Why it stopped.
    pub stop: Stop,
    /// The last mean training loss, with weight decay, in standardised units.
    pub loss: f64,
}

/// A finished job.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Trained {
    /// The trained weights.
    pub network: Network,
    /// The summary of the run.
    pub outcome: TrainingOutcome,
}
