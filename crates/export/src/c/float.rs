//! The text of the header that computes in floats.

use askama::Template;
use ndarray::Array2;
use neurosize_mlp::{Basis, Link};

use super::HeaderContext;
use super::text::{
    format_array, format_list, format_neurons, format_read, format_real, format_real_row,
};
use crate::layers::fold_affine;
use crate::plan::{Curve, OutputKind, Term};
use crate::rounding::round_if;
use crate::{FLOAT_BOUND, build_target_formula};

#[derive(Template)]
#[template(path = "float.h", escape = "none")]
pub(super) struct FloatHeader<'a> {
    context: &'a HeaderContext<'a>,
    tables: Vec<String>,
}

impl<'a> FloatHeader<'a> {
    /// The header with the plan's folded `layers`.
    pub(super) fn new(context: &'a HeaderContext<'a>, layers: &[Array2<f64>]) -> Self {
        let mut header = Self { context, tables: Vec::new() };
        header.add_index_tables();
        header.add_term_tables();
        header.add_layer_tables(layers.to_vec());
        header
    }

    /// Adds the array `declaration`, unless it has no `values`.
    fn add_floats(&mut self, declaration: &str, values: impl Iterator<Item = f64>) {
        let cells = Vec::from_iter(values.map(|value| format_real(value, false)));
        if !cells.is_empty() {
            self.tables.push(format_list(declaration, cells));
        }
    }

    /// Adds the array `declaration` with an inner array for each of `terms`, unless there is none.
    fn add_rows<const N: usize>(
        &mut self,
        declaration: &str,
        terms: &[Term],
        get_values: impl Fn(&Term) -> [f64; N],
    ) {
        let is_f64 = declaration.starts_with("double");
        let format_row =
            |term| format_real_row(&get_values(term), is_f64, &self.context.describe_term(term));
        if !terms.is_empty() {
            self.tables.push(format_array(declaration, terms.iter().map(format_row)));
        }
    }

    fn add_index_tables(&mut self) {
        let (context, plan, index_type) = (self.context, self.context.plan, self.get_index_type());
        let get_constant = |source: usize| context.features[source].constant.clone();
        if plan.has_sources() {
            let constants = plan.terms.iter().map(|term| get_constant(term.source));
            self.tables
                .push(format_list(&format!("{index_type} net_sources[NET_TERMS]"), constants));
        }
        if !plan.sentinels.is_empty() {
            let constants = plan.sentinels.iter().map(|&(source, _)| get_constant(source));
            self.tables
                .push(format_list(&format!("{index_type} net_sentinel_sources[]"), constants));
            let values =
                plan.sentinels.iter().map(|&(_, value)| format_real(value, plan.takes_f64()));
            self.tables
                .push(format_list(&format!("{} net_sentinels[]", context.input_type), values));
        }
        if plan.has_mixed_links() {
            let links = plan.model.encoder().links().iter();
            let rows = links.map(|&link| (vec![(link as u8).to_string()], link.to_string()));
            self.tables.push(format_array("uint8_t net_links[NET_OUTPUTS]", rows));
        }
    }

    fn add_term_tables(&mut self) {
        let (plan, takes_f64) = (self.context.plan, self.context.plan.takes_f64());
        let declaration = format!("{} net_scaling[][2]", self.context.input_type);
        self.add_rows(&declaration, plan.get_scaled_terms(), |term| match term.curve {
            Curve::Piece if takes_f64 => [term.column.centre, term.column.scale.recip()],
            _ => [term.centre, term.factor],
        });
        let logarithms =
            plan.terms[plan.find_logarithms()].iter().map(|term| term.column.logarithm);
        self.add_floats("float net_knees[]", logarithms.map(|it| it.map_or(0.0, |it| it.knee)));
        let categories = plan.get_terms(Curve::Category, Curve::Category).iter();
        self.add_floats("float net_category_means[]", categories.map(|term| -term.start));
        let pieces = plan.get_terms(Curve::Piece, Curve::Piece);
        if takes_f64 {
            self.add_rows("float net_pieces[][3]", pieces, |term| {
                let input = plan.model.encoder().inputs()[term.input];
                let Basis::Piece { low, high } = input.basis else { unreachable!("it is a piece") };
                [low, high, input.mean].map(f64::from)
            });
        } else {
            self.add_floats("float net_piece_starts[]", pieces.iter().map(|term| term.start));
        }
        self.add_rows(
            "float net_cycles[][2]",
            plan.get_terms(Curve::Cycle, Curve::Cycle),
            |term| {
                // The phase compensates for the rounding of the centre.
                let rounding = round_if(!takes_f64, term.centre) - term.centre;
                [term.frequency, term.start + rounding * term.factor * term.frequency]
            },
        );
    }

    fn add_layer_tables(&mut self, mut layers: Vec<Array2<f64>>) {
        let (context, plan) = (self.context, self.context.plan);
        if let (Some(targets), Some(last)) = (build_target_formula(plan.model), layers.last_mut()) {
            let mut add_pairs =
                |name: &str, left_values: &[f64], right_values: &[f64], comment: &str| {
                    let format_row =
                        |(&a, &b)| format_real_row(&[a, b], plan.layout.outputs_need_f64, comment);
                    let declaration = format!("{} {name}[NET_OUTPUTS][2]", context.output_type);
                    self.tables.push(format_array(
                        &declaration,
                        left_values.iter().zip(right_values).map(format_row),
                    ));
                };
            if plan.has_bounds() {
                add_pairs("net_bounds", &targets.minima, &targets.maxima, "minimum, maximum");
            }
            if plan.scales_outputs() {
                add_pairs("net_targets", &targets.scales, &targets.means, "scale, mean");
            } else {
                for (index, neuron) in last.outer_iter_mut().enumerate() {
                    fold_affine(neuron, targets.scales[index], targets.means[index]);
                }
            }
        }
        for (layer, number) in layers.iter().zip(1..) {
            let declaration = format!("float net_weights_{number}[{}]", layer.len());
            let rows = format_neurons(layer, |&weight| format_real(weight, false));
            self.tables.push(format_array(&declaration, rows));
        }
    }

    fn get_index_type(&self) -> String {
        format!("uint{}_t", 8 * self.context.plan.count_index_bytes())
    }

    fn read_index(&self, expression: &str) -> String {
        format_read(&self.get_index_type(), expression)
    }

    fn format_costs(&self) -> String {
        let costs = self.context.plan.compute_cost_terms().into_iter();
        format_list("float net_costs[NET_OUTPUTS]", costs.map(|cost| format_real(cost, false)))
    }

    /// The start of a C statement that runs only for an output `i` with this `link`.
    fn format_link_guard(&self, link: Link) -> String {
        self.context.format_link_guard(link, &format_read("uint8_t", "net_links[i]"))
    }
}
