//! A separate search for each of several regression targets, whose results form one network.

use super::constants::MAX_SEPARATE_TARGET_COUNT;
use super::evidence::count_exported_bytes;
use super::fit::{Fit, Step};
use super::folds::Folds;
use super::selection::{Selector, is_feasible};
use super::trial::{Trial, evaluate_steps};
use super::{Selection, compute_start_width, select_network};
use crate::dataset::Dataset;
use crate::mlp::{Activation, Recipe};
use crate::{Method, Options, Result, TargetBlock, estimate};

/// A network with a block of neurons for each target, unless it exceeds the user's limits or `joint`
/// is as good for every target.
pub(super) fn separate_targets<'a>(
    mut joint: Selection<'a>,
    data: &Dataset,
) -> Result<Selection<'a>> {
    let (folds, options) = (&joint.folds, joint.folds.options);
    let (selected, target_count) =
        (&joint.trials[joint.selected_index], data.schema().target.columns().len());
    let is_proposed = (2..=MAX_SEPARATE_TARGET_COUNT).contains(&target_count)
        && target_count <= options.max_hidden
        && options.method == Method::Verified
        && options.trainer.is_none()
        && !folds.is_naive()
        && options.activation.is_none_or(|activation| activation == Activation::Tanh)
        && !Selector::new(&joint.trials, folds).meets_goal(selected, &joint.trials);
    if !is_proposed {
        return Ok(joint);
    }

    // A limit on the error of several targets is a fraction of each one's deviation.
    let max_error_share = folds.get_max_error();
    let part_options =
        Options { max_error: None, max_error_share, max_bytes: None, ..options.clone() };
    let (mut steps, mut fits, mut blocks, mut tolerances) = (vec![], vec![], vec![], vec![]);
    let mut range_offsets = [0, 0];
    for target in 0..target_count {
        let data = data.select_target(target)?;
        let start_width = match options.start {
            Some(start) => start,
            None => compute_start_width(estimate::estimate_by_pieces(&data, options)?),
        };
        let part_folds = Folds::new(&data, folds.plan, &part_options, folds.watcher)?;
        let part = select_network(&data, start_width.min(options.max_hidden), part_folds)?;
        let trial = &part.trials[part.selected_index];
        steps.extend(trial.steps.iter().map(|&step| Step { target: Some(target), ..step }));
        tolerances.push(Selector::without_correction([trial], &part.folds).tolerance);
        for (offset, bound) in range_offsets.iter_mut().zip(part.size_range) {
            *offset += bound as isize - trial.get_neuron_count() as isize;
        }
        let (target, layers) = (data.schema().target.columns()[0].clone(), trial.candidate.layers);
        blocks.push(TargetBlock { target, layers, recipe: part.recipe });
        fits.push(part.fit);
    }

    let (fit, mut trial) = (Fit::merge(&fits, data, options)?, evaluate_steps(steps, &[], folds)?);
    trial.flash_bytes = count_exported_bytes(&fit, &trial, data, folds)?;
    let is_joint_as_good =
        |(target, tolerance)| is_noninferior(selected, &trial, target, tolerance, folds);
    if !is_feasible(&trial, folds) || tolerances.into_iter().enumerate().all(is_joint_as_good) {
        return Ok(joint);
    }
    let size_range = range_offsets.map(|offset| {
        trial.get_neuron_count().saturating_add_signed(offset).min(options.max_hidden)
    });
    let recipe = Recipe { activation: fit.network.activation(), ..blocks[0].recipe };
    let selected_index = joint.trials.len();
    joint.trials.push(trial);
    Ok(Selection { selected_index, fit, recipe, blocks, size_range, ..joint })
}

/// Whether the validation loss of `target` under `joint` is within `tolerance` of that under
/// `separate`, and two paired standard errors rule out that it is a fifth higher: 10% of an RMSE.
fn is_noninferior(
    joint: &Trial,
    separate: &Trial,
    target: usize,
    tolerance: f64,
    folds: &Folds,
) -> bool {
    let (scorer, (row_count, target_count)) = (&folds.scorer, joint.outputs.dim());
    let mut mixed = (*joint.outputs).clone();
    mixed.column_mut(target).assign(&separate.outputs.column(target));
    // A row's loss is the mean over the targets.
    let differences = &joint.losses.by_row - scorer.compute_row_losses(0..row_count, mixed.view());
    let excess = scorer.compute_mean(&(differences * target_count as f64));
    let loss = scorer.sum_target_losses(0..row_count, separate.outputs.view())[target];
    excess.error <= tolerance && excess.error + 2.0 * excess.std_error <= tolerance.max(loss / 5.0)
}
