//! The answer and its evidence.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::dataset::{Dataset, Target, Task};
use crate::mlp::{Activation, Layers, Model, Recipe};
use crate::search::Outcome;
use crate::{
    CalibrationBin, ClassEvidence, ClassScore, Estimates, Loss, Measure, Method, ModelRecipe,
    NaiveScore, Notation, Note, Options, Resampling, Roc, Score, StreamSummary, Validity,
};

/// A hidden size, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sizing {
    /// The kind of problem.
    pub task: Task,
    /// The rows of the table.
    pub rows: usize,
    /// The columns that were offered as inputs.
    pub features: Vec<String>,
    /// What is predicted.
    pub target: Target,
    /// With a window or a horizon, how the rows and the features above were built.
    pub stream: Option<StreamSummary>,
    /// The method that chose the size.
    pub method: Method,
    /// The seed of the samples, the folds and the initial weights.
    pub seed: u64,
    /// The answer: the hidden neurons in all layers.
    pub hidden: usize,
    /// The width of each hidden layer.
    pub layers: Layers,
    /// A 90% interval for the size that another seed or sample of rows would select.
    pub hidden_range: [usize; 2],
    /// The model's weights and biases, if there is a model.
    pub weights: Option<usize>,
    /// The flash that it takes as a C header, under [`Options::mcu`] and [`Options::fixed`].
    pub bytes: Option<usize>,
    /// The error to expect on new rows, in the verification's measure, if the method searches. It
    /// is corrected for having been chosen on the same folds.
    pub error: Option<f64>,
    /// Its standard error.
    pub std_error: Option<f64>,
    /// The kind of new row that the error is for.
    pub resampling: Option<Resampling>,
    /// How the model's inputs were encoded, and how it was trained.
    pub recipe: Option<ModelRecipe>,
    /// The columns that the model keeps, the most important first.
    pub importance: Vec<Importance>,
    /// The reason for the answer, in a sentence or two.
    pub reason: String,
    /// The instant estimate, by [`Method::Pieces`], unless nothing called for it.
    pub estimate: Option<usize>,
    /// Each clustering estimate.
    pub estimates: BTreeMap<Method, usize>,
    /// The sizes that were trained, smallest first.
    pub candidates: Vec<TriedSize>,
    /// How the candidates were evaluated, if the method searches.
    pub verification: Option<Verification>,
    /// The clustering of each class.
    pub classes: Vec<ClassEvidence>,
    /// The validity of each number of fuzzy clusters.
    pub validity: Vec<Validity>,
    /// Notes on the data and the method.
    pub notes: Vec<Note>,
    /// A network of the chosen size, fitted on all rows. It is saved apart from the rest.
    #[serde(skip)]
    pub model: Option<Model>,
}

/// What a method returned.
pub(crate) enum Answer {
    /// A size alone.
    Estimate(usize),
    /// A model of an estimated size.
    Fitted(Box<Model>, Recipe),
    /// A model that a search selected.
    Verified(Box<Outcome>),
}

impl Sizing {
    /// Builds the result. `data_notes` describe the rows that were excluded.
    pub(crate) fn new(
        data: &Dataset,
        options: &Options,
        answer: Answer,
        estimates: Estimates,
        data_notes: Vec<Note>,
    ) -> Self {
        let (model, recipe, outcome) = match &answer {
            Answer::Estimate(_) => (None, None, None),
            Answer::Fitted(model, recipe) => (Some(&**model), Some(*recipe), None),
            Answer::Verified(outcome) => {
                (Some(&outcome.model), Some(outcome.recipe), Some(outcome))
            }
        };
        let layers = match (&answer, model) {
            (&Answer::Estimate(hidden), _) => hidden.into(),
            (_, model) => model.expect("the other answers have a model").network().layers(),
        };
        let Estimates { sizes, classes, validity, mut notes } = estimates;
        notes.extend(data_notes);
        notes.extend(options.is_balanced().then_some(Note::Balanced));
        notes.extend(outcome.iter().flat_map(|outcome| outcome.notes.clone()));
        let sizing = Self {
            task: data.task(),
            rows: data.rows(),
            features: data.schema().features.iter().map(|feature| feature.name.clone()).collect(),
            target: data.schema().target.clone(),
            stream: None,
            method: options.method,
            seed: options.seed,
            hidden: layers.neurons(),
            layers,
            hidden_range: outcome.map_or([layers.neurons(); 2], |outcome| outcome.hidden_range),
            weights: model.map(|model| model.network().weight_count()),
            bytes: model.and_then(|model| options.count_flash_bytes(model)),
            error: outcome.map(|outcome| outcome.score.error),
            std_error: outcome.map(|outcome| outcome.score.std_error),
            resampling: outcome.map(|outcome| outcome.resampling.clone()),
            recipe: model.zip(recipe).map(|(model, recipe)| {
                let blocks = outcome.map_or(&[][..], |outcome| &outcome.blocks);
                ModelRecipe::new(model, recipe, blocks, options.resolve_measure(data.task()))
            }),
            importance: outcome.map_or_else(Vec::new, |outcome| outcome.importance.clone()),
            reason: String::new(),
            estimate: sizes.get(&Method::Pieces).copied(),
            estimates: sizes,
            candidates: outcome.map_or_else(Vec::new, |outcome| outcome.candidates.clone()),
            verification: outcome.map(|outcome| outcome.verification.clone()),
            classes,
            validity,
            notes,
            model: model.cloned(),
        };
        Self { reason: crate::reason::describe_answer(&sizing), ..sizing }
    }

