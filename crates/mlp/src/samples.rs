//! Encoded rows, ready for training.

use std::fmt;
use std::sync::{Arc, OnceLock};

use ndarray::{Array2, Axis};
use neurosize_common::require;
use neurosize_dataset::{Dataset, Schema, Targets, Task};
use rayon::prelude::*;

use crate::encoder::Scratch;
use crate::kernels::math::{LANES, as_scalars};
use crate::kernels::moments::Moments;
use crate::kernels::{Evaluator, TILE_ROW_COUNT, Tile};
use crate::{Encoder, Link, Model, Network, Output, Result};

/// The minimum number of tiles that one parallel task encodes.
const MIN_TILES_PER_THREAD: usize = 64;

/// Rows that have been encoded into `f32`, with their targets and weights.
#[derive(Debug, Clone)]
pub struct Samples {
    encoder: Arc<Encoder>,
    tiles: Vec<Tile>,
    /// The same in row-major order, for trainers that shuffle. It is built on first use.
    by_row: OnceLock<Vec<f32>>,
    /// The inputs' second moments, which are also built on first use.
    moments: OnceLock<Moments>,
    pub(crate) inputs: usize,
    /// The columns that hold targets: one for a label, or one for each value.
    pub(crate) targets: usize,
}

/// Each row's inputs, then its label or its target values, then its weight.
#[derive(Clone, Copy)]
pub(crate) struct RowMajorView<'a> {
    /// One vector of padding follows the last row, so that rows can be read in whole vectors.
    values: &'a [f32],
    width: usize,
}

impl<'a> RowMajorView<'a> {
    /// The values from the start of a row on.
    #[inline(always)]
    pub(crate) fn get(self, row: usize) -> &'a [f32] {
        &self.values[row * self.width..]
    }
}

/// Formats a schema's features and target for an error message.
struct SchemaSummary<'a>(&'a Schema);

impl fmt::Display for SchemaSummary<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "the inputs {:?} and the outputs {:?}",
            self.0.input_names(),
            self.0.target.outputs()
        )
    }
}

impl Samples {
    /// Standardises `data` with [`Encoder::standard`].
    pub fn new(data: &Dataset) -> Self {
        Self::encode_unchecked(data, Encoder::standard(data).into())
    }

    /// Encodes `data`, which may be other rows than the `encoder` was fitted on.
    ///
    /// # Errors
    /// If `data` has another schema, or the encoder has no inputs.
    pub fn encoded(data: &Dataset, encoder: Arc<Encoder>) -> Result<Self> {
        require(
            *encoder.schema == *data.schema(),
            "the data's schema",
            format_args!("the encoder's, with {}", SchemaSummary(&encoder.schema)),
            format_args!("one with {}", SchemaSummary(data.schema())),
        )?;
        require(!encoder.inputs.is_empty(), "the number of inputs", "at least 1", 0)?;
        Ok(Self::encode_unchecked(data, encoder))
    }

    fn encode_unchecked(data: &Dataset, encoder: Arc<Encoder>) -> Self {
        let (values, targets) = (data.values(), data.schema().target.columns().len());
        let mean_weight =
            data.weights().map_or(1.0, |all| all.iter().sum::<f64>() / all.len() as f64);
        let compute_target = |row: usize, column: usize| match (data.targets(), &encoder.targets) {
            _ if column == targets => {
                data.weights().map_or(1.0, |all| all[row] / mean_weight.max(f64::MIN_POSITIVE))
            }
            (Targets::Values(values), Some(scaler)) => {
                (values[[row, column]] - scaler.means()[column]) / scaler.scales()[column]
            }
            (Targets::Classes(labels), _) => labels[row] as f64,
            (Targets::Values(_), None) => unreachable!("regression has a target scaler"),
        };
        let encode_tile = |scratch: &mut Scratch, index: usize| {
            let (rows, mut tile) = (
                index * TILE_ROW_COUNT..data.rows().min((index + 1) * TILE_ROW_COUNT),
                Tile::default(),
            );
            encoder.encode(
                values.slice_axis(Axis(0), rows.clone().into()),
                targets + 1,
                scratch,
                &mut tile,
            );
            for (column, cells) in tile.targets.chunks_mut(tile.blocks).enumerate() {
                let cells = bytemuck::cast_slice_mut::<_, f32>(cells).iter_mut();
                cells
                    .zip(rows.clone())
                    .for_each(|(out, row)| *out = compute_target(row, column) as f32);
            }
            tile
        };
        let indices = (0..data.rows().div_ceil(TILE_ROW_COUNT))
            .into_par_iter()
            .with_min_len(MIN_TILES_PER_THREAD);
        let tiles = indices.map_init(|| Scratch::new(&encoder), encode_tile).collect();
        let (by_row, moments) = Default::default();
        Self { inputs: encoder.inputs.len(), targets, encoder, tiles, by_row, moments }
    }

    /// Weights the rows so that every class counts the same in the loss. Regression is unchanged.
    #[must_use]
    pub fn balanced(mut self) -> Self {
        if self.task() == Task::Regression {
            return self;
        }
        let mut totals = vec![0.0; self.outputs()];
        for tile in &self.tiles {
            let rows =
                as_scalars(&tile.targets)[..tile.rows].iter().zip(as_scalars(tile.weights()));
            rows.for_each(|(&label, &weight)| totals[label as usize] += f64::from(weight));
        }
        let weight_per_class =
            self.rows() as f64 / totals.iter().filter(|&&total| total > 0.0).count() as f64;
        for tile in &mut self.tiles {
            let (labels, weights) = tile.targets.split_at_mut(tile.blocks);
            let weights = bytemuck::cast_slice_mut::<_, f32>(weights).iter_mut();
            for (weight, &label) in
                weights.zip(as_scalars(labels)).filter(|(weight, _)| **weight > 0.0)
            {
                *weight *= (weight_per_class / totals[label as usize]) as f32;
            }
        }
        Self { by_row: OnceLock::new(), ..self }
    }

