//! Trains sixteen seeds on XOR at once, with row-by-row backpropagation.

use ndarray::array;
use neurosize_mlp::dataset::Dataset;
use neurosize_mlp::{Error, Job, Samples, TrainOptions, Trainer, train_many};

fn main() -> Result<(), Error> {
    let rows = array![[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
    let data = Dataset::classification(rows, &[0, 1, 1, 0])?;
    let samples = Samples::new(&data);
    let options = TrainOptions {
        trainer: Some(Trainer::Backprop),
        epochs: Some(20_000),
        momentum: 0.9,
        ..Default::default()
    };
    let jobs =
        (0..16).map(|seed| Job::new(&samples, 4, &options, seed)).collect::<Result<Vec<_>, _>>()?;
    for (seed, trained) in train_many(&jobs, &options, &|_| true)?.into_iter().enumerate() {
        println!("seed {seed:2}: error {}", samples.model(trained?.network)?.error(&data)?);
    }
    Ok(())
}
