"""Weights, groups, splitters and scorers, in scikit-learn's manner."""

import numpy as np
import pytest
import sklearn
from neurosize import SizedMLPClassifier, SizedMLPRegressor
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


@pytest.fixture
def people():
    """Six similar rows of each person, whose class is random."""
    random = np.random.default_rng(0)
    groups = random.permutation(np.repeat(np.arange(60), 6))
    X = random.normal(size=(60, 8))[groups] + random.normal(0, 0.2, (360, 8))
    return X, random.integers(0, 2, 60)[groups], groups


@pytest.mark.parametrize("cv", [None, 4, GroupKFold(4)])
def test_groups_stay_in_one_fold(cv, people):
    X, y, groups = people
    assert SizedMLPClassifier(cv=cv).fit(X, y, groups=groups.astype(str)).error_ > 0.3


def test_given_folds_take_standard_errors_by_group(people):
    X, y, groups = people
    folds = list(GroupKFold(4).split(X, y, groups))
    by_row = SizedMLPClassifier(cv=folds, max_hidden=2).fit(X, y)
    for cv in [4, folds]:
        by_group = SizedMLPClassifier(cv=cv, max_hidden=2).fit(X, y, groups=groups)
        # Six correlated rows in a group multiply the standard error by up to the root of 6.
        assert by_group.std_error_ > 1.5 * by_row.std_error_


def test_any_splitter_makes_the_folds(people):
    X, y, _ = people
    for cv in [KFold(4, shuffle=True, random_state=0), TimeSeriesSplit(3)]:
        model = SizedMLPClassifier(cv=cv).fit(X, y)
        assert model.error_ < 0.25 and model.resampling_ == {"kind": "given"}


def test_weights_and_groups_are_routed(people):
    X, y, groups = people
    weights = np.where(y == 1, 100.0, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = SizedMLPClassifier().set_fit_request(sample_weight=True)
        pipeline = make_pipeline(scaler, model.set_score_request(sample_weight=True))
        params = {"groups": groups, "sample_weight": weights}
        folds = cross_validate(
            pipeline, X, y, cv=GroupKFold(2), params=params, return_estimator=True
        )
    assert np.isfinite(folds["test_score"]).all()
    for fitted in folds["estimator"]:
        assert fitted[-1].resampling_ == {"kind": "grouped", "column": None, "groups": 30}
        assert fitted.predict(X).mean() > 0.75


def test_scoring_chooses_the_error_that_is_reported():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 2))
    y = X[:, 0] + random.normal(0, 0.5, 400)
    scorers = ["neg_mean_absolute_error", None, "neg_max_error"]
    mae, rmse, largest = (SizedMLPRegressor(scoring=s).fit(X, y).error_ for s in scorers)
    assert (mae, rmse) == pytest.approx((0.4, 0.5), rel=0.15) and largest > 1
    for scoring in ["f1", "accuracy", len]:
        with pytest.raises(ValueError, match="must be"):
            SizedMLPRegressor(scoring=scoring).fit(X, y)


def test_layers_and_all_inputs_shape_the_network():
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = SizedMLPRegressor(layers=2, all_inputs=True, max_error="20%").fit(X, X[:, 0] ** 2)
    assert (len(model.layers_), sum(model.layers_)) == (2, model.hidden_size_)
    assert len(model.features_) == 3


def test_a_byte_budget_an_activation_and_a_trainer_shape_it_too(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    model = SizedMLPRegressor(max_bytes=560).fit(X, y)
    assert model.to_c(tmp_path / "net.h")["flash_bytes"] == model.flash_bytes_ <= 560
    assert "byte budget" in model.reason_
    recipe = SizedMLPRegressor(activation="relu", trainer="adam", max_hidden=8).fit(X, y).recipe_
    assert (recipe["activation"], recipe["optimizer"]["name"]) == ("relu", "adam")


def test_notes_advise_parameters_that_work_and_never_flags():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 2))
    y = X[:, 0] + random.normal(0, 0.01, 200)
    corrupt, walk = X.copy(), X.cumsum(axis=0)
    corrupt[7, 1] = 1e9

    def collect_notes(X, y, **settings):
        return " ".join(SizedMLPRegressor(max_hidden=2, **settings).fit(X, y).notes_)

    for table, advice in [
        ((X, y), "drop it from X"),
        ((corrupt, y), 'keep=["column_2"]'),
        ((np.tile(X, (3, 1)), np.tile(y, 3)), "cv=KFold(shuffle=True)"),
        ((walk, walk.sum(axis=1)), "cv=TimeSeriesSplit()"),
    ]:
        text = collect_notes(*table)
        assert advice in text and "--" not in text
    assert "excluded" not in collect_notes(corrupt, y, keep=["column_2"])
    with pytest.raises(ValueError, match="each name in keep"):
        collect_notes(X, y, keep=["absent"])


@pytest.mark.parametrize(
    "name, value", [("activation", "gelu"), ("max_hidden", 2.5), ("random_state", -1)]
)
def test_a_parameter_of_the_wrong_kind_is_named(name, value, people):
    with pytest.raises(ValueError, match=f"^{name}: "):
        SizedMLPClassifier(**{name: value}).fit(*people[:2])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_hidden": 0}, "max_hidden must be at least 1, but is 0"),
        ({"balanced": True, "scoring": "auc"}, 'balanced=True conflicts with scoring="auc"'),
        ({"scoring": "mae"}, "scoring must be a metric for classification, but is mae"),
        ({"method": "fuzzy", "cv": 3}, 'cv has no effect with method="fuzzy"'),
        ({"max_error": "150%"}, "max_error must be a fraction under 1.*but is 150%"),
        ({"max_error": "five%"}, "max_error must be a number or a percentage.*'five%'"),
        ({"max_error": float("nan")}, "max_error must be a number or a percentage.*nan"),
    ],
)
def test_an_invalid_parameter_has_its_python_name_and_its_value(settings, message, people):
    with pytest.raises(ValueError, match=message):
        SizedMLPClassifier(**settings).fit(*people[:2])
