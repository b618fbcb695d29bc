"""Timing in fresh processes, and printing the results."""

import json
import multiprocessing
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float64]

# `cargo xtask bench` says where things are.
WORK_DIRECTORY = Path(os.environ["BENCH_WORK"])
XTASK = os.environ["BENCH_XTASK"]
CLI = os.environ["BENCH_CLI"]
# With `--quick`, each job runs a few small cases, so that all jobs take under five minutes.
QUICK = os.environ.get("BENCH_QUICK") == "true"

Case = TypeVar("Case")


def select_cases(full: Sequence[Case], quick: Sequence[Case]) -> Sequence[Case]:
    """The cases of a job in this run's mode."""
    return quick if QUICK else full


@dataclass
class Timing:
    """The median time of a call, the memory that it added at its peak, and what it returned."""

    seconds: float
    megabytes: float
    result: Any


def _read_resident_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def _time_calls(call: Callable[[], Any], runs: int) -> Timing:
    """At least `runs` calls, and more of a short one. `xtask/src/bench/worker.rs` does the same."""
    Path("/proc/self/clear_refs").write_text("5")
    before, times, result = _read_resident_megabytes("VmRSS"), list[float](), None
    while len(times) < runs or (sum(times) < 0.1 and len(times) < 101):
        result = None
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return Timing(statistics.median(times), _read_resident_megabytes("VmHWM") - before, result)


def time_python(call: Callable[[], Any], runs: int = 3) -> Timing:
    """Times a Python call in a forked process."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: sender.send(_time_calls(call, runs)))
    child.start()
    sender.close()
    timing: Timing = receiver.recv()
    child.join()
    return timing


def time_rust(request: dict[str, Any], rows: Rows, threads: int = 2, runs: int = 3) -> Timing:
    """Times one of the requests that `xtask/src/bench/worker.rs` serves."""
    message = {**request, "columns": rows[0].size, "threads": threads, "runs": runs}
    command = [XTASK, "measure", json.dumps(message)]
    done = subprocess.run(command, input=rows.tobytes(), stdout=subprocess.PIPE, check=True)
    return Timing(**json.loads(done.stdout))


def time_cli(*arguments: object, runs: int = 1) -> Timing:
    """Times whole runs of the command. The result is its standard output."""
    command = [XTASK, "measure", json.dumps({"command": [CLI, *map(str, arguments)]})]
    timings = [Timing(**json.loads(subprocess.check_output(command))) for _ in range(runs)]
    return sorted(timings, key=lambda timing: timing.seconds)[runs // 2]


def unpack_debian_package(name: str) -> Path:
    """Unpacks a Debian package under the work directory, and returns its root."""
    root = WORK_DIRECTORY / name
    if not root.exists():
        subprocess.run(["apt-get", "download", "-qq", name], cwd=WORK_DIRECTORY, check=True)
        subprocess.run(["dpkg", "-x", next(WORK_DIRECTORY.glob(f"{name}_*.deb")), root], check=True)
    return root


def require(condition: object, what: str) -> None:
    """Stops the benchmark if two results differ, since their times would mean nothing."""
    if not condition:
        raise SystemExit(f"results disagree: {what}")


def format_duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def format_cost(timing: Timing) -> str:
    return f"{format_duration(timing.seconds)}, {timing.megabytes:.0f} MB"


def format_ratio(value: float, target: float) -> str:
    return f"{value:.1f}×" + ("" if value >= target else " (miss)")


def print_heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n### {title}\n")
    print_row(columns)
    print_row("---" for _ in columns)


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
