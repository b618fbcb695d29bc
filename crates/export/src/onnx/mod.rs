//! Export to ONNX.

mod proto;

use ndarray::{ArrayView, Dimension, aview0, aview1};
use neurosize_common::BadArgument;
use neurosize_mlp::{Activation, Network, Output};
use prost::Message;
use serde_json::json;

use self::proto::Graph;
use crate::plan::ExportPlan;
use crate::{Exporter, Formula, TargetFormula, build_formula, build_target_formula};

impl Exporter<'_> {
    /// The model with its whole encoder, in ONNX (IR 8, opset 17).
    ///
    /// The input `inputs` is a matrix of unscaled rows as [`build_rows`](crate::build_rows) gives
    /// them, with NaN for a missing value. The outputs are `probabilities` and `label`, or `values`.
    /// The metadata keys `inputs`, `outputs` and `schema` hold, as JSON, the names of the columns on
    /// either side and their encodings. `input_type` and `output_type` are `"float32"` or, where
    /// that is too coarse, `"float64"`.
    ///
    /// # Errors
    /// If the graph would miss [`FLOAT_BOUND`](crate::FLOAT_BOUND).
    pub fn generate_onnx(&self) -> Result<Vec<u8>, BadArgument> {
        let scaling_type = choose_type(self.needs_f64_formula()?);
        Ok(build_model(&self.plan, scaling_type).encode_to_vec())
    }
}

fn choose_type(is_f64: bool) -> i32 {
    if is_f64 { proto::DOUBLE } else { proto::FLOAT }
}

/// The ONNX model that scales its inputs in `scaling_type`.
fn build_model(plan: &ExportPlan, scaling_type: i32) -> proto::Model {
    let ExportPlan { model, layout, .. } = plan;
    let schema = &layout.schema;
    let mut graph = Graph { name: "neurosize".into(), ..Graph::default() };
    let [input_type, output_type] = [plan.takes_f64(), layout.outputs_need_f64].map(choose_type);
    graph.input.push(build_value_info("inputs", input_type, Some(schema.width())));
    let (formula, interface) = (build_formula(model), layout.build_interface(None));
    graph.add_scaling(&formula, input_type, scaling_type);
    graph.add_bases(&formula, scaling_type);
    let mut sums = graph.add_layers(model.network());

    let outputs = schema.target.outputs();
    if let Some(targets) = build_target_formula(model) {
        graph.add_target_decoding(&sums, &targets, output_type);
        graph.output.push(build_value_info("values", output_type, Some(outputs.len())));
    } else {
        if model.network().output() == Output::Logistic {
            // ln of the logistic function is −softplus(−x).
            graph.add_node("Neg", &[&sums], "negated", &[]);
            graph.add_node("Softplus", &["negated"], "softened", &[]);
            graph.add_node("Neg", &["softened"], "logarithms", &[]);
            sums = "logarithms".into();
        }
        graph.add_node("Softmax", &[&sums], "probabilities", &[]);
        let mut scores = "probabilities";
        if let Some(costs) = model.class_costs() {
            graph.add_vector("costs", proto::FLOAT, costs.iter().copied());
            graph.add_node("Mul", &[scores, "costs"], "scores", &[]);
            scores = "scores";
        }
        graph.add_node("ArgMax", &[scores], "label", &[("axis", 1), ("keepdims", 0)]);
        graph.output.push(build_value_info("probabilities", proto::FLOAT, Some(outputs.len())));
        graph.output.push(build_value_info("label", proto::INT64, None));
    }

    let metadata = [
        ("inputs", json!(interface.inputs)),
        ("input_type", json!(interface.input_type)),
        ("output_type", json!(interface.output_type)),
        ("outputs", json!(outputs)),
        ("schema", json!(schema)),
    ];
    proto::Model {
        ir_version: 8,
        producer_name: "neurosize".into(),
        graph: Some(graph),
        opset_import: vec![proto::OperatorSet { version: 17 }],
        metadata_props: metadata
            .map(|(key, value)| proto::Entry { key: key.into(), value: value.to_string() })
            .into(),
    }
}

impl Graph {
    /// From `inputs` to each network input's `z`, in floats, and its flag in `missing`.
    fn add_scaling(&mut self, formula: &Formula, input_type: i32, scaling_type: i32) {
        let Formula { sentinels, centres, scales, .. } = formula;
        self.add_vector("sentinels", input_type, sentinels.iter().copied());
        self.add_vector("centres", scaling_type, centres.iter().copied());
        self.add_vector("scales", scaling_type, scales.iter().copied());
        self.add_vector(
            "sources",
            proto::INT64,
            formula.sources.iter().map(|&source| source as f64),
        );
        self.add_node("Gather", &["inputs", "sources"], "gathered", &[("axis", 1)]);
        self.add_node("Cast", &["gathered"], "raw", &[("to", scaling_type.into())]);
        let transformed = self.add_logarithms(&formula.knees, scaling_type);
        self.add_node("Sub", &[transformed, "centres"], "centred", &[]);
        self.add_node("Div", &["centred", "scales"], "scaled", &[]);
        self.add_node("Cast", &["scaled"], "rounded", &[("to", proto::FLOAT.into())]);
        self.add_node("IsNaN", &["rounded"], "is_nan", &[]);
        self.add_node("Equal", &["gathered", "sentinels"], "is_sentinel", &[]);
        self.add_node("Or", &["is_nan", "is_sentinel"], "missing", &[]);
        self.add_clip("rounded", formula.farthest, "z");
    }

