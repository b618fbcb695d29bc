//! Intervals, range checks, costs and gradients, from `size` to `predict` and `evaluate`.

mod support;

use std::ops::Range;

use serde_json::Value;

use crate::support::TestDirectory;

/// A reproducible uniform number from 0 to 1 for each row and column.
fn draw_uniform(row: u64, column: u64) -> f64 {
    let mix = |bits: u64| (bits ^ (bits >> 31)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(mix(8 * row + column + 1))) >> 11) as f64 / (1u64 << 53) as f64
}

fn build_csv(
    header: &str,
    rows: Range<u64>,
    format_row: impl Fn(u64, [f64; 4]) -> String,
) -> String {
    let lines =
        rows.map(|row| format_row(row, [0, 1, 2, 3].map(|column| draw_uniform(row, column))));
    format!("{header}\n{}\n", Vec::from_iter(lines).join("\n"))
}

/// `noisy` is 10a with noise that grows with b. `clipped` is 0 in a third of the rows.
fn build_regression(rows: Range<u64>) -> String {
    build_csv("a,b,noisy,clipped", rows, |_, [a, b, first, second]| {
        let noisy = 10.0 * a + (0.2 + 3.0 * b) * (first + second - 1.0);
        format!("{a},{},{noisy},{}", 100.0 * b, (9.0 * b + second - 3.5).max(0.0))
    })
}

/// About 6% are `yes`, and no row has a probability above 0.25.
fn build_rare_class(rows: Range<u64>) -> String {
    build_csv("a,b,churn", rows, |_, [a, b, chance, _]| {
        format!("{a},{b},{}", if chance < 0.24 * a.powi(3) { "yes" } else { "no" })
    })
}

fn read_column(csv: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let index = reader.headers().unwrap().iter().position(|cell| cell == name).expect(name);
    reader.records().map(|record| record.unwrap()[index].into()).collect()
}

fn read_numbers(csv: &str, name: &str) -> Vec<f64> {
    read_column(csv, name).iter().map(|cell| cell.parse().unwrap()).collect()
}

fn get_number(json: &Value, pointer: &str) -> f64 {
    json.pointer(pointer).and_then(Value::as_f64).expect(pointer)
}

