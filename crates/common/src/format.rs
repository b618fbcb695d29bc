//! Formatting counts and names for messages.

/// `count` and `noun`, which is plural unless `count` is 1: "1 row" or "2 rows".
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Truncates `name` to `max_length` characters with an ellipsis in the middle, because long names
/// often differ at the end.
pub fn truncate_middle(name: &str, max_length: usize) -> String {
    let characters = Vec::from_iter(name.chars());
    if characters.len() <= max_length {
        return name.into();
    }
    let (head_length, tail_length) = (max_length / 2, max_length.saturating_sub(1) / 2);
    characters[..head_length]
        .iter()
        .chain(&['…'])
        .chain(&characters[characters.len() - tail_length..])
        .collect()
}
