//! The text of the integer header.

use askama::Template;
use neurosize_mlp::Link;

use super::text::{
    format_array, format_initializer, format_list, format_neurons, format_read, format_real,
    format_real_row,
};
use super::{HeaderContext, IndexMacro};
use crate::fixed::{ConstantArray, FixedNetwork, MAX_POWER, PROBABILITY_BITS, TermConstants};
use crate::formula::MAX_EXPONENT;
use crate::plan::{Curve, OutputKind};
use crate::{FixedPoint, Unit};

#[derive(Template)]
#[template(path = "fixed.h", escape = "none")]
pub(super) struct FixedHeader<'a> {
    pub(super) context: &'a HeaderContext<'a>,
    pub(super) network: &'a FixedNetwork<'a>,
    pub(super) summary: &'a FixedPoint,
}

impl FixedHeader<'_> {
    fn get_terms(&self) -> &TermConstants {
        &self.network.terms
    }

    /// The tables and the weights, in one struct so that the code needs one address.
    fn format_constants(&self) -> String {
        let (mut fields, mut initializers) = (String::new(), String::new());
        let mut add_field = |c_type: &str, name: &str, length: usize, initializer: String| {
            fields += &format!("    {c_type} {name}[{length}];\n");
            initializers += &format!("    /* {name} */ {},\n", initializer.replace('\n', "\n    "));
        };
        for table in self.network.list_stored_tables() {
            let cells = table.values.iter().map(i64::to_string).collect();
            let initializer = format_initializer([(cells, String::new())]);
            add_field(table.choose_type().0, table.name, table.values.len(), initializer);
        }
        for (layer, number) in self.network.layers.iter().zip(1..) {
            let initializer = format_initializer(format_neurons(&layer.weights, i32::to_string));
            add_field("net_weight", &format!("weights_{number}"), layer.weights.len(), initializer);
        }
        format!(
            "struct net_tables {{\n{fields}}};\n\n\
             static const struct net_tables net_constants NET_FLASH = {{\n{initializers}}};"
        )
    }

    fn read_weight(&self, expression: &str) -> String {
        format_read("net_weight", expression)
    }

    /// The sum of neuron `i` of the layer at `index`, in C.
    fn format_raw_sum(&self, index: usize) -> String {
        let (number, count) = (index + 1, self.context.plan.widths[index]);
        let weights = format!("net_constants.weights_{number} + i * {}", count + 1);
        let bias_shift = self.network.layers[index].bias_shift;
        format!("net_compute_sum({weights}, layer_{index}, {count}, (net_sum)1 << {bias_shift})")
    }

    /// The same sum in the unit of the next step.
    fn format_sum(&self, index: usize) -> String {
        let (layer, mut sum) = (&self.network.layers[index], self.format_raw_sum(index));
        if !layer.factors.values.is_empty() {
            sum = format!("({sum} >> {}) * {}", layer.factor_shift, format_element(&layer.factors));
        }
        if layer.shift > 0 { format!("({sum} >> {})", layer.shift) } else { sum }
    }

    /// The decision rule's score of class `i`, in C.
    fn format_score(&self) -> String {
        let last = self.network.layers.len() - 1;
        match self.network.costs.values.is_empty() {
            true => self.format_raw_sum(last),
            false => self.format_sum(last) + &self.format_cost("+"),
        }
    }

    /// The shift that turns a value into a probability, in C.
    fn format_probability_shift(&self) -> String {
        match self.network.precision.get_value_bits() {
            bits @ ..PROBABILITY_BITS => format!("<< {}", PROBABILITY_BITS - bits),
            bits => format!(">> {}", bits - PROBABILITY_BITS),
        }
    }

    /// The `operator` and the cost term of class `i`, in C, if the model has costs.
    fn format_cost(&self, operator: &str) -> String {
        let costs = &self.network.costs;
        match costs.values.first() {
            None => String::new(),
            Some(cost) if !costs.is_stored() => format!(" {operator} {cost}"),
            Some(_) => {
                format!(" {operator} {}", format_read(costs.choose_type().0, "net_costs[i]"))
            }
        }
    }

    fn format_link_guard(&self, link: Link) -> String {
        let links = self.network.targets.as_ref().map(|targets| format_element(&targets.links));
        self.context.format_link_guard(link, &links.unwrap_or_default())
    }

    fn format_limits(&self) -> String {
        let ranges = self.context.ranges.iter().zip(&self.network.terms.input_units);
        let rows = ranges.zip(&self.context.features).map(|(((limits, _), unit), name)| {
            // A value at a limit is in range, whether it was converted in floats or exactly.
            let encode = |limit: f64| {
                let limit = limit.clamp(f32::MIN.into(), f32::MAX.into());
                [false, !self.context.plan.takes_f64()].map(|is_f32| unit.encode(limit, is_f32))
            };
            let [low, high] = limits.map(encode);
            (
                vec![format!("{{{}, {}}}", low[0].min(low[1]), high[0].max(high[1]))],
                name.constant.clone(),
            )
        });
        format_array(&format!("int32_t net_limits[{}][2]", self.context.feature_count), rows)
    }

    fn format_decimal_tables(&self) -> String {
        let units = self.summary.input_units.iter();
        let decimals = units.clone().map(|unit| (unit.scale.log10().round() as i16).to_string());
        let offsets = units.map(|unit| ((unit.offset * unit.scale).round() as i64).to_string());
        format_list("int16_t net_decimals[NET_INPUTS]", decimals)
            + "\n"
            + &format_list("int64_t net_offsets[NET_INPUTS]", offsets)
    }

    fn format_input_units(&self) -> String {
        let HeaderContext { input_type, inputs, .. } = self.context;
        format_units(input_type, "net_input_units[NET_INPUTS]", &self.summary.input_units, inputs)
    }

    fn format_output_units(&self) -> String {
        let HeaderContext { output_type, outputs, .. } = self.context;
        format_units(
            output_type,
            "net_output_units[NET_OUTPUTS]",
            &self.summary.output_units,
            outputs,
        )
    }
}

