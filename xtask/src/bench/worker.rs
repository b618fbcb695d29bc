//! Times one call of the libraries, of kodama, or of a command, in a process of its own.
//!
//! The request is JSON. Any rows come on standard input as `f64`, with a class label last where
//! one is needed.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use neurosize_cluster::{
    Control, Distances, Form, FuzzyOptions, Linkage, Metric, VectorLevel, fuzzy_cmeans_from,
};
use neurosize_dataset::{Dataset, Roles, Split};
use neurosize_export::{Arithmetic, Exporter, Mcu};
use neurosize_mlp::{Job, Model, Samples, TrainOptions, train_many};
use neurosize_sizing::{Options, Sizing};
use serde::Deserialize;
use serde_json::{Value, json};
use wait4::Wait4;

#[derive(Deserialize)]
struct Request {
    #[serde(flatten)]
    work: Work,
    columns: Option<usize>,
    threads: Option<usize>,
    runs: Option<usize>,
    /// The vector instructions for clustering, by name; the widest by default.
    path: Option<String>,
}

/// Without a metric, the rows are a condensed matrix.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Work {
    Command(Vec<String>),
    Tree { linkage: Linkage, metric: Option<Metric> },
    Kodama { linkage: Linkage, metric: Option<Metric> },
    Best {},
    Vectors {},
    Fuzzy { clusters: usize, iterations: usize },
    Train { hidden: usize, seeds: u64, options: TrainOptions },
    Predict { model: PathBuf },
    Read { file: PathBuf },
    Size {},
    SizeFile { file: PathBuf, roles: Roles, options: Box<Options>, hold_out: bool },
    Evaluate { model: PathBuf, file: PathBuf },
    Export { model: PathBuf, form: ExportForm },
    Profiles { model: PathBuf, fixed: bool },
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ExportForm {
    C,
    Fixed,
    Onnx,
}

pub(crate) fn measure(request: &str) -> Result<()> {
    let request: Request = serde_json::from_str(request)?;
    if let Work::Command(command) = &request.work {
        return time_command(command);
    }
    rayon::ThreadPoolBuilder::new()
        .num_threads(request.threads.unwrap_or(0))
        .use_current_thread()
        .build_global()?;
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    let values: Vec<f64> = bytemuck::pod_collect_to_vec(&bytes);
    drop(bytes);
    let columns = request.columns.unwrap_or(1);
    let rows = ArrayView2::from_shape((values.len() / columns, columns), &values)?;
    let is_requested =
        |level: &VectorLevel| request.path.as_ref().is_none_or(|name| *name == level.to_string());
    let vectors =
        VectorLevel::available().into_iter().find(is_requested).context("no such path")?;
    let (runs, control) = (request.runs.unwrap_or(1), Control { vectors, ..Control::default() });
    let build_dataset = || {
        let labels: Vec<usize> =
            rows.column(columns - 1).iter().map(|&label| label as usize).collect();
        Dataset::classification(rows.slice_move(s![.., ..-1]), &labels)
    };
    let distances = |metric| match metric {
        Some(metric) => Distances::from_rows(rows, metric),
        None => Distances::from_condensed(ArrayView1::from(&values)),
    };

    match request.work {
        Work::Command(_) => Ok(()),
        Work::Vectors {} => print_timing(
            0.0,
            0.0,
            VectorLevel::available().iter().map(ToString::to_string).collect(),
        ),
        Work::Tree { linkage, metric } => time_calls(
            runs,
            || Ok(distances(metric)?.tree(linkage, Form::Geometric, &control)?),
            |tree| Ok(tree.merges().iter().map(|merge| merge.height).collect()),
        ),
        Work::Kodama { linkage, metric } => time_calls(
            runs,
            || {
                let mut matrix = if metric.is_some() {
                    compute_distances(&values, columns)
                } else {
                    values.clone()
                };
                let rows = (2 * matrix.len()).isqrt() + 1;
                Ok(kodama::linkage(&mut matrix, rows, linkage.to_string().parse()?))
            },
            |tree| Ok(tree.steps().iter().map(|step| step.dissimilarity).collect()),
        ),
        Work::Best {} => time_calls(
            runs,
            || {
                Ok(distances(Some(Metric::Euclidean))?.best_tree(
                    &Linkage::PAPER,
                    Form::Geometric,
                    &control,
                )?)
            },
            |best| Ok(best.correlations.iter().map(|(_, r)| *r).collect()),
        ),
        Work::Fuzzy { clusters, iterations } => {
            let options = FuzzyOptions {
                fuzzifier: Some(2.0),
                max_iterations: iterations,
                tolerance: 0.0,
                ..FuzzyOptions::default()
            };
            let start = &rows.slice(s![..clusters, ..]) + 0.25;
            time_calls(
                runs,
                || Ok(fuzzy_cmeans_from(rows, start.view(), &options, &control)?),
                |partition| Ok(convert_matrix(&partition.centres)),
            )
        }
        Work::Train { hidden, seeds, options } => {
            let data = build_dataset()?;
            let train = || {
                let samples = Samples::new(&data);
                let jobs = (0..seeds)
                    .map(|seed| Job::new(&samples, hidden, &options, seed))
                    .collect::<Result<Vec<_>, _>>()?;
                let runs = train_many(&jobs, &options, &|_| true)?;
                runs.into_iter()
                    .map(|run| Ok(samples.model(run?.network)?))
                    .collect::<Result<Vec<_>>>()
            };
            time_calls(runs, train, |models| {
                models.iter().map(|model| Ok(model.error(&data)?)).collect()
            })
        }
        Work::Predict { model } => {
            let model = Model::load(model)?;
            time_calls(
                runs,
                || Ok(model.predict_values(model.select_features(rows)?.view())?),
                |prediction| Ok(prediction.outputs.sum_axis(Axis(0)).to_vec().into()),
            )
        }
        Work::Read { file } => time_calls(
            runs,
            || Ok(neurosize_dataset::read_file(&file, &Default::default())?),
            |table| {
                Ok(Dataset::from_table(&table, &Roles::default())?
                    .0
                    .inputs()
                    .sum_axis(Axis(0))
                    .to_vec()
                    .into())
            },
        ),
        Work::Size {} => time_calls(
            runs,
            || Ok(neurosize_sizing::size(&build_dataset()?, &Default::default(), &|_, _| true)?),
            |sizing| Ok(sizing.hidden.into()),
        ),
        Work::SizeFile { file, roles, options, hold_out } => {
            let table = neurosize_dataset::read_file(&file, &Default::default())?;
            time_sizing(runs, &Dataset::from_table(&table, &roles)?.0, &options, hold_out)
        }
        Work::Evaluate { model, file } => {
            let table = neurosize_dataset::read_file(&file, &Default::default())?;
            let model = Model::load(model)?;
            time_calls(
                runs,
                || Ok(neurosize_sizing::evaluate(&model, &table, &Default::default())?),
                |(evaluation, _)| Ok(evaluation.score.error.into()),
            )
        }
        Work::Export { model, form } => {
            let model = Model::load(model)?;
            let generate = |arithmetic| -> Result<usize> {
                let exporter = Exporter::new(&model)?;
                Ok(exporter.generate_c_header("net", arithmetic, Mcu::default())?.source.len())
            };
            let bytes = || match form {
                ExportForm::C => generate(Arithmetic::Float),
                ExportForm::Fixed => generate(Arithmetic::Fixed),
                ExportForm::Onnx => Ok(Exporter::new(&model)?.generate_onnx()?.len()),
            };
            time_calls(runs, bytes, |bytes| Ok(bytes.into()))
        }
        Work::Profiles { model, fixed } => {
            let model = Model::load(model)?;
            let arithmetic = if fixed { Arithmetic::Fixed } else { Arithmetic::Float };
            let header =
                Exporter::new(&model)?.generate_c_header("net", arithmetic, Mcu::default())?;
            println!("{}", serde_json::to_string(&header.profiles)?);
            Ok(())
        }
    }
}

