//! Detecting the separator and the quote of delimited text.
//!
//! The detection must allow for decimal commas and titles. A general sniffer (csv-nose) splits
//! `1,5;2,5` at the commas, and takes longer to start than a small table takes to size.

use std::collections::HashSet;

use super::ReadOptions;
use crate::Decimal;
use crate::error::{Error, Result};
use crate::parse::date;
use crate::parse::quantity::parse_quantity;
use crate::schema::generate_column_name;

/// The possible separators.
const SEPARATORS: [char; 5] = [',', ';', '|', '\t', ' '];
/// The number of lines, and of cells in each, that the detection examines.
const SAMPLE_LINE_COUNT: usize = 40;
const SAMPLE_CELL_COUNT: usize = 50;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub(super) separator: u8,
    pub(super) quote: u8,
    /// Whether a run of separators counts as one.
    pub(super) is_aligned: bool,
}

impl Dialect {
    pub(super) fn detect(text: &str, options: &ReadOptions) -> Result<Self> {
        let lines = text.lines().zip(1..).skip(options.skip.unwrap_or(0));
        let (head, line_numbers): (Vec<&str>, Vec<usize>) =
            lines.filter(|(line, _)| !line.trim().is_empty()).take(SAMPLE_LINE_COUNT).unzip();
        let separator = match options.separator {
            Some(separator) => separator,
            None if is_one_column(&head, &line_numbers, options)? => b';',
            None => detect_separator(&head, &line_numbers, options.decimal)?,
        };
        // An apostrophe, as in '70s, opens a cell that nothing closes.
        let count_cells = |line: &str, predicate: fn(&str) -> bool| {
            line.split(char::from(separator)).filter(|cell| predicate(cell.trim())).count()
        };
        let count_opening = |line: &&str| count_cells(line, |cell| cell.starts_with('\''));
        let uses_apostrophes = head.iter().any(|line| count_opening(line) > 0)
            && head.iter().all(|line| {
                count_opening(line) == count_cells(line, |cell| cell.ends_with('\''))
                    && count_cells(line, |cell| cell.starts_with('"')) == 0
            });
        let quote = if uses_apostrophes { b'\'' } else { b'"' };
        // Consecutive tabs are padding if the rows have equal widths only without their empty
        // cells.
        let count_widths = |keeps_empty: bool| {
            let get_width = |line: &&str| {
                line.split('\t').filter(|cell| keeps_empty || !cell.is_empty()).count()
            };
            HashSet::<usize>::from_iter(head.iter().map(get_width).filter(|&width| width > 1)).len()
        };
        let is_padded = separator == b'\t' && count_widths(false) == 1 && count_widths(true) > 1;
        Ok(Self { separator, quote, is_aligned: separator == b' ' || is_padded })
    }
}

/// The separator of `lines`, which have these `line_numbers`.
fn detect_separator(
    lines: &[&str],
    line_numbers: &[usize],
    decimal: Option<Decimal>,
) -> Result<u8> {
    let head = LeadingLines(lines.iter().map(|line| mask_quoted(line)).collect());
    let separator = head.choose_separator();
    let ambiguity = if separator == ',' { head.find_ambiguous_comma() } else { None };
    match (ambiguity, decimal) {
        (None, _) | (_, Some(Decimal::Point)) => Ok(separator as u8),
        (Some(_), Some(Decimal::Comma)) => Ok(b' '),
        (Some((line, column, value)), None) => Err(Error::AmbiguousNumber {
            location: format!("line {}", line_numbers[line]),
            column: generate_column_name(column + 1),
            value: value.into(),
        }),
    }
}

/// The line with a placeholder for each quoted segment. An unpaired quote is an inch mark.
fn mask_quoted(line: &str) -> String {
    let parts: Vec<&str> = line.split('"').collect();
    let step = if parts.len() % 2 == 1 { 2 } else { 1 };
    parts.into_iter().step_by(step).collect::<Vec<_>>().join("_")
}

fn split_cells(line: &str, separator: char) -> Vec<&str> {
    if separator == ' ' {
        line.split_ascii_whitespace().collect()
    } else {
        line.split(separator).collect()
    }
}

fn is_number(cell: &str) -> bool {
    !cell.ends_with(',') && parse_quantity(cell).is_some_and(|number| number.unit.is_empty())
}

/// Whether the cell is a number, with or without a unit.
fn is_quantity(cell: &str) -> bool {
    !cell.ends_with(',')
        && parse_quantity(cell).is_some_and(|number| !number.unit.contains(SEPARATORS))
}

/// The first lines of a file, with their quoted segments masked.
struct LeadingLines(Vec<String>);

