//! The encoder as one formula on whole arrays, for runtimes that have no loops or branches.

use neurosize_mlp::{Basis, Input, Link, Model};
use serde::Serialize;

use crate::layout::ExportLayout;

/// The model's exponential function is constant beyond ± this argument.
pub(crate) const MAX_EXPONENT: f32 = 40.0;

/// The constants that turn an export's row into the network's inputs. Each list has an entry for
/// each input.
///
/// An input takes the number x at its source. Where its knee is positive, x is replaced by
/// sign(x) × ln(1 + |x| / knee). Then z = (x − centre) / scale, rounded to `f32` and clamped
/// to ±`farthest`. The basis is the sum of three parts, of which an input may not need all:
///
/// 1. z, clamped between its low and its high.
/// 2. e / (1 + |e| / `tail`), where e is the rest of z times `has_tail`.
/// 3. |t − ⌊t⌋ − ½|, where t = z × frequency + phase, rounded to `f32`.
///
/// The input is (basis − mean) × factor, or its entry in `missing_inputs` where x is NaN or the
/// sentinel.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the formula explains them")]
pub struct Formula {
    pub sources: Vec<usize>,
    pub sentinels: Vec<f64>,
    pub knees: Vec<f64>,
    pub centres: Vec<f64>,
    pub scales: Vec<f64>,
    pub farthest: f32,
    pub tail: f32,
    pub lows: Vec<f32>,
    pub highs: Vec<f32>,
    pub has_tail: Vec<f32>,
    pub frequencies: Vec<f32>,
    pub phases: Vec<f32>,
    pub means: Vec<f32>,
    pub factors: Vec<f32>,
    pub missing_inputs: Vec<f32>,
}

/// The constants that turn the network's output sums into the values of regression targets. Each
/// list has an entry for each target.
///
/// With a = sum × gain + offset, the value is a itself, eᵃ where `is_log`, or 1 / (1 + e⁻ᵃ) where
/// `is_logit`; in the last two, a is clamped to ±`max_exponent`. That is multiplied by the scale,
/// added to the mean, and clamped between the minimum and the maximum.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the formula explains them")]
pub struct TargetFormula {
    pub gains: Vec<f32>,
    pub offsets: Vec<f32>,
    pub is_log: Vec<bool>,
    pub is_logit: Vec<bool>,
    pub max_exponent: f32,
    pub scales: Vec<f64>,
    pub means: Vec<f64>,
    pub minima: Vec<f64>,
    pub maxima: Vec<f64>,
}

/// The encoder as a [`Formula`] on the row that [`build_rows`](crate::build_rows) gives.
pub fn build_formula(model: &Model) -> Formula {
    let inputs = model.encoder().inputs();
    let get_parts = |input: &Input| match input.basis {
        Basis::Linear => [-Basis::MAX_Z, Basis::MAX_Z, 0.0, 0.0, 0.5],
        Basis::Clipped { limit } => [-limit, limit, 1.0, 0.0, 0.5],
        Basis::Piece { low, high } => [low, high, 0.0, 0.0, 0.5],
        Basis::Category { .. } => [0.0, 1.0, 0.0, 0.0, 0.5],
        Basis::Missing => [0.0, 0.0, 0.0, 0.0, 0.5],
        Basis::Cycle { frequency, phase } => [0.0, 0.0, 0.0, frequency, phase],
    };
    let [lows, highs, has_tail, frequencies, phases] =
        std::array::from_fn(|part| inputs.iter().map(|input| get_parts(input)[part]).collect());
    let columns = inputs.iter().map(|input| model.encoder().columns()[input.column]);
    Formula {
        sources: ExportLayout::new(model).sources,
        sentinels: columns.clone().map(|column| column.sentinel.unwrap_or(f64::NAN)).collect(),
        knees: columns.clone().map(|column| column.logarithm.map_or(0.0, |it| it.knee)).collect(),
        centres: columns.clone().map(|column| column.centre).collect(),
        scales: columns.map(|column| column.scale).collect(),
        farthest: Basis::MAX_Z,
        tail: Basis::TAIL,
        lows,
        highs,
        has_tail,
        frequencies,
        phases,
        means: inputs.iter().map(|input| input.mean).collect(),
        factors: inputs.iter().map(|input| input.factor).collect(),
        missing_inputs: inputs.iter().map(Input::encode_missing).collect(),
    }
}

/// The decoding of the model's targets, or `None` for a classifier. A target without a bound has
/// the largest finite `f64` of that sign instead.
pub fn build_target_formula(model: &Model) -> Option<TargetFormula> {
    let (scaler, transforms) =
        (model.encoder().targets()?, model.encoder().target_transforms().iter());
    Some(TargetFormula {
        gains: transforms.clone().map(|transform| transform.gain).collect(),
        offsets: transforms.clone().map(|transform| transform.offset).collect(),
        is_log: transforms.clone().map(|transform| transform.link == Link::Log).collect(),
        is_logit: transforms.clone().map(|transform| transform.link == Link::Logit).collect(),
        max_exponent: MAX_EXPONENT,
        scales: scaler.scales().to_vec(),
        means: scaler.means().to_vec(),
        minima: transforms.clone().map(|transform| transform.minimum.unwrap_or(f64::MIN)).collect(),
        maxima: transforms.map(|transform| transform.maximum.unwrap_or(f64::MAX)).collect(),
    })
}
