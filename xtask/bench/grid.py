"""The peer for choosing a size: scikit-learn's grid search, and the hold-out protocol."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler


@dataclass
class Choice:
    """A chosen size, its hold-out error (percent, or RMSE), and the time that choosing took."""

    hidden: int
    error: float
    seconds: float


def split_table(frame: pd.DataFrame, task: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    strata = frame["target"] if task == "classification" else None
    train, test = train_test_split(frame, test_size=0.25, random_state=seed, stratify=strata)
    return train, test


def compute_error(task: str, truth: "pd.Series[float]", predicted: object) -> float:
    if task == "classification":
        return float(100 * np.mean(truth.to_numpy() != np.asarray(predicted)))
    return float(np.sqrt(np.mean((truth.to_numpy() - np.asarray(predicted)) ** 2)))


def run_search(train: pd.DataFrame, test: pd.DataFrame, task: str, seed: int) -> Choice:
    settings = {"learning_rate_init": 0.01, "max_iter": 500, "random_state": seed}
    if task == "classification":
        network, size = MLPClassifier(alpha=0.1, **settings), "network__hidden_layer_sizes"
        folds, scoring = StratifiedKFold(5, shuffle=True, random_state=seed), "accuracy"
    else:
        network = TransformedTargetRegressor(
            MLPRegressor(alpha=0.01, **settings), transformer=StandardScaler()
        )
        size = "network__regressor__hidden_layer_sizes"
        folds, scoring = KFold(5, shuffle=True, random_state=seed), "neg_mean_squared_error"
    pipeline = Pipeline([("scale", StandardScaler()), ("network", network)])
    grid = GridSearchCV(
        pipeline, {size: [2**power for power in range(8)]}, cv=folds, scoring=scoring, n_jobs=2
    )
    inputs, targets = train.iloc[:, :-1].to_numpy(), np.asarray(train["target"].tolist())
    start = time.perf_counter()
    grid.fit(inputs, targets)
    seconds = time.perf_counter() - start
    predicted = grid.predict(test.iloc[:, :-1].to_numpy())
    return Choice(grid.best_params_[size], compute_error(task, test["target"], predicted), seconds)
