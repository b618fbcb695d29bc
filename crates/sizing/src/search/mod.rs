//! The verified search. [`select_network`] is the whole procedure; docs/methods.md describes it.

mod candidate;
mod constants;
mod curve;
mod encoding;
mod evidence;
mod fit;
mod folds;
mod halving;
mod outcome;
mod path;
mod pilot;
mod refit;
mod selection;
mod separate;
mod table;
#[cfg(test)]
mod tests;
mod trial;

use self::candidate::Candidate;
use self::constants::{MIN_START_WIDTH, STABLE_COVERAGE};
use self::encoding::Encoding;
use self::evidence::count_exported_bytes;
pub(crate) use self::fit::encode_rows;
use self::fit::{Fit, InputFilter};
use self::folds::Folds;
use self::halving::run_successive_halving;
pub(crate) use self::outcome::Outcome;
use self::outcome::build_outcome;
use self::path::trace_path;
pub(crate) use self::pilot::{PILOT_ROW_COUNT, compare_tables};
use self::refit::refit_trial;
use self::selection::{Selector, has_allowed_shape, is_feasible};
use self::separate::separate_targets;
use self::trial::{Trial, evaluate_candidate, evaluate_steps};
use crate::dataset::Dataset;
use crate::mlp::Recipe;
use crate::series::SeriesContext;
use crate::validation::FoldPlan;
use crate::{Error, Options, Result, TargetBlock, Watcher};

/// The trials of one search, and the selected one refitted on all rows.
struct Selection<'a> {
    trials: Vec<Trial>,
    selected_index: usize,
    fit: Fit,
    /// The recipe of the final run.
    recipe: Recipe,
    /// Empty unless each target has neurons of its own.
    blocks: Vec<TargetBlock>,
    size_range: [usize; 2],
    folds: Folds<'a>,
}

/// The width from which a search starts, given the clustering `estimate`. Pruning warm-starts and
/// growth retrains from random weights, so it is too wide on purpose.
pub(crate) fn compute_start_width(estimate: usize) -> usize {
    (2 * estimate).max(MIN_START_WIDTH)
}

/// Selects a network for `data`, starting from `start_width` neurons, and refits it on all rows.
pub(crate) fn search_networks(
    data: &Dataset,
    series: Option<&SeriesContext>,
    start_width: usize,
    options: &Options,
    watcher: Watcher,
) -> Result<Outcome> {
    let plan = match series {
        Some(series) => &series.plan,
        None => &FoldPlan::new(data, &options.folding, options.seed)?,
    };
    let folds = Folds { series, ..Folds::new(data, plan, options, watcher)? };
    let joint = select_network(data, start_width, folds)?;
    build_outcome(separate_targets(joint, data)?, start_width, data)
}

/// The search for one network for all targets.
fn select_network<'a>(
    data: &Dataset,
    start_width: usize,
    folds: Folds<'a>,
) -> Result<Selection<'a>> {
    // The best linear model is the baseline, and its transforms are proposed for the networks.
    let linear =
        run_successive_halving(Candidate::build_linear(&folds), |_| true, &folds)?.remove(0);
    let encoding = Encoding { is_unbounded: false, ..linear.candidate.encoding };
    let base = Candidate::build_network(start_width, encoding, &folds);
    let networks = run_successive_halving(base, |_| true, &folds)?;

    let mut trials = vec![linear.clone()];
    trials.extend(evaluate_single_layer(&networks, &folds)?);
    trace_path(networks[0].clone(), &mut trials, &folds)?;
    trace_path(linear, &mut trials, &folds)?;
    trace_compact_paths(start_width, &mut trials, &folds)?;
    let (mut trials, folds) = repeat_unstable_trials(trials, data, folds)?;

    loop {
        let selector = Selector::new(&trials, &folds);
        let selected = selector.select_trial(&trials, |trial| is_feasible(trial, &folds));
        let selected = selected.ok_or_else(|| build_budget_error(&trials, &folds))?;
        let (fit, recipe) = refit_trial(selected, data, &folds)?;
        let index = trials.iter().position(|trial| std::ptr::eq(trial, selected));
        let selected_index = index.expect("the selected trial is one of them");
        // An encoder fitted on all rows can need more flash than any fold's.
        let flash_bytes = count_exported_bytes(&fit, selected, data, &folds)?;
        if flash_bytes <= folds.options.max_bytes {
            let size_range = selector.estimate_size_range(&trials, selected);
            return Ok(Selection {
                trials,
                selected_index,
                fit,
                recipe,
                blocks: Vec::new(),
                size_range,
                folds,
            });
        }
        trials[selected_index].flash_bytes = flash_bytes;
    }
}

/// The best of the ranked `networks` that has one layer, on all folds, if two layers rank higher.
fn evaluate_single_layer(networks: &[Trial], folds: &Folds) -> Result<Option<Trial>> {
    let index = networks.iter().position(|trial| trial.candidate.layers.depth() == 1);
    let trial = index.filter(|&index| index > 0).map(|index| &networks[index]);
    trial
        .map(|trial| evaluate_candidate(trial.candidate, InputFilter::All, Some(trial), folds))
        .transpose()
}

/// If the byte budget excludes the selected trial, traces the candidates that need the least code.
fn trace_compact_paths(start_width: usize, trials: &mut Vec<Trial>, folds: &Folds) -> Result<()> {
    let selected = Selector::new(trials, folds)
        .select_trial(trials, |trial| has_allowed_shape(&trial.candidate, folds));
    if selected.is_none_or(|trial| !is_feasible(trial, folds)) {
        let network =
            Candidate::build_network(start_width, Encoding::build_unbounded(folds), folds);
        for base in [Candidate::build_linear(folds), network] {
            trace_path(run_successive_halving(base, |_| false, folds)?.remove(0), trials, folds)?;
        }
    }
    Ok(())
}

/// Evaluates `trials` on a second set of folds as well, if resampling the test rows often changes the
/// selected size by more than one pruning step and the folds can be redrawn.
fn repeat_unstable_trials<'a>(
    trials: Vec<Trial>,
    data: &Dataset,
    folds: Folds<'a>,
) -> Result<(Vec<Trial>, Folds<'a>)> {
    let range = Selector::new(&trials, &folds).resample_size_range(&trials, STABLE_COVERAGE);
    let is_unstable = range.is_some_and(|[low, high]| 2 * high > 3 * low + 2);
    let Some(repeated) = is_unstable.then(|| folds.add_repeat(data)).transpose()?.flatten() else {
        return Ok((trials, folds));
    };
    let mut extended = Vec::new();
    for trial in &trials {
        let ancestors = Vec::from_iter(extended.iter().chain([trial]));
        extended.push(evaluate_steps(trial.steps.clone(), &ancestors, &repeated)?);
    }
    Ok((extended, repeated))
}

fn build_budget_error(trials: &[Trial], folds: &Folds) -> Error {
    let allowed = trials.iter().filter(|trial| has_allowed_shape(&trial.candidate, folds));
    let min_bytes = allowed.filter_map(|trial| trial.flash_bytes).min();
    Error::TooFewBytes {
        max_bytes: folds.options.max_bytes.unwrap_or(0),
        min_bytes: min_bytes.unwrap_or(0),
    }
}
