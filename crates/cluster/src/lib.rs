#![doc = include_str!("../README.md")]

mod algorithm;
mod buffer;
mod condensed;
mod control;
mod cophenetic;
mod dendrogram;
mod distances;
mod error;
mod fuzzy;
mod kernel;
mod linkage;
mod metric;
mod points;
#[cfg(feature = "testing")]
pub mod testing;
mod vector;

pub use algorithm::BestTree;
pub use control::Control;
pub use dendrogram::{Dendrogram, Merge};
pub use distances::Distances;
pub use error::{Error, check_rows};
pub use fuzzy::{FuzzyOptions, FuzzyPartition, fuzzy_cmeans, fuzzy_cmeans_from};
pub use linkage::{Form, Linkage};
pub use metric::Metric;
pub use neurosize_common::{BadArgument, Progress};
pub use vector::VectorLevel;
