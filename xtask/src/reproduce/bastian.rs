//! Bastian's examples z = xᵖ + yᵖ. His sampling and thresholds are unknown, so his tables can be
//! compared but not matched.

use anyhow::{Context, Result};
use ndarray::{Array2, Axis};
use neurosize_cluster::{Control, FuzzyOptions, fuzzy_cmeans};
use neurosize_dataset::{Dataset, Targets};
use neurosize_mlp::{Model, TrainOptions};
use neurosize_sizing::{Method, Options};
use neurosize_stats::fukuyama_sugeno;

use super::Failures;
use super::fixtures::Fixtures;

/// `side` × `side` points from −`limit` to `limit`, with z scaled so that it spans [0, 1] on [−1, 1]².
fn build_surface(power: i32, side: usize, limit: f64) -> Result<Dataset<'static>> {
    let coordinate = |(row, axis): (usize, usize)| {
        limit * (2.0 * [row / side, row % side][axis] as f64 / (side - 1) as f64 - 1.0)
    };
    let points = Array2::from_shape_fn((side * side, 2), coordinate);
    let lowest = if power % 2 == 0 { 0.0 } else { -2.0 };
    let heights = (points.powi(power).sum_axis(Axis(1)) - lowest) / (2.0 - lowest);
    Ok(Dataset::regression(points, heights.insert_axis(Axis(1)).view())?)
}

pub(super) fn run(fixtures: &Fixtures, failures: &mut Failures) -> Result<()> {
    let results: Vec<(i32, usize, usize, usize)> = fixtures.read_table("bastian-results")?;
    for power in 2..=5 {
        // The test points are the centres of the grid's cells.
        let (grid, off_grid) = (build_surface(power, 21, 1.0)?, build_surface(power, 20, 0.95)?);
        let paper = results.iter().find(|result| result.0 == power);
        let printed = paper.map_or(Ok(Vec::new()), |paper| {
            fixtures.read_table(&format!("bastian-table-{}", paper.1))
        })?;
        println!(
            "\nz = x^{power} + y^{power}\nsize   validity  the paper's  MSE off the grid  the paper's"
        );
        print_by_size(&grid, &off_grid, &printed)?;

        let sizing = neurosize_sizing::size(
            &grid,
            &Options { method: Method::Bastian, ..Options::default() },
            &|_, _| true,
        )?;
        let error = sizing.model.as_ref().context("no model")?.error(&off_grid)?.powi(2);
        println!(
            "Ours:  {} clusters, then {} neurons with MSE {error:.1e}",
            sizing.estimates[&Method::Fuzzy],
            sizing.hidden
        );
        let Some(&(.., clusters, size)) = paper else {
            println!("Paper: its table for this function is not in our copy");
            continue;
        };
        let (.., max_error) = *printed
            .iter()
            .find(|row| row.0 == size)
            .context("the final size is not in the table")?;
        println!("Paper: {clusters} clusters, then {size} neurons with MSE {max_error:.1e}");
        failures.check(sizing.hidden <= size && error <= max_error, || {
            format!("power {power}: {} neurons with MSE {error:.1e}", sizing.hidden)
        });
    }
    Ok(())
}

fn print_by_size(grid: &Dataset, off_grid: &Dataset, printed: &[(usize, f64, f64)]) -> Result<()> {
    let Targets::Values(heights) = grid.targets() else { unreachable!("a surface has values") };
    let training =
        TrainOptions { weight_decay: Some(1e-4), max_epochs: 2000, ..TrainOptions::default() };
    for size in 2..=printed.last().map_or(14, |row| row.0) {
        let partition =
            fuzzy_cmeans(heights.view(), size, &FuzzyOptions::default(), &Control::default())?;
        let validity = fukuyama_sugeno(heights.view(), &partition)?;
        let error = Model::train(grid, size, &training, 0, &|_| true)?.0.error(off_grid)?.powi(2);
        let paper = printed.iter().find(|row| row.0 == size);
        let [paper_validity, paper_error] = paper.map_or(["-".into(), "-".into()], |row| {
            [format!("{:.3}", row.1), format!("{:.1e}", row.2)]
        });
        println!("{size:4} {validity:10.3} {paper_validity:>12} {error:17.1e} {paper_error:>12}");
    }
    Ok(())
}
