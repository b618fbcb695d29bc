"""Each kind of fold, two layers, frames, `evaluate` and the exports, through each interface."""

import json
from functools import partial
from typing import Any

import datasets
import neurosize
import numpy as np
import pandas as pd
from harness import (
    WORK_DIRECTORY,
    Timing,
    format_duration,
    print_heading,
    print_row,
    require,
    select_cases,
    time_cli,
    time_python,
    time_rust,
)

TABLE, MODEL, NO_ROWS = (
    WORK_DIRECTORY / "table.csv",
    WORK_DIRECTORY / "model.json",
    np.empty((1, 1)),
)


def _generate_table(count: int, folds: str) -> pd.DataFrame:
    """Twelve numbers, one with missing values, text, and a column that selects these folds."""
    random, frame = np.random.default_rng(count), datasets.generate_planted_table(count, 12, 3)
    frame["x0"] = frame["x0"].mask(random.random(count) < 0.1)
    frame.insert(0, "colour", random.choice(["red", "green", "blue", "grey"], count))
    if folds == "grouped":
        frame.insert(0, "customer_id", random.integers(0, count // 5, count))
    if folds == "forward":
        frame.insert(0, "date", pd.date_range("2020-01-01", periods=count, freq="min"))
    return frame


def _print_timings(count: int, work: str, *timings: Timing) -> None:
    print_row([count, work, *(format_duration(timing.seconds) for timing in timings)])


def _time_size(count: int, folds: str, layers: int | None = None) -> None:
    frame = _generate_table(count, folds)
    frame.to_csv(TABLE, index=False)
    options = {"papers_estimates": False, "layers": layers}
    request = {"file": str(TABLE), "roles": {}, "options": options, "hold_out": False}
    flags = ["--layers", layers] if layers else []
    fit = neurosize.SizedMLPClassifier(layers=layers).fit
    library = time_rust({"size-file": request}, NO_ROWS)
    command = time_cli("size", TABLE, "--save", MODEL, *flags, runs=3)
    binding = time_python(partial(fit, frame.iloc[:, :-1], frame["target"]))
    require(library.result["hidden"] == binding.result.hidden_size_, "the size from Python")
    require(binding.result.resampling_["kind"] == folds, "the kind of fold")
    _print_timings(
        count, f"size, {folds} folds" + ", two layers" * bool(layers), library, command, binding
    )


def _time_model_use(count: int) -> None:
    """Uses the last model on the last table."""
    model, frame = neurosize.SizedMLPClassifier.load(MODEL), pd.read_csv(TABLE)
    library = time_rust({"evaluate": {"model": str(MODEL), "file": str(TABLE)}}, NO_ROWS)
    command = time_cli("evaluate", MODEL, TABLE, "--json", runs=3)
    binding = time_python(partial(model.score, frame.iloc[:, :-1], frame["target"]))
    errors = json.loads(command.result)["error"], 1 - binding.result
    require(np.allclose(errors, library.result), "the error")
    _print_timings(count, "evaluate", library, command, binding)

    header, onnx = WORK_DIRECTORY / "net.h", WORK_DIRECTORY / "net.onnx"
    exports: list[tuple[str, list[Any], Any]] = [
        ("c", ["--c", header], partial(model.to_c, header)),
        ("fixed", ["--c", header, "--fixed"], partial(model.to_c, header, fixed=True)),
        ("onnx", ["--onnx", onnx], partial(model.to_onnx, onnx)),
    ]
    for form, flags, call in exports:
        library = time_rust({"export": {"model": str(MODEL), "form": form}}, NO_ROWS)
        command, binding = time_cli("export", MODEL, *flags, runs=3), time_python(call)
        require(flags[1].stat().st_size == library.result, f"the {form} export")
        _print_timings(count, f"export, {form}", library, command, binding)


def benchmark_features() -> None:
    print_heading("Features, by interface", ["rows", "work", "library", "command", "Python"])
    for count in select_cases([500, 300_000], [500]):
        for folds in ("grouped", "forward", "stratified"):
            _time_size(count, folds)
        _time_size(count, "stratified", layers=2)
        _time_model_use(count)
