//! The statistics of a window, and the lengths that are proposed for it.

use crate::{Mode, Result, Series, Statistic, Stream};

/// The proposed lengths are the powers of two between these.
const MIN_PROPOSED_LENGTH: usize = 4;
const MAX_PROPOSED_LENGTH: usize = 1_024;
/// A proposed window fits this many times in the median segment,
const MIN_WINDOWS_PER_SEGMENT: usize = 3;
/// and this many times in all rows.
const MIN_WINDOW_COUNT: usize = 50;
/// Rotations are offered for channels this close in the file, as a sensor's three axes are.
const MAX_AXIS_DISTANCE: usize = 2;
/// Training windows overlap until there are this many,
const SUFFICIENT_WINDOW_COUNT: usize = 2_000;
/// or until each row is in this many.
const MAX_OVERLAP: usize = 4;

impl Series<'_, '_> {
    /// Every statistic of a window of `length` rows.
    ///
    /// # Errors
    /// If `length` is out of range.
    pub fn define_window(&self, length: usize) -> Result<Stream> {
        let (mode, numbers) = (Mode::Window(length), self.list_numeric_channels());
        mode.check()?;
        let channel_count = self.template.channels().len();
        let mut statistics =
            Vec::from_iter((0..channel_count).map(|channel| Statistic::Lag { channel, lag: 0 }));
        for (index, &channel) in numbers.iter().enumerate() {
            statistics.extend([
                Statistic::Mean { channel },
                Statistic::Deviation { channel },
                Statistic::Variation { channel },
                Statistic::Minimum { channel },
                Statistic::Maximum { channel },
            ]);
            let others = numbers[index + 1..].iter().take(MAX_AXIS_DISTANCE);
            statistics.extend(
                others.map(|&other_channel| Statistic::Rotation { channel, other_channel }),
            );
        }
        statistics.sort_unstable();
        Ok(Stream { mode, statistics, ..self.template.clone() })
    }

    /// Windows of several lengths, the shortest first.
    pub fn propose_windows(&self) -> Vec<Stream> {
        let timeline = &self.channels.timeline;
        let max_length = (timeline.get_median_length() / MIN_WINDOWS_PER_SEGMENT)
            .min(timeline.rows.len() / MIN_WINDOW_COUNT)
            .clamp(MIN_PROPOSED_LENGTH, MAX_PROPOSED_LENGTH);
        let lengths = (MIN_PROPOSED_LENGTH.ilog2()..=max_length.ilog2()).map(|power| 1 << power);
        lengths.map(|length| self.define_window(length).expect("the length is in range")).collect()
    }

    /// The rows from one training window of `stream` to the next; 1 for a forecast.
    pub fn choose_stride(&self, stream: &Stream) -> usize {
        let length = stream.get_window_length();
        (self.rows().len() / SUFFICIENT_WINDOW_COUNT).clamp(length.div_ceil(MAX_OVERLAP), length)
    }
}
