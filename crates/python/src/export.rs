//! A model's exports, and the parts from which Python builds its own.

use std::path::{Path, PathBuf};

use neurosize_common::{BadArgument, FileKind, OutputFile};
use neurosize_export::{
    Arithmetic, Exporter, Mcu, build_formula, build_rows, build_target_formula,
};
use neurosize_mlp::TrainOptions;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use serde_json::json;

use crate::inputs::Inputs;
use crate::model::{Model, ModelRows, to_file_error};
use crate::run::{Executor, run};
use crate::to_value_error;

pub(crate) fn write_file(path: &Path, kind: FileKind, bytes: &[u8]) -> PyResult<()> {
    let written = OutputFile::create(path, kind).and_then(|file| file.commit(bytes));
    written.map_err(|error| to_file_error(error.into()))
}

/// Calls `export` without the interpreter's lock, with an exporter that checks the rows `check`.
fn run_exporter<T: Send>(
    py: Python,
    model: &Model,
    check: Option<Inputs>,
    export: impl FnOnce(&Exporter) -> Result<T, BadArgument> + Send,
) -> PyResult<T> {
    let values = check.as_ref().map(|inputs| model.read_rows(py, inputs, 1)).transpose()?;
    let values = values.as_ref().map(|rows| rows.values.view());
    run(py, Executor::Pool(1), |_| -> Result<T, neurosize_mlp::Error> {
        let mut exporter = Exporter::new(&model.0)?;
        if let Some(values) = values {
            exporter = exporter.with_check_rows(values)?;
        }
        Ok(export(&exporter)?)
    })
}

/// Writes the ONNX file, and returns what `export --json` prints.
#[pyfunction]
pub(crate) fn to_onnx(
    py: Python,
    model: &Model,
    path: PathBuf,
    check: Option<Inputs>,
) -> PyResult<String> {
    let (interface, graph) =
        run_exporter(py, model, check, |it| Ok((it.get_interface(), it.generate_onnx()?)))?;
    write_file(&path, FileKind::Onnx, &graph)?;
    Ok(json!(interface).to_string())
}

/// Writes the C header, and returns the two halves of what `export --json` prints.
#[pyfunction]
pub(crate) fn to_c(
    py: Python,
    model: &Model,
    path: PathBuf,
    fixed: bool,
    mcu: &str,
    check: Option<Inputs>,
) -> PyResult<String> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let arithmetic = if fixed { Arithmetic::Fixed } else { Arithmetic::Float };
    let mcu = Mcu::parse(mcu).map_err(to_value_error)?;
    let (interface, header) = run_exporter(py, model, check, |exporter| {
        Ok((exporter.get_interface(), exporter.generate_c_header(&name, arithmetic, mcu)?))
    })?;
    write_file(&path, FileKind::Header, header.source.as_bytes())?;
    Ok(json!([interface, header]).to_string())
}

/// The rows that an export takes, and notes on the inputs.
#[pyfunction]
pub(crate) fn export_rows<'py>(
    py: Python<'py>,
    model: &Model,
    inputs: Inputs,
    threads: usize,
) -> PyResult<(Bound<'py, PyArray2<f64>>, Vec<String>)> {
    let ModelRows { values, notes, .. } = model.read_rows(py, &inputs, threads)?;
    let rows = build_rows(&model.0, values.view()).map_err(to_value_error)?;
    Ok((rows.into_pyarray(py), notes))
}

/// As JSON, all that is needed to rebuild the model on the rows that an export takes.
#[pyfunction]
pub(crate) fn export_parts(py: Python, model: &Model) -> PyResult<String> {
    let (interface, needs_f64) =
        run_exporter(py, model, None, |it| Ok((it.get_interface(), it.needs_f64_formula()?)))?;
    let network = model.0.network();
    let layers = network.dense().into_iter().map(|layer| {
        let weights = Vec::from_iter(layer.weights.outer_iter().map(|row| row.to_vec()));
        (weights, layer.biases.to_vec())
    });
    let default = TrainOptions::default()
        .recipe(model.0.schema().target.task(), 1)
        .map_err(to_value_error)?;
    let parts = json!({
        "interface": interface,
        "formula_type": if needs_f64 { "float64" } else { "float32" },
        "class_costs": model.0.class_costs(),
        "formula": build_formula(&model.0),
        "layers": Vec::from_iter(layers),
        "activation": network.activation(),
        "output": network.output(),
        "targets": build_target_formula(&model.0),
        "default_recipe": default,
    });
    Ok(parts.to_string())
}
