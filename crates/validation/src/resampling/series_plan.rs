//! Folds for windows and forecasts, in which no test row shares a sample with a training row's
//! window or target.

use std::collections::HashMap;

use neurosize_common::{BadArgument, require};

use super::dependence::Dependence;
use super::names::{EntityName, classify_entity_name};
use super::series_columns::{TimeRequest, detect_series_columns};
use super::{FoldPlan, Folding, Resampling, file_order, find_feature, get_feature_name};
use crate::Result;
use crate::dataset::{Dataset, Kind, Targets};
use crate::stream::{Mode, Series, SeriesColumns, Stream};

/// A detected column makes the folds if it has this many groups.
const MIN_GROUP_COUNT: usize = 3;

/// The roles of a stream's columns, and what the caller asked of its folds.
#[derive(Debug)]
pub struct SeriesPlan {
    /// The columns that order the rows and tell the series apart.
    pub columns: SeriesColumns,
    group: Option<usize>,
    time: TimeRequest,
    is_forecast: bool,
}

impl SeriesPlan {
    /// Takes the columns that `folding` names, and detects the others.
    ///
    /// # Errors
    /// If `folding` names no usable column, or asks for folds that would split a window.
    pub fn new(data: &Dataset, folding: &Folding, is_forecast: bool) -> Result<Self> {
        let (group, time) = match folding {
            Folding::Auto => (None, None),
            Folding::Group(group) => (Some(group), None),
            Folding::Time(time) => (None, Some(time.as_str())),
            Folding::Blocks => (None, Some(Folding::FILE_ORDER)),
            Folding::GroupAndTime(group, time) => (Some(group), Some(time.as_str())),
            _ => {
                let allowed = "detected, or by a group or time column, with a window or a horizon";
                return Err(BadArgument::new("the folds", allowed, "shuffled or given").into());
            }
        };
        let group = group.map(|name| find_feature(data, name)).transpose()?;
        let time = match time {
            None => TimeRequest::Detect,
            Some(Folding::FILE_ORDER) => TimeRequest::FileOrder,
            Some(name) => TimeRequest::Column(super::find_time_feature(data, name)?),
        };
        let columns = detect_series_columns(data, group, time, is_forecast);
        Ok(Self { columns, group, time, is_forecast })
    }

