//! One linear model for all rows, which the pieces then correct.

use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::matrix::{
    centre_columns, compute_eigenvectors, select_top_columns, standardise_columns,
    sum_column_squares,
};
use super::problem::Problem;
use crate::validation::invert_ridge_gram;
use crate::{Result, stats};

/// Ridge penalties on the summed loss: enough to keep separable classes and collinear inputs finite.
const CLASSIFICATION_RIDGE_PENALTY: f64 = 1.0;
const REGRESSION_RIDGE_PENALTY: f64 = 0.1;

/// The softmax loss never curves by more than this times the squared loss (Böhning 1992).
const SOFTMAX_CURVATURE: f64 = 0.5;
/// Steps of logistic regression. The pieces make up for what more would gain.
const NEWTON_STEP_COUNT: usize = 40;

/// The penalty shrinks the logits of separable classes, and undoing that is no nonlinearity.
/// So the logits are multiplied by the best of these.
const LOGIT_SCALES: [f64; 4] = [1.0, 1.5, 2.0, 3.0];

/// A direction must remove this fraction of the linear model's loss, and this of a constant's.
const DIRECTION_PENALTIES: [f64; 2] = [0.01, 0.005];

/// The rows are clustered on this many of the model's directions, and this many inputs.
const MAX_DIRECTION_COUNT: usize = 3;
const MAX_INPUT_COUNT: usize = 12;

pub(super) struct LinearFit {
    /// Rows by outputs: the logits, or the predicted values.
    pub(super) scores: Array2<f64>,
    /// The directions of input space that the model needs.
    pub(super) rank: usize,
    /// Rows by the few variables in which the target is most likely to be nonlinear.
    pub(super) points: Array2<f64>,
}

impl LinearFit {
    pub(super) fn fit(problem: &Problem) -> Result<Self> {
        let (weights, scores) = fit_regression(problem)?;
        let centred_scores = centre_columns(scores.clone());
        let axes = compute_eigenvectors(&centred_scores.t().dot(&centred_scores))?;
        let components = centred_scores.dot(&axes);
        let rank = select_rank(problem, &scores, &components, &axes);

        let directions = components.slice(s![.., ..rank.min(MAX_DIRECTION_COUNT)]);
        let directions = standardise_columns(directions.to_owned());
        let relevance = compute_relevance(problem, &weights, &scores, &directions);
        let inputs = select_top_columns(&problem.inputs, &relevance, MAX_INPUT_COUNT);
        Ok(Self { scores, rank, points: concatenate![Axis(1), directions, inputs] })
    }
}

/// Ridge or logistic regression. Returns the weights as inputs by outputs, and the scores.
fn fit_regression(problem: &Problem) -> Result<(Array2<f64>, Array2<f64>)> {
    let (rows, width) = problem.inputs.dim();
    let design = concatenate![Axis(1), problem.inputs, Array2::ones((rows, 1))];
    let (curvature, ridge, steps) = match problem.has_classes {
        true => (SOFTMAX_CURVATURE, CLASSIFICATION_RIDGE_PENALTY, NEWTON_STEP_COUNT),
        false => (1.0, REGRESSION_RIDGE_PENALTY, 1),
    };
    let inverse =
        invert_ridge_gram(&design, ridge / curvature).ok_or(stats::Error::Eigenvalues)? / curvature;

    // Newton's method with one bound for all Hessians, and Nesterov's momentum.
    let mut weights = Array2::zeros((width + 1, problem.targets.ncols()));
    let mut lookahead = weights.clone();
    for step in 0..steps {
        let errors = problem.predict(design.dot(&lookahead)) - &problem.targets;
        let next = &lookahead - inverse.dot(&(design.t().dot(&errors) + &lookahead * ridge));
        lookahead = (&next - weights) * (step as f64 / (step + 3) as f64) + &next;
        weights = next;
    }
    let mut scores = design.dot(&weights);
    if problem.has_classes {
        let loss =
            |factor| (problem.compute_loss(&scores * factor, problem.targets.view()), factor);
        scores *= find_minimum(LOGIT_SCALES.map(loss)).unwrap_or(1.0);
    }
    Ok((weights.slice_move(s![..width, ..]), scores))
}

/// How many principal `components` of the `scores`, which lie along `axes`, minimise the penalised loss.
fn select_rank(
    problem: &Problem,
    scores: &Array2<f64>,
    components: &Array2<f64>,
    axes: &Array2<f64>,
) -> usize {
    let loss = |scores| problem.compute_loss(scores, problem.targets.view());
    let penalty = DIRECTION_PENALTIES[0] * loss(scores.clone())
        + DIRECTION_PENALTIES[1] * problem.constant_loss;
    let max_rank = (axes.ncols() - usize::from(problem.has_classes)).min(problem.inputs.ncols());
    let cost = |rank: usize| {
        let dropped = components.slice(s![.., rank..]).dot(&axes.slice(s![.., rank..]).t());
        (loss(scores - dropped) + penalty * rank as f64, rank)
    };
    find_minimum((1..=max_rank).map(cost)).unwrap_or(1)
}

/// The first of the choices with the lowest cost.
fn find_minimum<T>(costs: impl IntoIterator<Item = (f64, T)>) -> Option<T> {
    costs.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| choice)
}

/// Each input's fraction of the linear model, plus its fraction of the residuals' curvature.
fn compute_relevance(
    problem: &Problem,
    weights: &Array2<f64>,
    scores: &Array2<f64>,
    directions: &Array2<f64>,
) -> Array1<f64> {
    let inputs = &problem.inputs;
    let errors = problem.predict(scores.clone()) - &problem.targets;
    let explained_by = |terms| sum_column_squares(&errors.t().dot(&standardise_columns(terms)));
    let linear_terms = weights.pow2().sum_axis(Axis(1)) * sum_column_squares(inputs);
    let quadratic_terms =
        explained_by(inputs.pow2()) + explained_by(inputs * &directions.slice(s![.., ..1]));
    let normalise = |parts: Array1<f64>| &parts / parts.sum().max(f64::MIN_POSITIVE);
    normalise(linear_terms) + normalise(quadratic_terms)
}
