//! The trainers' accuracy, and their determinism alone, in batches and at any thread count.

use ndarray::{Array2, Axis, stack};
use neurosize_mlp::dataset::Dataset;
use neurosize_mlp::{
    Activation, Error, Job, Layers, Model, Network, Samples, Stop, TrainOptions, Trained, Trainer,
    train_many,
};

const TRAINERS: [Trainer; 3] = [Trainer::Backprop, Trainer::Adam, Trainer::Lbfgs];

fn generate_points(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(i, j)| ((i * i * (j + 1) + j) as f64).sin())
}

/// A disc and its surroundings.
fn build_disc(rows: usize) -> Dataset<'static> {
    let inputs = generate_points(rows, 2);
    let labels: Vec<bool> = inputs.outer_iter().map(|row| row.dot(&row) < 0.9).collect();
    Dataset::classification(inputs * 50.0 + 1000.0, &labels).unwrap()
}

/// Two smooth targets with a spread of about 50.
fn build_surface(rows: usize) -> Dataset<'static> {
    let inputs = generate_points(rows, 2);
    let targets =
        stack![Axis(1), &inputs.column(0) * &inputs.column(1), inputs.column(0).pow2()] * 100.0;
    Dataset::regression(inputs, targets.view()).unwrap()
}

fn build_options(trainer: Trainer) -> TrainOptions {
    TrainOptions { trainer: Some(trainer), ..TrainOptions::default() }
}

fn train(jobs: &[Job], options: &TrainOptions) -> Vec<Trained> {
    train_many(jobs, options, &|_| true).unwrap().into_iter().map(Result::unwrap).collect()
}

#[test]
fn every_trainer_fits_both_tasks_with_defaults() {
    for trainer in TRAINERS {
        for (data, max_error) in [(build_disc(600), 0.05), (build_surface(600), 6.0)] {
            let (model, _) =
                Model::train(&data, 10, &build_options(trainer), 0, &|_| true).unwrap();
            let error = model.error(&data).unwrap();
            assert!(error < max_error, "{trainer} on {}: {error}", data.task());
        }
    }
}

#[test]
fn every_activation_learns() {
    for activation in [Activation::Logistic, Activation::Tanh, Activation::Relu] {
        let options = TrainOptions { activation: Some(activation), ..TrainOptions::default() };
        let (model, outcome) = Model::train(&build_disc(600), 10, &options, 0, &|_| true).unwrap();
        assert!(
            model.error(&build_disc(600)).unwrap() < 0.05 && outcome.trainer == Trainer::Lbfgs,
            "{activation}"
        );
    }
}

#[test]
fn a_network_in_a_group_matches_the_same_seed_alone() {
    let folds = [Samples::new(&build_disc(61)), Samples::new(&build_disc(40))];
    for (trainer, momentum) in
        TRAINERS.map(|trainer| (trainer, 0.0)).into_iter().chain([(Trainer::Backprop, 0.7)])
    {
        let options = TrainOptions { momentum, epochs: Some(30), ..build_options(trainer) };
        let job =
            |seed: usize| Job::new(&folds[seed % 2], 5 + seed / 18, &options, seed as u64).unwrap();
        let jobs: Vec<Job> = (0..20).map(job).collect();
        for (job, batched) in jobs.iter().zip(train(&jobs, &options)) {
            assert_eq!(train(std::slice::from_ref(job), &options), [batched], "{trainer}");
        }
    }
}

#[test]
fn a_wide_network_is_the_same_on_any_number_of_threads() {
    let inputs = generate_points(700, 90);
    let data = Dataset::regression(inputs.view(), inputs.slice(ndarray::s![.., ..2])).unwrap();
    for trainer in [Trainer::Adam, Trainer::Lbfgs] {
        let options = TrainOptions { epochs: Some(3), ..build_options(trainer) };
        let train_on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| Model::train(&data, 200, &options, 0, &|_| true).unwrap())
        };
        assert_eq!(train_on(1), train_on(3));
    }
}

