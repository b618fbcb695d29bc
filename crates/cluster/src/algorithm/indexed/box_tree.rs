//! A bounding-box tree over cluster centres that move and disappear.
//!
//! Each node has eight children, one in each vector lane. The children of node i are nodes 8i to
//! 8i + 7 of the level below, and those of the lowest level are the slots that hold the centres.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, f64x8, prelude::*};

use crate::VectorLevel;
use crate::condensed::Neighbour;

/// The number of children of a node.
pub(super) const BRANCHING_FACTOR: usize = 8;

/// One value for each child of a node.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct ChildValues([f64; BRANCHING_FACTOR]);

impl ChildValues {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }
}

/// A cluster of `P` columns. The distance between two is the squared distance of their centres
/// divided by the sum of their terms.
#[derive(Clone, Copy)]
pub(super) struct Centre<const P: usize> {
    /// In each column, a row's value and the centre's offset from it. Stored separately, they lose
    /// no precision far from the origin.
    pub(super) position: [[f64; 2]; P],
    pub(super) term: f64,
}

impl<const P: usize> Centre<P> {
    /// The value of a vacant slot, which is infinitely far from everything.
    const VACANT: Self = Self { position: [[f64::INFINITY, 0.0]; P], term: 0.0 };
}

#[derive(Clone, Copy)]
struct BoxNode<const P: usize> {
    /// In the lowest level, the centres' positions. Above it, the lower and upper bounds of boxes.
    columns: [[ChildValues; 2]; P],
    /// The largest term within each child.
    terms: ChildValues,
}

/// A node that a search has yet to visit, and a lower bound on the distance to anything in it.
pub(super) struct PendingNode {
    level: u32,
    node: u32,
    bound: f64,
}

/// Given a slot, the lower bound from its centre and a limit, returns the exact distance. If that
/// is at least the limit, it may return any value that is too.
pub(super) type Refine<'a> = &'a dyn Fn(usize, f64, f64) -> f64;

pub(super) struct BoxTree<const P: usize> {
    vectors: VectorLevel,
    /// From the lowest level to the root.
    levels: Vec<Vec<BoxNode<P>>>,
}

impl<const P: usize> BoxTree<P> {
    /// Puts `centres` into consecutive slots. Neighbouring slots should be near in space.
    pub(super) fn new(
        vectors: VectorLevel,
        centres: &mut dyn ExactSizeIterator<Item = Centre<P>>,
    ) -> Self {
        let create_level = |child_count: usize, interval: [f64; 2]| {
            let columns = [interval.map(|endpoint| ChildValues([endpoint; BRANCHING_FACTOR])); P];
            vec![
                BoxNode { columns, terms: ChildValues::zeroed() };
                child_count.div_ceil(BRANCHING_FACTOR)
            ]
        };
        let mut tree =
            Self { vectors, levels: vec![create_level(centres.len(), [f64::INFINITY, 0.0])] };
        centres.enumerate().for_each(|(slot, centre)| tree.write(slot, &centre));
        while let child_count @ 2.. = tree.levels[tree.levels.len() - 1].len() {
            tree.levels.push(create_level(child_count, [f64::INFINITY, f64::NEG_INFINITY]));
            for node in 0..child_count {
                tree.refit(tree.levels.len() - 2, node);
            }
        }
        tree
    }

    #[inline(always)]
    pub(super) fn get(&self, slot: usize) -> Centre<P> {
        let (node, lane) = (&self.levels[0][slot / BRANCHING_FACTOR], slot % BRANCHING_FACTOR);
        let mut centre = Centre { position: [[0.0; 2]; P], term: node.terms.0[lane] };
        for (position, [rows, offsets]) in centre.position.iter_mut().zip(&node.columns) {
            *position = [rows.0[lane], offsets.0[lane]];
        }
        centre
    }

    #[inline(always)]
    fn write(&mut self, slot: usize, centre: &Centre<P>) {
        let (node, lane) = (&mut self.levels[0][slot / BRANCHING_FACTOR], slot % BRANCHING_FACTOR);
        for ([rows, offsets], position) in node.columns.iter_mut().zip(centre.position) {
            [rows.0[lane], offsets.0[lane]] = position;
        }
        node.terms.0[lane] = centre.term;
    }

    /// Loads each cache line of the nodes around `slot`, and returns a checksum of no other use.
    pub(super) fn prefetch(&self, slot: usize) -> u64 {
        let (own, mut checksum) = (slot / BRANCHING_FACTOR, 0);
        for (level, node) in [(0, own), (0, own ^ 1), (1, own / BRANCHING_FACTOR)] {
            let Some(node) = self.levels.get(level).and_then(|nodes| nodes.get(node)) else {
                continue;
            };
            let lines = node.columns.as_flattened().iter();
            checksum ^= lines
                .fold(node.terms.0[0].to_bits(), |checksum, line| checksum ^ line.0[0].to_bits());
        }
        checksum
    }

    /// Puts `union` into `kept_slot`, and vacates `removed_slot`.
    pub(super) fn merge(&mut self, kept_slot: usize, removed_slot: usize, union: &Centre<P>) {
        self.write(removed_slot, &Centre::VACANT);
        self.write(kept_slot, union);
        self.refit(0, removed_slot / BRANCHING_FACTOR);
        if kept_slot / BRANCHING_FACTOR != removed_slot / BRANCHING_FACTOR {
            self.refit(0, kept_slot / BRANCHING_FACTOR);
        }
    }

