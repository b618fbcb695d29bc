"""A model's encoding and decoding as array operations, written once for NumPy and PyTorch."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TYPES = {"sources": np.int64, "is_log": np.bool_, "is_logit": np.bool_}


def build_tables(formula: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    """The native ``Formula`` or ``TargetFormula`` as arrays. A JSON null becomes NaN."""
    return {
        name: np.array(values, dtype=_TYPES.get(name, np.float64))
        for name, values in formula.items()
    }


def encode_rows(
    xp: Any, rows: Any, table: Mapping[str, Any], round_to_float32: Callable[[Any], Any]
) -> Any:
    """The network's inputs for the ``rows`` that an export takes. ``xp`` is numpy or torch.

    It rounds where the model does, because a steep ramp magnifies that rounding.
    """
    values = rows[:, table["sources"]]
    is_missing = xp.isnan(values) | (values == table["sentinels"])
    # Missing values are filled in first, so that no NaN reaches a gradient.
    values = xp.where(is_missing, 0.0, values)
    is_logarithm = table["knees"] > 0
    logarithms = xp.log1p(xp.abs(values) / xp.where(is_logarithm, table["knees"], 1.0))
    values = xp.where(is_logarithm, xp.sign(values) * logarithms, values)
    z = (values - table["centres"]) / table["scales"]
    z = round_to_float32(xp.clip(z, -table["farthest"], table["farthest"]))
    within = xp.clip(z, table["lows"], table["highs"])
    excess = (z - within) * table["has_tail"]
    turns = round_to_float32(z * table["frequencies"] + table["phases"])
    bases = within + excess / (1 + xp.abs(excess) / table["tail"]) + xp.abs(turns % 1 - 0.5)
    present = (bases - table["means"]) * table["factors"]
    return xp.where(is_missing, table["missing_inputs"], present)


def decode_targets(xp: Any, sums: Any, table: Mapping[str, Any]) -> Any:
    """The targets' values for the network's output ``sums``. ``xp`` is numpy or torch."""
    arguments = sums * table["gains"] + table["offsets"]
    powers = xp.exp(xp.clip(arguments, -table["max_exponent"], table["max_exponent"]))
    values = xp.where(table["is_log"], powers, arguments)
    values = xp.where(table["is_logit"], powers / (1 + powers), values)
    return xp.clip(values * table["scales"] + table["means"], table["minima"], table["maxima"])
