//! An approximate inverse Hessian of the objective, as the initial matrix of L-BFGS.
//!
//! As in K-FAC (Martens and Grosse 2015), a layer's curvature is taken to be the Kronecker product
//! of the moments of its inputs and of its errors. The penalty spoils that form, so it enters the
//! diagonal exactly and the two sides' correlations roughly.

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::DenseSolveCore;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

use super::objective::Objective;
use crate::Output;
use crate::kernels::math::{Lanes, as_scalars};
use crate::kernels::moments::{self, Moments};

/// The moments of the layers come from about this many tiles of rows.
const SAMPLE_TILE_COUNT: usize = 4;

/// The fraction by which each input's mean square is raised. The approximation is coarse, so it
/// must not assume a very low curvature in any direction.
const INPUT_DAMPING: f32 = 0.05;
/// The same where the inputs are hidden neurons. With less, correlated neurons get large weights
/// that cancel, and training stalls before they decorrelate.
const HIDDEN_DAMPING: f32 = 0.5;
/// The damping of each error's mean square, as a fraction of their mean.
const ERROR_DAMPING: f32 = 0.1;

/// The minimum curvature, for a weight that neither the data nor the penalty constrain.
const MIN_CURVATURE: f32 = 1e-12;

pub(super) struct Preconditioner {
    layers: Vec<KroneckerLayer>,
}

/// One layer's weights and biases, as a matrix whose columns lie in runs among the network's.
struct KroneckerLayer {
    /// The offset of each column among the network's weights.
    starts: Vec<usize>,
    /// One over the root of each weight's own curvature.
    scales: Mat<f32>,
    /// The blocks of the inverse correlations: between the rows, and between the columns.
    inverses: [Vec<Mat<f32>>; 2],
    buffers: [Mat<f32>; 2],
}

impl Preconditioner {
    /// The approximation at `weights`, given the moments of the network's `inputs`.
    pub(super) fn new(objective: &Objective, inputs: &Moments, weights: &[Lanes]) -> Self {
        let Objective { shape, tiles, .. } = *objective;
        let sampled_tiles = tiles.iter().step_by(tiles.len().div_ceil(SAMPLE_TILE_COUNT));
        let (values, errors) =
            moments::compute_layer_moments(shape, as_scalars(weights), sampled_tiles);
        // Squared errors measure the curvature of a log-likelihood, which a squared loss is only
        // once it is divided by the noise's variance.
        let noise = match shape.output {
            Output::Softmax => 1.0,
            _ => compute_mean(&errors[errors.len() - 1].compute_mean_squares()).max(MIN_CURVATURE),
        };
        let decays = as_scalars(&objective.decays.factors);
        let sides = [inputs].into_iter().chain(&values).zip(&errors).enumerate();
        let build_layer = |(index, (inputs, errors))| {
            KroneckerLayer::new(
                shape.list_run_offsets(index),
                index == 0,
                decays,
                inputs,
                (errors, noise),
            )
        };
        Self { layers: sides.map(build_layer).collect() }
    }

    /// Multiplies `vector`, which has an entry for each weight, by the inverse Hessian.
    #[inline(always)]
    pub(super) fn apply(&mut self, vector: &mut [Lanes]) {
        let vector: &mut [f32] = bytemuck::cast_slice_mut(vector);
        for KroneckerLayer { starts, scales, inverses, buffers: [scaled, intermediate] } in
            &mut self.layers
        {
            for (column, &start) in starts.iter().enumerate() {
                let to = scaled.col_as_slice_mut(column);
                multiply_elementwise(to, &vector[start..], scales.col_as_slice(column));
            }
            multiply_blocks(intermediate.as_mut(), &inverses[0], scaled.as_ref());
            multiply_blocks(
                scaled.as_mut().transpose_mut(),
                &inverses[1],
                intermediate.transpose(),
            );
            for (column, &start) in starts.iter().enumerate() {
                let from = scaled.col_as_slice(column);
                multiply_elementwise(&mut vector[start..], from, scales.col_as_slice(column));
            }
        }
    }
}

