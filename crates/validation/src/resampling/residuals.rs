//! Residuals of an additive ridge regression. Rows with correlated residuals have a dependence that
//! the inputs do not explain.

use std::cmp::Reverse;

use ndarray::{Array1, Array2, Axis};

use super::sample::RankedColumn;
use super::subsample_evenly;
use crate::dataset::Targets;
use crate::invert_ridge_gram;

/// The classes or target columns that are examined.
const MAX_OUTPUT_COUNT: usize = 8;
/// The penalty on the summed squared error, for standardized terms.
const RIDGE_PENALTY: f64 = 1.0;
/// A category with more values could be an entity, whose effect has to stay in the residuals.
const MAX_CATEGORY_COUNT: usize = 8;

/// Rows by outputs: an indicator for each of the most frequent classes, or standardised values.
pub(super) fn encode_targets(targets: &Targets) -> Array2<f64> {
    match targets {
        Targets::Classes(labels) => {
            let mut sorted = labels.clone();
            sorted.sort_unstable();
            let mut classes = Vec::from_iter(sorted.chunk_by(|a, b| a == b));
            classes.sort_by_key(|class| Reverse(class.len()));
            let shape = (labels.len(), classes.len().min(MAX_OUTPUT_COUNT));
            Array2::from_shape_fn(shape, |(row, index)| f64::from(labels[row] == classes[index][0]))
        }
        Targets::Values(values) => {
            let kept = subsample_evenly(&Vec::from_iter(0..values.ncols()), MAX_OUTPUT_COUNT);
            let mut outputs = values.select(Axis(1), &kept);
            for mut output in outputs.columns_mut() {
                let standardized = standardize(output.iter().copied());
                output.assign(&standardized);
            }
            outputs
        }
    }
}

/// The residuals of an additive model: a line in each number and a parabola in its rank, and a
/// mean for each category.
pub(super) fn compute_residuals<'a>(
    outputs: &Array2<f64>,
    columns: impl Iterator<Item = &'a RankedColumn>,
) -> Array2<f64> {
    let mut terms = vec![Array1::ones(outputs.nrows())];
    for column in columns {
        if !column.is_category {
            let median = column.values[column.order[column.order.len() / 2]];
            terms.push(standardize(
                column.values.iter().map(|&v| if v.is_nan() { median } else { v }),
            ));
            terms.push(standardize(column.ranks.iter().map(|rank| (rank - 0.5).powi(2))));
        } else if column.distinct_count <= MAX_CATEGORY_COUNT {
            let indicator = |category: f64| {
                standardize(column.values.iter().map(|&v| f64::from(v == category)))
            };
            terms.extend(column.iterate_levels().map(|level| indicator(column.values[level[0]])));
        }
    }
    let design =
        Array2::from_shape_fn((outputs.nrows(), terms.len()), |(row, term)| terms[term][row]);
    match invert_ridge_gram(&design, RIDGE_PENALTY) {
        Some(inverse) => outputs - design.dot(&inverse.dot(&design.t().dot(outputs))),
        None => outputs.clone(),
    }
}

fn standardize(values: impl Iterator<Item = f64>) -> Array1<f64> {
    let values = Array1::from_iter(values);
    let (mean, deviation) = (values.mean().unwrap_or(0.0), values.std(0.0));
    values.mapv_into(|value| if deviation > 0.0 { (value - mean) / deviation } else { 0.0 })
}
