//! Silvestre's Tables 2 and 4: 100 runs of backpropagation at each of eight sizes.

use std::time::Instant;

use anyhow::{Context, Result};
use ndarray::Array1;
use neurosize_dataset::Dataset;
use neurosize_mlp::{Job, Samples, TrainOptions, Trainer, train_many};

use super::Failures;
use super::fixtures::{ECOLI, Experiment, Fixtures, GLASS};

const RUN_COUNT: u64 = 100;
/// How far a mean test error may be from the paper's, in percentage points.
const TOLERANCE: f64 = 5.0;
const MEAN_TEST_ERROR: &str = "Mean Etest (%)";

/// The paper's trainer, without a reason to stop.
pub(super) fn build_paper_options() -> TrainOptions {
    TrainOptions {
        trainer: Some(Trainer::Backprop),
        slope: 0.8,
        learning_rate: Some(0.5),
        ..TrainOptions::default()
    }
}

/// A table as printed: each row's label, and its cell for each of the four methods.
pub(super) struct PaperTable(Vec<(String, [String; 4])>);

impl PaperTable {
    pub(super) fn load(fixtures: &Fixtures, experiment: &Experiment) -> Result<Self> {
        Ok(Self(fixtures.read_table(&format!("silvestre-table-{}", experiment.table + 1))?))
    }

    fn parse_row(&self, label: &str) -> Result<Vec<f64>> {
        let (_, cells) = self
            .0
            .iter()
            .find(|row| row.0 == label)
            .with_context(|| format!("no row {label:?}"))?;
        cells.iter().map(|cell| Ok(cell.parse()?)).collect()
    }

    pub(super) fn sizes(&self) -> Result<Vec<usize>> {
        Ok(self.parse_row("Hidden Neurons")?.into_iter().map(|size| size as usize).collect())
    }

    fn print_beside(&self, ours: &[StudyColumn]) {
        println!(
            "{:22}{}",
            "ours / the paper's",
            ["D", "R² ≥ 0.8", "RF", "N train"].map(|method| format!("{method:>20}")).concat()
        );
        for (index, (label, cells)) in self.0.iter().enumerate() {
            let pairs = ours
                .iter()
                .zip(cells)
                .map(|(ours, paper)| format!("{:>20}", format!("{} / {paper}", ours.cells[index])));
            println!("{label:22}{}", pairs.collect::<String>());
        }
    }
}

/// Our results at one size.
struct StudyColumn {
    /// In the order of the printed rows.
    cells: Vec<String>,
    mean_test_error: f64,
}

pub(super) fn run(fixtures: &Fixtures, failures: &mut Failures) -> Result<()> {
    for experiment in [GLASS, ECOLI] {
        let (printed, data) =
            (PaperTable::load(fixtures, &experiment)?, fixtures.split(&experiment)?);
        let (sizes, epochs) = (printed.sizes()?, printed.parse_row("Mean Epoch")?);
        let at_printed_epochs = |(&hidden, epochs): (&usize, f64)| {
            run_study(
                &data,
                hidden,
                TrainOptions { epochs: Some(epochs.round() as usize), ..build_paper_options() },
            )
        };
        let ours = sizes.iter().zip(epochs).map(at_printed_epochs).collect::<Result<Vec<_>>>()?;
        println!(
            "\nTable {}: {RUN_COUNT} runs on {}, at the printed mean epochs",
            experiment.table + 1,
            experiment.name
        );
        printed.print_beside(&ours);
        for ((ours, paper), hidden) in
            ours.iter().zip(printed.parse_row(MEAN_TEST_ERROR)?).zip(&sizes)
        {
            let ours = ours.mean_test_error;
            failures.check((ours - paper).abs() <= TOLERANCE, || {
                format!(
                    "{}, {hidden} neurons: mean test error {ours:.1}, not {paper}",
                    experiment.name
                )
            });
        }

        // The paper does not say whether its gradient is the mean loss's or the summed loss's.
        let readings = [("mean", 0.05), ("summed", 0.05 / data[0].rows() as f64)];
        for (loss, norm) in readings.into_iter().filter(|_| experiment.name == GLASS.name) {
            let options = TrainOptions { gradient_norm: Some(norm), ..build_paper_options() };
            let ours = sizes
                .iter()
                .map(|&hidden| run_study(&data, hidden, options))
                .collect::<Result<Vec<_>>>()?;
            println!(
                "\nThe same, until the {loss} loss's gradient norm is 0.05 or for 500 epochs (not checked)"
            );
            printed.print_beside(&ours);
        }
    }
    Ok(())
}

fn run_study(
    [train, test]: &[Dataset; 2],
    hidden: usize,
    options: TrainOptions,
) -> Result<StudyColumn> {
    let start = Instant::now();
    let samples = Samples::new(train);
    let jobs = (0..RUN_COUNT)
        .map(|seed| Job::new(&samples, hidden, &options, seed))
        .collect::<Result<Vec<_>, _>>()?;
    let mut runs = Vec::new();
    for run in train_many(&jobs, &options, &|_| true)? {
        let run = run?;
        let model = samples.model(run.network)?;
        runs.push([
            run.outcome.epochs as f64,
            100.0 * model.error(train)?,
            100.0 * model.error(test)?,
        ]);
    }
    let [epochs, train_errors, test_errors] =
        [0, 1, 2].map(|field| runs.iter().map(|run| run[field]).collect::<Array1<f64>>());
    let mean = |values: &Array1<f64>| values.sum() / RUN_COUNT as f64;
    let mut sorted = test_errors.to_vec();
    sorted.sort_by(f64::total_cmp);
    let quartile = |which: usize| {
        sorted[which * sorted.len() / 4 - 1].midpoint(sorted[which * sorted.len() / 4])
    };
    // The paper's best network is the one with the lowest training error.
    let best = runs.iter().min_by(|a, b| a[1].total_cmp(&b[1])).context("no runs")?[2];

    let errors = [
        mean(&train_errors),
        train_errors.std(1.0),
        mean(&test_errors),
        test_errors.std(1.0),
        quartile(1),
        quartile(3),
        best,
    ];
    let mut cells = vec![
        hidden.to_string(),
        format!("{:.1}", mean(&epochs)),
        format!("{:.2} s", start.elapsed().as_secs_f64()),
    ];
    cells.extend(errors.map(|value| format!("{value:.3}")));
    Ok(StudyColumn { cells, mean_test_error: mean(&test_errors) })
}
