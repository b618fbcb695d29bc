//! Divisive clustering of the rows into linear pieces.
//!
//! Each cluster is cut through its centre, across the direction in which the errors curve most:
//! their principal Hessian direction (Li 1992). Each half then gets its own line along that
//! direction. The tree is pruned by its leave-one-out loss, as a regression tree is.

use ndarray::{Array1, Array2, Axis, Zip};

use super::matrix::{centre_columns, compute_eigenvectors};
use super::{linear::LinearFit, problem::Problem};
use crate::validation::compute_whitening;
use crate::{Result, stats};

/// Up to 32 pieces. Deeper trees estimated no better.
const MAX_DEPTH: usize = 5;
/// The minimum number of rows in a cluster that is cut, and in each half.
const MIN_CUT_ROW_COUNT: usize = 20;
const MIN_PIECE_ROW_COUNT: usize = 5;

/// Added to each variance, so that a direction in which a cluster is thin does not win by chance.
const VARIANCE_FLOOR: f64 = 0.2;
/// The ridge penalty on a piece's intercept and slope.
const RIDGE_PENALTY: f64 = 1.0;

/// A cut's direction is chosen on the rows that score it, so it gains by chance about twice the
/// noise of one row for each dimension. It must gain this many times, and this many more for
/// the choice of the dimensions themselves.
const DIMENSION_PENALTY: f64 = 2.5;
const CUT_PENALTY: f64 = 4.0;
/// The noise of one row's class, as a Brier score, near a boundary.
const CLASSIFICATION_NOISE: f64 = 0.2;
/// Nor does a gain count under this fraction of the lowest loss, plus one of these of a
///
/// constant's loss, which end the cutting of data without noise.
const MIN_RELATIVE_GAIN: f64 = 2e-3;
const MIN_CLASSIFICATION_GAIN: f64 = 5e-4;
const MIN_REGRESSION_GAIN: f64 = 1e-5;

/// The number of cuts after cost-complexity pruning, which is one fewer than the pieces.
pub(super) fn count_cuts(problem: &Problem, linear: &LinearFit) -> Result<usize> {
    let all = Cluster {
        points: linear.points.as_standard_layout().into_owned(),
        targets: problem.targets.clone(),
        scores: linear.scores.clone(),
        held_out: linear.scores.clone(),
    };
    let tree = all.grow(problem, MAX_DEPTH)?;
    let min_loss = tree.prune(&|_| 0.0).cost;
    let (noise, min_gain) = match problem.has_classes {
        true => (CLASSIFICATION_NOISE, MIN_CLASSIFICATION_GAIN),
        false => (min_loss / problem.targets.len() as f64, MIN_REGRESSION_GAIN),
    };
    let base_penalty =
        CUT_PENALTY * noise + MIN_RELATIVE_GAIN * min_loss + min_gain * problem.constant_loss;
    Ok(tree.prune(&|dimensions| base_penalty + DIMENSION_PENALTY * dimensions * noise).cuts)
}

struct Node {
    /// The cluster's leave-one-out loss as one piece.
    loss: f64,
    cut: Option<Box<Cut>>,
}

struct Cut {
    halves: [Node; 2],
    /// The effective number of dimensions in which its direction was chosen.
    dimensions: f64,
}

struct PrunedTree {
    /// The pieces' loss, plus the cuts' penalties.
    cost: f64,
    cuts: usize,
}

impl Node {
    /// The subtree with the lowest cost, given the penalty of a cut as a function of its dimensions.
    fn prune(&self, compute_penalty: &dyn Fn(f64) -> f64) -> PrunedTree {
        let leaf = PrunedTree { cost: self.loss, cuts: 0 };
        let Some(cut) = &self.cut else { return leaf };
        let [low, high] = cut.halves.each_ref().map(|half| half.prune(compute_penalty));
        let cost = low.cost + high.cost + compute_penalty(cut.dimensions);
        if cost < leaf.cost { PrunedTree { cost, cuts: low.cuts + high.cuts + 1 } } else { leaf }
    }
}

/// Some rows, and the model so far.
struct Cluster {
    points: Array2<f64>,
    targets: Array2<f64>,
    scores: Array2<f64>,
    /// Each row's scores had it been left out when the pieces were fitted.
    held_out: Array2<f64>,
}

