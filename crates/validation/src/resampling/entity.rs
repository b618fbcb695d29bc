//! Detects the group column: one that identifies an entity with several rows, such as a customer.

use rayon::prelude::*;

use super::names::{self, EntityName};
use super::sample::{RankedColumn, RowSample, Triplet, compute_contrast};
use super::{are_equal, mix_bits};
use crate::dataset::{Dataset, Feature, Kind};

/// With fewer values, a column is a category whatever its name. Folds need this many groups.
const MIN_NAMED_ENTITY_COUNT: usize = 5;
/// With this many values, a named column of labels is an entity. Below, its rows must be similar.
const LARGE_ENTITY_COUNT: usize = 20;
/// The minimum number of values, counted as if all were equally common, of an entity that has no
/// informative name.
const MIN_UNNAMED_ENTITY_COUNT: f64 = 10.0;
/// The same where some values are far more frequent than others, as with cities.
const MIN_UNEVEN_ENTITY_COUNT: f64 = 50.0;
/// A named entity matters once this fraction of the rows repeat one.
const MIN_NAMED_PEER_COUNT: f64 = 0.05;
/// Without an informative name, a row must have about this many others of its entity.
const MIN_UNNAMED_PEER_COUNT: f64 = 0.8;
/// Serial numbers may be sparse, with a range of up to this many for each one in use.
const MAX_RANGE_PER_ENTITY: f64 = 3.0;
/// Numbers of one length from here up are taken for codes, however far apart.
const MIN_FIXED_WIDTH_CODE: f64 = 1e4;
/// Entities have about as many rows as each other, where a few cities hold most of the rows. This
/// is the minimum evenness: the number of values as if equally common, over their true number.
const MIN_EVENNESS: f64 = 0.6;
/// Below this contrast, the inputs of one entity's rows are near duplicates.
const NEAR_DUPLICATE_CONTRAST: f64 = 0.6;
/// Below this contrast, a column is a constant attribute of the entity, as a person's sex or height
/// is.
const CONSTANT_ATTRIBUTE_CONTRAST: f64 = 0.05;
/// This many constant attributes tell entities apart. One could be a coarser form of the same
/// category.
const MIN_CONSTANT_ATTRIBUTE_COUNT: usize = 2;
/// An effect is smooth if rows of adjacent values keep this fraction of the similarity of rows of
/// one value.
const SMOOTH_FRACTION: f64 = 0.5;

#[derive(Clone, Copy)]
pub(super) struct Entity {
    pub(super) feature: usize,
    name: EntityName,
    /// The contrast in the target. The lower, the more a network gains by knowing the entity.
    target: f64,
}

impl Entity {
    /// Whether these are a few things that are followed for long, as five shops are over years. New
    /// rows are then later rows of the same ones.
    pub(super) fn is_long_panel(&self, sample: &RowSample, time_feature: usize) -> bool {
        let (entities, times) = (
            sample.columns[self.feature].distinct_count,
            sample.columns[time_feature].distinct_count,
        );
        let has_repeated_times = 2 * times <= sample.row_count();
        self.name != EntityName::Individual
            && entities < LARGE_ENTITY_COUNT
            && times > entities
            && has_repeated_times
    }
}

/// The entity with the most informative name, and among equals the one that says most about the
/// target.
pub(super) fn find_entity(
    data: &Dataset,
    sample: &RowSample,
    time_feature: Option<usize>,
) -> Option<Entity> {
    let features = &data.schema().features;
    let candidates =
        (0..features.len()).into_par_iter().filter(|&index| Some(index) != time_feature);
    let entities: Vec<Entity> =
        candidates.filter_map(|index| test_feature(sample, index, &features[index])).collect();
    let best =
        entities.into_iter().min_by(|a, b| b.name.cmp(&a.name).then(a.target.total_cmp(&b.target)));
    best.filter(|_| features.len() > 1)
}

