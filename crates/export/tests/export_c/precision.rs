//! An export takes the precision that its model needs, or is refused.

use ndarray::{Array2, Axis, array};
use neurosize_export::{Arithmetic, Exporter, Mcu};
use neurosize_mlp::dataset::Dataset;
use neurosize_mlp::{Model, TrainOptions};
use serde_json::{Value, json};

use crate::host::{C, generate_header, try_program};
use crate::{MODELS, assert_agrees, assert_stated_distance_is_exact, compare_distances};

/// A classifier of one column whose `inputs` have these `weights`, with the column's `centre` and
/// `scale`. The odds of its first class are those of the sum.
fn build_classifier((centre, scale): (f64, f64), inputs: &[Value], weights: &[f64]) -> Model {
    let data = Dataset::classification(array![[0.0], [1.0]], &["a", "b"]).unwrap();
    let saved = json!({
        "format": "neurosize-model", "version": 2, "schema": data.schema(),
        "selection": {"offered": [1], "kept": [0]},
        "columns": [{"feature": 0, "centre": centre, "scale": scale}],
        "inputs": inputs, "target_scaling": null, "activation": "tanh", "output": "softmax",
        "layers": [
            {"weights": [weights], "biases": [0.0]},
            {"weights": [[6.0], [-6.0]], "biases": [0.0, 0.0]},
        ],
    });
    Model::from_json(saved.to_string()).unwrap()
}

/// A classifier that decides on a ramp of this `length` in z, near 0 in a column that spans many
/// decades. It returns values on that ramp too.
fn build_steep_classifier(length: f32) -> (Model, Array2<f64>) {
    let (low, scaling) = (-0.37f32, (49.5, 133.5));
    let inputs = [
        json!({"column": 0, "basis": "clipped", "limit": 3.0, "mean": 0.0, "factor": 1.0}),
        json!({"column": 0, "basis": "piece", "low": low, "high": low + length,
            "mean": low + length / 2.0, "factor": length.recip()}),
    ];
    let values = Array2::from_shape_fn((997, 1), |(row, _)| {
        scaling.0 + scaling.1 * (f64::from(low) + f64::from(length) * row as f64 / 996.0)
    });
    (build_classifier(scaling, &inputs, &[0.1, 12.0]), values)
}

#[test]
fn a_steep_ramp_gets_doubles_and_finer_integers() {
    let (model, values) = build_steep_classifier(1.5e-4);
    let exporter = Exporter::new(&model).unwrap();
    assert_eq!(exporter.get_interface().float64_inputs.len(), 1);
    assert_eq!(exporter.needs_f64_formula(), Ok(true));
    assert_agrees(&model, C, values.view());
    let ratios = compare_distances(&model, &exporter, values.view());
    assert!(ratios.iter().all(|&ratio| ratio < 3.0), "{ratios:?}");

    let error = exporter.generate_c_header("net", Arithmetic::Float, Mcu::Atmega328p).unwrap_err();
    assert!(error.to_string().contains("must be fixed on atmega328p"), "{error}");
    let (shallow, _) = build_steep_classifier(0.5);
    assert_eq!(Exporter::new(&shallow).unwrap().get_interface().input_type, "float32");
}

#[test]
fn a_header_that_misses_its_bound_is_refused() {
    let (model, values) = build_steep_classifier(4e-7);
    assert_agrees(&model, C, values.view());
    let generate =
        |exporter: Exporter| exporter.generate_c_header("net", Arithmetic::Fixed, Mcu::default());
    let error = generate(Exporter::new(&model).unwrap()).unwrap_err();
    assert!(error.to_string().contains("difference from the model must be at most"), "{error}");

    // The user's rows decide, and these are far from the ramp.
    let rows = array![[-20.0], [3.0], [400.0]];
    let exporter = Exporter::new(&model).unwrap().with_check_rows(rows.view()).unwrap();
    assert_eq!(generate(exporter).unwrap().fixed.unwrap().distance.row_count, 3);
}

#[test]
fn checked_rows_decide_the_distance_and_the_refusal() {
    let inputs =
        [json!({"column": 0, "basis": "clipped", "limit": 1e12, "mean": 0.0, "factor": 1.0})];
    let rows = Array2::from_shape_fn((200, 1), |(row, _)| (row as f64).sin());
    let data = Dataset::regression(rows.view(), (&rows * 3.0).view()).unwrap();
    let model = Model::train(&data, 1, &TrainOptions::default(), 0, &|_| true).unwrap().0;
    let exporter = Exporter::new(&model).unwrap().with_check_rows(rows.view()).unwrap();
    assert_stated_distance_is_exact(&model, &exporter);

    // Integers saturate long before this model does, which only rows that far out show.
    let model = build_classifier((0.0, 1.0), &inputs, &[1e-5]);
    let exporter = Exporter::new(&model).unwrap();
    assert!(exporter.estimate_footprint(Arithmetic::Fixed, Mcu::default()).is_ok());
    let exporter = exporter.with_check_rows(array![[1e5]].view()).unwrap();
    assert!(exporter.estimate_footprint(Arithmetic::Fixed, Mcu::default()).is_err());
    assert!(exporter.with_check_rows(rows.select(Axis(0), &[]).view()).is_err());
}

#[test]
fn weights_are_as_narrow_as_the_bound_allows() {
    let get_widths = |model: &Model| {
        let fixed = generate_header(model, Arithmetic::Fixed).fixed.unwrap();
        assert!(fixed.distance.relative_rms <= fixed.bound.relative_rms);
        assert!(fixed.distance.relative_largest <= fixed.bound.relative_largest);
        (fixed.weight_bits, fixed.sum_bits)
    };
    let inputs =
        [json!({"column": 0, "basis": "clipped", "limit": 3.0, "mean": 0.0, "factor": 1.0})];
    assert_eq!(get_widths(&build_classifier((20.0, 4.0), &inputs, &[0.7])), (8, 32));

    let regressor = &MODELS[6].1;
    let deviation = regressor.encoder().targets().unwrap().scales()[1];
    let widths = [0.3, 0.02, 1e-5].map(|error| {
        let interval = json!({"offset": (error * deviation).ln(), "terms": [], "asymmetry": 1, "quantiles": [[0.99, 1]]});
        let wide = json!({"offset": 9, "terms": [], "asymmetry": 1, "quantiles": [[0.99, 1]]});
        let intervals = serde_json::from_value(json!([wide, interval])).unwrap();
        get_widths(&regressor.clone().with_intervals(intervals).unwrap())
    });
    assert_eq!(widths, [(8, 32), (16, 32), (32, 64)]);
}

#[test]
fn a_header_that_needs_doubles_rejects_single_precision_literals() {
    let source = generate_header(&MODELS[7].1, Arithmetic::Float).source;
    // Only GCC has the flag, so the test asks the compiler what it made of a literal.
    let (main, flags) =
        ("int main(void) { return sizeof(0.1) != 4; }", "-w -fsingle-precision-constant");
    if try_program("", main, flags, "").is_ok() {
        let errors = try_program(&source, main, flags, "").unwrap_err();
        assert!(errors.contains("net_needs_64_bit_doubles"), "{errors}");
    }
}
