//! What the held-out rows show about the selected network.

use std::iter::zip;

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use super::fit::Fit;
use super::folds::{Folds, predict_baseline};
use super::trial::Trial;
use crate::dataset::{Dataset, Targets, Task};
use crate::mlp::{Model, Samples};
use crate::validation::{FoldTraining, Losses, Scorer, calibrate_intervals};
use crate::{Importance, Loss, OutOfFold, Resampling, Result, Verdict, Verification};

/// The number of (actual, predicted) pairs that are kept for a chart, and of rows on which
/// importance is measured.
const EVIDENCE_ROW_COUNT: usize = 1_000;

/// Skill is tested on the probabilities, since a rare class can be ranked well and never predicted.
pub(super) fn decide_verdict(
    selected: &Trial,
    linear: &Trial,
    folds: &Folds,
    tolerance: f64,
) -> Verdict {
    let scorer = &folds.scorer;
    let has_lower_log_loss = || {
        let mut scorer = scorer.clone();
        scorer.loss = Loss::LogLoss;
        let constant = predict_baseline(&folds.folds, scorer.measure);
        let [ours, constant] =
            [&*selected.outputs, &constant].map(|outputs| scorer.compute_losses(outputs.view()));
        scorer.is_significantly_lower(&ours, &constant)
    };
    let [error, linear_error] =
        [selected, linear].map(|trial| scorer.compute_score(&trial.losses.errors).error);
    // The best constant change from a base is a forecast with a trend, and no baseline.
    let has_bases = folds.series.is_some_and(|series| !series.stream.bases().is_empty());
    let beats_constant = has_bases
        || scorer.is_significantly_lower(&selected.losses, &folds.constant)
        || (scorer.measure.task() == Task::Classification && has_lower_log_loss());
    let beats_naive = |(_, naive): &(usize, Losses)| {
        error < scorer.compute_score(&naive.errors).error
            && scorer.is_significantly_lower(&selected.losses, naive)
    };
    let has_skill = beats_constant && folds.score_naive_forecasts().iter().all(beats_naive);
    let beats_linear = !selected.candidate.is_linear()
        && error < linear_error
        && selected.losses.mean < linear.losses.mean - tolerance
        && scorer.is_significantly_lower(&selected.losses, &linear.losses);
    match (has_skill, beats_linear) {
        (false, _) => Verdict::NoSkill,
        (true, false) => Verdict::LinearIsEnough,
        (true, true) => Verdict::HiddenLayerHelps,
    }
}

/// Whether the mean error of `selected`, with its `optimism`, is a paired standard error under that
/// of every naive forecast. `None` if there is none.
pub(super) fn is_ahead_of_naive(selected: &Trial, optimism: f64, folds: &Folds) -> Option<bool> {
    let is_ahead = |(_, naive): &(usize, Losses)| {
        let excess = folds.scorer.compute_mean(&(&selected.losses.errors - &naive.errors));
        excess.error + optimism + excess.std_error < 0.0
    };
    folds.score_naive_forecasts().iter().map(is_ahead).reduce(|a, b| a && b)
}

/// The confusion matrix, or a sample of (actual, predicted) pairs.
pub(super) fn summarise_predictions(scorer: &Scorer, outputs: &Array2<f64>) -> OutOfFold {
    match scorer.targets() {
        Targets::Classes(actual) => {
            let mut pairs =
                Vec::from_iter(actual.iter().zip(scorer.compute_losses(outputs.view()).labels));
            pairs.sort_unstable();
            let count_cell = |cell: &[(&usize, usize)]| (*cell[0].0, cell[0].1, cell.len());
            OutOfFold::Confusion(pairs.chunk_by(|a, b| a == b).map(count_cell).collect())
        }
        Targets::Values(actual) => {
            let rows = sample_chart_rows(outputs.nrows());
            let list_pairs = |target| {
                rows.iter().map(|&row| (actual[[row, target]], outputs[[row, target]])).collect()
            };
            OutOfFold::Pairs((0..outputs.ncols()).map(list_pairs).collect())
        }
    }
}

/// The rows among `row_count` that a chart shows.
fn sample_chart_rows(row_count: usize) -> Vec<usize> {
    (0..row_count).step_by(row_count.div_ceil(EVIDENCE_ROW_COUNT)).collect()
}

/// Adds the training ranges, the group column and, for regression, the intervals to `model`.
pub(super) fn add_evidence_to_model(
    model: Model,
    selected: &Trial,
    data: &Dataset,
    folds: &Folds,
) -> Result<Model> {
    let units = folds.plan.assign_units(&Vec::from_iter(0..data.rows()));
    let group_column = match &folds.plan.resampling {
        Resampling::Grouped { column, .. } => column.clone(),
        _ => None,
    };
    let model = model.with_input_ranges(data, Some(&units))?.with_group_column(group_column);
    let has_random_folds = matches!(folds.plan.resampling, Resampling::Stratified { .. });
    let fits = zip(&folds.folds, &selected.fits)
        .filter(|_| has_random_folds && data.task() == Task::Regression);
    let predictions =
        fits.map(|(fold, fit)| Ok((&*fold.train.data, fit.predict(&fold.train.data)?)));
    let training = FoldTraining::new(&predictions.collect::<Result<Vec<_>>>()?);
    let (rows, outputs) = (folds.list_test_rows(), selected.outputs.view());
    Ok(calibrate_intervals(model, data, &rows, outputs, &folds.scorer, training.as_ref())?)
}

