//! Edge cases and invalid inputs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::{Array1, Array2, array, s};
use neurosize_cluster::testing::{check_cuts, check_same_tree, check_structure};
use neurosize_cluster::{Control, Dendrogram, Distances, Error, Form, Linkage, Metric};

fn build_tree(rows: &Array2<f64>, metric: Metric, linkage: Linkage) -> Result<Dendrogram, Error> {
    Distances::from_rows(rows.view(), metric)?.tree(linkage, Form::Geometric, &Control::default())
}

fn generate_rows(row_count: usize, column_count: usize) -> Array2<f64> {
    Array2::from_shape_fn((row_count, column_count), |(i, j)| {
        ((i * i * 7 + j * 131 + i * j) as f64).sin()
    })
}

#[test]
fn a_centroid_inversion_still_cuts_to_every_count() {
    let tree = build_tree(
        &array![[0.0, 0.0], [2.0, 0.0], [1.0, 1.8]],
        Metric::Euclidean,
        Linkage::Centroid,
    )
    .unwrap();
    assert_eq!(tree.merges()[0].height, 2.0);
    assert!((tree.merges()[1].height - 1.8).abs() < 1e-12);
    check_cuts(&tree).unwrap();
    assert_eq!(tree.cut_at_height(1.9).unwrap(), [0, 1, 2]);
    assert_eq!(tree.cut_at_height(2.0).unwrap(), [0, 0, 0]);
}

#[test]
fn fifty_thousand_equal_rows_have_a_flat_tree_and_no_correlation() {
    let distances =
        Distances::from_rows(Array2::from_elem((50_000, 1), 0.1).view(), Metric::Euclidean)
            .unwrap();
    let linkages = [Linkage::Single, Linkage::Average, Linkage::Ward];
    let best = distances.best_tree(&linkages, Form::Geometric, &Control::default()).unwrap();
    assert!(best.tree.merges().iter().all(|merge| merge.height == 0.0));
    assert_eq!(best.correlations, linkages.map(|linkage| (linkage, None)));
}

#[test]
fn a_chain_of_more_than_65536_rows_can_be_cut_and_traversed() {
    let row_count = 70_000;
    let rows = Array2::from_shape_fn((row_count, 1), |(i, _)| (i * i) as f64);
    let chain = build_tree(&rows, Metric::Euclidean, Linkage::Single).unwrap();
    check_structure(&chain, row_count).unwrap();
    assert!(chain.merges().iter().zip(2..).all(|(merge, size)| merge.size == size));
    assert_eq!(chain.cut(3).unwrap()[row_count - 4..], [0, 0, 1, 2]);
    assert_eq!(chain.cut_at_height(3.0).unwrap()[..4], [0, 0, 0, 1]);
    check_structure(&build_tree(&rows, Metric::Euclidean, Linkage::Ward).unwrap(), row_count)
        .unwrap();
}

#[test]
fn an_offset_of_1e9_does_not_change_the_tree() {
    let shifted = generate_rows(300, 3) + 1e9;
    for metric in [Metric::Euclidean, Metric::MeanEuclidean, Metric::Gower] {
        for linkage in Linkage::ALL {
            let trees = (
                build_tree(&(&shifted - 1e9), metric, linkage).unwrap(),
                build_tree(&shifted, metric, linkage).unwrap(),
            );
            check_same_tree(&trees.0, &trees.1, &Vec::from_iter(0..300), 1.0).unwrap();
        }
    }
}

#[test]
fn any_memory_layout_gives_the_same_tree() {
    let transposed = generate_rows(8, 40);
    let view = transposed.slice(s![..;2, ..;-1]).reversed_axes();
    let copy = Array2::from_shape_fn(view.dim(), |index| view[index]);
    let strided = Distances::from_rows(view, Metric::Cosine).unwrap();
    let strided = strided.tree(Linkage::Average, Form::Geometric, &Control::default());
    assert_eq!(strided, build_tree(&copy, Metric::Cosine, Linkage::Average));
}

