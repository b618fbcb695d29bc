//! Parsing and formatting dates and times, as days since 1970-01-01.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::{self, BrokenDownTime};

pub(crate) const SECONDS_PER_DAY: f64 = 86_400.0;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// `%Y` also accepts the 24 of 01/02/24, which `%y` must parse instead.
const MIN_YEAR: i16 = 1000;

const UNAMBIGUOUS_FORMATS: [&str; 14] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d%b%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d %b %y",
];
const DAY_FIRST_FORMATS: [&str; 5] = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y"];
const MONTH_FIRST_FORMATS: [&str; 4] = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"];
/// A month without a day is parsed as its first day.
const MONTH_FORMATS: [&str; 5] = ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y"];
const TIME_FORMATS: [&str; 4] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
/// ISO 8601's basic format, as in 20141013T093000.
const BASIC_TIME_FORMATS: [&str; 2] = ["%H%M%S%.f", "%H%M"];

/// A date and time, in days since 1970-01-01.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Timestamp {
    /// In UTC if the source has an offset, and otherwise as written.
    pub(crate) days: f64,
    /// The local time, if the source has an offset.
    pub(crate) local_days: Option<f64>,
}

impl Timestamp {
    fn new(date: Date, (seconds, offset): (f64, Option<i32>)) -> Self {
        let days = to_epoch_days(date, seconds - f64::from(offset.unwrap_or(0)));
        Self { days, local_days: offset.map(|_| to_epoch_days(date, seconds)) }
    }

    /// The UTC offset in seconds, if the source has one.
    pub(crate) fn utc_offset(self) -> Option<i32> {
        self.local_days.map(|local| ((local - self.days) * SECONDS_PER_DAY).round() as i32)
    }
}

/// The timestamp with the day first, and with the month first. A time alone is on 1970-01-01.
pub(crate) fn parse_timestamp(text: &str) -> [Option<Timestamp>; 2] {
    if !(4..=40).contains(&text.len()) || !text.contains(|c: char| c.is_ascii_digit()) {
        return [None; 2];
    }
    let parse_basic = || {
        let (date, time) = text.split_once('T').filter(|(date, _)| date.len() == 8)?;
        let date = Date::strptime("%Y%m%d", date).ok()?;
        let time = parse_time_of_day(time, &BASIC_TIME_FORMATS)
            .or_else(|| parse_time_of_day(time, &TIME_FORMATS))?;
        Some(Timestamp::new(date, time))
    };
    let parse_month = || {
        let parse_first_day =
            |format| Date::strptime(format!("%d|{format}"), format!("1|{text}")).ok();
        let date = MONTH_FORMATS
            .iter()
            .filter_map(parse_first_day)
            .find(|date| date.year() >= MIN_YEAR)?;
        Some(Timestamp::new(date, (0.0, None)))
    };
    if let Some(timestamp) = parse_date_time(text, &UNAMBIGUOUS_FORMATS) {
        return [Some(timestamp); 2];
    }
    match [parse_date_time(text, &DAY_FIRST_FORMATS), parse_date_time(text, &MONTH_FIRST_FORMATS)] {
        [None, None] => {
            let parse_time =
                || Some(Timestamp::new(EPOCH.date(), parse_time_of_day(text, &TIME_FORMATS)?));
            [parse_basic().or_else(parse_time).or_else(parse_month); 2]
        }
        ordered => ordered,
    }
}

/// Whether the text is a date in either order of day and month.
pub(crate) fn is_date(text: &str) -> bool {
    parse_timestamp(text) != [None; 2]
}

/// A date in one of `formats`, with any time after it.
fn parse_date_time(text: &str, formats: &[&str]) -> Option<Timestamp> {
    formats.iter().find_map(|format| {
        let (parsed, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
        let is_iso = text.len() >= 10 && format.starts_with("%Y-") && text.find('-') == Some(4);
        let date = parsed.to_date().ok().filter(|date| date.year() >= MIN_YEAR || is_iso)?;
        let time = match text.get(length..)? {
            "" => (0.0, None),
            rest => {
                parse_time_of_day(rest.strip_prefix(['T', ' ', ','])?.trim_start(), &TIME_FORMATS)?
            }
        };
        Some(Timestamp::new(date, time))
    })
}

/// Seconds since midnight, and the UTC offset in seconds if the text has one.
fn parse_time_of_day(text: &str, formats: &[&str]) -> Option<(f64, Option<i32>)> {
    let unsuffixed = text.trim_end_matches(" UTC").trim_end_matches(" GMT").trim_end_matches('Z');
    let (time, offset) =
        unsuffixed.split_at(unsuffixed.find(['+', '-']).unwrap_or(unsuffixed.len()));
    let offset = match offset {
        "" => (unsuffixed.len() < text.len()).then_some(0),
        _ => {
            let parsed =
                ["%:::z", "%z"].iter().find_map(|format| strtime::parse(format, offset).ok())?;
            Some(parsed.offset()?.seconds())
        }
    };
    let has_meridiem = time.ends_with(['M', 'm']);
    let mut formats = formats.iter().filter(|format| format.ends_with("%p") == has_meridiem);
    let time = formats.find_map(|format| Time::strptime(format, time.trim_end()).ok())?;
    Some((time.duration_since(Time::MIN).as_secs_f64(), offset))
}

/// The timestamp of a date that was parsed by its declared format, which may omit components.
#[cfg(feature = "text")]
pub(crate) fn convert_parsed_date(mut parts: BrokenDownTime) -> Option<Timestamp> {
    parts.set_year(parts.year().or(Some(EPOCH.year()))).ok()?;
    if parts.day_of_year().is_none() {
        parts.set_month(parts.month().or(Some(1))).ok()?;
        parts.set_day(parts.day().or(Some(1))).ok()?;
    }
    let time = parts.to_time().ok()?.duration_since(Time::MIN).as_secs_f64();
    let offset = parts.offset().map(|offset| offset.seconds());
    Some(Timestamp::new(parts.to_date().ok()?, (time, offset)))
}

/// The days since 1970-01-01 at `seconds` after midnight on `date`.
pub(crate) fn to_epoch_days(date: Date, seconds: f64) -> f64 {
    (DateTime::from(date).duration_since(EPOCH).as_secs_f64() + seconds) / SECONDS_PER_DAY
}

/// The date in ISO 8601, to the millisecond, and without a time if it is midnight.
pub(crate) fn format_date(days: f64) -> String {
    let elapsed = SignedDuration::from_millis((days * SECONDS_PER_DAY * 1e3).round() as i64);
    match EPOCH.checked_add(elapsed) {
        Ok(date_time) if date_time.time() == Time::MIN => date_time.date().to_string(),
        Ok(date_time) => date_time.to_string(),
        Err(_) => days.to_string(),
    }
}
