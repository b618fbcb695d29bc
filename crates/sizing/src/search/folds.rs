//! The folds on which every candidate and baseline is trained and scored.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, Axis, concatenate, s};
use rayon::prelude::*;

use super::constants::*;
use crate::dataset::{Dataset, Split};
use crate::mlp::{Encoder, Model};
use crate::series::SeriesContext;
use crate::stream::NaiveForecast;
use crate::validation::{FoldPlan, Losses, Scorer, predict_constant};
use crate::{Loss, Measure, Method, Options, Resampling, Result, Watcher};

/// Training rows, and every input that a candidate may take, fitted on those rows alone.
#[derive(Clone)]
pub(super) struct TrainingSet {
    pub(super) data: Arc<Dataset<'static>>,
    pub(super) encoder: Arc<Encoder>,
    /// Seeds the initial weights.
    pub(super) seed: u64,
}

impl TrainingSet {
    pub(super) fn new(data: Dataset<'static>, seed: u64) -> Self {
        Self { encoder: Encoder::expanded(&data).into(), data: data.into(), seed }
    }
}

#[derive(Clone)]
pub(super) struct Fold {
    pub(super) train: TrainingSet,
    pub(super) test: Arc<Dataset<'static>>,
    /// The indices of the test rows in the table.
    pub(super) test_rows: Arc<[usize]>,
}

/// Folds with a scorer for their concatenated test rows, and the settings of the search on them.
#[derive(Clone)]
pub(super) struct Folds<'a> {
    pub(super) plan: &'a FoldPlan,
    /// What the table was built from, if its features are those of earlier rows.
    pub(super) series: Option<&'a SeriesContext>,
    pub(super) options: &'a Options,
    pub(super) watcher: Watcher<'a>,
    pub(super) folds: Vec<Fold>,
    /// The number of folds before any repeat.
    pub(super) distinct_fold_count: usize,
    /// The number of rows that were split.
    pub(super) sample_row_count: usize,
    pub(super) scorer: Scorer,
    /// The constant baseline, fitted on each fold's training rows.
    pub(super) constant: Losses,
}

impl<'a> Folds<'a> {
    /// Splits `data`, or a sample of a large table, as `plan` prescribes.
    pub(super) fn new(
        data: &Dataset,
        plan: &'a FoldPlan,
        options: &'a Options,
        watcher: Watcher<'a>,
    ) -> Result<Self> {
        let sample = plan.sample_rows(data, compute_row_limit(data, options), options.seed);
        let mut splits = plan.split_rows(data, &sample, FOLD_COUNT, options.seed)?;
        if matches!(plan.resampling, Resampling::Stratified { .. }) {
            splits.truncate(count_required_folds(data, sample.len()));
        }
        let folds = build_folds(data, splits, options.seed)?;
        let (scorer, constant) = build_scorer(data, &folds, plan, options);
        let (distinct_fold_count, sample_row_count) = (folds.len(), sample.len());
        Ok(Self {
            plan,
            series: None,
            options,
            watcher,
            folds,
            distinct_fold_count,
            sample_row_count,
            scorer,
            constant,
        })
    }

    /// These folds and those of another shuffle. `None` if the rows cannot be shuffled, or are so many
    /// that one set of folds is enough.
    pub(super) fn add_repeat(&self, data: &Dataset) -> Result<Option<Self>> {
        let is_random = matches!(
            self.plan.resampling,
            Resampling::Stratified { .. } | Resampling::Grouped { .. }
        );
        if !is_random
            || data.rows() != self.sample_row_count
            || data.rows() >= 2 * SUFFICIENT_ROW_COUNT
        {
            return Ok(None);
        }
        let (rows, seed) = (Vec::from_iter(0..data.rows()), !self.options.seed);
        let splits = self.plan.split_rows(data, &rows, FOLD_COUNT, seed)?;
        let folds = [self.folds.clone(), build_folds(data, splits, seed)?].concat();
        let (scorer, constant) = build_scorer(data, &folds, self.plan, self.options);
        Ok(Some(Self { folds, scorer, constant, ..*self }))
    }

    /// The first `fold_count` folds, each with at most about `row_count` training rows.
    pub(super) fn limit(&self, fold_count: usize, row_count: usize) -> Result<Self> {
        let limit_fold = |fold: &Fold| {
            let (mut fold, train) = (fold.clone(), &fold.train);
            if train.data.rows() > row_count {
                fold.train.data =
                    train.data.select(&train.data.sample(row_count, train.seed))?.into();
            }
            Ok(fold)
        };
        let folds: Vec<Fold> =
            self.folds[..fold_count].par_iter().map(limit_fold).collect::<Result<_>>()?;
        let scorer = self.scorer.select_rows(0..self.get_test_range(fold_count - 1).end);
        let constant = scorer.compute_losses(predict_baseline(&folds, scorer.measure).view());
        Ok(Self { folds, scorer, constant, ..*self })
    }

    /// The largest number of training rows in a fold.
    pub(super) fn get_train_row_count(&self) -> usize {
        self.folds.iter().map(|fold| fold.train.data.rows()).max().unwrap_or(0)
    }

    /// The number of classes or regression targets.
    pub(super) fn get_output_count(&self) -> usize {
        self.folds[0].test.schema().target.outputs().len()
    }

    /// The range that one fold's test rows have among those of all folds.
    pub(super) fn get_test_range(&self, index: usize) -> Range<usize> {
        let start = self.folds[..index].iter().map(|fold| fold.test.rows()).sum();
        start..start + self.folds[index].test.rows()
    }

