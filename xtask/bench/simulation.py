"""Noise-free functions at few runs, against a Gaussian process."""

import io
from statistics import geometric_mean

import functions
import numpy as np
import pandas as pd
from harness import WORK_DIRECTORY, Rows, print_heading, print_row, select_cases, time_cli
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

DESIGN_COUNT = 3
TEST_POINT_COUNT = 2_000


def _predict_with_gaussian_process(inputs: Rows, targets: Rows, test: Rows) -> Rows:
    """One process for each target: Matérn 5/2, with a length scale for each input."""
    # With shorter length scales allowed, the optimizer can end at a model of white noise.
    kernel = ConstantKernel(1, (1e-3, 1e7)) * Matern(np.ones(inputs.shape[1]), (0.1, 1e4), nu=2.5)
    process = GaussianProcessRegressor(
        kernel, alpha=1e-8, normalize_y=True, n_restarts_optimizer=2, random_state=0
    )
    return np.column_stack([process.fit(inputs, target).predict(test) for target in targets.T])


def _predict_with_network(inputs: Rows, targets: Rows, test: Rows) -> Rows:
    named = pd.DataFrame(targets).add_prefix("y")
    pd.DataFrame(inputs).add_prefix("x").join(named).to_csv(
        WORK_DIRECTORY / "train.csv", index=False
    )
    pd.DataFrame(test).add_prefix("x").to_csv(WORK_DIRECTORY / "test.csv", index=False)
    names = ",".join(map(str, named.columns))
    time_cli(
        "size",
        WORK_DIRECTORY / "train.csv",
        "--target",
        names,
        "--save",
        WORK_DIRECTORY / "model.json",
    )
    output = time_cli("predict", WORK_DIRECTORY / "model.json", WORK_DIRECTORY / "test.csv").result
    return pd.read_csv(io.StringIO(output)).to_numpy()


def _measure_design(function: functions.Function, run_count: int, seed: int) -> Rows:
    """Each target's RMSE over its deviation: ours, the peer's, and ours when fitted alone."""
    random = np.random.default_rng([run_count, seed])
    inputs, test = (random.random((n, function.input_count)) for n in (run_count, TEST_POINT_COUNT))
    targets, actual = (function.compute(rows).reshape(len(rows), -1) for rows in (inputs, test))
    joint = alone = _predict_with_network(inputs, targets, test)
    if targets.shape[1] > 1:
        alone = np.hstack([_predict_with_network(inputs, one[:, None], test) for one in targets.T])
    predictions = np.array([joint, _predict_with_gaussian_process(inputs, targets, test), alone])
    return np.asarray(np.sqrt(((predictions - actual) ** 2).mean(axis=1)) / actual.std(axis=0))


def benchmark_simulation() -> None:
    summaries = []
    for group, members in [("design", functions.DESIGN), ("held-out", functions.HELD_OUT)]:
        print_heading(
            f"RMSE in % of the deviation, median of {DESIGN_COUNT} designs: {group} functions",
            ["function", "runs", "ours", "Gaussian process", "ratio", "worst joint over alone"],
        )
        for run_count in select_cases([60, 200], [60]):
            ratios = []
            for function in select_cases(members, members[-1:]):
                errors = np.array(
                    [_measure_design(function, run_count, seed) for seed in range(DESIGN_COUNT)]
                )
                ours, peer, _ = map(geometric_mean, np.median(errors, axis=0))
                ratios.append(ours / peer)
                figures = [100 * ours, 100 * peer, ours / peer, (errors[:, 0] / errors[:, 2]).max()]
                print_row([function.name, run_count, *(f"{figure:.3g}" for figure in figures)])
            summaries.append([group, run_count, f"{geometric_mean(ratios):.2f}"])
    print_heading("Against a Gaussian process", ["functions", "runs", "RMSE ratio, geometric mean"])
    for summary in summaries:
        print_row(summary)
