"""What a notebook shows for a fitted estimator."""

from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator

from neurosize import _native


class NotebookView(BaseEstimator):
    """Puts the answer above scikit-learn's diagram, unless that is set to display text."""

    def _render_answer(self) -> str:
        # An estimator that is unfitted, or loaded from a model file, has no evidence to show.
        sizing: _native.Sizing | None = getattr(self, "_sizing", None)
        return "" if sizing is None else sizing.card()

    @property
    def _repr_html_(self) -> Callable[[], str]:
        diagram: Callable[[], str] = super()._repr_html_
        return lambda: self._render_answer() + diagram()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in bundle:
            bundle["text/html"] = self._render_answer() + bundle["text/html"]
        return bundle