    /// The index in the table of each held-out row.
    pub(super) fn list_test_rows(&self) -> Vec<usize> {
        self.folds.iter().flat_map(|fold| &*fold.test_rows).copied().collect()
    }

    /// The season and the losses of each naive forecast, if the table is a forecast's.
    pub(super) fn score_naive_forecasts(&self) -> Vec<(usize, Losses)> {
        let score = |naive: &NaiveForecast| {
            let outputs = naive.outputs.select(Axis(0), &self.list_test_rows());
            (naive.season, self.scorer.compute_losses(outputs.view()))
        };
        self.series.iter().flat_map(|series| &series.naive_forecasts).map(score).collect()
    }

    /// Whether every network is to output 0, which leaves the stream's bases as the forecast.
    pub(super) fn is_naive(&self) -> bool {
        self.series.is_some_and(|series| series.is_naive)
    }

    /// `model` with the class costs and the stream that it was sized with.
    pub(super) fn complete_model(&self, model: Model) -> Result<Model> {
        let model = self.options.apply_costs(model)?;
        Ok(match self.series {
            Some(series) => model.with_stream(&series.stream)?,
            None => model,
        })
    }

    /// Whether the search may remove inputs.
    pub(super) fn may_drop_inputs(&self) -> bool {
        !self.options.all_inputs && self.options.method == Method::Verified
    }

    /// The error limit in the measure's units, if the user gave one.
    pub(super) fn get_max_error(&self) -> Option<f64> {
        let convert = |fraction| self.scorer.convert_fraction(fraction);
        self.options.max_error.or(self.options.max_error_share.map(convert))
    }

    /// The highest mean loss of a fold, over that of all folds.
    pub(super) fn compute_worst_fold_ratio(&self, losses: &Losses) -> f64 {
        let compute_fold_loss = |index| {
            let rows = self.get_test_range(index);
            let weights = self.scorer.weights().slice(s![rows.clone()]);
            losses.by_row.slice(s![rows]).dot(&weights) / weights.sum()
        };
        (0..self.folds.len()).map(compute_fold_loss).fold(0.0, f64::max) / losses.mean
    }

    /// The fraction of the constant baseline's loss that remains in `losses`, and at most 1.
    pub(super) fn compute_unexplained(&self, losses: &Losses) -> f64 {
        (losses.mean / self.constant.mean).min(1.0)
    }
}

fn compute_row_limit(data: &Dataset, options: &Options) -> usize {
    let schema = data.schema();
    let row_width = schema.features.len() + MIN_START_WIDTH + schema.target.outputs().len();
    options
        .sample_rows
        .unwrap_or((MAX_CELL_COUNT / row_width).max(FOLD_COUNT * SUFFICIENT_ROW_COUNT))
}

/// The even number of random folds of `row_count` rows that holds out enough of them.
fn count_required_folds(data: &Dataset, row_count: usize) -> usize {
    let class_sizes = Vec::from_iter(data.class_rows().iter().map(Vec::len));
    let minority_size = if let [a, b] = class_sizes[..] { a.min(b) } else { data.rows() };
    let minority_size = (minority_size * row_count / data.rows()).max(1);
    let for_rows = (FOLD_COUNT * SUFFICIENT_ROW_COUNT).div_ceil(row_count);
    for_rows.max((FOLD_COUNT * MIN_MINORITY_ROW_COUNT).div_ceil(minority_size)).next_multiple_of(2)
}

fn build_folds(data: &Dataset, splits: Vec<Split>, seed: u64) -> Result<Vec<Fold>> {
    let build_fold = |(index, Split { train, test }): (usize, Split)| {
        let train =
            TrainingSet::new(data.select(&train)?, seed.wrapping_add((index as u64 + 1) << 32));
        Ok(Fold { train, test: data.select(&test)?.into(), test_rows: test.into() })
    };
    splits.into_par_iter().enumerate().map(build_fold).collect()
}

/// The scorer of the test rows of `folds`, and the constant baseline's losses on them.
fn build_scorer(
    data: &Dataset,
    folds: &[Fold],
    plan: &FoldPlan,
    options: &Options,
) -> (Scorer, Losses) {
    let rows = Vec::from_iter(folds.iter().flat_map(|fold| &*fold.test_rows).copied());
    let mut scorer =
        Scorer::new(data, &rows, &plan.assign_units(&rows), options.resolve_measure(data.task()));
    if options.method == Method::Bastian {
        scorer.loss = Loss::Absolute;
    }
    if matches!(plan.resampling, Resampling::Stratified { .. }) {
        scorer = scorer.with_class_frequencies(data);
    }
    let costs = crate::validation::resolve_costs(&options.costs, data.schema().target.outputs());
    let scorer = scorer.with_costs(costs.expect("`size` has checked the names"));
    let constant = scorer.compute_losses(predict_baseline(folds, scorer.measure).view());
    (scorer, constant)
}

/// The constant baseline's predictions of the test rows of `folds`.
pub(super) fn predict_baseline(folds: &[Fold], measure: Measure) -> Array2<f64> {
    let predict = |fold: &Fold| predict_constant(&fold.train.data, measure, fold.test.rows());
    stack_rows(folds.iter().map(predict).collect())
}

/// Concatenates the predictions of several folds.
pub(super) fn stack_rows(parts: Vec<Array2<f64>>) -> Array2<f64> {
    concatenate(Axis(0), &Vec::from_iter(parts.iter().map(|part| part.view())))
        .expect("all folds have the same outputs")
}
