"""Saved models of random structure and weights, which between them need all of a header's code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

ROW_COUNT = 24

Json = dict[str, Any]


class _Table:
    """Features with their columns, the network's inputs, and rows."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.features: list[Json] = []
        self.columns: list[Json] = []
        self.inputs: list[Json] = []
        self.rows: dict[str, Any] = {}

    def add_feature(self, values: Any, **description: Any) -> None:
        name = f"x{len(self.features)}"
        self.features.append({"name": name, "kind": "number", **description})
        self.rows[name] = values

    def add_column(self, centre: float, scale: float, **fields: Any) -> None:
        feature = len(self.features) - 1
        self.columns.append({"feature": feature, "centre": centre, "scale": scale, **fields})

    def add_input(self, basis: str, mean: float = 0, factor: float = 1, **fields: float) -> None:
        column = len(self.columns) - 1
        self.inputs.append(
            {"column": column, "basis": basis, "mean": mean, "factor": factor} | fields
        )

    def add_piece(self, low: float, high: float, height: float = 1) -> None:
        mean = self.random.uniform(low + (high - low) / 10, high - (high - low) / 10)
        self.add_input("piece", mean, height / (high - low), low=low, high=high)

    def add_category(self) -> None:
        names = [f"c{index}" for index in range(self.random.integers(2, 6))]
        self.add_feature(self.random.choice(names, ROW_COUNT), kind="category", categories=names)
        self.add_column(0, 1)
        for index in range(len(names) == 2, len(names)):
            self.add_input("category", self.random.uniform(0.05, 0.6), index=index)

    def add_number(self, line: str, extras: set[str]) -> None:
        """Adds a number with a ``line`` input, and with other inputs as ``extras`` names them."""
        random, z = self.random, self.random.normal(size=ROW_COUNT)
        scale = 10 ** random.uniform(-2, 3)
        centre = scale * random.choice([0.3, 3, 10, 300], p=[0.3, 0.4, 0.25, 0.05])
        if "double" in extras:
            centre, scale = 1.7e9, 3e5
        if "logarithm" in extras:
            self.add_feature(scale * np.expm1(7 + z) / 1000)
            self.add_column(7, 1, logarithm={"knee": scale / 1000, "maximum": 60 * scale})
        else:
            is_missing = ("missing" in extras) & (random.random(ROW_COUNT) < 0.1)
            self.add_feature(np.where(is_missing, np.nan, centre + scale * z))
            sentinel = {"gap_code": -999.0} if "sentinel" in extras else {}
            self.add_column(centre, scale, **sentinel)
        if "state" in extras:
            self.add_piece(-3.5, 6, 9.5)
            self.add_piece(-20, -3.5, 3)
        else:
            self.add_input(line, **({"limit": 3} if line == "clipped" else {}))
        if "missing" in extras:
            self.add_input("gap", 0.1)
        if "logarithm" in extras:
            return
        if "piece" in extras:
            knots = np.cumsum(random.uniform(0.1, 0.6, random.integers(2, 9))) - 1.5
            for low, high in zip(knots, knots[1:], strict=False):
                self.add_piece(low, high)
        if "cycle" in extras:
            for phase in (0.1, 0.35):
                self.add_input("cycle", 0.25, 4, frequency=3.5, phase=phase)


def _draw_table(random: np.random.Generator, is_linear: bool, is_old: bool) -> _Table:
    probabilities = {"piece": 0.3, "category": 0.25, "missing": 0.2, "state": 0.15, "cycle": 0.12}
    probabilities |= {"double": 0.1, "other line": 0.15}
    probabilities |= {"sentinel": 1} if is_old else {"logarithm": 0.3}
    # Each kind of input is in no feature, in some or in all.
    fractions = {
        name: (random.random() < probabilities[name]) * random.choice([0.3, 0.5, 1])
        for name in probabilities
    }
    table = _Table(random)
    for _ in range(random.choice([1, 2, 3, 4, 6, 9, 14, 22, 36])):
        extras = {name for name, fraction in fractions.items() if random.random() < fraction}
        if "category" in extras:
            table.add_category()
        else:
            table.add_number(
                "linear" if is_linear != ("other line" in extras) else "clipped", extras
            )
    return table


