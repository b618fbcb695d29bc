"""Converts arguments to the forms that the native module takes."""

import json
import numbers
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

Floats = NDArray[np.float64]
RandomState = int | np.random.RandomState | None

# The native code names the row and the column of a bad value, and imputes NaN.
NUMERIC = {"dtype": np.float64, "ensure_all_finite": False}


def convert_floats(values: ArrayLike, name: str, *dimensions: int) -> Floats:
    """The values as float64, without a copy if they are that already."""
    array = np.asarray(values)
    if array.dtype != np.float64:
        if array.dtype.kind == "c":
            raise ValueError(f"{name} must be real, but is complex")
        array = np.asarray(values, dtype=np.float64)
    if array.ndim not in dimensions:
        allowed = " or ".join(map(str, dimensions))
        raise ValueError(f"{name} must have {allowed} dimensions, but has {array.ndim}")
    # A field of a record array has strides that are no multiple of its item size.
    return array if array.flags.aligned else array.copy()


def convert_sample_weight(sample_weight: ArrayLike | None, row_count: int) -> Floats | None:
    """A weight for each row. A scalar applies to all rows, as in scikit-learn."""
    if sample_weight is None:
        return None
    weights = convert_floats(sample_weight, "sample_weight", 0, 1)
    return np.full(row_count, weights) if weights.ndim == 0 else weights


def count_threads(n_jobs: int | None) -> int:
    """None and -1 are all cores, -2 is all but one, and so on."""
    if n_jobs is None or n_jobs == -1:
        return 0
    if n_jobs == 0:
        raise ValueError("n_jobs must be None or a nonzero integer, but is 0")
    return n_jobs if n_jobs > 0 else max(1, int(cpu_count()) + 1 + n_jobs)


def derive_seed(random_state: RandomState) -> int:
    """An integer is the seed itself, so it gives what the command's --seed gives."""
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def encode_options(**values: Any) -> str:
    return json.dumps(values, allow_nan=False, default=lambda scalar: scalar.item())
