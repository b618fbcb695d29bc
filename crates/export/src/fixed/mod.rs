//! The network in integers, at the lowest precision that keeps it close to the model.

mod array;
mod emulator;
mod precision;
mod samples;
mod targets;
mod terms;
mod units;
mod weights;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use neurosize_common::BadArgument;
use serde::Serialize;

pub(crate) use self::array::ConstantArray;
pub(crate) use self::precision::Precision;
use self::precision::compute_power;
pub(crate) use self::samples::ROTATION_BITS;
use self::samples::SampleUnits;
#[cfg(feature = "c")]
pub(crate) use self::targets::MAX_POWER;
use self::targets::TargetConstants;
pub(crate) use self::terms::TermConstants;
pub use self::units::Unit;
use self::weights::{FixedLayer, RealLayer, TuningRows};
use crate::layers::compute_sums;
use crate::plan::{Curve, ExportPlan, OutputKind};
use crate::probe::Sampler;
use crate::rounding::{ScalingMode, compute_terms};
use crate::{Bound, Distance, Exporter, FLOAT_BOUND, build_rows};

/// The fraction bits of a probability among a header's outputs.
pub(crate) const PROBABILITY_BITS: u32 = 20;

/// The number of rows that rounded weights are fine-tuned on. They are not among the probe rows.
const TUNING_ROW_COUNT: usize = 512;

/// A tuning row is excluded if one of its integer terms has a larger relative error.
const MAX_TERM_ERROR: f64 = 0.02;

/// A fifth of the probe rows lie on a decision boundary. A difference of this size there changes
/// the class only where two classes are almost equally probable, so the error rate hardly changes.
const PROBABILITY_BOUND: Bound = Bound { relative_rms: 0.025, relative_largest: 0.15 };

/// A target's root mean square difference may be this fraction of the model's own error, which adds
/// 0.8% to the RMSE.
const ERROR_FRACTION: f64 = 0.125;

/// The error in deviations that is assumed of a model that has not saved its own.
const DEFAULT_RELATIVE_ERROR: f64 = 8e-4;

/// A target's largest difference may be this many times its root mean square.
const LARGEST_TO_RMS: f64 = 10.0;

/// The precision, units and accuracy of an integer header.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FixedPoint {
    /// 8, 16 or 32.
    pub weight_bits: u32,
    /// 32, or 64 where that would miss the bound.
    pub sum_bits: u32,
    /// The unit of each input.
    pub input_units: Vec<Unit>,
    /// The unit of each output.
    pub output_units: Vec<Unit>,
    /// Its measured distance from the model.
    pub distance: Distance,
    /// The limits of `distance`.
    pub bound: Bound,
}

/// All the constants of an integer header.
pub(crate) struct FixedNetwork<'a> {
    pub(crate) plan: &'a ExportPlan<'a>,
    pub(crate) precision: Precision,
    pub(crate) terms: TermConstants,
    pub(crate) layers: Vec<FixedLayer>,
    /// For regression.
    pub(crate) targets: Option<TargetConstants>,
    /// The plan's [cost terms](Plan::compute_cost_terms): exponents, or factors of 10 fraction bits.
    pub(crate) costs: ConstantArray,
}

impl Exporter<'_> {
    /// The integer network at the lowest precision that keeps its bound.
    pub(crate) fn quantise(&self) -> Result<(FixedNetwork<'_>, FixedPoint), BadArgument> {
        let plan = &self.plan;
        SampleUnits::new(plan).iter().try_for_each(SampleUnits::check)?;
        let values = Sampler::new(plan.model, 1).draw_typical_rows(TUNING_ROW_COUNT);
        let rows = build_rows(plan.model, values.view()).expect("the probe rows were accepted");
        let terms = compute_terms(plan, rows.view(), ScalingMode::Exact);
        let build_bound = |relative_rms: f64| match plan.is_classifier() {
            true => PROBABILITY_BOUND,
            false => Bound { relative_rms, relative_largest: LARGEST_TO_RMS * relative_rms },
        };
        let bound =
            build_bound(ERROR_FRACTION * self.relative_error.unwrap_or(DEFAULT_RELATIVE_ERROR));
        let mut closest: Option<(FixedNetwork, Distance)> = None;
        for precision in Precision::ALL {
            let tuning = Some([rows.view(), terms.view()]);
            let Some(network) = FixedNetwork::new(plan, &self.layers, precision, tuning) else {
                continue;
            };
            let distances = Vec::from_iter(self.iter_references().map(|reference| {
                reference.measure_distance(&network.predict(reference.rows.view()))
            }));
            let reported = distances[distances.len() - 1];
            if distances.iter().all(|distance| distance.is_within(bound)) {
                return Ok(network.summarise(reported, bound));
            }
            if closest
                .as_ref()
                .is_none_or(|(_, best)| reported.relative_largest < best.relative_largest)
            {
                closest = Some((network, reported));
            }
        }
        // No header is refused for missing a bound that is tighter than the float header's.
        let bound = build_bound(bound.relative_rms.max(FLOAT_BOUND));
        let (network, distance) = closest.ok_or_else(|| {
            let max_weight = self.layers.iter().flatten().fold(0.0, |max, it| it.abs().max(max));
BadArgument::new("arithmetic", format_args!("float, since a scale or a weight (up to {max_weight:.1e}) overflows 64-bit integers"), "fixed")
        })?;
        if distance.is_within(bound) {
            return Ok(network.summarise(distance, bound));
        }
        let format =
            |rms: f64, largest: f64| format!("{rms:.1e} (root mean square) and {largest:.1e}");
        Err(BadArgument::new(
            "the integer header's relative difference from the model",
            format_args!("at most {}", format(bound.relative_rms, bound.relative_largest)),
            format(distance.relative_rms, distance.relative_largest),
        ))
    }
}

