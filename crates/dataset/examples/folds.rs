//! Makes stratified folds, and standardises each on its training rows alone.

use ndarray::Array2;
use neurosize_dataset::{Dataset, Error, Scaler};

fn main() -> Result<(), Error> {
    let rows = Array2::from_shape_fn((12, 2), |(row, column)| (row * (column + 1)) as f64);
    let data = Dataset::classification(rows.view(), &["a", "b", "b"].repeat(4))?;
    for fold in data.folds(4, 0)? {
        let scaler = Scaler::for_inputs(&data.select(&fold.train)?);
        println!("test rows {:?}, training means {:.2?}", fold.test, scaler.means());
    }
    Ok(())
}
