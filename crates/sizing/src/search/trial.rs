//! Training a candidate on every fold, and scoring the held-out rows.

use std::sync::Arc;

use ndarray::Array2;
use rayon::prelude::*;

use super::candidate::Candidate;
use super::fit::{Fit, InputFilter, Step, train_steps};
use super::folds::{Folds, stack_rows};
use crate::Result;
use crate::validation::Losses;

/// A candidate trained on every fold.
#[derive(Clone)]
pub(super) struct Trial {
    pub(super) candidate: Candidate,
    /// The steps that produced it from random weights, which repeat it on other rows.
    pub(super) steps: Vec<Step>,
    pub(super) fits: Vec<Fit>,
    /// The predictions of the held-out rows, and their losses.
    pub(super) outputs: Arc<Array2<f64>>,
    pub(super) losses: Losses,
    /// The most flash that a fold's network takes. It is counted only under a byte budget.
    pub(super) flash_bytes: Option<usize>,
}

impl Trial {
    pub(super) fn get_neuron_count(&self) -> usize {
        self.candidate.layers.neurons()
    }

    /// Its steps without the last ones that change neither the inputs nor the recipe. Trials on one path have the same.
    pub(super) fn get_path_steps(&self) -> &[Step] {
        let keeps_path = |pair: &[Step]| {
            pair[1].inputs == InputFilter::All
                && pair[1].candidate.recipe == pair[0].candidate.recipe
        };
        let pruning_count = self.steps.windows(2).rev().take_while(|pair| keeps_path(pair)).count();
        &self.steps[..self.steps.len() - pruning_count]
    }

    /// The mean over the folds.
    pub(super) fn get_weight_count(&self) -> f64 {
        let total: usize = self.fits.iter().map(|fit| fit.network.weight_count()).sum();
        total as f64 / self.fits.len() as f64
    }
}

/// Trains `candidate` for one step on every fold, from random weights or from `parent` with the
/// `inputs` that it keeps. The result depends on the arguments alone, and a fold's network only on
/// that fold's training rows.
pub(super) fn evaluate_candidate(
    candidate: Candidate,
    inputs: InputFilter,
    parent: Option<&Trial>,
    folds: &Folds,
) -> Result<Trial> {
    let earlier_steps = parent.iter().flat_map(|trial| &trial.steps).copied();
    evaluate_steps(
        earlier_steps.chain([Step { candidate, inputs, target: None }]).collect(),
        parent.as_slice(),
        folds,
    )
}

/// Trains `steps` on every fold. Each fold continues the one of `ancestors` that has completed most
/// of these steps on it.
pub(super) fn evaluate_steps(
    steps: Vec<Step>,
    ancestors: &[&Trial],
    folds: &Folds,
) -> Result<Trial> {
    let evaluate_fold = |index: usize| {
        let is_ancestor =
            |trial: &&&Trial| index < trial.fits.len() && steps.starts_with(&trial.steps);
        let ancestor = ancestors.iter().filter(is_ancestor).max_by_key(|trial| trial.steps.len());
        let remaining = &steps[ancestor.map_or(0, |trial| trial.steps.len())..];
        let fold = &folds.folds[index];
        let fit =
            train_steps(remaining, ancestor.map(|trial| &trial.fits[index]), &fold.train, folds)?;
        let outputs = fit.predict(&fold.test)?;
        Ok((fit, outputs))
    };
    let results = (0..folds.folds.len()).into_par_iter().with_max_len(1).map(evaluate_fold);
    let (fits, outputs) = results.collect::<Result<(Vec<Fit>, Vec<_>)>>()?;
    let outputs = Arc::new(stack_rows(outputs));
    let losses = folds.scorer.compute_losses(outputs.view());
    let build_counter = |_| fits[0].build_flash_counter(&folds.folds[0].test, folds);
    let counter = folds.options.max_bytes.map(build_counter).transpose()?;
    let flash_bytes =
        counter.and_then(|it| fits.iter().map(|fit| fit.count_flash_bytes(it, folds)).max());
    // Separate networks for the targets are together wider than the last step's.
    let mut candidate =
        Candidate { layers: fits[0].network.layers(), ..steps[steps.len() - 1].candidate };
    candidate.recipe.activation = fits[0].network.activation();
    Ok(Trial { candidate, steps, fits, outputs, losses, flash_bytes })
}
