//! Export to one C header.

mod fixed;
mod float;
mod stream;
mod text;

use askama::Template;
use neurosize_common::BadArgument;
use neurosize_dataset::{Kind, Schema};
use neurosize_mlp::Link;
use serde::Serialize;

use self::fixed::FixedHeader;
use self::float::FloatHeader;
use self::stream::StreamCode;
use self::text::{format_array, format_list, format_read, format_real_row};
use crate::plan::{Curve, ExportPlan, Term};
use crate::{Arithmetic, Exporter, FixedPoint, Footprint, FootprintProfile, Mcu};

/// A model as C99 that also compiles as C++. It needs no heap and no library.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CHeader {
    /// The text of the file.
    #[serde(skip)]
    pub source: String,
    /// The prefix of its function names. Its macros have the same in upper case.
    pub prefix: String,
    /// The name of the function that `footprint` describes.
    pub function: String,
    /// The footprint of one call.
    #[serde(flatten)]
    pub footprint: Footprint,
    /// Where `function` only classifies, the footprint of `net_predict_fixed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probabilities: Option<Footprint>,
    /// With a window or a horizon, the bytes of `net_state`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_bytes: Option<usize>,
    /// With [`Arithmetic::Fixed`], its units and its distance from the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<FixedPoint>,
    /// The inputs of the estimates `footprint` and `probabilities`.
    #[doc(hidden)]
    #[serde(skip)]
    pub profiles: Vec<FootprintProfile>,
}

impl Exporter<'_> {
    /// The model with its whole encoder as a C header. With the `name` "net" it defines
    /// `net_predict`, which takes one row as [`build_rows`](crate::build_rows) gives it, with NaN
    /// for a missing value. With a window or a horizon it defines `net_push`, which takes one
    /// sample. Characters that C does not allow in a name are left out.
    ///
    /// # Errors
    /// If the header would miss its bound, or needs doubles that the `mcu`'s compiler lacks.
    pub fn generate_c_header(
        &self,
        name: &str,
        arithmetic: Arithmetic,
        mcu: Mcu,
    ) -> Result<CHeader, BadArgument> {
        let (plan, prefix) = (&self.plan, text::build_prefix(name));
        let (code, context, profiles, fixed) = match arithmetic {
            Arithmetic::Float => {
                self.check_float_header(mcu)?;
                let profile = plan.build_profile();
                let function = if plan.stream.is_some() { "net_push" } else { "net_predict" };
                let context =
                    HeaderContext::new(plan, arithmetic, function, profile.estimate_footprint(mcu));
                (FloatHeader::new(&context, &self.layers).render(), context, vec![profile], None)
            }
            Arithmetic::Fixed => {
                let (network, summary) = self.quantise()?;
                let (mut profiles, mut function) =
                    (vec![network.build_profile(false)], "net_predict_fixed");
                if plan.stream.is_some() {
                    function = "net_push_fixed";
                } else if plan.is_classifier() {
                    profiles.insert(0, network.build_profile(true));
                    function = "net_classify_fixed";
                }
                let mut context = HeaderContext::new(
                    plan,
                    arithmetic,
                    function,
                    profiles[0].estimate_footprint(mcu),
                );
                context.append_units_to_comments(&summary);
                let header =
                    FixedHeader { context: &context, network: &network, summary: &summary };
                (header.render(), context, profiles, Some(summary))
            }
        };
        let code = code.expect("writing to a string cannot fail");
        Ok(CHeader {
            source: text::replace_prefix(&code, &prefix) + "\n",
            function: text::replace_prefix(context.function, &prefix),
            prefix,
            footprint: context.footprint,
            probabilities: profiles.get(1).map(|profile| profile.estimate_footprint(mcu)),
            state_bytes: context.stream.as_ref().map(StreamCode::count_state_bytes),
            fixed,
            profiles,
        })
    }
}

/// The macro that names an input, a feature or an output.
#[derive(Clone)]
struct IndexMacro {
    /// The macro for its index.
    constant: String,
    comment: String,
}

