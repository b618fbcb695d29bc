//! Weight decay and the group lasso, as a decay factor for each weight.

use crate::Penalty;
use crate::kernels::math::{Lanes, as_scalars, pack_vectors};
use crate::shape::Shape;

/// Smooths the group lasso's kink at zero, which would stall a gradient method.
const SMOOTHING: f32 = 0.03;

/// A [`Penalty`] for one shape of network, divided by the number of rows.
pub(super) struct Decays {
    shape: Shape,
    input_decay: f32,
    lasso: f32,
    /// The penalty's gradient is each weight times its entry here.
    pub(super) factors: Vec<Lanes>,
    /// A buffer for each input's squared norm, and then its factor.
    inputs: Vec<f32>,
}

impl Decays {
    pub(super) fn new(shape: Shape, penalty: Penalty, rows: usize) -> Self {
        let [input_decay, output_decay, lasso] =
            [penalty.weight_decay, penalty.output_decay, penalty.group_lasso]
                .map(|strength| strength as f32 / rows as f32);
        let neuron = [
            vec![input_decay; shape.inputs],
            vec![0.0],
            vec![output_decay; shape.get_next_width()],
        ]
        .concat();
        let mut factors = neuron.repeat(shape.hidden.first());
        factors.resize(shape.get_tail_offset(), 0.0);
        factors.extend(vec![output_decay; shape.hidden.second().unwrap_or(0) * shape.outputs]);
        factors.resize(shape.count_weights(), 0.0);
        Self {
            shape,
            input_decay,
            lasso,
            factors: pack_vectors(&factors),
            inputs: vec![0.0; shape.inputs],
        }
    }

    /// Whether the factors must be recomputed when the weights change.
    pub(super) fn depends_on_weights(&self) -> bool {
        self.lasso > 0.0
    }

    /// Recomputes the factors for `weights`, and returns the penalty.
    #[inline(always)]
    pub(super) fn update(&mut self, weights: &[Lanes]) -> f64 {
        let (stride, end) = (self.shape.get_stride(), self.shape.get_next_bias_offset());
        // What the lasso adds beyond half of each factor times its weight squared.
        let mut lasso_excess = 0.0;
        if self.depends_on_weights() {
            self.inputs.fill(0.0);
            for neuron in as_scalars(weights)[..end].chunks(stride) {
                self.inputs
                    .iter_mut()
                    .zip(neuron)
                    .for_each(|(sum, weight)| *sum += weight * weight);
            }
            for input in &mut self.inputs {
                let norm = (*input + SMOOTHING * SMOOTHING).sqrt();
                lasso_excess += self.lasso * (norm - SMOOTHING - 0.5 * *input / norm);
                *input = self.input_decay + self.lasso / norm;
            }
            for neuron in
                bytemuck::cast_slice_mut::<_, f32>(&mut self.factors)[..end].chunks_mut(stride)
            {
                neuron[..self.inputs.len()].copy_from_slice(&self.inputs);
            }
        }
        let mut sums = Lanes::ZERO.0;
        for (weights, factors) in weights.iter().zip(&self.factors) {
            for ((sum, weight), factor) in sums.iter_mut().zip(weights.0).zip(factors.0) {
                *sum += factor * weight * weight;
            }
        }
        f64::from(0.5 * sums.iter().sum::<f32>() + lasso_excess)
    }
}
