import neurosize
import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def sales():
    random, days = np.random.default_rng(0), np.arange(300)
    values = 50 + days / 5 + 8 * np.sin(2 * np.pi * days / 7) + random.normal(0, 0.5, 300)
    index = pd.date_range("2025-01-01", periods=300, name="date")
    return pd.DataFrame({"price": random.normal(size=300), "sales": values}, index).round(3)


@pytest.mark.filterwarnings("error:.*missing value")
def test_a_forecast_is_that_of_the_command(sales, tmp_path, predict):
    sales.iloc[100, 1] = np.nan
    X, y = sales[["price"]], sales["sales"]
    model = neurosize.SizedMLPRegressor(horizon=2).fit(X, y)
    forecasts = model.predict(X, y=y)
    assert np.isnan(forecasts).sum() == model.history_ - 1
    assert np.nanstd(forecasts[:-2] - y.to_numpy()[2:]) < 1.5
    assert model.score(X, y) > 0.98
    lower, upper = model.predict_interval(sales)
    assert ((lower < forecasts) & (forecasts < upper)).sum() == 301 - model.history_

    model.save(tmp_path / "model.json")
    sales.to_csv(tmp_path / "sales.csv")
    printed = predict(tmp_path / "model.json", tmp_path / "sales.csv")
    np.testing.assert_allclose(printed["prediction"], forecasts)
    loaded = neurosize.SizedMLPRegressor.load(tmp_path / "model.json")
    assert loaded.horizon == 2
    np.testing.assert_array_equal(loaded.predict(sales), forecasts)
    with pytest.raises(ValueError, match="pass y"):
        model.predict(X)
    with pytest.raises(ValueError, match="must equal y"):
        model.fit(sales, y + 1)


def test_a_window_of_an_array_follows_the_groups(tmp_path):
    random, rows = np.random.default_rng(0), np.arange(3000)
    y, groups = np.where(rows // 250 % 2, "loud", "Quiet"), rows // 500
    X = random.normal(size=(3000, 2)) * np.where(y == "loud", 3, 1)[:, None]
    model = neurosize.SizedMLPClassifier(window=30).fit(X, y, groups=groups)
    assert model.resampling_["kind"] == "grouped" and model.history_ == 30
    assert model.feature_importances_.shape == (2,)
    labels = model.predict(X, groups=groups)
    is_predicted = ~np.isnan(model.predict_proba(X, groups=groups)[:, 0])
    np.testing.assert_array_equal(is_predicted, rows % 500 % 30 == 29)
    assert set(labels[~is_predicted]) == {None}
    assert model.score(X, y, groups=groups) == (labels == y)[is_predicted].mean() > 0.9
    assert model.check_range(X).shape == (3000, len(model.features_))

    assert model.to_c(tmp_path / "net.h")["function"] == "net_push"
    model.save(tmp_path / "model.json")
    loaded = neurosize.SizedMLPClassifier.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(X, groups=groups), labels)
    with pytest.raises(ValueError, match="must be a C header"):
        model.to_sklearn()
    with pytest.raises(ValueError, match="cv must be None"):
        model.set_params(cv=3).fit(X, y)
