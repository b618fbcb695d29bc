//! Selects the folds, so that the cross-validated error estimates the error on new rows.
//!
//! [`FoldPlan::new`] follows the caller's [`Folding`], or else tests for entities, a time column,
//! interpolated rows, duplicates and dependence between adjacent rows. docs/new-rows.md gives the
//! rules.

mod dependence;
mod disjoint_sets;
mod duplicates;
mod entity;
mod file_order;
mod interpolation;
mod names;
mod near_duplicates;
mod note;
mod points;
mod request;
mod residuals;
mod sample;
mod serial_structure;
mod series_columns;
mod series_plan;
mod target_leakage;
#[cfg(test)]
mod tests;
mod time_column;

use neurosize_common::{BadArgument, require};

use self::dependence::{Dependence, encode_levels};
use self::file_order::Adjacency;
use self::interpolation::Interpolation;
pub use self::note::{Advice, ResamplingNote};
use self::points::Points;
pub use self::request::{Folding, Resampling};
use self::sample::RowSample;
pub use self::serial_structure::find_serial_structure;
pub use self::series_plan::SeriesPlan;
use crate::Result;
use crate::dataset::{Dataset, Split};

/// A smaller fraction of duplicates hardly moves the error, and gets no note.
const MIN_NOTED_DUPLICATE_FRACTION: f64 = 0.02;

/// How to sample one table and split it into folds.
#[derive(Debug)]
pub struct FoldPlan {
    /// The kind of folds.
    pub resampling: Resampling,
    /// Features that must not be inputs.
    pub excluded_features: Vec<usize>,
    /// The feature that holds each row's time.
    pub time_feature: Option<usize>,
    /// Timestamps whose trend must not be an input, because grouped folds cannot test how it
    /// extrapolates. Their cycles may be inputs.
    pub trendless_features: Vec<usize>,
    /// What was detected.
    pub notes: Vec<ResamplingNote>,
    /// An alternative plan that the data cannot rule out.
    pub rival: Option<Box<FoldPlan>>,
    dependence: Dependence,
}

impl FoldPlan {
    /// The plan that `folding` asks for, or with [`Folding::Auto`] the one that the data calls for.
    ///
    /// # Errors
    /// If `folding` names no usable column, or does not fit the rows.
    pub fn new(data: &Dataset, folding: &Folding, seed: u64) -> Result<Self> {
        let duplicates = duplicates::find_first_rows(data, seed);
        let originals = duplicates::list_originals(duplicates.as_deref(), data.rows());
        let sample = RowSample::draw_random(data, &originals, seed);
        let mut plan = match folding {
            Folding::Auto => Self::detect(data, &sample, duplicates, &originals, seed)?,
            Folding::Shuffle => {
                Self::from_dependence(Resampling::Stratified { copies: 0 }, Dependence::Independent)
            }
            Folding::Group(name) => Self::from_entity(data, &sample, find_feature(data, name)?)?,
            Folding::Time(name) => Self::from_time_column(data, find_time_feature(data, name)?)?,
            Folding::GroupAndTime(..) => {
                let allowed = "a group or a time column, without a window or a horizon";
                return Err(BadArgument::new("folding", allowed, "both").into());
            }
            Folding::Blocks => {
                let dependence =
                    Dependence::from_times((0..data.rows()).map(|row| row as f64).collect())?;
                Self::from_dependence(Resampling::Forward { column: None }, dependence)
            }
            Folding::Groups(groups) => {
                check_group_count(data, groups)?;
                Self::from_groups(&Vec::from_iter(groups.iter().map(|&group| group as f64)), None)?
            }
            Folding::Given(splits) => {
                let dependence = Dependence::from_splits(data, splits, (0..data.rows()).collect())?;
                Self::from_dependence(Resampling::Given, dependence)
            }
            Folding::GivenWithGroups(splits, groups) => {
                check_group_count(data, groups)?;
                Self::from_dependence(
                    Resampling::Given,
                    Dependence::from_splits(data, splits, groups.clone())?,
                )
            }
        };
        if matches!(plan.resampling, Resampling::Grouped { .. }) {
            let is_input = |feature: &usize| !plan.excluded_features.contains(feature);
            let timestamps =
                Vec::from_iter(time_column::find_timestamps(data, &sample).filter(is_input));
            // A model needs at least one input.
            if timestamps.len() + plan.excluded_features.len() < sample.columns.len() {
                plan.trendless_features = timestamps;
            }
        }
        let is_input = |index: &usize| {
            !plan.excluded_features.contains(index) && plan.time_feature != Some(*index)
        };
        let leaking_features = Vec::from_iter(
            target_leakage::find_leaking_features(&sample).into_iter().filter(is_input),
        );
        plan.notes.extend(
            leaking_features
                .iter()
                .map(|&index| ResamplingNote::TargetLeakage(get_feature_name(data, index))),
        );
        Ok(plan)
    }

