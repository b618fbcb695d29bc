//! Converts an error to a message, a hint and an exit code.

use std::fmt;
use std::process::ExitCode;

use neurosize_sizing::{Error, Spelling, cluster, dataset, mlp, stats, stream, validation};

use crate::print;

/// An error in the arguments, as opposed to the data.
#[derive(Debug)]
pub(crate) struct UsageError(pub(crate) String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// Prints `error` and any hint, and returns 2 for a usage error or else 1.
pub(crate) fn report_error(error: anyhow::Error, spelling: &dyn Spelling) -> ExitCode {
    let (mut message, mut is_usage) = (format!("{error:#}"), error.is::<UsageError>());
    let cause = extract_library_error(error);
    if let Some(cause) = &cause {
        message = message.replace(&cause.to_string(), &cause.describe(spelling));
        is_usage = cause.is_invalid_option();
    }
    print::write_stderr("error", &message);
    if let Some(hint) = cause.as_ref().and_then(find_hint) {
        print::write_stderr("hint", hint);
    }
    ExitCode::from(if is_usage { 2 } else { 1 })
}

/// The library's error in `error`, as the one type to which all of them convert.
fn extract_library_error(error: anyhow::Error) -> Option<Error> {
    error
        .downcast::<Error>()
        .or_else(|error| error.downcast::<dataset::Error>().map(Error::from))
        .or_else(|error| error.downcast::<cluster::Error>().map(Error::from))
        .or_else(|error| error.downcast::<mlp::Error>().map(Error::from))
        .or_else(|error| error.downcast::<stream::Error>().map(Error::from))
        .or_else(|error| error.downcast::<validation::Error>().map(Error::from))
        .ok()
}

/// The flags or the edits that resolve `error`.
fn find_hint(error: &Error) -> Option<&'static str> {
    match error {
        Error::Data(error) => find_data_hint(error),
        Error::Stream(error) => find_stream_hint(error),
        Error::Cluster(stats::Error::Cluster(cluster::Error::MemoryLimit { .. })) => {
            Some("raise --memory-limit, or change --linkage, --metric or --unsquared")
        }
        _ => None,
    }
}

fn find_data_hint(error: &dataset::Error) -> Option<&'static str> {
    use dataset::Error::*;
    Some(match error {
        InvalidCell { .. } => {
            "correct the cell, or name it with --missing; when sizing or training, --categorical or --ignore takes the column instead; if that line is the header, pass --skip"
        }
        AmbiguousNumber { .. } | DecimalConflict { .. } => {
            "pass --decimal point or --decimal comma"
        }
        AmbiguousDate { .. } => "pass --dates day-first or --dates month-first",
        Ragged { .. } => {
            "correct or remove the line; if the layout was misdetected, pass --separator or --skip"
        }
        BadTarget { .. } => {
            "choose the column with --target and the kind of problem with --task; if the columns were split wrongly, pass --separator"
        }
        NoFeatures { .. } => {
            "--keep uses a column anyway, and --separator says how columns are divided"
        }
        MixedDecimals { .. } => "write the whole column with one decimal mark",
        MixedUnits { .. } => {
            "write the whole column in one unit; when sizing or training, --categorical or --ignore takes the column instead"
        }
        UnitConflict { .. } => "convert the column to the unit that it had in training",
        Sentinel { .. } => {
            "if it marks a missing value, name it with --missing; if it is a real value, pass the column to --keep"
        }
        UnclosedQuote { .. } | QuoteSpansRows { .. } => {
            r#"remove the quote; one that is text is written twice, within quotes: """""#
        }
        Unusable { reason: dataset::Unusable::Formula { .. }, .. } => {
            "open the workbook in a spreadsheet and save it, or leave the column out with --ignore"
        }
        Unusable { .. } => "leave the column out with --ignore",
        EmptyInput { .. } => "fill the column, or size a model that does not need it with --ignore",
        TimeZoneConflict { .. } => {
            "convert the timestamps to the time zone of training; if they are local times of another site, remove the offset"
        }
        Directory => "pass one file, or combine the files into one",
        Unsupported { .. } => "save the table as CSV, xlsx, ARFF or Parquet",
        NotText { .. } => {
            "name the encoding with --encoding, or save the table as CSV, xlsx, ARFF or Parquet"
        }
        _ => return None,
    })
}

fn find_stream_hint(error: &stream::Error) -> Option<&'static str> {
    use stream::Error::*;
    Some(match error {
        Unsorted { .. } | RepeatedTime { .. } => {
            "when sizing, name the column of series with --group; if the rows are one series in the file's order, pass --time file-order"
        }
        Irregular { .. } => {
            "resample the rows to one interval; when sizing, --time file-order takes each row as one step"
        }
        SamplingMismatch { .. } => {
            "resample the rows to the interval of training, or size a model on these"
        }
        _ => return None,
    })
}
