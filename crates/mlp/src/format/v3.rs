//! Format 3: one or two hidden layers, on inputs that are each a function of one column, with a link
//! and bounds for each regression target.

use ndarray::Array2;
use neurosize_dataset::{MAX_VALUE, Scaler, Schema, Task};
use serde::{Deserialize, Serialize};

use super::{FORMAT, FORMAT_VERSION, build_damaged_error, ensure};
use crate::metadata::Metadata;
use crate::model::FeatureSelection;
use crate::{
    Activation, Basis, Dense, Encoder, Input, Link, Logarithm, Model, Network, Output, Result,
    ScaledColumn, TargetTransform,
};

#[derive(Serialize, Deserialize)]
pub(super) struct ModelV3 {
    pub(super) format: String,
    pub(super) version: u64,
    pub(super) schema: Schema,
    pub(super) selection: FeatureSelection,
    pub(super) columns: Vec<ScaledColumn>,
    pub(super) inputs: Vec<Input>,
    pub(super) target_scaling: Option<Scaler>,
    pub(super) target_transforms: Vec<TargetTransform>,
    pub(super) activation: Activation,
    pub(super) output: Output,
    pub(super) layers: Vec<SavedLayer>,
    #[serde(flatten)]
    pub(super) metadata: Metadata,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedLayer {
    /// For each of the layer's neurons, its incoming weights.
    pub(super) weights: Vec<Vec<f32>>,
    pub(super) biases: Vec<f32>,
}

impl From<&Model> for ModelV3 {
    fn from(Model { encoder, network, selection, metadata }: &Model) -> Self {
        let convert_layer = |Dense { weights, biases }| SavedLayer {
            weights: weights.outer_iter().map(|row| row.to_vec()).collect(),
            biases: biases.to_vec(),
        };
        Self {
            format: FORMAT.into(),
            version: FORMAT_VERSION,
            schema: (*encoder.schema).clone(),
            selection: selection.clone(),
            columns: encoder.columns.clone(),
            inputs: encoder.inputs.clone(),
            target_scaling: encoder.targets.clone(),
            target_transforms: encoder.transforms.to_vec(),
            activation: network.activation(),
            output: network.output(),
            layers: network.dense().into_iter().map(convert_layer).collect(),
            metadata: metadata.clone(),
        }
    }
}

impl ModelV3 {
    pub(super) fn into_model(self) -> Result<Model> {
        self.check_inputs()?;
        let (mut width, mut layers) = (self.inputs.len(), Vec::new());
        for SavedLayer { weights, biases } in self.layers {
            let (index, neuron_count) = (layers.len(), biases.len());
            let has_shape =
                weights.len() == biases.len() && weights.iter().all(|row| row.len() == width);
            ensure(
                has_shape && width > 0 && neuron_count > 0,
                format_args!(
                    "layers[{index}].weights must be a non-empty matrix of {neuron_count} by {width}"
                ),
            )?;
            let weights = Array2::from_shape_fn((biases.len(), width), |(neuron, input)| {
                weights[neuron][input]
            });
            ensure(
                weights.iter().chain(&biases).all(|x| x.is_finite()),
                format_args!("layers[{index}] has a weight that is not finite"),
            )?;
            width = biases.len();
            layers.push(Dense { weights, biases: biases.into() });
        }
        ensure(
            (2..=3).contains(&layers.len()),
            format_args!("layers must have 2 or 3 entries, but has {}", layers.len()),
        )?;
        let (task, output_count) = (self.schema.target.task(), self.schema.target.outputs().len());
        ensure(
            width == output_count,
            format_args!("the last layer must have {output_count} neurons, but has {width}"),
        )?;
        let is_regression = task == Task::Regression;
        let is_linear = self.output == Output::Linear;
        ensure(
            is_linear == is_regression,
            format_args!("output {:?} is invalid for {task}", self.output),
        )?;
        let scaler_width = self.target_scaling.as_ref().map(|scaler| scaler.means().len());
        ensure(
            scaler_width == is_regression.then_some(width),
            format_args!(
                "target_scaling has {} means for {task} with {width} outputs",
                scaler_width.unwrap_or(0)
            ),
        )?;
        ensure(
            self.target_transforms.len() == scaler_width.unwrap_or(0)
                && self.target_transforms.iter().all(is_valid_transform),
            "target_transforms must have one entry for each regression target, with a valid gain and ascending bounds",
        )?;
        let mut encoder =
            Encoder::new(self.schema.into(), self.target_scaling, self.target_transforms.into());
        (encoder.columns, encoder.inputs) = (self.columns, self.inputs);
        let network = Network::from_dense(&layers, self.activation, self.output);
        let model = Model { encoder, network, selection: self.selection, metadata: self.metadata };
        model.check_metadata().map_err(build_damaged_error)?;
        Ok(model)
    }

