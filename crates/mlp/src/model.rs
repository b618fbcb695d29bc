//! A network with its encoder, which works in the table's own units.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, CowArray, Ix2, s};
use neurosize_common::{BadArgument, Progress, require};
use neurosize_dataset::{Dataset, Feature, Schema, Targets};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::encoder::Scratch;
use crate::kernels::{Evaluator, MIN_PARALLEL_MULTIPLICATIONS, TILE_ROW_COUNT, Tile};
use crate::metadata::Metadata;
use crate::{
    Basis, Encoder, Hyperplane, Job, Layers, Network, Result, Samples, TrainOptions, Trainer,
    TrainingOutcome, decide_class,
};

/// A trained model.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    /// Its schema has only the features that are used.
    pub(crate) encoder: Encoder,
    pub(crate) network: Network,
    pub(crate) selection: FeatureSelection,
    pub(crate) metadata: Metadata,
}

/// The indices of a model's features among those of its training data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct FeatureSelection {
    /// The one-hot width of each feature that was offered.
    pub(crate) offered: Vec<usize>,
    /// The indices of those that were kept, in ascending order.
    pub(crate) kept: Vec<usize>,
}

/// A model's predictions for some rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// Rows by outputs: each class's probability, or each target's value.
    pub outputs: Array2<f64>,
    /// For classification, each row's class by [`decide_class`] with the model's costs.
    pub labels: Option<Vec<usize>>,
}

impl Model {
    /// Joins an `encoder` and a `network` that takes its inputs.
    pub fn new(encoder: &Encoder, network: Network) -> Self {
        let (mut encoder, all) = (encoder.clone(), &encoder.schema.features);
        let mut kept: Vec<usize> = encoder.columns.iter().map(|column| column.feature).collect();
        kept.dedup();
        // Fields that are not serialised are cleared, so that a reloaded model equals this one.
        encoder.roles.clear();
        for column in &mut encoder.columns {
            column.feature = kept.partition_point(|&feature| feature < column.feature);
            column.is_right_skewed = false;
        }
        let features = kept.iter().map(|&feature| all[feature].clone()).collect();
        std::sync::Arc::make_mut(&mut encoder.schema).features = features;
        let offered = all.iter().map(Feature::width).collect();
        let selection = FeatureSelection { offered, kept };
        Self { encoder, network, selection, metadata: Metadata::default() }
    }

    /// Trains a network with these `hidden` widths on all of `data`. The inputs are
    /// [`Encoder::robust`], or [`Encoder::standard`] for the papers' trainer.
    ///
    /// # Errors
    /// As [`Job::new`] and [`Job::train`].
    pub fn train(
        data: &Dataset,
        hidden: impl Into<Layers>,
        options: &TrainOptions,
        seed: u64,
        progress: Progress,
    ) -> Result<(Self, TrainingOutcome)> {
        let recipe = options.recipe(data.task(), data.rows())?;
        let samples = match options.trainer {
            Some(Trainer::Backprop) => Samples::new(data),
            _ => Samples::encoded(data, Encoder::robust(data).into())?,
        };
        let trained =
            Job::random(&samples, hidden.into(), &recipe, seed)?.train(&recipe, progress)?;
        Ok((samples.model(trained.network)?.with_input_ranges(data, None)?, trained.outcome))
    }

    /// The columns that the model uses, their readings, and the classes or targets.
    pub fn schema(&self) -> &Schema {
        &self.encoder.schema
    }

    /// How those columns become the network's inputs.
    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// The network, which works on encoded rows.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The number of features in the data that the model was trained on, used or not.
    pub fn offered_features(&self) -> usize {
        self.selection.offered.len()
    }

    /// Each first-layer neuron's hyperplane over the schema's one-hot inputs, in their own units.
    /// It leaves out the effect of clipping, missing values, logarithms, pieces and cycles, and numbers
    /// that have a state.
    pub fn hyperplanes(&self) -> Vec<Hyperplane> {
        let offsets = compute_offsets(self.schema().features.iter().map(Feature::width));
        let build_hyperplane = |(weights, &bias): (ArrayView1<f32>, &f32)| {
            let mut plane =
                Hyperplane { weights: vec![0.0; self.schema().width()], bias: bias.into() };
            for (input, &weight) in self.encoder.inputs.iter().zip(weights) {
                let column = self.encoder.columns[input.column];
                let offset = match input.basis {
                    Basis::Linear | Basis::Clipped { .. } if !column.is_logarithm() => 0,
                    Basis::Category { index } => index,
                    _ => continue,
                };
                let slope = f64::from(weight * input.factor);
                plane.weights[offsets[column.feature] + offset] += slope / column.scale;
                plane.bias -= slope * (column.centre / column.scale + f64::from(input.mean));
            }
            plane
        };
        self.network
            .hidden_weights()
            .outer_iter()
            .zip(self.network.hidden_biases())
            .map(build_hyperplane)
            .collect()
    }

