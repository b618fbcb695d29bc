"""The columns of a sensor stream or a time series, for a ``window`` or a ``horizon``."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_consistent_length, column_or_1d

from neurosize import _frames

# The name of the column that ``groups`` becomes.
GROUP_COLUMN = "groups"


def convert_groups(groups: Any, X: Any) -> _frames.Columns:
    if groups is None:
        return []
    labels = column_or_1d(_frames.to_numpy(groups))
    check_consistent_length(X, labels)
    return [(GROUP_COLUMN, SimpleNamespace(categories=labels.astype(str).tolist()))]


def check_target_columns(X: Any, y: Any) -> None:
    """Raises ValueError if a column of ``X`` has a target's name and other values."""
    for index, name in enumerate(_frames.get_names(y) or []):
        if name in (_frames.get_names(X) or []):
            own, expected = (
                _frames.to_numpy(X[name]),
                _frames.to_numpy(y).reshape(len(X), -1)[:, index],
            )
            # NaN is the only value that differs from itself.
            if ((own != expected) & (own == own)).any():
                raise ValueError(f"the column {name!r} of X must equal y, which has its name")


def list_layouts(stream: dict[str, Any], target_names: list[str]) -> list[list[str]]:
    """The columns that an array may have: those of training, with the targets or not, or the
    channels alone.
    """
    columns = list(dict.fromkeys(stream["schema"]["columns"]))
    if GROUP_COLUMN in stream["key_columns"]:
        columns.remove(GROUP_COLUMN)
    channels = [feature["name"] for feature in stream["schema"]["features"]]
    return [[name for name in columns if name not in target_names], columns, channels]


def convert_new_rows(
    stream: dict[str, Any], target_names: list[str], X: Any, y: Any, groups: Any
) -> _frames.Columns:
    """The columns of ``X``, with ``y`` and ``groups`` under the names that the model reads."""
    columns = _frames.convert_frame(X, _frames.convert_time_index(X))
    if columns is None or not all(name for name, _ in columns):
        layouts, index = list_layouts(stream, target_names), _frames.convert_time_index(X)
        layouts = [[name for name in layout if name not in dict(index)] for layout in layouts]
        fitting = (layout for layout in layouts if np.shape(X)[1:] == (len(layout),))
        columns = _frames.convert_array(X, next(fitting, layouts[0])) + index
    if y is not None:
        check_consistent_length(X, y)
        targets = np.asarray(_frames.to_numpy(y))
        if stream["schema"]["target"]["task"] == "classification":
            targets = targets.astype(object)
        columns = [column for column in columns if column[0] not in target_names]
        columns += _frames.convert_array(targets.reshape(len(targets), -1), target_names)
    if "horizon" in stream["mode"] and (absent := set(target_names) - set(dict(columns))):
        raise ValueError(f"a forecast needs earlier targets: pass y, or add {sorted(absent)} to X")
    return columns + convert_groups(groups, X)


def expand_rows(values: NDArray[Any], rows: Sequence[int] | None, X: Any, fill: Any) -> Any:
    """``values`` at their ``rows`` among all those of ``X``, and ``fill`` in the others."""
    if rows is None:
        return values
    expanded = np.full((np.shape(X)[0], *values.shape[1:]), fill)
    expanded[rows] = values
    return expanded


def sum_importance(
    stream: dict[str, Any], importances: list[float], columns: list[str]
) -> NDArray[np.float64]:
    """For each of ``columns``, the sum of the ``importances`` of the features that read it."""
    totals = dict.fromkeys(columns, 0.0)
    for statistic, importance in zip(stream["statistics"], importances, strict=True):
        for index in (statistic["channel"], statistic.get("other_channel", statistic["channel"])):
            if (name := stream["schema"]["features"][index]["name"]) in totals:
                totals[name] += importance / 2
    return np.array(list(totals.values()))


def append_groups(inputs: Any, groups: Any, X: Any) -> _frames.Columns:
    """A matrix or the columns of ``X`` as named columns, followed by any ``groups``."""
    if not isinstance(inputs, list):
        inputs = _frames.convert_array(inputs, [""] * inputs.shape[1])
    return [*inputs, *convert_groups(groups, X)]


def exclude_missing_targets(targets: tuple[Any, ...], weights: Any) -> tuple[tuple[Any, ...], Any]:
    """Gives the rows whose target is NaN the weight 0, which keeps them in the series."""
    values = targets[0]
    if not np.isnan(values).any():
        return targets, weights
    has_target = ~np.isnan(values).any(axis=1)
    weights = has_target * (1.0 if weights is None else weights)
    return (np.where(np.isnan(values), 0.0, values), *targets[1:]), weights
