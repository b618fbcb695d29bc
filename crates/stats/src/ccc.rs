//! Sarle's expected R² and cubic clustering criterion.

/// Variances under this fraction of the largest are rounding error.
const MIN_RELATIVE_VARIANCE: f64 = 1e-12;

/// Compares an R² with that of rows distributed uniformly in a box with the same principal
/// variances.
#[derive(Debug, Clone, PartialEq)]
pub struct CubicClusteringCriterion {
    row_count: usize,
    /// The standard deviations along the principal components, in descending order, divided by the
    /// largest.
    deviations: Vec<f64>,
}

impl CubicClusteringCriterion {
    /// Takes the eigenvalues of the covariance matrix, in any order. Zero eigenvalues are ignored.
    pub fn new(eigenvalues: &[f64], row_count: usize) -> Self {
        let max_eigenvalue = eigenvalues.iter().copied().fold(0.0, f64::max);
        let fractions = eigenvalues.iter().map(|value| value / max_eigenvalue);
        let mut deviations: Vec<f64> =
            fractions.filter(|&fraction| fraction > MIN_RELATIVE_VARIANCE).map(f64::sqrt).collect();
        deviations.sort_by(|a, b| b.total_cmp(a));
        Self { row_count, deviations }
    }

    /// The expected R² of `cluster_count` clusters; undefined if `cluster_count` exceeds a fifth of
    /// the row count.
    pub fn expected_r2(&self, cluster_count: usize) -> Option<f64> {
        self.compute_expectation(cluster_count).map(|(expected, _)| expected)
    }

    /// The criterion for an observed `r2`; undefined where the expected R² is, and for an R² of 1.
    pub fn ccc(&self, cluster_count: usize, r2: f64) -> Option<f64> {
        let (expected, dimension_count) = self.compute_expectation(cluster_count)?;
        let scale =
            ((self.row_count * dimension_count) as f64 / 2.0).sqrt() / (0.001 + expected).powf(1.2);
        Some(((1.0 - expected) / (1.0 - r2)).ln() * scale).filter(|ccc| ccc.is_finite())
    }

    /// The expected R², and the number of dimensions that the clusters divide.
    fn compute_expectation(&self, cluster_count: usize) -> Option<(f64, usize)> {
        match cluster_count {
            _ if self.deviations.is_empty() => return None,
            1 => return Some((0.0, 0)),
            _ if cluster_count == 0 || cluster_count > self.row_count / 5 => return None,
            _ => {}
        }
        let (n, q) = (self.row_count as f64, cluster_count as f64);
        // The volume is kept as a logarithm, since the product of hundreds of deviations
        // underflows.
        let (mut log_volume, mut dimension_count, mut edge_length) = (-q.ln(), 0, 0.0);
        for (&deviation, count) in self.deviations.iter().zip(1..cluster_count) {
            log_volume += deviation.ln();
            let candidate = (log_volume / count as f64).exp();
            if deviation >= candidate {
                (dimension_count, edge_length) = (count, candidate);
            }
        }
        let (mut within, mut total) = (0.0, 0.0);
        for (index, u) in
            self.deviations.iter().map(|deviation| deviation / edge_length).enumerate()
        {
            within += if index < dimension_count { 1.0 } else { u * u } / (n + u);
            total += u * u;
        }
        Some((1.0 - within / total * (n - q).powi(2) / n * (1.0 + 4.0 / n), dimension_count))
    }
}
