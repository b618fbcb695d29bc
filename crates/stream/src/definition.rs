//! The saved definition of a model's features of earlier rows.

use neurosize_common::{BadArgument, require};
use serde::{Deserialize, Serialize};

use crate::dataset::{Feature, Kind, MAX_VALUE, Schema};
use crate::{MAX_LAG, MAX_WINDOW_LENGTH, Sampling, Statistic};

/// Which rows get a prediction, and of what.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// The last of every so many rows gets a prediction of its own target.
    Window(usize),
    /// Each row gets a forecast of the target so many rows later.
    Horizon(usize),
}

/// The earlier value of a target that is added to the network's output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    /// The target's channel.
    pub channel: usize,
    /// The rows back from the current one.
    pub lag: usize,
    /// Whether the sum is raised to 0, since no training value was below that.
    pub is_non_negative: bool,
}

/// How the features of a model follow from consecutive rows of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stream {
    pub(crate) mode: Mode,
    /// Its features are the channels. A forecast's last channels are its targets.
    pub(crate) schema: Schema,
    /// Each channel's minimum and maximum in training.
    pub(crate) limits: Vec<(f64, f64)>,
    pub(crate) statistics: Vec<Statistic>,
    /// One for each target, or none if the network predicts the targets themselves.
    pub(crate) bases: Vec<Base>,
    /// The periods in rows of the seasonal naive forecasts.
    pub(crate) seasons: Vec<usize>,
    /// The columns whose values tell the series apart.
    pub(crate) key_columns: Vec<String>,
    pub(crate) time: Option<(Feature, Sampling)>,
}

impl Stream {
    /// The window's length or the horizon.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// How the table's columns are read. Its features are the [channels](Self::channels).
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The columns that a sample has. A forecast's last channels are its targets.
    pub fn channels(&self) -> &[Feature] {
        &self.schema.features
    }

    /// Each channel's minimum and maximum in training.
    pub fn limits(&self) -> &[(f64, f64)] {
        &self.limits
    }

    /// One for each of the model's features.
    pub fn statistics(&self) -> &[Statistic] {
        &self.statistics
    }

    /// One for each target, or none if the network predicts the targets themselves.
    pub fn bases(&self) -> &[Base] {
        &self.bases
    }

    /// The columns whose values tell the series apart.
    pub fn key_columns(&self) -> &[String] {
        &self.key_columns
    }

    /// The column that orders the rows, unless the file's order does.
    pub fn time_column(&self) -> Option<&str> {
        self.time.as_ref().map(|(feature, _)| feature.name.as_str())
    }

    /// The consecutive rows that a prediction needs, its own included.
    pub fn get_history_length(&self) -> usize {
        let lags = self.statistics.iter().map(|statistic| statistic.get_max_lag());
        let max_lag = lags.chain(self.bases.iter().map(|base| base.lag)).max().unwrap_or(0);
        self.get_window_length().max(max_lag + 1)
    }

    /// The rows from one prediction to the next.
    pub fn get_window_length(&self) -> usize {
        if let Mode::Window(length) = self.mode { length } else { 1 }
    }

    /// The rows from a prediction to its target.
    pub fn get_horizon(&self) -> usize {
        if let Mode::Horizon(horizon) = self.mode { horizon } else { 0 }
    }

    /// The name of each statistic, such as `mean(ax)` or `sales[t-12]`.
    pub fn list_feature_names(&self) -> Vec<String> {
        self.list_features().into_iter().map(|feature| feature.name).collect()
    }

    pub(crate) fn list_features(&self) -> Vec<Feature> {
        self.statistics.iter().map(|statistic| statistic.describe(self.channels())).collect()
    }

    /// The channels that hold a forecast's targets.
    pub(crate) fn get_target_channels(&self) -> std::ops::Range<usize> {
        let target_count = usize::from(self.get_horizon() > 0) * self.schema.target.columns().len();
        self.channels().len().saturating_sub(target_count)..self.channels().len()
    }

    /// The statistics at `indices`, without the channels that are then unused.
    ///
    /// # Panics
    /// If an index is out of range.
    #[must_use]
    pub fn select_features(&self, indices: &[usize]) -> Self {
        let statistics = indices.iter().map(|&index| self.statistics[index]);
        let used = statistics.clone().flat_map(Statistic::get_channels);
        let mut channels = Vec::from_iter(used.chain(self.get_target_channels()));
        channels.sort_unstable();
        channels.dedup();
        let reindex = |channel| channels.partition_point(|&other| other < channel);
        let features = channels.iter().map(|&index| self.channels()[index].clone()).collect();
        let reindex_base = |&base: &Base| Base { channel: reindex(base.channel), ..base };
        Self {
            schema: Schema { features, ..self.schema.clone() },
            limits: channels.iter().map(|&index| self.limits[index]).collect(),
            statistics: statistics.map(|statistic| statistic.map_channels(reindex)).collect(),
            bases: self.bases.iter().map(reindex_base).collect(),
            ..self.clone()
        }
    }

    /// Checks a definition that was read from a file, against the `schema` of its model.
    ///
    /// # Errors
    /// If an index or a length is out of range, or it defines other features or targets.
    pub fn check(&self, schema: &Schema) -> Result<(), BadArgument> {
        self.mode.check()?;
        let (channels, target_channels) = (self.channels(), self.get_target_channels());
        let is_number =
            |index: usize| channels.get(index).is_some_and(|it| it.kind == Kind::Number);
        let is_window = self.get_horizon() == 0;
        let is_valid_statistic = |statistic: &Statistic| match *statistic {
            Statistic::Lag { channel, lag } => {
                channel < channels.len() && lag <= if is_window { 0 } else { MAX_LAG }
            }
            _ => {
                statistic.get_channels().into_iter().all(is_number)
                    && statistic.needs_window() == is_window
                    && statistic.get_max_lag() <= MAX_LAG
            }
        };
        let is_valid_base = |base: &Base| is_number(base.channel) && base.lag <= MAX_LAG;
        let is_valid_range =
            |&(low, high): &(f64, f64)| -MAX_VALUE <= low && low <= high && high <= MAX_VALUE;
        let target_names = channels[target_channels.clone()].iter().map(|channel| &channel.name);
        let is_valid = self.statistics.iter().all(is_valid_statistic)
            && self.statistics.is_sorted()
            && self.schema.target == schema.target
            && (is_window || target_names.eq(schema.target.columns()))
            && (self.bases.is_empty()
                || self.bases.iter().map(|it| it.channel).eq(target_channels))
            && self.bases.iter().all(is_valid_base)
            && self.seasons.iter().all(|season| (1..=MAX_LAG).contains(season))
            && self.limits.len() == channels.len()
            && self.limits.iter().all(is_valid_range)
            && self.list_features() == schema.features;
        let received = format_args!("{:?} with {:?}", self.statistics, self.bases);
        require(
            is_valid,
            "the stream",
            "consistent with the model's features and targets",
            received,
        )
    }
}

impl Mode {
    /// Checks the length or the horizon.
    ///
    /// # Errors
    /// If it is out of range.
    pub fn check(self) -> Result<(), BadArgument> {
        let (argument, value, min, max) = match self {
            Self::Window(length) => ("window", length, 2, MAX_WINDOW_LENGTH),
            Self::Horizon(horizon) => ("horizon", horizon, 1, MAX_LAG / 4),
        };
        require((min..=max).contains(&value), argument, format!("from {min} to {max} rows"), value)
    }
}
