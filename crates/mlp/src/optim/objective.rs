//! The function that the optimizers minimise: the mean loss plus the penalty.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::penalty::Decays;
use crate::kernels::math::{Lanes, add_scaled, as_scalars};
use crate::kernels::{Evaluator, MIN_PARALLEL_MULTIPLICATIONS, Tile};
use crate::shape::Shape;

/// The mean loss over `tiles`, without the penalty.
pub(super) fn compute_mean_loss(shape: Shape, weights: &[f32], tiles: &[Tile]) -> f64 {
    let mut evaluator = Evaluator::new(shape);
    let total: f64 = tiles.iter().map(|tile| evaluator.compute_loss(weights, tile)).sum();
    total / tiles.iter().map(|tile| tile.rows).sum::<usize>() as f64
}

/// The objective on all rows at once.
pub(super) struct Objective<'a> {
    pub(super) shape: Shape,
    pub(super) tiles: &'a [Tile],
    pub(super) rows: usize,
    /// As at the last weights that were evaluated.
    pub(super) decays: Decays,
    /// Fixed parts of the tiles, added in order, give the same sums on any number of threads.
    parts: Vec<PartialSum>,
    pub(super) level: Level,
}

struct PartialSum {
    evaluator: Evaluator,
    gradient: Vec<Lanes>,
    loss: f64,
}

impl<'a> Objective<'a> {
    pub(super) fn new(shape: Shape, tiles: &'a [Tile], decays: Decays) -> Self {
        let rows: usize = tiles.iter().map(|tile| tile.rows).sum();
        let parts = (rows * shape.count_weights() / MIN_PARALLEL_MULTIPLICATIONS)
            .clamp(1, 16)
            .min(tiles.len());
        let parts = tiles.len().div_ceil(tiles.len().div_ceil(1 << parts.ilog2()));
        let build_part = |_| PartialSum {
            evaluator: Evaluator::new(shape),
            gradient: decays.factors.clone(),
            loss: 0.0,
        };
        Self {
            parts: (0..parts).map(build_part).collect(),
            shape,
            tiles,
            rows,
            decays,
            level: Level::new(),
        }
    }

    /// The value at `weights`. Its gradient is written to `gradient`.
    pub(super) fn evaluate(&mut self, weights: &[Lanes], gradient: &mut [Lanes]) -> f64 {
        let run = |(part, tiles): (&mut PartialSum, &[Tile])| {
            part.gradient.fill(Lanes::ZERO);
            let gradient = bytemuck::cast_slice_mut(&mut part.gradient);
            part.loss = tiles
                .iter()
                .map(|tile| part.evaluator.add_gradient(as_scalars(weights), tile, gradient))
                .sum();
        };
        let tiles_per_part = self.tiles.len().div_ceil(self.parts.len());
        match &mut self.parts[..] {
            [only] => run((only, self.tiles)),
            parts => parts.par_iter_mut().zip(self.tiles.par_chunks(tiles_per_part)).for_each(run),
        }
        let penalty = dispatch!(self.level, simd => {
            let penalty = self.decays.update(weights);
            for ((gradient, weight), decay) in gradient.iter_mut().zip(weights).zip(&self.decays.factors) {
                gradient.store(weight.load(simd) * decay.load(simd));
            }
            for part in &self.parts {
                add_scaled(simd, gradient, 1.0 / self.rows as f32, &part.gradient);
            }
            penalty
        });
        self.parts.iter().map(|part| part.loss).sum::<f64>() / self.rows as f64 + penalty
    }
}

#[cfg(test)]
mod tests;
