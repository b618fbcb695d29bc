"""Benchmarks of hierarchical and fuzzy clustering against their peers."""

import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import datasets
import fastcluster
import neurosize
import numpy as np
import quitefastmst
import skfuzzy
from harness import (
    Rows,
    Timing,
    format_cost,
    format_ratio,
    print_heading,
    print_row,
    require,
    select_cases,
    time_python,
    time_rust,
)
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist

LINKAGES = ["single", "complete", "average", "weighted", "centroid", "median", "ward"]
PAPER_LINKAGES = ["single", "average", "centroid", "complete", "median", "ward"]
DATA_KINDS = select_cases(["real", "blobs", "uniform", "ties"], ["blobs"])
ROW_COUNTS = select_cases([200, 2_000, 10_000], [200, 2_000])
COLUMN_COUNTS = select_cases([3, 16, 100], [16])
RESULT_HEADERS = ["fastest peer", "its cost", "ours, 1 thread", "ratio", "ours, 2 threads", "ratio"]


def _time_fastest_peer(data: Rows, linkage: str, metric: str) -> tuple[str, Timing]:
    """Times each peer once, and repeats the fastest if under 0.3 s. Its result is the heights."""

    def time_heights(function: Callable[..., Rows]) -> Callable[[int], Timing]:
        return partial(time_python, lambda: function(data, linkage, metric)[:, 2])

    peers = {
        "fastcluster": time_heights(fastcluster.linkage),
        "SciPy": time_heights(hierarchy.linkage),
    }
    if metric == "euclidean":
        request = {"kodama": {"linkage": linkage, "metric": metric if data.ndim == 2 else None}}
        peers["kodama"] = partial(time_rust, request, data, 1)
    if (
        data.ndim == 2
        and metric != "chebyshev"
        and linkage in ("single", "centroid", "median", "ward")
    ):
        peers["fastcluster vector"] = time_heights(fastcluster.linkage_vector)
    name, first_timing = min(
        ((name, run(1)) for name, run in peers.items()), key=lambda pair: pair[1].seconds
    )
    return name, peers[name](3) if first_timing.seconds < 0.3 else first_timing


def _compare_tree(
    labels: list[Any], data: Rows, linkage: str, metric: tuple[str, Any], target: float
) -> None:
    name, peer = _time_fastest_peer(data, linkage, metric[0])
    request = {"tree": {"linkage": linkage, "metric": metric[1]}}
    cells = [*labels, linkage, name, format_cost(peer)]
    for thread_count in (1, 2):
        ours = time_rust(request, data, thread_count)
        heights = np.sort(ours.result), np.sort(peer.result)
        # Ties allow several valid trees, except in single linkage. The Rust tests check those.
        has_ties = linkage != "single" and labels[0] in ("real", "ties")
        is_total_close = has_ties and np.isclose(heights[0].sum(), heights[1].sum(), rtol=0.05)
        require(is_total_close or np.allclose(*heights), f"{labels} {linkage}")
        cells += [format_cost(ours), format_ratio(peer.seconds / ours.seconds, target)]
    print_row(cells)


def benchmark_trees() -> None:
    print_heading(
        "One tree from rows (4×; 1× at 200 rows)",
        ["data", "rows", "columns", "linkage", *RESULT_HEADERS],
    )
    for row_count, column_count, kind in product(ROW_COUNTS, COLUMN_COUNTS, DATA_KINDS):
        rows = datasets.generate_rows(kind, row_count, column_count)
        for linkage in LINKAGES:
            _compare_tree(
                [kind, row_count, column_count],
                rows,
                linkage,
                ("euclidean", "euclidean"),
                4 if row_count > 200 else 1,
            )


