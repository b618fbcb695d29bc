//! The figures behind an answer as rows of text, for the page and for the terminal.

use askama::Template;
use neurosize_common::truncate_middle;
use neurosize_sizing::{Measure, Score, Sizing, TriedSize, Verification};

use crate::held_out::{MAX_NAME_LENGTH, MAX_TARGET_COUNT};

/// The remark on the answer's row.
const CHOSEN: &str = "chosen";

/// Rows of text under a caption and a header. The first column names the row. It displays as HTML.
#[derive(Debug, Clone, PartialEq, Eq, Template)]
#[template(path = "table.html")]
#[non_exhaustive]
pub struct Table {
    /// What the table shows.
    pub caption: String,
    /// The name of each column.
    pub header: Vec<String>,
    /// The cells.
    pub rows: Vec<Vec<String>>,
}

impl askama::filters::HtmlSafe for Table {}

impl Table {
    pub(crate) fn new<const COLUMNS: usize>(
        caption: impl Into<String>,
        header: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [String; COLUMNS]>,
    ) -> Self {
        let (header, rows) = (header.map(String::from).into(), rows.into_iter().map(Vec::from));
        Self { caption: caption.into(), header, rows: rows.collect() }
    }

    /// Each size that was tried, with its validation loss and its error, after the baselines.
    pub fn from_sizes(sizing: &Sizing, verification: &Verification) -> Self {
        let notation = verification.notation();
        let naive = verification.naive.iter().map(|naive| (naive.get_name(), naive.score));
        let baselines = naive.chain([
            ("constant".into(), verification.constant),
            ("linear".into(), verification.linear),
        ]);
        let baselines = baselines.map(|(name, score)| {
            [name, String::new(), String::new(), notation.format_score(score), String::new()]
        });
        let row = |tried: &TriedSize, remark: &str| {
            let widths = Vec::from_iter(tried.layers.widths().iter().map(usize::to_string));
            let (loss, error) =
                (Measure::LogLoss.format(tried.loss), notation.format_score(tried.score));
            [widths.join(" + "), tried.weights.to_string(), loss, error, remark.into()]
        };
        let [minimum, maximum] = sizing.hidden_range;
        let sizes = sizing.candidates.iter().map(|tried| match tried {
            _ if tried.layers == sizing.layers => row(tried, CHOSEN),
            _ if (minimum..=maximum).contains(&tried.hidden) => row(tried, "in range"),
            _ => row(tried, ""),
        });
        let single = verification.single_layer.iter().map(|tried| row(tried, "one layer"));
        let unlimited = verification.unlimited.iter().map(|tried| row(tried, "over budget"));
        let criterion = if verification.reached == Some(true) {
            notation.name()
        } else {
            verification.loss.to_string()
        };
        Self::new(
            format!("The sizes, compared by {criterion}"),
            ["neurons", "weights", &verification.loss.to_string(), &notation.name(), ""],
            baselines.chain(single).chain(sizes).chain(unlimited),
        )
    }

    /// The windows or sets of lags that were compared, if there were several.
    pub fn from_stream(sizing: &Sizing, verification: &Verification) -> Option<Self> {
        let candidates = &sizing.stream.as_ref().filter(|it| !it.candidates.is_empty())?.candidates;
        let rows = candidates.iter().map(|tried| {
            let output =
                tried.base_lag.map_or("target".into(), |lag| format!("change from lag {lag}"));
            let error = verification.notation().format_score(tried.score);
            [tried.history.to_string(), tried.feature_count.to_string(), output, error]
        });
        let header = ["rows", "features", "output", &verification.notation().name()];
        Some(Self::new("Features of earlier rows, before pruning", header, rows))
    }

    /// The answer's error in each fold.
    pub fn from_folds(verification: &Verification) -> Self {
        let notation = verification.notation();
        let row =
            |(&score, fold): (&Score, usize)| [fold.to_string(), notation.format_score(score)];
        Self::new(
            "By fold",
            ["fold", &notation.name()],
            verification.by_fold.iter().zip(1..).map(row),
        )
    }

    /// The answer's error for each regression target, in that target's units.
    pub fn from_outputs(sizing: &Sizing, verification: &Verification) -> Self {
        let scores = verification.by_output.iter().copied();
        Self::from_targets(verification.measure, sizing.target.outputs().iter().zip(scores))
    }

    pub(crate) fn from_targets<'a>(
        measure: Measure,
        scores: impl Iterator<Item = (&'a String, Score)>,
    ) -> Self {
        let rows = scores.map(|(name, score)| {
            [name.clone(), measure.format(score.error), measure.format(score.std_error)]
        });
        Self::new("By target, in its own units", ["target", &measure.to_string(), "±"], rows)
    }

    /// The importance of each column that the model keeps, in all and for the first few targets.
    pub fn from_columns(sizing: &Sizing) -> Self {
        let format_fraction = |fraction: &f64| format!("{:.1}%", 100.0 * fraction);
        let rows = sizing
            .importance
            .iter()
            .map(|kept| [kept.column.clone(), format_fraction(&kept.share)]);
        let mut table = Self::new("Columns that the network uses", ["column", "importance"], rows);
        if let targets @ [_, _, ..] = sizing.target.columns() {
            let names = targets.iter().take(MAX_TARGET_COUNT);
            table.header.extend(
                names.map(|name| format!("for {}", truncate_middle(name, MAX_NAME_LENGTH))),
            );
            for (row, kept) in table.rows.iter_mut().zip(&sizing.importance) {
                row.extend(kept.by_target.iter().take(MAX_TARGET_COUNT).map(format_fraction));
            }
        }
        table
    }
}
