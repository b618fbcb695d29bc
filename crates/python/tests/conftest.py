import io
import os
import subprocess

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def cli():
    """Runs the command that NEUROSIZE_CLI names, or else the one on the PATH."""

    def run(*arguments):
        command = [os.environ.get("NEUROSIZE_CLI", "neurosize"), *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    return run


@pytest.fixture
def predict(cli):
    return lambda model, file: pd.read_csv(io.StringIO(cli("predict", model, file)))


@pytest.fixture
def frame():
    """Numbers with missing values, text, flags and dates; then a quantity and a class."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": random.normal(50, 10, 300),
            "colour": random.choice(["red", "green", "blue"], 300),
            "new": random.random(300) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 400, 300), "D"),
        }
    )
    frame["price"] = (frame["size"] - 50) ** 2 + 80 * (frame["colour"] == "red") + 40 * frame["new"]
    frame["kind"] = np.where(frame["price"] > 110, "dear", "cheap")
    frame.loc[::29, "size"] = np.nan
    frame.loc[5, "colour"] = None
    return frame
