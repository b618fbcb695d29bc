//! Reading new rows as the training rows were read.

use std::borrow::Cow;

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::encoded::Encoded;
use super::feature_matrix::transpose_columns;
use super::missing::check_missing_counts;
use super::target;
use crate::convert::{Converter, Mode};
use crate::error::{Error, Result, TargetProblem};
use crate::schema::generate_column_name;
use crate::{Dataset, Feature, Kind, MIN_CELLS_PER_TASK, Note, Schema, Table, Target, Targets};

impl Schema {
    /// Reads every row of `table` as rows by features, with notes. Columns are matched by name, or
    /// by position if either table has no header. A category that is unseen in training is missing.
    ///
    /// # Errors
    /// If a column is absent or unexpectedly empty, or a cell does not fit what the column was in
    /// training.
    pub fn values(&self, table: &Table) -> Result<(Array2<f64>, Vec<Note>)> {
        let names: Vec<&String> = self.features.iter().map(|feature| &feature.name).collect();
        let (columns, matching_note) = self.match_columns(table, &names)?;
        let converter = self.create_converter(table);
        let features = self.features.par_iter().zip(columns);
        let results: Vec<_> = features
            .with_min_len(MIN_CELLS_PER_TASK / table.rows())
            .map(|(feature, index)| {
                let (values, note) = feature.read(&converter, index)?;
                let missing_count = count_missing(&values, note.as_ref());
                Ok((values, note, missing_count))
            })
            .collect();
        let (values, notes, missing_counts): (Vec<_>, Vec<_>, Vec<_>) =
            results.into_iter().collect::<Result<_>>()?;
        let mut notes = Vec::from_iter([matching_note].into_iter().chain(notes).flatten());
        notes.extend(check_missing_counts(self, &missing_counts, table.rows())?);
        Ok((transpose_columns(&values)?, notes))
    }

    /// As [`Schema::values`], with one input for each category.
    ///
    /// # Errors
    /// As [`Schema::values`], and if the encoded rows would exceed a limit.
    pub fn encode(&self, table: &Table) -> Result<Encoded> {
        let (values, notes) = self.values(table)?;
        Encoded::new(self.features.clone(), values, notes)
    }

    /// Reads new rows with their targets, to evaluate a model, and with the `weight` column, if one
    /// is named. Rows without a target are skipped. Classes that training lacked follow the others
    /// in the dataset's schema.
    ///
    /// # Errors
    /// As [`Schema::values`], and if the target or the weight is absent or unusable.
    pub fn dataset(
        &self,
        table: &Table,
        weight: Option<&str>,
    ) -> Result<(Dataset<'static>, Vec<Note>)> {
        self.read_rows(table, weight).map(|(data, notes, _)| (data, notes))
    }

    /// As [`Schema::dataset`], with the index that each of the dataset's rows has in `table`.
    ///
    /// # Errors
    /// As [`Schema::dataset`].
    pub fn read_rows(
        &self,
        table: &Table,
        weight: Option<&str>,
    ) -> Result<(Dataset<'static>, Vec<Note>, Vec<usize>)> {
        let ((values, notes), converter) = (self.values(table)?, self.create_converter(table));
        let names = self.target.columns();
        let (columns, _) = self.match_columns(table, &Vec::from_iter(names))?;
        let mut schema = self.clone();
        let (targets, rows) = match &mut schema.target {
            Target::Classification { name, classes } => {
                let (mut codes, unseen) = converter.read_known_labels(columns[0], name, classes)?;
                if let Some(unseen) = unseen {
                    classes.extend(unseen.labels);
                    codes = converter.read_known_labels(columns[0], name, classes)?.0;
                }
                let rows = target::find_complete_rows(&[&codes]);
                (Targets::Classes(rows.iter().map(|&row| codes[row] as usize).collect()), rows)
            }
            Target::Regression { .. } => {
                let read_column = |(&index, name): (_, &String)| {
                    Ok(converter.read_numbers(index, converter.get_saved_notation(name))?.0)
                };
                target::collect_regression_targets(
                    &columns.iter().zip(names).map(read_column).collect::<Result<Vec<_>>>()?,
                )
            }
        };
        if rows.is_empty() {
            return Err(Error::BadTarget {
                column: names.join(","),
                problem: TargetProblem::Empty,
            });
        }
        let values = if rows.len() < table.rows() { values.select(Axis(0), &rows) } else { values };
        let weights = weight
            .map(|name| converter.read_numbers(table.find_column(name)?, None))
            .transpose()?;
        let weights = weights.map(|(weights, _)| weights);
        let data = Dataset::from_values(schema, values, targets)?;
        let (data, notes) = data.attach_row_metadata(table, &rows, weights.as_deref(), notes)?;
        Ok((data, notes, rows))
    }

