//! A sample of the table, as small matrices of inputs and targets.

use std::cmp::Reverse;

use ndarray::{Array2, ArrayView1, ArrayView2, s};

use super::matrix::{centre_columns, select_top_columns, standardise_columns, sum_column_squares};
use crate::dataset::{Dataset, Scaler, Targets, find_counter_step};
use crate::mlp::{Encoder, Input, Samples};
use crate::{Folding, Options, Result};

/// By default the sample has this many values, within these limits on its rows.
const SAMPLE_CELL_COUNT: usize = 200_000;
const SAMPLE_ROW_LIMITS: [usize; 2] = [300, 2_000];

/// Bound the time on wide tables. The most informative inputs are kept, the most frequent classes,
/// and
/// the first targets.
const MAX_INPUT_COUNT: usize = 48;
const MAX_OUTPUT_COUNT: usize = 64;

pub(super) struct Problem {
    /// Rows by inputs, centred, and scaled as for a network.
    pub(super) inputs: Array2<f64>,
    /// Rows by outputs: 1 for the row's class and 0 for the others, or standardised values.
    pub(super) targets: Array2<f64>,
    pub(super) has_classes: bool,
    /// The loss of a constant prediction. Every loss here is a sum of squares over rows and outputs.
    pub(super) constant_loss: f64,
}

impl Problem {
    /// `None` if there is nothing to learn, or nothing to learn it from.
    pub(super) fn from_sample(data: &Dataset, options: &Options) -> Result<Option<Self>> {
        let rows = sample_rows(data, options);
        if rows.is_empty() {
            return Ok(None);
        }
        let sample = data.select(&rows)?;
        let (encoder, identifiers) =
            (Encoder::robust(&sample), find_identifier_features(data, &options.folding));
        let is_input = |input: &Input| !identifiers.contains(&encoder.feature(input));
        let kept = (0..encoder.inputs().len()).filter(|&index| is_input(&encoder.inputs()[index]));
        let (encoder, targets) = (encoder.select(&Vec::from_iter(kept)), encode_targets(&sample)?);
        let deviations = centre_columns(targets.clone());
        let constant_loss = deviations.pow2().sum();
        if encoder.inputs().is_empty() || constant_loss == 0.0 {
            return Ok(None);
        }

        let inputs = Samples::encoded(&sample, encoder.into())?.to_inputs();
        let mut inputs = centre_columns(inputs.mapv(f64::from));
        if inputs.ncols() > MAX_INPUT_COUNT {
            let compute_association =
                |terms| sum_column_squares(&deviations.t().dot(&standardise_columns(terms)));
            let scores = compute_association(inputs.clone()) + compute_association(inputs.pow2());
            inputs = select_top_columns(&inputs, &scores, MAX_INPUT_COUNT);
        }
        let has_classes = matches!(data.targets(), Targets::Classes(_));
        Ok(Some(Self { inputs, targets, has_classes, constant_loss }))
    }

    /// Turns a model's `scores`, which are logits for classes, into its predictions.
    pub(super) fn predict(&self, mut scores: Array2<f64>) -> Array2<f64> {
        for mut row in scores.outer_iter_mut().filter(|_| self.has_classes) {
            let highest = row.fold(f64::MIN, |highest, &score| highest.max(score));
            row.mapv_inplace(|score| (score - highest).exp());
            row *= row.sum().recip();
        }
        scores
    }

    /// The loss of `scores` on the rows that have these `targets`.
    pub(super) fn compute_loss(&self, scores: Array2<f64>, targets: ArrayView2<f64>) -> f64 {
        (self.predict(scores) - targets).fold(0.0, |sum, error| sum + error * error)
    }
}

/// A seeded sample, without the rows that have no weight or whose class is past the limit.
fn sample_rows(data: &Dataset, options: &Options) -> Vec<usize> {
    let default_count = (SAMPLE_CELL_COUNT / data.schema().features.len())
        .clamp(SAMPLE_ROW_LIMITS[0], SAMPLE_ROW_LIMITS[1]);
    let mut rows = data.sample(options.sample_rows.unwrap_or(default_count), options.seed);
    rows.retain(|&row| data.weights().is_none_or(|weights| weights[row] > 0.0));
    if let Targets::Classes(labels) = data.targets() {
        let mut counts = vec![0; data.schema().target.outputs().len()];
        rows.iter().for_each(|&row| counts[labels[row]] += 1);
        let mut frequent_classes = Vec::from_iter(0..counts.len());
        frequent_classes.sort_by_key(|&class| Reverse(counts[class]));
        frequent_classes.truncate(MAX_OUTPUT_COUNT);
        rows.retain(|&row| frequent_classes.contains(&labels[row]));
    }
    rows
}

/// The features that identify rows or groups. In a sorted file, a row number leaks the target.
fn find_identifier_features(data: &Dataset, folding: &Folding) -> Vec<usize> {
    let (features, values) = (&data.schema().features, data.values());
    let is_row_counter =
        |column: ArrayView1<f64>| find_counter_step(column.iter().copied()) == Some(1.0);
    let is_identifier = |&index: &usize| {
        matches!(folding, Folding::Group(name) if *name == features[index].name)
            || (features.len() > 1 && is_row_counter(values.column(index)))
    };
    (0..features.len()).filter(is_identifier).collect()
}

fn encode_targets(sample: &Dataset) -> Result<Array2<f64>> {
    Ok(match sample.targets() {
        Targets::Values(values) => {
            let values = values.slice(s![.., ..values.ncols().min(MAX_OUTPUT_COUNT)]);
            Scaler::fit(values).transform(values)?
        }
        Targets::Classes(labels) => {
            let mut classes = labels.clone();
            classes.sort_unstable();
            classes.dedup();
            let encode_one_hot =
                |(row, index): (usize, usize)| f64::from(labels[row] == classes[index]);
            Array2::from_shape_fn((labels.len(), classes.len()), encode_one_hot)
        }
    })
}
