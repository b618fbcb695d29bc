//! The pruning path: validation loss against the inputs, and then against the width.

use super::candidate::Candidate;
use super::constants::*;
use super::fit::InputFilter;
use super::folds::Folds;
use super::halving::{run_successive_halving, tune_penalty};
use super::selection::{Selector, compute_size_penalty, is_feasible};
use super::trial::{Trial, evaluate_candidate};
use crate::Result;

/// Adds the trials along the pruning path of `start` to `trials`. While the widest network is the one
/// selected, the path starts again from twice the width.
pub(super) fn trace_path(start: Trial, trials: &mut Vec<Trial>, folds: &Folds) -> Result<()> {
    let mut widest = prepare_start(start, folds)?;
    loop {
        prune_neurons(&widest, trials, folds)?;
        let (width, selector) = (widest.get_neuron_count(), Selector::new(trials, folds));
        let selected = selector.select_trial(trials, |_| true).expect("every trial is eligible");
        let meets_max_error =
            folds.get_max_error().is_some() && selector.meets_goal(selected, trials);
        // A few neurons can all stall on one plateau, so a flat path does not rule out more of them.
        let is_very_narrow = widest.candidate.is_very_narrow(folds);
        let may_widen = width < folds.options.max_hidden
            && !widest.candidate.is_linear()
            && is_feasible(&widest, folds);
        if !may_widen
            || meets_max_error
            || !(is_very_narrow || selected.get_neuron_count() >= width)
        {
            return Ok(());
        }
        let Candidate { encoding, layers, recipe, initial_scale } = widest.candidate;
        let mut base = Candidate::build_network(1, encoding, folds)
            .with_layers((2 * width).min(folds.options.max_hidden), layers.depth());
        if !recipe.penalty.is_bayesian {
            (base.recipe, base.initial_scale) = (recipe, initial_scale);
        }
        let has_same_shape = |candidate: &Candidate| {
            is_very_narrow || (candidate.encoding, candidate.layers) == (encoding, base.layers)
        };
        let wider =
            prepare_start(run_successive_halving(base, has_same_shape, folds)?.remove(0), folds)?;
        if !is_very_narrow && wider.losses.mean > widest.losses.mean - selector.tolerance {
            trials.push(wider);
            return Ok(());
        }
        widest = wider;
    }
}

/// Prunes the inputs of `start`, and tunes its penalty on all folds.
fn prepare_start(start: Trial, folds: &Folds) -> Result<Trial> {
    tune_penalty(prune_inputs(start, folds)?, folds)
}

/// The fraction of the salience that is worth one tolerance of the loss that `trial` explains.
pub(super) fn compute_salience_tolerance(trial: &Trial, folds: &Folds) -> f64 {
    let tolerance = Selector::without_correction([trial], folds).tolerance;
    let explained = (folds.constant.mean - trial.losses.mean).max(0.0);
    tolerance / (explained + STEP_FACTOR.powi(2) * tolerance)
}

/// Removes more and more of the least salient inputs, until that raises the cost.
fn prune_inputs(mut best: Trial, folds: &Folds) -> Result<Trial> {
    let selector = Selector::without_correction([&best], folds);
    let mut lowest_cost = selector.compute_cost(&best);
    let mut fraction = compute_salience_tolerance(&best, folds);
    while fraction < 0.5 && folds.may_drop_inputs() {
        let pruned = evaluate_candidate(
            best.candidate,
            InputFilter::DropSalience(fraction),
            Some(&best),
            folds,
        )?;
        let cost = selector.compute_cost(&pruned);
        if cost > lowest_cost + NOISE_MARGIN.recip() {
            break;
        }
        if pruned.get_weight_count() < best.get_weight_count() {
            (best, lowest_cost) = (pruned, lowest_cost.min(cost));
        }
        fraction *= STEP_FACTOR;
    }
    Ok(best)
}

