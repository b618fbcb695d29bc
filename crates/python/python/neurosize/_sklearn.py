"""A model as a scikit-learn pipeline that can also be trained again from scratch."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from neurosize import _formula
from neurosize._arguments import Floats

# Our networks grow from earlier ones during the search. One from scratch needs more steps.
_LBFGS = {"solver": "lbfgs", "max_iter": 1000, "tol": 1e-6}

# No input is scaled down further, so that a refit can still learn from it.
_MIN_FACTOR = 0.1

# Keeps a ratio of two penalties defined where a recipe has none.
_EPSILON = 1e-12

# For a refit, a target with a link stays this far from 0, and a fraction from 1, in link units.
_LINK_MARGIN = 1e-3


def _round_to_float32(values: Floats) -> Floats:
    return values.astype(np.float32).astype(np.float64)


class CostClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Predicts the class with the highest product of ``estimator``'s probability and its cost.

    ``costs`` maps a class to the cost of missing one of its rows, which is 1 by default.
    """

    def __init__(self, estimator: Any, costs: Mapping[Any, float]) -> None:
        self.estimator = estimator
        self.costs = costs

    def fit(self, X: Any, y: Any, **parameters: Any) -> Self:
        self.estimator_ = clone(self.estimator).fit(X, y, **parameters)
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    def predict(self, X: Any) -> Any:
        probabilities = self.predict_proba(X)
        costs = [self.costs.get(label, 1.0) for label in self.classes_.tolist()]
        return self.classes_[np.argmax(probabilities * costs, axis=1)]


@dataclass
class Encoding:
    """From a table to the network's inputs, as the model was fitted. A refit keeps it."""

    export_rows: Callable[[Any], Floats] = field(repr=False)
    table: Mapping[str, Any] = field(repr=False)
    factors: Floats = field(repr=False)

    def __call__(self, X: Any) -> Any:
        rows = self.export_rows(X)
        return _formula.encode_rows(np, rows, self.table, _round_to_float32) * self.factors


@dataclass
class TargetEncoding:
    """Between the targets' values and the network's outputs, as the model was fitted."""

    table: Mapping[str, Any] = field(repr=False)

    def encode_targets(self, y: Floats) -> Any:
        table = self.table
        values = (y - table["means"]) / table["scales"]
        amounts = np.maximum(values, _LINK_MARGIN)
        fractions = np.minimum(amounts, 1 - _LINK_MARGIN)
        arguments = np.select(
            [table["is_log"], table["is_logit"]],
            [np.log(amounts), np.log(fractions / (1 - fractions))],
            values,
        )
        return (arguments - table["offsets"]) / table["gains"]

    def decode_targets(self, outputs: Floats) -> Any:
        return _formula.decode_targets(np, outputs, self.table)


def _compute_input_factors(first: Floats, penalty: Mapping[str, float]) -> Floats:
    """Scales for the inputs, under which one ``alpha`` stands in for the group lasso.

    At the fitted weights, the lasso is a decay of its strength over the norm of each input's
    weights. An input times s needs weights over s, which multiplies their decay by 1 / s². The
    strongest input keeps its scale: if all shrank, a fresh network would often decay to zero.
    """
    lasso = penalty["group_lasso"] / (np.linalg.norm(first, axis=1) + _EPSILON)
    decays = penalty["weight_decay"] + lasso + _EPSILON
    return np.asarray(np.maximum(np.sqrt(decays.min() / decays), _MIN_FACTOR))


def _build_solver_settings(recipe: Mapping[str, Any], alpha: float, rows: int) -> dict[str, Any]:
    optimizer, epochs = recipe["optimizer"], recipe["stopping"]["max_epochs"]
    if optimizer["name"] != "adam":
        return {**_LBFGS, "alpha": alpha}
    batch = min(optimizer["batch"], rows)
    # scikit-learn's Adam has no schedule, so it gets the mean of a rate that falls to zero.
    rate = optimizer["learning_rate"] / (1 if optimizer["schedule"] == "constant" else 2)
    return {
        "solver": "adam",
        # It adds the whole penalty to each batch, where we add it to each epoch.
        "alpha": alpha * batch / rows,
        "batch_size": batch,
        "learning_rate_init": rate,
        "max_iter": epochs,
        "n_iter_no_change": epochs,
    }


def _fit_on_zeros(estimator: Any, inputs: int, y: NDArray[Any]) -> None:
    """Gives an estimator its fitted state through the public interface, ready for our weights."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")
        estimator.fit(np.zeros((len(y), inputs)), y)


def build_pipeline(
    parts: Mapping[str, Any],
    export_rows: Callable[[Any], Floats],
    recipe: Mapping[str, Any],
    rows: int,
    classes: NDArray[Any] | None,
    is_flat: bool,
) -> Pipeline:
    """The model with these ``parts``, trained by ``recipe`` on this many ``rows``."""
    if parts["output"] == "logistic":
        raise ValueError(
            "MLPClassifier has no form for the papers' logistic outputs; use to_torch or to_onnx"
        )
    coefs = [np.array(weights).T for weights, _ in parts["layers"]]
    intercepts = [np.array(biases) for _, biases in parts["layers"]]
    alpha = recipe["penalty"]["output_decay"]
    if classes is not None:
        order = np.argsort(classes)
        coefs[-1], intercepts[-1] = coefs[-1][:, order], intercepts[-1][order]
        if len(classes) == 2:
            # Its one output is the difference of our two, which doubles the squared weights.
            coefs[-1], intercepts[-1] = np.diff(coefs[-1]), np.diff(intercepts[-1])
            alpha /= 2
    factors = _compute_input_factors(coefs[0], recipe["penalty"])
    coefs[0] /= factors[:, None]
    settings = {
        "hidden_layer_sizes": tuple(len(biases) for biases in intercepts[:-1]),
        "activation": parts["activation"],
        "random_state": 0,
        **_build_solver_settings(recipe, alpha, rows),
    }

    if classes is not None:
        last = network = MLPClassifier(**settings)
        if parts["class_costs"] is not None:
            costs = dict(zip(classes.tolist(), parts["class_costs"], strict=True))
            last = CostClassifier(network, costs)
        # fit rejects fractional labels, so it gets ranks. Its label binarizer shares classes_.
        is_float = classes.dtype.kind == "f"
        _fit_on_zeros(last, len(factors), order.astype(float) if is_float else classes)
        last.classes_[:] = classes[order]
        network = getattr(last, "estimator_", last)
    else:
        table = _formula.build_tables(parts["targets"])
        y = _formula.decode_targets(np, np.zeros((2, len(intercepts[-1]))), table)
        # MLPRegressor has a log link only for all targets. The transformer holds any other link.
        is_poisson = table["is_log"].all()
        if is_poisson:
            coefs[-1] *= table["gains"]
            intercepts[-1] = intercepts[-1] * table["gains"] + table["offsets"]
            table |= _formula.build_tables({"gains": 1, "offsets": 0, "is_log": False})
        targets = TargetEncoding(table)
        last = TransformedTargetRegressor(
            MLPRegressor(loss="poisson" if is_poisson else "squared_error", **settings),
            func=targets.encode_targets,
            inverse_func=targets.decode_targets,
            check_inverse=False,
        )
        _fit_on_zeros(last, len(factors), y[:, 0] if is_flat and y.shape[1] == 1 else y)
        network = last.regressor_
    network.coefs_, network.intercepts_ = coefs, intercepts
    encoding = Encoding(export_rows, _formula.build_tables(parts["formula"]), factors)
    return Pipeline([("encode", FunctionTransformer(encoding)), ("network", last)])
