//! A sampled row, from which the layout is inferred.

use crate::parse::quantity::parse_quantity;
use crate::parse::{date, text};

/// A row with at least one cell that is not empty.
pub(super) struct SampleRow {
    pub(super) line: usize,
    pub(super) cells: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellClass {
    /// Empty, or a missing-value marker.
    Blank,
    /// A number or a date.
    Numeric,
    Text,
}

impl SampleRow {
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| text::trim(cell))
    }

    pub(super) fn iter_nonempty_cells(&self) -> impl Iterator<Item = &str> {
        (0..self.cells.len()).map(|column| self.cell(column)).filter(|cell| !cell.is_empty())
    }

    pub(super) fn classify_cell(&self, column: usize) -> CellClass {
        match self.cell(column) {
            cell if text::classify_missing_marker(cell).is_some() => CellClass::Blank,
            cell if cell.parse::<f64>().is_ok() => CellClass::Numeric,
            cell if parse_quantity(cell).is_some() || date::is_date(cell) => CellClass::Numeric,
            _ => CellClass::Text,
        }
    }

    /// Whether the row could be a footnote below a table of this width.
    pub(super) fn is_footnote(&self, width: usize) -> bool {
        let is_short =
            self.cells.len() < width || (width > 2 && self.iter_nonempty_cells().count() == 1);
        self.classify_cell(0) == CellClass::Text && is_short
    }
}
