//! Each kind of dependence against the table that most resembles it, and what folds promise.

mod near_duplicates;
mod table_builder;

use std::collections::HashSet;

use ndarray::{Array2, Axis};
use ndarray_rand::rand::seq::SliceRandom;
use ndarray_rand::rand::{Rng, SeedableRng};
use ndarray_rand::rand_distr::StandardNormal;
use rand_chacha::ChaCha8Rng;

use self::table_builder::TableBuilder;
use super::*;
use crate::dataset::{Feature, Kind, Schema, Target, Targets};

const ROW_COUNT: usize = 600;
const SEEDS: std::ops::Range<u64> = 0..10;
const SHUFFLED: Resampling = Resampling::Stratified { copies: 0 };

fn build_category_kind(count: usize) -> Kind {
    Kind::Category { categories: (0..count).map(|code| format!("k{code}")).collect() }
}

fn generate_column(step: impl Fn(usize) -> usize) -> Vec<f64> {
    (0..ROW_COUNT).map(|row| step(row) as f64).collect()
}

fn detect_plan(data: &Dataset) -> FoldPlan {
    FoldPlan::new(data, &Folding::Auto, 0).unwrap()
}

fn build_forward_resampling(column: &str) -> Resampling {
    Resampling::Forward { column: Some(column.into()) }
}

fn sort_rows(data: &Dataset, keys: &[f64]) -> Dataset<'static> {
    let mut rows = Vec::from_iter(0..data.rows());
    rows.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    data.select(&rows).unwrap()
}

fn build_independent_table(seed: u64) -> TableBuilder {
    let mut builder = TableBuilder::new(seed);
    builder.add_inputs(TableBuilder::draw_noise);
    builder
}

fn assert_independent(data: &Dataset) {
    let plan = detect_plan(data);
    assert_eq!((plan.resampling, plan.notes), (SHUFFLED, vec![]));
}

/// Asserts that no fold has one of `labels` on both sides, and that each row is tested once.
fn assert_disjoint_groups(plan: &FoldPlan, data: &Dataset, labels: &[f64]) {
    let folds = plan.split_rows(data, &Vec::from_iter(0..data.rows()), 5, 1).unwrap();
    let collect_labels =
        |rows: &[usize]| HashSet::<u64>::from_iter(rows.iter().map(|&r| labels[r].to_bits()));
    assert!(
        folds
            .iter()
            .all(|fold| collect_labels(&fold.train).is_disjoint(&collect_labels(&fold.test)))
    );
    let mut tested = Vec::from_iter(folds.iter().flat_map(|fold| fold.test.clone()));
    tested.sort_unstable();
    assert_eq!((folds.len(), tested), (5, Vec::from_iter(0..data.rows())));
}

#[test]
fn duplicates_share_a_fold_unless_rows_repeat_by_chance() {
    for seed in SEEDS {
        let rows = Vec::from_iter((0..ROW_COUNT).chain(0..200));
        let data = build_independent_table(seed).build().select(&rows).unwrap();
        let plan = detect_plan(&data);
        assert_eq!(plan.resampling, Resampling::Stratified { copies: 200 });
        assert_disjoint_groups(&plan, &data, &data.values().column(0).to_vec());

        let mut builder = TableBuilder::new(seed);
        for flag in 0..8 {
            let values = builder.draw_codes(2);
            builder.add_column(&format!("flag{flag}"), Kind::Number, values);
        }
        assert_independent(&builder.build());
        // With the same numeric target too, a repeat is a duplicate after all.
        let duplicated = detect_plan(&builder.build().select(&rows).unwrap());
        assert_eq!(duplicated.resampling, Resampling::Stratified { copies: 200 });
    }
}

#[test]
fn an_entity_is_detected_by_values_or_by_name() {
    for seed in SEEDS {
        for (name, kind, is_similar) in [
            ("q", Kind::Number, true),
            ("q", build_category_kind(100), true),
            ("PatientNo", Kind::Number, false),
        ] {
            let mut builder = TableBuilder::new(seed);
            let entities = builder.draw_codes(100);
            builder.add_inputs(|builder| {
                if is_similar {
                    builder.draw_group_effects(&entities)
                } else {
                    builder.draw_noise()
                }
            });
            builder.add_column(name, kind, entities.clone());
            let (data, plan) = (builder.build(), detect_plan(&builder.build()));
            assert_eq!(plan.excluded_features, [4]);
            assert_disjoint_groups(&plan, &data, &entities);

            let sample = plan.sample_rows(&data, 300, seed);
            let units = plan.assign_units(&sample);
            let pairs =
                HashSet::<_>::from_iter(sample.iter().map(|&r| entities[r] as usize).zip(&units));
            assert_eq!(pairs.len(), HashSet::<_>::from_iter(&units).len());
        }
    }
}