    fn create_converter<'a>(&'a self, table: &'a Table) -> Converter<'a> {
        Converter::new(table, self.reading.as_ref().map_or(Mode::PredictionV1, Mode::Prediction))
    }

    /// The indices in `table` of the training columns `names`, and a note if they were matched by
    /// position.
    fn match_columns(
        &self,
        table: &Table,
        names: &[&String],
    ) -> Result<(Vec<usize>, Option<Note>)> {
        let is_target = |name: &String| self.target.columns().contains(name);
        let mut inputs = self.columns.iter().zip(1..).filter(|(name, _)| !is_target(name));
        let trained_unnamed =
            inputs.all(|(name, position)| *name == generate_column_name(position));
        // polars generates the same names as `generate_column_name`, but counts from 0.
        let has_zero_based_names =
            trained_unnamed && table.columns[0].name == generate_column_name(0);
        if table.has_header && !has_zero_based_names {
            let by_name: Result<Vec<_>> =
                names.iter().map(|name| table.find_by_name(name)).collect();
            if by_name.is_ok() || !trained_unnamed {
                return Ok((by_name?, None));
            }
        }
        // The file may hold all training columns, all but the target, those that were candidates
        // for inputs, or only those used.
        let all: Vec<&String> = self.columns.iter().collect();
        let mut without_target = all.clone();
        without_target.retain(|name| !is_target(name));
        let mut candidates = without_target.clone();
        candidates
            .retain(|&name| self.reading.iter().any(|reading| reading.columns.contains_key(name)));
        let used = self.features.iter().map(|feature| &feature.name).collect();
        let (subject, found) = ("columns, to match them by position", table.columns.len());
        let layout: Vec<&String> = [all, without_target, candidates, used]
            .into_iter()
            .find(|layout| layout.len() == found)
            .unwrap_or_default();
        let find_index = |name: &&String| layout.iter().position(|other| other == name);
        let columns = names.iter().map(find_index).collect::<Option<_>>();
        let columns =
            columns.ok_or(Error::Shape { subject, expected: self.columns.len(), found })?;
        Ok((columns, Some(Note::MatchedByPosition)))
    }
}

/// The number of missing cells. Unseen categories are also NaN, but have their own `note`.
fn count_missing(values: &[f64], note: Option<&Note>) -> usize {
    let unseen_count =
        if let Some(Note::UnseenCategory { row_count, .. }) = note { *row_count } else { 0 };
    values.iter().filter(|value| value.is_nan()).count() - unseen_count
}

impl Feature {
    fn read<'a>(
        &self,
        converter: &Converter<'a>,
        index: usize,
    ) -> Result<(Cow<'a, [f64]>, Option<Note>)> {
        Ok(match &self.kind {
            Kind::Number => {
                (converter.read_numbers(index, converter.get_saved_notation(&self.name))?.0, None)
            }
            Kind::Date { order } => {
                let dates = converter.read_dates(
                    index,
                    *order,
                    converter.get_saved_notation(&self.name),
                )?;
                (dates.days.into(), dates.note)
            }
            Kind::Category { categories } => {
                let (codes, unseen) = converter.read_known_labels(index, &self.name, categories)?;
                let note = unseen.map(|unseen| Note::UnseenCategory {
                    column: self.name.clone(),
                    example: unseen.labels[0].clone(),
                    row_count: unseen.row_count,
                });
                (codes.into(), note)
            }
        })
    }
}
