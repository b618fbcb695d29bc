//! Small steps of linear algebra, on matrices of rows by variables.

use ndarray::{Array1, Array2, Axis};

use crate::{Result, stats};

/// The sum of squares of each column.
pub(super) fn sum_column_squares(matrix: &Array2<f64>) -> Array1<f64> {
    matrix.pow2().sum_axis(Axis(0))
}

/// `matrix` with each column's mean subtracted.
pub(super) fn centre_columns(matrix: Array2<f64>) -> Array2<f64> {
    let means = matrix.sum_axis(Axis(0)) / matrix.nrows() as f64;
    matrix - means
}

/// `matrix` with unit variance in each column that varies, and zero mean.
pub(super) fn standardise_columns(matrix: Array2<f64>) -> Array2<f64> {
    let (rows, matrix) = (matrix.nrows() as f64, centre_columns(matrix));
    let deviations = (sum_column_squares(&matrix) / rows + f64::EPSILON).sqrt();
    matrix / deviations
}

/// The columns of `matrix` with the `count` highest `scores`.
pub(super) fn select_top_columns(
    matrix: &Array2<f64>,
    scores: &Array1<f64>,
    count: usize,
) -> Array2<f64> {
    let mut order = Vec::from_iter(0..matrix.ncols());
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    order.truncate(count);
    Array2::from_shape_fn((matrix.nrows(), order.len()), |(row, index)| matrix[[row, order[index]]])
}

/// The eigenvectors of a symmetric `matrix`, as columns, from the largest eigenvalue down.
pub(super) fn compute_eigenvectors(matrix: &Array2<f64>) -> Result<Array2<f64>> {
    Ok(stats::decompose_symmetric(matrix.view())?.1)
}