    /// Narrows rows with a column for each [offered feature](Self::offered_features), as the training
    /// data's [`Dataset::values`] has them, to the features in the model's [schema](Self::schema).
    ///
    /// # Errors
    /// If `values` has another number of columns.
    pub fn select_features<'a>(
        &self,
        values: ArrayView2<'a, f64>,
    ) -> Result<CowArray<'a, f64, Ix2>> {
        let (kept, offered_count) = (&self.selection.kept, self.offered_features());
        let column_count = values.ncols();
        require(
            column_count == offered_count,
            "the number of input columns",
            offered_count,
            column_count,
        )?;
        if kept.len() == offered_count {
            return Ok(values.into());
        }
        let shape = (values.nrows(), kept.len());
        Ok(Array2::from_shape_fn(shape, |(row, column)| values[[row, kept[column]]]).into())
    }

    /// Predicts from one-hot rows, as the model's schema encodes them. NaN is a missing value.
    ///
    /// # Errors
    /// If the rows have another width, or a value is infinite or not one-hot.
    pub fn predict(&self, inputs: ArrayView2<f64>) -> Result<Prediction> {
        self.predict_values(self.schema().compact(inputs.into())?.view())
    }

    /// Predicts from rows with a column for each feature in the model's schema. NaN is a missing
    /// value. [`Model::select_features`] narrows rows that are as wide as the training data's.
    ///
    /// # Errors
    /// If the rows have another width, or a value is infinite or no category's index.
    pub fn predict_values(&self, values: ArrayView2<f64>) -> Result<Prediction> {
        // Encoding detects an invalid number, so `check_values` scans numbers only to locate one.
        let has_categories = self.schema().features.iter().any(Feature::is_category);
        self.schema().check_values(
            values.slice(s![..if has_categories { values.nrows() } else { 0 }, ..]),
        )?;
        let (shape, is_valid) = (self.network.shape, AtomicBool::new(true));
        let mut outputs = vec![0.0; values.nrows() * shape.outputs];
        let mut labels = vec![0; values.nrows()];
        let tiles = outputs
            .par_chunks_mut(TILE_ROW_COUNT * shape.outputs)
            .zip(labels.par_chunks_mut(TILE_ROW_COUNT));
        let tiles = tiles.enumerate().with_min_len(
            MIN_PARALLEL_MULTIPLICATIONS / (TILE_ROW_COUNT * shape.count_weights()) + 1,
        );
        let create_buffers =
            || (Evaluator::new(shape), Scratch::new(&self.encoder), Tile::default());
        tiles.for_each_init(
            create_buffers,
            |(evaluator, scratch, tile), (index, (outputs, labels))| {
                let rows = values
                    .slice(s![index * TILE_ROW_COUNT..index * TILE_ROW_COUNT + labels.len(), ..]);
                if !self.encoder.encode(rows, 0, scratch, tile) {
                    is_valid.store(false, Relaxed);
                }
                let mut maxima = [f32::NEG_INFINITY; TILE_ROW_COUNT];
                let columns = evaluator.predict(&self.network.weights, tile).enumerate().map(
                    |(output, values)| {
                        for ((label, maximum), &value) in
                            labels.iter_mut().zip(&mut maxima).zip(values)
                        {
                            (*label, *maximum) =
                                if value > *maximum { (output, value) } else { (*label, *maximum) };
                        }
                        values
                    },
                );
                self.encoder.decode(columns, outputs);
                if let costs @ Some(_) = self.class_costs() {
                    for (label, row) in labels.iter_mut().zip(outputs.chunks_exact(shape.outputs)) {
                        *label = decide_class(row.into(), costs);
                    }
                }
            },
        );
        if !is_valid.into_inner() {
            self.schema().check_values(values.view())?;
        }
        Ok(Prediction {
            outputs: Array2::from_shape_vec((values.nrows(), shape.outputs), outputs)
                .expect("allocated to this shape"),
            labels: self.encoder.targets.is_none().then_some(labels),
        })
    }

    /// The fraction of `data` that is misclassified, or the root mean squared error over all targets.
    /// Columns are matched by name, and rows count for their weights.
    ///
    /// # Errors
    /// If `data` has another target, or lacks one of the model's features in the same encoding.
    pub fn error(&self, data: &Dataset) -> Result<f64> {
        let (model_schema, data_schema) = (self.schema(), data.schema());
        let [expected, actual] =
            [model_schema, data_schema].map(|schema| format!("{:?}", schema.target));
        require(model_schema.target == data_schema.target, "the data's target", expected, actual)?;
        let find_index = |feature: &Feature| {
            let is_same = |other: &Feature| other.input_names() == feature.input_names();
            let build_error = || {
                BadArgument::new(
                    "each model feature",
                    "in the data, with the same categories",
                    format_args!("absent or different for {:?}", feature.name),
                )
            };
            data_schema
                .features
                .iter()
                .position(|other| other.name == feature.name && is_same(other))
                .ok_or_else(build_error)
        };
        let indices = model_schema
            .features
            .iter()
            .map(find_index)
            .collect::<std::result::Result<Vec<_>, _>>()?;
        let prediction = match indices == self.selection.kept
            && data_schema.features.len() == self.offered_features()
        {
            true => self.predict_values(self.select_features(data.values())?.view())?,
            false => self.predict_values(data.values().select(Axis(1), &indices).view())?,
        };
        let compute_mean = |losses: ndarray::Array1<f64>| match data.weights() {
            Some(weights) => losses.dot(&ndarray::aview1(weights)) / weights.iter().sum::<f64>(),
            None => losses.sum() / data.rows() as f64,
        };
        Ok(match data.targets() {
            Targets::Classes(targets) => compute_mean(
                prediction
                    .labels
                    .iter()
                    .flatten()
                    .zip(targets)
                    .map(|(a, b)| f64::from(a != b))
                    .collect(),
            ),
            Targets::Values(targets) => {
                (compute_mean((prediction.outputs - targets).pow2().sum_axis(Axis(1)))
                    / targets.ncols() as f64)
                    .sqrt()
            }
        })
    }
}

/// The exclusive prefix sums of `widths`.
fn compute_offsets(widths: impl Iterator<Item = usize>) -> Vec<usize> {
    widths.scan(0, |next, width| Some(std::mem::replace(next, *next + width))).collect()
}
