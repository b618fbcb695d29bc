//! Rows packed for the kernels, with sixteen of them along each vector.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::math::{self, LANES, Lanes};
use crate::TargetTransform;

/// An odd number of vectors avoids cache set conflicts between columns, and thirteen hold the
/// default batch of 200 rows.
pub(crate) const TILE_ROW_COUNT: usize = 13 * LANES;

/// Up to [`TILE_ROW_COUNT`] rows, column by column.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tile {
    pub(crate) rows: usize,
    /// The number of vectors in each column.
    pub(crate) blocks: usize,
    /// The inputs, then a column of ones for the biases.
    pub(crate) inputs: Vec<Lanes>,
    /// The label or the target values, then the rows' weights, which are zero past the last row.
    pub(crate) targets: Vec<Lanes>,
    /// The link of each regression target.
    pub(crate) transforms: Arc<[TargetTransform]>,
    /// Whether regression targets have the absolute loss instead of their links' own.
    pub(crate) has_absolute_loss: bool,
}

impl Tile {
    /// Resizes the tile to `rows` rows of `inputs` inputs, with `extra_column_count` columns for
    /// targets and weights.
    pub(crate) fn reshape(&mut self, rows: usize, inputs: usize, extra_column_count: usize) {
        (self.rows, self.blocks) = (rows, rows.div_ceil(LANES));
        self.inputs.resize((inputs + 1) * self.blocks, Lanes::ZERO);
        self.inputs[inputs * self.blocks..].fill(Lanes::ONE);
        self.targets.resize(extra_column_count * self.blocks, Lanes::ZERO);
    }

    /// Each of `rows` has `inputs` inputs, then `extra_column_count` values for any targets and its
    /// weight, and then at least one vector of padding.
    pub(crate) fn fill<'a>(
        &mut self,
        inputs: usize,
        extra_column_count: usize,
        mut rows: impl ExactSizeIterator<Item = &'a [f32]>,
    ) {
        self.reshape(rows.len(), inputs, extra_column_count);
        dispatch!(Level::new(), simd => {
            for block in 0..self.blocks {
                let Some(first) = rows.next() else { break };
                let mut lanes = [first; LANES];
                lanes[1..].iter_mut().zip(&mut rows).for_each(|(lane, row)| *lane = row);
                let columns = self.inputs.chunks_mut(self.blocks).take(inputs).chain(self.targets.chunks_mut(self.blocks));
                math::transpose(simd, &lanes, inputs + extra_column_count, columns.map(|column| &mut column[block]));
            }
        });
        if let Some(weights) = self.targets.last_mut() {
            weights.0[self.rows - (self.blocks - 1) * LANES..].fill(0.0);
        }
    }

    pub(crate) fn weights(&self) -> &[Lanes] {
        &self.targets[self.targets.len() - self.blocks..]
    }

    /// Each column of a `panel` that was computed from this tile, without its padding.
    pub(crate) fn columns<'a>(
        &self,
        panel: &'a [Lanes],
    ) -> impl Iterator<Item = &'a [f32]> + use<'a> {
        let rows = self.rows;
        panel.chunks(self.blocks).map(move |column| &math::as_scalars(column)[..rows])
    }
}
