//! A candidate's input encoding and target links, which each fold fits to its own training rows.

use super::folds::{Folds, TrainingSet};
use crate::dataset::Targets;
use crate::mlp::{Encoder, InputRole, Link};

/// The numbers that are replaced by their logarithms.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Logarithms {
    #[default]
    None,
    Skewed,
    All,
}

/// The inputs that each number has besides itself.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Expansion {
    #[default]
    None,
    /// Ramps between its quantiles.
    Pieces,
    /// Steps at the values where the target changes.
    Steps,
}

/// The kinds of input and the target links. The default is bounded numbers and identity links.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Encoding {
    pub(super) is_unbounded: bool,
    pub(super) logarithms: Logarithms,
    pub(super) expansion: Expansion,
    /// The daily, weekly and yearly waves of dates.
    pub(super) has_cycles: bool,
    /// The time column as a number.
    pub(super) has_trend: bool,
    /// Each target has the link that its values propose.
    pub(super) has_links: bool,
}

impl Encoding {
    /// Plain, unbounded numbers. The time column is among them only if it must be.
    pub(super) fn build_unbounded(folds: &Folds) -> Self {
        let has_trend = folds.options.all_inputs || Self::default().count_inputs(folds) == 0;
        Self { is_unbounded: true, has_trend, ..Self::default() }
    }

    /// This encoding, and every combination of transforms that changes its inputs or links.
    pub(super) fn list_transforms(self, folds: &Folds) -> Vec<Self> {
        // The logarithms of all positive numbers suit a product of them, which has a log link.
        let axes: [fn(Self) -> Vec<Self>; 5] = [
            |base| vec![Self { has_links: true, ..base }],
            |base| vec![Self { logarithms: Logarithms::Skewed, ..base }],
            |base| {
                Vec::from_iter(
                    base.has_links.then_some(Self { logarithms: Logarithms::All, ..base }),
                )
            },
            |base| vec![Self { has_cycles: true, ..base }],
            |base| vec![Self { has_trend: true, ..base }],
        ];
        let mut encodings = vec![self];
        for axis in axes {
            for encoding in Vec::from_iter(encodings.iter().copied().flat_map(axis)) {
                if encodings.iter().all(|&other| encoding.differs_from(other, folds)) {
                    encodings.push(encoding);
                }
            }
        }
        encodings
    }

    /// Whether it has other inputs or links than `other` in the first fold.
    pub(super) fn differs_from(self, other: Self, folds: &Folds) -> bool {
        let train = &folds.folds[0].train;
        self.select_inputs(&train.encoder, folds) != other.select_inputs(&train.encoder, folds)
            || (self.has_links != other.has_links
                && self.select_links(train) != other.select_links(train))
    }

    /// The number of transforms that it adds to the default.
    pub(super) fn count_transforms(self) -> usize {
        let has_logarithms = self.logarithms != Logarithms::None;
        [has_logarithms, self.has_cycles, self.has_trend, self.has_links]
            .into_iter()
            .map(usize::from)
            .sum()
    }

    /// The indices of the inputs of `encoder` that it includes.
    pub(super) fn select_inputs(self, encoder: &Encoder, folds: &Folds) -> Vec<usize> {
        let mut uses_logarithm = vec![false; folds.folds[0].test.schema().features.len()];
        for column in encoder.columns().iter().filter(|column| column.is_logarithm()) {
            uses_logarithm[column.feature] = folds.plan.time_feature != Some(column.feature)
                && (self.logarithms == Logarithms::All
                    || (self.logarithms == Logarithms::Skewed && column.is_right_skewed()));
        }
        let is_included = |&index: &usize| {
            let input = &encoder.inputs()[index];
            let feature = encoder.feature(input);
            let is_time = folds.plan.time_feature == Some(feature);
            let is_number =
                uses_logarithm[feature] == encoder.columns()[input.column].is_logarithm();
            // A trend must continue past the training rows.
            let is_unbounded = self.is_unbounded || is_time;
            let is_in_encoding = match encoder.roles()[index] {
                InputRole::Cycle => self.has_cycles,
                _ if folds.plan.trendless_features.contains(&feature) => false,
                InputRole::Piece => self.expansion == Expansion::Pieces && !is_time,
                _ if is_time && !self.has_trend => false,
                InputRole::Bounded | InputRole::BoundedLogarithm => is_number && !is_unbounded,
                InputRole::Unbounded | InputRole::UnboundedLogarithm => is_number && is_unbounded,
                InputRole::AlwaysBounded | InputRole::AlwaysBoundedLogarithm => is_number,
                InputRole::State | InputRole::Category | InputRole::Missing => true,
            };
            is_in_encoding && !folds.plan.excluded_features.contains(&feature)
        };
        (0..encoder.inputs().len()).filter(is_included).collect()
    }

    /// The link of each target of `train`.
    pub(super) fn select_links(self, train: &TrainingSet) -> Vec<Link> {
        let Targets::Values(values) = train.data.targets() else { return Vec::new() };
        let select_link =
            |values| if self.has_links { Link::propose(values) } else { Link::Identity };
        values.columns().into_iter().map(select_link).collect()
    }

    /// The encoder for the rows of `train`.
    pub(super) fn fit_encoder(self, train: &TrainingSet, folds: &Folds) -> Encoder {
        let encoder = train.encoder.select(&self.select_inputs(&train.encoder, folds));
        let encoder = if self.expansion == Expansion::Steps {
            encoder.with_steps(&train.data)
        } else {
            encoder
        };
        encoder.with_links(&train.data, &self.select_links(train))
    }

    /// The number of inputs in the first fold, with as many steps as there may be.
    pub(super) fn count_inputs(self, folds: &Folds) -> usize {
        let step_count =
            if self.expansion == Expansion::Steps { Encoder::MAX_STEP_COUNT } else { 0 };
        self.select_inputs(&folds.folds[0].train.encoder, folds).len() + step_count
    }
}
