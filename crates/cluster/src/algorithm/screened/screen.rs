//! Centres quantised to 16 bits, oldest first, that rule out clusters which cannot be the nearest.
//!
//! Coordinates wrap modulo 2¹⁶ and sums of squares modulo 2³². Wrapping only shortens a distance,
//! so the result is a lower bound at any scale and for any range of values. The scale follows the
//! distances that recent searches found, which keeps both rounding and wrapping insignificant.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, i16x32, i32x16, prelude::*, u32x16};

use super::centres::Centres;
use crate::condensed::Neighbour;
use crate::linkage::compute_ward_term;

/// Slots per block: four vectors, so that their sums overlap in the pipeline.
const BLOCK_SLOT_COUNT: usize = 64;

/// The cluster in a vacant slot.
const VACANT: usize = usize::MAX;

/// The intended distance to a nearest neighbour, in quantisation steps per column. Wider rows need
/// more, since their distances differ less from one another.
const TARGET_STEPS_PER_COLUMN: f64 = 64.0;

/// The maximum intended distance, in quantisation steps. It is an eighth of where sums wrap.
const MAX_TARGET_STEPS: f64 = 8192.0;

/// Searches between two checks of the scale.
const SCALE_CHECK_INTERVAL: usize = 64;

/// Scaled coordinates are clamped to this, so that `f64` resolves small fractions of a step.
const MAX_STEPS: f64 = (1u64 << 40) as f64;

/// Two columns of each slot of a block.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct ColumnPair([[i16; 32]; 4]);

/// One value for each slot of a block.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct SlotValues([[f32; 16]; 4]);

impl SlotValues {
    /// One bit for each slot whose value is at most `limit`.
    #[inline(always)]
    fn mask_at_most<S: Simd>(&self, simd: S, limit: f32) -> u64 {
        let mut mask = 0;
        for (vector, values) in self.0.iter().enumerate() {
            mask |=
                f32x16::load_array_ref(simd, values).simd_le(limit).to_bitmask() << (16 * vector);
        }
        mask
    }
}

/// Gives a lower bound on the squared distance between two clusters: their centres' squared
/// distance plus both their terms or, for Ward linkage, divided by the sum of their terms. A
/// cluster's term is its [`compute_ward_term`], its variance or zero, as the linkage needs.
pub(super) struct Screen {
    is_ward: bool,
    /// A coordinate is stored as `(x - origin) * scale`, rounded and wrapped.
    origin: Vec<f64>,
    scale: f64,
    /// For each block, its pairs of columns.
    coordinates: Vec<ColumnPair>,
    /// Each slot's term in scaled units. It is infinite for a vacant slot.
    scaled_terms: Vec<SlotValues>,
    term_by_cluster: Vec<f64>,
    cluster_by_slot: Vec<usize>,
    slot_by_cluster: Vec<usize>,
    vacant_count: usize,
    /// The squared distances that searches have found since the last check of the scale.
    recent_distances: Vec<f64>,
    /// The highest bound that the previous search could not rule out.
    previous_limit: f32,
    /// The current search's coordinates, its bounds, and their lane-wise minimum in each block.
    query: Vec<i32>,
    bounds: Vec<SlotValues>,
    block_minima: Vec<[f32; 16]>,
}

impl Screen {
    /// `nearest` has a neighbour and its squared distance for each row, which set the first scale.
    pub(super) fn new(centres: &Centres, nearest: &[Option<Neighbour>], is_ward: bool) -> Self {
        let row_count = nearest.len();
        let sample = nearest.iter().step_by(row_count.div_ceil(SCALE_CHECK_INTERVAL)).flatten();
        let mut screen = Self {
            is_ward,
            origin: centres.compute_median_row(),
            scale: 1.0,
            coordinates: Vec::new(),
            scaled_terms: Vec::new(),
            term_by_cluster: vec![if is_ward { compute_ward_term(1) } else { 0.0 }; row_count],
            cluster_by_slot: Vec::with_capacity(row_count),
            slot_by_cluster: vec![0; row_count],
            vacant_count: 0,
            recent_distances: sample.map(|neighbour| neighbour.1).filter(|&x| x > 0.0).collect(),
            previous_limit: 0.0,
            query: Vec::new(),
            bounds: Vec::new(),
            block_minima: Vec::new(),
        };
        screen.scale = screen.take_target_scale().unwrap_or(1.0);
        (0..row_count).rev().for_each(|row| screen.push(centres, row));
        screen
    }

    fn get_pair_count(&self) -> usize {
        self.origin.len().div_ceil(2)
    }

    /// The maximum error, in steps, that rounding two centres adds to their distance.
    fn get_rounding_error(&self) -> f64 {
        1.01 * (self.origin.len() as f64).sqrt()
    }

