"""Runs the benchmark jobs named on the command line, or all. `cargo xtask bench` starts it."""

import importlib.metadata
import os
import re
import sys
from pathlib import Path

import boosting
import choosing
import clustering
import dependent
import estimate
import features
import firmware
import footprint
import forecast
import interfaces
import intervals
import large_tables
import numpy as np
import recipe
import simulation
import smooth
import stream
import training

JOBS = {
    "trees": clustering.benchmark_trees,
    "matrix": clustering.benchmark_precomputed,
    "single": clustering.benchmark_single_linkage,
    "best": clustering.benchmark_best_tree,
    "paths": clustering.benchmark_vector_paths,
    "wall": large_tables.benchmark_command,
    "million": large_tables.benchmark_scaling,
    "wide": large_tables.benchmark_wide_rows,
    "narrow": large_tables.benchmark_narrow_rows,
    "fuzzy": clustering.benchmark_fuzzy_cmeans,
    "study": training.benchmark_study,
    "adam": training.benchmark_adam,
    "read": interfaces.benchmark_reading,
    "sizing": choosing.benchmark_sizing,
    "estimate": estimate.benchmark_estimate,
    "dependent": dependent.benchmark_dependent_rows,
    "steady": choosing.benchmark_stability,
    "boosting": boosting.benchmark_boosting,
    "smooth": smooth.benchmark_smooth_functions,
    "intervals": intervals.benchmark_intervals,
    "simulation": simulation.benchmark_simulation,
    "scale": choosing.benchmark_scale,
    "interfaces": interfaces.benchmark_interfaces,
    "shapes": interfaces.benchmark_shapes,
    "features": features.benchmark_features,
    "firmware": firmware.benchmark_firmware,
    "stream": stream.benchmark_streams,
    "forecast": forecast.benchmark_forecasts,
    "footprint": footprint.fit_footprint_costs,
    "recipe": recipe.benchmark_recipe,
}


def main() -> None:
    # `footprint` rewrites a source file, so it runs only by name.
    names = sys.argv[1:] or [name for name in JOBS if name != "footprint"]
    if unknown := set(names) - set(JOBS):
        raise SystemExit(f"no job {', '.join(unknown)}; choose from {', '.join(JOBS)}")
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    peers = ["fastcluster", "scipy", "quitefastmst", "scikit-fuzzy", "scikit-learn", "pandas"]
    versions = [f"{name} {importlib.metadata.version(name)}" for name in peers]
    print(
        ", ".join(
            [*processor, f"{os.cpu_count()} cores", clustering.list_vector_paths()[0], *versions]
        )
    )
    # Importing emlearn makes NumPy raise on every underflow, which stops scikit-learn.
    np.seterr(all="warn", under="ignore")
    for name in names:
        JOBS[name]()


if __name__ == "__main__":
    main()