/// The textbook's update with slope and momentum, on one row, where the order of rows cannot matter.
#[test]
fn backprop_matches_the_reference_update() {
    let data = Dataset::classification(ndarray::array![[0.0], [2.0]], &[0, 1])
        .unwrap()
        .select(&[1])
        .unwrap();
    let (samples, slope, rate, momentum) = (Samples::new(&data), 0.8, 0.5, 0.6);
    let options =
        TrainOptions { slope, momentum, epochs: Some(9), ..build_options(Trainer::Backprop) };
    let job = Job::new(&samples, 1, &options, 0).unwrap();
    let flatten = |net: &Network| {
        let (outgoing, biases) = (net.output_weights(), net.output_biases());
        [net.hidden_biases()[0], outgoing[[0, 0]], outgoing[[0, 1]], biases[0], biases[1]]
            .map(|w| f64::from(w) / slope)
    };
    let (mut w, mut velocity) = (flatten(&job.network), [0.0; 5]);
    let activate = |sum: f64| 1.0 / (1.0 + (-slope * sum).exp());
    for _ in 0..9 {
        let h = activate(w[0]);
        let delta = [0, 1].map(|k| {
            let y = activate(w[1 + k] * h + w[3 + k]);
            (k as f64 - y) * slope * y * (1.0 - y)
        });
        let steps = [
            slope * h * (1.0 - h) * (delta[0] * w[1] + delta[1] * w[2]),
            delta[0] * h,
            delta[1] * h,
            delta[0],
            delta[1],
        ];
        for index in 0..5 {
            velocity[index] = rate * steps[index] + momentum * velocity[index];
            w[index] += velocity[index];
        }
    }
    let actual = flatten(&train(&[job], &options)[0].network);
    assert!(actual.iter().zip(w).all(|(a, b)| (a - b).abs() < 1e-5), "{actual:?} {w:?}");
}

#[test]
fn each_stopping_rule_is_reported() {
    let outcome = |options| Model::train(&build_disc(200), 4, &options, 0, &|_| true).unwrap().1;
    for trainer in TRAINERS {
        let exact =
            outcome(TrainOptions { epochs: Some(700), tolerance: 9.0, ..build_options(trainer) });
        assert_eq!((exact.epochs, exact.stop), (700, Stop::Epochs));
    }
    assert_eq!(outcome(build_options(Trainer::Lbfgs)).stop, Stop::Converged);
    assert_eq!(
        outcome(TrainOptions { early_stopping: Some(0.2), ..build_options(Trainer::Lbfgs) }).stop,
        Stop::Early
    );
    assert_eq!(
        outcome(TrainOptions { gradient_norm: Some(0.05), ..build_options(Trainer::Backprop) })
            .stop,
        Stop::GradientNorm
    );
}

#[test]
fn divergence_cancellation_and_invalid_options_are_errors() {
    let data = build_surface(100);
    for trainer in [Trainer::Backprop, Trainer::Adam] {
        let options = TrainOptions { learning_rate: Some(1e4), ..build_options(trainer) };
        assert!(
            matches!(Model::train(&data, 8, &options, 0, &|_| true), Err(Error::Diverged { .. })),
            "{trainer}"
        );
    }
    for trainer in TRAINERS {
        assert!(matches!(
            Model::train(&data, 8, &build_options(trainer), 0, &|done| done < 0.01),
            Err(Error::Cancelled)
        ));
    }
    let message = |hidden, options| {
        Model::train(&data, hidden, &options, 0, &|_| true).unwrap_err().to_string()
    };
    assert!(message(0, TrainOptions::default()).starts_with("hidden must be from 1"));
    assert!(message(usize::MAX, TrainOptions::default()).starts_with("hidden must be from 1"));
    assert_eq!(
        message(1, TrainOptions { momentum: 1.0, ..build_options(Trainer::Backprop) }),
        "momentum must be at least 0 and under 1, but is 1"
    );
}

