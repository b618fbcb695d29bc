//! Finding the table in a grid of cells: its title, header, units and width.

use super::ReadOptions;
use super::header::{find_table_start, is_unit_row, parse_header};
use super::row_batch::RowBatch;
use super::sample_row::{CellClass, SampleRow};
use super::totals::ends_with_totals;
use crate::error::{Error, Result, check_limit};
use crate::{Column, MAX_CELL_COUNT, MAX_COLUMN_COUNT, Note, Table};

/// The number of rows from which the layout is inferred.
pub(super) const SAMPLE_ROW_COUNT: usize = 100;
/// The maximum number of rows in a footer.
pub(super) const MAX_FOOTER_ROW_COUNT: usize = 8;
/// The maximum number of rows of units, or of other descriptions, below the header.
const MAX_UNIT_ROW_COUNT: usize = 3;

/// Where a table's data starts, and what its columns are called.
pub(super) struct TableLayout {
    /// The index of the first row of data in the sample.
    pub(super) first_data_row: usize,
    names: Vec<String>,
    pub(super) notes: Vec<Note>,
}

impl TableLayout {
    pub(super) fn detect(rows: &[SampleRow], options: &ReadOptions) -> Result<Self> {
        // The lower half is taken to be data.
        let body = &rows[rows.len() / 2..];
        let iter_widths = || body.iter().map(|row| row.cells.len());
        let width = iter_widths()
            .rev()
            .max_by_key(|&width| iter_widths().filter(|&other| other == width).count())
            .ok_or(Error::Empty)?;
        check_limit("columns", width, MAX_COLUMN_COUNT)?;
        let count_cells = |column: usize, class| {
            body.iter().take(20).filter(|row| row.classify_cell(column) == class).count()
        };
        let value_columns: Vec<usize> = (0..width)
            .filter(|&column| {
                count_cells(column, CellClass::Numeric) > count_cells(column, CellClass::Text)
            })
            .collect();

        let (top, mut first_data_row) = match (options.skip, options.header) {
            (Some(_), Some(header)) => (0, usize::from(header)),
            _ => find_table_start(rows, width, &value_columns, options),
        };
        let mut notes = Vec::new();
        notes.extend((top > 0).then(|| Note::SkippedTitle { line_count: rows[top].line - 1 }));
        if first_data_row == top {
            notes.push(Note::NoHeader);
            return Ok(Self { first_data_row, names: vec![String::new(); width], notes });
        }
        let is_unit_row = |row: &&SampleRow| is_unit_row(row, body, &value_columns, options);
        for units in rows[first_data_row..].iter().take(MAX_UNIT_ROW_COUNT).take_while(is_unit_row)
        {
            notes.push(Note::SkippedUnits { line: units.line });
            first_data_row += 1;
        }
        Ok(Self { first_data_row, names: parse_header(&rows[top], width, body)?, notes })
    }

    pub(super) fn width(&self) -> usize {
        self.names.len()
    }

    /// An empty batch that can hold `capacity` rows.
    pub(super) fn allocate_batch(&self, capacity: usize) -> Result<RowBatch> {
        let columns = allocate_columns(self.names.iter().cloned(), capacity)?;
        Ok(RowBatch { columns, lines: Vec::with_capacity(capacity), empty_lines: Vec::new() })
    }

    /// Builds the table from all its rows, without totals and trailing empty columns.
    pub(super) fn build_table(
        mut self,
        mut batch: RowBatch,
        options: &ReadOptions,
    ) -> Result<Table> {
        if let Some(line) = batch.find_repeated_header() {
            let reason = format!("line {line} repeats the header");
            return Err(Error::Unreadable { format: "one table", reason });
        }
        // A separator at the end of each line leaves an empty column.
        while batch.columns.pop_if(|last| last.name.is_empty() && last.is_blank()).is_some() {}
        while let [data @ .., line] = &batch.lines[..]
            && ends_with_totals(&batch.columns)
        {
            self.notes.push(Note::SkippedTotals { line: *line });
            batch.select_lines(data.to_vec());
        }
        let mut empty_lines = std::mem::take(&mut batch.empty_lines);
        let has_header = !self.notes.contains(&Note::NoHeader);
        let is_below_title = |line: &usize| {
            has_header || self.first_data_row == 0 || Some(line) > batch.lines.first()
        };
        empty_lines.retain(|line| Some(line) < batch.lines.last() && is_below_title(line));
        match (empty_lines.first().copied(), options.keep_empty_rows) {
            (Some(first_line), true) => {
                self.notes.push(Note::KeptEmptyRows { row_count: empty_lines.len(), first_line });
                empty_lines.extend(&batch.lines);
                check_limit("rows × columns", empty_lines.len() * self.width(), MAX_CELL_COUNT)?;
                empty_lines.sort_unstable();
                batch.select_lines(empty_lines);
            }
            (Some(first_line), false) => {
                self.notes
                    .push(Note::SkippedEmptyRows { row_count: empty_lines.len(), first_line });
            }
            (None, _) => {}
        }
        Ok(Table { lines: batch.lines, notes: self.notes, ..Table::new(batch.columns)? })
    }
}

/// Empty columns with capacity for `row_count` rows, unless that exceeds a limit or the memory.
pub(super) fn allocate_columns(
    names: impl ExactSizeIterator<Item = String>,
    row_count: usize,
) -> Result<Vec<Column>> {
    check_limit("columns", names.len(), MAX_COLUMN_COUNT)?;
    check_limit("rows × columns", row_count.saturating_mul(names.len()), MAX_CELL_COUNT)?;
    let allocate_column = |name| {
        let mut column = Column::from_cells(name, []);
        column.reserve(row_count).map(|()| column)
    };
    names.map(allocate_column).collect()
}
