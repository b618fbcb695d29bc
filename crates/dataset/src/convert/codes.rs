//! Detecting columns whose digits are codes, not quantities.

use super::converter::Converter;
use crate::parse::date;
use crate::parse::quantity::parse_quantity;
use crate::table::{Cell, DeclaredType};
use crate::{ClassType, Column, Decimal};

/// With more distinct values, zero-padded integers that fill their range are a quantity, such as
/// the bearings 000 to 359.
const MAX_DENSE_CODE_COUNT: usize = 100;
/// Fewer alphanumeric cells among integers are treated as typing errors.
const MIN_ALPHANUMERIC_COUNT: usize = 3;
const MIN_ALPHANUMERIC_FRACTION: f64 = 0.05;

impl<'a> Converter<'a> {
    /// Whether the digits are codes: 1.1 together with 1.10, or 007 where the source declares text.
    pub(super) fn has_numeric_codes(&self, column: &'a Column) -> bool {
        /// Section or version numbers have few distinct values, and both spellings recur.
        const MAX_CODE_COUNT: usize = 50;
        if column.class_type == Some(ClassType::Text) {
            let is_padded = |cell: &Cell| {
                matches!(cell, Cell::Text(text)
                    if text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()))
            };
            if self.sample_cells(column).iter().any(is_padded) {
                return true;
            }
        }
        let distinct =
            column.may_have_decimal_marks().then(|| column.factorize(MAX_CODE_COUNT)).flatten();
        let Some((first_rows, codes)) = distinct else { return false };
        let mut counts = vec![0; first_rows.len()];
        codes.iter().for_each(|&code| counts[code] += 1);
        let recurring = first_rows.iter().zip(counts).filter(|&(_, count)| count > 1);
        let fractions = recurring.filter_map(|(&row, _)| match column.cell(row) {
            Cell::ShortDecimal { value, mark: Decimal::Point, .. } if value.fract() != 0.0 => {
                Some(value)
            }
            _ => None,
        });
        let mut fractions: Vec<f64> = fractions.collect();
        fractions.sort_by(f64::total_cmp);
        // In a table joined from two sources, most values have two spellings.
        let duplicate_count = fractions.windows(2).filter(|pair| pair[0] == pair[1]).count();
        let is_joined = duplicate_count > 1 && 4 * duplicate_count > fractions.len();
        duplicate_count > 0 && fractions[0] >= 1.0 && !is_joined
    }

    /// Whether an untyped column holds recurring zero-padded codes, such as postcodes.
    pub(crate) fn has_zero_padded_codes(&self, index: usize) -> bool {
        let column = &self.table.columns[index];
        if column.declared != DeclaredType::Undeclared || column.is_plain_numeric(Decimal::Point) {
            return false;
        }
        let sample = self.sample_cells(column);
        if !sample.iter().all(is_unsigned_integer) {
            return false;
        }
        let spellings = Vec::from_iter(sample.iter().map(|cell| cell.to_text()));
        let min_width = spellings.iter().map(|text| text.len()).min().unwrap_or(0);
        let is_padded = min_width > 1
            && spellings.iter().any(|text| text.len() == min_width && text.starts_with('0'));
        let distinct = is_padded.then(|| column.factorize(column.len() / 2)).flatten();
        let Some((first_rows, _)) = distinct else { return false };
        let iter_values = || spellings.iter().filter_map(|text| text.parse::<f64>().ok());
        let range = iter_values().fold(0.0, f64::max) - iter_values().fold(f64::INFINITY, f64::min);
        first_rows.len() <= MAX_DENSE_CODE_COUNT || range > 2.0 * first_rows.len() as f64
    }
}

/// Whether the cells mix integers with codes such as `PC 17599` or `C536379`.
pub(super) fn has_alphanumeric_codes(cells: &[Cell]) -> bool {
    let code_count = cells.iter().filter(|cell| is_alphanumeric_code(cell)).count();
    code_count >= MIN_ALPHANUMERIC_COUNT
        && code_count as f64 >= MIN_ALPHANUMERIC_FRACTION * cells.len() as f64
        && !cells.iter().any(Cell::is_fraction)
}

fn is_unsigned_integer(cell: &Cell) -> bool {
    match cell {
        Cell::ShortDecimal { value, decimal_places, .. } => *decimal_places == 0 && *value >= 0.0,
        Cell::Text(text) => text.bytes().all(|byte| byte.is_ascii_digit()),
        _ => false,
    }
}

/// Whether the cell is a code with a prefix. `about 5` and `EUR 5` are quantities.
fn is_alphanumeric_code(cell: &Cell) -> bool {
    let Cell::Text(text) = *cell else { return false };
    let is_word = |word: &str| word.chars().skip(1).any(char::is_lowercase);
    text.starts_with(char::is_alphabetic)
        && text.contains(|c: char| c.is_ascii_digit())
        && !text.split_once(' ').is_some_and(|(prefix, _)| is_word(prefix))
        && parse_quantity(text).is_none()
        && !date::is_date(text)
}
