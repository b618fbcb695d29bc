//! The channels' samples in time order, and the features, offsets and tables that follow from them.

use ndarray::{Array2, ArrayView1, ArrayViewMut2, Axis, Zip, s};
use rayon::prelude::*;

use crate::dataset::{Dataset, Kind, Schema, Targets};
use crate::timeline::Timeline;
use crate::{FeatureTable, NaiveForecast, Result, Stream};

/// Features of this many samples in all are worth handing to another thread.
const MIN_SAMPLES_PER_THREAD: usize = 50_000;

/// What turns a network's outputs into forecasts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Offsets {
    /// Rows by [bases](Stream::bases).
    values: Array2<f64>,
    minima: Vec<f64>,
}

impl Offsets {
    /// Adds the bases of the rows from `first_row` on to the `outputs`, or to the limits of their
    /// intervals. It does nothing for a stream without bases.
    ///
    /// # Panics
    /// If `outputs` has more rows than there are from `first_row` on.
    pub fn add_to(&self, mut outputs: ArrayViewMut2<f64>, first_row: usize) {
        let columns = outputs.columns_mut().into_iter().zip(self.values.columns());
        for ((outputs, offsets), minimum) in columns.zip(&self.minima) {
            let offsets = offsets.slice(s![first_row..first_row + outputs.len()]);
            Zip::from(outputs).and(offsets).for_each(|x, offset| *x = minimum.max(*x + offset));
        }
    }

    /// Raises each of the `outputs` of all rows as [`Self::add_to`] would, without adding its base.
    pub fn apply_minima(&self, mut outputs: ArrayViewMut2<f64>) {
        let columns = outputs.columns_mut().into_iter().zip(self.values.columns());
        for ((outputs, offsets), minimum) in columns.zip(&self.minima) {
            Zip::from(outputs).and(offsets).for_each(|x, offset| *x = x.max(minimum - offset));
        }
    }

    /// The offsets of these `rows`.
    #[must_use]
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        Self { values: self.values.select(Axis(0), rows), minima: self.minima.clone() }
    }
}

/// Each channel's sample at each position of a timeline.
#[derive(Debug, Clone)]
pub(crate) struct Channels {
    pub(crate) timeline: Timeline,
    /// A missing sample repeats the one before it in its segment, and is NaN if there is none.
    pub(crate) samples: Vec<Vec<f64>>,
}

/// The targets of a table's rows.
pub(crate) struct Labels<'a, 'data> {
    pub(crate) data: &'a Dataset<'data>,
    /// For each row of the table, its index in `data` if it has a target.
    pub(crate) indices: &'a [Option<u32>],
}

impl Channels {
    /// `columns` have a value for each row of the table.
    pub(crate) fn new(timeline: Timeline, columns: &[ArrayView1<f64>]) -> Self {
        let gather = |column: &ArrayView1<f64>| {
            let mut samples = Vec::with_capacity(timeline.rows.len());
            for segment in &timeline.segments {
                let mut last = f64::NAN;
                samples.extend(timeline.rows[segment.clone()].iter().map(|&row| {
                    last = if column[row].is_nan() { last } else { column[row] };
                    last
                }));
            }
            samples
        };
        let min_length = MIN_SAMPLES_PER_THREAD / timeline.rows.len().max(1);
        let samples = columns.par_iter().with_min_len(min_length).map(gather).collect();
        Self { timeline, samples }
    }

    /// Every `stride`-th position at which `stream` predicts, with `horizon` rows after it.
    pub(crate) fn list_positions(
        &self,
        stream: &Stream,
        horizon: usize,
        stride: usize,
    ) -> Vec<usize> {
        let mut positions =
            self.timeline.list_positions(stream.get_history_length(), horizon, stride);
        positions.retain(|&position| self.has_bases(stream, position));
        positions
    }

    /// Whether each base of `stream` has a sample at `position`.
    pub(crate) fn has_bases(&self, stream: &Stream, position: usize) -> bool {
        stream.bases.iter().all(|base| !self.samples[base.channel][position - base.lag].is_nan())
    }

    /// As [`Self::list_positions`], where the predicted row has a target.
    pub(crate) fn list_labelled_positions(
        &self,
        stream: &Stream,
        labels: &Labels,
        stride: usize,
    ) -> Vec<usize> {
        let horizon = stream.get_horizon();
        let mut positions = self.list_positions(stream, horizon, stride);
        positions.retain(|&position| {
            labels.indices[self.timeline.rows[position + horizon]].is_some()
                && stream.get_target_channels().all(|it| !self.samples[it][position].is_nan())
        });
        positions
    }