    fn check_inputs(&self) -> Result<()> {
        let (features, FeatureSelection { offered, kept }) =
            (&self.schema.features, &self.selection);
        let was_offered = |(&index, feature): (&usize, &neurosize_dataset::Feature)| {
            offered.get(index) == Some(&feature.width()) && feature.width() > 0
        };
        ensure(
            kept.len() == features.len()
                && kept.is_sorted_by(|a, b| a < b)
                && kept.iter().zip(features).all(was_offered)
                && offered.iter().all(|&width| width <= u32::MAX as usize),
            format_args!(
                "selection.kept and selection.offered do not match the {} features of schema",
                features.len()
            ),
        )?;
        let is_scaled = |column: &ScaledColumn| {
            let is_valid_logarithm = |Logarithm { knee, maximum }| {
                (Logarithm::MIN_KNEE..=MAX_VALUE).contains(&knee)
                    && (0.0..=MAX_VALUE).contains(&maximum)
                    && !features[column.feature].is_category()
            };
            column.scale.is_normal()
                && column.scale > 0.0
                && column.logarithm.is_none_or(is_valid_logarithm)
        };
        // Only format 2 had sentinels, and it had one plain column for each feature.
        let has_valid_sentinel = |columns: &[ScaledColumn]| {
            let is_plain = columns.len() == 1 && !columns[0].is_logarithm();
            is_plain || columns.iter().all(|column| column.sentinel.is_none())
        };
        let by_feature = self.columns.chunk_by(|a, b| a.feature == b.feature);
        ensure(
            by_feature.clone().all(has_valid_sentinel)
                && by_feature.map(|columns| columns[0].feature).eq(0..features.len())
                && self.columns.iter().all(is_scaled),
            "columns must cover the features in order, each with a positive scale and a valid logarithm and gap_code",
        )?;
        let is_valid_input = |input: &Input| {
            let Some(column) = self.columns.get(input.column) else { return false };
            let feature = &features[column.feature];
            let (matches_feature, constants) = match input.basis {
                Basis::Linear => (!feature.is_category(), [0.0; 2]),
                Basis::Missing => (true, [0.0; 2]),
                Basis::Category { index } => {
                    (feature.is_category() && index < feature.width(), [0.0; 2])
                }
                Basis::Clipped { limit } => (!feature.is_category() && limit >= 0.0, [limit; 2]),
                Basis::Piece { low, high } => (!feature.is_category() && low <= high, [low, high]),
                Basis::Cycle { frequency, phase } => (!feature.is_category(), [frequency, phase]),
            };
            matches_feature
                && constants.iter().chain(&[input.mean, input.factor]).all(|x| x.is_finite())
        };
        self.inputs.iter().enumerate().try_for_each(|(index, input)| {
            ensure(
                is_valid_input(input),
                format_args!("inputs[{index}] is invalid for its column: {input:?}"),
            )
        })
    }
}

fn is_valid_transform(transform: &TargetTransform) -> bool {
    let (TargetTransform { link, gain, offset, .. }, (minimum, maximum)) =
        (*transform, transform.get_bounds());
    minimum <= maximum
        && if link == Link::Identity { (gain, offset) == (1.0, 0.0) } else { gain > 0.0 }
}
