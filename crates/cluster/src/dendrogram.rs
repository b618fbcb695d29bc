//! A finished tree: its merges, cuts and leaf order.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::Control;
use crate::condensed::{count_pairs, get_condensed_index};
use crate::error::{Error, Result};

/// One step of a tree. Of n rows, row i is cluster i, and merge j makes cluster n + j.
///
/// It is serialised as SciPy's row of left, right, height and size.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "(usize, usize, f64, usize)", into = "(usize, usize, f64, usize)")]
pub struct Merge {
    /// One of the clusters merged; the lower number in trees built here.
    pub left: usize,
    /// The other cluster.
    pub right: usize,
    /// The distance between them.
    pub height: f64,
    /// The number of rows in their union.
    pub size: usize,
}

impl From<(usize, usize, f64, usize)> for Merge {
    fn from((left, right, height, size): (usize, usize, f64, usize)) -> Self {
        Self { left, right, height, size }
    }
}

impl From<Merge> for (usize, usize, f64, usize) {
    fn from(merge: Merge) -> Self {
        (merge.left, merge.right, merge.height, merge.size)
    }
}

/// A valid hierarchy over one or more rows. No method recurses, so any depth works.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Merge>", into = "Vec<Merge>")]
pub struct Dendrogram {
    merges: Vec<Merge>,
}

/// A merge that identifies each cluster by any row in it.
#[derive(Clone, Copy)]
pub(crate) struct Join {
    pub(crate) rows: (usize, usize),
    pub(crate) height: f64,
}

impl Join {
    /// Sorts by height, and keeps the order of ties.
    pub(crate) fn sort(joins: &mut Vec<Self>) {
        // Heights of zero or more order as their bits do. Keys of the high bits and an index sort
        // much faster than joins, and leave only short runs to be sorted by the low bits.
        let get_bits = |join: &Self| join.height.abs().to_bits();
        let mask = joins.len().next_power_of_two() as u64 - 1;
        let keys = joins.iter().zip(0..).map(|(join, index)| get_bits(join) & !mask | index);
        let mut keys = Vec::from_iter(keys);
        keys.sort_unstable();
        *joins = keys.iter().map(|key| joins[(key & mask) as usize]).collect();
        for run in joins.chunk_by_mut(|a, b| get_bits(a) ^ get_bits(b) <= mask) {
            run.sort_by_key(get_bits);
        }
    }
}

/// Disjoint sets of rows.
pub(crate) struct DisjointSets(Vec<usize>);

impl DisjointSets {
    pub(crate) fn new(row_count: usize) -> Self {
        Self((0..row_count).collect())
    }

    pub(crate) fn find_root(&mut self, mut row: usize) -> usize {
        while self.0[row] != row {
            self.0[row] = self.0[self.0[row]];
            row = self.0[row];
        }
        row
    }

    /// Merges two sets and returns their former roots. The first is the root of the union.
    pub(crate) fn merge_pair(&mut self, (a, b): (usize, usize)) -> (usize, usize) {
        let (a, b) = (self.find_root(a), self.find_root(b));
        self.0[a.max(b)] = a.min(b);
        (a.min(b), a.max(b))
    }

    /// Each row's set, numbered from 0 in order of first appearance, and the number of sets.
    pub(crate) fn compute_labels(&self) -> (Vec<usize>, usize) {
        let (mut labels, mut count) = (Vec::with_capacity(self.0.len()), 0);
        for row in 0..self.0.len() {
            // A parent precedes its children, so it already has the label of its root.
            labels.push(count);
            labels[row] = labels[self.0[row]];
            count += usize::from(self.0[row] == row);
        }
        (labels, count)
    }
}

impl TryFrom<Vec<Merge>> for Dendrogram {
    type Error = Error;

    fn try_from(merges: Vec<Merge>) -> Result<Self> {
        let mut unmerged_size = vec![Some(1); merges.len() + 1];
        for (row, merge) in merges.iter().enumerate() {
            let create_error = |problem| Error::BadMerge { row, problem };
            let mut take_size = |id: usize| match unmerged_size.get_mut(id) {
                Some(size) => {
                    size.take().ok_or_else(|| create_error(format!("uses cluster {id} again")))
                }
                None => Err(create_error(format!("uses cluster {id}, which does not exist yet"))),
            };
            let size = take_size(merge.left)? + take_size(merge.right)?;
            if size != merge.size {
                return Err(create_error(format!(
                    "has size {}, but its clusters have {size} rows",
                    merge.size
                )));
            }
            if !(0.0..f64::INFINITY).contains(&merge.height) {
                return Err(create_error(format!(
                    "has height {}; it must be finite and at least 0",
                    merge.height
                )));
            }
            unmerged_size.push(Some(size));
        }
        Ok(Self { merges })
    }
}

impl From<Dendrogram> for Vec<Merge> {
    fn from(tree: Dendrogram) -> Self {
        tree.merges
    }
}

impl Dendrogram {
    pub(crate) fn from_joins(joins: &[Join]) -> Self {
        let row_count = joins.len() + 1;
        let mut sets = DisjointSets::new(row_count);
        let mut cluster_by_root: Vec<(usize, usize)> = (0..row_count).map(|row| (row, 1)).collect();
        let create_merge = |(step, join): (usize, &Join)| {
            let (root, other) = sets.merge_pair(join.rows);
            let ((a, a_size), (b, b_size)) = (cluster_by_root[root], cluster_by_root[other]);
            cluster_by_root[root] = (row_count + step, a_size + b_size);
            Merge { left: a.min(b), right: a.max(b), height: join.height, size: a_size + b_size }
        };
        Self { merges: joins.iter().enumerate().map(create_merge).collect() }
    }

