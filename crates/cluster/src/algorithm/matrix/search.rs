//! The search for the nearest older cluster in a row of the matrix.
//!
//! A row's first search records the minimum of each of its segments. Older clusters only disappear,
//! so those stay lower bounds, and later searches read only the segments that could hold the
//! minimum.

use std::hint::select_unpredictable;

use fearless_simd::{f64x8, prelude::*};

use crate::condensed::Neighbour;
use crate::vector::{ArgMin, find_argmin, split_padded};

/// The number of cells in a segment.
const SEGMENT_LENGTH: usize = 128;

/// A row with fewer cells is faster to scan in full.
const MIN_SEGMENTED_LENGTH: usize = 6 * SEGMENT_LENGTH;

/// Lower bounds on the segments of every row of a square matrix.
pub(super) struct SegmentMinima {
    segment_count: usize,
    values: Vec<f64>,
}

impl SegmentMinima {
    pub(super) fn new(row_count: usize) -> Self {
        let segment_count = row_count.div_ceil(SEGMENT_LENGTH);
        Self { segment_count, values: vec![f64::NEG_INFINITY; row_count * segment_count] }
    }

    /// Resets the bounds of `row`, whose cells have changed.
    pub(super) fn invalidate(&mut self, row: usize) {
        self.get_row_mut(row).fill(f64::NEG_INFINITY);
    }

    fn get_row_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.segment_count..][..self.segment_count]
    }
}

/// The distances from one cluster to a run of others.
pub(super) struct MatrixRow<'a> {
    pub(super) cluster: usize,
    pub(super) timestamp: f64,
    /// The cluster's [`compute_ward_term`](crate::linkage::compute_ward_term).
    pub(super) term: f64,
    pub(super) cells: &'a [f64],
    /// The timestamps and terms of the other clusters, followed by at least eight padding values.
    pub(super) timestamps: &'a [f64],
    pub(super) terms: &'a [f64],
}

impl MatrixRow<'_> {
    /// The first index of the nearest older cluster, and the distance to it.
    #[inline(always)]
    pub(super) fn find_nearest_older<S: Simd, const IS_WARD: bool>(
        &self,
        simd: S,
        minima: &mut SegmentMinima,
    ) -> Option<Neighbour> {
        if self.cells.len() < MIN_SEGMENTED_LENGTH {
            return self.scan::<S, IS_WARD>(simd, 0, MIN_SEGMENTED_LENGTH);
        }
        let minima =
            &mut minima.get_row_mut(self.cluster)[..self.cells.len().div_ceil(SEGMENT_LENGTH)];
        // The lowest bound goes first, since it is the likeliest to rule out the others.
        let (first, _) = find_argmin(simd, minima)?;
        minima[first] = self.find_minimum::<S, IS_WARD>(simd, first * SEGMENT_LENGTH);
        let mut best = (minima[first], first);
        for (segment, minimum) in minima.iter_mut().enumerate() {
            if (*minimum, segment) < best {
                *minimum = self.find_minimum::<S, IS_WARD>(simd, segment * SEGMENT_LENGTH);
                best = select_unpredictable((*minimum, segment) < best, (*minimum, segment), best);
            }
        }
        self.scan::<S, IS_WARD>(simd, best.1 * SEGMENT_LENGTH, SEGMENT_LENGTH)
    }

    /// The minimum distance in the segment from `start`, which is faster to find than its index.
    #[inline(always)]
    fn find_minimum<S: Simd, const IS_WARD: bool>(&self, simd: S, start: usize) -> f64 {
        let Some(segment) = self.cells.get(start..start + SEGMENT_LENGTH) else {
            return self
                .scan::<S, IS_WARD>(simd, start, SEGMENT_LENGTH)
                .map_or(f64::INFINITY, |neighbour| neighbour.1);
        };
        let cells = segment.as_chunks().0;
        let [timestamps, terms] = self.get_timestamps_and_terms(start, cells.len());
        let mut minima = [f64x8::splat(simd, f64::INFINITY); 4];
        for first in (0..cells.len()).step_by(minima.len()) {
            for (minima, index) in minima.iter_mut().zip(first..) {
                *minima = minima.min(self.mask_older::<S, IS_WARD>(
                    simd,
                    &cells[index],
                    &timestamps[index],
                    &terms[index],
                ));
            }
        }
        minima[0].min(minima[1]).min(minima[2].min(minima[3])).reduce_min()
    }

    /// The nearest older cluster in at most `length` cells from `start`.
    #[inline(always)]
    fn scan<S: Simd, const IS_WARD: bool>(
        &self,
        simd: S,
        start: usize,
        length: usize,
    ) -> Option<Neighbour> {
        let segment = &self.cells[start..self.cells.len().min(start + length)];
        let ((chunks, last), mut argmin) =
            (split_padded(segment, f64::INFINITY), ArgMin::new(simd));
        let [timestamps, terms] = self.get_timestamps_and_terms(start, chunks.len() + 1);
        for (cells, (timestamps, terms)) in chunks.iter().zip(timestamps.iter().zip(terms)) {
            argmin.push(self.mask_older::<S, IS_WARD>(simd, cells, timestamps, terms));
        }
        if !segment.len().is_multiple_of(8) {
            let index = chunks.len();
            argmin.push(self.mask_older::<S, IS_WARD>(
                simd,
                &last,
                &timestamps[index],
                &terms[index],
            ));
        }
        argmin.finish().map(|(index, distance)| (start + index, distance))
    }

    /// The other clusters' timestamps and terms, in `vector_count` vectors from `start`.
    #[inline(always)]
    fn get_timestamps_and_terms(&self, start: usize, vector_count: usize) -> [&[[f64; 8]]; 2] {
        let (timestamps, terms) = (&self.timestamps[start..], &self.terms[start..]);
        [&timestamps.as_chunks().0[..vector_count], &terms.as_chunks().0[..vector_count]]
    }

    /// The distances to eight other clusters; infinite for those that are not older.
    #[inline(always)]
    fn mask_older<S: Simd, const IS_WARD: bool>(
        &self,
        simd: S,
        cells: &[f64; 8],
        timestamps: &[f64; 8],
        terms: &[f64; 8],
    ) -> f64x8<S> {
        let mut distances = f64x8::load_array_ref(simd, cells);
        if IS_WARD {
            distances /= f64x8::load_array_ref(simd, terms) + self.term;
        }
        let is_older = f64x8::load_array_ref(simd, timestamps).simd_lt(self.timestamp);
        is_older.select(distances, f64x8::splat(simd, f64::INFINITY))
    }
}
