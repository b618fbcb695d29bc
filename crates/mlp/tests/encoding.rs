//! The inputs, links and bounds that an encoder fits, and what networks learn through them.

use ndarray::{Array1, Array2, Axis, array, aview1, stack};
use ndarray_rand::rand::SeedableRng;
use ndarray_rand::rand_distr::{
    Cauchy, Distribution, Exp1, LogNormal, Normal, StandardNormal, Uniform,
};
use neurosize_mlp::InputRole::{self, *};
use neurosize_mlp::dataset::Dataset;
use neurosize_mlp::{Activation, Encoder, Job, Link, Model, Samples, TrainOptions, Trainer};
use rand_chacha::ChaCha8Rng;

fn draw(distribution: impl Distribution<f64>, count: usize, seed: u64) -> Array1<f64> {
    distribution.sample_iter(ChaCha8Rng::seed_from_u64(seed)).take(count).collect()
}

fn draw_uniform(low: f64, high: f64, count: usize, seed: u64) -> Array1<f64> {
    draw(Uniform::new(low, high).unwrap(), count, seed)
}

fn draw_log_normal(sigma: f64, count: usize, seed: u64) -> Array1<f64> {
    draw(LogNormal::new(0.0, sigma).unwrap(), count, seed)
}

fn build_dataset(feature: &Array1<f64>, target: &Array1<f64>) -> Dataset<'static> {
    Dataset::regression(feature.clone().insert_axis(Axis(1)), target.view().insert_axis(Axis(1)))
        .unwrap()
}

/// `values` with `replace(row)` in the rows for which it is `Some`.
fn replace_rows(values: Array1<f64>, replace: impl Fn(usize) -> Option<f64>) -> Array1<f64> {
    values.iter().enumerate().map(|(row, &value)| replace(row).unwrap_or(value)).collect()
}

/// The roles of a feature's inputs, without its pieces.
fn list_roles(feature: &Array1<f64>) -> Vec<InputRole> {
    let encoder = Encoder::expanded(&build_dataset(feature, &Array1::zeros(feature.len())));
    encoder.roles().iter().copied().filter(|&role| role != Piece).collect()
}

fn select_roles(data: &Dataset, roles: &[InputRole]) -> Encoder {
    let all = Encoder::expanded(data);
    all.select(&Vec::from_iter(
        (0..all.inputs().len()).filter(|&index| roles.contains(&all.roles()[index])),
    ))
}

/// Trains a linear model, and checks that it saves, and predicts as its samples do.
fn train_linear(data: &Dataset, samples: &Samples, trainer: Trainer) -> Model {
    let options = TrainOptions {
        activation: Some(Activation::Identity),
        trainer: Some(trainer),
        ..TrainOptions::default()
    };
    let recipe = options.recipe(data.task(), data.rows()).unwrap();
    let job = Job::new(samples, data.schema().target.outputs().len(), &options, 0).unwrap();
    let network = job.train(&recipe, &|_| true).unwrap().network;
    let model = samples.model(network.clone()).unwrap();
    assert_eq!(Model::from_json(model.to_json()).unwrap(), model);
    let prediction =
        model.predict_values(model.select_features(data.values()).unwrap().view()).unwrap();
    assert_eq!(prediction.outputs, samples.predict(&network).unwrap());
    model
}

fn fit_linear(data: &Dataset, roles: &[InputRole], links: &[Link]) -> Model {
    let encoder = select_roles(data, roles).with_links(data, links);
    train_linear(data, &Samples::encoded(data, encoder.into()).unwrap(), Trainer::Lbfgs)
}

fn predict(model: &Model, feature: &[f64]) -> Array1<f64> {
    model.predict(aview1(feature).insert_axis(Axis(1))).unwrap().outputs.remove_axis(Axis(1))
}

fn assert_close(actual: &Array1<f64>, expected: &[f64], tolerance: f64) {
    let is_close = (actual - &aview1(expected)).iter().all(|error| error.abs() < tolerance);
    assert!(is_close, "{actual}, expected {expected:?}");
}

