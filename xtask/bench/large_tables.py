"""Trees on tables too large for a distance matrix, which the peers need."""

import json
from itertools import product

import datasets
import numpy as np
from harness import (
    WORK_DIRECTORY,
    Rows,
    format_cost,
    print_heading,
    print_row,
    require,
    select_cases,
    time_cli,
    time_rust,
)
from scipy.cluster import hierarchy

MAX_MEGABYTES = 2000


def _time_command(rows: Rows, *flags: str) -> str:
    """The time and memory of `neurosize cluster`, statistics and JSON included."""
    np.savetxt(WORK_DIRECTORY / "large_table.csv", rows, "%.9g", delimiter=",")
    ours = time_cli(
        "cluster", WORK_DIRECTORY / "large_table.csv", "--scale", "none", "--json", *flags
    )
    merges = np.array(json.loads(ours.result)["merges"], dtype=float)
    require(hierarchy.is_valid_linkage(merges), "a valid tree")
    return format_cost(ours) + (" (miss)" if ours.megabytes >= MAX_MEGABYTES else "")


def benchmark_command() -> None:
    [row_count] = select_cases([100_000], [24_000])
    print_heading(
        f"`neurosize cluster` on {row_count:,} rows (under {MAX_MEGABYTES:,} MB)",
        ["data", "columns", "flags", "cost"],
    )
    tables = [("blobs", 3), ("blobs", 16), ("uniform", 16), ("ties", 16)]
    runs = [(kind, column_count, "--linkage best") for kind, column_count in tables] + [
        ("blobs", 16, "--metric cosine --linkage average"),
        ("blobs", 16, "--metric cosine --unsquared --linkage best"),
        ("blobs", 16, "--metric pearson --linkage complete"),
        ("blobs", 16, "--metric pearson --linkage weighted"),
        ("blobs", 16, "--metric manhattan --linkage average"),
    ]
    for kind, column_count, flags in select_cases(runs, runs[::4]):
        rows = datasets.generate_rows(kind, row_count, column_count)
        print_row([kind, column_count, flags, _time_command(rows, *flags.split())])


def benchmark_scaling() -> None:
    row_counts = select_cases([100_000, 1_000_000], [10_000, 100_000])
    print_heading(
        "Ten times the rows, on two threads (at most 20× the time)",
        [
            "data",
            "columns",
            "linkage",
            *(f"{row_count:,} rows" for row_count in row_counts),
            "growth",
        ],
    )
    tables = [("blobs", 4), ("uniform", 2), ("ties", 3)]
    for (kind, column_count), linkage in product(
        select_cases(tables, tables[:1]), ["ward", "centroid", "median"]
    ):
        request = {"tree": {"linkage": linkage, "metric": "euclidean"}}
        small, large = (
            time_rust(request, datasets.generate_rows(kind, row_count, column_count))
            for row_count in row_counts
        )
        growth = large.seconds / small.seconds
        growth_text = f"{growth:.1f}×" + (" (miss)" if growth > 20 else "")
        print_row(
            [kind, column_count, linkage, format_cost(small), format_cost(large), growth_text]
        )

    print_heading(
        f"`neurosize cluster --linkage ward` (under {MAX_MEGABYTES:,} MB)", ["rows", "cost"]
    )
    rows = datasets.generate_rows("blobs", row_counts[-1], 4)
    print_row([row_counts[-1], _time_command(rows, "--linkage", "ward")])


def benchmark_wide_rows() -> None:
    print_heading(
        "100 columns, across the matrix's memory limit (a constant time per pair)",
        ["rows", "linkage", "cost", "ns per pair"],
    )
    row_counts = select_cases([10_000, 20_000, 25_000, 40_000, 100_000], [22_000])
    for row_count, linkage in product(
        row_counts, select_cases(["average", "weighted", "complete"], ["average"])
    ):
        request = {"tree": {"linkage": linkage, "metric": "euclidean"}}
        ours = time_rust(request, datasets.generate_rows("uniform", row_count, 100), runs=1)
        print_row(
            [row_count, linkage, format_cost(ours), f"{2e9 * ours.seconds / row_count**2:.1f}"]
        )


def benchmark_narrow_rows() -> None:
    """Complete and average linkage against ParChain (Yu et al. 2021), which is not packaged.

    Each limit is half of ParChain's time on such data, as a multiple of our Ward tree's time.
    """
    print_heading(
        "Twelve overlapping blobs, on one thread (twice as fast as ParChain)",
        ["rows", "columns", "Ward", "linkage", "cost", "multiple of Ward", "limit"],
    )
    limits_by_shape = [
        ((100_000, 2), {"complete": 12.0, "average": 43.0}),
        ((100_000, 3), {"complete": 19.0, "average": 20.0}),
        ((50_000, 5), {"complete": 58.0, "average": 9.0}),
        ((20_000, 10), {"complete": 53.0, "average": 14.0}),
    ]
    for (row_count, column_count), limits in select_cases(limits_by_shape, limits_by_shape[-1:]):
        table = datasets.generate_blobs(row_count, column_count, 12).drop(columns="target")
        rows = np.ascontiguousarray(table.to_numpy())
        timings = {
            linkage: time_rust(
                {"tree": {"linkage": linkage, "metric": "euclidean"}}, rows, threads=1
            )
            for linkage in ["ward", *limits]
        }
        for linkage, limit in limits.items():
            multiple = timings[linkage].seconds / timings["ward"].seconds
            multiple_text = f"{multiple:.1f}×" + (" (miss)" if multiple > limit else "")
            cells = [row_count, column_count, format_cost(timings["ward"]), linkage]
            print_row([*cells, format_cost(timings[linkage]), multiple_text, f"{limit:g}×"])