impl LeadingLines {
    /// The separator that splits the most lines into equally many cells, unless it is part of the
    /// values.
    fn choose_separator(&self) -> char {
        let count_votes = |separator: char| self.find_consistent_lines(separator).len();
        let is_common = |separator: char| 2 * count_votes(separator) > self.0.len();
        let is_padding = |separator: char| {
            let after_commas = self.0.iter().filter(|line| line.contains(",\t")).count();
            separator == '\t' && 2 * after_commas > self.0.len()
        };
        let rare = ['|', ';', '\t']
            .into_iter()
            .filter(|&separator| count_votes(separator) > 0 && !is_padding(separator));
        // Commas also occur inside values, so a rarer separator wins a tie.
        let separator = match rare.max_by_key(|&separator| count_votes(separator)) {
            Some(rare) if count_votes(rare) >= count_votes(',') => rare,
            Some(rare)
                if is_common(rare)
                    && occurs_only_in_numbers(',', &self.find_consistent_lines(rare), rare) =>
            {
                rare
            }
            _ => ',',
        };
        let prefers_spaces = || {
            let lines = self.find_consistent_lines(separator);
            let is_number_sequence = |cell: &&str| {
                !is_number(cell)
                    && split_cells(cell, ' ').len() > 1
                    && split_cells(cell, ' ').into_iter().take(SAMPLE_CELL_COUNT).all(is_quantity)
            };
            let leaves_sequences = lines.last().is_some_and(|line| {
                split_cells(line, separator).iter().take(SAMPLE_CELL_COUNT).any(is_number_sequence)
            });
            let has_more_votes = separator == ',' && count_votes(' ') > count_votes(separator);
            (has_more_votes || (leaves_sequences && count_votes(' ') >= count_votes(separator)))
                && occurs_only_in_numbers(separator, &lines, ' ')
        };
        if is_common(' ')
            && (!is_common(separator) && count_votes(' ') > count_votes(separator)
                || prefers_spaces())
        {
            ' '
        } else {
            separator
        }
    }

    /// The line, column and text of a comma that may be a decimal mark, if the lines split equally
    /// well at their spaces, as `5,5 a` does.
    fn find_ambiguous_comma(&self) -> Option<(usize, usize, &str)> {
        let lines = self.find_consistent_lines(',');
        let first = *lines.first()?;
        let is_ambiguous = 2 * lines.len() > self.0.len()
            && self.find_consistent_lines(' ').len() >= lines.len()
            && occurs_only_in_numbers(',', &lines, ' ')
            && !first.split(',').any(|cell| date::is_date(cell.trim()));
        let (column, value) =
            split_cells(first, ' ').into_iter().enumerate().find(|(_, cell)| cell.contains(','))?;
        let line = self.0.iter().position(|line| line == first)?;
        is_ambiguous.then_some((line, column, value))
    }

    /// The largest set of lines that `separator` splits into the same number of cells.
    fn find_consistent_lines(&self, separator: char) -> Vec<&str> {
        let split_lines = self
            .0
            .iter()
            .filter(|line| split_cells(line.trim_matches(separator), separator).len() > 1);
        let mut lines: Vec<_> =
            split_lines.map(|line| (split_cells(line, separator).len(), line.as_str())).collect();
        lines.sort_by_key(|&(count, _)| count);
        let group = lines.chunk_by(|a, b| a.0 == b.0).max_by_key(|group| group.len());
        group.unwrap_or_default().iter().map(|&(_, line)| line).collect()
    }
}

/// Whether `character` occurs only within numbers when `lines` are split at `separator`.
fn occurs_only_in_numbers(character: char, lines: &[&str], separator: char) -> bool {
    let first_cells = lines
        .iter()
        .flat_map(|line| split_cells(line, separator).into_iter().take(SAMPLE_CELL_COUNT));
    first_cells.filter(|cell| cell.contains(character)).all(is_quantity)
}

/// Whether `name` is one word above values with spaces in them, such as 1 200 or 5 kg.
fn is_header_of_spaced_values(name: &str, lines: &[&str]) -> bool {
    let get_unit = |line: &str| parse_quantity(line).map(|number| number.unit);
    !name.trim().contains(SEPARATORS)
        && lines.iter().any(|line| line.trim().contains(' '))
        && lines.iter().all(|line| {
            is_quantity(line) && !line.contains('\t') && get_unit(line) == get_unit(lines[0])
        })
}

/// One name above lines such as 5,5 is a column of numbers, or a title above two columns.
fn is_one_column(head: &[&str], line_numbers: &[usize], options: &ReadOptions) -> Result<bool> {
    let [name, rest @ ..] = head else { return Ok(false) };
    if is_header_of_spaced_values(name, rest) {
        return Ok(true);
    }
    let is_column = !name.contains(',') && rest.iter().all(|line| is_number(line));
    let Some(example) = rest.iter().position(|line| line.contains(',')).filter(|_| is_column)
    else {
        return Ok(false);
    };
    let parses_all = |decimal: Decimal| {
        rest.iter().all(|line| {
            parse_quantity(line).and_then(|number| number.parse_value(decimal)).is_some()
        })
    };
    options.decimal.map(parses_all).ok_or_else(|| Error::AmbiguousNumber {
        location: format!("line {}", line_numbers[example + 1]),
        column: name.trim().into(),
        value: rest[example].trim().into(),
    })
}