#[test]
fn an_unbounded_input_extrapolates_in_both_directions() {
    let feature = draw_uniform(0.0, 10.0, 300, 0);
    let model = fit_linear(&build_dataset(&feature, &(2.0 * &feature + 2.0)), &[Unbounded], &[]);
    assert_close(&predict(&model, &[-20.0, 50.0]), &[-38.0, 102.0], 0.1);
}

#[test]
fn a_product_is_linear_in_the_logarithms() {
    let (population, income) = (draw_log_normal(2.0, 800, 0) * 8e3, draw_uniform(1.0, 2.0, 800, 1));
    let spend = (&population * &income).insert_axis(Axis(1));
    let data = Dataset::regression(stack![Axis(1), population, income], spend.view()).unwrap();
    let model = fit_linear(&data, &[UnboundedLogarithm], &[Link::Log]);
    let ratios = model.predict(data.inputs()).unwrap().outputs / spend;
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.01), "{ratios}");
}

#[test]
fn a_logarithm_is_offered_for_skewed_or_widely_spread_values() {
    let with_logarithm = [Bounded, Unbounded, BoundedLogarithm, UnboundedLogarithm];
    let skewed = draw_log_normal(1.0, 500, 0);
    assert_eq!(list_roles(&skewed), with_logarithm);
    assert_eq!(list_roles(&skewed.floor()), with_logarithm);
    assert_eq!(list_roles(&draw_uniform(1.0, 3.0, 500, 0)), with_logarithm);
    for feature in [&skewed - 1.0, &skewed + 1e6, draw_uniform(10.0, 12.0, 500, 0)] {
        assert_eq!(list_roles(&feature), [Bounded, Unbounded]);
    }
    assert_eq!(list_roles(&skewed.mapv(|x| if x > 4.0 { 100.0 } else { 1.0 })), [AlwaysBounded]);
    let with_sentinel = replace_rows(skewed.clone(), |row| (row % 9 == 0).then_some(-9999.0));
    assert_eq!(list_roles(&with_sentinel), [AlwaysBounded, State, AlwaysBoundedLogarithm]);

    for (feature, is_skewed) in [(skewed, true), (draw_uniform(1.0, 3.0, 500, 0), false)] {
        let encoder = Encoder::expanded(&build_dataset(&feature, &feature));
        let flags = encoder
            .columns()
            .iter()
            .map(|column| (column.is_logarithm(), column.is_right_skewed()));
        assert_eq!(Vec::from_iter(flags), [(false, is_skewed), (true, is_skewed)]);
    }
}

#[test]
fn columns_that_share_a_feature_read_that_feature() {
    let (noise, feature) = (draw(StandardNormal, 300, 0), draw_log_normal(1.0, 300, 1));
    let target = (&feature + &feature.ln()).insert_axis(Axis(1));
    let data = Dataset::regression(stack![Axis(1), noise, feature], target.view()).unwrap();
    let all = select_roles(&data, &[Unbounded, UnboundedLogarithm]);
    // Two columns, as many as the data has features, but both of the second feature.
    let samples = Samples::encoded(&data, all.select(&[1, 2]).into()).unwrap();
    let model = train_linear(&data, &samples, Trainer::Lbfgs);
    assert_close(&predict(&model, &[1.0, 100.0]), &[1.0, 104.605], 0.1);
    assert!(model.predict(data.inputs()).is_err());
}

