//! The constants that turn integer inputs into integer terms.

use std::f64::consts::LOG2_E;

use neurosize_mlp::Basis;

use super::array::ConstantArray;
use super::precision::{Precision, compute_power};
use super::units::{Unit, choose_input_units, find_max_training_z};
use crate::plan::{Curve, ExportPlan, Term};

/// An unbounded term saturates at this |z|, or at twice its training range if that is further.
const UNBOUNDED_LIMIT: f64 = 128.0;

/// A piece whose input rises by more than this is [`STRETCH`] times as high as the others. Otherwise
/// its large weights would leave the other terms few bits.
const MAX_UNSTRETCHED_GAIN: f64 = 2.0;
const STRETCH: f64 = 4.0;

/// With 32-bit sums, z = clamp((x >> shift) − centre, ±2^`difference_bits`) × factor >> `post_shift`.
/// With 64-bit sums, z = (x − centre) × factor >> shift.
pub(crate) struct TermConstants {
    pub(crate) input_units: Vec<Unit>,
    pub(crate) sources: ConstantArray,
    pub(crate) shifts: ConstantArray,
    pub(crate) centres: ConstantArray,
    pub(crate) factors: ConstantArray,
    /// For the range of logarithms: each knee in its input's unit, or −1 for another term.
    pub(crate) knees: ConstantArray,
    /// For pieces and categories, shifted right by `start_shift`.
    pub(crate) starts: ConstantArray,
    /// For the same terms, the factor of the start and the height.
    pub(crate) stretches: ConstantArray,
    /// For cycles: turns for each count of the input and at 0, as fractions of a whole sum.
    pub(crate) frequencies: ConstantArray,
    pub(crate) phases: ConstantArray,
    pub(crate) sentinel_sources: ConstantArray,
    pub(crate) sentinels: ConstantArray,
    pub(crate) difference_bits: u32,
    pub(crate) post_shift: u32,
    pub(crate) start_shift: u32,
    /// A piece, a category or a missing value rises by 2 to this power.
    pub(crate) height_bits: u32,
    /// Brings clipped terms to the scale of unbounded ones, if there are any.
    pub(crate) clip_shift: u32,
    /// Where unbounded terms saturate, unless `difference_bits` does that.
    pub(crate) unbounded_limit: Option<i64>,
    /// For each term, the integer that represents 1 and the largest magnitude.
    pub(super) ranges: Vec<(f64, f64)>,
}

