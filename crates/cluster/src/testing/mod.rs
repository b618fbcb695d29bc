//! Proptest strategies and invariant checks, for testing code that builds or handles trees.
//!
//! ```
//! use neurosize_cluster::{Control, Distances, Form, Metric, testing};
//! use proptest::prelude::*;
//!
//! proptest!(testing::config(16), |(rows in testing::rows(20, 3), linkage in testing::linkage())| {
//!     let distances = Distances::from_rows(rows.view(), Metric::Euclidean)?;
//!     let tree = distances.tree(linkage, Form::Geometric, &Control::default())?;
//!     testing::check_closest_pairs(&tree, &distances, linkage, Form::Geometric)?;
//! });
//! ```

mod checks;
mod strategies;

pub use checks::{
    check_closest_pairs, check_cuts, check_same_tree, check_structure, check_ultrametric,
};
pub use strategies::{config, distinct_rows, form, linkage, metric, rows, tied_rows};
