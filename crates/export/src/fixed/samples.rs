//! The integer units of a stream's samples, and those of the features that follow from them.
//!
//! A feature is left in the unit that its running sums give, so the header needs no division.

use neurosize_common::{BadArgument, require};
use neurosize_mlp::stream::Statistic;

use super::precision::compute_power;
use super::units::{TARGET_STEP, Unit, list_required_steps, parse_power_of_ten};
use crate::plan::ExportPlan;
use crate::stream::{SampleInput, StreamPlan};

/// The fraction bits of a rotation.
pub(crate) const ROTATION_BITS: u32 = 22;

/// Samples saturate this many training ranges beyond their limits. A series may have a trend.
const WINDOW_HEADROOM: f64 = 2.0;
const FORECAST_HEADROOM: f64 = 20.0;

/// A sample resolves at least this fraction of its training range.
const RANGE_STEP: f64 = 1e-5;

/// A header is refused if a sample's step is this many times the one that a feature should have.
const MAX_STEP_EXCESS: f64 = 1_000.0;

pub(crate) struct SampleUnits<'a> {
    stream: &'a StreamPlan<'a>,
    /// For each number of a sample.
    pub(crate) units: Vec<Unit>,
    required_steps: Vec<f64>,
}

impl StreamPlan<'_> {
    /// The magnitude at which an integer sample saturates. Sums of a window's squares then fit 64
    /// bits, and differences of samples fit 32.
    pub(crate) fn get_max_sample(&self) -> i64 {
        let length = self.definition.get_window_length() as i64;
        if self.is_window() { (1 << 29) / length } else { (1 << 30) - 1 }
    }
}

impl<'a> SampleUnits<'a> {
    /// `None` for a model without a stream.
    pub(crate) fn new(plan: &'a ExportPlan<'a>) -> Option<Self> {
        let stream = plan.stream.as_ref()?;
        let ranges = stream.inputs.iter().map(|input| input.limits.1 - input.limits.0);
        let mut required_steps = Vec::from_iter(ranges.map(|range| RANGE_STEP * range));
        let mut require_step =
            |input: usize, step: f64| required_steps[input] = required_steps[input].min(step);
        for (statistic, step) in stream.statistics.iter().zip(list_required_steps(plan)) {
            if !matches!(statistic, Statistic::Rotation { .. }) {
                require_step(statistic.get_channels()[0], step);
            }
        }
        let scales = plan.model.encoder().targets().map_or(&[][..], |scaler| scaler.scales());
        for (base, scale) in stream.bases.iter().zip(scales) {
            require_step(base.channel, TARGET_STEP * scale);
        }
        let headroom = if stream.is_window() { WINDOW_HEADROOM } else { FORECAST_HEADROOM };
        let choose_unit = |(index, input): (usize, &SampleInput)| {
            if stream.definition.channels()[input.channel].is_category() {
                return Unit { scale: 1.0, offset: 0.0 };
            }
            let (low, high) = input.limits;
            let range = if low < high { high - low } else { high.abs().max(1.0) };
            // A logarithm allows no offset.
            let has_logarithm = plan.terms.iter().any(|term| {
                term.column.is_logarithm()
                    && stream.statistics[term.source].get_channels()[0] == index
            });
            let needs_offset = high.max(-low) > 2.0 * headroom * range && !has_logarithm;
            let offset_step = parse_power_of_ten(range.log10().floor());
            let offset = if needs_offset {
                (low.midpoint(high) / offset_step).round() * offset_step
            } else {
                0.0
            };
            let max_magnitude = (high - offset).max(offset - low) + headroom * range;
            let max_decimals = (stream.get_max_sample() as f64 / max_magnitude).log10().floor();
            let decimals = (-required_steps[index].log10()).ceil().max(0.0).min(max_decimals);
            Unit { scale: parse_power_of_ten(decimals), offset }
        };
        let units = stream.inputs.iter().enumerate().map(choose_unit).collect();
        Some(Self { stream, units, required_steps })
    }

    /// Checks that the samples resolve the features that the network reads.
    pub(super) fn check(&self) -> Result<(), BadArgument> {
        self.stream.check()?;
        // A window averages the rounding of its samples.
        let excess = MAX_STEP_EXCESS * (self.stream.definition.get_window_length() as f64).sqrt();
        let inputs = self.stream.inputs.iter().zip(&self.units).zip(&self.required_steps);
        inputs.into_iter().try_for_each(|((input, unit), required_step)| {
            let is_exact =
                unit.scale >= 1.0 && input.limits.0.fract() == 0.0 && input.limits.1.fract() == 0.0;
            let (step, max_step) = (unit.scale.recip(), excess * required_step);
            let received = format_args!("{step:e} for {:?}; export floats instead", input.name);
            require(
                is_exact || step <= max_step,
                "an integer sample's step",
                format!("at most {max_step:.1e}"),
                received,
            )
        })
    }

    /// The unit of each number in the network's row.
    pub(super) fn list_feature_units(&self) -> Vec<Unit> {
        let length = self.stream.definition.get_window_length() as f64;
        let choose_unit = |statistic: &Statistic| {
            let Unit { scale, offset } = self.units[statistic.get_channels()[0]];
            let (scale, offset) = match statistic {
                Statistic::Lag { .. } | Statistic::Minimum { .. } | Statistic::Maximum { .. } => {
                    (scale, offset)
                }
                Statistic::Difference { .. } => (scale, 0.0),
                Statistic::Mean { .. } => (scale * length, offset),
                Statistic::Deviation { .. } => (scale * length, 0.0),
                Statistic::Variation { .. } => (scale * (length - 1.0), 0.0),
                Statistic::Rotation { .. } => (compute_power(ROTATION_BITS), 0.0),
            };
            Unit { scale, offset }
        };
        self.stream.statistics.iter().map(choose_unit).collect()
    }

    /// The unit of each target that has a base, which is that of its samples.
    pub(super) fn list_base_units(&self) -> Vec<Unit> {
        self.stream.bases.iter().map(|base| self.units[base.channel]).collect()
    }
}
