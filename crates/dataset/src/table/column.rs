//! The cells of one column.

use std::borrow::Cow;
use std::collections::HashMap;

use super::cell::Cell;
use crate::error::{Result, Unusable};
use crate::parse::date::Timestamp;
use crate::parse::short_decimal::{COMMA_TAG, MAX_LENGTH, WINDOW_SIZE, parse_short_decimal};
use crate::parse::text;
use crate::{ClassType, Decimal};

/// A named column. Each cell has the type that its source gave it, or else is text as written.
#[derive(Debug, Clone, Default)]
pub struct Column {
    pub(crate) name: String,
    pub(crate) declared: DeclaredType,
    /// The type of the values, where a source declares one that classes can have.
    pub(crate) class_type: Option<ClassType>,
    /// The resolution of duration cells.
    pub(crate) ticks_per_second: f64,
    /// Whether the numbers were widened from `f32`.
    pub(crate) is_float32: bool,
    /// The local time of each date cell that has a UTC offset; NaN or absent for other cells.
    local_days: Vec<f64>,
    /// Each cell's type, which determines the meaning of its entry in `values`.
    tags: Vec<u8>,
    values: Vec<f64>,
    /// A bit mask of the tags that occur.
    tag_mask: u64,
    /// The text cells' concatenated UTF-8, and the end offset of each. A text cell's value is its
    /// index in `text_ends`.
    texts: Vec<u8>,
    text_ends: Vec<usize>,
}

/// The type that the source declares for a column. It takes precedence over inference.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(not(feature = "parquet"), allow(dead_code, reason = "the file readers declare these"))]
pub(crate) enum DeclaredType {
    #[default]
    Undeclared,
    /// Measurements, and never classes.
    Numeric,
    /// Labels, which are compared literally.
    Categorical,
    /// A pandas frame's index.
    Index,
    Unusable(Unusable),
}

/// A tag below `MISSING_TAG` is a `Cell::ShortDecimal`: the number of decimal places, plus
/// `COMMA_TAG` if the mark is a comma.
const MISSING_TAG: u8 = 32;
const NUMBER_TAG: u8 = 33;
const DATE_TAG: u8 = 34;
const DURATION_TAG: u8 = 35;
const BOOLEAN_TAG: u8 = 36;
const TEXT_TAG: u8 = 37;
/// The tags of short decimals with a point and 1 to 15 decimal places.
const POINT_FRACTION_MASK: u64 = 0xfffe;

impl Column {
    /// A column of numbers, in which NaN is missing.
    pub fn from_numbers(name: impl Into<String>, numbers: impl IntoIterator<Item = f64>) -> Self {
        Self::from_cells(name, numbers.into_iter().map(Cell::Number))
    }

    /// As [`Column::from_numbers`]. Missing-value markers and labels are compared at `f32` precision.
    pub fn from_float32(name: impl Into<String>, numbers: impl IntoIterator<Item = f32>) -> Self {
        Self { is_float32: true, ..Self::from_numbers(name, numbers.into_iter().map(f64::from)) }
    }

    /// A column of dates or times, as days since 1970-01-01. NaN is missing.
    pub fn from_dates(name: impl Into<String>, days: impl IntoIterator<Item = f64>) -> Self {
        Self::from_cells(name, days.into_iter().map(Cell::Date))
    }

    /// A column of time-zone-aware timestamps, each as days since 1970-01-01 in UTC and in local
    /// time. NaN is missing.
    pub fn from_zoned_dates(
        name: impl Into<String>,
        utc_and_local_days: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let mut column = Self::from_cells(name, []);
        for (days, local_days) in utc_and_local_days {
            column.push_timestamp(Timestamp { days, local_days: Some(local_days) });
        }
        column
    }

    /// A column of durations, in seconds. NaN is missing.
    pub fn from_durations(name: impl Into<String>, seconds: impl IntoIterator<Item = f64>) -> Self {
        Self::from_cells(name, seconds.into_iter().map(Cell::Duration))
    }