#[test]
fn errors_identify_invalid_rows() {
    let get_error = |rows, metric| build_tree(&rows, metric, Linkage::Single).unwrap_err();
    assert_eq!(
        get_error(array![[1.0, 2.0], [0.0, 0.0]], Metric::Cosine),
        Error::ZeroRow { row: 1 }
    );
    assert_eq!(
        get_error(array![[0.1, 0.1, 0.1], [1.0, 2.0, 3.0]], Metric::Pearson),
        Error::ConstantRow { row: 0 }
    );
    assert_eq!(
        get_error(Array2::zeros((0, 2)), Metric::Euclidean),
        Error::Empty { rows: 0, columns: 2 }
    );
    for invalid_value in [f64::NAN, f64::INFINITY, -1e200] {
        let actual =
            get_error(array![[1.0, 2.0], [3.0, 4.0], [5.0, invalid_value]], Metric::Euclidean);
        assert!(matches!(actual, Error::BadValue { row: 2, column: 1, .. }));
    }
    let opposite = array![[1.0, 2.0], [3.0, 4.0], [-1.0, -2.0]];
    let opposite = Distances::from_rows(opposite.view(), Metric::BrayCurtis).unwrap();
    for (linkage, memory_limit) in [(Linkage::Single, u64::MAX), (Linkage::Average, 0)] {
        let actual = opposite.tree(
            linkage,
            Form::Geometric,
            &Control { memory_limit, ..Control::default() },
        );
        assert!(matches!(actual, Err(Error::BadDistance { first: 0, second: 2, .. })));
    }
    assert!(get_error(array![[1.0]], Metric::Minkowski(0.5)).to_string().contains("at least 1"));
}

#[test]
fn errors_identify_invalid_condensed_matrices() {
    let get_error = |values: Array1<f64>| Distances::from_condensed(values.view()).err().unwrap();
    assert_eq!(get_error(array![1.0, 2.0]), Error::BadLength { length: 2 });
    assert_eq!(
        get_error(array![1.0, 2.0, -3.0]),
        Error::BadDistance { first: 1, second: 2, value: -3.0 }
    );
}

#[test]
fn invalid_linkage_matrices_are_rejected() {
    for second_merge in [
        [2., 3., 2., 4.],
        [0., 3., 2., 3.],
        [2., 4., 2., 3.],
        [2.5, 3., 2., 3.],
        [-2., 3., 2., 3.],
        [2., 3., f64::NAN, 3.],
    ] {
        let error =
            Dendrogram::from_scipy(array![[0., 1., 1., 2.], second_merge].view()).unwrap_err();
        assert!(matches!(error, Error::BadMerge { row: 1, .. }), "{second_merge:?}");
    }
    assert!(Dendrogram::from_scipy(array![[0., 1., 1.]].view()).is_err());
    assert!(serde_json::from_str::<Dendrogram>("[[0, 0, 1.0, 2]]").is_err());
}

#[test]
fn a_matrix_above_the_memory_limit_is_rejected_before_any_work() {
    let distances =
        Distances::from_rows(generate_rows(100_000, 2).view(), Metric::Manhattan).unwrap();
    let control =
        Control { progress: &|_| panic!("the computation started"), ..Control::default() };
    let message =
        distances.best_tree(&Linkage::PAPER, Form::Geometric, &control).unwrap_err().to_string();
    assert!(message.contains("of 40.0 GB") && message.contains("Raise the limit"), "{message}");
}

#[test]
fn every_algorithm_can_be_cancelled() {
    for metric in [Metric::Euclidean, Metric::Manhattan] {
        let distances = Distances::from_rows(generate_rows(3000, 2).view(), metric).unwrap();
        for linkage in Linkage::ALL {
            let calls = AtomicUsize::new(0);
            let control =
                Control { progress: &|_| calls.fetch_add(1, Relaxed) < 7, ..Control::default() };
            assert_eq!(distances.tree(linkage, Form::Geometric, &control), Err(Error::Cancelled));
        }
    }
}
