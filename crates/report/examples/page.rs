//! Prints the report for a small regression problem. Redirect it to a file and open that.

use ndarray::Array2;
use neurosize_report::sizing::dataset::Dataset;
use neurosize_report::sizing::{Error, Options, size};

fn main() -> Result<(), Error> {
    let x = Array2::from_shape_fn((200, 1), |(row, _)| row as f64 / 20.0);
    let data = Dataset::regression(x.view(), x.sin().view())?;
    print!(
        "{}",
        neurosize_report::sizing_page(
            "y = sin x",
            &size(&data, &Options::default(), &|_, _| true)?
        )
    );
    Ok(())
}
