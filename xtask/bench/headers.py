"""Running a model's headers on each chip against ``predict``, and measuring them."""

import io
import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chips
import numpy as np
import pandas as pd
from chips import ATMEGA, CHIPS, Chip
from harness import CLI, Rows, require

FLOAT_BOUND = 1e-3

_CALLS = {
    "net_predict": "net_predict(inputs, outputs)",
    "net_predict_fixed": "net_predict_fixed(inputs, outputs)",
    "net_classify_fixed": "*(int32_t *)outputs = net_classify_fixed(inputs)",
}


@dataclass
class Measurement:
    """One function of one header on one chip."""

    chip: Chip
    function: str
    # What `export --json` prints, and the footprint in it that is this function's.
    about: dict[str, Any]
    stated: dict[str, Any]
    flash_bytes: int
    run: chips.Run

    def is_constant(self) -> bool:
        """Whether the compiler removed the network, as it does if that always gives one class."""
        return self.run.instruction_count <= 10


def run_command(*arguments: object) -> str:
    done = subprocess.run([CLI, *map(str, arguments)], capture_output=True, text=True)
    require(done.returncode == 0, done.stderr)
    return done.stdout


def predict_rows(model: Path, frame: pd.DataFrame) -> pd.DataFrame:
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        # The extra column keeps a row whose only value is missing.
        frame.assign(row=1).to_csv(file.name, index=False)
        return pd.read_csv(io.StringIO(run_command("predict", model, file.name)))


def export_header(model: Path, chip: Chip, is_fixed: bool) -> tuple[str, dict[str, Any]]:
    """The header, and what ``export --json`` says of it."""
    with tempfile.TemporaryDirectory() as directory:
        header, flags = Path(directory, "net.h"), ["--fixed"] * is_fixed
        printed = run_command("export", model, "--c", header, "--json", "--mcu", chip.name, *flags)
        return header.read_text(), json.loads(printed)


def build_rows(frame: pd.DataFrame, about: dict[str, Any]) -> Any:
    def build_column(name: str) -> Any:
        column, _, category = name.partition("=")
        return frame[column] == category if category else frame[column]

    rows = np.column_stack([build_column(name) for name in about["inputs"]]).astype(float)
    if "fixed" not in about:
        return rows.astype(about["input_type"])
    units = pd.DataFrame(about["fixed"]["input_units"])
    rows = ((rows - units["offset"].to_numpy()) * units["scale"].to_numpy()).round()
    return np.nan_to_num(rows.clip(1 - 2**31, 2**31 - 1), nan=-(2**31)).astype(np.int32)


def decode_outputs(outputs: Any, about: dict[str, Any]) -> Any:
    """A header's outputs as probabilities, or in the targets' own units."""
    if "fixed" not in about:
        return outputs
    units = pd.DataFrame(about["fixed"]["output_units"])
    return outputs / units["scale"].to_numpy() + units["offset"].to_numpy()


def _measure_function(
    chip: Chip, function: str, header: str, about: dict[str, Any], frame: pd.DataFrame
) -> Measurement:
    template = header + "void predict(const void *inputs, void *outputs) { CALL; }\n"
    program = sized = chips.link_program(chip, template.replace("CALL;", _CALLS[function] + ";"))
    output_count, fixed = len(about["outputs"]), about.get("fixed")
    if function == "net_classify_fixed":
        call = "int predict(const int32_t *inputs) { return net_classify_fixed(inputs); }\n"
        output_count, sized = 1, chips.link_program(chip, header + call)
    output_type = "int32" if fixed else about["output_type"]
    run = chips.run_program(program, build_rows(frame, about), output_count, output_type)
    if function == "net_predict_fixed":
        run.outputs = decode_outputs(run.outputs, about)
    stated = about if function == about["function"] else about["probabilities"]
    return Measurement(chip, function, about, stated, sized.flash_bytes, run)


def check_outputs(measurement: Measurement, printed: pd.DataFrame, scales: Any) -> None:
    """Stops if the chip's outputs are further from what ``predict`` ``printed`` than is stated."""
    about, outputs = measurement.about, measurement.run.outputs
    name = f"{measurement.function} on {measurement.chip.name}"
    expected: Rows = printed.iloc[:, -len(about["outputs"]) :].to_numpy(float)
    if measurement.function == "net_classify_fixed":
        labels = np.array(about["outputs"])[outputs[:, 0]]
        differs = labels != printed["prediction"].astype(str).to_numpy()
        require(differs.mean() <= 0.15, f"the classes of {name}")
    elif "fixed" in about:
        stated, differences = about["fixed"]["distance"], np.abs(outputs - expected)
        require(differences.max() <= 3 * stated["largest"], f"the largest distance of {name}")
        require(np.mean(differences**2) ** 0.5 <= 3 * stated["rms"], f"the distance of {name}")
    else:
        require((np.abs(outputs - expected) <= FLOAT_BOUND * scales).all(), f"predict and {name}")


def measure_headers(
    model: Path,
    frame: pd.DataFrame,
    scales: Any,
    targets: Sequence[Chip] = CHIPS,
    are_fixed: Sequence[bool] = (False, True),
) -> Iterator[Measurement]:
    """Runs each function of the headers on each of the ``targets`` that has room for it.

    ``scales`` has the deviation of each target, and is 1 for probabilities.
    """
    printed = predict_rows(model, frame)
    for chip, header, about in iterate_headers(model, targets, are_fixed):
        for function in [about["function"], *["net_predict_fixed"] * ("probabilities" in about)]:
            measurement = _measure_function(chip, function, header, about, frame)
            check_outputs(measurement, printed, scales)
            yield measurement


def iterate_headers(
    model: Path, targets: Sequence[Chip], are_fixed: Sequence[bool]
) -> Iterator[tuple[Chip, str, dict[str, Any]]]:
    """Each of the ``targets`` that has room, with the result of ``export_header`` for it."""
    for is_fixed in are_fixed:
        about: dict[str, Any] = {}
        for chip in targets:
            if chip != ATMEGA or _fits_atmega(about):
                header, about = export_header(model, chip, is_fixed)
                yield chip, header, about


def _fits_atmega(about: dict[str, Any]) -> bool:
    """Whether the ATmega328P has room for a header that takes ``about`` on the Cortex-M0+."""
    has_doubles = "fixed" not in about and "float64" in (about["input_type"], about["output_type"])
    ram_bytes = about["ram_bytes"] + 4 * (len(about["inputs"]) + len(about["outputs"]))
    ram_bytes += about.get("state_bytes", 0)
    return not has_doubles and about["flash_bytes"] < 28_000 and ram_bytes < 1_800
