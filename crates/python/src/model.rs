//! A trained model, and its predictions.

use std::path::PathBuf;

use ndarray::{ArrayView2, CowArray, Ix2};

use neurosize_sizing::stream::{NewRows, Offsets, Stream};
use neurosize_sizing::validation::{Drift, detect_drift};
use neurosize_sizing::{self as sizing, mlp};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3};
use pyo3::prelude::*;
use serde_json::json;

use crate::inputs::{self, Inputs};

use crate::run::{Executor, run};
use crate::to_value_error;

/// A prediction with fewer multiplications takes less time than handing it to another thread.
const MAX_INLINE_MULTIPLICATION_COUNT: usize = 1 << 19;

pub(crate) fn to_file_error(error: mlp::Error) -> PyErr {
    match &error {
        mlp::Error::File(mlp::FileError { reason, .. }) => {
            std::io::Error::new(reason.kind(), error.to_string()).into()
        }
        _ => to_value_error(error),
    }
}

/// A trained model. It pickles as its JSON.
#[pyclass(frozen, module = "neurosize._native")]
pub(crate) struct Model(pub(crate) mlp::Model);

/// A result for new rows, the notes on reading them, a sentence on each column that has drifted and,
/// for a stream, the rows that the result is for.
type WithWarnings<T> = (T, Vec<String>, Vec<String>, Option<Vec<usize>>);

type Matrix<'py, T = f64> = Bound<'py, PyArray2<T>>;

/// The outputs, and the labels if there are classes.
type Predicted<'py> = (Matrix<'py>, Option<Bound<'py, PyArray1<usize>>>);

/// New rows as the model reads them.
pub(crate) struct ModelRows<'a> {
    pub(crate) values: CowArray<'a, f64, Ix2>,
    pub(crate) notes: Vec<String>,
    /// For a stream, the rows of the table that `values` are for, and their offsets.
    rows: Option<Vec<usize>>,
    offsets: Offsets,
}

impl Model {
    pub(crate) fn read_rows<'a>(
        &self,
        py: Python,
        inputs: &'a Inputs,
        threads: usize,
    ) -> PyResult<ModelRows<'a>> {
        let matrix = match inputs {
            Inputs::Matrix(matrix) => matrix.as_array(),
            Inputs::Columns(columns) => {
                let table = inputs::build_table(columns)?;
                let NewRows { rows, values, offsets, notes, .. } =
                    run(py, Executor::Pool(threads), |_| self.0.read_table(&table))?;
                let (rows, notes) =
                    (self.0.stream().map(|_| rows), inputs::format_warnings(&notes));
                return Ok(ModelRows { values: values.into(), notes, rows, offsets });
            }
        };
        // A loaded model that cannot name the training table's columns takes only its own.
        let values = match matrix.ncols() == self.0.schema().features.len() {
            true => matrix.into(),
            false => self.0.select_features(matrix).map_err(to_value_error)?,
        };
        Ok(ModelRows { values, notes: Vec::new(), rows: None, offsets: Offsets::default() })
    }

    /// Applies `compute` to new rows and their offsets, and tests them for drift.
    fn run_on_rows<T: Send>(
        &self,
        py: Python,
        inputs: &Inputs,
        threads: usize,
        compute: impl FnOnce(ArrayView2<f64>, &Offsets) -> Result<T, mlp::Error> + Send,
    ) -> PyResult<WithWarnings<T>> {
        let ModelRows { values, notes, rows, offsets } = self.read_rows(py, inputs, threads)?;
        let is_small =
            values.nrows() * self.0.network().weight_count() <= MAX_INLINE_MULTIPLICATION_COUNT;
        let (result, drifts) = run(
            py,
            if is_small { Executor::CurrentThread } else { Executor::Pool(threads) },
            |_| {
                let result = compute(values.view(), &offsets);
                result.map(|result| (result, detect_drift(&self.0, values.view())))
            },
        )?;
        Ok((result, notes, drifts.iter().map(Drift::to_string).collect(), rows))
    }

    fn predict_with_offsets(
        &self,
        values: ArrayView2<f64>,
        offsets: &Offsets,
    ) -> Result<mlp::Prediction, mlp::Error> {
        let mut prediction = self.0.predict_values(values)?;
        offsets.add_to(prediction.outputs.view_mut(), 0);
        Ok(prediction)
    }
}

