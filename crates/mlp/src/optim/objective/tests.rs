//! The kernels' gradients against a plain `f64` network.

use ndarray::{Array1, Array2, Axis};
use neurosize_dataset::Dataset;

use super::*;
use crate::kernels::gauss_newton::compute_gauss_newton_matrix;
use crate::kernels::math::pack_vectors;
use crate::{
    Activation, Encoder, Layers, Link, Network, Output, Penalty, Samples, TargetTransform,
};

const ROW_COUNT: usize = 230;
const PENALTY: Penalty =
    Penalty { weight_decay: 2.0, output_decay: 0.5, group_lasso: 1.5, is_bayesian: false };

type ReferenceLayer = (Array2<f64>, Array1<f64>);

/// The layers of `network`, with the weight at `index` moved by `step`.
fn perturb_weight(network: &Network, index: usize, step: f64) -> Vec<ReferenceLayer> {
    let mut unit = Network { weights: vec![0.0; network.weight_count()], ..*network };
    unit.weights[index] = 1.0;
    let layer = |(old, unit): (crate::Dense, crate::Dense)| {
        (
            old.weights.mapv(f64::from) + unit.weights.mapv(f64::from) * step,
            old.biases.mapv(f64::from) + unit.biases.mapv(f64::from) * step,
        )
    };
    network.dense().into_iter().zip(unit.dense()).map(layer).collect()
}

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// Rows by inputs, targets and weight.
fn build_table(samples: &Samples) -> Array2<f64> {
    let shape = (ROW_COUNT, samples.inputs + samples.targets + 1);
    Array2::from_shape_fn(shape, |(row, column)| samples.get_row_major().get(row)[column].into())
}

fn compute_output_sums(
    shape: Shape,
    layers: &[ReferenceLayer],
    table: &Array2<f64>,
) -> Array2<f64> {
    let activate = |sum: f64| match shape.activation {
        Activation::Logistic => logistic(sum),
        Activation::Tanh => sum.tanh(),
        Activation::Relu => sum.max(0.0),
        Activation::Identity => sum,
    };
    let first = table.slice(ndarray::s![.., ..shape.inputs]).dot(&layers[0].0.t()) + &layers[0].1;
    layers[1..]
        .iter()
        .fold(first, |sums, (weights, biases)| sums.mapv(activate).dot(&weights.t()) + biases)
}

/// A regression output's loss and its Gauss–Newton curvature.
fn compute_target_loss(samples: &Samples, output: usize, sum: f64, target: f64) -> (f64, f64) {
    let TargetTransform { link, gain, offset, .. } = samples.encoder().target_transforms()[output];
    let predict = |sum: f64| match (link, sum * f64::from(gain) + f64::from(offset)) {
        (Link::Identity, argument) => argument,
        (Link::Log, argument) => argument.exp(),
        (Link::Logit, argument) => logistic(argument),
    };
    let compute_slope = |sum: f64| (predict(sum + 1e-3) - predict(sum - 1e-3)) / 2e-3;
    let (value, deviation) = (predict(sum), compute_slope(0.0));
    if samples.tiles()[0].has_absolute_loss {
        let magnitude = ((value - target) / deviation).hypot(0.01);
        return (magnitude - 0.01, (compute_slope(sum) / deviation).powi(2) / magnitude);
    }
    let compute_entropy = |a: f64, b: f64| if a == 0.0 { 0.0 } else { a * (a / b).ln() };
    let half_deviance = match link {
        Link::Identity => (value - target).powi(2) / 2.0,
        Link::Log => compute_entropy(target, value) + value - target,
        Link::Logit => compute_entropy(target, value) + compute_entropy(1.0 - target, 1.0 - value),
    };
    (half_deviance / (f64::from(gain) * deviation), compute_slope(sum) / deviation)
}

fn compute_reference_objective(
    samples: &Samples,
    shape: Shape,
    layers: &[ReferenceLayer],
    table: &Array2<f64>,
) -> f64 {
    let mut total = 0.0;
    for (row, sums) in
        table.outer_iter().zip(compute_output_sums(shape, layers, table).outer_iter())
    {
        let label = row[shape.inputs] as usize;
        let compute_output_loss = |(index, &sum): (usize, &f64)| {
            let target = || row[shape.inputs + index];
            match shape.output {
                Output::Linear => compute_target_loss(samples, index, sum, target()).0,
                _ => (logistic(sum) - f64::from(index == label)).powi(2) / 2.0,
            }
        };
        total += row[row.len() - 1]
            * match shape.output {
                Output::Softmax => sums.exp().sum().ln() - sums[label],
                _ => sums.iter().enumerate().map(compute_output_loss).sum(),
            };
    }
    let squares = layers[0].0.pow2().sum_axis(Axis(0));
    let later: f64 = layers[1..].iter().map(|(weights, _)| weights.pow2().sum()).sum();
    total += (PENALTY.weight_decay * squares.sum() + PENALTY.output_decay * later) / 2.0;
    total += PENALTY.group_lasso * ((squares + 0.03 * 0.03).sqrt() - 0.03).sum();
    total / ROW_COUNT as f64
}

