//! Arrays and data frames as datasets.

use ndarray::{Array1, ArrayView2, Axis, CowArray};
use neurosize_sizing::dataset::{
    self, ClassType, Column, Dataset, Note, Roles, Schema, Table, Target, Targets,
};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::run::{Executor, run};
use crate::to_value_error;

/// A numeric matrix, or a data frame's columns with their names.
#[derive(FromPyObject)]
pub(crate) enum Inputs<'py> {
    Matrix(PyReadonlyArray2<'py, f64>),
    Columns(Vec<(String, Cells<'py>)>),
}

/// A column's cells, in an object whose attributes are named for their type. NaN is missing, except
/// in `floats`, where it selects the cell's `text`.
#[derive(FromPyObject)]
pub(crate) enum Cells<'py> {
    Numbers { numbers: PyReadonlyArray1<'py, f64> },
    Float32 { float32: PyReadonlyArray1<'py, f32> },
    Dates { days: PyReadonlyArray1<'py, f64> },
    ZonedDates { utc_days: PyReadonlyArray1<'py, f64>, local_days: PyReadonlyArray1<'py, f64> },
    Durations { seconds: PyReadonlyArray1<'py, f64> },
    Flags { flags: PyReadonlyArray1<'py, f64> },
    Categories { categories: Vec<String> },
    Strings { strings: Vec<String> },
    Untyped { text: Vec<String>, floats: PyReadonlyArray1<'py, f64> },
}

/// Labels with the target's name, the classes and their type, or values with the targets' names.
#[derive(FromPyObject)]
pub(crate) enum TargetArrays<'py> {
    Classes(PyReadonlyArray1<'py, usize>, String, Vec<String>, String),
    Values(PyReadonlyArray2<'py, f64>, Vec<String>),
}

pub(crate) fn build_table(columns: &[(String, Cells)]) -> PyResult<Table> {
    fn iterate_values<'a>(array: &'a PyReadonlyArray1<f64>) -> impl Iterator<Item = f64> + 'a {
        array.as_array().into_iter().copied()
    }
    let column = |(name, cells): &(String, Cells)| match cells {
        Cells::Numbers { numbers } => Column::from_numbers(name, iterate_values(numbers)),
        Cells::Float32 { float32 } => {
            Column::from_float32(name, float32.as_array().into_iter().copied())
        }
        Cells::Dates { days } => Column::from_dates(name, iterate_values(days)),
        Cells::ZonedDates { utc_days, local_days } => {
            Column::from_zoned_dates(name, iterate_values(utc_days).zip(iterate_values(local_days)))
        }
        Cells::Durations { seconds } => Column::from_durations(name, iterate_values(seconds)),
        Cells::Flags { flags } => Column::from_booleans(
            name,
            iterate_values(flags).map(|flag| (!flag.is_nan()).then_some(flag != 0.0)),
        ),
        Cells::Categories { categories } => Column::from_text(name, categories).categorical(),
        Cells::Strings { strings } => Column::from_strings(name, strings),
        Cells::Untyped { text, floats } => {
            Column::from_mixed(name, iterate_values(floats).zip(text.iter().map(String::as_str)))
        }
    };
    Table::new(columns.iter().map(column).collect()).map_err(to_value_error)
}

/// The fraction of NaN in each column.
fn compute_missing_fractions(matrix: ArrayView2<f64>) -> Array1<f64> {
    let counts = matrix.fold_axis(Axis(0), 0.0, |count, value| count + f64::from(value.is_nan()));
    counts / matrix.nrows() as f64
}

/// The warnings for the notes on new rows. NaN in a column that also had it in training is
/// ordinary input, as in scikit-learn.
pub(crate) fn format_warnings(notes: &[Note]) -> Vec<String> {
    let is_expected = |note: &Note| matches!(note, Note::MissingValues { was_complete: false, .. });
    notes.iter().filter(|note| !is_expected(note)).map(ToString::to_string).collect()
}

/// The dataset, which borrows a matrix, and notes on it. Every numeric column is offered.
pub(crate) fn build_dataset<'a>(
    py: Python,
    inputs: &'a Inputs,
    target_arrays: &TargetArrays,
    threads: usize,
) -> PyResult<(Dataset<'a>, Vec<Note>)> {
    let (target, targets, class_type) = match target_arrays {
        TargetArrays::Classes(labels, name, classes, class_type) => (
            Target::Classification { name: name.clone(), classes: classes.clone() },
            Targets::Classes(labels.as_array().to_vec()),
            Some(class_type.parse::<ClassType>().map_err(to_value_error)?),
        ),
        TargetArrays::Values(values, names) => (
            Target::Regression { names: names.clone() },
            Targets::Values(values.as_array().to_owned()),
            None,
        ),
    };
    let (mut schema, values, notes) = match inputs {
        Inputs::Matrix(matrix) => {
            let mut schema = Schema::unnamed(matrix.as_array().ncols(), target);
            schema.columns.truncate(schema.features.len());
            let fractions = compute_missing_fractions(matrix.as_array());
            let fractions = schema.columns.iter().cloned().zip(fractions);
            schema.reading.get_or_insert_default().missing_fractions =
                fractions.filter(|&(_, fraction)| fraction > 0.0).collect();
            (schema, CowArray::from(matrix.as_array()), Vec::new())
        }
        Inputs::Columns(columns) => {
            let table = build_table(columns)?;
            let columns = table.names().into_iter().map(String::from).zip(columns);
            let numeric = columns.clone().filter(|(_, (_, cells))| {
                matches!(cells, Cells::Numbers { .. } | Cells::Float32 { .. })
            });
            let roles = Roles { keep: numeric.map(|(name, _)| name).collect(), ..Roles::default() };
            let dataset::FeatureMatrix { features, values, reading, notes, .. } =
                run(py, Executor::Pool(threads), |_| {
                    dataset::FeatureMatrix::from_table(&table, &roles)
                })?;
            let columns = columns.map(|(name, _)| name).collect();
            (Schema { columns, features, target, reading: Some(reading) }, values.into(), notes)
        }
    };
    schema.columns.extend_from_slice(schema.target.columns());
    schema.reading.get_or_insert_default().class_type = class_type;
    Ok((Dataset::from_values(schema, values, targets).map_err(to_value_error)?, notes))
}
