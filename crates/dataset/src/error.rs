//! Errors, and the checks of shapes and limits that return them.

use std::collections::TryReserveError;

use ndarray::ArrayView2;
use neurosize_common::{BadArgument, format_count};

use crate::{Decimal, MAX_VALUE, Note};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a table could not be read or used.
///
/// A `location` is "line 7" in a file, counted from 1, or "row 6" in memory, counted from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("the table has no rows of data")]
    Empty,
    #[error("line {line} has {}, but the table has {}", format_count(*.found, "field"), format_count(*.expected, "column"))]
    Ragged { line: usize, found: usize, expected: usize },
    #[error("cannot read the file: {reason}")]
    File { reason: String },
    #[error("this is not readable as {format}: {reason}")]
    Unreadable { format: &'static str, reason: String },
    #[error("this is not readable as text: it is binary, or in another encoding than {encoding}")]
    NotText { encoding: &'static str },
    #[error("this is {format}, which is not a supported format")]
    Unsupported { format: &'static str },
    #[error(
        "this is a directory; a dataset in several files, such as partitioned Parquet, is not a supported format"
    )]
    Directory,
    #[error("a quote on line {line} is never closed")]
    UnclosedQuote { line: usize },
    #[error(
        "a quote on line {line} starts a field that spans {line_count} lines, each of which looks like a row"
    )]
    QuoteSpansRows { line: usize, line_count: usize },
    #[error("column {column:?} {reason}")]
    Unusable { column: String, reason: Unusable },
    #[error("{location}, column {column:?}: {value:?} is not a {expected}")]
    InvalidCell { location: String, column: String, value: String, expected: &'static str },
    #[error("{location}, column {column:?}: {value:e} is not a finite number within ±1e38")]
    NotFinite { location: String, column: String, value: f64 },
    #[error("{location}, column {column:?}: the decimal mark in {value:?} is unclear")]
    AmbiguousNumber { location: String, column: String, value: String },
    #[error(
        "{location}, column {column:?}: {value:?} is not a number with a decimal {decimal}, as the column is read"
    )]
    MixedDecimals { location: String, column: String, value: String, decimal: Decimal },
    #[error(
        "{location}, column {column:?}: {value:?} reads as thousands with the decimal {trained} of training, but as a fraction with the decimal comma that this file's semicolons suggest"
    )]
    DecimalConflict { location: String, column: String, value: String, trained: Decimal },
    #[error("{location}, column {column:?}: {value:?} has a different unit from the rest of the column, which is {}", format_unit(.unit))]
    MixedUnits { location: String, column: String, value: String, unit: String },
    #[error("{location}, column {column:?}: {value:?} is {}, but in training the column was {}", format_unit(.unit), format_unit(.trained))]
    UnitConflict {
        location: String,
        column: String,
        value: String,
        unit: Box<str>,
        trained: Box<str>,
    },
    #[error("the target {column:?} is {value} in {}, from {location}, which is far from its other values and looks like a sentinel for a missing value", format_count(*.row_count, "row"))]
    Sentinel { location: String, column: String, value: f64, row_count: usize },
    #[error(
        "{location}, column {column:?}: the date {value:?} could have the day or the month first"
    )]
    AmbiguousDate { location: String, column: String, value: String },
    #[error(
        "{location}, column {column:?}: the timestamp has UTC offset {offset}, but training had {trained}, so its local time is not comparable"
    )]
    TimeZoneConflict { location: String, column: String, offset: String, trained: String },
    #[error("the input column {column:?} is missing in all {row_count} rows")]
    EmptyInput { column: String, row_count: usize },
    #[error("{location}: each weight must be a number from 0 to 1e38, got {weight}")]
    InvalidWeight { location: String, weight: f64 },
    #[error("all weights are zero")]
    ZeroWeights,
    #[error("there is no column {name:?}{}", .suggestion.iter().map(|s| format!("; did you mean {s:?}?")).collect::<String>())]
    NoSuchColumn { name: String, suggestion: Option<String> },
    #[error("the target {column:?} {problem}")]
    BadTarget { column: String, problem: TargetProblem },
    #[error("no column is left to use as an input{}", .exclusions.iter().map(|note| format!(". {note}")).collect::<String>())]
    NoFeatures { exclusions: Vec<Note> },
    #[error("{subject}: {found} is above the limit of {limit}")]
    TooMany { subject: String, found: usize, limit: usize },
    #[error("the table does not fit in memory")]
    OutOfMemory,
    #[error("expected {expected} {subject}, but found {found}")]
    Shape { subject: &'static str, expected: usize, found: usize },
    #[error(transparent)]
    BadArgument(#[from] BadArgument),
}

/// Why a column has no values to read. It can still be ignored.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Unusable {
    #[error("holds lists, records or binary data")]
    Nested,
    #[error("has a formula without a saved result on line {line}")]
    Formula { line: usize },
}

/// Why a column cannot be the target.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains itself")]
pub enum TargetProblem {
    #[error("must be one column for classification")]
    SeveralColumns,
    #[error("has no values")]
    Empty,
    #[error("has only one class")]
    OneClass,
    #[error("has a different value in each row")]
    Unique,
    #[error("holds dates")]
    Dates,
}

fn format_unit(unit: &str) -> String {
    if unit.is_empty() { "without a unit".into() } else { format!("in {unit:?}") }
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

impl Error {
    pub(crate) fn argument(
        argument: &'static str,
        allowed: impl ToString,
        received: impl ToString,
    ) -> Self {
        BadArgument::new(argument, allowed, received).into()
    }
}

pub(crate) fn check_shape(subject: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Shape { subject, expected, found }) }
}

/// Checks that `values` are within `MAX_VALUE`, and not NaN unless `allow_nan`.
pub(crate) fn check_finite(
    values: ArrayView2<f64>,
    allow_nan: bool,
    get_column_name: impl FnOnce(usize) -> String,
) -> Result<()> {
    let is_invalid = |value: &f64| (value.abs() > MAX_VALUE) | (value.is_nan() & !allow_nan);
    let has_invalid = values.fold(false, |any, value| any | is_invalid(value));
    match has_invalid.then(|| values.indexed_iter().find(|(_, value)| is_invalid(value))).flatten()
    {
        Some(((row, column), &value)) => Err(Error::NotFinite {
            location: format!("row {row}"),
            column: get_column_name(column),
            value,
        }),
        None => Ok(()),
    }
}

pub(crate) fn check_limit(subject: impl ToString, found: usize, limit: usize) -> Result<()> {
    if found <= limit {
        Ok(())
    } else {
        Err(Error::TooMany { subject: subject.to_string(), found, limit })
    }
}
