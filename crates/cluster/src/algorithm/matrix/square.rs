//! A stored matrix with its transpose, so that each row's distances are two contiguous runs.
//!
//! Reading a column instead takes a cache miss for each cell, and twice the time in all.

use fearless_simd::{dispatch, f64x8, prelude::*};

use crate::buffer::Buffer;
use crate::condensed::{CondensedMatrix, count_pairs, get_condensed_index, split_runs};
use crate::control::{ProgressMeter, run_jobs};
use crate::error::Result;

/// Rows of the lower triangle that are filled together. Each access to the upper triangle then
/// reads 4 kB, which is long enough for the hardware prefetcher.
const BAND_ROW_COUNT: usize = 512;

pub(in crate::algorithm) struct SquareMatrix<'a> {
    pub(super) upper: &'a CondensedMatrix<'a>,
    /// Row i's distances to rows 0 to i − 1, padded to whole cache lines.
    lower: Buffer,
}

impl<'a> SquareMatrix<'a> {
    pub(in crate::algorithm) fn new(
        upper: &'a CondensedMatrix,
        meter: &ProgressMeter,
    ) -> Result<Self> {
        let mut lower = Buffer::zeroed(get_row_offset(upper.row_count))?;
        let padded = split_runs(
            &mut lower,
            (0..upper.row_count).map(|row| get_row_offset(row + 1) - get_row_offset(row)),
        );
        let mut lower_rows = Vec::from_iter(padded.enumerate().map(|(row, run)| &mut run[..row]));
        let bands = lower_rows.chunks_mut(BAND_ROW_COUNT).enumerate().rev();
        let fill_band = |(): &mut (), (band, lower_rows): (usize, &mut _)| {
            dispatch!(meter.control.vectors.0, simd => transpose(simd, upper, band * BAND_ROW_COUNT, lower_rows));
            meter.advance(0)
        };
        run_jobs(8 * count_pairs(upper.row_count), bands, || (), fill_band)?;
        Ok(Self { upper, lower })
    }

    /// The distances from `row` to the earlier and to the later rows, each with its first row.
    #[inline(always)]
    pub(super) fn get_runs(&self, row: usize) -> [(usize, &[f64]); 2] {
        [
            (0, &self.lower[get_row_offset(row)..][..row]),
            (row + 1, self.upper.get_later_distances(row)),
        ]
    }
}

/// The offset of `row` in the lower triangle, in which row i takes i / 8 + 1 vectors.
#[inline(always)]
fn get_row_offset(row: usize) -> usize {
    8 * (row / 8 + 1) * (row / 8 * 4 + row % 8)
}

/// Fills the lower rows from `first_row` on, in tiles of eight by eight where they fit.
#[inline(always)]
fn transpose<S: Simd>(
    simd: S,
    stored: &CondensedMatrix,
    first_row: usize,
    lower_rows: &mut [&mut [f64]],
) {
    let (upper, tiled_row_count) = (stored.cells(), lower_rows.len() / 8 * 8);
    for earlier in (0..first_row + tiled_row_count).step_by(8) {
        let skipped_count = (earlier + 8).saturating_sub(first_row);
        let groups = lower_rows[skipped_count..].as_chunks_mut::<8>().0;
        let mut sources = [upper; 8];
        for (source, row) in sources.iter_mut().zip(earlier..) {
            *source = &upper
                [get_condensed_index(stored.row_count, row, first_row + skipped_count)..]
                [..8 * groups.len()];
        }
        for (group, rows) in groups.iter_mut().enumerate() {
            let mut tile = [f64x8::splat(simd, 0.0); 8];
            for (vector, source) in tile.iter_mut().zip(sources) {
                *vector = f64x8::from_slice(simd, &source[8 * group..][..8]);
            }
            // Three perfect shuffles transpose eight vectors of eight.
            for _ in 0..3 {
                let old = tile;
                for i in 0..4 {
                    (tile[2 * i], tile[2 * i + 1]) = old[i].interleave(old[i + 4]);
                }
            }
            for (row, vector) in rows.iter_mut().zip(tile) {
                vector.store_slice(&mut row[earlier..][..8]);
            }
        }
    }
    for (offset, row) in lower_rows.iter_mut().enumerate() {
        for (earlier, cell) in row.iter_mut().enumerate().skip(if offset < tiled_row_count {
            first_row + offset / 8 * 8
        } else {
            0
        }) {
            *cell = upper[get_condensed_index(stored.row_count, earlier, first_row + offset)];
        }
    }
}
