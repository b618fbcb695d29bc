use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};
use ndarray::s;
use neurosize_common::format_count;
use neurosize_dataset::{Note, Task};
use neurosize_mlp::Model;
use neurosize_mlp::stream::{Mode, NewRows, Stream};
use neurosize_sizing::validation::detect_drift;
use rayon::prelude::*;

use crate::input::{self, InputFile};
use crate::print;

/// Rows that are predicted and formatted together on one thread.
const BATCH_ROW_COUNT: usize = 2048;

/// Predict each row of a file, as CSV
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  neurosize predict model.json new.csv > predictions.csv
  neurosize predict model.json new.csv --carry id
  neurosize predict model.json new.csv --interval 0.9 --check-range
  cat new.csv | neurosize predict model.json -")]
pub(crate) struct Args {
    /// A model saved by size or train
    model: PathBuf,
    /// Copy these columns, such as an id, in front of the predictions
    #[arg(long, value_name = "A,B")]
    carry: Vec<String>,
    /// Add lower and upper: an interval that holds the true value with this probability, such as 0.9
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    interval: Option<f64>,
    /// Add out_of_range: the row's columns that are outside the training range, or missing where
    /// none was
    #[arg(long)]
    check_range: bool,
    /// Add gradient_COLUMN: the derivative by each number or date that the model uses, in the
    /// table's units
    #[arg(long)]
    gradient: bool,
    #[command(flatten)]
    input: InputFile,
}

/// What is written for each row.
struct Formatter<'a> {
    args: &'a Args,
    model: &'a Model,
    /// The name and the cells of each carried column.
    carried: Vec<(&'a str, Vec<Cow<'a, str>>)>,
    /// The features that have a gradient column.
    gradient_features: Vec<usize>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let model_name = || args.model.display().to_string();
    let model = Model::load(&args.model).with_context(model_name)?;
    if let Some(coverage) = args.interval {
        model.check_coverage(coverage).with_context(model_name)?;
    }
    if args.check_range {
        model.require_input_ranges().with_context(model_name)?;
    }
    let table = args.input.read_rows(true)?;
    let carried = input::split_names(&args.carry, &table);
    let carried =
        carried.iter().map(|name| table.format_column(name)).collect::<Result<Vec<_>, _>>();
    let carried = carried.with_context(|| args.input.get_title())?;
    let rows = model.read_table(&table).with_context(|| args.input.get_title())?;
    print::write_notes(&input::format_notes(&table, &rows.notes));
    print::write_notes(&Vec::from_iter(
        model.stream().map(|stream| describe_empty_lines(stream, &rows)),
    ));
    print::write_notes(&detect_drift(&model, rows.values.view()));

    let features = &model.schema().features;
    let gradient_features =
        (0..features.len()).filter(|&index| args.gradient && !features[index].is_category());
    let formatter = Formatter {
        args: &args,
        model: &model,
        carried,
        gradient_features: gradient_features.collect(),
    };
    let (header, row_count) = (formatter.build_header(), table.rows());
    let format_batch = |&start: &usize| {
        formatter.format_rows(&rows, start..row_count.min(start + BATCH_ROW_COUNT), header.len())
    };
    print::write_stdout(|out| {
        out.write_all(&format_record(&header)?)?;
        for starts in Vec::from_iter((0..row_count).step_by(BATCH_ROW_COUNT)).chunks(16) {
            let texts = starts.par_iter().map(format_batch).collect::<Result<Vec<_>>>();
            texts.map_err(io::Error::other)?.iter().try_for_each(|text| out.write_all(text))?;
        }
        // A row of totals gets no prediction, but keeps its line.
        for _ in table.notes().iter().filter(|note| matches!(note, Note::SkippedTotals { .. })) {
            out.write_all(&format_record(&vec![String::new(); header.len()])?)?;
        }
        Ok(())
    })
}

/// Which rows of a stream have a prediction.
fn describe_empty_lines(stream: &Stream, rows: &NewRows) -> String {
    let (count, history) = (
        format_count(rows.rows.len(), "row"),
        format_count(stream.get_history_length(), "consecutive row"),
    );
    match stream.mode() {
        Mode::Window(_) => {
            format!("Predictions are on the last row of each window of {history}: {count} in all.")
        }
        Mode::Horizon(horizon) => format!(
            "Each line holds the forecast for {} later, which needs {history}: {count} in all.",
            format_count(horizon, "row")
        ),
    }
}

fn format_record(cells: &[String]) -> io::Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(cells)?;
    csv.into_inner().map_err(|error| error.into_error())
}

