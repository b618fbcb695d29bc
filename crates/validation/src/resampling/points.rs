//! The rows as points in the space of their continuous features, with approximate neighbour search.

use rayon::prelude::*;

use super::mix_bits;
use super::sample::RowSample;
use crate::dataset::Dataset;

/// A feature with fewer distinct values is discrete. Rows are close in it by chance.
const MIN_DISTINCT_COUNT: usize = 12;
/// A feature's scale is its range without this fraction of the rows at each end.
const TRIMMED_FRACTION: f64 = 0.02;

/// A row, and its squared distance from a query point.
#[derive(Clone, Copy)]
pub(super) struct Neighbour {
    pub(super) row: usize,
    pub(super) squared_distance: f64,
}

/// Rows by scaled features. The scaling is affine, so collinear rows stay collinear.
pub(super) struct Points {
    /// In row-major order.
    coordinates: Vec<f64>,
    dimension: usize,
}

impl Points {
    /// `None` if `data` has fewer than two continuous features. A missing value becomes the median.
    pub(super) fn new(data: &Dataset, sample: &RowSample) -> Option<Self> {
        let fit_scaling = |&feature: &usize| {
            let column = &sample.columns[feature];
            if column.is_category || column.distinct_count < MIN_DISTINCT_COUNT {
                return None;
            }
            let quantile = |fraction: f64| {
                column.values[column.order[(fraction * column.order.len() as f64) as usize]]
            };
            let range = quantile(1.0 - TRIMMED_FRACTION) - quantile(TRIMMED_FRACTION);
            (range > 0.0).then(|| (feature, quantile(0.5), range))
        };
        let scalings = Vec::from_iter(sample.compared_features.iter().filter_map(fit_scaling));
        let dimension = scalings.len();
        if dimension < 2 {
            return None;
        }
        let mut coordinates = Vec::with_capacity(data.rows() * dimension);
        for values in data.values().outer_iter() {
            let scaled =
                scalings.iter().map(|&(feature, median, range)| (values[feature] - median) / range);
            coordinates.extend(scaled.map(|value| if value.is_nan() { 0.0 } else { value }));
        }
        Some(Self { coordinates, dimension })
    }

    pub(super) fn row_count(&self) -> usize {
        self.coordinates.len() / self.dimension
    }

    pub(super) fn dimension(&self) -> usize {
        self.dimension
    }

    pub(super) fn get_point(&self, row: usize) -> &[f64] {
        &self.coordinates[row * self.dimension..][..self.dimension]
    }

    /// The `count` of `candidates` that are nearest to `point` without being equal to it, in
    /// ascending order of distance.
    pub(super) fn find_neighbours(
        &self,
        point: &[f64],
        candidates: &[usize],
        count: usize,
    ) -> Vec<Neighbour> {
        let mut neighbours = Vec::from_iter(candidates.iter().map(|&row| Neighbour {
            row,
            squared_distance: compute_squared_distance(point, self.get_point(row)),
        }));
        neighbours.retain(|neighbour| neighbour.squared_distance > 0.0);
        // Positive floats are ordered as their bits are.
        let key = |neighbour: &Neighbour| neighbour.squared_distance.to_bits();
        if count < neighbours.len() {
            neighbours.select_nth_unstable_by_key(count, key);
            neighbours.truncate(count);
        }
        neighbours.sort_unstable_by_key(key);
        neighbours
    }

    /// The leaves of a random projection tree (Dasgupta and Freund 2008) over `rows`. Each has at
    /// most `leaf_size` rows, and two close rows are likely to be in the same one.
    pub(super) fn partition_rows(
        &self,
        rows: &[usize],
        leaf_size: usize,
        seed: u64,
    ) -> Vec<Vec<usize>> {
        if rows.len() <= leaf_size {
            return vec![rows.to_vec()];
        }
        let draw_component = |index: usize| mix_bits(seed, index as u64) as i64 as f64;
        let direction = Vec::from_iter((0..self.dimension()).map(draw_component));
        let project = |&row: &usize| (compute_dot_product(&direction, self.get_point(row)), row);
        let mut projections = Vec::from_iter(rows.iter().map(project));
        projections.select_nth_unstable_by(rows.len() / 2, |a, b| a.0.total_cmp(&b.0));
        let halves = projections.par_chunks(rows.len().div_ceil(2)).enumerate();
        let partition_half = |(side, half): (usize, &[(f64, usize)])| {
            let rows = Vec::from_iter(half.iter().map(|projection| projection.1));
            self.partition_rows(&rows, leaf_size, mix_bits(!seed, side as u64))
        };
        halves.flat_map_iter(partition_half).collect()
    }
}

/// About `count` rows, evenly spaced over `leaves`, each with its leaf.
pub(super) fn select_queries(leaves: &[Vec<usize>], count: usize) -> Vec<(usize, &[usize])> {
    let step = leaves.iter().map(Vec::len).sum::<usize>().div_ceil(count).max(1);
    let rows = leaves.iter().flat_map(|leaf| leaf.iter().map(move |&row| (row, &leaf[..])));
    rows.step_by(step).collect()
}

pub(super) fn compute_squared_distance(a: &[f64], b: &[f64]) -> f64 {
    sum_terms(a, b, |a, b| (a - b) * (a - b))
}

pub(super) fn compute_dot_product(a: &[f64], b: &[f64]) -> f64 {
    sum_terms(a, b, |a, b| a * b)
}

/// Sums over the pairs of coordinates in four lanes, which the compiler can vectorize.
fn sum_terms(a: &[f64], b: &[f64], compute_term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let lanes = a_chunks.iter().zip(b_chunks).fold([0.0; 4], |lanes, (a, b)| {
        std::array::from_fn(|lane| lanes[lane] + compute_term(a[lane], b[lane]))
    });
    let sum = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    a_rest.iter().zip(b_rest).fold(sum, |sum, (&a, &b)| sum + compute_term(a, b))
}

pub(super) fn compute_median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
