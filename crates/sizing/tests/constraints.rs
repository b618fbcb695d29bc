//! The saved model meets every limit that the options state.

mod support;

use neurosize_export::{Exporter, Mcu};
use neurosize_sizing::dataset::{Column, Table};
use neurosize_sizing::mlp::{Activation, Trainer};
use neurosize_sizing::{Error, Options};
use proptest::option::of;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use support::*;

/// Two numbers, a skewed number and a timestamp that needs doubles. The target is numeric if
/// `class_count` is 0.
fn build_table(class_count: usize, seed: u64) -> Table {
    const ROW_COUNT: usize = 240;
    let [a, b, c, day, noise] = draw_normal(ROW_COUNT, seed);
    let signal =
        |row: usize| a[row].abs() + b[row] + 0.5 * c[row] + 0.5 * day[row] + 0.2 * noise[row];
    let find_class = |row: usize| ((signal(row) + 2.0) / 5.0 * class_count as f64) as usize;
    let target = match class_count {
        0 => build_column("y", ROW_COUNT, signal),
        _ => Column::from_text(
            "y",
            (0..ROW_COUNT).map(|row| format!("c{}", find_class(row).min(class_count - 1))),
        ),
    };
    let mut columns = vec![
        build_column("a", ROW_COUNT, |row| a[row]),
        build_column("b", ROW_COUNT, |row| b[row]),
    ];
    columns.push(build_column("c", ROW_COUNT, |row| (1.5 * c[row]).exp()));
    columns.push(Column::from_dates("birthday", day.iter().map(|day| 19_000.0 + day)));
    Table::new(columns.into_iter().chain([target]).collect()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_saved_model_meets_every_stated_constraint(
        (class_count, seed) in (prop_oneof![Just(0), Just(2), Just(10)], 0..1000u64),
        (max_hidden, layers) in (prop_oneof![2..12usize, Just(256)], of(1..=2usize)),
        (max_bytes, max_error_share) in (of(300..3500usize), of(0.05..0.7)),
        (mcu, fixed) in (proptest::sample::select(&[Mcu::CortexM4f, Mcu::CortexM4f, Mcu::Atmega328p]), proptest::bool::weighted(0.2)),
        activation in proptest::option::weighted(0.3, prop_oneof![Just(Activation::Relu), Just(Activation::Tanh)]),
        trainer in proptest::option::weighted(0.15, Just(Trainer::Lbfgs)),
        all_inputs in proptest::bool::weighted(0.3),
    ) {
        let table = build_table(class_count, seed);
        let mut options = Options { seed, max_hidden, layers, max_bytes, mcu, fixed, max_error_share, activation, trainer, all_inputs, ..Options::default() };
        // The size that a refusal names is one that can be met.
        if let Err(Error::TooFewBytes { max_bytes, min_bytes }) = try_size_table(&table, options.clone()) {
            prop_assert!(min_bytes > max_bytes);
            options.max_bytes = Some(min_bytes);
        }
        let sizing = size_table(&table, options.clone());
        let (model, verification) = (reload_model(&sizing), sizing.verification.as_ref().unwrap());
        let network = model.network();
        prop_assert!(network.hidden() <= max_hidden && sizing.hidden_range[1] <= max_hidden);
        prop_assert!((sizing.hidden_range[0]..=sizing.hidden_range[1]).contains(&network.hidden()));
        let footprint = Exporter::new(&model).unwrap().estimate_footprint(options.mcu.choose_arithmetic(options.fixed), options.mcu);
        prop_assert!(options.max_bytes.is_none_or(|limit| footprint.unwrap().flash_bytes <= limit));
        prop_assert!(layers.is_none_or(|depth| depth == network.layers().depth()));
        prop_assert!(activation.is_none_or(|activation| activation == network.activation()));
        prop_assert!(!all_inputs || model.schema().features.len() == 4);
        prop_assert_eq!(verification.reached.is_some(), max_error_share.is_some());
        prop_assert!(verification.reached != Some(true) || sizing.error <= verification.max_error);
    }
}
