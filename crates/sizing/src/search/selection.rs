//! The one rule by which trials are compared, and the interval of the sizes that it may select.

use ndarray::ArrayView1;

use super::candidate::Candidate;
use super::constants::*;
use super::curve::LossCurve;
use super::encoding::Expansion;
use super::folds::Folds;
use super::trial::Trial;
use crate::dataset::Task;
use crate::validation::{Losses, estimate_optimism, resample_losses};
use crate::{Measure, Method};

/// The smallest difference from `losses` that the held-out rows can show.
pub(super) fn compute_noise(losses: &Losses, folds: &Folds) -> f64 {
    let (loss, row_count) = (losses.mean, folds.get_train_row_count() as f64);
    let std_error = folds.scorer.compute_mean(&losses.by_row).std_error;
    // What moves the root of the loss by the standard error of the constant baseline.
    let resolution = 2.0 * (loss * folds.constant.mean / row_count).sqrt();
    let (resolution, floor) = match folds.scorer.measure.task() {
        // One row near a boundary between classes should not decide.
        Task::Classification => (resolution, row_count.recip()),
        // Without noise, any reduction of the loss is real.
        Task::Regression => (resolution.min(loss / 2.0), f64::EPSILON),
    };
    (NOISE_FRACTION * std_error.max(resolution)).max(LOSS_FRACTION * loss).max(floor)
}

/// The validation loss, in tolerances, that a network of this size must be worth.
pub(super) fn compute_size_penalty(candidate: &Candidate, weight_count: f64) -> f64 {
    let neuron_count = candidate.layers.neurons() as f64;
    let component_count = candidate.layers.depth() - 1
        + usize::from(candidate.encoding.expansion != Expansion::None)
        + candidate.encoding.count_transforms();
    neuron_count.sqrt() + WEIGHT_PENALTY * weight_count.log2() + component_count as f64
}

/// Whether `candidate` meets the user's limits on the neurons, the depth and the activation.
pub(super) fn has_allowed_shape(candidate: &Candidate, folds: &Folds) -> bool {
    let (options, Candidate { layers, recipe, .. }) = (folds.options, candidate);
    let allows_linear = options.trainer.is_none() && options.method == Method::Verified;
    layers.neurons() <= options.max_hidden
        && options.layers.is_none_or(|depth| depth == layers.depth())
        && options
            .activation
            .map_or(allows_linear || !candidate.is_linear(), |name| name == recipe.activation)
}

/// Whether `trial` meets all of the user's limits but that on the error.
pub(super) fn is_feasible(trial: &Trial, folds: &Folds) -> bool {
    has_allowed_shape(&trial.candidate, folds) && trial.flash_bytes <= folds.options.max_bytes
}

/// Whether `trial` meets the error limit, if there is one, before any correction for its selection.
pub(super) fn meets_max_error(trial: &Trial, folds: &Folds) -> bool {
    folds.get_max_error().is_some()
        && Selector::without_correction([trial], folds).meets_goal(trial, &[])
}

/// Compares trials that were evaluated on the same folds.
#[derive(Clone, Copy)]
pub(super) struct Selector<'a> {
    folds: &'a Folds<'a>,
    /// The difference in validation loss that counts as noise.
    pub(super) tolerance: f64,
    /// The bias of an error that was also used for selection. It is 0 until it is needed.
    pub(super) optimism: f64,
}

