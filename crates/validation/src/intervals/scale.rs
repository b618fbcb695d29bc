//! The scale of a row's residual: an additive model of its logarithm, in the prediction and the
//! features. It is a ridge-penalised Gamma regression of the absolute residuals on ramps.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use crate::dataset::Dataset;
use crate::mlp::{Model, ScaleTerm};
use crate::{Result, Scorer, compute_whitening};

/// The quantiles at which the prediction's term has knots, and those for a feature's term.
const PREDICTION_LEVELS: [f64; 7] = [0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0];
const FEATURE_LEVELS: [f64; 5] = [0.02, 0.2, 0.5, 0.8, 0.98];

/// A feature with at most this many categories has a knot at each.
const MAX_CATEGORY_COUNT: usize = 8;

/// At most this many features have a term.
const MAX_FEATURE_COUNT: usize = 8;

/// The pairs of penalties, for the prediction's ramps and for the features', that are compared.
const PENALTIES: [(f64, f64); 4] = [(2.0, 4.0), (4.0, 32.0), (24.0, 256.0), (512.0, 1e4)];

/// Each row's scale for calibration comes from a fit on the other folds, of this many.
const FOLD_COUNT: usize = 4;

/// The iterations of Fisher scoring.
const ITERATION_COUNT: usize = 4;

/// This fraction of the mean is added to each absolute residual, so that no scale approaches 0.
const MIN_RELATIVE_SCALE: f64 = 0.05;

/// A residual counts as at most this many times its scale, so that an outlier has bounded influence.
const MAX_RELATIVE_RESIDUAL: f64 = 6.0;

/// The knots of one term, and its basis: for each row, a ramp between each pair of knots, and an
/// indicator if any value is missing.
struct TermBasis {
    feature: Option<usize>,
    knots: Vec<f64>,
    /// Basis functions by rows.
    functions: Array2<f64>,
}

impl TermBasis {
    fn new(feature: Option<usize>, values: ArrayView1<f64>, knots: Vec<f64>) -> Self {
        let (ramp_count, has_missing) =
            (knots.len() - 1, values.iter().any(|value| value.is_nan()));
        let shape = (ramp_count + usize::from(has_missing), values.len());
        let functions = Array2::from_shape_fn(shape, |(index, row)| match values[row] {
            value if index == ramp_count => f64::from(value.is_nan()),
            value if value.is_nan() => 0.5,
            value => ((value - knots[index]) / (knots[index + 1] - knots[index])).clamp(0.0, 1.0),
        });
        Self { feature, knots, functions }
    }

    /// The term with a coefficient for each function.
    fn build_term(&self, coefficients: &[f64]) -> ScaleTerm {
        let (ramps, indicator) = coefficients.split_at(self.knots.len() - 1);
        let sum_ramps = |count: usize| ramps[..count].iter().sum::<f64>();
        ScaleTerm {
            feature: self.feature,
            knots: self
                .knots
                .iter()
                .zip(0..)
                .map(|(&knot, index)| (knot, sum_ramps(index)))
                .collect(),
            missing: sum_ramps(ramps.len()) / 2.0 + indicator.first().unwrap_or(&0.0),
        }
    }

    /// The largest score statistic of a function, for a constant scale with these `scores`.
    fn measure_association(&self, scores: &Array1<f64>, weights: &Array1<f64>) -> f64 {
        let compute_statistic = |function: ArrayView1<f64>| {
            let centred = &function - function.dot(weights) / weights.sum();
            centred.dot(scores).powi(2) / (centred.pow2().dot(weights) + 1.0)
        };
        self.functions.outer_iter().map(compute_statistic).fold(0.0, f64::max)
    }
}

/// The distinct quantiles of `values` at these `levels`; at least one.
fn find_knots(values: ArrayView1<f64>, levels: &[f64]) -> Vec<f64> {
    let mut sorted = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
    sorted.sort_unstable_by(f64::total_cmp);
    let Some(last) = sorted.len().checked_sub(1) else { return vec![0.0] };
    let mut knots =
        Vec::from_iter(levels.iter().map(|level| sorted[(level * last as f64) as usize]));
    knots.dedup();
    knots
}

/// What all targets have in common.
pub(super) struct CalibrationRows {
    features: Vec<TermBasis>,
    /// They sum to the number of distinct rows.
    weights: Array1<f64>,
    /// The rows of each fold. Rows that depend on each other are in the same one.
    folds: Vec<Vec<usize>>,
}

impl CalibrationRows {
    pub(super) fn new(
        model: &Model,
        data: &Dataset,
        scorer: &Scorer,
        distinct_count: usize,
    ) -> Result<Self> {
        let values = model.select_features(data.values())?;
        let features = model.schema().features.iter().zip(values.columns()).enumerate();
        let features = features.map(|(index, (feature, values))| {
            let knots = match feature.is_category() && feature.width() <= MAX_CATEGORY_COUNT {
                true => (0..feature.width()).map(|code| code as f64).collect(),
                false => find_knots(values, &FEATURE_LEVELS),
            };
            TermBasis::new(Some(index), values, knots)
        });
        let mut folds = vec![Vec::new(); FOLD_COUNT];
        scorer.units.iter().enumerate().for_each(|(row, unit)| folds[unit % FOLD_COUNT].push(row));
        Ok(Self {
            features: features.collect(),
            weights: &scorer.weights * distinct_count as f64,
            folds,
        })
    }
}