/// Times `size`, which may `hold_out` a quarter of the rows.
fn time_sizing(runs: usize, data: &Dataset, options: &Options, hold_out: bool) -> Result<()> {
    let all = || Split { train: (0..data.rows()).collect(), test: (0..data.rows()).collect() };
    let split = if hold_out { data.split(0.25, options.seed)? } else { all() };
    let (train, test) = (data.select(&split.train)?, data.select(&split.test)?);
    let summarise = |sizing: Sizing| {
        let error =
            sizing.model.filter(|_| hold_out).map(|model| model.error(&test)).transpose()?;
        Ok(json!({ "hidden": sizing.hidden, "error": error }))
    };
    time_calls(runs, || Ok(neurosize_sizing::size(&train, options, &|_, _| true)?), summarise)
}

fn convert_matrix(matrix: &Array2<f64>) -> Value {
    matrix.outer_iter().map(|row| row.to_vec()).collect()
}

/// kodama has no distances of its own, so it gets the loop that a user would write.
fn compute_distances(values: &[f64], columns: usize) -> Vec<f64> {
    let rows: Vec<&[f64]> = values.chunks(columns).collect();
    let mut matrix = Vec::with_capacity(rows.len() * rows.len() / 2);
    for (index, a) in rows.iter().enumerate() {
        let distance =
            |b: &&[f64]| a.iter().zip(*b).map(|(x, y)| (x - y) * (x - y)).sum::<f64>().sqrt();
        matrix.extend(rows[index + 1..].iter().map(distance));
    }
    matrix
}

fn read_resident_megabytes(field: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(kibibytes.context("no memory figures")?.parse::<f64>()? * 1024.0 / 1e6)
}

/// At least `runs` calls, and more of a short one. `xtask/bench/harness.py` does the same.
fn time_calls<T>(
    runs: usize,
    call: impl Fn() -> Result<T>,
    summarise: impl Fn(T) -> Result<Value>,
) -> Result<()> {
    std::fs::write("/proc/self/clear_refs", "5")?;
    let (before, mut times, mut result) = (read_resident_megabytes("VmRSS:")?, Vec::new(), None);
    while times.len() < runs || (times.iter().sum::<f64>() < 0.1 && times.len() < 101) {
        drop(result.take());
        let start = Instant::now();
        result = Some(call()?);
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    print_timing(
        times[times.len() / 2],
        read_resident_megabytes("VmHWM:")? - before,
        summarise(result.context("no runs")?)?,
    )
}

/// The memory of a command is its whole peak.
fn time_command(command: &[String]) -> Result<()> {
    let start = Instant::now();
    let mut child = Command::new(&command[0])
        .args(&command[1..])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let output = std::io::read_to_string(child.stdout.take().context("no output")?)?;
    let usage = child.wait4()?;
    // 3 says that `--max-error` was missed, which the jobs find out for themselves.
    ensure!(matches!(usage.status.code(), Some(0 | 3)), "{command:?} failed");
    print_timing(start.elapsed().as_secs_f64(), usage.rusage.maxrss as f64 / 1e6, output.into())
}

fn print_timing(seconds: f64, megabytes: f64, result: Value) -> Result<()> {
    println!("{}", json!({ "seconds": seconds, "megabytes": megabytes, "result": result }));
    Ok(())
}
