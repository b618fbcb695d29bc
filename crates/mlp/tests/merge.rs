//! Networks for single targets join into one that predicts what each does.

use ndarray::{Array2, s};
use neurosize_mlp::dataset::Dataset;
use neurosize_mlp::{Activation, Encoder, Job, Layers, Samples, TrainOptions, merge_networks};

#[test]
fn parts_of_any_depth_activation_and_inputs_keep_their_predictions() {
    let rows = Array2::from_shape_fn((80, 6), |(row, column)| ((row * (column + 2)) as f64).sin());
    let data = Dataset::regression(rows.slice(s![.., ..3]), rows.slice(s![.., 3..])).unwrap();
    let shapes = [
        (Layers::two(3, 2), Activation::Tanh, vec![0, 2]),
        (Layers::from(4), Activation::Tanh, vec![1, 2]),
        (Layers::from(1), Activation::Identity, vec![0]),
    ];
    let parts = Vec::from_iter(shapes.into_iter().enumerate().map(|(target, shape)| {
        let (data, (layers, activation, inputs)) = (data.select_target(target).unwrap(), shape);
        let samples =
            Samples::encoded(&data, Encoder::robust(&data).select(&inputs).into()).unwrap();
        let mut recipe = TrainOptions::default().recipe(data.task(), data.rows()).unwrap();
        recipe.activation = activation;
        (Job::random(&samples, layers, &recipe, 0).unwrap().network, samples)
    }));
    let borrowed =
        Vec::from_iter(parts.iter().map(|(network, samples)| (&**samples.encoder(), network)));

    let (encoder, network) = merge_networks(&borrowed, data.schema()).unwrap();
    assert_eq!((network.layers(), network.inputs()), (Layers::two(8, 4), 3));
    let outputs = Samples::encoded(&data, encoder.into()).unwrap().predict(&network).unwrap();
    for ((network, samples), merged) in parts.iter().zip(outputs.columns()) {
        let differences = &samples.predict(network).unwrap().column(0) - &merged;
        assert!(differences.abs().iter().all(|&difference| difference < 1e-3), "{differences}");
    }
    assert!(merge_networks(&borrowed[..2], data.schema()).is_err());
}
