//! Bayesian regularization: MacKay's (1992) evidence update of the weight decays, with one decay for
//! each input (automatic relevance determination) and one for each later layer.

use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, Par, Side};

use super::objective::{Objective, compute_mean_loss};
use crate::kernels::math::{Lanes, as_scalars};
use crate::shape::Shape;

/// One update changes a decay by at most this factor, since the weights are not at their optimum.
const MAX_DECAY_FACTOR: f64 = 10.0;

/// The indices of the weights that have one decay in common. Biases have none.
fn group_weights(shape: Shape) -> Vec<Vec<usize>> {
    let neurons = shape.list_run_offsets(0);
    let input_groups =
        (0..shape.inputs).map(|input| neurons.iter().map(|start| start + input).collect());
    let layer_groups = (1..=shape.hidden.depth()).map(|layer| {
        let (runs, width) = (
            shape.list_run_offsets(layer),
            if layer == 1 { shape.get_next_width() } else { shape.outputs },
        );
        runs[..runs.len() - 1].iter().flat_map(|&start| start..start + width).collect()
    });
    input_groups.chain(layer_groups).collect()
}

/// Sets each decay of `objective` to the evidence's estimate at `weights`, supposing that the data
/// determine a third of them, so that a warm start keeps its irrelevant inputs switched off. The
/// recipe's decay limits the residual variance, which is no estimate of the noise at a cold start.
pub(super) fn initialise_decays(objective: &mut Objective, weights: &[Lanes]) {
    let (weights, row_count) = (as_scalars(weights), objective.rows as f32);
    let variance = 2.0 * compute_mean_loss(objective.shape, weights, objective.tiles) as f32;
    let decays = bytemuck::cast_slice_mut::<_, f32>(&mut objective.decays.factors);
    for group in group_weights(objective.shape) {
        let squared_norm: f32 = group.iter().map(|&index| weights[index].powi(2)).sum();
        let noise = decays[group[0]].min(variance / row_count);
        let decay = (group.len() as f32 / 3.0 * noise / squared_norm.max(1e-30)).clamp(1e-20, 1.0);
        group.into_iter().for_each(|index| decays[index] = decay);
    }
}

/// Updates the decays of `objective`, and with them the diagonal of `curvature`, which is the lower
/// triangle of its Gauss–Newton matrix. `jitter` keeps that matrix positive definite, and
/// `data_loss` is the objective at `weights` without the penalty.
pub(super) fn update_decays(
    objective: &mut Objective,
    curvature: &mut Mat<f64>,
    jitter: f64,
    weights: &[Lanes],
    data_loss: f64,
) {
    let (size, weights) = (curvature.nrows(), as_scalars(weights));
    let mut jittered = curvature.clone();
    (0..size).for_each(|index| jittered[(index, index)] += jitter);
    let Ok(cholesky) = jittered.llt(Side::Lower) else { return };
    let mut inverse_factor = Mat::zeros(size, size);
    invert_lower_triangular(inverse_factor.as_mut(), cholesky.L(), Par::Seq);

    // The fraction of each weight that the data determine, rather than the prior.
    let decays = bytemuck::cast_slice_mut::<_, f32>(&mut objective.decays.factors);
    let determined = Vec::from_iter((0..size).map(|index| {
        let variance = inverse_factor.col(index).squared_norm_l2();
        (1.0 - (f64::from(decays[index]) + jitter) * variance).max(0.0)
    }));
    let observation_count = (objective.rows * objective.shape.outputs) as f64;
    let residual_freedom = (observation_count - determined.iter().sum::<f64>()).max(1.0);
    for group in group_weights(objective.shape) {
        let parameter_count: f64 = group.iter().map(|&index| determined[index]).sum();
        let squared_norm: f64 = group.iter().map(|&index| f64::from(weights[index]).powi(2)).sum();
        let old = f64::from(decays[group[0]]);
        let new = parameter_count / squared_norm.max(1e-30) * 2.0 * data_loss / residual_freedom;
        let new = new.clamp(old / MAX_DECAY_FACTOR, old * MAX_DECAY_FACTOR).clamp(1e-20, 1.0);
        for index in group {
            curvature[(index, index)] += new - old;
            decays[index] = new as f32;
        }
    }
}
