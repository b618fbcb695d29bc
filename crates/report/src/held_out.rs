//! What the held-out rows say about the chosen network.

use std::cmp::Reverse;

use askama::Template;
use neurosize_common::truncate_middle;
use neurosize_sizing::{
    CalibrationBin, Measure, OutOfFold, Resampling, Sizing, Verdict, Verification,
};

use crate::axis::Axis;
use crate::chart::{Chart, DIAGONAL, Point, build_horizontal_line};
use crate::error_scale::ErrorScale;
use crate::tables::Table;

/// With more classes, the most frequent confusions are listed instead of a matrix.
const MAX_CLASS_COUNT: usize = 30;
const MAX_CONFUSION_COUNT: usize = 15;

/// A matrix whose class names are longer than this in all numbers its columns, to stay narrow.
const MAX_HEADER_WIDTH: usize = 36;

/// In tables and charts, a class or a target is truncated to this many characters.
pub(crate) const MAX_NAME_LENGTH: usize = 28;

/// Only this many targets get charts, and this many columns a bar.
pub(crate) const MAX_TARGET_COUNT: usize = 12;
const MAX_COLUMN_COUNT: usize = 20;

/// A chart shows at most this many intervals.
const MAX_INTERVAL_COUNT: usize = 80;

/// The style of each ROC curve. Dashes tell them apart without colour.
const CURVE_STYLES: [&str; 6] = ["line s0", "line s1", "line s2", "line s3", "line s4", "line s5"];

#[derive(Template)]
#[template(path = "held_out.html")]
pub(crate) struct HeldOutView<'a> {
    sizing: &'a Sizing,
    verification: &'a Verification,
    /// The names of the classes or targets, shortened.
    names: Vec<String>,
    /// For each actual class: each predicted class's count, and its fraction in tenths.
    confusion: Vec<Vec<(usize, usize)>>,
    is_numbered: bool,
    confusions: Option<Table>,
    classes: Option<Table>,
    outputs: Option<Table>,
    /// The importance for each of several targets.
    importance: Option<Table>,
    charts: Vec<Chart>,
    folds: Option<Chart>,
}

impl askama::filters::HtmlSafe for HeldOutView<'_> {}

