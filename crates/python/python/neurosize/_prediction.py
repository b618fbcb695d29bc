"""What a fitted estimator computes for new rows."""

import warnings
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted, validate_data

from neurosize import _frames, _native, _stream
from neurosize._arguments import NUMERIC, Floats, convert_floats, count_threads

_Result = TypeVar("_Result")
_Scalar = TypeVar("_Scalar", bound=np.generic)


class DriftWarning(UserWarning):
    """A column of the new rows has left its training range, or its distribution has shifted."""


def emit_warnings(
    output: tuple[_Result, list[str], list[str], list[int] | None], stacklevel: int = 3
) -> tuple[_Result, list[int] | None]:
    """The result of a native prediction and, for a stream, the rows that it is for. It warns of
    each note and each drifted column.
    """
    result, notes, drifts, rows = output
    for note in notes:
        warnings.warn(note, stacklevel=stacklevel)
    for drift in drifts:
        warnings.warn(drift, DriftWarning, stacklevel=stacklevel)
    return result, rows


class PredictionMixin:
    """Reads new rows as the model expects them, and gives their gradients and range checks."""

    _model: _native.Model
    _schema: dict[str, Any]
    _stream: dict[str, Any] | None
    _columns: list[str]
    _target_columns: list[str]
    _duration_features: list[str]
    _takes_matrix: bool
    features_: list[str]
    n_features_in_: int
    n_jobs: int | None

    def _predict(self, X: Any, y: Any, groups: Any) -> tuple[Floats, Any, list[int] | None]:
        """The outputs of all rows, and the labels of those in the returned list."""
        arguments = self._prepare_call(X, y, groups)
        (outputs, labels), rows = emit_warnings(self._model.predict(*arguments), stacklevel=4)
        return _stream.expand_rows(outputs, rows, X, np.nan), labels, rows

    def _prepare_call(self, X: Any, y: Any, groups: Any) -> tuple[Any, int]:
        return self._convert_new_rows(X, y, groups), count_threads(self.n_jobs)

    def _squeeze_targets(self, values: Floats) -> Floats:
        """``values`` without their second axis, if ``y`` had one dimension."""
        return values

    def predict_gradient(self, X: Any, *, y: Any = None, groups: Any = None) -> Floats:
        """The exact derivative of each prediction by each column of ``X``, in their own units.

        The shape is that of ``predict`` (for a classifier, ``predict_proba``) with a last axis for
        the columns. It is 0 for a column that the network does not use, and NaN for a category or
        a missing value. A date's unit is a day, and a duration's a second. With a window or a
        horizon, the last axis is for ``features_``.
        """
        arguments = self._prepare_call(X, y, groups)
        gradients, rows = emit_warnings(self._model.predict_gradient(*arguments))
        gradients = _stream.expand_rows(self._expand_features(gradients), rows, X, np.nan)
        return self._squeeze_targets(gradients)

    def check_range(self, X: Any, *, y: Any = None, groups: Any = None) -> NDArray[np.bool_]:
        """Rows by the columns of ``X``: whether a value is outside its training range, or is
        missing where none was. It is false for a column that the network does not use. With a
        window or a horizon, the last axis is for ``features_``.
        """
        arguments = self._prepare_call(X, y, groups)
        flags, rows = self._model.check_range(*arguments)
        return np.asarray(_stream.expand_rows(self._expand_features(flags), rows, X, False))

    def _expand_features(self, values: NDArray[_Scalar]) -> NDArray[_Scalar]:
        """Widens the last axis from the model's features to the columns of ``X``, with zeros."""
        if self._stream is not None:
            return values
        expanded = np.zeros((*values.shape[:-1], len(self._columns)), dtype=values.dtype)
        expanded[..., [self._columns.index(name) for name in self.features_]] = values
        return expanded[..., : self.n_features_in_]

    def _convert_new_rows(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Floats | _frames.Columns:
        if not hasattr(self, "hidden_size_"):
            check_is_fitted(self)
        if self._stream is not None:
            return _stream.convert_new_rows(self._stream, self._target_columns, X, y, groups)
        if self._duration_features and isinstance(X, np.ndarray) and X.dtype.kind in "iuf":
            warnings.warn(
                f"X has plain numbers for the durations {self._duration_features}, and they are "
                "read as seconds. polars' to_numpy() gives other units; pass the frame instead.",
                stacklevel=5,
            )
        # scikit-learn's validation takes longer than a small prediction, and this needs none.
        is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
        if is_plain and self._takes_matrix and X.shape[1] == self.n_features_in_:
            return self._route_matrix(X)
        index = [column for column in _frames.convert_time_index(X) if column[0] in self._columns]
        if (columns := _frames.convert_frame(X, index)) is not None:
            return columns
        # A table's columns that the model has dropped may hold text.
        may_have_text = hasattr(self, "feature_names_in_") and np.asarray(X).dtype.kind in "OU"
        # A model that was fitted on a matrix has no units to convert times to.
        has_units = _frames.is_temporal_array(X) and self._schema.get("reading", {}).get("columns")
        if self._takes_matrix and not may_have_text and not has_units:
            return self._route_matrix(validate_data(self, X, reset=False, **NUMERIC))
        return _frames.convert_array(X, self._columns[: self.n_features_in_])

    def _route_matrix(self, X: Floats) -> Floats | _frames.Columns:
        """A complete matrix as it is; one with NaN as columns, whose missing values are checked."""
        return (
            _frames.convert_array(X, self._columns)
            if np.isnan(X.min())
            else convert_floats(X, "X", 2)
        )
