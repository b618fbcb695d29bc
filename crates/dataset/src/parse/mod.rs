//! Parsers for the text of one cell. They know nothing about columns or tables.

pub(crate) mod date;
pub(crate) mod duration;
pub(crate) mod quantity;
pub(crate) mod short_decimal;
pub(crate) mod text;
