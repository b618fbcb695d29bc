//! Lines extrapolate, bounds hold, and extreme values that are real stay in the data.

mod support;

use neurosize_sizing::dataset::{Column, Table};
use neurosize_sizing::mlp::{Activation, Link};
use neurosize_sizing::{Note, Options, Verdict};
use support::*;

/// A table of the inputs `a` and `b` and the target `y`, from three standard normal values a row.
fn build_table(
    row_count: usize,
    seed: u64,
    build_row: impl Fn(usize, [f64; 3]) -> [f64; 3],
) -> Table {
    let normal: [_; 3] = draw_normal(row_count, seed);
    let rows =
        Vec::from_iter((0..row_count).map(|row| build_row(row, normal.each_ref().map(|x| x[row]))));
    let columns = ["a", "b", "y"].into_iter().enumerate();
    Table::new(
        columns
            .map(|(index, name)| build_column(name, row_count, |row| rows[row][index]))
            .collect(),
    )
    .unwrap()
}

#[test]
fn a_linear_model_is_linear_far_outside_the_training_range() {
    for seed in 0..5 {
        let table = build_table(300, seed, |_, [a, b, noise]| {
            [10.0 + a, 5.0 + b, 25.0 + 2.0 * a + b + 0.2 * noise]
        });
        let sizing = size_table(&table, Options::default());
        let far = build_table(2, 0, |row, _| [[60.0, -40.0][row], 5.0, 0.0]);
        let predictions = predict_table(&sizing, &far);
        assert!(
            (predictions[0] - 125.0).abs() < 2.5 && (predictions[1] + 75.0).abs() < 2.5,
            "seed {seed}: {predictions:?}"
        );
    }
}

#[test]
fn a_trend_continues() {
    let build_year = |year: usize| {
        let [temperature, noise] = draw_normal(365, year as u64);
        let get_day = |row: usize| (365 * year + row) as f64;
        Table::new(vec![
            Column::from_dates("date", (0..365).map(|row| 19_000.0 + get_day(row))),
            build_column("temperature", 365, |row| temperature[row]),
            build_column("sales", 365, |row| {
                100.0 + get_day(row) + 8.0 * temperature[row] + 3.0 * noise[row]
            }),
        ])
        .unwrap()
    };
    let sizing = size_table(&build_year(0), Options::default());
    assert_eq!(reload_model(&sizing).network().activation(), Activation::Identity);
    assert!(
        sizing.error.unwrap() < 3.6 && score_table(&sizing, &build_year(1)).error < 3.6,
        "{}",
        sizing.reason
    );
}

#[test]
fn a_line_in_a_heavy_tail_has_skill_and_survives_one_corrupt_cell() {
    let build_row =
        |[a, b, noise]: [f64; 3]| [(2.0 * a).exp(), b, 3.0 * (2.0 * a).exp() + 0.1 * noise];
    for corrupt_value in [None, Some(1e7)] {
        let table = build_table(800, 0, |row, normal| {
            let [a, b, y] = build_row(normal);
            [corrupt_value.filter(|_| row == 7).unwrap_or(a), b, y]
        });
        let sizing = size_table(&table, Options::default());
        assert_eq!(sizing.verification.as_ref().unwrap().verdict, Verdict::LinearIsEnough);
        assert_eq!(
            sizing.notes.iter().any(|note| matches!(note, Note::Outlier { .. })),
            corrupt_value.is_some()
        );
        let error =
            score_table(&sizing, &build_table(4000, 1, |_, normal| build_row(normal))).error;
        assert!(error < 0.11, "{corrupt_value:?}: {error}");
    }
}

#[test]
fn a_product_is_predicted_to_within_three_percent() {
    let build_row = |_, [a, b, noise]: [f64; 3]| {
        [1.5 * a + 9.0, 0.2 * b, 1.5 * a + 9.0 + 0.2 * b + 0.02 * noise].map(f64::exp)
    };
    let sizing = size_table(&build_table(800, 0, build_row), Options::default());
    let [a, b, _] = draw_normal(1000, 1);
    let predictions = predict_table(&sizing, &build_table(1000, 1, build_row));
    let is_close = |&row: &usize| {
        (predictions[row] / build_row(row, [a[row], b[row], 0.0])[2] - 1.0).abs() < 0.03
    };
    assert!((0..1000).filter(is_close).count() > 900, "{}", sizing.reason);
}

#[test]
fn predictions_respect_the_bounds_of_the_training_targets() {
    for upper in [1.0, f64::INFINITY] {
        let build_row = |_, [a, b, noise]: [f64; 3]| {
            [a, b, (0.4 + 0.4 * a - 0.3 * b + 0.05 * noise).clamp(0.0, upper)]
        };
        let sizing = size_table(&build_table(600, 0, build_row), Options::default());
        let far = build_table(500, 1, |_, [a, b, _]| [3.0 * a, 3.0 * b, 0.0]);
        assert!(predict_table(&sizing, &far).iter().all(|y| (0.0..=upper).contains(y)));
    }
}

#[test]
fn each_target_gets_its_own_link() {
    let [a, b, noise] = draw_normal(600, 0);
    let table = Table::new(vec![
        build_column("a", 600, |row| a[row].exp()),
        build_column("b", 600, |row| b[row]),
        build_column("sum", 600, |row| 2.0 * a[row].exp() + 0.02 * noise[row].abs()),
        build_column("growth", 600, |row| (b[row] + 0.01 * noise[row]).exp()),
    ]);
    let roles = neurosize_sizing::dataset::Roles {
        targets: vec!["sum".into(), "growth".into()],
        ..Default::default()
    };
    let (data, _) =
        neurosize_sizing::dataset::Dataset::from_table(&table.unwrap(), &roles).unwrap();
    let sizing = neurosize_sizing::size(&data, &Options::default(), &|_, _| true).unwrap();
    assert_eq!(sizing.recipe.unwrap().links, [Link::Identity, Link::Log], "{}", sizing.reason);
}

#[test]
fn values_near_an_isolated_state_predict_alike() {
    let table = build_table(400, 0, |row, [a, b, noise]| match row % 4 {
        0 => [0.0, b, 0.1 * noise],
        _ => [1450.0 + 20.0 * a, b, 15.0 + a + 0.1 * noise],
    });
    let near_zero = build_table(3, 0, |row, _| [[0.0, 0.1, 3.0][row], 0.0, 0.0]);
    let predictions = predict_table(&size_table(&table, Options::default()), &near_zero);
    assert!(predictions.iter().all(|y| y.abs() < 0.2), "{predictions:?}");
}

#[test]
fn a_class_that_reads_off_the_scale_is_found() {
    let build_table = |seed| {
        let [a, b] = draw_normal(3000, seed);
        let is_fault = |row: usize| row % 500 == 7;
        Table::new(vec![
            build_column("a", 3000, |row| if is_fault(row) { 9999.0 } else { a[row] }),
            Column::from_numbers("b", b),
            Column::from_text("y", (0..3000).map(|row| if is_fault(row) { "fault" } else { "ok" })),
        ])
        .unwrap()
    };
    let sizing = size_table(&build_table(0), Options::default());
    assert_eq!((sizing.rows, score_table(&sizing, &build_table(1)).error), (3000, 0.0));
}

#[test]
fn a_log_normal_noise_column_is_dropped() {
    for seed in 0..10 {
        let table = build_table(600, seed, |_, [a, b, noise]| {
            [a, (1.5 * b).exp(), (1.5 * a).sin() + 0.05 * noise]
        });
        assert_eq!(size_table(&table, Options::default()).unused_columns(), ["b"], "seed {seed}");
    }
}
