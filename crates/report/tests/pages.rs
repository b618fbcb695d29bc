//! The pages are safe, whole and small.

use ndarray::Array2;
use neurosize_report::sizing::cluster::{Control, Distances, Form, Linkage, Metric};
use neurosize_report::sizing::dataset::{Column, Dataset, Roles, Table};
use neurosize_report::sizing::stats::History;
use neurosize_report::sizing::{Folding, Measure, Method, Options, Sizing, size};
use neurosize_report::{Subject, cluster_page, sizing_card, sizing_page};

fn size_targets(targets: Vec<String>, options: Options) -> Sizing {
    let wave = |step: usize| (0..targets.len()).map(move |row| ((row * row * step) as f64).sin());
    let columns = vec![
        Column::from_numbers("<i>a</i>", wave(1)),
        Column::from_numbers("b", wave(2)),
        Column::from_text("<u>y</u>", &targets),
    ];
    let (data, _) = Dataset::from_table(&Table::new(columns).unwrap(), &Roles::default()).unwrap();
    size(&data, &options, &|_, _| true).unwrap()
}

fn build_options() -> Options {
    Options { max_hidden: 4, ..Options::default() }
}

/// Two classes: whether the first column is near zero, but for every tenth row.
fn build_labels() -> Vec<String> {
    let is_near = |row: usize| (((row * row) as f64).sin().abs() < 0.5) != row.is_multiple_of(10);
    (0..400).map(|row| format!("<b>x</b>{}", is_near(row))).collect()
}

fn render_page(targets: Vec<String>) -> String {
    let sizing = size_targets(targets, build_options());
    let page = sizing_page(Subject { title: "<script>", command: Some("<script>") }, &sizing)
        + &sizing_card(&sizing);
    for forbidden in ["<script", "<i>", "<u>", "<b>x", "http", "NaN"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    page
}

#[test]
fn the_answer_comes_first_and_the_clustering_is_folded_away() {
    let page = render_page(build_labels());
    let parts = [
        "<h1>",
        "Expect an error of",
        "The validation loss",
        "Confusion matrix",
        "ROC curve",
        "Calibration: &#60;b&#62;x&#60;/b&#62;true",
        "Column importance",
        "<dt>Seed</dt>",
        "For a methods section",
        "<details>\n<summary><h2>Estimates from clustering",
    ];
    assert!(parts.map(|part| page.find(part).expect(part)).is_sorted());
    assert!(!page.contains("by fold"));

    let by_rule =
        size_targets(build_labels(), Options { method: Method::R2, ..Options::default() });
    assert!(sizing_page("", &by_rule).contains("<details open>\n<summary><h2>Estimates"));
}

#[test]
fn the_auc_is_shown_as_itself_and_for_each_forward_fold() {
    let options =
        Options { measure: Some(Measure::Auc), folding: Folding::Blocks, ..build_options() };
    let sizing = size_targets(build_labels(), options);
    let (page, verification) = (sizing_page("", &sizing), sizing.verification.as_ref().unwrap());
    assert!(page.contains(&format!("Expect an AUC of {:.4}", 1.0 - sizing.error.unwrap())));
    assert!(page.contains("The AUC by fold") && !page.contains("1 − AUC"));
    assert_eq!(verification.by_fold.len(), verification.folds);

    // The curve and the measure are computed apart.
    let chosen = sizing.candidates.iter().find(|tried| tried.layers == sizing.layers).unwrap();
    assert!((verification.roc[0].auc + chosen.score.error - 1.0).abs() < 1e-4);
}

#[test]
fn names_stay_text_and_each_class_has_its_charts() {
    let page = render_page((0..26 * 400).map(|row| format!("<b>x</b>{}", row % 26)).collect());
    assert!(page.contains("&#60;b&#62;x&#60;/b&#62;25") && page.contains("Confusion matrix"));
    for chart in [
        "Dendrogram",
        "Largest jump",
        "R² of 0.8",
        "Pseudo-F:",
        "Pseudo-T²:",
        "CCC:",
        "Cophenetic correlation",
    ] {
        assert_eq!(page.matches(chart).count(), 26, "{chart}");
    }
    assert!(page.find("Estimates from clustering") < page.find("The fuzzy clusters come from"));
    assert!(page.len() < 400_000, "{} bytes", page.len());
}

#[test]
fn regression_shows_validity_and_predictions() {
    let page = render_page((0..200).map(|row| f64::from(row).cos().to_string()).collect());
    assert!(page.contains("Best validity") && page.contains("Predicted against actual"));
    assert!(page.contains("Residuals: &#60;u&#62;y") && !page.contains("ROC"));
}

#[test]
fn the_page_describes_the_rule_that_chose_the_size() {
    let page = |options| {
        let targets = (0..200).map(|row| f64::from(row * row).sin().powi(2).to_string());
        sizing_page("", &size_targets(targets.collect(), options))
    };
    let (curve, margin, correction) = ("smoothed", "two standard errors to spare", "bootstrap");
    for (options, expected) in [
        (build_options(), [true, false, true]),
        (Options { method: Method::Bastian, ..build_options() }, [false, false, true]),
        (Options { max_error_share: Some(0.5), ..build_options() }, [false, true, true]),
        (Options { measure: Some(Measure::MaxError), ..build_options() }, [true, false, false]),
    ] {
        let page = page(options);
        assert_eq!([curve, margin, correction].map(|words| page.contains(words)), expected);
    }
}

#[test]
fn many_classes_with_tiny_ones_list_their_confusions() {
    let page = render_page((0..300).map(|row: u32| format!("c{}", (row * 20).isqrt())).collect());
    assert!(page.contains("Most frequent confusions") && page.contains("The 50 largest"));
}

#[test]
fn an_axis_of_zero_errors_has_no_negative_tick() {
    let options = Options { folding: Folding::Blocks, papers_estimates: false, ..build_options() };
    let rows =
        Array2::from_shape_fn((200, 1), |(row, _)| (row % 2) as f64 + 0.01 * (row as f64).sin());
    let labels = Vec::from_iter((0..200).map(|row| row % 2));
    let data = Dataset::classification(rows, &labels).unwrap();
    let sizing = size(&data, &options, &|_, _| true).unwrap();
    let page = sizing_page("", &sizing);
    assert_eq!(sizing.error, Some(0.0));
    assert!(page.contains("The error by fold") && !page.contains("\">-0."));
}

#[test]
fn a_deep_chain_draws_small() {
    let rows = Array2::from_shape_fn((50_000, 1), |(row, _)| (row * row) as f64);
    let distances = Distances::from_rows(rows.view(), Metric::Euclidean).unwrap();
    let best =
        distances.best_tree(&[Linkage::Single], Form::Geometric, &Control::default()).unwrap();
    let history = History::from_rows(rows.view(), &best.tree).unwrap();
    for clusters in [None, Some(1), Some(50_000)] {
        let page = cluster_page("chain", &best, &history, clusters, &[]);
        assert!(
            page.contains("branches of 50000 rows") && page.len() < 30_000,
            "{} bytes",
            page.len()
        );
    }
}