/// Under a byte budget, the flash that `export` will state for the refitted `fit`. Its ranges and
/// intervals decide the precision of its header. A header that is refused fits no budget.
pub(super) fn count_exported_bytes(
    fit: &Fit,
    selected: &Trial,
    data: &Dataset,
    folds: &Folds,
) -> Result<Option<usize>> {
    let add_evidence = |_| add_evidence_to_model(fit.build_model(folds)?, selected, data, folds);
    let model = folds.options.max_bytes.map(add_evidence).transpose()?;
    Ok(model.map(|model| folds.options.count_flash_bytes(&model).unwrap_or(usize::MAX)))
}

/// For each target, the interval of each pair that [`summarise_predictions`] keeps.
pub(super) fn summarise_intervals(
    model: &Model,
    selected: &Trial,
    data: &Dataset,
    folds: &Folds,
) -> Result<Vec<Vec<(f64, f64)>>> {
    let coverage = Verification::INTERVAL_COVERAGE;
    if model.check_coverage(coverage).is_err() {
        return Ok(Vec::new());
    }
    let sample = sample_chart_rows(folds.get_test_range(folds.distinct_fold_count - 1).end);
    let rows = Array1::from(folds.list_test_rows()).select(Axis(0), &sample).to_vec();
    let (data, outputs) = (data.select(&rows)?, selected.outputs.select(Axis(0), &sample));
    let values = model.select_features(data.values())?;
    let intervals = model.compute_intervals(values.view(), outputs.view(), coverage)?;
    let targets = intervals.lower.columns().into_iter().zip(intervals.upper.columns());
    Ok(targets.map(|(lower, upper)| zip(lower.to_vec(), upper.to_vec()).collect()).collect())
}

/// For each column that `model` keeps, the increase in validation loss when that column is held at
/// its mean, as a fraction of all such increases. The most important comes first.
pub(super) fn measure_importance(
    selected: &Trial,
    model: &Model,
    folds: &Folds,
) -> Result<Vec<Importance>> {
    let (scorer, features) = (&folds.scorer, &folds.folds[0].test.schema().features);
    // Each feature's increase for each part of the loss.
    let (mut increases, mut row_count) = (vec![Array1::zeros(1); features.len()], 0);
    // The last forward fold has the most training rows, and is therefore most like the model.
    for (index, fit) in selected.fits.iter().enumerate().rev() {
        if row_count >= EVIDENCE_ROW_COUNT {
            break;
        }
        let (rows, encoder) = (folds.get_test_range(index), fit.samples.encoder());
        let test = Samples::encoded(&folds.folds[index].test, encoder.clone())?;
        row_count += rows.len();
        let base =
            scorer.sum_target_losses(rows.clone(), selected.outputs.slice(s![rows.clone(), ..]));
        let input_features =
            Vec::from_iter(encoder.inputs().iter().map(|input| encoder.feature(input)));
        increases
            .par_iter_mut()
            .enumerate()
            .filter(|(feature, _)| input_features.contains(feature))
            .try_for_each(|(feature, increase)| -> Result<()> {
                let sources = input_features
                    .iter()
                    .zip(0..)
                    .map(|(&other, input)| (other != feature).then_some(input));
                let outputs = test.predict(&fit.network.with_inputs(&Vec::from_iter(sources)))?;
                *increase =
                    scorer.sum_target_losses(rows.clone(), outputs.view()) - &base + &*increase;
                Ok(())
            })?;
    }
    let (kept, target_count) = (&model.schema().features, model.schema().target.columns().len());
    // Kept features by targets, and then their sum.
    let mut fractions = Array2::zeros((kept.len(), target_count + 1));
    for (feature, mut row) in kept.iter().zip(fractions.outer_iter_mut()) {
        let index = features.iter().position(|other| other.name == feature.name);
        let increase = &increases[index.expect("the model's features are the data's")];
        row.slice_mut(s![..target_count]).assign(increase);
        row[target_count] = increase.sum();
    }
    fractions.mapv_inplace(|increase: f64| increase.max(0.0));
    fractions /= &fractions.sum_axis(Axis(0)).mapv(|total| total.max(f64::MIN_POSITIVE));
    let listed_count = if target_count > 1 { target_count } else { 0 };
    let mut importances =
        Vec::from_iter(kept.iter().zip(fractions.outer_iter()).map(|(feature, row)| {
            let by_target = row.slice(s![..listed_count]).to_vec();
            Importance { column: feature.name.clone(), share: row[target_count], by_target }
        }));
    importances.sort_by(|a, b| b.share.total_cmp(&a.share));
    Ok(importances)
}
