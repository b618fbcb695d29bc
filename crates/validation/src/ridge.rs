//! The linear algebra of ridge regression.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, Par, Side};
use ndarray::Array2;

/// A matrix W for which W Wᵀ is the inverse of `gram` + `penalty` × I. `None` unless that sum is
/// positive definite.
pub fn compute_whitening(gram: &Array2<f64>, penalty: f64) -> Option<Array2<f64>> {
    let size = gram.nrows();
    let penalized = Mat::from_fn(size, size, |row, column| {
        gram[[row, column]] + if row == column { penalty } else { 0.0 }
    });
    let cholesky = penalized.llt(Side::Lower).ok()?;
    let mut inverse = Mat::identity(size, size);
    solve_lower_triangular_in_place(cholesky.L(), inverse.as_mut(), Par::Seq);
    Some(Array2::from_shape_fn(gram.dim(), |(row, column)| inverse[(column, row)]))
}

/// The inverse of Xᵀ X + `penalty` × I, where X is `design`. It maps Xᵀ Y to the weights of the
/// ridge regression on targets Y. `None` if the factorization fails.
pub fn invert_ridge_gram(design: &Array2<f64>, penalty: f64) -> Option<Array2<f64>> {
    let whitening = compute_whitening(&design.t().dot(design), penalty)?;
    Some(whitening.dot(&whitening.t()))
}