    /// The folds of the table that `series`, which was made from `data`, builds for `stream` at
    /// `positions`. Subjects make them where there are any, and otherwise they run forward.
    ///
    /// # Errors
    /// If the group column has one value in those rows.
    pub fn build_folds(
        &self,
        data: &Dataset,
        series: &Series,
        stream: &Stream,
        positions: &[usize],
    ) -> Result<FoldPlan> {
        let (rows, values) = (series.rows(), data.values());
        let list_values =
            |feature| Vec::from_iter(positions.iter().map(|&it| values[[rows[it], feature]]));
        let target_rows =
            Vec::from_iter(positions.iter().map(|it| rows[it + stream.get_horizon()]));
        let targets = data.targets().select_rows(&target_rows);
        // A forecast with a given time is for later rows of the same series.
        let allows_groups = !self.is_forecast || self.time == TimeRequest::Detect;
        let classify_name = |key: usize| classify_entity_name(&data.schema().features[key].name);
        let mut keys = self.columns.keys.clone();
        keys.retain(|&key| !self.is_forecast || classify_name(key) == EntityName::Individual);
        keys.sort_by_key(|&key| std::cmp::Reverse(classify_name(key)));
        let is_subject = |&key: &usize| can_hold_out_groups(&list_values(key), &targets);
        // Series on one calendar have the same shocks, which grouped folds would let a network memorise.
        let has_dates = self
            .columns
            .time
            .is_some_and(|it| matches!(data.schema().features[it].kind, Kind::Date { .. }));
        let allows_given = |&key: &usize| !(self.is_forecast && has_dates) || keys.contains(&key);
        let subject =
            self.group.filter(allows_given).or_else(|| keys.iter().copied().find(is_subject));
        if let Some(subject) = subject.filter(|_| allows_groups) {
            // The rows without a value are one series, so they must be one group.
            let labels =
                list_values(subject).into_iter().map(|it| if it.is_nan() { f64::MAX } else { it });
            return FoldPlan::from_groups(
                &Vec::from_iter(labels),
                Some(get_feature_name(data, subject)),
            );
        }
        let recordings = Vec::from_iter(positions.iter().map(|&it| series.find_segment(it) as f64));
        if !self.is_forecast && series.has_restarts() && can_hold_out_groups(&recordings, &targets)
        {
            return FoldPlan::from_groups(&recordings, None);
        }

        let is_by_class = !self.is_forecast
            && !matches!(self.time, TimeRequest::Column(_))
            && targets.is_sorted_by_class()
            && data.targets().is_sorted_by_class();
        let (times, resampling) = match self.columns.time {
            _ if is_by_class => (file_order::compute_positions(data), Resampling::ForwardByClass),
            Some(time) if has_dates || !(self.is_forecast && series.has_restarts()) => {
                let column = Some(get_feature_name(data, time));
                (values.column(time).to_vec(), Resampling::Forward { column })
            }
            _ => (self.count_earlier_rows(data, rows), Resampling::Forward { column: None }),
        };
        let find_span = |&position: &usize| {
            let span =
                &rows[position + 1 - stream.get_window_length()..=position + stream.get_horizon()];
            let times = span.iter().map(|&row| times[row]);
            times.fold((f64::INFINITY, f64::NEG_INFINITY), |(start, end), time| {
                (start.min(time), end.max(time))
            })
        };
        let (starts, ends): (Vec<f64>, Vec<f64>) = positions.iter().map(find_span).unzip();
        let first_end = ends.iter().copied().fold(f64::INFINITY, f64::min);
        let later_count = starts.iter().filter(|&&start| start > first_end).count();
        let (argument, length) = match stream.mode() {
            Mode::Window(length) => ("window", length),
            Mode::Horizon(horizon) => ("horizon", horizon),
        };
        let allowed =
            "short enough that a tenth of the rows can be tested after the first one ends";
        require(10 * later_count >= starts.len(), argument, allowed, length)?;
        Ok(FoldPlan::from_dependence(resampling, Dependence::Spans(starts, ends)))
    }

    /// For each row of `data`, the number of earlier `rows` of its own series.
    fn count_earlier_rows(&self, data: &Dataset, rows: &[usize]) -> Vec<f64> {
        let (values, mut counts) = (data.values(), HashMap::<Vec<u64>, f64>::new());
        let list_keys =
            |row: usize| self.columns.keys.iter().map(move |&key| values[[row, key]].to_bits());
        let mut times = vec![0.0; data.rows()];
        for run in rows.chunk_by(|&a, &b| list_keys(a).eq(list_keys(b))) {
            let count = counts.entry(list_keys(run[0]).collect()).or_default();
            for &row in run {
                (times[row], *count) = (*count, *count + 1.0);
            }
        }
        times
    }
}

/// Whether there are enough `groups`, and holding one out leaves every class in training.
fn can_hold_out_groups(groups: &[f64], targets: &Targets) -> bool {
    let get_class =
        |row: usize| if let Targets::Classes(labels) = targets { labels[row] } else { 0 };
    let mut pairs =
        Vec::from_iter((0..groups.len()).map(|row| (get_class(row), groups[row].to_bits())));
    pairs.sort_unstable();
    pairs.dedup();
    let distinct = std::collections::HashSet::<u64>::from_iter(pairs.iter().map(|pair| pair.1));
    distinct.len() >= MIN_GROUP_COUNT
        && pairs.chunk_by(|a, b| a.0 == b.0).all(|class| class.len() > 1)
}
