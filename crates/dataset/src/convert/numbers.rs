//! Converting a column to numbers, with one decimal mark and one unit.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::converter::{Converter, Mode};
use super::decimal_mark::{find_common_decimal_mark, parse_with_both_marks};
use crate::error::{Error, Result};
use crate::parse::quantity::{is_multiplier, parse_quantity};
use crate::parse::{duration, text};
use crate::table::Cell;
use crate::{Column, Decimal, MAX_VALUE, Notation};

/// The unit of durations.
const SECONDS: &str = "s";

/// The units of the cells that are quantities, with their counts, by descending count.
pub(super) fn count_units(cells: &[Cell]) -> Vec<(String, usize)> {
    let get_unit = |cell: &Cell| match *cell {
        Cell::Number(_) | Cell::ShortDecimal { .. } => Some(String::new()),
        Cell::Duration(_) => Some(SECONDS.into()),
        Cell::Text(text) if fast_float2::parse::<f64, _>(text).is_ok() => Some(String::new()),
        Cell::Text(text) => parse_quantity(text).map(|quantity| quantity.unit),
        _ => None,
    };
    let (unitless, mut units): (Vec<_>, Vec<_>) =
        cells.iter().filter_map(get_unit).partition(String::is_empty);
    units.sort_unstable();
    let counts = units.chunk_by(|a, b| a == b).map(|group| (group[0].clone(), group.len()));
    let mut counts: Vec<_> =
        counts.chain(unitless.first().map(|_| (String::new(), unitless.len()))).collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}

/// The number of `cells` whose text is a duration.
pub(super) fn count_durations(cells: &[Cell]) -> usize {
    let is_duration = |text: &str| duration::parse_seconds(text).is_some();
    cells.iter().filter(|cell| matches!(cell, Cell::Text(text) if is_duration(text))).count()
}

impl<'a> Converter<'a> {
    /// The column's decimal mark: from the user's option, the column, the other columns or
    /// training, in that order.
    fn resolve_decimal_mark(
        &self,
        index: usize,
        saved: Option<&Notation>,
    ) -> Result<Option<Decimal>> {
        let (table, column) = (self.table, &self.table.columns[index]);
        let trained = saved.and_then(|saved| saved.decimal);
        let (common, has_new_separator) = match self.mode {
            Mode::Prediction(reading) if trained.is_some() => {
                // If training had both marks, other columns are no evidence for this one.
                let trained_common =
                    find_common_decimal_mark(reading.columns.values().map(|column| column.decimal));
                let is_new = reading.separator.is_some_and(|old| Some(old) != table.separator);
                (trained_common.and(self.common_decimal_mark), is_new)
            }
            _ => (self.common_decimal_mark, false),
        };
        if let Some(known) = table.decimal.or(self.decimal_marks[index]).or(common) {
            return Ok(Some(known));
        }
        let is_ambiguous = |row: &usize| {
            let cell = column.cell(*row);
            !self.is_missing(cell)
                && matches!(parse_with_both_marks(cell), Some([Some(a), Some(b)]) if a != b)
        };
        let row_count = if column.may_have_decimal_marks() { column.len() } else { 0 };
        let Some(row) = (0..row_count).find(is_ambiguous) else { return Ok(trained) };

        // Files with a decimal comma have semicolons between their fields, and not commas.
        let has_semicolons = table.separator == Some(';');
        let has_comma = column.format_cell(row).contains(',');
        let has_integer = || {
            column.cells().any(|cell| matches!(cell, Cell::ShortDecimal { decimal_places: 0, .. }))
        };
        let may_group = match self.mode {
            Mode::Training => has_semicolons && has_integer(),
            Mode::Prediction(_) => has_semicolons,
            Mode::PredictionV1 => false,
        };
        let (location, column, value) = table.describe_cell(column, row);
        match trained {
            Some(_) if has_new_separator && table.separator == Some(',') && !has_comma => {
                Ok(Some(Decimal::Point))
            }
            Some(trained @ Decimal::Point) if has_new_separator && has_semicolons && has_comma => {
                Err(Error::DecimalConflict { location, column, value, trained })
            }
            Some(trained) => Ok(Some(trained)),
            None if has_comma || may_group => {
                Err(Error::AmbiguousNumber { location, column, value })
            }
            None => Ok(Some(Decimal::Point)),
        }
    }

