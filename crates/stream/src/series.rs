//! Training rows in time order, from which tables of features are built.

use std::collections::HashMap;

use ndarray::{Array1, Array2, ArrayView1, CowArray};
use neurosize_common::require;

use crate::channels::{Channels, Labels};
use crate::dataset::{Dataset, Feature, Kind, Schema, Target, Targets};
use crate::timeline::{TimeColumn, Timeline};
use crate::{Error, Mode, Offsets, Result, Stream};

/// A model needs at least this many rows of features.
pub(crate) const MIN_ROW_COUNT: usize = 12;
/// A forecast is refused if more than this fraction of the rows repeat the date before.
const MAX_TIED_FRACTION: f64 = 0.1;

/// The features of a dataset that are no channels, by their indices.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SeriesColumns {
    /// The one that orders the rows. Without it, the file's order does.
    pub time: Option<usize>,
    /// Those whose values tell the series apart.
    pub keys: Vec<usize>,
    /// Other timestamps and counters.
    pub excluded: Vec<usize>,
}

/// Rows of features with their targets, which are less the [bases](Stream::bases).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FeatureTable {
    /// What a network is trained or scored on.
    pub data: Dataset<'static>,
    /// For each of its rows, the row of the raw table that has the target.
    pub rows: Vec<usize>,
    /// The bases.
    pub offsets: Offsets,
    /// For a forecast, the last value and then the last value of each season.
    pub naive_forecasts: Vec<NaiveForecast>,
}

/// A forecast that repeats an earlier value.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NaiveForecast {
    /// The period in rows; 1 for the last value.
    pub season: usize,
    /// Rows by outputs, less the bases as the targets are.
    pub outputs: Array2<f64>,
}

/// A dataset's rows, series by series and in time order. A position is an index into that order.
#[derive(Debug)]
pub struct Series<'a, 'data> {
    data: &'a Dataset<'data>,
    label_indices: Vec<Option<u32>>,
    pub(crate) channels: Channels,
    /// A definition with all channels, and no statistics yet.
    pub(crate) template: Stream,
}

impl<'a, 'data> Series<'a, 'data> {
    /// Orders the rows of `data`. Its channels are its varying numbers and categories, and with a
    /// `horizon` its targets too. A row of weight 0 has no target, and the `blank_rows` have no
    /// samples either.
    ///
    /// # Errors
    /// If the rows have no unambiguous and regular order, or there is no channel.
    ///
    /// # Panics
    /// If an index in `columns` or `blank_rows` is out of range.
    pub fn new(
        data: &'a Dataset<'data>,
        columns: &SeriesColumns,
        blank_rows: &[usize],
        horizon: Option<usize>,
    ) -> Result<Self> {
        let mode = horizon.map_or(Mode::Window(2), Mode::Horizon);
        mode.check()?;
        let (schema, values) = (data.schema(), data.values());
        let has_target = |row: usize| data.weights().is_none_or(|weights| weights[row] > 0.0);
        let mut label_indices =
            Vec::from_iter((0..data.rows()).map(|row| has_target(row).then_some(row as u32)));
        blank_rows.iter().for_each(|&row| label_indices[row] = None);

        let (mut features, mut samples) = (Vec::new(), Vec::<CowArray<f64, _>>::new());
        for (index, (feature, column)) in schema.features.iter().zip(values.columns()).enumerate() {
            let has_role = columns.time == Some(index)
                || columns.keys.contains(&index)
                || columns.excluded.contains(&index)
                || schema.target.columns().contains(&feature.name);
            if !has_role && !matches!(feature.kind, Kind::Date { .. }) && is_varying(column) {
                features.push(feature.clone());
                samples.push(column.into());
                blank_rows.iter().for_each(|&row| samples[features.len() - 1][row] = f64::NAN);
            }
        }
        let mut reading = schema.reading.clone();
        if horizon.is_some() {
            let missing_count = label_indices.iter().filter(|index| index.is_none()).count();
            for (feature, column) in list_target_channels(data, &label_indices) {
                if let Some(reading) = reading.as_mut().filter(|_| missing_count > 0) {
                    let fraction = missing_count as f64 / data.rows() as f64;
                    reading.missing_fractions.insert(feature.name.clone(), fraction);
                }
                features.push(feature);
                samples.push(column.into());
            }
        }
        require(!features.is_empty(), "the number of varying input columns", "at least 1", 0)?;

        let timeline = build_timeline(data, columns, horizon.is_some())?;
        let time = columns.time.map(|index| schema.features[index].clone()).zip(timeline.sampling);
        let channels = Channels::new(timeline, &Vec::from_iter(samples.iter().map(|it| it.view())));
        let template = Stream {
            mode,
            schema: Schema { features, reading, ..schema.clone() },
            limits: channels.samples.iter().map(|samples| find_limits(samples)).collect(),
            statistics: Vec::new(),
            bases: Vec::new(),
            seasons: Vec::new(),
            key_columns: columns
                .keys
                .iter()
                .map(|&key| schema.features[key].name.clone())
                .collect(),
            time,
        };
        Ok(Self { data, label_indices, channels, template })
    }

    /// The row of the dataset at each position.
    pub fn rows(&self) -> &[usize] {
        &self.channels.timeline.rows
    }

    /// The index of the unbroken run of rows that holds `position`.
    pub fn find_segment(&self, position: usize) -> usize {
        self.channels.timeline.find_segment(position)
    }

    /// The number of unbroken runs of rows.
    pub fn count_segments(&self) -> usize {
        self.channels.timeline.segments.len()
    }