    /// The plan that the data calls for. `originals` are the rows that duplicate no earlier one.
    fn detect(
        data: &Dataset,
        sample: &RowSample,
        duplicates: Option<Vec<usize>>,
        originals: &[usize],
        seed: u64,
    ) -> Result<Self> {
        let time_feature = time_column::find_time_column(data, sample);
        let entity = entity::find_entity(data, sample, time_feature);
        match (entity, time_feature) {
            (Some(entity), Some(time_feature)) => {
                let plan = if entity.is_long_panel(sample, time_feature) {
                    Self::from_time_column(data, time_feature)?
                } else {
                    Self::from_entity(data, sample, entity.feature)?
                };
                let (entity, time_feature) =
                    (get_feature_name(data, entity.feature), get_feature_name(data, time_feature));
                return Ok(
                    plan.with_note(ResamplingNote::Panel { entity, time_column: time_feature })
                );
            }
            (Some(entity), None) => {
                let note = ResamplingNote::Entity(get_feature_name(data, entity.feature));
                return Ok(Self::from_entity(data, sample, entity.feature)?.with_note(note));
            }
            (None, Some(time_feature)) => {
                let note = ResamplingNote::TimeColumn(get_feature_name(data, time_feature));
                return Ok(Self::from_time_column(data, time_feature)?.with_note(note));
            }
            (None, None) => {}
        }
        Self::detect_from_rows(data, sample, duplicates, originals, seed)
    }

    /// The plan for a table that has neither an entity nor a time column.
    fn detect_from_rows(
        data: &Dataset,
        sample: &RowSample,
        duplicates: Option<Vec<usize>>,
        originals: &[usize],
        seed: u64,
    ) -> Result<Self> {
        let first_rows = duplicates.unwrap_or_else(|| (0..data.rows()).collect());
        let points = Points::new(data, sample);
        let detect_interpolation = |points| Interpolation::detect(data, points, &first_rows, seed);
        if let Some(interpolation) = points.as_ref().and_then(detect_interpolation) {
            return Ok(Self::from_interpolation(interpolation));
        }
        let groups =
            points.and_then(|points| near_duplicates::group_rows(data, &points, originals, seed));
        let shuffled = Self::from_duplicates(&first_rows, ResamplingNote::DuplicateRows);
        let relation = file_order::classify_adjacency(data, sample, originals);
        // Forward folds keep near duplicates together only if they are adjacent in the file.
        let is_series = |groups: &Vec<usize>| {
            matches!(relation, Adjacency::SharedResiduals) && are_contiguous(groups, originals)
        };
        if let Some(groups) = groups.filter(|groups| !is_series(groups)) {
            let first_rows = Vec::from_iter(first_rows.iter().map(|&row| groups[row]));
            return Ok(Self::from_duplicates(&first_rows, ResamplingNote::NearDuplicateRows));
        }
        let (main, rival) = match relation {
            Adjacency::Independent => return Ok(shuffled),
            Adjacency::SimilarInputs => (shuffled, Self::from_file_order(data)?),
            Adjacency::SharedResiduals => (Self::from_file_order(data)?, shuffled),
        };
        Ok(Self { rival: Some(rival.into()), ..main }
            .with_note(ResamplingNote::SimilarAdjacentRows))
    }

    /// Shuffled folds that keep each row with its entry of `first_rows`.
    fn from_duplicates(first_rows: &[usize], build_note: fn(usize) -> ResamplingNote) -> Self {
        let count = first_rows.iter().enumerate().filter(|(row, first)| row != *first).count();
        let dependence = if count == 0 {
            Dependence::Independent
        } else {
            Dependence::Groups(first_rows.to_vec())
        };
        let plan = Self::from_dependence(Resampling::Stratified { copies: count }, dependence);
        let is_noted =
            count > 1 && count as f64 >= MIN_NOTED_DUPLICATE_FRACTION * first_rows.len() as f64;
        if is_noted { plan.with_note(build_note(count)) } else { plan }
    }

    /// Tracing is approximate, so the shuffled folds are the rival plan.
    fn from_interpolation(interpolation: Interpolation) -> Self {
        let count = interpolation.count_derived_rows();
        let dependence = Dependence::Interpolated(interpolation.list_groups(), interpolation);
        let rival =
            Self::from_dependence(Resampling::Stratified { copies: 0 }, Dependence::Independent);
        Self {
            rival: Some(rival.into()),
            ..Self::from_dependence(Resampling::Stratified { copies: count }, dependence)
        }
        .with_note(ResamplingNote::InterpolatedRows(count))
    }

    fn from_dependence(resampling: Resampling, dependence: Dependence) -> Self {
        Self {
            resampling,
            excluded_features: Vec::new(),
            time_feature: None,
            trendless_features: Vec::new(),
            notes: Vec::new(),
            rival: None,
            dependence,
        }
    }

    fn with_note(mut self, note: ResamplingNote) -> Self {
        self.notes.push(note);
        self
    }

