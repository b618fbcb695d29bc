#![doc = include_str!("../README.md")]

mod error;
mod estimate;
mod note;
mod options;
mod reason;
mod recipe;
mod result;
mod row_filter;
mod search;
mod series;
mod spelling;

pub use error::Error;
pub use estimate::{ClassEvidence, Estimates, Validity, estimate};
pub use note::Note;
pub use options::{Method, Options, Scale, Window};
pub use recipe::{InputKind, ModelRecipe, TargetBlock, TrainingLoss};
pub use result::{Importance, OutOfFold, Rival, Sizing, TriedSize, Verdict, Verification};
pub use series::{StreamSummary, TriedFeatures};
pub use spelling::{Setting, Spelling};
pub use validation::{
    Advice, CalibrationBin, ClassScore, Evaluation, EvaluationOptions, Folding, Loss, Measure,
    NaiveScore, Notation, OutputScore, OverlookedClass, Resampling, ResamplingNote, Roc, Score,
    evaluate,
};
pub use {
    neurosize_cluster as cluster, neurosize_dataset as dataset, neurosize_mlp as mlp,
    neurosize_mlp::stream, neurosize_stats as stats, neurosize_validation as validation,
};

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dataset::Dataset;
use mlp::{Encoder, Job, TrainOptions};
use result::Answer;

type Result<T> = std::result::Result<T, Error>;

/// The current stage of a search.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Stage {
    /// The clustering estimates.
    #[strum(to_string = "clustering")]
    Clustering,
    /// The window's length, or the lags.
    #[strum(to_string = "comparing features of earlier rows")]
    Screening,
    /// Networks of this hidden size.
    #[strum(to_string = "trying {0} neurons")]
    Trying(usize),
    /// The final network.
    #[strum(to_string = "fitting on all rows")]
    Fitting,
}

/// A [`Progress`](mlp::Progress) callback that also receives the stage.
pub type Watcher<'a> = &'a (dyn Fn(Stage, f64) -> bool + Sync);

/// Chooses a hidden size for `data` by the method in `options`.
///
/// # Errors
/// If an option is out of range or does not apply to the method or the data, the rows cannot be
/// folded as asked, or `watcher` cancels the work.
pub fn size(data: &Dataset, options: &Options, watcher: Watcher) -> Result<Sizing> {
    options.check_task(data.task())?;
    validation::resolve_costs(&options.costs, data.schema().target.outputs())?;
    if options.reads_earlier_rows() {
        return series::size_series(data, options, watcher);
    }
    row_filter::run_on_included_rows(data, options, |data, options, notes| {
        let mut sizing = size_filtered(data, None, notes, options, watcher)?;
        sizing.notes.extend(series::suggest_flag(data, &sizing));
        Ok(sizing)
    })
}

/// Sizes a table whose rows are all included. Its features may be those of a `series`.
fn size_filtered(
    data: &Dataset,
    series: Option<&series::SeriesContext>,
    notes: Vec<Note>,
    options: &Options,
    watcher: Watcher,
) -> Result<Sizing> {
    let method = options.method;
    let find_answer = |hidden: usize| match method.searches() {
        true => {
            let start = hidden.min(options.max_hidden);
            let outcome = search::search_networks(data, series, start, options, watcher)?;
            Ok(Answer::Verified(outcome.into()))
        }
        false => fit_estimate(data, hidden, options, watcher),
    };
    let (answer, estimates) = match (method, options.start) {
        (_, Some(start)) if !options.papers_estimates => {
            (find_answer(start)?, Estimates::default())
        }
        (_, Some(start)) => join_estimates(
            || find_answer(start),
            |watcher| estimate::estimate_filtered(data, options, watcher),
            watcher,
        )?,
        (Method::Verified, None) => {
            let size = estimate::estimate_by_pieces(data, options)?;
            let (answer, mut estimates) = join_estimates(
                || find_answer(search::compute_start_width(size)),
                |watcher| estimate::estimate_by_papers(data, options, watcher),
                watcher,
            )?;
            estimates.sizes.insert(Method::Pieces, size);
            (answer, estimates)
        }
        (_, None) => {
            let estimates = estimate::estimate_filtered(data, options, watcher)?;
            let source = if method == Method::Bastian { Method::Fuzzy } else { method };
            (find_answer(estimates.sizes[&source])?, estimates)
        }
    };
    Ok(Sizing::new(data, options, answer, estimates, notes))
}

/// The answer of a method that tests no network, with a model by the default recipe if one is required.
fn fit_estimate(
    data: &Dataset,
    hidden: usize,
    options: &Options,
    watcher: Watcher,
) -> Result<Answer> {
    if !options.always_fit {
        return Ok(Answer::Estimate(hidden));
    }
    let recipe = TrainOptions::default().recipe(data.task(), data.rows())?;
    let samples = search::encode_rows(data, Encoder::robust(data).into(), options)?;
    let job = Job::random(&samples, hidden.into(), &recipe, options.seed)?;
    let trained = job.train(&recipe, &|done| watcher(Stage::Fitting, done))?;
    let model = samples.model(trained.network)?.with_input_ranges(data, None)?;
    Ok(Answer::Fitted(options.apply_costs(model)?.into(), recipe))
}

/// Runs a `search` without waiting for `estimates` that are only shown. They stop if it fails.
fn join_estimates(
    search: impl FnOnce() -> Result<Answer> + Send,
    estimates: impl FnOnce(Watcher) -> Result<Estimates> + Send,
    watcher: Watcher,
) -> Result<(Answer, Estimates)> {
    let has_failed = AtomicBool::new(false);
    let (answer, estimates) = rayon::join(
        || search().inspect_err(|_| has_failed.store(true, Relaxed)),
        || estimates(&|stage, done| !has_failed.load(Relaxed) && watcher(stage, done)),
    );
    Ok((answer?, estimates?))
}
