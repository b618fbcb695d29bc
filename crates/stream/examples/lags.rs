//! Prints the features of each forecast that is proposed for a series with a period of 12 rows.

use ndarray::Array2;
use neurosize_stream::dataset::Dataset;
use neurosize_stream::{Error, Series, SeriesColumns};

fn main() -> Result<(), Error> {
    let sales = Array2::from_shape_fn((240, 1), |(row, _)| (row + 9 * (row % 12)) as f64);
    let data = Dataset::regression(Array2::zeros((240, 1)), sales.view())?;
    let series = Series::new(&data, &SeriesColumns::default(), &[], Some(1))?;
    for stream in series.propose_forecasts()? {
        println!("{}", stream.list_feature_names().join(", "));
    }
    Ok(())
}
