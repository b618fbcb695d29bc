"""Fits the costs from which ``export`` estimates a header's flash, stack and instructions."""

import json
import subprocess
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import chips
import generated
import numpy as np
import pandas as pd
from chips import CHIPS
from harness import QUICK, WORK_DIRECTORY, XTASK, Rows, print_heading, print_row
from headers import Measurement, export_header, measure_headers
from scipy.optimize import lsq_linear
from stream_headers import measure_stream_headers, size_generated_stream

COSTS = Path(__file__).parents[2] / "crates/export/src/footprint/costs.csv"

# The job `firmware` tests the costs on other seeds.
SEEDS = range(1000, 1600)
STREAM_SEEDS = range(1000, 1120)

# Keeps the cost of a rare feature from making up for the errors of the few headers that have it.
RIDGE = 1e-4

# What a caller adds, and headers that are unlike the measured ones.
STACK_MARGIN_BYTES = 16


def _list_profiles(model: Path, is_fixed: bool) -> Any:
    request = json.dumps({"profiles": {"model": str(model), "fixed": is_fixed}})
    return json.loads(subprocess.check_output([XTASK, "measure", request], input=b""))


def _build_record(measurement: Measurement) -> dict[str, Any]:
    return {
        "chip": measurement.chip.name,
        "flash": measurement.flash_bytes,
        "stack": measurement.run.stack_bytes,
        "instructions": measurement.run.instruction_count,
    }


def measure_model(seed: int) -> list[dict[str, Any]]:
    """A record for each function of a generated model on each chip."""
    model = WORK_DIRECTORY / f"generated-{seed}.json"
    frame, scales = generated.write_model(seed, model)
    profiles = [_list_profiles(model, is_fixed) for is_fixed in (False, True)]
    records = []
    for measurement in measure_headers(model, frame, scales):
        about = measurement.about
        profile = profiles["fixed" in about][measurement.function != about["function"]]
        records += [profile | _build_record(measurement)] * (not measurement.is_constant())
    model.unlink()
    return records


def measure_stream(seed: int) -> list[dict[str, Any]]:
    """For each header of a generated stream on each chip, what it takes beyond its network."""
    model, records = WORK_DIRECTORY / f"stream-{seed}.json", []
    frame, scales = size_generated_stream(seed, model)
    for measurement in measure_stream_headers(model, frame, scales):
        is_fixed, record = "fixed" in measurement.about, _build_record(measurement)
        header, about = export_header(model, measurement.chip, is_fixed)
        call = "net_predict_fixed" if is_fixed else "net_predict"
        source = f"{header}void predict(const void *x, void *y) {{ {call}(x, y); }}"
        program = chips.link_program(measurement.chip, source)
        row_type = "int32" if is_fixed else about["input_type"]
        rows = np.ones((1, len(about["features"])), row_type)
        network = chips.run_program(program, rows, len(about["outputs"]), "float64")
        record["flash"] -= program.flash_bytes
        record["stack"] -= network.stack_bytes
        record["instructions"] = max(record["instructions"] - network.instruction_count, 30)
        records.append(_list_profiles(model, is_fixed)[0]["stream"] | record)
    model.unlink()
    return records


def _fit_costs(counts: Rows, measured: Any, scales: Any, lowest: float) -> Rows:
    """Least squares of the errors relative to ``scales``, with no cost under ``lowest``."""
    scales = np.asarray(scales, float)
    ridge = RIDGE * np.eye(counts.shape[1]) * np.median(scales) ** -0.5
    matrix = np.vstack([counts / scales[:, None], ridge])
    values = np.concatenate([measured / scales, np.zeros(len(ridge))])
    return np.asarray(lsq_linear(matrix, values, (lowest, np.inf), method="bvls").x)


def fit_records(records: pd.DataFrame) -> pd.DataFrame:
    """The table of costs, with a row for each kind of header and feature."""
    tables = {}
    for kind, of_kind in records.groupby("kind"):
        features = pd.DataFrame(map(dict, of_kind["features"]), of_kind.index).fillna(0)
        features = features.loc[:, features.any()]
        costs = {}
        for chip in CHIPS:
            own = of_kind[of_kind["chip"] == chip.name]
            counts = features.loc[own.index].to_numpy(float)
            flags, is_base = np.minimum(counts, 1), features.columns == "base"
            code = (own["flash"] - own["constant_bytes"]).to_numpy()
            stack = (own["stack"] - own["buffer_bytes"]).to_numpy()
            flash_costs = _fit_costs(flags, code, np.minimum(own["flash"], 2.5 * code), -np.inf)
            stack_costs = _fit_costs(flags, stack, own["stack"] + 100, 0)
            stack_costs += is_base * ((stack - flags @ stack_costs).max() + STACK_MARGIN_BYTES)
            instructions = own["instructions"].to_numpy()
            costs["flash", chip.name], costs["stack", chip.name] = flash_costs, stack_costs
            costs["instructions", chip.name] = _fit_costs(counts, instructions, instructions, 0)
        order = [(name, chip.name) for name in ("flash", "stack", "instructions") for chip in CHIPS]
        columns = {" ".join(key): costs[key] for key in order}
        tables[kind] = pd.DataFrame(columns, features.columns)
    return pd.concat(tables, names=["kind", "feature"]).round(1) + 0.0


def fit_footprint_costs() -> None:
    """Rewrites costs.csv. With ``--quick`` it fits a few headers, and writes nothing."""
    chips.install_tools()
    with Pool() as pool:
        measured = pool.map(measure_model, SEEDS[:8] if QUICK else SEEDS)
        measured += pool.map(measure_stream, STREAM_SEEDS[:2] if QUICK else STREAM_SEEDS)
    records = pd.DataFrame(record for records in measured for record in records)
    costs = fit_records(records)
    if not QUICK:
        costs.to_csv(COSTS, float_format="%g")
    print_heading("Costs of the exported code", ["Header", "Measurements", "Features"])
    for kind, count in records["kind"].value_counts().items():
        print_row([kind, count, len(costs.loc[[kind]])])
