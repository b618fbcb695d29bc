//! A network's outputs, loss and gradient on tiles of rows.

pub(crate) mod gauss_newton;
pub(crate) mod loss;
pub(crate) mod math;
pub(crate) mod moments;
mod products;
mod regression;
mod tile;

use fearless_simd::{Level, Simd, dispatch};
use ndarray::Array2;
use rayon::prelude::*;

use self::math::{Lanes, add_scaled};
use self::products::{StridedWeights, add_dot_products, backpropagate, compute_weighted_sums};
pub(crate) use self::tile::{TILE_ROW_COUNT, Tile};
use crate::Network;
use crate::shape::Shape;

/// The number of first-layer neurons in one parallel task.
const GROUP_SIZE: usize = 64;

/// The minimum number of multiplications for which parallelism outweighs its overhead.
pub(crate) const MIN_PARALLEL_MULTIPLICATIONS: usize = 1 << 21;

/// The buffers of one group of neurons.
#[derive(Default)]
struct NeuronGroup {
    /// The neurons' outputs and, after the backward pass, the gradients of their sums.
    hidden: Vec<Lanes>,
    /// Their contribution to each sum of the next layer.
    sums: Vec<Lanes>,
}

/// The buffers for forward and backward passes of networks of one shape.
pub(crate) struct Evaluator {
    shape: Shape,
    level: Level,
    groups: Vec<NeuronGroup>,
    /// As a group's `hidden`, for the second layer; empty if there is none.
    second: Vec<Lanes>,
    /// The outputs' sums, and then their values or their gradients.
    outputs: Vec<Lanes>,
}

impl Evaluator {
    pub(crate) fn new(shape: Shape) -> Self {
        let groups = (0..shape.hidden.first().div_ceil(GROUP_SIZE))
            .map(|_| NeuronGroup::default())
            .collect();
        Self { shape, level: Level::new(), groups, second: Vec::new(), outputs: Vec::new() }
    }

    fn should_parallelise(&self, tile: &Tile) -> bool {
        self.groups.len() > 1
            && tile.rows * self.shape.count_weights() > MIN_PARALLEL_MULTIPLICATIONS
            && rayon::current_num_threads() > 1
    }

