//! Fuzzy c-means on edge cases.

use ndarray::{Array2, Axis, array};
use ndarray_rand::rand::SeedableRng;
use ndarray_rand::{RandomExt, rand_distr::StandardNormal};
use neurosize_cluster::{Control, Error, FuzzyOptions, FuzzyPartition, fuzzy_cmeans};
use rand_chacha::ChaCha8Rng;

fn fit_partition(
    rows: &Array2<f64>,
    cluster_count: usize,
    fuzzifier: f64,
    seed: u64,
) -> Result<FuzzyPartition, Error> {
    let options = FuzzyOptions { fuzzifier: Some(fuzzifier), seed, ..FuzzyOptions::default() };
    fuzzy_cmeans(rows.view(), cluster_count, &options, &Control::default())
}

/// Rows around 25 centres in 8 columns, and the centres.
fn generate_blobs(row_count: usize) -> (Array2<f64>, Array2<f64>) {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let centres = Array2::<f64>::random_using((25, 8), StandardNormal, &mut rng) * 12.0;
    let noise = Array2::<f64>::random_using((row_count, 8), StandardNormal, &mut rng);
    (noise + centres.select(Axis(0), &Vec::from_iter((0..row_count).map(|row| row % 25))), centres)
}

#[test]
fn a_row_on_a_centre_belongs_to_it_and_coincident_centres_count_once() {
    let partition = fit_partition(&array![[0.0], [0.0], [4.0], [4.0]], 3, 2.0, 0).unwrap();
    assert_eq!(partition.centres.nrows(), 2);
    assert!(partition.memberships.iter().all(|&u| u == 0.0 || u == 1.0));
    assert_eq!(partition.objective, 0.0);
}

#[test]
fn separate_blobs_each_get_a_centre() {
    let (rows, centres) = generate_blobs(1000);
    for (seed, fuzzifier) in (0..10).zip([2.0, 1.01].into_iter().cycle()) {
        let partition = fit_partition(&rows, 25, fuzzifier, seed).unwrap();
        for centre in centres.outer_iter() {
            let squared_distances = (&partition.centres - &centre).pow2().sum_axis(Axis(1));
            assert_eq!(
                squared_distances
                    .iter()
                    .filter(|&&squared_distance| squared_distance < 2.0)
                    .count(),
                1,
                "seed {seed}"
            );
        }
        assert!(
            partition.memberships.sum_axis(Axis(1)).iter().all(|sum| (sum - 1.0).abs() < 1e-12)
        );
    }
}

#[test]
fn the_default_fuzzifier_keeps_centres_apart_on_wide_rows() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for (column_count, group_count) in [(10, 3), (60, 3), (60, 8), (500, 5)] {
        // Each group lies eight deviations along an axis of its own.
        let mut rows = Array2::<f64>::random_using((600, column_count), StandardNormal, &mut rng);
        (0..600).for_each(|row| rows[[row, row % group_count]] += 8.0);
        let partition =
            fuzzy_cmeans(rows.view(), group_count, &FuzzyOptions::default(), &Control::default())
                .unwrap();
        for group in 0..group_count {
            let centre_count = partition.centres.column(group).iter().filter(|&&x| x > 6.0).count();
            assert_eq!(centre_count, 1, "group {group} of {group_count} in {column_count} columns");
        }
    }
}

#[test]
fn threads_do_not_change_the_result() {
    let (rows, _) = generate_blobs(9000);
    let fit_with_threads = |thread_count| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(thread_count)
            .build()
            .unwrap()
            .install(|| fit_partition(&rows, 25, 2.0, 1))
    };
    assert_eq!(fit_with_threads(1), fit_with_threads(3));
}

#[test]
fn errors_name_the_argument_and_its_range() {
    let get_message = |cluster_count, fuzzifier| {
        fit_partition(&array![[0.0], [1.0]], cluster_count, fuzzifier, 0).unwrap_err().to_string()
    };
    assert_eq!(get_message(2, 1.0), "fuzzifier m must be finite and above 1, but is 1");
    assert_eq!(get_message(3, 2.0), "clusters must be between 1 and the 2 rows, but is 3");
}