    /// A column of Booleans.
    pub fn from_booleans(
        name: impl Into<String>,
        booleans: impl IntoIterator<Item = Option<bool>>,
    ) -> Self {
        let cells =
            booleans.into_iter().map(|boolean| boolean.map_or(Cell::Missing, Cell::Boolean));
        Self { class_type: Some(ClassType::Boolean), ..Self::from_cells(name, cells) }
    }

    /// A column of cells as a file would hold them: numbers, dates, words or missing-value markers.
    pub fn from_text(name: impl Into<String>, cells: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut column = Self::from_cells(name, []);
        cells.into_iter().for_each(|cell| column.push(Cell::Text(cell.as_ref())));
        column
    }

    /// A column whose cells are each a number or, where that is NaN, text as in
    /// [`Column::from_text`]. No decimal mark applies to the numbers.
    pub fn from_mixed<'a>(
        name: impl Into<String>,
        cells: impl IntoIterator<Item = (f64, &'a str)>,
    ) -> Self {
        let to_cell = |(number, text): (f64, &'a str)| {
            if number.is_nan() { Cell::Text(text) } else { Cell::Number(number) }
        };
        Self::from_cells(name, cells.into_iter().map(to_cell))
    }

    /// As [`Column::from_text`], for a source that could have held numbers but declared text. Codes
    /// such as 007 are then categories.
    pub fn from_strings(
        name: impl Into<String>,
        cells: impl IntoIterator<Item: AsRef<str>>,
    ) -> Self {
        Self { class_type: Some(ClassType::Text), ..Self::from_text(name, cells) }
    }

    /// Declares the values to be categories, even if they look like numbers or missing-value markers.
    #[must_use]
    pub fn categorical(self) -> Self {
        Self { declared: DeclaredType::Categorical, ..self }
    }

