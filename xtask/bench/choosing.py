"""Choosing a size: against grid search, and on large tables."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import Any

import datasets
import grid
import pandas as pd
from grid import Choice
from harness import (
    WORK_DIRECTORY,
    format_cost,
    format_duration,
    print_heading,
    print_row,
    select_cases,
    time_cli,
)

RULES = "pieces jump r2 spr2 pseudo-f pseudo-t2 expected-r2 ccc stem-leaf fuzzy"


@dataclass
class Split:
    """Each way of choosing on one split of one table, and the error that ours reported."""

    task: str
    choices: dict[str, Choice]
    reported: float


def _count_hidden(model: Path) -> int:
    return sum(len(layer["biases"]) for layer in json.loads(model.read_text())["layers"][:-1])


def _run_size(test: pd.DataFrame, task: str, *flags: object) -> Choice:
    model = WORK_DIRECTORY / "model.json"
    sized = time_cli("size", WORK_DIRECTORY / "train.csv", "--task", task, "--save", model, *flags)
    predictions = io.StringIO(time_cli("predict", model, WORK_DIRECTORY / "test.csv").result)
    error = grid.compute_error(task, test["target"], pd.read_csv(predictions)["prediction"])
    return Choice(_count_hidden(model), error, sized.seconds)


def _run_size_json(task: str, *flags: object) -> Any:
    return json.loads(
        time_cli("size", WORK_DIRECTORY / "train.csv", "--task", task, "--json", *flags).result
    )


def _run_split(frame: pd.DataFrame, task: str, seed: int) -> Split:
    train, test = grid.split_table(frame, task, seed)
    train.to_csv(WORK_DIRECTORY / "train.csv", index=False)
    test.to_csv(WORK_DIRECTORY / "test.csv", index=False)
    choices = {"grid": grid.run_search(train, test, task, seed), "verified": _run_size(test, task)}
    result = _run_size_json(task)
    if seed == 0:
        choices["verified, one layer"] = _run_size(test, task, "--layers", 1)
        for method in ["bastian", *(rule for rule in RULES.split() if rule in result["estimates"])]:
            choices[method] = _run_size(test, task, "--method", method)
    return Split(task, choices, result["error"] * (100 if task == "classification" else 1))


def _load_tables(group: str) -> list[tuple[str, str, pd.DataFrame]]:
    patterns = datasets.GROUPS[group].split()
    return [datasets.load_table(pattern) for pattern in select_cases(patterns, patterns[1:2])]


def _compare_with_grid(splits: list[Split], method: str) -> list[str]:
    pairs = [(s.task, s.choices[method], s.choices["grid"]) for s in splits if method in s.choices]
    points = [ours.error - peer.error for task, ours, peer in pairs if task == "classification"]
    ratios = [ours.error / peer.error for task, ours, peer in pairs if task == "regression"]
    return [
        f"{mean(points):+.2f}",
        f"{geometric_mean(ratios):.3f}" if ratios else "",
        f"{geometric_mean(ours.hidden / peer.hidden for _, ours, peer in pairs):.3f}",
        f"{geometric_mean(peer.seconds / ours.seconds for _, ours, peer in pairs):.1f}×",
    ]


def benchmark_sizing() -> None:
    columns = [
        "table",
        "grid's sizes",
        "its error",
        "its time",
        "our sizes",
        "our error",
        "our time",
        "reported error",
    ]
    groups: dict[str, list[Split]] = {}
    for group in datasets.GROUPS:
        print_heading(
            f"Choosing a size: {group} tables (errors in % or RMSE, on the hold-out)", columns
        )
        for name, task, frame in _load_tables(group):
            splits = [_run_split(frame, task, seed) for seed in select_cases(range(3), [0])]
            groups.setdefault(group, []).extend(splits)
            cells = [name]
            for choices in (
                [split.choices[side] for split in splits] for side in ("grid", "verified")
            ):
                cells.append(", ".join(str(choice.hidden) for choice in choices))
                cells.append(f"{mean(choice.error for choice in choices):.4g}")
                cells.append(format_duration(mean(choice.seconds for choice in choices)))
            print_row([*cells, f"{mean(split.reported for split in splits):.4g}"])

    columns = [
        "error, points above (≤ 0.5)",
        "RMSE ratio (≤ 1)",
        "size ratio (≤ 0.333)",
        "speed (≥ 40×)",
    ]
    print_heading("Against the grid", ["tables", *columns])
    for group, splits in groups.items():
        print_row([group, *_compare_with_grid(splits, "verified")])
    splits = [split for splits in groups.values() for split in splits]
    print_row(["all", *_compare_with_grid(splits, "verified")])
    print_heading("Each method against the grid, on each table's first split", ["method", *columns])
    firsts = [split for split in splits if "bastian" in split.choices]
    for method in list(firsts[0].choices)[1:]:
        print_row([method, *_compare_with_grid(firsts, method)])

    print_heading(
        "The hold-out error less the reported error", ["task", "mean", "mean of its size"]
    )
    for task, unit in [("classification", " points"), ("regression", "% of the reported RMSE")]:
        pairs = [(s.choices["verified"].error, s.reported) for s in splits if s.task == task]
        differences = [
            actual - reported if task == "classification" else 100 * (actual / reported - 1)
            for actual, reported in pairs
        ]
        if differences:
            print_row(
                [
                    task,
                    f"{mean(differences):+.2f}{unit}",
                    f"{mean(map(abs, differences)):.2f}{unit}",
                ]
            )


def benchmark_stability() -> None:
    print_heading(
        "The size over eight seeds",
        ["tables", "steady (≥ 90%)", "in another seed's range (≥ 90%)", "median range (≤ 2×)"],
    )
    for groups in [["reference", "development"], ["validation", "untuned"]]:
        are_stable, are_inside, widths = [], list[bool](), list[float]()
        for _, task, frame in (table for group in groups for table in _load_tables(group)):
            frame.to_csv(WORK_DIRECTORY / "train.csv", index=False)
            results = [_run_size_json(task, "--seed", seed) for seed in range(8)]
            sizes = sorted(result["hidden"] for result in results)
            are_stable.append(sizes[-2] <= 1.5 * sizes[1] + 1)
            for result in results:
                low, high = result["hidden_range"]
                widths.append(high / low)
                others = (other["hidden"] for other in results if other is not result)
                are_inside.extend(low <= size <= high for size in others)
        fractions = [f"{mean(are_stable):.0%}", f"{mean(are_inside):.0%}"]
        print_row([" and ".join(groups), *fractions, f"{median(widths):.2f}×"])


def benchmark_scale() -> None:
    print_heading(
        "Large tables (a million rows: under 1,000 MB, and 12× the time of a tenth)",
        ["table", "hidden", "cost"],
    )
    tables: dict[str, Callable[[], pd.DataFrame]] = {
        "letter, 20,000 × 16": lambda: datasets.load_mlbench_table("LetterRecognition"),
        "shuttle, 58,000 × 9": lambda: datasets.load_mlbench_table("Shuttle"),
        "blobs, 20,000 × 10, 100 classes": lambda: datasets.generate_blobs(20_000, 10, 100),
        "blobs, 20,000 × 10, 1,000 classes": lambda: datasets.generate_blobs(20_000, 10, 1_000),
        "planted, 100,000 × 20": lambda: datasets.generate_planted_table(100_000, 20, 5),
        "planted, 1,000,000 × 20": lambda: datasets.generate_planted_table(1_000_000, 20, 5),
    }
    seconds = []
    for name, table in select_cases(list(tables.items()), list(tables.items())[-2:]):
        table().to_csv(WORK_DIRECTORY / "large.csv", index=False)
        ours = time_cli(
            "size", WORK_DIRECTORY / "large.csv", "--save", WORK_DIRECTORY / "model.json"
        )
        print_row(
            [
                name,
                _count_hidden(WORK_DIRECTORY / "model.json"),
                format_cost(ours) + (" (miss)" if ours.megabytes >= 1000 else ""),
            ]
        )
        seconds.append(ours.seconds)
    pairs = [("rows", seconds[-2:]), ("classes", seconds[2:4])]
    for more, (few, many) in select_cases(pairs, pairs[:1]):
        mark = " (miss)" if many > 12 * few else ""
        print_row([f"ten times the {more}", "", f"{many / few:.1f}× the time{mark}"])
