//! A few thousand rows of the table, and the one statistic that the checks share: how similar
//! candidate pairs of rows are, against control pairs.

use ndarray::Array2;
use neurosize_common::SortKey;
use rayon::prelude::*;

use super::{are_equal, mix_bits, residuals, subsample_evenly};
use crate::dataset::{Dataset, Kind, Targets};

/// The rows that are examined, unless the table is so large that it needs more.
const SAMPLE_ROW_COUNT: usize = 2_048;
/// A random sample of this many times √n rows holds some 500 pairs from one entity, even if each
/// entity has just two rows.
const SQUARE_ROOT_FACTOR: usize = 32;
/// Rows are compared on at most this many columns, so that the checks stay linear in the width.
const MAX_COMPARED_FEATURES: usize = 32;
/// More pairs than this would not change a result.
const MAX_TRIPLET_COUNT: usize = 1_024;
/// A contrast counts only beyond this many standard errors. It is high because a table has many
/// columns to try.
const MIN_Z_SCORE: f64 = 3.5;
/// In an order, the control for a row's neighbour lies this fraction of the rows away.
const CONTROL_LAG_DIVISOR: usize = 20;
/// With fewer rows, nothing can be told from chance.
pub(super) const MIN_ROW_COUNT: usize = 20;

/// A row, the row that it is suspected to depend on, and a control row, as indices into the sample.
pub(super) type Triplet = [usize; 3];

/// One feature of the sample's rows.
pub(super) struct RankedColumn {
    pub(super) values: Vec<f64>,
    /// The rows that have a value, from the lowest to the highest, and at random among equals.
    pub(super) order: Vec<usize>,
    /// Each row's mid-rank as a fraction of the rows, which outliers cannot stretch. A missing
    /// value has 0.5.
    pub(super) ranks: Vec<f64>,
    pub(super) distinct_count: usize,
    pub(super) is_category: bool,
    pub(super) is_date: bool,
    /// What makes the mean distance between random rows 1.
    scale: f64,
}

impl RankedColumn {
    fn new(values: Vec<f64>, kind: &Kind) -> Self {
        let present = (0..values.len()).filter(|&row| !values[row].is_nan());
        // One integer sorts several times as fast as its parts: the value, a random number, the
        // row.
        let key = |row: usize| {
            let tie_breaker = mix_bits(0, row as u64) >> 32;
            u128::from(SortKey::from(values[row]).0) << 64
                | u128::from(tie_breaker << 32 | row as u64)
        };
        let mut keys = Vec::from_iter(present.map(key));
        keys.sort_unstable();
        let order: Vec<usize> = keys.iter().map(|&key| key as u32 as usize).collect();
        let (mut ranks, mut below, mut distinct_count) = (vec![0.5; values.len()], 0.0, 0);
        let mut match_probability = (1.0 - order.len() as f64 / values.len() as f64).powi(2);
        for level in order.chunk_by(|&a, &b| values[a] == values[b]) {
            let fraction = level.len() as f64 / order.len() as f64;
            level.iter().for_each(|&row| ranks[row] = below + fraction / 2.0);
            match_probability += (level.len() as f64 / values.len() as f64).powi(2);
            (below, distinct_count) = (below + fraction, distinct_count + 1);
        }
        let is_category = matches!(kind, Kind::Category { .. });
        let spread = if is_category {
            1.0 - match_probability
        } else {
            2.0 * ranks.iter().map(|rank| (rank - 0.5).powi(2)).sum::<f64>() / ranks.len() as f64
        };
        let scale = if distinct_count > 1 { 1.0 / spread } else { 0.0 };
        let is_date = matches!(kind, Kind::Date { .. });
        Self { values, order, ranks, distinct_count, is_category, is_date, scale }
    }

    /// The rows of each value, in ascending order of the values.
    pub(super) fn iterate_levels(&self) -> impl Iterator<Item = &[usize]> {
        self.order.chunk_by(|&a, &b| self.values[a] == self.values[b])
    }

    pub(super) fn is_integral(&self) -> bool {
        self.order.iter().all(|&row| self.values[row].fract() == 0.0)
    }

    /// The lowest and the highest value.
    pub(super) fn get_range(&self) -> Option<(f64, f64)> {
        Some((self.values[*self.order.first()?], self.values[*self.order.last()?]))
    }

    /// How far apart two rows are in this column; 1 on average.
    pub(super) fn compute_distance(&self, a: usize, b: usize) -> f64 {
        if self.is_category {
            self.scale * f64::from(!are_equal(self.values[a], self.values[b]))
        } else {
            self.scale * (self.ranks[a] - self.ranks[b]).powi(2)
        }
    }
}

/// Some rows of a table, in the file's order.
pub(super) struct RowSample {
    /// One for each feature.
    pub(super) columns: Vec<RankedColumn>,
    pub(super) targets: Targets,
    /// The fraction of the table's rows that the sample holds.
    pub(super) fraction: f64,
    /// The features on which rows are compared.
    pub(super) compared_features: Vec<usize>,
    /// Rows by outputs: the target, and what a simple model leaves of it.
    outputs: Array2<f64>,
    residuals: Array2<f64>,
}

