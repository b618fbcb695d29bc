//! Selecting the features of a table, and assembling their values into a matrix.

use std::borrow::Cow;

use ndarray::Array2;
use rayon::prelude::*;

use super::exclusion::find_exclusion_reason;
use super::feature_column::FeatureColumn;
use super::roles::{RoleIndices, Roles};
use crate::convert::{Converter, Mode};
use crate::error::{Error, Result, check_limit};
use crate::schema::generate_column_name;
use crate::{Feature, Kind, MAX_CELL_COUNT, MIN_CELLS_PER_TASK, Note, Reading, Table, Targets};

/// The columns of a table that can be a model's inputs.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FeatureMatrix {
    /// The columns used.
    pub features: Vec<Feature>,
    /// Rows by features. A category is its index, and a missing value is NaN.
    pub values: Array2<f64>,
    /// The notation of the columns.
    pub reading: Reading,
    /// What was excluded, merged or imputed.
    pub notes: Vec<Note>,
}

impl FeatureMatrix {
    /// Reads a table that has no target. The target and task of `roles` are unused.
    ///
    /// # Errors
    /// If `roles` names no column of the table, a cell is invalid or ambiguous, no input is left,
    /// or a limit is exceeded.
    pub fn from_table(table: &Table, roles: &Roles) -> Result<Self> {
        let (converter, roles) =
            (Converter::new(table, Mode::Training), RoleIndices::new(table, roles)?);
        Self::select_features(
            table,
            FeatureColumn::read_all(&converter, &roles)?,
            &roles.keep,
            None,
        )
    }

    /// One feature that is always 0, since a dataset needs a feature.
    pub(super) fn build_constant(table: &Table, notes: Vec<Note>) -> Self {
        let features = vec![Feature { name: generate_column_name(0), kind: Kind::Number }];
        let values = Array2::zeros((table.rows(), 1));
        Self { features, values, reading: build_reading(table), notes }
    }

    /// Selects the `candidates` that are informative, and those whose index is in `keep`.
    pub(super) fn select_features(
        table: &Table,
        candidates: Vec<FeatureColumn>,
        keep: &[usize],
        targets: Option<&Targets>,
    ) -> Result<Self> {
        let assess = |column: &FeatureColumn| {
            // A column without categories cannot be encoded.
            let is_kept = keep.contains(&column.index) && column.feature.width() > 0;
            let missing_count = column.values.iter().filter(|value| value.is_nan()).count();
            let find_reason =
                || find_exclusion_reason(table, column, targets, candidates.len() == 1);
            (if is_kept { None } else { find_reason() }, missing_count)
        };
        let assessments: Vec<_> = candidates
            .par_iter()
            .with_min_len(MIN_CELLS_PER_TASK / table.rows())
            .map(assess)
            .collect();

        let (mut features, mut values, mut notes, mut missing_counts) =
            (vec![], vec![], vec![], vec![]);
        let mut reading = build_reading(table);
        for (candidate, (reason, missing_count)) in candidates.into_iter().zip(assessments) {
            let column = candidate.feature.name.clone();
            if let Some(reason) = reason {
                notes.push(Note::ExcludedColumn { column, reason });
                continue;
            }
            if missing_count > 0 {
                missing_counts.push(missing_count);
                let fraction = missing_count as f64 / candidate.values.len() as f64;
                reading.missing_fractions.insert(column.clone(), fraction);
            }
            reading.columns.insert(column, candidate.notation);
            notes.extend(candidate.notes);
            features.push(candidate.feature);
            values.push(candidate.values);
        }
        if features.is_empty() {
            return Err(Error::NoFeatures { exclusions: notes });
        }
        let imputed = Note::Imputed {
            cell_count: missing_counts.iter().sum(),
            column_count: missing_counts.len(),
        };
        notes.extend((!missing_counts.is_empty()).then_some(imputed));
        Ok(Self { features, values: transpose_columns(&values)?, reading, notes })
    }
}

fn build_reading(table: &Table) -> Reading {
    let (separator, missing) = (table.separator, table.missing.clone());
    Reading { separator, missing, ..Reading::with_current_revision() }
}

/// Transposes the features' `values` into a row-major matrix.
pub(super) fn transpose_columns(values: &[Cow<[f64]>]) -> Result<Array2<f64>> {
    /// The number of rows that are filled together, so that they stay in cache.
    const BLOCK_ROW_COUNT: usize = 256;
    let (row_count, width) = (values.first().map_or(0, |column| column.len()), values.len());
    check_limit("rows × columns", row_count * width, MAX_CELL_COUNT)?;
    let mut cells = bytemuck::try_zeroed_vec(row_count * width).map_err(|()| Error::OutOfMemory)?;
    let blocks = cells.par_chunks_mut((BLOCK_ROW_COUNT * width).max(1)).with_min_len(16);
    blocks.enumerate().for_each(|(block, cells)| {
        for (column, values) in values.iter().enumerate() {
            for (row, &value) in cells.chunks_mut(width).zip(&values[block * BLOCK_ROW_COUNT..]) {
                row[column] = value;
            }
        }
    });
    Ok(Array2::from_shape_vec((row_count, width), cells).expect("allocated to this shape"))
}
