//! Running the command in a temporary directory.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A temporary directory that holds `data.csv`.
pub(crate) struct TestDirectory(pub(crate) TempDir);

pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl TestDirectory {
    pub(crate) fn new(data: &str) -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        directory.write("data.csv", data);
        directory
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// `data.csv` is also standard input.
    pub(crate) fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_neurosize"));
        command
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .stdin(fs::File::open(self.0.path().join("data.csv")).unwrap());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Run {
        let output = self.build_command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code().unwrap(), stdout, stderr }
    }

    pub(crate) fn run_ok(&self, arguments: &str) -> String {
        let run = self.run(arguments);
        assert_eq!(run.code, 0, "{arguments}: {}", run.stderr);
        run.stdout
    }

    pub(crate) fn run_json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run_ok(&format!("{arguments} --json"))).unwrap()
    }
}
