//! `reproduce` passes on the fixtures, and fails when one is altered.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Runs a job on a copy of the fixtures with one edit. Returns its error message, if it failed.
fn reproduce(job: &str, [file, from, to]: [&str; 3]) -> Option<String> {
    let (original, copy) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures"), tempfile::tempdir().unwrap());
    for directory in ["papers", "uci"] {
        fs::create_dir(copy.path().join(directory)).unwrap();
        for entry in original.join(directory).read_dir().unwrap().map(Result::unwrap) {
            let text = fs::read_to_string(entry.path()).unwrap();
            let text = if entry.file_name() == file { text.replacen(from, to, 1) } else { text };
            fs::write(copy.path().join(directory).join(entry.file_name()), text).unwrap();
        }
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output =
        command.args(["reproduce", job, "--fixtures", "."]).current_dir(&copy).output().unwrap();
    (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_unaltered_tables_pass() {
    assert_eq!(reproduce("cophenetic", ["", "", ""]), None);
}

#[test]
fn each_kind_of_alteration_fails_with_its_location() {
    for (job, edit, expected) in [
        ("cophenetic", ["silvestre-table-1.csv", "0.8683", "0.8686"], "Glass, class 1, complete"),
        (
            "cophenetic",
            ["silvestre-table-3.csv", "0.6205", "0.9205"],
            "Ecoli, class 1: average wins",
        ),
        (
            "cophenetic",
            ["silvestre-discrepancies.csv", "0.4902", "0.4906"],
            "Ecoli, class 2, complete",
        ),
        ("cophenetic", ["silvestre-table-4.csv", "37,70", "37,71"], "Ecoli's R² size"),
        ("bastian", ["bastian-results.csv", "5,4,7,7", "5,4,7,2"], "power 5"),
    ] {
        let message = reproduce(job, edit).unwrap_or_default();
        assert!(message.contains(expected), "{edit:?}: {message}");
    }
}