impl IndexMacro {
    /// Macros that begin with `macro_prefix`, for these `names`.
    fn build_all(macro_prefix: &str, names: &[String]) -> Vec<Self> {
        let build_macro =
            |(constant, name): (_, &String)| Self { constant, comment: text::quote_text(name) };
        text::build_macro_names(macro_prefix, names)
            .into_iter()
            .zip(names)
            .map(build_macro)
            .collect()
    }

    /// Adds the unit and the kind of the `schema`'s feature at `index` to the comment.
    fn describe_column(&mut self, schema: &Schema, index: usize) {
        let feature = &schema.features[index];
        let notation =
            schema.reading.as_ref().and_then(|reading| reading.columns.get(&feature.name));
        if let Some(unit) = notation.and_then(|it| it.unit.as_ref()).filter(|it| !it.is_empty()) {
            self.comment += &format!(", in {}", text::quote_text(unit));
        }
        self.comment += match feature.kind {
            Kind::Category { .. } => ", 1 or 0",
            Kind::Date { .. } => ", in days since 1970-01-01",
            _ => "",
        };
    }
}

/// The template variables that the float and the integer header share.
struct HeaderContext<'a> {
    plan: &'a ExportPlan<'a>,
    /// The caller's inputs: the network's row or, for a stream, one sample.
    inputs: Vec<IndexMacro>,
    /// The numbers of the network's row, and the macro for their count.
    features: Vec<IndexMacro>,
    feature_count: &'static str,
    stream: Option<StreamCode<'a>>,
    outputs: Vec<IndexMacro>,
    input_type: &'static str,
    output_type: &'static str,
    /// The function that `footprint` describes.
    function: &'static str,
    footprint: Footprint,
    /// As [`list_ranges`].
    ranges: Vec<([f64; 2], bool)>,
    /// Part of the include guard, so that two models with one prefix fail to compile together
    /// instead of the second being skipped.
    checksum: String,
}

impl<'a> HeaderContext<'a> {
    fn new(
        plan: &'a ExportPlan<'a>,
        arithmetic: Arithmetic,
        function: &'static str,
        footprint: Footprint,
    ) -> Self {
        let (layout, schema) = (&plan.layout, &plan.layout.schema);
        let (macro_prefix, feature_count) = if plan.stream.is_some() {
            ("NET_FEATURE", "NET_FEATURES")
        } else {
            ("NET_IN", "NET_INPUTS")
        };
        let mut features = IndexMacro::build_all(macro_prefix, &schema.input_names());
        for (index, (name, &feature)) in features.iter_mut().zip(&layout.features).enumerate() {
            name.describe_column(schema, feature);
            if let Some(sentinel) = layout.sentinels[index] {
                name.comment += &format!(", where {sentinel:?} is missing too");
            }
            if layout.needs_f64[index] {
                name.comment += ", needs double precision";
            }
        }
        let mut inputs = features.clone();
        if let Some(stream) = &plan.stream {
            inputs = IndexMacro::build_all("NET_IN", &layout.build_interface(Some(stream)).inputs);
            for (name, input) in inputs.iter_mut().zip(&stream.inputs) {
                name.describe_column(stream.definition.schema(), input.channel);
            }
        }
        let [input_type, output_type] = [plan.takes_f64(), layout.outputs_need_f64]
            .map(|is_f64| if is_f64 { "double" } else { "float" });
        let outputs = IndexMacro::build_all("NET_OUT", schema.target.outputs());
        let checksum = format!("{:08X}", text::compute_checksum(&plan.model.to_json()));
        let ranges = list_ranges(plan);
        Self {
            plan,
            inputs,
            features,
            feature_count,
            stream: plan
                .stream
                .as_ref()
                .map(|it| StreamCode::new(it, arithmetic, input_type, output_type)),
            outputs,
            input_type,
            output_type,
            function,
            footprint,
            ranges,
            checksum,
        }
    }

