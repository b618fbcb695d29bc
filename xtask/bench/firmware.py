"""C headers on three chips: their results, their footprints, and emlearn's flash at equal error."""

import json
import math
import statistics
from collections.abc import Iterable
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import chips
import datasets
import generated
import grid
import harness
import numpy as np
import pandas as pd
from chips import ATMEGA, CHIPS, M4F
from emlearn_peer import PEER_CHIPS, compute_losses, find_smallest
from harness import WORK_DIRECTORY, print_heading, print_row, require
from headers import Measurement, export_header, measure_headers, predict_rows, run_command

# The job `footprint` fits the costs on other seeds.
SEEDS = range(40)

MAX_FLASH_RATIO = 1.2

LETTER_BYTES = 16_000
LETTER_TRAINING_ROW_COUNT = 16_000


def _measure_generated(seed: int) -> list[Measurement]:
    model = WORK_DIRECTORY / f"generated-{seed}.json"
    measurements = list(measure_headers(model, *generated.write_model(seed, model)))
    model.unlink()
    return measurements


def _size_model(train: pd.DataFrame, *flags: object) -> tuple[Path, dict[str, Any]]:
    model, file = WORK_DIRECTORY / "firmware.json", WORK_DIRECTORY / "firmware.csv"
    train.to_csv(file, index=False)
    return model, json.loads(run_command("size", file, "--save", model, "--json", *flags))


def _select_fixed(measurements: Iterable[Measurement]) -> dict[str, Measurement]:
    """For each chip, the integer function that ``flash_bytes`` counts."""
    counted = (each for each in measurements if each.function == each.about["function"])
    return {each.chip.name: each for each in counted if "fixed" in each.about}


def _compute_chip_losses(task: str, test: pd.DataFrame, measurement: Measurement) -> Any:
    outputs = measurement.run.outputs[:, 0]
    if task == "classification":
        labels = np.array(measurement.about["outputs"])[outputs]
        return compute_losses(task, test["target"].astype(str), labels)
    return compute_losses(task, test["target"], outputs)


def _format_loss_change(task: str, before: float, after: float) -> str:
    if task == "classification":
        change = 100 * (after - before)
        return f"{change:+.2f} points" + " (miss)" * (change > 0.5)
    change = math.sqrt(after / before) - 1
    return f"{change:+.2%}" + " (miss)" * (change > 0.02)


def _compare_with_emlearn() -> list[Measurement]:
    columns = ["Table", "Weight bits", "Error over the float model's", "Float, M4F"]
    columns += ["M4F", "M0+", "ATmega328P", "emlearn, M4F", "emlearn, M0+"]
    print_heading("Bytes of flash, with `--fixed` unless it says float", columns)
    patterns = datasets.GROUPS["reference"].split()
    measured, ratios = [], {chip.name: list[float]() for chip in PEER_CHIPS}
    for pattern in harness.select_cases(patterns, patterns[2::5]):
        name, task, frame = datasets.load_table(pattern)
        train, test = grid.split_table(frame, task, 0)
        model, _ = _size_model(train, "--task", task)
        deviation = 1 if task == "classification" else train["target"].std()
        measurements = list(measure_headers(model, test, deviation))
        measured += measurements
        losses = compute_losses(task, test["target"], predict_rows(model, test).iloc[:, 0])
        peer = find_smallest(task, train, test, losses.mean() + losses.std() / len(test) ** 0.5)
        ours = _select_fixed(measurements)
        for chip_name, flash_bytes in peer.items():
            ratios[chip_name].append(ours[chip_name].flash_bytes / flash_bytes)
        after = float(_compute_chip_losses(task, test, ours[M4F.name]).mean())
        print_row(
            [
                name,
                ours[M4F.name].about["fixed"]["weight_bits"],
                _format_loss_change(task, float(losses.mean()), after),
                measurements[0].flash_bytes,
                *(ours[chip.name].flash_bytes if chip.name in ours else "" for chip in CHIPS),
                *(peer.get(chip.name, "none as good") for chip in PEER_CHIPS),
            ]
        )
    means = [statistics.geometric_mean(values) for values in ratios.values()]
    cells = [f"{mean:.2f}" + " (miss)" * (mean > 0.5) for mean in means]
    print_row(["Ours over emlearn's, geometric mean", *[""] * (len(columns) - 3), *cells])

    # The last table's headers, as an Arduino user includes them.
    for is_fixed, c_type, suffix in [(False, "float", ""), (True, "int32_t", "_fixed")]:
        call = f"{c_type} x[NET_INPUTS] = {{0}}, y[NET_OUTPUTS]; x[0] = analogRead(A0);"
        call += f" if (net_in_range{suffix}(x)) net_predict{suffix}(x, y); delay(y[0]);"
        chips.build_arduino_sketch(export_header(model, ATMEGA, is_fixed)[0], call)
    return measured


def _size_letter() -> list[Measurement]:
    frame = datasets.load_mlbench_table("LetterRecognition")
    train, test = frame[:LETTER_TRAINING_ROW_COUNT], frame[LETTER_TRAINING_ROW_COUNT:]
    model, sizing = _size_model(train, "--fixed", "--max-bytes", LETTER_BYTES)
    measurements = list(measure_headers(model, test[:50], 1))
    ours = _select_fixed(measure_headers(model, test, 1, [M4F], [True]))[M4F.name]
    accuracy = 1 - float(_compute_chip_losses("classification", test, ours).mean())
    columns = ["Neurons", "Weight bits", "Bytes, M4F", "Hold-out accuracy"]
    print_heading(f"letter with `--fixed --max-bytes {LETTER_BYTES}`", columns)
    weight_bits, is_missed = ours.about["fixed"]["weight_bits"], accuracy < 0.97
    print_row(
        [sizing["hidden"], weight_bits, ours.flash_bytes, f"{accuracy:.2%}" + " (miss)" * is_missed]
    )
    return measurements


def print_estimates(measurements: list[Measurement]) -> None:
    """Stops if a footprint is under the measured one."""
    columns = [
        "Chip",
        "Functions",
        "`flash_bytes`",
        "Over 1.2",
        "`ram_bytes`",
        "`instruction_count`",
    ]
    print_heading("Stated over measured: lowest, median and highest", columns)
    lowest = []
    for chip in CHIPS:
        own = [each for each in measurements if each.chip == chip and not each.is_constant()]
        flash = [each.stated["flash_bytes"] / each.flash_bytes for each in own]
        stack = [each.stated["ram_bytes"] / max(each.run.stack_bytes, 1) for each in own]
        counts = [each.stated["instruction_count"] / each.run.instruction_count for each in own]
        flash_cell, *cells = (
            ", ".join(f"{ratio:.2f}" for ratio in np.quantile(ratios, [0, 0.5, 1]))
            for ratios in (flash, stack, counts)
        )
        print_row(
            [
                chip.name,
                len(own),
                flash_cell,
                sum(ratio > MAX_FLASH_RATIO for ratio in flash),
                *cells,
            ]
        )
        lowest.append(min(flash + stack))
    require(min(lowest) >= 1, "flash_bytes or ram_bytes is under the measured size")


def benchmark_firmware() -> None:
    chips.install_tools()
    with Pool() as pool:
        measured = pool.map(_measure_generated, harness.select_cases(SEEDS, SEEDS[:3]))
    measurements = [each for measurements in measured for each in measurements]
    measurements += _compare_with_emlearn()
    if not harness.QUICK:
        measurements += _size_letter()
    print_estimates(measurements)
