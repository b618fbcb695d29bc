//! The epoch loop of every optimizer but backprop, with its stopping rules.

use ndarray_rand::rand::seq::SliceRandom;

use super::adam::Adam;
use super::lbfgs::Lbfgs;
use super::levenberg_marquardt::LevenbergMarquardt;
use super::monitor::{DivergenceLimit, Monitor};
use super::objective::{Objective, compute_mean_loss};
use super::penalty::Decays;
use crate::kernels::math::{Lanes, as_scalars, pack_vectors};
use crate::{Job, Network, Optimizer, Recipe, Result, Stop, Trained, TrainingOutcome};

/// The number of epochs over which the loss's decrease is measured. An optimizer with larger steps
/// needs fewer.
const ADAM_STOPPING_WINDOW: usize = 10;
const LBFGS_STOPPING_WINDOW: usize = 5;
const LM_STOPPING_WINDOW: usize = 4;

/// Improves the weights by one epoch, and returns the objective.
type EpochRunner<'a> = Box<dyn FnMut(&mut [Lanes]) -> Result<f64> + 'a>;

pub(crate) fn train(job: &Job, recipe: &Recipe, monitor: &Monitor) -> Result<Trained> {
    let (samples, shape, stopping) = (job.samples, job.network.shape, recipe.stopping);
    let (mut rows, mut random) = (Vec::from_iter(0..samples.rows()), job.create_shuffle_rng());
    let split = stopping.early_stopping.filter(|_| rows.len() > 1).map(|fraction| {
        rows.shuffle(&mut random);
        let training = ((1.0 - fraction) * rows.len() as f64) as usize;
        let validation = samples.gather(&rows.split_off(training.clamp(1, rows.len() - 1)));
        (samples.gather(&rows), validation)
    });
    let (tiles, validation) = match &split {
        Some((training, validation)) => (&training[..], Some(validation)),
        None => (samples.tiles(), None),
    };
    let mut weights = pack_vectors(&job.network.weights);
    let mut decays = Decays::new(shape, recipe.penalty, rows.len());
    // Only Adam can increase the objective. The others reject any step that does not lower it.
    let divergence_limit = match recipe.optimizer {
        Optimizer::Adam { .. } => DivergenceLimit::new(job, decays.update(&weights)),
        _ => DivergenceLimit::NONE,
    };
    let (window, mut epoch): (usize, EpochRunner) = match recipe.optimizer {
        Optimizer::Adam { batch, learning_rate, schedule } => {
            let settings = (batch, learning_rate, schedule, stopping.max_epochs);
            let mut adam = Adam::new(job, rows, decays, settings, random);
            (
                adam.count_min_stopping_epochs().max(ADAM_STOPPING_WINDOW),
                Box::new(move |weights| adam.run_epoch(weights, monitor)),
            )
        }
        Optimizer::LevenbergMarquardt => {
            let objective = Objective::new(shape, tiles, decays);
            let mut solver =
                LevenbergMarquardt::new(objective, &weights, recipe.penalty.is_bayesian);
            (LM_STOPPING_WINDOW, Box::new(move |weights| Ok(solver.run_epoch(weights))))
        }
        _ => {
            let mut lbfgs =
                Lbfgs::new(Objective::new(shape, tiles, decays), samples.moments(), &weights);
            (LBFGS_STOPPING_WINDOW, Box::new(move |weights| Ok(lbfgs.run_epoch(weights))))
        }
    };

    // The lowest monitored loss after each epoch, and the weights with the lowest validation loss.
    let (mut minima, mut best) = (vec![f64::INFINITY], None);
    let mut outcome = TrainingOutcome {
        trainer: recipe.optimizer.into(),
        epochs: 0,
        stop: Stop::Epochs,
        loss: 0.0,
    };
    while outcome.epochs < stopping.max_epochs && outcome.stop == Stop::Epochs {
        outcome.loss = epoch(&mut weights)?;
        outcome.epochs += 1;
        monitor.advance(1)?;
        divergence_limit.check(outcome.loss, as_scalars(&weights), outcome.epochs)?;
        let monitored_loss = validation
            .map_or(outcome.loss, |tiles| compute_mean_loss(shape, as_scalars(&weights), tiles));
        let previous = minima[minima.len() - 1];
        if validation.is_some() && monitored_loss < previous {
            best = Some(weights.clone());
        }
        // Bayesian regularization changes the objective, which can therefore rise.
        let minimum =
            if recipe.penalty.is_bayesian { monitored_loss } else { monitored_loss.min(previous) };
        minima.push(minimum);
        if minima.len() > window
            && stopping
                .tolerance
                .is_some_and(|fraction| (minima.remove(0) - minimum).abs() <= fraction * minimum)
        {
            outcome.stop = if validation.is_some() { Stop::Early } else { Stop::Converged };
        }
    }
    monitor.advance(stopping.max_epochs - outcome.epochs)?;
    let weights = as_scalars(&best.unwrap_or(weights))[..shape.count_weights()].to_vec();
    Ok(Trained { network: Network { shape, weights }, outcome })
}