    /// The scale that suits the median of `recent_distances`, which this clears.
    fn take_target_scale(&mut self) -> Option<f64> {
        let middle = self.recent_distances.len().checked_sub(1)? / 2;
        let median = *self.recent_distances.select_nth_unstable_by(middle, f64::total_cmp).1;
        self.recent_distances.clear();
        let steps = MAX_TARGET_STEPS.min(TARGET_STEPS_PER_COLUMN * self.origin.len() as f64);
        Some(steps / median.sqrt().max(1e-140))
    }

    fn push(&mut self, centres: &Centres, cluster: usize) {
        let (slot, pair_count) = (self.cluster_by_slot.len(), self.get_pair_count());
        let block = slot / BLOCK_SLOT_COUNT;
        if block == self.scaled_terms.len() {
            self.scaled_terms.push(SlotValues::zeroed());
            self.coordinates.resize((block + 1) * pair_count, ColumnPair::zeroed());
        }
        let term = self.term_by_cluster[cluster];
        let term = if self.is_ward { term } else { (term * self.scale * self.scale).min(1e30) };
        bytemuck::cast_slice_mut(&mut self.scaled_terms)[slot] = term as f32;
        let [row, offsets] = centres.get_parts(cluster);
        let pairs = &mut self.coordinates[block * pair_count..];
        for (column, ((x, offset), origin)) in row.iter().zip(offsets).zip(&self.origin).enumerate()
        {
            let steps = ((x - origin + offset) * self.scale).clamp(-MAX_STEPS, MAX_STEPS);
            // Truncating a positive number rounds it down. `MAX_STEPS` is a multiple of 2¹⁶.
            pairs[column / 2].0.as_flattened_mut()[slot % BLOCK_SLOT_COUNT * 2 + column % 2] =
                (steps + (MAX_STEPS + 0.5)) as i64 as i16;
        }
        self.cluster_by_slot.push(cluster);
        self.slot_by_cluster[cluster] = slot;
    }

    /// Replaces two clusters by their union, which becomes the youngest and has the given `term`.
    pub(super) fn merge(&mut self, centres: &Centres, kept: usize, removed: usize, term: f64) {
        for slot in [self.slot_by_cluster[kept], self.slot_by_cluster[removed]] {
            bytemuck::cast_slice_mut(&mut self.scaled_terms)[slot] = f32::INFINITY;
            self.cluster_by_slot[slot] = VACANT;
        }
        self.vacant_count += 2;
        if self.recent_distances.len() >= SCALE_CHECK_INTERVAL
            && let Some(scale) = self.take_target_scale()
            && !(0.5..2.0).contains(&(scale / self.scale))
        {
            (self.scale, self.vacant_count) = (scale, 0);
            let clusters = std::mem::take(&mut self.cluster_by_slot).into_iter();
            clusters.filter(|&c| c != VACANT).for_each(|cluster| self.push(centres, cluster));
        }
        // This balances the cost of compacting against that of scanning vacant slots.
        if self.vacant_count > BLOCK_SLOT_COUNT
            && self.vacant_count.pow(2) > 48 * self.cluster_by_slot.len()
        {
            self.compact();
        }
        self.term_by_cluster[kept] = term;
        self.push(centres, kept);
    }

    fn compact(&mut self) {
        let block_length = self.get_pair_count() * BLOCK_SLOT_COUNT;
        let pairs: &mut [i32] = bytemuck::cast_slice_mut(&mut self.coordinates);
        let terms: &mut [f32] = bytemuck::cast_slice_mut(&mut self.scaled_terms);
        let get_start = |slot| slot / BLOCK_SLOT_COUNT * block_length + slot % BLOCK_SLOT_COUNT;
        self.cluster_by_slot.retain(|&cluster| cluster != VACANT);
        for (slot, &cluster) in self.cluster_by_slot.iter().enumerate() {
            let old_slot = std::mem::replace(&mut self.slot_by_cluster[cluster], slot);
            terms[slot] = terms[old_slot];
            for offset in (0..block_length).step_by(BLOCK_SLOT_COUNT) {
                pairs[get_start(slot) + offset] = pairs[get_start(old_slot) + offset];
            }
        }
        self.vacant_count = 0;
    }

