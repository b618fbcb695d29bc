//! Exact derivatives of a model's outputs by its input columns, in `f64`.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, Array3, ArrayView2, s};
use rayon::prelude::*;

use crate::kernels::math::MAX_EXPONENT;
use crate::{Activation, Basis, Input, Link, Model, Output, Result, ScaledColumn};

/// Rows are differentiated in batches whose Jacobians have about this many entries in the widest
/// layer, so that they fit the L2 cache.
const BATCH_ENTRY_COUNT: usize = 16_384;

/// A [`Dense`](crate::Dense) layer in `f64`.
struct DoubleLayer {
    weights: Array2<f64>,
    biases: Array1<f64>,
}

impl DoubleLayer {
    /// Rows by neurons, for the previous layer's `values`.
    fn compute_sums(&self, values: &Array2<f64>) -> Array2<f64> {
        multiply_matrices(values.view(), self.weights.t()) + &self.biases
    }
}

/// The matrix product in row-major order, which `dot` does not guarantee.
fn multiply_matrices(left: ArrayView2<f64>, right: ArrayView2<f64>) -> Array2<f64> {
    let mut product = Array2::zeros((left.nrows(), right.ncols()));
    general_mat_mul(1.0, &left, &right, 0.0, &mut product);
    product
}

/// The rows of a row-major `matrix` as slices.
fn iter_rows_mut(matrix: &mut Array2<f64>) -> std::slice::ChunksMut<'_, f64> {
    let width = matrix.ncols();
    matrix.as_slice_mut().expect("the matrix is row-major").chunks_mut(width)
}

impl Model {
    /// Rows by outputs by features: the derivative of each target's value, or each class's
    /// probability, by each feature, in the table's units. `values` are as for
    /// [`Model::predict_values`].
    ///
    /// The derivative by a category or a missing value is NaN. That of a prediction that is clamped to
    /// its target's bound is 0. At a kink it is the derivative from the right.
    ///
    /// # Errors
    /// As [`Model::predict_values`].
    pub fn predict_gradient(&self, values: ArrayView2<f64>) -> Result<Array3<f64>> {
        self.schema().check_values(values)?;
        let layers = Vec::from_iter(self.network.dense().iter().map(|layer| DoubleLayer {
            weights: layer.weights.mapv(f64::from),
            biases: layer.biases.mapv(f64::from),
        }));
        let ((row_count, feature_count), output_count) = (values.dim(), self.network.shape.outputs);
        let max_width = layers.iter().map(|layer| layer.weights.ncols()).max().unwrap_or(1);
        let batch_size = BATCH_ENTRY_COUNT.div_ceil(output_count * max_width);
        let mut gradients = vec![0.0; row_count * output_count * feature_count];
        let batches = gradients.par_chunks_mut(batch_size * output_count * feature_count);
        batches.enumerate().for_each(|(index, gradients)| {
            let rows = index * batch_size..row_count.min((index + 1) * batch_size);
            self.differentiate_batch(&layers, values.slice(s![rows, ..]), gradients);
        });
        Ok(Array3::from_shape_vec((row_count, output_count, feature_count), gradients)
            .expect("allocated to this shape"))
    }

