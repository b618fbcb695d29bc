//! How the training table was parsed, so that new rows are parsed the same way.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The decimal mark. The other character may separate thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// How to read a date such as 01/02/2024.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DateOrder {
    /// 1 February
    DayFirst,
    /// 2 January
    MonthFirst,
}

/// The type that the source gave to the classes, which a schema holds as text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs, reason = "the names are those of the types")]
pub enum ClassType {
    Text,
    Integer,
    Float,
    Boolean,
}

/// The parsing decisions that were inferred from the training table. Prediction applies them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reading {
    /// The revision of the parsing rules in training, which prediction applies too.
    ///
    /// Revision 0 converts timestamps to UTC, applies a duration's sign to all its components,
    /// compares `f32` cells as `f64`, and accepts an empty input column.
    #[serde(skip_serializing_if = "is_zero")]
    pub revision: u32,
    /// The character between fields, if the table was delimited text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub separator: Option<char>,
    /// The user's markers for a missing value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// The notation of each input and target column, by its name.
    pub columns: BTreeMap<String, Notation>,
    /// The type of the classes, if the source declared one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class_type: Option<ClassType>,
    /// The fraction of training rows in which each input was missing, if it is above 0.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub missing_fractions: BTreeMap<String, f64>,
}

impl Reading {
    /// An empty record for a new model, with the current `revision`.
    pub(crate) fn with_current_revision() -> Self {
        Self { revision: 1, ..Self::default() }
    }
}

fn is_zero(revision: &u32) -> bool {
    *revision == 0
}

/// How one column was written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Notation {
    /// The decimal mark, if the table showed one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Decimal>,
    /// The unit, such as `kg` or `%`, and `s` for durations. It is empty for text without a unit,
    /// and `None` for numbers that the source had typed, whose unit is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Whether labels that differ only in their spelling, as `Aa` and `AA` do, are different.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_literal: bool,
    /// The minimum and maximum UTC offset in seconds, if any timestamp had an offset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub utc_offset_range: Option<[i32; 2]>,
}
