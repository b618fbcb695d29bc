//! Sizes a network for z = x³ + y³.

use ndarray::{Array2, Axis};
use neurosize_sizing::dataset::Dataset;
use neurosize_sizing::{Error, Options, size};

fn main() -> Result<(), Error> {
    let points = Array2::from_shape_fn((400, 2), |(row, axis)| {
        [row % 20, row / 20][axis] as f64 / 9.5 - 1.0
    });
    let heights = points.powi(3).sum_axis(Axis(1)).insert_axis(Axis(1));
    let sizing =
        size(&Dataset::regression(points, heights.view())?, &Options::default(), &|_, _| true)?;
    for candidate in &sizing.candidates {
        println!("{:3} neurons: RMSE {:.4}", candidate.hidden, candidate.score.error);
    }
    println!("{} neurons. {}", sizing.hidden, sizing.reason);
    Ok(())
}