    /// The older cluster with the minimum exact squared distance. `measure` gives that distance for
    /// a cluster and a limit, or any value from the limit up if the distance is at least the limit.
    #[inline(always)]
    pub(super) fn find_nearest_older<S: Simd>(
        &mut self,
        simd: S,
        cluster: usize,
        measure: impl Fn(usize, f64) -> f64,
    ) -> Option<Neighbour> {
        let min_bound = self.compute_bounds(simd, self.slot_by_cluster[cluster]);
        if min_bound == f32::INFINITY {
            return None;
        }
        let term = self.term_by_cluster[cluster];
        let error = self.get_rounding_error() / if self.is_ward { term.sqrt() } else { 1.0 };
        // The factor covers the rounding of bounds in `f32`.
        let compute_limit = |squared: f64| {
            (((squared.sqrt() * self.scale + error) * (1.0 + 1e-6)).powi(2) as f32).min(f32::MAX)
        };

        // The lowest bound goes first, since it is the likeliest to rule out the others.
        let mut block = 0;
        while !f32x16::load_array_ref(simd, &self.block_minima[block]).simd_le(min_bound).any_true()
        {
            block += 1;
        }
        let lane = self.bounds[block].mask_at_most(simd, min_bound).trailing_zeros() as usize;
        let first_slot = block * BLOCK_SLOT_COUNT + lane;
        let first_cluster = self.cluster_by_slot[first_slot];
        let mut nearest = (first_cluster, measure(first_cluster, f64::INFINITY));
        // If that bound had wrapped, `limit` rules out nothing. Low bounds therefore go first.
        let (mut searched_limit, mut limit) = (-1.0, 0.0);
        for pass_limit in [(4.0 * self.previous_limit).min(f32::MAX), f32::MAX] {
            limit = compute_limit(nearest.1).min(pass_limit);
            for (block, (minima, bounds)) in self.block_minima.iter().zip(&self.bounds).enumerate()
            {
                if !f32x16::load_array_ref(simd, minima).simd_le(limit).any_true() {
                    continue;
                }
                let mut candidates = bounds.mask_at_most(simd, limit);
                if searched_limit >= 0.0 {
                    candidates &= !bounds.mask_at_most(simd, searched_limit);
                }
                while candidates != 0 {
                    if nearest.1 == 0.0 {
                        return Some(nearest);
                    }
                    let slot = block * BLOCK_SLOT_COUNT + candidates.trailing_zeros() as usize;
                    candidates &= candidates - 1;
                    if slot == first_slot {
                        continue;
                    }
                    let squared = measure(self.cluster_by_slot[slot], nearest.1);
                    if squared < nearest.1 {
                        nearest = (self.cluster_by_slot[slot], squared);
                        limit = compute_limit(squared).min(pass_limit);
                        candidates &= bounds.mask_at_most(simd, limit);
                    }
                }
            }
            if limit < pass_limit {
                break;
            }
            searched_limit = pass_limit;
        }
        self.previous_limit = limit;
        if nearest.1 > 0.0 {
            let divisor = if self.is_ward { term + self.term_by_cluster[nearest.0] } else { 1.0 };
            self.recent_distances.push(nearest.1 * divisor);
        }
        Some(nearest)
    }

    /// Computes the bounds from `slot` to all slots before it, and returns their minimum.
    #[inline(always)]
    fn compute_bounds<S: Simd>(&mut self, simd: S, slot: usize) -> f32 {
        let (last_block, lane) = (slot / BLOCK_SLOT_COUNT, slot % BLOCK_SLOT_COUNT);
        let pair_count = self.get_pair_count();
        let pairs = self.coordinates[last_block * pair_count..][..pair_count].iter();
        self.query.clear();
        self.query.extend(pairs.map(|pair| bytemuck::cast_slice::<_, i32>(&pair.0)[lane]));
        let term = self.scaled_terms[last_block].0.as_flattened()[lane];
        self.bounds.resize(self.bounds.len().max(last_block + 1), SlotValues::zeroed());
        self.block_minima.resize(last_block + 1, [0.0; 16]);

        let infinity = f32x16::splat(simd, f32::INFINITY);
        let lanes = f32x16::load_array(simd, std::array::from_fn(|lane| lane as f32));
        let mut minimum = infinity;
        let inputs = self.coordinates.chunks_exact(pair_count).zip(&self.scaled_terms);
        let outputs = self.bounds.iter_mut().zip(&mut self.block_minima);
        for (block, ((pairs, terms), (bounds, minima))) in inputs.zip(outputs).enumerate() {
            let mut sums = [i32x16::splat(simd, 0); 4];
            for (pair, &query) in pairs.iter().zip(&self.query) {
                let query: i16x32<S> = i32x16::splat(simd, query).bitcast();
                for (sum, values) in sums.iter_mut().zip(&pair.0) {
                    let difference = i16x32::load_array_ref(simd, values) - query;
                    *sum += difference.pairwise_dot_product(difference);
                }
            }
            let mut block_minimum = infinity;
            for (vector, sum) in sums.into_iter().enumerate() {
                // The sum is unsigned. Halved, it converts with one instruction.
                let half: i32x16<S> = (sum.bitcast::<u32x16<S>>() >> 1).bitcast();
                let half: f32x16<S> = half.to_float();
                let terms = f32x16::load_array_ref(simd, &terms.0[vector]) + term;
                let mut bound = match self.is_ward {
                    true => terms.simd_lt(infinity).select((half + half) / terms, infinity),
                    false => half.mul_add(2.0, terms),
                };
                if block == last_block {
                    let older_count = lane as f32 - (16 * vector) as f32;
                    bound = lanes.simd_lt(older_count).select(bound, infinity);
                }
                bound.store_array(&mut bounds.0[vector]);
                block_minimum = block_minimum.min(bound);
            }
            block_minimum.store_array(minima);
            minimum = minimum.min(block_minimum);
        }
        minimum.reduce_min()
    }
}