    /// Reads and checks SciPy's linkage matrix: n − 1 rows of left, right, height and size.
    ///
    /// # Errors
    ///
    /// If the matrix is not four columns wide, or [`Error::BadMerge`] with the first row that does
    /// not describe a merge of two current clusters.
    pub fn from_scipy(matrix: ArrayView2<f64>) -> Result<Self> {
        if matrix.ncols() != 4 {
            return Err(Error::bad_argument(
                "the linkage matrix's column count",
                4,
                matrix.ncols(),
            ));
        }
        let merges = matrix.outer_iter().enumerate().map(|(row, values)| {
            let parse_integer = |value: f64| match value as usize {
                count if count as f64 == value => Ok(count),
                _ => Err(Error::BadMerge {
                    row,
                    problem: format!("has id or size {value}; it must be a non-negative integer"),
                }),
            };
            Ok((
                parse_integer(values[0])?,
                parse_integer(values[1])?,
                values[2],
                parse_integer(values[3])?,
            )
                .into())
        });
        merges.collect::<Result<Vec<Merge>>>()?.try_into()
    }

    /// SciPy's linkage matrix.
    pub fn to_scipy(&self) -> Array2<f64> {
        let to_row = |merge: &Merge| {
            [merge.left as f64, merge.right as f64, merge.height, merge.size as f64]
        };
        self.merges.iter().map(to_row).collect::<Vec<_>>().into()
    }

    /// The merges, in the order in which they were made.
    pub fn merges(&self) -> &[Merge] {
        &self.merges
    }

    /// The number of rows clustered.
    pub fn leaf_count(&self) -> usize {
        self.merges.len() + 1
    }

    /// Checks that the tree has one leaf for each of `row_count` rows.
    ///
    /// # Errors
    ///
    /// [`Error::TreeMismatch`] if it does not.
    pub fn check_leaf_count(&self, row_count: usize) -> Result<()> {
        match self.leaf_count() {
            leaves if leaves == row_count => Ok(()),
            leaves => Err(Error::TreeMismatch { leaves, rows: row_count }),
        }
    }

    /// Each row's cluster when exactly `clusters` remain, numbered from 0 in order of first
    /// appearance. The cut follows the order of the merges, so inversions in height do not affect
    /// it.
    ///
    /// # Errors
    ///
    /// If `clusters` is not between 1 and the number of rows.
    pub fn cut(&self, clusters: usize) -> Result<Vec<usize>> {
        let row_count = self.leaf_count();
        if !(1..=row_count).contains(&clusters) {
            return Err(Error::bad_argument(
                "clusters",
                format!("between 1 and {row_count}"),
                clusters,
            ));
        }
        Ok(self.assign_labels(|step| step < row_count - clusters))
    }

    /// Each row's cluster when clusters hold no merge above `height`, as SciPy's `fcluster` with
    /// the criterion `distance`.
    ///
    /// # Errors
    ///
    /// If `height` is NaN.
    pub fn cut_at_height(&self, height: f64) -> Result<Vec<usize>> {
        if height.is_nan() {
            return Err(Error::bad_argument("height", "a number", height));
        }
        let mut is_within_height = vec![true; self.leaf_count()];
        for merge in &self.merges {
            is_within_height.push(
                merge.height <= height
                    && is_within_height[merge.left]
                    && is_within_height[merge.right],
            );
        }
        Ok(self.assign_labels(|step| is_within_height[self.leaf_count() + step]))
    }

    fn assign_labels(&self, is_applied: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut sets = DisjointSets::new(self.leaf_count());
        let mut representatives: Vec<usize> = (0..self.leaf_count()).collect();
        for (step, merge) in self.merges.iter().enumerate() {
            representatives.push(representatives[merge.left]);
            if is_applied(step) {
                sets.merge_pair((representatives[merge.left], representatives[merge.right]));
            }
        }
        sets.compute_labels().0
    }

    /// The rows from left to right in a drawing of the tree.
    pub fn leaf_order(&self) -> Vec<usize> {
        let mut order = vec![0; self.leaf_count()];
        for (row, span) in self.spans().iter().take(self.leaf_count()).enumerate() {
            order[span.start] = row;
        }
        order
    }

    /// The range of the leaf order that each cluster covers, by cluster number.
    pub fn spans(&self) -> Vec<Range<usize>> {
        let row_count = self.leaf_count();
        let mut spans = vec![0..row_count; 2 * row_count - 1];
        for (step, merge) in self.merges.iter().enumerate().rev() {
            let Range { start, end } = spans[row_count + step];
            let middle =
                start + merge.left.checked_sub(row_count).map_or(1, |m| self.merges[m].size);
            (spans[merge.left], spans[merge.right]) = (start..middle, middle..end);
        }
        spans
    }

    /// The height at which each pair of rows first shares a cluster, in condensed order.
    ///
    /// # Errors
    ///
    /// [`Error::MemoryLimit`] if the result would exceed [`Control::memory_limit`].
    pub fn cophenetic_distances(&self, control: &Control) -> Result<Array1<f64>> {
        let row_count = self.leaf_count();
        control.check_memory(row_count, 8 * count_pairs(row_count) as u64)?;
        let (order, spans) = (self.leaf_order(), self.spans());
        let mut distances = Array1::zeros(count_pairs(row_count));
        for merge in &self.merges {
            for &a in &order[spans[merge.left].clone()] {
                for &b in &order[spans[merge.right].clone()] {
                    distances[get_condensed_index(row_count, a.min(b), a.max(b))] = merge.height;
                }
            }
        }
        Ok(distances)
    }
}
