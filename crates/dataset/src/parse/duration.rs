//! Parsing durations into seconds.

use jiff::{Span, SpanTotal, Unit};

use super::date::SECONDS_PER_DAY;

/// The seconds in a duration such as `2 days 01:30:00`, `25:30:00` or `PT90S`.
///
/// Python, pandas and PostgreSQL sign the days and the time separately: `-1 day, 23:59:00` and
/// `-1 days +23:59:00` are both -60 seconds.
pub(crate) fn parse_seconds(text: &str) -> Option<f64> {
    let parse_components = || {
        let (days, rest) = text.split_once(" day")?;
        let days = days.parse::<i32>().ok().filter(|_| days != "-0")?;
        let time = rest.strip_prefix('s').unwrap_or(rest).trim_start_matches([',', ' ']);
        let is_clock_time = time.ends_with(|c: char| c.is_ascii_digit());
        Some(f64::from(days) * SECONDS_PER_DAY + parse_span(time).filter(|_| is_clock_time)?)
    };
    parse_components().or_else(|| parse_span(text))
}

/// The seconds in a duration whose sign applies to all its components.
pub(crate) fn parse_span(text: &str) -> Option<f64> {
    let is_duration = text.contains(':') || text.starts_with("PT");
    let span: Span = is_duration.then_some(text)?.parse().ok()?;
    span.total(SpanTotal::from(Unit::Second).days_are_24_hours()).ok()
}