impl Formatter<'_> {
    /// The names of the carried columns, and then those of the predictions.
    fn build_header(&self) -> Vec<String> {
        let (target, features) = (&self.model.schema().target, &self.model.schema().features);
        let is_single = target.task() == Task::Regression && target.outputs().len() == 1;
        let suffixes = Vec::from_iter(
            target
                .outputs()
                .iter()
                .map(|name| if is_single { String::new() } else { format!("_{name}") }),
        );
        let mut own = match target.task() {
            Task::Classification => vec!["prediction".to_string()],
            Task::Regression => Vec::new(),
        };
        let prefix = if own.is_empty() { "prediction" } else { "probability" };
        own.extend(suffixes.iter().map(|suffix| format!("{prefix}{suffix}")));
        for suffix in suffixes.iter().filter(|_| self.args.interval.is_some()) {
            own.extend([format!("lower{suffix}"), format!("upper{suffix}")]);
        }
        own.extend(self.args.check_range.then(|| "out_of_range".into()));
        for suffix in &suffixes {
            let names = self.gradient_features.iter().map(|&index| &features[index].name);
            own.extend(names.map(|name| format!("gradient{suffix}_{name}")));
        }
        let name_carried = |&(name, _): &(&str, _)| match own.iter().any(|own| own == name) {
            true => format!("carried_{name}"),
            false => escape_formula(name).into(),
        };
        self.carried.iter().map(name_carried).chain(own.clone()).collect()
    }

    /// The CSV lines of some `rows` of the table, each of `cell_count` cells.
    fn format_rows(
        &self,
        new_rows: &NewRows,
        rows: Range<usize>,
        cell_count: usize,
    ) -> Result<Vec<u8>> {
        let [first, end] =
            [rows.start, rows.end].map(|row| new_rows.rows.partition_point(|&it| it < row));
        let (model, values) = (self.model, new_rows.values.slice(s![first..end, ..]));
        let mut prediction = model.predict_values(values)?;
        let compute_intervals =
            |coverage| model.compute_intervals(values, prediction.outputs.view(), coverage);
        let mut intervals = self.args.interval.map(compute_intervals).transpose()?;
        let limits = intervals.iter_mut().flat_map(|it| [&mut it.lower, &mut it.upper]);
        for outputs in limits.chain([&mut prediction.outputs]) {
            new_rows.offsets.add_to(outputs.view_mut(), first);
        }
        let out_of_range = self.args.check_range.then(|| model.check_range(values)).transpose()?;
        let gradients = self.args.gradient.then(|| model.predict_gradient(values)).transpose()?;
        let (classes, features) = (model.schema().target.outputs(), &model.schema().features);

        let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        let (mut probabilities, mut numbers, mut derivatives) = (vec![], vec![], vec![]);
        let mut predicted = new_rows.rows[first..end].iter().enumerate().peekable();
        for row in rows {
            for (_, cells) in &self.carried {
                csv.write_field(&*escape_formula(&cells[row]))?;
            }
            let Some((index, _)) = predicted.next_if(|(_, other)| **other == row) else {
                csv.write_record(std::iter::repeat_n("", cell_count - self.carried.len()))?;
                continue;
            };
            let outputs = prediction.outputs.row(index);
            if let Some(labels) = &prediction.labels {
                csv.write_field(&*escape_formula(&classes[labels[index]]))?;
                // Probabilities are computed in `f32`, so more digits would be noise.
                probabilities.extend(outputs.iter().map(|&probability| probability as f32));
            } else {
                numbers.extend(outputs.iter().copied());
            }
            if let Some(intervals) = &intervals {
                let limits = intervals.lower.row(index).into_iter().zip(intervals.upper.row(index));
                numbers.extend(limits.flat_map(|(&lower, &upper)| [lower, upper]));
            }
            let names = out_of_range.as_ref().map(|flags| {
                let flagged = features.iter().zip(flags.row(index)).filter(|(_, flag)| **flag);
                let names =
                    Vec::from_iter(flagged.map(|(feature, _)| escape_formula(&feature.name)));
                names.join(";")
            });
            for gradient in
                gradients.iter().flat_map(|all| all.slice(s![index, .., ..]).into_outer_iter())
            {
                let listed = self.gradient_features.iter().map(|&feature| gradient[feature]);
                derivatives.extend(listed.map(|value| (!value.is_nan()).then_some(value)));
            }
            csv.serialize((&probabilities, &numbers, names.as_slice(), &derivatives))?;
            probabilities.clear();
            numbers.clear();
            derivatives.clear();
        }
        Ok(csv.into_inner().map_err(|error| error.into_error())?)
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn escape_formula(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.len() > 1
        && cell.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && !cell.replace(',', ".").parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{cell}").into() } else { cell.into() }
}
