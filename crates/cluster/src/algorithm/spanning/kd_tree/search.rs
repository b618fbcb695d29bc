//! One block's search for the nearest rows in other components.

use fearless_simd::{f64x8, prelude::*};

use super::{KdTree, ROOT};
use crate::kernel::{BLOCK_SIZE, BlockValues};
use crate::vector::ArgMin;

/// The k-d tree with the components of one round.
pub(super) struct BoruvkaRound<'a> {
    tree: &'a KdTree,
    /// The component of the row at each position.
    pub(super) labels: Vec<BlockValues>,
    /// The component that holds all of a node's rows, or else −1.
    node_labels: Vec<f64>,
}

/// The nodes that a search has yet to visit: at most one for each level of the tree.
type NodeStack = [usize; usize::BITS as usize];

/// One value for each row of a block.
type BlockVectors<S> = [f64x8<S>; 2];

/// Lowers the `shortest` edge of each row's component to that row's `nearest`.
#[inline(always)]
fn update_shortest<S: Simd>(
    components: &[u32; BLOCK_SIZE],
    nearest: BlockVectors<S>,
    shortest: &mut [f64],
) {
    for (lane, &component) in components.iter().enumerate() {
        let (result, minimum) = (nearest[lane / 8][lane % 8], &mut shortest[component as usize]);
        *minimum = if result < *minimum { result } else { *minimum };
    }
}

impl<'a> BoruvkaRound<'a> {
    /// `row_labels` has the component of the row at each position.
    pub(super) fn new(tree: &'a KdTree, row_labels: &[u32]) -> Self {
        let last_label = f64::from(row_labels[row_labels.len() - 1]);
        let mut labels = vec![BlockValues([last_label; BLOCK_SIZE]); tree.packed.block_count()];
        let values: &mut [f64] = bytemuck::cast_slice_mut(&mut labels);
        values.iter_mut().zip(row_labels).for_each(|(value, &label)| *value = f64::from(label));
        let find_common_label = |a: f64, b: f64| if a == b { a } else { -1.0 };
        // Empty leaves follow the last row, so that they make no node mixed.
        let mut node_labels = vec![labels[labels.len() - 1].0[BLOCK_SIZE - 1]; 2 * tree.first_leaf];
        for (label, BlockValues(rows)) in node_labels[tree.first_leaf..].iter_mut().zip(&labels) {
            let is_uniform = rows.iter().fold(true, |all, &row| all & (row == rows[0]));
            *label = if is_uniform { rows[0] } else { -1.0 };
        }
        for node in (ROOT..tree.first_leaf).rev() {
            node_labels[node] = find_common_label(node_labels[2 * node], node_labels[2 * node + 1]);
        }
        Self { tree, labels, node_labels }
    }

    /// For each row of `block`, the squared distance and the leaf of its nearest row in another
    /// component. The result is guaranteed only for a row that may give its component's shortest
    /// edge. The leaf is −1 if nothing was nearer than the component's entry in `shortest`, which
    /// this updates.
    ///
    /// `P` is the number of columns, or 0 for any. Known at compile time, it unrolls the loops.
    #[inline(always)]
    pub(super) fn search<S: Simd, const P: usize>(
        &self,
        simd: S,
        block: usize,
        shortest: &mut [f64],
        stack: &mut NodeStack,
    ) -> [BlockValues; 2] {
        let column_count = if P == 0 { self.tree.column_count } else { P };
        let components = self.labels[block].0.map(|label| label as u32);
        let (first_leaf, leaf) = (self.tree.first_leaf, self.tree.first_leaf + block);
        let is_one_component = self.node_labels[leaf] >= 0.0;
        let mut limits = BlockValues(components.map(|label| shortest[label as usize])).load(simd);
        let mut search = BlockSearch {
            simd,
            round: self,
            queries: &self.tree.packed.get_block(block)[..column_count],
            labels: self.labels[block].load(simd),
            nearest: limits,
            leaves: [f64x8::splat(simd, -1.0); 2],
        };
        // The block itself goes first. Rows of one component share the best edge that any has
        // found.
        if !is_one_component {
            search.measure(block);
            update_shortest(&components, search.nearest, shortest);
            limits = BlockValues(components.map(|label| shortest[label as usize])).load(simd);
        }

        // Nodes are tested before they are pushed, with no branch on the result to mispredict.
        let mut stack_size = 0;
        let (level_count, max_limit) =
            (first_leaf.ilog2() as usize, limits[0].max(limits[1]).reduce_max());
        let sibling_distances = &self.tree.sibling_distances[block * level_count..][..level_count];
        let mut levels = 0u32;
        for (level, &distance) in sibling_distances.iter().enumerate() {
            let is_own_component = is_one_component
                & (self.node_labels[(leaf >> level) ^ 1] == self.node_labels[leaf]);
            levels |= u32::from((distance < max_limit) & !is_own_component) << level;
        }
        while let Some(level) = levels.checked_ilog2() {
            levels ^= 1 << level;
            stack[stack_size] = (leaf >> level) ^ 1;
            stack_size += usize::from(search.may_improve((leaf >> level) ^ 1, limits));
        }
        while stack_size > 0 {
            stack_size -= 1;
            let node = stack[stack_size];
            if node < first_leaf {
                // The child that is nearer to the block in the tree's order is visited first.
                let ancestor = leaf >> (node.leading_zeros() - leaf.leading_zeros());
                let near = 2 * node + usize::from(node < ancestor);
                for child in [near ^ 1, near] {
                    stack[stack_size] = child;
                    stack_size += usize::from(search.may_improve(child, limits));
                }
            } else if search.may_improve(node, limits) {
                search.measure(node - first_leaf);
                let [low, high] = search.nearest;
                limits = match is_one_component {
                    true => [f64x8::splat(simd, low.min(high).reduce_min()); 2],
                    false => [limits[0].min(low), limits[1].min(high)],
                };
            }
        }
        update_shortest(&components, search.nearest, shortest);
        let mut result = [BlockValues::ZERO; 2];
        for (lanes, [low, high]) in result.iter_mut().zip([search.nearest, search.leaves]) {
            low.store_slice(&mut lanes.0[..8]);
            high.store_slice(&mut lanes.0[8..]);
        }
        result
    }

