//! Agreement with the reference results that `fixtures/scipy/generate.py` recorded.

use ndarray::Array2;
use neurosize_cluster::testing::check_same_tree;
use neurosize_cluster::{
    Control, Dendrogram, Distances, Form, FuzzyOptions, Metric, VectorLevel, fuzzy_cmeans_from,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

fn load_cases(kind: &str) -> Vec<Value> {
    let references: Value =
        serde_json::from_str(include_str!("../../../fixtures/scipy/answers.json")).unwrap();
    let cases: Vec<Value> = deserialize(&references[kind]);
    assert!(!cases.is_empty());
    cases
}

fn deserialize<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn parse_matrix(value: &Value) -> Array2<f64> {
    let rows: Vec<Vec<f64>> = deserialize(value);
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

fn assert_close<'a>(actual: impl IntoIterator<Item = &'a f64>, expected: &[f64]) {
    let actual: Vec<f64> = actual.into_iter().copied().collect();
    assert_eq!(actual.len(), expected.len());
    assert!(
        actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-11),
        "{actual:?}\n{expected:?}"
    );
}

#[test]
fn trees_leaf_orders_cuts_and_correlations_match_scipy() {
    let control = Control::default();
    for table in load_cases("tables") {
        let distances =
            Distances::from_rows(parse_matrix(&table["rows"]).view(), Metric::Euclidean).unwrap();
        for (name, reference) in table["trees"].as_object().unwrap() {
            let tree = distances.tree(name.parse().unwrap(), Form::Geometric, &control).unwrap();
            let expected =
                Dendrogram::from_scipy(parse_matrix(&reference["merges"]).view()).unwrap();
            check_same_tree(&tree, &expected, &Vec::from_iter(0..tree.leaf_count()), 1.0).unwrap();
            assert_eq!(tree.leaf_order(), deserialize::<Vec<usize>>(&reference["leaves"]));
            let correlation = distances.cophenetic_correlation(&tree, &control).unwrap();
            assert_close(&correlation, &[deserialize(&reference["correlation"])]);

            let canonicalise_labels = |labels: Vec<usize>| -> Vec<_> {
                labels.iter().map(|label| labels.iter().position(|other| other == label)).collect()
            };
            let labels = tree.cut_at_height(deserialize(&reference["height"])).unwrap();
            assert_eq!(
                canonicalise_labels(labels),
                canonicalise_labels(deserialize(&reference["labels"]))
            );
        }
    }
}

#[test]
fn metrics_match_scipy_at_each_vector_level() {
    for case in load_cases("metrics") {
        let distances =
            Distances::from_rows(parse_matrix(&case["rows"]).view(), deserialize(&case["metric"]))
                .unwrap();
        for vectors in VectorLevel::available() {
            let actual =
                distances.to_condensed(&Control { vectors, ..Control::default() }).unwrap();
            assert_close(&actual, &deserialize::<Vec<f64>>(&case["distances"]));
        }
    }
}

#[test]
fn fuzzy_centres_match_the_reference_at_each_vector_level() {
    for (case, vectors) in load_cases("fuzzy")
        .iter()
        .flat_map(|case| VectorLevel::available().into_iter().map(move |vectors| (case, vectors)))
    {
        let (fuzzifier, max_iterations) =
            (deserialize(&case["fuzzifier"]), deserialize(&case["iterations"]));
        let options =
            FuzzyOptions { fuzzifier: Some(fuzzifier), max_iterations, tolerance: 0.0, seed: 0 };
        let (rows, initial_centres) = (parse_matrix(&case["rows"]), parse_matrix(&case["start"]));
        let control = Control { vectors, ..Control::default() };
        let actual =
            fuzzy_cmeans_from(rows.view(), initial_centres.view(), &options, &control).unwrap();
        assert_close(&actual.centres, parse_matrix(&case["centres"]).as_slice().unwrap());
        assert_close(&actual.memberships, parse_matrix(&case["memberships"]).as_slice().unwrap());
    }
}
