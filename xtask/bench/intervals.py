"""Coverage and interval score of `predict --interval`, against MAPIE's conformalized quantile
regression on LightGBM."""

import hashlib
import io
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean

import datasets
import dependent
import functions
import lightgbm
import numpy as np
import pandas as pd
from dependent import REGRESSION, Splits
from harness import WORK_DIRECTORY, Rows, print_heading, print_row, select_cases, time_cli
from mapie.regression import ConformalizedQuantileRegressor

COVERAGE = 0.9
FOLD_COUNT = 4
# A larger table is tested on its first fold only.
MAX_ROW_COUNT_FOR_ALL_FOLDS = 3_000
# MAPIE refuses to calibrate on fewer rows.
MIN_CALIBRATION_ROW_COUNT = 21
RUN_COUNTS = (200, 800)
TEST_POINT_COUNT = 2_000


@dataclass
class Result:
    """The coverage, its minimum over the quartiles of the prediction, and the interval score."""

    coverage: float
    quartile_coverage: float
    score: float


def split_folds(frame: pd.DataFrame) -> Splits:
    """Random folds, each of which tests a quarter of the rows."""
    folds = np.random.default_rng(0).permutation(len(frame)) % FOLD_COUNT
    count = FOLD_COUNT if len(frame) <= MAX_ROW_COUNT_FOR_ALL_FOLDS else 1
    return [(frame[folds != fold], frame[folds == fold]) for fold in range(count)]


def list_tables() -> Iterator[tuple[str, Splits]]:
    patterns = [p for p in " ".join(datasets.GROUPS.values()).split() if p.startswith(REGRESSION)]
    tables = [
        *map(datasets.load_table, select_cases(patterns, patterns[:2])),
        *map(datasets.load_mixed_table, select_cases(datasets.MIXED, [])),
    ]
    yield from ((name, split_folds(frame)) for name, task, frame in tables if task == REGRESSION)


def list_functions() -> Iterator[tuple[str, Splits]]:
    for entry in select_cases(functions.SMOOTH, functions.SMOOTH[:1]):
        function, width = entry
        for run_count in select_cases(RUN_COUNTS, RUN_COUNTS[:1]):
            shape = (FOLD_COUNT, run_count + TEST_POINT_COUNT, width)
            frames = [
                pd.DataFrame(points).add_prefix("x").assign(target=function(points))
                for points in np.random.default_rng(run_count).random(shape)
            ]
            name = f"{entry.name}, {run_count} runs"
            yield name, [(frame[:run_count], frame[run_count:]) for frame in frames]


def list_dependent_tables() -> Iterator[tuple[str, Splits]]:
    tables = [*dependent.list_entity_tables(), *dependent.list_time_tables()]
    regressions = [(name, splits) for name, task, splits in tables if task == REGRESSION]
    yield from select_cases(regressions, regressions[:1])


def predict_ours(train: pd.DataFrame, test: pd.DataFrame, *flags: str) -> Rows:
    """Each test row's prediction, lower limit and upper limit."""
    train.to_csv(WORK_DIRECTORY / "train.csv", index=False)
    test.to_csv(WORK_DIRECTORY / "test.csv", index=False)
    model = WORK_DIRECTORY / "model.json"
    time_cli(
        "size",
        WORK_DIRECTORY / "train.csv",
        "--task",
        REGRESSION,
        "--json",
        "--save",
        model,
        *flags,
    )
    output = time_cli("predict", model, WORK_DIRECTORY / "test.csv", "--interval", COVERAGE).result
    return pd.read_csv(io.StringIO(output))[["prediction", "lower", "upper"]].to_numpy(float)


