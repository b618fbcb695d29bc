//! The second moments of each layer's inputs and of its backpropagated errors.

use fearless_simd::{Level, dispatch};

use super::math::Lanes;
use super::products::add_dot_products;
use super::{Evaluator, Tile};
use crate::shape::Shape;

/// Only variables within a block of at most this size are multiplied with each other, so that the
/// cost is linear in the network's size. A column's categories or pieces are adjacent, and so
/// usually share a block.
const MAX_BLOCK_SIZE: usize = 40;

/// The products of neighbouring variables, summed over rows: a block-diagonal matrix.
#[derive(Debug, Clone)]
pub(crate) struct Moments {
    /// The number of variables in each block. The last may have fewer.
    pub(crate) block: usize,
    /// For each variable, its products with those of its block.
    pub(crate) sums: Vec<f32>,
    pub(crate) rows: usize,
}

impl Moments {
    fn new(variable_count: usize) -> Self {
        let block = variable_count.div_ceil(variable_count.div_ceil(MAX_BLOCK_SIZE));
        Self { block, sums: vec![0.0; variable_count * block], rows: 0 }
    }

    /// The moments of the inputs and the constant 1.
    pub(crate) fn from_inputs(inputs: usize, tiles: &[Tile]) -> Self {
        let mut moments = Self::new(inputs + 1);
        tiles.iter().for_each(|tile| moments.add(tile, &tile.inputs));
        moments
    }

    /// Adds a `panel` that was computed from `tile`. Its few rows of padding count too.
    fn add(&mut self, tile: &Tile, panel: &[Lanes]) {
        let (block, columns) = (self.block, panel.chunks(self.block * tile.blocks));
        dispatch!(Level::new(), simd => {
            for (columns, sums) in columns.zip(self.sums.chunks_mut(block * block)) {
                add_dot_products(simd, tile.blocks, columns, columns, sums, block);
            }
        });
        self.rows += tile.rows;
    }

    /// Each variable's mean square.
    pub(crate) fn compute_mean_squares(&self) -> Vec<f32> {
        let square = |(index, sums): (usize, &[f32])| sums[index % self.block] / self.rows as f32;
        self.sums.chunks(self.block).enumerate().map(square).collect()
    }
}

/// The moments of each hidden layer's outputs and the constant 1, and those of the loss's gradient
/// by the sums of each layer, the output layer included.
pub(crate) fn compute_layer_moments<'a>(
    shape: Shape,
    weights: &[f32],
    tiles: impl Iterator<Item = &'a Tile>,
) -> (Vec<Moments>, Vec<Moments>) {
    let (widths, mut evaluator) = (shape.hidden.widths(), Evaluator::new(shape));
    let mut values = Vec::from_iter(widths.iter().map(|&width| Moments::new(width + 1)));
    let mut errors =
        Vec::from_iter(widths.iter().chain([&shape.outputs]).copied().map(Moments::new));
    let mut gradient = vec![0.0; shape.count_weights()];
    for tile in tiles {
        evaluator.compute_loss(weights, tile);
        for (layer, values) in values.iter_mut().enumerate() {
            let mut panel = evaluator.copy_hidden(layer);
            panel.resize(panel.len() + tile.blocks, Lanes::ONE);
            values.add(tile, &panel);
        }
        evaluator.backward(weights, tile, &mut gradient);
        for (layer, errors) in errors[..widths.len()].iter_mut().enumerate() {
            errors.add(tile, &evaluator.copy_hidden(layer));
        }
        errors[widths.len()].add(tile, &evaluator.outputs);
    }
    (values, errors)
}
