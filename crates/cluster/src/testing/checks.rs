//! Invariants of a tree, checked by naive algorithms. Some take cubic time.

use ndarray::Array2;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use crate::condensed::get_condensed_index;
use crate::{Control, Dendrogram, Distances, Form, Linkage};

/// The relative error allowed for rounding.
const RELATIVE_TOLERANCE: f64 = 1e-9;

fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= RELATIVE_TOLERANCE * a.abs().max(b.abs())
}

fn expand_condensed(condensed: &ndarray::Array1<f64>, row_count: usize) -> Array2<f64> {
    Array2::from_shape_fn((row_count, row_count), |(a, b)| {
        if a == b { 0.0 } else { condensed[get_condensed_index(row_count, a.min(b), a.max(b))] }
    })
}

/// There are `row_count` − 1 merges with consistent ids and sizes, and each row is one leaf.
///
/// # Errors
///
/// A failed test case, if this does not hold.
pub fn check_structure(tree: &Dendrogram, row_count: usize) -> TestCaseResult {
    prop_assert_eq!(tree.merges().len() + 1, row_count);
    prop_assert_eq!(&Dendrogram::from_scipy(tree.to_scipy().view())?, tree);
    let mut leaves = tree.leaf_order();
    leaves.sort_unstable();
    prop_assert!(leaves.into_iter().eq(0..row_count), "the leaf order is not a permutation");
    Ok(())
}

/// Replayed with the textbook formulas, each merge joins a closest pair, at its distance.
///
/// # Errors
///
/// A failed test case, if this does not hold.
pub fn check_closest_pairs(
    tree: &Dendrogram,
    distances: &Distances,
    linkage: Linkage,
    form: Form,
) -> TestCaseResult {
    let row_count = distances.row_count();
    check_structure(tree, row_count)?;
    let power = if linkage.is_squared(form) { 2 } else { 1 };
    let mut matrix =
        expand_condensed(&distances.to_condensed(&Control::default())?, row_count).powi(power);
    let (mut sizes, mut active) = (vec![1.0; row_count], (0..row_count).collect::<Vec<_>>());
    let mut representatives = active.clone();
    for (step, merge) in tree.merges().iter().enumerate() {
        let (a, b) = (representatives[merge.left], representatives[merge.right]);
        let active_pairs = active
            .iter()
            .flat_map(|&i| active.iter().filter(move |&&j| j > i).map(move |&j| (i, j)));
        let min_distance = active_pairs.map(|pair| matrix[pair]).fold(f64::INFINITY, f64::min);
        let (distance, height) = (matrix[[a, b]], merge.height.powi(power));
        prop_assert!(
            is_close(distance, min_distance),
            "merge {step} has distance {distance}, but the minimum is {min_distance}"
        );
        prop_assert!(
            is_close(distance, height),
            "merge {step} has height {height}, but distance {distance}"
        );

        active.retain(|&k| k != b);
        let (na, nb): (f64, f64) = (sizes[a], sizes[b]);
        for &k in active.iter().filter(|&&k| k != a) {
            let (da, db, nk) = (matrix[[a, k]], matrix[[b, k]], sizes[k]);
            matrix[[a, k]] = match linkage {
                Linkage::Single => da.min(db),
                Linkage::Complete => da.max(db),
                Linkage::Average => (na * da + nb * db) / (na + nb),
                Linkage::Weighted => (da + db) / 2.0,
                Linkage::Centroid => {
                    (na * da + nb * db - na * nb * distance / (na + nb)) / (na + nb)
                }
                Linkage::Median => (da + db) / 2.0 - distance / 4.0,
                Linkage::Ward => ((na + nk) * da + (nb + nk) * db - nk * distance) / (na + nb + nk),
            };
            matrix[[k, a]] = matrix[[a, k]];
        }
        sizes[a] += nb;
        representatives.push(a);
    }
    Ok(())
}

/// Heights never decrease, and the cophenetic distances are an ultrametric. This holds where
/// [`Linkage::is_monotone`] does.
///
/// # Errors
///
/// A failed test case, if this does not hold.
pub fn check_ultrametric(tree: &Dendrogram) -> TestCaseResult {
    prop_assert!(
        tree.merges().is_sorted_by_key(|merge| merge.height),
        "the heights are not monotone"
    );
    let matrix =
        expand_condensed(&tree.cophenetic_distances(&Control::default())?, tree.leaf_count());
    for ((a, b), &direct) in matrix.indexed_iter() {
        let intermediate =
            (0..tree.leaf_count()).find(|&k| matrix[[a, k]].max(matrix[[k, b]]) < direct);
        prop_assert!(
            intermediate.is_none(),
            "rows {a} and {b} violate the ultrametric inequality via row {intermediate:?}"
        );
    }
    Ok(())
}

/// Each cut has exactly the requested number of clusters, and splits one cluster of the previous
/// cut.
///
/// # Errors
///
/// A failed test case, if this does not hold.
pub fn check_cuts(tree: &Dendrogram) -> TestCaseResult {
    let mut coarser_labels = vec![0; tree.leaf_count()];
    for cluster_count in 1..=tree.leaf_count() {
        let labels = tree.cut(cluster_count)?;
        let mut parents: Vec<_> = labels.iter().zip(&coarser_labels).collect();
        parents.sort_unstable();
        parents.dedup();
        let is_nested = parents.iter().map(|(label, _)| **label).eq(0..cluster_count);
        prop_assert!(
            is_nested,
            "the cut into {cluster_count} clusters is not nested or has another cluster count"
        );
        coarser_labels = labels;
    }
    Ok(())
}

/// `other` is `tree` with its heights times `scale`, where row i of `other` is row `order[i]` of
/// `tree`.
///
/// # Errors
///
/// A failed test case, if this does not hold.
pub fn check_same_tree(
    tree: &Dendrogram,
    other: &Dendrogram,
    order: &[usize],
    scale: f64,
) -> TestCaseResult {
    prop_assert_eq!((other.leaf_count(), order.len()), (tree.leaf_count(), tree.leaf_count()));
    let map_id = |cluster: usize| order.get(cluster).copied().unwrap_or(cluster);
    for (step, (merge, other_merge)) in tree.merges().iter().zip(other.merges()).enumerate() {
        let pair = (map_id(other_merge.left), map_id(other_merge.right));
        let is_same_pair = pair == (merge.left, merge.right) || pair == (merge.right, merge.left);
        prop_assert!(
            is_same_pair && is_close(merge.height * scale, other_merge.height),
            "merge {step} differs: {merge:?} and {other_merge:?}"
        );
    }
    Ok(())
}
