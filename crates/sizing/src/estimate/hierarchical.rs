//! The method of Silvestre, Oikawa, Vieira and Ling (2008).

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::cluster::{Control, Dendrogram, Distances, Linkage, Metric};
use crate::stats::{History, count_occupied_stems};
use crate::{Method, Options, Result, Stage, Watcher};

/// How one class was clustered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClassEvidence {
    /// The class.
    pub name: String,
    /// Its rows that were clustered.
    pub rows: usize,
    /// The linkage with the highest cophenetic correlation.
    pub linkage: Linkage,
    /// Each linkage's correlation; `None` where it is undefined.
    pub cophenetic: BTreeMap<Linkage, Option<f64>>,
    /// The clusters by each method.
    pub clusters: BTreeMap<Method, usize>,
    /// The winning tree.
    pub tree: Dendrogram,
    /// Its statistics.
    pub history: History,
}

/// The paper's eight steps, for all rules at once.
pub(super) fn estimate(
    classes: &[(&str, Array2<f64>)],
    options: &Options,
    progress: Watcher,
) -> Result<(BTreeMap<Method, usize>, Vec<ClassEvidence>)> {
    let done = AtomicUsize::new(0);
    let progress =
        |_| progress(Stage::Clustering, done.load(Relaxed) as f64 / classes.len() as f64);
    let control = Control { progress: &progress, ..Control::default() };

    // Steps 1, 6 and 7: take each class alone.
    let evidence = classes.par_iter().with_max_len(1).map(|(name, rows)| {
        // Steps 2 and 3: build each linkage's tree, and keep that of the highest cophenetic correlation.
        let best = Distances::from_rows(rows.view(), Metric::Euclidean)?.best_tree(
            &options.linkages,
            options.form,
            &control,
        )?;
        // Steps 4 and 5: count its clusters.
        let history = History::from_rows(rows.view(), &best.tree)?;
        let mut clusters =
            BTreeMap::from(Method::RULES.map(|(method, rule)| (method, history.clusters(rule))));
        clusters.insert(Method::StemLeaf, count_occupied_stems(rows.view())?);
        done.fetch_add(1, Relaxed);
        let (name, cophenetic) = (name.to_string(), best.correlations.into_iter().collect());
        Ok(ClassEvidence {
            name,
            rows: rows.nrows(),
            linkage: best.linkage,
            cophenetic,
            clusters,
            tree: best.tree,
            history,
        })
    });
    let evidence = evidence.collect::<Result<Vec<_>>>()?;

    // Step 8: the hidden size is the sum over the classes.
    let mut sizes = BTreeMap::new();
    for (&method, count) in evidence.iter().flat_map(|class| &class.clusters) {
        *sizes.entry(method).or_default() += count;
    }
    Ok((sizes, evidence))
}
