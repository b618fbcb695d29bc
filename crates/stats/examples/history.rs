//! Prints the cluster count that each rule selects for three groups of points.

use ndarray::Array2;
use neurosize_stats::cluster::{Control, Distances, Form, Linkage, Metric};
use neurosize_stats::{Error, History, Rule};

fn main() -> Result<(), Error> {
    let generate_value = |(row, column)| {
        (row % 3 == column) as u8 as f64 * 9.0 + ((row * row + column) as f64).sin()
    };
    let rows = Array2::from_shape_fn((90, 3), generate_value);
    let distances = Distances::from_rows(rows.view(), Metric::Euclidean)?;
    let tree = distances.tree(Linkage::Ward, Form::Geometric, &Control::default())?;
    let history = History::from_rows(rows.view(), &tree)?;
    for &rule in Rule::ALL {
        println!("{rule:>12}  {}", history.clusters(rule));
    }
    Ok(())
}
