//! The `neurosize` command.

mod commands;
mod failure;
mod input;
mod output;
mod print;
mod progress;
mod spelling;

use std::num::NonZeroU16;
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{cluster, evaluate, export, predict, size, train};
use crate::spelling::FlagSpelling;

/// It requests huge pages. With small ones, page faults take as long as parsing a large file.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How many hidden neurons does this data need?
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "\
How large must the network be?   neurosize size data.csv --target price --save model.json
Can I show the evidence?         neurosize size data.csv --target price --report report.html
What does it say of new rows?    neurosize predict model.json new.csv > predictions.csv
Is it still as good?             neurosize evaluate model.json later.csv
How do I run it elsewhere?       neurosize export model.json --c net.h"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use, which never change the result [default: one for each core]
    #[arg(long, global = true, display_order = 200, value_name = "N")]
    threads: Option<NonZeroU16>,
}

#[derive(Subcommand)]
enum Command {
    Size(size::Args),
    Train(train::Args),
    Predict(predict::Args),
    Evaluate(evaluate::Args),
    Export(export::Args),
    Cluster(cluster::Args),
}

/// Parses an enum by name, and lists its names in the help.
fn parse_enum<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let cli = Cli::from_arg_matches(matches)?;
    let (_, matches) = matches.subcommand().expect("clap requires a subcommand");
    // With this thread in the pool, handing work to it needs no wake-up.
    let threads = cli.threads.map_or(0, |threads| threads.get().into());
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
    match cli.command {
        Command::Size(args) => return size::run(args, matches),
        Command::Train(args) => train::run(args),
        Command::Predict(args) => predict::run(args),
        Command::Evaluate(args) => evaluate::run(args),
        Command::Export(args) => export::run(args),
        Command::Cluster(args) => cluster::run(args),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let spelling = FlagSpelling { subcommand: matches.subcommand_name().unwrap_or_default() };
    run(&matches).unwrap_or_else(|error| failure::report_error(error, &spelling))
}
