//! Trains a small regression network and prints it as a C header.

use ndarray::{Array2, Axis};
use neurosize_export::mlp::dataset::Dataset;
use neurosize_export::mlp::{Error, Model, TrainOptions};
use neurosize_export::{Arithmetic, Exporter, Mcu};

fn main() -> Result<(), Error> {
    let rows = Array2::from_shape_fn((200, 2), |(row, column)| ((row * (column + 1)) as f64).sin());
    let products = rows.product_axis(Axis(1)).insert_axis(Axis(1));
    let data = Dataset::regression(rows, products.view())?;
    let (model, _outcome) = Model::train(&data, 4, &TrainOptions::default(), 0, &|_| true)?;
    let header =
        Exporter::new(&model)?.generate_c_header("product", Arithmetic::Float, Mcu::default())?;
    print!("{}", header.source);
    Ok(())
}
