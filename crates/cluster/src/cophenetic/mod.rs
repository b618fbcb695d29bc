//! The cophenetic correlation of any number of trees, in one pass and linear memory.

pub(crate) mod sampled;

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};

use crate::condensed::count_pairs;
use crate::control::ProgressMeter;
use crate::distances::DistanceSource;
use crate::error::Result;
use crate::kernel::{BLOCK_SIZE, BlockValues};
use crate::{Control, Dendrogram, Distances};

/// A standard deviation under this fraction of the mean is rounding error.
const MIN_RELATIVE_DEVIATION: f64 = 1e-12;

impl Distances<'_> {
    /// The correlation between these distances and the heights at which `tree` joins each pair.
    /// It is `None` where either is constant, as with equal rows or fewer than three.
    ///
    /// # Errors
    ///
    /// If `tree` has another number of leaves, a distance is infinite, or the callback cancels.
    pub fn cophenetic_correlation(
        &self,
        tree: &Dendrogram,
        control: &Control,
    ) -> Result<Option<f64>> {
        tree.check_leaf_count(self.row_count())?;
        Ok(compute_correlations(self, &[tree], &ProgressMeter::new(control, self.row_count(), 1))?
            [0])
    }
}

pub(crate) fn compute_correlations(
    distances: &Distances,
    trees: &[&Dendrogram],
    meter: &ProgressMeter,
) -> Result<Vec<Option<f64>>> {
    let row_count = distances.row_count();
    // Neighbours in one tree are near in the others too, so few heights change from row to row.
    let leaf_order = trees[trees.len() - 1].leaf_order();
    // Rows are reordered to match. A stored matrix keeps its layout, and is only visited in that
    // order.
    let (reordered, order, visit_order) = match &distances.source {
        DistanceSource::Points(points) => {
            let source = DistanceSource::Points(points.select_rows(&leaf_order));
            (Some(Distances { source }), leaf_order, Vec::from_iter(0..row_count))
        }
        DistanceSource::Matrix(_) => (None, Vec::from_iter(0..row_count), leaf_order),
    };
    let distances = reordered.as_ref().unwrap_or(distances);
    let layouts: Vec<LeafLayout> = trees.iter().map(|tree| LeafLayout::new(tree, &order)).collect();
    if !layouts.iter().any(LeafLayout::is_non_constant) {
        return Ok(vec![None; trees.len()]);
    }
    // Shifting by the first row's mean distance avoids cancellation in the sums.
    let mut shift = 0.0;
    distances
        .create_sweeper(false, meter)
        .sweep(&[0], |_, later| shift = later.iter().sum::<f64>() / later.len() as f64)?;

    // Each row has its own sums, so that the total does not depend on the thread count.
    let mut sums = vec![0.0; row_count * (2 + trees.len())];
    let row_sums = visit_order.into_iter().zip(sums.chunks_mut(2 + trees.len()));
    let level = meter.control.vectors.0;
    let create_state = || {
        (
            Vec::from_iter(layouts.iter().map(HeightRow::new)),
            vec![BlockValues::ZERO; row_count.div_ceil(BLOCK_SIZE)],
        )
    };
    let visit = |state: &mut (Vec<HeightRow>, Vec<BlockValues>),
                 row: usize,
                 later: &[f64],
                 sums: &mut [f64]| {
        let (height_rows, shifted) = state;
        // The first block is padded with zeros, so that all vectors are aligned.
        let shifted = &mut shifted[(row + 1) / BLOCK_SIZE..];
        dispatch!(level, simd => {
            let values: &mut [f64] = bytemuck::cast_slice_mut(shifted);
            let (padding, values) = values.split_at_mut((row + 1) % BLOCK_SIZE);
            padding.fill(0.0);
            for (value, distance) in values.iter_mut().zip(later) {
                *value = distance - shift;
            }
            (sums[0], sums[1]) = (compute_sum(simd, shifted), compute_dot(simd, shifted, shifted));
            for (height_row, sum) in height_rows.iter_mut().zip(&mut sums[2..]) {
                height_row.move_to(order[row]);
                *sum = compute_dot(simd, &height_row.heights[(row + 1) / BLOCK_SIZE..], shifted);
            }
        });
    };
    distances.sweep_all(false, meter, row_sums, create_state, visit)?;

    let sum_term = |term: usize| sums.iter().skip(term).step_by(2 + trees.len()).sum::<f64>();
    let pair_count = count_pairs(row_count) as f64;
    let deviation = ((sum_term(1) - sum_term(0) * (sum_term(0) / pair_count)) / pair_count).sqrt();
    let compute_correlation = |(index, layout): (usize, &LeafLayout)| {
        let is_defined = layout.is_non_constant() && deviation > MIN_RELATIVE_DEVIATION * shift;
        is_defined.then(|| {
            (sum_term(2 + index) / pair_count / deviation / layout.deviation).clamp(-1.0, 1.0)
        })
    };
    Ok(layouts.iter().enumerate().map(compute_correlation).collect())
}

