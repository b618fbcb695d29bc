//! Generators of inputs.

use ndarray::Array2;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{Form, Linkage, Metric};

/// A configuration that tries the same `cases` inputs on every run.
pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    }
}

fn generate_table(
    max_row_count: usize,
    max_column_count: usize,
    value: impl Strategy<Value = f64> + Clone,
) -> impl Strategy<Value = Array2<f64>> {
    (1..=max_row_count, 1..=max_column_count).prop_flat_map(move |shape| {
        proptest::collection::vec(value.clone(), shape.0 * shape.1)
            .prop_map(move |values| Array2::from_shape_fn(shape, |(i, j)| values[i * shape.1 + j]))
    })
}

/// Tables of continuous values, in which ties are very unlikely.
pub fn distinct_rows(
    max_row_count: usize,
    max_column_count: usize,
) -> impl Strategy<Value = Array2<f64>> {
    generate_table(max_row_count, max_column_count, -10.0..10.0).no_shrink()
}

/// Tables on a small grid of positive integers, full of equal rows and equal distances.
pub fn tied_rows(
    max_row_count: usize,
    max_column_count: usize,
) -> impl Strategy<Value = Array2<f64>> {
    generate_table(max_row_count, max_column_count, (1..5).prop_map(f64::from))
}

/// Tables that are continuous, tied, or spread over many orders of magnitude.
pub fn rows(max_row_count: usize, max_column_count: usize) -> impl Strategy<Value = Array2<f64>> {
    let multi_scale = (-6..7, 1.0..1.001).prop_map(|(power, x): (i32, f64)| x * 10f64.powi(power));
    prop_oneof![
        distinct_rows(max_row_count, max_column_count),
        tied_rows(max_row_count, max_column_count),
        generate_table(max_row_count, max_column_count, multi_scale),
    ]
}

/// Any linkage.
pub fn linkage() -> impl Strategy<Value = Linkage> {
    select(&Linkage::ALL)
}

/// Either form.
pub fn form() -> impl Strategy<Value = Form> {
    select(&[Form::Geometric, Form::Unsquared])
}

/// Any metric. Pearson rejects constant rows, and cosine rejects all-zero rows.
pub fn metric() -> impl Strategy<Value = Metric> {
    use Metric::*;
    select(&[
        Euclidean,
        MeanEuclidean,
        Manhattan,
        Minkowski(1.5),
        Minkowski(3.0),
        Chebyshev,
        Gower,
        Cattell,
        Canberra,
        BrayCurtis,
        SokalSneath,
        Cosine,
        Pearson,
    ])
}
