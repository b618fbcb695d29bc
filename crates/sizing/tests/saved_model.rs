//! The model that is returned, scored on fresh rows.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use ndarray_rand::rand::SeedableRng;
use ndarray_rand::{RandomExt, rand_distr::Uniform};
use neurosize_sizing::dataset::{Dataset, Targets};
use neurosize_sizing::mlp::{Activation, Link, Model, Trainer};
use neurosize_sizing::{Error, Measure, Method, Note, Options, Sizing, Verdict, size};
use rand_chacha::ChaCha8Rng;

/// Rows within ±1. The last column is the noise, which the model does not get.
fn draw_uniform(rows: usize, inputs: usize, seed: u64) -> Array2<f64> {
    let within = Uniform::new(-1.0, 1.0).unwrap();
    Array2::random_using((rows, inputs + 1), within, &mut ChaCha8Rng::seed_from_u64(seed))
}

type Rule<T> = fn(ArrayView1<f64>, f64) -> T;

fn draw_table<T>(rows: usize, inputs: usize, seed: u64, rule: Rule<T>) -> (Array2<f64>, Vec<T>) {
    let drawn = draw_uniform(rows, inputs, seed);
    let targets = drawn.outer_iter().map(|row| rule(row, row[inputs])).collect();
    (drawn.slice_move(ndarray::s![.., ..inputs]), targets)
}

fn build_regression(rows: usize, inputs: usize, seed: u64, rule: Rule<f64>) -> Dataset<'static> {
    let (inputs, values) = draw_table(rows, inputs, seed, rule);
    Dataset::regression(inputs, Array1::from(values).insert_axis(Axis(1)).view()).unwrap()
}

fn build_classification(
    rows: usize,
    inputs: usize,
    seed: u64,
    rule: Rule<bool>,
) -> Dataset<'static> {
    let (inputs, labels) = draw_table(rows, inputs, seed, rule);
    Dataset::classification(inputs, &labels).unwrap()
}

/// The result, and its model as it is after saving and loading.
fn size_and_reload(data: &Dataset, options: Options) -> (Sizing, Model) {
    let sizing = size(data, &Options { papers_estimates: false, ..options }, &|_, _| true).unwrap();
    let model = Model::from_json(sizing.model.as_ref().unwrap().to_json()).unwrap();
    (sizing, model)
}

const WAVE: Rule<f64> = |x, noise| (3.0 * x[0]).sin() + x[0] * x[1] + 0.2 * noise;
const DISC: Rule<bool> = |x, noise| x[0] * x[0] + x[1] * x[1] + 0.3 * noise < 0.6;
const RARE: Rule<bool> = |x, noise| noise > 1.0 - 0.24 * x[0].max(0.0);

#[test]
fn the_reported_error_is_what_the_saved_model_gets() {
    for (seed, sample_rows) in [(0, None), (1, None), (2, Some(600))] {
        for [train, test] in [
            [(900, seed), (5000, 9)].map(|(rows, seed)| build_regression(rows, 4, seed, WAVE)),
            [(900, seed), (5000, 9)].map(|(rows, seed)| build_classification(rows, 4, seed, DISC)),
        ] {
            let (sizing, model) =
                size_and_reload(&train, Options { sample_rows, ..Options::default() });
            let difference = model.error(&test).unwrap() - sizing.error.unwrap();
            assert!(
                difference.abs() < 3.0 * sizing.std_error.unwrap(),
                "{difference}: {}",
                sizing.reason
            );
        }
    }
}

#[test]
fn uninformative_columns_are_dropped_and_not_required_for_prediction() {
    let (train, test) = (build_regression(1000, 12, 0, WAVE), build_regression(50, 12, 1, WAVE));
    let (sizing, model) = size_and_reload(&train, Options::default());
    let kept = Vec::from_iter(sizing.importance.iter().map(|column| column.column.as_str()));
    assert_eq!(kept, ["column_1", "column_2"]);
    let from_kept = model.predict(test.inputs().slice(ndarray::s![.., ..2])).unwrap();
    assert_eq!(
        from_kept,
        model.predict_values(model.select_features(test.values()).unwrap().view()).unwrap()
    );
    let (_, whole) = size_and_reload(&train, Options { all_inputs: true, ..Options::default() });
    assert_eq!(whole.schema().features.len(), 12);
}

