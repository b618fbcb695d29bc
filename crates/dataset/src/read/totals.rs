//! Detecting a last row of totals from its values, whatever the language of its label.

use crate::parse::quantity::Quantity;
use crate::table::Cell;
use crate::{Column, Decimal};

/// With fewer rows, the last may equal their sum by chance.
const MIN_ROW_COUNT: usize = 5;
/// The maximum number of numeric columns that are checked.
const MAX_CHECKED_COUNT: usize = 6;
/// The relative tolerance for a total, whose terms may have been rounded.
const ROUNDING_TOLERANCE: f64 = 1e-3;
/// The relative tolerance for a total that is no larger than its largest term, and so may match by
/// chance.
const STRICT_TOLERANCE: f64 = 1e-9;

/// Whether the last row holds the sums of the rows above it.
pub(super) fn ends_with_totals(columns: &[Column]) -> bool {
    let last_row = columns.first().map_or(0, Column::len).saturating_sub(1);
    if last_row < MIN_ROW_COUNT {
        return false;
    }
    let (numeric, labels): (Vec<&Column>, Vec<&Column>) = columns.iter().partition(|column| {
        DECIMAL_MARKS.iter().any(|&decimal| parse_cell(column.cell(last_row), decimal).is_some())
    });
    // A row of data shares its labels with other rows.
    let is_shared = |column: &&Column| match column.cell(last_row) {
        Cell::Text(label) => column
            .cells()
            .take(last_row)
            .any(|cell| matches!(cell, Cell::Text(text) if text == label)),
        _ => false,
    };
    if labels.iter().any(is_shared) {
        return false;
    }
    let checked = &numeric[..numeric.len().min(MAX_CHECKED_COUNT)];
    let is_total =
        |column: &&&Column| DECIMAL_MARKS.iter().any(|&decimal| is_sum(column, last_row, decimal));
    let sum_count = checked.iter().filter(is_total).count();
    // The other numbers may be means or ratios.
    2 * sum_count >= checked.len() && sum_count > usize::from(labels.is_empty())
}

const DECIMAL_MARKS: [Decimal; 2] = [Decimal::Point, Decimal::Comma];

fn parse_cell(cell: Cell, decimal: Decimal) -> Option<f64> {
    match cell {
        Cell::Number(value) | Cell::Duration(value) => Some(value),
        Cell::ShortDecimal { value, decimal_places, mark }
            if decimal_places == 0 || mark == decimal =>
        {
            Some(value)
        }
        Cell::ShortDecimal { decimal_places: 3, .. } | Cell::Text(_) => {
            let text = cell.to_text();
            let plain = fast_float2::parse(&*text).ok().filter(|_| decimal == Decimal::Point);
            plain
                .filter(|x: &f64| x.is_finite())
                .or_else(|| Quantity::parse(&text)?.parse_value(decimal))
        }
        _ => None,
    }
}

fn is_sum(column: &Column, last_row: usize, decimal: Decimal) -> bool {
    let Some(total) = parse_cell(column.cell(last_row), decimal) else { return false };
    let terms = column.cells().take(last_row).filter_map(|cell| parse_cell(cell, decimal));
    let (count, sum, largest) =
        terms.filter(|&term| term != 0.0).fold((0, 0.0, 0.0), |(count, sum, largest), term| {
            (count + 1, sum + term, term.abs().max(largest))
        });
    let tolerance = if total.abs() > largest { ROUNDING_TOLERANCE } else { STRICT_TOLERANCE };
    count > 2 && total != 0.0 && (sum - total).abs() <= tolerance * total.abs()
}
