use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::PossibleValuesParser;
use neurosize_cluster::{BestTree, Control, Dendrogram, Distances, Error, Form, Linkage, Metric};
use neurosize_common::FileKind;
use neurosize_dataset::Table;
use neurosize_sizing::Scale;
use neurosize_stats::{History, Rule};
use strum::VariantNames;

use super::OUTPUT;
use crate::failure::UsageError;
use crate::input::{self, ColumnFlags, InputFile};
use crate::{output, parse_enum, print, progress};

/// The readable output shows this many of the last merges.
const PRINTED_MERGE_COUNT: usize = 15;

/// A heading of the help.
const TREE: &str = "How to build the tree";

/// Cluster the rows of a file hierarchically
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  neurosize cluster data.csv --ignore label --report tree.html
  neurosize cluster data.csv --linkage ward --clusters 4 --json
  neurosize cluster data.csv --linkage average --metric minkowski --power 3 --scale none")]
pub(crate) struct Args {
    /// best tries all but weighted, and keeps the highest cophenetic correlation
    #[arg(long, help_heading = TREE, value_name = "NAME", default_value = "best", value_parser = PossibleValuesParser::new([&["best"], Linkage::VARIANTS].concat()))]
    linkage: String,
    /// The distance between two rows
    #[arg(long, help_heading = TREE, value_name = "NAME", default_value_t, value_parser = parse_enum::<Metric>())]
    metric: Metric,
    /// The power of the Minkowski metric [default: 2]
    #[arg(long, help_heading = TREE, value_name = "P")]
    power: Option<f64>,
    /// How to scale the columns
    #[arg(long, help_heading = TREE, default_value_t, value_parser = parse_enum::<Scale>())]
    scale: Scale,
    /// Run centroid, median and Ward linkage on plain distances, as Silvestre et al. do
    #[arg(long, help_heading = TREE)]
    unsquared: bool,
    /// Cut the tree into this many clusters
    #[arg(long, help_heading = OUTPUT, value_name = "K")]
    clusters: Option<usize>,
    /// The maximum memory for a distance matrix, where one is needed [default: 8.6]
    #[arg(long, help_heading = TREE, value_name = "GB")]
    memory_limit: Option<f64>,
    /// Write the tree and its statistics as an HTML page
    #[arg(long, help_heading = OUTPUT, value_name = "PAGE")]
    report: Option<PathBuf>,
    /// Print JSON, with every merge and label, instead of tables
    #[arg(long, help_heading = OUTPUT)]
    json: bool,
    #[command(flatten)]
    columns: ColumnFlags,
    #[command(flatten)]
    input: InputFile,
}

#[derive(serde::Serialize)]
struct Clustering<'a> {
    rows: usize,
    features: Vec<&'a str>,
    linkage: Linkage,
    cophenetic: BTreeMap<Linkage, Option<f64>>,
    /// Only of correlations that were sampled.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    cophenetic_std_error: BTreeMap<Linkage, f64>,
    suggested: BTreeMap<Rule, usize>,
    merges: &'a Dendrogram,
    history: &'a History,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<usize>>,
    notes: &'a [String],
}

pub(crate) fn run(args: Args) -> Result<()> {
    let metric = match (args.metric, args.power) {
        (Metric::Minkowski(_), power) => Metric::Minkowski(power.unwrap_or(2.0)),
        (metric, None) => metric,
        (metric, Some(power)) => {
            let message =
                format!("--power {power} needs --metric minkowski, but the metric is {metric}");
            return Err(UsageError(message).into());
        }
    };
    output::check_paths(&args.input.file, &[(args.report.as_ref(), FileKind::Page)])?;
    let table = args.input.read()?;
    let encoded = neurosize_dataset::encode_features(&table, &args.columns.build_roles(&table))
        .with_context(|| args.input.get_title())?;
    let (rows, mut notes) = (
        args.scale.apply(encoded.inputs.view(), &encoded.features)?,
        input::format_notes(&table, &encoded.notes),
    );
    let in_range = args.clusters.is_none_or(|clusters| (1..=rows.nrows()).contains(&clusters));
    ensure!(
        in_range,
        UsageError(format!(
            "--clusters must be between 1 and the {} rows, but is {}",
            rows.nrows(),
            args.clusters.unwrap_or(0)
        ))
    );
    print::write_table_summary(rows.nrows(), &encoded.features, None, &notes, args.json)?;

    let best = Distances::from_rows(rows.view(), metric)
        .and_then(|distances| build_tree(&distances, &args));
    let best = best.map_err(|error| locate_error(error, &table, args.scale))?;
    let sampled: Vec<String> = best.standard_errors.iter().map(describe_sampling).collect();
    print::write_notes(&sampled);
    notes.extend(sampled);
    let history = History::from_rows(rows.view(), &best.tree)?;
    let clustering = Clustering {
        rows: rows.nrows(),
        features: encoded.features.iter().map(|feature| feature.name.as_str()).collect(),
        linkage: best.linkage,
        cophenetic: best.correlations.iter().copied().collect(),
        cophenetic_std_error: best.standard_errors.iter().copied().collect(),
        suggested: Rule::ALL.iter().map(|&rule| (rule, history.clusters(rule))).collect(),
        merges: &best.tree,
        history: &history,
        labels: args.clusters.map(|clusters| best.tree.cut(clusters)).transpose()?,
        notes: &notes,
    };
    if args.json { print::write_json(&clustering) } else { print_tables(&clustering) }?;
    let page = || {
        neurosize_report::cluster_page(
            &args.input.get_title(),
            &best,
            &history,
            args.clusters,
            &notes,
        )
    };
    output::write_file(args.report.as_ref(), FileKind::Page, page)
}

