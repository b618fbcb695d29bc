//! Saved models are validated, and every later release reads them.

use std::path::{Path, PathBuf};

use neurosize_mlp::dataset::read;
use neurosize_mlp::{Error, FORMAT_VERSION, Link, Model};

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)
}

#[test]
fn a_model_of_every_format_version_predicts_what_it_did() {
    let plants =
        read(std::fs::read(get_fixture_path("tables/plants.csv")).unwrap(), &Default::default())
            .unwrap();
    for name in (1..=FORMAT_VERSION).flat_map(|version| {
        ["classification", "regression"].map(|task| format!("models/v{version}-{task}"))
    }) {
        let model = Model::load(get_fixture_path(&format!("{name}.json"))).unwrap();
        let prediction =
            model.predict(model.schema().encode(&plants).unwrap().inputs.view()).unwrap();
        let recorded = std::fs::read_to_string(get_fixture_path(&format!("{name}.csv"))).unwrap();
        for (row, line) in recorded.lines().skip(1).enumerate() {
            let mut cells = line.split(',');
            if let Some(labels) = &prediction.labels {
                assert_eq!(model.schema().target.outputs()[labels[row]], cells.next().unwrap());
            }
            for (actual, cell) in prediction.outputs.row(row).iter().zip(cells) {
                assert!(
                    (actual - cell.parse::<f64>().unwrap()).abs() < 1e-5 * actual.abs().max(1.0),
                    "{name}, row {row}"
                );
            }
        }
        assert_eq!(Model::from_json(model.to_json()).unwrap(), model);
    }
}

#[test]
fn a_damaged_or_newer_file_is_refused() {
    let json = std::fs::read_to_string(get_fixture_path("models/v1-classification.json")).unwrap();
    assert!(matches!(
        Model::from_json(r#"{"format": "neurosize-model", "version": 99}"#),
        Err(Error::Newer { version: 99 })
    ));
    for damaged in [
        json[..json.len() / 2].into(),
        json.replace("neurosize-model", "other"),
        json.replace("\"output_biases\":[", "\"output_biases\":[1,"),
        json.replacen("\"input_weights\":[", "\"input_weights\":[1,", 1),
        json.replace("\"means\":[", "\"means\":[1,"),
        json.replace("\"scales\":[", "\"scales\":[-"),
        json.replace("softmax", "linear"),
        json.replace("\"clay\",", ""),
    ] {
        assert!(matches!(Model::from_json(&damaged), Err(Error::Damaged { .. })), "{damaged}");
    }
}

#[test]
fn format_2_keeps_its_sentinel_and_its_exponential_output() {
    for name in ["v2-sentinel", "v2-exponential"] {
        let model = Model::load(get_fixture_path(&format!("models/{name}.json"))).unwrap();
        let is_exponential = model.encoder().links() == [Link::Log];
        let has_sentinel = model.encoder().columns()[0].sentinel == Some(-9999.0);
        assert_eq!(
            (has_sentinel, is_exponential),
            (name == "v2-sentinel", name == "v2-exponential")
        );
        let recorded =
            std::fs::read_to_string(get_fixture_path(&format!("models/{name}.csv"))).unwrap();
        for line in recorded.lines().skip(1) {
            let (value, expected) = line.split_once(',').unwrap();
            let row = ndarray::array![[value.parse().unwrap_or(f64::NAN)]];
            let (actual, expected) = (
                model.predict(row.view()).unwrap().outputs[[0, 0]],
                expected.parse::<f64>().unwrap(),
            );
            assert!(
                (actual - expected).abs() < 1e-6 * expected.abs().max(1.0),
                "{name}: {actual} for {line}"
            );
        }
        assert_eq!(Model::from_json(model.to_json()).unwrap(), model);
    }
}

#[test]
fn invalid_or_overflowing_constants_are_refused() {
    let json = std::fs::read_to_string(get_fixture_path("models/v3-regression.json")).unwrap();
    let saved: serde_json::Value = serde_json::from_str(&json).unwrap();
    for (pointer, value, reason) in [
        ("/target_scaling/scales/0", 1e308, "overflow"),
        ("/target_scaling/means/0", -1e308, "overflow"),
        ("/columns/0/scale", 1e308, "overflow"),
        ("/inputs/0/factor", 1e38, "overflow"),
        ("/layers/0/weights/0/0", 3e38, "overflow"),
        ("/target_transforms/0/gain", -1.0, "target_transforms"),
        ("/columns/1/logarithm/knee", 0.0, "valid logarithm"),
    ] {
        let mut edited = saved.clone();
        *edited.pointer_mut(pointer).expect(pointer) = value.into();
        let message = Model::from_json(edited.to_string()).unwrap_err().to_string();
        assert!(message.contains(reason), "{pointer}: {message}");
    }
}