impl TermConstants {
    /// `None` if a constant does not fit the `precision`.
    pub(super) fn new(plan: &ExportPlan, precision: Precision) -> Option<Self> {
        let input_units = choose_input_units(plan, precision.has_fine_units);
        let (has_unbounded, value_bits) =
            (plan.has_curve(Curve::Unbounded), precision.get_value_bits());
        let unbounded_bits: u32 = precision.select(16, 30);
        let height_bits = if has_unbounded { unbounded_bits - 7 } else { value_bits - 3 };
        let clip_shift = value_bits - 3 - height_bits;
        // One count of a shifted input is 2 to the power of `step_bits` counts of z, or twice that.
        let (factor_bits, step_bits): (u32, u32) = match (precision.weight_bits, has_unbounded) {
            (8, false) => (8, 4),
            (8, true) => (8, 0),
            _ => (10, 0),
        };
        let post_shift = factor_bits - 1 - step_bits;
        let height = compute_power(height_bits);
        let clip_limit = compute_power(value_bits - 1);
        let compute_one = |term: &Term| match term.curve {
            Curve::Clipped => clip_limit / f64::from(Basis::TAIL),
            Curve::Unbounded => {
                compute_power(unbounded_bits)
                    / UNBOUNDED_LIMIT.max(2.0 * find_max_training_z(plan, term))
            }
            Curve::Cycle => 4.0 * height,
            Curve::Piece | Curve::Category | Curve::Missing => height * choose_stretch(term),
        };

        let start_shift = height_bits.saturating_sub(precision.weight_bits - 1);
        let quantise_start =
            |term: &Term| (term.start * height / compute_power(start_shift)).round();
        let mut scalings = Vec::new();
        for term in plan.get_scaled_terms() {
            let (slope, origin) = compute_line(term, input_units[term.source], precision);
            // A piece is exact at its middle, so that each end has half of the factor's rounding.
            let (anchor, anchor_z) = if term.curve == Curve::Piece {
                let start = quantise_start(term) * compute_power(start_shift);
                (origin + (term.start + 0.5) / slope, (start + height / 2.0) * choose_stretch(term))
            } else {
                (origin, 0.0)
            };
            let slope = slope * compute_one(term);
            let magnitude = slope.log2().floor();
            scalings.push(if term.curve == Curve::Cycle {
                [1.0, 0.0, 0.0]
            } else if precision.is_wide() {
                let shift = (29.0 - magnitude).clamp(0.0, 62.0);
                [shift, (anchor - anchor_z / slope).round(), (slope * compute_power(shift)).round()]
            } else {
                // A shift of at least 1 keeps the subtraction of the centre from overflowing.
                let shift = (f64::from(step_bits) - magnitude).clamp(1.0, 31.0);
                let (divisor, scale) = (compute_power(shift), compute_power(post_shift));
                let factor = (slope * divisor * scale).round().max(1.0);
                let factor = factor - f64::from(factor == compute_power(factor_bits));
                let centre = (anchor + 0.5) / divisor - 0.5 - anchor_z * scale / factor;
                [shift, centre.round(), factor]
            });
        }
        let fits = |&[_, centre, factor]: &[f64; 3]| {
            centre.abs() < compute_power(precision.select(30, 31)) && factor <= compute_power(30)
        };
        scalings.iter().all(fits).then_some(())?;
        let [shifts, centres, factors] =
            [("shifts", 0), ("centres", 1), ("factors", 2)].map(|(name, part)| {
                ConstantArray::new(name, scalings.iter().map(|parts| parts[part] as i64))
            });

        let max_factor = factors.values.iter().copied().max().unwrap_or(0).max(1);
        let mut difference_bits = 30 - max_factor.ilog2();
        let mut unbounded_limit = has_unbounded.then_some(1 << unbounded_bits);
        if !precision.is_wide() && !plan.has_curve(Curve::Clipped) {
            difference_bits = difference_bits.min(unbounded_bits);
            unbounded_limit = None;
        }
        let compute_range = |(index, term): (usize, &Term)| match term.curve {
            Curve::Clipped => {
                let divisor = compute_power(clip_shift);
                (compute_one(term) / divisor, 2.0 * clip_limit / divisor)
            }
            Curve::Unbounded => {
                let max_magnitude = (factors.values[index] << difference_bits) >> post_shift;
                (compute_one(term), unbounded_limit.unwrap_or(max_magnitude) as f64)
            }
            _ => (compute_one(term), height * choose_stretch(term)),
        };
        let ranges = plan.terms.iter().enumerate().map(compute_range).collect();

        let cycles = plan.get_terms(Curve::Cycle, Curve::Cycle).iter();
        let (frequencies, phases): (Vec<i64>, Vec<i64>) =
            cycles.map(|term| quantise_cycle(term, input_units[term.source], precision)).unzip();
        let knees = plan.terms[plan.find_logarithms()].iter();
        let knees = knees.map(|term| quantise_knee(term, input_units[term.source]).unwrap_or(-1.0));
        let pieces = plan.get_terms(Curve::Piece, Curve::Category).iter();
        let sources = plan.terms.iter().filter(|_| plan.has_sources()).map(|term| term.source);
        let sentinels = plan.sentinels.iter();
        Some(Self {
            sources: ConstantArray::new("sources", sources.map(|source| source as i64)),
            knees: ConstantArray::new("knees", knees.map(|knee| knee as i64)),
            starts: ConstantArray::new(
                "starts",
                pieces.clone().map(|term| quantise_start(term) as i64),
            ),
            stretches: ConstantArray::new(
                "stretches",
                pieces.map(|term| choose_stretch(term) as i64),
            ),
            frequencies: ConstantArray::new("frequencies", frequencies),
            phases: ConstantArray::new("phases", phases),
            sentinel_sources: ConstantArray::new(
                "sentinel_sources",
                sentinels.clone().map(|it| it.0 as i64),
            ),
            sentinels: ConstantArray::new(
                "sentinels",
                sentinels.map(|&(source, value)| input_units[source].encode(value, false).into()),
            ),
            input_units,
            shifts,
            centres,
            factors,
            difference_bits,
            post_shift,
            start_shift,
            height_bits,
            clip_shift,
            unbounded_limit,
            ranges,
        })
    }

    pub(crate) fn get_tables(&self) -> [&ConstantArray; 11] {
        [
            &self.centres,
            &self.factors,
            &self.shifts,
            &self.sources,
            &self.starts,
            &self.stretches,
            &self.knees,
            &self.frequencies,
            &self.phases,
            &self.sentinel_sources,
            &self.sentinels,
        ]
    }
}

fn choose_stretch(term: &Term) -> f64 {
    if term.curve == Curve::Piece && term.gain.abs() > MAX_UNSTRETCHED_GAIN { STRETCH } else { 1.0 }
}

fn quantise_knee(term: &Term, unit: Unit) -> Option<f64> {
    let knee = term.column.logarithm?.knee;
    Some((knee * unit.scale).round().min(i32::MAX.into()))
}

/// The slope of a `term`'s z in its integer input or that input's integer logarithm, and the
/// integer at which z is 0.
fn compute_line(term: &Term, unit: Unit, precision: Precision) -> (f64, f64) {
    let Some((logarithm, knee)) = term.column.logarithm.zip(quantise_knee(term, unit)) else {
        return (term.factor / unit.scale, (term.centre - unit.offset) * unit.scale);
    };
    let scale = compute_power(precision.get_logarithm_bits()) * LOG2_E;
    let knee_rounding = (knee.max(1.0) / (logarithm.knee * unit.scale)).ln();
    (term.factor / scale, (term.centre - knee_rounding) * scale)
}

/// The frequency and the phase of a cycle, which wrap around as unsigned sums do. The phase is
/// exact at the column's centre.
fn quantise_cycle(term: &Term, unit: Unit, precision: Precision) -> (i64, i64) {
    let (slope, origin) = compute_line(term, unit, precision);
    let (frequency, centre) = (slope * term.frequency, origin.round());
    let quantise = |turns: f64| (turns.fract() * compute_power(precision.sum_bits)).round() as i128;
    let phase = quantise(term.start + (centre - origin) * frequency)
        .wrapping_sub(quantise(frequency).wrapping_mul(centre as i128));
    // The lowest integer has no literal in C.
    let wrap = |value: i128| precision.select((value as i32).into(), value as i64).max(-i64::MAX);
    (wrap(quantise(frequency)), wrap(phase))
}
