"""scikit-learn estimators that choose their own hidden size."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, column_or_1d

from neurosize import _frames, _native, _stream
from neurosize._arguments import (
    NUMERIC,
    Floats,
    RandomState,
    convert_floats,
    count_threads,
    derive_seed,
    encode_options,
)
from neurosize._base import Path, _SizedMLP
from neurosize._prediction import emit_warnings

_CLASS_TYPES = {"b": "boolean", "i": "integer", "u": "integer", "f": "float"}


def _list_target_names(y: Any, count: int, first_position: int) -> list[str]:
    return _frames.get_names(y) or [f"column_{first_position + index}" for index in range(count)]


def _encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes in order, and each label's index among them."""
    if labels.dtype != object:
        check_classification_targets(labels)
        return np.unique(labels, return_inverse=True)
    # Python objects sort slowly, so only the distinct ones are sorted. The first tells their type.
    check_classification_targets(labels[:1])
    classes = sorted(set(labels))
    indices = {label: index for index, label in enumerate(classes)}
    return np.array(classes, dtype=object), np.fromiter(map(indices.get, labels), np.intp)


def _reorder_classes(model: _native.Model, order: NDArray[np.intp]) -> _native.Model:
    """A copy of ``model`` whose class and output ``i`` are those at index ``order[i]``."""
    saved = json.loads(model.__getnewargs__()[0])
    target, layer = saved["schema"]["target"], saved["layers"][-1]
    lists = [(target, "classes"), (layer, "weights"), (layer, "biases"), (saved, "class_costs")]
    if "stream" in saved:
        lists.append((saved["stream"]["schema"]["target"], "classes"))
    for parent, key in lists:
        if key in parent:
            parent[key] = [parent[key][index] for index in order]
    return _native.Model(json.dumps(saved))


