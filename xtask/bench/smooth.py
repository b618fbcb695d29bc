"""Fitting smooth functions to a stated accuracy, against SciPy's Levenberg–Marquardt."""

import contextlib
import io
import json
import time
from itertools import pairwise

import functions
import numpy as np
import pandas as pd
from harness import (
    WORK_DIRECTORY,
    Rows,
    format_duration,
    format_ratio,
    print_heading,
    print_row,
    select_cases,
    time_cli,
)
from scipy.optimize import least_squares

POINT_COUNT = 4_000
# The RMSE to reach, as a fraction of the target's deviation.
MAX_RELATIVE_RMSE = 0.003
# SciPy is stopped after this many seconds, which then stand as a lower bound on its time.
TIMEOUT = 10.0


class _Network:
    """tanh layers of the given widths, with the Jacobian of the output by backpropagation."""

    def __init__(self, inputs: Rows, layers: list[int]) -> None:
        self.inputs = inputs
        self.shapes = [(a + 1, b) for a, b in pairwise([inputs.shape[1], *layers, 1])]

    def initialize_weights(self) -> Rows:
        random = np.random.default_rng(0)
        return np.concatenate([random.normal(0, a**-0.5, a * b) for a, b in self.shapes])

    def _forward(self, flat: Rows) -> tuple[list[Rows], list[Rows], Rows]:
        parts = np.split(flat, np.cumsum([a * b for a, b in self.shapes])[:-1])
        weights = [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]
        values, sums = list[Rows](), self.inputs
        for layer in weights:
            values.append(np.column_stack([np.tanh(sums) if values else sums, np.ones(len(sums))]))
            sums = values[-1] @ layer
        return weights, values, sums[:, 0]

    def predict(self, flat: Rows) -> Rows:
        return self._forward(flat)[2]

    def compute_jacobian(self, flat: Rows) -> Rows:
        weights, values, outputs = self._forward(flat)
        slopes, blocks = np.ones((len(outputs), 1)), list[Rows]()
        for layer, value in zip(weights[::-1], values[::-1], strict=True):
            blocks.append((value[:, :, None] * slopes[:, None, :]).reshape(len(outputs), -1))
            slopes = (slopes @ layer[:-1].T) * (1 - value[:, :-1] ** 2)
        return np.hstack(blocks[::-1])


def _time_scipy(inputs: Rows, target: Rows, layers: list[int], method: str) -> tuple[float, bool]:
    """The time until the error on the training points meets the goal, and whether it did."""
    network = _Network((inputs - inputs.mean(0)) / inputs.std(0), layers)
    expected = (target - target.mean()) / target.std()
    reached, start = False, time.perf_counter()

    def compute_residuals(flat: Rows) -> Rows:
        nonlocal reached
        errors = network.predict(flat) - expected
        reached = bool(np.sqrt(np.mean(errors**2)) <= MAX_RELATIVE_RMSE)
        if reached or time.perf_counter() - start > TIMEOUT:
            raise TimeoutError
        return np.asarray(errors)

    with contextlib.suppress(TimeoutError):
        least_squares(
            compute_residuals, network.initialize_weights(), network.compute_jacobian, method=method
        )
    return time.perf_counter() - start, reached


def benchmark_smooth_functions() -> None:
    print_heading(
        f"Smooth functions with --max-error {MAX_RELATIVE_RMSE:.1%} "
        "(at most 32 neurons, and 10× SciPy)",
        ["function", "inputs", "layers", "RMSE on fresh points", "our time", "SciPy's", "ratio"],
    )
    for entry in select_cases(functions.SMOOTH, functions.SMOOTH[:1]):
        function, width = entry
        train, test = np.random.default_rng(width).random((2, POINT_COUNT, width))
        pd.DataFrame(train).add_prefix("x").assign(y=function(train)).to_csv(
            WORK_DIRECTORY / "train.csv", index=False
        )
        pd.DataFrame(test).add_prefix("x").to_csv(WORK_DIRECTORY / "test.csv", index=False)
        model = WORK_DIRECTORY / "model.json"
        ours = time_cli(
            "size",
            WORK_DIRECTORY / "train.csv",
            "--max-error",
            f"{MAX_RELATIVE_RMSE:%}",
            "--save",
            model,
        )
        layers = [len(layer["biases"]) for layer in json.loads(model.read_text())["layers"][:-1]]
        predicted = pd.read_csv(
            io.StringIO(time_cli("predict", model, WORK_DIRECTORY / "test.csv").result)
        )
        errors = predicted["prediction"].to_numpy() - function(test)
        error = np.sqrt(np.mean(errors**2)) / function(test).std()
        runs = [_time_scipy(train, function(train), layers, method) for method in ("lm", "trf")]
        seconds, reached = min(runs, key=lambda run: (not run[1], run[0]))
        print_row(
            [
                entry.name,
                width,
                ", ".join(map(str, layers)) + ("" if sum(layers) <= 32 else " (miss)"),
                f"{error:.2%}" + ("" if error <= MAX_RELATIVE_RMSE else " (miss)"),
                format_duration(ours.seconds),
                ("" if reached else "not reached in ") + format_duration(seconds),
                format_ratio(seconds / ours.seconds, 10),
            ]
        )
