//! The clustering estimates.

mod fuzzy;
mod hierarchical;
mod pieces;

use std::collections::BTreeMap;

use ndarray::Axis;
use serde::{Deserialize, Serialize};

pub use self::fuzzy::Validity;
pub use self::hierarchical::ClassEvidence;
pub(crate) use self::pieces::estimate as estimate_by_pieces;
use crate::dataset::{Dataset, Task, encode_pooled_inputs};
use crate::{Method, Note, Options, Result, Watcher, row_filter};

/// By default, the maximum number of rows to cluster in all, and in one class.
const DEFAULT_SAMPLE_ROW_COUNT: usize = 20_000;
const DEFAULT_CLASS_ROW_COUNT: usize = 2_000;

/// Every estimate that applies to a table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimates {
    /// The hidden size by each method that needs no training.
    pub sizes: BTreeMap<Method, usize>,
    /// The clustering of each class; empty for regression.
    pub classes: Vec<ClassEvidence>,
    /// The validity of each number of fuzzy clusters.
    pub validity: Vec<Validity>,
    /// Notes on the data and the method.
    pub notes: Vec<Note>,
}

/// Estimates the hidden size by clustering alone. A large table is sampled.
///
/// [`Method::Pieces`] is always among the sizes. The others are left out if
/// [`Options::papers_estimates`] is off and the method needs none of them.
///
/// # Errors
/// If an option is out of range, or `progress` cancels the work.
pub fn estimate(data: &Dataset, options: &Options, progress: Watcher) -> Result<Estimates> {
    options.check_task(data.task())?;
    row_filter::run_on_included_rows(data, options, |data, options, _| {
        estimate_filtered(data, options, progress)
    })
}

/// [`estimate`] for data whose excluded rows have been removed.
pub(crate) fn estimate_filtered(
    data: &Dataset,
    options: &Options,
    progress: Watcher,
) -> Result<Estimates> {
    let (size, estimates) = rayon::join(
        || estimate_by_pieces(data, options),
        || estimate_by_papers(data, options, progress),
    );
    let mut estimates = estimates?;
    estimates.sizes.insert(Method::Pieces, size?);
    Ok(estimates)
}

/// The papers' estimates, or none if they are neither asked for nor needed.
pub(crate) fn estimate_by_papers(
    data: &Dataset,
    options: &Options,
    progress: Watcher,
) -> Result<Estimates> {
    let is_needed = match options.method {
        Method::Verified | Method::Pieces => false,
        Method::Bastian => options.start.is_none(),
        _ => true,
    };
    if !is_needed && !options.papers_estimates {
        return Ok(Estimates::default());
    }
    let sample = data.select(
        &data.sample(options.sample_rows.unwrap_or(DEFAULT_SAMPLE_ROW_COUNT), options.seed),
    )?;
    let (features, inputs) = encode_pooled_inputs(&data.schema().features, sample.values());
    let rows = options.scale.apply(inputs.view(), &features)?;
    let mut groups = Vec::new();
    if data.task() == Task::Classification {
        let row_limit = options.sample_rows.unwrap_or(DEFAULT_CLASS_ROW_COUNT);
        for (name, group) in data
            .schema()
            .target
            .outputs()
            .iter()
            .zip(sample.class_rows())
            .filter(|(_, group)| !group.is_empty())
        {
            let kept: Vec<usize> = sample
                .select(&group)?
                .sample(row_limit, options.seed)
                .iter()
                .map(|&index| group[index])
                .collect();
            groups.push((name.as_str(), rows.select(Axis(0), &kept)));
        }
    }
    let (by_class, fuzzy) = rayon::join(
        || hierarchical::estimate(&groups, options, progress),
        || fuzzy::estimate(&sample, rows.view(), options, progress),
    );
    let ((mut sizes, classes), fuzzy) = (by_class?, fuzzy?);
    sizes.extend([(Method::Fuzzy, fuzzy.clusters), (Method::UpperBound, data.rows())]);

    let clustered_row_count = classes.iter().map(|class| class.rows).sum();
    let total_rows = data.rows();
    let notes = [
        (1..total_rows)
            .contains(&clustered_row_count)
            .then_some(Note::TreesSampled { rows: clustered_row_count, total_rows }),
        (fuzzy.rows < total_rows).then_some(Note::FuzzySampled { rows: fuzzy.rows, total_rows }),
        fuzzy.found_no_minimum.then_some(Note::FuzzyUnbounded { clusters: fuzzy.clusters }),
    ];
    Ok(Estimates {
        sizes,
        classes,
        validity: fuzzy.curve,
        notes: notes.into_iter().flatten().collect(),
    })
}