    pub(crate) fn from_cells<'a>(
        name: impl Into<String>,
        cells: impl IntoIterator<Item = Cell<'a>>,
    ) -> Self {
        let mut column = Self { name: name.into(), ticks_per_second: 1.0, ..Self::default() };
        cells.into_iter().for_each(|cell| column.push(cell));
        column
    }

    pub(crate) fn len(&self) -> usize {
        self.tags.len()
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize) -> Cell<'_> {
        let value = self.values[row];
        match self.tags[row] {
            MISSING_TAG => Cell::Missing,
            NUMBER_TAG => Cell::Number(value),
            DATE_TAG => Cell::Date(value),
            DURATION_TAG => Cell::Duration(value),
            BOOLEAN_TAG => Cell::Boolean(value != 0.0),
            TEXT_TAG => Cell::Text(str::from_utf8(self.get_text(value)).unwrap_or_default()),
            decimal_places @ ..COMMA_TAG => {
                Cell::ShortDecimal { value, decimal_places, mark: Decimal::Point }
            }
            tag => {
                Cell::ShortDecimal { value, decimal_places: tag - COMMA_TAG, mark: Decimal::Comma }
            }
        }
    }

    fn get_text(&self, index: f64) -> &[u8] {
        let start = (index as usize).checked_sub(1).map_or(0, |previous| self.text_ends[previous]);
        &self.texts[start..self.text_ends[index as usize]]
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|row| self.cell(row))
    }

    /// A cell's original text, or the default format of a typed value.
    pub(crate) fn format_cell(&self, row: usize) -> Cow<'_, str> {
        match self.cell(row) {
            Cell::Duration(ticks) => format!("{} s", ticks / self.ticks_per_second).into(),
            Cell::Number(value) if self.is_float32 => (value as f32 + 0.0).to_string().into(),
            cell => cell.to_text(),
        }
    }

    /// Whether every cell is missing, or a number that needs no further parsing under this decimal
    /// mark.
    pub(crate) fn is_plain_numeric(&self, decimal: Decimal) -> bool {
        self.has_only_tags(get_plain_mask(decimal))
    }

    /// Each cell's value if it is a standard float literal, and otherwise `parse_other` of its row.
    pub(crate) fn parse_numbers(
        &self,
        decimal: Decimal,
        parse_other: impl Fn(usize) -> Result<f64>,
    ) -> Result<Cow<'_, [f64]>> {
        let (mut numbers, plain_mask) = (Cow::from(&self.values), get_plain_mask(decimal));
        let scanned_tags =
            self.tags.iter().take(if self.is_plain_numeric(decimal) { 0 } else { self.len() });
        for (row, &tag) in scanned_tags.enumerate().filter(|&(_, tag)| plain_mask >> tag & 1 == 0) {
            let text = (tag == TEXT_TAG && decimal == Decimal::Point)
                .then(|| self.get_text(self.values[row]));
            let parsed = text.and_then(|text| fast_float2::parse(text).ok());
            numbers.to_mut()[row] = parsed.map_or_else(|| parse_other(row), Ok)?;
        }
        Ok(numbers)
    }

    /// Whether a cell is text that could hold a decimal mark.
    pub(crate) fn may_have_decimal_marks(&self) -> bool {
        self.tag_mask & (POINT_FRACTION_MASK | POINT_FRACTION_MASK << COMMA_TAG | 1 << TEXT_TAG)
            != 0
    }

    /// Whether any cell is a number with a fractional part.
    pub(crate) fn has_fractions(&self) -> bool {
        self.cells().any(|cell| cell.is_fraction())
    }

    /// Whether every cell has a type from its source.
    pub(crate) fn is_typed(&self) -> bool {
        self.has_only_tags(
            1 << MISSING_TAG
                | 1 << NUMBER_TAG
                | 1 << DATE_TAG
                | 1 << DURATION_TAG
                | 1 << BOOLEAN_TAG,
        )
    }

    fn has_only_tags(&self, tags: u64) -> bool {
        self.tag_mask & !tags == 0
    }

    /// The first row of each distinct cell, and each row's index among those. Returns `None` as
    /// soon as there are more than `limit`.
    pub(crate) fn factorize(&self, limit: usize) -> Option<(Vec<usize>, Vec<usize>)> {
        let mut code_by_key = HashMap::with_hasher(foldhash::fast::RandomState::default());
        let (mut first_rows, mut codes) = (Vec::new(), Vec::new());
        for (row, (&tag, &value)) in self.tags.iter().zip(&self.values).enumerate() {
            let text = (tag == TEXT_TAG).then(|| self.get_text(value));
            let key = (tag, if text.is_some() { 0 } else { value.to_bits() }, text);
            codes.push(*code_by_key.entry(key).or_insert_with(|| {
                first_rows.push(row);
                first_rows.len() - 1
            }));
            if first_rows.len() > limit {
                return None;
            }
        }
        Some((first_rows, codes))
    }

    #[inline]
    pub(crate) fn push(&mut self, cell: Cell) {
        let (tag, value) = match cell {
            Cell::Number(value) => (NUMBER_TAG, value),
            Cell::Date(days) => (DATE_TAG, days),
            Cell::Duration(ticks) => (DURATION_TAG, ticks),
            Cell::Boolean(boolean) => (BOOLEAN_TAG, f64::from(boolean)),
            Cell::ShortDecimal { value, decimal_places, mark: Decimal::Point } => {
                (decimal_places, value)
            }
            Cell::ShortDecimal { value, decimal_places, mark: Decimal::Comma } => {
                (COMMA_TAG + decimal_places, value)
            }
            Cell::Missing => (MISSING_TAG, f64::NAN),
            Cell::Text(text) => self.encode_text(text::trim(text).as_bytes()),
        };
        let (tag, value) = if value.is_nan() { (MISSING_TAG, f64::NAN) } else { (tag, value) };
        self.push_tagged(tag, value);
    }

    pub(crate) fn push_timestamp(&mut self, timestamp: Timestamp) {
        if let Some(local_days) = timestamp.local_days {
            self.local_days.resize(self.len(), f64::NAN);
            self.local_days.push(local_days);
        }
        self.push(Cell::Date(timestamp.days));
    }

    /// The local time of a date cell that has a UTC offset.
    pub(crate) fn get_local_days(&self, row: usize) -> Option<f64> {
        self.local_days.get(row).copied().filter(|days| !days.is_nan())
    }

    #[inline(always)]
    fn push_tagged(&mut self, tag: u8, value: f64) {
        self.tags.push(tag);
        self.values.push(value);
        self.tag_mask |= 1 << tag;
    }

    #[inline]
    fn encode_text(&mut self, text: &[u8]) -> (u8, f64) {
        let Some(last) = text.last() else { return (MISSING_TAG, f64::NAN) };
        let may_be_number = last.is_ascii_digit() && matches!(text[0], b'0'..=b'9' | b'-');
        let padded = (may_be_number && text.len() <= MAX_LENGTH).then(|| {
            let mut padded = [0; WINDOW_SIZE];
            padded[..text.len()].copy_from_slice(text);
            padded
        });
        padded.and_then(|padded| parse_short_decimal(&padded, text.len())).unwrap_or_else(|| {
            self.texts.extend_from_slice(text);
            self.text_ends.push(self.texts.len());
            (TEXT_TAG, (self.text_ends.len() - 1) as f64)
        })
    }
}

