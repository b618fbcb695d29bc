//! C headers compile without a warning, and predict as the model does.

mod host;
mod models;
mod names;
mod precision;
mod stream;

use std::path::Path;
use std::sync::LazyLock;

use ndarray::{Array2, ArrayView2, Axis};
use neurosize_export::{Arithmetic, Exporter, FLOAT_BOUND, FlashCounter, Mcu};
use neurosize_mlp::dataset::{Dataset, Targets};
use neurosize_mlp::{Activation, Basis, Model};

use self::host::{C, CPP, call_header, generate_header, run_program};
use self::models::select_values;

static MODELS: LazyLock<Vec<(Dataset, Model)>> = LazyLock::new(models::train_models);

/// Asserts that the float header is within its bound of each probability, or of each target's
/// deviation.
fn assert_agrees(model: &Model, flags: &str, values: ArrayView2<f64>) {
    let header = generate_header(model, Arithmetic::Float);
    let expected = model.predict_values(values).unwrap();
    let errors = (call_header(model, &header, flags, values).outputs - &expected.outputs).abs();
    let errors = match expected.labels {
        Some(_) => errors,
        None => errors / expected.outputs.std_axis(Axis(0), 0.0),
    };
    let max_error = errors.iter().copied().max_by(f64::total_cmp).unwrap();
    assert!(max_error < FLOAT_BOUND, "{max_error} off, with {flags}:\n{}", header.source);
}

/// The root mean square and the largest difference of the compiled integer header from the model,
/// each over the one that it states.
fn compare_distances(model: &Model, exporter: &Exporter, values: ArrayView2<f64>) -> [f64; 2] {
    let header = exporter.generate_c_header("net", Arithmetic::Fixed, Mcu::default()).unwrap();
    let expected = model.predict_values(values).unwrap().outputs;
    let errors = (call_header(model, &header, C, values).outputs - expected).abs();
    let reported = header.fixed.unwrap().distance;
    let largest = errors.iter().copied().max_by(f64::total_cmp).unwrap();
    [errors.pow2().mean().unwrap().sqrt() / reported.rms, largest / reported.largest]
}

#[test]
fn the_models_have_every_kind_of_input() {
    let inputs = || MODELS.iter().flat_map(|(_, model)| model.encoder().inputs());
    let kinds = inputs().map(|input| std::mem::discriminant(&input.basis));
    assert_eq!(
        std::collections::HashSet::<std::mem::Discriminant<Basis>>::from_iter(kinds).len(),
        6
    );
    let is_logarithm_beside_clipped = |model: &Model, basis: fn(&Basis) -> bool| {
        let (inputs, columns) = (model.encoder().inputs(), model.encoder().columns());
        inputs.iter().any(|input| basis(&input.basis) && columns[input.column].is_logarithm())
            && inputs.iter().any(|input| matches!(input.basis, Basis::Clipped { .. }))
    };
    assert!(
        MODELS
            .iter()
            .any(|(_, model)| is_logarithm_beside_clipped(model, |basis| *basis == Basis::Linear))
    );
    assert!(MODELS.iter().any(|(_, model)| is_logarithm_beside_clipped(model, |basis| matches!(
        basis,
        Basis::Clipped { .. }
    ))));
    assert!(inputs().any(|input| matches!(input.basis, Basis::Piece { low, .. } if low < -100.0)));
    let transforms = MODELS[12].1.encoder().target_transforms();
    assert_eq!(
        Vec::from_iter(transforms.iter().map(|transform| (transform.minimum, transform.maximum))),
        [(Some(0.0), Some(1.0)), (Some(-3.5), Some(10.5)), (Some(0.0), None)]
    );
    let get_types = |model| {
        let interface = Exporter::new(model).unwrap().get_interface();
        (interface.input_type, interface.output_type)
    };
    assert_eq!(get_types(&MODELS[7].1), ("float64", "float64"));
    assert!(
        iter_models_without_dates().all(|(_, model)| get_types(model) == ("float32", "float32"))
    );
}

/// Whether a date's cycles need doubles depends on the trained weights.
fn iter_models_without_dates() -> impl Iterator<Item = &'static (Dataset<'static>, Model)> {
    MODELS.iter().filter(|(data, _)| data.schema().features.len() < 6)
}

#[test]
fn floats_agree_with_predict_in_c_and_cpp() {
    for (data, model) in &*MODELS {
        for flags in [C, &format!("{} -ffast-math", *CPP)] {
            assert_agrees(model, flags, select_values(data, model).view());
        }
    }
}

#[test]
fn footprints_are_the_same_with_and_without_the_source() {
    for ((data, model), mcu) in iter_models_without_dates()
        .zip([Mcu::CortexM4f, Mcu::CortexM0Plus, Mcu::Atmega328p].iter().cycle())
    {
        let exporter = Exporter::new(model).unwrap();
        for arithmetic in [Arithmetic::Float, Arithmetic::Fixed] {
            let footprint = exporter.generate_c_header("net", arithmetic, *mcu).unwrap().footprint;
            assert_eq!(exporter.estimate_footprint(arithmetic, *mcu), Ok(footprint));
            // A regressor's integers depend on its error, which only the counter is given.
            if arithmetic == Arithmetic::Float || model.encoder().targets().is_none() {
                let counter = FlashCounter::new(model.clone(), data, arithmetic, *mcu).unwrap();
                assert_eq!(counter.count_bytes(model), footprint.flash_bytes);
            }
        }
    }
}

