import json
import multiprocessing
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from neurosize import SizedMLPClassifier, SizedMLPRegressor, estimate
from sklearn.datasets import load_iris, make_friedman1
from sklearn.decomposition import PCA
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks


@parametrize_with_checks([SizedMLPClassifier(), SizedMLPRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_pipeline_learns_and_exposes_the_evidence(tmp_path):
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(PCA(3), SizedMLPClassifier())
    assert cross_val_score(pipeline, X, y).mean() > 0.9
    fitted = pickle.loads(pickle.dumps(pipeline.fit(X, y)))[-1]
    assert fitted.hidden_size_ in [candidate["hidden"] for candidate in fitted.candidates_]
    assert fitted.estimates_ == estimate(pipeline[0].transform(X), y)
    fitted.report(tmp_path / "report.html")
    assert f"<h1>{fitted.hidden_size_} hidden" in (tmp_path / "report.html").read_text()


def test_one_seed_gives_one_answer_at_any_n_jobs():
    X, y = make_friedman1(300, random_state=0)
    one, three = (SizedMLPRegressor(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert np.array_equal(one.predict(X), three.predict(X))
    assert one.score(X, y) > 0.95
    assert set(estimate(X, y)) == {"pieces", "fuzzy", "upper-bound"}


def test_a_frame_is_encoded_and_matched_by_name(frame):
    X = frame.drop(columns=["price", "kind"])
    model = SizedMLPClassifier().fit(X, frame["kind"])
    assert model.score(X, frame["kind"]) > 0.9
    expected = model.predict_proba(X)
    assert np.array_equal(model.predict_proba(frame.iloc[:, ::-1]), expected)
    assert np.array_equal(model.predict_proba(X.to_numpy()), expected)
    with pytest.warns(UserWarning, match="unseen"):
        assert len(model.predict(X.assign(colour="pink"))) == len(X)
    with pytest.raises(ValueError, match='no column "colour"'):
        model.predict(X.drop(columns="colour"))


@pytest.mark.parametrize(
    ("kind", "target"), [(SizedMLPClassifier, "kind"), (SizedMLPRegressor, "price")]
)
def test_models_pass_between_python_and_the_command(kind, target, frame, cli, predict, tmp_path):
    X = frame.drop(columns=["price", "kind"])
    file, theirs, ours = tmp_path / "data.csv", tmp_path / "theirs.json", tmp_path / "ours.json"
    X.join(frame[target]).to_csv(file, index=False)
    sized = json.loads(cli("size", file, "--save", theirs, "--json"))
    fitted = kind().fit(X, frame[target])
    fitted.save(ours)
    assert fitted.candidates_ == sized["candidates"]
    expected = pytest.approx(fitted.predict(X).tolist())
    assert kind.load(theirs).predict(X).tolist() == expected
    assert predict(ours, file)["prediction"].tolist() == expected


def test_a_loaded_model_keeps_integer_classes_and_its_task(tmp_path):
    X, y = load_iris(return_X_y=True)
    SizedMLPClassifier().fit(X, y - 1).save(tmp_path / "model.json")
    assert SizedMLPClassifier.load(tmp_path / "model.json").score(X, y - 1) > 0.9
    with pytest.raises(ValueError, match="for classification"):
        SizedMLPRegressor.load(tmp_path / "model.json")
    with pytest.raises(FileNotFoundError):
        SizedMLPRegressor.load(tmp_path / "absent.json")


@pytest.mark.parametrize("classes", [["ham", "Spam"], ["b", "C", "a"], [0.5, 1.5]])
def test_a_loaded_model_has_its_classes_in_numpy_order(classes, cli, tmp_path):
    x = np.random.default_rng(0).uniform(0, len(classes), 150)
    X, y = pd.DataFrame({"x": x}), np.array(classes)[x.astype(int)]
    file, path = tmp_path / "data.parquet", tmp_path / "model.json"
    X.assign(y=y).to_parquet(file)
    cli("train", file, "--hidden", 3, "--save", path)
    model = SizedMLPClassifier.load(path)
    assert model.classes_.tolist() == sorted(classes)
    assert np.mean(model.predict(X) == y) > 0.9
    assert np.array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))
    if classes == ["ham", "Spam"]:
        assert get_scorer("roc_auc")(model, X, y) > 0.99
    pipeline = model.to_sklearn()
    assert np.array_equal(pipeline.predict(X), model.predict(X))
    assert np.allclose(pipeline.predict_proba(X), model.predict_proba(X), atol=1e-4)


def test_a_scalar_sample_weight_applies_to_all_rows():
    X, y = load_iris(return_X_y=True)
    scalar, array = (SizedMLPClassifier("r2").fit(X, y, weight) for weight in (2, np.full(150, 2)))
    assert np.array_equal(scalar.predict_proba(X), array.predict_proba(X))


def test_bad_input_raises_the_native_message():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="unknown variant `best`"):
        SizedMLPClassifier("best").fit(X, y)
    with pytest.raises(ValueError, match="needs classes"):
        SizedMLPRegressor("r2").fit(X, y)
    X[7, 2] = np.inf
    with pytest.raises(ValueError, match='row 7, column "column_3"'):
        SizedMLPClassifier().fit(X, y)


def test_a_fit_that_fails_leaves_the_estimator_as_it_was():
    X, y = load_iris(return_X_y=True)
    model = SizedMLPClassifier().fit(X, y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="finite"):
        model.fit(np.full((4, 2), np.inf), ["a", "b", "a", "b"])
    assert np.array_equal(model.predict(X), expected)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_predicts_after_its_parent():
    X, y = load_iris(return_X_y=True)
    model = SizedMLPClassifier().fit(X, y)
    tables = [np.resize(X, (rows, 4)) for rows in (1, 10_000, 100_000, 400_000)]
    expected = [model.predict(table) for table in tables]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        predicted = pool.map_async(model.predict, tables).get(timeout=60)
    assert all(map(np.array_equal, predicted, expected))


def test_estimators_run_on_a_dask_cluster():
    X, y = load_iris(return_X_y=True)
    model = SizedMLPClassifier(n_jobs=1)
    cluster = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client, joblib.parallel_config("dask"):
        scores = cross_val_score(model, X, y, n_jobs=-1)
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(tasks.values()) > 0
    assert np.array_equal(scores, cross_val_score(model, X, y))