#[test]
fn an_uneven_entity_is_found_and_its_other_names_are_no_inputs() {
    for seed in SEEDS {
        let mut builder = TableBuilder::new(seed);
        let entities =
            Vec::from_iter(builder.draw_codes(1000).iter().map(|code| (code * code / 5e3).floor()));
        builder.add_inputs(|builder| builder.draw_group_effects(&entities));
        builder.add_column("q", Kind::Number, entities.clone());
        builder.add_column("email", build_category_kind(200), entities);
        assert_eq!(detect_plan(&builder.build()).excluded_features.last(), Some(&5));
        let named = FoldPlan::new(&builder.build(), &Folding::Group("q".into()), 0).unwrap();
        assert_eq!(named.excluded_features, [4, 5]);
    }
}

#[test]
fn a_dozen_species_are_no_entities_however_well_the_inputs_tell_them_apart() {
    let mut builder = TableBuilder::new(0);
    let species = builder.draw_codes(12);
    builder.add_inputs(|builder| builder.draw_group_effects(&species));
    let categories = ('a'..='l').map(String::from).collect();
    builder.add_column("q", Kind::Category { categories }, species);
    assert_independent(&builder.build());
}

#[test]
fn a_category_or_a_quantity_is_no_entity() {
    for seed in SEEDS {
        let mut builder = build_independent_table(seed);
        let (locations, ages) = (builder.draw_codes(40), builder.draw_codes(60));
        let rents = builder.draw_group_effects(&locations);
        builder.add_effect(&rents);
        builder.add_column("q", build_category_kind(40), locations.clone());
        builder.add_effect(&Vec::from_iter(ages.iter().map(|age| age / 20.0)));
        for name in ["r", "twice", "thrice"] {
            builder.add_column(name, Kind::Number, ages.clone());
        }
        assert_independent(&builder.build());

        builder.columns[4].0.name = "city".into();
        for name in ["latitude", "longitude"] {
            let values = builder.draw_group_effects(&locations);
            builder.add_column(name, Kind::Number, values);
        }
        assert_independent(&builder.build());
    }
}

#[test]
fn a_series_gets_forward_folds_in_any_row_order() {
    for seed in SEEDS {
        let time_columns = [
            ("q", Kind::Date { order: None }, generate_column(|row| 18_000 + row / 3)),
            ("q", Kind::Number, generate_column(|row| 1_700_000_000 + 60 * row)),
        ];
        for (name, kind, times) in time_columns {
            let mut builder = TableBuilder::new(seed);
            builder.add_inputs(TableBuilder::draw_series);
            builder.add_column(name, kind, times);
            let data = sort_rows(&builder.build(), &builder.draw_noise());
            let plan = detect_plan(&data);
            assert_eq!(
                (&plan.resampling, plan.time_feature),
                (&build_forward_resampling(name), Some(4))
            );

            let sample = plan.sample_rows(&data, 400, seed);
            let folds = plan.split_rows(&data, &sample, 5, seed).unwrap();
            let times = |rows: &[usize]| {
                Vec::from_iter(rows.iter().map(|&index| data.values()[[index, 4]] as u64))
            };
            assert_eq!(folds.len(), 5);
            assert!(
                folds.iter().all(|f| times(&f.train).iter().max() < times(&f.test).iter().min())
            );
            assert_eq!(folds[4].train.len() + folds[4].test.len(), sample.len());
        }
    }
}

#[test]
fn a_birthday_is_no_time_column() {
    for seed in SEEDS {
        let mut builder = build_independent_table(seed);
        let days = builder.draw_codes(20_000);
        builder.add_effect(&Vec::from_iter(days.iter().map(|day| day / 500.0)));
        builder.add_column("q", Kind::Date { order: None }, days.clone());
        assert_independent(&builder.build());
        builder.columns[4].0.name = "date_of_birth".into();
        assert_independent(&sort_rows(&builder.build(), &days));
    }
}

