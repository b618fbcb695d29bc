mod repeat;
mod show;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ArgMatches;
use neurosize_common::FileKind;
use neurosize_export::Mcu;
use neurosize_mlp::{Activation, Trainer};
use neurosize_sizing::{Folding, Measure, Method, Note, Options, Window};
use strum::VariantNames;

use super::OUTPUT;
use crate::failure::UsageError;
use crate::input::{LabelledInput, LoadedData, TARGET};
use crate::spelling::FlagSpelling;
use crate::{output, parse_enum, print, progress};

/// The exit code when no network meets `--max-error`.
const MAX_ERROR_MISSED: u8 = 3;

// The headings of the help.
const GOAL: &str = "How good it must be";
const NEW_ROWS: &str = "What new rows will be like (detected by default)";
const NETWORK: &str = "Where the network will run";
const SEARCH: &str = "How to search";

/// Find the smallest network that does the job, and the error to expect from it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  neurosize size data.csv
  neurosize size data.csv --target price --save model.json --report report.html
  neurosize size visits.csv --group patient --measure auc
  neurosize size simulation.csv --target lift,drag --max-error 1%")]
pub(crate) struct Args {
    /// Make every class count the same, when missing a rare one is costly
    #[arg(long, help_heading = TARGET, display_order = 100)]
    balanced: bool,
    /// Missing a row of this class costs N times any other error. It changes the predicted class,
    /// never the probabilities. Repeat it for several classes
    #[arg(long, help_heading = TARGET, display_order = 101, value_name = "CLASS=N", value_parser = parse_cost, allow_hyphen_values = true)]
    cost: Vec<(String, f64)>,

    /// For a sensor stream: predict from statistics of the last N rows. With auto, cross-validation
    /// chooses N
    #[arg(long, help_heading = TARGET, display_order = 102, value_name = "N|auto", value_parser = parse_window, group = "earlier_rows")]
    window: Option<Window>,
    /// For a time series: forecast the target N rows ahead, from earlier rows
    #[arg(long, help_heading = TARGET, display_order = 103, value_name = "N", group = "earlier_rows")]
    horizon: Option<usize>,

    /// Find the smallest network with at most this error, in the measure's units. 5% is a
    /// fraction of the rows, or of the target's deviation. Exits 3 if none is found
    #[arg(long, help_heading = GOAL, value_name = "E", value_parser = parse_error_limit)]
    max_error: Option<(f64, bool)>,
    /// For a microcontroller: the best network whose C header takes at most this much flash
    #[arg(long, help_heading = GOAL, value_name = "N")]
    max_bytes: Option<usize>,
    /// The chip that flash is counted for. The last two count the --fixed header
    #[arg(long, help_heading = GOAL, value_name = "NAME", default_value_t, value_parser = parse_enum::<Mcu>())]
    mcu: Mcu,
    /// Count the flash of the integer header, which export --fixed writes
    #[arg(long, help_heading = GOAL)]
    fixed: bool,
    /// The error metric: error-rate (default), balanced-error, log-loss, auc
    /// or cost for classes; rmse (default), mae or max-error for numbers
    #[arg(long, help_heading = GOAL, value_name = "M", value_parser = parse_measure)]
    measure: Option<Measure>,

    /// For logs and forecasts: new rows come later in this column. Without one, give file-order
    #[arg(long, help_heading = NEW_ROWS, value_name = "COLUMN")]
    time: Option<String>,
    /// For several rows of each patient or machine: new rows have other values in this column
    #[arg(long, help_heading = NEW_ROWS, value_name = "COLUMN")]
    group: Option<String>,
    /// Use random folds, even if times or groups are detected
    #[arg(long, help_heading = NEW_ROWS, conflicts_with_all = ["time", "group", "earlier_rows"])]
    shuffle: bool,