/// A bit mask of the tags whose stored value is the cell's number under this decimal mark.
fn get_plain_mask(decimal: Decimal) -> u64 {
    let fractions = POINT_FRACTION_MASK << if decimal == Decimal::Comma { COMMA_TAG } else { 0 };
    1 | fractions | 1 << MISSING_TAG | 1 << NUMBER_TAG
}

/// The builder methods for the file readers.
#[cfg(feature = "text")]
impl Column {
    /// The fast path for a field, which is the first `length` bytes of `text`. Returns `false`, and
    /// appends nothing, if the field has a space, a `quote` or a byte that is not ASCII.
    #[inline(always)]
    pub(crate) fn try_push_plain(&mut self, text: &[u8], length: usize, quote: u8) -> bool {
        if let Some(window) = text.first_chunk()
            && let Some((tag, value)) = parse_short_decimal(window, length)
        {
            self.push_tagged(tag, value);
            return true;
        }
        self.try_push_plain_text(&text[..length], quote)
    }

    #[inline(never)]
    fn try_push_plain_text(&mut self, field: &[u8], quote: u8) -> bool {
        let is_plain =
            field.iter().fold(true, |all, &byte| all & byte.is_ascii_graphic() & (byte != quote));
        if is_plain {
            let (tag, value) = self.encode_text(field);
            self.push_tagged(tag, value);
        }
        is_plain
    }

    /// Reserves capacity for `row_count` more rows, or fails without allocating.
    pub(crate) fn reserve(&mut self, row_count: usize) -> Result<()> {
        Ok(self.tags.try_reserve(row_count).and(self.values.try_reserve(row_count))?)
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let (row_count, text_count, byte_count) =
            (self.len(), self.text_ends.len() as f64, self.texts.len());
        self.tags.extend_from_slice(&other.tags);
        self.values.extend_from_slice(&other.values);
        self.tag_mask |= other.tag_mask;
        if !other.text_ends.is_empty() {
            self.texts.extend_from_slice(&other.texts);
            self.text_ends.extend(other.text_ends.iter().map(|end| byte_count + end));
            let cells = self.values[row_count..].iter_mut().zip(&other.tags);
            cells.filter(|(_, tag)| **tag == TEXT_TAG).for_each(|(index, _)| *index += text_count);
        }
    }

    /// Keeps `rows` in the given order, with a missing value for each `None`.
    pub(crate) fn select(&mut self, rows: impl Iterator<Item = Option<usize>>) {
        let get_cell = |row: Option<usize>| {
            row.map_or((MISSING_TAG, f64::NAN), |row| (self.tags[row], self.values[row]))
        };
        (self.tags, self.values) = rows.map(get_cell).unzip();
        self.tag_mask = self.tags.iter().fold(0, |tag_mask, tag| tag_mask | 1 << tag);
    }

    /// Sets the resolution of duration cells.
    #[cfg(any(feature = "parquet", feature = "xlsx"))]
    pub(crate) fn set_ticks_per_second(&mut self, ticks: f64) {
        self.ticks_per_second = ticks;
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.has_only_tags(1 << MISSING_TAG)
    }
}
