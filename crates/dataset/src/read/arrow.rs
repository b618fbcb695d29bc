//! Converting Arrow arrays to cells.

use arrow_array::cast::AsArray;
use arrow_array::types::{self, ArrowPrimitiveType};
use arrow_array::{Array, ArrayAccessor, downcast_integer_array, downcast_temporal_array};
use arrow_schema::{DataType, TimeUnit};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;

use crate::error::Unusable;
use crate::parse::date::{SECONDS_PER_DAY, Timestamp};
use crate::table::{Cell, DeclaredType};
use crate::{ClassType, Column, MAX_EXACT_INTEGER};

/// Gets the value in a row of an array that has been downcast once for all its rows.
type Getter<'a, T> = Box<dyn Fn(usize) -> T + 'a>;

/// Appends `array` to `column`, and sets the column's type. Fails on an unknown time zone.
pub(super) fn append_array(column: &mut Column, array: &dyn Array) -> Result<(), jiff::Error> {
    let nulls = array.nulls();
    let is_valid = |row: usize| nulls.is_none_or(|nulls| nulls.is_valid(row));
    let rows = (0..array.len()).map(|row| is_valid(row).then_some(row));
    let Some(dictionary) = array.as_any_dictionary_opt() else {
        return append_rows(column, array, &Vec::from_iter(rows));
    };
    column.declared = DeclaredType::Categorical;
    let values = dictionary.values();
    let get_key = build_integer_getter(dictionary.keys()).expect("dictionary keys are integers");
    let (value_count, value_nulls) = (values.len(), values.nulls());
    let is_valid_key =
        |&key: &usize| key < value_count && value_nulls.is_none_or(|nulls| nulls.is_valid(key));
    let keys = rows.map(|row| Some(get_key(row?) as usize).filter(is_valid_key));
    append_rows(column, values, &Vec::from_iter(keys))
}

/// Appends these `rows` of `array` to `column`, with a missing value for each `None`.
fn append_rows(
    column: &mut Column,
    array: &dyn Array,
    rows: &[Option<usize>],
) -> Result<(), jiff::Error> {
    let data_type = array.data_type();
    column.class_type = match data_type {
        DataType::Boolean => Some(ClassType::Boolean),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Some(ClassType::Text),
        _ if data_type.is_integer() => Some(ClassType::Integer),
        _ => data_type.is_floating().then_some(ClassType::Float),
    };
    column.is_float32 = *data_type == DataType::Float32;
    if let DataType::Duration(unit) = data_type {
        column.set_ticks_per_second(get_ticks_per_second(*unit) as f64);
    }

    if let DataType::Timestamp(unit, Some(zone)) = data_type
        && let Some(get_ticks) = build_tick_getter(array)
    {
        let zone = DateTimeParser::new().parse_time_zone(&**zone)?;
        for row in rows {
            match row.map(&get_ticks) {
                Some(ticks) => column.push_timestamp(to_zoned_timestamp(ticks, *unit, &zone)),
                None => column.push(Cell::Missing),
            }
        }
    } else if let Some(get_integer) = build_integer_getter(array) {
        for row in rows {
            match row.map(&get_integer) {
                // An id keeps all its digits.
                Some(integer) if integer.unsigned_abs() > MAX_EXACT_INTEGER.into() => {
                    column.push(Cell::Text(&integer.to_string()));
                }
                Some(integer) => column.push(Cell::Number(integer as i64 as f64)),
                None => column.push(Cell::Missing),
            }
        }
    } else {
        let get_cell = build_cell_getter(array).unwrap_or_else(|| Box::new(|_| None));
        for row in rows {
            let cell = row.map_or(Some(Cell::Missing), &get_cell);
            if cell.is_none() {
                column.declared = DeclaredType::Unusable(Unusable::Nested);
            }
            column.push(cell.unwrap_or(Cell::Missing));
        }
    }
    Ok(())
}

fn build_integer_getter(array: &dyn Array) -> Option<Getter<'_, i128>> {
    downcast_integer_array!(array => Some(Box::new(|row| array.value(row).into())), _ => None)
}

#[allow(clippy::useless_conversion, reason = "some of the types have 32 bits")]
fn build_tick_getter(array: &dyn Array) -> Option<Getter<'_, i64>> {
    downcast_temporal_array!(array => Some(Box::new(|row| array.value(row).into())), _ => None)
}