def _draw_targets(random: np.random.Generator, count: int, is_old: bool) -> Json:
    links = random.choice(["identity", "log", "logit"], count, p=[0.6, 0.25, 0.15])
    links = (
        np.full(count, "identity" if is_old else links[0])
        if is_old or random.random() < 0.6
        else links
    )
    has_bounds, error = random.random() < 0.4, random.choice([1e-5, 0.003, 0.02, 0.2, 0.4])
    scales = np.where(links == "logit", 1, 10 ** random.uniform(-1, 4, count))
    means = (links == "identity") * scales * random.choice([0.5, 4, 1e5], p=[0.4, 0.5, 0.1])
    transforms = [
        {"link": link, "gain": 1 if link == "identity" else 0.8, "offset": 0}
        | ({"minimum": mean - scale / 2, "maximum": mean + 3 * scale} if has_bounds else {})
        for link, mean, scale in zip(links, means, scales, strict=True)
    ]
    deviations = scales * np.select([links == "log", links == "logit"], [0.8, 0.2], 1)
    intervals = [
        {"offset": np.log(error * size), "terms": [], "asymmetry": 1, "quantiles": [[0.99, 1]]}
        for size in deviations
    ]
    saved: Json = {"target_scaling": {"means": means.tolist(), "scales": scales.tolist()}}
    return saved if is_old else saved | {"target_transforms": transforms, "intervals": intervals}


def write_model(seed: int, path: Path) -> tuple[pd.DataFrame, Any]:
    """Saves a model, and returns rows for it and what each output's differences are relative to."""
    random = np.random.default_rng(seed)
    activation = random.choice(["tanh", "identity", "relu", "logistic"], p=[0.55, 0.25, 0.15, 0.05])
    output = random.choice(["softmax", "linear", "logistic"], p=[0.47, 0.47, 0.06])
    is_old = random.random() < 0.06
    table = _draw_table(random, activation == "identity", is_old)
    counts = [1, 1, 1, 2, 3] if output == "linear" else [2, 2, 2, 3, 4, 7, 12]
    names = [f"y{index}" for index in range(random.choice(counts))]
    hidden = random.choice([1, 2, 3, 5, 8, 12, 20], 1 + (random.random() < 0.2))
    widths = [len(table.inputs), *hidden, len(names)]
    steepness = 1 if output == "linear" else random.choice([1, 2, 6, 200])
    layers = [
        {
            "weights": random.normal(0, size / input_count**0.5, (neurons, input_count)).tolist(),
            "biases": random.normal(0, 0.5, neurons).tolist(),
        }
        for input_count, neurons, size in zip(widths, widths[1:], [0.8, steepness, 1], strict=False)
    ]
    target: Json = {"task": "classification", "name": "y", "classes": names}
    fields: Json = {"target_scaling": None} | ({} if is_old else {"target_transforms": []})
    scales: Any = 1
    if output == "linear":
        target, fields = (
            {"task": "regression", "names": names},
            _draw_targets(random, len(names), is_old),
        )
        scales = np.array(fields["target_scaling"]["scales"])
    elif not is_old and random.random() < 0.2:
        fields["class_costs"] = random.uniform(1, 10, len(names)).tolist()
    offered = [len(feature.get("categories", "x")) for feature in table.features]
    saved = {
        "format": "neurosize-model",
        "version": 2 if is_old else 3,
        "schema": {"columns": list(table.rows), "features": table.features, "target": target},
        "selection": {"offered": offered, "kept": list(range(len(offered)))},
        "columns": table.columns,
        "inputs": table.inputs,
        "activation": activation,
        "output": output,
        "layers": layers,
    }
    path.write_text(json.dumps(saved | fields))
    return pd.DataFrame(table.rows), scales