#[test]
fn isolated_extremes_are_states() {
    let noise = draw(StandardNormal, 3000, 1);
    type Replacement<'a> = &'a dyn Fn(usize) -> Option<f64>;
    let cases: [(Replacement, usize); 8] = [
        (&|row| (row % 7 == 0).then_some(0.0), 1),
        (&|row| (row % 7 == 0).then(|| 0.3 * noise[row]), 1),
        (&|row| (row % 5 < 3).then_some(-9999.0), 1),
        (&|row| (row % 1000 == 17).then_some(9999.0), 1),
        (&|row| (row == 17).then_some(1e30), 1),
        (&|row| (row % 1000 == 17).then_some(1e3 * row as f64), 1),
        (&|row| [-9999.0, 9999.0].get(row % 10).copied(), 2),
        (&|row| [-9999.0, 0.0].get(row % 10).copied(), 2),
    ];
    for (index, (replace, state_count)) in cases.into_iter().enumerate() {
        let feature = replace_rows(draw(Normal::new(1450.0, 20.0).unwrap(), 3000, 0), replace);
        assert_eq!(
            list_roles(&feature),
            [vec![AlwaysBounded], vec![State; state_count]].concat(),
            "case {index}"
        );
        let data = build_dataset(&feature, &noise);
        let encoder = Encoder::expanded(&data);
        let column = encoder.columns()[0];
        assert!(
            (column.centre - 1450.0).abs() < 5.0
                && column.scale < 40.0
                && column.sentinel.is_none(),
            "case {index}: {column:?}"
        );
        let inputs = Samples::encoded(&data, encoder.into()).unwrap().to_inputs();
        assert!(inputs.iter().all(|input| input.abs() < 12.0), "case {index}");
    }
}

#[test]
fn heavy_tails_are_not_states() {
    let mut state_count = 0;
    for seed in 0..50 {
        for count in [60, 800, 5000] {
            let skewed = draw_log_normal(2.0, count, seed);
            let sparse = replace_rows(skewed.clone(), |row| (row % 5 > 0).then_some(0.0));
            let cauchy = draw(Cauchy::new(0.0, 1.0).unwrap(), count, seed);
            let features = [
                skewed.round(),
                skewed,
                sparse,
                cauchy,
                draw(Exp1, count, seed),
                draw(StandardNormal, count, seed),
            ];
            state_count +=
                features.iter().filter(|feature| list_roles(feature).contains(&State)).count();
        }
    }
    assert!(state_count <= 9, "{state_count} of 900 columns, which is over 1%");
}

#[test]
fn values_near_a_state_share_its_prediction_and_differ_from_missing_ones() {
    let speed = replace_rows(draw(Normal::new(1450.0, 50.0).unwrap(), 600, 0), |row| {
        [0.0, f64::NAN].get(row % 8).copied()
    });
    let power = speed.mapv(|speed| if speed.is_nan() { 30.0 } else { speed / 70.0 });
    let data = Dataset::from_values(
        build_dataset(&power, &power).schema().clone(),
        speed.insert_axis(Axis(1)),
        build_dataset(&power, &power).targets().clone(),
    );
    let model = Model::train(&data.unwrap(), 3, &TrainOptions::default(), 0, &|_| true).unwrap().0;
    assert_close(
        &predict(&model, &[0.0, 0.1, -2.0, 1400.0, f64::NAN]),
        &[0.0, 0.0, 0.0, 20.0, 30.0],
        0.2,
    );
}

#[test]
fn a_class_that_is_only_off_scale_is_found() {
    let feature =
        replace_rows(draw(StandardNormal, 3000, 0), |row| (row % 1000 == 17).then_some(9999.0));
    let labels = Vec::from_iter(feature.iter().map(|&x| x == 9999.0));
    let data = Dataset::classification(feature.insert_axis(Axis(1)), &labels).unwrap();
    let model = Model::train(&data, 1, &TrainOptions::default(), 0, &|_| true).unwrap().0;
    assert_eq!(model.error(&data).unwrap(), 0.0);
}

#[test]
fn each_target_gets_its_own_link() {
    let feature = draw(StandardNormal, 500, 0);
    let compute_targets =
        |x: &Array1<f64>| stack![Axis(1), x.exp(), 3.0 * x, ((-2.0 * x).exp() + 1.0).recip()];
    let targets = compute_targets(&feature);
    let links = Vec::from_iter(targets.columns().into_iter().map(Link::propose));
    assert_eq!(links, [Link::Log, Link::Identity, Link::Logit]);

    let data = Dataset::regression(feature.insert_axis(Axis(1)), targets.view()).unwrap();
    let encoder = select_roles(&data, &[Unbounded]);
    let unsuitable = encoder.with_links(&data, &[Link::Logit, Link::Log, Link::Log]);
    assert_eq!(unsuitable.links(), [Link::Identity, Link::Identity, Link::Log]);
    let samples = Samples::encoded(&data, encoder.with_links(&data, &links).into()).unwrap();
    let new_rows = array![-2.0, 0.0, 2.0];
    for trainer in [Trainer::Lbfgs, Trainer::Adam, Trainer::LevenbergMarquardt] {
        let outputs = train_linear(&data, &samples, trainer)
            .predict(new_rows.view().insert_axis(Axis(1)))
            .unwrap()
            .outputs;
        let errors: Array2<f64> = outputs - compute_targets(&new_rows);
        assert!(errors.iter().all(|error| error.abs() < 0.05), "{trainer}: {errors}");
    }
}

