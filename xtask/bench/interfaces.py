"""Reading files, and unusual shapes through the library, the command and Python."""

import json
from functools import partial
from pathlib import Path

import clustering
import datasets
import fastcluster
import grid
import neurosize
import numpy as np
import pandas as pd
from harness import (
    QUICK,
    WORK_DIRECTORY,
    Rows,
    Timing,
    format_cost,
    format_duration,
    format_ratio,
    print_heading,
    print_row,
    require,
    select_cases,
    time_cli,
    time_python,
    time_rust,
)
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from training import build_labelled_rows


def _time_pandas(file: Path, separator: str, decimal: str) -> Timing:
    timing = time_python(partial(pd.read_csv, file, sep=separator, decimal=decimal))
    return Timing(timing.seconds, timing.megabytes, timing.result.select_dtypes("number").sum())


def benchmark_reading() -> None:
    print_heading(
        "Reading a CSV file into columns (2×)",
        ["content", "MB", "pandas", "ours", "ratio"],
    )
    decimals, letter = (
        datasets.generate_planted_table(52_000 if QUICK else 520_000, 20, 5),
        datasets.load_mlbench_table("LetterRecognition"),
    )
    integers = pd.concat(
        [letter.iloc[:, :-1].astype(int).join(letter["target"])] * (14 if QUICK else 140)
    )
    for name, frame, separator, decimal in [
        ("decimals", decimals, ",", "."),
        ("decimal commas", decimals, ";", ","),
        ("small integers", integers, ",", "."),
    ]:
        file = WORK_DIRECTORY / "read.csv"
        frame.to_csv(file, index=False, sep=separator, decimal=decimal)
        peer, ours = (
            _time_pandas(file, separator, decimal),
            time_rust({"read": {"file": str(file)}}, np.zeros(1)),
        )
        require(np.allclose(ours.result, peer.result), f"the column sums of {name}")
        print_row(
            [
                name,
                file.stat().st_size // 10**6,
                format_cost(peer),
                format_cost(ours),
                format_ratio(peer.seconds / ours.seconds, 2),
            ]
        )


def _format_timings(peer: float, *ours: Timing) -> list[str]:
    return [
        format_duration(peer),
        *(f"{format_duration(t.seconds)} ({peer / t.seconds:.1f}×)" for t in ours),
    ]


def _compute_scipy_correlation(tree: Rows, rows: Rows) -> float:
    return float(hierarchy.cophenet(tree, pdist(rows))[0])


SHAPES = [(30, 4), (200, 16), (2_000, 16), (10_000, 16), (3_000, 500)]
INTERFACES = ["library", "command", "Python"]


def benchmark_interfaces() -> None:
    _time_python_functions()
    _time_six_trees()


def _time_python_functions() -> None:
    print_heading("Python's functions", ["rows", "columns", "function", "peer", "its time", "ours"])
    for count, width in select_cases([*SHAPES, (24_000, 100)], SHAPES[:2]):
        rows = datasets.generate_rows("blobs", count, width)
        runs = 3 if count <= 10_000 else 1
        for method in ("single", "average", "ward"):
            functions = [fastcluster.linkage] + [fastcluster.linkage_vector] * (method != "average")
            peer = min(
                (time_python(partial(f, rows, method), runs) for f in functions),
                key=lambda t: t.seconds,
            )
            ours = time_python(partial(neurosize.linkage, rows, method), runs)
            require(np.allclose(ours.result, peer.result), f"{method} from Python")
            print_row(
                [
                    count,
                    width,
                    f"linkage, {method}",
                    "fastcluster",
                    *_format_timings(peer.seconds, ours),
                ]
            )
        tree = ours.result
        peer = time_python(partial(_compute_scipy_correlation, tree, rows), runs)
        ours = time_python(partial(neurosize.cophenetic_correlation, tree, rows), runs)
        require(np.isclose(ours.result, peer.result), "the correlation from Python")
        print_row(
            [count, width, "cophenetic_correlation", "SciPy", *_format_timings(peer.seconds, ours)]
        )
        history = time_python(partial(neurosize.cluster_history, tree, rows))
        print_row([count, width, "cluster_history", "none", "", format_duration(history.seconds)])


def _time_six_trees() -> None:
    print_heading(
        "Six trees and their correlations, by interface",
        ["rows", "columns", "fastcluster and SciPy", *INTERFACES],
    )
    for count, width in select_cases([*SHAPES, (20_000, 7)], SHAPES[:2]):
        rows = datasets.generate_rows("blobs", count, width)
        np.savetxt(WORK_DIRECTORY / "rows.csv", rows, delimiter=",")
        peer = time_python(partial(clustering.compute_peer_correlations, rows), runs=1)
        library, binding = (
            time_rust({"best": {}}, rows),
            time_python(partial(neurosize.best_linkage, rows)),
        )
        command = time_cli("cluster", WORK_DIRECTORY / "rows.csv", "--scale=none", "--json", runs=3)
        named = json.loads(command.result)["cophenetic"], binding.result.correlations
        correlations = [[side[method] for method in clustering.PAPER_LINKAGES] for side in named]
        require(np.allclose([library.result, *correlations], peer.result), "six correlations")
        print_row([count, width, *_format_timings(peer.seconds, library, command, binding)])


def benchmark_shapes() -> None:
    print_heading(
        "Choosing a size, by interface",
        ["rows", "columns", "classes", "grid search", *INTERFACES, "`estimate`"],
    )
    tables = [(30, 4, 2), (15_000, 10, 4), (2_000, 500, 3), (5_000, 400, 2)]
    tables += [(4_000, 10, 200), (6_000, 30, 150)]
    for count, width, classes in select_cases(tables, tables[:1]):
        frame = (
            datasets.generate_planted_table(count, width, classes)
            if classes < 100
            else datasets.generate_blobs(count, width, classes)
        )
        frame.to_csv(WORK_DIRECTORY / "rows.csv", index=False)
        rows = build_labelled_rows(frame)
        X, y = np.ascontiguousarray(rows[:, :-1]), rows[:, -1].astype(int)
        timings = (
            time_rust({"size": {}}, rows),
            time_cli(
                "size", WORK_DIRECTORY / "rows.csv", "--save", WORK_DIRECTORY / "model.json", runs=3
            ),
            time_python(partial(neurosize.SizedMLPClassifier().fit, X, y)),
        )
        require(timings[0].result == timings[2].result.hidden_size_, "the size from Python")
        estimate = time_python(partial(neurosize.estimate, X, y), runs=1)
        searched = grid.run_search(frame, frame, "classification", 0)
        print_row(
            [
                count,
                width,
                classes,
                *_format_timings(searched.seconds, *timings),
                format_duration(estimate.seconds),
            ]
        )