#[test]
fn a_panel_is_grouped_unless_it_follows_a_few_things_for_long() {
    for (shops, is_grouped) in [(100, true), (6, false)] {
        let mut builder = TableBuilder::new(0);
        let entities = generate_column(|row| row % shops);
        builder.add_inputs(|builder| builder.draw_group_effects(&entities));
        builder.add_column("shop_id", Kind::Number, entities);
        builder.add_column("date", Kind::Date { order: None }, generate_column(|row| row / shops));
        let plan = detect_plan(&builder.build());
        let grouped = Resampling::Grouped { column: Some("shop_id".into()), groups: shops };
        assert_eq!(
            plan.resampling,
            if is_grouped { grouped } else { build_forward_resampling("date") }
        );
        assert!(matches!(plan.notes[..], [ResamplingNote::Panel { .. }]));
    }
}

#[test]
fn adjacent_near_duplicates_get_both_plans_and_a_sorted_file_does_not() {
    for seed in SEEDS {
        let mut builder = TableBuilder::new(seed);
        builder.add_inputs(|builder| builder.draw_group_effects(&generate_column(|row| row / 6)));
        let plan = detect_plan(&builder.build());
        assert_eq!(plan.resampling, Resampling::Forward { column: None });
        assert_eq!(plan.rival.unwrap().resampling, SHUFFLED);

        let builder = build_independent_table(seed);
        assert_independent(&sort_rows(&builder.build(), &builder.target));
        assert_independent(&sort_rows(&builder.build(), &builder.columns[0].1));
    }
}

#[test]
fn a_file_sorted_by_class_is_ordinary_and_its_blocks_hold_every_class() {
    let labels = Vec::from_iter((0..ROW_COUNT).map(|row| row / 50));
    let noise = build_independent_table(0).build();
    let inputs = Array2::from_shape_fn((ROW_COUNT, 4), |(row, index)| {
        noise.values()[[row, index]] + (labels[row] >> index & 1) as f64 * 6.0
    });
    let data = Dataset::classification(inputs, &labels).unwrap();
    assert_independent(&data);
    let plan = FoldPlan::from_file_order(&data).unwrap();
    assert_eq!(plan.resampling, Resampling::ForwardByClass);
    for fold in plan.split_rows(&data, &Vec::from_iter(0..ROW_COUNT), 5, 0).unwrap() {
        assert_eq!(HashSet::<_>::from_iter(fold.train.iter().map(|&row| labels[row])).len(), 12);
    }
}

#[test]
fn no_later_or_undated_row_trains_a_forward_fold() {
    let rows = Vec::from_iter(0..ROW_COUNT);
    let labels = Vec::from_iter(rows.iter().map(|&row| row >= 500));
    let noise = build_independent_table(0).build();
    let one_failure = Dataset::classification(noise.values().to_owned(), &labels).unwrap();
    let mut builder = build_independent_table(0);
    let days = rows.iter().map(|&row| if row % 7 == 3 { f64::NAN } else { row as f64 });
    builder.add_column("date", Kind::Date { order: None }, days.collect());
    for (data, folding) in
        [(one_failure, Folding::Blocks), (builder.build(), Folding::Time("date".into()))]
    {
        let plan = FoldPlan::new(&data, &folding, 0).unwrap();
        for fold in plan.split_rows(&data, &rows, 5, 0).unwrap() {
            assert!(fold.train.last() < fold.test.first(), "{folding:?}");
        }
    }
}

#[test]
fn given_folds_with_groups_have_one_unit_for_each_group() {
    let split = Split { train: (0..300).collect(), test: (300..ROW_COUNT).collect() };
    let groups = Vec::from_iter((0..ROW_COUNT).map(|row| row / 100));
    let folding = Folding::GivenWithGroups(vec![split.clone()], groups);
    let plan = FoldPlan::new(&build_independent_table(0).build(), &folding, 0).unwrap();
    assert_eq!(HashSet::<_>::from_iter(plan.assign_units(&split.test)).len(), 3);
}

#[test]
fn target_leakage_is_reported() {
    let mut builder = build_independent_table(0);
    let leak = builder.target.iter().map(|target| target.exp()).collect();
    builder.add_column("refund", Kind::Number, leak);
    assert_eq!(
        detect_plan(&builder.build()).notes,
        [ResamplingNote::TargetLeakage("refund".into())]
    );
}

#[test]
fn requests_that_do_not_fit_are_refused() {
    let mut builder = build_independent_table(0);
    builder.add_column("kind", build_category_kind(2), generate_column(|row| row % 2));
    let fold = |train: usize, test: usize| vec![Split { train: vec![train], test: vec![test] }];
    for folding in [
        Folding::Group("absent".into()),
        Folding::Time("kind".into()),
        Folding::Groups(vec![0, 1]),
        Folding::Groups(vec![7; ROW_COUNT]),
        Folding::Given(Vec::new()),
        Folding::Given(fold(0, ROW_COUNT)),
        Folding::Given(fold(3, 3)),
    ] {
        assert!(FoldPlan::new(&builder.build(), &folding, 0).is_err(), "{folding:?}");
    }
}

