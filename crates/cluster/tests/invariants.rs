//! Properties that every tree has, whichever algorithm built it.

use ndarray::{Array2, Axis};
use ndarray_rand::rand::SeedableRng;
use ndarray_rand::rand::seq::SliceRandom;
use ndarray_rand::{RandomExt, rand_distr::StandardNormal};
use neurosize_cluster::testing::{self, *};
use neurosize_cluster::{
    Control, Dendrogram, Distances, Error, Form, Linkage, Metric, VectorLevel,
};
use proptest::prelude::*;
use rand_chacha::ChaCha8Rng;

fn build_euclidean_tree(
    rows: &Array2<f64>,
    linkage: Linkage,
    form: Form,
) -> Result<Dendrogram, Error> {
    Distances::from_rows(rows.view(), Metric::Euclidean)?.tree(linkage, form, &Control::default())
}

/// A memory limit that fits the unions' distances, but not those of all pairs.
fn get_union_memory_limit(distances: &Distances) -> u64 {
    7 * distances.row_count().pow(2) as u64
}

/// Checks the tree from rows and from a precomputed matrix at each vector level, and under a low
/// memory limit.
fn check_all_configurations(
    distances: &Distances,
    linkage: Linkage,
    form: Form,
) -> Result<(), TestCaseError> {
    let condensed = distances.to_condensed(&Control::default())?;
    for source in [distances, &Distances::from_condensed(condensed.view())?] {
        for vectors in VectorLevel::available() {
            let tree = source.tree(linkage, form, &Control { vectors, ..Control::default() })?;
            check_closest_pairs(&tree, distances, linkage, form)?;
        }
    }
    let low_memory =
        Control { memory_limit: get_union_memory_limit(distances), ..Control::default() };
    check_closest_pairs(&distances.tree(linkage, form, &low_memory)?, distances, linkage, form)
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn euclidean_merges_are_closest_pairs(rows in rows(150, 10), linkage in linkage(), form in form()) {
        check_all_configurations(&Distances::from_rows(rows.view(), Metric::Euclidean)?, linkage, form)?;
    }

    #[test]
    fn merges_are_closest_pairs_under_any_memory_limit(rows in prop_oneof![rows(90, 160), rows(150, 10)], linkage in linkage()) {
        let distances = Distances::from_rows(rows.view(), Metric::Euclidean)?;
        for (vectors, memory_limit) in VectorLevel::available().into_iter().zip([0, 2000, 50, 0]).chain([(VectorLevel::best(), u64::MAX)]) {
            let control = Control { vectors, memory_limit, ..Control::default() };
            let tree = distances.tree(linkage, Form::Geometric, &control)?;
            check_closest_pairs(&tree, &distances, linkage, Form::Geometric)?;
        }
    }

    #[test]
    fn merges_are_closest_pairs_in_every_metric(
        rows in prop_oneof![distinct_rows(110, 9), tied_rows(110, 9)],
        metric in metric(), linkage in linkage(), form in form(),
    ) {
        let distances = Distances::from_rows(rows.view(), metric);
        prop_assume!(!matches!(distances, Err(Error::ConstantRow { .. })));
        check_all_configurations(&distances?, linkage, form)?;
    }

    #[test]
    fn cuts_nest_and_monotone_trees_are_ultrametric(rows in rows(40, 4), linkage in linkage(), form in form()) {
        let tree = build_euclidean_tree(&rows, linkage, form)?;
        check_cuts(&tree)?;
        if linkage.is_monotone() {
            check_ultrametric(&tree)?;
        }
    }

    #[test]
    fn trees_are_invariant_to_permutation_translation_and_scale(
        rows in distinct_rows(110, 5), linkage in linkage(), form in form(),
        seed: u64, shift in -10.0..10.0, scale in 0.001..1000.0,
    ) {
        let mut order: Vec<usize> = (0..rows.nrows()).collect();
        order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        let transformed = (rows.select(Axis(0), &order) + shift) * scale;
        let trees = (build_euclidean_tree(&rows, linkage, form)?, build_euclidean_tree(&transformed, linkage, form)?);
        check_same_tree(&trees.0, &trees.1, &order, scale)?;
    }

    #[test]
    fn the_correlation_is_that_of_the_two_matrices(rows in rows(80, 4), linkage in linkage()) {
        let control = Control::default();
        let distances = Distances::from_rows(rows.view(), Metric::Euclidean)?;
        let tree = distances.tree(linkage, Form::Geometric, &control)?;
        let (d, c) = (distances.to_condensed(&control)?, tree.cophenetic_distances(&control)?);
        let is_non_constant = c.iter().any(|x| (x - c[0]).abs() > 1e-9 * c[0]);
        let expected = is_non_constant.then(|| {
            let (d, c) = (&d - d.sum() / d.len() as f64, &c - c.sum() / c.len() as f64);
            d.dot(&c) / (d.dot(&d) * c.dot(&c)).sqrt()
        });
        for source in [&distances, &Distances::from_condensed(d.view())?] {
            match (source.cophenetic_correlation(&tree, &control)?, expected) {
                (Some(actual), Some(expected)) => prop_assert!((actual - expected).abs() < 1e-9),
                (actual, expected) => prop_assert_eq!(actual, expected),
            }
        }
    }
}