    /// The number of hidden layers [default: whichever does better]
    #[arg(long, help_heading = NETWORK, value_name = "1|2")]
    layers: Option<usize>,
    /// The hidden activation [default: tanh, unless relu or identity does better]
    #[arg(long, help_heading = NETWORK, value_name = "NAME", value_parser = parse_enum::<Activation>())]
    activation: Option<Activation>,
    /// Keep every column as an input, even those that the network does not need
    #[arg(long, help_heading = NETWORK)]
    all_inputs: bool,
    /// Find the size for training from scratch elsewhere, with adam or lbfgs
    #[arg(long, help_heading = NETWORK, value_name = "NAME", value_parser = parse_enum::<Trainer>(), hide_possible_values = true)]
    trainer: Option<Trainer>,

    /// Save the network, fitted on all rows, for predict, evaluate and export
    #[arg(long, help_heading = OUTPUT, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Write the evidence as one HTML page
    #[arg(long, help_heading = OUTPUT, value_name = "PAGE")]
    report: Option<PathBuf>,
    /// Print the evidence: each size, fold and column, and the clustering estimates
    #[arg(long, short, help_heading = OUTPUT)]
    verbose: bool,
    /// Print JSON instead of text
    #[arg(long, help_heading = OUTPUT)]
    json: bool,

    /// For an instant estimate or a paper's method; only verified and bastian test networks
    #[arg(long, help_heading = SEARCH, value_name = "NAME", default_value_t, value_parser = parse_enum::<Method>())]
    method: Method,
    /// The seed of the samples, the folds and the initial weights
    #[arg(long, help_heading = SEARCH, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The largest size to try; raise it if the search says that it stopped there
    #[arg(long, help_heading = SEARCH, value_name = "N", default_value_t = Options::default().max_hidden)]
    max_hidden: usize,
    /// The size to start the search from [default: from the estimate]
    #[arg(long, help_heading = SEARCH, value_name = "N")]
    start: Option<usize>,
    /// The maximum number of rows to search on: fewer for speed, more for precision [default: by the table]
    #[arg(long, help_heading = SEARCH, value_name = "ROWS")]
    sample: Option<usize>,
    /// For bastian: the minimum gain or loss of information, as a fraction
    #[arg(long, help_heading = SEARCH, value_name = "FRACTION", default_value_t = Options::default().threshold)]
    threshold: f64,

    #[command(flatten)]
    data: LabelledInput,
}

/// Unlike [`parse_enum`], this also accepts a measure's aliases.
fn parse_measure(name: &str) -> Result<Measure, String> {
    name.parse().map_err(|_| format!("choose from {}", Measure::VARIANTS.join(", ")))
}

fn parse_window(text: &str) -> Result<Window, &'static str> {
    match text.parse() {
        Ok(length) => Ok(Window::Length(length)),
        Err(_) if text.eq_ignore_ascii_case("auto") => Ok(Window::Auto),
        Err(_) => Err("expected a number of rows, or auto"),
    }
}

/// A class, which may itself contain `=`, and its cost.
fn parse_cost(text: &str) -> Result<(String, f64), String> {
    let (class, cost) = text.rsplit_once('=').ok_or("expected CLASS=N, such as fraud=20")?;
    let cost = cost.trim().parse().map_err(|_| format!("the cost {cost:?} is not a number"))?;
    Ok((class.into(), cost))
}

/// The number, and whether it was a percentage.
fn parse_error_limit(text: &str) -> Result<(f64, bool), std::num::ParseFloatError> {
    Ok(match text.strip_suffix('%') {
        Some(percent) => (percent.parse::<f64>()? / 100.0, true),
        None => (text.parse()?, false),
    })
}

