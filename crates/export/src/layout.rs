//! The row of numbers that every export takes.

use ndarray::{Array2, ArrayView2};
use neurosize_dataset::{Kind, Schema};
use neurosize_mlp::stream::{Statistic, Stream};
use neurosize_mlp::{Basis, Error, Input, Model, ScaledColumn};
use serde::Serialize;

use crate::stream::StreamPlan;

/// An export takes all categories of a column with this many at most, and otherwise only those
/// that have a network input.
const MAX_COMPLETE_CATEGORY_COUNT: usize = 32;

/// The maximum error that rounding to `f32` may cause in an input of the network, or in a target in
/// deviations. It leaves room for a steep network within the exports' bound of 0.001.
const MAX_ROUNDING_ERROR: f64 = 1e-4;

/// Spreads outside this range leave `f32` too little room for the values around them.
const F32_SPREADS: std::ops::Range<f64> = 1e-24..1e24;

/// The row that an export takes: a number for each number or date, and a 0 or 1 for each category.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ExportLayout {
    /// The model's schema with only the categories that the export takes. Its
    /// [`input_names`](Schema::input_names) name the row's numbers.
    pub(crate) schema: Schema,
    /// For each of the row's numbers, the index of its feature.
    pub(crate) features: Vec<usize>,
    /// For each number, the value that the model reads as missing, if it has one.
    pub(crate) sentinels: Vec<Option<f64>>,
    /// For each number that stands for a category, that category's index in the model's schema.
    pub(crate) categories: Vec<Option<usize>>,
    /// For each input of the network, the index of the number that it is a function of. That of a
    /// [`Basis::Category`] is the category's own 0 or 1.
    pub(crate) sources: Vec<usize>,
    /// For each number, whether `f32` is too coarse for it, as for seconds since 1970.
    pub(crate) needs_f64: Vec<bool>,
    /// Whether it is too coarse for a target.
    pub(crate) outputs_need_f64: bool,
}

/// The names and types of an export's inputs and outputs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Interface {
    /// The names of the row's numbers or, with a window or a horizon, of a sample's.
    pub inputs: Vec<String>,
    /// With a window or a horizon, the names of the numbers that the network takes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    /// The classes or the targets.
    pub outputs: Vec<String>,
    /// `"float64"` if any input needs it, and otherwise `"float32"`.
    pub input_type: &'static str,
    /// The same for the outputs.
    pub output_type: &'static str,
    /// The inputs that need it.
    pub float64_inputs: Vec<String>,
}

impl ExportLayout {
    pub(crate) fn new(model: &Model) -> Self {
        let (mut schema, encoder) = (model.schema().clone(), model.encoder());
        let inputs = encoder.inputs();
        // For each feature, the categories that the export includes.
        let mut included = vec![Vec::new(); schema.features.len()];
        for input in inputs {
            if let Basis::Category { index } = input.basis {
                included[encoder.feature(input)].push(Some(index));
            }
        }
        for (feature, included) in schema.features.iter_mut().zip(&mut included) {
            let Kind::Category { categories, .. } = &mut feature.kind else {
                included.push(None);
                continue;
            };
            // The first is always included, in case only the feature's missing values are used.
            let required_count =
                if categories.len() <= MAX_COMPLETE_CATEGORY_COUNT { categories.len() } else { 1 };
            included.extend((0..required_count).map(Some));
            included.sort_unstable();
            included.dedup();
            *categories =
                included.iter().flatten().map(|&index| categories[index].clone()).collect();
        }
        let mut starts = vec![0];
        included.iter().for_each(|included| starts.push(starts[starts.len() - 1] + included.len()));
        let find_source = |input: &Input| match input.basis {
            Basis::Category { index } => {
                let offset =
                    included[encoder.feature(input)].partition_point(|&other| other < Some(index));
                starts[encoder.feature(input)] + offset
            }
            _ => starts[encoder.feature(input)],
        };
        let sources: Vec<usize> = inputs.iter().map(find_source).collect();
        let features = included
            .iter()
            .enumerate()
            .flat_map(|(feature, included)| vec![feature; included.len()]);
        let features: Vec<usize> = features.collect();
        let (mut sentinels, mut needs_f64) =
            (vec![None; features.len()], vec![false; features.len()]);
        for (input, &source) in inputs.iter().zip(&sources) {
            let column = &encoder.columns()[input.column];
            let (start, length) = find_active_range(input, column);
            sentinels[source] = column.sentinel;
            // A logarithm needs only relative precision, which `f32` has at any magnitude.
            let magnitude = start.abs().max(find_sample_magnitude(model, column.feature));
            needs_f64[source] |= !column.is_logarithm() && exceeds_f32_precision(magnitude, length);
        }
        let bases = model.stream().map_or(&[][..], Stream::bases);
        let outputs_need_f64 = model.encoder().targets().is_some_and(|targets| {
            targets.means().iter().zip(targets.scales()).enumerate().any(
                |(index, (mean, &scale))| {
                    let base =
                        bases.get(index).map_or(0.0, |base| find_magnitude(model, base.channel));
                    exceeds_f32_precision(mean.abs() + base, scale)
                },
            )
        });
        // A base is one of the samples.
        needs_f64[0] |= outputs_need_f64 && !bases.is_empty();
        let categories = included.concat();
        Self { schema, features, sentinels, categories, sources, needs_f64, outputs_need_f64 }
    }

