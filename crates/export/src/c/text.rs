//! Formatting names, numbers and tables in C.

use std::collections::HashSet;

use ndarray::Array2;

/// C99 guarantees 63 significant characters in a macro's name. This leaves room for the prefix and
/// a suffix.
const MAX_NAME_LENGTH: usize = 40;

/// Tables are wrapped at this many columns.
const LINE_WIDTH: usize = 100;

/// The ASCII letters and digits of `name`, with one `_` for each run of anything else.
fn build_identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut joined = Vec::from_iter(words).join("_");
    joined.truncate(MAX_NAME_LENGTH);
    joined.trim_end_matches('_').into()
}

/// The prefix of a header's names, in lower case. A `name` that is not ASCII loses
/// characters, so it gets a checksum.
pub(super) fn build_prefix(name: &str) -> String {
    let prefix = match build_identifier(name).to_ascii_lowercase() {
        name if name.starts_with(|c: char| c.is_ascii_alphabetic()) => name,
        name => build_identifier(&format!("net_{name}")),
    };
    if name.is_ascii() { prefix } else { format!("{prefix}_{:08x}", compute_checksum(name)) }
}

/// The 32-bit FNV-1a hash, which is the same in every release.
pub(super) fn compute_checksum(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// A different macro for each of `names`. A duplicate, or a name without ASCII, gets its index.
pub(super) fn build_macro_names(macro_prefix: &str, names: &[String]) -> Vec<String> {
    let mut used_names = HashSet::from([macro_prefix.to_owned()]);
    let build_unique_name = |(index, name): (usize, &String)| {
        let mut name = format!("{macro_prefix}_{}", build_identifier(name).to_ascii_uppercase());
        name.truncate(name.trim_end_matches('_').len());
        while !used_names.insert(name.clone()) {
            name = format!("{name}_{index}");
        }
        name
    };
    names.iter().enumerate().map(build_unique_name).collect()
}

/// A user's `text` in double quotes, unable to end a comment or a line, to form a trigraph, or to
/// reorder what an editor shows.
pub(super) fn quote_text(text: &str) -> String {
    let mut escaped = String::from('"');
    for c in text.chars() {
        if matches!(
            (escaped.chars().next_back(), c),
            (Some('*'), '/') | (Some('/'), '*') | (Some('?'), '?')
        ) {
            escaped.push(' ');
        }
        escaped.push(match c {
            '"' => '\'',
            ' '..='~' | '°' | '€' | '£' => c,
            _ if c.is_alphanumeric() => c,
            _ => '_',
        });
    }
    escaped + "\""
}

/// Gives the words of `code` that start with `net_` or `NET_` another `prefix`. What is
/// [quoted](quote_text) stays as it is.
pub(super) fn replace_prefix(code: &str, prefix: &str) -> String {
    let (upper, mut is_quoted, mut renamed) = (prefix.to_ascii_uppercase(), false, String::new());
    for word in code.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        match word.get(..4) {
            Some("net_") if !is_quoted => renamed.extend([prefix, &word[3..]]),
            Some("NET_") if !is_quoted => renamed.extend([&upper, &word[3..]]),
            _ => renamed.push_str(word),
        }
        is_quoted ^= word.ends_with('"');
    }
    renamed
}

/// A `double` literal, or a `float` one. Each is the shortest that reads back exactly.
pub(super) fn format_real(value: f64, is_f64: bool) -> String {
    match value as f32 {
        _ if is_f64 => format!("{value:?}"),
        // Compilers warn of literals that underflow.
        single if single.abs() < f32::MIN_POSITIVE => "0.0f".into(),
        single => format!("{:?}f", single.clamp(f32::MIN, f32::MAX)),
    }
}

/// The C that reads the constant `expression` of this `c_type`, also from an AVR's flash.
pub(super) fn format_read(c_type: &str, expression: &str) -> String {
    match c_type {
        "float" => format!("NET_READ_FLOAT({expression})"),
        "double" | "int64_t" => format!("NET_READ_WIDE({c_type}, {expression})"),
        _ => format!("NET_READ({c_type}, {expression})"),
    }
}

/// The cells of one row of an array, and its comment if that is not empty.
pub(super) type ArrayRow = (Vec<String>, String);

/// An array's initializer, with each of its `rows` on lines of its own.
pub(super) fn format_initializer(rows: impl IntoIterator<Item = ArrayRow>) -> String {
    let mut lines = vec![String::from("{")];
    for (cells, comment) in rows {
        let mut line = String::from("   ");
        for cell in cells {
            if line.len() + cell.len() + 2 > LINE_WIDTH {
                lines.push(std::mem::replace(&mut line, "       ".into()));
            }
            line.extend([" ", &cell, ","]);
        }
        lines.push(if comment.is_empty() { line } else { format!("{line} /* {comment} */") });
    }
    lines.join("\n") + "\n}"
}

/// The definition of a constant array in flash.
pub(super) fn format_array(declaration: &str, rows: impl IntoIterator<Item = ArrayRow>) -> String {
    format!("static const {declaration} NET_FLASH = {};", format_initializer(rows))
}

/// As [`format_array`], for `cells` without comments.
pub(super) fn format_list(declaration: &str, cells: impl IntoIterator<Item = String>) -> String {
    format_array(declaration, [(cells.into_iter().collect(), String::new())])
}

/// A row that is one inner array of `values`.
pub(super) fn format_real_row(values: &[f64], is_f64: bool, comment: &str) -> ArrayRow {
    let cells = Vec::from_iter(values.iter().map(|&value| format_real(value, is_f64)));
    (vec![format!("{{{}}}", cells.join(", "))], comment.into())
}

/// A row for each neuron of a `layer`.
pub(super) fn format_neurons<T>(layer: &Array2<T>, format: impl Fn(&T) -> String) -> Vec<ArrayRow> {
    layer.outer_iter().map(|row| (row.iter().map(&format).collect(), String::new())).collect()
}