impl RowSample {
    /// A random sample of `rows`.
    pub(super) fn draw_random(data: &Dataset, rows: &[usize], seed: u64) -> Self {
        let requested = SAMPLE_ROW_COUNT.max(SQUARE_ROOT_FACTOR * rows.len().isqrt());
        let limit = (requested as f64 / rows.len() as f64 * u64::MAX as f64) as u64;
        let drawn = rows.iter().copied().filter(|&row| mix_bits(seed, row as u64) <= limit);
        Self::new(data, &Vec::from_iter(drawn), rows.len())
    }

    /// Runs of consecutive `rows` from all over the table, in which neighbours stay neighbours.
    pub(super) fn draw_runs(data: &Dataset, rows: &[usize]) -> Self {
        let runs = Vec::from_iter(rows.chunks(SAMPLE_ROW_COUNT.isqrt()));
        Self::new(data, &subsample_evenly(&runs, SAMPLE_ROW_COUNT.isqrt()).concat(), rows.len())
    }

    fn new(data: &Dataset, rows: &[usize], population_size: usize) -> Self {
        let (values, features) = (data.values(), &data.schema().features);
        let column = |index: usize| {
            RankedColumn::new(
                rows.iter().map(|&row| values[[row, index]]).collect(),
                &features[index].kind,
            )
        };
        let columns: Vec<RankedColumn> = (0..features.len()).into_par_iter().map(column).collect();
        let varying =
            Vec::from_iter((0..columns.len()).filter(|&index| columns[index].distinct_count > 1));
        let targets = match data.targets() {
            Targets::Classes(all) => Targets::Classes(rows.iter().map(|&row| all[row]).collect()),
            Targets::Values(all) => Targets::Values(all.select(ndarray::Axis(0), rows)),
        };
        let compared_features = subsample_evenly(&varying, MAX_COMPARED_FEATURES);
        let outputs = residuals::encode_targets(&targets);
        let residuals = residuals::compute_residuals(
            &outputs,
            compared_features.iter().map(|&index| &columns[index]),
        );
        let fraction = rows.len() as f64 / population_size as f64;
        Self { columns, targets, fraction, compared_features, outputs, residuals }
    }

    pub(super) fn row_count(&self) -> usize {
        self.outputs.nrows()
    }

    /// The distance between two rows in all inputs except `excluded_feature`.
    pub(super) fn compute_distance(
        &self,
        a: usize,
        b: usize,
        excluded_feature: Option<usize>,
    ) -> f64 {
        let others =
            self.compared_features.iter().filter(|&&index| Some(index) != excluded_feature);
        others.map(|&index| self.columns[index].compute_distance(a, b)).sum()
    }

    /// The [`compute_contrast`] in all inputs except `excluded_feature`.
    pub(super) fn compute_input_contrast(
        &self,
        triplets: &[Triplet],
        excluded_feature: Option<usize>,
    ) -> f64 {
        compute_contrast(triplets, |a, b| self.compute_distance(a, b, excluded_feature))
    }

    /// The [`compute_contrast`] in the target.
    pub(super) fn compute_target_contrast(&self, triplets: &[Triplet]) -> f64 {
        compute_contrast(triplets, |a, b| compute_squared_distance(&self.outputs, a, b))
    }

    /// The [`compute_contrast`] in what the inputs do not explain of the target.
    pub(super) fn compute_residual_contrast(&self, triplets: &[Triplet]) -> f64 {
        compute_contrast(triplets, |a, b| compute_squared_distance(&self.residuals, a, b))
    }

    /// The same candidates, each with a random row as its control.
    pub(super) fn randomize_controls(&self, triplets: &[Triplet]) -> Vec<Triplet> {
        let random = |row: usize| (mix_bits(1, row as u64) % self.row_count() as u64) as usize;
        triplets.iter().map(|&[row, candidate, _]| [row, candidate, random(row)]).collect()
    }
}

fn compute_squared_distance(rows: &Array2<f64>, a: usize, b: usize) -> f64 {
    rows.row(a).iter().zip(rows.row(b)).map(|(a, b)| (a - b).powi(2)).sum()
}

/// The mean distance of candidates over that of controls: 0 for duplicates, and 1 for rows that are
/// unrelated, or whose similarity could be chance.
pub(super) fn compute_contrast(
    triplets: &[Triplet],
    distance: impl Fn(usize, usize) -> f64,
) -> f64 {
    let (mut near, mut far, mut squares) = (0.0, 0.0, 0.0);
    let triplets = subsample_evenly(triplets, MAX_TRIPLET_COUNT);
    for &[row, candidate, control] in &triplets {
        let (to_candidate, to_control) = (distance(row, candidate), distance(row, control));
        near += to_candidate;
        far += to_control;
        squares += (to_control - to_candidate).powi(2);
    }
    let variance = (squares - (far - near).powi(2) / triplets.len() as f64).max(0.0);
    let is_significant =
        triplets.len() >= MIN_ROW_COUNT / 2 && far - near > MIN_Z_SCORE * variance.sqrt();
    if is_significant { near / far } else { 1.0 }
}

/// Each row of `order` with the next, and with a control some way on. An order that merely follows
/// a column leaves the two about equally far from the row, as the column has hardly moved.
pub(super) fn build_successor_triplets(order: &[usize]) -> Vec<Triplet> {
    let lag = (order.len() / CONTROL_LAG_DIVISOR).max(MIN_ROW_COUNT / 2);
    order.windows(lag + 1).map(|rows| [rows[0], rows[1], rows[lag]]).collect()
}
