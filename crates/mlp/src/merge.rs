//! Joining the networks of several regression targets into one with a block for each.

use ndarray::{Array1, Array2, Axis, concatenate, s};
use neurosize_common::require;
use neurosize_dataset::Schema;

use crate::{Activation, Dense, Encoder, Network, Output, Result};

/// tanh(x × this) / this is x within 0.01% for |x| up to 2, and stays well above `f32` rounding.
const LINEAR_SCALE: f32 = 1.0 / 128.0;

/// One encoder and one network that predict what each of `parts` predicts, in order. `schema` has
/// the features that the parts were fitted on, and all their targets. Where the parts differ in
/// activation or depth, tanh neurons near 0 act as linear ones.
///
/// # Errors
/// Unless there is a part for each target, and each is a tanh or linear network for one number.
pub fn merge_networks(
    parts: &[(&Encoder, &Network)],
    schema: &Schema,
) -> Result<(Encoder, Network)> {
    let target_count = schema.target.outputs().len();
    require(parts.len() == target_count, "parts.len()", target_count, parts.len())?;
    for (encoder, network) in parts {
        let is_allowed = matches!(network.activation(), Activation::Tanh | Activation::Identity)
            && (encoder.transforms.len(), encoder.inputs.len()) == (1, network.inputs())
            && encoder.schema.features == schema.features;
        let allowed = "a tanh or linear network for one target of the schema";
        require(is_allowed, "each part", allowed, format_args!("{:?}", network.shape))?;
    }
    let merged = Encoder::merge(&Vec::from_iter(parts.iter().map(|part| part.0)), schema);
    let has_tanh = parts.iter().any(|part| part.1.activation() == Activation::Tanh);
    let activation = if has_tanh { Activation::Tanh } else { Activation::Identity };
    let depth = parts.iter().map(|part| part.1.layers().depth()).max().unwrap_or(1);
    let blocks = Vec::from_iter(parts.iter().map(|(encoder, network)| {
        let sources = merged.inputs.iter().map(|input| encoder.find_input(input, &merged));
        convert_layers(&network.with_inputs(&Vec::from_iter(sources)), activation, depth)
    }));
    let join_layer =
        |layer| join_layers(&Vec::from_iter(blocks.iter().map(|block| &block[layer])), layer);
    let layers = Vec::from_iter((0..=depth).map(join_layer));
    Ok((merged, Network::from_dense(&layers, activation, Output::Linear)))
}

/// The layers of a network with this `activation` and `depth` that computes what `network` does.
fn convert_layers(network: &Network, activation: Activation, depth: usize) -> Vec<Dense> {
    let mut layers = network.dense();
    let first_linear = if network.activation() == activation { layers.len() - 1 } else { 0 };
    layers.resize(depth + 1, Dense { weights: Array2::ones((1, 1)), biases: Array1::zeros(1) });
    for index in first_linear..depth {
        layers[index].weights *= LINEAR_SCALE;
        layers[index].biases *= LINEAR_SCALE;
        layers[index + 1].weights /= LINEAR_SCALE;
    }
    layers
}

/// The neurons of all `blocks`. In the first `layer` they have the same inputs, and in a later one
/// each block has its own.
fn join_layers(blocks: &[&Dense], layer: usize) -> Dense {
    let biases = concatenate(Axis(0), &Vec::from_iter(blocks.iter().map(|b| b.biases.view())))
        .expect("there is a block");
    let input_blocks = if layer == 0 { &blocks[..1] } else { blocks };
    let input_count = input_blocks.iter().map(|block| block.weights.ncols()).sum();
    let (mut weights, mut row, mut column) = (Array2::zeros((biases.len(), input_count)), 0, 0);
    for block in blocks {
        let (row_count, column_count) = block.weights.dim();
        weights
            .slice_mut(s![row..row + row_count, column..column + column_count])
            .assign(&block.weights);
        row += row_count;
        column += if layer == 0 { 0 } else { column_count };
    }
    Dense { weights, biases }
}
