//! The baselines, the refit and the evidence are true to the rows that the network had.

mod support;

use neurosize_sizing::dataset::{Column, Table};
use neurosize_sizing::mlp::{Activation, Link};
use neurosize_sizing::{Folding, InputKind, Measure, Options, TrainingLoss, Verdict};
use support::*;

#[test]
fn a_category_that_first_appears_after_every_training_fold_is_learnt() {
    let build_table = |rows: std::ops::Range<usize>| {
        let [x, noise] = draw_normal(rows.end, 0);
        let get_kind =
            |row: usize| if row >= 1880 && row.is_multiple_of(2) { 2 } else { row % 3 % 2 };
        Table::new(vec![
            Column::from_dates("when", rows.clone().map(|row| 15_000.0 + row as f64)),
            Column::from_text("kind", rows.clone().map(|row| ["a", "b", "c"][get_kind(row)])),
            Column::from_numbers("x", rows.clone().map(|row| x[row])),
            Column::from_numbers(
                "y",
                rows.map(|row| x[row] + [0.0, 2.0, -1.5][get_kind(row)] + 0.2 * noise[row]),
            ),
        ])
        .unwrap()
    };
    let sizing = size_table(&build_table(0..2000), Options::default());
    assert!(score_table(&sizing, &build_table(2000..2400)).error < 0.23, "{}", sizing.reason);
}

#[test]
fn under_the_mean_absolute_error_the_constant_is_the_median_and_the_network_beats_it() {
    let build_table = |seed| {
        let [a, b, chance, amount] = draw_normal(1500, seed);
        let get_cost = |row: usize| {
            f64::from(chance[row] + 0.5 * a[row] > -0.3) * (4.0 + 0.6 * b[row] + amount[row]).exp()
        };
        let costs = Vec::from_iter((0..1500).map(get_cost));
        let columns = [("a", a), ("b", b), ("cost", costs.clone())];
        (
            Table::new(columns.map(|(name, values)| Column::from_numbers(name, values)).into())
                .unwrap(),
            costs,
        )
    };
    let (table, mut costs) = build_table(0);
    costs.sort_by(f64::total_cmp);
    let median_error = costs.iter().map(|cost| (cost - costs[750]).abs()).sum::<f64>() / 1500.0;
    let sizing = size_table(&table, Options { measure: Some(Measure::Mae), ..Options::default() });
    let constant = sizing.verification.as_ref().unwrap().constant.error;
    assert!((constant / median_error - 1.0).abs() < 0.005, "{constant} for {median_error}");
    assert!(sizing.error.unwrap() < constant, "{}", sizing.reason);
    assert_ne!(sizing.verification.unwrap().verdict, Verdict::NoSkill);
    assert_eq!(sizing.recipe.unwrap().losses, [TrainingLoss::Absolute]);
}

#[test]
fn the_constant_does_not_know_a_later_level_shift() {
    let [x, noise] = draw_normal(1000, 0);
    let y = build_column("y", 1000, |row| {
        x[row] + 0.1 * noise[row] + if row >= 950 { 10.0 } else { 0.0 }
    });
    let table = Table::new(vec![Column::from_numbers("x", x), y]).unwrap();
    let verification =
        size_table(&table, Options { folding: Folding::Blocks, ..Options::default() })
            .verification
            .unwrap();
    // No fold trains on a shifted row, so the constant is about 0.
    let shifted_fraction = 6.0 * 50.0 / verification.held_out as f64;
    let expected = (1.0 + 100.0 * shifted_fraction).sqrt();
    assert!(
        (verification.constant.error / expected - 1.0).abs() < 0.03,
        "{:?}",
        verification.constant
    );
}

#[test]
fn hidden_neurons_do_not_help_on_a_large_linear_table() {
    let columns: [_; 61] = draw_normal(14_000, 0);
    let y = build_column("y", 14_000, |row| {
        columns[1..].iter().map(|x| x[row]).sum::<f64>() + 5.0 * columns[0][row]
    });
    let inputs = columns[1..]
        .iter()
        .enumerate()
        .map(|(index, x)| Column::from_numbers(format!("x{index}"), x.clone()));
    let options = Options { activation: Some(Activation::Tanh), ..Options::default() };
    let sizing = size_table(&Table::new(inputs.chain([y]).collect()).unwrap(), options);
    assert_eq!(sizing.verification.unwrap().verdict, Verdict::LinearIsEnough);
}

#[test]
fn a_threshold_with_a_rare_class_needs_one_neuron_with_every_seed() {
    let [a, b, c] = draw_normal(2000, 0);
    let class = Column::from_text("y", a.iter().map(|&a| if a > 2.33 { "rare" } else { "common" }));
    let columns =
        [("a", a), ("b", b), ("c", c)].map(|(name, values)| Column::from_numbers(name, values));
    let table = Table::new(columns.into_iter().chain([class]).collect()).unwrap();
    for seed in 0..10 {
        assert_eq!(
            size_table(&table, Options { seed, ..Options::default() }).hidden,
            1,
            "seed {seed}"
        );
    }
}

#[test]
fn the_ranges_of_different_seeds_hold_each_others_sizes() {
    let [a, b, c, noise] = draw_normal(500, 0);
    let y = build_column("y", 500, |row| (1.5 * a[row]).sin() + b[row] * c[row] + 0.5 * noise[row]);
    let columns =
        [("a", a), ("b", b), ("c", c)].map(|(name, values)| Column::from_numbers(name, values));
    let table = Table::new(columns.into_iter().chain([y]).collect()).unwrap();
    let results = Vec::from_iter(
        (0..10).map(|seed| size_table(&table, Options { seed, ..Options::default() })),
    );
    let count_covered = |[low, high]: [usize; 2]| {
        results.iter().filter(|other| (low..=high).contains(&other.hidden)).count()
    };
    assert!(results.iter().map(|sizing| count_covered(sizing.hidden_range)).sum::<usize>() >= 91);
}

#[test]
fn the_recipe_names_the_link_the_loss_and_the_encoding() {
    let [a, b, noise] = draw_normal(600, 0);
    let table = Table::new(vec![
        build_column("a", 600, |row| a[row].exp()),
        build_column("b", 600, |row| b[row]),
        build_column("y", 600, |row| (0.7 * a[row] + 0.5 * b[row] + 0.02 * noise[row]).exp()),
    ]);
    let recipe = size_table(&table.unwrap(), Options::default()).recipe.unwrap();
    assert_eq!((recipe.links, recipe.losses), (vec![Link::Log], vec![TrainingLoss::Poisson]));
    assert_eq!(recipe.encoding[&InputKind::Logarithm], ["a"]);
}