    /// The comment on a term's constants.
    fn describe_term(&self, term: &Term) -> String {
        let curve = match term.curve {
            Curve::Clipped | Curve::Unbounded | Curve::Category => "",
            Curve::Piece => "a piece of ",
            Curve::Cycle => "a cycle of ",
            Curve::Missing => "a missing value of ",
        };
        let transform = if term.column.is_logarithm() { "the logarithm of " } else { "" };
        format!("{curve}{transform}{}", self.features[term.source].constant)
    }

    /// The table of each input's training minimum and maximum.
    fn format_limits(&self) -> String {
        let format_row = |(&(limits, _), name): (&([f64; 2], bool), &IndexMacro)| {
            format_real_row(&limits, self.plan.takes_f64(), &name.constant)
        };
        let declaration = format!("{} net_limits[{}][2]", self.input_type, self.feature_count);
        format_array(&declaration, self.ranges.iter().zip(&self.features).map(format_row))
    }

    fn format_missing_flags(&self) -> String {
        let flags = self.ranges.iter().map(|&(_, has_missing)| u8::from(has_missing).to_string());
        format_list(&format!("uint8_t net_allows_missing[{}]", self.feature_count), flags)
    }

    /// The C that reads a constant of the inputs' type.
    fn read_input(&self, expression: &str) -> String {
        format_read(self.input_type, expression)
    }

    /// The C that reads a constant of the outputs' type.
    fn read_output(&self, expression: &str) -> String {
        format_read(self.output_type, expression)
    }

    /// The start of a C statement that runs only for an output with this `link`. `read_link` is the
    /// C that reads the output's own.
    fn format_link_guard(&self, link: Link, read_link: &str) -> String {
        let guard = || format!("if ({read_link} == {}) ", link as u8);
        self.plan.has_mixed_links().then(guard).unwrap_or_default()
    }

    /// Whether `i` lies in `range`, in C, given that it is under `end`.
    fn format_range_test(range: std::ops::Range<usize>, end: usize) -> String {
        match (range.start > 0, range.end < end) {
            (true, true) => format!("i >= {} && i < {}", range.start, range.end),
            (true, false) => format!("i >= {}", range.start),
            (false, true) => format!("i < {}", range.end),
            (false, false) => "1".into(),
        }
    }

    /// Whether the curve of term `i` lies from `first` to `last`, in C. Missing-value indicators
    /// are handled first, so no later test excludes them.
    fn format_curve_test(&self, first: Curve, last: Curve) -> String {
        let end = self.plan.find_terms(Curve::Clipped, Curve::Category).end;
        Self::format_range_test(self.plan.find_terms(first, last), end)
    }

    /// Whether term `i` is clipped, in C, given that it is clipped or unbounded.
    fn format_clipping_test(&self) -> String {
        let end = self.plan.find_terms(Curve::Clipped, Curve::Unbounded).end;
        Self::format_range_test(self.plan.find_terms(Curve::Clipped, Curve::Clipped), end)
    }

    /// Whether term `i` lies in the range of logarithms, in C.
    fn format_logarithm_test(&self) -> String {
        let end = self.plan.find_terms(Curve::Clipped, Curve::Category).end;
        Self::format_range_test(self.plan.find_logarithms(), end)
    }
}

/// For each number of the row, the limits of its training range and whether it may be missing.
fn list_ranges(plan: &ExportPlan) -> Vec<([f64; 2], bool)> {
    let Some(ranges) = plan.model.input_ranges() else { return Vec::new() };
    let get_range = |(&feature, category): (&usize, &Option<usize>)| {
        let range = &ranges[feature];
        let limits = range.limits.unwrap_or((f64::MIN, f64::MAX));
        let limits =
            category.map_or(limits.into(), |index| [0.0, f64::from(range.contains(index as f64))]);
        (limits, range.has_missing)
    };
    plan.layout.features.iter().zip(&plan.layout.categories).map(get_range).collect()
}
