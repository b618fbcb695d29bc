//! Silvestre's Figure 1, the hyperplanes that solve XOR, and Figure 2, the merge heights of a class.

use std::path::Path;

use anyhow::Result;
use ndarray::{Array2, array};
use neurosize_cluster::{Control, Distances, Form, Linkage, Metric};
use neurosize_dataset::{Dataset, Scaler};
use neurosize_mlp::{Hyperplane, Job, Samples, TrainOptions, train_many};
use neurosize_stats::{History, Rule};
use plotters::prelude::*;

use super::Failures;
use super::fixtures::{Fixtures, GLASS};

const START_COUNT: u64 = 16;
const XOR_LABELS: [usize; 4] = [0, 1, 1, 0];

fn build_xor_rows() -> Array2<f64> {
    array![[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]
}

pub(super) fn run(fixtures: &Fixtures, failures: &mut Failures) -> Result<()> {
    let directory = crate::root().join("target/reproduce");
    std::fs::create_dir_all(&directory)?;
    println!();
    let solutions = [solve_xor(4, failures)?, solve_xor(2, failures)?];
    draw_hyperplanes(&directory.join("figure-1.svg"), &solutions)?;

    // The figure's heights, up to 11, need the class standardised by itself.
    let [train, _] = fixtures.split(&GLASS)?;
    let class = train.select(&train.class_rows()[1])?;
    let rows = Scaler::for_inputs(&class).transform(class.inputs())?;
    let tree = Distances::from_rows(rows.view(), Metric::Euclidean)?.tree(
        Linkage::Average,
        Form::Unsquared,
        &Control::default(),
    )?;
    let clusters = History::from_rows(rows.view(), &tree)?.clusters(Rule::Jump);
    println!("Glass, class 2: the largest jump gives {clusters} clusters; the paper's gives 2.");
    failures.check(clusters == 2, || format!("Figure 2's largest jump gives {clusters} clusters"));
    draw_heights(
        &directory.join("figure-2.svg"),
        &tree.merges().iter().map(|merge| merge.height).collect::<Vec<_>>(),
    )?;
    println!("Wrote figure-1.svg and figure-2.svg in {}", directory.display());
    Ok(())
}

/// The hyperplanes of the first start that solves XOR.
fn solve_xor(hidden: usize, failures: &mut Failures) -> Result<Vec<Hyperplane>> {
    let data = Dataset::classification(build_xor_rows(), &XOR_LABELS)?;
    let samples = Samples::new(&data);
    let options =
        TrainOptions { epochs: Some(50_000), momentum: 0.9, ..super::study::build_paper_options() };
    let jobs = (0..START_COUNT)
        .map(|seed| Job::new(&samples, hidden, &options, seed))
        .collect::<Result<Vec<_>, _>>()?;
    let mut solutions = Vec::new();
    for run in train_many(&jobs, &options, &|_| true)? {
        let model = samples.model(run?.network)?;
        solutions.extend((model.error(&data)? == 0.0).then(|| model.hyperplanes()));
    }
    println!("XOR with {hidden} neurons: solved from {} of {START_COUNT} starts.", solutions.len());
    failures.check(!solutions.is_empty(), || format!("XOR is not solved with {hidden} neurons"));
    Ok(solutions.into_iter().next().unwrap_or_default())
}

fn draw_hyperplanes(path: &Path, solutions: &[Vec<Hyperplane>]) -> Result<()> {
    let page = SVGBackend::new(path, (800, 420)).into_drawing_area();
    page.fill(&WHITE)?;
    for (panel, planes) in page.split_evenly((1, 2)).iter().zip(solutions) {
        let mut chart = build_chart(panel, &format!("XOR with {} hidden neurons", planes.len()))
            .build_cartesian_2d(-0.5..1.5, -0.5..1.5)?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_labels(5)
            .y_labels(5)
            .x_desc("x1")
            .y_desc("x2")
            .draw()?;
        for Hyperplane { weights, bias } in planes {
            // Where the line crosses the four sides of the frame.
            let across =
                |side: f64, along: usize| -(bias + weights[along] * side) / weights[1 - along];
            let crossings = [-0.5, 1.5]
                .into_iter()
                .flat_map(|side| [(side, across(side, 0)), (across(side, 1), side)]);
            let inside =
                crossings.filter(|(x, y)| [x, y].iter().all(|value| (-0.5..=1.5).contains(*value)));
            chart.draw_series(LineSeries::new(inside, BLUE))?;
        }
        let style = |label| ShapeStyle { filled: label == 1, ..BLACK.into() };
        chart.draw_series(
            build_xor_rows()
                .outer_iter()
                .zip(XOR_LABELS)
                .map(|(row, label)| Circle::new((row[0], row[1]), 6, style(label))),
        )?;
    }
    Ok(page.present()?)
}

fn draw_heights(path: &Path, heights: &[f64]) -> Result<()> {
    let page = SVGBackend::new(path, (560, 420)).into_drawing_area();
    page.fill(&WHITE)?;
    let top = heights.iter().copied().fold(0.0, f64::max).ceil();
    let mut chart = build_chart(&page, "Merge heights of Glass, class 2")
        .build_cartesian_2d(0..heights.len() + 1, 0.0..top)?;
    chart.configure_mesh().disable_mesh().x_desc("step").y_desc("distance").draw()?;
    chart.draw_series(LineSeries::new((1..).zip(heights.iter().copied()), BLUE).point_size(2))?;
    Ok(page.present()?)
}

fn build_chart<'a, 'b, Backend: DrawingBackend>(
    area: &'a DrawingArea<Backend, plotters::coord::Shift>,
    caption: &str,
) -> ChartBuilder<'a, 'b, Backend> {
    let mut builder = ChartBuilder::on(area);
    builder
        .caption(caption, ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(40)
        .y_label_area_size(48);
    builder
}
