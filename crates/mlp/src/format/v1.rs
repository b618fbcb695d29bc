//! Format 1: one hidden layer on standardised inputs.

use neurosize_dataset::{Feature, Scaler, Schema};
use serde::Deserialize;

use super::{ensure, v2, v3};
use crate::model::FeatureSelection;
use crate::{Activation, Encoder, Result};

#[derive(Deserialize)]
pub(super) struct ModelV1 {
    schema: Schema,
    input_scaling: Scaler,
    target_scaling: Option<Scaler>,
    activation: Activation,
    output: v2::OutputV2,
    neurons: Vec<Neuron>,
    output_biases: Vec<f32>,
}

#[derive(Deserialize)]
struct Neuron {
    input_weights: Vec<f32>,
    bias: f32,
    output_weights: Vec<f32>,
}

impl ModelV1 {
    pub(super) fn migrate(self) -> Result<v2::ModelV2> {
        let Self {
            schema,
            input_scaling,
            target_scaling,
            activation,
            output,
            neurons,
            output_biases,
        } = self;
        ensure(
            input_scaling.means().len() == schema.width(),
            format_args!(
                "input_scaling has {} means for {} inputs",
                input_scaling.means().len(),
                schema.width()
            ),
        )?;
        let output_count = output_biases.len();
        ensure(
            neurons.iter().all(|neuron| neuron.output_weights.len() == output_count),
            format_args!(
                "each output_weights must have {output_count} entries, as output_biases has"
            ),
        )?;
        let collect_incoming_weights =
            |output: usize| neurons.iter().map(|neuron| neuron.output_weights[output]).collect();
        let last = v3::SavedLayer {
            weights: (0..output_count).map(collect_incoming_weights).collect(),
            biases: output_biases,
        };
        let (weights, biases) =
            neurons.into_iter().map(|neuron| (neuron.input_weights, neuron.bias)).unzip();
        let mut encoder = Encoder::new(schema.clone().into(), None, [].into());
        encoder.add_standardised_features(&input_scaling);
        let Encoder { columns, inputs, .. } = encoder;
        let offered = schema.features.iter().map(Feature::width).collect();
        Ok(v2::ModelV2 {
            selection: FeatureSelection { offered, kept: (0..columns.len()).collect() },
            schema,
            columns,
            inputs,
            target_scaling,
            activation,
            output,
            layers: vec![v3::SavedLayer { weights, biases }, last],
        })
    }
}
