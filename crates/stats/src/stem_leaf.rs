//! The stem-and-leaf baseline of Silvestre and Ling (2002).

use std::collections::BTreeSet;

use ndarray::ArrayView2;

use crate::{Error, components};

/// The number of stems that hold a leaf in a plot of the rows' first principal component.
///
/// The stem width is the narrowest of 1, 2 or 5 × 10ᵏ that needs at most 10 log₁₀ n lines. One or
/// two rows count as one stem.
///
/// # Errors
///
/// If `rows` is empty or has a value that is not finite and within ±1e140, or the eigenvalues do
/// not converge.
pub fn count_occupied_stems(rows: ArrayView2<f64>) -> Result<usize, Error> {
    let scores = components::compute_first_scores(&components::centre_rows(rows)?)?;
    let (min_score, max_score) = scores
        .fold((0.0f64, 0.0f64), |(min_score, max_score), &x| (min_score.min(x), max_score.max(x)));
    let max_line_count = 10.0 * (rows.nrows() as f64).log10();
    if rows.nrows() <= 2 || max_score - min_score < 1e-300 {
        return Ok(1);
    }
    let decade = 10f64.powf(((max_score - min_score) / max_line_count).log10().floor());
    let fits = |width: &f64| {
        (max_score / width).floor() - (min_score / width).floor() + 1.0 <= max_line_count
    };
    let width = [1.0, 2.0, 5.0, 10.0]
        .map(|step| step * decade)
        .into_iter()
        .find(fits)
        .unwrap_or(20.0 * decade);
    Ok(scores.iter().map(|score| (score / width).floor() as i64).collect::<BTreeSet<_>>().len())
}
