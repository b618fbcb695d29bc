//! A network's layers, and the memory layout of its weights.

use std::fmt;
use std::str::FromStr;

use neurosize_common::{BadArgument, require};
use serde::{Deserialize, Serialize};

/// The maximum number of weights in one network.
const MAX_WEIGHT_COUNT: usize = 20_000_000;

/// The activation function of the hidden neurons.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Activation {
    /// 1 / (1 + e⁻ˣ)
    Logistic,
    /// tanh x
    Tanh,
    /// max(x, 0)
    Relu,
    /// x, which makes the network a linear model.
    Identity,
}

/// The function of the output layer, and its loss.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Output {
    /// Class probabilities, with cross-entropy.
    Softmax,
    /// One logistic unit for each class, with half the squared error.
    Logistic,
    /// Regression: the sums themselves, to which each target's [`Link`](crate::Link) applies.
    Linear,
}

/// The widths of one or two hidden layers. It is written `14` or `14,10`, and is a list in JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<usize>", try_from = "Vec<usize>")]
pub struct Layers {
    widths: [usize; 2],
    depth: usize,
}

impl Layers {
    /// Two layers. One layer converts from its width.
    pub fn two(first: usize, second: usize) -> Self {
        Self { widths: [first, second], depth: 2 }
    }

    /// Each layer's width, from the inputs on.
    pub fn widths(&self) -> &[usize] {
        &self.widths[..self.depth]
    }

    /// 1 or 2.
    pub fn depth(self) -> usize {
        self.depth
    }

    /// The neurons in all layers.
    pub fn neurons(self) -> usize {
        self.widths[0].saturating_add(self.widths[1])
    }

    pub(crate) fn first(self) -> usize {
        self.widths[0]
    }

    pub(crate) fn second(self) -> Option<usize> {
        self.widths().get(1).copied()
    }

    /// The weights and biases of a network with these layers between `inputs` and `outputs`.
    pub fn weight_count(self, inputs: usize, outputs: usize) -> usize {
        let step = |(from, total): (usize, usize), &to: &usize| {
            (to, total.saturating_add(from.saturating_add(1).saturating_mul(to)))
        };
        self.widths().iter().chain([&outputs]).fold((inputs, 0), step).1
    }
}

impl From<usize> for Layers {
    fn from(width: usize) -> Self {
        Self { widths: [width, 0], depth: 1 }
    }
}

impl From<Layers> for Vec<usize> {
    fn from(layers: Layers) -> Self {
        layers.widths().into()
    }
}

impl TryFrom<Vec<usize>> for Layers {
    type Error = BadArgument;

    fn try_from(widths: Vec<usize>) -> Result<Self, BadArgument> {
        require(!widths.contains(&0), "hidden", "at least 1", 0)?;
        match widths[..] {
            [width] => Ok(width.into()),
            [first, second] => Ok(Self::two(first, second)),
            _ => Err(BadArgument::new("the number of hidden layers", "1 or 2", widths.len())),
        }
    }
}

impl FromStr for Layers {
    type Err = BadArgument;

    fn from_str(text: &str) -> Result<Self, BadArgument> {
        let widths: Result<Vec<usize>, _> = text.split(',').map(|w| w.trim().parse()).collect();
        let allowed = "a width such as 14, or two such as 14,10";
        widths.map_err(|_| BadArgument::new("hidden", allowed, text))?.try_into()
    }
}

impl fmt::Display for Layers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Vec::from_iter(self.widths().iter().map(usize::to_string)).join(","))
    }
}

/// The weights are stored in one flat array, so that optimizers see a plain vector:
///
/// 1. For each neuron of the first layer: its input weights, its bias and its outgoing weights.
/// 2. The biases of the next layer, which is the second hidden layer or the outputs.
/// 3. With two hidden layers, the tail: each second-layer neuron's outgoing weights, and then the
///    outputs' biases.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Shape {
    pub(crate) inputs: usize,
    pub(crate) hidden: Layers,
    pub(crate) outputs: usize,
    pub(crate) activation: Activation,
    pub(crate) output: Output,
}

impl Shape {
    /// The width of the layer after the first.
    pub(crate) fn get_next_width(&self) -> usize {
        self.hidden.second().unwrap_or(self.outputs)
    }

    /// The number of weights of one first-layer neuron.
    pub(crate) fn get_stride(&self) -> usize {
        self.inputs + 1 + self.get_next_width()
    }

    /// The offset of the next layer's biases, which follow the first layer's neurons.
    pub(crate) fn get_next_bias_offset(&self) -> usize {
        self.hidden.first() * self.get_stride()
    }

    /// The offset of the second hidden layer's outgoing weights.
    pub(crate) fn get_tail_offset(&self) -> usize {
        self.get_next_bias_offset() + self.get_next_width()
    }

    /// The offset of each contiguous run of weights into one `layer`. A run of the first layer
    /// holds one neuron's incoming weights. A run of a later layer holds the outgoing weights of
    /// one neuron of the previous layer, and the last run holds the biases.
    pub(crate) fn list_run_offsets(&self, layer: usize) -> Vec<usize> {
        let neurons = (0..self.get_next_bias_offset()).step_by(self.get_stride());
        match layer {
            0 => neurons.collect(),
            1 => neurons
                .map(|offset| offset + self.inputs + 1)
                .chain([self.get_next_bias_offset()])
                .collect(),
            _ => (self.get_tail_offset()..self.count_weights()).step_by(self.outputs).collect(),
        }
    }

    pub(crate) fn count_weights(&self) -> usize {
        self.hidden.weight_count(self.inputs, self.outputs)
    }

    pub(crate) fn check(&self) -> Result<(), BadArgument> {
        let is_allowed =
            !self.hidden.widths().contains(&0) && self.count_weights() <= MAX_WEIGHT_COUNT;
        let allowed = format_args!("from 1 to the width that gives {MAX_WEIGHT_COUNT} weights");
        require(is_allowed, "hidden", allowed, self.hidden)
    }
}