#[test]
fn tiny_tables_with_missing_values_have_folds() {
    for rows in 2..40 {
        let mut builder = build_independent_table(rows as u64);
        builder.add_column("date", Kind::Date { order: None }, generate_column(|row| row));
        builder.add_column("user_id", Kind::Number, generate_column(|row| row / 2));
        builder.add_column("empty", Kind::Number, vec![f64::NAN; ROW_COUNT]);
        builder.columns[4].1[2] = f64::NAN;
        builder.columns[5].1[1] = f64::NAN;
        let all = Vec::from_iter(0..rows);
        let data = builder.build().select(&all).unwrap();
        let named = [Folding::Time("date".into()), Folding::Group("user_id".into())];
        for folding in [Folding::Auto, Folding::Blocks].iter().chain(&named) {
            let plan = FoldPlan::new(&data, folding, 0).unwrap();
            assert!(!plan.split_rows(&data, &all, 5, 0).unwrap().is_empty());
            assert!(plan.assign_units(&all).iter().all(|&unit| unit < rows));
        }
    }
}

#[test]
fn a_measurement_that_is_named_like_an_entity_stays_an_input() {
    for seed in SEEDS {
        for (step, slope) in [(0.1, 2.0), (1.0, 2.0), (1.0, 0.1), (1.0, 0.01), (1.0, 0.0)] {
            let mut builder = build_independent_table(seed);
            let sizes =
                Vec::from_iter(builder.draw_codes(60).iter().map(|code| step * (20.0 + code)));
            builder.add_effect(&Vec::from_iter(sizes.iter().map(|size| slope * size)));
            builder.add_column("pupil", Kind::Number, sizes);
            let plan = detect_plan(&builder.build());
            assert_eq!((plan.resampling, plan.excluded_features), (SHUFFLED, vec![]));
        }
        let mut builder = build_independent_table(seed);
        let pupils = builder.draw_codes(60);
        let abilities = builder.draw_group_effects(&pupils);
        builder.add_effect(&abilities);
        builder.add_column("pupil", Kind::Number, pupils);
        assert_eq!(detect_plan(&builder.build()).excluded_features, [4]);
    }
}

#[test]
fn a_column_that_is_missing_in_exactly_one_class_is_target_leakage() {
    let mut builder = build_independent_table(0);
    for (class_count, is_missing_in_class) in [(2, true), (4, true), (4, false)] {
        let labels =
            Vec::from_iter(builder.draw_codes(class_count).iter().map(|&code| code as usize));
        let mut values = builder.build().values().to_owned();
        for (row, &label) in labels.iter().enumerate() {
            if (label == 0) == is_missing_in_class {
                values[[row, 1]] = f64::NAN;
            }
            if row % 3 == 0 {
                values[[row, 2]] = f64::NAN;
            }
        }
        let classes = (0..class_count).map(|class| class.to_string()).collect();
        let schema = Schema::unnamed(4, Target::Classification { name: "y".into(), classes });
        let data = Dataset::from_values(schema, values, Targets::Classes(labels)).unwrap();
        assert_eq!(detect_plan(&data).notes, [ResamplingNote::TargetLeakage("column_2".into())]);
    }
}

#[test]
fn grouped_folds_exclude_the_trend_of_timestamps_only() {
    let mut builder = build_independent_table(0);
    let (days, customers) = (builder.draw_codes(300), builder.draw_codes(100));
    let seconds = Vec::from_iter(days.iter().map(|day| 1.7e9 + 86_400.0 * day));
    builder.add_column("visit", Kind::Date { order: None }, days.clone());
    builder.add_column("timestamp", Kind::Number, seconds.clone());
    builder.add_column("birthday", Kind::Date { order: None }, days);
    builder.add_column("revenue", Kind::Number, seconds);
    builder.add_column("customer_id", Kind::Number, customers);
    for folding in [Folding::Auto, Folding::Group("customer_id".into())] {
        assert_eq!(
            FoldPlan::new(&builder.build(), &folding, 0).unwrap().trendless_features,
            [4, 5]
        );
    }
    assert!(
        FoldPlan::new(&builder.build(), &Folding::Shuffle, 0)
            .unwrap()
            .trendless_features
            .is_empty()
    );
}
