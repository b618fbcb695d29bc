//! The constants that turn the last layer's sums into the integer values of regression targets.

use std::f64::consts::LOG2_E;

use ndarray::Array1;
use neurosize_mlp::Link;

use super::array::ConstantArray;
use super::precision::{Precision, compute_power};
use super::samples::SampleUnits;
use super::units::{Unit, choose_target_unit};
use super::weights::{FixedLayer, RealLayer, TuningRows};
use crate::plan::ExportPlan;

/// A log link saturates here, which leaves room for any centre.
pub(crate) const MAX_POWER: i64 = (1 << 30) - 1;

/// A target is link⁻¹(clamp(sum >> shift, ±limit)) × factor >> post shift, plus its centre, and
/// clamped to its bounds. Under a log link the sum is a base-2 logarithm.
pub(crate) struct TargetConstants {
    pub(crate) units: Vec<Unit>,
    pub(crate) links: ConstantArray,
    pub(crate) shifts: ConstantArray,
    /// Empty if no output can overflow.
    pub(crate) limits: ConstantArray,
    pub(crate) factors: ConstantArray,
    pub(crate) post_shifts: ConstantArray,
    pub(crate) centres: ConstantArray,
    /// Empty if no target has a bound.
    pub(crate) minima: ConstantArray,
    pub(crate) maxima: ConstantArray,
}

impl TargetConstants {
    /// Rounds the last `layer`, each neuron at a scale of its own. `None` if a constant does not fit
    /// the `precision`.
    pub(super) fn new(
        plan: &ExportPlan,
        precision: Precision,
        layer: &RealLayer,
        tuning: Option<TuningRows>,
    ) -> Option<(Self, FixedLayer)> {
        let (scaler, transforms) =
            (plan.model.encoder().targets()?, plan.model.encoder().target_transforms());
        let base_units = SampleUnits::new(plan).map_or(Vec::new(), |it| it.list_base_units());
        let max_shift = f64::from(precision.sum_bits - 2);
        let exponent_one = compute_power(precision.get_exponent_bits());
        let (mut units, mut scales, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        for (index, max_scale) in layer.find_max_scales().into_iter().enumerate() {
            let (mean, link) = (scaler.means()[index], transforms[index].link);
            let unit = match base_units.get(index) {
                Some(&unit) => Unit { offset: 0.0, ..unit },
                None => choose_target_unit(mean, scaler.scales()[index], &transforms[index]),
            };
            let scaled_deviation = scaler.scales()[index] * unit.scale;
            // The integer that represents 1 after the shift, and that after the link.
            let (sum_one, value_one, factor_bits) = match link {
                Link::Identity => {
                    (scaled_deviation / (scaled_deviation / max_scale).ceil().max(1.0), 0.0, 0.0)
                }
                Link::Log => (exponent_one * LOG2_E, exponent_one, precision.select(18.0, 30.0)),
                Link::Logit => {
                    let one = compute_power(precision.get_value_bits());
                    (exponent_one, one, precision.select(15.0, 30.0))
                }
            };
            let shift = (max_scale / sum_one).log2().floor().min(max_shift);
            let (factor, post_shift) = if link == Link::Identity {
                ((scaled_deviation / sum_one).round(), 0.0)
            } else {
                let post_shift = factor_bits - 1.0 - (scaled_deviation / value_one).log2().floor();
                ((scaled_deviation / value_one * compute_power(post_shift)).floor(), post_shift)
            };
            let centre = ((mean - unit.offset) * unit.scale).round();
            let fits = max_scale > 0.0
                && shift >= 0.0
                && (0.0..=max_shift).contains(&post_shift)
                && factor.max(centre.abs()) <= MAX_POWER as f64 + 1.0;
            fits.then_some(())?;
            units.push(unit);
            scales.push(sum_one * compute_power(shift));
            constants.push([link as u8 as f64, shift, factor, post_shift, centre]);
        }
        let layer = layer.round(Array1::from(scales).view(), 0, tuning)?;

        let names = ["links", "target_shifts", "target_factors", "post_shifts", "target_centres"];
        let [links, shifts, factors, post_shifts, centres] = std::array::from_fn(|part| {
            ConstantArray::new(names[part], constants.iter().map(|parts| parts[part] as i64))
        });
        let (mut limits, mut can_overflow) = (Vec::new(), false);
        for (index, transform) in transforms.iter().enumerate() {
            let max_sum = (layer.max_sums[index] as i64 >> shifts.values[index]) + 1;
            let limit = (i64::from(i32::MAX) - centres.values[index].abs()) / factors.values[index];
            let is_identity = transform.link == Link::Identity;
            can_overflow |= is_identity && max_sum > limit;
            limits.push(if is_identity { limit } else { i32::MAX.into() });
        }
        let bounds = transforms.iter().zip(&units).filter(|_| plan.has_bounds());
        let (minima, maxima): (Vec<i64>, Vec<i64>) = bounds
            .map(|(transform, unit)| {
                let encode = |bound: f64| i64::from(unit.encode(bound, false));
                let [minimum, maximum] =
                    [transform.minimum, transform.maximum].map(|it| it.map(encode));
                (minimum.unwrap_or((-i32::MAX).into()), maximum.unwrap_or(i32::MAX.into()))
            })
            .unzip();
        let targets = Self {
            limits: ConstantArray::new("limits", limits.into_iter().filter(|_| can_overflow)),
            minima: ConstantArray::new("minima", minima),
            maxima: ConstantArray::new("maxima", maxima),
            units,
            links,
            shifts,
            factors,
            post_shifts,
            centres,
        };
        Some((targets, layer))
    }

    pub(crate) fn get_tables(&self) -> [&ConstantArray; 8] {
        [
            &self.links,
            &self.shifts,
            &self.limits,
            &self.factors,
            &self.post_shifts,
            &self.centres,
            &self.minima,
            &self.maxima,
        ]
    }
}
