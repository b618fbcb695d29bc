//! Sixteen networks that train at once, one in each vector lane.
//!
//! A unit with slope p and weights w is a plain unit with weights pw, and its update then has the
//! rate times p². The networks are kept in that plain form.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use crate::kernels::loss::compute_squared_error;
use crate::kernels::math::{LANES, Lanes, logistic, transpose};
use crate::samples::RowMajorView;
use crate::shape::Shape;
use crate::{Activation, Job, Output};

/// The number of neurons that are stored and updated together. Padding neurons always output zero,
/// so they are never updated and have no effect.
const GROUP_SIZE: usize = 4;

type NeuronLanes = [Lanes; GROUP_SIZE];

/// Each lane's rows, and their order.
pub(super) type RowOrders<'a> = [(RowMajorView<'a>, &'a [u32]); LANES];

pub(super) struct LaneNetworks {
    pub(super) shape: Shape,
    rate: f32,
    momentum: f32,
    /// For each group of neurons: the input weights, the biases and the output weights.
    weights: Vec<NeuronLanes>,
    velocities: Vec<NeuronLanes>,
    /// Each group's outputs for the current row.
    hidden: Vec<NeuronLanes>,
    /// Each output's bias and its velocity.
    biases: Vec<[Lanes; 2]>,
    /// The inputs, targets and weight of the current row, and of the next one.
    rows: [Vec<Lanes>; 2],
    /// The outputs' sums for the next row.
    sums: Vec<Lanes>,
    /// The negative gradient of each output's sum, times the rate, for the current row.
    deltas: Vec<Lanes>,
}

/// The group and the neuron within it of the weight at `index` in a `Network`.
fn locate_weight(shape: Shape, index: usize) -> (usize, usize) {
    let (neuron, offset) = (index / shape.get_stride(), index % shape.get_stride());
    (neuron / GROUP_SIZE * shape.get_stride() + offset, neuron % GROUP_SIZE)
}

impl LaneNetworks {
    pub(super) fn new(jobs: &[Job], rate: f32, momentum: f32) -> Self {
        let (shape, samples) = (jobs[0].network.shape, jobs[0].samples);
        let groups = shape.hidden.first().div_ceil(GROUP_SIZE);
        let velocities = vec![NeuronLanes::default(); groups * shape.get_stride()];
        let (mut weights, mut biases) = (velocities.clone(), vec![[Lanes::ZERO; 2]; shape.outputs]);
        for (lane, job) in jobs.iter().enumerate() {
            let (neurons, output_biases) =
                job.network.weights.split_at(shape.get_next_bias_offset());
            for ((group, neuron), &weight) in
                (0..).map(|index| locate_weight(shape, index)).zip(neurons)
            {
                weights[group][neuron].0[lane] = weight;
            }
            biases
                .iter_mut()
                .zip(output_biases)
                .for_each(|([lanes, _], &bias)| lanes.0[lane] = bias);
        }
        let rows = [(); 2].map(|()| vec![Lanes::ZERO; samples.inputs + samples.targets + 1]);
        let [sums, deltas] = [(); 2].map(|()| vec![Lanes::ZERO; shape.outputs]);
        Self {
            shape,
            rate,
            momentum,
            weights,
            velocities,
            hidden: vec![NeuronLanes::default(); groups],
            biases,
            rows,
            sums,
            deltas,
        }
    }

    pub(super) fn extract_weights(&self, lane: usize) -> Vec<f32> {
        let locations =
            (0..self.shape.get_next_bias_offset()).map(|index| locate_weight(self.shape, index));
        let neurons = locations.map(|(group, neuron)| &self.weights[group][neuron]);
        neurons.chain(self.biases.iter().map(|[bias, _]| bias)).map(|lanes| lanes.0[lane]).collect()
    }

    /// Trains on each row once, and returns each lane's summed loss.
    pub(super) fn run_epoch(&mut self, orders: &RowOrders) -> [f32; LANES] {
        dispatch!(Level::new(), simd => match self.momentum > 0.0 {
            true => self.train_rows::<_, true>(simd, orders),
            false => self.train_rows::<_, false>(simd, orders),
        })
    }

    #[inline(always)]
    fn train_rows<S: Simd, const HAS_MOMENTUM: bool>(
        &mut self,
        simd: S,
        orders: &RowOrders,
    ) -> [f32; LANES] {
        let lengths = f32x16::load_array(simd, orders.map(|(_, order)| order.len() as f32));
        let (zero, inputs) = (Lanes::ZERO.load(simd), self.shape.inputs);
        // A lane is inactive before its first row and after its last.
        let (mut active, mut loss) = (zero, zero);
        self.deltas.fill(Lanes::ZERO);
        for step in 0..=orders.iter().map(|(_, order)| order.len()).max().unwrap_or(0) {
            self.rows.swap(0, 1);
            let mut next = [&[][..]; LANES];
            for (row, (rows, order)) in next.iter_mut().zip(orders) {
                *row = rows.get(order.get(step).map_or(0, |&row| row as usize));
            }
            transpose(simd, &next, self.rows[1].len(), self.rows[1].iter_mut());
            let retention = active * self.momentum + (-active + 1.0);
            self.update_and_forward(
                UpdateRule::<S, HAS_MOMENTUM> { simd, active, retention },
                step % 2 == 1,
            );

            active = lengths.simd_gt(step as f32).select(zero + 1.0, zero);
            let targets = &self.rows[1][inputs..];
            let weight = active * targets[targets.len() - 1].load(simd);
            for (index, (sum, delta)) in self.sums.iter().zip(&mut self.deltas).enumerate() {
                let target =
                    targets[if self.shape.output == Output::Linear { index } else { 0 }].load(simd);
                let (error, gradient) =
                    compute_squared_error(self.shape.output, index, sum.load(simd), target);
                loss = (error * weight * 0.5).mul_add(error, loss);
                delta.store(gradient * (weight * -self.rate));
            }
        }
        *loss
    }

