//! Bayesian regularization in Levenberg–Marquardt.

use ndarray::{Array1, Array2, Axis};
use ndarray_rand::RandomExt;
use ndarray_rand::rand::SeedableRng;
use ndarray_rand::rand_distr::Uniform;
use neurosize_mlp::dataset::Dataset;
use neurosize_mlp::{Job, Penalty, Samples, TrainOptions, Trainer};
use rand_chacha::ChaCha8Rng;

const NOISE_HALF_WIDTH: f64 = 0.1;

/// Rows whose target depends on the first of five inputs.
fn draw_dataset(row_count: usize, seed: u64) -> Dataset<'static> {
    let (mut rng, uniform) =
        (ChaCha8Rng::seed_from_u64(seed), Uniform::new(-1.0_f64, 1.0).unwrap());
    let inputs = Array2::random_using((row_count, 5), uniform, &mut rng);
    let noise = Array1::random_using(row_count, uniform, &mut rng) * NOISE_HALF_WIDTH;
    let targets = (&inputs.column(0) * 3.0).sin() + noise;
    Dataset::regression(inputs, targets.insert_axis(Axis(1)).view()).unwrap()
}

#[test]
fn the_evidence_regularises_a_network_with_more_weights_than_rows() {
    let options =
        TrainOptions { trainer: Some(Trainer::LevenbergMarquardt), ..TrainOptions::default() };
    let noise_rmse = NOISE_HALF_WIDTH / 3.0_f64.sqrt();
    for seed in 0..5 {
        let (train, test) = (draw_dataset(100, seed), draw_dataset(1000, seed + 100));
        let samples = Samples::new(&train);
        let [fixed_rmse, bayesian_rmse] = [false, true].map(|is_bayesian| {
            let mut recipe = options.recipe(train.task(), train.rows()).unwrap();
            recipe.penalty =
                Penalty { weight_decay: 0.03, output_decay: 0.03, group_lasso: 0.0, is_bayesian };
            let job = Job::random(&samples, 16.into(), &recipe, seed).unwrap();
            let network = job.train(&recipe, &|_| true).unwrap().network;
            samples.model(network).unwrap().error(&test).unwrap()
        });
        assert!(bayesian_rmse < 1.5 * noise_rmse, "seed {seed}: {bayesian_rmse}");
        assert!(bayesian_rmse < fixed_rmse, "seed {seed}: {bayesian_rmse} against {fixed_rmse}");
    }
}