fn build_tree(distances: &Distances, args: &Args) -> Result<BestTree, Error> {
    let linkages = args.linkage.parse().map_or(Linkage::PAPER.into(), |linkage| vec![linkage]);
    let form = if args.unsquared { Form::Unsquared } else { Form::Geometric };
    let default = Control::default();
    let memory_limit =
        args.memory_limit.map_or(default.memory_limit, |gigabytes| (gigabytes * 1e9) as u64);
    progress::run_with_bar(|bar| {
        distances.best_tree(
            &linkages,
            form,
            &Control { progress: &|done| bar.show("clustering", done), memory_limit, ..default },
        )
    })
}

fn describe_sampling((linkage, error): &(Linkage, f64)) -> String {
    format!(
        "The cophenetic correlation of {linkage} linkage is estimated from a sample of the pairs, \
         with a standard error of {error:.1e}."
    )
}

/// Replaces the row indices in `error` with their locations in the file.
fn locate_error(error: Error, table: &Table, scale: Scale) -> anyhow::Error {
    let scaled = if scale == Scale::Standard { " once standardised" } else { "" };
    match error {
        Error::ZeroRow { row } => anyhow!(
            "the row on {} is all zeros{scaled}, so its cosine distance is undefined",
            table.format_location(row)
        ),
        Error::ConstantRow { row } => anyhow!(
            "the row on {} is constant{scaled}, so its Pearson distance is undefined",
            table.format_location(row)
        ),
        Error::BadDistance { first, second, .. } => {
            anyhow!(
                "the rows on {} and {} are opposite{scaled}, so their distance is infinite",
                table.format_location(first),
                table.format_location(second)
            )
        }
        error => error.into(),
    }
}

fn print_tables(clustering: &Clustering) -> Result<()> {
    let correlations = clustering.cophenetic.iter().map(|(&linkage, &r)| {
        vec![
            linkage.to_string(),
            print::format_optional(r, 4),
            if linkage == clustering.linkage { "chosen" } else { "" }.into(),
        ]
    });
    print::write_table("Cophenetic correlation", ["linkage", "r", ""], correlations)?;

    let levels = clustering.history.levels();
    let levels = levels[levels.len().saturating_sub(PRINTED_MERGE_COUNT)..].iter().map(|level| {
        let values = [
            (Some(level.height), 4),
            (level.spr2, 4),
            (level.r2, 3),
            (level.expected_r2, 3),
            (level.ccc, 2),
            (level.pseudo_f, 1),
            (level.pseudo_t2, 1),
        ];
        [level.clusters.to_string()]
            .into_iter()
            .chain(values.map(|(value, decimals)| print::format_optional(value, decimals)))
            .collect()
    });
    print::write_table(
        "Last merges",
        ["clusters", "height", "SPR²", "R²", "expected R²", "CCC", "pseudo-F", "pseudo-T²"],
        levels,
    )?;
    let suggested =
        clustering.suggested.iter().map(|(rule, count)| vec![rule.to_string(), count.to_string()]);
    print::write_table("Suggested clusters", ["rule", "clusters"], suggested)?;

    let Some(labels) = &clustering.labels else { return Ok(()) };
    let mut sizes: BTreeMap<usize, usize> = BTreeMap::new();
    labels.iter().for_each(|&label| *sizes.entry(label).or_default() += 1);
    let sizes = sizes.into_iter().map(|(label, size)| vec![label.to_string(), size.to_string()]);
    print::write_table("The cut (--json has each row's label)", ["cluster", "rows"], sizes)
}
