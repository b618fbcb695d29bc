//! The statistics at every level of a tree.

use ndarray::ArrayView2;
use neurosize_cluster::{Control, Dendrogram, Distances};
use serde::{Deserialize, Serialize};

use crate::{CubicClusteringCriterion, Error, components};

/// The state after one merge. T is the total sum of squares of the n rows, P the sum within the q
/// clusters, and B the increase in P from merging K and L. A statistic is `None` where it is
/// undefined.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HistoryLevel {
    /// The number of clusters, q.
    pub clusters: usize,
    /// The height of the merge.
    pub height: f64,
    /// 1 − P/T
    pub r2: Option<f64>,
    /// B/T
    pub spr2: Option<f64>,
    /// ((T − P)/(q − 1)) / (P/(n − q))
    pub pseudo_f: Option<f64>,
    /// B divided by the sum of squares within K and L per degree of freedom.
    pub pseudo_t2: Option<f64>,
    /// See [`CubicClusteringCriterion::expected_r2`].
    pub expected_r2: Option<f64>,
    /// See [`CubicClusteringCriterion::ccc`].
    pub ccc: Option<f64>,
}

/// One [`HistoryLevel`] for each merge of a tree, from n − 1 clusters down to 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct History {
    levels: Vec<HistoryLevel>,
}

impl History {
    /// The statistics of any tree over `rows`, in one pass over its merges and linear memory.
    ///
    /// # Errors
    ///
    /// If `rows` is empty or has a value that is not finite and within ±1e140, `tree` has another
    /// number of leaves, or the eigenvalues do not converge.
    pub fn from_rows(rows: ArrayView2<f64>, tree: &Dendrogram) -> Result<Self, Error> {
        let mut centres = components::centre_rows(rows)?;
        tree.check_leaf_count(rows.nrows())?;
        let criterion =
            CubicClusteringCriterion::new(&components::compute_variances(&centres)?, rows.nrows());
        // A cluster's centre overwrites the row of its left child.
        let mut clusters: Vec<(usize, f64)> = (0..rows.nrows()).map(|row| (row, 1.0)).collect();
        let increases = tree.merges().iter().map(|merge| {
            let ((left, left_size), (right, right_size)) =
                (clusters[merge.left], clusters[merge.right]);
            let right_weight = right_size / (left_size + right_size);
            let mut squared_distance = 0.0;
            for column in 0..rows.ncols() {
                let difference = centres[[right, column]] - centres[[left, column]];
                centres[[left, column]] += right_weight * difference;
                squared_distance += difference * difference;
            }
            clusters.push((left, left_size + right_size));
            left_size * right_weight * squared_distance
        });
        Ok(Self::from_increases(tree, &increases.collect::<Vec<_>>(), &criterion))
    }

    /// The statistics from distances alone, taken as Euclidean. This builds the condensed matrix,
    /// and leaves the expected R² and the CCC undefined, since they need coordinates.
    ///
    /// # Errors
    ///
    /// If `tree` has another number of leaves, or [`Distances::to_condensed`] fails.
    pub fn from_distances(
        distances: &Distances,
        tree: &Dendrogram,
        control: &Control,
    ) -> Result<Self, Error> {
        let row_count = distances.row_count();
        tree.check_leaf_count(row_count)?;
        let squared = distances.to_condensed(control)?.mapv_into(|d| d * d);
        let mut remaining_cells = squared.as_slice().unwrap_or_default();
        let later_distances: Vec<&[f64]> =
            (1..row_count).rev().filter_map(|length| remaining_cells.split_off(..length)).collect();
        let get_squared_distance =
            |first: usize, second: usize| later_distances[first][second - first - 1];
        let (order, spans) = (tree.leaf_order(), tree.spans());
        // A cluster's sum of squares is the sum of its squared distances divided by its size.
        let mut sums = vec![0.0; row_count];
        let increases = tree.merges().iter().map(|merge| {
            let [left, right] = [merge.left, merge.right].map(|id| &order[spans[id].clone()]);
            let cross_distances = left.iter().flat_map(|&a| {
                right.iter().map(move |&b| get_squared_distance(a.min(b), a.max(b)))
            });
            let sum = sums[merge.left] + sums[merge.right] + cross_distances.sum::<f64>();
            sums.push(sum);
            sum / merge.size as f64
                - sums[merge.left] / left.len() as f64
                - sums[merge.right] / right.len() as f64
        });
        Ok(Self::from_increases(
            tree,
            &increases.collect::<Vec<_>>(),
            &CubicClusteringCriterion::new(&[], row_count),
        ))
    }

    fn from_increases(
        tree: &Dendrogram,
        increases: &[f64],
        criterion: &CubicClusteringCriterion,
    ) -> Self {
        let divide_finite = |numerator: f64, denominator: f64| {
            Some(numerator / denominator).filter(|value| value.is_finite())
        };
        let (n, total) = (tree.leaf_count(), increases.iter().sum::<f64>());
        let (mut within, mut pooled) = (vec![0.0; n], 0.0);
        let levels = tree.merges().iter().zip(increases).zip((1..n).rev()).map(
            |((merge, &increase), clusters)| {
                let within_parts = within[merge.left] + within[merge.right];
                within.push(within_parts + increase);
                pooled += increase;
                let r2 = divide_finite(total - pooled, total);
                HistoryLevel {
                    clusters,
                    height: merge.height,
                    r2,
                    spr2: divide_finite(increase, total),
                    pseudo_f: divide_finite(
                        (total - pooled) * (n - clusters) as f64,
                        pooled * (clusters - 1) as f64,
                    ),
                    pseudo_t2: divide_finite(increase * (merge.size - 2) as f64, within_parts),
                    expected_r2: criterion.expected_r2(clusters),
                    ccc: r2.and_then(|r2| criterion.ccc(clusters, r2)),
                }
            },
        );
        Self { levels: levels.collect() }
    }

    /// The levels, in the order of the merges.
    pub fn levels(&self) -> &[HistoryLevel] {
        &self.levels
    }
}
