//! Distinguishing titles, column names, units and data.
//!
//! In this module, `value_columns` are the indices of the columns that hold mostly numbers or
//! dates.

use std::collections::HashSet;

use super::ReadOptions;
use super::sample_row::{CellClass, SampleRow};
use crate::error::{Error, Result};
use crate::parse::quantity::parse_quantity;

/// The indices of the table's first row, and of its first row of data.
pub(super) fn find_table_start(
    rows: &[SampleRow],
    width: usize,
    value_columns: &[usize],
    options: &ReadOptions,
) -> (usize, usize) {
    let count_cells = |row: &SampleRow, class| {
        value_columns.iter().filter(|&&column| row.classify_cell(column) == class).count()
    };
    let max_nonempty_count =
        rows.iter().map(|row| row.iter_nonempty_cells().count()).max().unwrap_or(0).min(width);
    let is_sparse_text = |row: &SampleRow| {
        2 * row.iter_nonempty_cells().count() <= max_nonempty_count
            && row.classify_cell(0) == CellClass::Text
    };
    let is_title = |row: &SampleRow| {
        is_sparse_text(row)
            && (row.cells.len() < width || value_columns.first().is_none_or(|&first| first == 0))
    };
    let could_be_header = |row: &SampleRow| {
        let (word_count, value_count) =
            (count_cells(row, CellClass::Text), count_cells(row, CellClass::Numeric));
        let is_single_cell = row.iter_nonempty_cells().count() == 1
            && max_nonempty_count > 1
            && !row.cell(0).is_empty();
        word_count > 0
            && (value_count == 0 || 2 * word_count >= value_columns.len())
            && !is_single_cell
    };
    let is_data = |&index: &usize| {
        let (row, mut next) = (&rows[index], rows[index + 1..].iter().take(5));
        // A line such as "Exported,2024,,," above the header.
        let is_above_header = is_sparse_text(row)
            && next.any(|row| count_cells(row, CellClass::Text) == value_columns.len());
        let has_only_values =
            count_cells(row, CellClass::Text) == 0 && count_cells(row, CellClass::Numeric) > 0;
        row.cells.len() >= width && has_only_values && !is_above_header
    };
    // Above the first row that is certainly data, the row with the most distinct names is the
    // header.
    let first_data_row = match options.skip {
        Some(_) => 0,
        None if value_columns.is_empty() => rows.len() - 1,
        None => (0..rows.len()).find(is_data).unwrap_or(0),
    };
    let score_header = |row: &SampleRow| {
        (
            row.cells.len() == width,
            count_cells(row, CellClass::Text),
            row.iter_nonempty_cells().collect::<HashSet<_>>().len(),
        )
    };
    let header = (0..first_data_row)
        .rev()
        .filter(|&index| could_be_header(&rows[index]))
        .max_by_key(|&index| score_header(&rows[index]));
    let top = header
        .unwrap_or_else(|| rows[..first_data_row].iter().take_while(|row| is_title(row)).count());
    let has_header = options
        .header
        .unwrap_or_else(|| header.is_some() || is_header(&rows[top..], value_columns));
    (top, top + usize::from(has_header))
}

/// Whether the first row is a header, although it could be data.
fn is_header(rows: &[SampleRow], value_columns: &[usize]) -> bool {
    let (top, below) = (&rows[0], &rows[1..]);
    let is_new = |column: usize| {
        below.iter().all(|row| row.cell(column) != top.cell(column) || row.cells == top.cells)
    };
    if value_columns.is_empty() {
        // Names are distinct, and at least half of them do not recur in their columns.
        let new_count = (0..top.cells.len()).filter(|&column| is_new(column)).count();
        return top.iter_nonempty_cells().collect::<HashSet<_>>().len()
            == top.iter_nonempty_cells().count()
            && 2 * new_count >= top.cells.len();
    }
    let word_count = value_columns
        .iter()
        .filter(|&&column| top.classify_cell(column) == CellClass::Text)
        .count();
    // A header can be a word that is none of the repeated labels below it.
    let has_label_name = (0..top.cells.len())
        .filter(|column| value_columns.binary_search(column).is_err())
        .any(|column| {
            let labels: HashSet<&str> = below.iter().map(|row| row.cell(column)).collect();
            top.classify_cell(column) == CellClass::Text
                && is_new(column)
                && 5 * labels.len() <= below.len()
        });
    let has_only_label_names = has_label_name
        && value_columns.iter().all(|&column| top.classify_cell(column) == CellClass::Blank);
    2 * word_count >= value_columns.len()
        || has_only_label_names
        || is_numeric_header(top, below, value_columns, word_count > 0 || has_label_name)
}

