use std::path::PathBuf;

use anyhow::{Context, Result};
use neurosize_common::FileKind;
use neurosize_mlp::Model;
use neurosize_report::{Table, evaluation_page};
use neurosize_sizing::{Evaluation, EvaluationOptions, Measure, evaluate};

use crate::input::{self, InputFile};
use crate::{output, parse_enum, print};

/// Measure a model's error on a file that holds the true targets
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  neurosize evaluate model.json later.csv
  neurosize evaluate model.json later.csv --interval 0.9 --group patient
  neurosize evaluate model.json later.csv --measure auc --report evaluation.html")]
pub(crate) struct Args {
    /// A model saved by size or train
    model: PathBuf,
    /// The error metric [default: the cost if the model has costs, the error rate, or the RMSE]
    #[arg(long, value_parser = parse_enum::<Measure>())]
    measure: Option<Measure>,
    /// The column of sample weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Take the standard errors over the groups in this column [default: the model's own group
    /// column, or what is detected]
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// Measure the coverage of the prediction intervals of this probability, such as 0.9
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    interval: Option<f64>,
    /// Write the result as a web page
    #[arg(long, value_name = "PAGE")]
    report: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputFile,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    evaluation: &'a Evaluation,
    notes: &'a [String],
}

pub(crate) fn run(args: Args) -> Result<()> {
    for input in [&args.model, &args.input.file] {
        output::check_paths(input, &[(args.report.as_ref(), FileKind::Page)])?;
    }
    let model = Model::load(&args.model).with_context(|| args.model.display().to_string())?;
    if let Some(measure) = args.measure {
        measure.check_task(model.schema().target.task())?;
    }
    if let Some(coverage) = args.interval {
        model.check_coverage(coverage).with_context(|| args.model.display().to_string())?;
    }
    let (table, title) = (args.input.read()?, args.input.get_title());
    let options = EvaluationOptions {
        measure: args.measure,
        weight: args.weight,
        group: args.group,
        interval: args.interval,
    };
    let (evaluation, notes) = evaluate(&model, &table, &options).with_context(|| title.clone())?;
    let mut notes = input::format_notes(&table, &notes);
    notes.extend(evaluation.drift.iter().map(ToString::to_string));
    print::write_notes(&notes);
    if args.json {
        print::write_json(&Json { evaluation: &evaluation, notes: &notes })?;
    } else {
        print::write_line(evaluation.summary())?;
        if let Some(Table { caption, header, rows, .. }) = Table::from_evaluation(&evaluation) {
            print::write_table(&caption, header, rows)?;
        }
    }
    let page = || evaluation_page(&title, &evaluation, &notes);
    output::write_file(args.report.as_ref(), FileKind::Page, page)
}
