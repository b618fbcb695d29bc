//! Inferring whether a column holds numbers, dates or labels.

use std::borrow::Cow;

use super::converter::Converter;
use super::dates::Dates;
use super::labels::Labels;
use super::{codes, numbers};
use crate::error::Result;
use crate::parse::{date, text};
use crate::table::{Cell, DeclaredType};
use crate::{Decimal, Notation};

/// The maximum number of values in an ordinal scale such as 2, 3, 4, 5more.
const MAX_SCALE_VALUE_COUNT: usize = 12;

/// A column with more distinct suffixes than this is text, such as addresses.
const MAX_UNIT_COUNT: usize = 4;

/// Suffixes that make labels of numbers, as in 1st and 12b.
const LABEL_SUFFIXES: [&str; 8] = ["st", "nd", "rd", "th", "a", "b", "c", "d"];

/// A column in the type that most of its cells have. NaN is missing.
pub(crate) enum TypedColumn<'a> {
    Numbers(Cow<'a, [f64]>, Notation),
    Dates(Dates),
    Labels(Labels),
}

impl<'a> Converter<'a> {
    /// Reads a column in its declared type, or else in the one that most of its cells have.
    pub(crate) fn read_typed(&self, index: usize) -> Result<TypedColumn<'a>> {
        let column = self.table.get_usable_column(index)?;
        let read_labels = || Ok(TypedColumn::Labels(self.read_labels(index, false)?));
        let read_numbers = || {
            self.read_numbers(index, None)
                .map(|(values, notation)| TypedColumn::Numbers(values, notation))
        };
        match column.declared {
            DeclaredType::Categorical => return read_labels(),
            DeclaredType::Numeric => return read_numbers(),
            _ if self.has_numeric_codes(column) => return read_labels(),
            _ if column.is_plain_numeric(Decimal::Point) => return read_numbers(),
            _ => {}
        }

        let sample = self.sample_cells(column);
        let units = numbers::count_units(&sample);
        let (unit, unit_count) = units.first().map_or(("", 0), |(unit, count)| (unit, *count));
        // A percentage among plain numbers is an invalid cell of a numeric column, and not a label.
        let compatible_units =
            units.iter().skip(1).filter(|(other, _)| ["", "%"].contains(&other.as_str()));
        let value_count = unit_count + compatible_units.map(|(_, count)| count).sum::<usize>();
        let quantity_count: usize = units.iter().map(|(_, count)| count).sum();
        let is_date = |cell: &&Cell| match cell {
            Cell::Text(text) => text.parse::<f64>().is_err() && date::is_date(text),
            other => matches!(other, Cell::Date(_)),
        };
        let date_count = sample.iter().filter(is_date).count();
        let duration_count = numbers::count_durations(&sample);
        let word_count = sample.len().saturating_sub(value_count + date_count);

        let has_few_values = || column.factorize(MAX_SCALE_VALUE_COUNT).is_some();
        // Text that is as frequent as 5more in 2, 3, 4, 5more is a level, and not a typing error.
        let is_scale = || {
            (word_count >= 5 || !unit.is_empty())
                && 10 * word_count >= value_count
                && has_few_values()
        };
        let is_suffix =
            |(unit, _): &&(String, usize)| LABEL_SUFFIXES.contains(&&*text::fold_case(unit));
        let has_label_suffixes = units.iter().filter(is_suffix).count() > 1;
        let mixes_units = 10 * quantity_count > 9 * sample.len() && units.len() <= MAX_UNIT_COUNT;
        if duration_count == sample.len() && date_count < duration_count {
            read_numbers()
        } else if date_count > value_count && date_count >= word_count {
            self.read_dates(index, None, None).map(TypedColumn::Dates)
        } else if codes::has_alphanumeric_codes(&sample) {
            read_labels()
        } else if value_count > 0
            && (value_count >= word_count || mixes_units)
            && !has_label_suffixes
            && !is_scale()
        {
            read_numbers()
        } else {
            read_labels()
        }
    }
}
