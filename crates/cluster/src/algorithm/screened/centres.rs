//! The clusters' centres in full precision.

use fearless_simd::{f64x8, prelude::*};

use crate::points::PointSet;

/// Each centre is one of its cluster's rows plus an offset, so that no precision is lost far from
/// the origin.
pub(super) struct Centres<'a> {
    points: &'a PointSet,
    column_count: usize,
    offsets: Vec<f64>,
    /// Each cluster's mean squared distance from its centre.
    pub(super) variances: Vec<f64>,
}

impl<'a> Centres<'a> {
    pub(super) fn new(points: &'a PointSet) -> Self {
        let (row_count, column_count) = (points.row_count, points.column_count);
        Self {
            points,
            column_count,
            offsets: vec![0.0; row_count * column_count],
            variances: vec![0.0; row_count],
        }
    }

    /// Each column's median over a sample of the rows.
    pub(super) fn compute_median_row(&self) -> Vec<f64> {
        let sampled_rows = (0..self.points.row_count).step_by(self.points.row_count.div_ceil(31));
        let compute_median = |column: usize| {
            let mut sample =
                Vec::from_iter(sampled_rows.clone().map(|row| self.points.row(row)[column]));
            let middle = sample.len() / 2;
            *sample.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        (0..self.column_count).map(compute_median).collect()
    }

    /// The representative row and the offset.
    #[inline(always)]
    pub(super) fn get_parts(&self, cluster: usize) -> [&[f64]; 2] {
        [
            self.points.row(cluster),
            &self.offsets[cluster * self.column_count..][..self.column_count],
        ]
    }

    #[inline(always)]
    pub(super) fn compute_squared_distance<S: Simd>(&self, simd: S, a: usize, b: usize) -> f64 {
        let ([a_row, a_offset], [b_row, b_offset]) = (self.get_parts(a), self.get_parts(b));
        let vectorised_count = self.column_count / 8 * 8;
        let mut sums = f64x8::splat(simd, 0.0);
        for column in (0..vectorised_count).step_by(8) {
            let rows = f64x8::from_slice(simd, &a_row[column..column + 8])
                - f64x8::from_slice(simd, &b_row[column..column + 8]);
            let offsets = f64x8::from_slice(simd, &a_offset[column..column + 8])
                - f64x8::from_slice(simd, &b_offset[column..column + 8]);
            sums = (rows + offsets).mul_add(rows + offsets, sums);
        }
        let difference =
            |column: usize| (a_row[column] - b_row[column]) + (a_offset[column] - b_offset[column]);
        (vectorised_count..self.column_count)
            .fold(sums.reduce_sum(), |sum, column| sum + difference(column) * difference(column))
    }

    /// Moves `kept` to the union's centre, and returns the union's variance.
    pub(super) fn merge(&mut self, kept: usize, removed: usize, removed_weight: f64) -> f64 {
        let (kept_row, removed_row) = (self.points.row(kept), self.points.row(removed));
        let mut squared_distance = 0.0;
        for column in 0..self.column_count {
            let removed_offset = self.offsets[removed * self.column_count + column];
            let offset = &mut self.offsets[kept * self.column_count + column];
            let difference = (removed_row[column] - kept_row[column]) + (removed_offset - *offset);
            *offset += removed_weight * difference;
            squared_distance += difference * difference;
        }
        let kept_part =
            (1.0 - removed_weight) * (self.variances[kept] + removed_weight * squared_distance);
        self.variances[kept] = kept_part + removed_weight * self.variances[removed];
        self.variances[kept]
    }
}