/// The getter for any supported type but integers. It returns `None` for a value that no cell can
/// hold, such as binary data that is not UTF-8.
fn build_cell_getter<'a>(array: &'a dyn Array) -> Option<Getter<'a, Option<Cell<'a>>>> {
    fn map_array<'a, A: ArrayAccessor + 'a>(
        array: A,
        to_cell: impl Fn(A::Item) -> Option<Cell<'a>> + 'a,
    ) -> Getter<'a, Option<Cell<'a>>> {
        Box::new(move |row| to_cell(array.value(row)))
    }
    fn map_primitive<'a, T: ArrowPrimitiveType>(
        array: &'a dyn Array,
        to_cell: impl Fn(T::Native) -> Cell<'a> + 'a,
    ) -> Getter<'a, Option<Cell<'a>>> {
        map_array(array.as_primitive::<T>(), move |value| Some(to_cell(value)))
    }
    let map_dates = |unit: TimeUnit| -> Option<Getter<Option<Cell>>> {
        let get_ticks = build_tick_getter(array)?;
        Some(Box::new(move |row| Some(Cell::Date(to_days(get_ticks(row), unit, 0)))))
    };
    let to_decimal =
        |digits: i128, scale: i8| Cell::Number(digits as f64 / 10_f64.powi(scale.into()));
    let to_duration = |ticks: i64| Cell::Duration(ticks as f64);
    let to_text = |text| Some(Cell::Text(text));
    let decode = |bytes| str::from_utf8(bytes).ok().map(Cell::Text);
    Some(match *array.data_type() {
        DataType::Null => Box::new(|_| Some(Cell::Missing)),
        DataType::Boolean => map_array(array.as_boolean(), |x| Some(Cell::Boolean(x))),
        DataType::Float16 => map_primitive::<types::Float16Type>(array, |x| Cell::Number(x.into())),
        DataType::Float32 => map_primitive::<types::Float32Type>(array, |x| Cell::Number(x.into())),
        DataType::Float64 => map_primitive::<types::Float64Type>(array, Cell::Number),
        DataType::Decimal32(_, scale) => {
            map_primitive::<types::Decimal32Type>(array, move |x| to_decimal(x.into(), scale))
        }
        DataType::Decimal64(_, scale) => {
            map_primitive::<types::Decimal64Type>(array, move |x| to_decimal(x.into(), scale))
        }
        DataType::Decimal128(_, scale) => {
            map_primitive::<types::Decimal128Type>(array, move |x| to_decimal(x, scale))
        }
        DataType::Decimal256(_, scale) => {
            let array = array.as_primitive::<types::Decimal256Type>();
            map_array(array, move |x| Some(to_decimal(x.to_i128()?, scale)))
        }
        DataType::Date32 => map_primitive::<types::Date32Type>(array, |x| Cell::Date(x.into())),
        DataType::Date64 => map_dates(TimeUnit::Millisecond)?,
        DataType::Timestamp(unit, _) | DataType::Time32(unit) | DataType::Time64(unit) => {
            map_dates(unit)?
        }
        DataType::Duration(unit) => match unit {
            TimeUnit::Second => map_primitive::<types::DurationSecondType>(array, to_duration),
            TimeUnit::Millisecond => {
                map_primitive::<types::DurationMillisecondType>(array, to_duration)
            }
            TimeUnit::Microsecond => {
                map_primitive::<types::DurationMicrosecondType>(array, to_duration)
            }
            TimeUnit::Nanosecond => {
                map_primitive::<types::DurationNanosecondType>(array, to_duration)
            }
        },
        DataType::Utf8 => map_array(array.as_string::<i32>(), to_text),
        DataType::LargeUtf8 => map_array(array.as_string::<i64>(), to_text),
        DataType::Utf8View => map_array(array.as_string_view(), to_text),
        DataType::Binary => map_array(array.as_binary::<i32>(), decode),
        DataType::LargeBinary => map_array(array.as_binary::<i64>(), decode),
        DataType::BinaryView => map_array(array.as_binary_view(), decode),
        DataType::FixedSizeBinary(_) => map_array(array.as_fixed_size_binary(), decode),
        _ => return None,
    })
}

/// The days since 1970 of a timestamp in `unit`, shifted by `offset` seconds.
fn to_days(ticks: i64, unit: TimeUnit, offset: i32) -> f64 {
    let scale = get_ticks_per_second(unit);
    let whole_seconds = (ticks / scale) as f64 + f64::from(offset);
    (whole_seconds + (ticks % scale) as f64 / scale as f64) / SECONDS_PER_DAY
}

fn to_zoned_timestamp(ticks: i64, unit: TimeUnit, zone: &TimeZone) -> Timestamp {
    let seconds = ticks.div_euclid(get_ticks_per_second(unit));
    let bound = if seconds < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
    let offset = zone.to_offset(jiff::Timestamp::from_second(seconds).unwrap_or(bound)).seconds();
    Timestamp { days: to_days(ticks, unit, 0), local_days: Some(to_days(ticks, unit, offset)) }
}

fn get_ticks_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}
