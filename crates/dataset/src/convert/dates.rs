//! Converting a column to dates, with one order of day and month, in local time.

use jiff::tz::Offset;
use rayon::prelude::*;

use super::converter::Converter;
use crate::error::{Error, Result};
use crate::parse::date::{self, Timestamp};
use crate::table::Cell;
use crate::{Column, DateOrder, Notation, Note};

/// The change of a UTC offset that daylight saving time can explain, in seconds.
const MAX_DST_SHIFT: i32 = 3600;

/// A column of dates.
pub(crate) struct Dates {
    /// Days since 1970-01-01. NaN is missing.
    pub(crate) days: Vec<f64>,
    /// The order of day and month, if it mattered.
    pub(crate) order: Option<DateOrder>,
    pub(crate) notation: Notation,
    pub(crate) note: Option<Note>,
}

impl Converter<'_> {
    /// Reads a column as dates. `default_order` applies if the column fits both orders, and
    /// `saved` is the column's notation in training.
    pub(crate) fn read_dates(
        &self,
        index: usize,
        default_order: Option<DateOrder>,
        saved: Option<&Notation>,
    ) -> Result<Dates> {
        let column = self.table.get_usable_column(index)?;
        let (timestamps, order) = self.parse_timestamps(column, default_order)?;
        let iter_offsets = || timestamps.iter().filter_map(|timestamp| timestamp.utc_offset());
        let utc_offset_range = iter_offsets().min().zip(iter_offsets().max()).map(Into::into);
        let note = match saved.and_then(|saved| saved.utc_offset_range) {
            Some(trained_range) => self.check_offsets(column, &timestamps, trained_range)?,
            None => None,
        };
        let uses_local_time = self.get_revision() > 0;
        let to_days = |timestamp: &Timestamp| {
            timestamp.local_days.filter(|_| uses_local_time).unwrap_or(timestamp.days)
        };
        let notation = Notation { utc_offset_range, ..Notation::default() };
        Ok(Dates { days: timestamps.iter().map(to_days).collect(), order, notation, note })
    }

    fn parse_timestamps(
        &self,
        column: &Column,
        default_order: Option<DateOrder>,
    ) -> Result<(Vec<Timestamp>, Option<DateOrder>)> {
        let (first_rows, codes) = column.factorize(usize::MAX).unwrap_or_default();
        let parse_row = |&row: &usize| match column.cell(row) {
            cell if self.is_missing(cell) => {
                [Some(Timestamp { days: f64::NAN, local_days: None }); 2]
            }
            Cell::Date(days) => [Some(Timestamp { days, local_days: None }); 2],
            Cell::Text(text) => date::parse_timestamp(text),
            _ => [None; 2],
        };
        let parsed: Vec<_> = first_rows.par_iter().with_min_len(4096).map(parse_row).collect();
        let failure_counts =
            [0, 1].map(|order| parsed.iter().filter(|pair| pair[order].is_none()).count());
        let to_bits = |timestamp: Timestamp| timestamp.days.to_bits();
        let differing = parsed.iter().position(|[a, b]| a.map(to_bits) != b.map(to_bits));
        let order = match (differing, failure_counts) {
            (None, _) => None,
            _ if self.table.dates.is_some() => self.table.dates,
            (Some(_), [0, 0]) if default_order.is_some() => default_order,
            (Some(code), [0, 0]) => {
                let (location, column, value) = self.table.describe_cell(column, first_rows[code]);
                return Err(Error::AmbiguousDate { location, column, value });
            }
            (_, [day_first_count, month_first_count]) if month_first_count < day_first_count => {
                Some(DateOrder::MonthFirst)
            }
            _ => Some(DateOrder::DayFirst),
        };
        let get_timestamp = |(row, &code): (usize, &usize)| match parsed[code]
            [usize::from(order == Some(DateOrder::MonthFirst))]
        {
            Some(timestamp) if timestamp.days.is_nan() => Ok(timestamp),
            Some(Timestamp { days, local_days }) => {
                Ok(Timestamp { days, local_days: local_days.or(column.get_local_days(row)) })
            }
            None => {
                let (location, column, value) = self.table.describe_cell(column, row);
                Err(Error::InvalidCell { location, column, value, expected: "date" })
            }
        };
        Ok((codes.iter().enumerate().map(get_timestamp).collect::<Result<_>>()?, order))
    }

    /// Compares the UTC offsets with the range in training. Local times of another time zone, such
    /// as the same instants exported in UTC, would shift every daily cycle.
    fn check_offsets(
        &self,
        column: &Column,
        timestamps: &[Timestamp],
        [min, max]: [i32; 2],
    ) -> Result<Option<Note>> {
        let find_outside = |margin: i32| {
            let allowed = min.saturating_sub(margin)..=max.saturating_add(margin);
            timestamps.iter().enumerate().find_map(|(row, timestamp)| {
                let offset = timestamp.utc_offset().filter(|offset| !allowed.contains(offset))?;
                Some((row, format_offset(offset)))
            })
        };
        let mut trained = format_offset(min);
        if min != max {
            trained = format!("{trained} to {}", format_offset(max));
        }
        let column = column.name.clone();
        if let Some((row, offset)) = find_outside(MAX_DST_SHIFT) {
            let location = self.table.format_location(row);
            return Err(Error::TimeZoneConflict { location, column, offset, trained });
        }
        Ok(find_outside(0).map(|(_, offset)| Note::UnseenUtcOffset { column, offset, trained }))
    }
}

fn format_offset(seconds: i32) -> String {
    Offset::from_seconds(seconds)
        .map_or_else(|_| format!("{seconds} s"), |offset| offset.to_string())
}
