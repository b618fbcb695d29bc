//! The arithmetic of templates/fixed.h, bit for bit, so that an export can measure its own
//! distance without a C compiler. The tests compare the two.

use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut1};
use neurosize_mlp::Link;

use super::targets::{MAX_POWER, TargetConstants};
use super::units::MISSING;
use super::weights::FixedLayer;
use super::{FixedNetwork, PROBABILITY_BITS, Precision};
use crate::formula::MAX_EXPONENT;
use crate::plan::{Curve, OutputKind};

impl Precision {
    /// `dividend` / `divisor` as a value, for `dividend` ≤ `divisor`. An exact quotient is 1 lower.
    fn divide(self, dividend: i64, divisor: i64) -> i64 {
        ((dividend << self.get_value_bits()) - 1).max(0) / divisor
    }

    /// eˣ − 1 for x ≥ 0.
    fn compute_expm1(self, x: i64) -> i64 {
        let square_shift = self.get_square_shift();
        let last_shift = self.get_exponent_bits() + 2 - 2 * square_shift;
        let shifts = (last_shift..last_shift + self.get_doubling_count()).rev();
        shifts.fold(x.min(self.get_max_exponent()), |x, shift| {
            let high = (x >> square_shift).unsigned_abs();
            x + ((high * (high + 2)) >> shift) as i64
        })
    }

    /// tanh(x / 2) if `is_neuron`, and otherwise the smooth clipping of a term.
    fn squash(self, x: i64, is_neuron: bool) -> i64 {
        let one = 1 << self.get_value_bits();
        let sign = x >> 63;
        let divisor = match x ^ sign {
            magnitude if is_neuron => self.compute_expm1(magnitude) + one / 4,
            magnitude if magnitude < one / 2 => return x,
            magnitude => magnitude,
        };
        (one - 1 - self.divide(one / 4, divisor)) ^ sign
    }

    /// 1 / (1 + e⁻ˣ), as a value.
    fn compute_logistic(self, x: i64) -> i64 {
        ((1 << self.get_value_bits()) + self.squash(x, true)) >> 1
    }

    /// e⁻ˣ as a value, for x ≥ 0.
    fn compute_exp_negative(self, x: i64) -> i64 {
        let one = 1 << self.get_exponent_bits();
        if x < self.get_max_exponent() { self.divide(one, one + self.compute_expm1(x)) } else { 0 }
    }

    /// log₂ x, and 0 for 0.
    fn compute_log2(self, x: i64) -> i64 {
        let Some(exponent) = x.checked_ilog2() else { return 0 };
        let top_bit = self.sum_bits - 1;
        let (mut result, mut x) = (i64::from(exponent), x.unsigned_abs() << (top_bit - exponent));
        for _ in 0..self.get_logarithm_bits() {
            x = (x >> (self.sum_bits / 2)).pow(2);
            result = 2 * result + (x >> top_bit) as i64;
            x <<= 1 - (x >> top_bit);
        }
        result
    }
}

impl FixedLayer {
    /// Rows by neurons, after the layer's shift.
    fn compute_sums(&self, values: &Array2<i64>) -> Array2<i64> {
        let weights = Vec::from_iter(self.weights.iter().copied());
        let mut sums = Array2::zeros((values.nrows(), self.weights.nrows()));
        for (values, mut sums) in values.outer_iter().zip(sums.outer_iter_mut()) {
            let values = Vec::from_iter(values.iter().map(|&value| value as i32));
            for (neuron, weights) in weights.chunks(values.len() + 1).enumerate() {
                let products =
                    weights.iter().zip(&values).map(|(&w, &x)| i64::from(w) * i64::from(x));
                let bias = i64::from(weights[values.len()]) << self.bias_shift;
                let sum = (bias + products.sum::<i64>()) >> self.factor_shift;
                sums[neuron] = (sum * self.factors.values.get(neuron).unwrap_or(&1)) >> self.shift;
            }
        }
        sums
    }
}