    /// From `raw` to the same with a logarithm where a knee is positive, whose name it returns.
    fn add_logarithms(&mut self, knees: &[f64], scaling_type: i32) -> &'static str {
        if knees.iter().all(|&knee| knee == 0.0) {
            return "raw";
        }
        self.add_flags("is_logarithm", knees.iter().map(|&knee| knee > 0.0));
        let knees = knees.iter().map(|&knee| if knee > 0.0 { knee } else { 1.0 });
        self.add_vector("knees", scaling_type, knees.clone());
        self.add_vector("log_knees", scaling_type, knees.map(f64::ln));
        self.add_nodes(&[
            ("magnitudes", "Abs", &["raw"]),
            ("shifted", "Add", &["magnitudes", "knees"]),
            ("log_shifted", "Log", &["shifted"]),
            ("log_ratios", "Sub", &["log_shifted", "log_knees"]),
            ("signs", "Sign", &["raw"]),
            ("signed_logs", "Mul", &["signs", "log_ratios"]),
            ("transformed", "Where", &["is_logarithm", "signed_logs", "raw"]),
        ]);
        "transformed"
    }

    /// From the outputs' `sums` to the targets' `values`.
    fn add_target_decoding(&mut self, sums: &str, formula: &TargetFormula, output_type: i32) {
        let mut unscaled = sums;
        if formula.is_log.iter().chain(&formula.is_logit).any(|&has_link| has_link) {
            self.add_tensor("gains", aview1(&formula.gains));
            self.add_tensor("offsets", aview1(&formula.offsets));
            self.add_flags("is_log", formula.is_log.iter().copied());
            self.add_flags("is_logit", formula.is_logit.iter().copied());
            self.add_nodes(&[
                ("amplified", "Mul", &[sums, "gains"]),
                ("arguments", "Add", &["amplified", "offsets"]),
            ]);
            self.add_clip("arguments", formula.max_exponent, "exponents");
            self.add_nodes(&[
                ("powers", "Exp", &["exponents"]),
                ("odds_totals", "Add", &["powers", "one"]),
                ("fractions", "Div", &["powers", "odds_totals"]),
                ("amounts", "Where", &["is_log", "powers", "arguments"]),
                ("unscaled", "Where", &["is_logit", "fractions", "amounts"]),
            ]);
            unscaled = "unscaled";
        }
        for (name, values) in [
            ("target_scales", &formula.scales),
            ("target_means", &formula.means),
            ("target_minima", &formula.minima),
            ("target_maxima", &formula.maxima),
        ] {
            self.add_vector(name, output_type, values.iter().copied());
        }
        self.add_node("Cast", &[unscaled], "standard", &[("to", output_type.into())]);
        self.add_nodes(&[
            ("stretched", "Mul", &["standard", "target_scales"]),
            ("unbounded", "Add", &["stretched", "target_means"]),
            ("above_minima", "Max", &["unbounded", "target_minima"]),
            ("values", "Min", &["above_minima", "target_maxima"]),
        ]);
    }

    /// From `z` and `missing` to `encoded`.
    fn add_bases(&mut self, formula: &Formula, scaling_type: i32) {
        // In doubles a turn is rounded once, as by the model's fused multiply-add.
        for (name, values) in [("frequencies", &formula.frequencies), ("phases", &formula.phases)] {
            self.add_vector(name, scaling_type, values.iter().map(|&value| value.into()));
        }
        self.add_node("Cast", &["z"], "cycle_z", &[("to", scaling_type.into())]);
        self.add_node("Mul", &["cycle_z", "frequencies"], "cycles", &[]);
        self.add_node("Add", &["cycles", "phases"], "unrounded_turns", &[]);
        self.add_node("Cast", &["unrounded_turns"], "turns", &[("to", proto::FLOAT.into())]);
        for (name, values) in [
            ("lows", &formula.lows),
            ("highs", &formula.highs),
            ("has_tail", &formula.has_tail),
            ("means", &formula.means),
            ("factors", &formula.factors),
            ("missing_inputs", &formula.missing_inputs),
        ] {
            self.add_tensor(name, aview1(values));
        }
        for (name, value) in [("tail", formula.tail), ("one", 1.0), ("half", 0.5)] {
            self.add_tensor(name, aview0(&value));
        }
        self.add_nodes(&[
            ("raised", "Max", &["z", "lows"]),
            ("within", "Min", &["raised", "highs"]),
            ("beyond", "Sub", &["z", "within"]),
            ("excess", "Mul", &["beyond", "has_tail"]),
            ("distance", "Abs", &["excess"]),
            ("tails", "Div", &["distance", "tail"]),
            ("damping", "Add", &["tails", "one"]),
            ("softened_excess", "Div", &["excess", "damping"]),
            ("whole_turns", "Floor", &["turns"]),
            ("turn", "Sub", &["turns", "whole_turns"]),
            ("sawtooth", "Sub", &["turn", "half"]),
            ("wave", "Abs", &["sawtooth"]),
            ("bases", "Sum", &["within", "softened_excess", "wave"]),
            ("deviations", "Sub", &["bases", "means"]),
            ("present", "Mul", &["deviations", "factors"]),
            ("encoded", "Where", &["missing", "missing_inputs", "present"]),
        ]);
    }

    /// From `encoded` to the outputs' sums, whose name it returns.
    fn add_layers(&mut self, network: &Network) -> String {
        let activation = match network.activation() {
            Activation::Logistic => "Sigmoid",
            Activation::Tanh => "Tanh",
            Activation::Relu => "Relu",
            Activation::Identity => "Identity",
        };
        let mut last = String::from("encoded");
        for (index, layer) in network.dense().iter().enumerate() {
            let [hidden, weights, biases, sums] =
                ["hidden", "weights", "biases", "sums"].map(|name| format!("{name}_{index}"));
            if index > 0 {
                self.add_node(activation, &[&last], &hidden, &[]);
                last = hidden;
            }
            self.add_tensor(&weights, layer.weights.t());
            self.add_tensor(&biases, layer.biases.view());
            self.add_node("Gemm", &[&last, &weights, &biases], &sums, &[]);
            last = sums;
        }
        last
    }

    fn add_tensor(&mut self, name: &str, values: ArrayView<f32, impl Dimension>) {
        self.initializer.push(proto::Tensor {
            dims: values.shape().iter().map(|&length| length as i64).collect(),
            data_type: proto::FLOAT,
            raw_data: values.iter().flat_map(|value| value.to_le_bytes()).collect(),
            name: name.into(),
        });
    }

    /// A constant vector of the given ONNX type.
    fn add_vector(
        &mut self,
        name: &str,
        data_type: i32,
        values: impl ExactSizeIterator<Item = f64>,
    ) {
        let encode_value = |value: f64| match data_type {
            proto::FLOAT => (value as f32).to_le_bytes().to_vec(),
            proto::BOOL => vec![value as u8],
            proto::INT64 => (value as i64).to_le_bytes().to_vec(),
            _ => value.to_le_bytes().to_vec(),
        };
        let dims = vec![values.len() as i64];
        self.initializer.push(proto::Tensor {
            dims,
            data_type,
            raw_data: values.flat_map(encode_value).collect(),
            name: name.into(),
        });
    }

    /// A constant vector of booleans.
    fn add_flags(&mut self, name: &str, flags: impl ExactSizeIterator<Item = bool>) {
        self.add_vector(name, proto::BOOL, flags.map(f64::from));
    }

    /// Clamps the floats of `input` to ±`limit`.
    fn add_clip(&mut self, input: &str, limit: f32, output: &str) {
        let [low, high] = ["low", "high"].map(|end| format!("{output}_{end}"));
        self.add_tensor(&low, aview0(&-limit));
        self.add_tensor(&high, aview0(&limit));
        self.add_node("Clip", &[input, &low, &high], output, &[]);
    }

    /// Adds a node without attributes for each output, operator and list of inputs.
    fn add_nodes(&mut self, nodes: &[(&str, &str, &[&str])]) {
        for (output, operator, inputs) in nodes {
            self.add_node(operator, inputs, output, &[]);
        }
    }

    fn add_node(
        &mut self,
        operator: &str,
        inputs: &[&str],
        output: &str,
        attributes: &[(&str, i64)],
    ) {
        let attribute = |&(name, value): &(&str, i64)| proto::Attribute {
            name: name.into(),
            i: Some(value),
            kind: proto::INT_ATTRIBUTE,
        };
        self.node.push(proto::Node {
            input: inputs.iter().map(|&name| name.into()).collect(),
            output: vec![output.into()],
            op_type: operator.into(),
            attribute: attributes.iter().map(attribute).collect(),
        });
    }
}

/// A tensor with any number of rows and, if it is a matrix, this many `columns`.
fn build_value_info(name: &str, elem_type: i32, columns: Option<usize>) -> proto::ValueInfo {
    let rows = proto::Dimension { dim_value: None, dim_param: Some("rows".into()) };
    let columns =
        columns.map(|count| proto::Dimension { dim_value: Some(count as i64), dim_param: None });
    let shape = Some(proto::Shape { dim: [rows].into_iter().chain(columns).collect() });
    proto::ValueInfo {
        name: name.into(),
        kind: Some(proto::Type { tensor_type: Some(proto::TensorType { elem_type, shape }) }),
    }
}
