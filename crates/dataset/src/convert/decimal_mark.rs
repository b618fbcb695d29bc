//! Detecting whether numbers have a decimal point or a decimal comma.

use crate::parse::quantity::Quantity;
use crate::table::Cell;
use crate::{Column, Decimal};

/// The decimal mark of the first unambiguous number in `column`, unless a word precedes it.
pub(super) fn detect_decimal_mark(
    column: &Column,
    is_missing: impl Fn(Cell) -> bool,
) -> Option<Decimal> {
    let row_count = if column.may_have_decimal_marks() { column.len() } else { 0 };
    for cell in column.cells().take(row_count).filter(|&cell| !is_missing(cell)) {
        if let Cell::ShortDecimal { value, decimal_places, mark } = cell {
            let could_group = decimal_places == 3 && (1.0..1000.0).contains(&value.abs());
            if decimal_places > 0 && !could_group {
                return Some(mark);
            }
            continue;
        }
        match parse_with_both_marks(cell) {
            Some([Some(_), None]) => return Some(Decimal::Point),
            Some([None, Some(_)]) => return Some(Decimal::Comma),
            Some([None, None]) => return None,
            _ => {}
        }
    }
    None
}

/// The decimal mark that all the known `marks` have, if they agree.
pub(super) fn find_common_decimal_mark(
    marks: impl Iterator<Item = Option<Decimal>>,
) -> Option<Decimal> {
    let mut marks = marks.flatten();
    marks.next().filter(|first| marks.all(|mark| mark == *first))
}

/// The cell's values under a decimal point and under a decimal comma, if it is text.
pub(super) fn parse_with_both_marks(cell: Cell) -> Option<[Option<f64>; 2]> {
    match cell {
        Cell::ShortDecimal { decimal_places: 1.., .. } | Cell::Text(_) => {
            Some(Quantity::parse(&cell.to_text()).map_or([None; 2], |number| number.parse_values()))
        }
        _ => None,
    }
}
