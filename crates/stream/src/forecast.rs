//! The sets of lags that are proposed for a forecast.

use neurosize_common::require;

use crate::channels::compute_seasonal_lag;
use crate::dataset::Task;
use crate::series::MIN_ROW_COUNT;
use crate::{Base, Result, Series, Statistic, Stream};

/// The numbers of recent lags that are proposed.
const ORDERS: [usize; 2] = [2, 8];
/// Recent lags reach back at most this fraction of the median segment, as a divisor.
const HISTORY_DIVISOR: usize = 4;
/// Beyond this many features, the inputs other than the targets have fewer lags.
const MAX_FEATURE_COUNT: usize = 200;

/// What the network predicts, and from what.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Form {
    /// The change from the last value, from changes alone. It suits a series with a trend.
    Changes,
    /// The same from the last values too.
    ChangesAndLevels,
    /// The change from the last season's value.
    SeasonalChanges(usize),
    /// The targets themselves, from earlier values.
    Levels,
}

impl Series<'_, '_> {
    /// Definitions for this series' horizon, those that are closest to a naive forecast first.
    ///
    /// # Errors
    /// If the series was made without a horizon.
    pub fn propose_forecasts(&self) -> Result<Vec<Stream>> {
        let (template, horizon) = (&self.template, self.template.get_horizon());
        require(horizon > 0, "horizon", "given for a forecast", "absent")?;
        let is_regression = template.schema.target.task() == Task::Regression;
        let first_target = template.get_target_channels().start;
        let length = self.channels.timeline.get_median_length().saturating_sub(horizon);
        let mut seasons = self.propose_seasons(first_target);
        // A season's lags must leave half of the rows, and enough for forward folds to skip a horizon.
        let min_row_count = (length / 2).max(2 * horizon);
        seasons.retain(|&season| horizon.next_multiple_of(season) + min_row_count <= length);
        let mut forms = if is_regression { vec![Form::Changes] } else { Vec::new() };
        forms.push(Form::ChangesAndLevels);
        let has_own_lag = |season: &&usize| compute_seasonal_lag(**season, horizon) > 0;
        forms.extend(
            seasons.iter().filter(has_own_lag).map(|&season| Form::SeasonalChanges(season)),
        );
        forms.push(Form::Levels);

        let max_order = length / HISTORY_DIVISOR;
        let mut streams = Vec::<Stream>::new();
        for has_inputs in [false, true] {
            for order in ORDERS.map(|order| order.min(max_order).max(1)) {
                for &form in &forms {
                    let stream = self.define_forecast(form, order, has_inputs, &seasons);
                    let is_usable = streams.is_empty()
                        || self.list_labelled_positions(&stream, 1).len() >= MIN_ROW_COUNT;
                    if is_usable && !streams.contains(&stream) {
                        streams.push(stream);
                    }
                }
            }
        }
        Ok(streams)
    }

    /// The definition whose bases are the naive forecast of this `season`. Its one feature, the last
    /// change, is for the width of the intervals.
    pub fn define_naive_forecast(&self, stream: &Stream, season: usize) -> Stream {
        let channel = stream.get_target_channels().start;
        let statistics = vec![Statistic::Difference { channel, lag: 0, earlier_lag: 1 }];
        let bases = self.list_bases(compute_seasonal_lag(season, stream.get_horizon()));
        Stream { statistics, bases, ..stream.clone() }
    }

    fn list_bases(&self, lag: usize) -> Vec<Base> {
        let build_base = |channel: usize| Base {
            channel,
            lag,
            is_non_negative: self.template.limits[channel].0 >= 0.0,
        };
        self.template.get_target_channels().map(build_base).collect()
    }

    fn define_forecast(
        &self,
        form: Form,
        order: usize,
        has_inputs: bool,
        seasons: &[usize],
    ) -> Stream {
        let (template, horizon) = (&self.template, self.template.get_horizon());
        let (channels, targets) = (template.channels(), template.get_target_channels());
        let input_order = (MAX_FEATURE_COUNT / channels.len()).saturating_sub(1).min(order);
        let mut statistics = Vec::new();
        for channel in if has_inputs { 0..targets.end } else { targets.clone() } {
            let build_lag = |lag| Statistic::Lag { channel, lag };
            let build_difference =
                |lag, earlier_lag| Statistic::Difference { channel, lag, earlier_lag };
            let (is_target, is_category) =
                (targets.contains(&channel), channels[channel].is_category());
            // Categories have no differences.
            let form = if is_category { Form::Levels } else { form };
            let lag_count = if is_target { order } else { usize::from(!is_category) * input_order };
            statistics.extend((form != Form::Changes).then(|| build_lag(0)));
            statistics.extend((1..=lag_count).map(|lag| match form {
                Form::Levels => build_lag(lag),
                _ => build_difference(lag - 1, lag),
            }));
            for &season in seasons.iter().filter(|_| is_target) {
                // Last season's value of the forecast row, and that of the current row.
                let lag = compute_seasonal_lag(season, horizon);
                let earlier_lag = lag + horizon;
                statistics.extend(match form {
                    Form::Levels => [build_lag(lag), build_lag(earlier_lag)],
                    _ => [build_difference(lag, earlier_lag), build_difference(0, earlier_lag)],
                });
            }
        }
        statistics.sort_unstable();
        statistics.dedup();
        let lag = match form {
            Form::SeasonalChanges(season) => compute_seasonal_lag(season, horizon),
            _ => 0,
        };
        let has_bases = form != Form::Levels && template.schema.target.task() == Task::Regression;
        let bases = if has_bases { self.list_bases(lag) } else { Vec::new() };
        Stream { statistics, bases, seasons: seasons.to_vec(), ..template.clone() }
    }
}
