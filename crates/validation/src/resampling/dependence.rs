//! Samples and splits rows under a known dependence structure.

use std::cmp::Reverse;

use neurosize_common::require;
use rayon::prelude::*;

use super::interpolation::Interpolation;
use super::mix_bits;
use crate::Result;
use crate::dataset::{Dataset, Split, Targets};

/// A sample takes whole groups only if it then has this many. Otherwise it thins every group.
const MIN_SAMPLED_GROUP_COUNT: usize = 100;
/// A sample keeps this many groups of each class that has them.
const MIN_GROUPS_PER_CLASS: usize = 10;
/// Forward folds test this fraction of the rows, so that the first still trains on the rest.
const TEST_FRACTION: f64 = 0.5;
/// The blocks of time that count as independent. Longer ones are more so, but too few of them give
/// a rough standard error.
const TIME_BLOCK_COUNT: usize = 30;

/// What ties each row of a table to others.
#[derive(Debug)]
pub(super) enum Dependence {
    Independent,
    /// Each row's group.
    Groups(Vec<usize>),
    /// Each row's group, and the source rows that tie the groups together.
    Interpolated(Vec<usize>, Interpolation),
    /// Each row's time.
    Times(Vec<f64>),
    /// The first and the last time of each row's window, or of its forecast.
    Spans(Vec<f64>, Vec<f64>),
    /// The caller's folds, and each row's group.
    Given(Vec<Split>, Vec<usize>),
}

/// Numbers the distinct values in ascending order, and counts them. Each missing value is a value
/// of its own.
pub(super) fn encode_levels(values: &[f64]) -> (Vec<usize>, usize) {
    let mut sorted: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    sorted.par_sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut labels, mut count) = (vec![0; values.len()], 0);
    for level in sorted.chunk_by(|a, b| a.0 == b.0) {
        level.iter().for_each(|&(_, row)| labels[row] = count);
        count += 1;
    }
    (labels, count)
}

impl Dependence {
    /// A row without a time is in no fold, since it could be later than any test row.
    pub(super) fn from_times(times: Vec<f64>) -> Result<Self> {
        let mut known = times.iter().filter(|time| !time.is_nan());
        let varies = known.next().is_some_and(|first| known.any(|time| time != first));
        require(varies, "the number of different times", "at least 2", 1)?;
        Ok(Self::Times(times))
    }

    pub(super) fn from_splits(
        data: &Dataset,
        splits: &[Split],
        groups: Vec<usize>,
    ) -> Result<Self> {
        require(!splits.is_empty(), "the number of given folds", "at least 1", 0)?;
        let mut splits = splits.to_vec();
        for Split { train, test } in &mut splits {
            for rows in [&mut *train, &mut *test] {
                rows.sort_unstable();
                require(!rows.is_empty(), "each side of a given fold", "some rows", "empty")?;
                let (last, allowed) = (rows[rows.len() - 1], format!("under {}", data.rows()));
                require(last < data.rows(), "each row of a given fold", allowed, last)?;
            }
            let shared = test.iter().filter(|row| train.binary_search(row).is_ok()).count();
            require(shared == 0, "the number of rows on both sides of a given fold", 0, shared)?;
        }
        Ok(Self::Given(splits, groups))
    }

    pub(super) fn sample_rows(&self, data: &Dataset, rows: usize, seed: u64) -> Vec<usize> {
        let all = Vec::from_iter(0..data.rows());
        let fraction = rows as f64 / data.rows() as f64;
        match self {
            _ if fraction >= 1.0 => all,
            Self::Groups(labels) | Self::Interpolated(labels, _) => {
                let groups = shuffle_groups(data, &all, labels, seed);
                if fraction * (groups.len() as f64) < MIN_SAMPLED_GROUP_COUNT as f64 {
                    return data.sample(rows, seed);
                }
                let drawn = groups.chunk_by(|a, b| a.class == b.class).flat_map(|class| {
                    let count = (fraction * class.len() as f64).round() as usize;
                    class.iter().take(count.max(MIN_GROUPS_PER_CLASS))
                });
                let mut sample: Vec<usize> = drawn.flat_map(|group| &group.rows).copied().collect();
                sample.sort_unstable();
                sample
            }
            // A sample of the given folds could leave one of them empty.
            Self::Given(..) => all,
            // A series is thinned over its whole span, to keep every season and regime.
            Self::Independent | Self::Times(_) | Self::Spans(..) => data.sample(rows, seed),
        }
    }

    pub(super) fn split_rows(
        &self,
        data: &Dataset,
        sample: &[usize],
        count: usize,
        seed: u64,
    ) -> Result<Vec<Split>> {
        let count = count.min(sample.len()).max(2);
        let folds = match self {
            Self::Independent => data.select(sample)?.folds(count, seed)?,
            Self::Groups(labels) => {
                split_by_group(shuffle_groups(data, sample, labels, seed), sample.len(), count)
            }
            Self::Interpolated(labels, interpolation) => {
                let mut splits =
                    split_by_group(shuffle_groups(data, sample, labels, seed), sample.len(), count);
                splits.iter_mut().for_each(|split| interpolation.purge_split(split, sample));
                splits
            }
            Self::Times(times) => split_forward(&select_values(times, sample), count),
            Self::Spans(starts, ends) => {
                let mut splits = split_forward(&select_values(starts, sample), count);
                for Split { train, test } in &mut splits {
                    let test_starts = test.iter().map(|&index| starts[sample[index]]);
                    let cut = test_starts.fold(f64::INFINITY, f64::min);
                    train.retain(|&index| ends[sample[index]] < cut);
                }
                splits
            }
            Self::Given(splits, _) => {
                let restrict_rows = |rows: &[usize]| {
                    rows.iter().filter_map(|row| sample.binary_search(row).ok()).collect()
                };
                let restrict_split = |s: &Split| Split {
                    train: restrict_rows(&s.train),
                    test: restrict_rows(&s.test),
                };
                splits.iter().map(restrict_split).collect()
            }
        };
        let is_usable = |fold: &Split| !fold.train.is_empty() && !fold.test.is_empty();
        let folds: Vec<Split> = folds.into_iter().filter(is_usable).collect();
        require(!folds.is_empty(), "the number of groups or times in the sample", "at least 2", 1)?;
        Ok(folds)
    }