#[test]
fn one_outlier_is_named_and_does_no_harm() {
    let (clean, test) = (build_regression(400, 2, 0, WAVE), build_regression(2000, 2, 1, WAVE));
    let clean_error = size_and_reload(&clean, Options::default()).1.error(&test).unwrap();
    for is_target in [false, true] {
        let Targets::Values(mut targets) = clean.targets().clone() else { panic!("no values") };
        let mut inputs = clean.inputs().to_owned();
        *if is_target { &mut targets[[7, 0]] } else { &mut inputs[[7, 0]] } = 99_999.0;
        let (sizing, model) = size_and_reload(
            &Dataset::regression(inputs, targets.view()).unwrap(),
            Options::default(),
        );
        assert!(model.error(&test).unwrap() < 1.15 * clean_error, "{}", sizing.reason);
        assert!(
            sizing
                .notes
                .iter()
                .any(|note| matches!(note, Note::Outlier { location, .. } if location == "row 7"))
        );
    }
}

#[test]
fn a_long_tail_is_not_clipped_and_a_line_stays_a_line() {
    let table = |seed| {
        let inputs = draw_uniform(500, 3, seed).sum_axis(Axis(1)).exp().insert_axis(Axis(1));
        let targets = &inputs * 3.0 + draw_uniform(500, 0, seed + 10) * 0.03;
        Dataset::regression(inputs, targets.view()).unwrap()
    };
    let (sizing, model) = size_and_reload(&table(0), Options::default());
    assert_eq!((sizing.hidden, model.network().activation()), (1, Activation::Identity));
    assert!(model.error(&table(0)).unwrap() < 0.03, "{}", sizing.reason);
}

#[test]
fn rows_of_weight_zero_are_as_if_absent() {
    let (inputs, mut targets) = draw_table(600, 2, 0, WAVE);
    targets.iter_mut().step_by(3).enumerate().for_each(|(row, target)| *target = 1e3 * row as f64);
    let all =
        Dataset::regression(inputs, Array1::from(targets).insert_axis(Axis(1)).view()).unwrap();
    let rest = all.select(&Vec::from_iter((0..600).filter(|row| row % 3 > 0))).unwrap();
    let weighted = all.with_weights((0..600).map(|row| f64::from(row % 3 > 0)).collect()).unwrap();
    assert_eq!(
        size_and_reload(&weighted, Options::default()).1,
        size_and_reload(&rest, Options::default()).1
    );
}

#[test]
fn a_better_second_layer_is_selected_and_the_best_single_layer_is_reported() {
    let peak: Rule<f64> =
        |x, _| (-2.0 * (x[0] * x[0] + x[1] * x[1] + x[2] * x[2] + x[3] * x[3])).exp();
    let (train, test) = (build_regression(2000, 4, 0, peak), build_regression(2000, 4, 1, peak));
    let (sizing, two) = size_and_reload(&train, Options::default());
    let single = sizing.verification.unwrap().single_layer.unwrap();
    assert!(sizing.layers.depth() == 2 && two.error(&test).unwrap() < single.score.error);
    let (sizing, _) =
        size_and_reload(&train, Options { layers: Some(1), max_hidden: 24, ..Options::default() });
    assert!(sizing.layers.depth() == 1 && sizing.verification.unwrap().single_layer.is_none());
}

#[test]
fn steps_get_pieces_and_a_skewed_target_gets_a_log_link() {
    let stairs: Rule<f64> = |x, noise| {
        (4.0 * x[0]).floor().rem_euclid(2.0)
            + (3.0 * x[1]).floor().abs()
            + (4.0 * x[2]).floor().rem_euclid(3.0)
            + noise
    };
    let (_, model) = size_and_reload(
        &build_regression(2000, 3, 0, stairs),
        Options { max_hidden: 8, ..Options::default() },
    );
    assert!(
        model.network().inputs() > 3
            && model.error(&build_regression(2000, 3, 1, stairs)).unwrap() < 0.75
    );
    let growth: Rule<f64> = |x, noise| (2.0 * x[0] + x[1] - x[2]).exp() * (1.0 + 0.2 * noise);
    let (sizing, model) = size_and_reload(&build_regression(600, 3, 0, growth), Options::default());
    assert!(model.encoder().links() == [Link::Log] && sizing.hidden <= 2, "{}", sizing.reason);
    // The few largest rows dominate the RMSE, so in some draws their noise selects more neurons.
    let is_log_linear = |&seed: &u64| {
        let (sizing, model) =
            size_and_reload(&build_regression(600, 3, seed, growth), Options::default());
        model.encoder().links() == [Link::Log] && sizing.hidden == 1
    };
    assert!((0..60).filter(is_log_linear).count() >= 48);
}

