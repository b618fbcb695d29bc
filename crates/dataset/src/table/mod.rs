//! A table as it is stored in its source: typed cells, and unparsed text.

mod cell;
mod column;

use std::borrow::Cow;
use std::collections::HashSet;

pub(crate) use self::cell::Cell;
pub use self::column::Column;
pub(crate) use self::column::DeclaredType;

use crate::error::{Error, Result, check_limit, check_shape};
use crate::parse::text;
use crate::schema::generate_column_name;
use crate::{DateOrder, Decimal, MAX_COLUMN_COUNT, Note};

/// A column name is suggested for a misspelt one above this Jaro–Winkler similarity.
const MIN_SUGGESTION_SIMILARITY: f64 = 0.7;

/// Named columns of equal length.
#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) columns: Vec<Column>,
    /// Each row's line in its file; empty for a table from memory.
    pub(crate) lines: Vec<usize>,
    /// Each row's weight, if the file gives any.
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) has_header: bool,
    pub(crate) separator: Option<char>,
    /// The user's parsing options, as in `ReadOptions`.
    pub(crate) decimal: Option<Decimal>,
    pub(crate) dates: Option<DateOrder>,
    pub(crate) missing: Vec<String>,
    pub(crate) notes: Vec<Note>,
}

impl Table {
    /// A table of `columns`. One without a name is called `column_N`, after its position from 1,
    /// and a repeated name gets that position appended.
    ///
    /// # Errors
    /// If there are no rows, too many columns, or columns of different lengths.
    pub fn new(mut columns: Vec<Column>) -> Result<Self> {
        check_limit("columns", columns.len(), MAX_COLUMN_COUNT)?;
        let row_count = columns
            .first()
            .map(Column::len)
            .filter(|&row_count| row_count > 0)
            .ok_or(Error::Empty)?;
        let has_header = columns.iter().any(|column| !column.name.is_empty());
        let mut used_names = HashSet::new();
        for (column, position) in columns.iter_mut().zip(1..) {
            check_shape("rows in each column", row_count, column.len())?;
            if column.name.is_empty() {
                column.name = generate_column_name(position);
            }
            while !used_names.insert(column.name.clone()) {
                column.name = format!("{}_{position}", column.name);
            }
        }
        Ok(Self {
            columns,
            lines: Vec::new(),
            weights: None,
            has_header,
            separator: None,
            decimal: None,
            dates: None,
            missing: Vec::new(),
            notes: Vec::new(),
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns[0].len()
    }

    /// Whether every cell of `row` is empty.
    pub fn is_empty_row(&self, row: usize) -> bool {
        self.columns.iter().all(|column| column.format_cell(row).trim().is_empty())
    }

    /// The columns' names.
    pub fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    /// What was inferred or skipped while reading.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The location of `row` for a message: "line 7" of a file, or else "row 6", counted from 0.
    pub fn format_location(&self, row: usize) -> String {
        self.lines.get(row).map_or_else(|| format!("row {row}"), |line| format!("line {line}"))
    }

    /// The exact name of a column that is given by position from 1, or by name in any letter case.
    ///
    /// # Errors
    /// If there is no such column.
    pub fn resolve_name(&self, column: &str) -> Result<&str> {
        Ok(&self.columns[self.find_column(column)?].name)
    }

    /// The name and the text of each cell of a column that is given by name or by position from 1.
    ///
    /// # Errors
    /// If there is no such column, or its cells have no values that could be read.
    pub fn format_column(&self, column: &str) -> Result<(&str, Vec<Cow<'_, str>>)> {
        let column = self.get_usable_column(self.find_column(column)?)?;
        Ok((&column.name, (0..column.len()).map(|row| column.format_cell(row)).collect()))
    }

    /// The column at `index`, unless its cells have no readable values.
    pub(crate) fn get_usable_column(&self, index: usize) -> Result<&Column> {
        let column = &self.columns[index];
        match column.declared {
            DeclaredType::Unusable(reason) => {
                Err(Error::Unusable { column: column.name.clone(), reason })
            }
            _ => Ok(column),
        }
    }

    /// A cell's location, column name and text, for an error.
    pub(crate) fn describe_cell(&self, column: &Column, row: usize) -> (String, String, String) {
        (self.format_location(row), column.name.clone(), column.format_cell(row).into())
    }

    /// Finds a column by its name, in any letter case if that is unambiguous.
    pub(crate) fn find_by_name(&self, name: &str) -> Result<usize> {
        if let Some(exact) = self.columns.iter().position(|column| column.name == name) {
            return Ok(exact);
        }
        let key = text::fold_case(name);
        let keys: Vec<String> =
            self.columns.iter().map(|column| text::fold_case(&column.name)).collect();
        if let [only] = (0..keys.len()).filter(|&index| keys[index] == key).collect::<Vec<_>>()[..]
        {
            return Ok(only);
        }
        let similarity =
            keys.iter().map(|other| strsim::jaro_winkler(&key, other)).zip(&self.columns);
        let nearest = similarity
            .filter(|(similarity, _)| *similarity > MIN_SUGGESTION_SIMILARITY)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        Err(Error::NoSuchColumn {
            name: name.into(),
            suggestion: nearest.map(|(_, column)| column.name.clone()),
        })
    }

    /// Finds a column by its name or, failing that, its position from 1.
    pub(crate) fn find_column(&self, name_or_position: &str) -> Result<usize> {
        self.find_by_name(name_or_position).or_else(|error| {
            match name_or_position.parse::<usize>() {
                Ok(position) if (1..=self.columns.len()).contains(&position) => Ok(position - 1),
                Ok(position) => Err(Error::argument(
                    "the column position",
                    format!("from 1 to {}", self.columns.len()),
                    position,
                )),
                Err(_) => Err(error),
            }
        })
    }
}
