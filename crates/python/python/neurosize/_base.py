"""What both estimators share: their parameters, fitting, saving and loading."""

import json
from collections.abc import Sequence
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from neurosize import _frames, _native, _selection, _stream
from neurosize._arguments import (
    NUMERIC,
    RandomState,
    convert_floats,
    convert_sample_weight,
    count_threads,
    derive_seed,
    encode_options,
)
from neurosize._export import ExportMixin
from neurosize._notebook import NotebookView
from neurosize._prediction import PredictionMixin

Path = str | PathLike[str]


class _SizedMLP(PredictionMixin, ExportMixin, NotebookView):
    _task: str

    # Under metadata routing, the groups of the outer folds also define the inner ones.
    __metadata_request__fit: ClassVar = {"groups": True}
    # A router that passes groups to fit raises unless score declares whether it takes them too.
    __metadata_request__score: ClassVar = {"groups": True}

    def __init__(
        self,
        method: str = "verified",
        *,
        window: int | str | None = None,
        horizon: int | None = None,
        max_error: float | str | None = None,
        max_hidden: int = 256,
        max_bytes: int | None = None,
        mcu: str = "cortex-m4f",
        fixed: bool = False,
        layers: int | None = None,
        activation: str | None = None,
        trainer: str | None = None,
        all_inputs: bool = False,
        keep: Sequence[str] | None = None,
        cv: Any = None,
        scoring: str | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.window = window
        self.horizon = horizon
        self.max_error = max_error
        self.max_hidden = max_hidden
        self.max_bytes = max_bytes
        self.mcu = mcu
        self.fixed = fixed
        self.layers = layers
        self.activation = activation
        self.trainer = trainer
        self.all_inputs = all_inputs
        self.keep = keep
        self.cv = cv
        self.scoring = scoring
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = self._task == "regression"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "hidden_size_")

    def _convert_targets(self, y: Any, first_position: int) -> tuple[Any, ...]:
        """The targets for the native code. Unnamed ones are numbered from ``first_position``."""
        raise NotImplementedError

    def _convert_data(self, X: Any, y: Any) -> tuple[Any, tuple[Any, ...]]:
        """The inputs and the targets for the native code."""
        validate_data(self, X, y, skip_check_array=True)
        index = _frames.convert_time_index(X)
        inputs: Any = _frames.convert_frame(X, index)
        if _frames.is_temporal_array(X):
            inputs = _frames.convert_array(X, [""] * X.shape[1])
        elif inputs is None:
            inputs = convert_floats(
                check_array(X, ensure_min_samples=2, estimator=self, **NUMERIC), "X", 2
            )
        column_count = len(inputs) if isinstance(inputs, list) else inputs.shape[1]
        self.n_features_in_ = column_count - len(index)
        return inputs, self._convert_targets(y, column_count + 1)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose the hidden size, and fit a network of that size on all rows.

        Each row counts for its ``sample_weight``, in training and in every error. Rows with the
        same value in ``groups`` stay in one fold. If fitting fails, the estimator is as it was.
        """
        before = vars(self).copy()
        try:
            self._fit(X, y, sample_weight, groups)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        settings = self.get_params(deep=False)
        cv, n_jobs, keep = settings.pop("cv"), settings.pop("n_jobs"), settings.pop("keep")
        settings["trusted"] = [] if keep is None else np.ravel(keep).astype(str).tolist()
        settings["seed"] = derive_seed(settings.pop("random_state"))
        settings["measure"] = _selection.convert_scoring(settings.pop("scoring"))
        settings |= _selection.convert_max_error(settings.pop("max_error"))
        inputs, targets = self._convert_data(X, y)
        has_classes = self._task == "classification"
        if (cost := settings.pop("cost", None)) is not None:
            settings["costs"] = _selection.convert_costs(cost, self.classes_)
        weights = convert_sample_weight(sample_weight, len(targets[0]))
        if self.window is None and self.horizon is None:
            settings["folding"] = _selection.build_folding(cv, X, targets[0], groups, has_classes)
        elif cv is not None:
            raise ValueError(f"cv must be None with a window or a horizon, but is {cv!r}")
        else:
            _stream.check_target_columns(X, y)
            inputs = _stream.append_groups(inputs, groups, X)
            settings["folding"] = "auto" if groups is None else {"group": _stream.GROUP_COLUMN}
            targets, weights = _stream.exclude_missing_targets(targets, weights)
        model, sizing = _native.size(
            inputs, targets, weights, encode_options(**settings), count_threads(n_jobs)
        )
        self._set_model(model, sizing)

    def _set_model(self, model: _native.Model, sizing: _native.Sizing | None) -> None:
        summary = json.loads(model.summary())
        self._model, self._sizing, self._schema = model, sizing, summary["schema"]
        self.hidden_size_: int = summary["hidden"]
        self.layers_: tuple[int, ...] = tuple(summary["layers"])
        self.n_weights_: int = summary["weights"]
        self.features_: list[str] = [feature["name"] for feature in self._schema["features"]]

        # The columns given to fit, followed by any time index, or those a loaded model chose from.
        reading = self._schema.get("reading", {})
        self._columns: list[str] = self._schema["columns"]
        targets = self._schema["target"].get("names") or [self._schema["target"]["name"]]
        self._stream, self._target_columns = summary["stream"], targets
        self.history_: int = summary["history"] or 1
        if self._stream is not None:
            self._columns = _stream.list_layouts(self._stream, targets)[0]
            self.n_features_in_ = getattr(self, "n_features_in_", len(self._columns))
        elif sizing is not None:
            self._columns = self._columns[: -len(targets)]
        else:
            read = reading.get("columns") or self._columns
            offered = [name for name in self._columns if name in read and name not in targets]
            self._columns = offered if len(offered) == summary["offered"] else self.features_
            self.n_features_in_ = len(self._columns)
        self._takes_matrix = (
            all(feature["kind"] == "number" for feature in self._schema["features"])
            and len(self._columns) in (summary["offered"], len(self.features_))
            and len(self._columns) == self.n_features_in_
            and "missing" not in reading
        )
        units = {name: entry.get("unit") for name, entry in reading.get("columns", {}).items()}
        self._duration_features = [name for name in self.features_ if units.get(name) == "s"]
        if sizing is not None:
            self._set_evidence(**json.loads(sizing.summary()))

    def _set_evidence(self, sizing: dict[str, Any], new_rows: str | None) -> None:
        self.error_: float | None = sizing["error"]
        self.std_error_: float | None = sizing["std_error"]
        self.new_rows_: str | None = new_rows
        self.resampling_: dict[str, Any] | None = sizing["resampling"]
        self.hidden_range_: tuple[int, int] = tuple(sizing["hidden_range"])
        self.flash_bytes_: int = sizing["bytes"]
        self.recipe_: dict[str, Any] = sizing["recipe"]
        self.importance_: dict[str, float] = {i["column"]: i["share"] for i in sizing["importance"]}
        columns = self._columns[: self.n_features_in_]
        self.feature_importances_ = np.array([self.importance_.get(c, 0.0) for c in columns])
        if self._stream is not None:
            importances = [self.importance_[name] for name in self.features_]
            columns = list(getattr(self, "feature_names_in_", columns))
            self.feature_importances_ = _stream.sum_importance(self._stream, importances, columns)
        targets = sizing["target"].get("names", [])
        self.target_importance_: dict[str, dict[str, float]] = {
            target: {
                i["column"]: (i["by_target"] or [i["share"]])[index] for i in sizing["importance"]
            }
            for index, target in enumerate(targets)
        }
        self.estimates_: dict[str, int] = sizing["estimates"]
        self.candidates_: list[dict[str, Any]] = sizing["candidates"]
        self.verdict_: str | None = (sizing["verification"] or {}).get("verdict")
        self.reason_: str = sizing["reason"]
        self.notes_: list[str] = sizing["notes"]

    def _predict_labelled(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[Any, tuple[Any, Any], Any]:
        """The targets that a stream's predictions are for, those predictions, and the weights."""
        arguments = self._prepare_call(X, y, groups)
        predictions, rows = self._model.predict_labelled(*arguments)
        targets = np.asarray(_frames.to_numpy(y))
        weights = convert_sample_weight(sample_weight, len(targets))
        return targets[rows], predictions, None if weights is None else weights[rows]

    def save(self, path: Path) -> None:
        """Write the model in the file format of the ``neurosize`` command."""
        check_is_fitted(self)
        self._model.save(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a model that ``save`` or the ``neurosize`` command wrote. It has no evidence."""
        loaded = cls()
        loaded._set_model(_native.Model.load(path), None)
        if (task := loaded._schema["target"]["task"]) != cls._task:
            raise ValueError(f"the model is for {task}, not for {cls._task}")
        if loaded._stream is not None:
            loaded.set_params(**loaded._stream["mode"])
        names = loaded._columns
        if not all(name.startswith("column_") for name in names):
            loaded.feature_names_in_ = np.array(names, dtype=object)
        return loaded

    def report(self, path: Path, title: str | None = None) -> None:
        """Write the evidence for the size as one HTML page."""
        check_is_fitted(self)
        if self._sizing is None:
            raise ValueError("a model file holds no evidence; fit the estimator to get a report")
        self._sizing.report(path, title or type(self).__name__, repr(self))
