//! One encoder from several that were each fitted for one regression target.

use neurosize_dataset::{Scaler, Schema};

use super::{Encoder, Input};

impl Encoder {
    /// The index of the input that is the same function of the same feature as `input` of `other`.
    pub(crate) fn find_input(&self, input: &Input, other: &Self) -> Option<usize> {
        self.inputs.iter().position(|own| {
            *own == Input { column: own.column, ..*input }
                && self.columns[own.column] == other.columns[input.column]
        })
    }

    /// The union of the inputs of `parts`, and all their targets in order, as `schema` names them.
    pub(crate) fn merge(parts: &[&Self], schema: &Schema) -> Self {
        let scalers = || parts.iter().flat_map(|part| &part.targets);
        let means = scalers().flat_map(Scaler::means).copied().collect();
        let scales = scalers().flat_map(Scaler::scales).copied().collect();
        let targets = Scaler::new(means, scales).expect("the parts have valid scales");
        let transforms = parts.iter().flat_map(|part| &*part.transforms).copied().collect();
        let mut merged = Self::new(schema.clone().into(), Some(targets), transforms);

        for column in parts.iter().flat_map(|part| &part.columns) {
            if !merged.columns.contains(column) {
                merged.columns.push(*column);
            }
        }
        merged.columns.sort_by_key(|column| column.feature);
        for part in parts {
            for (input, &role) in part.inputs.iter().zip(&part.roles) {
                if merged.find_input(input, part).is_none() {
                    let source = &part.columns[input.column];
                    let column = merged.columns.iter().position(|column| column == source);
                    let column = column.expect("every column was added");
                    merged.add_inputs(role, [Input { column, ..*input }]);
                }
            }
        }
        let mut order = Vec::from_iter(0..merged.inputs.len());
        order.sort_by_key(|&index| merged.inputs[index].column);
        merged.select(&order)
    }
}
