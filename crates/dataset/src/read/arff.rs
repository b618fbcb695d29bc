//! Weka's attribute-relation file format, dense and sparse.

use std::collections::HashSet;

use jiff::fmt::strtime;

use super::layout::allocate_columns;
use crate::error::{Error, Result};
use crate::parse::date::{self, Timestamp};
use crate::table::{Cell, DeclaredType};
use crate::{Column, Table};

/// Weka splits values at any run of these.
const SEPARATORS: [char; 3] = [',', ' ', '\t'];

/// What an attribute is declared to hold.
enum Attribute {
    Numeric,
    /// The first value, which is a sparse row's default, and all of them.
    Nominal(String, HashSet<String>),
    /// With its format, as `strptime` takes it, unless that is ISO 8601.
    Date(Option<String>),
    Text,
}

/// A value, or `None` if it is missing.
type Value = Option<String>;

/// The lines that are neither empty nor comments, with their numbers.
fn iter_statements(text: &str) -> impl Iterator<Item = (&str, usize)> + Clone {
    text.lines()
        .map(str::trim)
        .zip(1..)
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('%'))
}

fn strip_keyword<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    let (start, rest) = line.split_at_checked(keyword.len())?;
    start.eq_ignore_ascii_case(keyword).then(|| rest.trim_start())
}

pub(super) fn is_arff(text: &str) -> bool {
    iter_statements(text).next().is_some_and(|(line, _)| strip_keyword(line, "@relation").is_some())
}

fn create_line_error(line: usize, problem: &str) -> Error {
    Error::Unreadable { format: "ARFF", reason: format!("line {line} {problem}") }
}

pub(super) fn read(text: &str) -> Result<Table> {
    let mut statements = iter_statements(text).skip(1);
    let header = statements.by_ref().take_while(|(line, _)| strip_keyword(line, "@data").is_none());
    let (names, attributes): (Vec<String>, Vec<Attribute>) =
        header.map(|(statement, line)| parse_attribute(statement, line)).collect::<Result<_>>()?;

    let mut columns = allocate_columns(names.into_iter(), statements.clone().count())?;
    let (mut lines, mut weights) = (Vec::new(), Vec::new());
    for (statement, line) in statements {
        let (values, rest) = match statement.strip_prefix('{') {
            None => parse_dense_row(statement, attributes.len()),
            Some(entries) => parse_sparse_row(entries, &attributes)
                .ok_or_else(|| create_line_error(line, "has an invalid column index"))?,
        };
        if values.len() != columns.len() {
            return Err(Error::Ragged { line, found: values.len(), expected: columns.len() });
        }
        for ((column, attribute), value) in columns.iter_mut().zip(&attributes).zip(&values) {
            attribute.push_value(column, value.as_deref()).map_err(|expected| {
                Error::InvalidCell {
                    location: format!("line {line}"),
                    column: column.name.clone(),
                    value: value.clone().unwrap_or_default(),
                    expected,
                }
            })?;
        }
        weights.push(parse_weight(rest).ok_or_else(|| {
            create_line_error(line, &format!("has the weight {rest:?}, which is not a number"))
        })?);
        lines.push(line);
    }
    for (column, attribute) in columns.iter_mut().zip(attributes) {
        column.declared = match attribute {
            Attribute::Numeric => DeclaredType::Numeric,
            Attribute::Nominal(..) => DeclaredType::Categorical,
            _ => DeclaredType::Undeclared,
        };
    }
    let weights = weights.iter().any(|&weight| weight != 1.0).then_some(weights);
    Ok(Table { lines, weights, ..Table::new(columns)? })
}

fn parse_attribute(statement: &str, line: usize) -> Result<(String, Attribute)> {
    let rest = strip_keyword(statement, "@attribute")
        .ok_or_else(|| create_line_error(line, "is not an @attribute declaration"))?;
    let (name, type_name) = take_value(rest, &[' ', '\t', '{']);
    let has_type = |keyword| strip_keyword(type_name, keyword).is_some();
    let attribute = if let Some(list) = type_name.strip_prefix('{') {
        // Values with spaces should be quoted, but often are not.
        let separators = if list.contains(',') { &SEPARATORS[..1] } else { &SEPARATORS[..] };
        let values: Vec<String> = take_values(list, separators).0.into_iter().flatten().collect();
        Attribute::Nominal(
            values.first().cloned().unwrap_or_default(),
            values.into_iter().collect(),
        )
    } else if let Some(rest) = strip_keyword(type_name, "date") {
        let pattern = take_value(rest, &['%']).0.filter(|pattern| !pattern.is_empty());
        let convert_pattern = |pattern: String| {
            let problem = format!("has the date format {pattern:?}, which is not supported");
            convert_date_pattern(&pattern).ok_or_else(|| create_line_error(line, &problem))
        };
        Attribute::Date(pattern.map(convert_pattern).transpose()?)
    } else if has_type("numeric") || has_type("real") || has_type("integer") {
        Attribute::Numeric
    } else if has_type("string") {
        Attribute::Text
    } else {
        let problem = format!("declares the type {type_name:?}, which is not supported");
        return Err(create_line_error(line, &problem));
    };
    Ok((name.unwrap_or_default(), attribute))
}

