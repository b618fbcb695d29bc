//! Excel workbooks.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{Data, Reader, SheetVisible, Xlsx, XlsxError};
use jiff::civil::Date;

use super::ReadOptions;
use super::layout::{MAX_FOOTER_ROW_COUNT, SAMPLE_ROW_COUNT, TableLayout};
use super::sample_row::SampleRow;
use crate::error::{Error, Result, Unusable, check_limit};
use crate::parse::date::{self, SECONDS_PER_DAY};
use crate::table::{Cell, DeclaredType};
use crate::{Note, Table};

/// The maximum number of cells in a sheet. Each takes 32 bytes until the columns are built.
const MAX_SHEET_CELL_COUNT: usize = 100_000_000;

/// A larger serial number under a time format is a date whose format hides the day.
const MAX_TIME_DAYS: f64 = 366.0;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The cells of a sheet that are not empty.
#[derive(Default)]
struct Sheet {
    /// The rows, by their line from 1.
    rows: BTreeMap<usize, Vec<Data>>,
    width: usize,
    /// The column and line of each formula that has no saved result.
    uncomputed_formulas: Vec<(usize, usize)>,
}

fn to_error(error: XlsxError) -> Error {
    Error::Unreadable { format: "an xlsx workbook", reason: error.to_string() }
}

pub(super) fn read(bytes: &[u8], options: &ReadOptions) -> Result<Table> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(to_error)?;
    let names = workbook.sheet_names();
    let is_candidate = |sheet: &&calamine::Sheet| match &options.sheet {
        Some(name) => name.eq_ignore_ascii_case(&sheet.name),
        None => sheet.visible == SheetVisible::Visible,
    };
    let candidates = workbook.sheets_metadata().iter().filter(is_candidate);
    let candidates = Vec::from_iter(candidates.map(|sheet| sheet.name.clone()));
    for name in &candidates {
        let sheet = Sheet::load(&mut workbook, name)?;
        let is_wide =
            |row: &&Vec<Data>| row.iter().filter(|data| **data != Data::Empty).count() > 1;
        let is_table = sheet.rows.values().filter(is_wide).count() > 1;
        if is_table || candidates.len() == 1 {
            let mut table = sheet.build_table(options)?;
            let create_note = || Note::Sheet { name: name.clone(), sheet_names: names.clone() };
            table.notes.extend((names.len() > 1).then(create_note));
            return Ok(table);
        }
    }
    let to_sheet_error = |sheet| Error::argument("the sheet", format!("one of {names:?}"), sheet);
    Err(options.sheet.as_ref().map_or(Error::Empty, to_sheet_error))
}

impl Sheet {
    /// Cells are streamed, so that a huge sheet is rejected before it fills the memory.
    fn load(workbook: &mut Workbook, name: &str) -> Result<Self> {
        let mut sheet = Self::default();
        let mut cells = match workbook.worksheet_cells_reader(name) {
            Err(XlsxError::NotAWorksheet(_)) => return Ok(sheet),
            cells => cells.map_err(to_error)?,
        };
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(to_error)? {
            let (line, column) = (cell.pos.0 as usize + 1, cell.pos.1 as usize);
            match Data::from(cell.value) {
                Data::Empty => {
                    sheet.uncomputed_formulas.extend(cell.formula.map(|_| (column, line)))
                }
                Data::String(text) if text.trim().is_empty() => {}
                data => sheet.set_cell(line, column, data)?,
            }
        }
        drop(cells);
        sheet.convert_overflowing_times(workbook, name)?;
        // A merged cell fills its range vertically. It fills it horizontally only in a row of
        // numbers, because otherwise it is a title or the name of a group.
        for range in workbook.merge_cells_by_sheet_name(name).map_err(to_error)? {
            let ((top, left), (bottom, right)) = (range.start, range.end);
            let first = sheet.rows.get(&(top as usize + 1));
            let Some(data) = first.and_then(|row| row.get(left as usize)).cloned() else {
                continue;
            };
            let has_values = first.into_iter().flatten().any(|data| matches!(data, Data::Float(_)));
            let last =
                sheet.rows.keys().next_back().map_or(0, |&last| last.min(bottom as usize + 1));
            for line in top as usize + 1..=last {
                for column in left..=if has_values { right } else { left } {
                    sheet.set_cell(line, column as usize, data.clone())?;
                }
            }
        }
        Ok(sheet)
    }

    /// Replaces each time of 24:00 or later by the timestamp that long after 1970-01-01 00:00, the
    /// origin of other times. Only its number format distinguishes it from a date in 1900.
    fn convert_overflowing_times(&mut self, workbook: &mut Workbook, name: &str) -> Result<()> {
        let get_days = |data: &Data| match data {
            Data::DateTime(time) if time.is_datetime() => {
                Some(time.as_f64()).filter(|days| (1.0..MAX_TIME_DAYS).contains(days))
            }
            _ => None,
        };
        if !self.rows.values().flatten().any(|data| get_days(data).is_some()) {
            return Ok(());
        }
        let mut cells = workbook.worksheet_cells_reader(name).map_err(to_error)?;
        while let Some((row, column, style)) = cells.next_style_id().map_err(to_error)? {
            let format = cells.styles()[style].number_format.as_ref();
            let row = self.rows.get_mut(&(row as usize + 1));
            if let Some(data) = row.and_then(|row| row.get_mut(column as usize))
                && let Some(days) = get_days(data)
                && format.is_some_and(|format| is_time_format(&format.format_code))
            {
                *data = Data::DateTimeIso(Cell::Date(days).to_text().into());
            }
        }
        Ok(())
    }

