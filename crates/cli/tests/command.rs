//! The command, as a user runs it.

mod support;

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::TestDirectory;

const GLASS: &str = include_str!("../../../fixtures/uci/glass.data");
const PLANTS: &str = include_str!("../../../fixtures/tables/plants.csv");

#[test]
fn size_prints_the_table_summary_and_the_answer_on_one_screen() {
    let directory = TestDirectory::new(GLASS);
    let (text, result) =
        (directory.run_ok("size data.csv"), directory.run_json("size - --threads 1"));
    assert!(
        text.starts_with("Rows      214\nFeatures  9 ")
            && text.contains("Left out column \"column_1\"")
    );
    let (_, answer) = text.split_once(&format!("Hidden neurons: {}\n", result["hidden"])).unwrap();
    let topics = Vec::from_iter(answer.lines().map(|line| line.split(' ').next().unwrap()));
    assert_eq!(topics, ["Network", "Size", "Error", "Compared", "Columns", "Next"]);
    assert!(
        answer.contains(&format!("{} weights, and {} bytes", result["weights"], result["bytes"]))
    );
    assert!(answer.contains(&format!("{:.1}% ±", 100.0 * result["error"].as_f64().unwrap())));
    assert!(answer.contains(result["importance"][0]["column"].as_str().unwrap()));
    let lines: usize = text.lines().map(|line| 1 + line.chars().count() / 80).sum();
    assert!(lines <= 24, "{text}");

    let verbose = directory.run_ok("size data.csv --verbose");
    assert!(verbose.ends_with(answer) && verbose.contains("compared by Brier score"));
    assert!(result["estimates"].as_object().unwrap().keys().all(|method| verbose.contains(method)));
    assert_eq!(
        directory.run_json("size data.csv --method r2")["hidden"],
        result["estimates"]["r2"]
    );
}

#[test]
fn the_json_of_size_has_every_key_that_the_manual_lists() {
    let result = TestDirectory::new(PLANTS).run_json("size data.csv --measure auc");
    let (_, manual) =
        include_str!("../../../docs/choosing.md").split_once("### size --json").unwrap();
    let rows = manual.split("\n#").next().unwrap().lines().filter(|line| line.starts_with("| `"));
    let keys = Vec::from_iter(
        rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)),
    );
    for key in &keys {
        let pointer = format!("/{}", key.replace("[]", ".0").replace('.', "/"));
        assert!(result.pointer(&pointer).is_some(), "{key}");
    }
    for key in result.as_object().unwrap().keys() {
        assert!(keys.iter().any(|listed| listed.starts_with(key)), "{key} is not in the manual");
    }
    assert_eq!(result["auc"], 1.0 - result["error"].as_f64().unwrap());
}

#[test]
fn a_given_start_skips_the_papers_estimates_unless_they_are_asked_for() {
    let directory = TestDirectory::new(PLANTS);
    let has_them =
        |flags| directory.run_json(&format!("size data.csv {flags}"))["estimates"]["r2"].is_u64();
    assert_eq!(["--seed 0", "--start 3", "--start 3 --verbose"].map(has_them), [true, false, true]);
}

#[test]
fn suggested_commands_keep_the_settings_and_a_report_names_no_directory() {
    let directory = TestDirectory::new(PLANTS);
    fs::create_dir(directory.0.path().join("private")).unwrap();
    directory.write("private/my;plants.csv", PLANTS);
    let flags =
        "--missing -200,9% --shuffle --ignore soil,sown --threads 1 --report private/page.html";
    let text = directory.run_ok(&format!("size private/my;plants.csv {flags}"));
    let settings = "--shuffle --ignore soil,sown --missing=-200 --missing 9%";
    assert!(
        text.ends_with(&format!("size 'private/my;plants.csv' {settings} --save model.json\n")),
        "{text}"
    );
    let page = directory.read("private/page.html");
    assert!(
        page.contains(&format!("plants.csv&#39; {settings}</code>")) && !page.contains("private")
    );
}

#[test]
fn a_missed_maximum_error_exits_3_and_still_saves_the_model() {
    let directory = TestDirectory::new(GLASS);
    let run = directory.run("size data.csv --max-error 1% --max-hidden 8 --save model.json");
    assert!(
        run.code == 3 && run.stdout.contains("No size tried reaches the maximum error of 1.0%")
    );
    assert!(directory.read("model.json").contains("weights"));
}

#[test]
fn a_saved_model_predicts_reordered_columns_and_unseen_categories() {
    let directory = TestDirectory::new(PLANTS);
    directory.run_ok("size data.csv --all-inputs --save model.json");
    directory
        .write("new.csv", "soil;sown;leaves;height\nsand;2024-03-01;38;1400,5\nclay;;3;10,5\n");
    let run = directory.run("predict model.json new.csv");
    let firsts: Vec<&str> =
        run.stdout.lines().map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(firsts, ["prediction", "tree", "shrub"]);
    assert!(
        run.stdout.starts_with("prediction,probability_shrub,probability_tree\n")
            && run.stderr.contains("\"sand\"")
    );
}

#[test]
fn train_runs_exactly_the_epochs_asked_for() {
    let directory = TestDirectory::new(PLANTS);
    for trainer in ["backprop", "adam", "lbfgs"] {
        let result = directory.run_json(&format!(
            "train data.csv --hidden 3 --trainer {trainer} --epochs 600 --target height,leaves"
        ));
        assert_eq!((&result["epochs"], &result["task"]), (&json!(600), &json!("regression")));
    }
}

