"""A column means the same in pandas, polars and pyarrow, and at fit and at predict."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from neurosize import SizedMLPClassifier, SizedMLPRegressor

LIBRARIES = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "pyarrow": pa.table,
}


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
def test_every_library_gives_the_same_model(convert, frame):
    X = frame.drop(columns=["price", "kind"]).assign(
        wait=pd.to_timedelta(frame["price"].round(), "s"),
        zone=frame["day"].dt.tz_localize("Asia/Tokyo"),
        code=pd.Categorical(frame["colour"].str[0]),
    )
    X.loc[3, ["day", "wait", "zone"]] = None
    model = SizedMLPClassifier("r2", all_inputs=True)
    expected = model.fit(X, frame["kind"]).predict_proba(X)
    assert np.array_equal(model.predict_proba(convert(X.iloc[:, ::-1])), expected)
    model.fit(convert(X), convert(frame)["kind"])
    assert model.features_ == list(model.feature_names_in_) == list(X)
    assert np.array_equal(model.predict_proba(X), expected)
    assert np.allclose(expected.sum(axis=1), 1, rtol=0, atol=1e-15)


@pytest.mark.parametrize(
    ("at_fit", "at_predict"),
    [
        (pl.Datetime("us"), pl.Date),
        (pl.Date, pl.Datetime("ns")),
        (pl.Duration("ms"), pl.Duration("ns")),
    ],
)
def test_times_do_not_depend_on_their_resolution(at_fit, at_predict):
    y = np.random.default_rng(0).integers(0, 1000, 200)
    start = np.datetime64("2020-01-01") if at_fit != pl.Duration else np.timedelta64(0, "D")
    X = pl.DataFrame({"when": start + y * np.timedelta64(86_400_000, "ms")})
    model = SizedMLPRegressor(cv=5).fit(X.cast(at_fit), y)
    assert model.score(X.cast(at_predict), y) > 0.99


def test_booleans_and_bits_are_the_same(frame):
    flags, bits, y = frame[["new"]], frame[["new"]].astype(int), frame["new"]
    for at_fit, at_predict in [(flags, bits), (bits, flags), (flags, bits.to_numpy(float))]:
        assert SizedMLPClassifier().fit(at_fit, y).score(at_predict, y) == 1


@pytest.mark.parametrize(
    "classes", [["1", "2"], [1, 2], [1.0, 2.0], [False, True], ["1.1", "1.10"]]
)
def test_loaded_classes_have_their_own_type(classes, tmp_path):
    X, y = np.arange(20.0)[:, None], np.repeat(classes, 10)
    SizedMLPClassifier("r2").fit(X, y).save(tmp_path / "model.json")
    loaded = SizedMLPClassifier.load(tmp_path / "model.json").classes_
    assert (loaded.tolist(), loaded.dtype.kind) == (classes, y.dtype.kind)


def test_a_loaded_model_takes_the_columns_that_it_chose_from(tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 6))
    model = SizedMLPRegressor().fit(X, X[:, 4] ** 2)
    assert len(model.features_) < 6 and model.feature_importances_.argmax() == 4
    model.save(tmp_path / "model.json")
    assert np.array_equal(model.load(tmp_path / "model.json").predict(X), model.predict(X))


@pytest.fixture
def hourly_load():
    """A daily cycle in local time, from January to after the change to summer time."""
    times = pd.date_range("2024-02-20", "2024-04-08", freq="h", tz="Europe/Berlin", name="time")
    noise = np.random.default_rng(0).normal(size=(2, len(times)))
    load = 10 * np.sin(2 * np.pi * times.hour.to_numpy() / 24) + noise[0] + 0.1 * noise[1]
    return pd.DataFrame({"outside": noise[0]}, index=times), load


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
def test_zoned_timestamps_are_read_in_local_time(convert, hourly_load):
    X = hourly_load[0].reset_index()
    model = SizedMLPClassifier("r2", all_inputs=True).fit(convert(X), X["outside"] > 0)
    local = X.assign(time=X["time"].dt.tz_localize(None))
    assert np.array_equal(model.export_rows(convert(X)), model.export_rows(local))
    with pytest.raises(ValueError, match=r"offset \+09, but training had \+01 to \+02"):
        model.predict(convert(X.assign(time=X["time"].dt.tz_convert("Asia/Tokyo"))))


def test_a_model_without_a_reading_revision_converts_to_utc(hourly_load, tmp_path):
    X, path = hourly_load[0].reset_index(), tmp_path / "model.json"
    SizedMLPClassifier("r2", all_inputs=True).fit(X, X["outside"] > 0).save(path)
    saved = json.loads(path.read_text())
    del saved["schema"]["reading"]["revision"]
    path.write_text(json.dumps(saved))
    model, utc = SizedMLPClassifier.load(path), X.assign(time=X["time"].dt.tz_convert(None))
    assert np.array_equal(model.export_rows(X), model.export_rows(utc))


def test_a_datetime_index_is_a_time_column(hourly_load):
    X, y = hourly_load
    model = SizedMLPRegressor(max_hidden=4).fit(X[:900], y[:900])
    assert model.resampling_["column"] == "time"
    assert (model.n_features_in_, model.feature_importances_.shape) == (1, (1,))
    with pytest.warns(UserWarning, match="daylight saving"):
        assert model.score(X[-150:], y[-150:]) > 0.99
    assert np.array_equal(model.predict(X[:50].reset_index()), model.predict(X[:50]))
    with pytest.raises(ValueError, match='no column "time"'):
        model.predict(X.to_numpy())


@pytest.mark.parametrize("target_name", [None, "price"])
def test_a_model_fitted_on_an_array_matches_frames_by_position(target_name):
    X = np.random.default_rng(0).normal(size=(200, 4))
    model = SizedMLPRegressor().fit(X, pd.Series(2 * X[:, 1], name=target_name))
    for frame in [pl.DataFrame(X), pd.DataFrame(X, columns=list("abcd"))]:
        with pytest.warns(UserWarning, match="by position"):
            assert np.array_equal(model.predict(frame), model.predict(X))


NULL_LABELS = ["a", "b", "a", None, "b", "a"]


@pytest.mark.parametrize(
    "y",
    [
        NULL_LABELS,
        ["a", "b", "a", np.nan, "b", "a"],
        np.array(NULL_LABELS),
        pd.Series(NULL_LABELS, dtype="string"),
        pl.Series(NULL_LABELS, dtype=pl.Categorical),
        pa.array(NULL_LABELS).dictionary_encode(),
        pa.chunked_array([NULL_LABELS]).dictionary_encode(),
        pa.table({"y": pa.array(NULL_LABELS).dictionary_encode()}),
    ],
)
def test_a_null_label_is_an_error_that_names_the_row(y):
    with pytest.raises(ValueError, match="null in row 3"):
        SizedMLPClassifier().fit(np.arange(6.0)[:, None], y)


def test_a_timedelta_array_is_read_in_seconds():
    y = np.random.default_rng(0).uniform(0, 1000, 100).round()
    frame = pd.DataFrame({"wait": pd.to_timedelta(y, "s").as_unit("us")})
    array = frame.to_numpy()
    for at_fit, at_predict in [(frame, array), (array, array.astype("timedelta64[ms]"))]:
        assert SizedMLPRegressor(cv=3).fit(at_fit, y).score(at_predict, y) > 0.999
    with pytest.warns(UserWarning, match="read as seconds"):
        assert SizedMLPRegressor(cv=3).fit(frame, y).score(y[:, None], y) > 0.999


@pytest.mark.parametrize("number_type", [Decimal, float])
def test_number_objects_ignore_the_decimal_mark_of_text(number_type):
    numbers = pd.Series(map(number_type, ["3.274", "1.125", "2.375", "4.001"]), dtype=object)
    X = pd.DataFrame({"x": numbers, "text": ["1,5", "2,25", "3,5", "0,5"]})
    model = SizedMLPClassifier("r2", all_inputs=True).fit(X, [0, 1, 0, 1])
    for rows in [X, X.to_numpy()]:
        assert model.export_rows(rows)[0].tolist() == pytest.approx([3.274, 1.5])


@pytest.mark.parametrize("convert", [pa.table, LIBRARIES["arrow-backed"], pl.from_arrow])
def test_arrow_large_integers_and_null_dates_are_read(convert):
    large = pa.array([2**60 + 1, None, 5, 7] * 5)
    X = convert(pa.table({"large": large, "day": pa.array([1, 2, None, 4] * 5, pa.date32())}))
    model = SizedMLPClassifier("r2", all_inputs=True, keep=["large"]).fit(X, [0, 1] * 10)
    expected = [[2.0**60, 1], [np.nan, 2], [5, np.nan]]
    assert np.array_equal(model.export_rows(X)[:3], expected, equal_nan=True)


def test_float32_and_float64_frames_match_the_same_missing_mark(cli, tmp_path):
    x = np.random.default_rng(0).normal(size=100)
    X = pd.DataFrame({"x": np.where(np.arange(100) % 10, x, -999.9)})
    file, path = tmp_path / "data.csv", tmp_path / "model.json"
    X.assign(y=x).to_csv(file, index=False)
    cli("train", file, "--hidden", 2, "--missing", -999.9, "--save", path)
    model = SizedMLPRegressor.load(path)
    for rows in [X.astype(np.float32), X.to_numpy(np.float32)]:
        assert model.predict(rows) == pytest.approx(model.predict(X), abs=1e-5)


@pytest.mark.parametrize("convert", [np.asarray, lambda X: pd.DataFrame(X, columns=["a", "b"])])
def test_an_empty_input_is_an_error_and_a_missing_cell_a_warning(convert):
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = X.sum(axis=1)
    X[::5, 1] = np.nan
    model = SizedMLPRegressor(all_inputs=True).fit(convert(X), y)
    assert model.predict(convert(X[[0, 5]])).shape == (2,)
    X[:, 0] = np.nan
    with pytest.raises(ValueError, match="missing in all 100 rows"):
        model.predict(convert(X))
    with pytest.warns(UserWarning, match="1 missing value where training had none"):
        model.predict(convert(X[:1]))
