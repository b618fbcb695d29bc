//! Building trees.
//!
//! | Request | Algorithm | Memory |
//! |---|---|---|
//! | Up to 64 rows | [`small`] | 32 kB |
//! | Single linkage | [`spanning`] | linear |
//! | Euclidean rows of up to five columns | [`greedy`] over [`indexed`] | linear, plus at most 1 GiB |
//! | Other Euclidean or cosine rows | [`greedy`] over [`screened`] | linear, plus at most 512 MiB |
//! | Average, weighted or complete otherwise | [`greedy`] over [`sparse`] | linear |
//! | Any other request, and small tables | [`greedy`] over [`matrix`] | 4 to 12 n² bytes |

mod builder;
mod choice;
mod contract;
mod greedy;
mod handover;
mod indexed;
mod kd_order;
mod matrix;
mod members;
mod queue;
mod scan;
mod screened;
mod small;
mod spanning;
mod sparse;

use serde::{Deserialize, Serialize};

use self::builder::TreeBuilder;
#[cfg(doc)]
use crate::Error;
use crate::error::Result;
use crate::{Control, Dendrogram, Distances, Form, Linkage};

/// Correlations that differ by less than this are a tie, which the earlier linkage wins.
const CORRELATION_TOLERANCE: f64 = 1e-12;

/// The tree with the highest cophenetic correlation, and the correlations of all trees tried.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BestTree {
    /// The linkage with the highest cophenetic correlation; the first tried, among equals.
    pub linkage: Linkage,
    /// Its tree.
    pub tree: Dendrogram,
    /// Each linkage's cophenetic correlation, in the order tried; `None` where it is undefined.
    pub correlations: Vec<(Linkage, Option<f64>)>,
    /// The standard error of each correlation that was estimated from a sample of the pairs. It is
    /// empty if all are exact.
    #[serde(default)]
    pub standard_errors: Vec<(Linkage, f64)>,
}

impl Distances<'_> {
    /// Builds the exact tree: each merge joins a closest pair of clusters.
    ///
    /// # Errors
    ///
    /// [`Error::MemoryLimit`], before any work, if the tree needs a matrix beyond
    /// [`Control::memory_limit`]; [`Error::OutOfMemory`] if its allocation fails;
    /// [`Error::BadDistance`] if a distance is infinite; [`Error::Cancelled`] if the callback
    /// cancels.
    pub fn tree(&self, linkage: Linkage, form: Form, control: &Control) -> Result<Dendrogram> {
        TreeBuilder::new(self, &[linkage], form, control)?
            .build()
            .map(|(mut trees, _)| trees.remove(0))
    }

    /// Builds a tree with each of `linkages`, in parallel, and keeps the one with the highest
    /// cophenetic correlation.
    ///
    /// The correlations are exact, unless there are over 100,000 rows and every tree takes only
    /// about n log n time, as all linkages but average and weighted do on narrow rows. Then they
    /// are sampled, and come with [`BestTree::standard_errors`].
    ///
    /// # Errors
    ///
    /// As [`Self::tree`], and if `linkages` is empty.
    pub fn best_tree(
        &self,
        linkages: &[Linkage],
        form: Form,
        control: &Control,
    ) -> Result<BestTree> {
        let builder = TreeBuilder::new(self, linkages, form, control)?;
        let (mut trees, matrix) = builder.build()?;
        let (scores, errors): (Vec<_>, Vec<_>) = builder
            .compute_correlations(matrix.as_ref().unwrap_or(self), &trees)?
            .into_iter()
            .unzip();
        let errors = linkages.iter().zip(errors);
        let standard_errors =
            errors.filter_map(|(&linkage, error)| Some((linkage, error?))).collect();
        let is_better =
            |a: usize, b: usize| scores[a] > scores[b].map(|r| r + CORRELATION_TOLERANCE);
        let best =
            (0..trees.len()).fold(0, |best, next| if is_better(next, best) { next } else { best });
        let correlations = linkages.iter().copied().zip(scores).collect();
        Ok(BestTree {
            linkage: linkages[best],
            tree: trees.swap_remove(best),
            correlations,
            standard_errors,
        })
    }
}
