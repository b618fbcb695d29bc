"""Whether the recipe travels: `to_sklearn()`, cloned and trained again from scratch."""

import statistics

import datasets
import grid
import harness
import neurosize
from harness import print_heading, print_row
from sklearn.base import clone

# The most that a refit may lose on average: points of error, and percent of our RMSE.
TARGETS = {"classification": 1.5, "regression": 15}


def benchmark_recipe() -> None:
    print_heading(
        "Refitting in scikit-learn", ["Table", "Layers", "Our error", "Refitted", "Loses"]
    )
    patterns = datasets.GROUPS["reference"].split()
    losses: dict[str, list[float]] = {task: [] for task in TARGETS}
    for pattern in harness.select_cases(patterns, patterns[2::5]):
        name, task, frame = datasets.load_table(pattern)
        has_classes = task == "classification"
        kind = neurosize.SizedMLPClassifier if has_classes else neurosize.SizedMLPRegressor
        layers, errors = [], []
        for seed in harness.select_cases([0, 1], [0]):
            train, test = grid.split_table(frame, task, seed)
            X, y = train.iloc[:, :-1], train["target"]
            ours = kind(random_state=seed).fit(X, y)
            models = ours, clone(ours.to_sklearn()).fit(X, y)
            predictions = [model.predict(test.iloc[:, :-1]) for model in models]
            errors.append([grid.compute_error(task, test["target"], each) for each in predictions])
            layers.append(",".join(map(str, ours.layers_)))
        own, refitted = (statistics.mean(column) for column in zip(*errors, strict=True))
        losses[task].append(refitted - own if has_classes else 100 * (refitted / own - 1))
        print_row(
            [
                name,
                " and ".join(layers),
                f"{own:.3g}",
                f"{refitted:.3g}",
                _format_loss(task, losses[task][-1]),
            ]
        )
    for task, target in TARGETS.items():
        mean = statistics.mean(losses[task])
        print_row(
            [f"Mean for {task}", "", "", "", _format_loss(task, mean) + " (miss)" * (mean > target)]
        )


def _format_loss(task: str, loss: float) -> str:
    return f"{loss:+.1f} points" if task == "classification" else f"{loss:+.1f}%"