/// A fitted scale.
pub(super) struct Scale {
    pub(super) offset: f64,
    pub(super) terms: Vec<ScaleTerm>,
    /// Each row's scale by a fit that did not see its fold.
    pub(super) held_out: Array1<f64>,
}

/// One fold of the regression.
struct Block {
    /// Basis functions by rows.
    design: Array2<f64>,
    responses: Array1<f64>,
    weights: Array1<f64>,
    gram: Array2<f64>,
}

/// Fits the scale of `residuals`, with the penalties that have the lowest cross-validated deviance.
pub(super) fn fit_scale(
    rows: &CalibrationRows,
    predictions: ArrayView1<f64>,
    residuals: ArrayView1<f64>,
) -> Scale {
    let weights = &rows.weights;
    let mean = (residuals.abs().dot(weights) / weights.sum()).max(1e-100);
    let responses = (residuals.abs() / mean + MIN_RELATIVE_SCALE) / (1.0 + MIN_RELATIVE_SCALE);
    let scores = responses.mapv(|response| response.min(MAX_RELATIVE_RESIDUAL) - 1.0) * weights;
    let mut ranked = Vec::from_iter(
        rows.features.iter().map(|it| (it.measure_association(&scores, weights), it)),
    );
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let own = TermBasis::new(None, predictions, find_knots(predictions, &PREDICTION_LEVELS));
    let features = ranked.iter().take(MAX_FEATURE_COUNT).map(|(_, basis)| *basis);
    let bases = Vec::from_iter([&own].into_iter().chain(features));

    // The first function is the intercept.
    let intercept = Array1::ones(weights.len());
    let functions = bases.iter().flat_map(|basis| basis.functions.outer_iter());
    let functions = Vec::from_iter([intercept.view()].into_iter().chain(functions));
    let blocks = Vec::from_iter(rows.folds.iter().map(|fold| {
        let shape = (functions.len(), fold.len());
        let design = Array2::from_shape_fn(shape, |(index, row)| functions[index][fold[row]]);
        let [responses, weights] = [&responses, weights].map(|all| all.select(Axis(0), fold));
        Block { gram: (&design * &weights).dot(&design.t()), design, responses, weights }
    }));
    let cross_validate = |(own_penalty, feature_penalty): (f64, f64)| {
        let mut penalties = Array1::from_elem(functions.len(), feature_penalty);
        penalties.slice_mut(s![..=own.functions.nrows()]).fill(own_penalty);
        penalties[0] = 1e-3;
        let mut logarithms = Array1::zeros(weights.len());
        for (index, fold) in rows.folds.iter().enumerate() {
            let others = Vec::from_iter(blocks[..index].iter().chain(&blocks[index + 1..]));
            let fitted = combine_functions(&blocks[index], &fit_regression(&others, &penalties));
            fold.iter().zip(fitted).for_each(|(&row, value)| logarithms[row] = value);
        }
        let deviance = (&responses * (-&logarithms).exp() + &logarithms).dot(weights);
        (deviance, logarithms, penalties)
    };
    let best = PENALTIES.into_iter().map(cross_validate).min_by(|a, b| a.0.total_cmp(&b.0));
    let (_, logarithms, penalties) = best.expect("there is a penalty");

    let coefficients = fit_regression(&Vec::from_iter(&blocks), &penalties).to_vec();
    let mut remaining = &coefficients[1..];
    let build_term = |basis: &&TermBasis| {
        let (own, rest) = remaining.split_at(basis.functions.nrows());
        remaining = rest;
        basis.build_term(own)
    };
    Scale {
        offset: coefficients[0] + mean.ln(),
        terms: bases.iter().map(build_term).collect(),
        held_out: logarithms.exp() * mean,
    }
}

/// The linear predictor of each row of `block`.
fn combine_functions(block: &Block, coefficients: &Array1<f64>) -> Array1<f64> {
    let mut sums = Array1::zeros(block.weights.len());
    let functions = block.design.outer_iter().zip(coefficients);
    functions.for_each(|(function, &coefficient)| sums.scaled_add(coefficient, &function));
    sums
}

/// Fisher scoring. Under a log link the Gamma's information is constant, so it is factorized once.
fn fit_regression(blocks: &[&Block], penalties: &Array1<f64>) -> Array1<f64> {
    let gram = blocks.iter().fold(Array2::from_diag(penalties), |sum, block| sum + &block.gram);
    let mut coefficients = Array1::zeros(penalties.len());
    let Some(whitening) = compute_whitening(&gram, 0.0) else { return coefficients };
    for _ in 0..ITERATION_COUNT {
        let mut gradient = -(penalties * &coefficients);
        for block in blocks {
            let ratios = (-combine_functions(block, &coefficients)).exp() * &block.responses;
            let scores = ratios.mapv(|ratio| ratio.min(MAX_RELATIVE_RESIDUAL) - 1.0);
            gradient += &block.design.dot(&(scores * &block.weights));
        }
        coefficients += &whitening.dot(&gradient.dot(&whitening));
    }
    coefficients
}
