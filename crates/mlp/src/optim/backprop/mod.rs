//! Row-by-row backpropagation: batches of sixteen jobs, their epochs and their stopping rules.

mod lanes;

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use ndarray_rand::rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use self::lanes::LaneNetworks;
use super::monitor::{DivergenceLimit, Monitor};
use super::objective::Objective;
use super::penalty::Decays;
use crate::kernels::math::{as_scalars, pack_vectors};
use crate::{
    Job, Network, Optimizer, Penalty, Recipe, Result, Stop, Trained, Trainer, TrainingOutcome,
};

/// The epochs that a thread runs on one batch before it requeues it, so that all batches finish
/// together.
const TIME_SLICE_EPOCH_COUNT: usize = 25;

/// The fields of [`Optimizer::Backprop`], and the maximum number of epochs.
#[derive(Clone, Copy)]
pub(crate) struct BackpropSettings {
    learning_rate: f64,
    momentum: f64,
    slope: f64,
    gradient_norm: Option<f64>,
    epochs: usize,
}

impl BackpropSettings {
    /// `None` if the recipe has another optimizer.
    pub(crate) fn from_recipe(recipe: &Recipe) -> Option<Self> {
        let Optimizer::Backprop { learning_rate, momentum, slope, gradient_norm } =
            recipe.optimizer
        else {
            return None;
        };
        Some(Self {
            learning_rate,
            momentum,
            slope,
            gradient_norm,
            epochs: recipe.stopping.max_epochs,
        })
    }
}

/// Trains `batches` of up to sixteen jobs of one shape, and returns the results in order.
pub(crate) fn train(
    batches: Vec<&[Job]>,
    settings: BackpropSettings,
    monitor: &Monitor,
) -> Result<Vec<Result<Trained>>> {
    let mut batches: Vec<JobBatch> =
        batches.into_par_iter().map(|jobs| JobBatch::new(jobs, settings)).collect();
    let thread_count = rayon::current_num_threads().min(batches.len());
    let queue = Mutex::new(batches.iter_mut().collect::<VecDeque<_>>());
    let requeue_and_pop = |unfinished: Option<_>| {
        let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
        queue.extend(unfinished);
        queue.pop_front()
    };
    (0..thread_count).into_par_iter().try_for_each(|_| {
        let mut unfinished = None;
        while let Some(batch) = requeue_and_pop(unfinished) {
            for _ in 0..TIME_SLICE_EPOCH_COUNT {
                monitor.advance(batch.run_epoch(settings))?;
            }
            unfinished = batch.states.iter().any(|state| state.result.is_none()).then_some(batch);
        }
        Ok(()) as Result<()>
    })?;
    drop(queue);
    Ok(batches
        .into_iter()
        .flat_map(|batch| batch.states)
        .filter_map(|state| state.result)
        .collect())
}

/// One lane's job.
struct LaneState<'a> {
    job: &'a Job<'a>,
    order: Vec<u32>,
    random: ChaCha8Rng,
    divergence_limit: DivergenceLimit,
    /// For the gradient norm, if that can stop the run.
    objective: Option<Objective<'a>>,
    result: Option<Result<Trained>>,
}

struct JobBatch<'a> {
    states: Vec<LaneState<'a>>,
    epochs: usize,
    lanes: LaneNetworks,
}

impl<'a> JobBatch<'a> {
    fn new(jobs: &'a [Job], settings: BackpropSettings) -> Self {
        let shape = jobs[0].network.shape;
        let build_state = |job: &'a Job| LaneState {
            job,
            order: (0..job.samples.rows() as u32).collect(),
            random: job.create_shuffle_rng(),
            divergence_limit: DivergenceLimit::new(job, 0.0),
            objective: settings.gradient_norm.map(|_| {
                Objective::new(
                    shape,
                    job.samples.tiles(),
                    Decays::new(shape, Penalty::default(), 1),
                )
            }),
            result: None,
        };
        let rate = settings.learning_rate * settings.slope.powi(2);
        let lanes = LaneNetworks::new(jobs, rate as f32, settings.momentum as f32);
        Self { states: jobs.iter().map(build_state).collect(), epochs: 0, lanes }
    }

    /// Runs one epoch, and returns the number of networks that were still training.
    fn run_epoch(&mut self, settings: BackpropSettings) -> usize {
        let active_count = self.states.iter().filter(|state| state.result.is_none()).count();
        if active_count == 0 {
            return 0;
        }
        self.states.iter_mut().for_each(|state| state.order.shuffle(&mut state.random));
        let get_state = |lane: usize| &self.states[lane % self.states.len()];
        let losses = self.lanes.run_epoch(&std::array::from_fn(|lane| {
            (get_state(lane).job.samples.get_row_major(), &get_state(lane).order[..])
        }));
        self.epochs += 1;
        let (shape, epochs) = (self.lanes.shape, self.epochs);
        for (lane, state) in
            self.states.iter_mut().enumerate().filter(|(_, state)| state.result.is_none())
        {
            let loss = f64::from(losses[lane]) / state.order.len() as f64;
            let weights = || self.lanes.extract_weights(lane);
            let norm = state
                .objective
                .as_mut()
                .map(|objective| settings.slope * compute_gradient_norm(objective, &weights()));
            let has_converged = norm.is_some() && norm <= settings.gradient_norm;
            if has_converged || epochs == settings.epochs || !loss.is_finite() {
                let stop = if has_converged { Stop::GradientNorm } else { Stop::Epochs };
                let (network, outcome) = (
                    Network { shape, weights: weights() },
                    TrainingOutcome { trainer: Trainer::Backprop, epochs, stop, loss },
                );
                let checked = state.divergence_limit.check(loss, &network.weights, epochs);
                state.result = Some(checked.map(|()| Trained { network, outcome }));
            }
        }
        active_count
    }
}

fn compute_gradient_norm(objective: &mut Objective, weights: &[f32]) -> f64 {
    let weights = pack_vectors(weights);
    let mut gradient = weights.clone();
    objective.evaluate(&weights, &mut gradient);
    as_scalars(&gradient).iter().map(|&slope| f64::from(slope).powi(2)).sum::<f64>().sqrt()
}
