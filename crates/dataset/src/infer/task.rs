//! Inferring whether a target calls for classification or regression.

use std::collections::HashMap;

use super::counts::is_count_target;
use super::exclusion::is_serial_number;
use super::feature_column::FeatureColumn;
use crate::convert::{Converter, TypedColumn};
use crate::error::{Error, Result, TargetProblem};
use crate::parse::text;
use crate::table::DeclaredType;
use crate::{MAX_CATEGORY_COUNT, Task};

/// Integers with more distinct values are a regression target, unless there is other evidence.
pub(super) const MAX_INFERRED_CLASS_COUNT: usize = 20;

/// Infers the task for the target column `index`, given the `inputs`.
pub(super) fn infer_task(
    converter: &Converter,
    index: usize,
    inputs: &[FeatureColumn],
) -> Result<Task> {
    let column = &converter.table.columns[index];
    let (values, notation) = match converter.read_typed(index)? {
        _ if converter.has_zero_padded_codes(index) => return Ok(Task::Classification),
        TypedColumn::Labels(_) => return Ok(Task::Classification),
        TypedColumn::Dates(..) => {
            let problem = TargetProblem::Dates;
            return Err(Error::BadTarget { column: column.name.clone(), problem });
        }
        TypedColumn::Numbers(..) if column.declared == DeclaredType::Numeric => {
            return Ok(Task::Regression);
        }
        TypedColumn::Numbers(values, notation) => (values, notation),
    };
    let has_class_name =
        ["class", "label", "category"].contains(&text::fold_case(&column.name).as_str());
    let max_fractional_count = if has_class_name { MAX_INFERRED_CLASS_COUNT } else { 2 };
    let mut counts: HashMap<u64, usize> = HashMap::new();
    let mut are_integers = true;
    for value in values.iter().filter(|value| !value.is_nan()) {
        *counts.entry((value + 0.0).to_bits()).or_default() += 1;
        are_integers &= value.fract() == 0.0;
        if counts.len() > if are_integers { 10 * MAX_CATEGORY_COUNT } else { max_fractional_count }
        {
            return Ok(Task::Regression);
        }
    }
    let (distinct_count, row_count) = (counts.len(), counts.values().sum::<usize>());
    let has_few_values = distinct_count
        <= MAX_INFERRED_CLASS_COUNT.min((2 * row_count).isqrt()).min(row_count / 2).max(2);
    // Class codes 0, 1, 2, … have similar frequencies, and an order that the inputs do not follow.
    let (min_frequency, max_frequency) =
        (*counts.values().min().unwrap_or(&0), *counts.values().max().unwrap_or(&0));
    let are_codes = || {
        counts.keys().all(|&bits| (0.0..=distinct_count as f64).contains(&f64::from_bits(bits)))
            && min_frequency >= 5
            && 3 * min_frequency >= max_frequency
            && notation.unit.is_none_or(|unit| unit.is_empty())
            && !is_ordered(&values, distinct_count + 1, inputs)
                .unwrap_or(max_frequency > min_frequency + 1)
    };
    let has_few_classes = has_few_values && (has_class_name || !is_count_target(&values, inputs));
    Ok(if has_few_classes || (has_class_name && are_integers) || are_codes() {
        Task::Classification
    } else {
        Task::Regression
    })
}

/// Whether adjacent `codes` have similar inputs, as the values of a quantity do and class codes do
/// not. `None` if the inputs do not differ between the codes.
///
/// This is von Neumann's ratio over each code's mean input: half the mean squared difference
/// between neighbours, over the variance. It is about 1 in an arbitrary order, and near 0 in a
/// smooth one.
fn is_ordered(codes: &[f64], code_count: usize, inputs: &[FeatureColumn]) -> Option<bool> {
    /// An input is informative if the variance of its means exceeds this multiple of the sampling
    /// variance.
    const MIN_VARIANCE_RATIO: f64 = 2.5;
    let (mut between, mut neighbouring) = (0.0, 0.0);
    for input in inputs.iter().filter(|input| !is_serial_number(input)) {
        let iter_pairs =
            || codes.iter().zip(&*input.values).filter(|(code, x)| !(**code + **x).is_nan());
        let row_count = iter_pairs().count() as f64;
        let mean = iter_pairs().map(|(_, x)| x).sum::<f64>() / row_count;
        let deviation =
            (iter_pairs().map(|(_, x)| (x - mean).powi(2)).sum::<f64>() / row_count).sqrt();
        let mut sums = vec![(0.0, 0.0); code_count];
        for (&code, x) in iter_pairs() {
            let (sum, row_count) = &mut sums[code as usize];
            (*sum, *row_count) = (*sum + (x - mean) / deviation, *row_count + 1.0);
        }
        let means: Vec<f64> = sums
            .iter()
            .filter(|(_, row_count)| *row_count > 0.0)
            .map(|(sum, row_count)| sum / row_count)
            .collect();
        let (step_count, sampling_variance) =
            (means.len() as f64 - 1.0, means.len() as f64 / row_count);
        let variance = means.iter().map(|mean| mean * mean).sum::<f64>() / step_count;
        if variance > MIN_VARIANCE_RATIO * sampling_variance {
            let squares = means.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum::<f64>();
            between += variance - sampling_variance;
            neighbouring += squares / step_count / 2.0 - sampling_variance;
        }
    }
    (between > 0.0).then_some(neighbouring < between / 2.0)
}
