//! Fuzzy c-means (Bezdek 1981).

mod pass;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use ndarray_rand::rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, check_rows};
use crate::kernel::{BlockValues, Kernel, PackedRows};
use crate::{Control, VectorLevel};

/// Settings of [`fuzzy_cmeans`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FuzzyOptions {
    /// The exponent m, above 1. Near 1 the clusters are crisp; far above it, every centre converges
    /// to the mean. By default it is the customary 2 on up to four columns, and 1 + 2/p on p > 4.
    pub fuzzifier: Option<f64>,
    /// Stops when no centre moves by more than this fraction of the rows' RMS distance from their
    /// mean; 1e-6 by default.
    pub tolerance: f64,
    /// The maximum number of iterations; 300 by default.
    pub max_iterations: usize,
    /// The random seed that selects the initial centres.
    pub seed: u64,
}

impl Default for FuzzyOptions {
    fn default() -> Self {
        Self { fuzzifier: None, tolerance: 1e-6, max_iterations: 300, seed: 0 }
    }
}

/// A fuzzifier at which centres stay apart on rows of this width.
///
/// Linearising an iteration about the mean shows that it attracts all centres once (m − 1)/2m
/// exceeds the top eigenvalue of the rows' directions from the mean. That eigenvalue is at least
/// 1/p, so the mean repels them for any m < p/(p − 2). The customary 2 reaches that bound at p = 4.
fn get_default_fuzzifier(column_count: usize) -> f64 {
    if column_count <= 4 { 2.0 } else { 1.0 + 2.0 / column_count as f64 }
}

/// The result of [`fuzzy_cmeans`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FuzzyPartition {
    /// One centre per row. Coincident centres count once, so there may be fewer than requested.
    pub centres: Array2<f64>,
    /// Rows by centres; each row sums to 1.
    pub memberships: Array2<f64>,
    /// The exponent m that was used.
    pub fuzzifier: f64,
    /// Σₖ uᵢₖᵐ for each centre i.
    pub masses: Array1<f64>,
    /// Σₖ Σᵢ uᵢₖᵐ ‖xₖ − vᵢ‖².
    pub objective: f64,
    /// The number of centre updates.
    pub iterations: usize,
    /// Whether the tolerance was reached.
    pub converged: bool,
}

/// Finds `clusters` fuzzy clusters, with initial centres selected by greedy k-means++.
///
/// ```
/// use neurosize_cluster::{Control, FuzzyOptions, fuzzy_cmeans};
///
/// let rows = ndarray::array![[0.0], [0.2], [9.8], [10.0]];
/// let partition = fuzzy_cmeans(rows.view(), 2, &FuzzyOptions::default(), &Control::default())?;
/// assert!(partition.memberships.row(0).iter().any(|&u| u > 0.99));
/// # Ok::<(), neurosize_cluster::Error>(())
/// ```
///
/// # Errors
///
/// If `rows` is empty or has a value that is not finite, `clusters` is not between 1 and the number
/// of rows, an option is out of its range, or the progress callback cancels.
pub fn fuzzy_cmeans(
    rows: ArrayView2<f64>,
    clusters: usize,
    options: &FuzzyOptions,
    control: &Control,
) -> Result<FuzzyPartition> {
    let data = CentredRows::new(rows, clusters, options, control)?;
    let initial_centres =
        rows.select(Axis(0), &data.select_initial_rows(rows, clusters, options.seed));
    data.solve(initial_centres, options, control)
}

/// As [`fuzzy_cmeans`], from the given centres.
///
/// # Errors
///
/// As [`fuzzy_cmeans`], and if `centres` is not finite or not as wide as `rows`.
pub fn fuzzy_cmeans_from(
    rows: ArrayView2<f64>,
    centres: ArrayView2<f64>,
    options: &FuzzyOptions,
    control: &Control,
) -> Result<FuzzyPartition> {
    let data = CentredRows::new(rows, centres.nrows(), options, control)?;
    check_rows(centres)?;
    if centres.ncols() != rows.ncols() {
        return Err(Error::bad_argument(
            "the column count of centres",
            rows.ncols(),
            centres.ncols(),
        ));
    }
    data.solve(centres.to_owned(), options, control)
}

/// The rows minus their mean.
struct CentredRows {
    packed: PackedRows,
    row_count: usize,
    mean: Array1<f64>,
    /// The root mean squared distance from the mean.
    rms_radius: f64,
    fuzzifier: f64,
    level: VectorLevel,
}