fn build_options(args: &Args) -> Options {
    let folding = match (&args.time, &args.group) {
        (Some(time), Some(group)) => Folding::GroupAndTime(group.clone(), time.clone()),
        (Some(column), _) => Folding::time(column),
        (_, Some(column)) => Folding::Group(column.clone()),
        _ if args.shuffle => Folding::Shuffle,
        _ => Folding::Auto,
    };
    let max_error = |as_percentage| {
        args.max_error
            .filter(|&(_, is_percentage)| is_percentage == as_percentage)
            .map(|(limit, _)| limit)
    };
    Options {
        method: args.method,
        seed: args.seed,
        max_error: max_error(false),
        max_error_share: max_error(true),
        measure: args.measure,
        folding,
        window: args.window,
        horizon: args.horizon,
        layers: args.layers,
        all_inputs: args.all_inputs,
        activation: args.activation,
        trainer: args.trainer,
        // They are slow, so they are computed only if they are displayed.
        papers_estimates: args.report.is_some()
            || args.verbose
            || (args.json && args.start.is_none()),
        max_hidden: args.max_hidden,
        max_bytes: args.max_bytes,
        mcu: args.mcu,
        fixed: args.fixed,
        start: args.start,
        balanced: args.balanced,
        costs: args.cost.iter().cloned().collect(),
        sample_rows: args.sample,
        threshold: args.threshold,
        always_fit: args.save.is_some(),
        ..Options::default()
    }
}

pub(crate) fn run(args: Args, matches: &ArgMatches) -> Result<ExitCode> {
    let mut options = build_options(&args);
    if let Some((class, _)) =
        args.cost.iter().find(|(class, cost)| options.costs[class].total_cmp(cost).is_ne())
    {
        return Err(
            UsageError(format!("--cost gives the class {class:?} two different costs")).into()
        );
    }
    let is_stream = args.window.is_some() || args.horizon.is_some();
    if args.time.is_some() && args.group.is_some() && !is_stream {
        return Err(
            UsageError("--time and --group together require --window or --horizon".into()).into()
        );
    }
    options.check()?;
    output::check_paths(
        &args.data.input.file,
        &[(args.save.as_ref(), FileKind::Model), (args.report.as_ref(), FileKind::Page)],
    )?;
    let columns = match &mut options.folding {
        Folding::GroupAndTime(group, time) if time != Folding::FILE_ORDER => vec![group, time],
        Folding::Time(column) | Folding::Group(column) | Folding::GroupAndTime(column, _) => {
            vec![column]
        }
        _ => Vec::new(),
    };
    let LoadedData { data, notes, kept } = args.data.load(columns, is_stream, args.json)?;
    options.trusted = kept;

    let mut sizing = progress::run_with_bar(|bar| {
        neurosize_sizing::size(&data, &options, &|stage, done| bar.show(stage, done))
    })?;
    let spelling = FlagSpelling { subcommand: "size" };
    sizing.notes = sizing.notes.into_iter().map(|note| note.respell(&spelling)).collect();
    let shown = if args.verbose || args.json {
        Vec::from_iter(&sizing.notes)
    } else {
        neurosize_report::list_answer_notes(&sizing)
    };
    print::write_notes(&shown);
    sizing.notes.splice(..0, notes.into_iter().map(Note::from));
    if args.json {
        show::print_json(&sizing)?;
    } else {
        if args.verbose {
            show::print_evidence(&sizing)?;
        }
        show::print_answer(&sizing, repeat::list_next_commands(&args, matches, &sizing))?;
    }
    if let Some(model) = &sizing.model {
        output::write_file(args.save.as_ref(), FileKind::Model, || model.to_json())?;
    }
    output::write_file(args.report.as_ref(), FileKind::Page, || {
        let command = repeat::format_report_command(&args, matches);
        let title = args.data.input.get_title();
        neurosize_report::sizing_page(
            neurosize_report::Subject { title: &title, command: Some(&command) },
            &sizing,
        )
    })?;
    let is_missed =
        sizing.verification.is_some_and(|verification| verification.reached == Some(false));
    Ok(if is_missed { ExitCode::from(MAX_ERROR_MISSED) } else { ExitCode::SUCCESS })
}
