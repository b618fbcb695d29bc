//! Converting a table's columns to numbers, dates or labels.
//!
//! `converter` holds the shared state. `numbers`, `dates`, `labels` and `codes` each extend it
//! independently, and `column_type` chooses between them.

mod codes;
mod column_type;
mod converter;
mod dates;
mod decimal_mark;
mod labels;
mod numbers;

pub(crate) use self::column_type::TypedColumn;
pub(crate) use self::converter::{Converter, Mode};
pub(crate) use self::dates::Dates;
pub(crate) use self::labels::Labels;
