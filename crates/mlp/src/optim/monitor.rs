//! Progress reporting and divergence detection.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use neurosize_common::Progress;

use super::objective::compute_mean_loss;
use crate::{Error, Job, Result};

/// A run has diverged if its loss is this many times both the initial loss and a constant predictor's.
const DIVERGENCE_FACTOR: f64 = 100.0;

/// Counts the epochs of all jobs, and reports them.
pub(crate) struct Monitor<'a> {
    progress: Progress<'a>,
    expected: usize,
    completed: AtomicUsize,
    cancelled: AtomicBool,
}

impl<'a> Monitor<'a> {
    pub(crate) fn new(progress: Progress<'a>, epochs: usize) -> Self {
        Self { progress, expected: epochs.max(1), completed: 0.into(), cancelled: false.into() }
    }

    pub(crate) fn advance(&self, epochs: usize) -> Result<()> {
        let completed = self.completed.fetch_add(epochs, Relaxed).saturating_add(epochs);
        if self.cancelled.load(Relaxed)
            || !(self.progress)((completed as f64 / self.expected as f64).min(1.0))
        {
            self.cancelled.store(true, Relaxed);
            return Err(Error::Cancelled);
        }
        Ok(())
    }
}

/// The loss above which a run has diverged.
#[derive(Clone, Copy)]
pub(super) struct DivergenceLimit(f64);

impl DivergenceLimit {
    /// Accepts any finite loss.
    pub(super) const NONE: Self = Self(f64::INFINITY);

    /// `penalty` is that of the starting weights.
    pub(super) fn new(job: &Job, penalty: f64) -> Self {
        let network = &job.network;
        let start =
            compute_mean_loss(network.shape, &network.weights, &job.samples.tiles()[..1]) + penalty;
        Self(DIVERGENCE_FACTOR * start.max(network.shape.outputs as f64))
    }

    pub(super) fn check(self, loss: f64, weights: &[f32], epoch: usize) -> Result<()> {
        let are_finite = weights.iter().fold(true, |all, weight| all & weight.is_finite());
        if are_finite && loss.is_finite() && loss <= self.0 {
            Ok(())
        } else {
            Err(Error::Diverged { epoch })
        }
    }
}