fn test_feature(sample: &RowSample, index: usize, feature: &Feature) -> Option<Entity> {
    let (column, name) = (&sample.columns[index], names::classify_entity_name(&feature.name));
    let is_named = name >= EntityName::Identifier;
    let has_label_type = !column.is_date && (is_named || column.is_integral());
    if name == EntityName::Ordinary
        || column.distinct_count < MIN_NAMED_ENTITY_COUNT
        || !has_label_type
    {
        return None;
    }
    let sizes = GroupSizes::new(column, sample.fraction);
    let is_plausible = if is_named {
        sizes.peer_count >= MIN_NAMED_PEER_COUNT
    } else {
        is_plausible_entity(column, feature, &sizes)
    };
    if !is_plausible {
        return None;
    }
    let triplets = build_group_triplets(column);
    let randomized = sample.randomize_controls(&triplets);
    let target = sample
        .compute_target_contrast(&randomized)
        .min(sample.compute_residual_contrast(&randomized));
    let inputs = sample.compute_input_contrast(&triplets, Some(index));
    // Cities have constant attributes too, such as their coordinates, but are few, large or uneven.
    let may_have_attributes = sizes.is_even && sizes.are_many_and_small();
    let has_similar_rows = inputs < NEAR_DUPLICATE_CONTRAST
        || (may_have_attributes
            && count_constant_attributes(sample, index, &triplets) >= MIN_CONSTANT_ATTRIBUTE_COUNT);
    let is_entity = if is_named {
        let has_enough_evidence = column.distinct_count >= LARGE_ENTITY_COUNT
            || inputs < 1.0
            || (target < 1.0 && name == EntityName::Individual);
        has_enough_evidence
            && (has_similar_rows || has_label_values(sample, index, feature, &triplets))
    } else {
        target < 1.0 && has_similar_rows
    };
    is_entity.then_some(Entity { feature: index, name, target })
}

/// Whether a feature that is named like an entity holds labels, and not measurements.
///
/// Labels are text, or integers on which the target does not depend smoothly. A bare noun such as
/// `pupil` may name a measurement too, so the rows of one value must also resemble each other more
/// than those of adjacent values.
fn has_label_values(
    sample: &RowSample,
    index: usize,
    feature: &Feature,
    triplets: &[Triplet],
) -> bool {
    let column = &sample.columns[index];
    if column.is_category {
        return true;
    }
    let adjacent = Vec::from_iter(triplets.iter().map(|&[row, _, control]| [row, control, row]));
    let (same_value, adjacent) =
        (sample.randomize_controls(triplets), sample.randomize_controls(&adjacent));
    let is_smooth = |compute_effect: &dyn Fn(&[Triplet]) -> f64| {
        1.0 - compute_effect(&adjacent) > SMOOTH_FRACTION * (1.0 - compute_effect(&same_value))
    };
    let compute_input_effect =
        |triplets: &[Triplet]| sample.compute_input_contrast(triplets, Some(index));
    let has_group_effect = || {
        sample.compute_target_contrast(triplets).min(sample.compute_residual_contrast(triplets))
            < 1.0
            || (compute_input_effect(triplets) < 1.0 && !is_smooth(&compute_input_effect))
    };
    column.is_integral()
        && !is_smooth(&|triplets| sample.compute_target_contrast(triplets))
        && (!names::is_bare_noun(&feature.name) || has_group_effect())
}

/// How the rows of the whole table are spread over a column's values.
struct GroupSizes {
    /// The mean number of other rows with a row's value.
    peer_count: f64,
    /// The number of values, counted as if all were equally common.
    values: f64,
    is_even: bool,
}

impl GroupSizes {
    /// `column` holds this `fraction` of the rows.
    fn new(column: &RankedColumn, fraction: f64) -> Self {
        let rows = column.order.len() as f64;
        let pairs =
            column.iterate_levels().map(|level| level.len() * (level.len() - 1)).sum::<usize>();
        let sampled_peer_count = pairs as f64 / rows;
        let is_even =
            rows / (sampled_peer_count + 1.0) >= MIN_EVENNESS * column.distinct_count as f64;
        let peer_count = sampled_peer_count / fraction;
        Self { peer_count, values: rows / fraction / (peer_count + 1.0), is_even }
    }

