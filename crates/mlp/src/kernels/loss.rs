//! The output layer: from sums to predictions, or to the loss and its gradient.

use fearless_simd::{f32x16, prelude::*};

use super::math::{Lanes, exp, ln, logistic};
use super::{Tile, regression};
use crate::Output;

/// Replaces the outputs' sums by probabilities that add up to 1, or by regression's values.
#[inline(always)]
pub(super) fn predict<S: Simd>(simd: S, output: Output, sums: &mut [Lanes], tile: &Tile) {
    if output == Output::Linear {
        return regression::predict(simd, sums, tile);
    }
    let blocks = tile.blocks;
    for block in 0..blocks {
        let mut total = Lanes::ZERO.load(simd);
        if output == Output::Softmax {
            total = exponentiate(simd, &mut sums[block..], blocks).1;
        } else {
            for sum in sums[block..].iter_mut().step_by(blocks) {
                sum.store(logistic(sum.load(simd)));
                total += sum.load(simd);
            }
        }
        for value in sums[block..].iter_mut().step_by(blocks) {
            value.store(value.load(simd) / total);
        }
    }
}

/// Replaces every `step`-th sum by exp(sum − maximum). Returns that maximum, and the total of the
/// exponentials.
#[inline(always)]
fn exponentiate<S: Simd>(simd: S, sums: &mut [Lanes], step: usize) -> (f32x16<S>, f32x16<S>) {
    let (mut maximum, mut total) = (sums[0].load(simd), Lanes::ZERO.load(simd));
    for sum in sums.iter().step_by(step) {
        maximum = maximum.max(sum.load(simd));
    }
    for sum in sums.iter_mut().step_by(step) {
        let power = exp(sum.load(simd) - maximum);
        sum.store(power);
        total += power;
    }
    (maximum, total)
}

/// The error of one output with squared loss, and the gradient of its sum. `target` is the label,
/// or the target value of a linear output.
#[inline(always)]
pub(crate) fn compute_squared_error<S: Simd>(
    output: Output,
    index: usize,
    sum: f32x16<S>,
    target: f32x16<S>,
) -> (f32x16<S>, f32x16<S>) {
    if output == Output::Linear {
        return (sum - target, sum - target);
    }
    let value = logistic(sum);
    let error = target.simd_eq(index as f32).select(value - 1.0, value);
    (error, crate::Activation::Logistic.backpropagate(value, error))
}

/// Replaces the outputs' sums by their gradients, and returns the tile's loss.
#[inline(always)]
pub(super) fn differentiate<S: Simd>(
    simd: S,
    output: Output,
    sums: &mut [Lanes],
    tile: &Tile,
) -> f64 {
    if output == Output::Linear {
        return regression::differentiate(simd, sums, tile);
    }
    let (blocks, zero) = (tile.blocks, Lanes::ZERO.load(simd));
    let (targets, weights) = tile.targets.split_at(tile.targets.len() - blocks);
    let mut total_loss = zero;
    for (block, weight) in weights.iter().enumerate() {
        let (sums, weight, label) =
            (&mut sums[block..], weight.load(simd), targets[block].load(simd));
        let mut loss = zero;
        if output == Output::Softmax {
            let mut label_sum = zero;
            for (class, sum) in sums.iter().step_by(blocks).enumerate() {
                label_sum = label.simd_eq(class as f32).select(sum.load(simd), label_sum);
            }
            let (maximum, total) = exponentiate(simd, sums, blocks);
            loss = ln(total) + (maximum - label_sum);
            let scale = weight / total;
            for (class, power) in sums.iter_mut().step_by(blocks).enumerate() {
                power.store(
                    power.load(simd) * scale - label.simd_eq(class as f32).select(weight, zero),
                );
            }
        } else {
            for (index, sum) in sums.iter_mut().step_by(blocks).enumerate() {
                let (error, gradient) = compute_squared_error(output, index, sum.load(simd), label);
                loss = (error * 0.5).mul_add(error, loss);
                sum.store(gradient * weight);
            }
        }
        total_loss = loss.mul_add(weight, total_loss);
    }
    total_loss.reduce_sum().into()
}