#[test]
fn growing_and_pruning_preserve_the_error() {
    let data = build_surface(400);
    let (samples, options) = (Samples::new(&data), TrainOptions::default());
    let network =
        train(&[Job::new(&samples, 30, &options, 0).unwrap()], &options).remove(0).network;
    let error = |network: &Network| samples.model(network.clone()).unwrap().error(&data).unwrap();
    let grown = network.resized(80.into(), &samples, 1).unwrap();
    assert_eq!((grown.hidden(), error(&grown)), (80, error(&network)));
    assert_eq!(grown.resized(30.into(), &samples, 0).unwrap(), network);
    let pruned = network.resized(15.into(), &samples, 0).unwrap();
    assert!(
        pruned.hidden() == 15 && error(&pruned) < 1.5 * error(&network),
        "{} {}",
        error(&pruned),
        error(&network)
    );
}

#[test]
fn a_hyperplane_is_in_the_units_of_the_data() {
    let inputs = Array2::from_shape_fn((200, 1), |(row, _)| 1000.0 + row as f64);
    let data =
        Dataset::classification(inputs, &Vec::from_iter((0..200).map(|row| row >= 80))).unwrap();
    let plane = Model::train(&data, 1, &TrainOptions::default(), 0, &|_| true)
        .unwrap()
        .0
        .hyperplanes()
        .remove(0);
    assert!((-plane.bias / plane.weights[0] - 1079.5).abs() < 3.0, "{plane:?}");
}

#[test]
fn two_layers_train_resize_and_round_trip() {
    let data = build_surface(600);
    for trainer in [Trainer::Adam, Trainer::Lbfgs, Trainer::LevenbergMarquardt] {
        let (model, _) =
            Model::train(&data, Layers::two(8, 6), &build_options(trainer), 0, &|_| true).unwrap();
        assert!(model.error(&data).unwrap() < 6.0, "{trainer}");
        assert_eq!(Model::from_json(model.to_json()).unwrap(), model);
    }
    let (samples, options) = (Samples::new(&data), TrainOptions::default());
    let network = train(&[Job::new(&samples, Layers::two(8, 6), &options, 0).unwrap()], &options)
        .remove(0)
        .network;
    let grown = network.resized(Layers::two(12, 9), &samples, 1).unwrap();
    assert_eq!(samples.predict(&grown).unwrap(), samples.predict(&network).unwrap());
    assert_eq!(grown.resized(Layers::two(8, 6), &samples, 1).unwrap(), network);
}

#[test]
fn levenberg_marquardt_fits_a_smooth_function_far_closer_than_lbfgs() {
    let error = |trainer| {
        let options =
            TrainOptions { weight_decay: Some(0.0), epochs: Some(100), ..build_options(trainer) };
        Model::train(&build_surface(600), 10, &options, 0, &|_| true)
            .unwrap()
            .0
            .error(&build_surface(900))
            .unwrap()
    };
    assert!(5.0 * error(Trainer::LevenbergMarquardt) < error(Trainer::Lbfgs));
}

#[test]
fn a_setting_that_would_have_no_effect_is_refused() {
    for options in [
        TrainOptions { batch: Some(10), ..build_options(Trainer::Lbfgs) },
        TrainOptions { learning_rate: Some(0.1), ..build_options(Trainer::Lbfgs) },
        TrainOptions { batch: Some(10), ..build_options(Trainer::Backprop) },
        TrainOptions { weight_decay: Some(1.0), ..build_options(Trainer::Backprop) },
        TrainOptions { momentum: 0.5, ..build_options(Trainer::Adam) },
        TrainOptions { epochs: Some(5), early_stopping: Some(0.2), ..build_options(Trainer::Adam) },
    ] {
        assert!(options.check().is_err(), "{options:?}");
    }
    for (data, hidden, trainer) in [
        (build_disc(50), 3.into(), Trainer::LevenbergMarquardt),
        (build_surface(50), Layers::two(3, 2), Trainer::Backprop),
    ] {
        assert!(
            Model::train(&data, hidden, &build_options(trainer), 0, &|_| true).is_err(),
            "{trainer}"
        );
    }
}

#[test]
fn the_error_matches_columns_by_name() {
    let data = build_surface(200);
    let model = Model::train(&data, 6, &TrainOptions::default(), 0, &|_| true).unwrap().0;
    let (mut schema, swapped) = (data.schema().clone(), data.values().select(Axis(1), &[1, 0]));
    schema.features.swap(0, 1);
    let build_dataset =
        |schema| Dataset::from_values(schema, swapped.view(), data.targets().clone()).unwrap();
    assert_eq!(model.error(&build_dataset(schema.clone())).unwrap(), model.error(&data).unwrap());
    schema.features[0].name = "other".into();
    assert!(model.error(&build_dataset(schema)).is_err());
}

