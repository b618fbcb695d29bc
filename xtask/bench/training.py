"""The trainers and prediction beside FANN and scikit-learn."""

import subprocess
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import neurosize
import numpy as np
import pandas as pd
from harness import (
    QUICK,
    WORK_DIRECTORY,
    Rows,
    format_cost,
    format_duration,
    format_ratio,
    print_heading,
    print_row,
    require,
    time_cli,
    time_python,
    time_rust,
    unpack_debian_package,
)
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale


def build_labelled_rows(frame: pd.DataFrame) -> Rows:
    """Standardised inputs, then the class as a number."""
    return np.column_stack([scale(frame.iloc[:, :-1]), pd.factorize(frame["target"], sort=True)[0]])


def _build_fann() -> Path:
    root, program = unpack_debian_package("libfann-dev"), WORK_DIRECTORY / "fann_study"
    library, source = next(root.rglob("libfann.a")), Path(__file__).with_name("fann_study.c")
    subprocess.run(
        ["cc", "-O2", "-no-pie", f"-I{root}/usr/include", source, library, "-lm", "-o", program],
        check=True,
    )
    return program


def _run_fann(program: Path, hidden: int, epochs: int) -> list[float]:
    command = [str(part) for part in (program, WORK_DIRECTORY / "fann.data", hidden, epochs, 50)]
    halves = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    return [float(line) for half in halves for line in half.communicate()[0].split()]


def benchmark_study() -> None:
    print_heading(
        "100 runs of backpropagation (25×)",
        ["table", "rows", "hidden", "epochs", "FANN", "ours", "ratio"],
    )
    program = _build_fann()
    shapes = [("glass", 161, 16, 191), ("ecoli", 252, 70, 500), ("ecoli", 252, 252, 100)]
    for table, count, hidden, epochs in shapes[:1] if QUICK else shapes:
        frame = datasets.load_table(f"classification/{table}/{table}.data.txt")[2]
        rows = build_labelled_rows(frame)[np.linspace(0, len(frame) - 1, count).astype(int)]
        classes = np.eye(int(rows[:, -1].max()) + 1)[rows[:, -1].astype(int)]
        header = f"{count} {rows.shape[1] - 1} {classes.shape[1]}"
        np.savetxt(
            WORK_DIRECTORY / "fann.data",
            np.hstack([scale(rows[:, :-1]), classes]),
            "%f",
            header=header,
            comments="",
        )
        peer = time_python(partial(_run_fann, program, hidden, epochs))
        options = {"trainer": "backprop", "slope": 0.8, "epochs": epochs}
        ours = time_rust({"train": {"hidden": hidden, "seeds": 100, "options": options}}, rows)
        require(np.mean(ours.result) < np.mean(peer.result) + 0.05, f"training error on {table}")
        print_row(
            [
                table,
                count,
                hidden,
                epochs,
                format_duration(peer.seconds),
                format_cost(ours),
                format_ratio(peer.seconds / ours.seconds, 25),
            ]
        )


def _fit_peer(rows: Rows, hidden: int, epochs: int) -> Any:
    network = MLPClassifier(
        [hidden], batch_size=200, max_iter=epochs, n_iter_no_change=epochs, random_state=0
    )
    return network.fit(rows[:, :-1].astype(np.float32), rows[:, -1])


def benchmark_adam() -> None:
    letter = build_labelled_rows(datasets.load_mlbench_table("LetterRecognition"))[:16_000]
    small = build_labelled_rows(datasets.load_table("classification/wdbc/*.dat")[2])
    wide = build_labelled_rows(datasets.generate_planted_table(10_000, 200, 10))
    cases = [
        (small, 8, 200),
        (small, 128, 200),
        (letter, 8, 20),
        (letter, 64, 20),
        (letter, 512, 10),
        (wide, 16, 10),
        (wide, 512, 5),
    ]
    if QUICK:
        cases = [(small, 8, 200), (letter, 64, 5)]

    columns = ["rows", "columns", "hidden", "epochs", "scikit-learn", "ours", "ratio"]
    print_heading("One network with Adam, ReLU, batches of 200, f32 (6×)", columns)
    networks = []
    for rows, hidden, epochs in cases:
        peer = time_python(partial(_fit_peer, rows, hidden, epochs))
        options = {
            "trainer": "adam",
            "activation": "relu",
            "epochs": epochs,
            "learning_rate": 0.001,
            "weight_decay": 1e-4 * len(rows) / 200,
        }
        ours = time_rust({"train": {"hidden": hidden, "seeds": 1, "options": options}}, rows)
        error = time_python(partial(peer.result.score, rows[:, :-1], rows[:, -1]), runs=1).result
        require(abs(ours.result[0] - (1 - error)) < 0.05, f"training error with {hidden} neurons")
        print_row(
            [
                len(rows),
                rows.shape[1] - 1,
                hidden,
                epochs,
                format_cost(peer),
                format_cost(ours),
                format_ratio(peer.seconds / ours.seconds, 6),
            ]
        )
        networks.append((rows, hidden, peer.result))

    columns = ["rows", "columns", "hidden", "scikit-learn", "library", "ratio", "Python", "ratio"]
    print_heading("Class probabilities (2×)", columns)
    for rows, hidden, network in networks:
        _time_prediction(rows, hidden, network)


def _time_prediction(rows: Rows, hidden: int, network: Any) -> None:
    """scikit-learn gets scaled f32 rows. Ours gets f64 rows, and scales them itself."""
    inputs, model = np.ascontiguousarray(rows[:, :-1]), WORK_DIRECTORY / "model.json"
    np.savetxt(WORK_DIRECTORY / "rows.csv", rows, "%g", delimiter=",")
    keep = ",".join(map(str, range(1, rows.shape[1])))
    time_cli(
        "train",
        WORK_DIRECTORY / "rows.csv",
        "--task=classification",
        "--keep",
        keep,
        "--hidden",
        hidden,
        "--activation=relu",
        "--epochs=2",
        "--save",
        model,
    )
    peer = time_python(partial(network.predict_proba, inputs.astype(np.float32)))
    ours = time_rust({"predict": {"model": str(model)}}, inputs)
    binding = time_python(partial(neurosize.SizedMLPClassifier.load(model).predict_proba, inputs))
    require(binding.result.shape == peer.result.shape, "the probabilities' shape")
    require(np.allclose(binding.result.sum(axis=0), ours.result), "the binding's probabilities")
    cells = [len(rows), inputs.shape[1], hidden, format_cost(peer)]
    for timing in (ours, binding):
        cells += [format_cost(timing), format_ratio(peer.seconds / timing.seconds, 2)]
    print_row(cells)