#[test]
fn outliers_agree_with_predict() {
    for (data, model) in
        MODELS.iter().filter(|(_, model)| model.network().activation() == Activation::Tanh)
    {
        let mut values = select_values(data, model);
        for (row, outlier) in [1e4, -1e6, 1e14, -1e25].into_iter().enumerate() {
            values[[row, 0]] = outlier;
        }
        assert_agrees(model, C, values.view());

        // Integers saturate where they would otherwise wrap around.
        let mut values = values.select(Axis(0), &[0; 4]);
        values.column_mut(0).assign(&ndarray::aview1(&[1e6, 1e25, -1e6, -1e25]));
        let header = generate_header(model, Arithmetic::Fixed);
        let outputs = call_header(model, &header, C, values.view()).outputs;
        assert_eq!((outputs.row(0), outputs.row(2)), (outputs.row(1), outputs.row(3)));
        assert_ne!(outputs.row(0), outputs.row(2));
    }
}

fn load_fixture(name: &str) -> Model {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures");
    Model::load(fixtures.join(format!("models/{name}.json"))).unwrap()
}

#[test]
fn models_of_earlier_formats_export() {
    for name in ["v1-classification", "v1-regression", "v2-sentinel", "v2-exponential"] {
        let model = load_fixture(name);
        let exporter = Exporter::new(&model).unwrap();
        assert_stated_distance_is_exact(&model, &exporter);
        assert_agrees(&model, C, exporter.get_check_rows());
        assert!(!generate_header(&model, Arithmetic::Float).source.contains("int net_in_range"));
    }
}

/// Asserts that both headers are within `tolerance` of the `model` on one feature's `values`.
fn assert_both_headers_agree(model: &Model, values: &[f64], tolerance: f64) {
    let values = ndarray::aview1(values).insert_axis(Axis(1));
    let expected = model.predict_values(values).unwrap().outputs;
    for arithmetic in [Arithmetic::Float, Arithmetic::Fixed] {
        let outputs = call_header(model, &generate_header(model, arithmetic), C, values).outputs;
        let is_close = (&outputs - &expected).iter().all(|error| error.abs() < tolerance);
        assert!(is_close, "{arithmetic:?}: {outputs}, expected {expected}");
    }
}

#[test]
fn the_sentinel_of_a_format_2_model_is_missing_in_both_headers() {
    assert_both_headers_agree(&load_fixture("v2-sentinel"), &[-9999.0, f64::NAN, 0.5], 1e-3);
}

#[test]
fn a_state_beyond_the_range_of_the_integers_agrees() {
    for sentinel in [-9999.0, 999_999.0, 1e30] {
        let values = Array2::from_shape_fn((300, 1), |(row, _)| {
            if row % 10 == 0 { sentinel } else { (row as f64).sin() }
        });
        let targets = values.mapv(|x| if x == sentinel { 5.0 } else { x });
        let data = Dataset::regression(values, targets.view()).unwrap();
        let model = Model::train(&data, 3, &Default::default(), 0, &|_| true).unwrap().0;
        assert!(model.error(&data).unwrap() < 0.05);
        assert_both_headers_agree(&model, &[sentinel, sentinel / 2.0, -0.7, 0.123], 1e-3);
    }
}

#[test]
fn integer_headers_preserve_the_error() {
    for (data, model) in &*MODELS {
        let header = generate_header(model, Arithmetic::Fixed);
        let outputs = call_header(model, &header, &CPP, select_values(data, model).view()).outputs;
        let model_error = model.error(data).unwrap();
        match data.targets() {
            Targets::Classes(labels) => {
                let rows = outputs.outer_iter().zip(labels);
                let misclassified =
                    rows.filter(|(row, label)| row.iter().any(|&other| other > row[**label]));
                assert!(misclassified.count() as f64 / data.rows() as f64 <= model_error + 0.005);
            }
            Targets::Values(targets) => {
                assert!((outputs - targets).pow2().mean().unwrap().sqrt() <= 1.02 * model_error);
            }
        }
    }
}

/// Asserts that the export's emulation of the integer header is the compiled header, bit for bit.
fn assert_stated_distance_is_exact(model: &Model, exporter: &Exporter) {
    let ratios = compare_distances(model, exporter, exporter.get_check_rows());
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 1e-9), "{ratios:?}");
}

#[test]
fn the_stated_distance_is_that_of_the_compiled_header() {
    for (_, model) in &*MODELS {
        assert_stated_distance_is_exact(model, &Exporter::new(model).unwrap());
    }
}

