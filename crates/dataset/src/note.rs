//! Notes on what was inferred or skipped while reading a table.

use std::fmt;

use neurosize_common::format_count;

/// The maximum number of columns that one note names.
const MAX_LISTED_COLUMNS: usize = 5;

/// An inference that was made, or content that was skipped. It displays, and serialises, as a
/// sentence.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each sentence explains its fields")]
pub enum Note {
    Sheet { name: String, sheet_names: Vec<String> },
    SkippedTitle { line_count: usize },
    SkippedUnits { line: usize },
    SkippedFooter { line: usize },
    SkippedTotals { line: usize },
    SkippedEmptyRows { row_count: usize, first_line: usize },
    KeptEmptyRows { row_count: usize, first_line: usize },
    SkippedWithoutTarget { row_count: usize },
    NoHeader,
    MatchedByPosition,
    Weighted,
    ExcludedColumn { column: String, reason: ExclusionReason },
    Imputed { cell_count: usize, column_count: usize },
    MergedSpellings { column: String, spelling: String, label: String },
    DistinctSpellings { column: String, labels: [String; 2] },
    MissingMarkerIsLabel { column: String, marker: String },
    UnseenCategory { column: String, example: String, row_count: usize },
    ZeroPaddedCodes { column: String },
    UnseenUtcOffset { column: String, offset: String, trained: String },
    MissingValues { counts: Vec<(String, usize)>, was_complete: bool },
}

/// Why a column is not an input.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ExclusionReason {
    /// Every cell is missing.
    Empty,
    /// Every cell has the same value.
    Constant,
    /// It is text that differs in nearly every row.
    Unique {
        /// One of its cells.
        example: String,
    },
    /// It is a row counter or an identifier.
    RowId,
    /// pandas wrote it as a data frame's index.
    Index,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sheet { name, sheet_names } => {
                write!(f, "Read the sheet {name:?} of {sheet_names:?}.")
            }
            Self::SkippedTitle { line_count } => {
                write!(f, "Skipped {} above the table.", format_count(*line_count, "line"))
            }
            Self::SkippedUnits { line } => write!(f, "Skipped the units on line {line}."),
            Self::SkippedFooter { line } => write!(f, "Skipped the footer on line {line}."),
            Self::SkippedTotals { line } => write!(f, "Skipped the totals on line {line}."),
            Self::SkippedEmptyRows { row_count, first_line } => {
                let rows = format_count(*row_count, "empty row");
                write!(f, "Skipped {rows} within the table, from line {first_line}.")
            }
            Self::KeptEmptyRows { row_count, first_line } => {
                let rows = format_count(*row_count, "empty row");
                write!(f, "Every value is missing in {rows}, from line {first_line}.")
            }
            Self::SkippedWithoutTarget { row_count } => {
                write!(f, "Skipped {} without a target.", format_count(*row_count, "row"))
            }
            Self::NoHeader => f.write_str("There is no header; columns are named by position."),
            Self::MatchedByPosition => {
                f.write_str("Columns were matched by position, for lack of a header.")
            }
            Self::Weighted => f.write_str("Rows are weighted by the instance weights in the file."),
            Self::ExcludedColumn { column, reason } => {
                write!(f, "Left out column {column:?}: {reason}.")
            }
            Self::Imputed { cell_count, column_count } => {
                let (cells, columns) = (
                    format_count(*cell_count, "missing value"),
                    format_count(*column_count, "column"),
                );
                write!(f, "Imputed {cells} in {columns} with the mean.")
            }
            Self::MergedSpellings { column, spelling, label } => write!(
                f,
                "In column {column:?}, spellings such as {spelling:?} and {label:?} are taken as one value."
            ),
            Self::DistinctSpellings { column, labels: [first, second] } => write!(
                f,
                "In column {column:?}, spellings such as {first:?} and {second:?} are taken as different values."
            ),
            Self::MissingMarkerIsLabel { column, marker } => {
                write!(f, "In column {column:?}, {marker:?} is taken as a value, not as missing.")
            }
            Self::UnseenCategory { column, example, row_count } => write!(
                f,
                "Column {column:?} has a category unseen in training, such as {example:?}, in {}; it counts as missing.",
                format_count(*row_count, "row")
            ),
            Self::ZeroPaddedCodes { column } => {
                write!(f, "Column {column:?} has leading zeros, so it is read as categories.")
            }
            Self::UnseenUtcOffset { column, offset, trained } => write!(
                f,
                "Column {column:?} has UTC offset {offset}, and training had {trained}. This is taken as daylight saving time: local times are read as written."
            ),
            Self::MissingValues { counts, was_complete } => {
                let total =
                    format_count(counts.iter().map(|(_, count)| count).sum(), "missing value");
                let listed = counts.iter().take(MAX_LISTED_COLUMNS);
                let listed = listed.map(|(column, count)| format!("{count} in {column:?}"));
                write!(f, "Found {total}")?;
                if *was_complete {
                    f.write_str(" where training had none")?;
                }
                write!(f, ": {}", Vec::from_iter(listed).join(", "))?;
                match counts.len().saturating_sub(MAX_LISTED_COLUMNS) {
                    0 => f.write_str("."),
                    count => {
                        write!(f, ", and the rest in {}.", format_count(count, "other column"))
                    }
                }
            }
        }
    }
}

impl fmt::Display for ExclusionReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("it has no values"),
            Self::Constant => f.write_str("it is constant"),
            Self::Unique { example } => write!(
                f,
                "it is text, such as {example:?}, with a different value in nearly every row, and not numbers or dates in a known form"
            ),
            Self::RowId => f.write_str("it looks like a row id"),
            Self::Index => f.write_str("it is pandas' index"),
        }
    }
}

impl serde::Serialize for Note {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
