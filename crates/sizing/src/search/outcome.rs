//! The search's result, built once from the finished trials.

use ndarray::s;

use super::Selection;
use super::evidence::{
    add_evidence_to_model, decide_verdict, is_ahead_of_naive, measure_importance,
    summarise_intervals, summarise_predictions,
};
use super::folds::Folds;
use super::selection::{Selector, has_allowed_shape, is_feasible};
use super::trial::{Trial, evaluate_steps};
use crate::dataset::{Dataset, Task};
use crate::mlp::{Model, Recipe};
use crate::validation::FoldPlan;
use crate::{
    Importance, NaiveScore, Note, Resampling, Result, Rival, Score, TargetBlock, TriedSize,
    Verdict, Verification,
};

/// The model that a search selected, and its evidence.
pub(crate) struct Outcome {
    pub(crate) model: Model,
    pub(crate) recipe: Recipe,
    pub(crate) blocks: Vec<TargetBlock>,
    pub(crate) score: Score,
    pub(crate) hidden_range: [usize; 2],
    pub(crate) resampling: Resampling,
    pub(crate) importance: Vec<Importance>,
    pub(crate) candidates: Vec<TriedSize>,
    pub(crate) verification: Verification,
    pub(crate) notes: Vec<Note>,
}

/// Describes a finished search that began at `start_width`.
pub(super) fn build_outcome(
    selection: Selection,
    start_width: usize,
    data: &Dataset,
) -> Result<Outcome> {
    let (trials, folds) = (&selection.trials[..], &selection.folds);
    let (selected, model) = (&trials[selection.selected_index], selection.fit.build_model(folds)?);
    let selector = Selector::with_correction(trials, folds);
    let evaluate_rival = |plan: &FoldPlan| -> Result<Rival> {
        let folds = Folds::new(data, plan, folds.options, folds.watcher)?;
        let losses = evaluate_steps(selected.steps.clone(), &[], &folds)?.losses;
        Ok(Rival {
            resampling: plan.resampling.clone(),
            score: folds.scorer.compute_score(&losses.errors),
        })
    };
    let rival = folds.plan.rival.as_deref().map(evaluate_rival).transpose()?;
    let model = add_evidence_to_model(model, selected, data, folds)?;
    let verification = Verification {
        intervals: summarise_intervals(&model, selected, data, folds)?,
        ..build_verification(trials, selected, selector, rival, start_width, folds)
    };

    // Each size is listed once, by the trial that the rule prefers.
    let mut sizes = Vec::from_iter(trials.iter().map(Trial::get_neuron_count));
    sizes.sort_unstable();
    sizes.dedup();
    let select_size = |size| {
        if size == selected.get_neuron_count() {
            return Some(selected);
        }
        selector.select_trial(trials, |trial| {
            trial.get_neuron_count() == size && is_feasible(trial, folds)
        })
    };
    let listed = sizes.into_iter().filter_map(select_size);
    Ok(Outcome {
        recipe: selection.recipe,
        blocks: selection.blocks,
        score: selector.compute_score(selected),
        hidden_range: selection.size_range,
        resampling: folds.plan.resampling.clone(),
        importance: measure_importance(selected, &model, folds)?,
        candidates: listed.map(|trial| summarise_trial(trial, selected, folds)).collect(),
        notes: collect_notes(selected, &verification, data, folds),
        verification,
        model,
    })
}

fn summarise_trial(trial: &Trial, selected: &Trial, folds: &Folds) -> TriedSize {
    TriedSize {
        hidden: trial.get_neuron_count(),
        layers: trial.candidate.layers,
        weights: trial.get_weight_count().round() as usize,
        score: folds.scorer.compute_score(&trial.losses.errors),
        loss: trial.losses.mean,
        good_enough: trial.get_neuron_count() >= selected.get_neuron_count(),
    }
}