#[test]
fn intervals_cover_new_rows_follow_the_noise_and_respect_the_bound() {
    let directory = TestDirectory::new(&build_regression(0..1_000));
    directory.write("new.csv", &build_regression(1_000..4_000));
    let sizing = directory
        .run_json("size data.csv --target noisy,clipped --save model.json --report page.html");
    assert!(directory.read("page.html").contains("90% prediction intervals: noisy"));
    for importance in sizing["importance"].as_array().unwrap() {
        let target = usize::from(importance["column"] == "b");
        assert!(get_number(importance, &format!("/by_target/{target}")) > 0.9, "{importance}");
    }

    let (output, new) =
        (directory.run_ok("predict model.json new.csv --interval 0.9"), directory.read("new.csv"));
    let header =
        "prediction_noisy,prediction_clipped,lower_noisy,upper_noisy,lower_clipped,upper_clipped";
    assert_eq!(output.lines().next(), Some(header));
    assert!(read_numbers(&output, "lower_clipped").iter().all(|&lower| lower >= 0.0));
    let [prediction, lower, upper] =
        ["prediction_noisy", "lower_noisy", "upper_noisy"].map(|name| read_numbers(&output, name));
    let [actual, b] = ["noisy", "b"].map(|name| read_numbers(&new, name));
    assert!((0..3_000).all(|row| lower[row] < prediction[row] && prediction[row] < upper[row]));
    let summarise = |b_range: Range<f64>| {
        let rows = Vec::from_iter((0..3_000).filter(|&row| b_range.contains(&b[row])));
        let covered = rows.iter().filter(|&&row| (lower[row]..=upper[row]).contains(&actual[row]));
        let width: f64 = rows.iter().map(|&row| upper[row] - lower[row]).sum();
        (covered.count() as f64 / rows.len() as f64, width / rows.len() as f64)
    };
    let [all, quiet, noisy] = [0.0..100.0, 0.0..25.0, 75.0..100.0].map(summarise);
    assert!(
        (0.87..0.93).contains(&all.0) && quiet.0 > 0.8 && noisy.0 > 0.8,
        "{all:?} {quiet:?} {noisy:?}"
    );
    assert!(noisy.1 > 2.5 * quiet.1, "{quiet:?} {noisy:?}");

    let evaluation = directory.run_json("evaluate model.json new.csv --interval 0.9");
    assert!((get_number(&evaluation, "/outputs/0/coverage") - all.0).abs() < 1e-9);
    assert!((get_number(&evaluation, "/outputs/0/mean_width") - all.1).abs() < 1e-9);
    let half = directory.run_json("evaluate model.json new.csv --interval 0.5");
    assert!((get_number(&half, "/outputs/0/coverage") - 0.5).abs() < 0.06, "{half}");
    for coverage in ["0", "1", "90", "-0.9", "NaN", "0.9999"] {
        let run = directory.run(&format!("predict model.json new.csv --interval {coverage}"));
        assert!(
            run.code == 2 && run.stdout.is_empty() && run.stderr.contains(coverage),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn rows_outside_the_range_are_named_and_gradients_are_in_the_table_units() {
    let format_row = |_, [a, b, ..]: [f64; 4]| format!("{a},{},{}", 100.0 * b, 3.0 * a - 2.0 * b);
    let directory = TestDirectory::new(&build_csv("a,=b,y", 0..300, format_row));
    directory.run_ok("size data.csv --save model.json");
    let training = directory.run("predict model.json data.csv");
    assert!(
        training.stderr.is_empty() && training.stdout.starts_with("prediction\n"),
        "{}",
        training.stderr
    );

    directory.write("new.csv", "a,=b\n0.5,50\n0.5,6000\n,50\n-9,6000\n");
    let run = directory.run("predict model.json new.csv --check-range --gradient --interval 0.9");
    assert!(
        run.stderr.contains(r#""=b" is outside the training range in 2 of 4 rows"#),
        "{}",
        run.stderr
    );
    assert_eq!(read_column(&run.stdout, "out_of_range"), ["", "'=b", "a", "a;'=b"]);
    let [by_a, by_b] = ["gradient_a", "gradient_=b"].map(|name| read_column(&run.stdout, name));
    let [slope_a, slope_b] = [&by_a[0], &by_b[0]].map(|cell| cell.parse::<f64>().unwrap());
    assert!((slope_a - 3.0).abs() < 0.06 && (slope_b + 0.02).abs() < 4e-4 && by_a[2].is_empty());
    let [lower, upper] = ["lower", "upper"].map(|name| read_numbers(&run.stdout, name));
    assert!(upper[1] - lower[1] > 10.0 * (upper[0] - lower[0]));

    directory.write(
        "shifted.csv",
        &build_csv("a,=b,y", 0..300, |_, [a, b, ..]| format!("{},{},0", 0.5 + a / 4.0, 100.0 * b)),
    );
    let run = directory.run("evaluate model.json shifted.csv");
    assert!(
        run.stderr.contains(r#""a" has shifted"#) && !run.stderr.contains("=b"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_cost_changes_the_decisions_and_keeps_the_probabilities_calibrated() {
    let directory = TestDirectory::new(&build_rare_class(0..2_000));
    directory.write("new.csv", &build_rare_class(2_000..8_000));
    let plain = directory.run("size data.csv --save plain.json");
    assert!(
        plain.stderr.contains("never predicted") && plain.stderr.contains("--cost yes="),
        "{}",
        plain.stderr
    );

    let sizing =
        directory.run_json("size data.csv --cost yes=15 --save model.json --report page.html");
    assert_eq!(sizing["verification"]["measure"], "cost");
    assert!(!sizing["notes"].to_string().contains("never predicted"));
    assert!(
        ["recall", "precision", "per row"]
            .iter()
            .all(|word| directory.read("page.html").contains(word))
    );
    let output = directory.run_ok("predict model.json new.csv");
    let (predicted, actual) =
        (read_column(&output, "prediction"), read_column(&directory.read("new.csv"), "churn"));
    let probabilities = read_numbers(&output, "probability_yes");
    assert!(
        predicted.iter().zip(&probabilities).all(|(class, p)| (class == "yes") == (16.0 * p > 1.0))
    );
    assert!((probabilities.iter().sum::<f64>() / 6_000.0 - 0.06).abs() < 0.015);

    let count = |pair: (&str, &str)| {
        actual.iter().zip(&predicted).filter(|(a, b)| (a.as_str(), b.as_str()) == pair).count()
            as f64
    };
    let [hits, misses, alarms] = [("yes", "yes"), ("yes", "no"), ("no", "yes")].map(count);
    let (evaluation, cost) =
        (directory.run_json("evaluate model.json new.csv"), (15.0 * misses + alarms) / 6_000.0);
    for (pointer, expected) in [
        ("/error", cost),
        ("/cost", cost),
        ("/classes/1/recall", hits / (hits + misses)),
        ("/classes/1/precision", hits / (hits + alarms)),
    ] {
        assert!(
            (get_number(&evaluation, pointer) - expected).abs() < 1e-9,
            "{pointer}: {evaluation}"
        );
    }
    assert!(cost < 0.7 * get_number(&evaluation, "/constant/error"), "{evaluation}");
    let balanced = directory.run_json("evaluate model.json new.csv --measure balanced-error");
    assert!((get_number(&balanced, "/classes/1/precision") - hits / (hits + alarms)).abs() < 1e-9);
}

#[test]
fn invalid_costs_are_usage_errors() {
    let directory = TestDirectory::new(&build_rare_class(0..200));
    for (flags, expected) in [
        ("--cost maybe=2", "\"maybe\""),
        ("--cost yes", "CLASS=N"),
        ("--cost yes=high", "high"),
        ("--cost yes=0", "but is 0"),
        ("--cost yes=NaN", "but is NaN"),
        ("--cost yes=2 --cost yes=3", "two different costs"),
        ("--cost yes=2 --balanced", "balancing"),
        ("--cost yes=2 --max-error 5%", "percentage"),
        ("--cost yes=2 --target a", "regression"),
    ] {
        let run = directory.run(&format!("size data.csv {flags}"));
        assert!(run.code == 2 && run.stderr.contains(expected), "{flags}: {}", run.stderr);
    }
}

#[test]
fn evaluate_uses_the_given_group_column_or_the_one_of_the_model() {
    let format_row = |row, [a, noise, ..]: [f64; 4]| {
        let target = if row == 0 {
            String::new()
        } else {
            (a + 0.1 * noise + draw_uniform(row % 4, 7)).to_string()
        };
        format!("{},{},{a},{target}", row % 4, row % 10)
    };
    let directory = TestDirectory::new(&build_csv("rig,shelf,a,y", 0..400, format_row));
    directory.run_ok("size data.csv --group rig --ignore shelf --save model.json");
    let (own, given) = (
        directory.run_json("evaluate model.json data.csv"),
        directory.run_json("evaluate model.json data.csv --group shelf"),
    );
    assert!(own["group"] == "rig" && own["units"] == 4 && given["units"] == 10, "{own} {given}");
    directory.write("bare.csv", &directory.read("data.csv").replacen("rig", "other", 1));
    assert!(directory.run_json("evaluate model.json bare.csv")["group"].is_null());
    let run = directory.run("evaluate model.json data.csv --group absent");
    assert!(run.code != 0 && run.stderr.contains("absent"), "{}", run.stderr);
}

#[test]
fn an_older_model_has_gradients_and_must_be_sized_again_for_intervals_and_ranges() {
    let directory = TestDirectory::new(include_str!("../../../fixtures/tables/plants.csv"));
    directory.write("old.json", include_str!("../../../fixtures/models/v2-regression.json"));
    directory
        .write("classes.json", include_str!("../../../fixtures/models/v2-classification.json"));
    assert!(
        directory
            .run_ok("predict classes.json data.csv --gradient")
            .contains(",gradient_tree_height,")
    );
    for command in ["predict --interval 0.9", "predict --check-range", "evaluate --interval 0.9"] {
        let run = directory.run(&format!("{command} old.json data.csv"));
        assert!(
            run.code == 1 && run.stdout.is_empty() && run.stderr.contains("size it again"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn damaged_intervals_ranges_and_costs_are_refused() {
    let directory = TestDirectory::new(&build_regression(0..100));
    directory.run_ok("size data.csv --target noisy --ignore clipped --save model.json");
    let saved: Value = serde_json::from_str(&directory.read("model.json")).unwrap();
    let mut with_costs = saved.clone();
    with_costs["class_costs"] = serde_json::json!([1.0]);
    let edit = |(pointer, value): (&str, Value)| {
        let mut edited = saved.clone();
        *edited.pointer_mut(pointer).expect(pointer) = value;
        edited
    };
    let empty = || Value::Array(Vec::new());
    let edits = [
        ("/intervals", empty()),
        ("/intervals/0/quantiles", empty()),
        ("/intervals/0/terms/0/knots", empty()),
        ("/intervals/0/terms/0/feature", 99.into()),
        ("/input_ranges", empty()),
        ("/input_ranges/0/limits/0", 1e9.into()),
    ];
    for damaged in edits.map(edit).into_iter().chain([with_costs]) {
        directory.write("damaged.json", &damaged.to_string());
        let run = directory.run("predict damaged.json data.csv --interval 0.9");
        assert!(
            run.code == 1 && run.stderr.contains("invalid neurosize model file"),
            "{}",
            run.stderr
        );
    }
}
