"""Every export predicts as the estimator does, with every kind of input."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import torch
from neurosize import SizedMLPClassifier, SizedMLPRegressor
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier, MLPRegressor

FIXTURES = Path(__file__).parents[3] / "fixtures"


def write_random_model(path, output, activation, outputs, target_mean=0.0, transforms=None):
    """Saves a model of random weights with two layers and every basis.

    It has format 2 and a sentinel or, with ``transforms``, format 3, logarithms and a state.
    """
    features = [
        {"name": "level", "kind": "number"},
        {"name": "town", "kind": "category", "categories": [f"t{index}" for index in range(40)]},
        {"name": "time", "kind": "number"},
    ]
    columns = [
        {"feature": 0, "centre": 20.0, "scale": 2.0, "gap_code": -200.0},
        {"feature": 1, "centre": 0.0, "scale": 1.0},
        {"feature": 2, "centre": 1.7e9, "scale": 3e5},
    ]
    inputs = [
        {"column": 0, "basis": "clipped", "limit": 3.0, "mean": 0.0, "factor": 1.0},
        {"column": 0, "basis": "piece", "low": -0.5, "high": 0.75, "mean": 0.1, "factor": 0.8},
        {"column": 0, "basis": "gap", "mean": 0.1, "factor": 1.0},
        {"column": 1, "basis": "category", "index": 7, "mean": 0.03, "factor": 1.0},
        {"column": 1, "basis": "gap", "mean": 0.05, "factor": 1.0},
        {"column": 2, "basis": "cycle", "frequency": 3.5, "phase": 0.3, "mean": 0.25, "factor": 4},
    ]
    if transforms is not None:
        del columns[0]["gap_code"]
        logarithm = {"knee": 0.01, "maximum": 30.0}
        columns.insert(1, {"feature": 0, "logarithm": logarithm, "centre": 7.6, "scale": 2.0})
        inputs = [{**entry, "column": [0, 2, 3][entry["column"]]} for entry in inputs] + [
            {"column": 0, "basis": "piece", "low": -110, "high": -6, "mean": -9, "factor": 0.01},
            {"column": 1, "basis": "linear", "mean": 0.2, "factor": 0.5},
            {"column": 1, "basis": "clipped", "limit": 3.0, "mean": 0.0, "factor": 1.0},
            {"column": 3, "basis": "linear", "mean": 0.0, "factor": 2.0},
        ]
    random, widths = np.random.default_rng(0), [len(inputs), 5, 4, len(outputs)]
    layers = [
        {"weights": random.normal(0, 0.6, (to, of)).tolist(), "biases": random.random(to).tolist()}
        for of, to in zip(widths, widths[1:], strict=False)
    ]
    has_classes = output in ("softmax", "logistic")
    scaling = {"means": [target_mean] * len(outputs), "scales": [30.0] * len(outputs)}
    target = (
        {"task": "classification", "name": "y", "classes": outputs}
        if has_classes
        else {"task": "regression", "names": outputs}
    )
    saved = {
        "format": "neurosize-model",
        "version": 2,
        "schema": {"columns": ["level", "town", "time"], "features": features, "target": target},
        "selection": {"offered": [1, 40, 1], "kept": [0, 1, 2]},
        "columns": columns,
        "inputs": inputs,
        "target_scaling": None if has_classes else scaling,
        "activation": activation,
        "output": output,
        "layers": layers,
    }
    if transforms is not None:
        saved |= {"version": 3, "target_transforms": transforms}
    path.write_text(json.dumps(saved))
    X = pd.DataFrame(
        {
            "level": random.choice([np.nan, -200, 1e4, *random.normal(20, 4, 20)], 300),
            "town": random.choice([None, "t0", "t7", "t30"], 300),
            "time": random.normal(1.7e9, 3e5, 300),
        }
    )
    return (SizedMLPClassifier if has_classes else SizedMLPRegressor).load(path), X


IDENTITY = {"link": "identity", "gain": 1.0, "offset": 0.0}
LOG = {"link": "log", "gain": 1.7, "offset": 0.0, "minimum": 0.0}
SMALL_LOG = {**LOG, "offset": -3.0}
LOGIT = {"link": "logit", "gain": 2.5, "offset": -0.4}
BOUNDED = {**IDENTITY, "minimum": 0.0, "maximum": 25.0}

DESIGNS = {
    "two classes": ("softmax", "tanh", ["yes", "no"]),
    "unsorted classes": ("softmax", "relu", ["b", "c", "a"]),
    "far targets": ("linear", "logistic", ["y", "z"], 1.7e9),
    "log link": ("exponential", "tanh", ["y"]),
    "logarithms": ("softmax", "tanh", ["yes", "no"], 0.0, []),
    "scaled log link": ("linear", "tanh", ["y"], 0.0, [{**LOG, "maximum": 200.0}]),
    "mixed links": ("linear", "tanh", ["y", "z", "w"], 0.0, [LOGIT, BOUNDED, SMALL_LOG]),
    "far bounds": ("linear", "tanh", ["y"], 1.7e9, [{**IDENTITY, "maximum": 1.7e9 + 20}]),
}


@pytest.fixture(params=[*DESIGNS, "v1-classification", "v1-regression"])
def case(request, tmp_path):
    """An estimator, and rows for it."""
    if request.param in DESIGNS:
        return write_random_model(tmp_path / "model.json", *DESIGNS[request.param])
    kind = SizedMLPClassifier if request.param == "v1-classification" else SizedMLPRegressor
    model = kind.load(FIXTURES / f"models/{request.param}.json")
    return model, pd.read_csv(FIXTURES / "tables/plants.csv")


def assert_agrees(outputs, model, X):
    expected = model.predict_proba(X) if is_classifier(model) else model.predict(X)
    tolerance = 1e-4 * (1 if is_classifier(model) else expected.std(0).min())
    np.testing.assert_allclose(np.reshape(outputs, expected.shape), expected, 0, tolerance)


def test_onnx(case, tmp_path):
    model, X = case
    summary = model.to_onnx(tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    rows = model.export_rows(X).astype(summary["input_type"])
    assert_agrees(session.run(None, {"inputs": rows})[0], model, X)


def test_torch(case):
    model, X = case
    module = pickle.loads(pickle.dumps(model.to_torch()))
    outputs = module(torch.tensor(model.export_rows(X)))
    assert_agrees(outputs.detach().numpy(), model, X)
    outputs[:, 0].sum().backward()
    assert all(weights.grad.isfinite().all() for weights in module.parameters())


@pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")
def test_torch_script(case):
    model, X = case
    script = torch.jit.script(model.to_torch())
    assert_agrees(script(torch.tensor(model.export_rows(X))).detach().numpy(), model, X)


def edit_model(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return SizedMLPClassifier.load(path)


def test_every_export_applies_the_costs(tmp_path):
    path = tmp_path / "model.json"
    plain, X = write_random_model(path, "softmax", "tanh", ["b", "c", "a"], 0.0, [])
    model = edit_model(path, class_costs=[1.0, 6.0, 2.5])
    expected = model.predict(X).tolist()
    assert expected != plain.predict(X).tolist()

    summary, rows = model.to_onnx(tmp_path / "model.onnx"), model.export_rows(X)
    _, labels = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"inputs": rows})
    assert [summary["outputs"][label] for label in labels] == expected
    module = model.to_torch()
    assert [module.outputs[label] for label in module.classify(torch.tensor(rows))] == expected
    pipeline = pickle.loads(pickle.dumps(model.to_sklearn()))
    assert pipeline.predict(X).tolist() == expected
    assert clone(pipeline)[-1].costs == {"a": 2.5, "b": 1.0, "c": 6.0}
    assert_agrees(pipeline.predict_proba(X), model, X)


@pytest.mark.parametrize("length", [1e-2, 1e-3, 1e-4, 1e-6])
def test_array_exports_follow_a_steep_ramp(length, tmp_path):
    path = tmp_path / "model.json"
    _, X = write_random_model(path, *DESIGNS["two classes"])
    ramp = {"low": -0.37, "high": length - 0.37, "mean": length / 2 - 0.37, "factor": 8 / length}
    model = edit_model(
        path,
        schema=json.loads(path.read_text())["schema"]
        | {"features": [{"name": "level", "kind": "number"}]},
        selection={"offered": [1, 40, 1], "kept": [0]},
        columns=[{"feature": 0, "centre": 49.5, "scale": 133.5}],
        inputs=[{"column": 0, "basis": "piece", **ramp}],
        layers=[{"weights": [[1]], "biases": [0]}, {"weights": [[3], [-3]], "biases": [0, 0]}],
    )
    X["level"] = 49.5 + 133.5 * np.linspace(ramp["low"], ramp["high"], len(X))
    summary = model.to_onnx(tmp_path / "model.onnx", check=X)
    rows = model.export_rows(X).astype(summary["input_type"])
    for outputs in (
        onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"inputs": rows})[0],
        model.to_torch()(torch.tensor(rows)).detach().numpy(),
    ):
        order = [summary["outputs"].index(label) for label in model.classes_]
        np.testing.assert_allclose(outputs[:, order], model.predict_proba(X), 0, 1e-3)
    assert_agrees(model.to_sklearn().predict_proba(X), model, X)


def test_a_header_is_checked_on_given_rows_for_a_given_chip(tmp_path):
    model, X = write_random_model(tmp_path / "model.json", *DESIGNS["two classes"])
    summary = model.to_c(tmp_path / "net.h", fixed=True, mcu="atmega328p", check=X)
    assert (summary["mcu"], summary["fixed"]["distance"]["row_count"]) == ("atmega328p", len(X))
    with pytest.raises(ValueError, match='mcu must be one of cortex-m4f.*"uno"'):
        model.to_c(tmp_path / "other.h", mcu="uno")
    with pytest.raises(ValueError, match="must be fixed on atmega328p"):
        model.to_c(tmp_path / "other.h", mcu="atmega328p")
    assert not (tmp_path / "other.h").exists()


def test_an_estimator_counts_the_header_for_its_chip(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = SizedMLPClassifier(mcu="cortex-m0plus", max_bytes=500).fit(X, X[:, 0] * X[:, 1] > 0)
    summary = model.to_c(tmp_path / "net.h", fixed=True)
    assert (summary["mcu"], summary["flash_bytes"]) == ("cortex-m0plus", model.flash_bytes_)
    assert model.flash_bytes_ <= 500


def test_sklearn(case):
    model, X = case
    pipeline = pickle.loads(pickle.dumps(model.to_sklearn()))
    if is_classifier(model):
        assert type(pipeline[-1]) is MLPClassifier
        assert pipeline.predict(X).tolist() == model.predict(X).tolist()
        order = [pipeline.classes_.tolist().index(label) for label in model.classes_]
        assert_agrees(pipeline.predict_proba(X)[:, order], model, X)
    else:
        assert type(pipeline[-1].regressor_) is MLPRegressor
        assert pipeline.predict(X).shape == model.predict(X).shape
        assert_agrees(pipeline.predict(X), model, X)


@pytest.mark.parametrize("fixed", [False, True])
def test_python_writes_the_header_that_the_command_does(fixed, cli, tmp_path):
    model, _ = write_random_model(tmp_path / "model.json", *DESIGNS["log link"])
    header = tmp_path / "pump.h"
    summary, written = model.to_c(header, fixed=fixed), header.read_text()
    printed = cli("export", tmp_path / "model.json", "--c", header, "--json", *["--fixed"] * fixed)
    assert (summary, written) == (json.loads(printed), header.read_text())
    assert summary["inputs"] == ["level", "town=t0", "town=t7", "time"]
    assert summary["float64_inputs"] == ["time"] and "pump_predict(const double inputs" in written


def test_the_papers_outputs_go_to_torch_but_not_to_sklearn(tmp_path):
    model, X = write_random_model(tmp_path / "model.json", "logistic", "logistic", ["a", "b", "c"])
    rows = torch.tensor(model.export_rows(X))
    assert_agrees(model.to_torch()(rows).detach().numpy(), model, X)
    with pytest.raises(ValueError, match="float64"):
        model.to_torch()(rows.float())
    with pytest.raises(ValueError, match="logistic outputs"):
        model.to_sklearn()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [SizedMLPClassifier, SizedMLPRegressor])
def test_a_clone_learns_as_well_from_scratch(kind):
    random = np.random.default_rng(0)
    X = random.normal(100, 20, (3000, 4))
    y = np.hypot(X[:, 1] - 100, X[:, 3] - 100) + random.normal(0, 3, 3000)
    y = y > 24 if kind is SizedMLPClassifier else y
    model = kind().fit(X[:1000], y[:1000])
    assert_agrees(model.to_torch()(torch.tensor(X)).detach().numpy(), model, X)
    refitted = clone(model.to_sklearn())
    with pytest.raises(NotFittedError):
        refitted.predict(X)
    refitted.fit(X[:1000], y[:1000])
    assert refitted.score(X[1000:], y[1000:]) > model.score(X[1000:], y[1000:]) - 0.015


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("design", ["scaled log link", "mixed links"])
def test_a_clone_learns_through_the_links(design, tmp_path):
    model, X = write_random_model(tmp_path / "model.json", *DESIGNS[design])
    y = model.predict(X)
    assert clone(model.to_sklearn()).fit(X, y).score(X, y) > 0.9


def test_pytorch_is_not_imported_until_it_is_needed():
    check = "import sys, neurosize; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