    /// The position in `leaf` of the row that is nearest to the one at `position`, in another
    /// component, and the squared distance to it.
    #[inline(always)]
    pub(super) fn find_nearest_in_leaf<S: Simd>(
        &self,
        simd: S,
        position: usize,
        leaf: usize,
    ) -> (usize, f64) {
        let (packed, block, lane) =
            (&self.tree.packed, position / BLOCK_SIZE, position % BLOCK_SIZE);
        let mut sums = [f64x8::splat(simd, 0.0); 2];
        for (own, others) in packed.get_block(block).iter().zip(packed.get_block(leaf)) {
            for (sum, y) in sums.iter_mut().zip(others.load(simd)) {
                *sum = (y - own.0[lane]).mul_add(y - own.0[lane], *sum);
            }
        }
        let mut argmin = ArgMin::new(simd);
        for (sum, labels) in sums.into_iter().zip(self.labels[leaf].load(simd)) {
            let is_inside = labels.simd_eq(self.labels[block].0[lane]);
            argmin.push(is_inside.select(f64x8::splat(simd, f64::INFINITY), sum));
        }
        argmin
            .finish()
            .map_or((0, f64::INFINITY), |(lane, squared)| (leaf * BLOCK_SIZE + lane, squared))
    }
}

/// The state of one block's search for its nearest rows in other components.
struct BlockSearch<'a, S: Simd> {
    simd: S,
    round: &'a BoruvkaRound<'a>,
    queries: &'a [BlockValues],
    labels: BlockVectors<S>,
    /// The minimum squared distances so far.
    nearest: BlockVectors<S>,
    /// The leaves where those were found, or −1.
    leaves: BlockVectors<S>,
}

impl<S: Simd> BlockSearch<'_, S> {
    /// Whether `node` could give any row an edge under its limit.
    #[inline(always)]
    fn may_improve(&self, node: usize, limits: BlockVectors<S>) -> bool {
        let (column_count, mut bounds) = (self.queries.len(), [f64x8::splat(self.simd, 0.0); 2]);
        let intervals = &self.round.tree.intervals[node * column_count..][..column_count];
        for (values, &[low, high]) in self.queries.iter().zip(intervals) {
            for (sum, x) in bounds.iter_mut().zip(values.load(self.simd)) {
                let difference = x - x.max(low).min(high);
                *sum = difference.mul_add(difference, *sum);
            }
        }
        let label = self.round.node_labels[node];
        let low = bounds[0].simd_lt(limits[0]) & !self.labels[0].simd_eq(label);
        let high = bounds[1].simd_lt(limits[1]) & !self.labels[1].simd_eq(label);
        (low | high).any_true()
    }

    /// Measures every row against those of `leaf`.
    #[inline(always)]
    fn measure(&mut self, leaf: usize) {
        let [zero, infinity] =
            [f64x8::splat(self.simd, 0.0), f64x8::splat(self.simd, f64::INFINITY)];
        let others = &self.round.tree.packed.get_block(leaf)[..self.queries.len()];
        let mut minimum = [infinity; 2];
        for (lane, &label) in self.round.labels[leaf].0.iter().enumerate() {
            let mut sums = [zero; 2];
            for (values, others) in self.queries.iter().zip(others) {
                for (sum, x) in sums.iter_mut().zip(values.load(self.simd)) {
                    *sum = (x - others.0[lane]).mul_add(x - others.0[lane], *sum);
                }
            }
            for half in 0..2 {
                let is_outside = self.labels[half].simd_ne(label);
                minimum[half] = is_outside.select(minimum[half].min(sums[half]), minimum[half]);
            }
        }
        for (half, minimum) in minimum.into_iter().enumerate() {
            let is_closer = minimum.simd_lt(self.nearest[half]);
            self.leaves[half] = is_closer.select(zero + f64::from(leaf as u32), self.leaves[half]);
            self.nearest[half] = self.nearest[half].min(minimum);
        }
    }
}