    /// Backpropagates from the outputs of `rows` to their features. `gradients` is zeroed, and is
    /// rows by outputs by features.
    fn differentiate_batch(
        &self,
        layers: &[DoubleLayer],
        rows: ArrayView2<f64>,
        gradients: &mut [f64],
    ) {
        let (encoder, output_count) = (&self.encoder, self.network.shape.outputs);
        let mut values = Array2::zeros((rows.nrows(), encoder.inputs.len()));
        let mut input_slopes = values.clone();
        let encoded = iter_rows_mut(&mut values).zip(iter_rows_mut(&mut input_slopes));
        for (row, (values, slopes)) in rows.outer_iter().zip(encoded) {
            for ((input, value), slope) in encoder.inputs.iter().zip(values).zip(slopes) {
                let column = &encoder.columns[input.column];
                (*value, *slope) = differentiate_input(input, column, row[column.feature]);
            }
        }

        let (output_layer, hidden_layers) = layers.split_last().expect("there is an output layer");
        let mut hidden_slopes = Vec::new();
        for layer in hidden_layers {
            values = layer.compute_sums(&values);
            hidden_slopes.push(values.map_mut(|value| {
                let slope;
                (*value, slope) = differentiate_activation(self.network.activation(), *value);
                slope
            }));
        }
        // The Jacobian has a row for each output of each row, and a column for each neuron.
        let mut jacobian = self.differentiate_outputs(output_layer, &values);
        for (layer, slopes) in hidden_layers.iter().zip(&mut hidden_slopes).rev() {
            let mut derivatives = iter_rows_mut(&mut jacobian);
            for slopes in iter_rows_mut(slopes) {
                for derivatives in derivatives.by_ref().take(output_count) {
                    derivatives.iter_mut().zip(&*slopes).for_each(|(it, slope)| *it *= slope);
                }
            }
            jacobian = multiply_matrices(jacobian.view(), layer.weights.view());
        }

        // A slope of NaN, as a missing value has, makes the derivatives by a category NaN.
        for (index, input) in encoder.inputs.iter().enumerate() {
            if self.schema().features[encoder.feature(input)].is_category() {
                input_slopes.column_mut(index).fill(f64::NAN);
            }
        }
        let features = Vec::from_iter(encoder.inputs.iter().map(|input| encoder.feature(input)));
        let mut outputs = gradients.chunks_mut(rows.ncols()).zip(iter_rows_mut(&mut jacobian));
        for slopes in iter_rows_mut(&mut input_slopes) {
            for (gradient, derivatives) in outputs.by_ref().take(output_count) {
                for ((&feature, slope), derivative) in
                    features.iter().zip(&*slopes).zip(derivatives)
                {
                    gradient[feature] += slope * *derivative;
                }
            }
        }
    }

    /// The derivatives of each row's decoded outputs by the last hidden layer's `values`.
    fn differentiate_outputs(&self, layer: &DoubleLayer, values: &Array2<f64>) -> Array2<f64> {
        let (output_count, width) = layer.weights.dim();
        let weights = layer.weights.as_slice().expect("the weights are row-major");
        let mut jacobian = Vec::with_capacity(values.nrows() * weights.len());
        let (mut factors, mut mean) = (vec![0.0; output_count], vec![0.0; width]);
        let mut probabilities = vec![0.0; output_count];
        for sums in iter_rows_mut(&mut layer.compute_sums(values)) {
            if self.encoder.targets.is_some() {
                for (target, factor) in factors.iter_mut().enumerate() {
                    *factor = self.differentiate_target(target, sums[target]);
                }
            } else {
                self.differentiate_scores(sums, &mut probabilities, &mut factors);
                // Normalising subtracts the mean gradient of the log scores, by probability.
                mean.fill(0.0);
                for (weights, factor) in weights.chunks(width).zip(&factors) {
                    mean.iter_mut()
                        .zip(weights)
                        .for_each(|(mean, weight)| *mean += factor * weight);
                }
            }
            for ((weights, factor), probability) in
                weights.chunks(width).zip(&factors).zip(&probabilities)
            {
                let terms = weights.iter().zip(&mean);
                jacobian.extend(terms.map(|(weight, mean)| factor * weight - probability * mean));
            }
        }
        Array2::from_shape_vec((values.nrows() * output_count, width), jacobian)
            .expect("filled to this shape")
    }

