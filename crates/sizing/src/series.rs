//! Sizing on features of earlier rows: cross-validation selects a window or a set of lags, and the
//! search then runs on its table.

use serde::{Deserialize, Serialize};

use crate::dataset::{Dataset, Targets, Task};
use crate::search::{PILOT_ROW_COUNT, compare_tables};
use crate::stream::{FeatureTable, Mode, NaiveForecast, Series, Stream};
use crate::validation::{FoldPlan, SeriesPlan, find_serial_structure};
use crate::{Folding, Measure, Note, Options, Result, Score, Sizing, Watcher, Window, row_filter};

/// How the table of a window or a forecast was built.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StreamSummary {
    /// The window's length or the horizon.
    #[serde(flatten)]
    pub mode: Mode,
    /// The consecutive rows that a prediction needs.
    pub history: usize,
    /// The lag of the value that the network predicts the change from, if it does.
    pub base_lag: Option<usize>,
    /// Whether the network outputs 0, since none was ahead of repeating that value.
    pub is_naive: bool,
    /// The rows of the raw table.
    pub sample_count: usize,
    /// The unbroken runs of them.
    pub segment_count: usize,
    /// The rows from one training window to the next.
    pub stride: usize,
    /// The column that orders the rows, unless the file's order does.
    pub time_column: Option<String>,
    /// The columns that tell the series apart.
    pub key_columns: Vec<String>,
    /// The windows or sets of lags that were compared.
    pub candidates: Vec<TriedFeatures>,
}

/// A window or a set of lags that was cross-validated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TriedFeatures {
    /// As [`StreamSummary::history`].
    pub history: usize,
    /// As [`StreamSummary::base_lag`].
    pub base_lag: Option<usize>,
    /// The number of features.
    pub feature_count: usize,
    /// The error of an unpruned network or a linear model, whichever is better.
    #[serde(flatten)]
    pub score: Score,
}

/// What the search needs to know of a table of such features.
pub(crate) struct SeriesContext {
    pub(crate) stream: Stream,
    pub(crate) plan: FoldPlan,
    pub(crate) naive_forecasts: Vec<NaiveForecast>,
    /// The bias of an error from having selected `stream` on the same rows.
    pub(crate) optimism: f64,
    /// As [`StreamSummary::is_naive`].
    pub(crate) is_naive: bool,
}

pub(crate) fn size_series(data: &Dataset, options: &Options, watcher: Watcher) -> Result<Sizing> {
    let plan = SeriesPlan::new(data, &options.folding, options.horizon.is_some())?;
    let (blank_rows, notes) = row_filter::find_corrupt_rows(data, options);
    let series = Series::new(data, &plan.columns, &blank_rows, options.horizon)?;
    let streams = match options.window {
        Some(Window::Length(length)) => vec![series.define_window(length)?],
        Some(Window::Auto) => series.propose_windows(),
        None => series.propose_forecasts()?,
    };
    let (mut selected_index, mut candidates, mut optimism) = (0, Vec::new(), 0.0);
    if streams.len() > 1 {
        let longest = streams.iter().max_by_key(|stream| stream.get_history_length());
        let longest = longest.expect("there are several");
        let positions = series.list_common_positions(&streams, longest, PILOT_ROW_COUNT);
        let tables = streams.iter().map(|stream| Ok(series.build_table(stream, &positions)?));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        let folds = plan.build_folds(data, &series, longest, &positions)?;
        let comparison =
            compare_tables(&tables, &data.select(&tables[0].rows)?, &folds, options, watcher)?;
        (selected_index, optimism) = (comparison.selected_index, comparison.optimism);
        candidates.extend(streams.iter().zip(comparison.scores).map(|(stream, score)| {
            TriedFeatures {
                history: stream.get_history_length(),
                base_lag: get_base_lag(stream),
                feature_count: stream.statistics().len(),
                score,
            }
        }));
    }

    let size_stream = |stream: &Stream, optimism, is_naive| {
        let positions = series.list_labelled_positions(stream, series.choose_stride(stream));
        let FeatureTable { data: table, naive_forecasts, rows, .. } =
            series.build_table(stream, &positions)?;
        let plan = plan.build_folds(data, &series, stream, &positions)?;
        let context =
            SeriesContext { stream: stream.clone(), plan, naive_forecasts, optimism, is_naive };
        let options = adapt_options(options, stream, &data.targets().select_rows(&rows));
        crate::size_filtered(&table, Some(&context), notes.clone(), &options, watcher)
    };
    let selected = &streams[selected_index];
    let mut sizing = size_stream(selected, optimism, false)?;
    let naive_season = find_naive_season(&sizing);
    if let Some(season) = naive_season {
        sizing = size_stream(&series.define_naive_forecast(selected, season), 0.0, true)?;
    }
    let stream = sizing.model.as_ref().and_then(|model| model.stream()).unwrap_or(selected);
    sizing.stream = Some(StreamSummary {
        mode: stream.mode(),
        history: stream.get_history_length(),
        base_lag: get_base_lag(stream),
        sample_count: data.rows(),
        segment_count: series.count_segments(),
        is_naive: naive_season.is_some(),
        stride: series.choose_stride(stream),
        time_column: stream.time_column().map(String::from),
        key_columns: stream.key_columns().to_vec(),
        candidates,
    });
    Ok(sizing)
}

