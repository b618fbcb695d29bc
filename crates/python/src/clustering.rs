//! Trees, their statistics, and fuzzy c-means.

use std::str::FromStr;

use ndarray::{ArrayView1, ArrayView2, Ix1, Ix2};
use neurosize_sizing::cluster::{
    self, Control, Dendrogram, Distances, Form, FuzzyOptions, Linkage, Metric,
};
use neurosize_sizing::stats::{self, History, Rule};
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArrayDyn, PyArrayMethods, PyReadonlyArray2,
    PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::PyString;
use strum::VariantNames;

use crate::run::{Executor, run};
use crate::spelling::describe_error;
use crate::{from_json, to_value_error};

type Matrix<'py> = Bound<'py, PyArray2<f64>>;

/// A tree of fewer operations takes microseconds and starts no threads, so it keeps the GIL.
const MAX_GIL_OPERATION_COUNT: usize = 1 << 14;

/// Rows or a condensed matrix, then the metric's name and the Minkowski power.
pub(crate) struct DistanceArguments<'py>(PyReadonlyArrayDyn<'py, f64>, Bound<'py, PyString>, f64);

// A derived one would turn the `ValueError` of `convert_floats` into a `TypeError`.
impl<'py> FromPyObject<'_, 'py> for DistanceArguments<'py> {
    type Error = PyErr;

    fn extract(data: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (values, metric, power): (Bound<PyAny>, _, _) = data.extract()?;
        Ok(Self(convert_floats(&values)?, metric, power))
    }
}

/// Takes an array that is ready as it is, and has Python convert anything else. On a small table,
/// asking Python every time would add nearly a tenth to the call.
fn convert_floats<'py>(values: &Bound<'py, PyAny>) -> PyResult<PyReadonlyArrayDyn<'py, f64>> {
    match values.cast::<PyArrayDyn<f64>>() {
        Ok(array) if array.is_aligned() && matches!(array.ndim(), 1 | 2) => {
            Ok(array.try_readonly()?)
        }
        _ => {
            let arguments = values.py().import("neurosize._arguments")?;
            Ok(arguments.call_method1("convert_floats", (values, "y", 1, 2))?.extract()?)
        }
    }
}

#[derive(Clone, Copy)]
enum DistanceView<'a> {
    Rows(ArrayView2<'a, f64>, Metric),
    Condensed(ArrayView1<'a, f64>),
}

fn parse<T: FromStr + VariantNames>(argument: &str, name: &str) -> PyResult<T> {
    let unknown = |_| format!("{argument} must be one of {:?}, but is {name:?}", T::VARIANTS);
    name.parse().map_err(unknown).map_err(to_value_error)
}

impl<'a> DistanceView<'a> {
    fn new(DistanceArguments(values, metric, power): &'a DistanceArguments) -> PyResult<Self> {
        let metric = match parse("metric", &metric.to_cow()?)? {
            Metric::Minkowski(_) => Metric::Minkowski(*power),
            metric => metric,
        };
        let view = match values.as_array() {
            flat if flat.ndim() == 1 => flat.into_dimensionality::<Ix1>().map(Self::Condensed),
            rows => rows.into_dimensionality::<Ix2>().map(|rows| Self::Rows(rows, metric)),
        };
        view.map_err(to_value_error)
    }

    fn distances(self) -> Result<Distances<'a>, cluster::Error> {
        match self {
            Self::Rows(rows, metric) => Distances::from_rows(rows, metric),
            Self::Condensed(condensed) => Distances::from_condensed(condensed),
        }
    }

    /// Roughly the arithmetic in one pass over all pairs.
    fn count_operations(self) -> usize {
        match self {
            Self::Rows(rows, _) => (rows.nrows().pow(2) / 2).saturating_mul(rows.ncols() + 4),
            Self::Condensed(condensed) => 4 * condensed.len(),
        }
    }

    /// The executor for `passes` over all pairs.
    fn select_executor(self, passes: usize, threads: usize) -> Executor {
        let limit = if passes > 1 { 1 << 18 } else { 1 << 20 };
        if self.count_operations().saturating_mul(passes) < limit {
            Executor::CurrentThread
        } else {
            Executor::Pool(threads)
        }
    }
}

/// Runs `work` with a control that stops on Ctrl-C.
fn run_with_control<T: Send, E: ToString + Send>(
    py: Python,
    executor: Executor,
    memory_limit: Option<u64>,
    work: impl FnOnce(&Control) -> Result<T, E> + Send,
) -> PyResult<T> {
    run(py, executor, |should_continue| {
        let default = Control::default();
        let memory_limit = memory_limit.unwrap_or(default.memory_limit);
        work(&Control { progress: &|_| should_continue(), memory_limit, ..default })
    })
}

fn select_form(unsquared: bool) -> Form {
    if unsquared { Form::Unsquared } else { Form::Geometric }
}

#[pyfunction]
pub(crate) fn linkage<'py>(
    py: Python<'py>,
    data: DistanceArguments,
    method: &str,
    unsquared: bool,
    memory_limit: Option<u64>,
    threads: usize,
) -> PyResult<Matrix<'py>> {
    let (view, linkage) = (DistanceView::new(&data)?, parse("method", method)?);
    let build =
        |control: &Control| view.distances()?.tree(linkage, select_form(unsquared), control);
    let tree = match memory_limit {
        None if view.count_operations() < MAX_GIL_OPERATION_COUNT => {
            build(&Control::default()).map_err(to_value_error)?
        }
        _ => run_with_control(py, view.select_executor(1, threads), memory_limit, build)?,
    };
    Ok(tree.to_scipy().into_pyarray(py))
}

