//! Encoding rows into tiles.

use fearless_simd::{Level, dispatch, f32x4, f32x16, prelude::*};
use ndarray::{ArrayView1, ArrayView2};
use neurosize_dataset::MAX_VALUE;

use super::{Basis, Encoder, Input, ScaledColumn, TargetTransform};
use crate::kernels::Tile;
use crate::kernels::math::{LANES, Lanes};

/// The columns' scaling as flat arrays, and buffers for one block of [`LANES`] rows. A block goes
/// through every step before the next one starts, so that the buffers stay in the L1 cache.
pub(crate) struct Scratch {
    centres: Vec<f64>,
    factors: Vec<f64>,
    /// The columns that have a logarithm or a sentinel, each with its index.
    nonlinear_columns: Vec<(usize, ScaledColumn)>,
    /// Whether each column's index is that of its feature.
    is_in_row_order: bool,
    /// One row's values in the columns that are used.
    gathered: Vec<f64>,
    /// The block's z in row-major and in column-major order, padded to a multiple of four columns.
    by_row: Vec<f32>,
    by_column: Vec<Lanes>,
}

impl Scratch {
    pub(crate) fn new(encoder: &Encoder) -> Self {
        let (columns, width) = (|| encoder.columns.iter(), encoder.columns.len());
        Self {
            centres: columns().map(|column| column.centre).collect(),
            factors: columns().map(|column| column.scale.recip()).collect(),
            nonlinear_columns: columns()
                .copied()
                .enumerate()
                .filter(|(_, column)| column.is_logarithm() || column.sentinel.is_some())
                .collect(),
            is_in_row_order: columns().enumerate().all(|(index, column)| column.feature == index),
            gathered: vec![0.0; width],
            by_row: vec![0.0; width.next_multiple_of(4) * LANES],
            by_column: vec![Lanes::ZERO; width.next_multiple_of(4)],
        }
    }

    /// Writes the z of `row` into row `lane` of `by_row`. Returns whether no value that it read
    /// exceeds [`MAX_VALUE`].
    #[inline(always)]
    fn scale_row(&mut self, columns: &[ScaledColumn], row: ArrayView1<f64>, lane: usize) -> bool {
        let width = columns.len();
        let row = match row.to_slice() {
            Some(all) if self.is_in_row_order && all.len() == width => all,
            _ => {
                for (value, column) in self.gathered.iter_mut().zip(columns) {
                    *value = row[column.feature];
                }
                &self.gathered
            }
        };
        let z = &mut self.by_row[lane * self.by_column.len()..][..width];
        let is_valid = scale_values(row, &self.centres, &self.factors, z);
        for &(index, ref column) in &self.nonlinear_columns {
            if column.sentinel == Some(row[index]) {
                z[index] = f32::NAN;
            } else if column.is_logarithm() {
                z[index] = column.compute_z(row[index]) as f32;
            }
        }
        is_valid
    }

    /// Transposes the first `row_count` rows of `by_row` into `by_column`. Later lanes repeat the
    /// first row. With AVX2, four by four tiles avoid shuffles across the halves of a register.
    #[inline(always)]
    fn transpose_block<S: Simd>(&mut self, simd: S, row_count: usize) {
        let (by_row, by_column) =
            (self.by_row.as_chunks::<4>().0, self.by_column.as_chunks_mut::<4>().0);
        let stride = by_column.len();
        for first_lane in (0..LANES).step_by(4) {
            let mut rows = [&by_row[..stride]; 4];
            for (row, lane) in rows.iter_mut().zip(first_lane..row_count) {
                *row = &by_row[lane * stride..][..stride];
            }
            let [a, b, c, d] = rows;
            for (columns, ((a, b), (c, d))) in
                by_column.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d)))
            {
                let even =
                    f32x4::load_array_ref(simd, a).interleave(f32x4::load_array_ref(simd, c));
                let odd = f32x4::load_array_ref(simd, b).interleave(f32x4::load_array_ref(simd, d));
                let (low, high) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
                for (column, values) in columns.iter_mut().zip([low.0, low.1, high.0, high.1]) {
                    values.store_slice(&mut column.0[first_lane..first_lane + 4]);
                }
            }
        }
    }
}

