//! The pieces estimate, and when each estimate is computed.

mod support;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ndarray::{Array2, ArrayView1, Axis, concatenate};

use neurosize_sizing::dataset::Dataset;
use neurosize_sizing::{Method, Options, Stage, estimate, size};
use support::draw_matrix;

/// A `function` of the `inputs`, plus noise of deviation 0.3.
fn build_regression(
    inputs: Array2<f64>,
    function: impl Fn(ArrayView1<f64>) -> f64,
) -> Dataset<'static> {
    let values = inputs.map_axis(Axis(1), function).insert_axis(Axis(1));
    let values = draw_matrix(values.dim(), 99) * 0.3 + values;
    Dataset::regression(inputs, values.view()).unwrap()
}

fn build_classification(
    inputs: Array2<f64>,
    label: impl Fn(ArrayView1<f64>) -> usize,
) -> Dataset<'static> {
    let labels = inputs.map_axis(Axis(1), label).to_vec();
    Dataset::classification(inputs, &labels).unwrap()
}

fn build_options() -> Options {
    Options { papers_estimates: false, ..Options::default() }
}

fn estimate_size(data: &Dataset) -> usize {
    estimate(data, &build_options(), &|_, _| true).unwrap().sizes[&Method::Pieces]
}

#[test]
fn a_linear_target_needs_one_neuron_however_the_inputs_clump() {
    for (seed, shape) in [(300, 3), (300, 10), (2000, 10), (1000, 40)].into_iter().enumerate() {
        let inputs = draw_matrix(shape, seed as u64).mapv(|x| x.signum() + 0.3 * x);
        assert_eq!(
            estimate_size(&build_regression(inputs.clone(), |x| x[0] - x[1] + x[2])),
            1,
            "{shape:?}"
        );
        assert_eq!(
            estimate_size(&build_classification(inputs, |x| usize::from(x[0] + x[1] > x[2]))),
            1,
            "{shape:?}"
        );
    }
}

#[test]
fn more_nonlinear_terms_need_more_neurons() {
    let sizes = [1, 2, 4].map(|term_count| {
        estimate_size(&build_regression(draw_matrix((1500, 6), 0), |x| {
            x.iter().take(term_count).map(|x| x.abs()).sum()
        }))
    });
    assert!((2..=4).contains(&sizes[0]) && sizes.is_sorted_by(|a, b| a < b), "{sizes:?}");
}

#[test]
fn a_nonlinearity_without_a_linear_trend_is_detected() {
    let quadrants =
        build_classification(draw_matrix((600, 6), 0), |x| usize::from(x[0] * x[1] > 0.0));
    assert!(estimate_size(&quadrants) >= 3);
    let one_of_many = build_regression(draw_matrix((1000, 200), 0), |x| x[150].abs());
    assert!(estimate_size(&one_of_many) >= 2);
}

#[test]
fn five_ordinal_classes_need_fewer_neurons_than_five_nominal_ones() {
    let ordinal =
        build_classification(draw_matrix((800, 6), 0), |x| (x[0] + 2.5).clamp(0.0, 4.0) as usize);
    let highest = |x: ArrayView1<f64>| (0..5).max_by(|&a, &b| x[a].total_cmp(&x[b])).unwrap();
    // One neuron is enough for the first, and the estimate aims at a factor of two.
    assert!(estimate_size(&ordinal) <= 2);
    assert_eq!(estimate_size(&build_classification(draw_matrix((800, 6), 0), highest)), 4);
}

#[test]
fn units_row_numbers_and_zero_weight_rows_do_not_change_the_estimate() {
    let inputs = draw_matrix((600, 3), 0);
    let is_inside = |row: usize| inputs.row(row).pow2().sum() < 2.4;
    let mut order = Vec::from_iter(0..600);
    order.sort_by_key(|&row| is_inside(row));
    let labels = Vec::from_iter(order.iter().map(|&row| is_inside(row)));
    let sorted = inputs.select(Axis(0), &order);
    let estimate_inputs =
        |inputs| estimate_size(&Dataset::classification(inputs, &labels).unwrap());
    let plain = estimate_inputs(sorted.clone());
    assert!(plain >= 4, "{plain}");

    assert_eq!(estimate_inputs(&sorted * &ndarray::array![1e-9, 1.0, 1e9] + 1e-7), plain);
    let numbers = Array2::from_shape_fn((600, 1), |(row, _)| row as f64);
    assert_eq!(estimate_inputs(concatenate![Axis(1), numbers, sorted]), plain);
    let opposite = labels.iter().map(|label| !label);
    let both = Vec::from_iter(labels.iter().copied().chain(opposite));
    let twice = Dataset::classification(concatenate![Axis(0), sorted, sorted], &both).unwrap();
    assert_eq!(
        estimate_size(&twice.with_weights([[1.0; 600], [0.0; 600]].concat()).unwrap()),
        plain
    );
}

#[test]
fn tables_with_nothing_to_learn_need_one_neuron() {
    let flat = Array2::from_elem((50, 1), 0.1);
    for data in [
        Dataset::regression(draw_matrix((50, 2), 0), flat.view()).unwrap(),
        Dataset::regression(flat.clone(), draw_matrix((50, 3), 0).view()).unwrap(),
        Dataset::classification(draw_matrix((2, 500), 0), &[0, 1]).unwrap(),
    ] {
        assert_eq!(estimate_size(&data), 1);
    }
}

#[test]
fn only_the_estimates_that_are_used_or_shown_are_computed() {
    let data = build_classification(draw_matrix((300, 3), 0), |x| usize::from(x[0] * x[1] > 0.0));
    let run = |options: Options| {
        let has_clustered = AtomicBool::new(false);
        let watcher = |stage, _| {
            has_clustered.fetch_or(stage == Stage::Clustering, Relaxed);
            true
        };
        (size(&data, &options, &watcher).unwrap(), has_clustered.into_inner())
    };
    let ((all, has_papers), (alone, has_papers_too)) =
        (run(Options::default()), run(build_options()));
    assert_eq!((has_papers, has_papers_too), (true, false));
    assert_eq!(alone.estimates, [(Method::Pieces, estimate_size(&data))].into());
    assert_eq!((alone.estimate, &alone.candidates), (all.estimate, &all.candidates));
    assert!(alone.verification.unwrap().start > alone.estimate.unwrap());

    let (none, has_papers) = run(Options { start: Some(5), ..build_options() });
    assert_eq!((none.estimate, none.estimates.len(), has_papers), (None, 0, false));
    let (shown, _) = run(Options { start: Some(5), ..Options::default() });
    assert_eq!((shown.estimates, shown.verification.unwrap().start), (all.estimates, 5));
}