    fn from_groups(labels: &[f64], column: Option<String>) -> Result<Self> {
        let (labels, groups) = encode_levels(labels);
        require(groups >= 2, "the number of groups", "at least 2", groups)?;
        Ok(Self::from_dependence(
            Resampling::Grouped { column, groups },
            Dependence::Groups(labels),
        ))
    }

    fn from_entity(data: &Dataset, sample: &RowSample, entity: usize) -> Result<Self> {
        let others = data.schema().features.len() - 1;
        require(others > 0, "the number of inputs beside the group column", "at least 1", others)?;
        let labels = data.values().column(entity).to_vec();
        let excluded_features = entity::find_label_features(data, sample, entity);
        Ok(Self {
            excluded_features,
            ..Self::from_groups(&labels, Some(get_feature_name(data, entity)))?
        })
    }

    fn from_time_column(data: &Dataset, time_feature: usize) -> Result<Self> {
        let dependence = Dependence::from_times(data.values().column(time_feature).to_vec())?;
        let resampling = Resampling::Forward { column: Some(get_feature_name(data, time_feature)) };
        Ok(Self {
            time_feature: Some(time_feature),
            ..Self::from_dependence(resampling, dependence)
        })
    }

    fn from_file_order(data: &Dataset) -> Result<Self> {
        let dependence = Dependence::from_times(file_order::compute_positions(data))?;
        let resampling = match data.targets().is_sorted_by_class() {
            true => Resampling::ForwardByClass,
            false => Resampling::Forward { column: None },
        };
        Ok(Self::from_dependence(resampling, dependence))
    }

    /// About `row_count` rows of `data`, in ascending order.
    pub fn sample_rows(&self, data: &Dataset, row_count: usize, seed: u64) -> Vec<usize> {
        self.dependence.sample_rows(data, row_count, seed)
    }

    /// Splits a `sample` of the rows of `data`, in ascending order, into about `fold_count` folds.
    /// Forward folds test only the later rows, and most of those in several folds. In a table
    /// with interpolated rows, a fold tests a source row once for each row that derives from it.
    ///
    /// # Errors
    /// If the sample has too few rows, groups or times for a fold.
    pub fn split_rows(
        &self,
        data: &Dataset,
        sample: &[usize],
        fold_count: usize,
        seed: u64,
    ) -> Result<Vec<Split>> {
        let mut splits = self.dependence.split_rows(data, sample, fold_count, seed)?;
        for Split { train, test } in &mut splits {
            train.iter_mut().chain(test).for_each(|row| *row = sample[*row]);
        }
        Ok(splits)
    }

    /// For each of `rows`, an index that it has in common with the rows that it depends on.
    pub fn assign_units(&self, rows: &[usize]) -> Vec<usize> {
        self.dependence.assign_units(rows)
    }
}

/// Whether at most one in ten of `rows` returns to a group after a row of another group. `groups`
/// has the first row of each row's group.
fn are_contiguous(groups: &[usize], rows: &[usize]) -> bool {
    let returns = |pair: &&[usize]| ![pair[1], groups[pair[0]]].contains(&groups[pair[1]]);
    10 * rows.windows(2).filter(returns).count() <= rows.len()
}

fn check_group_count(data: &Dataset, groups: &[usize]) -> Result<()> {
    Ok(require(
        groups.len() == data.rows(),
        "the number of group labels",
        data.rows(),
        groups.len(),
    )?)
}

fn get_feature_name(data: &Dataset, feature: usize) -> String {
    data.schema().features[feature].name.clone()
}

/// The feature with this name, or else at this position in the table, from 1.
fn find_feature(data: &Dataset, name: &str) -> Result<usize> {
    let schema = data.schema();
    let find_by_name = |name: &str| schema.features.iter().position(|feature| feature.name == name);
    let at_position = || schema.columns.get(name.parse::<usize>().ok()?.checked_sub(1)?);
    let feature = find_by_name(name).or_else(|| find_by_name(at_position()?));
    let allowed = "a column that is neither the target nor excluded";
    Ok(feature.ok_or_else(|| {
        BadArgument::new("the group or time column", allowed, format_args!("{name:?}"))
    })?)
}

/// As [`find_feature`], for a column that must be ordered.
fn find_time_feature(data: &Dataset, name: &str) -> Result<usize> {
    let feature = find_feature(data, name)?;
    let is_ordered = !data.schema().features[feature].is_category();
    require(
        is_ordered,
        "the time column",
        "dates or numbers",
        format_args!("the text column {name:?}"),
    )?;
    Ok(feature)
}

/// The SplitMix64 finaliser: a quick hash, and a seeded random order when sorted by.
fn mix_bits(seed: u64, value: u64) -> u64 {
    let mut bits = value.wrapping_add(seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Whether two cells are equal, or both missing.
fn are_equal(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

/// At most `limit` of `items`, at even steps.
fn subsample_evenly<T: Copy>(items: &[T], limit: usize) -> Vec<T> {
    let count = limit.min(items.len());
    (0..count).map(|step| items[step * items.len() / count]).collect()
}
