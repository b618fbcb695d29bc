//! The computation of a header for a model whose features are those of earlier rows.

use neurosize_common::{BadArgument, require};
use neurosize_mlp::Model;
use neurosize_mlp::stream::{Base, Mode, Statistic, Stream};

use crate::fixed::ConstantArray;
use crate::layout::ExportLayout;

/// The sums of a longer window lose digits in a float, and leave an integer sample too few.
const MAX_WINDOW_LENGTH: usize = 4_096;

/// The squares of samples with a range outside this overflow or underflow a float.
const WINDOW_RANGES: std::ops::Range<f64> = 1e-12..1e12;

/// One number of a sample: a numeric channel, or a 0 or 1 for one category.
pub(crate) struct SampleInput {
    pub(crate) name: String,
    /// The index of its channel in the model's stream.
    pub(crate) channel: usize,
    /// Its minimum and maximum in training.
    pub(crate) limits: (f64, f64),
}

/// A model's stream, with indices into a sample in place of its channels.
pub(crate) struct StreamPlan<'a> {
    pub(crate) definition: &'a Stream,
    pub(crate) inputs: Vec<SampleInput>,
    /// One for each number of the row that the network takes, in ascending order of their kinds.
    pub(crate) statistics: Vec<Statistic>,
    pub(crate) bases: Vec<Base>,
}

/// The number of statistics of each kind, in the order that the features have.
#[derive(Default)]
pub(crate) struct KindCounts {
    pub(crate) samples: usize,
    pub(crate) differences: usize,
    pub(crate) means: usize,
    pub(crate) deviations: usize,
    pub(crate) variations: usize,
    pub(crate) minima: usize,
    pub(crate) maxima: usize,
    pub(crate) rotations: usize,
}

impl<'a> StreamPlan<'a> {
    pub(crate) fn new(model: &'a Model, layout: &ExportLayout) -> Option<Self> {
        let definition = model.stream()?;
        let numbers = layout.features.iter().zip(&layout.categories);
        let numbers =
            Vec::from_iter(numbers.map(|(&it, &category)| (definition.statistics()[it], category)));
        let used_channels = numbers
            .iter()
            .flat_map(|&(it, category)| it.get_channels().map(|channel| (channel, category)));
        let mut sources = Vec::from_iter(
            used_channels.chain(definition.bases().iter().map(|base| (base.channel, None))),
        );
        sources.sort_unstable();
        sources.dedup();
        let find_input =
            |channel, category| sources.partition_point(|&it| it < (channel, category));
        let build_input = |&(channel, category): &(usize, Option<usize>)| SampleInput {
            name: definition.channels()[channel].input_names().swap_remove(category.unwrap_or(0)),
            channel,
            limits: category.map_or(definition.limits()[channel], |_| (0.0, 1.0)),
        };
        let reindex_base = |&base: &Base| Base { channel: find_input(base.channel, None), ..base };
        Some(Self {
            definition,
            inputs: sources.iter().map(build_input).collect(),
            statistics: numbers
                .iter()
                .map(|&(it, category)| it.map_channels(|channel| find_input(channel, category)))
                .collect(),
            bases: definition.bases().iter().map(reindex_base).collect(),
        })
    }

    /// Checks that a header's running sums can hold the features.
    pub(crate) fn check(&self) -> Result<(), BadArgument> {
        let Mode::Window(length) = self.definition.mode() else { return Ok(()) };
        let allowed = format!("at most {MAX_WINDOW_LENGTH} rows in a C header");
        require(length <= MAX_WINDOW_LENGTH, "window", allowed, length)?;
        self.inputs.iter().try_for_each(|SampleInput { name, limits: (low, high), .. }| {
            let allowed = format!("within {WINDOW_RANGES:?} in a C header");
            let received = format_args!("{:e} for {name:?}", high - low);
            require(WINDOW_RANGES.contains(&(high - low)), "a channel's range", allowed, received)
        })
    }

    pub(crate) fn is_window(&self) -> bool {
        matches!(self.definition.mode(), Mode::Window(_))
    }

    pub(crate) fn count_kinds(&self) -> KindCounts {
        let mut counts = KindCounts::default();
        for statistic in &self.statistics {
            *match statistic {
                Statistic::Lag { .. } => &mut counts.samples,
                Statistic::Difference { .. } => &mut counts.differences,
                Statistic::Mean { .. } => &mut counts.means,
                Statistic::Deviation { .. } => &mut counts.deviations,
                Statistic::Variation { .. } => &mut counts.variations,
                Statistic::Minimum { .. } => &mut counts.minima,
                Statistic::Maximum { .. } => &mut counts.maxima,
                Statistic::Rotation { .. } => &mut counts.rotations,
            } += 1;
        }
        counts
    }

    /// The samples that a forecast's state holds, of all inputs.
    pub(crate) fn count_history_samples(&self) -> usize {
        self.list_history_starts()[self.inputs.len()]
    }

    /// Where each input's earlier samples start in a forecast's history, and where the last end.
    pub(crate) fn list_history_starts(&self) -> Vec<usize> {
        let mut lengths = vec![1; self.inputs.len()];
        let lags = self.statistics.iter().map(|it| (it.get_channels()[0], it.get_max_lag()));
        for (input, lag) in lags.chain(self.bases.iter().map(|base| (base.channel, base.lag))) {
            lengths[input] = lengths[input].max(lag + 1);
        }
        let ends = lengths.into_iter().scan(0, |end, length| {
            *end += length;
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    }

    /// The tables of indices, none of them empty. `firsts` has each feature's input, or its sample
    /// in the history, and `seconds` the other one of each rotation or difference.
    pub(crate) fn list_tables(&self) -> Vec<ConstantArray> {
        let starts = if self.is_window() { Vec::new() } else { self.list_history_starts() };
        let find_sample = |input: usize, lag| starts.get(input).map_or(input, |start| start + lag);
        let find_indices = |statistic: &Statistic| match *statistic {
            Statistic::Lag { channel, lag } => (find_sample(channel, lag), None),
            Statistic::Difference { channel, lag, earlier_lag } => {
                (find_sample(channel, lag), Some(find_sample(channel, earlier_lag)))
            }
            Statistic::Rotation { channel, other_channel } => (channel, Some(other_channel)),
            other => (other.get_channels()[0], None),
        };
        let (firsts, seconds): (Vec<_>, Vec<_>) = self.statistics.iter().map(find_indices).unzip();
        let tables = [
            ("starts", starts),
            ("firsts", firsts),
            ("seconds", seconds.into_iter().flatten().collect()),
        ];
        let tables = tables.into_iter().filter(|(_, values)| !values.is_empty());
        tables
            .map(|(name, values)| ConstantArray::new(name, values.into_iter().map(|it| it as i64)))
            .collect()
    }

    /// `sizeof(net_state)` on a 32-bit chip, which is no less than on an 8-bit one.
    pub(crate) fn count_state_bytes(&self, sample_bytes: usize, is_fixed: bool) -> usize {
        if !self.is_window() {
            return sample_bytes * (self.count_history_samples() + 1);
        }
        let product_bytes = if is_fixed { 8 } else { 4 };
        let alignment = sample_bytes.max(product_bytes);
        let counts = self.count_kinds();
        let delta_bytes = if counts.minima + counts.maxima > 0 { 16 } else { 8 };
        let channel_bytes =
            (2 * sample_bytes + product_bytes + delta_bytes).next_multiple_of(alignment);
        let area_bytes = product_bytes * counts.rotations;
        (channel_bytes * self.inputs.len() + area_bytes + 2).next_multiple_of(alignment)
    }
}