impl<'a> Selector<'a> {
    pub(super) fn without_correction<'t>(
        trials: impl IntoIterator<Item = &'t Trial>,
        folds: &'a Folds<'a>,
    ) -> Self {
        let best = trials
            .into_iter()
            .min_by(|a, b| a.losses.mean.total_cmp(&b.losses.mean))
            .expect("there is a trial");
        let selector = Self { folds, tolerance: compute_noise(&best.losses, folds), optimism: 0.0 };
        // The floor ends the search on data without noise. It stays well below an error limit.
        let limit =
            folds.get_max_error().map_or(f64::INFINITY, |_| selector.compute_loss_limit(best, 0.0));
        let floor = (CONSTANT_LOSS_FRACTION * folds.constant.mean).min(NOISE_FRACTION * limit);
        Self { tolerance: selector.tolerance.max(floor), ..selector }
    }

    /// A selector for [`Self::select_trial`], which needs corrected errors only under an error limit.
    pub(super) fn new(trials: &[Trial], folds: &'a Folds<'a>) -> Self {
        match folds.get_max_error() {
            Some(_) => Self::with_correction(trials, folds),
            None => Self::without_correction(trials, folds),
        }
    }

    /// A selector whose errors are corrected for having been selected among `trials`.
    pub(super) fn with_correction(trials: &[Trial], folds: &'a Folds<'a>) -> Self {
        let losses = Vec::from_iter(trials.iter().map(|trial| &trial.losses));
        Self {
            optimism: estimate_optimism(&folds.scorer, &losses, folds.options.seed)
                + folds.series.map_or(0.0, |series| series.optimism),
            ..Self::without_correction(trials, folds)
        }
    }

    /// The validation loss in tolerances, plus the size penalty.
    pub(super) fn compute_cost(&self, trial: &Trial) -> f64 {
        trial.losses.mean / self.tolerance
            + compute_size_penalty(&trial.candidate, trial.get_weight_count())
    }

    /// The error to expect from `trial` on new rows.
    pub(super) fn compute_score(&self, trial: &Trial) -> crate::Score {
        self.folds.scorer.compute_corrected_score(&trial.losses.errors, self.optimism)
    }

    /// The highest validation loss at which `trial` would meet the user's goal: an error limit, with
    /// two standard errors to spare in regression, or Bastian's threshold above the `lowest` loss.
    fn compute_loss_limit(&self, trial: &Trial, lowest: f64) -> f64 {
        let (folds, measure) = (self.folds, self.folds.scorer.measure);
        match folds.get_max_error() {
            // Predicting the commonest class, with or without a few guesses, meets no limit.
            Some(_) if trial.losses.is_single_class() || self.is_no_better_than_constant(trial) => {
                f64::NEG_INFINITY
            }
            Some(max_error) => {
                let (score, is_regression) =
                    (self.compute_score(trial), measure.task() == Task::Regression);
                let bound = score.error + if is_regression { 2.0 * score.std_error } else { 0.0 };
                let exponent =
                    if matches!(measure, Measure::Rmse | Measure::MaxError) { 2 } else { 1 };
                if bound == 0.0 {
                    return f64::INFINITY;
                }
                let limit = trial.losses.mean * (max_error / bound).powi(exponent);
                if !trial.candidate.recipe.penalty.is_bayesian {
                    return limit;
                }
                // With little noise, a few corners of the inputs hold most of the loss, and the
                // standard error understates how it varies. Every fold must then meet the limit.
                let fold_limit = trial.losses.mean * (max_error / score.error).powi(exponent);
                limit.min(fold_limit / folds.compute_worst_fold_ratio(&trial.losses))
            }
            None if folds.options.method == Method::Bastian => {
                lowest + folds.options.threshold * folds.constant.mean
            }
            None => f64::NEG_INFINITY,
        }
    }

    fn is_no_better_than_constant(&self, trial: &Trial) -> bool {
        let weights = self.folds.scorer.weights();
        !trial.losses.labels.is_empty()
            && trial.losses.errors.dot(weights) >= self.folds.constant.errors.dot(weights)
    }

    /// Whether `trial`, which is one of `trials`, meets the user's goal.
    pub(super) fn meets_goal(&self, trial: &Trial, trials: &[Trial]) -> bool {
        let lowest = trials.iter().map(|trial| trial.losses.mean).fold(f64::INFINITY, f64::min);
        trial.losses.mean <= self.compute_loss_limit(trial, lowest)
    }

    /// The selection rule: the smallest eligible trial that meets the user's goal or, if none does or
    /// there is no goal, the one with the lowest cost.
    pub(super) fn select_trial<'t>(
        &self,
        trials: &'t [Trial],
        is_eligible: impl Fn(&Trial) -> bool,
    ) -> Option<&'t Trial> {
        let losses = Vec::from_iter(trials.iter().map(|trial| trial.losses.mean));
        self.restrict(trials, &is_eligible)?.select_with_losses(
            trials,
            ArrayView1::from(&losses),
            &is_eligible,
        )
    }

    /// This selector with the tolerance of the best eligible trial, if there is one.
    fn restrict(&self, trials: &[Trial], is_eligible: &dyn Fn(&Trial) -> bool) -> Option<Self> {
        let mut eligible = trials.iter().filter(|trial| is_eligible(trial)).peekable();
        eligible.peek()?;
        Some(Self { optimism: self.optimism, ..Self::without_correction(eligible, self.folds) })
    }

    /// The smoothed `losses` of those of `trials` that are on the same path as `trial`.
    pub(super) fn fit_curve(
        &self,
        trial: &Trial,
        trials: &[Trial],
        losses: ArrayView1<f64>,
    ) -> LossCurve {
        let path = trials
            .iter()
            .zip(losses)
            .filter(|(other, _)| other.get_path_steps() == trial.get_path_steps());
        LossCurve::fit(path.map(|(other, loss)| (other.get_neuron_count(), loss / self.tolerance)))
    }

    fn select_with_losses<'t>(
        &self,
        trials: &'t [Trial],
        losses: ArrayView1<f64>,
        is_eligible: &dyn Fn(&Trial) -> bool,
    ) -> Option<&'t Trial> {
        let lowest = losses.fold(f64::INFINITY, |a, &b| a.min(b));
        let paths = trials.chunk_by(|a, b| a.get_path_steps() == b.get_path_steps());
        let smoothed = paths.flat_map(|path| {
            let curve = self.fit_curve(&path[0], trials, losses);
            path.iter().map(move |trial| curve.predict(trial.get_neuron_count()))
        });
        let rows =
            trials.iter().zip(losses).zip(smoothed).filter(|((trial, _), _)| is_eligible(trial));
        let keyed = rows.map(|((trial, &loss), smoothed)| {
            let meets_goal = loss <= self.compute_loss_limit(trial, lowest);
            let size = if meets_goal { trial.get_neuron_count() } else { usize::MAX };
            (
                size,
                smoothed + compute_size_penalty(&trial.candidate, trial.get_weight_count()),
                trial,
            )
        });
        keyed.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(.., trial)| trial)
    }

    /// The central `coverage` of the sizes that are selected on bootstrap resamples of the test rows.
    pub(super) fn resample_size_range(
        &self,
        trials: &[Trial],
        coverage: f64,
    ) -> Option<[usize; 2]> {
        let (folds, losses) =
            (self.folds, Vec::from_iter(trials.iter().map(|trial| &trial.losses)));
        let resamples = resample_losses(&folds.scorer, &losses, folds.options.seed);
        let is_eligible = |trial: &Trial| is_feasible(trial, folds);
        let selector = self.restrict(trials, &is_eligible)?;
        let select = |losses| selector.select_with_losses(trials, losses, &is_eligible);
        let mut sizes =
            Vec::from_iter(resamples.outer_iter().filter_map(select).map(Trial::get_neuron_count));
        sizes.sort_unstable();
        let tail = ((1.0 - coverage) / 2.0 * sizes.len() as f64).round() as usize;
        Some([*sizes.get(tail)?, sizes[sizes.len() - 1 - tail]])
    }

    /// An interval for the size that another seed or sample would select. It extends the bootstrap's
    /// 90% interval to one and a half pruning steps on either side, for the randomness of training
    /// and of the choice among candidates.
    pub(super) fn estimate_size_range(&self, trials: &[Trial], selected: &Trial) -> [usize; 2] {
        let size = selected.get_neuron_count();
        let [low, high] = self.resample_size_range(trials, 0.9).unwrap_or([size; 2]);
        let [narrower, wider] =
            [1.5, -1.5].map(|steps| (size as f64 * WIDTH_FACTOR.powf(steps)).round() as usize);
        let options = self.folds.options;
        [
            low.min(narrower).max(options.layers.unwrap_or(1)),
            high.max(wider).min(options.max_hidden),
        ]
    }
}
