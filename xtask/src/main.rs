//! `cargo xtask`: the project's own jobs.

mod bench;
mod ci;
mod release;
mod reproduce;
mod shell;

use std::path::Path;

use clap::Parser;

/// The command's allocator, so that the libraries and kodama are timed with it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Recompute the papers' tables and figures, and fail where they disagree
    Reproduce(reproduce::Args),
    /// Time neurosize beside its peers (Debian or Ubuntu, with Python 3.11 or later)
    Bench(bench::Args),
    /// Run the linters, reproduce, and the Python package's tests
    Ci,
    /// Package the last commit, install it in each way, and run it outside the checkout
    Release,
    /// Serve one timing for the benchmark
    #[command(hide = true)]
    Measure { request: String },
}

/// The workspace root.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the checkout")
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Reproduce(args) => reproduce::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Ci => ci::run(),
        Task::Release => release::run(),
        Task::Measure { request } => bench::measure(&request),
    }
}