impl<'a> FixedNetwork<'a> {
    /// Rounds the `plan`'s folded `layers`. `tuning` has rows as an export takes them, and their exact
    /// terms. `None` if a constant does not fit the `precision`, or if that does not apply.
    pub(crate) fn new(
        plan: &'a ExportPlan<'a>,
        layers: &[Array2<f64>],
        precision: Precision,
        tuning: Option<[ArrayView2<f64>; 2]>,
    ) -> Option<Self> {
        (plan.has_tanh() || !precision.has_neuron_factors).then_some(())?;
        let terms = TermConstants::new(plan, precision)?;
        let cost_bits = if plan.output_kind == OutputKind::Logistic {
            10
        } else {
            precision.get_exponent_bits()
        };
        let costs = plan.compute_cost_terms().into_iter();
        let costs = ConstantArray::new(
            "costs",
            costs.map(|cost| (cost * compute_power(cost_bits)).round() as i64),
        );
        let mut ranges = terms.ranges.clone();
        let mut network = Self { plan, precision, terms, layers: Vec::new(), targets: None, costs };
        let (mut values, sums) =
            tuning.and_then(|tuning| network.select_tuning_rows(layers, tuning)).unzip();
        for (index, layer) in layers.iter().enumerate() {
            let is_last = index + 1 == layers.len();
            // A classifier subtracts its sums from each other.
            let sum_bits = precision.sum_bits - u32::from(is_last && plan.is_classifier());
            let layer = RealLayer::new(layer, &ranges, precision, sum_bits);
            let rows = values.as_ref().zip(sums.as_ref()).map(|(values, sums)| TuningRows {
                values: values.view(),
                sums: sums[index].view(),
            });
            let layer = if is_last && !plan.is_classifier() {
                let (targets, layer) = TargetConstants::new(plan, precision, &layer, rows)?;
                network.targets = Some(targets);
                layer
            } else if is_last || plan.has_tanh() {
                let layer = if precision.has_neuron_factors && !is_last {
                    let name = ["neuron_factors_1", "neuron_factors_2"][index];
                    round_factored_layer(&layer, name, precision, rows)?
                } else {
                    round_exponent_layer(&layer, precision, rows)?
                };
                let one = compute_power(precision.get_value_bits());
                ranges = vec![(one, one); layer.max_sums.len()];
                layer
            } else {
                let (layer, one) = round_linear_layer(&layer, precision, rows)?;
                let divisor = compute_power(layer.shift);
                ranges = layer.max_sums.iter().map(|sum| (one, sum / divisor + 1.0)).collect();
                layer
            };
            if !is_last {
                values = values.map(|values| network.compute_hidden(&layer, &values));
            }
            network.layers.push(layer);
        }
        // A softmax adds up one quotient for each class.
        let total_bits = precision.get_value_bits() + plan.count_sums().ilog2() + 2;
        (total_bits < precision.sum_bits).then_some(network)
    }

    /// The integer terms and each layer's exact sums, for the tuning rows that the inputs' units
    /// resolve. No weight can compensate for the other rows, which would only distort the biases.
    fn select_tuning_rows(
        &self,
        layers: &[Array2<f64>],
        [rows, exact_terms]: [ArrayView2<f64>; 2],
    ) -> Option<(Array2<i64>, Vec<Array2<f64>>)> {
        let values = self.compute_terms(rows);
        let is_resolved = |&row: &usize| {
            self.terms.ranges.iter().enumerate().all(|(index, (one, _))| {
                let exact = exact_terms[[row, index]];
                (values[[row, index]] as f64 / one - exact).abs()
                    <= MAX_TERM_ERROR * exact.abs().max(1.0)
            })
        };
        let kept = Vec::from_iter((0..rows.nrows()).filter(is_resolved));
        let sums = compute_sums(self.plan, layers, exact_terms.select(Axis(0), &kept));
        (!kept.is_empty()).then(|| (values.select(Axis(0), &kept), sums))
    }

