//! The Gauss–Newton matrix JᵀJ of a regression network, where J holds each row's derivative of
//! each output by each weight.

use fearless_simd::{Simd, dispatch, prelude::*};

use super::math::Lanes;
use super::products::{add_dot_products, backpropagate};
use super::regression::TargetLoss;
use super::{Evaluator, Tile};
use crate::shape::Shape;

/// Rows of the matrix that are summed together: a multiple of the kernel's three or four.
const BAND_ROW_COUNT: usize = 12;

/// JᵀJ summed over the weighted rows of `tiles`, row by row. Only the upper triangle is complete.
pub(crate) fn compute_gauss_newton_matrix<'a>(
    shape: Shape,
    weights: &[f32],
    tiles: impl Iterator<Item = &'a Tile>,
) -> Vec<f32> {
    let (mut evaluator, order) = (Evaluator::new(shape), shape.count_weights());
    let (mut matrix, mut jacobian) = (vec![0.0; order * order], Vec::new());
    for tile in tiles {
        evaluator.forward(weights, tile);
        let blocks = tile.blocks;
        jacobian.resize(order * blocks, Lanes::ZERO);
        for output in 0..shape.outputs {
            dispatch!(evaluator.level, simd => fill_jacobian(simd, &evaluator, weights, tile, output, &mut jacobian));
            dispatch!(evaluator.level, simd => {
                for first in (0..order).step_by(BAND_ROW_COUNT) {
                    let remaining = &jacobian[first * blocks..];
                    let band = &remaining[..remaining.len().min(BAND_ROW_COUNT * blocks)];
                    add_dot_products(simd, blocks, band, remaining, &mut matrix[first * order + first..], order);
                }
            });
        }
    }
    matrix
}

/// Fills `jacobian` with a column for each weight, by backpropagating from one `output`.
#[inline(always)]
fn fill_jacobian<S: Simd>(
    simd: S,
    evaluator: &Evaluator,
    weights: &[f32],
    tile: &Tile,
    output: usize,
    jacobian: &mut [Lanes],
) {
    let (shape, blocks) = (evaluator.shape, tile.blocks);
    // The root of each row's weighted curvature.
    let mut output_errors = vec![Lanes::ZERO; shape.outputs * blocks];
    let target_loss = TargetLoss::new(tile, output);
    for (index, weight) in (output * blocks..).zip(tile.weights()) {
        let (sum, target) = (evaluator.outputs[index].load(simd), tile.targets[index].load(simd));
        let curvature = target_loss.compute_curvature(simd, sum, target);
        output_errors[index].store((curvature * weight.load(simd)).sqrt());
    }
    let (neurons, remaining) = jacobian.split_at_mut(shape.get_next_bias_offset() * blocks);
    let (next_errors, tail) = remaining.split_at_mut(shape.get_next_width() * blocks);
    if tail.is_empty() {
        next_errors.copy_from_slice(&output_errors);
    } else {
        next_errors.copy_from_slice(&evaluator.second);
        let outgoing = (&weights[shape.get_tail_offset()..], shape.outputs);
        backpropagate(simd, blocks, shape.activation, outgoing, &output_errors, next_errors);
        let mut columns = tail.chunks_mut(output_errors.len());
        for (value, columns) in evaluator.second.chunks(blocks).zip(&mut columns) {
            multiply_columns(simd, columns, &output_errors, value);
        }
        columns.for_each(|biases| biases.copy_from_slice(&output_errors));
    }
    let values = evaluator.copy_hidden(0);
    let mut first_errors = values.clone();
    let outgoing = (&weights[shape.inputs + 1..], shape.get_stride());
    backpropagate(simd, blocks, shape.activation, outgoing, next_errors, &mut first_errors);
    let neurons = neurons.chunks_mut(shape.get_stride() * blocks);
    for (columns, (slope, value)) in
        neurons.zip(first_errors.chunks(blocks).zip(values.chunks(blocks)))
    {
        let (incoming_columns, outgoing_columns) = columns.split_at_mut(tile.inputs.len());
        multiply_columns(simd, incoming_columns, &tile.inputs, slope);
        multiply_columns(simd, outgoing_columns, next_errors, value);
    }
}

/// Sets each column of `to` to that of `from` times the column `factors`.
#[inline(always)]
fn multiply_columns<S: Simd>(simd: S, to: &mut [Lanes], from: &[Lanes], factors: &[Lanes]) {
    for (to, from) in to.chunks_mut(factors.len()).zip(from.chunks(factors.len())) {
        for ((to, from), factor) in to.iter_mut().zip(from).zip(factors) {
            to.store(from.load(simd) * factor.load(simd));
        }
    }
}