    fn set_cell(&mut self, line: usize, column: usize, data: Data) -> Result<()> {
        self.width = self.width.max(column + 1);
        let cells = self.width.saturating_mul(self.rows.len() + 1);
        check_limit("rows × columns of a sheet", cells, MAX_SHEET_CELL_COUNT)?;
        let row = self.rows.entry(line).or_default();
        row.try_reserve(self.width - row.len())?;
        row.resize(row.len().max(column + 1), Data::Empty);
        row[column] = data;
        Ok(())
    }

    fn build_table(mut self, options: &ReadOptions) -> Result<Table> {
        let mut rows =
            Vec::from_iter(self.rows.split_off(&options.skip.unwrap_or(0).saturating_add(1)));
        let is_nonempty = |data: &Data| *data != Data::Empty;
        let first_column =
            rows.iter().filter_map(|(_, row)| row.iter().position(is_nonempty)).min().unwrap_or(0);
        let end = rows.iter().take(SAMPLE_ROW_COUNT).map(|(_, row)| row.len()).max().unwrap_or(0);
        let to_sample_row = |(line, row): &(usize, Vec<Data>)| {
            let text = |column| row.get(column).map_or(Cell::Missing, to_cell).to_text().into();
            SampleRow { line: *line, cells: (first_column..end).map(text).collect() }
        };
        let sample: Vec<SampleRow> =
            rows.iter().take(SAMPLE_ROW_COUNT).map(to_sample_row).collect();
        let mut layout = TableLayout::detect(&sample, options)?;
        let width = layout.width();

        let follows_empty_row = |&index: &usize| rows[index].0 > rows[index - 1].0 + 1;
        let footer = (layout.first_data_row + 1..rows.len())
            .rev()
            .take(MAX_FOOTER_ROW_COUNT)
            .find(follows_empty_row);
        if let Some(index) = footer
            .filter(|&index| rows[index..].iter().all(|row| to_sample_row(row).is_footnote(width)))
        {
            layout.notes.push(Note::SkippedFooter { line: rows[index].0 });
            rows.truncate(index);
        }
        let mut batch = layout.allocate_batch(rows.len())?;
        let mut previous_line = layout.first_data_row.checked_sub(1).map(|index| rows[index].0);
        for (line, row) in rows.drain(layout.first_data_row..) {
            if row.len() > first_column + width {
                return Err(Error::Ragged {
                    line,
                    found: row.len() - first_column,
                    expected: width,
                });
            }
            for (column, index) in batch.columns.iter_mut().zip(first_column..) {
                column.push(row.get(index).map_or(Cell::Missing, to_cell));
            }
            check_limit("rows of a sheet", line, MAX_SHEET_CELL_COUNT)?;
            batch.empty_lines.extend(
                previous_line.replace(line).map_or(0..0, |previous_line| previous_line + 1..line),
            );
            batch.lines.push(line);
        }
        batch
            .columns
            .iter_mut()
            .for_each(|column| column.set_ticks_per_second(1.0 / SECONDS_PER_DAY));
        for &(sheet_column, line) in self.uncomputed_formulas.iter().rev() {
            let column = sheet_column
                .checked_sub(first_column)
                .and_then(|index| batch.columns.get_mut(index));
            if let Some(column) = column.filter(|_| batch.lines.binary_search(&line).is_ok()) {
                column.declared = DeclaredType::Unusable(Unusable::Formula { line });
            }
        }
        layout.build_table(batch, options)
    }
}

/// Whether a number format shows a time without a day or a year.
fn is_time_format(format_code: &str) -> bool {
    // Brackets hold locales and colours, and quotes hold literal text.
    let tokens = String::from_iter(format_code.split(['[', ']', '"']).step_by(2)).to_lowercase();
    tokens.contains(['h', 's']) && !tokens.contains(['d', 'y'])
}

fn to_cell(data: &Data) -> Cell<'_> {
    match data {
        Data::Empty => Cell::Missing,
        Data::Error(_) => Cell::Text("#N/A"),
        Data::Int(number) => Cell::Number(*number as f64),
        Data::Float(number) => Cell::Number(*number),
        Data::Bool(boolean) => Cell::Boolean(*boolean),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => Cell::Text(text),
        // The resolution of a duration is one day.
        Data::DateTime(value) if value.is_duration() => Cell::Duration(value.as_f64()),
        Data::DateTime(time) if time.as_f64() < 1.0 => Cell::Date(time.as_f64()),
        Data::DateTime(value) => {
            let (year, month, day, hour, minute, second, millisecond) = value.to_ymd_hms_milli();
            let seconds = f64::from(hour) * 3600.0 + f64::from(minute) * 60.0 + f64::from(second);
            // An invalid date, such as Excel's 29 February 1900, stays a number, which conversion
            // reports.
            Date::new(year as i16, month as i8, day as i8)
                .map_or(Cell::Number(value.as_f64()), |day| {
                    Cell::Date(date::to_epoch_days(day, seconds + f64::from(millisecond) / 1e3))
                })
        }
    }
}
