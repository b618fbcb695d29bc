//! The final model: the selected trial's steps, repeated with an encoder fitted on all rows.

use super::constants::*;
use super::fit::{Fit, InputFilter, Step, encode_rows, train_steps};
use super::folds::{Folds, TrainingSet, stack_rows};
use super::path::compute_salience_tolerance;
use super::selection::{Selector, meets_max_error};
use super::trial::Trial;
use crate::dataset::Dataset;
use crate::mlp::{Encoder, Job, Recipe};
use crate::{Result, Stage};

/// Repeats the steps of `trial` on as many rows as the search had, and trains the result to convergence
/// on all of `data`.
pub(super) fn refit_trial(trial: &Trial, data: &Dataset, folds: &Folds) -> Result<(Fit, Recipe)> {
    let (options, candidate) = (folds.options, trial.candidate);
    let watcher = |_, done| (folds.watcher)(Stage::Fitting, done);
    let folds = &Folds { watcher: &watcher, ..folds.clone() };
    let sample = data.select(&data.sample(folds.sample_row_count, options.seed))?.into();
    let train =
        TrainingSet { data: sample, encoder: Encoder::expanded(data).into(), seed: options.seed };
    // The final model keeps no more inputs than a fold needed, unless its own rows need them.
    let input_count = trial.fits.iter().map(|fit| fit.network.inputs()).max();
    // Pruning neurons can leave an input with no effect, which predictions should not ask for.
    let negligible_salience = compute_salience_tolerance(trial, folds) / STEP_FACTOR.powi(2);
    let filters = [
        input_count.map(InputFilter::MaxCount),
        Some(InputFilter::DropSalience(negligible_salience)),
        options.max_bytes.map(InputFilter::FitBytes),
    ];
    let filters = filters.into_iter().flatten().filter(|_| folds.may_drop_inputs());
    let steps = Vec::from_iter(trial.steps.iter().copied().chain(filters.map(|inputs| Step {
        candidate,
        inputs,
        target: None,
    })));
    // A start that ends in a poor local minimum fits its own rows worse than the folds fit new ones.
    // An error limit leaves no room for that, so it takes a start that fits them clearly better.
    let tolerance = Selector::without_correction([trial], folds).tolerance;
    let max_loss =
        trial.losses.mean + if meets_max_error(trial, folds) { -tolerance } else { tolerance };
    let mut fits = Vec::new();
    for start in 0..FOLD_COUNT as u64 {
        let train = TrainingSet { seed: train.seed.wrapping_add(start << 24), ..train.clone() };
        let fit = train_steps(&steps, None, &train, folds)?;
        let outputs =
            folds.folds.iter().map(|fold| fit.predict(&fold.test)).collect::<Result<_>>()?;
        let loss = folds.scorer.compute_losses(stack_rows(outputs).view()).mean;
        fits.push((loss, fit));
        if loss <= max_loss {
            break;
        }
    }
    let (_, mut best) =
        fits.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a start");

    let mut recipe = candidate.recipe;
    if folds.is_naive() {
        return Ok((best, recipe));
    }
    recipe.stopping.max_epochs *= FULL_RUN_STEP_COUNT;
    best.samples = encode_rows(data, best.samples.encoder().clone(), options)?.into();
    let job = Job { samples: &best.samples, network: best.network.clone(), seed: options.seed };
    best.network = job.train(&recipe, &|done| watcher(Stage::Fitting, done))?.network;
    Ok((best, recipe))
}
