//! The methods and their settings.

mod check;

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayView2};

use neurosize_export::{Exporter, Mcu};
use serde::{Deserialize, Serialize};

use crate::cluster::{Form, Linkage};
use crate::dataset::{Feature, Scaler, Task};
use crate::mlp::{Activation, Model, Trainer};
use crate::stats::Rule;

use crate::validation::resolve_costs;
use crate::{Folding, Measure, Result};

/// A way to choose the hidden size. Those named after a [`Rule`] add up each class's clusters.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// From the pieces estimate, the smallest size that cross-validates as well as the best.
    #[default]
    Verified,
    /// From the fuzzy estimate, Bastian's growing and shrinking by gain and loss of information.
    Bastian,
    /// From the linear pieces that the target needs. It is the best of the instant estimates.
    Pieces,
    /// [`Rule::Jump`]
    Jump,
    /// [`Rule::R2`]
    R2,
    /// [`Rule::Spr2`]
    Spr2,
    /// [`Rule::PseudoF`]
    PseudoF,
    /// [`Rule::PseudoT2`]
    PseudoT2,
    /// [`Rule::ExpectedR2`]
    ExpectedR2,
    /// [`Rule::Ccc`]
    Ccc,
    /// The occupied stems of each class's first principal component.
    StemLeaf,
    /// The most valid number of fuzzy clusters of the outputs, with the inputs for classification.
    Fuzzy,
    /// One neuron for each row.
    UpperBound,
}

impl Method {
    pub(crate) const RULES: [(Self, Rule); 7] = [
        (Self::Jump, Rule::Jump),
        (Self::R2, Rule::R2),
        (Self::Spr2, Rule::Spr2),
        (Self::PseudoF, Rule::PseudoF),
        (Self::PseudoT2, Rule::PseudoT2),
        (Self::ExpectedR2, Rule::ExpectedR2),
        (Self::Ccc, Rule::Ccc),
    ];

    /// Whether the method trains networks to check its answer.
    pub fn searches(self) -> bool {
        matches!(self, Self::Verified | Self::Bastian)
    }

    /// Whether the method adds up a count for each class, and so needs classification.
    pub fn counts_per_class(self) -> bool {
        !self.searches() && !matches!(self, Self::Pieces | Self::Fuzzy | Self::UpperBound)
    }
}

/// How columns are scaled for clustering. Networks always see standardised inputs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Scale {
    /// Zero mean and unit variance over all rows.
    #[default]
    Standard,
    /// As they are.
    None,
}

impl Scale {
    /// Imputes and scales encoded rows.
    ///
    /// # Errors
    /// If the rows are not as wide as the features' inputs.
    pub fn apply(self, rows: ArrayView2<f64>, features: &[Feature]) -> Result<Array2<f64>> {
        let scaler = Scaler::for_features(rows, features);
        Ok(if self == Self::Standard { scaler.transform(rows) } else { scaler.impute(rows) }?)
    }
}

/// The length of the window from which a stream's features come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Window {
    /// Cross-validation chooses it.
    Auto,
    /// This many rows.
    #[serde(untagged)]
    Length(usize),
}