/// Sets `z` to (`values` − `centres`) × `factors`, and returns whether no value exceeds
/// [`MAX_VALUE`]. The loop is vectorised only while it has no branch and a local accumulator.
#[inline(always)]
fn scale_values(values: &[f64], centres: &[f64], factors: &[f64], z: &mut [f32]) -> bool {
    let mut invalid_count = 0u64;
    for ((z, value), (centre, factor)) in z.iter_mut().zip(values).zip(centres.iter().zip(factors))
    {
        *z = ((value - centre) * factor) as f32;
        invalid_count = invalid_count.wrapping_add(u64::from(value.abs() > MAX_VALUE));
    }
    invalid_count == 0
}

impl Encoder {
    /// Sets the inputs of `tile` from `values`, which are rows by features, and allocates
    /// `extra_column_count` columns for targets and weights. Returns whether no value that it read
    /// exceeds [`MAX_VALUE`].
    pub(crate) fn encode(
        &self,
        values: ArrayView2<f64>,
        extra_column_count: usize,
        scratch: &mut Scratch,
        tile: &mut Tile,
    ) -> bool {
        tile.reshape(values.nrows(), self.inputs.len(), extra_column_count);
        tile.transforms = self.transforms.clone();
        let block_count = tile.blocks;
        dispatch!(Level::new(), simd => {
            let (mut rows, mut is_valid) = (values.outer_iter(), true);
            for block in 0..block_count {
                let row_count = rows.len().min(LANES);
                for (lane, row) in (0..row_count).zip(&mut rows) {
                    is_valid &= scratch.scale_row(&self.columns, row, lane);
                }
                scratch.transpose_block(simd, row_count);
                let (by_column, encoded) = (&scratch.by_column[..], &mut tile.inputs[block..]);
                for (index, input) in self.inputs.iter().enumerate() {
                    let z = by_column[input.column].load(simd);
                    encoded[index * block_count].store(input.apply(simd, z));
                }
            }
            is_valid
        })
    }
}

impl Input {
    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, z: f32x16<S>) -> f32x16<S> {
        let splat = |value: f32| f32x16::splat(simd, value);
        let (is_present, z) = (z.simd_eq(z), z.max(-Basis::MAX_Z).min(Basis::MAX_Z));
        let basis = match self.basis {
            Basis::Linear => z,
            Basis::Clipped { limit } => {
                let clamped = z.max(-limit).min(limit);
                clamped + (z - clamped) / (z - clamped).abs().mul_add(Basis::TAIL.recip(), 1.0)
            }
            Basis::Piece { low, high } => z.max(low).min(high),
            Basis::Category { index } => z.simd_eq(index as f32).select(splat(1.0), splat(0.0)),
            Basis::Missing => splat(0.0),
            Basis::Cycle { frequency, phase } => {
                let turns = z.mul_add(frequency, phase);
                (turns - turns.floor() - 0.5).abs()
            }
        };
        is_present.select((basis - self.mean) * self.factor, splat(self.encode_missing()))
    }
}

impl Encoder {
    /// Writes the network's `columns` of outputs into `rows`: probabilities that add up to one in
    /// `f64`, or values in the targets' own units and within their bounds.
    pub(crate) fn decode<'a>(&self, columns: impl Iterator<Item = &'a [f32]>, rows: &mut [f64]) {
        let width = self.schema.target.outputs().len();
        for (output, values) in columns.enumerate() {
            let scaling =
                self.targets.as_ref().map(|all| (all.means()[output], all.scales()[output]));
            let (mean, scale) = scaling.unwrap_or((0.0, 1.0));
            let transform = self.transforms.get(output).unwrap_or(&TargetTransform::IDENTITY);
            let (minimum, maximum) = transform.get_bounds();
            for (row, &value) in rows.chunks_exact_mut(width).zip(values) {
                row[output] = (f64::from(value) * scale + mean).clamp(minimum, maximum);
            }
        }
        for row in rows.chunks_exact_mut(width).filter(|_| self.targets.is_none()) {
            let factor = ndarray::aview1(row).sum().recip();
            row.iter_mut().for_each(|probability| *probability *= factor);
        }
    }
}