/// The options for the table of `stream`, whose raw `targets` these are.
fn adapt_options(options: &Options, stream: &Stream, targets: &Targets) -> Options {
    let mut options = Options { folding: Folding::Auto, ..options.clone() };
    // A percentage is of the target's own deviation, and not of that of its changes.
    if let Targets::Values(values) = targets
        && values.ncols() == 1
        && let Some(fraction) = options.max_error_share.take_if(|_| !stream.bases().is_empty())
    {
        options.max_error = Some(fraction * values.std(0.0));
    }
    options
}

/// The season of the best naive forecast of numbers, if the network is not ahead of it.
fn find_naive_season(sizing: &Sizing) -> Option<usize> {
    let found = sizing.verification.as_ref().filter(|_| sizing.task == Task::Regression)?;
    let best = found.naive.iter().min_by(|a, b| a.score.error.total_cmp(&b.score.error))?;
    (found.is_ahead_of_naive == Some(false) && found.reached != Some(true)).then_some(best.season)
}

fn get_base_lag(stream: &Stream) -> Option<usize> {
    stream.bases().first().map(|base| base.lag)
}

/// A note that names the window or the horizon, if `sizing` of `data` would gain from it.
pub(crate) fn suggest_flag(data: &Dataset, sizing: &Sizing) -> Option<Note> {
    let (found, resampling) = (sizing.verification.as_ref()?, sizing.resampling.as_ref()?);
    let error = match found.by_output.first() {
        Some(score) => (found.measure == Measure::Rmse).then_some(score.error)?,
        None => sizing.error?,
    };
    find_serial_structure(data, resampling, error).map(Note::Resampling)
}

impl StreamSummary {
    /// What the features are, in a sentence or two.
    pub fn describe(&self) -> String {
        let features = match (self.mode, self.base_lag) {
            (Mode::Window(length), _) => {
                let choice = match &self.candidates[..] {
                    [first, .., last] => {
                        format!(", the best from {} to {}", first.history, last.history)
                    }
                    _ => String::new(),
                };
                format!("Statistics of each window of {length} rows{choice}.")
            }
            (Mode::Horizon(horizon), base_lag) => {
                let output = match base_lag {
                    Some(lag) if self.is_naive => format!(
                        "no change over {}, since none was ahead of that by a standard error",
                        neurosize_common::format_count(lag + horizon, "row")
                    ),
                    None => "the target itself".into(),
                    Some(0) => "the change from the last value".into(),
                    Some(lag) => format!("the change over {} rows", lag + horizon),
                };
                let [horizon, history] =
                    [horizon, self.history].map(|it| neurosize_common::format_count(it, "row"));
                format!(
                    "A forecast {horizon} ahead from the last {history}. The network predicts {output}."
                )
            }
        };
        let order = self.time_column.as_ref().map_or("the file".into(), |name| format!("{name:?}"));
        let keys = Vec::from_iter(self.key_columns.iter().map(|name| format!("{name:?}")));
        let keys = if keys.is_empty() {
            String::new()
        } else {
            format!(" within each {}", keys.join(" and "))
        };
        let segments = neurosize_common::format_count(self.segment_count, "unbroken segment");
        format!("{features} The rows are in the order of {order}{keys}, in {segments}.")
    }
}