    /// Positions by statistics.
    pub(crate) fn compute_features(&self, stream: &Stream, positions: &[usize]) -> Array2<f64> {
        let (width, length) = (stream.statistics.len(), stream.get_window_length());
        let mut values = vec![0.0; positions.len() * width];
        let rows = values.par_chunks_mut(width).zip(positions);
        rows.with_min_len(MIN_SAMPLES_PER_THREAD / (width * length)).for_each(
            |(row, &position)| {
                for (value, statistic) in row.iter_mut().zip(&stream.statistics) {
                    *value = statistic.compute(&self.samples, position, length);
                }
            },
        );
        Array2::from_shape_vec((positions.len(), width), values).expect("allocated to this shape")
    }

    pub(crate) fn compute_offsets(&self, stream: &Stream, positions: &[usize]) -> Offsets {
        let values =
            Array2::from_shape_fn((positions.len(), stream.bases.len()), |(row, target)| {
                let base = stream.bases[target];
                self.samples[base.channel][positions[row] - base.lag]
            });
        let get_minimum = |base: &crate::Base| if base.is_non_negative { 0.0 } else { f64::MIN };
        Offsets { values, minima: stream.bases.iter().map(get_minimum).collect() }
    }

    /// The table of `positions`, which must be labelled.
    pub(crate) fn build_table(
        &self,
        stream: &Stream,
        labels: &Labels,
        positions: &[usize],
    ) -> Result<FeatureTable> {
        let (data, horizon) = (labels.data, stream.get_horizon());
        let rows =
            Vec::from_iter(positions.iter().map(|position| self.timeline.rows[position + horizon]));
        let get_index = |&row: &usize| labels.indices[row].expect("the row has a target") as usize;
        let indices = Vec::from_iter(rows.iter().map(get_index));
        let offsets = self.compute_offsets(stream, positions);
        let subtract_offsets = |values: Array2<f64>| {
            if stream.bases.is_empty() { values } else { values - &offsets.values }
        };
        let targets = match data.targets().select_rows(&indices) {
            Targets::Values(values) => Targets::Values(subtract_offsets(values)),
            classes => classes,
        };
        let seasons = [1].iter().chain(&stream.seasons).filter(|_| horizon > 0);
        let naive_forecasts = seasons.map(|&season| {
            let outputs = self.forecast_naively(stream, data.schema(), season, positions);
            NaiveForecast { season, outputs: subtract_offsets(outputs) }
        });
        let naive_forecasts = naive_forecasts.collect();

        let mut schema = Schema::unnamed(0, data.schema().target.clone());
        schema.features = stream.list_features();
        schema.columns.splice(..0, stream.list_feature_names());
        schema.columns.splice(schema.features.len().., schema.target.columns().to_vec());
        schema.reading.get_or_insert_default().class_type =
            stream.schema.reading.as_ref().and_then(|reading| reading.class_type);
        let mut table =
            Dataset::from_values(schema, self.compute_features(stream, positions), targets)?;
        let weights =
            data.weights().map(|all| Vec::from_iter(indices.iter().map(|&index| all[index])));
        if let Some(weights) = weights.filter(|weights| weights.iter().any(|&weight| weight != 1.0))
        {
            table = table.with_weights(weights)?;
        }
        Ok(FeatureTable { data: table, rows, offsets, naive_forecasts })
    }

    /// The targets a whole number of seasons before the forecast's, or the last ones where the
    /// segment has none so early. A class has the probability 1.
    fn forecast_naively(
        &self,
        stream: &Stream,
        schema: &Schema,
        season: usize,
        positions: &[usize],
    ) -> Array2<f64> {
        let (lag, channels) =
            (compute_seasonal_lag(season, stream.get_horizon()), stream.get_target_channels());
        let get_sample = |channel: usize, position: usize| {
            let segment = &self.timeline.segments[self.timeline.find_segment(position)];
            let samples = &self.samples[channel];
            let seasonal = (position >= segment.start + lag).then(|| samples[position - lag]);
            seasonal.filter(|sample| !sample.is_nan()).unwrap_or(samples[position])
        };
        let names = schema.target.outputs();
        Array2::from_shape_fn((positions.len(), names.len()), |(row, output)| {
            match &stream.channels()[channels.start].kind {
                Kind::Category { categories } => {
                    let class = get_sample(channels.start, positions[row]) as usize;
                    f64::from(categories[class] == names[output])
                }
                _ => get_sample(channels.start + output, positions[row]),
            }
        })
    }
}

/// The lag of the latest row that is a whole number of seasons before the row `horizon` ahead.
pub(crate) fn compute_seasonal_lag(season: usize, horizon: usize) -> usize {
    horizon.next_multiple_of(season) - horizon
}