fn build_verification(
    trials: &[Trial],
    selected: &Trial,
    selector: Selector,
    rival: Option<Rival>,
    start_width: usize,
    folds: &Folds,
) -> Verification {
    let (scorer, recipe) = (&folds.scorer, selected.candidate.recipe);
    let summarise = |trial| summarise_trial(trial, selected, folds);
    let find_best = |is_linear: bool| {
        let family = trials.iter().filter(|trial| {
            trial.candidate.layers.depth() == 1 && trial.candidate.is_linear() == is_linear
        });
        family.min_by(|a, b| a.losses.mean.total_cmp(&b.losses.mean))
    };
    let (linear, single_layer) =
        (find_best(true).expect("the baseline is a trial"), find_best(false));
    let unlimited =
        selector.select_trial(trials, |trial| has_allowed_shape(&trial.candidate, folds));
    // Repeated folds would count rows twice in the confusion matrix and the charts.
    let distinct = scorer.select_rows(0..folds.get_test_range(folds.distinct_fold_count - 1).end);
    let outputs = selected.outputs.slice(s![..distinct.weights().len(), ..]).to_owned();
    let (labels, names) = (
        distinct.compute_losses(outputs.view()).labels,
        folds.folds[0].test.schema().target.outputs(),
    );
    let score_fold = |index| {
        let rows = folds.get_test_range(index);
        scorer.select_rows(rows.clone()).score_outputs(outputs.slice(s![rows, ..]))
    };
    Verification {
        measure: scorer.measure,
        is_relative: scorer.is_relative(),
        loss: scorer.loss,
        tolerance: selector.tolerance,
        rows: folds.sample_row_count,
        held_out: outputs.nrows(),
        folds: folds.distinct_fold_count,
        repeated_folds: folds.folds.len() - folds.distinct_fold_count,
        start: start_width,
        activation: recipe.activation,
        weight_decay: recipe.penalty.weight_decay,
        output_decay: recipe.penalty.output_decay,
        constant: scorer.compute_score(&folds.constant.errors),
        naive: Vec::from_iter(folds.score_naive_forecasts().into_iter().map(|(season, losses)| {
            NaiveScore { season, score: scorer.compute_score(&losses.errors) }
        })),
        is_ahead_of_naive: is_ahead_of_naive(selected, selector.optimism, folds),
        linear: scorer.compute_score(&linear.losses.errors),
        single_layer: single_layer
            .filter(|_| selected.candidate.layers.depth() == 2)
            .map(summarise),
        unlimited: unlimited.filter(|trial| !is_feasible(trial, folds)).map(summarise),
        rival,
        verdict: decide_verdict(selected, linear, folds, selector.tolerance),
        max_error: folds.get_max_error(),
        max_error_share: folds.options.max_error_share,
        reached: folds.get_max_error().map(|_| selector.meets_goal(selected, trials)),
        closest: trials
            .iter()
            .map(|trial| selector.compute_score(trial).error)
            .fold(f64::INFINITY, f64::min),
        out_of_fold: summarise_predictions(&distinct, &outputs),
        intervals: Vec::new(),
        by_class: distinct.score_classes(&labels, names, names.len()),
        cost: distinct.compute_mean_cost(&labels),
        roc: distinct.compute_roc_curves(&outputs),
        calibration: distinct.compute_calibration(&outputs),
        by_fold: (0..folds.distinct_fold_count)
            .map(score_fold)
            .collect::<Option<_>>()
            .unwrap_or_default(),
        by_output: scorer.compute_output_scores(&selected.outputs),
    }
}

fn collect_notes(
    selected: &Trial,
    verification: &Verification,
    data: &Dataset,
    folds: &Folds,
) -> Vec<Note> {
    let Verification { rows, folds: fold_count, verdict, reached, unlimited, .. } = *verification;
    let mut notes = Vec::from_iter(folds.plan.notes.iter().cloned().map(Note::Resampling));
    if rows < data.rows() {
        notes.push(Note::SearchSampled { rows, total_rows: data.rows() });
    }
    let max_hidden = folds.options.max_hidden;
    if 2 * selected.get_neuron_count() > max_hidden && reached != Some(true) && unlimited.is_none()
    {
        notes.push(Note::LargestSize { max_hidden });
    }
    if data.task() == Task::Classification {
        let classes = data.schema().target.outputs().iter().zip(data.class_rows());
        let mut rare = classes.filter(|(_, rows)| (1..fold_count).contains(&rows.len()));
        if let Some((first, _)) = rare.next() {
            notes.push(Note::RareClasses {
                first: first.clone(),
                others: rare.count(),
                folds: fold_count,
            });
        }
    }
    if verdict != Verdict::NoSkill && !folds.options.is_balanced() {
        let (names, scores) = (data.schema().target.outputs(), &verification.by_class);
        let class = folds.scorer.find_overlooked_class(selected.outputs.view(), names, scores);
        notes.extend(class.map(Note::OverlookedClass));
    }
    notes
}
