"""Pushing samples through a stream's headers on each chip, against ``predict``."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import chips
import numpy as np
import pandas as pd
from chips import CHIPS, Chip
from harness import require
from headers import (
    Measurement,
    build_rows,
    check_outputs,
    decode_outputs,
    iterate_headers,
    predict_rows,
    run_command,
)

# What a user's program links.
_CALLER = """
int predict(net_state *state, const void *sample, void *outputs) {
    if (!sample) net_reset(state);
    return sample && PUSH(state, sample, outputs);
}
"""

# The emulators keep the outputs from call to call, so the state lies behind them. The number after
# a sample says whether to reset it.
_RUNNER = """
struct result { OUTPUT outputs[NET_OUTPUTS], is_new; net_state state; };
typedef char state_fits[sizeof(net_state) <= STATE_BYTES ? 1 : -1];
void predict(const net_sample *sample, struct result *result) {
    if (sample[NET_INPUTS]) net_reset(&result->state);
    result->is_new = PUSH(&result->state, sample, result->outputs);
}
"""

_C_TYPES = {"float32": "float", "float64": "double", "int32": "int32_t"}


def link_caller(chip: Chip, header: str, about: dict[str, Any]) -> chips.Program:
    return chips.link_program(chip, header + _CALLER.replace("PUSH", about["function"]))


def _push_samples(chip: Chip, header: str, about: dict[str, Any], frame: pd.DataFrame) -> Any:
    """The run, with an output row for each sample that gave one, and which samples those are."""
    output_type = "int32" if "fixed" in about else about["output_type"]
    runner = _RUNNER.replace("PUSH", about["function"]).replace(
        "OUTPUT ", _C_TYPES[output_type] + " "
    )
    program = chips.link_program(
        chip, header + runner.replace("STATE_BYTES", str(about["state_bytes"]))
    )
    samples, output_count = build_rows(frame, about), len(about["outputs"])
    rows = np.column_stack([samples, np.arange(len(frame)) == 0]).astype(samples.dtype)
    state_count = about["state_bytes"] // np.dtype(output_type).itemsize + 2
    run = chips.run_program(program, rows, output_count + 1 + state_count, output_type)
    is_new = run.outputs[:, output_count] == 1
    run.outputs = decode_outputs(run.outputs[is_new, :output_count], about)
    return run, is_new


def measure_stream_headers(
    model: Path,
    frame: pd.DataFrame,
    scales: Any,
    targets: Sequence[Chip] = CHIPS,
    are_fixed: Sequence[bool] = (False, True),
) -> Iterator[Measurement]:
    """As ``measure_headers``, for the rows of one unbroken segment."""
    printed = predict_rows(model, frame)
    has_prediction = printed.iloc[:, -1].notna()
    for chip, header, about in iterate_headers(model, targets, are_fixed):
        run, is_new = _push_samples(chip, header, about, frame)
        require((is_new == has_prediction).all(), f"the rows with an output on {chip.name}")
        flash_bytes = link_caller(chip, header, about).flash_bytes
        measurement = Measurement(chip, about["function"], about, about, flash_bytes, run)
        check_outputs(measurement, printed[has_prediction], scales)
        yield measurement


def size_generated_stream(seed: int, model: Path) -> tuple[pd.DataFrame, Any]:
    """Sizes a random stream or series, and returns some rows and the deviation of each output."""
    random, row_count = np.random.default_rng(seed), 1_200
    noise = random.normal(size=(row_count, random.choice([1, 1, 2, 3, 3, 5])))
    frame = pd.DataFrame(noise).ewm(alpha=random.uniform(0.2, 1)).mean().add_prefix("x")
    columns, flags = list(frame.columns), ["--max-hidden", random.choice([1, 3, 8])]

    def draw_signal(length: int | None) -> Any:
        x, y = (frame[name] for name in random.choice(columns, 2))
        if length is None:
            return x.shift(int(random.integers(1, 6))).fillna(0)
        kinds = [x, x.diff().abs(), x * y.diff() - y * x.diff()]
        choices: list[Any] = [x, *(x.rolling(length).agg(name) for name in ("std", "min", "max"))]
        choices += [kind.rolling(length).mean() for kind in kinds]
        signal = choices[random.integers(len(choices))].fillna(0)
        return signal / max(signal.std(), 1e-9)

    length = int(random.choice([4, 8, 10, 25])) if random.random() < 0.55 else None
    flags += ["--window", length] if length else ["--horizon", random.choice([1, 1, 3])]
    targets = pd.DataFrame()
    for name in ["y0", "y1"][: 1 + (random.random() < 0.15)]:
        signal = sum(draw_signal(length) for _ in range(random.choice([1, 2, 4, 8])))
        signal += random.normal(0, 0.1, row_count)
        if length is None:
            seasonal = np.resize(random.normal(0, random.choice([0, 3]), 12), row_count)
            signal = (signal.cumsum() if random.random() < 0.6 else signal) + seasonal
        targets[name] = signal + random.choice([0, 300, 1e6], p=[0.5, 0.4, 0.1])
    has_classes = targets.shape[1] == 1 and random.random() < (0.6 if length else 0.15)
    if has_classes:
        targets["y0"] = "c" + pd.qcut(targets["y0"], random.choice([2, 3]), labels=False).astype(
            str
        )
    frame = frame * 10 ** random.uniform(-2, 3) + random.choice([0, 1e7], p=[0.9, 0.1])
    frame = frame.mask(random.random(frame.shape) < random.choice([0, 0.02]))
    frame, file = frame.join(targets), model.with_suffix(".csv")
    frame.to_csv(file, index=False)
    flags += ["--target", ",".join(targets.columns), "--save", model, "--json"]
    history = json.loads(run_command("size", file, *flags))["stream"]["history"]
    file.unlink()
    scaling = json.loads(model.read_text())["target_scaling"]
    return frame[: 4 * (length or history + 10)], 1 if has_classes else np.array(scaling["scales"])
