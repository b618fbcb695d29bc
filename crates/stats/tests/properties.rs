//! Identities between the statistics, the rules' results, and edge cases.

use ndarray::{Array2, Axis, array, concatenate};
use neurosize_stats::cluster::{
    self, Control, Dendrogram, Distances, Form, FuzzyOptions, Linkage, Metric, testing,
};
use neurosize_stats::{History, Rule, count_occupied_stems, fukuyama_sugeno};
use proptest::prelude::*;

fn build_tree_and_history(rows: &Array2<f64>, linkage: Linkage) -> (Dendrogram, History) {
    let distances = Distances::from_rows(rows.view(), Metric::Euclidean).unwrap();
    let tree = distances.tree(linkage, Form::Geometric, &Control::default()).unwrap();
    let history = History::from_rows(rows.view(), &tree).unwrap();
    (tree, history)
}

/// Three equidistant groups.
fn generate_groups(row_count: usize, noise: f64) -> Array2<f64> {
    Array2::from_shape_fn((row_count, 3), |(i, j)| {
        f64::from(u8::from(i % 3 == j)) + noise * ((i * i * (j + 2)) as f64).sin()
    })
}

proptest! {
    #![proptest_config(testing::config(150))]

    #[test]
    fn total_sum_of_squares_is_within_plus_between(rows in testing::distinct_rows(40, 6), linkage in testing::linkage()) {
        let (tree, history) = build_tree_and_history(&rows, linkage);
        let mean = rows.mean_axis(Axis(0)).unwrap();
        let total = (&rows - &mean).pow2().sum();
        for level in history.levels() {
            let labels = tree.cut(level.clusters)?;
            let (mut within, mut between) = (0.0, 0.0);
            for cluster in 0..level.clusters {
                let members = rows.select(Axis(0), &Vec::from_iter((0..labels.len()).filter(|&row| labels[row] == cluster)));
                let centre = members.mean_axis(Axis(0)).unwrap();
                within += (&members - &centre).pow2().sum();
                between += members.nrows() as f64 * (&centre - &mean).pow2().sum();
            }
            let r2 = level.r2.unwrap();
            prop_assert!((r2 - between / total).abs() < 1e-9 && (1.0 - r2 - within / total).abs() < 1e-9);
        }
    }

    #[test]
    fn r2_decreases_by_steps_that_sum_to_one(rows in testing::rows(60, 6), linkage in testing::linkage()) {
        let (_, history) = build_tree_and_history(&rows, linkage);
        prop_assert!(history.levels().is_sorted_by(|a, b| a.r2 >= b.r2));
        let sum = history.levels().iter().map(|level| level.spr2).sum::<Option<f64>>();
        let all_equal = rows.outer_iter().all(|row| row == rows.row(0));
        prop_assert!(all_equal || (sum.unwrap() - 1.0).abs() < 1e-9);
        for count in Rule::ALL.iter().map(|&rule| history.clusters(rule)).chain([count_occupied_stems(rows.view())?]) {
            prop_assert!((1..=rows.nrows()).contains(&count));
        }
    }
}

#[test]
fn every_rule_finds_three_separate_groups_with_or_without_noise() {
    for noise in [0.05, 0.0] {
        let (_, history) = build_tree_and_history(&generate_groups(90, noise), Linkage::Ward);
        Rule::ALL.iter().for_each(|&rule| assert_eq!(history.clusters(rule), 3, "{rule}"));
    }
}

#[test]
fn equal_rows_and_tiny_tables_are_one_cluster() {
    for rows in
        [Array2::from_elem((50_000, 2), 0.1), array![[1.0, 2.0]], array![[1.0, 2.0], [5.0, 0.0]]]
    {
        let (_, history) = build_tree_and_history(&rows, Linkage::Ward);
        Rule::ALL.iter().for_each(|&rule| assert_eq!(history.clusters(rule), 1, "{rule}"));
        assert_eq!(count_occupied_stems(rows.view()), Ok(1));
    }
}

#[test]
fn an_offset_and_many_constant_columns_change_nothing() {
    let shifted = generate_groups(30, 0.3) + 1e9;
    let padded = concatenate![Axis(1), shifted, Array2::from_elem((30, 50), 0.1)];
    let ((_, expected), (_, actual)) = (
        build_tree_and_history(&(&shifted - 1e9), Linkage::Ward),
        build_tree_and_history(&padded, Linkage::Ward),
    );
    for (a, b) in expected.levels().iter().zip(actual.levels()) {
        for (a, b) in [(a.r2, b.r2), (a.pseudo_t2, b.pseudo_t2), (a.ccc, b.ccc)] {
            assert!(a == b || (a.unwrap() - b.unwrap()).abs() < 1e-9, "{a:?} {b:?}");
        }
    }
    assert_eq!(count_occupied_stems(padded.view()), count_occupied_stems((shifted - 1e9).view()));
}

#[test]
fn stems_are_counted_on_the_centred_scores() {
    // Ten rows allow ten lines, so the width is 5: the stems are −2, −1 and 4.
    let rows = Array2::from_shape_vec(
        (10, 1),
        vec![-7.0, -6.0, -2.0, -1.5, -1.0, -1.0, -1.0, -1.0, -0.5, 21.0],
    )
    .unwrap();
    assert_eq!(count_occupied_stems((rows + 100.0).view()), Ok(3));
}

#[test]
fn validity_follows_its_definition() {
    let rows = generate_groups(50, 0.2);
    let partition =
        cluster::fuzzy_cmeans(rows.view(), 4, &FuzzyOptions::default(), &Control::default())
            .unwrap();
    let mean = rows.mean_axis(Axis(0)).unwrap();
    let terms = partition.memberships.indexed_iter().map(|((k, i), u)| {
        let centre = partition.centres.row(i);
        u * u * ((&rows.row(k) - &centre).pow2().sum() - (&centre - &mean).pow2().sum())
    });
    assert!((fukuyama_sugeno(rows.view(), &partition).unwrap() - terms.sum::<f64>()).abs() < 1e-10);
    assert!(fukuyama_sugeno(rows.t(), &partition).is_err());
}

#[test]
fn a_tree_with_another_leaf_count_is_rejected() {
    let (tree, _) = build_tree_and_history(&generate_groups(9, 0.1), Linkage::Ward);
    let error = History::from_rows(generate_groups(8, 0.1).view(), &tree).unwrap_err();
    assert_eq!(error, cluster::Error::TreeMismatch { leaves: 9, rows: 8 }.into());
}