#[test]
fn markup_and_formulas_stay_text() {
    let directory = TestDirectory::new(
        &PLANTS.replace("tree", "=1+1").replace("shrub", "-1").replace("kind", "<b>x</b>"),
    );
    directory.run_ok("size data.csv --save model.json --report page.html --task classification");
    assert!(
        !directory.read("page.html").contains("<b>x")
            && directory.read("page.html").contains("&#60;b&#62;x")
    );
    let predictions = directory.run_ok("predict model.json data.csv");
    assert!(
        predictions.contains("\n'=1+1,")
            && predictions.contains("\n-1,")
            && !predictions.contains("\n=")
    );
}

#[test]
fn cluster_gives_scipys_numbering_and_nulls_where_undefined() {
    let directory = TestDirectory::new("0,0\n2,0\n1,1.5\n9,9\n");
    let result = directory.run_json("cluster data.csv --linkage single --metric manhattan --scale none --clusters 2 --report page.html");
    assert_eq!(result["merges"], json!([[0, 1, 2.0, 2], [2, 4, 2.5, 3], [3, 5, 15.5, 4]]));
    assert_eq!(
        (&result["labels"], &result["history"][2]["pseudo_f"]),
        (&json!([0, 0, 0, 1]), &Value::Null)
    );
    assert!(directory.read("page.html").contains("Dendrogram, cut into 2"));
    assert_eq!(directory.run_json("cluster data.csv")["cophenetic"].as_object().unwrap().len(), 6);

    let equal = TestDirectory::new(&"1.5,2\n".repeat(500)).run_json("cluster data.csv");
    assert_eq!(
        (&equal["cophenetic"]["ward"], &equal["suggested"]["jump"]),
        (&Value::Null, &json!(1))
    );
}

#[test]
fn bad_data_exits_1_and_bad_usage_exits_2() {
    let directory = TestDirectory::new(PLANTS);
    directory.write("stray.csv", "x,y\n1,a\n2,b\nthree,a\n4,b\n");
    directory.write("zero.csv", "x,y\n1,2\n0,0\n");
    for (arguments, code, message) in [
        ("size stray.csv", 1, "line 4, column \"x\": \"three\" is not a number"),
        ("size absent.csv", 1, "absent.csv: cannot read"),
        ("size data.csv --target hieght", 1, "did you mean \"height\""),
        ("predict data.csv data.csv", 1, "invalid neurosize model file"),
        ("cluster zero.csv --metric cosine --scale none", 1, "line 3 is all zeros"),
        ("cluster data.csv --metric gower --memory-limit 0", 1, "--memory-limit"),
        ("train data.csv --hidden 4 --target height --learning-rate 9999", 1, "diverged"),
        ("size data.csv --max-error 5", 2, "--max-error must be a fraction under 1"),
        ("size data.csv --max-hidden 0", 2, "--max-hidden must be at least 1, but is 0"),
        ("size data.csv --sample 3", 2, "--sample must be at least 10, but is 3"),
        ("size data.csv --balanced --measure auc", 2, "--balanced conflicts with --measure auc"),
        (
            "size data.csv --method fuzzy --shuffle",
            2,
            "--shuffle has no effect with --method fuzzy",
        ),
        (
            "size data.csv --measure mae",
            2,
            "--measure must be a metric for classification, but is mae",
        ),
        ("size data.csv --max-bytes 8", 1, "no network fits in --max-bytes 8"),
        ("size data.csv --target height --method r2", 2, "needs classes"),
        ("train data.csv --hidden 0", 2, "hidden must be"),
        ("cluster data.csv --clusters 61", 2, "between 1 and the 60 rows"),
    ] {
        let run = directory.run(arguments);
        assert!(
            run.code == code && run.stderr.contains(message),
            "{arguments}: {} {}",
            run.code,
            run.stderr
        );
    }
}

#[test]
fn no_input_or_existing_output_is_overwritten_by_a_failed_run() {
    let directory = TestDirectory::new(PLANTS);
    let old = r#"{"format":"neurosize-model"}"#;
    directory.write("old.json", old);
    fs::hard_link(directory.0.path().join("data.csv"), directory.0.path().join("link.csv"))
        .unwrap();
    for (arguments, message) in [
        ("size data.csv --save ./data.csv", "is the input"),
        ("size - --report link.csv", "is the input"),
        ("export old.json --onnx old.json", "is the input"),
        ("size data.csv --save new --report ./new", "two outputs"),
        ("size data.csv --save old.json --report no/page.html", "cannot write no/page.html"),
        ("size data.csv --save old.json --target nothing", "no column"),
    ] {
        let run = directory.run(arguments);
        assert!(
            run.code != 0 && run.stdout.is_empty() && run.stderr.contains(message),
            "{arguments}: {}",
            run.stderr
        );
    }
    assert_eq!(
        (directory.read("data.csv").as_str(), directory.read("old.json").as_str()),
        (PLANTS, old)
    );
    assert_eq!(directory.0.path().read_dir().unwrap().count(), 3);
}

#[test]
fn a_closed_pipe_is_no_error_and_the_model_is_still_saved() {
    let directory = TestDirectory::new(PLANTS);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = directory
        .build_command("size data.csv --save model.json")
        .stdout(writer)
        .stderr(Stdio::null())
        .status()
        .unwrap();
    assert!(status.success() && directory.read("model.json").contains("weights"));
}