    /// Updates the boxes of a node and of its ancestors, as far up as they change.
    #[inline(never)]
    fn refit(&mut self, first_level: usize, mut node: usize) {
        dispatch!(self.vectors.0, simd => for level in first_level..self.levels.len() - 1 {
            if !self.update_box(simd, level, node) {
                break;
            }
            node /= BRANCHING_FACTOR;
        });
    }

    /// Writes the box around a node into its parent, and returns whether that changed it.
    #[inline(always)]
    fn update_box<S: Simd>(&mut self, simd: S, level: usize, node: usize) -> bool {
        let [below, above] = self.levels.get_disjoint_mut([level, level + 1]).expect("two levels");
        let (own, parent, lane) =
            (&below[node], &mut above[node / BRANCHING_FACTOR], node % BRANCHING_FACTOR);
        let term = own.terms.load(simd).reduce_max();
        let mut has_changed = std::mem::replace(&mut parent.terms.0[lane], term) != term;
        for ([first, second], [lows, highs]) in own.columns.iter().zip(&mut parent.columns) {
            let (mut low, mut high) = (first.load(simd), second.load(simd));
            if level == 0 {
                // The margin covers the rounding of a row plus its offset.
                let (sum, zero) = (low + high, f64x8::splat(simd, 0.0));
                let margin = high.simd_eq(0.0).select(zero, sum.abs() * f64::EPSILON);
                low = sum - margin;
                high = sum.simd_lt(f64::INFINITY).select(sum + margin, -sum);
            }
            let interval = [low.reduce_min(), high.reduce_max()];
            has_changed |= interval != [lows.0[lane], highs.0[lane]];
            [lows.0[lane], highs.0[lane]] = interval;
        }
        has_changed
    }

    /// The slot that is nearest to `slot`, and its distance. With `refine`, the distances between
    /// centres are only lower bounds. `stack` is an empty buffer.
    #[inline(never)]
    pub(super) fn find_nearest(
        &self,
        slot: usize,
        refine: Option<Refine>,
        stack: &mut Vec<PendingNode>,
    ) -> Option<Neighbour> {
        dispatch!(self.vectors.0, simd => self.search(simd, slot, refine, stack))
    }

    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        slot: usize,
        refine: Option<Refine>,
        stack: &mut Vec<PendingNode>,
    ) -> Option<Neighbour> {
        let (query, mut nearest) = (self.get(slot), (slot, f64::INFINITY));
        let lanes = f64x8::load_array(simd, std::array::from_fn(|lane| lane as f64));
        // Ascending from the slot finds near centres first, and those rule out most other boxes.
        let mut ancestor = slot;
        for ancestor_level in 0..self.levels.len() {
            let is_searched = lanes.simd_eq((ancestor % BRANCHING_FACTOR) as f64);
            ancestor /= BRANCHING_FACTOR;
            let (mut level, mut node) = (ancestor_level, ancestor);
            let mut bounds = self.compute_bounds(simd, &query, level, node);
            bounds = is_searched.select(f64x8::splat(simd, f64::INFINITY), bounds);
            'subtree: loop {
                let mut candidates = bounds.simd_lt(nearest.1).to_bitmask();
                if candidates != 0 {
                    let min_bound = bounds.reduce_min();
                    let lane = bounds.simd_eq(min_bound).to_bitmask().trailing_zeros() as usize;
                    if level > 0 {
                        candidates ^= 1 << lane;
                        while candidates != 0 {
                            let other = candidates.trailing_zeros() as usize;
                            let (level, node) =
                                (level as u32 - 1, (node * BRANCHING_FACTOR + other) as u32);
                            stack.push(PendingNode { level, node, bound: bounds[other] });
                            candidates &= candidates - 1;
                        }
                        (level, node) = (level - 1, node * BRANCHING_FACTOR + lane);
                        bounds = self.compute_bounds(simd, &query, level, node);
                        continue;
                    }
                    let candidate = node * BRANCHING_FACTOR + lane;
                    if let Some(refine) = refine {
                        let distance = refine(candidate, min_bound, nearest.1);
                        nearest =
                            if distance < nearest.1 { (candidate, distance) } else { nearest };
                        bounds = lanes
                            .simd_eq(lane as f64)
                            .select(f64x8::splat(simd, f64::INFINITY), bounds);
                        continue;
                    }
                    nearest = (candidate, min_bound);
                }
                (level, node) = loop {
                    let Some(next) = stack.pop() else { break 'subtree };
                    if next.bound < nearest.1 {
                        break (next.level as usize, next.node as usize);
                    }
                };
                bounds = self.compute_bounds(simd, &query, level, node);
            }
        }
        (nearest.0 != slot).then_some(nearest)
    }

    /// The distances from `query` to a node's children: exact to centres, and lower bounds to
    /// boxes.
    #[inline(always)]
    fn compute_bounds<S: Simd>(
        &self,
        simd: S,
        query: &Centre<P>,
        level: usize,
        node: usize,
    ) -> f64x8<S> {
        let (node, mut sum) = (&self.levels[level][node], f64x8::splat(simd, 0.0));
        for ([first, second], [row, offset]) in node.columns.iter().zip(query.position) {
            let (first, second) = (first.load(simd) - row, second.load(simd));
            let difference = match level {
                0 => first + (second - offset),
                _ => (first - offset).max(-(second - row - offset)).max(0.0),
            };
            sum = difference.mul_add(difference, sum);
        }
        sum / (node.terms.load(simd) + query.term)
    }
}
