//! Installs the peers under `target/bench`, and hands over to the scripts in `xtask/bench`.

#[cfg(target_os = "linux")]
mod worker;

use std::path::PathBuf;

use anyhow::Result;

#[cfg(target_os = "linux")]
pub(crate) use self::worker::measure;
use crate::shell::{self, PythonEnvironment};

#[cfg(not(target_os = "linux"))]
pub(crate) fn measure(_: &str) -> Result<()> {
    anyhow::bail!("the benchmark reads memory use from /proc, so it needs Linux")
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The jobs to run, as xtask/bench/main.py lists them [default: all, which takes about an hour]
    jobs: Vec<String>,
    /// Run a few small cases of each job, in under five minutes for all
    #[arg(long)]
    quick: bool,
    /// More tables for the boosting job: NAME.csv.gz files whose last column is `target`, and an
    /// index.csv with each one's name and task
    #[arg(long, value_name = "DIRECTORY")]
    tables: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let work = crate::root().join("target/bench");
    let environment = PythonEnvironment::new(&work.join("python"))?;
    environment.install_wheel("xtask/bench/requirements.txt")?;
    let mut driver = environment.build_python_command("xtask/bench/main.py");
    driver
        .env("BENCH_WORK", work)
        .env("BENCH_QUICK", args.quick.to_string())
        .env("BENCH_XTASK", std::env::current_exe()?)
        .env("BENCH_CLI", shell::build_cli()?);
    if let Some(directory) = &args.tables {
        driver.env("BENCH_TABLES", directory.canonicalize()?);
    }
    shell::run_command(driver.env("PYTHONWARNINGS", "ignore").args(&args.jobs))
}