    fn summarise(self, distance: Distance, bound: Bound) -> (Self, FixedPoint) {
        let Precision { weight_bits, sum_bits, .. } = self.precision;
        let (mut input_units, mut output_units) =
            (self.terms.input_units.clone(), self.get_output_units());
        if let Some(samples) = SampleUnits::new(self.plan) {
            output_units
                .iter_mut()
                .zip(samples.list_base_units())
                .for_each(|(unit, base)| *unit = base);
            input_units = samples.units;
        }
        (self, FixedPoint { weight_bits, sum_bits, input_units, output_units, distance, bound })
    }

    fn get_output_units(&self) -> Vec<Unit> {
        let probability = Unit { scale: compute_power(PROBABILITY_BITS), offset: 0.0 };
        let output_count = self.plan.layout.schema.target.outputs().len();
        self.targets.as_ref().map_or(vec![probability; output_count], |it| it.units.clone())
    }

    /// The tables that a prediction reads, beside the weights, in the order that they are stored in.
    pub(crate) fn list_stored_tables(&self) -> Vec<&ConstantArray> {
        let targets = self.targets.iter().flat_map(TargetConstants::get_tables);
        let factors = self.layers.iter().map(|layer| &layer.factors);
        let mut tables =
            Vec::from_iter(self.terms.get_tables().into_iter().chain(factors).chain(targets));
        tables.retain(|table| table.is_stored());
        tables.sort_by_key(|table| std::cmp::Reverse(table.choose_type().1));
        tables
    }

    /// Whether one function sums all neurons. For a single output, a loop in each layer is smaller.
    pub(crate) fn shares_sum_function(&self) -> bool {
        self.layers.len() > 2 || (self.layers.len() == 2 && self.plan.count_sums() > 1)
    }

    /// The width of terms and neurons.
    pub(crate) fn get_storage_bits(&self) -> u32 {
        let is_bounded = !self.plan.has_curve(Curve::Unbounded)
            && (self.plan.has_tanh() || self.layers.len() == 1);
        if is_bounded && !self.precision.is_wide() { 16 } else { 32 }
    }
}

/// A layer whose shifted sums are exponents.
fn round_exponent_layer(
    layer: &RealLayer,
    precision: Precision,
    tuning: Option<TuningRows>,
) -> Option<FixedLayer> {
    let (scales, exponent_bits) =
        (layer.find_max_scales(), f64::from(precision.get_exponent_bits()));
    let shift =
        scales.fold(f64::INFINITY, |low, scale| scale.min(low)).log2().floor() - exponent_bits;
    (shift >= 0.0).then_some(())?;
    let shift = shift.min((precision.sum_bits - 2).into());
    let scales = Array1::from_elem(scales.len(), compute_power(exponent_bits + shift));
    layer.round(scales.view(), shift as u32, tuning)
}

/// As [`round_exponent_layer`], with an 8-bit factor for each neuron in the table `name`.
fn round_factored_layer(
    layer: &RealLayer,
    name: &'static str,
    precision: Precision,
    tuning: Option<TuningRows>,
) -> Option<FixedLayer> {
    let (scales, one) = (layer.find_max_scales(), compute_power(precision.get_exponent_bits()));
    let shift =
        (255.0 * scales.fold(f64::INFINITY, |low, scale| scale.min(low)) / one).log2().floor();
    (0.0..=30.0).contains(&shift).then_some(())?;
    let factors = (one * compute_power(shift) / scales).ceil();
    let layer = layer.round((one * compute_power(shift) / &factors).view(), 0, tuning)?;
    let max_product = ((&layer.max_sums + 256.0) * &factors).fold(1.0, |high, it| it.max(high));
    let factor_shift = (max_product.log2().floor() - 30.0).max(0.0) as u32;
    Some(FixedLayer {
        shift: (shift as u32).checked_sub(factor_shift)?,
        factors: ConstantArray::new(name, factors.iter().map(|&factor| factor as i64)),
        factor_shift,
        ..layer
    })
}

/// A hidden layer that does not saturate, and the integer that represents 1 in its values. The
/// shift leaves the next layer room for its weights.
fn round_linear_layer(
    layer: &RealLayer,
    precision: Precision,
    tuning: Option<TuningRows>,
) -> Option<(FixedLayer, f64)> {
    let scales = layer.find_max_scales();
    let scale = scales.fold(f64::INFINITY, |low, scale| scale.min(low));
    (scale > 0.0).then_some(())?;
    let mut layer = layer.round(Array1::from_elem(scales.len(), scale).view(), 0, tuning)?;
    let value_bits = precision.select(if precision.weight_bits == 8 { 19.0 } else { 17.0 }, 30.0);
    let max_sum = layer.max_sums.fold(1.0, |high, sum| sum.max(high));
    layer.shift = (max_sum.log2().ceil() - value_bits).max(0.0) as u32;
    let one = scale / compute_power(layer.shift);
    Some((layer, one))
}