impl Cluster {
    fn grow(self, problem: &Problem, depth: usize) -> Result<Node> {
        let loss = problem.compute_loss(self.held_out.clone(), self.targets.view());
        if depth == 0 || self.points.nrows() < MIN_CUT_ROW_COUNT {
            return Ok(Node { loss, cut: None });
        }
        let predictions = problem.predict(self.scores.clone());
        let (projections, dimensions) =
            self.project_on_hessian_direction(&self.targets - &predictions)?;
        let (low, high): (Vec<_>, Vec<_>) =
            (0..projections.len()).partition(|&row| projections[row] < 0.0);
        if low.len().min(high.len()) < MIN_PIECE_ROW_COUNT {
            return Ok(Node { loss, cut: None });
        }
        let half = |rows| {
            self.fit_piece(problem, rows, &projections, &predictions).grow(problem, depth - 1)
        };
        let halves = [half(&low)?, half(&high)?];
        Ok(Node { loss, cut: Some(Box::new(Cut { halves, dimensions })) })
    }

    /// Each row's standardised projection on the principal Hessian direction of the `residuals`, and
    /// the cluster's effective number of dimensions.
    fn project_on_hessian_direction(&self, residuals: Array2<f64>) -> Result<(Array1<f64>, f64)> {
        let (rows, width) = (self.points.nrows() as f64, self.points.ncols());
        let points = centre_columns(self.points.clone());
        let whitening = compute_whitening(&(points.t().dot(&points) / rows), VARIANCE_FLOOR);
        let whitened = points.dot(&whitening.ok_or(stats::Error::Eigenvalues)?);
        // Squaring each output's Hessian keeps curvatures of opposite signs from cancelling.
        let mut curvature = Array2::zeros((width, width));
        for residuals in centre_columns(residuals).axis_chunks_iter(Axis(1), 1) {
            let hessian = (&whitened * &residuals).t().dot(&whitened);
            curvature += &hessian.dot(&hessian);
        }
        let projections = whitened.dot(&compute_eigenvectors(&curvature)?.column(0));
        let deviation = (projections.dot(&projections) / rows + f64::EPSILON).sqrt();
        Ok((projections / deviation, whitened.pow2().sum() / rows))
    }

    /// These `rows`, after one Newton step for each output on a line along their `projections`.
    fn fit_piece(
        &self,
        problem: &Problem,
        rows: &[usize],
        projections: &Array1<f64>,
        predictions: &Array2<f64>,
    ) -> Self {
        let [points, targets, mut scores, mut held_out, predictions] =
            [&self.points, &self.targets, &self.scores, &self.held_out, predictions].map(|all| {
                Array2::from_shape_fn((rows.len(), all.ncols()), |(index, column)| {
                    all[[rows[index], column]]
                })
            });
        let projections = Array1::from_iter(rows.iter().map(|&row| projections[row]));
        // The classes' steps overlap, since their probabilities add up to one (Friedman 2001).
        let step = if problem.has_classes { 1.0 - 1.0 / targets.ncols() as f64 } else { 1.0 };
        for (output, predictions) in predictions.columns().into_iter().enumerate() {
            let residuals = &targets.column(output) - &predictions;
            let weights =
                predictions.mapv(|p| if problem.has_classes { p * (1.0 - p) } else { 1.0 });
            let total_weight = weights.sum() + RIDGE_PENALTY;
            let offsets = &projections - weights.dot(&projections) / total_weight;
            let spread = weights.dot(&offsets.pow2()) + RIDGE_PENALTY;
            let (intercept, slope) =
                (residuals.sum() / total_weight, residuals.dot(&offsets) / spread);
            Zip::from(scores.column_mut(output))
                .and(held_out.column_mut(output))
                .and(&offsets)
                .and(&residuals)
                .and(&weights)
                .for_each(|score, held_out, offset, residual, weight| {
                    let change = intercept + slope * offset;
                    let leverage = 1.0 / total_weight + offset * offset / spread;
                    *score += step * change;
                    *held_out += step * (change - leverage * residual) / (1.0 - leverage * weight);
                });
        }
        Self { points, targets, scores, held_out }
    }
}