    fn forward(&mut self, weights: &[f32], tile: &Tile) {
        let (shape, level) = (self.shape, self.level);
        let (neurons, biases) =
            weights[..shape.get_tail_offset()].split_at(shape.get_next_bias_offset());
        // The first group writes directly into the outputs' buffer, and adds the biases.
        std::mem::swap(&mut self.outputs, &mut self.groups[0].sums);
        let run = |(index, (group, weights)): (usize, (&mut NeuronGroup, &[f32]))| {
            let biases = if index == 0 { biases } else { &[] };
            dispatch!(level, simd => group.forward(simd, shape, weights, biases, tile));
        };
        if self.should_parallelise(tile) {
            self.groups
                .par_iter_mut()
                .zip(neurons.par_chunks(GROUP_SIZE * shape.get_stride()))
                .enumerate()
                .for_each(run);
        } else {
            self.groups
                .iter_mut()
                .zip(neurons.chunks(GROUP_SIZE * shape.get_stride()))
                .enumerate()
                .for_each(run);
        }
        std::mem::swap(&mut self.outputs, &mut self.groups[0].sums);
        for group in &self.groups[1..] {
            dispatch!(level, simd => add_scaled(simd, &mut self.outputs, 1.0, &group.sums));
        }
        if shape.hidden.depth() == 2 {
            // The sums so far are those of the second hidden layer.
            std::mem::swap(&mut self.outputs, &mut self.second);
            self.outputs.resize(shape.outputs * tile.blocks, Lanes::ZERO);
            let tail = &weights[shape.get_tail_offset()..shape.count_weights()];
            let (values, biases) = tail.split_at(tail.len() - shape.outputs);
            dispatch!(level, simd => {
                for sum in &mut self.second {
                    sum.store(shape.activation.apply(sum.load(simd)));
                }
                let outgoing_weights = StridedWeights { values, to_stride: 1, from_stride: shape.outputs, biases };
                compute_weighted_sums(simd, tile.blocks, outgoing_weights, &self.second, &mut self.outputs, #[inline(always)] |sum, _| sum);
            });
        }
    }

    /// A hidden `layer`'s outputs after a forward pass, and its errors after a backward one.
    fn copy_hidden(&self, layer: usize) -> Vec<Lanes> {
        match layer {
            0 => Vec::from_iter(self.groups.iter().map(|group| &group.hidden[..])).concat(),
            _ => self.second.clone(),
        }
    }

    /// Each output's values on the tile's rows: probabilities, or standardised targets.
    pub(crate) fn predict(&mut self, weights: &[f32], tile: &Tile) -> impl Iterator<Item = &[f32]> {
        self.forward(weights, tile);
        dispatch!(self.level, simd => loss::predict(simd, self.shape.output, &mut self.outputs, tile));
        tile.columns(&self.outputs)
    }

    /// The loss, summed over the tile's rows.
    pub(crate) fn compute_loss(&mut self, weights: &[f32], tile: &Tile) -> f64 {
        self.forward(weights, tile);
        dispatch!(self.level, simd => loss::differentiate(simd, self.shape.output, &mut self.outputs, tile))
    }

    /// As [`Self::compute_loss`], and adds the gradient of that sum to `gradient`.
    pub(crate) fn add_gradient(
        &mut self,
        weights: &[f32],
        tile: &Tile,
        gradient: &mut [f32],
    ) -> f64 {
        let loss = self.compute_loss(weights, tile);
        self.backward(weights, tile, gradient);
        loss
    }

    /// Backpropagates the errors that [`Self::compute_loss`] left at the outputs.
    fn backward(&mut self, weights: &[f32], tile: &Tile, gradient: &mut [f32]) {
        let (shape, level, size) = (self.shape, self.level, GROUP_SIZE * self.shape.get_stride());
        let (gradient, tail) =
            gradient[..shape.count_weights()].split_at_mut(shape.get_tail_offset());
        if shape.hidden.depth() == 2 {
            let (outgoing_weights, biases) = tail.split_at_mut(tail.len() - shape.outputs);
            let outgoing = (&weights[shape.get_tail_offset()..], shape.outputs);
            dispatch!(level, simd => {
                add_dot_products(simd, tile.blocks, &self.second, &self.outputs, outgoing_weights, shape.outputs);
                add_totals(simd, tile, &self.outputs, biases);
                backpropagate(simd, tile.blocks, shape.activation, outgoing, &self.outputs, &mut self.second);
            });
        }
        let errors = if shape.hidden.depth() == 2 { &self.second } else { &self.outputs };
        let (neurons, biases) = gradient.split_at_mut(shape.get_next_bias_offset());
        let run = |(group, (weights, gradient)): (&mut NeuronGroup, (&[f32], &mut [f32]))| {
            dispatch!(level, simd => group.backward(simd, shape, weights, tile, errors, gradient));
        };
        if self.should_parallelise(tile) {
            self.groups
                .par_iter_mut()
                .zip(weights.par_chunks(size).zip(neurons.par_chunks_mut(size)))
                .for_each(run);
        } else {
            self.groups
                .iter_mut()
                .zip(weights.chunks(size).zip(neurons.chunks_mut(size)))
                .for_each(run);
        }
        dispatch!(level, simd => add_totals(simd, tile, errors, biases));
    }
}

/// Adds the sum of each column of `panel` to its entry of `totals`.
#[inline(always)]
fn add_totals<S: Simd>(simd: S, tile: &Tile, panel: &[Lanes], totals: &mut [f32]) {
    let ones = &tile.inputs[tile.inputs.len() - tile.blocks..];
    for (total, column) in totals.iter_mut().zip(panel.chunks(tile.blocks)) {
        *total += math::dot(simd, column, ones);
    }
}

impl NeuronGroup {
    #[inline(always)]
    fn forward<S: Simd>(
        &mut self,
        simd: S,
        shape: Shape,
        weights: &[f32],
        biases: &[f32],
        tile: &Tile,
    ) {
        let (stride, blocks) = (shape.get_stride(), tile.blocks);
        self.hidden.resize(weights.len() / stride * blocks, Lanes::ZERO);
        self.sums.resize(shape.get_next_width() * blocks, Lanes::ZERO);
        let incoming =
            StridedWeights { values: weights, to_stride: stride, from_stride: 1, biases: &[] };
        compute_weighted_sums(
            simd,
            blocks,
            incoming,
            &tile.inputs,
            &mut self.hidden,
            #[inline(always)]
            |sum, _| shape.activation.apply(sum),
        );
        let outgoing_weights = StridedWeights {
            values: &weights[shape.inputs + 1..],
            to_stride: 1,
            from_stride: stride,
            biases,
        };
        compute_weighted_sums(
            simd,
            blocks,
            outgoing_weights,
            &self.hidden,
            &mut self.sums,
            #[inline(always)]
            |sum, _| sum,
        );
    }

    #[inline(always)]
    fn backward<S: Simd>(
        &mut self,
        simd: S,
        shape: Shape,
        weights: &[f32],
        tile: &Tile,
        errors: &[Lanes],
        gradient: &mut [f32],
    ) {
        let (stride, blocks) = (shape.get_stride(), tile.blocks);
        add_dot_products(
            simd,
            blocks,
            &self.hidden,
            errors,
            &mut gradient[shape.inputs + 1..],
            stride,
        );
        let outgoing = (&weights[shape.inputs + 1..], stride);
        backpropagate(simd, blocks, shape.activation, outgoing, errors, &mut self.hidden);
        add_dot_products(simd, blocks, &self.hidden, &tile.inputs, gradient, stride);
    }
}

/// The sums over all rows of the products of one hidden `layer`'s outputs and a constant 1.
pub(crate) fn compute_hidden_products<'a>(
    network: &Network,
    layer: usize,
    tiles: impl Iterator<Item = &'a Tile>,
) -> Array2<f64> {
    let (mut evaluator, order) =
        (Evaluator::new(network.shape), network.layers().widths()[layer] + 1);
    let mut products = vec![0.0; order * order];
    for tile in tiles {
        evaluator.forward(&network.weights, tile);
        let mut panel = evaluator.copy_hidden(layer);
        panel.resize(order * tile.blocks, Lanes::ONE);
        for column in panel.chunks_mut(tile.blocks) {
            bytemuck::cast_slice_mut(column)[tile.rows..].fill(0.0f32);
        }
        dispatch!(evaluator.level, simd => add_dot_products(simd, tile.blocks, &panel, &panel, &mut products, order));
    }
    Array2::from_shape_fn((order, order), |(a, b)| products[a * order + b].into())
}
