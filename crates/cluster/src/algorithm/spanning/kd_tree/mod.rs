//! Edges between components of narrow Euclidean rows, from a k-d tree.
//!
//! Each leaf is one block of packed rows. A block's rows search together, one in each vector lane,
//! and skip every box that is too far from all of them or lies within their own component.

mod search;

use std::hint::select_unpredictable;

use fearless_simd::dispatch;

use self::search::BoruvkaRound;
use crate::algorithm::kd_order::compute_kd_order;
use crate::control::{ProgressMeter, run_jobs};
use crate::dendrogram::Join;
use crate::error::Result;
use crate::kernel::{BLOCK_SIZE, BlockValues, PackedRows};
use crate::points::PointSet;

/// Blocks per job, which share their results. A fixed size breaks ties in the same way on any
/// number of threads.
const JOB_BLOCK_COUNT: usize = 16;

/// The approximate number of arithmetic operations for one row in one round.
const OPERATIONS_PER_ROW: usize = 2000;

/// The tree is laid out as a binary heap: the children of node i are nodes 2i and 2i + 1.
const ROOT: usize = 1;

pub(super) struct KdTree {
    column_count: usize,
    /// The row at each position. The last is repeated to fill its block.
    pub(super) order: Vec<usize>,
    packed: PackedRows,
    /// The node of the first block: a power of two. Leaves past the last block are empty.
    first_leaf: usize,
    /// Each node's minimum and maximum in each column.
    intervals: Vec<[f64; 2]>,
    /// For each block and each level from its own up, the squared distance from its box to that of
    /// its ancestor's sibling.
    sibling_distances: Vec<f64>,
}

impl KdTree {
    /// Boxes rule out little until the rows fill many cells of a grid over all columns.
    pub(super) fn is_effective(points: &PointSet) -> bool {
        points.row_count.ilog2() as usize >= points.column_count + 6
    }

    pub(super) fn new(points: &PointSet) -> Self {
        let (column_count, block_count) = (points.column_count, points.packed.block_count());
        let mut order = compute_kd_order(points.values(), column_count, BLOCK_SIZE);
        order.resize(block_count * BLOCK_SIZE, order[points.row_count - 1]);
        let (packed, first_leaf) = (points.pack(&order), block_count.next_power_of_two());
        let empty = [f64::INFINITY, f64::NEG_INFINITY];
        let enclose = |[low, high]: [f64; 2], [other_low, other_high]: [f64; 2]| {
            [
                if other_low < low { other_low } else { low },
                if other_high > high { other_high } else { high },
            ]
        };
        let mut intervals = vec![empty; 2 * first_leaf * column_count];
        let leaf_columns = (0..block_count).flat_map(|block| packed.get_block(block));
        for (interval, values) in
            intervals[first_leaf * column_count..].iter_mut().zip(leaf_columns)
        {
            *interval = values.0.iter().fold(empty, |interval, &x| enclose(interval, [x; 2]));
        }
        for node in (ROOT..first_leaf).rev() {
            for column in 0..column_count {
                let interval = |child: usize| intervals[(2 * node + child) * column_count + column];
                intervals[node * column_count + column] = enclose(interval(0), interval(1));
            }
        }
        let get_box = |node: usize| &intervals[node * column_count..][..column_count];
        let mut sibling_distances = Vec::with_capacity(block_count * first_leaf.ilog2() as usize);
        for leaf in first_leaf..first_leaf + block_count {
            sibling_distances.extend((0..first_leaf.ilog2()).map(|level| {
                let intervals = get_box(leaf).iter().zip(get_box((leaf >> level) ^ 1));
                let squares =
                    intervals.map(|(a, b)| (a[0] - b[1]).max(b[0] - a[1]).max(0.0).powi(2));
                // The factor covers the different rounding of the search's fused multiply-adds.
                squares.sum::<f64>() * (1.0 - 1e-14)
            }));
        }
        Self { column_count, order, packed, first_leaf, intervals, sibling_distances }
    }

    /// The shortest edge out of each component, with its squared length.
    pub(super) fn find_shortest_edges(
        &self,
        labels: &[u32],
        component_count: usize,
        meter: &ProgressMeter,
    ) -> Result<Vec<Join>> {
        let round = BoruvkaRound::new(self, labels);

        // Until the last step, an edge holds a position in the tree and the leaf of its other end.
        // Edges to an adjacent position are cheap, and give the rows deep inside a large component
        // a limit that ends their search early.
        let mut edges = vec![Join { rows: (0, 0), height: f64::INFINITY }; component_count];
        if component_count * BLOCK_SIZE < labels.len() {
            dispatch!(meter.control.vectors.0, simd => for position in 1..labels.len() {
                if labels[position - 1] != labels[position] {
                    for (from, to) in [(position - 1, position), (position, position - 1)] {
                        let label = labels[from] as usize;
                        let height = round.find_nearest_in_leaf(simd, from, to / BLOCK_SIZE).1;
                        if height < edges[label].height {
                            edges[label] = Join { rows: (from, to / BLOCK_SIZE), height };
                        }
                    }
                }
            });
        }

        let mut nearest = vec![[BlockValues::ZERO; 2]; self.packed.block_count()];
        let jobs = nearest.chunks_mut(JOB_BLOCK_COUNT).zip((0..).step_by(JOB_BLOCK_COUNT));
        let create_state = || (vec![f64::INFINITY; component_count], [0; usize::BITS as usize]);
        run_jobs(
            OPERATIONS_PER_ROW * labels.len(),
            jobs,
            create_state,
            |(shortest, stack), (nearest, first_block)| {
                let job_labels = &labels[first_block * BLOCK_SIZE
                    ..labels.len().min((first_block + nearest.len()) * BLOCK_SIZE)];
                job_labels
                    .iter()
                    .for_each(|&label| shortest[label as usize] = edges[label as usize].height);
                for (nearest, block) in nearest.iter_mut().zip(first_block..) {
                    *nearest = dispatch!(meter.control.vectors.0, simd => match self.column_count {
                        2 => round.search::<_, 2>(simd, block, shortest, stack),
                        3 => round.search::<_, 3>(simd, block, shortest, stack),
                        _ => round.search::<_, 0>(simd, block, shortest, stack),
                    });
                }
                meter.advance(job_labels.len() * labels.len() / 4)
            },
        )?;

        for (block, (labels, [heights, leaves])) in
            labels.chunks(BLOCK_SIZE).zip(&nearest).enumerate()
        {
            let mut mask =
                leaves.0.iter().rev().fold(0u32, |mask, &leaf| mask << 1 | u32::from(leaf >= 0.0));
            mask &= (1 << labels.len()) - 1;
            while mask != 0 {
                let lane = mask.trailing_zeros() as usize;
                mask &= mask - 1;
                let (edge, height) = (&mut edges[labels[lane] as usize], heights.0[lane]);
                let rows = (block * BLOCK_SIZE + lane, leaves.0[lane] as u32 as usize);
                edge.rows = select_unpredictable(height < edge.height, rows, edge.rows);
                edge.height = if height < edge.height { height } else { edge.height };
            }
        }
        dispatch!(meter.control.vectors.0, simd => for Join { rows, .. } in &mut edges {
            rows.1 = round.find_nearest_in_leaf(simd, rows.0, rows.1).0;
        });
        Ok(edges)
    }
}
