//! The page for a model's error on one table.

use askama::Template;
use neurosize_sizing::validation::format_percent;
use neurosize_sizing::{ClassScore, Evaluation, Measure};

use crate::Table;

#[derive(Template)]
#[template(path = "evaluation.html")]
struct EvaluationPage<'a> {
    title: &'a str,
    evaluation: &'a Evaluation,
    notes: &'a [String],
    headline: String,
}

/// The page for an evaluation: the error, and then that of each class or target.
pub fn evaluation_page(title: &str, evaluation: &Evaluation, notes: &[String]) -> String {
    let notation = evaluation.notation();
    let headline = format!("{} {}", notation.name(), notation.format_error(evaluation.score.error));
    EvaluationPage { title, evaluation, notes, headline }.to_string()
}

impl Table {
    /// Each class's recall and precision, or each regression target's error and intervals. A single
    /// target without intervals has none, as it would repeat the whole error.
    pub fn from_evaluation(evaluation: &Evaluation) -> Option<Self> {
        if !evaluation.classes.is_empty() {
            return Some(Self::from_classes(&evaluation.classes));
        }
        let scores = evaluation.outputs.iter().map(|output| (&output.name, output.score));
        let mut table = Self::from_targets(evaluation.measure, scores);
        if evaluation.interval.is_none() {
            return (table.rows.len() > 1).then_some(table);
        }
        table.header.extend(["coverage", "±", "mean width"].map(String::from));
        for (row, output) in table.rows.iter_mut().zip(&evaluation.outputs) {
            row.extend(output.interval.iter().flat_map(|score| {
                let fractions = [score.coverage, score.coverage_std_error].map(format_percent);
                fractions.into_iter().chain([Measure::Mae.format(score.mean_width)])
            }));
        }
        Some(table)
    }

    /// Each class's fraction of misses, its recall and precision, and its cost if it has one.
    pub fn from_classes(classes: &[ClassScore]) -> Self {
        let build_row = |class: &ClassScore| {
            let [error, std_error, recall] =
                [class.score.error, class.score.std_error, class.recall].map(format_percent);
            let mark = if class.is_unseen { " (not in training)" } else { "" };
            let other = class.mistaken_for.clone().unwrap_or_default();
            let precision = class.precision.map_or("-".into(), format_percent);
            let name = format!("{}{mark}", class.name);
            [name, class.rows.to_string(), error, std_error, other, recall, precision]
        };
        let header = ["class", "rows", "error", "±", "confused with", "recall", "precision"];
        let mut table = Self::new("By class", header, classes.iter().map(build_row));
        if classes.iter().any(|class| class.cost.is_some()) {
            table.header.push("cost of a miss".into());
            let rows = table.rows.iter_mut().zip(classes);
            rows.for_each(|(row, class)| row.extend(class.cost.map(|cost| cost.to_string())));
        }
        table
    }
}
