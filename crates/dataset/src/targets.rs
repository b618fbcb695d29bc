//! The task, and the targets of a set of rows.

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

/// The kind of problem.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Task {
    /// Predicting a class.
    Classification,
    /// Predicting numbers.
    Regression,
}

/// The true or predicted target of each row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Targets {
    /// Indices into the schema's classes.
    Classes(Vec<usize>),
    /// Rows by target columns.
    Values(Array2<f64>),
}

impl Targets {
    /// The targets of these `rows`.
    ///
    /// # Panics
    /// If a row index is out of range.
    #[must_use]
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        match self {
            Self::Classes(labels) => Self::Classes(rows.iter().map(|&row| labels[row]).collect()),
            Self::Values(values) => Self::Values(values.select(Axis(0), rows)),
        }
    }

    pub(crate) fn task(&self) -> Task {
        match self {
            Self::Classes(_) => Task::Classification,
            Self::Values(_) => Task::Regression,
        }
    }
}