#[test]
fn tie_breaking_is_independent_of_the_thread_count() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (column_count, metric) in
        [(3, Metric::Euclidean), (48, Metric::Euclidean), (4, Metric::Manhattan)]
    {
        let rows =
            Array2::<f64>::random_using((1500, column_count), StandardNormal, &mut rng).round();
        let distances = Distances::from_rows(rows.view(), metric).unwrap();
        let results = [1, 2, 5].map(|thread_count| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
            let best =
                |linkage| distances.best_tree(&[linkage], Form::Geometric, &Control::default());
            pool.install(|| Linkage::ALL.map(|linkage| best(linkage).unwrap()))
        });
        assert!(results[0] == results[1] && results[0] == results[2]);
    }
}

#[test]
fn rows_and_matrix_agree_on_a_larger_table() {
    let rows = Array2::random_using((1200, 6), StandardNormal, &mut ChaCha8Rng::seed_from_u64(2));
    let control = Control::default();
    let condensed = Distances::from_rows(rows.view(), Metric::Euclidean)
        .unwrap()
        .to_condensed(&control)
        .unwrap();
    let precomputed = Distances::from_condensed(condensed.view()).unwrap();
    for linkage in Linkage::ALL {
        let from_rows = build_euclidean_tree(&rows, linkage, Form::Geometric).unwrap();
        let from_matrix = precomputed.tree(linkage, Form::Geometric, &control).unwrap();
        check_same_tree(&from_rows, &from_matrix, &Vec::from_iter(0..1200), 1.0).unwrap();
    }
}

/// Large enough to exhaust neighbour lists, to scan in several jobs, and to rebuild an index.
#[test]
fn a_low_memory_limit_gives_the_tree_of_the_matrix() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for (shape, metric, form, has_dominant_cluster) in [
        ((1100, 150), Metric::Euclidean, Form::Geometric, false),
        ((1100, 40), Metric::Euclidean, Form::Geometric, true),
        ((1100, 150), Metric::Gower, Form::Geometric, false),
        ((1100, 8), Metric::Cosine, Form::Unsquared, false),
        ((1100, 50), Metric::Pearson, Form::Unsquared, false),
        ((3100, 2), Metric::Euclidean, Form::Geometric, true),
        ((3100, 4), Metric::Cosine, Form::Unsquared, false),
        ((1700, 2), Metric::Cosine, Form::Unsquared, false),
    ] {
        let mut rows = Array2::<f64>::random_using(shape, StandardNormal, &mut rng);
        if has_dominant_cluster {
            // With norms this uneven, one cluster absorbs the other rows one by one.
            rows *= &Array2::<f64>::random_using((shape.0, 1), StandardNormal, &mut rng).exp();
        }
        let distances = Distances::from_rows(rows.view(), metric).unwrap();
        let condensed = distances.to_condensed(&Control::default()).unwrap();
        let precomputed = Distances::from_condensed(condensed.view()).unwrap();
        let memory_limit =
            if metric == Metric::Gower { get_union_memory_limit(&distances) } else { 0 };
        for linkage in Linkage::ALL {
            let expected = precomputed.tree(linkage, form, &Control::default()).unwrap();
            let actual =
                distances.tree(linkage, form, &Control { memory_limit, ..Control::default() });
            check_same_tree(&expected, &actual.unwrap(), &Vec::from_iter(0..shape.0), 1.0).unwrap();
        }
    }
}

/// Shapes that stress the spatial index, its pruning, and the wrapped coordinates of the screen.
#[test]
fn degenerate_shapes_give_the_tree_of_the_matrix() {
    let mut rng = ChaCha8Rng::seed_from_u64(6);
    for column_count in [1, 2, 7, 21] {
        let shape = (1700, column_count);
        let noise = Array2::<f64>::random_using(shape, StandardNormal, &mut rng);
        let factors = Array2::<f64>::random_using((shape.0, 1), StandardNormal, &mut rng);
        let norms = noise.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1));
        for (name, rows) in [
            ("a line", &factors * &noise.row(0)),
            ("a spherical shell", &noise / &norms + 1e-3 * &factors),
            ("many scales", &noise * (5.0 * &factors).exp()),
            ("distant groups", &noise + 1e6 * factors.round()),
            ("a dense core", &noise * factors.mapv(|x| if x < 0.0 { 1e-4 } else { 1.0 })),
        ] {
            let distances = Distances::from_rows(rows.view(), Metric::Euclidean).unwrap();
            let condensed = distances.to_condensed(&Control::default()).unwrap();
            let matrix = Distances::from_condensed(condensed.view()).unwrap();
            for (linkage, vectors) in
                Linkage::ALL.into_iter().zip(VectorLevel::available().into_iter().cycle())
            {
                let expected = matrix.tree(linkage, Form::Geometric, &Control::default()).unwrap();
                let control = Control { vectors, ..Control::default() };
                let actual = distances.tree(linkage, Form::Geometric, &control).unwrap();
                check_same_tree(&expected, &actual, &Vec::from_iter(0..shape.0), 1.0)
                    .unwrap_or_else(|error| panic!("{name}, {shape:?}, {linkage}: {error}"));
            }
        }
    }
}

