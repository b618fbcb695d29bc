//! The regression features of the cost model: a header's code fragments, and the properties that
//! change how they are compiled. Their names are the keys of costs.csv.

use neurosize_mlp::Link;

use super::FootprintProfile;
use crate::fixed::FixedNetwork;
use crate::plan::{Curve, ExportPlan, OutputKind};
use crate::stream::KindCounts;

type Features = Vec<(&'static str, usize)>;

impl ExportPlan<'_> {
    /// The features of both headers. `has_outputs` is false for a function that only classifies.
    fn list_features(&self, has_outputs: bool) -> Features {
        let (widths, sum_count, term_count) = (&self.widths, self.count_sums(), self.terms.len());
        let hidden = &widths[1..widths.len() - 1];
        let neuron_count: usize = hidden.iter().sum();
        let logarithm_count = self.terms.iter().filter(|term| term.column.is_logarithm()).count();
        let count_link =
            |link| self.model.encoder().links().iter().filter(|&&it| it == link).count();
        let count_output_kind =
            |output_kind| usize::from(has_outputs && self.output_kind == output_kind) * sum_count;
        let has_output_power = has_outputs && self.output_kind != OutputKind::Values;
        let has_clipping = self.has_curve(Curve::Clipped);
        let flags = [
            ("base", true),
            ("several_terms", term_count > 1),
            ("over_two_terms", term_count > 2),
            ("over_32_terms", term_count > 32),
            ("several_curves", self.terms[0].curve != self.terms[term_count - 1].curve),
            ("clipped_and_unbounded", has_clipping && self.has_curve(Curve::Unbounded)),
            ("some_logarithms", self.has_logarithms() && logarithm_count < term_count),
            ("scattered_logarithms", self.has_scattered_logarithms()),
            ("hidden_layer", !hidden.is_empty()),
            ("second_layer", hidden.len() > 1),
            ("several_neurons", hidden.first() > Some(&1)),
            ("several_second_neurons", hidden.get(1) > Some(&1)),
            ("several_sums", sum_count > 1),
            ("several_hidden_and_sums", sum_count > 1 && !hidden.is_empty()),
            ("sources_of_over_two_terms", self.has_sources() && term_count > 2),
            ("over_8_weights", self.count_weights() > 8),
            ("over_256_weights", self.count_weights() > 256),
            ("output_power", has_output_power),
            ("any_power", self.has_tanh() || has_output_power),
            ("clipped_and_tanh", has_clipping && self.has_tanh()),
            ("clipped_and_output_power", has_clipping && has_output_power),
            ("second_tanh_layer", hidden.len() > 1 && self.has_tanh()),
            ("mixed_links", self.has_mixed_links()),
            ("several_links", self.output_kind == OutputKind::Links && sum_count > 1),
            ("several_bounds", self.has_bounds() && sum_count > 1),
        ];
        let counts = [
            ("term", term_count),
            ("scaled_term", self.get_scaled_terms().len()),
            ("source", usize::from(self.has_sources()) * term_count),
            ("sentinel", self.sentinels.len() * term_count),
            ("clipped", self.count_terms(Curve::Clipped)),
            ("unbounded", self.count_terms(Curve::Unbounded)),
            ("cycle", self.count_terms(Curve::Cycle)),
            ("piece", self.count_terms(Curve::Piece)),
            ("category", self.count_terms(Curve::Category)),
            ("piece_or_category", self.find_terms(Curve::Piece, Curve::Category).len()),
            ("missing", self.count_terms(Curve::Missing)),
            ("logarithm", logarithm_count),
            ("weight", self.count_weights()),
            ("sum", neuron_count + sum_count),
            ("tanh", usize::from(self.has_tanh()) * neuron_count),
            ("relu", usize::from(self.has_relu()) * neuron_count),
            ("two_classes", count_output_kind(OutputKind::TwoClasses)),
            ("softmax", count_output_kind(OutputKind::Softmax)),
            ("logistic", count_output_kind(OutputKind::Logistic)),
            ("target", self.model.encoder().links().len()),
            ("log_link", count_link(Link::Log)),
            ("logit_link", count_link(Link::Logit)),
            ("bound", usize::from(self.has_bounds()) * sum_count),
        ];
        flags.into_iter().map(|(name, flag)| (name, flag.into())).chain(counts).collect()
    }

    /// The profile of the float header's `net_predict`.
    pub(crate) fn build_profile(&self) -> FootprintProfile {
        let (takes_f64, gives_f64) = (self.takes_f64(), self.layout.outputs_need_f64);
        let [input_bytes, output_bytes] =
            [takes_f64, gives_f64].map(|is_f64| if is_f64 { 8 } else { 4 });
        let (sum_count, scaled_count) = (self.count_sums(), self.get_scaled_terms().len());
        let float_count = self.count_weights()
            + self.find_logarithms().len()
            + self.count_terms(Curve::Category)
            + self.count_terms(Curve::Piece) * if takes_f64 { 3 } else { 1 }
            + self.count_terms(Curve::Cycle) * 2;
        let index_count = usize::from(self.has_sources()) * self.terms.len() + self.sentinels.len();
        let pair_count = usize::from(self.scales_outputs()) + usize::from(self.has_bounds());
        let constant_bytes = 4 * float_count
            + input_bytes * (2 * scaled_count + self.sentinels.len())
            + self.count_index_bytes() * index_count
            + (2 * pair_count * output_bytes + usize::from(self.has_mixed_links())) * sum_count;
        let input_widths = &self.widths[..self.widths.len() - 1];
        let has_clamp =
            scaled_count > 0 || self.has_tanh() || self.output_kind != OutputKind::Values;
        let mut features = self.list_features(true);
        // Each operation on doubles pulls in a routine of libgcc.
        features.extend([
            ("varied_feeds", input_widths.iter().any(|&width| width != self.terms.len()).into()),
            ("clamp", (has_clamp || self.has_bounds()).into()),
            (
                "division",
                (self.has_curve(Curve::Clipped)
                    || self.has_tanh()
                    || self.output_kind != OutputKind::Values
                    || self.has_logarithms()
                    || (takes_f64 && self.has_curve(Curve::Piece)))
                .into(),
            ),
            ("integer_to_float", (self.has_curve(Curve::Cycle) || self.has_logarithms()).into()),
            ("double", (takes_f64 || gives_f64).into()),
            ("double_input", usize::from(takes_f64) * scaled_count),
            ("double_output", usize::from(gives_f64) * sum_count),
            ("double_sum", (gives_f64 || (takes_f64 && self.has_curve(Curve::Cycle))).into()),
            ("double_cycle", usize::from(takes_f64) * self.count_terms(Curve::Cycle)),
            ("double_piece", usize::from(takes_f64) * self.count_terms(Curve::Piece)),
            (
                "widening",
                (gives_f64
                    || (takes_f64 && (self.has_curve(Curve::Cycle) || self.has_logarithms())))
                .into(),
            ),
            (
                "double_comparison",
                ((gives_f64 && self.has_bounds()) || (takes_f64 && !self.sentinels.is_empty()))
                    .into(),
            ),
        ]);
        let buffer_count =
            input_widths.iter().sum::<usize>() + usize::from(self.scales_outputs()) * sum_count;
        let has_routine = |name| features.contains(&(name, 1));
        let mut stream =
            self.build_stream_profile("float-stream", input_bytes, has_routine("division"));
        if let Some((profile, plan)) =
            stream.as_mut().zip(self.stream.as_ref()).filter(|_| takes_f64)
        {
            let counts = plan.count_kinds();
            let adds_origin = counts.means + counts.minima + counts.maxima > 0;
            let compares = gives_f64 && plan.bases.iter().any(|base| base.is_non_negative);
            profile.features.extend([
                ("own_double_sum", (adds_origin && !has_routine("double_sum")).into()),
                ("own_double_comparison", (compares && !has_routine("double_comparison")).into()),
            ]);
        }
        FootprintProfile {
            kind: "float",
            constant_bytes,
            buffer_bytes: 4 * buffer_count,
            features,
            stream,
        }
    }

    /// The profile of the stream's functions. `has_linked_routines` says whether the network has
    /// already linked those of libgcc for float division, or for 64-bit integers.
    fn build_stream_profile(
        &self,
        kind: &'static str,
        sample_bytes: usize,
        has_linked_routines: bool,
    ) -> Option<Box<FootprintProfile>> {
        let stream = self.stream.as_ref()?;
        let (counts, tables) = (stream.count_kinds(), stream.list_tables());
        let KindCounts {
            samples,
            differences,
            means,
            deviations,
            variations,
            minima,
            maxima,
            rotations,
        } = counts;
        let counts =
            [samples, differences, means, deviations, variations, minima, maxima, rotations];
        let (input_count, feature_count) = (stream.inputs.len(), stream.statistics.len());
        let (is_window, is_double) = (stream.is_window(), sample_bytes == 8);
        let history_length = stream.count_history_samples();
        let features = vec![
            ("base", 1),
            ("window", usize::from(is_window) * input_count),
            ("history", usize::from(!is_window) * history_length),
            ("several_window_inputs", (is_window && input_count > 1).into()),
            ("several_history_inputs", (!is_window && input_count > 1).into()),
            ("several_features", (feature_count > 1).into()),
            ("over_two_features", (feature_count > 2).into()),
            ("several_kinds", (!counts.contains(&feature_count)).into()),
            ("sample", samples),
            ("difference", differences),
            ("mean", means),
            ("deviation", deviations),
            ("variation", variations),
            ("minimum", minima),
            ("maximum", maxima),
            ("extreme", (minima + maxima).min(1) * input_count),
            ("rotation", rotations),
            ("several_rotations", (rotations > 1).into()),
            ("root", deviations + 2 * rotations),
            ("own_window_routines", (is_window && !has_linked_routines).into()),
            ("own_root_routines", (deviations + rotations > 0 && !has_linked_routines).into()),
            (
                "own_comparison",
                (self.output_kind == OutputKind::Values
                    && !self.has_bounds()
                    && stream.bases.iter().any(|it| it.is_non_negative))
                .into(),
            ),
            ("offset", stream.bases.len()),
            ("several_offsets", (stream.bases.len() > 1).into()),
            ("double_window", (is_double && is_window).into()),
            ("double_history", (is_double && !is_window).into()),
            ("double_offset", (is_double && !stream.bases.is_empty()).into()),
        ];
        Some(Box::new(FootprintProfile {
            kind,
            constant_bytes: tables.iter().map(|it| it.values.len() * it.choose_type().1).sum(),
            buffer_bytes: sample_bytes * feature_count + usize::from(is_window) * 8 * input_count,
            features,
            stream: None,
        }))
    }
}

