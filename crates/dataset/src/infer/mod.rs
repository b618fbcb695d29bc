//! Inferring the role and type of each column for training, and reading new rows the same way.

mod association;
mod counts;
mod encoded;
mod exclusion;
mod feature_column;
mod feature_matrix;
mod missing;
mod new_rows;
mod roles;
mod sentinel;
mod target;
mod task;

pub use self::encoded::{Encoded, encode_features};
use self::feature_column::FeatureColumn;
pub use self::feature_matrix::FeatureMatrix;
pub use self::roles::Roles;
use self::roles::{RoleIndices, find_columns};

use crate::convert::{Converter, Mode};
use crate::error::{Error, Result};
use crate::{Dataset, Note, Schema, Table, Task};

impl Dataset<'static> {
    /// Reads `table` for training, with notes on what was excluded, merged or imputed. Rows without
    /// a target are skipped.
    ///
    /// # Errors
    /// If `roles` names no column of the table, a cell is invalid or ambiguous, the target cannot
    /// be learned, no input is left, or a limit is exceeded.
    pub fn from_table(table: &Table, roles: &Roles) -> Result<(Self, Vec<Note>)> {
        let (converter, mut indices) =
            (Converter::new(table, Mode::Training), RoleIndices::new(table, roles)?);
        let mut columns = find_columns(table, &roles.targets)?;
        if columns.is_empty() {
            let has_no_role = |&index: &usize| {
                !indices.ignore.contains(&index) && !indices.folding.contains(&index)
            };
            let last = (0..table.columns.len()).rfind(has_no_role);
            columns.push(last.ok_or(Error::NoFeatures { exclusions: Vec::new() })?);
        }
        indices.ignore.extend(&columns);
        let candidates = FeatureColumn::read_all(&converter, &indices);
        let task = match (roles.task, &columns[..]) {
            (Some(task), _) => task,
            (None, [only]) if indices.categorical.contains(only) => Task::Classification,
            (None, &[only]) => {
                task::infer_task(&converter, only, candidates.as_deref().unwrap_or_default())?
            }
            (None, _) => Task::Regression,
        };
        let mut target_data = target::read_target(&converter, &columns, task, &indices)?;
        let weights =
            indices.weight.map(|index| converter.read_numbers(index, None)).transpose()?;
        let mut weights = weights.map(|(weights, _)| weights);
        if roles.is_stream && target_data.rows.len() < table.rows() {
            let given = weights.as_deref().or(table.weights.as_deref());
            weights = Some(target_data.include_all_rows(table.rows(), given).into());
        }
        let candidates =
            candidates?.into_iter().map(|column| column.select_rows(&target_data.rows));
        let targets = (!roles.is_stream).then_some(&target_data.targets);
        let FeatureMatrix { features, values, mut reading, mut notes } =
            match FeatureMatrix::select_features(
                table,
                candidates.collect(),
                &indices.keep,
                targets,
            ) {
                Err(Error::NoFeatures { exclusions }) if roles.is_stream => {
                    FeatureMatrix::build_constant(table, exclusions)
                }
                matrix => matrix?,
            };

        reading
            .columns
            .extend(target_data.target.columns().iter().cloned().zip(target_data.notations));
        reading.class_type =
            table.columns[columns[0]].class_type.filter(|_| task == Task::Classification);
        notes.extend(target_data.notes);
        let names = table.names().into_iter().map(String::from).collect();
        let schema =
            Schema { columns: names, features, target: target_data.target, reading: Some(reading) };
        let data = Self::from_values(schema, values, target_data.targets)?;
        data.attach_row_metadata(table, &target_data.rows, weights.as_deref(), notes)
    }

    /// Attaches line numbers and weights to a dataset that holds these `rows` of `table`.
    fn attach_row_metadata(
        mut self,
        table: &Table,
        rows: &[usize],
        weights: Option<&[f64]>,
        mut notes: Vec<Note>,
    ) -> Result<(Self, Vec<Note>)> {
        let skipped_count = table.rows() - rows.len();
        notes.extend(
            (skipped_count > 0).then_some(Note::SkippedWithoutTarget { row_count: skipped_count }),
        );
        if !table.lines.is_empty() {
            self = self.with_lines(rows.iter().map(|&row| table.lines[row]).collect())?;
        }
        notes.extend((weights.is_none() && table.weights.is_some()).then_some(Note::Weighted));
        if let Some(weights) = weights.or(table.weights.as_deref()) {
            self = self.with_weights(rows.iter().map(|&row| weights[row]).collect())?;
        }
        Ok((self, notes))
    }
}
