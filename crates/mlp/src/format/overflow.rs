//! Checking that no row can make a saved model's predictions overflow.

use ndarray::Array1;
use neurosize_dataset::MAX_VALUE;

use super::ensure;
use crate::{Activation, Basis, Input, Model, Result};

/// The largest magnitude of a centre or scale. Training stays below it for any accepted values.
const MAX_SCALE: f64 = 1e3 * MAX_VALUE;

/// The largest magnitude of any `f32` in the network, with room for rounding and for differences.
const MAX_SUM: f64 = f32::MAX as f64 / 4.0;

/// Propagates an upper bound on each value's magnitude through the `model`.
pub(super) fn check_overflow(Model { encoder, network, .. }: &Model) -> Result<()> {
    let columns = encoder.columns.iter().flat_map(|column| [&column.centre, &column.scale]);
    let targets =
        encoder.targets.iter().flat_map(|scaler| scaler.means().iter().chain(scaler.scales()));
    ensure(
        columns.chain(targets).all(|value| value.abs() <= MAX_SCALE),
        format_args!(
            "a centre, mean or scale exceeds {MAX_SCALE:.0e}, so predictions could overflow"
        ),
    )?;
    let check_sums = |bounds: &Array1<f64>| {
        let is_finite = bounds.iter().all(|&bound| bound <= MAX_SUM);
        ensure(is_finite, "a weight, factor or gain is so large that predictions could overflow")
    };
    let (mut bounds, layers) =
        (Array1::from_iter(encoder.inputs.iter().map(compute_input_bound)), network.dense());
    check_sums(&bounds)?;
    for (index, layer) in layers.iter().enumerate() {
        if index > 0 && matches!(network.activation(), Activation::Logistic | Activation::Tanh) {
            bounds.fill(1.0);
        }
        bounds =
            layer.weights.mapv(f64::from).abs().dot(&bounds) + layer.biases.mapv(f64::from).abs();
        check_sums(&bounds)?;
    }
    let arguments = bounds.iter().zip(&*encoder.transforms);
    check_sums(
        &arguments
            .map(|(bound, it)| bound * f64::from(it.gain) + f64::from(it.offset.abs()))
            .collect(),
    )
}

fn compute_input_bound(input: &Input) -> f64 {
    let basis = match input.basis {
        Basis::Linear => Basis::MAX_Z,
        Basis::Clipped { limit } => (limit + Basis::TAIL).min(Basis::MAX_Z),
        Basis::Piece { low, high } => low.abs().max(high.abs()),
        Basis::Cycle { frequency, phase }
            if (frequency.abs() * Basis::MAX_Z + phase.abs()).is_infinite() =>
        {
            f32::INFINITY
        }
        Basis::Category { .. } | Basis::Missing | Basis::Cycle { .. } => 1.0,
    };
    f64::from(basis + input.mean.abs()) * f64::from(input.factor.abs())
}
