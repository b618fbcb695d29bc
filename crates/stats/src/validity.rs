//! The validity of a fuzzy partition.

use ndarray::{ArrayView2, Axis};
use neurosize_cluster::{self as cluster, FuzzyPartition};

use crate::Error;

/// Fukuyama and Sugeno's S = Σₖ Σᵢ uᵢₖᵐ (‖xₖ − vᵢ‖² − ‖vᵢ − x̄‖²), where x̄ is the mean of the `rows`
/// that `partition` was fitted to. Lower is better.
///
/// # Errors
///
/// If `rows` is empty, has a value that is not finite and within ±1e140, or differs in shape from
/// the rows that `partition` was fitted to.
pub fn fukuyama_sugeno(rows: ArrayView2<f64>, partition: &FuzzyPartition) -> Result<f64, Error> {
    cluster::check_rows(rows)?;
    let fitted_shape = (partition.memberships.nrows(), partition.centres.ncols());
    if rows.dim() != fitted_shape {
        let (allowed, received) = (format!("{fitted_shape:?}"), format!("{:?}", rows.dim()));
        return Err(cluster::Error::from(cluster::BadArgument::new(
            "the shape of rows",
            allowed,
            received,
        ))
        .into());
    }
    let mean = rows.sum_axis(Axis(0)) / rows.nrows() as f64;
    let separations = (&partition.centres - &mean).pow2().sum_axis(Axis(1));
    Ok(partition.objective
        - separations
            .iter()
            .zip(&partition.masses)
            .map(|(separation, mass)| separation * mass)
            .sum::<f64>())
}
