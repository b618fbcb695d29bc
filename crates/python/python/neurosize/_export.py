"""Taking a fitted network elsewhere: to C, ONNX, scikit-learn or PyTorch."""

import copy
import json
import warnings
from os import PathLike
from typing import Any

from sklearn.utils.validation import check_is_fitted

from neurosize import _frames, _native
from neurosize._arguments import Floats, count_threads


class ExportMixin:
    """The exports of a fitted or loaded estimator."""

    n_jobs: int | None
    mcu: str
    features_: list[str]
    _model: _native.Model
    _sizing: _native.Sizing | None
    _columns: list[str]
    _takes_matrix: bool

    def _convert_new_rows(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Floats | _frames.Columns:
        raise NotImplementedError

    def _get_fitted_model(self) -> _native.Model:
        check_is_fitted(self)
        return self._model

    def export_rows(self, X: Any) -> Floats:
        """X as the C, ONNX and PyTorch exports take it.

        That is the columns that the network uses, in their own units, with a 0 or 1 for each
        category, days since 1970 for a date, and NaN for a missing value.
        """
        model = self._get_fitted_model()
        rows, notes = _native.export_rows(
            model, self._convert_new_rows(X), count_threads(self.n_jobs)
        )
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return rows

    def to_onnx(self, path: str | PathLike[str], *, check: Any = None) -> dict[str, Any]:
        """Write an ONNX file, and return what ``neurosize export --json`` prints.

        ``check`` is as for ``to_c``.
        """
        model = self._get_fitted_model()
        rows = None if check is None else self._convert_new_rows(check)
        return dict(json.loads(_native.to_onnx(model, path, rows)))

    def to_c(
        self,
        path: str | PathLike[str],
        *,
        fixed: bool = False,
        mcu: str | None = None,
        check: Any = None,
    ) -> dict[str, Any]:
        """Write a C header, and return what ``neurosize export --json`` prints.

        net.h defines ``net_predict``. With ``fixed`` it computes in integers. Its sizes are those
        on ``mcu``: "cortex-m4f", "cortex-m0plus" or "atmega328p"; by default the estimator's. It is
        compared with ``predict`` on probe rows, and on ``check``, which is a table like X. A header
        that misses its bound is not written, and raises ``ValueError``.
        """
        model = self._get_fitted_model()
        rows = None if check is None else self._convert_new_rows(check)
        mcu = self.mcu if mcu is None else mcu
        interface, header = json.loads(_native.to_c(model, path, fixed, mcu, rows))
        return {**interface, **header}

    def to_sklearn(self) -> Any:
        """A fitted ``Pipeline`` around scikit-learn's own MLP, which predicts as we do.

        Its settings are the nearest to ``recipe_``, so a clone can be trained from scratch. The
        clone keeps this model's columns and their encoding.
        """
        from neurosize import _sklearn

        parts = json.loads(_native.export_parts(self._get_fitted_model()))
        recipe, rows = parts["default_recipe"], 1
        if self._sizing is not None:
            sizing = json.loads(self._sizing.summary())["sizing"]
            recipe, rows = sizing["recipe"], sizing["rows"]
        # A copy, so that fitting this estimator again does not change the pipeline.
        reader = copy.copy(self)
        reader._sizing = None
        classes, is_flat = getattr(self, "classes_", None), getattr(self, "_is_flat", True)
        return _sklearn.build_pipeline(parts, reader.export_rows, recipe, rows, classes, is_flat)

    def to_torch(self) -> Any:
        """An ``nn.Module`` with our weights and preprocessing. It needs PyTorch.

        It takes a tensor of ``export_rows(X)``, or of X itself if that is all numbers, and gives
        what ``predict_proba`` or a regressor's ``predict`` does, with a column for each output.
        Its ``classify`` gives the index of the class that ``predict`` does.
        """
        from neurosize import _torch

        parts = json.loads(_native.export_parts(self._get_fitted_model()))
        kept = [self._columns.index(name) for name in self.features_]
        return _torch.SizedMLP(parts, len(self._columns), kept if self._takes_matrix else None)
