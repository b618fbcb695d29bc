//! The requested folding, and the resulting kind of folds.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::dataset::Split;

/// What the caller knows about how the rows depend on each other.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Folding {
    /// Detects the dependence from the data.
    #[default]
    Auto,
    /// The rows are independent, even those that are duplicates of each other.
    Shuffle,
    /// This column names an entity, and new rows come from other entities.
    Group(String),
    /// This column orders the rows, and new rows come later.
    Time(String),
    /// For a window or a horizon: the first column names the series, and the second orders each
    /// one's rows, unless it is [`Folding::FILE_ORDER`].
    GroupAndTime(String, String),
    /// The rows are in time order, and new rows come later.
    Blocks,
    /// Each row's entity.
    Groups(Vec<usize>),
    /// The folds themselves.
    Given(Vec<Split>),
    /// The folds themselves, and each row's group, over which the standard errors are taken.
    GivenWithGroups(Vec<Split>, Vec<usize>),
}

impl Folding {
    /// The column name that stands for the order of the rows in the file.
    pub const FILE_ORDER: &str = "file-order";

    /// Forward folds in the column `name`, which may be [`Self::FILE_ORDER`].
    pub fn time(name: &str) -> Self {
        if name == Self::FILE_ORDER { Self::Blocks } else { Self::Time(name.into()) }
    }
}

/// How the folds were made. It displays as the kind of new row that the error is for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Resampling {
    /// Random folds that keep each class's proportion, with the duplicates of a row in one fold.
    Stratified {
        /// How many rows were taken for duplicates of an earlier one.
        copies: usize,
    },
    /// Each entity's rows are in one fold.
    Grouped {
        /// The column that names the entity, unless the caller gave the groups.
        column: Option<String>,
        /// The number of entities.
        groups: usize,
    },
    /// Each fold trains on the rows before some time, and tests all later ones.
    Forward {
        /// The column that orders the rows, unless the file's order does.
        column: Option<String>,
    },
    /// The file is sorted by class, and each fold trains on the earlier rows of every class.
    ForwardByClass,
    /// The caller's own folds.
    Given,
}

impl fmt::Display for Resampling {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stratified { copies: 0 } => write!(out, "new rows like these"),
            Self::Stratified { .. } => {
                write!(out, "new rows like these, but not duplicates of them")
            }
            Self::Grouped { column: Some(column), groups } => {
                write!(out, "rows whose {column:?} is none of these {groups}")
            }
            Self::Grouped { column: None, groups } => {
                write!(out, "rows of other groups than these {groups}")
            }
            Self::Forward { column: Some(column) } => write!(out, "rows with a later {column:?}"),
            Self::Forward { column: None } => write!(out, "rows that come later in the file"),
            Self::ForwardByClass => write!(out, "rows that come later in their class"),
            Self::Given => write!(out, "rows like those that the given folds hold out"),
        }
    }
}