/// In one request, single linkage and the screened trees share their first pass.
#[test]
fn trees_built_together_have_the_correlations_of_separate_trees() {
    let rows = Array2::random_using((1700, 12), StandardNormal, &mut ChaCha8Rng::seed_from_u64(7));
    let with_duplicates = rows.select(Axis(0), &Vec::from_iter((0..1700).map(|row| row % 1500)));
    let control = Control::default();
    for rows in [rows, with_duplicates] {
        let distances = Distances::from_rows(rows.view(), Metric::Euclidean).unwrap();
        let best = distances.best_tree(&Linkage::ALL, Form::Geometric, &control).unwrap();
        for (linkage, actual) in best.correlations {
            let tree = distances.tree(linkage, Form::Geometric, &control).unwrap();
            let expected = distances.cophenetic_correlation(&tree, &control).unwrap();
            assert!((actual.unwrap() - expected.unwrap()).abs() < 1e-12, "{linkage}");
        }
    }
}

#[test]
fn tie_breaking_in_large_tables_is_independent_of_the_thread_count() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let control = Control { memory_limit: 0, ..Control::default() };
    for (shape, linkage) in [
        ((9000, 3), Linkage::Centroid),
        ((9000, 3), Linkage::Complete),
        ((1500, 40), Linkage::Average),
    ] {
        let rows = Array2::<f64>::random_using(shape, StandardNormal, &mut rng).round();
        let distances = Distances::from_rows(rows.view(), Metric::Euclidean).unwrap();
        let [one, three] = [1, 3].map(|thread_count| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
            pool.install(|| distances.tree(linkage, Form::Geometric, &control).unwrap())
        });
        assert!(one == three, "{linkage}");
    }
}

/// Two far groups of equal rows have a correlation of exactly 1 in any sample.
#[test]
fn log_linear_trees_of_over_100_000_rows_have_a_sampled_correlation() {
    let rows = Array2::from_shape_fn((100_001, 1), |(row, _)| (row % 2) as f64);
    let distances = Distances::from_rows(rows.view(), Metric::Euclidean).unwrap();
    let best = distances.best_tree(&[Linkage::Ward], Form::Geometric, &Control::default()).unwrap();
    assert!((best.correlations[0].1.unwrap() - 1.0).abs() < 1e-9);
    assert!(matches!(best.standard_errors[..], [(Linkage::Ward, error)] if error < 1e-9));
}

/// Single linkage's cophenetic distances are the same in every valid tree, with or without ties.
#[test]
fn each_spanning_algorithm_gives_the_same_tree() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for (shape, grid) in [(700, 1), (900, 2), (1500, 3), (700, 7), (1100, 40)]
        .into_iter()
        .flat_map(|shape| [(shape, 1e9), (shape, 2.0)])
    {
        let rows = (Array2::<f64>::random_using(shape, StandardNormal, &mut rng) * grid).round();
        let distances = Distances::from_rows(rows.view(), Metric::Euclidean).unwrap();
        let control = Control::default();
        let condensed = distances.to_condensed(&control).unwrap();
        let precomputed = Distances::from_condensed(condensed.view()).unwrap();
        let compute_heights = |source: &Distances, control: &Control| {
            let tree = source.tree(Linkage::Single, Form::Geometric, control).unwrap();
            tree.cophenetic_distances(&Control::default()).unwrap()
        };
        let expected = compute_heights(&precomputed, &control);
        for (vectors, memory_limit) in
            VectorLevel::available().into_iter().flat_map(|level| [(level, 0), (level, u64::MAX)])
        {
            let actual = compute_heights(&distances, &Control { vectors, memory_limit, ..control });
            assert!(
                (actual - &expected).abs().iter().all(|&difference| difference <= 1e-12 * grid),
                "{shape:?}"
            );
        }
    }
}

#[test]
fn the_checks_reject_invalid_trees() {
    let rows = ndarray::array![[0.0, 0.0], [2.0, 0.0], [1.0, 1.8], [9.0, 9.0]];
    let distances = Distances::from_rows(rows.view(), Metric::Euclidean).unwrap();
    let centroid = build_euclidean_tree(&rows, Linkage::Centroid, Form::Geometric).unwrap();
    assert!(check_closest_pairs(&centroid, &distances, Linkage::Average, Form::Geometric).is_err());
    assert!(check_ultrametric(&centroid).is_err());
    assert!(check_same_tree(&centroid, &centroid, &[3, 1, 2, 0], 1.0).is_err());
    assert!(testing::check_structure(&centroid, 5).is_err());
}