#[inline(always)]
fn compute_sum<S: Simd>(simd: S, values: &[BlockValues]) -> f64 {
    let mut sums = [f64x8::splat(simd, 0.0); 2];
    for block in values {
        for (sum, x) in sums.iter_mut().zip(block.load(simd)) {
            *sum += x;
        }
    }
    (sums[0] + sums[1]).reduce_sum()
}

#[inline(always)]
fn compute_dot<S: Simd>(simd: S, first: &[BlockValues], second: &[BlockValues]) -> f64 {
    let mut sums = [f64x8::splat(simd, 0.0); 2];
    for (first, second) in first.iter().zip(second) {
        let (x, y) = (first.load(simd), second.load(simd));
        sums = [x[0].mul_add(y[0], sums[0]), x[1].mul_add(y[1], sums[1])];
    }
    (sums[0] + sums[1]).reduce_sum()
}

/// A cluster's link to its parent.
#[derive(Clone, Default)]
struct ParentLink {
    parent: usize,
    /// The sibling's range of the leaf order.
    sibling: Range<usize>,
    /// The parent's height minus the mean cophenetic distance.
    height: f64,
}

/// A tree laid out along its leaf order.
struct LeafLayout {
    parent_links: Vec<ParentLink>,
    spans: Vec<Range<usize>>,
    /// For each position in the leaf order, the index of its row in the sweep.
    sweep_indices: Vec<u32>,
    mean: f64,
    deviation: f64,
}

impl LeafLayout {
    fn new(tree: &Dendrogram, order: &[usize]) -> Self {
        let (row_count, spans) = (tree.leaf_count(), tree.spans());
        let pair_count = count_pairs(row_count) as f64;
        let compute_mean = |transform: &dyn Fn(f64) -> f64| -> f64 {
            let count_joined_pairs =
                |left: usize, right: usize| (spans[left].len() * spans[right].len()) as f64;
            tree.merges()
                .iter()
                .map(|merge| {
                    count_joined_pairs(merge.left, merge.right) / pair_count
                        * transform(merge.height)
                })
                .sum()
        };
        let mean = compute_mean(&|height| height);
        let deviation = compute_mean(&|height| (height - mean).powi(2)).sqrt();
        let mut parent_links = vec![ParentLink::default(); 2 * row_count - 2];
        for (merge, parent) in tree.merges().iter().zip(row_count..) {
            for (child, sibling) in [(merge.left, merge.right), (merge.right, merge.left)] {
                let sibling = spans[sibling].clone();
                parent_links[child] = ParentLink { parent, sibling, height: merge.height - mean };
            }
        }
        let mut sweep_indices = vec![0; row_count];
        order
            .iter()
            .zip(0..)
            .for_each(|(&row, sweep_index)| sweep_indices[spans[row].start] = sweep_index);
        Self { parent_links, spans, sweep_indices, mean, deviation }
    }

    fn is_non_constant(&self) -> bool {
        self.deviation > MIN_RELATIVE_DEVIATION * self.mean
    }
}

/// The centred cophenetic distances from one leaf to all others, in the order of the sweep.
struct HeightRow<'a> {
    layout: &'a LeafLayout,
    heights: Vec<BlockValues>,
    position: Option<usize>,
}

impl<'a> HeightRow<'a> {
    fn new(layout: &'a LeafLayout) -> Self {
        Self {
            layout,
            heights: vec![BlockValues::ZERO; layout.sweep_indices.len().div_ceil(BLOCK_SIZE)],
            position: None,
        }
    }

    /// Only the heights below the common ancestor of the old and the new leaf change.
    #[inline(always)]
    fn move_to(&mut self, leaf: usize) {
        let heights: &mut [f64] = bytemuck::cast_slice_mut(&mut self.heights);
        let mut cluster = leaf;
        while let Some(link) = self.layout.parent_links.get(cluster) {
            let height = link.height;
            for &sweep_index in &self.layout.sweep_indices[link.sibling.clone()] {
                heights[sweep_index as usize] = height;
            }
            if self.position.is_some_and(|position| link.sibling.contains(&position)) {
                break;
            }
            cluster = link.parent;
        }
        self.position = Some(self.layout.spans[leaf].start);
    }
}