impl<'a> HeldOutView<'a> {
    pub(crate) fn new(sizing: &'a Sizing, verification: &'a Verification) -> Self {
        let names =
            sizing.target.outputs().iter().map(|name| truncate_middle(name, MAX_NAME_LENGTH));
        let names = Vec::from_iter(names);
        let (mut confusion, mut confusions) = (Vec::new(), None);
        let charts = match &verification.out_of_fold {
            OutOfFold::Confusion(counts) => {
                if names.len() <= MAX_CLASS_COUNT {
                    confusion = build_confusion_matrix(counts, names.len());
                } else {
                    confusions = Some(list_frequent_confusions(counts, &names));
                }
                [draw_roc_curves(verification, &names), draw_calibration(verification, &names)]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            OutOfFold::Pairs(targets) => {
                let targets = names.iter().zip(targets).take(MAX_TARGET_COUNT);
                // The two scatter plots of each target fill one row of the page.
                let intervals = targets
                    .clone()
                    .zip(&verification.intervals)
                    .map(|((name, pairs), intervals)| draw_intervals(name, pairs, intervals));
                targets.flat_map(draw_scatter_plots).chain(intervals).collect()
            }
        };
        let header: usize = names.iter().map(|name| name.chars().count().saturating_sub(2)).sum();
        let has_class_table = (1..=MAX_CLASS_COUNT).contains(&verification.by_class.len());
        let importance = verification.is_relative.then(|| {
            let mut table = Table::from_columns(sizing);
            table.rows.truncate(MAX_COLUMN_COUNT);
            table
        });
        Self {
            classes: has_class_table.then(|| Table::from_classes(&verification.by_class)),
            importance,
            sizing,
            verification,
            names,
            confusion,
            is_numbered: header > MAX_HEADER_WIDTH,
            confusions: confusions.filter(|table| !table.rows.is_empty()),
            outputs: verification.is_relative.then(|| Table::from_outputs(sizing, verification)),
            charts,
            folds: draw_fold_errors(sizing, verification),
        }
    }
}

fn build_confusion_matrix(
    counts: &[(usize, usize, usize)],
    classes: usize,
) -> Vec<Vec<(usize, usize)>> {
    let mut matrix = vec![vec![(0, 0); classes]; classes];
    for &(actual, predicted, count) in counts {
        let total: usize = counts.iter().filter(|cell| cell.0 == actual).map(|cell| cell.2).sum();
        matrix[actual][predicted] = (count, (10 * count).div_ceil(total));
    }
    matrix
}

fn list_frequent_confusions(counts: &[(usize, usize, usize)], names: &[String]) -> Table {
    let mut confusions = Vec::from_iter(counts.iter().filter(|cell| cell.0 != cell.1));
    confusions.sort_by_key(|cell| Reverse(cell.2));
    let row = |&(actual, predicted, count): &(usize, usize, usize)| {
        [names[actual].clone(), names[predicted].clone(), count.to_string()]
    };
    let rows = confusions.into_iter().take(MAX_CONFUSION_COUNT).map(row);
    Table::new("Most frequent confusions", ["actual", "predicted", "rows"], rows)
}

/// An empty chart of one fraction against another, with the line on which they are equal.
fn build_unit_chart(title: String, x: &str, y: &str) -> Chart {
    let mut chart = Chart::new(title, Axis::linear(x, [0.0, 1.0]), Axis::linear(y, [0.0, 1.0]));
    chart.draw_lines("base", [DIAGONAL]);
    chart
}

fn draw_roc_curves(verification: &Verification, names: &[String]) -> Option<Chart> {
    let title = match verification.roc.len() {
        0 => return None,
        _ if names.len() == 2 => "ROC curve".into(),
        all if all == names.len() => "ROC: each class against the rest".into(),
        some => format!("ROC: the {some} largest classes"),
    };
    let mut chart = build_unit_chart(title, "false positive rate", "true positive rate");
    for (roc, style) in verification.roc.iter().zip(CURVE_STYLES) {
        chart.draw_lines(style, [roc.points.iter().copied()]);
        chart.add_legend_entry(style, format!("{}: AUC {:.3}", names[roc.class], roc.auc));
    }
    Some(chart)
}

fn draw_calibration(verification: &Verification, names: &[String]) -> Option<Chart> {
    let class = if names.len() == 2 {
        &names[verification.roc.first()?.class]
    } else {
        "the most probable class"
    };
    let title = format!("Calibration: {class}");
    let mut chart = build_unit_chart(title, "predicted probability", "observed frequency");
    let points = verification.calibration.iter().map(|bin| (bin.predicted, bin.observed));
    chart.draw_lines("bar", verification.calibration.iter().map(compute_wilson_interval));
    chart.draw_dots("dot", points);
    Some(chart)
}

/// Wilson's interval of one standard error, which stays wide for a few rows that all agree.
fn compute_wilson_interval(bin: &CalibrationBin) -> [Point; 2] {
    let (rows, fraction) = (bin.rows as f64, bin.observed);
    let half_width = (rows * fraction * (1.0 - fraction) + 0.25).sqrt();
    [-half_width, half_width]
        .map(|side| (bin.predicted, (rows * fraction + 0.5 + side) / (rows + 1.0)))
}

/// Predicted against actual, and the residuals against the predictions.
fn draw_scatter_plots((name, pairs): (&String, &Vec<Point>)) -> [Chart; 2] {
    let axis = |title| Axis::linear(title, pairs.iter().flat_map(|&pair| <[f64; 2]>::from(pair)));
    let title = format!("Predicted against actual: {name}");
    let mut fit = Chart::new(title, axis("actual"), axis("predicted"));
    fit.draw_lines("base", [DIAGONAL]);
    fit.draw_dots("speck", pairs.iter().copied());

    let points = pairs.iter().map(|&(actual, predicted)| (predicted, actual - predicted));
    let y = Axis::linear(
        "actual − predicted",
        points.clone().flat_map(|(_, residual)| [residual, -residual]),
    );
    let mut residuals = Chart::new(format!("Residuals: {name}"), axis("predicted"), y);
    residuals.draw_lines("base", [build_horizontal_line(0.0)]);
    residuals.draw_dots("speck", points);
    [fit, residuals]
}

/// The intervals of an even sample of the rows, in the order of their predictions, with the actual
/// values.
fn draw_intervals(name: &str, pairs: &[Point], intervals: &[Point]) -> Chart {
    let mut rows = Vec::from_iter(pairs.iter().zip(intervals));
    rows.sort_by(|a, b| a.0.1.total_cmp(&b.0.1));
    let sample = rows.iter().step_by(rows.len().div_ceil(MAX_INTERVAL_COUNT).max(1));
    // Each row's rank, and its residual and limits relative to its prediction.
    let sample =
        Vec::from_iter(sample.zip(1..).map(|(&(&(actual, predicted), &(lower, upper)), rank)| {
            (f64::from(rank), [actual, lower, upper].map(|value| value - predicted))
        }));
    let x = Axis::counts(
        "rows, from the lowest prediction to the highest",
        [0.0, sample.len() as f64 + 1.0],
    );
    let y = Axis::linear("actual − predicted", sample.iter().flat_map(|row| row.1));
    let coverage = 100.0 * Verification::INTERVAL_COVERAGE;
    let mut chart = Chart::new(format!("{coverage:.0}% prediction intervals: {name}"), x, y);
    chart.draw_lines("bar", sample.iter().map(|&(x, [_, lower, upper])| [(x, lower), (x, upper)]));
    for (style, is_covered) in [("speck above", true), ("dot chosen", false)] {
        let rows = sample
            .iter()
            .filter(|(_, [actual, lower, upper])| (lower..=upper).contains(&actual) == is_covered);
        chart.draw_dots(style, rows.map(|&(x, [actual, ..])| (x, actual)));
    }
    chart
}

/// Random folds differ only by chance, and get no chart.
fn draw_fold_errors(sizing: &Sizing, verification: &Verification) -> Option<Chart> {
    let x_title = match sizing.resampling.as_ref().filter(|_| !verification.by_fold.is_empty())? {
        Resampling::Stratified { .. } => return None,
        Resampling::Forward { .. } => "fold, from the earliest cut to the latest",
        Resampling::Grouped { .. } => "fold, each with its own groups",
        _ => "fold",
    };
    let (error_scale, scores) =
        (ErrorScale(verification), verification.by_fold.iter().zip((1..).map(f64::from)));
    let bars = Vec::from_iter(
        scores.clone().map(|(&score, fold)| error_scale.build_error_bar(fold, score)),
    );
    let expected = error_scale.convert_error(sizing.error?);
    let x = Axis::counts(x_title, [0.6, bars.len() as f64 + 0.4]);
    let y = error_scale.build_axis(bars.iter().flatten().map(|point| point.1).chain([expected]));
    let mut chart = Chart::new(format!("The {} by fold", verification.notation().name()), x, y);
    chart.draw_lines("rule", [build_horizontal_line(expected)]);
    chart.add_label("right", (f64::INFINITY, expected), "expected");
    chart.draw_lines("bar", bars);
    chart.draw_dots(
        "dot",
        scores.map(|(score, fold)| (fold, error_scale.convert_error(score.error))),
    );
    Some(chart)
}