    /// Trains regression targets on the absolute error, smoothed within 0.01 deviations
    /// (pseudo-Huber), so that a network predicts the median under any link. Classification is
    /// unchanged.
    #[must_use]
    pub fn with_absolute_loss(mut self) -> Self {
        let is_regression = self.task() == Task::Regression;
        self.tiles.iter_mut().for_each(|tile| tile.has_absolute_loss = is_regression);
        self
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        (self.tiles.len() - 1) * TILE_ROW_COUNT + self.tiles[self.tiles.len() - 1].rows
    }

    /// The encoder of the rows.
    pub fn encoder(&self) -> &Arc<Encoder> {
        &self.encoder
    }

    /// The encoded inputs, as rows by inputs.
    pub fn to_inputs(&self) -> Array2<f32> {
        let mut inputs = Array2::zeros((self.rows(), self.inputs));
        for (tile, mut rows) in
            self.tiles.iter().zip(inputs.axis_chunks_iter_mut(Axis(0), TILE_ROW_COUNT))
        {
            for (values, mut column) in tile.columns(&tile.inputs).zip(rows.columns_mut()) {
                column.assign(&ndarray::aview1(values));
            }
        }
        inputs
    }

    /// Each input's mean square over the rows.
    pub(crate) fn compute_input_squares(&self) -> Vec<f32> {
        let mut squares = vec![0.0; self.inputs];
        for tile in &self.tiles {
            for (total, column) in
                squares.iter_mut().zip(tile.columns(&tile.inputs).map(ndarray::aview1))
            {
                *total += column.dot(&column) / self.rows() as f32;
            }
        }
        squares
    }

    /// Rows by outputs, as [`Model::predict`] would give them for these rows.
    ///
    /// # Errors
    /// If the network does not match the samples.
    pub fn predict(&self, network: &Network) -> Result<Array2<f64>> {
        self.check(network)?;
        let (mut evaluator, width) = (Evaluator::new(network.shape), self.outputs());
        let mut outputs = vec![0.0; self.rows() * width];
        for (tile, outputs) in self.tiles.iter().zip(outputs.chunks_mut(TILE_ROW_COUNT * width)) {
            self.encoder.decode(evaluator.predict(&network.weights, tile), outputs);
        }
        Ok(Array2::from_shape_vec((self.rows(), width), outputs).expect("allocated to this shape"))
    }

    /// Joins a network that was trained on these samples with their encoder.
    ///
    /// # Errors
    /// If the network does not match the samples.
    pub fn model(&self, network: Network) -> Result<Model> {
        self.check(&network)?;
        Ok(Model::new(&self.encoder, network))
    }

    pub(crate) fn task(&self) -> Task {
        self.encoder.schema.target.task()
    }

    /// Whether no target has a link or the absolute loss.
    pub(crate) fn has_squared_loss(&self) -> bool {
        !self.tiles[0].has_absolute_loss
            && self.encoder.links().iter().all(|&link| link == Link::Identity)
    }

    pub(crate) fn outputs(&self) -> usize {
        self.encoder.schema.target.outputs().len()
    }

    pub(crate) fn check(&self, network: &Network) -> Result<()> {
        let output =
            if network.output() == Output::Logistic { Output::Softmax } else { network.output() };
        let actual = (network.shape.inputs, network.shape.outputs, output);
        let expected = (self.inputs, self.outputs(), self.encoder.choose_output());
        let describe = |(inputs, outputs, kind)| {
            format!("for {inputs} inputs and {outputs} outputs ({kind:?})")
        };
        Ok(require(actual == expected, "the network", describe(expected), describe(actual))?)
    }

    pub(crate) fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    pub(crate) fn moments(&self) -> &Moments {
        self.moments.get_or_init(|| Moments::from_inputs(self.inputs, &self.tiles))
    }

    pub(crate) fn get_row_major(&self) -> RowMajorView<'_> {
        let width = self.inputs + self.targets + 1;
        let values = self.by_row.get_or_init(|| {
            let mut values = vec![0.0; self.rows() * width + LANES];
            for (tile, rows) in self.tiles.iter().zip(values.chunks_mut(TILE_ROW_COUNT * width)) {
                let columns =
                    tile.columns(&tile.inputs).take(self.inputs).chain(tile.columns(&tile.targets));
                for (index, column) in columns.enumerate() {
                    rows.chunks_mut(width).zip(column).for_each(|(row, &value)| row[index] = value);
                }
            }
            values
        });
        RowMajorView { values, width }
    }

    pub(crate) fn fill(&self, tile: &mut Tile, rows: &[usize]) {
        let all = self.get_row_major();
        tile.fill(self.inputs, self.targets + 1, rows.iter().map(|&row| all.get(row)));
        tile.transforms = self.encoder.transforms.clone();
        tile.has_absolute_loss = self.tiles[0].has_absolute_loss;
    }

    /// The given rows, packed for the kernels.
    pub(crate) fn gather(&self, rows: &[usize]) -> Vec<Tile> {
        let mut tiles = vec![Tile::default(); rows.len().div_ceil(TILE_ROW_COUNT)];
        tiles
            .iter_mut()
            .zip(rows.chunks(TILE_ROW_COUNT))
            .for_each(|(tile, rows)| self.fill(tile, rows));
        tiles
    }
}