impl FixedNetwork<'_> {
    /// The outputs of the header's `net_predict` for `rows`.
    pub(super) fn predict(&self, rows: ArrayView2<f64>) -> Array2<f64> {
        let (last, hidden) = self.layers.split_last().expect("a network has an output layer");
        let terms = self.compute_terms(rows);
        let values = hidden.iter().fold(terms, |values, layer| self.compute_hidden(layer, &values));
        let (sums, units) = (last.compute_sums(&values), self.get_output_units());
        let mut outputs = Array2::zeros((rows.nrows(), units.len()));
        for (sums, outputs) in sums.outer_iter().zip(outputs.outer_iter_mut()) {
            match &self.targets {
                Some(targets) => self.decode_targets(targets, sums, outputs),
                None => self.compute_probabilities(sums, outputs),
            }
        }
        let is_f32 = !self.plan.layout.outputs_need_f64;
        Array2::from_shape_fn(outputs.dim(), |index| units[index.1].decode(outputs[index], is_f32))
    }

    pub(super) fn compute_hidden(&self, layer: &FixedLayer, values: &Array2<i64>) -> Array2<i64> {
        layer.compute_sums(values).mapv_into(|sum| match sum {
            _ if self.plan.has_tanh() => self.precision.squash(sum, true),
            _ if self.plan.has_relu() => sum.max(0),
            _ => sum,
        })
    }

    pub(super) fn compute_terms(&self, rows: ArrayView2<f64>) -> Array2<i64> {
        let (plan, is_f32) = (self.plan, !self.plan.takes_f64());
        let first_indices = [Curve::Cycle, Curve::Piece].map(|it| plan.find_terms(it, it).start);
        let first_logarithm = plan.find_logarithms().start;
        Array2::from_shape_fn((rows.nrows(), plan.terms.len()), |(row, index)| {
            let term = &plan.terms[index];
            let (unit, value) = (self.terms.input_units[term.source], rows[[row, term.source]]);
            let x = unit.encode(value, is_f32);
            let is_sentinel = |sentinel| sentinel == value || unit.encode(sentinel, false) == x;
            if x == MISSING || term.column.sentinel.is_some_and(is_sentinel) {
                return i64::from(term.curve == Curve::Missing) << self.terms.height_bits;
            }
            let mut x = i64::from(x);
            if term.column.is_logarithm() && term.curve <= Curve::Piece {
                let knee = self.terms.knees.values[index - first_logarithm];
                let [sum, base] = [x.abs() + knee, knee].map(|x| self.precision.compute_log2(x));
                x = (sum - base) * x.signum();
            }
            self.compute_term(index, x, first_indices)
        })
    }

    /// The term at `index` for its input `x`, given the indices of the first cycle and piece.
    fn compute_term(&self, index: usize, x: i64, [first_cycle, first_piece]: [usize; 2]) -> i64 {
        let (terms, precision) = (&self.terms, self.precision);
        let height = 1 << terms.height_bits;
        let clamp_piece = |z: i64| {
            let [start, stretch] =
                [&terms.starts, &terms.stretches].map(|it| it.values[index - first_piece]);
            let start = (start * stretch) << terms.start_shift;
            z.clamp(start, start + height * stretch)
        };
        let compute_z = || {
            let [shift, centre, factor] =
                [&terms.shifts, &terms.centres, &terms.factors].map(|table| table.values[index]);
            if precision.is_wide() {
                return ((x - centre) * factor) >> shift;
            }
            let limit = 1 << terms.difference_bits;
            (((x >> shift) - centre).clamp(-limit, limit - 1) * factor) >> terms.post_shift
        };
        match self.plan.terms[index].curve {
            Curve::Clipped => precision.squash(compute_z(), false) >> terms.clip_shift,
            Curve::Unbounded => {
                let z = compute_z();
                terms.unbounded_limit.map_or(z, |limit| z.clamp(-limit, limit - 1))
            }
            Curve::Cycle => {
                let [frequency, phase] =
                    [&terms.frequencies, &terms.phases].map(|it| it.values[index - first_cycle]);
                let turns = x.wrapping_mul(frequency).wrapping_add(phase);
                let turn =
                    (turns >> (precision.sum_bits - terms.height_bits - 2)) & (4 * height - 1);
                (turn - 2 * height).abs() - height
            }
            Curve::Piece => clamp_piece(compute_z()),
            Curve::Category => clamp_piece(if x == 0 { -height } else { height }),
            Curve::Missing => 0,
        }
    }

    fn decode_targets(
        &self,
        targets: &TargetConstants,
        sums: ArrayView1<i64>,
        mut outputs: ArrayViewMut1<i64>,
    ) {
        let (precision, bits) = (self.precision, self.precision.get_exponent_bits());
        for (index, link) in self.plan.model.encoder().links().iter().enumerate() {
            let mut value = sums[index] >> targets.shifts.values[index];
            if let Some(&limit) = targets.limits.values.get(index) {
                value = value.clamp(-limit, limit);
            }
            let (factor, shift) =
                (targets.factors.values[index], targets.post_shifts.values[index]);
            value = match link {
                Link::Identity => value * factor,
                Link::Logit => (precision.compute_logistic(value) * factor) >> shift,
                Link::Log => {
                    let fraction = ((value & ((1 << bits) - 1)) * precision.get_ln_2()) >> bits;
                    let product = ((1 << bits) + precision.compute_expm1(fraction)) * factor;
                    match shift - (value >> bits) {
                        ..0 => MAX_POWER,
                        shift => (product >> shift.min(63)).min(MAX_POWER),
                    }
                }
            };
            outputs[index] = value + targets.centres.values[index];
            if self.plan.has_bounds() {
                outputs[index] = outputs[index]
                    .max(targets.minima.values[index])
                    .min(targets.maxima.values[index]);
            }
        }
    }

    fn compute_probabilities(&self, sums: ArrayView1<i64>, mut outputs: ArrayViewMut1<i64>) {
        let (precision, bits) = (self.precision, self.precision.get_value_bits());
        let rescale = |value: i64| (value << PROBABILITY_BITS) >> bits;
        if self.plan.output_kind == OutputKind::TwoClasses {
            outputs[0] = rescale(precision.compute_logistic(sums[0]));
            outputs[1] = (1 << PROBABILITY_BITS) - outputs[0];
            return;
        }
        let maximum = sums.fold(i64::MIN, |maximum, &sum| sum.max(maximum));
        let minimum = -(MAX_EXPONENT as i64) << precision.get_exponent_bits();
        let scores = sums.mapv(|sum| {
            if self.plan.output_kind == OutputKind::Softmax {
                return precision.compute_exp_negative(maximum - sum);
            }
            let power =
                precision.compute_exp_negative(maximum.clamp(minimum, 0) - sum.clamp(minimum, 0));
            precision.divide(power, (1 << bits) + precision.compute_exp_negative(sum.abs()))
        });
        let total = scores.sum();
        outputs.assign(&scores.mapv(|score| rescale(precision.divide(score, total))));
    }
}
