//! `net_push` computes a stream's features and predictions one sample at a time.

use ndarray::Array2;
use ndarray_rand::rand::{Rng, SeedableRng};
use neurosize_export::{Arithmetic, Exporter, FLOAT_BOUND, Mcu};
use neurosize_mlp::dataset::{Column, Dataset, Roles, Table};
use neurosize_mlp::stream::{Series, SeriesColumns, Stream};
use neurosize_mlp::{Model, TrainOptions};

use crate::host::{C, CPP, generate_header, try_program};

const ROW_COUNT: usize = 600;

/// Two noisy waves around `centre` with missing samples, a category and a target.
fn build_table(centre: f64, has_classes: bool) -> Table {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let get_phase =
        |row: usize| row as f64 * if (row / 100).is_multiple_of(2) { 0.5 } else { -0.3 };
    let mut build_wave = |name, shift: f64, missing_fraction| {
        let values = (0..ROW_COUNT).map(|row| match random.random_bool(missing_fraction) {
            true => f64::NAN,
            false => centre + (get_phase(row) + shift).sin() + random.random::<f64>(),
        });
        Column::from_numbers(name, Vec::from_iter(values))
    };
    let mut columns =
        vec![build_wave("x", 0.0, 0.0), build_wave("z", 1.5, 0.2), build_wave("y", -1.0, 0.02)];
    columns.insert(
        2,
        Column::from_text("mode", (0..ROW_COUNT).map(|row| ["a", "b", "c"][row / 7 % 3])),
    );
    if has_classes {
        columns[3] =
            Column::from_text("y", (0..ROW_COUNT).map(|row| ["left", "right"][row / 100 % 2]));
    }
    Table::new(columns).unwrap()
}

/// A model for the window of `length` rows or, without it, for three of the proposed forecasts.
fn train_models(table: &Table, length: Option<usize>) -> Vec<Model> {
    let (data, _) =
        Dataset::from_table(table, &Roles { is_stream: true, ..Roles::default() }).unwrap();
    let series =
        Series::new(&data, &SeriesColumns::default(), &[], length.is_none().then_some(2)).unwrap();
    let streams = match length {
        Some(length) => vec![series.define_window(length).unwrap()],
        None => series.propose_forecasts().unwrap().into_iter().rev().take(3).collect(),
    };
    let train = |stream: Stream| {
        let features =
            series.build_table(&stream, &series.list_labelled_positions(&stream, 1)).unwrap();
        let (model, _) =
            Model::train(&features.data, 3, &TrainOptions::default(), 0, &|_| true).unwrap();
        model.with_stream(&stream).unwrap()
    };
    streams.into_iter().map(train).collect()
}

/// Asserts that the header gives outputs for the same rows as the model, within its stated bound.
fn assert_push_agrees(model: &Model, table: &Table, arithmetic: Arithmetic, flags: &str) {
    let (header, interface) =
        (generate_header(model, arithmetic), Exporter::new(model).unwrap().get_interface());
    let [input, output] = [interface.input_type, interface.output_type]
        .map(|it| if it == "float64" { "double" } else { "float" });
    let (format, state_bytes) =
        (if input == "double" { "%lf" } else { "%f" }, header.state_bytes.unwrap());
    let main = format!(
        r#"int main(void) {{
            net_state state;
            {input} sample[NET_INPUTS];
            {output} outputs[NET_OUTPUTS];
            if (sizeof state != {state_bytes}) return 1;
            net_reset(&state);
            for (int row = 0;; row++) {{
                for (int i = 0; i < NET_INPUTS; i++) if (scanf("{format}", &sample[i]) != 1) return 0;
                if (net_push(&state, sample, outputs)) printf("%d %.17g ", row, (double)outputs[0]);
            }}
        }}"#
    );
    let schema = model.stream().unwrap().schema();
    let find_column =
        |name: &String| schema.input_names().iter().position(|it| it == name).unwrap();
    let columns = Vec::from_iter(interface.inputs.iter().map(find_column));
    let samples = schema.encode(table).unwrap().inputs.select(ndarray::Axis(1), &columns);
    let text = String::from_iter(samples.iter().map(|value| format!("{value:e} ")));
    let printed = try_program(&header.source, &main, flags, &text)
        .unwrap_or_else(|errors| panic!("{errors}\n{}", header.source));
    let numbers =
        Vec::from_iter(printed.split_whitespace().map(|number| number.parse::<f64>().unwrap()));
    let pushed = Array2::from_shape_vec((numbers.len() / 2, 2), numbers).unwrap();

    let rows = model.read_table(table).unwrap();
    let mut expected = model.predict_values(rows.values.view()).unwrap().outputs;
    rows.offsets.add_to(expected.view_mut(), 0);
    assert_eq!(pushed.column(0).mapv(|row| row as usize).to_vec(), rows.rows);
    let largest =
        (&pushed.column(1) - &expected.column(0)).abs().into_iter().max_by(f64::total_cmp).unwrap();
    let deviation = model.encoder().targets().map_or(1.0, |scaler| scaler.scales()[0]);
    let bound = header.fixed.map_or(FLOAT_BOUND * deviation, |fixed| 3.0 * fixed.distance.largest);
    assert!(largest <= bound, "{largest} is over {bound}:\n{}", header.source);
}

#[test]
fn pushed_samples_give_the_predictions_of_the_model() {
    for (centre, has_classes, length, flags) in [
        (0.0, true, Some(16), C),
        (1e7, false, Some(5), C),
        (5.0, false, Some(50), *CPP),
        (5.0, false, None, C),
        (1e7, false, None, *CPP),
        (0.0, true, None, C),
    ] {
        let table = build_table(centre, has_classes);
        for model in train_models(&table, length) {
            assert_push_agrees(&model, &table, Arithmetic::Float, flags);
            assert_push_agrees(&model, &table, Arithmetic::Fixed, flags);
        }
    }
}

#[test]
fn extreme_integer_samples_cause_no_overflow() {
    let main = "int main(void) {
        net_state state;
        int32_t sample[NET_INPUTS], outputs[NET_OUTPUTS];
        int count = 0;
        net_reset(&state);
        for (int row = 0; row < 400; row++) {
            for (int i = 0; i < NET_INPUTS; i++) {
                sample[i] = row < 3 ? NET_GAP : (row + i) / (1 + row / 100) % 2 ? INT32_MAX : -INT32_MAX;
            }
            count += net_push_fixed(&state, sample, outputs);
        }
        return count == 0;
    }";
    for length in [Some(2), Some(16), None] {
        for model in train_models(&build_table(5.0, false), length) {
            assert_eq!(
                try_program(&generate_header(&model, Arithmetic::Fixed).source, main, C, ""),
                Ok(String::new())
            );
        }
    }
}

#[test]
fn an_export_that_cannot_hold_the_features_is_refused() {
    let model = train_models(&build_table(0.0, true), Some(16)).remove(0);
    let message = Exporter::new(&model).unwrap().generate_onnx().unwrap_err().to_string();
    assert!(message.contains("features of a window or a horizon"), "{message}");

    let long =
        Model::from_json(model.to_json().replace(r#""window":16"#, r#""window":5000"#)).unwrap();
    let error =
        Exporter::new(&long).unwrap().generate_c_header("net", Arithmetic::Float, Mcu::default());
    assert!(error.unwrap_err().to_string().contains("at most 4096 rows"));
    for (old, new) in [(r#""window":16"#, r#""window":0"#), (r#""channel":1"#, r#""channel":9"#)] {
        assert!(Model::from_json(model.to_json().replace(old, new)).is_err(), "{new}");
    }
}