fn convert_prediction(py: Python, prediction: mlp::Prediction) -> Predicted {
    (prediction.outputs.into_pyarray(py), prediction.labels.map(|labels| labels.into_pyarray(py)))
}

#[pymethods]
impl Model {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        mlp::Model::from_json(json).map(Self).map_err(to_value_error)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_json(),)
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        mlp::Model::load(path).map(Self).map_err(to_file_error)
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).map_err(to_file_error)
    }

    fn summary(&self) -> String {
        let network = self.0.network();
        json!({
            "hidden": network.hidden(), "layers": network.layers(), "weights": network.weight_count(),
            "offered": self.0.offered_features(), "schema": self.0.schema(),
            "costs": self.0.class_costs(), "stream": self.0.stream(),
            "history": self.0.stream().map(Stream::get_history_length),
        })
        .to_string()
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs,
        threads: usize,
    ) -> PyResult<WithWarnings<Predicted<'py>>> {
        let predict =
            |values: ArrayView2<f64>, offsets: &_| self.predict_with_offsets(values, offsets);
        let (prediction, notes, drifts, rows) = self.run_on_rows(py, &inputs, threads, predict)?;
        Ok((convert_prediction(py, prediction), notes, drifts, rows))
    }

    /// For a stream, the predictions whose target is among the `columns`, and the rows that hold it.
    fn predict_labelled<'py>(
        &self,
        py: Python<'py>,
        columns: Vec<(String, inputs::Cells)>,
        threads: usize,
    ) -> PyResult<(Predicted<'py>, Vec<usize>)> {
        let stream = self.0.stream().ok_or_else(|| to_value_error("the model has no stream"))?;
        let table = inputs::build_table(&columns)?;
        let (prediction, rows) =
            run(py, Executor::Pool(threads), |_| -> Result<_, sizing::Error> {
                let (table, _) = stream.read_labelled_table(&table, None)?;
                Ok((self.predict_with_offsets(table.data.values(), &table.offsets)?, table.rows))
            })?;
        Ok((convert_prediction(py, prediction), rows))
    }

    fn predict_interval<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs,
        threads: usize,
        coverage: f64,
    ) -> PyResult<WithWarnings<(Matrix<'py>, Matrix<'py>)>> {
        let (intervals, notes, drifts, rows) =
            self.run_on_rows(py, &inputs, threads, |values, offsets| {
                let mut intervals = self.0.predict_interval(values, coverage)?;
                offsets.add_to(intervals.lower.view_mut(), 0);
                offsets.add_to(intervals.upper.view_mut(), 0);
                Ok(intervals)
            })?;
        Ok((
            (intervals.lower.into_pyarray(py), intervals.upper.into_pyarray(py)),
            notes,
            drifts,
            rows,
        ))
    }

    fn predict_gradient<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs,
        threads: usize,
    ) -> PyResult<WithWarnings<Bound<'py, PyArray3<f64>>>> {
        let (gradients, notes, drifts, rows) =
            self.run_on_rows(py, &inputs, threads, |values, _| self.0.predict_gradient(values))?;
        Ok((gradients.into_pyarray(py), notes, drifts, rows))
    }

    fn check_range<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs,
        threads: usize,
    ) -> PyResult<(Matrix<'py, bool>, Option<Vec<usize>>)> {
        let (flags, .., rows) =
            self.run_on_rows(py, &inputs, threads, |values, _| self.0.check_range(values))?;
        Ok((flags.into_pyarray(py), rows))
    }
}
