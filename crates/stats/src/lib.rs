#![doc = include_str!("../README.md")]

mod ccc;
mod components;
mod history;
mod rule;
mod stem_leaf;
mod validity;

pub use ccc::CubicClusteringCriterion;
pub use components::decompose_symmetric;
pub use history::{History, HistoryLevel};
pub use neurosize_cluster as cluster;
pub use rule::Rule;
pub use stem_leaf::count_occupied_stems;
pub use validity::fukuyama_sugeno;

/// Why a statistic could not be computed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rows or the tree are invalid.
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    /// The eigenvalue iteration failed.
    #[error("the eigenvalues of the covariance matrix did not converge")]
    Eigenvalues,
}
