"""From raw samples to a running model: a smartwatch's exercises, and a million samples.

The recordings are those of Burns et al. (2018), as shipped in the PyPI package seglearn.
"""

import json
from multiprocessing import Pool
from statistics import mean
from typing import Any

import chips
import datasets
import emlearn_peer
import numpy as np
import pandas as pd
from chips import M4F
from firmware import print_estimates
from harness import WORK_DIRECTORY, format_cost, print_heading, print_row, select_cases, time_cli
from headers import Measurement, predict_rows, run_command
from stream_headers import measure_stream_headers, size_generated_stream

MAX_BYTES = 2_000
FOLD_COUNT = 5
AXES = ["ax", "ay", "az"]

# The job `footprint` fits the costs on other seeds.
SEEDS = range(24)


def read_watch() -> pd.DataFrame:
    """A row for each sample, with the seconds since its recording began."""
    path = datasets.locate_package_file("seglearn", "seglearn/data/watch_dataset.npy")
    data = np.load(path, allow_pickle=True).item()
    recordings = [
        pd.DataFrame(samples[:, :3], columns=AXES).assign(
            subject=subject, time=np.arange(len(samples)) / 50, target=data["y_labels"][label]
        )
        for samples, subject, label in zip(data["X"], data["subject"], data["y"], strict=True)
    ]
    return pd.concat(recordings, ignore_index=True)


def build_windows(frame: pd.DataFrame, length: int, stride: int) -> pd.DataFrame:
    """The command's features of each recording's windows, computed independently."""
    tables = []
    for _, recording in frame.groupby(frame["time"].eq(0).cumsum()):
        view = np.lib.stride_tricks.sliding_window_view(recording[AXES], length, axis=0)[::stride]
        steps, deviations = view - view[..., :1], view.std(axis=2)
        columns = [view[..., -1], view.mean(axis=2), deviations, abs(np.diff(view)).mean(axis=2)]
        columns += [view.min(axis=2), view.max(axis=2)]
        for a, b in [(0, 1), (0, 2), (1, 2)]:
            areas = steps[:, a, :-1] * steps[:, b, 1:] - steps[:, a, 1:] * steps[:, b, :-1]
            columns.append(areas.sum(axis=1) / length / deviations[:, a] / deviations[:, b])
        last_rows = recording[["subject", "target"]][length - 1 :: stride].reset_index(drop=True)
        tables.append(pd.DataFrame(np.column_stack(columns)).add_prefix("x").join(last_rows))
    return pd.concat(tables, ignore_index=True)


def _run_fold(frame: pd.DataFrame, fold: int, flags: list[str]) -> dict[str, Any]:
    is_new = frame["subject"] % FOLD_COUNT == fold
    train, test, model = frame[~is_new], frame[is_new], WORK_DIRECTORY / "watch.json"
    train.to_csv(WORK_DIRECTORY / "watch.csv", index=False)
    flags = [*flags, "--window", "auto", "--max-bytes", str(MAX_BYTES), "--json"]
    sizing = json.loads(run_command("size", WORK_DIRECTORY / "watch.csv", "--save", model, *flags))
    length, labels = sizing["stream"]["window"], predict_rows(model, test)["prediction"]
    is_wrong = (labels != test["target"].to_numpy())[labels.notna()]
    recording = test[test["time"].eq(0).cumsum() == 1]
    recording = recording[: len(recording) // length * length]
    measured = list(measure_stream_headers(model, recording, 1, are_fixed=["--fixed" in flags]))
    windows = [
        build_windows(part, length, step) for part, step in [(train, length // 4), (test, length)]
    ]
    return {
        "window": length,
        "reported": sizing["error"],
        "error": is_wrong.mean(),
        "flash": measured[0].flash_bytes,
        "state": measured[0].about["state_bytes"],
        "windows": [part.drop(columns="subject") for part in windows],
    }


def _compare_on_watch() -> None:
    columns = ["Model", "Windows", "Error on new subjects", "Reported", "Max flash", "Max state"]
    print_heading(
        f"Smartwatch exercises, `--window auto --max-bytes {MAX_BYTES}`, Cortex-M4F", columns
    )
    frame, folds = read_watch(), select_cases(range(FOLD_COUNT), range(1))
    for flags in (["--fixed"], []):
        results = pd.DataFrame(_run_fold(frame, fold, flags) for fold in folds)
        errors = [f"{results[name].mean():.1%}" for name in ("error", "reported")]
        lengths = ", ".join(map(str, results["window"]))
        print_row(
            [" ".join(["Ours", *flags]), lengths, *errors, *results[["flash", "state"]].max()]
        )

    # The forest is chosen on the held-out subjects, which favours it.
    forests = {
        (trees, depth): [
            emlearn_peer.fit_forest("classification", train, test, trees, depth)
            for train, test in results["windows"]
        ]
        for trees in select_cases((5, 10, 20, 40), (5,))
        for depth in (6, 10, 14)
    }
    (trees, depth), best = min(forests.items(), key=lambda item: mean(it[0] for it in item[1]))
    flash_bytes = emlearn_peer.link_model(M4F, best[0][1]()).flash_bytes
    name = f"emlearn's best forest ({trees} trees of depth {depth}), without the features"
    print_row([name, "the same", f"{mean(loss for loss, _ in best):.1%}", "", flash_bytes, ""])


def _time_long_stream() -> None:
    columns = ["Samples", "Window", "File", "Stream", "Its windows as a table", "Reading", "Ratio"]
    print_heading("Sizing a long stream", columns)
    watch, random = read_watch(), np.random.default_rng(0)
    for copy_count, window in select_cases([(4, "100"), (4, "auto"), (16, "100")], [(1, "100")]):
        copies = [watch.assign(subject=watch["subject"] + 10 * it) for it in range(copy_count)]
        frame = pd.concat(copies, ignore_index=True)
        frame[AXES] = (frame[AXES] + random.normal(0, 0.02, (len(frame), 3))).round(4)
        raw, table = WORK_DIRECTORY / "samples.csv", WORK_DIRECTORY / "windows.csv"
        frame.to_csv(raw, index=False)
        ours = time_cli("size", raw, "--window", window, "--json", runs=3)
        stream = json.loads(ours.result)["stream"]
        build_windows(frame, stream["window"], stream["stride"]).to_csv(table, index=False)
        windows = time_cli("size", table, "--group", "subject", "--json", runs=3)
        reading = time_cli("size", raw, "--method", "upper-bound", runs=3)
        ratio = ours.seconds / (windows.seconds + reading.seconds)
        cells = [f"{raw.stat().st_size / 1e6:.0f} MB", *map(format_cost, (ours, windows, reading))]
        print_row([len(frame), window, *cells, f"{ratio:.2f}" + " (miss)" * (ratio >= 2)])


def _measure_generated(seed: int) -> list[Measurement]:
    model = WORK_DIRECTORY / f"stream-{seed}.json"
    measurements = list(measure_stream_headers(model, *size_generated_stream(seed, model)))
    model.unlink()
    return measurements


def benchmark_streams() -> None:
    chips.install_tools()
    _compare_on_watch()
    _time_long_stream()
    with Pool() as pool:
        measured = pool.map(_measure_generated, select_cases(SEEDS, SEEDS[:2]))
    print_estimates([each for measurements in measured for each in measurements])