    fn are_many_and_small(&self) -> bool {
        self.values >= self.peer_count.max(LARGE_ENTITY_COUNT as f64)
    }
}

/// Whether a column that has no informative name holds what an entity's would.
fn is_plausible_entity(column: &RankedColumn, feature: &Feature, sizes: &GroupSizes) -> bool {
    let has_labels = match &feature.kind {
        // A dozen words are species or brands, where a dozen codes may well be people.
        Kind::Category { categories } => {
            let is_code = |label: &String| label.contains(|letter: char| letter.is_ascii_digit());
            sizes.are_many_and_small() || categories.iter().all(is_code)
        }
        _ => is_serial_or_code(column, (column.distinct_count as f64).max(sizes.values)),
    };
    let min_count = if sizes.is_even { MIN_UNNAMED_ENTITY_COUNT } else { MIN_UNEVEN_ENTITY_COUNT };
    has_labels && sizes.peer_count >= MIN_UNNAMED_PEER_COUNT && sizes.values >= min_count
}

/// How many other columns are fixed within each value of the column `index`.
fn count_constant_attributes(sample: &RowSample, index: usize, triplets: &[Triplet]) -> usize {
    let others = sample.compared_features.iter().filter(|&&other| other != index);
    let is_constant = |other: &&usize| {
        compute_contrast(triplets, |a, b| sample.columns[**other].compute_distance(a, b))
            < CONSTANT_ATTRIBUTE_CONTRAST
    };
    others.filter(is_constant).count()
}

/// The entity and every other label whose values each belong to one entity, as a customer's e-mail
/// address does. New entities bring new values of those, so a network can only memorise them.
pub(super) fn find_label_features(data: &Dataset, sample: &RowSample, entity: usize) -> Vec<usize> {
    let entities = &sample.columns[entity].values;
    let is_label = |&index: &usize| {
        let (column, name) = (&sample.columns[index], &data.schema().features[index].name);
        let has_one_entity =
            |level: &[usize]| level.iter().all(|&row| are_equal(entities[row], entities[level[0]]));
        let is_label_column =
            column.is_category || names::classify_entity_name(name) >= EntityName::Identifier;
        index == entity
            || (is_label_column
                && column.distinct_count >= MIN_NAMED_ENTITY_COUNT
                && column.iterate_levels().all(has_one_entity))
    };
    let labels = Vec::from_iter((0..sample.columns.len()).filter(is_label));
    if labels.len() < sample.columns.len() { labels } else { vec![entity] }
}

/// Whether the numbers are serial or have a fixed number of digits. A price that is constant for
/// each product also defines groups, but must stay an input.
fn is_serial_or_code(column: &RankedColumn, entities: f64) -> bool {
    let Some((low, high)) = column.get_range() else { return false };
    let is_fixed_width = low >= MIN_FIXED_WIDTH_CODE && low.log10().floor() == high.log10().floor();
    high - low <= MAX_RANGE_PER_ENTITY * entities || is_fixed_width
}

/// Each row with another of its value, and as control a row of the next value. A quantity such as
/// an age gives no contrast, since people of 40 are as like those of 41 as like each other. The
/// numbers of an entity are arbitrary, and do.
fn build_group_triplets(column: &RankedColumn) -> Vec<Triplet> {
    let levels = Vec::from_iter(column.iterate_levels());
    let mut triplets = Vec::new();
    for (index, level) in levels.iter().enumerate() {
        let next = levels.get(index + 1).unwrap_or(&levels[levels.len() - 2]);
        let draw_control =
            |row: usize| next[(mix_bits(2, row as u64) % next.len() as u64) as usize];
        triplets.extend(level.windows(2).map(|pair| [pair[0], pair[1], draw_control(pair[0])]));
    }
    triplets
}
