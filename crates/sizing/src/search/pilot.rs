//! Compares tables of different features of the same rows, by the first step of the search on each.

use rayon::prelude::*;

use super::candidate::Candidate;
use super::constants::*;
use super::encoding::Encoding;
use super::fit::InputFilter;
use super::folds::Folds;
use super::halving::tune_penalty;
use super::selection::compute_noise;
use super::trial::evaluate_candidate;
use crate::dataset::Dataset;
use crate::stream::FeatureTable;
use crate::validation::{FoldPlan, Losses, estimate_optimism};
use crate::{Options, Result, Score, Stage, Watcher};

/// The tables have at most this many rows.
pub(crate) const PILOT_ROW_COUNT: usize = SUFFICIENT_ROW_COUNT;

/// The result of [`compare_tables`].
pub(crate) struct Comparison {
    pub(crate) selected_index: usize,
    /// Each table's cross-validated error.
    pub(crate) scores: Vec<Score>,
    /// The bias that the selection gives to an error on the same rows.
    pub(crate) optimism: f64,
}

/// Selects the first of `tables` whose cost is within one tolerance of the lowest. The cost is the loss
/// of its best pilot, linear or not, and a penalty on its features like that on neurons.
/// `reference` has the same rows, and the targets with their offsets.
pub(crate) fn compare_tables(
    tables: &[FeatureTable],
    reference: &Dataset,
    plan: &FoldPlan,
    options: &Options,
    watcher: Watcher,
) -> Result<Comparison> {
    let options = &Options {
        max_error: None,
        max_error_share: None,
        max_bytes: None,
        sample_rows: None,
        ..options.clone()
    };
    let watcher = &|_, done| watcher(Stage::Screening, done);
    let reference = Folds::new(reference, plan, options, watcher)?;
    let evaluate_table = |table: &FeatureTable| -> Result<Losses> {
        let folds = Folds::new(&table.data, plan, options, watcher)?;
        let width = MIN_START_WIDTH.min(options.max_hidden);
        let network = Candidate::build_network(width, Encoding::default(), &folds);
        let evaluate = |candidate| {
            tune_penalty(evaluate_candidate(candidate, InputFilter::All, None, &folds)?, &folds)
        };
        let (linear, network) = (evaluate(Candidate::build_linear(&folds))?, evaluate(network)?);
        let best = if linear.losses.mean <= network.losses.mean { linear } else { network };
        let mut outputs = (*best.outputs).clone();
        table.offsets.select_rows(&folds.list_test_rows()).add_to(outputs.view_mut(), 0);
        Ok(reference.scorer.compute_losses(outputs.view()))
    };
    let losses: Vec<Losses> = tables.par_iter().map(evaluate_table).collect::<Result<_>>()?;
    let best = losses.iter().min_by(|a, b| a.mean.total_cmp(&b.mean)).expect("there is a table");
    let tolerance = compute_noise(best, &reference);
    let costs = Vec::from_iter(losses.iter().zip(tables).map(|(losses, table)| {
        losses.mean / tolerance + (table.data.schema().features.len() as f64).sqrt()
    }));
    let limit = costs.iter().copied().fold(f64::INFINITY, f64::min) + 1.0;
    Ok(Comparison {
        selected_index: costs.iter().position(|&cost| cost <= limit).unwrap_or(0),
        scores: losses
            .iter()
            .map(|losses| reference.scorer.compute_score(&losses.errors))
            .collect(),
        optimism: estimate_optimism(&reference.scorer, &Vec::from_iter(&losses), options.seed),
    })
}
