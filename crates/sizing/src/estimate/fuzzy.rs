//! The first half of Bastian's (1994) method: the most valid number of fuzzy clusters.

use ndarray::{Array2, ArrayView2, Axis, concatenate};
use serde::{Deserialize, Serialize};

use crate::cluster::{Control, FuzzyOptions, fuzzy_cmeans};
use crate::dataset::{Dataset, Scaler, Targets};
use crate::stats::fukuyama_sugeno;
use crate::{Options, Result, Scale, Stage, Watcher};

/// By default, the maximum number of rows to cluster.
const DEFAULT_SAMPLE_ROW_COUNT: usize = 2_000;
/// Bounds the time on data whose validity never levels off.
const MAX_CLUSTER_COUNT: usize = 40;
/// Counts that are tried past a minimum, in case a lower one follows.
const LOOKAHEAD_COUNT: usize = 3;
/// How far each added cluster must lower the validity, as a fraction of the total sum of squares.
/// For crisp clusters the validity is that total times 1 − 2R², which never stops falling, so a
/// minimum needs a penalty for each cluster. This one requires one more point of R².
const CLUSTER_PENALTY: f64 = 0.02;
/// Centres that move by less than this fraction of the spread change the validity by far less than
/// [`CLUSTER_PENALTY`].
const TOLERANCE: f64 = 3e-3;
/// Bounds the time where centres converge slowly on a flat objective.
const MAX_ITERATION_COUNT: usize = 50;

/// The Fukuyama–Sugeno validity of one number of clusters. Lower is better.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Validity {
    /// The clusters asked for.
    pub clusters: usize,
    /// Those whose centres did not coincide.
    pub distinct: usize,
    /// The validity.
    pub validity: f64,
}

pub(super) struct FuzzyEstimate {
    pub(super) clusters: usize,
    pub(super) rows: usize,
    pub(super) found_no_minimum: bool,
    pub(super) curve: Vec<Validity>,
}

/// `inputs` are the rows of `data`, scaled for clustering.
pub(super) fn estimate(
    data: &Dataset,
    inputs: ArrayView2<f64>,
    options: &Options,
    progress: Watcher,
) -> Result<FuzzyEstimate> {
    let sample = data.sample(options.sample_rows.unwrap_or(DEFAULT_SAMPLE_ROW_COUNT), options.seed);
    let points = match data.targets() {
        Targets::Values(values) if options.scale == Scale::None => values.select(Axis(0), &sample),
        Targets::Values(values) => {
            Scaler::fit(values.view()).transform(values.select(Axis(0), &sample).view())?
        }
        Targets::Classes(labels) => {
            let shape = (sample.len(), data.schema().target.outputs().len());
            let one_hot = Array2::from_shape_fn(shape, |(row, class)| {
                f64::from(labels[sample[row]] == class)
            });
            concatenate![Axis(1), inputs.select(Axis(0), &sample), one_hot]
        }
    };
    let control = Control { progress: &|_| progress(Stage::Clustering, 0.0), ..Control::default() };
    select_cluster_count(points.view(), options.seed, &control)
}

/// Tries 2, 3, … clusters until [`LOOKAHEAD_COUNT`] more have not lowered the penalised validity.
fn select_cluster_count(
    points: ArrayView2<f64>,
    seed: u64,
    control: &Control,
) -> Result<FuzzyEstimate> {
    let rows = points.nrows();
    let settings = FuzzyOptions {
        tolerance: TOLERANCE,
        max_iterations: MAX_ITERATION_COUNT,
        seed,
        ..FuzzyOptions::default()
    };
    let penalty = CLUSTER_PENALTY * points.var_axis(Axis(0), 0.0).sum() * rows as f64;
    let compute_penalized_validity =
        |point: &Validity| point.validity + penalty * point.distinct as f64;
    let (mut curve, mut best) = (Vec::<Validity>::new(), 0);
    for clusters in 2..=MAX_CLUSTER_COUNT.min(rows) {
        let partition = fuzzy_cmeans(points, clusters, &settings, control)?;
        let validity = fukuyama_sugeno(points, &partition)?;
        let latest = Validity { clusters, distinct: partition.centres.nrows(), validity };
        curve.push(latest);
        if compute_penalized_validity(&latest) < compute_penalized_validity(&curve[best])
            && latest.distinct > curve[best].distinct
        {
            best = curve.len() - 1;
        }
        if curve.len() > best + LOOKAHEAD_COUNT {
            break;
        }
    }
    let clusters = curve.get(best).map_or(1, |best| best.distinct);
    Ok(FuzzyEstimate {
        clusters,
        rows,
        found_no_minimum: curve.len() <= best + LOOKAHEAD_COUNT,
        curve,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clear_groups_are_counted_in_any_width() {
        for (columns, groups) in [(4, 3), (20, 6), (60, 3), (200, 9)] {
            let points = Array2::from_shape_fn((450, columns), |(row, column)| {
                let noise = ((row * row * 7 + column * 131 + row * column) as f64).sin();
                noise + if column == row % groups { 12.0 } else { 0.0 }
            });
            let estimate = select_cluster_count(points.view(), 0, &Control::default()).unwrap();
            assert_eq!((estimate.clusters, estimate.found_no_minimum), (groups, false));
        }
    }
}