    /// Updates the weights for the current row and, in the same pass, computes the sums for the
    /// next. Passes alternate in direction, so that each starts with the weights that are in cache.
    #[inline(always)]
    fn update_and_forward<S: Simd, const HAS_MOMENTUM: bool>(
        &mut self,
        step: UpdateRule<S, HAS_MOMENTUM>,
        is_reversed: bool,
    ) {
        let (simd, Shape { inputs, hidden, outputs, .. }, stride) =
            (step.simd, self.shape, self.shape.get_stride());
        let (zero, one) = (Lanes::ZERO.load(simd), Lanes::ONE.load(simd));
        let (current, next) = (&self.rows[0][..inputs], &self.rows[1][..inputs]);
        let (output_sums, output_deltas) = (&mut self.sums[..outputs], &self.deltas[..outputs]);
        for ([bias, velocity], (sum, delta)) in
            self.biases.iter_mut().zip(output_sums.iter_mut().zip(output_deltas))
        {
            sum.store(step.apply(bias, velocity, delta.load(simd), one));
        }

        let groups = self.hidden.len();
        for group in
            (0..groups).map(|position| if is_reversed { groups - 1 - position } else { position })
        {
            let (values, span) = (&mut self.hidden[group], group * stride..(group + 1) * stride);
            let (weights, velocities) =
                (&mut self.weights[span.clone()], &mut self.velocities[span]);
            let (mut deltas, mut sums) = ([zero; GROUP_SIZE], [zero; GROUP_SIZE]);
            let old_values = [
                values[0].load(simd),
                values[1].load(simd),
                values[2].load(simd),
                values[3].load(simd),
            ];
            let outgoing = weights[inputs + 1..].iter_mut().zip(&mut velocities[inputs + 1..]);
            for ((weights, velocities), delta) in outgoing.zip(output_deltas) {
                let delta = delta.load(simd);
                for neuron in 0..GROUP_SIZE {
                    deltas[neuron] = weights[neuron].load(simd).mul_add(delta, deltas[neuron]);
                    step.apply(
                        &mut weights[neuron],
                        &mut velocities[neuron],
                        delta,
                        old_values[neuron],
                    );
                }
            }
            for neuron in 0..GROUP_SIZE {
                deltas[neuron] =
                    Activation::Logistic.backpropagate(old_values[neuron], deltas[neuron]);
                sums[neuron] = step.apply(
                    &mut weights[inputs][neuron],
                    &mut velocities[inputs][neuron],
                    deltas[neuron],
                    one,
                );
            }
            for ((weights, velocities), (current, next)) in
                weights.iter_mut().zip(velocities).zip(current.iter().zip(next))
            {
                let (current, next) = (current.load(simd), next.load(simd));
                for neuron in 0..GROUP_SIZE {
                    sums[neuron] = step
                        .apply(
                            &mut weights[neuron],
                            &mut velocities[neuron],
                            deltas[neuron],
                            current,
                        )
                        .mul_add(next, sums[neuron]);
                }
            }
            for neuron in 0..GROUP_SIZE {
                sums[neuron] = if group * GROUP_SIZE + neuron < hidden.first() {
                    logistic(sums[neuron])
                } else {
                    zero
                };
                values[neuron].store(sums[neuron]);
            }
            let values = sums;
            for (sum, weights) in output_sums.iter_mut().zip(&weights[inputs + 1..]) {
                let mut total = weights[0].load(simd) * values[0];
                for neuron in 1..GROUP_SIZE {
                    total = weights[neuron].load(simd).mul_add(values[neuron], total);
                }
                sum.store(sum.load(simd) + total);
            }
        }
    }
}

/// The update rule of one row.
#[derive(Clone, Copy)]
struct UpdateRule<S: Simd, const HAS_MOMENTUM: bool> {
    simd: S,
    /// 1 in the lanes that have a row, and 0 in the others.
    active: f32x16<S>,
    /// The fraction of its velocity that each lane keeps.
    retention: f32x16<S>,
}

impl<S: Simd, const HAS_MOMENTUM: bool> UpdateRule<S, HAS_MOMENTUM> {
    /// Updates a weight whose input was `input`, and returns its new value.
    #[inline(always)]
    fn apply(
        self,
        weight: &mut Lanes,
        velocity: &mut Lanes,
        delta: f32x16<S>,
        input: f32x16<S>,
    ) -> f32x16<S> {
        let updated = if HAS_MOMENTUM {
            let new_velocity = delta.mul_add(input, velocity.load(self.simd) * self.retention);
            velocity.store(new_velocity);
            new_velocity.mul_add(self.active, weight.load(self.simd))
        } else {
            delta.mul_add(input, weight.load(self.simd))
        };
        weight.store(updated);
        updated
    }
}