#[test]
fn the_integer_functions_need_no_floating_point() {
    for index in [3, 7, 12] {
        // With the two types defined away, any use of them fails to compile.
        let source =
            "#include <stdint.h>\n#define NET_NO_FLOAT\n#define float !\n#define double !\n"
                .to_owned()
                + &generate_header(&MODELS[index].1, Arithmetic::Fixed).source;
        let main = r#"int main(void) {
            int32_t inputs[NET_INPUTS], outputs[NET_OUTPUTS];
            for (int i = 0; i < NET_INPUTS; i++) inputs[i] = NET_GAP;
            net_predict_fixed(inputs, outputs);
            printf("%d", net_in_range_fixed(inputs));
            return 0;
        }"#;
        assert_eq!(run_program(&source, main, C), "0");
    }
}

#[test]
fn hardware_division_gives_the_same_integers() {
    let (data, model) = &MODELS[2];
    let (header, values) = (generate_header(model, Arithmetic::Fixed), select_values(data, model));
    assert!(header.source.contains("#ifdef __ARM_FEATURE_IDIV"));
    let [by_loop, by_division] = [C, &format!("{C} -D__ARM_FEATURE_IDIV")]
        .map(|flags| call_header(model, &header, flags, values.view()).outputs);
    assert_eq!(by_loop, by_division);
}

#[test]
fn generated_models_agree_with_predict_in_every_function() {
    for seed in 0..30 {
        let (data, model) = models::generate_model(seed);
        let mut values = select_values(&data, &model);
        let row_count = values.nrows();
        // Rows that leave the range, and that would overflow any sum that does not saturate.
        let features = model.schema().features.iter().enumerate();
        let numbers = Vec::from_iter(features.filter(|(_, feature)| !feature.is_category()));
        for extreme in [f64::NAN, 1e20, -1e20] {
            let mut row = values.row(0).to_owned();
            numbers.iter().for_each(|&(index, _)| row[index] = extreme);
            values.push_row(row.view()).unwrap();
        }
        let (expected, ranges) =
            (model.predict_values(values.view()).unwrap(), model.input_ranges().unwrap());
        let is_in_range = Vec::from_iter(
            values
                .outer_iter()
                .map(|row| row.iter().zip(ranges).all(|(&value, range)| range.contains(value))),
        );
        let deviations = match data.targets() {
            Targets::Values(targets) => targets.std_axis(Axis(0), 0.0),
            Targets::Classes(_) => ndarray::Array1::ones(1),
        };
        for arithmetic in [Arithmetic::Float, Arithmetic::Fixed] {
            let header = generate_header(&model, arithmetic);
            let results = call_header(&model, &header, C, values.view());
            assert_eq!(results.is_in_range, is_in_range, "seed {seed}, {arithmetic:?}");
            let errors = (&results.outputs - &expected.outputs).abs();
            let errors = errors.slice(ndarray::s![..row_count, ..]);
            let largest = errors.fold(0.0, |largest, error| error.max(largest));
            if let Some(fixed) = &header.fixed {
                let rms = errors.pow2().mean().unwrap().sqrt();
                let reported = fixed.distance;
                assert!(
                    rms < 3.0 * reported.rms && largest < 3.0 * reported.largest,
                    "seed {seed}: {rms}, {largest}, {reported:?}"
                );
            } else {
                assert!(
                    (&errors / &deviations).iter().all(|&error| error < FLOAT_BOUND),
                    "seed {seed}"
                );
            }
            // The class may differ only where the two classes' scores are within that difference.
            let labels =
                results.labels.iter().zip(expected.labels.iter().flatten()).take(row_count);
            for (row, (&label, &expected_label)) in labels.enumerate() {
                let get_cost = |class: usize| model.class_costs().map_or(1.0, |costs| costs[class]);
                let compute_score =
                    |class, error: f64| get_cost(class) * (expected.outputs[[row, class]] + error);
                let tolerance = largest + FLOAT_BOUND;
                assert!(
                    compute_score(label, tolerance) >= compute_score(expected_label, -tolerance),
                    "seed {seed}, row {row}"
                );
            }
        }
    }
}

#[test]
fn a_decimal_reading_converts_as_its_float_does() {
    let header = generate_header(&MODELS[7].1, Arithmetic::Fixed);
    let main = r#"int main(void) {
        printf("%d %d %d %d %d",
            net_from_decimal(NET_IN_X0, 215, 1) == net_to_fixed(NET_IN_X0, 21.5),
            net_from_decimal(NET_IN_X0, -21123456789, 9) == net_to_fixed(NET_IN_X0, -21.123456789),
            net_from_decimal(NET_IN_X6, 1700000123, 0) == net_to_fixed(NET_IN_X6, 1700000123.0),
            net_from_decimal(NET_IN_X1, INT64_MAX, 0) == INT32_MAX,
            net_from_decimal(NET_IN_X1, INT64_MIN, 0) == -INT32_MAX);
        return 0;
    }"#;
    assert_eq!(run_program(&header.source, main, C), "1 1 1 1 1");
}