impl KroneckerLayer {
    /// A column of the first layer is one neuron's inputs, and of a later one, one input's neurons.
    fn new(
        starts: Vec<usize>,
        is_first: bool,
        decays: &[f32],
        inputs: &Moments,
        (errors, noise): (&Moments, f32),
    ) -> Self {
        let (input_squares, error_squares) =
            (inputs.compute_mean_squares(), errors.compute_mean_squares());
        let mean_error_square = (compute_mean(&error_squares) / noise).max(MIN_CURVATURE);
        let damping = if is_first { INPUT_DAMPING } else { HIDDEN_DAMPING };
        // All weights from one input have the same decay.
        let ridges = Vec::from_iter(input_squares.iter().enumerate().map(|(input, square)| {
            let decay = decays[if is_first { input } else { starts[input] }];
            decay + damping * mean_error_square * square + MIN_CURVATURE
        }));
        // The equivalent ridge of the errors' factor: a harmonic mean, so the weakest ridges dominate.
        let non_bias = input_squares.iter().zip(&ridges).take(ridges.len() - 1);
        let (total, weighted) =
            non_bias.fold((0.0, MIN_CURVATURE), |(total, weighted), (square, ridge)| {
                (total + square, weighted + square * square / ridge)
            });
        let mut inverses = [
            invert_correlations(inputs, mean_error_square, |input| ridges[input]),
            invert_correlations(errors, noise.recip(), |_| {
                ERROR_DAMPING * mean_error_square + total / weighted
            }),
        ];
        let mut scales = Mat::from_fn(ridges.len(), error_squares.len(), |input, neuron| {
            let error = error_squares[neuron] / noise + ERROR_DAMPING * mean_error_square;
            (input_squares[input] * error + ridges[input]).sqrt().recip()
        });
        if !is_first {
            scales = scales.transpose().to_owned();
            inverses.reverse();
        }
        Self { starts, inverses, buffers: [scales.clone(), scales.clone()], scales }
    }
}

fn compute_mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

/// Each block of `factor` times the mean `moments` plus a `ridge`: scaled to a unit diagonal, and
/// inverted. A block that has overflowed counts as uncorrelated.
fn invert_correlations(
    moments: &Moments,
    factor: f32,
    ridge: impl Fn(usize) -> f32,
) -> Vec<Mat<f32>> {
    let (block, factor) = (moments.block, factor / moments.rows as f32);
    let invert = |(index, sums): (usize, &[f32])| {
        let order = sums.len() / block;
        let scales = Vec::from_iter(
            (0..order)
                .map(|i| (factor * sums[i * block + i] + ridge(index * block + i)).sqrt().recip()),
        );
        let correlations = Mat::from_fn(order, order, |i, j| {
            if i == j { 1.0 } else { factor * sums[j * block + i] * scales[i] * scales[j] }
        });
        correlations
            .llt(Side::Lower)
            .map_or(Mat::identity(order, order), |cholesky| cholesky.inverse())
    };
    moments.sums.chunks(block * block).enumerate().map(invert).collect()
}

#[inline(always)]
fn multiply_elementwise(to: &mut [f32], from: &[f32], factors: &[f32]) {
    to.iter_mut().zip(from).zip(factors).for_each(|((to, from), factor)| *to = from * factor);
}

/// Sets `to` to the block-diagonal matrix of `blocks` times `from`.
fn multiply_blocks(mut to: MatMut<f32>, blocks: &[Mat<f32>], from: MatRef<f32>) {
    let mut first = 0;
    for block in blocks {
        let (to, from) =
            (to.as_mut().subrows_mut(first, block.nrows()), from.subrows(first, block.nrows()));
        matmul(to, Accum::Replace, block, from, 1.0, Par::Seq);
        first += block.nrows();
    }
}
