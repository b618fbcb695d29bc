//! The papers' tables and figures, recomputed through the public crates.

mod bastian;
mod cophenetic;
mod figures;
mod fixtures;
mod study;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use self::fixtures::Fixtures;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The jobs to run [default: all]
    jobs: Vec<Job>,
    /// Read the data and the printed tables from another directory
    #[arg(long, value_name = "DIRECTORY")]
    fixtures: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Job {
    /// Silvestre's Tables 1 and 3, and the hidden sizes
    Cophenetic,
    /// Silvestre's Tables 2 and 4: 800 training runs
    Study,
    /// XOR, and Silvestre's Figures 1 and 2 in target/reproduce
    Figures,
    /// Bastian's Tables 2 to 4
    Bastian,
}

/// What did not agree.
#[derive(Default)]
struct Failures(Vec<String>);

impl Failures {
    fn check(&mut self, condition: bool, failure: impl FnOnce() -> String) {
        self.0.extend((!condition).then(failure));
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let fixtures =
        Fixtures(args.fixtures.clone().unwrap_or_else(|| crate::root().join("fixtures")));
    let mut failures = Failures::default();
    for job in if args.jobs.is_empty() { Job::value_variants() } else { &args.jobs } {
        let start = Instant::now();
        match job {
            Job::Cophenetic => cophenetic::run(&fixtures, &mut failures),
            Job::Study => study::run(&fixtures, &mut failures),
            Job::Figures => figures::run(&fixtures, &mut failures),
            Job::Bastian => bastian::run(&fixtures, &mut failures),
        }?;
        println!("\n{job:?} took {:.2} s.", start.elapsed().as_secs_f64());
    }
    ensure!(failures.0.is_empty(), "not reproduced:\n  {}", failures.0.join("\n  "));
    println!("\nAll checks passed.");
    Ok(())
}