    pub(super) fn assign_units(&self, sample: &[usize]) -> Vec<usize> {
        match self {
            Self::Independent => sample.into(),
            Self::Groups(labels) | Self::Interpolated(labels, _) | Self::Given(_, labels) => {
                sample.iter().map(|&row| labels[row]).collect()
            }
            Self::Times(times) | Self::Spans(times, _) => {
                let earlier = count_earlier_rows(times);
                let block_count = TIME_BLOCK_COUNT.min(times.len());
                sample.iter().map(|&row| earlier[row] * block_count / times.len()).collect()
            }
        }
    }
}

fn select_values(values: &[f64], rows: &[usize]) -> Vec<f64> {
    rows.iter().map(|&row| values[row]).collect()
}

/// For each time, how many are strictly earlier.
fn count_earlier_rows(times: &[f64]) -> Vec<usize> {
    let mut sorted = Vec::from_iter(times.iter().copied().filter(|time| !time.is_nan()));
    sorted.par_sort_unstable_by(f64::total_cmp);
    times.par_iter().map(|time| sorted.partition_point(|other| other < time)).collect()
}

struct Group {
    /// The rarest class among its rows, which is the one that folds could run short of.
    class: usize,
    /// Indices into the sample.
    rows: Vec<usize>,
}

/// The groups of `sample` by class, and in a random order within a class.
fn shuffle_groups(data: &Dataset, sample: &[usize], labels: &[usize], seed: u64) -> Vec<Group> {
    let sizes: Vec<usize> = data.class_rows().iter().map(Vec::len).collect();
    let get_class = |index: &usize| match data.targets() {
        Targets::Classes(classes) => classes[sample[*index]],
        Targets::Values(_) => 0,
    };
    // `mix_bits` is one-to-one, so equal keys are equal groups.
    let mut keyed =
        Vec::from_iter(sample.iter().map(|&row| mix_bits(seed, labels[row] as u64)).zip(0..));
    keyed.par_sort_unstable();
    let group = |members: &[(u64, usize)]| {
        let rows: Vec<usize> = members.iter().map(|member| member.1).collect();
        let class = rows.iter().map(get_class).min_by_key(|&class| sizes[class]).unwrap_or(0);
        Group { class, rows }
    };
    let mut groups: Vec<Group> = keyed.chunk_by(|a, b| a.0 == b.0).map(group).collect();
    groups.sort_by_key(|group| group.class);
    groups
}

/// Assigns each group to the fold that has the fewest rows of its class, and then of all.
fn split_by_group(mut groups: Vec<Group>, rows: usize, count: usize) -> Vec<Split> {
    // Large groups go first, as they cannot be evened out later. Those of about one size stay in
    // their random order, so that another seed gives other folds.
    groups.sort_by_key(|group| (group.class, Reverse(group.rows.len().ilog2())));
    let (mut fold_indices, mut sizes) = (vec![0; rows], vec![0; count]);
    for class in groups.chunk_by(|a, b| a.class == b.class) {
        let mut class_sizes = vec![0; count];
        for group in class {
            let fold = (0..count).min_by_key(|&fold| (class_sizes[fold], sizes[fold])).unwrap_or(0);
            class_sizes[fold] += group.rows.len();
            sizes[fold] += group.rows.len();
            group.rows.iter().for_each(|&row| fold_indices[row] = fold);
        }
    }
    let split = |fold| {
        let (test, train) = (0..rows).partition(|&row| fold_indices[row] == fold);
        Split { train, test }
    };
    (0..count).map(split).collect()
}

/// Cuts the later rows at `count` times. Each fold trains on all rows before its cut, and tests all
/// after it and not just the next block: a model is used for long, and where a series drifts its
/// error grows with the distance. Rows of one time stay together.
fn split_forward(times: &[f64], count: usize) -> Vec<Split> {
    let timed_rows = Vec::from_iter((0..times.len()).filter(|&row| !times[row].is_nan()));
    let (rows, earlier) = (timed_rows.len(), count_earlier_rows(times));
    let step = TEST_FRACTION * rows as f64 / count as f64;
    // A cut moves on to the next time that there is, but never past the last.
    let last = earlier.iter().copied().max().unwrap_or(0);
    let cut = |fold: usize| {
        let requested = (rows as f64 - (count - fold) as f64 * step) as usize;
        earlier.iter().copied().filter(|&start| start >= requested).min().unwrap_or(last)
    };
    let mut cuts = Vec::from_iter((0..count).map(cut));
    cuts.dedup();
    let split = |cut: usize| {
        let (train, test) = timed_rows.iter().partition(|&&row| earlier[row] < cut);
        Split { train, test }
    };
    cuts.into_iter().map(split).collect()
}
