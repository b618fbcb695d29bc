"""pandas, polars and pyarrow frames, and mixed arrays, as typed columns."""

from collections.abc import Collection, Iterable
from decimal import Decimal
from types import SimpleNamespace as Cells
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import (
    get_pandas,
    get_pyarrow,
    is_into_dataframe,
    is_into_series,
    is_pandas_dataframe,
)
from numpy.typing import DTypeLike, NDArray

Columns = list[tuple[str, Cells]]

_SECOND = np.timedelta64(1, "s")
_SECONDS_PER_DAY = 86_400
_FLOAT_TYPES = (float, np.floating, Decimal)


def get_names(table: Any) -> list[str] | None:
    """The names of a frame's columns or of a series, if there is text for each."""
    if is_into_dataframe(table):
        labels = nw.from_native(table, eager_only=True).columns
    elif is_into_series(table):
        labels = [nw.from_native(table, series_only=True).name]
    else:
        return None
    return labels if all(isinstance(name, str) and name for name in labels) else None


def to_numpy(target: Any) -> Any:
    """A series or a frame as an array of its own type; anything else as it is."""
    if not (is_into_dataframe(target) or is_into_series(target)):
        return target
    table = nw.from_native(target, allow_series=True)
    # pyarrow converts a dictionary's nulls to one of its values.
    if isinstance(table, nw.Series) and table.dtype == nw.Categorical and table.null_count():
        return np.array(table.to_list(), dtype=object)
    return table.to_numpy()


def check_labels(y: Any) -> None:
    """Raises ValueError with the index of the first row whose label is null."""
    if is_into_series(y):
        is_null = nw.from_native(y, series_only=True).is_null().to_numpy()
    elif is_into_dataframe(y):
        is_null = nw.from_native(y, eager_only=True).select(nw.all().is_null()).to_numpy()
    elif (pyarrow := get_pyarrow()) and isinstance(y, pyarrow.Array):
        is_null = np.asarray(y.is_null())
    elif isinstance(y, list | tuple) or (isinstance(y, np.ndarray) and y.dtype == object):
        labels = np.asarray(y, dtype=object)
        pandas = get_pandas()
        # NaN is the only value that differs from itself. pandas' NA cannot be compared.
        is_null = pandas.isna(labels) if pandas else (labels != labels) | (labels == np.array(None))
    else:
        return
    if is_null.any():
        raise ValueError(f"y contains NaN or null in row {np.argwhere(is_null)[0, 0]}")


def convert_frame(X: Any, index_columns: Columns) -> Columns | None:
    """The columns of a frame, followed by ``index_columns``.

    A frame of numbers that has neither names nor ``index_columns`` is an array, and gives None.
    """
    if not is_into_dataframe(X):
        return None
    series = list(nw.from_native(X, eager_only=True).iter_columns())
    labels = [column.name if isinstance(column.name, str) else "" for column in series]
    is_numeric = all(column.dtype.is_numeric() for column in series)
    if is_numeric and not any(labels) and not index_columns:
        return None
    return [*zip(labels, map(_convert_series, series), strict=True), *index_columns]


def convert_time_index(X: Any) -> Columns:
    """The time levels of a pandas index as columns, with the names that ``reset_index`` gives.

    A level is skipped if a column has its name.
    """
    if not is_pandas_dataframe(X):
        return []
    columns = []
    for level, name in enumerate(X.index.names):
        if not isinstance(name, str):
            name = "index" if X.index.nlevels == 1 else f"level_{level}"
        index = X.index.get_level_values(level)
        if isinstance(index, get_pandas().PeriodIndex):
            index = index.to_timestamp()
        if index.dtype.kind == "M" and name not in X.columns:
            series = nw.from_native(index.to_series(), series_only=True)
            columns.append((name, _convert_series(series)))
    return columns


def _convert_series(column: nw.Series[Any]) -> Cells:
    dtype = column.dtype
    if dtype == nw.Float32:
        return Cells(float32=_to_array(column, np.float32, "nan"))
    if dtype.is_integer():
        # pyarrow refuses to cast an integer above 2**53 to a float.
        return Cells(numbers=_to_array(column, np.float64, "nan"))
    if dtype.is_numeric() or dtype == nw.Boolean:
        numbers = np.asarray(column.cast(nw.Float64).to_numpy(), dtype=np.float64)
        return Cells(flags=numbers) if dtype == nw.Boolean else Cells(numbers=numbers)
    if dtype in (nw.Date, nw.Datetime):
        days = _to_days(_to_array(column, "datetime64[us]", "NaT"))
        if not (isinstance(dtype, nw.Datetime) and dtype.time_zone):
            return Cells(days=days)
        local_times = _to_array(column.dt.replace_time_zone(None), "datetime64[us]", "NaT")
        return Cells(utc_days=days, local_days=_to_days(local_times))
    if dtype == nw.Duration:
        return Cells(seconds=np.asarray(column.to_numpy(), "timedelta64") / _SECOND)
    pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
    objects = [None if is_null else cell for cell, is_null in pairs]
    if dtype in (nw.Categorical, nw.Enum):
        return Cells(categories=_to_text(objects))
    return Cells(strings=_to_text(objects)) if dtype == nw.String else _convert_objects(objects)


def _to_array(column: nw.Series[Any], dtype: DTypeLike, null_value: str) -> NDArray[Any]:
    """The column as ``dtype``. Libraries differ in how ``to_numpy`` represents nulls."""
    if not column.null_count():
        return np.asarray(column.to_numpy(), dtype)
    array = np.full(len(column), np.array(null_value, dtype))
    array[~column.is_null().to_numpy()] = np.asarray(column.drop_nulls().to_numpy(), dtype)
    return array


def _to_days(times: NDArray[Any]) -> NDArray[Any]:
    elapsed = times.astype("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(elapsed / _SECOND / _SECONDS_PER_DAY)


def _to_text(objects: Iterable[Any]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in objects]


def _convert_objects(objects: Collection[Any]) -> Cells:
    """Python objects as text. Floats and decimals keep their values under any decimal mark."""
    text = _to_text(objects)
    pairs = zip(objects, text, strict=True)
    floats = [float(string) if isinstance(cell, _FLOAT_TYPES) else np.nan for cell, string in pairs]
    return Cells(text=text, floats=np.array(floats, dtype=np.float64))


def is_temporal_array(X: Any) -> bool:
    """Whether X is an array of datetime64 or timedelta64, whose numbers depend on its unit."""
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "mM"


def convert_array(rows: Any, labels: list[str]) -> Columns:
    """The columns of an array of any type."""
    array = to_numpy(rows)
    if not isinstance(array, np.ndarray):
        array = np.asarray(array, dtype=object)
    if array.ndim != 2 or array.shape[1] != len(labels):
        raise ValueError(f"X must have {len(labels)} columns, but has the shape {array.shape}")
    return list(zip(labels, map(_convert_array_column, np.asarray(array).T), strict=True))


def _convert_array_column(column: NDArray[Any]) -> Cells:
    if column.dtype == np.float32:
        return Cells(float32=column.copy())
    if column.dtype.kind in "biuf":
        return Cells(numbers=column.astype(np.float64))
    if column.dtype.kind == "m":
        return Cells(seconds=column / _SECOND)
    if column.dtype.kind == "M":
        return Cells(days=_to_days(column))
    return _convert_objects(column)
