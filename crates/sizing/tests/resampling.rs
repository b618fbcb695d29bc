//! The reported error against the real one, on generated tables whose rows depend on each other.

use ndarray_rand::rand::{Rng, SeedableRng};
use ndarray_rand::rand_distr::StandardNormal;
use neurosize_sizing::dataset::{Column, Dataset, Roles, Table};
use neurosize_sizing::mlp::Model;
use neurosize_sizing::{
    Evaluation, EvaluationOptions, Folding, Measure, Options, Resampling, Sizing, Verdict,
    evaluate, size,
};
use rand_chacha::ChaCha8Rng;

fn draw_noise(count: usize, seed: u64) -> Vec<f64> {
    ChaCha8Rng::seed_from_u64(seed).sample_iter(StandardNormal).take(count).collect()
}

fn size_with_folding(table: &Table, folding: Folding) -> Sizing {
    let data = Dataset::from_table(table, &Roles::default()).unwrap().0;
    let mut options = Options::default();
    (options.folding, options.max_hidden) = (folding, 32);
    size(&data, &options, &|_, _| true).unwrap()
}

fn get_model(sizing: &Sizing) -> &Model {
    sizing.model.as_ref().unwrap()
}

fn evaluate_model(sizing: &Sizing, table: &Table) -> Evaluation {
    evaluate(get_model(sizing), table, &EvaluationOptions::default()).unwrap().0
}

/// The real error on `new` rows over the reported one.
fn compute_error_ratio(sizing: &Sizing, new: &Table) -> f64 {
    evaluate_model(sizing, new).score.error / sizing.error.unwrap()
}

fn assert_error_is_accurate(sizing: &Sizing, new: &Table) {
    let ratio = compute_error_ratio(sizing, new);
    assert!((0.6..1.3).contains(&ratio), "the real error is {ratio} times the reported one");
}

fn uses_column(sizing: &Sizing, column: &str) -> bool {
    get_model(sizing).schema().features.iter().any(|feature| feature.name == column)
}

/// Six adjacent near duplicates of each customer, who has a random effect that no input holds.
fn build_snapshots(customers: usize, seed: u64, has_id: bool) -> Table {
    let repeated = |stream: u64| {
        let (own, jitter) =
            (draw_noise(customers, seed + stream), draw_noise(6 * customers, seed + stream + 50));
        Vec::from_iter((0..6 * customers).map(|row| own[row / 6] + 0.02 * jitter[row]))
    };
    let mut columns = Vec::from_iter(
        (0..6).map(|index| Column::from_numbers(format!("x{index}"), repeated(index))),
    );
    let ids = (0..6 * customers).map(|row| (row / 6) as f64);
    columns.extend(has_id.then(|| Column::from_numbers("customer", ids)));
    let spending = repeated(0).into_iter().zip(repeated(9)).map(|(known, effect)| known + effect);
    columns.push(Column::from_numbers("spending", spending));
    Table::new(columns).unwrap()
}

#[test]
fn snapshots_are_tested_on_other_customers() {
    let (known, new) = (build_snapshots(100, 0, true), build_snapshots(500, 100, true));
    let sizing = size_with_folding(&known, Folding::Auto);
    assert!(matches!(sizing.resampling, Some(Resampling::Grouped { groups: 100, .. })));
    assert!(!uses_column(&sizing, "customer"));
    assert_error_is_accurate(&sizing, &new);
    assert_eq!(evaluate_model(&sizing, &new).units, 500);
    assert!(compute_error_ratio(&size_with_folding(&known, Folding::Shuffle), &new) > 2.0);
}

#[test]
fn snapshots_without_an_id_get_both_errors() {
    let sizing = size_with_folding(&build_snapshots(100, 0, false), Folding::Auto);
    assert_error_is_accurate(&sizing, &build_snapshots(500, 100, false));
    let rival = sizing.verification.unwrap().rival.unwrap();
    assert_eq!(rival.resampling, Resampling::Stratified { copies: 0 });
}

#[test]
fn scattered_near_duplicates_of_random_labels_show_no_skill() {
    let jitter = |seed| {
        let pairs = draw_noise(150, seed).repeat(5).into_iter().zip(draw_noise(750, seed + 50));
        pairs.map(|(original, noise)| original + 0.02 * noise)
    };
    let mut columns = Vec::from_iter(
        (0..8).map(|index| Column::from_numbers(format!("x{index}"), jitter(index))),
    );
    let labels = draw_noise(150, 9).repeat(5).into_iter().map(|y| if y > 0.0 { "a" } else { "b" });
    columns.push(Column::from_text("y", labels));
    let sizing = size_with_folding(&Table::new(columns).unwrap(), Folding::Auto);
    assert_eq!(sizing.resampling, Some(Resampling::Stratified { copies: 600 }));
    assert!(sizing.error.unwrap() > 0.35, "{}", sizing.reason);
}

