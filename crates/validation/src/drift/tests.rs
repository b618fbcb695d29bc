use ndarray::{Array2, s};
use ndarray_rand::rand::{Rng, SeedableRng};
use ndarray_rand::rand_distr::StandardNormal;
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::dataset::Dataset;
use crate::mlp::{Encoder, Job, Samples, TrainOptions};

/// Uniform, normal, log-normal, Pareto, zero-inflated and discrete columns. Each `group_size`
/// consecutive rows are equal.
fn draw_rows(row_count: usize, group_size: usize, random: &mut ChaCha8Rng) -> Array2<f64> {
    let draw_value = |(_, column): (usize, usize)| {
        let (uniform, normal): (f64, f64) = (random.random(), random.sample(StandardNormal));
        let discrete = (-2.0 * (1.0 - uniform).ln()).floor();
        [
            uniform,
            normal,
            (1.5 * normal).exp(),
            (1.0 - uniform).powf(-0.7),
            (normal - 1.0).max(0.0),
            discrete,
        ][column]
    };
    let groups = Array2::from_shape_fn((row_count.div_ceil(group_size), 6), draw_value);
    Array2::from_shape_fn((row_count, 6), |(row, column)| groups[[row / group_size, column]])
}

/// An untrained model with the ranges of `values`.
fn build_model(values: &Array2<f64>, group_size: usize) -> Model {
    let data = Dataset::regression(values.view(), values.slice(s![.., ..1])).unwrap();
    let samples = Samples::encoded(&data, Encoder::standard(&data).into()).unwrap();
    let recipe = TrainOptions::default().recipe(data.task(), data.rows()).unwrap();
    let network = Job::random(&samples, 1.into(), &recipe, 0).unwrap().network;
    let units = Vec::from_iter((0..data.rows()).map(|row| row / group_size));
    samples.model(network).unwrap().with_input_ranges(&data, Some(&units)).unwrap()
}

#[test]
fn at_most_one_file_in_twenty_from_the_training_distribution_gets_a_warning() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for (train_count, test_count, group_size) in
        [(40, 500, 1), (300, 1, 1), (300, 20, 1), (300, 300, 1), (1_000, 1, 1), (600, 300, 10)]
    {
        let has_warning = |_: &usize| {
            let model = build_model(&draw_rows(train_count, group_size, &mut random), group_size);
            !detect_drift(&model, draw_rows(test_count, group_size, &mut random).view()).is_empty()
        };
        let count = (0..400).filter(has_warning).count();
        assert!(count <= 20, "{count} of 400, for {train_count} and {test_count} rows");
    }
}

#[test]
fn a_changed_unit_a_shift_and_one_distant_row_are_each_detected() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let model = build_model(&draw_rows(300, 1, &mut random), 1);
    let rows = draw_rows(200, 1, &mut random);
    let detect = |row_count: usize, change: &dyn Fn(f64) -> f64| {
        let mut rows = rows.slice(s![..row_count, ..]).to_owned();
        rows.column_mut(0).mapv_inplace(change);
        let drifts = detect_drift(&model, rows.view());
        drifts.into_iter().find(|drift| drift.column == "column_1").unwrap()
    };
    let rescaled = detect(200, &|value| 60.0 * (value + 1.0));
    assert!(
        rescaled.to_string().contains("outside the training range in 200 of 200 rows"),
        "{rescaled}"
    );
    let narrowed = detect(200, &|value| 0.5 + value / 4.0);
    assert!(narrowed.out_of_range_count == 0 && narrowed.shift > Some(0.6), "{narrowed}");
    let distant = detect(1, &|_| 3.0);
    assert_eq!((distant.out_of_range_count, distant.shift), (1, None));
}
