//! The piecewise-linear encoding of a number (Gorishniy et al. 2022).

use super::statistics::has_distinct_values;
use super::{Basis, Input};

/// The number of pieces is two thirds of the square root of the row count, and at most this.
const MAX_PIECE_COUNT: usize = 16;

/// Ramps between neighbouring quantiles of the sorted `bulk_z`, which is `all_z` without any states.
pub(super) fn build_pieces(column: usize, bulk_z: &[f32], all_z: &[f32]) -> Vec<Input> {
    let Some(last) = bulk_z.len().checked_sub(1) else { return Vec::new() };
    let piece_count = (all_z.len().isqrt() * 2 / 3).clamp(2, MAX_PIECE_COUNT);
    let get_quantile =
        |knot: usize| bulk_z[(knot * last / piece_count).clamp(last / 200, last - last / 200)];
    let mut knots: Vec<f32> = (0..=piece_count).map(get_quantile).collect();
    // A knot at each of a few levels spans what one-hot inputs do.
    if !has_distinct_values(bulk_z, MAX_PIECE_COUNT + 2) {
        knots = bulk_z.to_vec();
    }
    knots.dedup_by(|high, low| *high - *low < 1e-4);
    let pairs = knots.windows(2).filter(|_| knots.len() > 2);
    pairs.map(|pair| build_ramp(column, pair[0], pair[1], all_z)).collect()
}

/// The input that rises by 1 from `low` to `high`, centred on the sample `z`.
pub(super) fn build_ramp(column: usize, low: f32, high: f32, z: &[f32]) -> Input {
    let mean = z.iter().map(|z| f64::from(z.clamp(low, high))).sum::<f64>() / z.len() as f64;
    Input {
        column,
        basis: Basis::Piece { low, high },
        mean: mean as f32,
        factor: (high - low).recip(),
    }
}
