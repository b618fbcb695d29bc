//! Changes to a table that carry no information leave the test error within noise.

mod support;

use neurosize_sizing::Options;
use neurosize_sizing::dataset::{Column, Table};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use support::*;

/// Each maps a standard normal value to a noise column's distribution.
const NOISE_DISTRIBUTIONS: [fn(f64) -> f64; 7] = [
    |x| x,
    |x| (2.0 * x).exp(),
    |x| x.tan(),
    |x| f64::from(x > 1.5),
    |x| x.max(0.0).powi(3),
    |x| if x < -1.0 { -9999.0 } else { x },
    |x| if x < 0.0 { f64::NAN } else { 1.7e9 + 1e7 * x },
];

/// How one table is written.
#[derive(Debug, Clone)]
struct Presentation {
    names: Vec<&'static str>,
    order: Vec<usize>,
    /// Each input's factor and offset.
    units: Vec<(f64, f64)>,
    target_factor: f64,
    labels: Vec<&'static str>,
    noise_index: Option<usize>,
}

fn build_table(
    presentation: &Presentation,
    is_classification: bool,
    row_count: usize,
    seed: u64,
) -> Table {
    let Presentation { names, order, units, target_factor, labels, noise_index } = presentation;
    let columns: [_; 5] = draw_normal(row_count, seed);
    let [a, b, c, noise, extra] = &columns;
    let get_signal = |row: usize| (1.5 * a[row]).sin() + 0.5 * b[row] * c[row] + 0.3 * noise[row];
    let build_input = |&index: &usize| {
        build_column(names[index], row_count, |row| {
            columns[index][row] * units[index].0 + units[index].1
        })
    };
    let mut table = Vec::from_iter(order.iter().map(build_input));
    table.extend(noise_index.map(|index| {
        build_column(names[3], row_count, |row| NOISE_DISTRIBUTIONS[index](extra[row]))
    }));
    let get_label = |row: usize| {
        labels[usize::from(get_signal(row) > -0.5) + usize::from(get_signal(row) > 0.5)]
    };
    table.push(match is_classification {
        true => Column::from_text("y", (0..row_count).map(get_label)),
        false => build_column("y", row_count, |row| get_signal(row) * target_factor),
    });
    Table::new(table).unwrap()
}

/// The error on 4,000 new rows, in the original units.
fn measure_test_error(presentation: &Presentation, is_classification: bool, seed: u64) -> f64 {
    let sizing =
        size_table(&build_table(presentation, is_classification, 800, seed), Options::default());
    let error =
        score_table(&sizing, &build_table(presentation, is_classification, 4000, !seed)).error;
    if is_classification { error } else { error / presentation.target_factor.abs() }
}

fn generate_presentation() -> impl Strategy<Value = Presentation> {
    let names = vec!["pupil", "id", "time", "patient_no", "year", "store", "class", "x 1", "größe"];
    let factor = || {
        (-6..=6, prop_oneof![Just(-1.0), Just(1.0)])
            .prop_map(|(exponent, sign)| sign * 10f64.powi(exponent))
    };
    let unit = (factor(), prop_oneof![Just(0.0), Just(6.0), Just(273.15)])
        .prop_map(|(factor, offset)| (factor, offset * factor));
    let permutations = (
        Just(names).prop_shuffle(),
        Just(vec![0, 1, 2]).prop_shuffle(),
        Just(vec!["Zero", "b", "10"]).prop_shuffle(),
    );
    (permutations, proptest::collection::vec(unit, 3), factor(), 0..NOISE_DISTRIBUTIONS.len())
        .prop_map(|((names, order, labels), units, target_factor, noise_index)| Presentation {
            names,
            order,
            units,
            target_factor,
            labels,
            noise_index: Some(noise_index),
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn names_order_units_labels_and_a_noise_column_leave_the_test_error_within_noise(
        presentation in generate_presentation(),
        is_classification: bool,
        seed in 0..1000u64,
    ) {
        let plain = Presentation { names: vec!["a", "b", "c"], order: vec![0, 1, 2], units: vec![(1.0, 0.0); 3], target_factor: 1.0, labels: vec!["low", "middle", "high"], noise_index: None };
        let [expected, actual] = [&plain, &presentation].map(|each| measure_test_error(each, is_classification, seed));
        // On 800 rows, two standard errors of the error rate or the RMSE are about a tenth of it.
        prop_assert!((actual / expected - 1.0).abs() < 0.1, "{actual} for {expected}");
    }
}
