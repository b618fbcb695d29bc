//! The constant and the naive baselines.

use ndarray::{Array1, Array2, ArrayView1};

use crate::dataset::{Dataset, Targets};
use crate::{Measure, Notation, Score};

/// The error of a forecast that repeats an earlier value.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct NaiveScore {
    /// The period in rows; 1 for the last value.
    pub season: usize,
    /// Its error.
    #[serde(flatten)]
    pub score: Score,
}

impl NaiveScore {
    /// What is repeated, such as "last value".
    pub fn get_name(&self) -> String {
        match self.season {
            1 => "last value".into(),
            season => format!("last season's value (period {season})"),
        }
    }

    /// The `scores` as a clause, such as "the last value has 1.2".
    pub fn describe_all(scores: &[Self], notation: Notation) -> String {
        let describe = |it: &Self| {
            format!("the {} has {}", it.get_name(), notation.format_error(it.score.error))
        };
        Vec::from_iter(scores.iter().map(describe)).join("; ")
    }
}

/// `row_count` copies of the constant prediction that minimises `measure` on `train`: the class
/// frequencies, or each target's mean, median (MAE) or midrange (maximum error).
pub fn predict_constant(train: &Dataset, measure: Measure, row_count: usize) -> Array2<f64> {
    let weights: Array1<f64> =
        train.weights().map_or_else(|| Array1::ones(train.rows()), |all| all.to_vec().into());
    let constant = match train.targets() {
        Targets::Classes(labels) => {
            let mut totals = Array1::zeros(train.schema().target.outputs().len());
            labels.iter().zip(&weights).for_each(|(&label, weight)| totals[label] += weight);
            if measure == Measure::BalancedErrorRate {
                totals.mapv_inplace(|total| f64::from(total > 0.0));
            }
            &totals / totals.sum()
        }
        Targets::Values(values) => values.map_axis(ndarray::Axis(0), |column| match measure {
            Measure::Mae => compute_weighted_median(column, &weights),
            Measure::MaxError => {
                let minimum = column.fold(f64::INFINITY, |a, &b| a.min(b));
                minimum.midpoint(column.fold(minimum, |a, &b| a.max(b)))
            }
            _ => column.dot(&weights) / weights.sum(),
        }),
    };
    Array2::from_shape_fn((row_count, constant.len()), |(_, output)| constant[output])
}

fn compute_weighted_median(values: ArrayView1<f64>, weights: &Array1<f64>) -> f64 {
    let mut pairs = Vec::from_iter(values.iter().zip(weights));
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(b.0));
    let mut remaining = weights.sum() / 2.0;
    let median = pairs.iter().find(|&&(_, weight)| {
        remaining -= weight;
        remaining <= 0.0
    });
    *median.unwrap_or(&pairs[0]).0
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn the_constant_minimises_the_measure() {
        let targets = array![[0.0], [1.0], [2.0], [5.0], [92.0]];
        let data = Dataset::regression(targets.view(), targets.view()).unwrap();
        let predict = |data: &Dataset, measure| predict_constant(data, measure, 1)[[0, 0]];
        let measures = [Measure::Rmse, Measure::Mae, Measure::MaxError];
        assert_eq!(measures.map(|measure| predict(&data, measure)), [20.0, 2.0, 46.0]);
        let weighted = data.with_weights(vec![1.0, 1.0, 1.0, 4.0, 1.0]).unwrap();
        assert_eq!(predict(&weighted, Measure::Mae), 5.0);
    }
}
