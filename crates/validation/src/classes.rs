//! Each class's recall and precision.

use ndarray::{Array1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::dataset::Targets;
use crate::ranking::Ranking;
use crate::{Score, Scorer};

/// A class is overlooked if its recall is under this,
const MAX_OVERLOOKED_RECALL: f64 = 0.1;
/// although its AUC is this many standard errors above chance.
const MIN_AUC_Z_SCORE: f64 = 3.0;

/// How a model did on the rows of one class.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClassScore {
    /// The class.
    pub name: String,
    /// Its rows.
    pub rows: usize,
    /// The fraction of them that was misclassified.
    #[serde(flatten)]
    pub score: Score,
    /// The fraction of them that was classified correctly.
    pub recall: f64,
    /// The fraction of the predictions of this class that are correct. `None` if there are none.
    pub precision: Option<f64>,
    /// The cost of missing one of its rows, if the model has costs.
    pub cost: Option<f64>,
    /// The class that its rows were most often misclassified as.
    pub mistaken_for: Option<String>,
    /// Whether training lacked the class, so that all its rows are errors.
    pub is_unseen: bool,
}

/// A class that is seldom or never predicted, although its probability ranks its rows well.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OverlookedClass {
    /// The class.
    pub name: String,
    /// The fraction of its rows that was classified correctly.
    pub recall: f64,
    /// The area under its ROC curve.
    pub auc: f64,
    /// The cost at which it counts as much as the class that counts most.
    pub balancing_cost: f64,
}

impl std::fmt::Display for OverlookedClass {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, recall, auc, .. } = self;
        match *recall > 0.0 {
            true => write!(
                out,
                "Class {name:?} is almost never predicted (recall {})",
                crate::format_percent(*recall)
            ),
            false => write!(out, "Class {name:?} is never predicted"),
        }?;
        write!(out, ", although the model ranks it well (AUC {auc:.2}).")
    }
}

impl Scorer {
    /// The score of each class that has rows, given each row's `predicted` class. The classes in
    /// `names` from `known_class_count` on are those that training lacked. Empty for regression.
    pub fn score_classes(
        &self,
        predicted: &[usize],
        names: &[String],
        known_class_count: usize,
    ) -> Vec<ClassScore> {
        let Targets::Classes(actual) = &self.targets else { return Vec::new() };
        let errors =
            Array1::from_iter(actual.iter().zip(predicted).map(|(a, b)| f64::from(a != b)));
        // Precision depends on the class frequencies, which the balanced error's weights change.
        let mut predicted_weights = vec![0.0; names.len()];
        predicted
            .iter()
            .zip(&self.row_weights)
            .for_each(|(&class, it)| predicted_weights[class] += it);
        let score_class = |(class, name): (usize, &String)| {
            let (mut counts, mut correct_weight) = (vec![0; names.len()], 0.0);
            for row in (0..actual.len()).filter(|&row| actual[row] == class) {
                counts[predicted[row]] += 1;
                correct_weight += self.row_weights[row] * f64::from(predicted[row] == class);
            }
            let rows = Some(counts.iter().sum()).filter(|&rows: &usize| rows > 0)?;
            let others =
                (0..names.len()).rev().filter(|&other| other != class && counts[other] > 0);
            let score = self.compute_subset_score(&errors, |row| actual[row] == class);
            let score = Score { error: score.error.min(1.0), ..score };
            Some(ClassScore {
                name: name.clone(),
                rows,
                score,
                recall: if counts[class] == 0 { 0.0 } else { 1.0 - score.error },
                precision: (predicted_weights[class] > 0.0)
                    .then(|| correct_weight / predicted_weights[class]),
                cost: self.costs.as_ref().map(|costs| costs[class]),
                mistaken_for: others.max_by_key(|&other| counts[other]).map(|it| names[it].clone()),
                is_unseen: class >= known_class_count,
            })
        };
        names.iter().enumerate().filter_map(score_class).collect()
    }

    /// Of the rare classes that `outputs` rank well and that have almost no recall, the one with
    /// the highest AUC. `scores` are from [`Self::score_classes`] with the same `names`.
    pub fn find_overlooked_class(
        &self,
        outputs: ArrayView2<f64>,
        names: &[String],
        scores: &[ClassScore],
    ) -> Option<OverlookedClass> {
        let Targets::Classes(actual) = &self.targets else { return None };
        let mut totals = vec![0.0; names.len()];
        actual.iter().zip(&self.weights).for_each(|(&class, weight)| totals[class] += weight);
        let get_cost = |class: usize| self.costs.as_ref().map_or(1.0, |costs| costs[class]);
        let largest = (0..names.len()).map(|it| totals[it] * get_cost(it)).fold(0.0, f64::max);
        let describe = |score: &ClassScore| {
            let class = names.iter().position(|name| *name == score.name)?;
            let auc =
                Ranking::new(class, outputs.column(class), actual, &self.weights)?.compute_auc();
            // The standard error of the Mann–Whitney statistic of a class that is ranked by chance.
            let pair_count = (score.rows * (actual.len() - score.rows)) as f64;
            let std_error = ((actual.len() + 1) as f64 / (12.0 * pair_count)).sqrt();
            let balancing_cost = (largest / totals[class]).round();
            (auc > 0.5 + MIN_AUC_Z_SCORE * std_error && balancing_cost > get_cost(class)).then(
                || OverlookedClass {
                    name: score.name.clone(),
                    recall: score.recall,
                    auc,
                    balancing_cost,
                },
            )
        };
        let missed = scores.iter().filter(|score| score.recall < MAX_OVERLOOKED_RECALL);
        missed.filter_map(describe).max_by(|a, b| a.auc.total_cmp(&b.auc))
    }
}

/// The cost of each of `classes`: that which `costs` give for its name, or else 1. `None` without
/// `costs`.
///
/// # Errors
/// If a name is not that of a class.
pub fn resolve_costs(
    costs: &std::collections::BTreeMap<String, f64>,
    classes: &[String],
) -> crate::Result<Option<Vec<f64>>> {
    for name in costs.keys() {
        let allowed = format_args!("for one of the classes {classes:?}");
        let received = format_args!("for {name:?}");
        neurosize_common::require(classes.contains(name), "costs", allowed, received)?;
    }
    let get_cost = |class| costs.get(class).copied().unwrap_or(1.0);
    Ok((!costs.is_empty()).then(|| classes.iter().map(get_cost).collect()))
}
