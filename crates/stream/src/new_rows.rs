//! The features of new rows, which are read as the training rows were.

use ndarray::Array2;

use crate::channels::{Channels, Labels};
use crate::dataset::{Note, Schema, Table};
use crate::series::refine_keys;
use crate::timeline::{TimeColumn, Timeline};
use crate::{Error, FeatureTable, Offsets, Result, Stream};

/// The rows of a table that get a prediction.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NewRows {
    /// Their indices in the table, in ascending order.
    pub rows: Vec<usize>,
    /// Those rows by the model's features.
    pub values: Array2<f64>,
    /// What to add to the model's outputs.
    pub offsets: Offsets,
    /// The notes on reading the table.
    pub notes: Vec<Note>,
}

impl NewRows {
    /// Every row of `table`, for a model that reads no earlier rows.
    ///
    /// # Errors
    /// As [`Schema::values`].
    pub fn from_schema(schema: &Schema, table: &Table) -> Result<Self> {
        let (values, notes) = schema.values(table)?;
        Ok(Self { rows: (0..table.rows()).collect(), values, offsets: Offsets::default(), notes })
    }
}

impl FeatureTable {
    /// Every row of `table` that has a target, for a model that reads no earlier rows.
    ///
    /// # Errors
    /// As [`Schema::read_rows`].
    pub fn from_schema(
        schema: &Schema,
        table: &Table,
        weight: Option<&str>,
    ) -> Result<(Self, Vec<Note>)> {
        let (data, notes, rows) = schema.read_rows(table, weight)?;
        Ok((Self { data, rows, offsets: Offsets::default(), naive_forecasts: Vec::new() }, notes))
    }
}

impl Stream {
    /// The features of each row of `table` that completes a window or has the history for a
    /// forecast. Without the time column the file's order is time, and without the key columns the
    /// rows are one series.
    ///
    /// # Errors
    /// As [`Schema::values`], and if the rows have no unambiguous order or are sampled differently
    /// from those in training.
    pub fn read_table(&self, table: &Table) -> Result<NewRows> {
        let (channels, notes) = self.read_channels(table)?;
        let mut positions = channels.list_positions(self, 0, self.get_window_length());
        positions.sort_by_key(|&position| channels.timeline.rows[position]);
        Ok(NewRows {
            rows: positions.iter().map(|&position| channels.timeline.rows[position]).collect(),
            values: channels.compute_features(self, &positions),
            offsets: channels.compute_offsets(self, &positions),
            notes,
        })
    }

    /// As [`Stream::read_table`], for the rows whose target `table` has, series by series. `weight`
    /// names a column of weights.
    ///
    /// # Errors
    /// As [`Stream::read_table`] and [`Schema::read_rows`], and if there is no such row.
    pub fn read_labelled_table(
        &self,
        table: &Table,
        weight: Option<&str>,
    ) -> Result<(FeatureTable, Vec<Note>)> {
        let (channels, _) = self.read_channels(table)?;
        let (data, notes, rows) = self.schema.read_rows(table, weight)?;
        let mut indices = vec![None; table.rows()];
        rows.iter().zip(0..).for_each(|(&row, index)| indices[row] = Some(index));
        let labels = Labels { data: &data, indices: &indices };
        let positions = channels.list_labelled_positions(self, &labels, self.get_window_length());
        if positions.is_empty() {
            let history = self.get_history_length() + self.get_horizon();
            return Err(Error::TooShort { history, required: 1, found: 0 });
        }
        Ok((channels.build_table(self, &labels, &positions)?, notes))
    }

    fn read_channels(&self, table: &Table) -> Result<(Channels, Vec<Note>)> {
        let (values, notes) = self.schema.values(table)?;
        let is_present = |name: &str| table.resolve_name(name).is_ok();
        let mut keys = vec![0; table.rows()];
        for name in self.key_columns.iter().filter(|name| is_present(name)) {
            refine_keys(
                &mut keys,
                table.format_column(name)?.1.iter().map(|cell| cell.trim().to_lowercase()),
            );
        }
        let mut times = None;
        if let Some((feature, sampling)) =
            self.time.as_ref().filter(|time| is_present(&time.0.name))
        {
            let schema = Schema { features: vec![feature.clone()], ..self.schema.clone() };
            times = Some((
                &feature.name,
                schema.values(table)?.0.into_raw_vec_and_offset().0,
                *sampling,
            ));
        }
        let locate_row = |row| table.format_location(row);
        let time = times.as_ref().map(|(name, times, sampling)| TimeColumn {
            name,
            times,
            trained: Some(*sampling),
            locate_row: &locate_row,
        });
        let is_sample = |&row: &usize| !(values[[row, 0]].is_nan() && table.is_empty_row(row));
        let timeline = Timeline::new((0..table.rows()).filter(is_sample).collect(), &keys, time)?;
        Ok((Channels::new(timeline, &Vec::from_iter(values.columns())), notes))
    }
}