#[test]
fn a_timestamp_is_no_input_under_grouped_folds() {
    let seconds = (0..600).map(|row| 1.7e9 + 61.0 * f64::from(row));
    let spending =
        draw_noise(600, 0).into_iter().enumerate().map(|(row, x)| x + row as f64 / 600.0);
    let table = Table::new(vec![
        Column::from_numbers("x", draw_noise(600, 0)),
        Column::from_numbers("timestamp", seconds),
        Column::from_numbers("shop", (0..600).map(|row| f64::from(row % 50))),
        Column::from_numbers("spending", spending),
    ]);
    let sizing = size_with_folding(&table.unwrap(), Folding::Group("shop".into()));
    assert!(uses_column(&sizing, "x") && !uses_column(&sizing, "timestamp"));
}

#[test]
fn duplicates_of_random_labels_show_no_skill() {
    let fourfold = |seed| draw_noise(60, seed).repeat(4);
    let mut columns = Vec::from_iter(
        (0..4).map(|index| Column::from_numbers(format!("x{index}"), fourfold(index))),
    );
    columns
        .push(Column::from_text("y", fourfold(9).iter().map(|&y| if y > 0.0 { "a" } else { "b" })));
    let sizing = size_with_folding(&Table::new(columns).unwrap(), Folding::Auto);
    assert_eq!(sizing.resampling, Some(Resampling::Stratified { copies: 180 }));
    assert_eq!(sizing.verification.unwrap().verdict, Verdict::NoSkill);
}

/// These `days` of a log whose sensors and whose unexplained part all change slowly.
fn build_sensor_log(days: std::ops::Range<usize>) -> Table {
    let draw_series = |seed| {
        let step = |level: &mut f64, shock: f64| {
            *level = 0.9 * *level + shock;
            Some(*level)
        };
        Vec::from_iter(draw_noise(days.end, seed).into_iter().scan(0.0, step).skip(days.start))
    };
    let mut columns = Vec::from_iter(
        (0..5).map(|index| Column::from_numbers(format!("x{index}"), draw_series(index))),
    );
    columns.push(Column::from_dates("date", days.clone().map(|day| (10_000 + day) as f64)));
    columns.push(Column::from_numbers(
        "y",
        draw_series(0).iter().zip(draw_series(9)).map(|(a, b)| a + b),
    ));
    Table::new(columns).unwrap()
}

#[test]
fn a_sensor_log_is_tested_on_later_days() {
    let sizing = size_with_folding(&build_sensor_log(0..800), Folding::Auto);
    assert_eq!(sizing.resampling, Some(Resampling::Forward { column: Some("date".into()) }));
    assert_error_is_accurate(&sizing, &build_sensor_log(800..2400));
}

#[test]
fn evaluation_counts_unseen_classes_as_misses_and_skips_rows_without_a_target() {
    let table = |x: Vec<f64>, y: Vec<&str>| {
        let weights =
            Column::from_numbers("w", y.iter().map(|&y| if y == "odd" { 7.0 } else { 1.0 }));
        Table::new(vec![Column::from_numbers("x", x), weights, Column::from_text("y", y)]).unwrap()
    };
    let x = draw_noise(100, 0);
    let y = x.iter().map(|&x| if x > 0.0 { "high" } else { "low" }).collect();
    let sizing = size_with_folding(&table(x, y), Folding::Auto);
    let new = table(vec![2.0, -2.0, 1.5, 1.8, 1.0], vec!["high", "low", "low", "odd", ""]);

    let evaluation = evaluate_model(&sizing, &new);
    assert_eq!((evaluation.rows, evaluation.skipped, evaluation.score.error), (4, 1, 0.5));
    assert!((evaluation.score.std_error - (0.25_f64 / 3.0).sqrt()).abs() < 1e-12);
    let classes = evaluation.classes.iter().map(|class| {
        (class.name.as_str(), class.score.error, class.mistaken_for.as_deref(), class.is_unseen)
    });
    assert_eq!(
        Vec::from_iter(classes),
        [
            ("high", 0.0, None, false),
            ("low", 0.5, Some("high"), false),
            ("odd", 1.0, Some("high"), true)
        ]
    );

    let compute_error = |measure, weight: Option<&str>| {
        let options =
            EvaluationOptions { measure, weight: weight.map(String::from), ..Default::default() };
        evaluate(get_model(&sizing), &new, &options).map(|(evaluation, _)| evaluation.score.error)
    };
    assert!((compute_error(None, Some("w")).unwrap() - 0.8).abs() < 1e-12);
    assert!(compute_error(Some(Measure::LogLoss), None).unwrap().is_finite());
    assert!(compute_error(Some(Measure::Rmse), None).is_err());
}