/// Whether the numbers in `top` are names: pandas' 0, 1, 2, …, or years, or wavelengths.
fn is_numeric_header(
    top: &SampleRow,
    below: &[SampleRow],
    value_columns: &[usize],
    has_other_names: bool,
) -> bool {
    let parse_number = |row: &SampleRow, column: usize| {
        let unitless = parse_quantity(row.cell(column)).filter(|number| number.unit.is_empty())?;
        unitless.parse_values().into_iter().flatten().next()
    };
    let names: Vec<(usize, f64)> = value_columns
        .iter()
        .filter_map(|&column| Some((column, parse_number(top, column)?)))
        .collect();
    let steps: Vec<f64> = names.windows(2).map(|pair| pair[1].1 - pair[0].1).collect();
    if steps.is_empty()
        || !(steps.iter().all(|&step| step > 0.0) || steps.iter().all(|&step| step < 0.0))
    {
        return false;
    }
    let is_outlier = |&(column, name): &(usize, f64)| {
        let values: Vec<f64> = below.iter().filter_map(|row| parse_number(row, column)).collect();
        let (min, max) = values
            .iter()
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), &x| (min.min(x), max.max(x)));
        let fraction_count = values.iter().filter(|value| value.fract() != 0.0).count();
        let is_only_integer = name != 0.0
            && !top.cell(column).contains(['.', ','])
            && 10 * fraction_count >= 9 * values.len();
        is_only_integer || name > max + (max - min) || name < min - (max - min)
    };
    let is_zero_based_index =
        names.iter().zip(0..).all(|((_, name), index)| *name == f64::from(index));
    let is_evenly_spaced = steps.iter().all(|step| (step - steps[0]).abs() < 1e-6 * step.abs());
    let outlier_count = names.iter().take(50).filter(|name| is_outlier(name)).count();
    let are_outliers =
        below.len() >= 5 && outlier_count + usize::from(is_zero_based_index) >= names.len().min(50);
    are_outliers
        || (is_zero_based_index && (names.len() >= 5 || has_other_names))
        || (is_evenly_spaced && names.len() >= 3 && has_other_names)
}

/// Whether `row`, which follows the header, describes the columns: it has bracketed text, or words
/// above the values that do not recur in the `body`.
pub(super) fn is_unit_row(
    row: &SampleRow,
    body: &[SampleRow],
    value_columns: &[usize],
    options: &ReadOptions,
) -> bool {
    let is_data = |column: usize| {
        let (cell, class) = (row.cell(column), row.classify_cell(column));
        let recurs = || {
            body.iter().any(|below| below.line > row.line && below.cell(column) == cell)
                || options.missing.iter().any(|marker| marker == cell)
        };
        (class == CellClass::Numeric && cell != format!("({})", column + 1))
            || (class == CellClass::Text && recurs())
    };
    let word_count = value_columns
        .iter()
        .filter(|&&column| row.classify_cell(column) == CellClass::Text)
        .count();
    let is_bracketed =
        row.iter_nonempty_cells().all(|cell| cell.starts_with(['(', '[']) || cell == "-");
    // With one column of values, a lone word may be a typing error in the first row of data.
    let is_description =
        (word_count > 0 && value_columns.len() > 1) || (is_bracketed && !value_columns.is_empty());
    is_description && !(0..row.cells.len()).any(is_data)
}

/// The names of `width` columns. The `header` may have a leading `#`, trailing empty cells, or one
/// name too few.
pub(super) fn parse_header(
    header: &SampleRow,
    width: usize,
    body: &[SampleRow],
) -> Result<Vec<String>> {
    let mut names: Vec<String> =
        (0..header.cells.len()).map(|column| header.cell(column).to_owned()).collect();
    if names.len() == width + 1 && names[0] == "#" {
        names.remove(0);
    }
    while names.len() > width && names.last().is_some_and(String::is_empty) {
        names.pop();
    }
    if names.len() + 1 == width {
        let first_cells: HashSet<&str> = body.iter().map(|row| row.cell(0)).collect();
        if body.iter().all(|row| row.cell(width - 1).is_empty()) {
            names.push(String::new());
        } else if first_cells.len() == body.len()
            && first_cells.iter().all(|first| first.parse().map_or(true, |x: f64| x.fract() == 0.0))
        {
            // R and pandas write no name for the leading column of row names.
            names.insert(0, String::new());
        }
    }
    if names.len() != width {
        return Err(Error::Ragged {
            line: header.line,
            found: header.cells.len(),
            expected: width,
        });
    }
    Ok(names)
}