def benchmark_precomputed() -> None:
    print_heading(
        "From a precomputed matrix (2×; 1× at 200 rows)",
        ["data", "rows", "linkage", *RESULT_HEADERS],
    )
    for row_count, kind in product(
        select_cases(ROW_COUNTS, [2_000]), select_cases(["real", "uniform"], ["uniform"])
    ):
        condensed = pdist(datasets.generate_rows(kind, row_count, 16))
        for linkage in LINKAGES:
            _compare_tree(
                [kind, row_count],
                condensed,
                linkage,
                ("euclidean", None),
                2 if row_count > 200 else 1,
            )

    print_heading(
        "Other metrics, 16 columns (2×; 1× at 200 rows)",
        ["data", "rows", "metric", "linkage", *RESULT_HEADERS],
    )
    metrics = {
        "cityblock": "manhattan",
        "cosine": "cosine",
        "canberra": "canberra",
        "chebyshev": "chebyshev",
    }
    for row_count, metric, linkage in product(
        select_cases(ROW_COUNTS, [200]), metrics.items(), ["single", "average"]
    ):
        rows = datasets.generate_rows("blobs", row_count, 16)
        _compare_tree(
            ["blobs", row_count, metric[1]], rows, linkage, metric, 2 if row_count > 200 else 1
        )


def _compute_spanning_heights(rows: Rows, thread_count: int) -> Any:
    quitefastmst.omp_set_num_threads(thread_count)
    return quitefastmst.mst_euclid(rows)[0]


def benchmark_single_linkage() -> None:
    headers = ["data", "rows", "columns", "threads", "quitefastmst", "ours", "ratio"]
    print_heading("Single linkage (2×)", headers)
    shapes = [*product([16, 3, 2], ROW_COUNTS[1:], DATA_KINDS)]
    shapes += select_cases([(2, 60_000, "blobs"), (2, 60_000, "uniform")], [])
    for (column_count, row_count, kind), thread_count in product(shapes, [1, 2]):
        rows = datasets.generate_rows(kind, row_count, column_count)
        peer = time_python(partial(_compute_spanning_heights, rows, thread_count))
        ours = time_rust({"tree": {"linkage": "single", "metric": "euclidean"}}, rows, thread_count)
        require(np.allclose(ours.result, peer.result), f"single {kind}")
        speedup = format_ratio(peer.seconds / ours.seconds, 2)
        print_row(
            [
                kind,
                row_count,
                column_count,
                thread_count,
                format_cost(peer),
                format_cost(ours),
                speedup,
            ]
        )


def compute_peer_correlations(rows: Rows) -> list[float]:
    distances = pdist(rows)
    trees = (fastcluster.linkage(distances, linkage) for linkage in PAPER_LINKAGES)
    return [hierarchy.cophenet(tree, distances)[0] for tree in trees]


def benchmark_best_tree() -> None:
    headers = ["data", "rows", "columns", "fastcluster and SciPy", *RESULT_HEADERS[2:]]
    print_heading("Six trees and their correlations (15×; 1× at 200 rows)", headers)
    for row_count, column_count, kind in product(ROW_COUNTS, COLUMN_COUNTS, DATA_KINDS):
        rows = datasets.generate_rows(kind, row_count, column_count)
        peer = time_python(
            partial(compute_peer_correlations, rows), runs=3 if row_count < 10_000 else 1
        )
        cells = [kind, row_count, column_count, format_cost(peer)]
        for thread_count in (1, 2):
            ours = time_rust({"best": {}}, rows, thread_count)
            # With ties, only single linkage has a unique correlation.
            compared = slice(1 if kind in ("real", "ties") else None)
            require(np.allclose(ours.result[compared], peer.result[compared]), f"best {kind}")
            cells += [
                format_cost(ours),
                format_ratio(peer.seconds / ours.seconds, 15 if row_count > 200 else 1),
            ]
        print_row(cells)


def list_vector_paths() -> list[str]:
    """This processor's vector instruction sets, widest first. Other jobs use the widest."""
    return list(time_rust({"vectors": {}}, np.zeros((1, 1))).result)


