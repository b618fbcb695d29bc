//! Normalising the text of a cell, and recognising markers for a missing value.

use unicode_normalization::UnicodeNormalization;

pub(crate) fn trim(cell: &str) -> &str {
    cell.trim_matches(|character: char| character.is_whitespace() || character.is_control())
}

/// The text without a final full stop and in one Unicode form, neither of which changes a label.
pub(crate) fn normalise(text: &str) -> String {
    let text = trim(text);
    let text =
        text.strip_suffix('.').filter(|rest| rest.ends_with(char::is_alphabetic)).unwrap_or(text);
    if text.is_ascii() {
        return text.into();
    }
    text.chars().map(to_ascii_form).nfc().collect()
}

/// As [`normalise`], in lower case.
pub(crate) fn fold_case(text: &str) -> String {
    normalise(text).to_lowercase()
}

/// The ASCII form of a full-width character, a wide or no-break space, or a minus sign.
pub(crate) fn to_ascii_form(character: char) -> char {
    const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;
    match character {
        '！'..='～' => char::from_u32(character as u32 - FULL_WIDTH_OFFSET).unwrap_or(character),
        '−' | '–' => '-',
        _ if !character.is_ascii() && character.is_whitespace() => ' ',
        _ => character,
    }
}

/// How certainly a text marks a missing value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MissingMarker {
    /// It has no other meaning, such as `?` and `N/A`.
    Certain,
    /// Programs write it for a missing value, but it can be a label: `NA` is also North America.
    Likely,
    /// It is missing among numbers or dates, and a label among words, such as `-` and `none`.
    NumericOnly,
}

pub(crate) fn classify_missing_marker(text: &str) -> Option<MissingMarker> {
    const CERTAIN: [&str; 6] = ["", "?", "n/a", "#n/a", "<na>", "\\N"];
    /// "Na" is sodium, and "Nan" and "Nat" are names.
    const LIKELY: [&str; 9] = ["NA", "na", "NaN", "nan", "NAN", "NaT", "null", "Null", "NULL"];
    const NUMERIC_ONLY: [&str; 14] = [
        "-", "--", "–", "—", ".", "..", "none", "nil", "missing", "n.a.", "#name?", "na", "nan",
        "null",
    ];
    let is_listed =
        |markers: &[&str]| markers.iter().any(|marker| text.eq_ignore_ascii_case(marker));
    let is_spreadsheet_error = text.starts_with('#') && text.ends_with('!');
    if is_listed(&CERTAIN) {
        Some(MissingMarker::Certain)
    } else if LIKELY.contains(&text) {
        Some(MissingMarker::Likely)
    } else {
        (is_listed(&NUMERIC_ONLY) || is_spreadsheet_error).then_some(MissingMarker::NumericOnly)
    }
}

/// `true` or `false`, in any letter case.
pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .into_iter()
        .find_map(|(word, boolean)| text.eq_ignore_ascii_case(word).then_some(boolean))
}