    /// The names and types on either side of an export.
    pub(crate) fn build_interface(&self, stream: Option<&StreamPlan>) -> Interface {
        let names = self.schema.input_names();
        let f64_names = names.iter().zip(&self.needs_f64).filter(|(_, needs_f64)| **needs_f64);
        let float64_inputs = f64_names.map(|(name, _)| name.clone()).collect();
        let (inputs, features) = match stream {
            Some(stream) => (stream.inputs.iter().map(|input| input.name.clone()).collect(), names),
            None => (names, Vec::new()),
        };
        Interface {
            float64_inputs,
            inputs,
            features,
            outputs: self.schema.target.outputs().to_vec(),
            input_type: format_type(self.needs_f64.contains(&true)),
            output_type: format_type(self.outputs_need_f64),
        }
    }
}

/// The largest training magnitude of a `channel` of the model's stream.
fn find_magnitude(model: &Model, channel: usize) -> f64 {
    model.stream().map(|stream| stream.limits()[channel]).map_or(0.0, |(low, high)| high.max(-low))
}

/// The magnitude at which a `feature` inherits the rounding of its samples. A window averages that
/// out. It is 0 without a stream.
fn find_sample_magnitude(model: &Model, feature: usize) -> f64 {
    let Some(stream) = model.stream() else { return 0.0 };
    match stream.statistics()[feature] {
        Statistic::Rotation { .. } => 0.0,
        other => {
            let is_average = matches!(
                other,
                Statistic::Mean { .. } | Statistic::Deviation { .. } | Statistic::Variation { .. }
            );
            let sample_count = if is_average { stream.get_window_length() } else { 1 };
            find_magnitude(model, other.get_channels()[0]) / (sample_count as f64).sqrt()
        }
    }
}

fn format_type(is_f64: bool) -> &'static str {
    if is_f64 { "float64" } else { "float32" }
}

/// Whether `f32` cannot resolve values that vary by `spread` around `centre`.
fn exceeds_f32_precision(centre: f64, spread: f64) -> bool {
    let magnitude = (centre.abs() + spread) as f32;
    let rounding = f64::from(magnitude.next_up() - magnitude) / 2.0;
    !(F32_SPREADS.contains(&spread) && rounding <= MAX_ROUNDING_ERROR * spread)
}

/// The value of `column` at which `input` starts to vary, and the distance over which it varies by 1.
/// Both are after any logarithm.
pub(crate) fn find_active_range(input: &Input, column: &ScaledColumn) -> (f64, f64) {
    let (z, length) = match input.basis {
        Basis::Piece { low, high } if low < high => {
            (low, (high - low).min(input.factor.abs().recip()))
        }
        Basis::Cycle { frequency, .. } => (0.0, (frequency * input.factor).abs().max(1.0).recip()),
        _ => (0.0, 1.0),
    };
    (column.centre + f64::from(z) * column.scale, f64::from(length) * column.scale)
}

/// The rows that an export takes, for `values` as [`Model::predict_values`] takes them.
///
/// # Errors
/// As [`Model::predict_values`].
pub fn build_rows(model: &Model, values: ArrayView2<f64>) -> Result<Array2<f64>, Error> {
    model.schema().check_values(values)?;
    let ExportLayout { features, categories, .. } = ExportLayout::new(model);
    Ok(Array2::from_shape_fn((values.nrows(), features.len()), |(row, number)| {
        let value = values[[row, features[number]]];
        match categories[number] {
            Some(index) if !value.is_nan() => f64::from(value == index as f64),
            _ => value,
        }
    }))
}
