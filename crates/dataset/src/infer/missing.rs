//! Missing values in new rows, compared with those in training.

use crate::error::{Error, Result};
use crate::{Note, Schema};

/// An input that was missing in this fraction of training rows may be missing in all new rows.
const SPARSE_INPUT_FRACTION: f64 = 0.5;
/// An empty input is an error if its probability at the training rate is below this.
const SIGNIFICANCE_LEVEL: f64 = 1e-3;

/// Returns notes on the `missing_counts` of the schema's features in `row_count` new rows.
///
/// Fails if an input is missing in all of two or more rows, and its rate in training does not
/// explain that. Revision 0 saved no rates, so it only gets the notes.
pub(super) fn check_missing_counts(
    schema: &Schema,
    missing_counts: &[usize],
    row_count: usize,
) -> Result<Vec<Note>> {
    let reading = schema.reading.as_ref().filter(|reading| reading.revision > 0);
    let (mut unexpected, mut expected) = (Vec::new(), Vec::new());
    for (feature, &count) in
        schema.features.iter().zip(missing_counts).filter(|(_, count)| **count > 0)
    {
        let column = feature.name.clone();
        let fraction =
            reading.map(|reading| reading.missing_fractions.get(&column).copied().unwrap_or(0.0));
        let is_improbable = |fraction: f64| {
            fraction < SPARSE_INPUT_FRACTION && fraction.powf(row_count as f64) < SIGNIFICANCE_LEVEL
        };
        if count == row_count && row_count > 1 && fraction.is_some_and(is_improbable) {
            return Err(Error::EmptyInput { column, row_count });
        }
        if fraction == Some(0.0) { &mut unexpected } else { &mut expected }.push((column, count));
    }
    let groups = [(unexpected, true), (expected, false)].into_iter();
    Ok(groups
        .filter(|(counts, _)| !counts.is_empty())
        .map(|(counts, was_complete)| Note::MissingValues { counts, was_complete })
        .collect())
}
