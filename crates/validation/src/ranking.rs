//! How one class's probabilities rank its rows among the others: the ROC curve and its area.

use ndarray::{Array1, ArrayView1, ArrayView2};

/// The rows from the highest probability down, with those of equal probability together.
pub(crate) struct Ranking {
    order: Vec<usize>,
    /// For none and then for each further set of equals: the rows so far, and the false and the
    /// true positive rate of giving the class to them.
    steps: Vec<(usize, (f64, f64))>,
    /// The weight of the other classes' rows, and that of this class's.
    totals: [f64; 2],
}

impl Ranking {
    /// `None` unless both the class and the rest have rows.
    pub(crate) fn new(
        class: usize,
        scores: ArrayView1<f64>,
        labels: &[usize],
        weights: &Array1<f64>,
    ) -> Option<Self> {
        let add = |mut sums: [f64; 2], &row: &usize| {
            sums[usize::from(labels[row] == class)] += weights[row];
            sums
        };
        let mut order = Vec::from_iter(0..labels.len());
        order.sort_unstable_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let totals = Some(order.iter().fold([0.0; 2], add)).filter(|all| !all.contains(&0.0))?;
        let (mut steps, mut rows, mut above) = (vec![(0, (0.0, 0.0))], 0, [0.0; 2]);
        for tied in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
            (rows, above) = (rows + tied.len(), tied.iter().fold(above, add));
            steps.push((rows, (above[0] / totals[0], above[1] / totals[1])));
        }
        Some(Self { order, steps, totals })
    }

    /// The corners of the ROC curve, from (0, 0) to (1, 1).
    pub(crate) fn iterate_points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.steps.iter().map(|step| step.1)
    }

    /// The area under the curve.
    pub(crate) fn compute_auc(&self) -> f64 {
        let compute_trapezoid =
            |(from, to): ((f64, f64), (f64, f64))| (to.0 - from.0) * to.1.midpoint(from.1);
        self.iterate_points().zip(self.iterate_points().skip(1)).map(compute_trapezoid).sum()
    }
}

/// Values whose weighted mean is 1 − AUC, averaged over the classes, and whose spread gives
/// DeLong's standard error. The `weights` add up to one.
pub(crate) fn compute_auc_losses(
    probabilities: ArrayView2<f64>,
    labels: &[usize],
    weights: &Array1<f64>,
) -> Array1<f64> {
    let (mut total, mut classes) = (Array1::zeros(labels.len()), 0.0);
    for (class, scores) in probabilities.columns().into_iter().enumerate() {
        let Some(ranking) = Ranking::new(class, scores, labels, weights) else { continue };
        let (error, Ranking { order, steps, totals }) = (1.0 - ranking.compute_auc(), ranking);
        for (&(start, from), &(end, to)) in steps.iter().zip(&steps[1..]) {
            // The fraction of the other side that a row is on the wrong side of; ties count half.
            let misranked_fractions = [1.0 - from.1.midpoint(to.1), from.0.midpoint(to.0)];
            for &row in &order[start..end] {
                let side = usize::from(labels[row] == class);
                total[row] += error + (misranked_fractions[side] - error) / totals[side];
            }
        }
        classes += 1.0;
    }
    if classes > 0.0 { total / classes } else { total + 0.5 }
}