#[test]
fn training_is_robust_to_an_outlier_and_a_sentinel() {
    let (clean, mut inputs) = (build_surface(600), generate_points(600, 2));
    inputs[[17, 0]] = 99_999.0;
    inputs.slice_mut(ndarray::s![..;15, 1]).fill(-200.0);
    let data =
        Dataset::from_values(clean.schema().clone(), inputs, clean.targets().clone()).unwrap();
    let model = Model::train(&data, 10, &TrainOptions::default(), 0, &|_| true).unwrap().0;
    assert!(model.error(&clean).unwrap() < 6.0, "{}", model.error(&clean).unwrap());
    let outputs = model
        .predict(ndarray::array![[0.5, -200.0], [0.5, -201.0], [1e30, 0.5]].view())
        .unwrap()
        .outputs;
    assert_eq!(outputs.row(0), outputs.row(1));
    assert!(outputs.iter().all(|value| value.abs() < 1000.0), "{outputs}");
}

/// Spectra are such inputs. Without a preconditioner, L-BFGS is far from the answer at this point.
#[test]
fn lbfgs_converges_on_correlated_inputs() {
    let independent = generate_points(500, 31);
    let inputs =
        &independent.slice(ndarray::s![.., 1..]) * 0.3 + independent.slice(ndarray::s![.., ..1]);
    let targets = (&independent.column(1) - &independent.column(2)).insert_axis(Axis(1));
    let data = Dataset::regression(inputs, targets.view()).unwrap();
    let options = TrainOptions { epochs: Some(25), ..build_options(Trainer::Lbfgs) };
    for layers in [8.into(), Layers::two(8, 4)] {
        let (model, _) = Model::train(&data, layers, &options, 0, &|_| true).unwrap();
        assert!(model.error(&data).unwrap() < 0.05, "{layers}: {:?}", model.error(&data));
    }
}

#[test]
fn a_monotone_trainer_reports_no_divergence_for_outliers_in_late_rows() {
    let mut inputs = generate_points(2_000, 1);
    inputs.slice_mut(ndarray::s![1_998.., 0]).assign(&ndarray::aview1(&[-900.0, 900.0]));
    let data = Dataset::regression(inputs, (generate_points(2_000, 1) + 2.0).view()).unwrap();
    let encoder =
        neurosize_mlp::Encoder::standard(&data).with_links(&data, &[neurosize_mlp::Link::Log]);
    let samples = Samples::encoded(&data, encoder.into()).unwrap();
    for trainer in [Trainer::Lbfgs, Trainer::LevenbergMarquardt] {
        let options =
            TrainOptions { activation: Some(Activation::Identity), ..build_options(trainer) };
        let job = |seed| Job::new(&samples, 1, &options, seed).unwrap();
        let runs = train_many(&Vec::from_iter((0..8).map(job)), &options, &|_| true).unwrap();
        assert!(runs.iter().all(Result::is_ok), "{trainer}");
    }
}

/// The neurons start nearly linear and correlated, and must separate to fit the steep edges.
#[test]
fn lbfgs_fits_a_fifth_power_closely_from_most_starts() {
    let grid = Array2::from_shape_fn((441, 2), |(i, j)| [i / 21, i % 21][j] as f64 / 10.0 - 1.0);
    let heights = grid.powi(5).sum_axis(Axis(1)).insert_axis(Axis(1));
    let data = Dataset::regression(grid, heights.view()).unwrap();
    let options = TrainOptions { weight_decay: Some(1e-4), ..TrainOptions::default() };
    let error = |seed| Model::train(&data, 12, &options, seed, &|_| true).unwrap().0.error(&data);
    let errors = Vec::from_iter((0..10).map(|seed| error(seed).unwrap()));
    assert!(errors.iter().filter(|&&error| error < 0.01).count() >= 8, "{errors:?}");
}