def predict_peer(train: pd.DataFrame, test: pd.DataFrame) -> Rows:
    """The same by MAPIE, which calibrates on a quarter of the training rows. It is cached."""
    digest = hashlib.sha256((train.to_csv() + test.to_csv()).encode()).hexdigest()
    path = WORK_DIRECTORY / f"mapie-{digest[:16]}.npy"
    if not path.exists():
        inputs = pd.concat([train, test]).drop(columns="target")
        matrix = pd.get_dummies(inputs, dtype=float).to_numpy(float)
        known, target = matrix[: len(train)], train["target"].to_numpy(float)
        order = np.random.default_rng(0).permutation(len(train))
        is_fitted = order % 4 > 0
        if (~is_fitted).sum() < MIN_CALIBRATION_ROW_COUNT:
            is_fitted = order >= MIN_CALIBRATION_ROW_COUNT
        trees = lightgbm.LGBMRegressor(objective="quantile", alpha=0.5, n_jobs=1, verbose=-1)
        peer = ConformalizedQuantileRegressor(trees, confidence_level=COVERAGE)
        peer.fit(known[is_fitted], target[is_fitted])
        peer.conformalize(known[~is_fitted], target[~is_fitted])
        prediction, limits = peer.predict_interval(matrix[len(train) :])
        np.save(path, np.column_stack([prediction, np.sort(limits[:, :, 0], axis=1)]))
    return np.asarray(np.load(path))


def score_intervals(splits: Splits, outputs: list[Rows]) -> Result:
    """Pools the splits. The interval score is that of Gneiting and Raftery (2007)."""
    actual = np.concatenate([test["target"].to_numpy(float) for _, test in splits])
    prediction, lower, upper = np.concatenate(outputs).T
    excess = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
    quartiles = np.array_split(excess[np.argsort(prediction, kind="stable")] == 0, 4)
    return Result(
        float(np.mean(excess == 0)),
        float(min(quartile.mean() for quartile in quartiles)),
        float(np.mean(upper - lower + 2 / (1 - COVERAGE) * excess)),
    )


def format_coverage(result: Result) -> list[str]:
    return [f"{result.coverage:.1%}", f"{result.quartile_coverage:.1%}"]


def benchmark_intervals() -> None:
    # MAPIE logs each pair of quantiles that cross.
    logging.disable(logging.INFO)
    columns = ["coverage", "lowest quartile"]
    summaries = []
    for group, tables in [("tables", list_tables()), ("functions", list_functions())]:
        print_heading(
            f"{COVERAGE:.0%} intervals on held-out rows: {group}",
            ["table", *columns, *(f"MAPIE's {column}" for column in columns), "score over MAPIE's"],
        )
        results, ratios = [], []
        for name, splits in tables:
            # The test rows are drawn at random, so the folds are too.
            ours = score_intervals(splits, [predict_ours(*split, "--shuffle") for split in splits])
            peer = score_intervals(splits, [predict_peer(*split) for split in splits])
            results.append(ours)
            ratios.append(ours.score / peer.score)
            print_row([name, *format_coverage(ours), *format_coverage(peer), f"{ratios[-1]:.2f}"])
        counts = [
            sum(0.87 <= result.coverage <= 0.93 for result in results),
            sum(result.quartile_coverage >= 0.8 for result in results),
            sum(ratio <= 1 for ratio in ratios),
        ]
        figures = [f"{count} of {len(results)}" for count in counts]
        summaries.append([group, *figures, f"{geometric_mean(ratios):.2f}"])
    targets = ["coverage 87–93% (nine in ten)", "each quartile ≥ 80%", "score ≤ MAPIE's"]
    print_heading("Intervals", ["group", *targets, "geometric mean of the score ratio (≤ 1)"])
    for summary in summaries:
        print_row(summary)

    print_heading(
        f"{COVERAGE:.0%} intervals on new groups and later rows",
        ["table", *columns, "coverage with --shuffle"],
    )
    for name, splits in list_dependent_tables():
        ours, shuffled = (
            score_intervals(splits, [predict_ours(*split, *flags) for split in splits])
            for flags in ([], ["--shuffle"])
        )
        print_row([name, *format_coverage(ours), f"{shuffled.coverage:.1%}"])
