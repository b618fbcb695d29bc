import multiprocessing
import signal
import threading
import tracemalloc

import neurosize
import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

ROWS = np.random.default_rng(0).normal(size=(600, 5))
METHODS = ["single", "complete", "average", "weighted", "centroid", "median", "ward"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("data", [ROWS, ROWS[:90:2, ::-1], pdist(ROWS), ROWS[:9].tolist()])
def test_linkage_equals_scipy(method, data):
    np.testing.assert_allclose(neurosize.linkage(data, method), hierarchy.linkage(data, method))


def test_other_kinds_of_array_are_converted():
    integers = (1000 * ROWS[:30]).round()
    records = np.zeros(integers.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = integers
    for data in (
        records["value"],
        integers.astype(">f8"),
        integers.astype("f4"),
        integers.astype(int),
    ):
        assert np.array_equal(neurosize.linkage(data, "ward"), neurosize.linkage(integers, "ward"))


@pytest.mark.parametrize(
    "metric", ["cityblock", "correlation", "minkowski", "seuclidean", lambda a, b: abs(a - b)[0]]
)
def test_scipy_arguments(metric):
    arguments = ROWS[:40], "average", metric, True
    np.testing.assert_allclose(neurosize.linkage(*arguments), hierarchy.linkage(*arguments))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("metric", ["cosine", "cityblock", "seuclidean"])
def test_every_method_runs_on_every_metric(method, metric):
    expected = hierarchy.linkage(pdist(ROWS[:80], metric), method)
    np.testing.assert_allclose(neurosize.linkage(ROWS[:80], method, metric), expected)


def test_a_sampled_correlation_has_a_standard_error():
    rows = np.random.default_rng(0).normal(size=(100_001, 2))
    best = neurosize.best_linkage(rows, ["ward"])
    error = best.correlations["ward"] - neurosize.cophenetic_correlation(best.Z, rows)
    assert abs(error) < 4 * best.standard_errors["ward"] < 0.01
    assert not neurosize.best_linkage(ROWS).standard_errors


def test_scipy_takes_the_tree_and_agrees_on_its_correlation():
    tree = neurosize.linkage(ROWS, "ward")
    assert sorted(hierarchy.dendrogram(tree, no_plot=True)["leaves"]) == list(range(600))
    assert hierarchy.fcluster(tree, 4, "maxclust").max() == 4
    expected = pytest.approx(hierarchy.cophenet(tree, pdist(ROWS))[0])
    assert neurosize.cophenetic_correlation(tree, ROWS) == expected
    assert neurosize.cophenetic_correlation(tree, pdist(ROWS)) == expected


@pytest.mark.parametrize("data", [ROWS, pdist(ROWS)])
def test_best_linkage_keeps_the_highest_correlation(data):
    best = neurosize.best_linkage(data)
    trees = {method: hierarchy.linkage(ROWS, method) for method in METHODS if method != "weighted"}
    expected = {method: hierarchy.cophenet(Z, pdist(ROWS))[0] for method, Z in trees.items()}
    assert best.correlations == pytest.approx(expected)
    assert best.method == max(expected, key=expected.get)
    np.testing.assert_allclose(best.Z, trees[best.method])


def test_history_and_fuzzy_clusters_find_three_groups():
    rows = ROWS + 20 * np.eye(5)[np.arange(600) % 3]
    tree = neurosize.linkage(rows, "ward")
    history = neurosize.cluster_history(tree, rows)
    assert history.suggested["ccc"] == 3
    assert history.clusters[-1] == 1 and np.isnan(history.pseudo_f[-1])
    np.testing.assert_allclose(neurosize.cluster_history(tree, pdist(rows)).spr2, history.spr2)
    partition = neurosize.fuzzy_cmeans(rows, 3)
    assert partition.converged
    assert np.bincount(partition.memberships.argmax(axis=1)).tolist() == [200] * 3


def test_fuzzy_centres_stay_apart_on_wide_rows():
    rows = np.random.default_rng(0).normal(size=(300, 60)) + 6 * np.eye(60)[np.arange(300) % 3]
    partition = neurosize.fuzzy_cmeans(rows, 3)
    assert sorted(partition.centres.argmax(axis=1)) == [0, 1, 2]
    assert partition.centres.max(axis=1).min() > 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: neurosize.linkage([[0, 1], [2, np.nan]]), "row 1, column 1"),
        (lambda: neurosize.linkage([1.0, 2.0]), "for some n, got 2"),
        (lambda: neurosize.linkage(np.zeros((2, 2, 2))), "y must have 1 or 2 dimensions"),
        (lambda: neurosize.linkage(ROWS * 1j), "y must be real"),
        (lambda: neurosize.linkage(ROWS, "best"), "method must be one of"),
        (lambda: neurosize.linkage(ROWS, "ward", "cityblock", memory_limit=1), "memory limit"),
        (lambda: neurosize.cluster_history([[0, 0, 1, 2]], ROWS[:2]), "uses cluster 0 again"),
        (lambda: neurosize.fuzzy_cmeans(ROWS, 2, m=1), "above 1"),
    ],
)
def test_bad_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_contiguous_input_is_not_copied():
    condensed = pdist(ROWS)
    tracemalloc.start()
    neurosize.linkage(condensed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < condensed.nbytes / 10


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: neurosize.linkage(rows, "average"),
        lambda rows: neurosize.SizedMLPRegressor("upper-bound").fit(rows, rows[:, 0]),
    ],
)
def test_ctrl_c_interrupts_a_long_call(call):
    """The timer's thread can only run, and so send the signal, if the GIL is released."""
    rows = np.random.default_rng(0).normal(size=(400_000, 30))
    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        call(rows)


def test_a_forked_child_gets_threads_of_its_own():
    rows = np.random.default_rng(0).normal(size=(2000, 5))
    expected = neurosize.linkage(rows)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(neurosize.linkage, [rows]).get(60), expected)
