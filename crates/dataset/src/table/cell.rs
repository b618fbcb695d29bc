//! One cell of a column.

use std::borrow::Cow;

use crate::Decimal;
use crate::parse::date;

#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Missing,
    Number(f64),
    /// Days since 1970-01-01.
    Date(f64),
    /// In the column's ticks.
    Duration(f64),
    Boolean(bool),
    Text(&'a str),
    /// Text such as `-12.50`, stored as a number from which the text can be restored.
    ShortDecimal {
        /// The value if `mark` is the decimal mark, and does not group thousands.
        value: f64,
        decimal_places: u8,
        mark: Decimal,
    },
}

impl<'a> Cell<'a> {
    /// Whether the cell is a number with a fractional part.
    pub(crate) fn is_fraction(&self) -> bool {
        matches!(self, Self::Number(value) | Self::ShortDecimal { value, .. } if value.fract() != 0.0)
    }

    pub(crate) fn to_text(self) -> Cow<'a, str> {
        match self {
            Self::Missing => "".into(),
            Self::Text(text) => text.into(),
            Self::Number(value) | Self::Duration(value) => (value + 0.0).to_string().into(),
            Self::Date(days) => date::format_date(days).into(),
            Self::Boolean(boolean) => boolean.to_string().into(),
            Self::ShortDecimal { value, decimal_places, mark } => {
                let text = format!("{value:.*}", usize::from(decimal_places));
                if mark == Decimal::Comma { text.replace('.', ",") } else { text }.into()
            }
        }
    }
}