def benchmark_vector_paths() -> None:
    """The same work on the widest path and on AVX2, which is all that most processors have."""
    widest, *narrower = list_vector_paths()
    names = [widest, *(name for name in narrower if name == "AVX2")]
    print_heading(
        "Six trees and their correlations, by vector path, on two threads (20×)",
        ["data", "rows", "columns", "fastcluster and SciPy", *names],
    )
    shapes = select_cases([(9_000, 21), (9_000, 3), (9_000, 100)], [(2_000, 21)])
    for (row_count, column_count), kind in product(shapes, ["blobs", "uniform"]):
        rows = datasets.generate_rows(kind, row_count, column_count)
        peer = time_python(partial(compute_peer_correlations, rows), runs=1)
        cells = [kind, row_count, column_count, format_cost(peer)]
        for name in names:
            ours = time_rust({"best": {}, "path": name}, rows)
            require(np.allclose(ours.result, peer.result), f"best {kind} on {name}")
            cells.append(f"{format_cost(ours)}, {format_ratio(peer.seconds / ours.seconds, 20)}")
        print_row(cells)


def _time_e1071(rows: Rows, cluster_count: int, iterations: int) -> Timing | None:
    """Times R's cmeans from the same initial centres, if R and e1071 are installed."""
    script = f"""
        values <- readBin(file("stdin", "rb"), "double", {rows.size})
        x <- matrix(values, ncol={rows.shape[1]}, byrow=TRUE)
        start <- x[1:{cluster_count}, ] + 0.25
        run <- function() e1071::cmeans(x, start, {iterations}, control=list(reltol=1e-300))
        found <- run()
        repeats <- {1 + 20_000 // len(rows)}
        seconds <- system.time(for (i in 1:repeats) run())[["elapsed"]] / repeats
        cat(seconds * {iterations} / min(found$iter, {iterations}), t(found$centers))
    """
    if not shutil.which("Rscript"):
        return None
    process = subprocess.run(["Rscript", "-e", script], input=rows.tobytes(), capture_output=True)
    if process.returncode != 0:
        return None
    values = np.array(process.stdout.split(), dtype=float)
    return Timing(values[0], 0, values[1:].reshape(cluster_count, -1))


def benchmark_fuzzy_cmeans() -> None:
    headers = [
        "rows",
        "columns",
        "clusters",
        "scikit-fuzzy",
        "library",
        "ratio",
        "Python",
        "ratio",
        "ratio to e1071",
    ]
    print_heading("Fuzzy c-means, 50 iterations (15×)", headers)
    shapes = [(20_000, 16, 10), (500, 3, 4), (10_000, 100, 25), (45_000, 3, 5)]
    for row_count, column_count, cluster_count in select_cases(shapes, shapes[:2]):
        rows = datasets.generate_rows("real", row_count, column_count)
        start = rows[:cluster_count] + 0.25
        weights = cdist(start, rows) ** -2
        memberships = weights / weights.sum(axis=0)
        peer = time_python(
            partial(skfuzzy.cmeans, rows.T, cluster_count, 2, 0, 50, init=memberships)
        )
        ours = time_rust({"fuzzy": {"clusters": cluster_count, "iterations": 50}}, rows)
        binding = time_python(
            partial(neurosize.fuzzy_cmeans, rows, cluster_count, 2, tol=0, max_iter=50, init=start)
        )
        # Centres that coincide count once in ours.
        require(cdist(peer.result[0], ours.result).min(axis=1).max() < 1e-2, "fuzzy centres")
        require(np.allclose(binding.result.centres, ours.result), "the binding's centres")
        e1071 = _time_e1071(rows, cluster_count, 50)
        require(
            e1071 is None or cdist(e1071.result, ours.result).min(axis=1).max() < 0.1,
            "e1071's centres",
        )
        cells = [row_count, column_count, cluster_count, format_cost(peer)]
        for timing in (ours, binding):
            cells += [format_cost(timing), format_ratio(peer.seconds / timing.seconds, 15)]
        print_row(
            [*cells, format_ratio(e1071.seconds / ours.seconds, 15) if e1071 else "not installed"]
        )
