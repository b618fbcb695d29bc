//! The network's weights, with every linear step around them folded in.

use ndarray::{Array2, ArrayView2, ArrayViewMut1, Axis, concatenate, s};
use neurosize_mlp::{Activation, Dense, Link};

use crate::build_target_formula;
use crate::formula::MAX_EXPONENT;
use crate::plan::{ExportPlan, OutputKind};

/// Each layer as neurons by the values that feed them, with the biases in a last column. The first
/// layer reads the plan's terms. A logistic or tanh neuron gives tanh(sum / 2).
pub(crate) fn fold_layers(plan: &ExportPlan) -> Vec<Array2<f64>> {
    let network = plan.model.network();
    let append_biases = |layer: &Dense| {
        concatenate![Axis(1), layer.weights, layer.biases.view().insert_axis(Axis(1))]
            .mapv(f64::from)
    };
    let mut layers: Vec<Array2<f64>> = network.dense().iter().map(append_biases).collect();
    let terms = plan.terms.iter().map(|term| (term.input, term.gain, term.shift));
    layers[0] = substitute_inputs(layers[0].view(), terms);
    for next in 1..layers.len() {
        match network.activation() {
            Activation::Tanh => layers[next - 1] *= 2.0,
            // The logistic function is tanh(x / 2) / 2 + 1 / 2.
            Activation::Logistic => {
                let neurons = (0..plan.widths[next]).map(|neuron| (neuron, 0.5, 0.5));
                layers[next] = substitute_inputs(layers[next].view(), neurons);
            }
            Activation::Relu | Activation::Identity => {}
        }
    }
    if plan.widths.len() == 2 {
        layers = Vec::from_iter(layers.into_iter().reduce(|first, next| {
            let mut product = next.slice(s![.., ..-1]).dot(&first);
            product.slice_mut(s![.., -1]).scaled_add(1.0, &next.slice(s![.., -1]));
            product
        }));
    }
    let last = layers.last_mut().expect("a network has an output layer");
    for (neuron, transform) in last.outer_iter_mut().zip(plan.model.encoder().target_transforms()) {
        fold_affine(neuron, transform.gain.into(), transform.offset.into());
    }
    if plan.output_kind == OutputKind::TwoClasses {
        *last = &last.slice(s![..1, ..]) - &last.slice(s![1.., ..]);
    }
    if plan.output_kind == OutputKind::Softmax {
        // A softmax ignores what all sums share, so each column is centred to narrow its range.
        for mut column in last.columns_mut() {
            let low = column.fold(f64::INFINITY, |low, weight| weight.min(low));
            let high = column.fold(f64::NEG_INFINITY, |high, weight| weight.max(high));
            column -= low.midpoint(high);
        }
    }
    layers
}

/// Makes a `neuron`'s sum its old sum × `factor` + `addend`.
pub(crate) fn fold_affine(mut neuron: ArrayViewMut1<f64>, factor: f64, addend: f64) {
    let bias = neuron.len() - 1;
    neuron *= factor;
    neuron[bias] += addend;
}

/// The `layer` that reads new values: each `(old, gain, shift)` says that the old value at that
/// index is the next new one × `gain` + `shift`.
fn substitute_inputs(
    layer: ArrayView2<f64>,
    values: impl Iterator<Item = (usize, f64, f64)>,
) -> Array2<f64> {
    let mut substituted = layer.to_owned();
    for (index, (old, gain, shift)) in values.enumerate() {
        substituted.column_mut(index).assign(&(&layer.column(old) * gain));
        substituted.column_mut(layer.ncols() - 1).scaled_add(shift, &layer.column(old));
    }
    substituted
}

/// The sums of each of the folded `layers`, as rows by neurons, for rows of `terms`.
pub(crate) fn compute_sums(
    plan: &ExportPlan,
    layers: &[Array2<f64>],
    terms: Array2<f64>,
) -> Vec<Array2<f64>> {
    let activate = |sum: f64| match plan.model.network().activation() {
        Activation::Tanh | Activation::Logistic => (sum / 2.0).tanh(),
        Activation::Relu => sum.max(0.0),
        Activation::Identity => sum,
    };
    let mut sums: Vec<Array2<f64>> = Vec::new();
    for layer in layers {
        let hidden = sums.last().map(|sums| sums.mapv(activate));
        let values = hidden.as_ref().unwrap_or(&terms);
        sums.push(values.dot(&layer.slice(s![.., ..-1]).t()) + layer.slice(s![.., -1]));
    }
    sums
}

/// The probabilities or the targets' values for the last folded layer's `sums`.
pub(crate) fn compute_outputs(plan: &ExportPlan, mut sums: Array2<f64>) -> Array2<f64> {
    let limit = f64::from(MAX_EXPONENT);
    let exp = |x: f64| x.clamp(-limit, limit).exp();
    let logistic = |x: f64| (1.0 + exp(-x)).recip();
    if let Some(targets) = build_target_formula(plan.model) {
        for ((_, index), sum) in sums.indexed_iter_mut() {
            let value = match plan.model.encoder().links()[index] {
                Link::Identity => *sum,
                Link::Log => exp(*sum),
                Link::Logit => logistic(*sum),
            };
            *sum = (value * targets.scales[index] + targets.means[index])
                .clamp(targets.minima[index], targets.maxima[index]);
        }
        return sums;
    }
    if plan.output_kind == OutputKind::TwoClasses {
        sums = concatenate![Axis(1), sums, Array2::zeros(sums.dim())];
    }
    for mut row in sums.outer_iter_mut() {
        let maximum = row.fold(f64::NEG_INFINITY, |maximum, sum| sum.max(maximum));
        let is_logistic = plan.output_kind == OutputKind::Logistic;
        row.mapv_inplace(|sum| if is_logistic { logistic(sum) } else { exp(sum - maximum) });
        row /= row.sum();
    }
    sums
}
