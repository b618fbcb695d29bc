//! Runs the commands of docs/tutorial.md as they are written, and checks what it says of them.
#![cfg(unix)]

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

const TUTORIAL: &str = include_str!("../../../docs/tutorial.md");

/// A printed number may differ from the quoted one by this fraction, as the tutorial says.
const NUMBER_TOLERANCE: f64 = 0.25;

/// One job of the tutorial, carried out in a copy of its directory.
struct Job {
    directory: TempDir,
    /// Each command, and what it printed.
    steps: Vec<(&'static str, String)>,
}

impl Job {
    /// Runs the job's `sh` blocks and saves its `c` block. Each line of a `text` block must
    /// [match](matches_quote) a line of the last output.
    fn run_section(number: usize) -> Self {
        let mut job = Self { directory: tempfile::tempdir().unwrap(), steps: Vec::new() };
        let tables = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/tutorial");
        for table in tables.read_dir().unwrap().map(Result::unwrap) {
            fs::copy(table.path(), job.directory.path().join(table.file_name())).unwrap();
        }
        let section = TUTORIAL.split("\n## ").nth(number).unwrap();
        for block in section.split("```").skip(1).step_by(2) {
            match block.split_once('\n').unwrap() {
                ("sh", lines) => {
                    lines.lines().for_each(|line| job.steps.push((line, job.run(line))))
                }
                ("c", source) => fs::write(job.directory.path().join("main.c"), source).unwrap(),
                ("text", quoted) => {
                    let (_, printed) = job.steps.last().unwrap();
                    // An indented line continues the one before it.
                    for quote in quoted.replace("\n ", " ").lines() {
                        assert!(
                            printed.lines().any(|line| matches_quote(line, quote)),
                            "{quote}\n{printed}"
                        );
                    }
                }
                (language, _) => panic!("a block of {language:?} is not checked"),
            }
        }
        job
    }

    fn run(&self, line: &str) -> String {
        let built = Path::new(env!("CARGO_BIN_EXE_neurosize")).parent().unwrap();
        let path = format!("{}:{}", built.display(), env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).env("PATH", path).current_dir(&self.directory);
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The first step whose command holds `words`.
    fn find_step(&self, words: &str) -> &(&str, String) {
        self.steps.iter().find(|(line, _)| line.contains(words)).expect(words)
    }

    /// That step's result as JSON.
    fn run_json(&self, words: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{} --json", self.find_step(words).0))).unwrap()
    }
}

/// Whether `line` has the words of `quote`, with each number within the tolerance.
fn matches_quote(line: &str, quote: &str) -> bool {
    let parse_number =
        |word: &str| word.trim_matches(['(', ')', '%', ',', '.', ';', ':']).parse::<f64>();
    let is_same =
        |(word, expected): (&str, &str)| match (parse_number(word), parse_number(expected)) {
            (Ok(number), Ok(expected)) => {
                (number - expected).abs() <= NUMBER_TOLERANCE * expected.abs()
            }
            _ => word == expected,
        };
    let [words, expected] = [line, quote].map(str::split_whitespace);
    words.clone().count() == expected.clone().count() && words.zip(expected).all(is_same)
}

fn get_number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_few_neurons_classify_the_welds_where_a_linear_model_cannot() {
    let job = Job::run_section(1);
    let result = job.run_json("size");
    assert!(get_number(&result["hidden"]) <= 6.0 && get_number(&result["error"]) < 0.1, "{result}");
    let error_of = |baseline: &str| get_number(&result["verification"][baseline]["error"]);
    assert!(error_of("linear") > 0.9 * error_of("constant"));
    assert!(job.find_step("size").1.contains("Not used: humidity, shift."));

    let read = |name| fs::read_to_string(job.directory.path().join(name)).unwrap();
    assert!(read("predictions.csv").starts_with("weld_id,prediction,probability_faulty,"));
    assert!(read("welds.html").contains("Confusion matrix"));
}

#[test]
fn the_fan_header_fits_its_budget_and_classifies_new_fans_sample_by_sample() {
    let job = Job::run_section(2);
    let (result, header) = (job.run_json("--window"), job.run_json("export"));
    assert_eq!(result["resampling"]["column"], "fan_id");
    let new = job.run_json("evaluate");
    let excess = get_number(&new["error"]) - get_number(&result["error"]);
    assert!(
        excess < 2.0 * get_number(&new["std_error"]) && get_number(&new["error"]) < 0.15,
        "{new}"
    );
    let budget =
        job.find_step("--window").0.split(' ').skip_while(|word| *word != "--max-bytes").nth(1);
    assert!(get_number(&header["flash_bytes"]) <= budget.unwrap().parse().unwrap());
}

#[test]
fn the_surrogate_keeps_its_accuracy_on_new_runs_and_four_neurons_miss_the_limit() {
    let job = Job::run_section(3);
    assert!(job.find_step("size").1.contains("By target"));
    let new = job.run_json("evaluate");
    assert!(new["is_relative"] == true && get_number(&new["error"]) <= 0.02, "{new}");
    assert!((0.84..0.98).contains(&get_number(&new["coverage"])), "{new}");
    let mut designs = csv::Reader::from_reader(job.find_step("--gradient").1.as_bytes());
    let designs: Vec<HashMap<String, String>> = designs.deserialize().map(Result::unwrap).collect();
    let parse_cell = |row: usize, column: &str| designs[row][column].parse::<f64>().unwrap();
    let get_width = |row| parse_cell(row, "upper_distance") - parse_cell(row, "lower_distance");
    assert!((parse_cell(0, "prediction_distance") - 31.0).abs() < 1.0 && get_width(0) < 2.0);
    assert!((parse_cell(0, "gradient_distance_speed") - 2.5).abs() < 0.3 && get_width(1) > 20.0);
    assert_eq!([&designs[0]["out_of_range"], &designs[1]["out_of_range"]], ["", "speed"]);
    let (_, missed) = job.find_step("--max-hidden");
    assert!(missed.contains("the closest had") && missed.ends_with("exit 3\n"), "{missed}");
}