impl Attribute {
    /// Appends `value` to `column`, or fails with a description of the expected value.
    fn push_value(
        &self,
        column: &mut Column,
        value: Option<&str>,
    ) -> std::result::Result<(), &'static str> {
        match (self, value) {
            (_, None) => column.push(Cell::Missing),
            (Self::Numeric, Some(value)) => {
                column.push(Cell::Number(value.parse().map_err(|_| "number")?));
            }
            (Self::Nominal(_, values), Some(value)) if !values.contains(value) => {
                return Err("declared value");
            }
            (Self::Nominal(..) | Self::Text, Some(value)) => column.push(Cell::Text(value)),
            // A sparse row omits a date that is 0.
            (Self::Date(_), Some("0")) => column.push(Cell::Date(0.0)),
            (Self::Date(format), Some(value)) => {
                let timestamp = parse_date(format.as_deref(), value);
                column.push_timestamp(timestamp.ok_or("date in the declared format")?);
            }
        }
        Ok(())
    }
}

fn parse_date(format: Option<&str>, value: &str) -> Option<Timestamp> {
    let Some(format) = format else { return date::parse_timestamp(value)[0] };
    // Java's `X` patterns write a zero offset as `Z`, which `strptime` does not accept.
    let zero_offset = if format.contains("%:::z") { "+00" } else { "+0000" };
    let parts = strtime::parse(format, value)
        .or_else(|_| strtime::parse(format, value.replace('Z', zero_offset)));
    date::convert_parsed_date(parts.ok()?)
}

/// Translates a pattern of Java's `SimpleDateFormat`, such as `yyyy-MM-dd'T'HH:mm`.
fn convert_date_pattern(pattern: &str) -> Option<String> {
    let mut format = String::new();
    for (index, segment) in pattern.replace('%', "%%").split('\'').enumerate() {
        for run in Vec::from_iter(segment.chars()).chunk_by(|a, b| a == b) {
            let is_quoted = index % 2 == 1;
            if is_quoted || !run[0].is_ascii_alphabetic() {
                format.extend(run);
                continue;
            }
            format.push_str(match (run[0], run.len()) {
                ('y', 2) => "%y",
                ('y', _) => "%Y",
                ('M', 1 | 2) => "%m",
                ('M', 3) => "%b",
                ('M', _) => "%B",
                ('d', _) => "%d",
                ('D', _) => "%j",
                ('E', ..=3) => "%a",
                ('E', _) => "%A",
                ('H', _) => "%H",
                ('h', _) => "%I",
                ('a', _) => "%p",
                ('m', _) => "%M",
                ('s', _) => "%S",
                ('S', _) => "%f",
                ('Z', _) | ('X', 2) => "%z",
                ('X', _) => "%:::z",
                _ => return None,
            });
        }
    }
    Some(format)
}

/// A row's values, and the text after them.
fn parse_dense_row(row: &str, width: usize) -> (Vec<Value>, &str) {
    // Weka rejects a row with unquoted spaces or empty values, although its commas are unambiguous.
    Some(take_values(row, &SEPARATORS[..1]))
        .filter(|(values, _)| values.len() == width)
        .unwrap_or_else(|| take_values(row, &SEPARATORS))
}

fn parse_sparse_row<'a>(
    entries: &'a str,
    attributes: &[Attribute],
) -> Option<(Vec<Value>, &'a str)> {
    let get_default = |attribute: &Attribute| match attribute {
        Attribute::Nominal(first, _) => Some(first.clone()),
        _ => Some("0".into()),
    };
    let mut row: Vec<Value> = attributes.iter().map(get_default).collect();
    let (entries, rest) = take_values(entries, &SEPARATORS);
    for entry in entries.chunks(2) {
        let [Some(index), value] = entry else { return None };
        row.get_mut(index.parse::<usize>().ok()?)?.clone_from(value);
    }
    Some((row, rest.strip_prefix('}')?))
}

/// The weight in braces after a row's values, which is 1 if there is none.
fn parse_weight(rest: &str) -> Option<f64> {
    match rest.trim_start_matches(SEPARATORS).strip_prefix('{') {
        Some(weight) => weight.split_once('}')?.0.trim().parse().ok(),
        None => Some(1.0),
    }
}

/// The values up to a brace or a comment, and the text from there on.
fn take_values<'a>(mut rest: &'a str, separators: &[char]) -> (Vec<Value>, &'a str) {
    const TERMINATORS: [char; 3] = ['%', '{', '}'];
    let (delimiters, mut values) = ([separators, &TERMINATORS].concat(), Vec::new());
    rest = rest.trim_start();
    while !rest.is_empty() && !rest.starts_with(TERMINATORS) {
        let (value, after) = take_value(rest, &delimiters);
        values.push(value);
        rest = after.strip_prefix(',').unwrap_or(after).trim_start();
    }
    (values, rest)
}

/// A value in either kind of quotes, or up to one of `delimiters`, and the text after it.
fn take_value<'a>(text: &'a str, delimiters: &[char]) -> (Value, &'a str) {
    let mut chars = text.chars();
    let Some(quote) = chars.next().filter(|first| ['\'', '"'].contains(first)) else {
        let (value, rest) = text.split_at(text.find(delimiters).unwrap_or(text.len()));
        let value = Some(value.trim_end()).filter(|value| !["?", ""].contains(value));
        return (value.map(String::from), rest.trim_start());
    };
    let mut value = String::new();
    while let Some(next) = chars.next().filter(|&next| next != quote) {
        value.extend(match next {
            '\\' => chars.next().map(|escaped| match escaped {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            }),
            _ => Some(next),
        });
    }
    (Some(value), chars.as_str().trim_start())
}
