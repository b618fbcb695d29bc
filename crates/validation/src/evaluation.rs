//! A saved model's error on a test table.

use std::collections::HashMap;

use ndarray::{Array2, s};
use neurosize_common::require;
use serde::Serialize;

use crate::dataset::{self, Dataset, Roles, Table};
use crate::mlp::Model;
use crate::resampling::{FoldPlan, Folding};
use crate::scorer::Scorer;
use crate::stream::FeatureTable;
use crate::{
    ClassScore, Drift, IntervalScore, Measure, NaiveScore, Notation, Result, Score, detect_drift,
    format_percent, predict_constant,
};

/// What [`evaluate`] measures.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct EvaluationOptions {
    /// The kind of error; by default the cost if the model has costs, or else the error rate or the
    /// RMSE.
    pub measure: Option<Measure>,
    /// The column of sample weights.
    pub weight: Option<String>,
    /// The column over whose groups the standard errors are taken; by default the model's
    /// [own](Model::group_column) if the table has it, or else what is detected.
    pub group: Option<String>,
    /// Scores the prediction intervals of this nominal coverage, such as 0.9.
    pub interval: Option<f64>,
}

/// How a model did on one table.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// What the errors are, but for those of `classes`.
    pub measure: Measure,
    /// The error on all rows.
    #[serde(flatten)]
    pub score: Score,
    /// Whether `score` and `constant` are fractions of each target's deviation in this table, as
    /// they are when there are several targets.
    pub is_relative: bool,
    /// The error of always giving this table's best constant.
    pub constant: Score,
    /// For a forecast, the errors of repeating the last value and the last season's.
    pub naive: Vec<NaiveScore>,
    /// For classes, the mean cost of a row under any measure. Without costs it is the error rate.
    pub cost: Option<f64>,
    /// The rows that were scored.
    pub rows: usize,
    /// The rows that were not, for lack of a target or of a prediction.
    pub skipped: usize,
    /// The independent rows, entities or blocks of time over which the standard errors are taken.
    pub units: usize,
    /// The column of groups, if the options or the model named one.
    pub group: Option<String>,
    /// Each class that the table has; none for regression.
    pub classes: Vec<ClassScore>,
    /// Each regression target, in its own units.
    pub outputs: Vec<OutputScore>,
    /// The nominal coverage of the intervals, if they were asked for.
    pub interval: Option<f64>,
    /// Their observed coverage, averaged over the targets.
    pub coverage: Option<f64>,
    /// The columns that are unlike those in training.
    pub drift: Vec<Drift>,
}

/// How a model did on one regression target.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OutputScore {
    /// The target column.
    pub name: String,
    /// Its error.
    #[serde(flatten)]
    pub score: Score,
    /// The score of its intervals, if they were asked for.
    #[serde(flatten)]
    pub interval: Option<IntervalScore>,
}

/// Scores `model` on `table`, and returns the notes on reading it. Rows without a target are
/// skipped, and those of a class that training lacked count as errors.
///
/// # Errors
/// If a column that the model or the options need is absent or unreadable, no row has a target, the
/// measure does not suit the model or the rows, or the model has no intervals of that coverage.
pub fn evaluate(
    model: &Model,
    table: &Table,
    options: &EvaluationOptions,
) -> Result<(Evaluation, Vec<dataset::Note>)> {
    let (target, has_costs) = (&model.schema().target, model.class_costs().is_some());
    let default = if has_costs { Measure::Cost } else { Measure::get_default(target.task()) };
    let measure = options.measure.unwrap_or(default);
    measure.check_task(target.task())?;
    let weight = options.weight.as_deref();
    let (FeatureTable { data, rows: table_rows, offsets, naive_forecasts, .. }, notes) =
        match model.stream() {
            Some(stream) => stream.read_labelled_table(table, weight)?,
            None => FeatureTable::from_schema(model.schema(), table, weight)?,
        };
    let present = data.class_rows().iter().filter(|rows| !rows.is_empty()).count();
    require(
        measure != Measure::Auc || present > 1,
        "measure",
        "another metric for rows of one class",
        "auc",
    )?;

    // The classes that training lacked come last, have no probability, and cost 1.
    let (names, known_class_count) = (data.schema().target.outputs(), target.outputs().len());
    let mut outputs = Array2::zeros((data.rows(), names.len()));
    outputs
        .slice_mut(s![.., ..known_class_count])
        .assign(&model.predict_values(data.values())?.outputs);
    offsets.apply_minima(outputs.view_mut());
    let costs =
        model.class_costs().map(|costs| [costs, &vec![1.0; names.len() - costs.len()]].concat());

    let own_group = model.group_column().filter(|column| table.names().contains(column));
    let group =
        options.group.as_deref().or(own_group).map(|it| table.resolve_name(it)).transpose()?;
    let all = Vec::from_iter(0..data.rows());
    let units = match group {
        Some(column) => read_groups(table, column, &table_rows)?,
        None if model.stream().is_some() => FoldPlan::new(&data, &Folding::Blocks, 0)
            .map_or_else(|_| all.clone(), |plan| plan.assign_units(&all)),
        None => detect_dependence(table, &data)?.assign_units(&all),
    };
    let scorer = Scorer::new(&data, &all, &units, measure).with_costs(costs);
    let losses = scorer.compute_losses(outputs.view());
    let intervals =
        options.interval.map(|coverage| model.predict_interval(data.values(), coverage));
    let intervals = intervals.transpose()?.map_or(Vec::new(), |it| scorer.score_intervals(&it));
    let named = names.iter().zip(scorer.compute_output_scores(&outputs)).enumerate();
    let constant = predict_constant(&data, measure, data.rows());
    let evaluation = Evaluation {
        measure,
        score: scorer.compute_score(&losses.errors),
        is_relative: scorer.is_relative(),
        constant: scorer.compute_score(&scorer.compute_losses(constant.view()).errors),
        naive: Vec::from_iter(naive_forecasts.iter().map(|naive| NaiveScore {
            season: naive.season,
            score: scorer.compute_score(&scorer.compute_losses(naive.outputs.view()).errors),
        })),
        cost: scorer.compute_mean_cost(&losses.labels),
        rows: data.rows(),
        skipped: table.rows() - data.rows(),
        units: scorer.unit_count(),
        group: group.map(String::from),
        classes: scorer.score_classes(&losses.labels, names, known_class_count),
        outputs: Vec::from_iter(named.map(|(index, (name, score))| OutputScore {
            name: name.clone(),
            score,
            interval: intervals.get(index).copied(),
        })),
        interval: options.interval,
        coverage: options.interval.map(|_| {
            intervals.iter().map(|score| score.coverage).sum::<f64>() / intervals.len() as f64
        }),
        drift: detect_drift(model, data.values()),
    };
    Ok((evaluation, notes))
}

