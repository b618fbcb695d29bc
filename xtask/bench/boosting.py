"""The search against boosted trees: CatBoost with its defaults, and LightGBM stopped early."""

import io
import json
import os
import resource
import subprocess
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import catboost
import datasets
import grid
import joblib
import lightgbm
import numpy as np
import pandas as pd
from harness import CLI, WORK_DIRECTORY, print_heading, print_row, select_cases, time_cli

SPLIT_COUNT = 2
# A table counts as lost above this ratio to CatBoost's loss.
LOST_RATIO = 1.15

Table = tuple[str, str, pd.DataFrame]


class Result(NamedTuple):
    """One model's loss on the test rows, the numbers that it stores, and its CPU time."""

    loss: float
    parameter_count: float
    seconds: float


def _compute_loss(test: pd.DataFrame, outputs: Any, classes: Any) -> float:
    """The root of the Brier score, or without classes the RMSE."""
    actual = test["target"].to_numpy()[:, None]
    if classes is not None:
        actual = actual.astype(str) == np.asarray(classes, dtype=str)
    residuals = np.reshape(outputs, (len(test), -1)) - actual
    return float(np.sqrt((residuals**2).sum(axis=1).mean()))


def _score_peer(model: Any, inputs: pd.DataFrame, test: pd.DataFrame, task: str) -> float:
    if task == "classification":
        return _compute_loss(test, model.predict_proba(inputs), model.classes_)
    return _compute_loss(test, model.predict(inputs), None)


def _get_inputs(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.iloc[:, :-1].set_axis(range(frame.shape[1] - 1), axis=1)


def _run_catboost(train: pd.DataFrame, test: pd.DataFrame, task: str) -> Result:
    kind = catboost.CatBoostClassifier if task == "classification" else catboost.CatBoostRegressor
    categorical = list(_get_inputs(train).select_dtypes("category"))
    # CatBoost refuses a missing category.
    train_inputs, test_inputs = (
        _get_inputs(frame)
        .astype(dict.fromkeys(categorical, str))
        .fillna(dict.fromkeys(categorical, ""))
        for frame in (train, test)
    )
    model = kind(cat_features=categorical, thread_count=1, verbose=False, allow_writing_files=False)
    start = time.process_time()
    model.fit(train_inputs, train["target"])
    seconds = time.process_time() - start
    loss = _score_peer(model, test_inputs, test, task)
    return Result(loss, model.get_leaf_values().size, seconds)


def _run_lightgbm(train: pd.DataFrame, test: pd.DataFrame, task: str, seed: int) -> Result:
    kind = lightgbm.LGBMClassifier if task == "classification" else lightgbm.LGBMRegressor
    settings: dict[str, Any] = {"learning_rate": 0.05, "n_jobs": 1, "verbose": -1}
    start = time.process_time()
    fit, validation = grid.split_table(train, task, seed)
    probe: Any = kind(n_estimators=10_000, **settings)
    probe.fit(
        _get_inputs(fit),
        fit["target"],
        eval_set=[(_get_inputs(validation), validation["target"])],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    model: Any = kind(n_estimators=probe.best_iteration_, **settings)
    model.fit(_get_inputs(train), train["target"])
    seconds = time.process_time() - start
    leaf_count = sum(tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"])
    return Result(_score_peer(model, _get_inputs(test), test, task), 2 * leaf_count, seconds)


def _run_search(train: pd.DataFrame, test: pd.DataFrame, task: str) -> Result:
    """The test rows are drawn at random, so the folds are too."""
    train.to_csv(WORK_DIRECTORY / "train.csv", index=False)
    test.to_csv(WORK_DIRECTORY / "test.csv", index=False)
    model = WORK_DIRECTORY / "model.json"
    flags = ["--task", task, "--shuffle", "--threads", "1", "--save", str(model)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [CLI, "size", str(WORK_DIRECTORY / "train.csv"), *flags], capture_output=True, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    saved = json.loads(model.read_text())
    weights = sum(np.size(layer["weights"]) + len(layer["biases"]) for layer in saved["layers"])
    classes = saved["schema"]["target"].get("classes")
    predicted = pd.read_csv(
        io.StringIO(time_cli("predict", model, WORK_DIRECTORY / "test.csv").result)
    )
    outputs = predicted.iloc[:, int(classes is not None) :].to_numpy()
    return Result(_compute_loss(test, outputs, classes), weights, seconds)


def _split_table(frame: pd.DataFrame, task: str) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    text = [column for column in frame.columns[:-1] if frame[column].dtype.kind not in "iufb"]
    typed = frame.astype(dict.fromkeys(text, "category"))
    return [grid.split_table(typed, task, seed) for seed in range(SPLIT_COUNT)]


def _average(results: Iterable[Result]) -> Result:
    # A loss of exactly 0 has no logarithm.
    return Result(
        *(geometric_mean(np.maximum(values, 1e-9)) for values in zip(*results, strict=True))
    )


def _compare_table(task: str, frame: pd.DataFrame) -> list[float]:
    """The figures of `COLUMNS` for one table."""
    splits = _split_table(frame, task)
    ours = _average(_run_search(*split, task) for split in splits)
    cache = joblib.Memory(WORK_DIRECTORY / "cache", verbose=0).cache
    cat = _average(cache(_run_catboost)(*split, task) for split in splits)
    light = _average(cache(_run_lightgbm)(*split, task, seed) for seed, split in enumerate(splits))
    return [
        ours.loss / cat.loss,
        ours.loss / light.loss,
        ours.parameter_count,
        light.parameter_count / ours.parameter_count,
        ours.seconds / cat.seconds,
        ours.seconds / light.seconds,
    ]


COLUMNS = [
    "loss over CatBoost's",
    "over LightGBM's",
    "our weights",
    "LightGBM's numbers over ours",
    "CPU time over CatBoost's",
    "over LightGBM's",
]


def _list_groups() -> Iterator[tuple[str, Iterable[Table]]]:
    if directory := os.environ.get("BENCH_TABLES"):
        index = pd.read_csv(Path(directory) / "index.csv").to_numpy()
        paths = [(name, task, Path(directory) / f"{name}.csv.gz") for name, task in index]
        yield Path(directory).name, ((name, task, pd.read_csv(path)) for name, task, path in paths)
    yield "mixed", map(datasets.load_mixed_table, select_cases(datasets.MIXED, datasets.MIXED[:1]))
    for group in select_cases(["validation", "untuned"], ["untuned"]):
        patterns = datasets.GROUPS[group].split()
        yield group, map(datasets.load_table, select_cases(patterns, patterns[:1]))


def benchmark_boosting() -> None:
    summaries = []
    for group, tables in _list_groups():
        print_heading(f"Against boosted trees: {group} tables", ["table", *COLUMNS])
        figures = []
        for name, task, frame in tables:
            figures.append(_compare_table(task, frame))
            print_row([name, *(f"{figure:.3g}" for figure in figures[-1])])
        columns = list(zip(*figures, strict=True))
        averages = [*map(median, columns[:2]), *map(geometric_mean, columns[2:])]
        lost = f"{sum(ratio > LOST_RATIO for ratio in columns[0])} of {len(figures)}"
        summaries.append([group, lost, *(f"{average:.4g}" for average in averages)])
    print_heading(
        "Against boosted trees: median losses, and geometric means of the rest",
        ["tables", f"above {LOST_RATIO} of CatBoost's loss", *COLUMNS],
    )
    for summary in summaries:
        print_row(summary)
