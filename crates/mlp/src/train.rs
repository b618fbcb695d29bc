//! Training one network or many.

use neurosize_common::{Progress, require};
use rayon::prelude::*;

use crate::kernels::math::LANES;
use crate::optim::monitor::Monitor;
use crate::optim::{backprop, descent};
use crate::{Activation, Job, Output, Recipe, Result, TrainOptions, Trained, Trainer};

/// Levenberg–Marquardt's work grows with the cube of the weights.
const MAX_LM_WEIGHT_COUNT: usize = 2_000;

impl Job<'_> {
    /// Trains the network.
    ///
    /// # Errors
    /// If the recipe is invalid or unsupported for the network, the network does not match the
    /// samples, the run diverges, or `progress` cancels it.
    pub fn train(&self, recipe: &Recipe, progress: Progress) -> Result<Trained> {
        train_all(std::slice::from_ref(self), recipe, progress)?.remove(0)
    }

    fn check(&self, trainer: Trainer) -> Result<()> {
        self.samples.check(&self.network)?;
        let network = &self.network;
        let (is_supported, allowed) = match trainer {
            Trainer::Backprop => (
                network.activation() == Activation::Logistic
                    && network.layers().depth() == 1
                    && matches!(network.output(), Output::Logistic | Output::Linear)
                    && self.samples.has_squared_loss(),
                "lbfgs or adam unless the network has one logistic layer and the squared error",
            ),
            Trainer::LevenbergMarquardt => (
                network.output() == Output::Linear && network.weight_count() <= MAX_LM_WEIGHT_COUNT,
                "lbfgs or adam for classification or for over 2000 weights",
            ),
            Trainer::Adam | Trainer::Lbfgs => (true, ""),
        };
        Ok(require(is_supported, "trainer", allowed, trainer)?)
    }
}

/// Trains all `jobs` on all threads, and gives each the result that it would have had alone.
///
/// # Errors
/// The outer error is an invalid argument or a cancellation. An inner one is a run that diverged.
pub fn train_many(
    jobs: &[Job],
    options: &TrainOptions,
    progress: Progress,
) -> Result<Vec<Result<Trained>>> {
    options.check()?;
    let build_recipe = |job: &Job| options.recipe(job.samples.task(), job.samples.rows());
    let mut results = Vec::new();
    for group in jobs.chunk_by(|a, b| build_recipe(a) == build_recipe(b)) {
        let completed_count = results.len() as f64;
        let report_progress = |fraction: f64| {
            progress((completed_count + fraction * group.len() as f64) / jobs.len() as f64)
        };
        results.extend(train_all(group, &build_recipe(&group[0])?, &report_progress)?);
    }
    Ok(results)
}

fn train_all(jobs: &[Job], recipe: &Recipe, progress: Progress) -> Result<Vec<Result<Trained>>> {
    recipe.check()?;
    jobs.iter().try_for_each(|job| job.check(recipe.optimizer.into()))?;
    let monitor = Monitor::new(progress, jobs.len().saturating_mul(recipe.stopping.max_epochs));
    let results = match backprop::BackpropSettings::from_recipe(recipe) {
        Some(settings) => {
            let group = jobs.chunk_by(|a, b| a.network.shape == b.network.shape);
            backprop::train(
                group.flat_map(|group| group.chunks(LANES)).collect(),
                settings,
                &monitor,
            )?
        }
        None => jobs
            .par_iter()
            .with_max_len(1)
            .map(|job| descent::train(job, recipe, &monitor))
            .collect(),
    };
    monitor.advance(0).map(|()| results)
}
