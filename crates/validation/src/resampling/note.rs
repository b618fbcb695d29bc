//! Notes on what was detected, and the changes of option that they advise.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A change of option that a note advises. It displays as an instruction to a Rust caller. Other
/// interfaces pass their own wording to [`ResamplingNote::describe`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Advice<'a> {
    /// Treat the rows as independent.
    Shuffle,
    /// Treat the order of the rows as time.
    FileOrder,
    /// Group the folds by this column.
    Group(&'a str),
    /// Order the folds by this column.
    Time(&'a str),
    /// Select a window by cross-validation.
    AutoWindow,
    /// Forecast one row ahead.
    OneStepHorizon,
    /// Exclude this column from the inputs.
    Ignore(&'a str),
    /// Keep the rows that have outliers in this column.
    Keep(&'a str),
    /// Give this class this cost.
    Cost(&'a str, f64),
}

impl fmt::Display for Advice<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shuffle => write!(out, "use Folding::Shuffle"),
            Self::FileOrder => write!(out, "use Folding::Blocks"),
            Self::Group(column) => write!(out, "use Folding::Group({column:?})"),
            Self::Time(column) => write!(out, "use Folding::Time({column:?})"),
            Self::AutoWindow => write!(out, "set window to Window::Auto"),
            Self::OneStepHorizon => write!(out, "set horizon to 1"),
            Self::Ignore(column) => write!(out, "add {column:?} to Roles::ignore"),
            Self::Keep(column) => write!(out, "add {column:?} to trusted"),
            Self::Cost(class, cost) => write!(out, "add ({class:?}, {cost}) to costs"),
        }
    }
}

/// A detected property of the rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ResamplingNote {
    /// This many rows repeat an earlier one.
    DuplicateRows(usize),
    /// This many rows differ from an earlier one only by noise.
    NearDuplicateRows(usize),
    /// This many rows are interpolated between two others.
    InterpolatedRows(usize),
    /// This column identifies an entity.
    Entity(String),
    /// This column orders the rows in time.
    TimeColumn(String),
    /// Entities are followed through time, so that the error could be for either.
    Panel {
        /// The column that names the entity.
        entity: String,
        /// The column of times.
        time_column: String,
    },
    /// Adjacent rows are similar, and no group or time column explains it.
    SimilarAdjacentRows,
    /// This column alone nearly determines the target.
    TargetLeakage(String),
    /// The classes come in long runs, so a window would predict them better.
    SensorStream,
    /// The target's last value predicts it better than the model does.
    TimeSeries,
}

impl ResamplingNote {
    /// The note as text, with each [`Advice`] as the imperative clause from `format_advice`.
    pub fn describe(&self, format_advice: impl Fn(Advice) -> String) -> String {
        let shuffle = format_advice(Advice::Shuffle);
        match self {
            Self::DuplicateRows(count) => format!(
                "{count} rows are duplicates of earlier ones, and each stays in one fold with its \
                 original. If new rows will repeat these too, {shuffle}."
            ),
            Self::NearDuplicateRows(count) => format!(
                "{count} rows are near duplicates of earlier ones, and each stays in one fold with \
                 its original. If new rows will be near duplicates of these too, {shuffle}."
            ),
            Self::InterpolatedRows(count) => format!(
                "{count} rows are interpolated between two others, as by SMOTE. The folds test \
                 only original rows, and train on no row that derives from a test row. If the \
                 rows are all real, {shuffle}."
            ),
            Self::Entity(column) => format!(
                "Column {column:?} identifies groups of rows, so it defines the folds and is not \
                 an input. If new rows will have the same values in it, {shuffle}."
            ),
            Self::TimeColumn(column) => format!(
                "Column {column:?} orders the rows in time, so each fold is tested on later rows. \
                 If new rows will come from the same period, {shuffle}."
            ),
            Self::Panel { entity, time_column } => format!(
                "The table follows each {entity:?} through {time_column:?}. For the error on new \
                 groups, {}. For that on later rows of the same groups, {}.",
                format_advice(Advice::Group(entity)),
                format_advice(Advice::Time(time_column))
            ),
            Self::SimilarAdjacentRows => format!(
                "Adjacent rows are near duplicates, and no group or time column explains it. If \
                 new rows will continue the table, {}. If they will fall among these, {shuffle}.",
                format_advice(Advice::FileOrder)
            ),
            Self::SensorStream => format!(
                "The classes come in long runs of rows, as in a sensor stream. Statistics of the \
                 last rows may predict them better than one row does: {}.",
                format_advice(Advice::AutoWindow)
            ),
            Self::TimeSeries => format!(
                "The target's previous value predicts it better than this model does. If earlier \
                 values will be known, {}.",
                format_advice(Advice::OneStepHorizon)
            ),
            Self::TargetLeakage(column) => format!(
                "Column {column:?} alone nearly determines the target, which may be target \
                 leakage. If it will not be known for new rows, {}.",
                format_advice(Advice::Ignore(column))
            ),
        }
    }
}

impl fmt::Display for ResamplingNote {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.describe(|advice| advice.to_string()))
    }
}
