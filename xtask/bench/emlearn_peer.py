"""The peer for flash: emlearn's smallest forest or MLP that reaches a hold-out loss."""

import hashlib
import importlib.metadata
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import chips
import emlearn
import numpy as np
import pandas as pd
from chips import M0_PLUS, M4F
from harness import WORK_DIRECTORY, Rows
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

PEER_CHIPS = (M4F, M0_PLUS)

TREES = (1, 2, 3, 5, 10, 20, 40)
DEPTHS = (1, 2, 3, 4, 5, 6, 8, 10, 14)
WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)

# A fitted model's mean hold-out loss, and what generates its C.
Fitted = tuple[float, Callable[[], str]]


def compute_losses(task: str, truth: Any, predicted: Any) -> Rows:
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    return np.asarray(
        truth != predicted if task == "classification" else (truth - predicted) ** 2, float
    )


def fit_forest(
    task: str, train: pd.DataFrame, test: pd.DataFrame, trees: int, depth: int
) -> Fitted:
    kind = RandomForestClassifier if task == "classification" else RandomForestRegressor
    # emlearn's smallest forests take 16-bit inputs. Converting to those is not charged to it.
    factor = 30_000 / train.iloc[:, :-1].abs().max().replace(0, 1)
    X, new = ((part.iloc[:, :-1] * factor).round().to_numpy() for part in (train, test))
    forest = kind(trees, max_depth=depth, random_state=0).fit(X, train["target"])
    result = "int" if task == "classification" else "float"
    call = f"{result} predict(const int16_t *x) {{ return m_predict(x, {X.shape[1]}); }}"
    loss = float(compute_losses(task, test["target"], forest.predict(new)).mean())
    return loss, lambda: str(emlearn.convert(forest, method="inline").save(name="m")) + call


def _fit_network(task: str, train: pd.DataFrame, test: pd.DataFrame, width: int) -> Fitted:
    """An MLP, whose scaling is not charged to it."""
    scaler, y = StandardScaler().fit(train.iloc[:, :-1]), train["target"]
    X, new = (scaler.transform(part.iloc[:, :-1]) for part in (train, test))
    settings = {"activation": "tanh", "solver": "lbfgs", "max_iter": 300, "random_state": 0}
    if task == "classification":
        network = MLPClassifier(hidden_layer_sizes=[width], alpha=0.3, **settings).fit(X, y)
        predicted, call = network.predict(new), "int predict(const float *x) { return m_predict"
    else:
        network = MLPRegressor(hidden_layer_sizes=[width], alpha=0.03, **settings)
        predicted = network.fit(X, (y - y.mean()) / y.std()).predict(new) * y.std() + y.mean()
        call = "float predict(const float *x) { return m_regress1"
    parts = ["tanh", network.out_activation_], network.coefs_, network.intercepts_
    code = emlearn.net.c_generate_net_loadable(*parts, prefix="m")
    loss = float(compute_losses(task, test["target"], predicted).mean())
    return loss, lambda: f"{code}{call}(x, {X.shape[1]}); }}"


def link_model(chip: chips.Chip, source: str) -> chips.Program:
    return chips.link_program(chip, source, "-w", f"-I{emlearn.includedir}")


def find_smallest(
    task: str, train: pd.DataFrame, test: pd.DataFrame, limit: float
) -> dict[str, int]:
    """The peer's fewest bytes on each chip with a mean loss within ``limit``, or an empty dict.

    It tries the narrowest such MLP and, for each number of trees, the shallowest such forest. Each
    model's loss and size are cached, so a new ``limit`` fits only the models that it adds.
    """
    versions = [importlib.metadata.version(name) for name in ("emlearn", "scikit-learn")]
    key = repr([train.to_csv(), test.to_csv(), versions, Path(__file__).read_text()])
    path = WORK_DIRECTORY / f"emlearn-{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
    cache: dict[str, dict[str, Any]] = json.loads(path.read_text()) if path.exists() else {}

    def iterate_model_families() -> Iterator[dict[str, Callable[[], Fitted]]]:
        yield {f"MLP {width}": partial(_fit_network, task, train, test, width) for width in WIDTHS}
        for trees in TREES:
            fit = partial(fit_forest, task, train, test, trees)
            yield {f"forest {trees} {depth}": partial(fit, depth) for depth in DEPTHS}

    sizes = []
    for family in iterate_model_families():
        for name, fit_model in family.items():
            entry = cache.setdefault(name, {})
            if not entry or (entry["loss"] <= limit and "bytes" not in entry):
                entry["loss"], generate_source = fit_model()
                if entry["loss"] <= limit:
                    source = generate_source()
                    programs = (link_model(chip, source) for chip in PEER_CHIPS)
                    entry["bytes"] = {
                        program.chip.name: program.flash_bytes for program in programs
                    }
            if entry["loss"] <= limit:
                sizes.append(entry["bytes"])
                break
    path.write_text(json.dumps(cache))
    return {name: min(size[name] for size in sizes) for name in (sizes[0] if sizes else ())}