/// The best method, its tree, each method's correlation, and the standard errors of sampled ones.
type BestTreeTuple<'py> = (String, Matrix<'py>, Vec<(String, Option<f64>)>, Vec<(String, f64)>);

#[pyfunction]
pub(crate) fn best_linkage<'py>(
    py: Python<'py>,
    data: DistanceArguments,
    methods: Vec<String>,
    unsquared: bool,
    memory_limit: Option<u64>,
    threads: usize,
) -> PyResult<BestTreeTuple<'py>> {
    let linkages = methods.iter().map(|method| parse("each method", method));
    let (view, linkages) =
        (DistanceView::new(&data)?, linkages.collect::<PyResult<Vec<Linkage>>>()?);
    let best = run_with_control(
        py,
        view.select_executor(linkages.len(), threads),
        memory_limit,
        |control| view.distances()?.best_tree(&linkages, select_form(unsquared), control),
    )?;
    let correlations = best.correlations.iter().map(|&(linkage, r)| (linkage.to_string(), r));
    let errors = best.standard_errors.iter().map(|&(linkage, error)| (linkage.to_string(), error));
    let tree = best.tree.to_scipy().into_pyarray(py);
    Ok((best.linkage.to_string(), tree, correlations.collect(), errors.collect()))
}

#[pyfunction]
pub(crate) fn condensed<'py>(
    py: Python<'py>,
    data: DistanceArguments,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let view = DistanceView::new(&data)?;
    let distances = run_with_control(py, view.select_executor(1, 1), None, |control| {
        view.distances()?.to_condensed(control)
    })?;
    Ok(distances.into_pyarray(py))
}

#[pyfunction]
pub(crate) fn cophenetic_correlation(
    py: Python,
    tree: PyReadonlyArray2<f64>,
    data: DistanceArguments,
    threads: usize,
) -> PyResult<Option<f64>> {
    let (tree, view) = (tree.as_array(), DistanceView::new(&data)?);
    run_with_control(py, view.select_executor(1, threads), None, |control| {
        view.distances()?.cophenetic_correlation(&Dendrogram::from_scipy(tree)?, control)
    })
}

/// One row for each level, with NaN where a statistic is undefined, and each rule's count.
#[pyfunction]
pub(crate) fn cluster_history<'py>(
    py: Python<'py>,
    tree: PyReadonlyArray2<f64>,
    data: DistanceArguments,
) -> PyResult<(Matrix<'py>, Vec<(String, usize)>)> {
    let tree = Dendrogram::from_scipy(tree.as_array()).map_err(to_value_error)?;
    let view = DistanceView::new(&data)?;
    let history = run_with_control(py, view.select_executor(1, 1), None, |control| match view {
        DistanceView::Rows(rows, _) => History::from_rows(rows, &tree),
        DistanceView::Condensed(_) => History::from_distances(&view.distances()?, &tree, control),
    })?;
    let row = |level: &stats::HistoryLevel| {
        let (clusters, height) = (Some(level.clusters as f64), Some(level.height));
        [
            clusters,
            height,
            level.r2,
            level.spr2,
            level.pseudo_f,
            level.pseudo_t2,
            level.expected_r2,
            level.ccc,
        ]
        .map(|value| value.unwrap_or(f64::NAN))
    };
    let levels = ndarray::Array2::from(history.levels().iter().map(row).collect::<Vec<_>>());
    Ok((
        levels.into_pyarray(py),
        Rule::ALL.iter().map(|&rule| (rule.to_string(), history.clusters(rule))).collect(),
    ))
}

/// The centres, memberships, objective, validity, iterations and whether it converged.
type FuzzyTuple<'py> = (Matrix<'py>, Matrix<'py>, f64, f64, usize, bool);

#[pyfunction]
pub(crate) fn fuzzy_cmeans<'py>(
    py: Python<'py>,
    rows: PyReadonlyArray2<f64>,
    clusters: usize,
    start: Option<PyReadonlyArray2<f64>>,
    options: &str,
    threads: usize,
) -> PyResult<FuzzyTuple<'py>> {
    let (rows, start, options): (_, _, FuzzyOptions) =
        (rows.as_array(), start.as_ref().map(|start| start.as_array()), from_json(options)?);
    let (validity, partition) = run_with_control(py, Executor::Pool(threads), None, |control| {
        let partition = match start {
            Some(start) => cluster::fuzzy_cmeans_from(rows, start, &options, control),
            None => cluster::fuzzy_cmeans(rows, clusters, &options, control),
        }
        .map_err(describe_error)?;
        stats::fukuyama_sugeno(rows, &partition)
            .map(|validity| (validity, partition))
            .map_err(describe_error)
    })?;
    Ok((
        partition.centres.into_pyarray(py),
        partition.memberships.into_pyarray(py),
        partition.objective,
        validity,
        partition.iterations,
        partition.converged,
    ))
}
