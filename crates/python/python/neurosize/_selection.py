"""scikit-learn's ``cv``, ``groups`` and ``scoring``, as the native module's options."""

import contextlib
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils.validation import check_consistent_length, column_or_1d

from neurosize import _frames

# Each measure, with the command's name for it and those of scikit-learn's scorers that rank
# models in the same order.
_MEASURES = {
    "error-rate": ["error", "accuracy"],
    "balanced-error-rate": ["balanced-error", "balanced_accuracy"],
    "log-loss": ["neg_log_loss"],
    "auc": ["roc_auc", "roc_auc_ovr"],
    "cost": [],
    "rmse": ["neg_root_mean_squared_error", "neg_mean_squared_error", "r2"],
    "mae": ["neg_mean_absolute_error"],
    "max-error": ["largest-error", "neg_max_error", "max_error"],
}


def convert_scoring(scoring: object) -> str | None:
    if scoring is None:
        return None
    for own, others in _MEASURES.items():
        if scoring == own or scoring in others:
            return own
    known = [name for own, others in _MEASURES.items() for name in (own, *others)]
    raise ValueError(f"scoring must be None or one of {known}, but is {scoring!r}")


def convert_max_error(error: float | str | None) -> dict[str, float | None]:
    """A number is in the measure's units, and text such as "5%" is a fraction."""
    if error is None or (isinstance(error, numbers.Real) and math.isfinite(error)):
        return {"max_error": None if error is None else float(error)}
    if isinstance(error, str) and error.endswith("%"):
        with contextlib.suppress(ValueError):
            if math.isfinite(percent := float(error[:-1])):
                return {"max_error_share": percent / 100}
    raise ValueError(f'max_error must be a number or a percentage such as "5%", but is {error!r}')


def convert_costs(cost: object, classes: Any) -> dict[str, float]:
    """The costs by the names that the native module has for ``classes``.

    A key is a class, or its name as text.
    """
    if not isinstance(cost, Mapping):
        raise ValueError(f"cost must be None or a dict from classes to numbers, but is {cost!r}")
    names = {key: str(label) for label in classes for key in (str(label), label)}
    for key, value in cost.items():
        if key not in names:
            raise ValueError(f"each key of cost must be one of {classes.tolist()}, but is {key!r}")
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise ValueError(f"cost[{key!r}] must be a finite number, but is {value!r}")
    return {names[key]: float(value) for key, value in cost.items()}


def _encode_groups(groups: Any) -> list[int]:
    codes: dict[Any, int] = {}
    return [codes.setdefault(group, len(codes)) for group in groups.tolist()]


def build_folding(cv: Any, X: Any, y: Any, groups: Any, has_classes: bool) -> Any:
    """The folds that ``cv`` makes; without it the groups, and without those the data decides."""
    if groups is not None:
        groups = column_or_1d(_frames.to_numpy(groups))
        check_consistent_length(y, groups)
    if cv is None:
        return "auto" if groups is None else {"groups": _encode_groups(groups)}
    if isinstance(cv, numbers.Integral) and groups is not None:
        cv = StratifiedGroupKFold(cv) if has_classes else GroupKFold(cv)
    rows = np.arange(len(y))
    splits = check_cv(cv, y, classifier=has_classes).split(X, y, groups)
    # Indexing takes masks and negative indices too.
    given = [{"train": rows[a].tolist(), "test": rows[b].tolist()} for a, b in splits]
    if groups is None:
        return {"given": given}
    return {"given-with-groups": [given, _encode_groups(groups)]}
