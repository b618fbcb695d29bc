//! Gradients, against finite differences of the predictions.

use ndarray::{Array2, Axis, s};
use ndarray_rand::rand::{Rng, SeedableRng};
use neurosize_mlp::dataset::{Dataset, Kind, Schema, Target, Targets};
use neurosize_mlp::{
    Activation, Basis, Encoder, Job, Layers, Link, Model, Samples, TrainOptions, Trainer,
};
use rand_chacha::ChaCha8Rng;

const ROW_COUNT: usize = 300;
/// The indices of the category and of the number that has missing values.
const CATEGORY: usize = 3;
const INCOMPLETE: usize = 0;
/// The step of the finite differences for each of the other features.
const STEPS: [f64; 3] = [0.02, 2e-6, 0.0005];

/// A number, a skewed number, a date and a category.
fn build_data(is_regression: bool) -> Dataset<'static> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let unit = Array2::from_shape_simple_fn((ROW_COUNT, 4), || random.random::<f64>());
    let values =
        Array2::from_shape_fn(unit.dim(), |(row, column)| match (column, unit[[row, column]]) {
            (INCOMPLETE, _) if row % 25 == 0 => f64::NAN,
            (INCOMPLETE, value) => 1000.0 + 50.0 * value,
            (1, value) => 1e-3 * (6.0 * value).exp(),
            (2, value) => 19_000.0 + 20.0 * value,
            (_, value) => (3.0 * value).floor(),
        });
    let signal = unit.map_axis(Axis(1), |row| (3.0 * row[0]).sin() + row[1] * row[2] - row[3]);
    let names = ["a", "b", "c"].map(String::from).to_vec();
    let (target, targets) = if is_regression {
        let compute_target = |(row, target): (usize, usize)| {
            [100.0 * signal[row], signal[row].exp(), 1.0 / (1.0 + signal[row].exp())][target]
        };
        (
            Target::Regression { names },
            Targets::Values(Array2::from_shape_fn((ROW_COUNT, 3), compute_target)),
        )
    } else {
        let labels = signal.iter().map(|value| (2.0 * value).clamp(0.0, 2.0) as usize).collect();
        (Target::Classification { name: "class".into(), classes: names }, Targets::Classes(labels))
    };
    let mut schema = Schema::unnamed(4, target);
    schema.features[2].kind = Kind::Date { order: None };
    schema.features[CATEGORY].kind =
        Kind::Category { categories: ["x", "y", "z"].map(String::from).into() };
    Dataset::from_values(schema, values, targets).unwrap()
}

/// A briefly trained model with every kind of input, and each link.
fn train_model(data: &Dataset, layers: Layers, options: TrainOptions) -> Model {
    let encoder =
        Encoder::expanded(data).with_links(data, &[Link::Identity, Link::Log, Link::Logit]);
    assert!(encoder.columns().iter().any(|column| column.is_logarithm()));
    assert!(encoder.inputs().iter().any(|input| matches!(input.basis, Basis::Cycle { .. })));
    assert!(encoder.inputs().iter().any(|input| matches!(input.basis, Basis::Piece { .. })));
    let recipe =
        TrainOptions { epochs: Some(5), ..options }.recipe(data.task(), data.rows()).unwrap();
    let samples = Samples::encoded(data, encoder.into()).unwrap();
    let job = Job::random(&samples, layers, &recipe, 0).unwrap();
    samples.model(job.train(&recipe, &|_| true).unwrap().network).unwrap()
}

fn assert_matches_finite_differences(model: &Model, data: &Dataset) {
    // The rows are moved off the knots, and some beyond the training range.
    let mut values = data.values().to_owned();
    values.slice_mut(s![.., ..CATEGORY]).mapv_inplace(|value| value * 1.000_3 + 1e-4);
    values.slice_mut(s![..40, INCOMPLETE]).mapv_inplace(|value| value + 80.0);
    let gradients = model.predict_gradient(values.view()).unwrap();
    assert!(gradients.slice(s![.., .., CATEGORY]).iter().all(|value| value.is_nan()));
    for (feature, step) in STEPS.into_iter().enumerate() {
        let [before, after] = [-step, step].map(|step| {
            let mut moved = values.clone();
            moved.column_mut(feature).mapv_inplace(|value| value + step);
            model.predict_values(moved.view()).unwrap().outputs
        });
        let differences = (after - before) / (2.0 * step);
        for (output, expected) in differences.columns().into_iter().enumerate() {
            let actual = gradients.slice(s![.., output, feature]);
            assert_eq!(actual.mapv(f64::is_nan), values.column(feature).mapv(f64::is_nan));
            let tolerance = 0.02 * expected.pow2().mean().unwrap().sqrt();
            assert!(tolerance > 0.0);
            // A few steps cross a kink.
            let mismatch_count =
                (&actual - &expected).iter().filter(|it| it.abs() > tolerance).count();
            assert!(
                mismatch_count <= ROW_COUNT / 20,
                "feature {feature}, output {output}: {mismatch_count}"
            );
        }
    }
}

#[test]
fn gradients_match_finite_differences_for_every_activation_depth_and_link() {
    for data in [true, false].map(build_data) {
        for activation in
            [Activation::Tanh, Activation::Logistic, Activation::Relu, Activation::Identity]
        {
            for layers in [5.into(), Layers::two(5, 4)] {
                let options =
                    TrainOptions { activation: Some(activation), ..TrainOptions::default() };
                assert_matches_finite_differences(&train_model(&data, layers, options), &data);
            }
        }
    }
}

#[test]
fn gradients_match_finite_differences_for_logistic_outputs() {
    let options = TrainOptions { trainer: Some(Trainer::Backprop), ..TrainOptions::default() };
    let data = build_data(false);
    assert_matches_finite_differences(&train_model(&data, 5.into(), options), &data);
}

#[test]
fn a_prediction_at_its_bound_has_a_zero_gradient() {
    let inputs = Array2::from_shape_fn((200, 1), |(row, _)| row as f64);
    let data =
        Dataset::regression(inputs.view(), inputs.mapv(|x| (x - 60.0).max(0.0)).view()).unwrap();
    let options =
        TrainOptions { activation: Some(Activation::Identity), ..TrainOptions::default() };
    let (model, _) = Model::train(&data, 1, &options, 0, &|_| true).unwrap();
    let rows = ndarray::array![[0.0], [150.0]];
    assert_eq!(model.predict_values(rows.view()).unwrap().outputs[[0, 0]], 0.0);
    let gradients = model.predict_gradient(rows.view()).unwrap();
    assert!(gradients[[0, 0, 0]] == 0.0 && gradients[[1, 0, 0]] > 0.5, "{gradients}");
    assert!(model.predict_gradient(Array2::zeros((1, 2)).view()).is_err());
}

#[test]
fn a_gradient_does_not_depend_on_the_other_rows() {
    for data in [true, false].map(build_data) {
        let model = train_model(&data, Layers::two(60, 1), TrainOptions::default());
        let (values, to_bits) =
            (data.values(), |value: f64| (!value.is_nan()).then(|| value.to_bits()));
        let gradients = model.predict_gradient(values).unwrap();
        for row in 0..ROW_COUNT {
            let single = model.predict_gradient(values.slice(s![row..=row, ..])).unwrap();
            let expected = gradients.slice(s![row..=row, .., ..]);
            assert_eq!(single.mapv(to_bits), expected.mapv(to_bits), "row {row}");
        }
        assert_eq!(model.predict_gradient(values.slice(s![..0, ..])).unwrap().dim(), (0, 3, 4));
    }
}
