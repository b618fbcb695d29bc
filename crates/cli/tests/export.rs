//! `neurosize export`. The library's tests compile and run what it writes.

#[allow(dead_code, reason = "other tests use the rest")]
mod support;

use serde_json::json;

use crate::support::TestDirectory;

#[test]
fn export_describes_the_header_that_it_writes() {
    let rows = (0..60).map(|row| format!("{},{}\n", 1_700_000_000 + row * row % 47, row % 47));
    let directory = TestDirectory::new(&format!("time,y\n{}", String::from_iter(rows)));
    directory.run_ok("train data.csv --task regression --hidden 2 --save model.json");

    let summary = directory.run_json("export model.json --c pump.h");
    assert_eq!((&summary["inputs"], &summary["outputs"]), (&json!(["time"]), &json!(["y"])));
    assert_eq!(summary["input_type"], "float64");
    let header = directory.read("pump.h");
    assert!(header.contains("pump_predict(const double inputs[PUMP_INPUTS], float outputs"));
    assert!(header.contains(&format!("at most {} bytes of flash", summary["flash_bytes"])));

    assert!(
        directory.run_ok("export model.json --c pump.h --fixed").contains("from the float model")
    );
    assert!(directory.read("pump.h").contains("pump_predict_fixed"));
}

#[test]
fn export_gives_the_footprint_on_a_chip_and_checks_given_rows() {
    let rows =
        (0..90).map(|row| format!("{},{},{}\n", row % 17, row % 7, ["a", "b", "c"][row % 17 / 6]));
    let directory = TestDirectory::new(&format!("x,z,y\n{}", String::from_iter(rows)));
    directory.run_ok("train data.csv --hidden 3 --save model.json");

    let get_flash = |flags: &str| {
        directory.run_json(&format!("export model.json --c net.h {flags}"))["flash_bytes"]
            .as_u64()
            .unwrap()
    };
    let [hardware_float, software_float, integers] =
        ["--mcu cortex-m4f", "--mcu cortex-m0plus", "--mcu cortex-m0plus --fixed"].map(get_flash);
    assert!(integers < hardware_float && hardware_float + 2_000 < software_float);

    let summary =
        directory.run_json("export model.json --c net.h --fixed --mcu atmega328p --check data.csv");
    assert_eq!(
        (&summary["mcu"], &summary["function"]),
        (&json!("atmega328p"), &json!("net_classify_fixed"))
    );
    assert_eq!(summary["fixed"]["distance"]["row_count"], 90);
    assert!(
        summary["instruction_count"].as_u64()
            < summary["probabilities"]["instruction_count"].as_u64()
    );
    assert!(directory.read("net.h").contains("On an ATmega328P"));
}

#[test]
fn size_counts_the_header_that_export_writes_for_the_chip() {
    let rows = (0..200).map(|row| {
        let (a, b) = (f64::from(row).sin(), f64::from(3 * row).cos());
        format!("{a},{b},{}\n", (3.0 * a).sin() * b + 0.1 * f64::from(row * row).sin())
    });
    let directory = TestDirectory::new(&format!("a,b,y\n{}", String::from_iter(rows)));
    for (flags, mcu) in [("--fixed", "cortex-m4f"), ("--mcu atmega328p", "atmega328p")] {
        let size = |budget: &str| {
            let command = format!("size data.csv --shuffle --save model.json {flags}{budget}");
            directory.run_json(&command)["bytes"].as_u64().unwrap()
        };
        let budget = size("") - 10;
        let bytes = size(&format!(" --max-bytes {budget}"));
        assert!(bytes <= budget);
        let summary =
            directory.run_json(&format!("export model.json --c net.h --fixed --mcu {mcu}"));
        assert_eq!(summary["flash_bytes"], bytes);
    }
}
