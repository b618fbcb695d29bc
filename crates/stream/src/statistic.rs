//! One feature of earlier rows. The export crate's templates have the same formulas in C.

use std::iter::zip;

use serde::{Deserialize, Serialize};

use crate::dataset::{Feature, Kind};

/// A function of the channels' samples up to the current row. A `channel` is an index into
/// [`Stream::channels`](crate::Stream::channels), and a `lag` counts rows back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the type's documentation explains the fields")]
pub enum Statistic {
    /// One sample.
    Lag { channel: usize, lag: usize },
    /// The sample at `lag` less that at `earlier_lag`.
    Difference { channel: usize, lag: usize, earlier_lag: usize },
    /// The window's mean.
    Mean { channel: usize },
    /// The window's population standard deviation.
    Deviation { channel: usize },
    /// The mean absolute difference of the window's consecutive samples.
    Variation { channel: usize },
    /// The window's lowest sample.
    Minimum { channel: usize },
    /// The window's highest sample.
    Maximum { channel: usize },
    /// How fast two channels circle each other: the mean of x·Δy − y·Δx around the window's closed
    /// path, over both deviations. It is 0 if either channel is constant.
    Rotation { channel: usize, other_channel: usize },
}

impl Statistic {
    /// The channels that it reads; both are the same unless it is a rotation.
    pub fn get_channels(self) -> [usize; 2] {
        match self {
            Self::Rotation { channel, other_channel } => [channel, other_channel],
            Self::Lag { channel, .. }
            | Self::Difference { channel, .. }
            | Self::Mean { channel }
            | Self::Deviation { channel }
            | Self::Minimum { channel }
            | Self::Maximum { channel }
            | Self::Variation { channel } => [channel; 2],
        }
    }

    /// The furthest lag that it names, which is 0 for a statistic of a window.
    pub fn get_max_lag(self) -> usize {
        match self {
            Self::Lag { lag, .. } => lag,
            Self::Difference { lag, earlier_lag, .. } => lag.max(earlier_lag),
            _ => 0,
        }
    }

    pub(crate) fn needs_window(self) -> bool {
        !matches!(self, Self::Lag { .. } | Self::Difference { .. })
    }

    /// The same statistic of other channels.
    #[must_use]
    pub fn map_channels(mut self, reindex: impl Fn(usize) -> usize) -> Self {
        match &mut self {
            Self::Rotation { channel, other_channel } => {
                (*channel, *other_channel) = (reindex(*channel), reindex(*other_channel));
            }
            Self::Lag { channel, .. }
            | Self::Difference { channel, .. }
            | Self::Mean { channel }
            | Self::Deviation { channel }
            | Self::Minimum { channel }
            | Self::Maximum { channel }
            | Self::Variation { channel } => *channel = reindex(*channel),
        }
        self
    }

    /// Its name and kind as a model's feature.
    pub(crate) fn describe(self, channels: &[Feature]) -> Feature {
        let [first, second] = self.get_channels().map(|channel| &channels[channel]);
        let name = &first.name;
        let format_lag = |lag| match lag {
            0 => format!("{name}[t]"),
            lag => format!("{name}[t-{lag}]"),
        };
        let name = match self {
            Self::Lag { lag, .. } => {
                return Feature { name: format_lag(lag), kind: first.kind.clone() };
            }
            Self::Difference { lag, earlier_lag, .. } => {
                format!("{}-{}", format_lag(lag), format_lag(earlier_lag))
            }
            Self::Mean { .. } => format!("mean({name})"),
            Self::Deviation { .. } => format!("deviation({name})"),
            Self::Variation { .. } => format!("variation({name})"),
            Self::Minimum { .. } => format!("minimum({name})"),
            Self::Maximum { .. } => format!("maximum({name})"),
            Self::Rotation { .. } => format!("rotation({name}/{})", second.name),
        };
        Feature { name, kind: Kind::Number }
    }

    /// Its value at `position`, where a window has `length` samples. It is NaN if a channel has had
    /// no sample by the first position that it reads.
    pub(crate) fn compute(self, channels: &[Vec<f64>], position: usize, length: usize) -> f64 {
        let [x, y] = self.get_channels().map(|channel| &channels[channel][..=position]);
        let [xs, ys] = [x, y].map(|samples| &samples[position + 1 - length..]);
        let (count, earlier) = (length as f64, ..length - 1);
        match self {
            Self::Lag { lag, .. } => x[position - lag],
            Self::Difference { lag, earlier_lag, .. } => {
                x[position - lag] - x[position - earlier_lag]
            }
            Self::Mean { .. } => xs[0] + sum_pairs(xs, xs, |x, _| x - xs[0]) / count,
            Self::Deviation { .. } => compute_deviation(xs),
            Self::Variation { .. } => {
                sum_pairs(&xs[1..], &xs[earlier], |x, previous| (x - previous).abs())
                    / (count - 1.0)
            }
            // A comparison with NaN is false, so a missing first sample stays.
            Self::Minimum { .. } => xs.iter().fold(xs[0], |low, &x| if x < low { x } else { low }),
            Self::Maximum { .. } => {
                xs.iter().fold(xs[0], |high, &x| if x > high { x } else { high })
            }
            Self::Rotation { .. } => {
                let multiply = |x: f64, y: f64| (x - xs[0]) * (y - ys[0]);
                let area = sum_pairs(&xs[earlier], &ys[1..], multiply)
                    - sum_pairs(&xs[1..], &ys[earlier], multiply);
                let scale = count * compute_deviation(xs) * compute_deviation(ys);
                if scale == 0.0 { 0.0 } else { area / scale }
            }
        }
    }
}

/// Subtracting the first sample avoids cancellation, and makes a constant window's exactly 0.
fn compute_deviation(samples: &[f64]) -> f64 {
    let (origin, count) = (samples[0], samples.len() as f64);
    let mean = sum_pairs(samples, samples, |x, _| x - origin) / count;
    (sum_pairs(samples, samples, |x, _| (x - origin - mean).powi(2)) / count).sqrt()
}

/// The sum of `term` over two slices of one length, in independent lanes so that it is vectorised.
pub(crate) fn sum_pairs(xs: &[f64], ys: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    const LANE_COUNT: usize = 8;
    let ((x_chunks, x_rest), (y_chunks, y_rest)) =
        (xs.as_chunks::<LANE_COUNT>(), ys.as_chunks::<LANE_COUNT>());
    let mut sums = [0.0; LANE_COUNT];
    for (x, y) in zip(x_chunks, y_chunks) {
        (0..LANE_COUNT).for_each(|lane| sums[lane] += term(x[lane], y[lane]));
    }
    sums.into_iter().chain(zip(x_rest, y_rest).map(|(&x, &y)| term(x, y))).sum()
}