impl FixedNetwork<'_> {
    /// The profile of `net_classify_fixed` if `is_classifying`, and otherwise of `net_predict_fixed`.
    pub(crate) fn build_profile(&self, is_classifying: bool) -> FootprintProfile {
        let (plan, precision, tables) = (self.plan, self.precision, self.list_stored_tables());
        let has_outputs = !is_classifying || plan.output_kind == OutputKind::Logistic;
        let table_bytes: usize = tables.iter().map(|table| table.count_bytes()).sum();
        let has_wide_values = self.get_storage_bits() == 32;
        let is_squashing = plan.has_curve(Curve::Clipped) || plan.has_tanh();
        let has_logistic = (has_outputs && plan.output_kind == OutputKind::TwoClasses)
            || plan.has_link(Link::Logit);
        let is_dividing = is_squashing || has_logistic || (has_outputs && plan.is_classifier());
        let mut features = plan.list_features(has_outputs);
        features.extend(tables.iter().map(|table| (table.name, 1)));
        features.extend([
            ("argmax", usize::from(is_classifying && plan.count_sums() > 1) * plan.count_sums()),
            ("cost", (is_classifying && !self.costs.values.is_empty()).into()),
            ("squash", is_squashing.into()),
            ("division", is_dividing.into()),
            ("squash_and_logistic", (is_squashing && has_logistic).into()),
            ("tanh_and_logistic", (plan.has_tanh() && has_logistic).into()),
            ("shared_sum", self.shares_sum_function().into()),
            ("neuron_factor", self.layers.iter().map(|layer| layer.factors.values.len()).sum()),
            ("limit", self.targets.as_ref().map_or(0, |targets| targets.limits.values.len())),
            (
                "wide_weight",
                usize::from(precision.weight_bits > precision.sum_bits / 4) * plan.count_weights(),
            ),
            ("wide_value", usize::from(has_wide_values) * plan.count_weights()),
            ("over_64_table_bytes", (table_bytes > 64).into()),
            (
                "wide_centres",
                (self.terms.centres.count_bytes() > 2 * self.terms.centres.values.len()).into(),
            ),
        ]);
        let weight_bytes = plan.count_weights() * precision.weight_bits as usize / 8;
        let cost_bytes = usize::from(is_classifying) * self.costs.count_bytes();
        let value_count: usize = plan.widths[..plan.widths.len() - 1].iter().sum();
        let has_normalised_outputs = has_outputs && plan.has_normalised_outputs();
        let output_bits = precision.sum_bits + if is_classifying { 32 } else { 0 };
        let buffer_bits = value_count * self.get_storage_bits() as usize
            + usize::from(has_normalised_outputs) * plan.count_sums() * output_bits as usize;
        FootprintProfile {
            kind: precision.select("narrow", "wide"),
            constant_bytes: table_bytes + weight_bytes + cost_bytes,
            buffer_bytes: buffer_bits / 8,
            features,
            stream: plan.build_stream_profile("fixed-stream", 4, precision.is_wide()),
        }
    }
}
