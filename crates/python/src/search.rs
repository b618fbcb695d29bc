//! Sizing a table, and the evidence for the result.

use std::path::PathBuf;

use neurosize_common::{FileKind, require};
use neurosize_sizing::{self as sizing, Folding, Options, Spelling};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use serde_json::json;

use crate::export::write_file;
use crate::given_folds::merge_duplicates;
use crate::inputs::{self, Inputs, TargetArrays};
use crate::model::Model;
use crate::run::{Executor, run};
use crate::spelling::{PythonSpelling, describe_error};
use crate::{from_json, to_value_error};

/// The evidence for a size. It pickles as its JSON.
#[pyclass(frozen, module = "neurosize._native")]
pub(crate) struct Sizing(sizing::Sizing);

#[pymethods]
impl Sizing {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        from_json(json).map(Self)
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((serde_json::to_string(&self.0).map_err(to_value_error)?,))
    }

    /// The result as JSON, with the kind of new row also in words.
    fn summary(&self) -> String {
        let new_rows = self.0.resampling.as_ref().map(ToString::to_string);
        json!({ "sizing": self.0, "new_rows": new_rows }).to_string()
    }

    /// The answer as HTML, for a notebook.
    fn card(&self) -> String {
        neurosize_report::sizing_card(&self.0)
    }

    fn report(&self, path: PathBuf, title: &str, command: &str) -> PyResult<()> {
        let page = neurosize_report::sizing_page(
            neurosize_report::Subject { title, command: Some(command) },
            &self.0,
        );
        write_file(&path, FileKind::Page, page.as_bytes())
    }
}

/// The search's options. After an error each is read alone, to name the invalid one.
fn read_options(json: &str) -> PyResult<Options> {
    from_json(json).or_else(|error| {
        for (name, value) in from_json::<serde_json::Map<_, _>>(json)? {
            let parameter = PythonSpelling.format_name(&name);
            serde_json::from_value::<Options>(json!({ &name: value }))
                .map_err(|error| to_value_error(format!("{parameter}: {error}")))?;
        }
        Err(error)
    })
}

#[pyfunction]
pub(crate) fn size(
    py: Python,
    inputs: Inputs,
    target_arrays: TargetArrays,
    weights: Option<PyReadonlyArray1<f64>>,
    options: &str,
    threads: usize,
) -> PyResult<(Model, Sizing)> {
    let mut options = Options { always_fit: true, ..read_options(options)? };
    options.check().map_err(describe_error).map_err(to_value_error)?;
    let (mut data, notes) = inputs::build_dataset(py, &inputs, &target_arrays, threads)?;
    for name in &options.trusted {
        let is_column = data.schema().columns.contains(name);
        require(
            is_column,
            "each name in keep",
            "that of a column of X or y",
            format_args!("{name:?}"),
        )
        .map_err(to_value_error)?;
    }
    if let Some(weights) = weights {
        data = data.with_weights(weights.as_array().to_vec()).map_err(to_value_error)?;
    }
    let mut sizing = run(py, Executor::Pool(threads), |should_continue| {
        let merged = match &mut options.folding {
            Folding::Given(splits) => Some(merge_duplicates(&data, splits, None)),
            Folding::GivenWithGroups(splits, groups) => {
                Some(merge_duplicates(&data, splits, Some(groups)))
            }
            _ => None,
        };
        let watcher = |_, _| should_continue();
        match merged.transpose().map_err(describe_error)? {
            Some(merged) => sizing::size(&merged, &options, &watcher),
            None => sizing::size(&data, &options, &watcher),
        }
        .map_err(describe_error)
    })?;
    let search_notes = sizing.notes.into_iter().map(|note| note.respell(&PythonSpelling));
    sizing.notes = notes.into_iter().map(Into::into).chain(search_notes).collect();
    Ok((
        Model(sizing.model.take().ok_or_else(|| to_value_error("no model was fitted"))?),
        Sizing(sizing),
    ))
}

#[pyfunction]
pub(crate) fn estimate(
    py: Python,
    inputs: Inputs,
    target_arrays: TargetArrays,
    options: &str,
    threads: usize,
) -> PyResult<Vec<(String, usize)>> {
    let (options, (data, _)) =
        (read_options(options)?, inputs::build_dataset(py, &inputs, &target_arrays, threads)?);
    let estimates = run(py, Executor::Pool(threads), |should_continue| {
        sizing::estimate(&data, &options, &|_, _| should_continue())
    })?;
    Ok(estimates.sizes.into_iter().map(|(method, size)| (method.to_string(), size)).collect())
}