    /// The column's numbers and their notation. `saved` is the notation in training.
    pub(crate) fn read_numbers(
        &self,
        index: usize,
        saved: Option<&Notation>,
    ) -> Result<(Cow<'a, [f64]>, Notation)> {
        let column = self.table.get_usable_column(index)?;
        let decimal = self.resolve_decimal_mark(index, saved)?;
        let mark = decimal.unwrap_or(Decimal::Point);
        let unit =
            if column.is_plain_numeric(mark) { String::new() } else { self.find_unit(column) };
        self.check_unit(column, &unit, saved)?;
        let parse_row = |row| self.parse_cell(column, row, mark, &unit);
        // In a column of percentages, a number without a unit must be checked too.
        let mut values = match is_multiplier(&unit) {
            true => (0..column.len()).map(parse_row).collect::<Result<_>>()?,
            false => column.parse_numbers(mark, parse_row)?,
        };
        let missing_numbers = self.round_missing_numbers(column);
        if !missing_numbers.is_empty() {
            let marked = values.to_mut().iter_mut().filter(|x| missing_numbers.contains(x));
            marked.for_each(|value| *value = f64::NAN);
        }

        let is_too_large = |value: &f64| value.abs() > MAX_VALUE;
        let has_too_large = values.iter().fold(false, |any, value| any | is_too_large(value));
        if let Some(row) = has_too_large.then(|| values.iter().position(is_too_large)).flatten() {
            let (location, column, _) = self.table.describe_cell(column, row);
            return Err(Error::NotFinite { location, column, value: values[row] });
        }
        let is_unknown = unit.is_empty() && column.is_typed();
        let unit = (!is_unknown).then_some(unit);
        Ok((values, Notation { decimal, unit, ..Notation::default() }))
    }

    /// The unit that most of the column's cells have.
    fn find_unit(&self, column: &'a Column) -> String {
        let sample = self.sample_cells(column);
        if 2 * count_durations(&sample) > sample.len() {
            return SECONDS.into();
        }
        count_units(&sample).into_iter().next().map(|(unit, _)| unit).unwrap_or_default()
    }

    /// Fails if the column is in another unit than it was in training.
    fn check_unit(&self, column: &Column, unit: &str, saved: Option<&Notation>) -> Result<()> {
        let Some(saved) = saved else { return Ok(()) };
        let has_durations = || column.cells().any(|cell| matches!(cell, Cell::Duration(_)));
        let trained = match saved.unit.as_deref() {
            Some(trained) if trained == unit => return Ok(()),
            // A spreadsheet's numbers lose their unit, and its percentages are fractions already.
            Some(trained) if unit.is_empty() && !is_multiplier(trained) => return Ok(()),
            Some("%") if unit.is_empty() && column.is_typed() => return Ok(()),
            None if unit == "%" || !(is_multiplier(unit) || has_durations()) => return Ok(()),
            trained => trained.unwrap_or_default().into(),
        };
        let is_example = |cell: Cell| {
            let is_zero = matches!(cell, Cell::ShortDecimal { value: 0.0, .. });
            !is_zero
                && !self.is_missing(cell)
                && count_units(&[cell]).iter().all(|(cell_unit, _)| cell_unit == unit)
        };
        let Some(row) = column.cells().position(is_example) else { return Ok(()) };
        let (location, column, value) = self.table.describe_cell(column, row);
        Err(Error::UnitConflict { location, column, value, unit: unit.into(), trained })
    }

    /// One cell's value, in a column with this decimal mark and unit.
    fn parse_cell(&self, column: &Column, row: usize, decimal: Decimal, unit: &str) -> Result<f64> {
        let cell = column.cell(row);
        let is_format_1 = matches!(self.mode, Mode::PredictionV1);
        match cell {
            _ if self.is_missing(cell) => return Ok(f64::NAN),
            Cell::Number(value) => return Ok(value),
            Cell::Boolean(boolean) => return Ok(f64::from(boolean)),
            // Format 1 took a duration's ticks, and a worksheet's time of day, as numbers.
            Cell::Duration(value) | Cell::Date(value @ 0.0..1.0) if is_format_1 => {
                return Ok(value);
            }
            Cell::Duration(ticks) if unit == SECONDS => return Ok(ticks / column.ticks_per_second),
            _ => {}
        }
        let cell_text = column.format_cell(row);
        let quantity = parse_quantity(&cell_text);
        let value = quantity.as_ref().and_then(|quantity| quantity.parse_value(decimal));
        let parse_other = || match text::parse_boolean(&cell_text) {
            Some(boolean) => {
                Some(f64::from(boolean)).filter(|_| !matches!(self.mode, Mode::Training))
            }
            None if unit != SECONDS => None,
            None if self.get_revision() == 0 => duration::parse_span(&cell_text),
            None => duration::parse_seconds(&cell_text),
        };
        let cell_unit = quantity.as_ref().map(|quantity| quantity.unit.as_str());
        let has_valid_unit = |value: &f64| {
            cell_unit == Some(unit)
                || cell_unit == Some("") && (*value == 0.0 || !is_multiplier(unit))
        };
        value.filter(has_valid_unit).or_else(parse_other).ok_or_else(|| {
            let has_value = value.is_some();
            let (location, column, value) = self.table.describe_cell(column, row);
            match cell_unit {
                Some(_) if !has_value => Error::MixedDecimals { location, column, value, decimal },
                Some(cell_unit) if !unit.is_empty() || is_multiplier(cell_unit) => {
                    Error::MixedUnits { location, column, value, unit: unit.into() }
                }
                _ => Error::InvalidCell { location, column, value, expected: "number" },
            }
        })
    }
}