    /// Sets the `probabilities` for one row's `sums`: each class's score over the total. Each of
    /// `factors` is the probability times the derivative of the log score by its sum.
    fn differentiate_scores(&self, sums: &[f64], probabilities: &mut [f64], factors: &mut [f64]) {
        let maximum = sums.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for ((score, log_slope), &sum) in probabilities.iter_mut().zip(&mut *factors).zip(sums) {
            (*score, *log_slope) = match self.network.output() {
                Output::Logistic => (compute_logistic(sum), compute_logistic(-sum)),
                _ => ((sum - maximum).exp(), 1.0),
            };
        }
        let total = probabilities.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        for (probability, factor) in probabilities.iter_mut().zip(factors) {
            *probability /= total;
            *factor *= *probability;
        }
    }

    /// The derivative of the decoded value of the regression `target` by its `sum`.
    fn differentiate_target(&self, target: usize, sum: f64) -> f64 {
        let scaler = self.encoder.targets().expect("regression has a target scaler");
        let (transform, scale) = (self.encoder.transforms[target], scaler.scales()[target]);
        let gain = f64::from(transform.gain);
        let argument = sum * gain + f64::from(transform.offset);
        let (value, slope) = match transform.link {
            Link::Identity => (argument, 1.0),
            Link::Log => {
                let limit = f64::from(MAX_EXPONENT);
                let value = argument.min(limit).exp();
                (value, if argument < limit { value } else { 0.0 })
            }
            Link::Logit => differentiate_activation(Activation::Logistic, argument),
        };
        let (minimum, maximum) = transform.get_bounds();
        let is_within_bounds =
            (minimum..=maximum).contains(&(value * scale + scaler.means()[target]));
        if is_within_bounds { slope * gain * scale } else { 0.0 }
    }
}

fn compute_logistic(sum: f64) -> f64 {
    (1.0 + (-sum).exp()).recip()
}

/// A neuron's output, and its derivative by `sum`.
fn differentiate_activation(activation: Activation, sum: f64) -> (f64, f64) {
    match activation {
        Activation::Logistic => {
            let value = compute_logistic(sum);
            (value, value * (1.0 - value))
        }
        // One exponential takes a fraction of the time of `f64::tanh`.
        Activation::Tanh => {
            let half = compute_logistic(2.0 * sum);
            (2.0 * half - 1.0, 4.0 * half * (1.0 - half))
        }
        Activation::Relu => (sum.max(0.0), f64::from(sum >= 0.0)),
        Activation::Identity => (sum, 1.0),
    }
}

/// An `input` for its `column`'s raw `value`, and its derivative by that value. The derivative
/// by a missing value is NaN.
fn differentiate_input(input: &Input, column: &ScaledColumn, value: f64) -> (f64, f64) {
    if value.is_nan() || column.sentinel == Some(value) {
        return (input.encode_missing().into(), f64::NAN);
    }
    let (unclamped, max_z) = (column.compute_z(value), f64::from(Basis::MAX_Z));
    let z = unclamped.clamp(-max_z, max_z);
    let log_slope = column.logarithm.map_or(1.0, |it| (it.knee + value.abs()).recip());
    let z_slope = f64::from(z == unclamped) * log_slope / column.scale;
    let (basis, slope) = match input.basis {
        Basis::Linear => (z, 1.0),
        Basis::Clipped { limit } => {
            let clamped = z.clamp((-limit).into(), limit.into());
            let damping = (1.0 + (z - clamped).abs() / f64::from(Basis::TAIL)).recip();
            (clamped + (z - clamped) * damping, damping * damping)
        }
        // A knot is a training value rounded to `f32`, so the comparison is in `f32` too.
        Basis::Piece { low, high } => {
            (z.clamp(low.into(), high.into()), f64::from((low..high).contains(&(z as f32))))
        }
        Basis::Category { index } => (f64::from(z == index as f64), 0.0),
        Basis::Missing => (0.0, 0.0),
        Basis::Cycle { frequency, phase } => {
            let offset = (z * f64::from(frequency) + f64::from(phase)).rem_euclid(1.0) - 0.5;
            (offset.abs(), offset.signum() * f64::from(frequency))
        }
    };
    let factor = f64::from(input.factor);
    ((basis - f64::from(input.mean)) * factor, slope * z_slope * factor)
}