    /// Whether the time starts again within a series, as a timestamp of each recording does.
    pub fn has_restarts(&self) -> bool {
        self.channels.timeline.has_restarts
    }

    /// Every `stride`-th position of each segment that has the history for `stream`, and a target.
    /// `stream` must have been defined by this series.
    ///
    /// # Panics
    /// If `stride` is 0.
    pub fn list_labelled_positions(&self, stream: &Stream, stride: usize) -> Vec<usize> {
        self.channels.list_labelled_positions(stream, &self.get_labels(), stride)
    }

    /// At most `max_count` evenly spaced positions that are labelled for all `streams`, of which
    /// `longest` needs the most history.
    pub fn list_common_positions(
        &self,
        streams: &[Stream],
        longest: &Stream,
        max_count: usize,
    ) -> Vec<usize> {
        let mut positions = self.list_labelled_positions(longest, self.choose_stride(longest));
        positions
            .retain(|&position| streams.iter().all(|it| self.channels.has_bases(it, position)));
        let count = positions.len().min(max_count);
        (0..count).map(|index| positions[index * positions.len() / count]).collect()
    }

    /// The features and targets at `positions`, which are [labelled](Self::list_labelled_positions).
    ///
    /// # Errors
    /// If there are too few to train on, or a feature is beyond ±1e38.
    pub fn build_table(&self, stream: &Stream, positions: &[usize]) -> Result<FeatureTable> {
        if positions.len() < MIN_ROW_COUNT {
            let history = stream.get_history_length() + stream.get_horizon();
            return Err(Error::TooShort {
                history,
                required: MIN_ROW_COUNT,
                found: positions.len(),
            });
        }
        self.channels.build_table(stream, &self.get_labels(), positions)
    }

    fn get_labels(&self) -> Labels<'_, 'data> {
        Labels { data: self.data, indices: &self.label_indices }
    }

    pub(crate) fn has_tied_times(&self) -> bool {
        has_many_ties(&self.channels.timeline)
    }

    /// The indices of the channels that hold numbers.
    pub(crate) fn list_numeric_channels(&self) -> Vec<usize> {
        let channels = self.template.channels();
        (0..channels.len()).filter(|&index| !channels[index].is_category()).collect()
    }
}

fn has_many_ties(timeline: &Timeline) -> bool {
    timeline.tied_rows.len() as f64 > MAX_TIED_FRACTION * timeline.rows.len() as f64
}

fn build_timeline(data: &Dataset, columns: &SeriesColumns, is_forecast: bool) -> Result<Timeline> {
    let (features, values) = (&data.schema().features, data.values());
    let mut keys = vec![0; data.rows()];
    for &key in &columns.keys {
        refine_keys(&mut keys, values.column(key).iter().map(|value| value.to_bits()));
    }
    let locate_row = |row| data.format_location(row);
    let times = columns.time.map(|index| (&features[index], values.column(index).to_vec()));
    let time = times.as_ref().map(|(feature, times)| TimeColumn {
        name: &feature.name,
        times,
        trained: None,
        locate_row: &locate_row,
    });
    let timeline = Timeline::new((0..data.rows()).collect(), &keys, time)?;
    // A number such as a year may be coarser than the rows. Equal dates are more often two series.
    match times {
        Some((Feature { name, kind: Kind::Date { .. } }, _))
            if is_forecast && has_many_ties(&timeline) =>
        {
            let location = locate_row(timeline.tied_rows[0]);
            Err(Error::RepeatedTime { location, column: name.clone() })
        }
        _ => Ok(timeline),
    }
}

/// Renumbers `keys` so that two rows have the same only if they also have equal `cells`.
pub(crate) fn refine_keys<Cell: Eq + std::hash::Hash + Clone>(
    keys: &mut [usize],
    cells: impl Iterator<Item = Cell>,
) {
    let (mut indices, mut previous) = (HashMap::new(), None);
    for (key, cell) in keys.iter_mut().zip(cells) {
        let (pair, next_index) = ((*key, cell), indices.len());
        *key = match &previous {
            Some((previous_pair, index)) if *previous_pair == pair => *index,
            _ => *indices.entry(pair.clone()).or_insert(next_index),
        };
        previous = Some((pair, *key));
    }
}

/// Each target as a channel, which is missing in the rows that have no label.
fn list_target_channels(
    data: &Dataset,
    label_indices: &[Option<u32>],
) -> Vec<(Feature, Array1<f64>)> {
    let target = &data.schema().target;
    let kind = match target {
        Target::Classification { classes, .. } => Kind::Category { categories: classes.clone() },
        Target::Regression { .. } => Kind::Number,
    };
    let build_channel = |(column, name): (usize, &String)| {
        let get_value = |row: u32| match data.targets() {
            Targets::Classes(labels) => labels[row as usize] as f64,
            Targets::Values(values) => values[[row as usize, column]],
        };
        let samples = label_indices.iter().map(|row| row.map_or(f64::NAN, get_value));
        (Feature { name: name.clone(), kind: kind.clone() }, samples.collect())
    };
    target.columns().iter().enumerate().map(build_channel).collect()
}

fn is_varying(column: ArrayView1<f64>) -> bool {
    let mut present = column.iter().filter(|value| !value.is_nan());
    present.next().is_some_and(|first| present.any(|value| value != first))
}

/// The minimum and the maximum, or zeros if all `samples` are missing.
fn find_limits(samples: &[f64]) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), &sample: &f64| (low.min(sample), high.max(sample));
    let (low, high) = samples.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen);
    if low <= high { (low, high) } else { (0.0, 0.0) }
}
