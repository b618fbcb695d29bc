"""Forecasts with ``--horizon``, against naive ones and LightGBM on the same lags.

The held-out series are those of the ``dependent`` job. Box and Jenkins' gas furnace (series J) is
in no package: to include it, set BENCH_GAS_FURNACE to a CSV file whose last column is the CO₂. The
design series are from the PyPI packages statsmodels and vega_datasets.
"""

import io
import json
import os
import re
from collections.abc import Iterator
from statistics import mean, median
from typing import Any, NamedTuple

import dependent
import lightgbm
import numpy as np
import pandas as pd
from dependent import Splits, read_packaged_table, split_forward
from harness import WORK_DIRECTORY, print_heading, print_row, select_cases
from headers import run_command

HORIZONS = (1, 4)
MAX_NAIVE_RATIO = 1.02
# The column that tells a table's series apart, if it has one.
SERIES_COLUMN = "symbol"


class Outcome(NamedTuple):
    """RMSEs on the later rows, the one that was reported, and the coverage of 90% intervals."""

    ours: float
    naive: float
    peer: float
    reported: float
    coverage: float


def list_design_series() -> Iterator[tuple[str, Splits]]:
    for name, target in [("sunspots", "SUNACTIVITY"), ("nile", "volume")]:
        path = f"statsmodels/datasets/{name}/{name}.csv"
        yield name, split_forward(read_packaged_table("statsmodels", path, target))
    path = "statsmodels/datasets/elnino/elnino.csv"
    months = read_packaged_table("statsmodels", path, "DEC").iloc[:, 1:]
    yield "El Niño", split_forward(pd.DataFrame({"target": months.to_numpy().ravel()}))
    for name, target in [
        ("sf-temps", "temp"),
        ("us-employment", "construction"),
        ("us-employment", "nonfarm_change"),
        ("seattle-weather", "precipitation"),
    ]:
        frame = read_packaged_table("vega_datasets", f"vega_datasets/_data/{name}.csv", target)
        yield f"{name}, {target}", split_forward(frame[:3_000])


def list_held_out_series() -> Iterator[tuple[str, Splits]]:
    for name, task, splits in dependent.list_time_tables():
        if task == dependent.REGRESSION:
            yield name, splits
    if path := os.environ.get("BENCH_GAS_FURNACE"):
        frame = pd.read_csv(path)
        yield "gas furnace", split_forward(frame.rename(columns={frame.columns[-1]: "target"}))


def _shift(frame: pd.DataFrame, column: str, lag: int) -> Any:
    series = frame.groupby(SERIES_COLUMN) if SERIES_COLUMN in frame else frame
    return series[column].shift(lag)


def _build_feature(frame: pd.DataFrame, name: str) -> Any:
    """The feature that the command calls ``name``, such as ``x[t-1]-x[t-2]``."""
    column = name.partition("[t")[0]
    lags = [_shift(frame, column, int(lag or 0)) for lag in re.findall(r"\[t-?(\d*)\]", name)]
    values = lags[0] - lags[1] if len(lags) == 2 else lags[0]
    return values if pd.api.types.is_numeric_dtype(values) else values.astype("category")


def _forecast(train: pd.DataFrame, test: pd.DataFrame, horizon: int) -> Outcome:
    frame, model = pd.concat([train, test]).sort_index(), WORK_DIRECTORY / "forecast.json"
    train.to_csv(WORK_DIRECTORY / "train.csv", index=False)
    frame.to_csv(WORK_DIRECTORY / "all.csv", index=False)
    flags = ["--task", "regression", "--horizon", horizon, "--json", "--save", model]
    sizing = json.loads(run_command("size", WORK_DIRECTORY / "train.csv", *flags))
    printed = run_command("predict", model, WORK_DIRECTORY / "all.csv", "--interval", 0.9)
    ours = pd.read_csv(io.StringIO(printed)).set_index(frame.index)

    actual, is_later = _shift(frame, "target", -horizon), frame.index.isin(test.index)
    is_training = _shift(frame.assign(is_known=~is_later), "is_known", -horizon).eq(True)
    inputs = pd.concat([_build_feature(frame, name) for name in sizing["features"]], axis=1)
    inputs, changes = inputs.set_axis(range(inputs.shape[1]), axis=1), actual - frame["target"]
    peer = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1)
    peer.fit(inputs[is_training], changes[is_training])
    seasons = [naive["season"] for naive in sizing["verification"]["naive"]]
    is_scored = is_later & actual.notna() & ours["prediction"].notna()

    def compute_rmse(forecasts: Any) -> float:
        return float(np.sqrt(((forecasts - actual)[is_scored] ** 2).mean()))

    return Outcome(
        compute_rmse(ours["prediction"]),
        min(compute_rmse(_shift(frame, "target", -horizon % season)) for season in seasons),
        compute_rmse(frame["target"] + peer.predict(inputs)),
        sizing["error"],
        float(actual.between(ours["lower"], ours["upper"])[is_scored].mean()),
    )


def _compare_series(title: str, series: list[tuple[str, Splits]]) -> None:
    columns = ["Series", "Horizon", "RMSE", "Over the best naive", "Over LightGBM's"]
    print_heading(f"Forecasts of the {title} series", [*columns, "Over the reported", "Coverage"])
    peer_ratios = []
    for name, splits in select_cases(series, series[:1]):
        for horizon in HORIZONS:
            outcomes = [_forecast(train, test, horizon) for train, test in splits]
            ours, naive, peer, reported, coverage = map(mean, zip(*outcomes, strict=True))
            peer_ratios.append(ours / peer)
            naive_cell = f"{ours / naive:.3f}" + " (miss)" * (ours > MAX_NAIVE_RATIO * naive)
            ratios = [naive_cell, f"{ours / peer:.2f}", f"{ours / reported:.2f}"]
            print_row([name, horizon, f"{ours:.4g}", *ratios, f"{coverage:.0%}"])
    print_row(["Median", "", "", "", f"{median(peer_ratios):.2f}", "", ""])


def benchmark_forecasts() -> None:
    _compare_series("design", list(list_design_series()))
    _compare_series("held-out", list(list_held_out_series()))
