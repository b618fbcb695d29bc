//! Proposes the periods of a series, from its calendar and from its variogram.

use crate::Series;
use crate::dataset::{Feature, Kind};
use crate::statistic::sum_pairs;

/// An hour, a day, a week and a year, in days.
const CALENDAR_PERIODS: [f64; 4] = [1.0 / 24.0, 1.0, 7.0, 365.25];
/// Periods up to this many rows are sought without a calendar. A calendar proposes longer ones too.
const MAX_DETECTED_SEASON: usize = 400;
const MAX_CALENDAR_SEASON: usize = 2_016;
/// A season fits this many times in the median segment.
const MIN_CYCLE_COUNT: usize = 3;
/// A detected one fits this many times, since a random walk often seems to have a few long cycles.
const MIN_DETECTED_CYCLE_COUNT: usize = 5;
/// The variogram is measured on about this many rows.
const MAX_ROW_COUNT: usize = 10_000;
/// A period is detected if the variogram there is under this fraction of its mean over a period.
const MAX_DIP_FRACTION: f64 = 0.7;
/// Of several dips, the shortest within this factor of the lowest is the period, not a multiple.
const DIP_TOLERANCE: f64 = 2.0;

impl Series<'_, '_> {
    /// At most two periods in rows of a `channel`, in ascending order.
    pub(crate) fn propose_seasons(&self, channel: usize) -> Vec<usize> {
        let length = self.channels.timeline.get_median_length();
        let max_season = (length / MIN_CYCLE_COUNT).min(MAX_CALENDAR_SEASON);
        let mut seasons = self.list_calendar_seasons();
        seasons.retain(|&season| (2..=max_season).contains(&season));
        seasons.truncate(2);
        let detected = self
            .detect_season(channel, (length / MIN_DETECTED_CYCLE_COUNT).min(MAX_DETECTED_SEASON));
        let is_new = |detected: &usize| {
            seasons.iter().all(|season| 20 * season.abs_diff(*detected) > *season)
        };
        if let Some(detected) = detected.filter(is_new) {
            seasons.truncate(1);
            seasons.push(detected);
        }
        seasons.sort_unstable();
        seasons
    }

    fn list_calendar_seasons(&self) -> Vec<usize> {
        let Some((Feature { kind: Kind::Date { .. }, .. }, sampling)) = &self.template.time else {
            return Vec::new();
        };
        let periods = CALENDAR_PERIODS.iter().filter(|_| !self.has_tied_times());
        periods.map(|period| (period / sampling.step).round() as usize).collect()
    }

    /// The lag of the variogram's deepest dip that recurs at twice the lag, if it has one.
    fn detect_season(&self, channel: usize, max_season: usize) -> Option<usize> {
        let variogram =
            Vec::from_iter((0..=2 * max_season).map(|lag| self.compute_variance(channel, lag)));
        let compute_mean = |end: usize, season: usize| {
            variogram[end + 1 - season..end].iter().sum::<f64>() / (season - 1) as f64
        };
        let is_period = |&season: &usize| {
            let is_dip = |lag: usize| variogram[lag] < MAX_DIP_FRACTION * compute_mean(lag, season);
            variogram[season] <= variogram[season - 1].min(variogram[season + 1])
                && is_dip(season)
                && is_dip(2 * season)
        };
        let periods = Vec::from_iter((2..=max_season).filter(is_period));
        let lowest = periods.iter().map(|&season| variogram[season]).reduce(f64::min)?;
        // Without noise, the dips differ only by rounding.
        let limit =
            |season| DIP_TOLERANCE * lowest + f64::EPSILON.sqrt() * compute_mean(season, season);
        periods.into_iter().find(|&season| variogram[season] <= limit(season))
    }

    /// The variance of the differences between samples `lag` rows apart, which a trend leaves alone.
    fn compute_variance(&self, channel: usize, lag: usize) -> f64 {
        let (mut count, mut sum, mut squares) = (0, 0.0, 0.0);
        for segment in &self.channels.timeline.segments {
            let samples = &self.channels.samples[channel][segment.clone()];
            let samples = &samples[samples.partition_point(|sample| sample.is_nan())..];
            let length = samples.len().saturating_sub(lag).min(MAX_ROW_COUNT - count);
            let (earlier, later) =
                (&samples[..length], &samples[lag.min(samples.len())..][..length]);
            sum += sum_pairs(later, earlier, |x, y| x - y);
            squares += sum_pairs(later, earlier, |x, y| (x - y).powi(2));
            count += length;
        }
        squares / count as f64 - (sum / count as f64).powi(2)
    }
}