#[test]
fn near_the_mean_every_link_has_the_standardised_squared_loss() {
    let data = build_dataset(&Array1::zeros(500), &draw_uniform(0.15, 0.25, 500, 0));
    for link in [Link::Identity, Link::Log, Link::Logit] {
        let encoder = Encoder::robust(&data).with_links(&data, &[link]);
        assert_eq!(encoder.links(), [link]);
        let (samples, options) =
            (Samples::encoded(&data, encoder.into()).unwrap(), TrainOptions::default());
        let recipe = options.recipe(data.task(), data.rows()).unwrap();
        let loss = Job::new(&samples, 1, &options, 0)
            .unwrap()
            .train(&recipe, &|_| true)
            .unwrap()
            .outcome
            .loss;
        assert!((loss - 0.5).abs() < 0.01, "{link}: {loss}");
    }
}

#[test]
fn the_absolute_loss_predicts_the_median() {
    let feature = draw_uniform(-1.0, 1.0, 4000, 0).signum();
    // The noise has the median 1 and the mean 1.65.
    let data = build_dataset(&feature, &((&feature + 3.0) * draw_log_normal(1.0, 4000, 1)));
    for link in [Link::Identity, Link::Log] {
        let encoder = Encoder::robust(&data).with_links(&data, &[link]);
        let samples = Samples::encoded(&data, encoder.into()).unwrap().with_absolute_loss();
        for trainer in [Trainer::Lbfgs, Trainer::Adam, Trainer::LevenbergMarquardt] {
            assert_close(
                &predict(&train_linear(&data, &samples, trainer), &[-1.0, 1.0]),
                &[2.0, 4.0],
                0.3,
            );
        }
        let options = TrainOptions { trainer: Some(Trainer::Backprop), ..TrainOptions::default() };
        let recipe = options.recipe(data.task(), data.rows()).unwrap();
        assert!(Job::new(&samples, 1, &options, 0).unwrap().train(&recipe, &|_| true).is_err());
    }
}

#[test]
fn a_target_has_only_the_bounds_that_its_values_show() {
    let normal = draw(StandardNormal, 600, 0);
    let fractions = ((-3.0 * &normal).exp() + 1.0).recip();
    let cases = [
        (normal.mapv(|x| x.max(0.0)), Some(0.0), None),
        (normal.mapv(|x| x.min(1.5)), None, Some(1.5)),
        (normal.exp(), Some(0.0), None),
        (&fractions * 100.0, Some(0.0), Some(100.0)),
        (fractions, Some(0.0), Some(1.0)),
        (&normal + 10.0, None, None),
        (draw_uniform(0.0, 99.0, 600, 0), None, None),
        (draw_uniform(0.0, 0.2, 600, 0), None, None),
        (draw_uniform(1.0, 21.0, 600, 0).floor(), None, None),
    ];
    for (index, (target, minimum, maximum)) in cases.into_iter().enumerate() {
        let data = build_dataset(&normal, &target);
        let transform = Encoder::robust(&data).target_transforms()[0];
        assert_eq!((transform.minimum, transform.maximum), (minimum, maximum), "case {index}");
        assert_eq!(
            Encoder::standard(&data).target_transforms()[0].get_bounds(),
            (f64::NEG_INFINITY, f64::INFINITY)
        );
    }
    let model = fit_linear(&build_dataset(&normal, &normal.clamp(-1.0, 0.5)), &[Unbounded], &[]);
    assert_eq!(predict(&model, &[-10.0, 10.0]), array![-1.0, 0.5]);
}
