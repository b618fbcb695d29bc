//! Format 2: no logarithms or bounds, and one log link for all targets or for none.

use neurosize_dataset::{Scaler, Schema};
use serde::Deserialize;

use super::{FORMAT, v3};
use crate::model::FeatureSelection;
use crate::{Activation, Input, Link, ScaledColumn, TargetTransform};

#[derive(Deserialize)]
pub(super) struct ModelV2 {
    pub(super) schema: Schema,
    pub(super) selection: FeatureSelection,
    pub(super) columns: Vec<ScaledColumn>,
    pub(super) inputs: Vec<Input>,
    pub(super) target_scaling: Option<Scaler>,
    pub(super) activation: Activation,
    pub(super) output: OutputV2,
    pub(super) layers: Vec<v3::SavedLayer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum OutputV2 {
    Softmax,
    Logistic,
    Linear,
    Exponential,
}

impl ModelV2 {
    pub(super) fn migrate(self) -> v3::ModelV3 {
        let (output, link) = match self.output {
            OutputV2::Softmax => (crate::Output::Softmax, Link::Identity),
            OutputV2::Logistic => (crate::Output::Logistic, Link::Identity),
            OutputV2::Linear => (crate::Output::Linear, Link::Identity),
            OutputV2::Exponential => (crate::Output::Linear, Link::Log),
        };
        let target_count = self.target_scaling.as_ref().map_or(0, |scaler| scaler.means().len());
        v3::ModelV3 {
            format: FORMAT.into(),
            version: 3,
            schema: self.schema,
            selection: self.selection,
            columns: self.columns,
            inputs: self.inputs,
            target_scaling: self.target_scaling,
            target_transforms: vec![
                TargetTransform { link, ..TargetTransform::IDENTITY };
                target_count
            ],
            activation: self.activation,
            output,
            layers: self.layers,
            metadata: Default::default(),
        }
    }
}
