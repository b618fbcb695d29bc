//! The range and the distribution that each input column had in training.

use ndarray::{ArrayView1, Axis};
use ndarray_rand::rand::SeedableRng;
use ndarray_rand::rand::seq::index;
use neurosize_dataset::Dataset;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Basis, Model};

/// The quantiles divide a column into at most this many bins.
const BIN_COUNT: usize = 20;

/// The quantiles are those of a sample of at most this many rows.
const SAMPLE_ROW_COUNT: usize = 4_096;

/// One input column in training. A category's value is its index.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InputRange {
    /// The minimum and the maximum. `None` if no value is out of range, because the model uses only
    /// the column's cycles, or only whether it is missing.
    pub limits: Option<(f64, f64)>,
    /// Whether a training row had a missing value.
    pub has_missing: bool,
    /// Distinct values in ascending order, each with the fraction of the values that are at most it.
    pub quantiles: Vec<(f64, f64)>,
    /// The number of values that were not missing.
    pub value_count: usize,
    /// The number of rows that carry the information of one independent value; at least 1.
    pub design_effect: f64,
}

impl InputRange {
    /// Describes `values`. Rows with equal `units` depend on each other.
    fn fit(values: ArrayView1<f64>, sample_rows: &[usize], units: Option<&[usize]>) -> Self {
        let mut sample = Vec::from_iter(sample_rows.iter().map(|&row| values[row]));
        sample.retain(|value| !value.is_nan());
        sample.sort_unstable_by(f64::total_cmp);
        let get_quantile = |bin| sample.get(bin * sample.len() / BIN_COUNT).copied();
        let mut edges = Vec::from_iter((1..BIN_COUNT).filter_map(get_quantile));
        edges.dedup();
        let present = || values.iter().copied().filter(|value| !value.is_nan());
        let (fractions, value_count) = compute_cumulative_fractions(&edges, present());
        Self {
            limits: present().reduce(f64::min).zip(present().reduce(f64::max)),
            has_missing: value_count < values.len(),
            design_effect: units.map_or(1.0, |units| estimate_design_effect(values, &edges, units)),
            quantiles: edges.into_iter().zip(fractions).collect(),
            value_count,
        }
    }

    /// Whether `value` is within the limits, or is NaN in a column that had missing values.
    pub fn contains(&self, value: f64) -> bool {
        if value.is_nan() {
            return self.has_missing;
        }
        self.limits.is_none_or(|(minimum, maximum)| (minimum..=maximum).contains(&value))
    }

    /// For each of the `quantiles`, the fraction of `values` that are at most it. NaN is not allowed.
    pub fn compute_fractions(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let edges = Vec::from_iter(self.quantiles.iter().map(|quantile| quantile.0));
        compute_cumulative_fractions(&edges, values).0
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.limits.is_none_or(|(minimum, maximum)| minimum <= maximum)
            && self.quantiles.is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1)
            && self.quantiles.iter().all(|quantile| (0.0..=1.0).contains(&quantile.1))
            && self.design_effect >= 1.0
    }
}

/// The fraction of `values` that are at most each of `edges`, and the number of values.
fn compute_cumulative_fractions(
    edges: &[f64],
    values: impl Iterator<Item = f64>,
) -> (Vec<f64>, usize) {
    let mut counts = vec![0; edges.len() + 1];
    values.for_each(|value| counts[edges.partition_point(|&edge| edge < value)] += 1);
    (1..counts.len()).for_each(|bin| counts[bin] += counts[bin - 1]);
    let total: usize = counts.pop().unwrap_or(0);
    (counts.iter().map(|&count| count as f64 / total.max(1) as f64).collect(), total)
}

/// The variance of the mean bin index over `units`, relative to that of independent rows (Kish 1965).
fn estimate_design_effect(values: ArrayView1<f64>, edges: &[f64], units: &[usize]) -> f64 {
    let present = values.iter().zip(units).filter(|(value, _)| !value.is_nan());
    let bins = Vec::from_iter(
        present.map(|(value, &unit)| (edges.partition_point(|edge| edge < value) as f64, unit)),
    );
    let mean = bins.iter().map(|(bin, _)| bin).sum::<f64>() / bins.len() as f64;
    let mut totals = vec![0.0; units.iter().max().map_or(0, |max_unit| max_unit + 1)];
    bins.iter().for_each(|&(bin, unit)| totals[unit] += bin - mean);
    let row_squares: f64 = bins.iter().map(|(bin, _)| (bin - mean).powi(2)).sum();
    let unit_squares: f64 = totals.iter().map(|total| total * total).sum();
    if row_squares > 0.0 { (unit_squares / row_squares).max(1.0) } else { 1.0 }
}

/// At most `limit` of `row_count` rows, in ascending order. The sample is the same on every call.
pub fn sample_row_indices(row_count: usize, limit: usize) -> Vec<usize> {
    if row_count <= limit {
        return (0..row_count).collect();
    }
    let mut rows = index::sample(&mut ChaCha8Rng::seed_from_u64(0), row_count, limit).into_vec();
    rows.sort_unstable();
    rows
}

/// The range of each of the `model`'s features in its training rows `data`.
pub(crate) fn fit_ranges(
    model: &Model,
    data: &Dataset,
    units: Option<&[usize]>,
) -> Vec<InputRange> {
    let (encoder, values) = (&model.encoder, data.values());
    let sample_rows = sample_row_indices(data.rows(), SAMPLE_ROW_COUNT);
    let mut is_limited = vec![false; model.selection.kept.len()];
    for input in &encoder.inputs {
        is_limited[encoder.feature(input)] |=
            !matches!(input.basis, Basis::Cycle { .. } | Basis::Missing);
    }
    let fit_range = |(&offered, is_limited): (&usize, bool)| {
        let column = values.index_axis(Axis(1), offered).to_owned();
        let range = InputRange::fit(column.view(), &sample_rows, units);
        if is_limited { range } else { InputRange { limits: None, quantiles: Vec::new(), ..range } }
    };
    model.selection.kept.par_iter().zip(is_limited).map(fit_range).collect()
}