fn format_units(c_type: &str, array: &str, units: &[Unit], names: &[IndexMacro]) -> String {
    let format_row = |(unit, name): (&Unit, &IndexMacro)| {
        format_real_row(&[unit.offset, unit.scale], c_type == "double", &name.constant)
    };
    format_array(&format!("{c_type} {array}[2]"), units.iter().zip(names).map(format_row))
}

/// The definition of a `table` that is not among `net_constants`.
pub(super) fn format_table(table: &ConstantArray) -> String {
    let declaration = format!("{} net_{}[]", table.choose_type().0, table.name);
    format_list(&declaration, table.values.iter().map(i64::to_string))
}

/// The C that reads the `table`'s entry at `i`.
fn format_element(table: &ConstantArray) -> String {
    format_element_at(table, "i")
}

/// As [`format_element`], for a `table` whose first entry is that of the term at `first`.
fn format_element_from(table: &ConstantArray, first: &usize) -> String {
    format_element_at(table, &format!("i - {first}"))
}

fn format_element_at(table: &ConstantArray, index: &str) -> String {
    if table.is_stored() {
        format_read(table.choose_type().0, &format!("net_constants.{}[{index}]", table.name))
    } else {
        format!("({})", table.values[0])
    }
}

impl HeaderContext<'_> {
    /// Adds the units to the comments on the inputs and outputs.
    pub(super) fn append_units_to_comments(&mut self, summary: &FixedPoint) {
        if let Some(stream) = &mut self.stream {
            stream.set_output_units(&summary.output_units);
        }
        let names = self.inputs.iter_mut().chain(&mut self.outputs);
        for (name, unit) in names.zip(summary.input_units.iter().chain(&summary.output_units)) {
            if unit.offset != 0.0 {
                name.comment += &format!("; minus {}", unit.offset);
            }
            if unit.scale != 1.0 {
                name.comment += &format!("; times {}", unit.scale);
            }
        }
    }
}