/// Prunes neurons from `widest` until no narrower network could be selected, and then bisects below
/// the selected width. A width that exceeds the byte budget is also tried with the inputs that fit.
fn prune_neurons(widest: &Trial, trials: &mut Vec<Trial>, folds: &Folds) -> Result<()> {
    // The trials with all inputs, from the narrowest to the widest.
    let mut path = Vec::<Trial>::new();
    let mut next = Some(widest.clone());
    while let Some(trial) = next {
        let max_bytes = folds.options.max_bytes.filter(|_| folds.may_drop_inputs());
        if let Some(limit) = max_bytes.filter(|_| trial.flash_bytes > max_bytes) {
            trials.push(evaluate_candidate(
                trial.candidate,
                InputFilter::FitBytes(limit),
                Some(&trial),
                folds,
            )?);
        }
        trials.push(trial.clone());
        path.insert(count_narrower(&path, trial.get_neuron_count()), trial);
        let prune = |width| {
            let parent = &path[count_narrower(&path, width)];
            let candidate = parent.candidate.with_layers(width, parent.candidate.layers.depth());
            let pruned = evaluate_candidate(candidate, InputFilter::All, Some(parent), folds)?;
            // Near an error limit, a short run is no evidence that the width is too small.
            let is_precise =
                folds.get_max_error().is_some() && candidate.recipe.penalty.is_bayesian;
            if is_precise { tune_penalty(pruned, folds) } else { Ok(pruned) }
        };
        next = choose_next_width(&path, trials, folds).map(prune).transpose()?;
    }
    Ok(())
}

fn count_narrower(path: &[Trial], width: usize) -> usize {
    path.partition_point(|trial| trial.get_neuron_count() < width)
}

/// The next width to add to `path`, if one could still be selected among `trials`.
fn choose_next_width(path: &[Trial], trials: &[Trial], folds: &Folds) -> Option<usize> {
    let (selector, narrowest) = (Selector::new(trials, folds), &path[0]);
    let (width, depth) = (narrowest.get_neuron_count(), narrowest.candidate.layers.depth());
    let narrower = (width > depth)
        .then(|| ((width as f64 * WIDTH_FACTOR).round() as usize).clamp(depth, width - 1));
    let Some(selected) = selector.select_trial(trials, |trial| is_feasible(trial, folds)) else {
        return narrower;
    };

    // The untried widths halfway to the selected one's neighbours, unless those are close.
    let (size, index) =
        (selected.get_neuron_count(), path.iter().position(|trial| trial.steps == selected.steps));
    let find_midpoint = |neighbour: Option<usize>| {
        let other = path.get(neighbour?)?.get_neuron_count();
        (other.abs_diff(size) > (size / 5).max(1)).then_some(other.midpoint(size))
    };
    let [below, above] =
        [index.and_then(|index| index.checked_sub(1)), index.map(|index| index + 1)]
            .map(find_midpoint);
    if selector.meets_goal(selected, trials) {
        return narrower.filter(|_| selector.meets_goal(narrowest, trials)).or(below);
    }

    let penalise = |other: usize| {
        let weight_count = narrowest.get_weight_count() * other as f64 / width as f64;
        compute_size_penalty(&narrowest.candidate.with_layers(other, depth), weight_count)
    };
    // A narrower network is competitive if it would be with no further increase in loss.
    let penalty_limit =
        selector.compute_cost(selected) + NOISE_MARGIN - narrowest.losses.mean / selector.tolerance;
    let competitive = (depth..=narrower.unwrap_or(0))
        .rfind(|&other| penalise(other) < penalty_limit || !is_feasible(narrowest, folds));
    let losses = ndarray::Array1::from_iter(trials.iter().map(|trial| trial.losses.mean));
    let curve = selector.fit_curve(selected, trials, losses.view());
    let predict_cost = |other: usize| curve.predict(other) + penalise(other);
    let midpoint = below.or(above.filter(|&other| predict_cost(other) < predict_cost(size)));
    competitive.map(|other| other.max(width / 4)).or(midpoint)
}
