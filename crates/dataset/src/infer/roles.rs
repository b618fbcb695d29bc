//! The roles that the user assigns to columns.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::{Table, Task};

/// Overrides for the inferred roles of columns, each given by name or by position from 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Roles {
    /// What to predict: by default the last column that has no other role. Regression may have
    /// several.
    pub targets: Vec<String>,
    /// The kind of problem; inferred from the target by default.
    pub task: Option<Task>,
    /// Columns to exclude.
    pub ignore: Vec<String>,
    /// Columns to use even if they look like ids, are constant, or seem to hold a sentinel.
    /// Zero-padded integers in them are read as numbers.
    pub keep: Vec<String>,
    /// Columns whose cells are categories, taken literally, even if they hold numbers.
    pub categorical: Vec<String>,
    /// A column of sample weights. It is not an input.
    pub weight: Option<String>,
    /// A column of groups or times that defines the folds. It is never excluded.
    pub folding: Option<String>,
    /// As `folding`, for the times of a stream that has groups too.
    pub time: Option<String>,
    /// Reads the rows as consecutive samples. A row without a target then stays, with weight 0, and
    /// so does a row counter. A table of targets alone gets one constant feature.
    pub is_stream: bool,
}

/// [`Roles`] as indices of columns.
pub(super) struct RoleIndices {
    pub(super) ignore: Vec<usize>,
    pub(super) keep: Vec<usize>,
    pub(super) categorical: Vec<usize>,
    pub(super) weight: Option<usize>,
    pub(super) folding: Vec<usize>,
}

impl RoleIndices {
    pub(super) fn new(table: &Table, roles: &Roles) -> Result<Self> {
        let find =
            |name: &Option<String>| name.as_ref().map(|name| table.find_column(name)).transpose();
        let weight = find(&roles.weight)?;
        let folding = Vec::from_iter(find(&roles.folding)?.into_iter().chain(find(&roles.time)?));
        Ok(Self {
            ignore: find_columns(table, &roles.ignore)?.into_iter().chain(weight).collect(),
            keep: [find_columns(table, &roles.keep)?, folding.clone()].concat(),
            categorical: find_columns(table, &roles.categorical)?,
            weight,
            folding,
        })
    }
}

pub(super) fn find_columns(table: &Table, names: &[String]) -> Result<Vec<usize>> {
    names.iter().map(|name| table.find_column(name)).collect()
}
