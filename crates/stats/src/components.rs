//! Principal components.

use faer::{Mat, Side};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::Error;

/// The rows minus their mean, with constant columns at exactly zero.
pub(crate) fn centre_rows(rows: ArrayView2<f64>) -> Result<Array2<f64>, Error> {
    neurosize_cluster::check_rows(rows)?;
    let mut centred = rows.as_standard_layout().into_owned();
    centred -= &rows.row(0);
    centred -= &(centred.sum_axis(Axis(0)) / rows.nrows() as f64);
    Ok(centred)
}

/// The smaller of XᵀX and XXᵀ, which share their non-zero eigenvalues.
fn compute_gram_matrix(centred: &Array2<f64>) -> Array2<f64> {
    if centred.ncols() <= centred.nrows() {
        centred.t().dot(centred)
    } else {
        centred.dot(&centred.t())
    }
}

fn to_faer(matrix: ArrayView2<f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| matrix[[row, column]])
}

/// The eigenvalues of a symmetric `matrix` in descending order, and their eigenvectors as columns.
///
/// # Errors
/// If `matrix` is not square, or the iteration does not converge.
pub fn decompose_symmetric(matrix: ArrayView2<f64>) -> Result<(Array1<f64>, Array2<f64>), Error> {
    let eigen = matrix.is_square().then(|| to_faer(matrix).self_adjoint_eigen(Side::Lower));
    let eigen = eigen.and_then(Result::ok).ok_or(Error::Eigenvalues)?;
    let size = matrix.nrows();
    let values = Array1::from_shape_fn(size, |index| eigen.S()[size - 1 - index]);
    let get_component = |(row, column)| eigen.U()[(row, size - 1 - column)];
    Ok((values, Array2::from_shape_fn((size, size), get_component)))
}

/// The variances along the principal components.
pub(crate) fn compute_variances(centred: &Array2<f64>) -> Result<Vec<f64>, Error> {
    let values = to_faer(compute_gram_matrix(centred).view()).self_adjoint_eigenvalues(Side::Lower);
    let values = values.map_err(|_| Error::Eigenvalues)?;
    let degrees_of_freedom = (centred.nrows() - 1).max(1) as f64;
    Ok(values.iter().map(|value| value / degrees_of_freedom).collect())
}

/// Each row's score on the first component, signed so that the farthest row is positive.
pub(crate) fn compute_first_scores(centred: &Array2<f64>) -> Result<Array1<f64>, Error> {
    let (values, vectors) = decompose_symmetric(compute_gram_matrix(centred).view())?;
    let vector = vectors.column(0).to_owned();
    let scores = if centred.ncols() <= centred.nrows() {
        centred.dot(&vector)
    } else {
        vector * values[0].max(0.0).sqrt()
    };
    let extreme_score = scores.fold(0.0f64, |max, &x| if x.abs() > max.abs() { x } else { max });
    Ok(scores * extreme_score.signum())
}
