//! The weights of a network with one or two hidden layers.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};
use ndarray_rand::rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::shape::{Activation, Layers, Output, Shape};

/// The inputs x at which a neuron's sum, `weights` · x + `bias`, is zero.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hyperplane {
    /// One weight for each input.
    pub weights: Vec<f64>,
    /// The constant term.
    pub bias: f64,
}

/// The weights into one layer of neurons, hidden or output.
#[derive(Debug, Clone, PartialEq)]
pub struct Dense {
    /// The layer's neurons by the neurons, or inputs, that feed them.
    pub weights: Array2<f32>,
    /// One for each of the layer's neurons.
    pub biases: Array1<f32>,
}

/// A network that works on encoded rows, in `f32`.
#[derive(Debug, Clone, PartialEq)]
pub struct Network {
    pub(crate) shape: Shape,
    /// In the order that [`Shape`] describes.
    pub(crate) weights: Vec<f32>,
}

impl Dense {
    /// Uniform weights and biases within ± `range`, which is Glorot's by default.
    pub(crate) fn random(
        input_count: usize,
        neuron_count: usize,
        range: Option<f32>,
        random: &mut impl Rng,
    ) -> Self {
        let range = range.unwrap_or((6.0 / (input_count + neuron_count) as f32).sqrt());
        let mut draw = || random.random_range(-1.0..1.0) * range;
        Self {
            weights: Array2::from_shape_simple_fn((neuron_count, input_count), &mut draw),
            biases: Array1::from_shape_simple_fn(neuron_count, draw),
        }
    }
}

impl Network {
    /// Uniform weights within ± `range`, which is Glorot's for each layer by default.
    pub(crate) fn random(shape: Shape, range: Option<f32>, seed: u64) -> Result<Self> {
        shape.check()?;
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let widths = [&[shape.inputs], shape.hidden.widths(), &[shape.outputs]].concat();
        let draw_layer = |pair: &[usize]| Dense::random(pair[0], pair[1], range, &mut random);
        let layers: Vec<Dense> = widths.windows(2).map(draw_layer).collect();
        Ok(Self::from_dense(&layers, shape.activation, shape.output))
    }

    /// Packs two or three `layers` of matching shapes.
    pub(crate) fn from_dense(layers: &[Dense], activation: Activation, output: Output) -> Self {
        let (first, next, last) = (&layers[0], &layers[1], layers.get(2));
        let hidden = match last {
            Some(_) => Layers::two(first.biases.len(), next.biases.len()),
            None => first.biases.len().into(),
        };
        let (inputs, outputs) = (first.weights.ncols(), last.unwrap_or(next).biases.len());
        let mut weights = Vec::new();
        for (neuron, bias) in first.biases.iter().enumerate() {
            weights.extend(first.weights.row(neuron));
            weights.push(*bias);
            weights.extend(next.weights.column(neuron));
        }
        weights.extend(&next.biases);
        if let Some(last) = last {
            weights.extend(last.weights.t().iter().chain(&last.biases));
        }
        Self { shape: Shape { inputs, hidden, outputs, activation, output }, weights }
    }

    /// The weights into each hidden layer, and then into the outputs.
    pub fn dense(&self) -> Vec<Dense> {
        let (shape, to_row_major) =
            (self.shape, |view: ArrayView2<f32>| view.as_standard_layout().into_owned());
        let mut layers = vec![Dense {
            weights: to_row_major(self.hidden_weights()),
            biases: self.hidden_biases().to_owned(),
        }];
        if shape.hidden.depth() == 2 {
            layers.push(Dense {
                weights: to_row_major(self.neurons().slice(s![.., shape.inputs + 1..]).t()),
                biases: self.weights[shape.get_next_bias_offset()..shape.get_tail_offset()]
                    .to_vec()
                    .into(),
            });
        }
        layers.push(Dense {
            weights: to_row_major(self.output_weights().t()),
            biases: self.output_biases().to_owned(),
        });
        layers
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.shape.inputs
    }

    /// The number of hidden neurons, in all layers.
    pub fn hidden(&self) -> usize {
        self.shape.hidden.neurons()
    }

    /// The widths of the hidden layers.
    pub fn layers(&self) -> Layers {
        self.shape.hidden
    }

    /// The number of parameters, biases included.
    pub fn weight_count(&self) -> usize {
        self.weights.len()
    }

    /// The hidden neurons' activation.
    pub fn activation(&self) -> Activation {
        self.shape.activation
    }

    /// The kind of output layer.
    pub fn output(&self) -> Output {
        self.shape.output
    }

    fn neurons(&self) -> ArrayView2<'_, f32> {
        let shape = (self.shape.hidden.first(), self.shape.get_stride());
        ArrayView2::from_shape(shape, &self.weights).expect("the weights match the shape")
    }

    /// The first layer's neurons by inputs.
    pub fn hidden_weights(&self) -> ArrayView2<'_, f32> {
        self.neurons().slice_move(s![.., ..self.shape.inputs])
    }

    /// One for each neuron of the first layer.
    pub fn hidden_biases(&self) -> ArrayView1<'_, f32> {
        self.neurons().slice_move(s![.., self.shape.inputs])
    }

    /// The last hidden layer's neurons by outputs.
    pub fn output_weights(&self) -> ArrayView2<'_, f32> {
        let Some(second) = self.shape.hidden.second() else {
            return self.neurons().slice_move(s![.., self.shape.inputs + 1..]);
        };
        ArrayView2::from_shape(
            (second, self.shape.outputs),
            &self.weights[self.shape.get_tail_offset()..],
        )
        .expect("the weights match the shape")
    }

    /// One for each output.
    pub fn output_biases(&self) -> ArrayView1<'_, f32> {
        self.weights[self.weights.len() - self.shape.outputs..].into()
    }
}