#[test]
fn a_smooth_function_meets_a_tight_maximum_on_fresh_points() {
    let smooth: Rule<f64> = |x, _| (x[0] + x[1]).cos() * (1.5 + x[2]);
    let (train, test) =
        (build_regression(2000, 3, 0, smooth), build_regression(2000, 3, 1, smooth));
    let (sizing, model) =
        size_and_reload(&train, Options { max_error_share: Some(0.003), ..Options::default() });
    let verification = sizing.verification.unwrap();
    assert!((verification.max_error.unwrap() / verification.constant.error - 0.003).abs() < 1e-4);
    assert!(verification.reached == Some(true) && sizing.hidden <= 32, "{}", sizing.reason);
    assert!(model.error(&test).ok() <= verification.max_error);
}

#[test]
fn a_large_table_is_confirmed_on_more_rows_than_the_first_sample() {
    let (sizing, _) = size_and_reload(&build_regression(30_000, 2, 0, WAVE), Options::default());
    assert_eq!(sizing.verification.unwrap().rows, 30_000);
}

#[test]
fn a_byte_budget_is_kept_and_its_cost_is_given() {
    let train = build_regression(1000, 4, 0, WAVE);
    let (unlimited, _) = size_and_reload(&train, Options::default());
    let size_with_saving = |saving: usize| {
        let max_bytes = unlimited.bytes.unwrap() - saving;
        let (sizing, model) =
            size_and_reload(&train, Options { max_bytes: Some(max_bytes), ..Options::default() });
        let exporter = neurosize_export::Exporter::new(&model).unwrap();
        let footprint =
            exporter.estimate_footprint(neurosize_export::Arithmetic::Float, Default::default());
        assert!(footprint.unwrap().flash_bytes <= max_bytes);
        assert_eq!(sizing.verification.unwrap().unlimited.unwrap().hidden, unlimited.hidden);
        sizing.weights
    };
    // Unbounded inputs need less code, so a small saving may cost no weights.
    size_with_saving(24);
    assert!(size_with_saving(100) < unlimited.weights);
    let too_few = size(&train, &Options { max_bytes: Some(8), ..Options::default() }, &|_, _| true);
    assert!(matches!(too_few, Err(Error::TooFewBytes { max_bytes: 8, .. })));
}

#[test]
fn balancing_applies_to_a_method_that_tests_nothing() {
    let (train, test) =
        (build_classification(2000, 2, 0, RARE), build_classification(2000, 2, 1, RARE));
    let predicted_rare = |balanced| {
        let options =
            Options { method: Method::Fuzzy, always_fit: true, balanced, ..Options::default() };
        size_and_reload(&train, options)
            .1
            .predict_values(test.values())
            .unwrap()
            .labels
            .unwrap()
            .iter()
            .sum::<usize>()
    };
    assert!(predicted_rare(false) < 20 && predicted_rare(true) > 300);
}

#[test]
fn a_rare_class_that_is_well_ranked_is_skill() {
    let (train, test) =
        (build_classification(3000, 2, 0, RARE), build_classification(20_000, 2, 1, RARE));
    let (sizing, model) =
        size_and_reload(&train, Options { measure: Some(Measure::Auc), ..Options::default() });
    assert_ne!(sizing.verification.unwrap().verdict, Verdict::NoSkill);
    let scores =
        model.predict_values(model.select_features(test.values()).unwrap().view()).unwrap().outputs;
    let [common, rare] = &test.class_rows()[..] else { panic!("not two classes") };
    let misranked = |&row: &usize| {
        common.iter().filter(|&&other| scores[[other, 1]] > scores[[row, 1]]).count()
    };
    let expected =
        rare.iter().map(misranked).sum::<usize>() as f64 / (common.len() * rare.len()) as f64;
    assert!((sizing.error.unwrap() - expected).abs() < 3.0 * sizing.std_error.unwrap());
}

