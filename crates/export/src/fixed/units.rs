//! How values in the table's own units are written as integers.

use neurosize_mlp::{Basis, Logarithm, TargetTransform};
use serde::Serialize;

use super::samples::SampleUnits;
use crate::distance::SATURATION_DEVIATIONS;
use crate::layout::find_active_range;
use crate::plan::{Curve, ExportPlan, Term};
use crate::rounding::round_if;

/// The integer that marks a missing value.
pub(crate) const MISSING: i32 = i32::MIN;

/// An input resolves at least this fraction of the interval over which the network's input changes
/// by 1.
const INPUT_STEP: f64 = 2e-5;

/// A target resolves at least this fraction of its deviation.
pub(super) const TARGET_STEP: f64 = 2e-5;

/// No step is finer than this fraction of a column's spread, so that integers reach
/// [`SATURATION_DEVIATIONS`] spreads to either side, or twice as many from a centre of 0.
const MIN_STEP: f64 = 1e-7;

/// Fine units reach this many deviations instead.
const FINE_SATURATION_DEVIATIONS: f64 = 8.0;

/// Above this ratio of a logarithm's maximum to its knee, the integers reach 2 times the maximum
/// instead of 16 times, so that the smallest values do not round to 0.
const MAX_SPAN_WITH_HEADROOM: f64 = 1e10;

/// A value is written as the integer nearest to (value − `offset`) × `scale`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Unit {
    /// A power of ten, or for a probability 2²⁰.
    pub scale: f64,
    /// 0, unless the values are too far from it to fit.
    pub offset: f64,
}

impl Unit {
    /// A decimal unit with at most this `step`, for values within some `spread`s of `centre`.
    fn choose_decimal(centre: f64, spread: f64, step: f64) -> Self {
        let min_exponent = (spread * MIN_STEP).log10().ceil();
        // Integers keep a scale of at least 1 where they fit.
        let scale = parse_power_of_ten(-step.log10().floor().min(0.0).max(min_exponent));
        let round = parse_power_of_ten(spread.log10().floor());
        let fits = centre.abs() * scale < f64::from(i32::MAX / 2);
        Self { scale, offset: if fits { 0.0 } else { (centre / round).round() * round } }
    }

    /// As the header's `net_to_fixed`, which computes in `f32` if `is_f32`.
    pub(crate) fn encode(self, value: f64, is_f32: bool) -> i32 {
        let round = |value| round_if(is_f32, value);
        let scaled = round(round(round(value) - round(self.offset)) * round(self.scale));
        if round(value).is_finite() { (scaled.round() as i32).max(MISSING + 1) } else { MISSING }
    }

    /// As the header's `net_from_fixed`.
    pub(super) fn decode(self, fixed: i64, is_f32: bool) -> f64 {
        let round = |value| round_if(is_f32, value);
        round(round(round(fixed as f64) / round(self.scale)) + round(self.offset))
    }
}

/// Parsing gives the nearest `f64`, which `powi` may miss.
pub(super) fn parse_power_of_ten(exponent: f64) -> f64 {
    format!("1e{}", exponent as i32).parse().expect("the text is a float literal")
}

/// The range and the resolution that the inputs of one number require.
#[derive(Clone, Copy)]
struct UnitRequirement {
    centre: f64,
    /// The integers must reach [`SATURATION_DEVIATIONS`] of this from the centre.
    spread: f64,
    step: f64,
}

impl UnitRequirement {
    fn new(plan: &ExportPlan, term: &Term, is_fine: bool) -> Self {
        let (input, column) = (&plan.model.encoder().inputs()[term.input], &term.column);
        let step = find_active_range(input, column).1 * INPUT_STEP;
        if let Some(Logarithm { knee, maximum }) = column.logarithm {
            // A logarithm is steepest at small values, which compete with the largest for 31 bits.
            let headroom =
                if is_fine || maximum > MAX_SPAN_WITH_HEADROOM * knee { 2.0 } else { 16.0 };
            let low_value = column.compute_value(-2.0).max(0.0);
            let spread = headroom * maximum.max(knee) / (2.0 * SATURATION_DEVIATIONS);
            return Self { centre: 0.0, spread, step: step * (knee + low_value) };
        }
        let max_z = match input.basis {
            Basis::Piece { low, high } => low.abs().max(high.abs()).into(),
            _ if term.curve == Curve::Unbounded => find_max_training_z(plan, term),
            _ => 0.0,
        };
        let max_z =
            max_z.max(if is_fine { FINE_SATURATION_DEVIATIONS } else { SATURATION_DEVIATIONS });
        Self { centre: column.centre, spread: column.scale * max_z / SATURATION_DEVIATIONS, step }
    }

    /// The requirement of both. The centre nearer to 0 is kept, as a logarithm allows no offset.
    fn merge(self, other: Self) -> Self {
        let centre =
            if other.centre.abs() < self.centre.abs() { other.centre } else { self.centre };
        Self { centre, spread: self.spread.max(other.spread), step: self.step.min(other.step) }
    }
}

/// The largest |z| of a `term`'s column in training, or 0 if the model has not saved its range.
pub(super) fn find_max_training_z(plan: &ExportPlan, term: &Term) -> f64 {
    let limits = plan.model.input_ranges().and_then(|ranges| ranges[term.column.feature].limits);
    let limits = limits.into_iter().flat_map(<[f64; 2]>::from);
    limits.map(|limit| term.column.compute_z(limit).abs()).fold(0.0, f64::max)
}

/// The step that the network needs of each number in the row.
pub(super) fn list_required_steps(plan: &ExportPlan) -> Vec<f64> {
    let mut steps = vec![f64::INFINITY; plan.layout.features.len()];
    for term in plan.terms.iter().filter(|term| plan.layout.categories[term.source].is_none()) {
        steps[term.source] = steps[term.source].min(UnitRequirement::new(plan, term, false).step);
    }
    steps
}

/// The unit of each number in the row.
pub(super) fn choose_input_units(plan: &ExportPlan, is_fine: bool) -> Vec<Unit> {
    if let Some(units) = SampleUnits::new(plan) {
        return units.list_feature_units();
    }
    let layout = &plan.layout;
    let mut requirements: Vec<Option<UnitRequirement>> = vec![None; layout.features.len()];
    for term in &plan.terms {
        let (own, merged) =
            (UnitRequirement::new(plan, term, is_fine), &mut requirements[term.source]);
        *merged = Some(merged.map_or(own, |other| own.merge(other)));
    }
    let choose_unit = |(requirement, category)| match (requirement, category) {
        (Some(UnitRequirement { centre, spread, step }), None) => {
            Unit::choose_decimal(centre, spread, step)
        }
        _ => Unit { scale: 1.0, offset: 0.0 },
    };
    requirements.into_iter().zip(layout.categories.iter().copied()).map(choose_unit).collect()
}

/// The unit of a target with this `mean`, `scale` and `transform`.
pub(super) fn choose_target_unit(mean: f64, scale: f64, transform: &TargetTransform) -> Unit {
    let deviation = scale * f64::from(transform.compute_deviation());
    Unit::choose_decimal(mean, scale.max(deviation), scale.min(deviation) * TARGET_STEP)
}
