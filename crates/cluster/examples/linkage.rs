//! Compares six linkages on a few points, and cuts the tree with the highest cophenetic
//! correlation.

use ndarray::array;
use neurosize_cluster::{Control, Distances, Error, Form, Linkage, Metric};

fn main() -> Result<(), Error> {
    let rows = array![[0.0, 0.0], [0.4, 1.0], [5.0, 0.0], [5.0, 2.0], [9.0, 9.0]];
    let distances = Distances::from_rows(rows.view(), Metric::Euclidean)?;
    let best = distances.best_tree(&Linkage::PAPER, Form::Geometric, &Control::default())?;
    for (linkage, correlation) in &best.correlations {
        println!("{linkage:>9}  {correlation:.4?}");
    }
    println!("{} cut in three: {:?}", best.linkage, best.tree.cut(3)?);
    Ok(())
}