/// The settings of [`size`](crate::size) and [`estimate`](crate::estimate).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// How to choose the size.
    pub method: Method,
    /// The seed of the samples, the folds and the initial weights.
    pub seed: u64,
    /// Looks for the smallest network with at most this error, in the measure's own units.
    pub max_error: Option<f64>,
    /// The same as a fraction: of the rows, or of a regression target's deviation.
    pub max_error_share: Option<f64>,
    /// The error to report, and to hold to the maximum; the error rate or the RMSE by default.
    pub measure: Option<Measure>,
    /// How the rows depend on each other; found from the data by default.
    pub folding: Folding,
    /// Predicts from the statistics of the last rows, once for each window.
    pub window: Option<Window>,
    /// Forecasts the target this many rows ahead, from earlier rows.
    pub horizon: Option<usize>,
    /// Exactly 1 or 2 hidden layers; by default cross-validation chooses.
    pub layers: Option<usize>,
    /// Keeps every column, instead of dropping those that the network does not need.
    pub all_inputs: bool,
    /// Columns whose values are real however extreme, so that no row is excluded for them.
    pub trusted: Vec<String>,
    /// The hidden neurons; tanh by default.
    pub activation: Option<Activation>,
    /// Finds the size for someone who will train from scratch with Adam or L-BFGS and one decay.
    pub trainer: Option<Trainer>,
    /// Computes the papers' estimates even if the method does not need them; on by default.
    pub papers_estimates: bool,
    /// The largest size to try; 256 by default.
    pub max_hidden: usize,
    /// The maximum bytes of flash that the network may take as a C header.
    pub max_bytes: Option<usize>,
    /// The chip that flash is counted for.
    pub mcu: Mcu,
    /// Counts the integer header, as a chip without a floating-point unit does anyway.
    pub fixed: bool,
    /// The size to search from, instead of the clustering estimate.
    pub start: Option<usize>,
    /// Makes every class count the same, in training and in the error.
    pub balanced: bool,
    /// The cost of missing a row of each named class, where that of any other is 1. It decides the
    /// predicted class and makes the cost the default measure. It does not change the training.
    pub costs: BTreeMap<String, f64>,
    /// The maximum number of rows to cluster and to search on, instead of the limits that keep both quick.
    pub sample_rows: Option<usize>,
    /// Trains a model even if the method needs none.
    pub always_fit: bool,
    /// For Bastian's method: the minimum gain or loss of information, as a fraction of
    ///
    /// Σ|y − ȳ|; 0.01 by default.
    pub threshold: f64,
    /// The scaling for clustering.
    pub scale: Scale,
    /// The linkages to compare in each class; the paper's six by default.
    pub linkages: Vec<Linkage>,
    /// The form of the linkages.
    pub form: Form,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::default(),
            seed: 0,
            max_error: None,
            max_error_share: None,
            measure: None,
            folding: Folding::Auto,
            window: None,
            horizon: None,
            layers: None,
            all_inputs: false,
            trusted: Vec::new(),
            activation: None,
            trainer: None,
            papers_estimates: true,
            max_hidden: 256,
            max_bytes: None,
            mcu: Mcu::default(),
            fixed: false,
            start: None,
            balanced: false,
            costs: BTreeMap::new(),
            sample_rows: None,
            always_fit: false,
            threshold: 0.01,
            scale: Scale::default(),
            linkages: Linkage::PAPER.into(),
            form: Form::default(),
        }
    }
}

impl Options {
    pub(crate) fn reads_earlier_rows(&self) -> bool {
        self.window.is_some() || self.horizon.is_some()
    }

    /// The flash of the `model`'s checked header, unless that would be refused.
    pub(crate) fn count_flash_bytes(&self, model: &Model) -> Option<usize> {
        let arithmetic = self.mcu.choose_arithmetic(self.fixed);
        let footprint = Exporter::new(model).ok()?.estimate_footprint(arithmetic, self.mcu);
        footprint.ok().map(|footprint| footprint.flash_bytes)
    }

    pub(crate) fn is_balanced(&self) -> bool {
        self.balanced || self.measure == Some(Measure::BalancedErrorRate)
    }

    pub(crate) fn resolve_measure(&self, task: Task) -> Measure {
        self.measure.unwrap_or(if self.balanced {
            Measure::BalancedErrorRate
        } else if !self.costs.is_empty() {
            Measure::Cost
        } else {
            Measure::get_default(task)
        })
    }

    /// Saves the decision rule in `model`.
    pub(crate) fn apply_costs(&self, model: Model) -> Result<Model> {
        Ok(match resolve_costs(&self.costs, model.schema().target.outputs())? {
            Some(costs) => model.with_class_costs(costs)?,
            None => model,
        })
    }
}
