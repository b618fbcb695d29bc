//! Excluding columns that are uninformative, or that identify rows and could leak the target.

use neurosize_common::UNIX_TIME_SECONDS;

use super::association::predicts_target;
use super::feature_column::FeatureColumn;
use crate::schema::generate_column_name;
use crate::table::DeclaredType;
use crate::{ColumnName, ExclusionReason, Kind, Table, Targets, find_counter_step};

/// With fewer rows, distinct or consecutive values may be chance.
const MIN_ROW_COUNT: usize = 8;
/// The maximum mean step between serial numbers.
const MAX_SERIAL_STEP: f64 = 50.0;

/// The reason to exclude `column`, if there is one. Without `targets` nothing can leak, so a
/// numeric column is excluded only if both its name and its values are those of an id.
pub(super) fn find_exclusion_reason(
    table: &Table,
    column: &FeatureColumn,
    targets: Option<&Targets>,
    is_only_column: bool,
) -> Option<ExclusionReason> {
    let iter_present = || column.values.iter().filter(|value| !value.is_nan());
    let Some(first) = iter_present().next() else { return Some(ExclusionReason::Empty) };
    if targets.is_some() && iter_present().all(|value| value == first) {
        return Some(ExclusionReason::Constant);
    }
    let is_index = table.columns[column.index].declared == DeclaredType::Index;
    match &column.feature.kind {
        Kind::Category { categories } => {
            let count = iter_present().count();
            let is_unique = count >= MIN_ROW_COUNT && is_nearly_all(categories.len(), count);
            is_unique
                .then(|| ExclusionReason::Unique { example: categories[*first as usize].clone() })
        }
        Kind::Number if is_index => {
            let values = &column.values;
            is_nearly_all(sort_distinct(values).len(), values.len())
                .then_some(ExclusionReason::Index)
        }
        Kind::Number if !is_only_column && is_row_id(table, column, targets) => {
            Some(ExclusionReason::RowId)
        }
        _ => None,
    }
}

fn is_nearly_all(count: usize, total: usize) -> bool {
    10 * count >= 9 * total
}

/// Whether the column is a row counter with small steps, and not a Unix time.
pub(super) fn is_serial_number(column: &FeatureColumn) -> bool {
    let values = &column.values;
    values.len() >= MIN_ROW_COUNT
        && find_counter_step(values.iter().copied())
            .is_some_and(|step| step.abs() <= MAX_SERIAL_STEP)
        && values.iter().all(|value| (0.0..UNIX_TIME_SECONDS.start).contains(value))
}

fn is_row_id(table: &Table, column: &FeatureColumn, targets: Option<&Targets>) -> bool {
    let (name, values) = (&column.feature.name, &column.values);
    // Most columns have fractions or duplicates in their first rows, which avoids the full sort.
    let first_values = &values[..values.len().min(1000)];
    let are_integers = |values: &[f64]| values.iter().all(|value| value.fract() == 0.0);
    if !are_integers(first_values)
        || 2 * sort_distinct(first_values).len() < first_values.len()
        || !are_integers(values)
    {
        return false;
    }
    let sorted = sort_distinct(values);
    let (is_unique, is_nearly_unique) =
        (sorted.len() == values.len(), is_nearly_all(sorted.len(), values.len()));
    let is_first = column.index == 0;
    let has_no_name = *name == generate_column_name(column.index + 1);
    if ColumnName::new(name).is_row_identifier() || (is_first && has_no_name && table.has_header) {
        return is_nearly_unique && has_id_values(values, &sorted, targets);
    }
    let Some(targets) = targets.filter(|_| values.len() >= MIN_ROW_COUNT) else { return false };
    let (min, max) = (sorted[0], sorted[sorted.len() - 1]);
    let is_row_counter = is_unique && max - min < table.rows() as f64;
    if is_row_counter && (min == 0.0 || min == 1.0) {
        return true;
    }
    // An increasing column is a time axis in regression, but a serial number in classification.
    let Targets::Classes(_) = targets else { return false };
    let increase_count = values.windows(2).filter(|pair| pair[0] < pair[1]).count();
    let is_mostly_increasing =
        has_no_name && is_nearly_unique && 4 * increase_count >= 3 * values.len();
    is_first && (is_row_counter || is_mostly_increasing)
        || is_serial_number(column) && targets.is_sorted_by_class()
}

/// Whether nearly unique integers behave as an id: they are not negative, and are in file order,
/// fill their range, or do not predict the target. `sorted` holds the distinct `values`.
fn has_id_values(values: &[f64], sorted: &[f64], targets: Option<&Targets>) -> bool {
    let (min, max) = (sorted[0], sorted[sorted.len() - 1]);
    let is_in_file_order = values.is_sorted() || values.iter().rev().is_sorted();
    let is_dense = max - min < 2.0 * sorted.len() as f64;
    let is_predictive = || targets.is_some_and(|targets| predicts_target(values, targets));
    min >= 0.0 && (is_in_file_order || is_dense || !is_predictive())
}

fn sort_distinct(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.dedup();
    sorted
}
