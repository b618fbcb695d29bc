//! Agreement with SAS PROC CLUSTER, to the digits that it prints.

use ndarray::{Array1, Array2, Axis};
use neurosize_stats::cluster::{Control, Dendrogram, Distances, Form, Linkage, Metric};
use neurosize_stats::{CubicClusteringCriterion, History};
use serde_json::Value;

fn load_fixture(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../../../fixtures/sas.json")).unwrap()[name].take()
}

fn split_tokens(printed: &Value) -> Vec<&str> {
    printed.as_str().unwrap().split(' ').collect()
}

fn parse_numbers(printed: &Value) -> Vec<f64> {
    split_tokens(printed).iter().map(|token| token.parse().unwrap()).collect()
}

/// Asserts that each value rounds to the printed one, and is undefined where `_` is printed.
fn assert_prints_as(actual: impl IntoIterator<Item = Option<f64>>, printed: &Value) {
    let (actual, printed): (Vec<_>, _) = (actual.into_iter().collect(), split_tokens(printed));
    assert_eq!(actual.len(), printed.len());
    for (actual, token) in actual.into_iter().zip(printed) {
        let decimals = token.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let rounded = actual.map(|value| format!("{value:.decimals$}").parse::<f64>().unwrap());
        assert_eq!(rounded, token.parse().ok(), "got {actual:?}, expected {token}");
    }
}

fn assert_history(history: &History, tree: &Dendrogram, printed: &Value) {
    assert_prints_as(tree.merges().iter().map(|merge| Some(merge.size as f64)), &printed["size"]);
    let levels = serde_json::to_value(history).unwrap();
    for (name, column) in printed
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| !["size", "height"].contains(&name.as_str()))
    {
        assert_prints_as(
            levels.as_array().unwrap().iter().map(|level| level[name].as_f64()),
            column,
        );
    }
}

#[test]
fn history_from_rows_matches_sas_on_stocks() {
    let stocks = load_fixture("stocks");
    let rows =
        Array2::from(serde_json::from_value::<Vec<[f64; 3]>>(stocks["rows"].clone()).unwrap());
    let rows = &rows / &rows.std_axis(Axis(0), 1.0);
    let distances = Distances::from_rows(rows.view(), Metric::Euclidean).unwrap();
    let tree = distances.tree(Linkage::Ward, Form::Geometric, &Control::default()).unwrap();
    assert_history(&History::from_rows(rows.view(), &tree).unwrap(), &tree, &stocks["ward"]);
}

#[test]
fn history_from_distances_matches_sas_on_mileages() {
    let (mileages, control) = (load_fixture("mileages"), Control::default());
    let miles =
        Array1::from(serde_json::from_value::<Vec<f64>>(mileages["condensed"].clone()).unwrap());
    let distances = Distances::from_condensed(miles.view()).unwrap();
    for linkage in [Linkage::Single, Linkage::Average, Linkage::Centroid, Linkage::Ward] {
        // SAS averages squared distances, and divides heights by the mean of what it works on.
        let power = if linkage == Linkage::Single { 1 } else { 2 };
        let input = miles.powi(power) / miles.powi(power).mean().unwrap();
        let tree = Distances::from_condensed(input.view())
            .unwrap()
            .tree(linkage, Form::Unsquared, &control)
            .unwrap();
        let printed = &mileages[linkage.to_string()];
        assert_history(
            &History::from_distances(&distances, &tree, &control).unwrap(),
            &tree,
            printed,
        );
        if linkage != Linkage::Ward {
            let heights =
                tree.merges().iter().map(|merge| Some(merge.height.powf(1.0 / f64::from(power))));
            assert_prints_as(heights, &printed["height"]);
        }
    }
}

#[test]
fn ccc_from_eigenvalues_matches_sas_on_customers() {
    let customers = load_fixture("customers");
    let criterion = CubicClusteringCriterion::new(&parse_numbers(&customers["eigenvalues"]), 673);
    assert_eq!(criterion.expected_r2(135), None);
    assert_prints_as(
        (1..=134).rev().map(|cluster_count| criterion.expected_r2(cluster_count)),
        &customers["expected_r2"],
    );
    // R² is printed to three decimals, so it only brackets the CCC.
    for ((r2, ccc), cluster_count) in parse_numbers(&customers["r2"])
        .iter()
        .zip(parse_numbers(&customers["ccc"]))
        .zip((1..=134).rev())
    {
        let [low, high] =
            [r2 - 0.0005, r2 + 0.0005].map(|r2| criterion.ccc(cluster_count, r2).unwrap());
        assert!(
            (low - 0.05..=high + 0.05).contains(&ccc),
            "{cluster_count} clusters: the range {low} to {high} excludes the expected CCC {ccc}"
        );
    }
}
