//! Everything that is needed to train the returned model again elsewhere.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Measure;
use crate::mlp::{Activation, Basis, Layers, Link, Model, Optimizer, Penalty, Recipe, Stopping};

/// How a model's inputs were encoded, and how it was trained.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelRecipe {
    /// The hidden neurons.
    pub activation: Activation,
    /// The optimizer of the final run.
    pub optimizer: Optimizer,
    /// The penalty on the weights.
    pub penalty: Penalty,
    /// When the final run ends.
    pub stopping: Stopping,
    /// The columns that have inputs of each kind. The model file has the constants of each input.
    pub encoding: BTreeMap<InputKind, Vec<String>>,
    /// The link of each regression target.
    pub links: Vec<Link>,
    /// The training loss of the classes, or of each regression target.
    pub losses: Vec<TrainingLoss>,
    /// If each regression target has neurons of its own, how they were trained. The optimizer, the
    /// penalty and the stopping above are then the first target's.
    #[serde(default)]
    pub blocks: Vec<TargetBlock>,
}

/// The part of a network that was sized and trained for one regression target alone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TargetBlock {
    /// The target column.
    pub target: String,
    /// Its hidden layers before they were joined with those of the other targets.
    pub layers: Layers,
    /// The recipe of its final run.
    pub recipe: Recipe,
}

/// A way in which a column enters the network.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum InputKind {
    /// Its logarithm is taken before the other steps.
    #[strum(to_string = "logarithms")]
    Logarithm,
    /// Standardised.
    #[strum(to_string = "standardised")]
    Unbounded,
    /// Standardised, and clipped smoothly.
    #[strum(to_string = "standardised and smoothly clipped")]
    Clipped,
    /// Ramps between knots, steps at thresholds, or ramps towards an isolated extreme.
    #[strum(to_string = "piecewise-linear ramps")]
    Pieces,
    /// Triangle waves of the day, the week or the year.
    #[strum(to_string = "calendar cycles")]
    Cycles,
    /// An indicator of each category.
    #[strum(to_string = "one-hot")]
    OneHot,
    /// An indicator of missing values.
    #[strum(to_string = "missing-value indicators")]
    Missing,
}

/// The loss that training minimises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TrainingLoss {
    /// For classes, and for a target with a logit link.
    #[strum(to_string = "cross-entropy")]
    CrossEntropy,
    /// The same with equal total weight for each class.
    #[strum(to_string = "class-balanced cross-entropy")]
    BalancedCrossEntropy,
    /// For a target with the identity link.
    #[strum(to_string = "squared error")]
    Squared,
    /// For a target with a log link.
    #[strum(to_string = "Poisson deviance")]
    Poisson,
    /// For [`Measure::Mae`], with any link.
    #[strum(to_string = "smoothed absolute error")]
    Absolute,
}

impl ModelRecipe {
    /// Describes a `model` that `recipe` trained for `measure`.
    pub(crate) fn new(
        model: &Model,
        recipe: Recipe,
        blocks: &[TargetBlock],
        measure: Measure,
    ) -> Self {
        let (encoder, mut encoding) = (model.encoder(), BTreeMap::<_, Vec<String>>::new());
        for input in encoder.inputs() {
            let kind = match input.basis {
                Basis::Linear => InputKind::Unbounded,
                Basis::Clipped { .. } => InputKind::Clipped,
                Basis::Piece { .. } => InputKind::Pieces,
                Basis::Cycle { .. } => InputKind::Cycles,
                Basis::Category { .. } => InputKind::OneHot,
                Basis::Missing => InputKind::Missing,
            };
            let logarithm =
                encoder.columns()[input.column].is_logarithm().then_some(InputKind::Logarithm);
            for kind in logarithm.into_iter().chain([kind]) {
                let name = &model.schema().features[encoder.feature(input)].name;
                encoding.entry(kind).or_default().push(name.clone());
            }
        }
        encoding.values_mut().for_each(Vec::dedup);
        let select_loss = |link: &Link| match link {
            _ if measure == Measure::Mae => TrainingLoss::Absolute,
            Link::Identity => TrainingLoss::Squared,
            Link::Log => TrainingLoss::Poisson,
            Link::Logit => TrainingLoss::CrossEntropy,
        };
        let losses = match encoder.links() {
            [] if measure == Measure::BalancedErrorRate => vec![TrainingLoss::BalancedCrossEntropy],
            [] => vec![TrainingLoss::CrossEntropy],
            links => links.iter().map(select_loss).collect(),
        };
        let Recipe { activation, optimizer, penalty, stopping } = recipe;
        Self {
            activation,
            optimizer,
            penalty,
            stopping,
            encoding,
            links: encoder.links().into(),
            losses,
            blocks: blocks.into(),
        }
    }
}
