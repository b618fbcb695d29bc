//! The input file, and the flags that override its detected format.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use neurosize_dataset::{Dataset, DateOrder, Decimal, Note, ReadOptions, Roles, Table, Task};

use crate::{parse_enum, print};

/// The help's heading over the flags that describe the target.
pub(crate) const TARGET: &str = "What to predict";

#[derive(clap::Args)]
pub(crate) struct InputFile {
    /// A CSV, TSV, space-aligned, ARFF, xlsx or Parquet file, which may be gzipped or zipped, or - for standard input
    #[arg(help_heading = None)]
    pub(crate) file: PathBuf,
    #[command(flatten)]
    format: FormatFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "If the file is misread (its format is detected by default)")]
pub(crate) struct FormatFlags {
    /// The character between fields, or tab, or space
    #[arg(long, value_name = "CHAR", value_parser = parse_separator)]
    separator: Option<u8>,
    /// The first row holds column names
    #[arg(long)]
    header: bool,
    /// The first row is data
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// Lines above the table
    #[arg(long, value_name = "LINES")]
    skip: Option<usize>,
    /// The decimal mark
    #[arg(long, value_name = "MARK", value_parser = parse_enum::<Decimal>())]
    decimal: Option<Decimal>,
    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "ORDER", value_parser = parse_enum::<DateOrder>())]
    dates: Option<DateOrder>,
    /// The text encoding, such as windows-1250
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The worksheet of an xlsx file [default: the first visible one with a table]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Cell values to read as missing, such as -200 or unknown
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
}

fn parse_separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character, or tab, or space"),
    }
}

impl FormatFlags {
    pub(crate) fn build_options(&self, keep_empty_rows: bool) -> ReadOptions {
        ReadOptions {
            encoding: self.encoding.clone(),
            separator: self.separator,
            skip: self.skip,
            header: (self.header || self.no_header).then_some(self.header),
            decimal: self.decimal,
            dates: self.dates,
            sheet: self.sheet.clone(),
            missing: self.missing.iter().map(|mark| mark.trim().into()).collect(),
            keep_empty_rows,
        }
    }
}

impl InputFile {
    pub(crate) fn is_stdin(&self) -> bool {
        self.file.as_os_str() == "-"
    }

    /// The file's name without its directory, which a shared report should not reveal.
    pub(crate) fn get_title(&self) -> String {
        let name = self.file.file_name().filter(|_| !self.is_stdin());
        name.map_or("standard input".into(), |name| name.to_string_lossy().into())
    }

    /// Reads the table without its empty rows.
    pub(crate) fn read(&self) -> Result<Table> {
        self.read_rows(false)
    }

    pub(crate) fn read_rows(&self, keep_empty_rows: bool) -> Result<Table> {
        let options = self.format.build_options(keep_empty_rows);
        if !self.is_stdin() {
            let table = neurosize_dataset::read_file(&self.file, &options);
            return table.with_context(|| self.file.display().to_string());
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        neurosize_dataset::read(bytes, &options).with_context(|| self.get_title())
    }
}

/// The notes on reading `table`, and then `more`, in words.
pub(crate) fn format_notes(table: &Table, more: &[Note]) -> Vec<String> {
    table.notes().iter().chain(more).map(Note::to_string).collect()
}

#[derive(clap::Args)]
#[command(next_help_heading = "Which columns to use (by name, or position from 1)")]
pub(crate) struct ColumnFlags {
    /// Exclude these, such as columns that new rows will lack
    #[arg(long, value_name = "A,B")]
    ignore: Vec<String>,
    /// Use these as they are, even if they look like ids, or hold outliers or a sentinel; leading zeros then do not make categories
    #[arg(long, value_name = "A,B")]
    keep: Vec<String>,
    /// Treat these as categories, spelling by spelling, even if they hold numbers
    #[arg(long, value_name = "A,B")]
    categorical: Vec<String>,
}

/// Splits each list at its commas, unless it is the whole name of a column.
pub(crate) fn split_names(lists: &[String], table: &Table) -> Vec<String> {
    let split = |list: &String| -> Vec<String> {
        list.split(|c| c == ',' && !table.names().contains(&list.as_str()))
            .map(|name| name.trim().into())
            .collect()
    };
    lists.iter().flat_map(split).collect()
}

impl ColumnFlags {
    pub(crate) fn build_roles(&self, table: &Table) -> Roles {
        let [ignore, keep, categorical] =
            [&self.ignore, &self.keep, &self.categorical].map(|lists| split_names(lists, table));
        Roles { ignore, keep, categorical, ..Roles::default() }
    }
}

/// A file with a target to learn.
#[derive(clap::Args)]
#[command(next_help_heading = TARGET)]
pub(crate) struct LabelledInput {
    /// The column to predict, or several for regression [default: the last]
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// The kind of problem [default: inferred from the target]
    #[arg(long, value_parser = parse_enum::<Task>())]
    task: Option<Task>,
    /// The column of sample weights, such as survey weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    #[command(flatten)]
    columns: ColumnFlags,
    #[command(flatten)]
    pub(crate) input: InputFile,
}

/// The dataset that was read from a [`LabelledInput`].
pub(crate) struct LoadedData {
    pub(crate) data: Dataset<'static>,
    pub(crate) notes: Vec<String>,
    /// The exact names of the columns that `--keep` gave.
    pub(crate) kept: Vec<String>,
}

impl LabelledInput {
    /// Reads the file, and prints a summary of it. `folding` has the columns of groups and
    /// times, which get their exact names.
    pub(crate) fn load(
        &self,
        folding: Vec<&mut String>,
        is_stream: bool,
        json: bool,
    ) -> Result<LoadedData> {
        let table = self.input.read()?;
        let roles = Roles {
            targets: split_names(&self.target, &table),
            task: self.task,
            weight: self.weight.clone(),
            folding: folding.first().map(|name| name.to_string()),
            time: folding.get(1).map(|name| name.to_string()),
            is_stream,
            ..self.columns.build_roles(&table)
        };
        let (data, notes) =
            Dataset::from_table(&table, &roles).with_context(|| self.input.get_title())?;
        let (notes, schema) = (format_notes(&table, &notes), data.schema());
        // A stream of targets alone has a constant feature that is no column.
        let mut features = schema.features.clone();
        features.retain(|feature| !is_stream || schema.columns.contains(&feature.name));
        print::write_table_summary(data.rows(), &features, Some(&schema.target), &notes, json)?;
        let exact = |column: &String| table.resolve_name(column).map(String::from);
        let kept = roles.keep.iter().map(exact).collect::<Result<_, _>>()?;
        for column in folding {
            *column = exact(column)?;
        }
        Ok(LoadedData { data, notes, kept })
    }
}