class SizedMLPClassifier(ClassifierMixin, _SizedMLP):
    """A classifier with the smallest hidden layer that is as good as the best.

    It scales its inputs, imputes NaN, and one-hot encodes a data frame's text columns.

    Parameters
    ----------
    method : "verified", "bastian", or an estimate such as "pieces", "jump" or "fuzzy".
    window : For a sensor stream, predict from statistics of the last so many rows, or "auto".
    horizon : For a time series, forecast the target so many rows ahead.
    max_error : Look for the smallest network with at most this error, such as 0.05 or "5%".
    max_hidden : The largest size to try.
    max_bytes : The maximum flash that the network may take as a C header.
    mcu : The chip that flash is counted for: "cortex-m4f", "cortex-m0plus" or "atmega328p".
    fixed : Count the integer header, as the last two chips do anyway.
    layers : Exactly 1 or 2 hidden layers; by default the folds choose.
    activation : "relu" or "logistic", for a runtime that lacks tanh.
    trainer : "adam" or "lbfgs", to find the size for training with it from scratch.
    all_inputs : Keep every column, instead of dropping those that the network does not need.
    keep : Names of columns whose extreme values are real, so that no row is left out for them.
    cv : A number of folds, a splitter, or (train, test) pairs. By default the folds follow the
        ``groups``, or else whatever duplicates, entities or order in time the rows show.
    scoring : The error to report, by the name of one of scikit-learn's scorers.
    balanced : Make every class count the same.
    cost : A dict from a class to the cost of missing one of its rows, where any other error costs
        1. It changes ``predict`` and the default error, never ``predict_proba``.
    random_state : An integer gives one answer at any ``n_jobs``.
    n_jobs : The number of threads; None is all cores.

    Attributes
    ----------
    hidden_size_, layers_, n_weights_ : The neurons in all, those in each layer, and the weights.
    hidden_range_ : A 90% interval for the size that another seed or sample would select.
    error_, std_error_ : The error to expect on new rows, where lower is always better.
    new_rows_, resampling_ : The kind of new row that this is for, in words and as a dict.
    features_, importance_ : The columns that the network uses, and each one's importance.
    feature_importances_ : The importances of all columns of X, in their order.
    target_importance_ : For regression, ``importance_`` for each target alone, by its name.
    history_ : The consecutive rows that a prediction needs, such as the chosen window's length.
    flash_bytes_ : The flash that it takes as a C header.
    recipe_ : How the network was trained.
    estimates_ : The size by each clustering method.
    candidates_ : The ``hidden``, ``error`` and ``std_error`` of each size tried.
    verdict_ : "hidden-layer-helps", "linear-is-enough" or "no-skill"; None without a search.
    reason_, notes_ : The findings in words.
    """

    _task = "classification"

    def __init__(
        self,
        method: str = "verified",
        *,
        window: int | str | None = None,
        horizon: int | None = None,
        max_error: float | str | None = None,
        max_hidden: int = 256,
        max_bytes: int | None = None,
        mcu: str = "cortex-m4f",
        fixed: bool = False,
        layers: int | None = None,
        activation: str | None = None,
        trainer: str | None = None,
        all_inputs: bool = False,
        keep: Sequence[str] | None = None,
        cv: Any = None,
        scoring: str | None = None,
        balanced: bool = False,
        cost: Mapping[Any, float] | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            method,
            window=window,
            horizon=horizon,
            max_error=max_error,
            max_hidden=max_hidden,
            max_bytes=max_bytes,
            mcu=mcu,
            fixed=fixed,
            layers=layers,
            activation=activation,
            trainer=trainer,
            all_inputs=all_inputs,
            keep=keep,
            cv=cv,
            scoring=scoring,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.balanced = balanced
        self.cost = cost

    def _convert_targets(self, y: Any, first_position: int) -> tuple[Any, ...]:
        _frames.check_labels(y)
        labels = column_or_1d(
            check_array(_frames.to_numpy(y), ensure_2d=False, dtype=None, input_name="y"), warn=True
        )
        self.classes_, codes = _encode_labels(labels)
        names = [str(label) for label in self.classes_]
        class_type = _CLASS_TYPES.get(labels.dtype.kind, "text")
        return (
            codes.astype(np.uintp),
            _list_target_names(y, 1, first_position)[0],
            names,
            class_type,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a saved model. Its classes have the type that they had in training.

        Those from a text file are integers or Booleans if they are all written as such.
        """
        loaded = super().load(path)
        names = loaded._schema["target"]["classes"]
        class_type = loaded._schema.get("reading", {}).get("class_type")
        are_booleans = {name.lower() for name in names} <= {"false", "true"}
        are_integers = all(re.fullmatch(r"-?(0|[1-9]\d{0,17})(\.0)?", name) for name in names)
        if class_type == "boolean" or (class_type is None and are_booleans):
            names = [name.lower() == "true" for name in names]
        elif class_type == "integer" or (class_type is None and are_integers):
            names = [int(name.removesuffix(".0")) for name in names]
        elif class_type == "float":
            names = [float(name) for name in names]
        # scikit-learn's metrics require sorted classes. The model file may have another order.
        order = np.argsort(names)
        loaded._set_model(_reorder_classes(loaded._model, order), None)
        loaded.classes_ = np.array(names)[order]
        if costs := json.loads(loaded._model.summary())["costs"]:
            loaded.cost = dict(zip(loaded.classes_.tolist(), costs, strict=True))
        return loaded

    def predict(self, X: Any, *, y: Any = None, groups: Any = None) -> NDArray[Any]:
        """The most probable class of each row or, with ``cost``, the least costly in expectation.

        A data frame's columns are matched by name. With a window or a horizon, a row without a
        prediction has None, ``groups`` tells the series apart, and ``y`` has the targets so far.
        """
        _, labels, rows = self._predict(X, y, groups)
        return np.asarray(_stream.expand_rows(self.classes_[labels], rows, X, None))

    def predict_proba(self, X: Any, *, y: Any = None, groups: Any = None) -> Floats:
        """Each row's probability of each of ``classes_``, or NaN if it has no prediction."""
        return self._predict(X, y, groups)[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> float:
        """The accuracy. With a window or a horizon, it is on the rows that are predicted."""
        if getattr(self, "_stream", None) is None:
            return float(super().score(X, y, sample_weight))
        targets, (_, labels), weights = self._predict_labelled(X, y, sample_weight, groups)
        return float(accuracy_score(targets, self.classes_[labels], sample_weight=weights))


class SizedMLPRegressor(RegressorMixin, _SizedMLP):
    """A regressor, for one or more targets, with the smallest hidden layer as good as the best.

    Its parameters and attributes are those of ``SizedMLPClassifier`` but ``balanced`` and ``cost``.
    Its errors are RMSEs in the target's units, and a ``max_error`` of "1%" is that fraction of the
    target's deviation.
    """

    _task = "regression"
    _is_flat = True

    def _convert_targets(self, y: Any, first_position: int) -> tuple[Any, ...]:
        values = check_array(_frames.to_numpy(y), ensure_2d=False, input_name="y", **NUMERIC)
        self._is_flat = values.ndim == 1
        values = convert_floats(values.reshape(len(values), -1), "y", 2)
        return values, _list_target_names(y, values.shape[1], first_position)

    def predict(self, X: Any, *, y: Any = None, groups: Any = None) -> Floats:
        """The targets of each row. A data frame's columns are matched by name.

        With a window or a horizon, a row without a prediction has NaN, ``groups`` tells the series
        apart, and ``y`` has the targets so far.
        """
        return self._squeeze_targets(self._predict(X, y, groups)[0])

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, y: Any = None, groups: Any = None
    ) -> tuple[Floats, Floats]:
        """The lower and the upper limits that hold a target with the probability ``coverage``.

        Each has the shape of ``predict``. They are calibrated on the out-of-fold residuals.
        """
        arguments = self._prepare_call(X, y, groups)
        limits, rows = emit_warnings(self._model.predict_interval(*arguments, coverage))
        lower, upper = (_stream.expand_rows(limit, rows, X, np.nan) for limit in limits)
        return self._squeeze_targets(lower), self._squeeze_targets(upper)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> float:
        """R². With a window or a horizon, it is on the rows that are predicted."""
        if getattr(self, "_stream", None) is None:
            return float(super().score(X, y, sample_weight))
        targets, (outputs, _), weights = self._predict_labelled(X, y, sample_weight, groups)
        return float(r2_score(targets, outputs, sample_weight=weights))

    def _squeeze_targets(self, values: Floats) -> Floats:
        return values[:, 0] if self._is_flat and values.shape[1] == 1 else values


def estimate(
    X: Any,
    y: Any,
    *,
    task: str | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> dict[str, int]:
    """The hidden size by each clustering method, with no training.

    ``task`` is "classification" or "regression"; by default scikit-learn's ``type_of_target``
    decides.
    """
    if task is None:
        _frames.check_labels(y)
        task = (
            "classification"
            if type_of_target(_frames.to_numpy(y)) in ("binary", "multiclass")
            else "regression"
        )
    kinds = {kind._task: kind for kind in (SizedMLPClassifier, SizedMLPRegressor)}
    if task not in kinds:
        raise ValueError(f"task must be one of {list(kinds)}, but is {task!r}")
    settings = encode_options(seed=derive_seed(random_state))
    return dict(
        _native.estimate(*kinds[task]()._convert_data(X, y), settings, count_threads(n_jobs))
    )
