//! Parsed rows, before they become a table.

use rayon::prelude::*;

use crate::table::Cell;
use crate::{Column, MIN_CELLS_PER_TASK};

/// Consecutive rows of data.
pub(super) struct RowBatch {
    pub(super) columns: Vec<Column>,
    pub(super) lines: Vec<usize>,
    /// The lines of rows that have the right number of fields, all empty.
    pub(super) empty_lines: Vec<usize>,
}

impl RowBatch {
    pub(super) fn append(&mut self, batches: &[Self]) {
        let previous_count = self.lines.len();
        self.empty_lines.extend(batches.iter().flat_map(|batch| &batch.empty_lines));
        self.lines.extend(batches.iter().flat_map(|batch| &batch.lines));
        let min_column_count = MIN_CELLS_PER_TASK / (self.lines.len() - previous_count).max(1);
        self.columns.par_iter_mut().enumerate().with_min_len(min_column_count).for_each(
            |(index, column)| {
                batches.iter().for_each(|batch| column.append(&batch.columns[index]));
            },
        );
    }

    /// The line of a row that equals the header, as in files that were joined.
    pub(super) fn find_repeated_header(&self) -> Option<usize> {
        let iter_named = || self.columns.iter().filter(|column| !column.name.is_empty());
        let is_name = |column: &Column, row| matches!(column.cell(row), Cell::Text(text) if text == column.name);
        let is_header = |&row: &usize| iter_named().all(|column| is_name(column, row));
        (iter_named().count() > 1)
            .then(|| (0..self.lines.len()).find(is_header))?
            .map(|row| self.lines[row])
    }

    /// Keeps a row for each of `lines`. A line without a row gets missing values.
    pub(super) fn select_lines(&mut self, lines: Vec<usize>) {
        let rows: Vec<_> = lines.iter().map(|line| self.lines.binary_search(line).ok()).collect();
        self.columns.iter_mut().for_each(|column| column.select(rows.iter().copied()));
        self.lines = lines;
    }
}
