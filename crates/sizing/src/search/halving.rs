//! Successive halving: each round spends more folds, rows and epochs on fewer candidates.

use rayon::prelude::*;

use super::candidate::Candidate;
use super::constants::*;
use super::fit::InputFilter;
use super::folds::Folds;
use super::selection::{Selector, compute_noise, compute_size_penalty, meets_max_error};
use super::table::AXES;
use super::trial::{Trial, evaluate_candidate};
use crate::Result;

/// Thirds of the folds.
const ROUND_COUNT: usize = 3;

/// The folds of a `round`, counted from 0. The last round has all folds and rows.
fn limit_folds<'a>(folds: &Folds<'a>, round: usize) -> Result<Folds<'a>> {
    let fold_count = (folds.folds.len() * (round + 1)).div_ceil(ROUND_COUNT).next_multiple_of(2);
    let row_count =
        folds.get_train_row_count() as f64 / STEP_FACTOR.powi((ROUND_COUNT - 1 - round) as i32);
    folds.limit(fold_count.min(folds.folds.len()), (row_count as usize).max(SUFFICIENT_ROW_COUNT))
}

/// Continues `best` with stronger penalties for as long as that lowers its loss, and then with weaker
/// ones, since the first gain may have come from more training alone. Bayesian regularization tunes
/// itself, so it only trains longer.
pub(super) fn tune_penalty(mut best: Trial, folds: &Folds) -> Result<Trial> {
    let exponents: &[i32] = if best.candidate.recipe.penalty.is_bayesian { &[0] } else { &[1, -1] };
    for &exponent in exponents {
        while !meets_max_error(&best, folds) {
            let decay = best.candidate.recipe.penalty.weight_decay * STEP_FACTOR.powi(exponent);
            let candidate = if exponent == 0 {
                best.candidate
            } else {
                best.candidate.with_decay(decay, folds)
            };
            let trial = evaluate_candidate(candidate, InputFilter::All, Some(&best), folds)?;
            if best.losses.mean - trial.losses.mean
                <= compute_noise(&trial.losses, folds) / NOISE_MARGIN
            {
                break;
            }
            best = trial;
        }
    }
    Ok(best)
}

/// Tunes the penalty of `base`, and then compares it with those of its variations in the candidate
/// table for which `is_included` holds. Returns each one's last trial, the best first.
pub(super) fn run_successive_halving(
    base: Candidate,
    is_included: impl Fn(&Candidate) -> bool,
    folds: &Folds,
) -> Result<Vec<Trial>> {
    let (first_folds, row_count) = (limit_folds(folds, 0)?, folds.get_train_row_count());
    let pilot = evaluate_candidate(base, InputFilter::All, None, &first_folds)?;
    let (mut trials, mut survivor_count) = (vec![tune_penalty(pilot, &first_folds)?], 1);
    for list_variations in AXES {
        let best = trials.iter().find(|trial| !trial.candidate.recipe.penalty.is_bayesian);
        let best = best.expect("the pilot has a tuned penalty");
        let unexplained = first_folds.compute_unexplained(&best.losses);
        let evaluate = |candidate: Candidate| {
            // A candidate that differs only in its recipe continues from the best one.
            let is_warm = candidate == Candidate { recipe: candidate.recipe, ..best.candidate };
            evaluate_candidate(candidate, InputFilter::All, is_warm.then_some(best), &first_folds)
        };
        let mut candidates = list_variations(best.candidate, unexplained, folds);
        candidates.retain(&is_included);
        let variations = candidates.into_par_iter().with_max_len(1).map(evaluate);
        trials.extend(variations.collect::<Result<Vec<_>>>()?);
        survivor_count = sort_survivors(&mut trials, &first_folds, row_count);
    }
    for round in 1..ROUND_COUNT {
        // A sole survivor goes straight to the last round.
        if survivor_count > 1 || round + 1 == ROUND_COUNT {
            let folds = limit_folds(folds, round)?;
            trials[..survivor_count].par_iter_mut().with_max_len(1).try_for_each(|trial| {
                evaluate_candidate(trial.candidate, InputFilter::All, Some(trial), &folds)
                    .map(|next| *trial = next)
            })?;
            survivor_count = sort_survivors(&mut trials[..survivor_count], &folds, row_count);
        }
    }
    // A link can fail on a single row, so only all folds can eliminate the candidates without one.
    if let Some(index) = trials.iter().position(|trial| !trial.candidate.encoding.has_links)
        && index >= survivor_count
        && trials[0].losses.mean > trials[index].losses.mean
    {
        let trial = trials.remove(index);
        trials
            .insert(0, evaluate_candidate(trial.candidate, InputFilter::All, Some(&trial), folds)?);
        sort_survivors(&mut trials[..=survivor_count], folds, row_count);
    }
    Ok(trials)
}

/// Sorts `trials` by the selection rule, and counts the survivors: the first if it meets the error
/// limit, and otherwise the better half without those far behind. The margin is wider where `folds`
/// train on fewer than `full_row_count` rows, since more rows may change the order.
fn sort_survivors(trials: &mut [Trial], folds: &Folds, full_row_count: usize) -> usize {
    let selector = Selector::without_correction(&*trials, folds);
    let compute_cost = |trial: &Trial| match meets_max_error(trial, folds) {
        true => -1.0 / compute_size_penalty(&trial.candidate, trial.get_weight_count()),
        false => selector.compute_cost(trial),
    };
    trials.sort_by(|a, b| compute_cost(a).total_cmp(&compute_cost(b)));
    let row_ratio = full_row_count as f64 / folds.get_train_row_count() as f64;
    let limit = compute_cost(&trials[0]) + NOISE_MARGIN * row_ratio.sqrt();
    let is_close =
        |trial: &&Trial| compute_cost(trial) < limit && !meets_max_error(&trials[0], folds);
    trials.iter().take_while(is_close).count().clamp(1, trials.len().div_ceil(2).max(2))
}