/// With `has_links`, the three targets have one link each.
fn build_samples(output: Output, has_links: bool) -> Samples {
    let table =
        Array2::from_shape_fn((ROW_COUNT, 9), |(i, j)| ((i * i + 3 * j * i + j) as f64).sin());
    let (inputs, values) = table.view().split_at(Axis(1), 6);
    let labels: Vec<usize> = (0..ROW_COUNT).map(|row| (row * row % 9).min(4)).collect();
    let data = match output {
        Output::Softmax | Output::Logistic => Dataset::classification(inputs, &labels),
        _ => Dataset::regression(inputs, values.mapv(|x| (x + 0.2).clamp(0.0, 1.0)).view()),
    };
    let data =
        data.unwrap().with_weights((0..ROW_COUNT).map(|row| (row % 3) as f64).collect()).unwrap();
    let mut encoder = Encoder::standard(&data);
    if has_links {
        let links = [Link::Log, Link::Identity, Link::Logit];
        encoder = encoder.with_links(&data, &links);
        assert_eq!(encoder.links(), links);
    }
    Samples::encoded(&data, encoder.into()).unwrap()
}

fn build_network(
    samples: &Samples,
    hidden: Layers,
    activation: Activation,
    output: Output,
) -> Network {
    let shape = Shape { inputs: 6, hidden, outputs: samples.outputs(), activation, output };
    Network::random(shape, None, 0).unwrap()
}

#[test]
fn gradients_of_both_depths_match_finite_differences() {
    use Activation::*;
    for (output, samples) in [
        (Output::Softmax, build_samples(Output::Softmax, false)),
        (Output::Logistic, build_samples(Output::Logistic, false)),
        (Output::Linear, build_samples(Output::Linear, false)),
        (Output::Linear, build_samples(Output::Linear, true)),
        (Output::Linear, build_samples(Output::Linear, true).with_absolute_loss()),
    ] {
        let table = build_table(&samples);
        for (activation, hidden) in [
            (Logistic, 5.into()),
            (Tanh, 1.into()),
            (Tanh, 70.into()),
            (Relu, 6.into()),
            (Identity, 4.into()),
            (Tanh, Layers::two(66, 2)),
            (Relu, Layers::two(7, 5)),
        ] {
            let network = build_network(&samples, hidden, activation, output);
            let (shape, mut gradient) = (network.shape, pack_vectors(&network.weights));
            let mut objective =
                Objective::new(shape, samples.tiles(), Decays::new(shape, PENALTY, ROW_COUNT));
            let value = objective.evaluate(&pack_vectors(&network.weights), &mut gradient);
            let evaluate_at = |index, step| {
                compute_reference_objective(
                    &samples,
                    shape,
                    &perturb_weight(&network, index, step),
                    &table,
                )
            };
            assert!((value - evaluate_at(0, 0.0)).abs() < 1e-5 * value, "{shape:?}");
            for (index, &slope) in as_scalars(&gradient)[..shape.count_weights()].iter().enumerate()
            {
                let difference = (evaluate_at(index, 1e-7) - evaluate_at(index, -1e-7)) / 2e-7;
                assert!((f64::from(slope) - difference).abs() < 1e-5, "{shape:?}, weight {index}");
            }
        }
    }
}

#[test]
fn the_gauss_newton_matrix_matches_finite_differences() {
    let output = Output::Linear;
    for (samples, hidden) in [
        (build_samples(output, false), 3.into()),
        (build_samples(output, true), Layers::two(4, 3)),
        (build_samples(output, true).with_absolute_loss(), 3.into()),
    ] {
        let (network, table) =
            (build_network(&samples, hidden, Activation::Tanh, output), build_table(&samples));
        let (shape, order) = (network.shape, network.weight_count());
        let evaluate_at = |index, step| {
            compute_output_sums(shape, &perturb_weight(&network, index, step), &table)
        };
        let slopes = Vec::from_iter(
            (0..order).map(|index| (evaluate_at(index, 1e-6) - evaluate_at(index, -1e-6)) / 2e-6),
        );
        let sums = evaluate_at(0, 0.0);
        let link = Array2::from_shape_fn(sums.dim(), |(row, index)| {
            compute_target_loss(
                &samples,
                index,
                sums[[row, index]],
                table[[row, shape.inputs + index]],
            )
            .1
        });
        let curvature = link * table.slice(ndarray::s![.., -1..]);
        let matrix = compute_gauss_newton_matrix(shape, &network.weights, samples.tiles().iter());
        for (i, j) in (0..order).flat_map(|i| (i..order).map(move |j| (i, j))) {
            let expected = (&slopes[i] * &slopes[j] * &curvature).sum();
            assert!(
                (f64::from(matrix[i * order + j]) - expected).abs() < 1e-5 * ROW_COUNT as f64,
                "{i}, {j}"
            );
        }
    }
}
