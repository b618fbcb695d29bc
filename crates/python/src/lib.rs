//! The native part of the Python package. `python/neurosize` has the public interface.

mod clustering;
mod export;
mod given_folds;
mod inputs;
mod model;
mod run;
mod search;
mod spelling;

use pyo3::prelude::*;

/// It keeps freed pages for the next call. Faulting them in again takes as long as a small job.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::clustering::{
        best_linkage, cluster_history, condensed, cophenetic_correlation, fuzzy_cmeans, linkage,
    };
    #[pymodule_export]
    use crate::export::{export_parts, export_rows, to_c, to_onnx};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::search::{Sizing, estimate, size};
}

/// Errors about the caller's input become `ValueError`, with the Rust message.
fn to_value_error(error: impl ToString) -> PyErr {
    pyo3::exceptions::PyValueError::new_err(error.to_string())
}

/// Options cross the boundary as JSON, so that their fields are listed in one place.
fn from_json<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str::<serde_json::Value>(json)
        .and_then(serde_json::from_value)
        .map_err(to_value_error)
}
