//! Each kind of candidate wins on the data that it exists for.

mod support;

use ndarray::{Array2, Axis, stack};
use neurosize_sizing::dataset::{Column, Dataset, Table};
use neurosize_sizing::{InputKind, Options, Sizing, size};
use support::*;

/// Noise-free rows of a smooth target, a linear one and a positive one of another scale.
fn generate_simulation(row_count: usize, seed: u64) -> Dataset<'static> {
    let [a, b, c] = draw_normal(row_count, seed).map(|values| ndarray::arr1(&values).tanh());
    let targets =
        stack![Axis(1), (&a * 2.0 + &b).sin(), &a - &c * 3.0, (&b * &c * 3.0).exp() * 1e4];
    Dataset::regression(stack![Axis(1), a, b, c], targets.view()).unwrap()
}

fn size_dataset(data: &Dataset, options: Options) -> Sizing {
    size(data, &Options { papers_estimates: false, ..options }, &|_, _| true).unwrap()
}

fn predict_dataset(sizing: &Sizing, data: &Dataset) -> Array2<f64> {
    let model = reload_model(sizing);
    model.predict_values(model.select_features(data.values()).unwrap().view()).unwrap().outputs
}

#[test]
fn several_targets_are_each_predicted_as_if_sized_alone() {
    let (train, test) = (generate_simulation(60, 0), generate_simulation(200, 1));
    let together = size_dataset(&train, Options::default());
    let outputs = predict_dataset(&together, &test);
    let blocks = &together.recipe.as_ref().unwrap().blocks;
    assert_eq!(blocks.len(), 3);
    for (target, joint) in outputs.columns().into_iter().enumerate() {
        let [train, test] = [&train, &test].map(|data| data.select_target(target).unwrap());
        let alone = size_dataset(&train, Options::default());
        assert_eq!(blocks[target].layers, alone.layers);
        let differences = &joint - &predict_dataset(&alone, &test).column(0);
        assert!(differences.abs().iter().all(|&x| x < 1e-3 * joint.std(0.0)), "target {target}");
    }
    assert!(together.findings()[0].1.contains("Each target has its own neurons"));
}

#[test]
fn separate_targets_stay_within_max_hidden() {
    let options = Options { max_hidden: 4, ..Options::default() };
    assert!(size_dataset(&generate_simulation(60, 0), options).hidden <= 4);
}

#[test]
fn targets_that_are_one_function_keep_one_set_of_neurons() {
    let [a, b, noise @ ..] = draw_normal::<4>(400, 0).map(|values| ndarray::arr1(&values));
    let [first, second] = noise.map(|noise| (&a * 2.0 + &b).tanh() + noise * 0.2);
    let targets = stack![Axis(1), first, second];
    let data = Dataset::regression(stack![Axis(1), a, b], targets.view()).unwrap();
    let sizing = size_dataset(&data, Options::default());
    assert_eq!((sizing.hidden, sizing.recipe.unwrap().blocks.len()), (1, 0));
}

#[test]
fn thresholds_cost_a_few_weights() {
    let build_table = |seed| {
        let [a, b, c, noise] = draw_normal(1500, seed);
        let y = build_column("y", 1500, |row| {
            f64::from(a[row] > 0.37) - 2.0 * f64::from(b[row] < -0.81) + 0.1 * noise[row]
        });
        let inputs = [("a", a), ("b", b), ("c", c)];
        let inputs = inputs.map(|(name, values)| Column::from_numbers(name, values));
        Table::new(inputs.into_iter().chain([y]).collect()).unwrap()
    };
    let sizing = size_table(&build_table(0), Options::default());
    assert!(sizing.recipe.as_ref().unwrap().encoding.contains_key(&InputKind::Pieces));
    assert!(sizing.weights.unwrap() <= 12, "{:?}", sizing.weights);
    assert!(score_table(&sizing, &build_table(1)).error < 0.13);
}

#[test]
fn each_of_a_few_levels_has_its_own_effect() {
    let build_table = |seed| {
        let [x, noise] = draw_normal(600, seed);
        let get_level = |row: usize| (row * row + row / 7) % 13;
        let y = build_column("y", 600, |row| {
            (get_level(row) * 7 % 5) as f64 + x[row] + 0.1 * noise[row]
        });
        let level = build_column("level", 600, |row| get_level(row) as f64 + 0.5);
        Table::new(vec![level, Column::from_numbers("x", x), y]).unwrap()
    };
    let sizing = size_table(&build_table(0), Options::default());
    assert!(score_table(&sizing, &build_table(1)).error < 0.12, "{}", sizing.reason);
}