#[test]
fn rows_count_for_their_weights() {
    // Half of the rows follow the opposite rule, and count for nothing.
    let (inputs, mut labels) = draw_table(800, 2, 0, DISC);
    labels.iter_mut().step_by(2).for_each(|label| *label = !*label);
    let weights = (0..800).map(|row| f64::from(row % 2)).collect();
    let train = Dataset::classification(inputs, &labels).unwrap().with_weights(weights).unwrap();
    let (sizing, model) = size_and_reload(&train, Options::default());
    assert!(
        sizing.error.unwrap() < 0.2
            && model.error(&build_classification(2000, 2, 1, DISC)).unwrap() < 0.2
    );
}

#[test]
fn each_of_several_targets_is_scored_in_its_own_scale() {
    let (inputs, small) = draw_table(800, 2, 0, WAVE);
    let large = inputs.column(1).to_owned() * 1e6;
    let targets = ndarray::stack![Axis(1), Array1::from(small), large];
    let (sizing, _) =
        size_and_reload(&Dataset::regression(inputs, targets.view()).unwrap(), Options::default());
    let verification = sizing.verification.unwrap();
    assert!(
        verification.is_relative
            && sizing.error.unwrap() < 0.15
            && verification.by_output[0].error < 0.14
    );
}

#[test]
fn a_named_trainer_and_activation_are_the_recipe() {
    let options = Options {
        trainer: Some(Trainer::Adam),
        activation: Some(Activation::Relu),
        ..Options::default()
    };
    let (sizing, model) = size_and_reload(&build_classification(600, 2, 0, DISC), options);
    let recipe = sizing.recipe.unwrap();
    assert_eq!(
        (Trainer::from(recipe.optimizer), model.network().activation()),
        (Trainer::Adam, Activation::Relu)
    );
    assert!(
        recipe.penalty.group_lasso == 0.0
            && recipe.penalty.weight_decay == recipe.penalty.output_decay
    );
    assert!(model.error(&build_classification(2000, 2, 1, DISC)).unwrap() < 0.16);
}

#[test]
fn a_setting_that_does_not_apply_is_refused() {
    let estimate = || Options { method: Method::Fuzzy, ..Options::default() };
    for options in [
        Options { start: Some(3), ..estimate() },
        Options { max_error: Some(0.1), ..estimate() },
        Options { balanced: true, ..estimate() },
        Options { threshold: 0.05, ..Options::default() },
        Options { method: Method::Bastian, layers: Some(2), ..Options::default() },
    ] {
        assert!(matches!(options.check(), Err(Error::DoesNotApply { .. })), "{options:?}");
    }
    for options in [
        Options { balanced: true, ..Options::default() },
        Options { measure: Some(Measure::Auc), ..Options::default() },
    ] {
        assert!(size(&build_regression(20, 2, 0, WAVE), &options, &|_, _| true).is_err());
    }
}

#[test]
fn an_invalid_option_is_named_with_its_value() {
    let default = Options::default;
    for (options, expected) in [
        (Options { max_hidden: 0, ..default() }, "max_hidden must be at least 1, but is 0"),
        (Options { start: Some(300), ..default() }, "start=300 conflicts with max_hidden=256"),
        (
            Options { balanced: true, measure: Some(Measure::Auc), ..default() },
            "balanced=true conflicts with measure=auc",
        ),
        (
            Options { max_error_share: Some(0.07), measure: Some(Measure::LogLoss), ..default() },
            "max_error_share=7% conflicts with measure=log-loss",
        ),
        (
            Options { method: Method::Fuzzy, start: Some(3), ..default() },
            "start=3 has no effect with method=fuzzy",
        ),
    ] {
        let message = options.check().unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn a_truth_table_with_many_rows_is_learnt_and_not_treated_as_duplicates() {
    for bits in 1..=3 {
        let flags = draw_uniform(300, bits - 1, 0).mapv(|x| f64::from(x > 0.0));
        let parity = Vec::from_iter(flags.outer_iter().map(|row| row.sum() % 2.0 == 1.0));
        let data = Dataset::classification(flags, &parity).unwrap();
        let (sizing, model) = size_and_reload(&data, Options::default());
        assert_eq!((sizing.error, model.error(&data).unwrap()), (Some(0.0), 0.0), "{bits} bits");
    }
}
