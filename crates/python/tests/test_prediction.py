"""Intervals, gradients, range checks and costs."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from neurosize import DriftWarning, SizedMLPClassifier, SizedMLPRegressor
from sklearn.base import clone
from sklearn.exceptions import NotFittedError


def draw_frame(row_count: int, seed: int) -> tuple[pd.DataFrame, "pd.Series[float]"]:
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((row_count, 2)), columns=["a", "b"])
    X.insert(0, "constant", "same")
    X["kind"] = random.choice(["low", "high"], row_count)
    noise = 0.05 * (1 + 4 * X["b"]) * random.normal(size=row_count)
    return X, np.sin(3 * X["a"]) + 2 * X["b"] + (X["kind"] == "high") + noise


@pytest.fixture(scope="module")
def regressor() -> SizedMLPRegressor:
    return SizedMLPRegressor().fit(*draw_frame(800, 0))


def test_intervals_cover_new_rows_and_survive_saving(
    regressor: SizedMLPRegressor, tmp_path: Path
) -> None:
    X, y = draw_frame(3000, 1)
    lower, upper = regressor.predict_interval(X, 0.8)
    assert lower.shape == upper.shape == (3000,)
    assert 0.75 < np.mean((lower <= y) & (y <= upper)) < 0.85
    regressor.save(tmp_path / "model.json")
    for copy in (
        SizedMLPRegressor.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(regressor)),
    ):
        np.testing.assert_array_equal(copy.predict_interval(X, 0.8), (lower, upper))
    with pytest.raises(ValueError, match="but is 90"):
        regressor.predict_interval(X, 90)
    with pytest.raises(NotFittedError):
        SizedMLPRegressor().predict_interval(X)


def test_gradients_follow_the_columns_of_x(regressor: SizedMLPRegressor) -> None:
    X, _ = draw_frame(200, 2)
    gradients = regressor.predict_gradient(X)
    assert gradients.shape == (200, 4)
    assert (gradients[:, 0] == 0).all() and np.isnan(gradients[:, 3]).all()
    after, before = (regressor.predict(X.assign(a=X["a"] + step)) for step in (1e-3, -1e-3))
    assert np.median(np.abs(gradients[:, 1] - (after - before) / 2e-3)) < 2e-3


def test_a_changed_unit_warns_and_is_flagged_for_each_row(regressor: SizedMLPRegressor) -> None:
    X, _ = draw_frame(800, 0)
    with warnings.catch_warnings(action="error"):
        regressor.predict(X)
    changed = X.assign(b=60 * (X["b"] + 1))
    with pytest.warns(DriftWarning, match='"b".* 800 of 800 rows') as caught:
        regressor.predict(changed)
    assert caught[0].filename == __file__
    assert (regressor.check_range(changed) == [False, False, True, False]).all()


def test_each_target_has_its_own_intervals_gradients_and_importance() -> None:
    X = np.random.default_rng(0).random((300, 3))
    model = SizedMLPRegressor().fit(X, X[:, [2, 0]] * [5, -2])
    assert model.predict_interval(X)[0].shape == (300, 2)
    expected = [[0, 0, 5], [-2, 0, 0]]
    np.testing.assert_allclose(model.predict_gradient(X).mean(axis=0), expected, atol=0.1)
    assert model.target_importance_["column_4"]["column_3"] > 0.99
    assert model.target_importance_["column_5"]["column_1"] > 0.99


def test_a_cost_moves_the_threshold_and_stays_with_its_class_on_loading(tmp_path: Path) -> None:
    random = np.random.default_rng(0)
    X = random.random((2000, 2))
    y = (random.random(2000) < 0.24 * X[:, 0] ** 3).astype(int)
    assert any("cost={" in note for note in SizedMLPClassifier().fit(X, y).notes_)
    model = clone(SizedMLPClassifier(cost={1: 15})).fit(X, y)
    predicted = model.predict(X)
    np.testing.assert_array_equal(predicted, model.predict_proba(X)[:, 1] > 1 / 16)
    assert predicted[y == 1].mean() > 0.6

    path = tmp_path / "model.json"
    model.save(path)
    saved = json.loads(path.read_text())
    saved["schema"]["target"]["classes"] = ["1", "0"]
    path.write_text(json.dumps(saved))
    loaded = SizedMLPClassifier.load(path)
    np.testing.assert_array_equal(loaded.predict(X), 1 - predicted)
    assert loaded.cost == {0: 15, 1: 1}
    for cost, message in [({2: 3}, "but is 2"), ({1: -1}, "but is -1"), (5, "but is 5")]:
        with pytest.raises(ValueError, match=message):
            SizedMLPClassifier(cost=cost).fit(X, y)