/// A group index for each of the `rows` of `table`. A row without a value is a group of its own.
fn read_groups(table: &Table, column: &str, rows: &[usize]) -> Result<Vec<usize>> {
    let (cells, mut first_rows) = (table.format_column(column)?.1, HashMap::new());
    let find_group = |&row: &usize| match cells[row].trim() {
        "" => row,
        cell => *first_rows.entry(cell).or_insert(row),
    };
    Ok(rows.iter().map(find_group).collect())
}

/// How the rows of `data` depend on each other. A group or time column is seldom one of the model's
/// inputs, so all columns of `table` are examined, unless it could not be trained on as it is.
fn detect_dependence(table: &Table, data: &Dataset) -> Result<FoldPlan> {
    let targets = data.schema().target.columns().to_vec();
    let roles = Roles { targets, task: Some(data.task()), ..Roles::default() };
    match Dataset::from_table(table, &roles) {
        Ok((whole, _)) if whole.rows() == data.rows() => FoldPlan::new(&whole, &Folding::Auto, 0),
        _ => FoldPlan::new(data, &Folding::Auto, 0),
    }
}

impl Evaluation {
    /// How its errors are written.
    pub fn notation(&self) -> Notation {
        Notation { measure: self.measure, is_relative: self.is_relative }
    }

    /// The error beside that of a constant prediction, and what it rests on, in a few sentences.
    pub fn summary(&self) -> String {
        let notation = self.notation();
        let baselines = match self.naive[..] {
            [] => {
                format!("A constant prediction has {}", notation.format_error(self.constant.error))
            }
            _ => format!("As a forecast, {}", NaiveScore::describe_all(&self.naive, notation)),
        };
        let mut text = format!(
            "On {}, the {} is {}{}. {baselines}.",
            neurosize_common::format_count(self.rows, "row"),
            notation.name(),
            notation.format_score(self.score),
            notation.get_scale_suffix(),
        );
        let has_costs = self.classes.iter().any(|class| class.cost.is_some());
        if let Some(cost) = self.cost.filter(|_| has_costs && self.measure != Measure::Cost) {
            text += &format!(" The {} is {}.", Measure::Cost, Measure::Cost.format(cost));
        }
        match (&self.group, self.units) {
            (Some(column), 1) => {
                text += &format!(
                    " All rows have the same {column:?}, so the standard error cannot be estimated."
                )
            }
            (Some(column), units) => {
                text += &format!(" The standard error is over the {units} groups of {column:?}.")
            }
            (None, units) if units < self.rows => {
                text += &format!(
                    " Some rows depend on each other, so the standard error is over {units} groups of them."
                )
            }
            _ => {}
        }
        if let Some((nominal, observed)) = self.interval.zip(self.coverage) {
            let [nominal, observed] = [nominal, observed].map(format_percent);
            let nominal = nominal.replace(".0%", "%");
            text += &format!(" The {nominal} intervals have a coverage of {observed}.");
        }
        text
    }
}
