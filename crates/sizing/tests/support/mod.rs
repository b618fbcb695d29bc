//! Generated tables, and sizing and scoring them as the command does.

#![allow(dead_code, reason = "each test binary uses a part of this module")]

use ndarray::Array2;
use ndarray_rand::RandomExt;
use ndarray_rand::rand::{Rng, SeedableRng};
use ndarray_rand::rand_distr::StandardNormal;
use neurosize_sizing::dataset::{Column, Dataset, Roles, Table};
use neurosize_sizing::mlp::Model;
use neurosize_sizing::{Error, EvaluationOptions, Options, Score, Sizing, evaluate, size};
use rand_chacha::ChaCha8Rng;

/// `COUNT` independent columns of standard normal values.
pub(crate) fn draw_normal<const COUNT: usize>(row_count: usize, seed: u64) -> [Vec<f64>; COUNT] {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    [(); COUNT].map(|()| (0..row_count).map(|_| random.sample(StandardNormal)).collect())
}

/// A matrix of standard normal values.
pub(crate) fn draw_matrix(shape: (usize, usize), seed: u64) -> Array2<f64> {
    Array2::random_using(shape, StandardNormal, &mut ChaCha8Rng::seed_from_u64(seed))
}

/// A column of `row_count` numbers.
pub(crate) fn build_column(
    name: &str,
    row_count: usize,
    get_value: impl Fn(usize) -> f64,
) -> Column {
    Column::from_numbers(name, (0..row_count).map(get_value))
}

/// Sizes `table`, whose last column is the target.
pub(crate) fn try_size_table(table: &Table, options: Options) -> Result<Sizing, Error> {
    let (data, _) = Dataset::from_table(table, &Roles::default())?;
    size(&data, &Options { papers_estimates: false, ..options }, &|_, _| true)
}

pub(crate) fn size_table(table: &Table, options: Options) -> Sizing {
    try_size_table(table, options).unwrap()
}

/// The model as it is after saving and loading.
pub(crate) fn reload_model(sizing: &Sizing) -> Model {
    Model::from_json(sizing.model.as_ref().unwrap().to_json()).unwrap()
}

/// The saved model's error on `table`, in the measure that it was sized for.
pub(crate) fn score_table(sizing: &Sizing, table: &Table) -> Score {
    let measure = sizing.verification.as_ref().map(|verification| verification.measure);
    let options = EvaluationOptions { measure, ..EvaluationOptions::default() };
    evaluate(&reload_model(sizing), table, &options).unwrap().0.score
}

/// The saved model's first output for each row of `table`.
pub(crate) fn predict_table(sizing: &Sizing, table: &Table) -> Vec<f64> {
    let model = reload_model(sizing);
    let (values, _) = model.schema().values(table).unwrap();
    model.predict_values(values.view()).unwrap().outputs.column(0).to_vec()
}
