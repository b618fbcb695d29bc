//! The terms as each floating-point export rounds them.
//!
//! An export differs from the model mostly where it scales a value, because a steep ramp magnifies
//! the rounding of z. The model itself scales in `f64` and then rounds z to `f32`.

use ndarray::{Array2, ArrayView2};
use neurosize_mlp::Basis;

use crate::plan::{Curve, ExportPlan, Term};

/// The precision in which an export scales a value to its z.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScalingMode {
    /// Without rounding.
    Exact,
    /// The C header with float inputs: each term has its own centre and factor, in `f32`.
    HeaderF32,
    /// The C header with double inputs: as the model, but with logarithms in `f32`.
    HeaderF64,
    /// An array formula in `f32`.
    FormulaF32,
    /// An array formula that scales as the model does.
    FormulaF64,
}

/// `value` rounded to the nearest `f32`, if `is_f32`.
pub(crate) fn round_if(is_f32: bool, value: f64) -> f64 {
    if is_f32 { f64::from(value as f32) } else { value }
}

/// Rows by terms, for `rows` as an export takes them.
pub(crate) fn compute_terms(
    plan: &ExportPlan,
    rows: ArrayView2<f64>,
    scaling: ScalingMode,
) -> Array2<f64> {
    let is_input_f32 = match scaling {
        ScalingMode::Exact | ScalingMode::HeaderF64 => false,
        ScalingMode::HeaderF32 | ScalingMode::FormulaF32 => true,
        ScalingMode::FormulaF64 => !plan.takes_f64(),
    };
    Array2::from_shape_fn((rows.nrows(), plan.terms.len()), |(row, index)| {
        let term = &plan.terms[index];
        let value = round_if(is_input_f32, rows[[row, term.source]]);
        let sentinel = term.column.sentinel.map(|sentinel| round_if(is_input_f32, sentinel));
        if !value.is_finite() || sentinel == Some(value) {
            return f64::from(term.curve == Curve::Missing);
        }
        compute_term(term, value, scaling)
    })
}

fn compute_term(term: &Term, value: f64, scaling: ScalingMode) -> f64 {
    let is_f32 = matches!(scaling, ScalingMode::HeaderF32 | ScalingMode::FormulaF32);
    let round = |value| round_if(is_f32, value);
    let (column, tail) = (&term.column, f64::from(Basis::TAIL));
    let x = column.logarithm.map_or(value, |logarithm| {
        let round = |value| round_if(is_f32 || scaling == ScalingMode::HeaderF64, value);
        let ln = |value| round(round(value).ln());
        round(ln(value.abs() + logarithm.knee) - ln(logarithm.knee)).copysign(value)
    });
    let scale = |centre: f64, factor: f64| round(round(x - centre) * round(factor));
    let z = match scaling {
        ScalingMode::Exact => scale(term.centre, term.factor),
        // The header's phase compensates for the rounding of a cycle's centre.
        ScalingMode::HeaderF32 if term.curve == Curve::Cycle => scale(term.centre, term.factor),
        ScalingMode::HeaderF32 => scale(round(term.centre), term.factor),
        ScalingMode::HeaderF64 | ScalingMode::FormulaF32 | ScalingMode::FormulaF64 => {
            let z = round_if(true, scale(round(column.centre), column.scale.recip()));
            (z - (term.centre - column.centre) / column.scale) * (column.scale * term.factor)
        }
    };
    let z = z.clamp((-Basis::MAX_Z).into(), Basis::MAX_Z.into());
    match term.curve {
        Curve::Clipped if z.abs() > tail => (2.0 * tail - tail * tail / z.abs()).copysign(z),
        Curve::Clipped | Curve::Unbounded => z,
        Curve::Cycle => {
            let turns =
                round_if(scaling != ScalingMode::Exact, round(z * term.frequency) + term.start);
            (turns - turns.floor() - 0.5).abs() - 0.25
        }
        Curve::Piece => z.clamp(term.start, term.start + 1.0),
        Curve::Category => value + term.start,
        Curve::Missing => 0.0,
    }
}
