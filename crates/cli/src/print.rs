//! Results go to standard output, and notes to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use neurosize_common::truncate_middle;
use neurosize_dataset::{Feature, Target};

/// The width of the topics in front of [`write_facts`].
const TOPIC_WIDTH: usize = 10;

/// In a list, a name is truncated to this many characters.
const MAX_NAME_LENGTH: usize = 32;

/// In a table, a cell is truncated to this many.
const MAX_CELL_LENGTH: usize = 40;

/// Runs `write` on standard output. A closed pipe is not an error.
pub(crate) fn write_stdout(
    write: impl FnOnce(&mut BufWriter<io::StdoutLock>) -> io::Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub(crate) fn write_stderr(kind: &str, message: &str) {
    let _ignored_error = writeln!(io::stderr(), "{kind}: {}", sanitize_text(message));
}

/// Replaces control characters, so that the user's text cannot inject terminal escapes.
fn sanitize_text(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

pub(crate) fn write_line(text: impl AsRef<str>) -> Result<()> {
    write_stdout(|out| writeln!(out, "{}", sanitize_text(text.as_ref())))
}

pub(crate) fn write_json(value: &impl serde::Serialize) -> Result<()> {
    write_stdout(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// Notes, on standard error. In a terminal they line up with the [`write_facts`] around them.
pub(crate) fn write_notes(notes: &[impl Display]) {
    for note in notes.iter().map(ToString::to_string) {
        if io::stderr().is_terminal() {
            let line = wrap_fact(&sanitize_text(&format_fact("Note", &note)));
            let _ignored_error = writeln!(io::stderr(), "{line}");
        } else {
            write_stderr("note", &note);
        }
    }
}

/// Sentences beside their topics. They are wrapped for a terminal, and stay one line each in a pipe.
pub(crate) fn write_facts(lines: impl IntoIterator<Item = (&'static str, String)>) -> Result<()> {
    let is_terminal = io::stdout().is_terminal();
    let mut lines = lines.into_iter().map(|(topic, sentences)| format_fact(topic, &sentences));
    lines.try_for_each(|line| write_line(if is_terminal { wrap_fact(&line) } else { line }))
}

fn wrap_fact(fact: &str) -> String {
    let indent = " ".repeat(TOPIC_WIDTH);
    let wrapping = textwrap::Options::with_termwidth()
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(fact, wrapping)
}

/// One of [`write_facts`], not wrapped.
pub(crate) fn format_fact(topic: &str, sentences: &str) -> String {
    format!("{topic:TOPIC_WIDTH$}{sentences}")
}

/// A table under its caption, with all but the first column right-aligned.
pub(crate) fn write_table(
    caption: &str,
    header: impl IntoIterator<Item: ToString>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Result<()> {
    let cut =
        |row: Vec<String>| row.into_iter().map(|cell| truncate_middle(&cell, MAX_CELL_LENGTH));
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header.into_iter().map(|cell| cell.to_string()))
        .add_rows(rows.into_iter().map(cut));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0)).set_cell_alignment(if index == 0 {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    write_line(format!("\n{caption}\n{}", table.trim_fmt()))
}

/// A statistic to `decimals` places, or a dash where it is undefined.
pub(crate) fn format_optional(value: Option<f64>, decimals: usize) -> String {
    value.map_or("-".into(), |value| format!("{value:.decimals$}"))
}

/// The first lines of output: a summary of the table. With `json`, only the notes.
pub(crate) fn write_table_summary(
    rows: usize,
    features: &[Feature],
    target: Option<&Target>,
    notes: &[String],
    json: bool,
) -> Result<()> {
    if json {
        write_notes(notes);
        return Ok(());
    }
    let inputs: usize = features.iter().map(Feature::width).sum();
    let encoded =
        if inputs == features.len() { String::new() } else { format!(", as {inputs} inputs") };
    let names: Vec<&str> = features.iter().map(|feature| feature.name.as_str()).collect();
    let mut lines = vec![
        ("Rows", rows.to_string()),
        ("Features", format!("{} ({}){encoded}", features.len(), format_name_list(&names))),
    ];
    if let Some(target) = target {
        let task = match target {
            Target::Classification { classes, .. } => {
                format!("classification, {} classes ({})", classes.len(), format_name_list(classes))
            }
            Target::Regression { .. } => "regression".into(),
        };
        lines.extend([("Target", format_name_list(target.columns())), ("Task", task)]);
    }
    write_facts(lines.into_iter().chain(notes.iter().map(|note| ("Note", note.clone()))))
}

/// A list of names, without its middle if it is long.
pub(crate) fn format_name_list(names: &[impl AsRef<str>]) -> String {
    let names =
        Vec::from_iter(names.iter().map(|name| truncate_middle(name.as_ref(), MAX_NAME_LENGTH)));
    match &names[..] {
        [first @ .., last] if names.len() > 10 => format!("{}, …, {last}", first[..5].join(", ")),
        all => all.join(", "),
    }
}