impl CentredRows {
    fn new(
        rows: ArrayView2<f64>,
        cluster_count: usize,
        options: &FuzzyOptions,
        control: &Control,
    ) -> Result<Self> {
        check_rows(rows)?;
        let (row_count, fuzzifier) =
            (rows.nrows(), options.fuzzifier.unwrap_or(get_default_fuzzifier(rows.ncols())));
        if !(1..=row_count).contains(&cluster_count) {
            return Err(Error::bad_argument(
                "clusters",
                format!("between 1 and the {row_count} rows"),
                cluster_count,
            ));
        }
        if !(fuzzifier > 1.0 && fuzzifier.is_finite()) {
            return Err(Error::bad_argument("fuzzifier m", "finite and above 1", fuzzifier));
        }
        if !(0.0..f64::INFINITY).contains(&options.tolerance) {
            return Err(Error::bad_argument(
                "tolerance",
                "finite and at least 0",
                options.tolerance,
            ));
        }
        let mean = rows.sum_axis(Axis(0)) / row_count as f64;
        let centred = &rows - &mean;
        let rms_radius = (centred.fold(0.0, |sum, x| sum + x * x) / row_count as f64).sqrt();
        let packed = PackedRows::new(rows.ncols(), centred.outer_iter());
        Ok(Self { packed, row_count, mean, rms_radius, fuzzifier, level: control.vectors })
    }

    /// Greedy k-means++: samples a few rows in proportion to their squared distance from those
    /// chosen, keeps the one that lowers the total most, and repeats. Returns fewer than
    /// `cluster_count` only if there are fewer distinct rows.
    fn select_initial_rows(
        &self,
        rows: ArrayView2<f64>,
        cluster_count: usize,
        seed: u64,
    ) -> Vec<usize> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut lanes = vec![BlockValues::ZERO; self.packed.block_count()];
        let mut compute_min_distances = |min_distances: &[f64], row: usize| -> Vec<f64> {
            let query = (&rows.row(row) - &self.mean).to_vec();
            Kernel::Squared.fill(self.level, &[&query], &self.packed, 0..lanes.len(), &mut lanes);
            min_distances
                .iter()
                .zip(BlockValues::flatten(&lanes))
                .map(|(&a, &b)| if b < a { b } else { a })
                .collect()
        };
        let mut chosen = vec![rng.random_range(0..self.row_count as u64) as usize];
        let mut min_distances =
            Array1::from(compute_min_distances(&vec![f64::INFINITY; self.row_count], chosen[0]));
        while chosen.len() < cluster_count {
            let mut cumulative = min_distances.to_vec();
            (1..self.row_count).for_each(|row| cumulative[row] += cumulative[row - 1]);
            let candidates = (0..2 + cluster_count.ilog2()).filter_map(|_| {
                let target = rng.random::<f64>() * cumulative[self.row_count - 1];
                let row = Some(cumulative.partition_point(|&sum| sum <= target))
                    .filter(|&row| row < self.row_count)?;
                let min_distances =
                    Array1::from(compute_min_distances(min_distances.as_slice()?, row));
                Some((min_distances.sum(), row, min_distances))
            });
            let Some((_, row, best)) = candidates.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            chosen.push(row);
            min_distances = best;
        }
        chosen
    }

    fn solve(
        &self,
        initial_centres: Array2<f64>,
        options: &FuzzyOptions,
        control: &Control,
    ) -> Result<FuzzyPartition> {
        let column_count = self.mean.len();
        let mut centres = initial_centres - &self.mean;
        let (mut iterations, mut converged) = (0, false);
        while iterations < options.max_iterations && !converged {
            if !(control.progress)(iterations as f64 / options.max_iterations as f64) {
                return Err(Error::Cancelled);
            }
            let sums = self.run_pass(centres.view(), None)?;
            let mut max_shift = 0.0f64;
            for (mut centre, sums) in centres.outer_iter_mut().zip(sums.outer_iter()) {
                for (x, sum) in centre.iter_mut().zip(sums).filter(|_| sums[column_count] > 0.0) {
                    max_shift = max_shift.max((sum / sums[column_count] - *x).abs());
                    *x = sum / sums[column_count];
                }
            }
            iterations += 1;
            converged = max_shift < options.tolerance * self.rms_radius || self.rms_radius == 0.0;
        }

        let centres = self.remove_coincident(centres);
        let mut memberships = vec![0.0; self.row_count * centres.nrows()];
        let sums = self.run_pass(centres.view(), Some(&mut memberships))?;
        Ok(FuzzyPartition {
            memberships: Array2::from_shape_vec((self.row_count, centres.nrows()), memberships)
                .expect("allocated to this shape"),
            centres: centres + &self.mean,
            fuzzifier: self.fuzzifier,
            masses: sums.column(column_count).to_owned(),
            objective: sums.column(column_count + 1).sum(),
            iterations,
            converged,
        })
    }

    /// Drops each centre that has converged onto an earlier one.
    fn remove_coincident(&self, centres: Array2<f64>) -> Array2<f64> {
        let mut kept: Vec<usize> = Vec::new();
        for (index, centre) in centres.outer_iter().enumerate() {
            let distance = |&other: &usize| (&centre - &centres.row(other)).pow2().sum().sqrt();
            if kept.iter().map(distance).all(|distance| distance > 1e-4 * self.rms_radius) {
                kept.push(index);
            }
        }
        centres.select(Axis(0), &kept)
    }
}
