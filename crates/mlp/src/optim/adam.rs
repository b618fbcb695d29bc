//! Adam (Kingma and Ba 2015) on shuffled batches.

use fearless_simd::{Level, dispatch, prelude::*};
use ndarray_rand::rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::monitor::Monitor;
use super::penalty::Decays;
use crate::kernels::math::{Lanes, as_scalars};
use crate::kernels::{Evaluator, TILE_ROW_COUNT, Tile};
use crate::{Job, Result, Samples, Schedule};

/// The decay rates of the gradient's running mean and of its running square.
const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;

/// The number of weight vectors in one parallel task.
const CHUNK_LENGTH: usize = 512;

/// The loss is on a plateau after this many updates without a decrease of 1%.
const PLATEAU_UPDATE_COUNT: usize = 200;

#[derive(Clone, Copy, Default)]
struct RunningMoments {
    first: Lanes,
    second: Lanes,
}

pub(super) struct Adam<'a> {
    samples: &'a Samples,
    order: Vec<usize>,
    random: ChaCha8Rng,
    batch: usize,
    rate: f32,
    schedule: Schedule,
    /// The number of updates so far, and at the last epoch.
    updates: (usize, usize),
    /// The loss after the last decrease of 1%, and the number of updates since.
    plateau: (f64, usize),
    decays: Decays,
    evaluator: Evaluator,
    tile: Tile,
    gradient: Vec<Lanes>,
    moments: Vec<RunningMoments>,
    /// β₁ and β₂ to the power of the updates, for the bias correction.
    powers: (f32, f32),
}

impl<'a> Adam<'a> {
    /// `order` holds the indices of the training rows.
    pub(super) fn new(
        job: &Job<'a>,
        order: Vec<usize>,
        decays: Decays,
        (batch, rate, schedule, epochs): (usize, f64, Schedule, usize),
        random: ChaCha8Rng,
    ) -> Self {
        Self {
            samples: job.samples,
            updates: (0, epochs.saturating_mul(order.len().div_ceil(batch))),
            order,
            random,
            batch,
            rate: rate as f32,
            schedule,
            plateau: (f64::INFINITY, 0),
            evaluator: Evaluator::new(job.network.shape),
            tile: Tile::default(),
            gradient: vec![Lanes::ZERO; decays.factors.len()],
            moments: vec![RunningMoments::default(); decays.factors.len()],
            decays,
            powers: (1.0, 1.0),
        }
    }

    /// Applies and clears the gradient summed over `rows` rows.
    fn update(&mut self, weights: &mut [Lanes], rows: usize) {
        self.powers = (self.powers.0 * BETA_1 + 1e-20, self.powers.1 * BETA_2 + 1e-20);
        let mut rate = self.rate * (1.0 - self.powers.1).sqrt() / (1.0 - self.powers.0);
        if self.schedule == Schedule::Cosine {
            let progress = self.updates.0 as f32 / self.updates.1 as f32;
            rate *= 0.5 + 0.5 * (progress * std::f32::consts::PI).cos();
        }
        self.updates.0 += 1;
        if self.decays.depends_on_weights() {
            dispatch!(Level::new(), _ => self.decays.update(weights));
        }
        let run = |weights: &mut [Lanes],
                   gradients: &mut [Lanes],
                   moments: &mut [RunningMoments],
                   decays: &[Lanes]| {
            dispatch!(Level::new(), simd => {
                for ((weight, decay), (gradient, moments)) in weights.iter_mut().zip(decays).zip(gradients.iter_mut().zip(moments)) {
                    // The tiny constant keeps a weight without gradient, and its moments, from
                    // underflowing.
                    let penalty_gradient = weight.load(simd).mul_add(decay.load(simd), 1e-17);
                    let slope = gradient.load(simd).mul_add(1.0 / rows as f32, penalty_gradient);
                    let first = (moments.first.load(simd) - slope).mul_add(BETA_1, slope);
                    let second = (moments.second.load(simd) - slope * slope).mul_add(BETA_2, slope * slope);
                    weight.store((first / (second.sqrt() + 1e-8)).mul_add(-rate, weight.load(simd)));
                    moments.first.store(first);
                    moments.second.store(second);
                    *gradient = Lanes::ZERO;
                }
            });
        };
        let Self { gradient, moments, decays: Decays { factors, .. }, .. } = self;
        if weights.len() > 2 * CHUNK_LENGTH {
            (
                weights.par_chunks_mut(CHUNK_LENGTH),
                gradient.par_chunks_mut(CHUNK_LENGTH),
                moments.par_chunks_mut(CHUNK_LENGTH),
                factors.par_chunks(CHUNK_LENGTH),
            )
                .into_par_iter()
                .for_each(|(weights, gradient, moments, decays)| {
                    run(weights, gradient, moments, decays)
                });
        } else {
            run(weights, gradient, moments, factors);
        }
    }

    /// The minimum number of epochs over which the stopping rule measures the loss's decrease.
    pub(super) fn count_min_stopping_epochs(&self) -> usize {
        2 * PLATEAU_UPDATE_COUNT / self.order.len().div_ceil(self.batch)
    }

    pub(super) fn run_epoch(&mut self, weights: &mut [Lanes], monitor: &Monitor) -> Result<f64> {
        let mut order = std::mem::take(&mut self.order);
        order.shuffle(&mut self.random);
        let mut total = 0.0;
        for batch in order.chunks(self.batch) {
            for rows in batch.chunks(TILE_ROW_COUNT) {
                self.samples.fill(&mut self.tile, rows);
                let gradient = bytemuck::cast_slice_mut(&mut self.gradient);
                total += self.evaluator.add_gradient(as_scalars(weights), &self.tile, gradient);
            }
            self.update(weights, batch.len());
            monitor.advance(0)?;
        }
        let loss = total / order.len() as f64 + self.decays.update(weights);
        if self.schedule == Schedule::HalveOnPlateau {
            let (best_loss, updates) = &mut self.plateau;
            *updates += order.len().div_ceil(self.batch);
            if loss < 0.99 * *best_loss {
                (*best_loss, *updates) = (loss, 0);
            }
            if *updates >= PLATEAU_UPDATE_COUNT {
                (self.rate, *updates) = (self.rate / 2.0, 0);
            }
        }
        self.order = order;
        Ok(loss)
    }
}
