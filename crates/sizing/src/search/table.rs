//! The candidate table: the configurations that cross-validation chooses among.

use super::candidate::Candidate;
use super::constants::*;
use super::encoding::{Encoding, Expansion, Logarithms};
use super::folds::Folds;
use crate::dataset::Task;
use crate::{Measure, Method};

/// Lists the variations of a candidate that has a tuned penalty, and that leaves the given fraction
/// of the constant baseline's loss unexplained.
type Axis = fn(Candidate, f64, &Folds) -> Vec<Candidate>;

/// Each axis varies the best candidate so far that has a tuned penalty.
pub(super) const AXES: [Axis; 5] =
    [vary_transforms, vary_initial_scale, vary_optimizer, vary_expansion, vary_depth];

/// A linear model tries every combination of transforms. A network starts with the best of them,
/// and tries none, or else the logarithms of skewed inputs.
fn vary_transforms(base: Candidate, _: f64, folds: &Folds) -> Vec<Candidate> {
    let plain = Encoding { has_links: false, logarithms: Logarithms::None, ..base.encoding };
    let encodings = match base.is_linear() {
        _ if folds.options.method != Method::Verified || folds.is_naive() => Vec::new(),
        true => base.encoding.list_transforms(folds),
        false if base.encoding != plain => vec![plain],
        false => vec![Encoding { logarithms: Logarithms::Skewed, ..plain }],
    };
    let distinct = encodings.into_iter().filter(|other| other.differs_from(base.encoding, folds));
    distinct.map(|encoding| Candidate { encoding, ..base }).collect()
}

/// Steep initial weights, where a few inputs leave most of the target unexplained.
fn vary_initial_scale(base: Candidate, unexplained: f64, folds: &Folds) -> Vec<Candidate> {
    let width = (2 * base.layers.neurons()).min(folds.options.max_hidden);
    // Steep weights keep their size only under a much weaker penalty.
    let steep = Candidate { initial_scale: STEEP_INITIAL_SCALE, ..base }
        .with_layers(width, base.layers.depth())
        .with_decay(f64::from(STEEP_INITIAL_SCALE).powi(-3), folds)
        .with_step_length(FULL_RUN_STEP_COUNT);
    let applies = folds.options.trainer.is_none()
        && !base.is_linear()
        && base.encoding.count_inputs(folds) <= MAX_STEEP_INPUT_COUNT
        && unexplained > 0.5;
    filter_rows([(steep, applies)])
}

/// Levenberg–Marquardt with Bayesian regularization, in one layer and in two.
fn vary_optimizer(base: Candidate, unexplained: f64, folds: &Folds) -> Vec<Candidate> {
    let row_count = folds.get_train_row_count().min(SUFFICIENT_ROW_COUNT);
    let applies = folds.scorer.measure.task() == Task::Regression
        && folds.options.measure != Some(Measure::Mae)
        && folds.options.trainer.is_none()
        && !base.is_linear()
        && unexplained * (row_count as f64) < MAX_RESIDUAL_SUM;
    let bayesian = base.with_levenberg_marquardt(MAX_RESIDUAL_SUM / SUFFICIENT_ROW_COUNT as f64);
    let deep = bayesian.with_layers(base.layers.neurons().max(2), 2);
    let input_count = base.encoding.count_inputs(folds);
    let is_small = |candidate: Candidate| {
        candidate.layers.weight_count(input_count, folds.get_output_count()) <= MAX_CANDIDATE_SIZE
    };
    filter_rows([
        (bayesian, applies && is_small(bayesian)),
        (deep, applies && is_small(deep) && base.may_deepen(folds)),
    ])
}

/// More inputs for each number.
fn vary_expansion(base: Candidate, unexplained: f64, folds: &Folds) -> Vec<Candidate> {
    // More inputs need a penalty in proportion to the noise, however low a few inputs needed.
    let [pieces, steps] = [Expansion::Pieces, Expansion::Steps].map(|expansion| {
        Candidate { encoding: Encoding { expansion, ..base.encoding }, initial_scale: 1.0, ..base }
            .with_decay(base.recipe.penalty.weight_decay.max(STEP_FACTOR * unexplained), folds)
    });
    let piece_count = pieces.encoding.count_inputs(folds) - base.encoding.count_inputs(folds);
    let applies = base.may_grow(folds) && piece_count > 0;
    filter_rows([(pieces, applies && piece_count <= MAX_CANDIDATE_SIZE), (steps, applies)])
}

/// A second layer for a large table: ReLU for classes, and otherwise tanh.
fn vary_depth(base: Candidate, _: f64, folds: &Folds) -> Vec<Candidate> {
    let options = folds.options;
    let deep = base.with_layers((3 * base.layers.neurons() / 2).min(options.max_hidden).max(2), 2);
    let suits_relu = folds.scorer.measure.task() == Task::Classification
        && options.trainer.is_none()
        && options.activation.is_none();
    let applies = base.may_deepen(folds) && folds.get_train_row_count() >= SUFFICIENT_ROW_COUNT;
    // ReLU neurons find sharp edges without an expansion.
    let encoding = Encoding { expansion: Expansion::None, ..base.encoding };
    filter_rows([
        (Candidate { encoding, ..deep }.with_relu_and_adam(folds), applies && suits_relu),
        (deep.with_step_length(2), applies && !suits_relu),
    ])
}

/// The candidates whose condition holds.
fn filter_rows<const N: usize>(rows: [(Candidate, bool); N]) -> Vec<Candidate> {
    rows.into_iter().filter_map(|(candidate, applies)| applies.then_some(candidate)).collect()
}
