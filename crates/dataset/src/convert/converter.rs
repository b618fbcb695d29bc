//! The state that every conversion of a column uses: the table, missing-value markers and decimal
//! marks.

use super::decimal_mark::{detect_decimal_mark, find_common_decimal_mark};
use crate::parse::text;
use crate::table::Cell;
use crate::{Column, Decimal, Notation, Reading, Table};

/// The number of cells from which a column's type is inferred.
const SAMPLE_SIZE: usize = 2000;

/// The source of a column's notation.
#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    /// It is inferred, and saved.
    Training,
    /// It is what training saved.
    Prediction(&'a Reading),
    /// It is inferred again, because a model in format 1 saved none.
    PredictionV1,
}

/// Converts a table's columns to numbers, dates or labels.
pub(crate) struct Converter<'a> {
    pub(crate) table: &'a Table,
    pub(super) mode: Mode<'a>,
    /// The user's missing-value markers, and the values of those that are numbers.
    pub(super) missing_markers: Vec<&'a str>,
    pub(super) missing_numbers: Vec<f64>,
    /// The decimal mark that was detected in each column, and the one that is common to all of
    /// them.
    pub(super) decimal_marks: Vec<Option<Decimal>>,
    pub(super) common_decimal_mark: Option<Decimal>,
}

impl<'a> Converter<'a> {
    pub(crate) fn new(table: &'a Table, mode: Mode<'a>) -> Self {
        let saved = if let Mode::Prediction(saved) = mode { &saved.missing[..] } else { &[] };
        let missing_markers: Vec<&str> =
            table.missing.iter().chain(saved).map(String::as_str).collect();
        let missing_numbers =
            missing_markers.iter().filter_map(|marker| marker.parse().ok()).collect();
        let mut converter = Self {
            table,
            mode,
            missing_markers,
            missing_numbers,
            decimal_marks: Vec::new(),
            common_decimal_mark: None,
        };
        converter.decimal_marks = table
            .columns
            .iter()
            .map(|column| detect_decimal_mark(column, |cell| converter.is_missing(cell)))
            .collect();
        converter.common_decimal_mark =
            find_common_decimal_mark(converter.decimal_marks.iter().copied());
        converter
    }

    /// The notation that the column `name` had in training.
    pub(crate) fn get_saved_notation(&self, name: &str) -> Option<&'a Notation> {
        if let Mode::Prediction(saved) = self.mode { saved.columns.get(name) } else { None }
    }

    /// The [`Reading::revision`] of the parsing rules to apply.
    pub(crate) fn get_revision(&self) -> u32 {
        match self.mode {
            Mode::Training => Reading::with_current_revision().revision,
            Mode::Prediction(saved) => saved.revision,
            Mode::PredictionV1 => 0,
        }
    }

    /// The numbers that the user named as missing, rounded to the precision of the column.
    pub(super) fn round_missing_numbers(&self, column: &Column) -> Vec<f64> {
        let is_float32 = column.is_float32 && self.get_revision() > 0;
        let round = |&number: &f64| if is_float32 { f64::from(number as f32) } else { number };
        self.missing_numbers.iter().map(round).collect()
    }

    /// Whether `cell` is one of the user's missing-value markers.
    pub(super) fn is_user_missing(&self, cell: Cell) -> bool {
        match cell {
            _ if self.missing_markers.is_empty() => false,
            Cell::Number(value) | Cell::ShortDecimal { value, .. } => {
                self.missing_numbers.contains(&value)
            }
            _ => self.missing_markers.contains(&&*cell.to_text()),
        }
    }

    /// Whether `cell` is missing in a column of numbers or dates.
    pub(super) fn is_missing(&self, cell: Cell) -> bool {
        matches!(cell, Cell::Missing)
            || matches!(cell, Cell::Text(text) if text::classify_missing_marker(text).is_some())
            || self.is_user_missing(cell)
    }

    /// A systematic sample of the cells that are not missing.
    pub(super) fn sample_cells(&self, column: &'a Column) -> Vec<Cell<'a>> {
        let iter_present = |step| {
            (0..column.len())
                .step_by(step)
                .map(|row| column.cell(row))
                .filter(|&cell| !self.is_missing(cell))
        };
        let sample: Vec<Cell> = iter_present(column.len().div_ceil(SAMPLE_SIZE)).collect();
        if sample.len() < SAMPLE_SIZE / 10 {
            iter_present(1).take(SAMPLE_SIZE).collect()
        } else {
            sample
        }
    }
}