    /// The error to expect with its standard error, if the method searches.
    pub fn score(&self) -> Option<Score> {
        Some(Score { error: self.error?, std_error: self.std_error? })
    }

    /// The columns that were offered, and that the search left out of the model.
    pub fn unused_columns(&self) -> Vec<&str> {
        let kept = BTreeSet::from_iter(self.importance.iter().map(|kept| &kept.column));
        let unused = self.features.iter().filter(|name| !kept.contains(name));
        unused.filter(|_| self.verification.is_some()).map(String::as_str).collect()
    }
}

/// How much a column matters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Importance {
    /// The column's name.
    pub column: String,
    /// The rise in held-out loss when it is held at its mean, as a fraction of all columns' rises.
    pub share: f64,
    /// With several regression targets, the same for each target's loss alone, in their order.
    pub by_target: Vec<f64>,
}

/// A size that was trained.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TriedSize {
    /// The hidden neurons in all layers.
    pub hidden: usize,
    /// The width of each hidden layer.
    pub layers: Layers,
    /// The weights and biases.
    pub weights: usize,
    /// Its cross-validated error.
    #[serde(flatten)]
    pub score: Score,
    /// Its validation loss, of the kind in [`Verification::loss`].
    pub loss: f64,
    /// Whether it has at least as many neurons as the answer.
    pub good_enough: bool,
}

/// The answer's error under another way of folding, which the data cannot rule out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rival {
    /// The other kind of new row.
    pub resampling: Resampling,
    /// The error on such rows.
    #[serde(flatten)]
    pub score: Score,
}

/// How the chosen network compares with the baselines.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// It beats a constant and a linear model.
    HiddenLayerHelps,
    /// It beats a constant, but a linear model is as good.
    LinearIsEnough,
    /// It is not clearly better than a constant prediction, or than a naive forecast.
    NoSkill,
}

/// The chosen size's predictions on held-out rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutOfFold {
    /// Counts of rows as (actual class, predicted class, count), without the zeros.
    Confusion(Vec<(usize, usize, usize)>),
    /// For each target, (actual, predicted) on up to 1,000 rows.
    Pairs(Vec<Vec<(f64, f64)>>),
}

/// How the candidates were evaluated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verification {
    /// What the errors are.
    pub measure: Measure,
    /// Whether they are fractions of each target's deviation, as they are for several targets.
    pub is_relative: bool,
    /// The validation loss by which sizes are compared.
    pub loss: Loss,
    /// The difference in that loss that counts as noise, and the unit of the size penalty.
    pub tolerance: f64,
    /// The rows that the search used.
    pub rows: usize,
    /// Those that were held out and scored.
    pub held_out: usize,
    /// The number of folds.
    pub folds: usize,
    /// The number of further folds, from another shuffle, over which a small table's sizes are averaged.
    pub repeated_folds: usize,
    /// The size that the search began at.
    pub start: usize,
    /// The chosen size's neurons, which are linear if fewer of those do as well.
    pub activation: Activation,
    /// Its decay of the weights into the hidden layer.
    pub weight_decay: f64,
    /// Its decay of the weights after the first layer.
    pub output_decay: f64,
    /// The majority class, or the constant that suits the measure: the mean, median or midrange.
    pub constant: Score,
    /// For a forecast, the last value and the last season's.
    #[serde(default)]
    pub naive: Vec<NaiveScore>,
    /// Whether its error is a standard error under each of theirs.
    pub is_ahead_of_naive: Option<bool>,
    /// Logistic or linear regression.
    pub linear: Score,
    /// The best network of one layer, if two layers won.
    pub single_layer: Option<TriedSize>,
    /// The answer without the byte budget, if that did not fit.
    pub unlimited: Option<TriedSize>,
    /// The error on another kind of new row, if the data leaves the kind open.
    pub rival: Option<Rival>,
    /// How the chosen network compares with the baselines.
    pub verdict: Verdict,
    /// The maximum error that was asked for, in the measure's units.
    pub max_error: Option<f64>,
    /// The same as a fraction, if it was given as one.
    pub max_error_share: Option<f64>,
    /// The lowest error of any network that was tried.
    pub closest: f64,
    /// Whether the maximum error was reached, if one was given.
    pub reached: Option<bool>,
    /// The chosen size's predictions.
    pub out_of_fold: OutOfFold,
    /// For each target, the lower and upper limit of the 90% interval of each pair in `out_of_fold`.
    /// Empty if the model has no such intervals.
    pub intervals: Vec<Vec<(f64, f64)>>,
    /// Each class's recall and precision; empty for regression.
    pub by_class: Vec<ClassScore>,
    /// For classes, the mean cost of a held-out row, without the correction for selection.
    pub cost: Option<f64>,
    /// Its ROC curves: of the rarer of two classes, or of the six largest.
    pub roc: Vec<Roc>,
    /// The calibration of its probabilities; empty for regression.
    pub calibration: Vec<CalibrationBin>,
    /// Its error in each fold; none for the AUC if a fold holds one class only.
    pub by_fold: Vec<Score>,
    /// For regression, its error for each target, in that target's units.
    pub by_output: Vec<Score>,
}

impl Verification {
    /// The nominal coverage of `intervals`.
    pub const INTERVAL_COVERAGE: f64 = 0.9;

    /// How its errors are written.
    pub fn notation(&self) -> Notation {
        Notation { measure: self.measure, is_relative: self.is_relative }
    }
}
