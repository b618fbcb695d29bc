//! Rounding a layer's weights to integers.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis, s};

use super::array::ConstantArray;
use super::precision::{Precision, compute_power};

/// Passes of coordinate descent over each neuron's rounded weights.
const PASS_COUNT: usize = 3;

/// Rounding and fine-tuning move a weight by at most this.
const MAX_WEIGHT_CHANGE: f64 = 1.5;

/// The fraction of a sum's range that is left for the correction of its bias.
const BIAS_MARGIN: f64 = 1.0 / 32.0;

/// A layer whose sums cannot overflow.
pub(crate) struct FixedLayer {
    /// Neurons by the values that feed them, with the biases in a last column.
    pub(crate) weights: Array2<i32>,
    /// Each bias is shifted left by this.
    pub(crate) bias_shift: u32,
    /// The right shift that takes a sum to the unit of the next step.
    pub(crate) shift: u32,
    /// If it is not empty, each sum is first shifted by `factor_shift` and multiplied by its factor.
    pub(crate) factors: ConstantArray,
    pub(crate) factor_shift: u32,
    /// The largest magnitude of each neuron's sum.
    pub(super) max_sums: Array1<f64>,
}

/// The integer values that feed a layer and its exact sums, each with a row for each tuning row.
#[derive(Clone, Copy)]
pub(super) struct TuningRows<'a> {
    pub(super) values: ArrayView2<'a, i64>,
    pub(super) sums: ArrayView2<'a, f64>,
}

/// A layer with real weights that reads integer values.
pub(super) struct RealLayer {
    weights: Array2<f64>,
    biases: Array1<f64>,
    /// The largest magnitude of each value.
    max_values: Array1<f64>,
    max_weight: f64,
    max_sum: f64,
}

impl RealLayer {
    /// `ranges` has the integer that represents 1, and the largest magnitude, of each value. Each
    /// sum must fit `sum_bits`, sign included.
    pub(super) fn new(
        layer: &Array2<f64>,
        ranges: &[(f64, f64)],
        precision: Precision,
        sum_bits: u32,
    ) -> Self {
        let (ones, max_values): (Vec<f64>, Vec<f64>) = ranges.iter().copied().unzip();
        Self {
            weights: &layer.slice(s![.., ..-1]) / &Array1::from(ones),
            biases: layer.slice(s![.., -1]).to_owned(),
            max_values: max_values.into(),
            max_weight: compute_power(precision.weight_bits - 1) - 1.0,
            max_sum: compute_power(sum_bits - 1),
        }
    }

    /// For each neuron, the largest factor at which its weights fit and its sum cannot overflow.
    /// It is not positive if there is none.
    pub(super) fn find_max_scales(&self) -> Array1<f64> {
        let available_range =
            self.max_sum * (1.0 - BIAS_MARGIN) - MAX_WEIGHT_CHANGE * self.max_values.sum();
        let find_max_scale = |(weights, bias): (ArrayView1<f64>, &f64)| {
            let total = weights.abs().dot(&self.max_values) + bias.abs();
            let largest = weights.fold(0.0, |largest, weight| weight.abs().max(largest));
            (self.max_weight / largest).min(available_range / total).min(f32::MAX.into())
        };
        self.weights.outer_iter().zip(&self.biases).map(find_max_scale).collect()
    }

    /// Multiplies each neuron by its entry of `scales`, and rounds it. With `tuning` rows, the
    /// roundings compensate for each other and for the errors of earlier steps. `None` if a sum could
    /// overflow.
    pub(super) fn round(
        &self,
        scales: ArrayView1<f64>,
        shift: u32,
        tuning: Option<TuningRows>,
    ) -> Option<FixedLayer> {
        let mut weights = &self.weights * &scales.insert_axis(Axis(1));
        let mut biases = &self.biases * &scales;
        if let Some(TuningRows { values, sums }) = tuning {
            let values = values.mapv(|value| value as f64);
            let means = values.mean_axis(Axis(0))?;
            let centred = (values - &means).t().as_standard_layout().into_owned();
            let squares = centred.pow2().sum_axis(Axis(1));
            for (neuron, mut weights) in weights.outer_iter_mut().enumerate() {
                let sums = &sums.column(neuron) * scales[neuron];
                self.tune_neuron(weights.view_mut(), &centred, &squares, &sums);
                biases[neuron] = sums.mean()? - weights.dot(&means);
            }
        }
        let largest = biases.fold(1.0, |largest, bias| bias.abs().max(largest));
        let bias_shift = (largest / self.max_weight).log2().ceil().max(0.0) as u32;
        let (weights, biases) = (weights.round(), (biases / compute_power(bias_shift)).round());
        let max_sums =
            weights.abs().dot(&self.max_values) + biases.abs() * compute_power(bias_shift);
        let weights = ndarray::concatenate![Axis(1), weights, biases.insert_axis(Axis(1))];
        let weights = weights.mapv(|weight| weight as i32);
        max_sums.iter().all(|&sum| sum < self.max_sum).then_some(FixedLayer {
            weights,
            bias_shift,
            shift,
            factors: ConstantArray::new("", []),
            factor_shift: 0,
            max_sums,
        })
    }

    /// Rounds one weight at a time to the integer that best restores the exact `sums`. `centred` has
    /// a row for each value, and `squares` the squared norms of those rows.
    fn tune_neuron(
        &self,
        mut weights: ArrayViewMut1<f64>,
        centred: &Array2<f64>,
        squares: &Array1<f64>,
        sums: &Array1<f64>,
    ) {
        let exact = weights.to_owned();
        let mut residuals = sums - &exact.dot(centred);
        // A ridge towards the exact weights, which grows with the number of weights for each row.
        let ridge = squares.sum() / sums.len() as f64 + 1.0;
        for _ in 0..PASS_COUNT {
            for (index, values) in centred.outer_iter().enumerate() {
                let (current, nearest) = (weights[index], exact[index].round());
                let gradient = values.dot(&residuals) + ridge * (exact[index] - current);
                let best = (current + gradient / (squares[index] + ridge)).round();
                weights[index] = best
                    .clamp(nearest - 1.0, nearest + 1.0)
                    .clamp(-self.max_weight, self.max_weight);
                if weights[index] != current {
                    residuals.scaled_add(current - weights[index], &values);
                }
            }
        }
    }
}
