"""Hierarchical and fuzzy clustering."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.cluster.hierarchy import optimal_leaf_ordering
from scipy.spatial.distance import pdist

from neurosize import _native
from neurosize._arguments import (
    Floats,
    RandomState,
    convert_floats,
    count_threads,
    derive_seed,
    encode_options,
)

Metric = str | Callable[[Floats, Floats], float]

_OWN_METRICS = (
    "euclidean mean-euclidean manhattan chebyshev gower cattell canberra bray-curtis sokal-sneath "
    "cosine pearson minkowski"
)
_METRICS = {name: name for name in _OWN_METRICS.split()} | {
    "cityblock": "manhattan",
    "braycurtis": "bray-curtis",
    "correlation": "pearson",
}
_PAPER_LINKAGES = ("single", "average", "centroid", "complete", "median", "ward")


def _build_distance_arguments(
    y: ArrayLike, metric: Metric, p: float
) -> tuple[ArrayLike, str, float]:
    """The data and its metric. One that only SciPy has becomes a condensed matrix."""
    if metric == "euclidean":
        # The native module converts it, if that is needed.
        return y, "euclidean", p
    data = convert_floats(y, "y", 1, 2)
    if data.ndim == 1:
        return data, "euclidean", p
    if isinstance(metric, str) and metric in _METRICS:
        return data, _METRICS[metric], p
    return pdist(data, metric), "euclidean", p


def _clamp_bytes(limit: float | None) -> int | None:
    return None if limit is None else int(min(max(limit, 0), 2**63))


def linkage(
    y: ArrayLike,
    method: str = "single",
    metric: Metric = "euclidean",
    optimal_ordering: bool = False,
    *,
    p: float = 2.0,
    unsquared: bool = False,
    memory_limit: float | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """Cluster rows, or a condensed distance matrix, as ``scipy.cluster.hierarchy.linkage`` does.

    ``p`` is the power of the Minkowski metric. ``unsquared`` runs centroid, median and Ward
    linkage on plain distances. ``memory_limit`` is the maximum size in bytes of a distance
    matrix, where one is needed; 8 GiB by default.

    Unlike SciPy, it runs centroid, median and Ward linkage on any metric, and gives the tree that
    SciPy gives for that metric's ``pdist``. Only Euclidean distances make those clusters' centres
    and variances.
    """
    data = _build_distance_arguments(y, metric, p)
    tree = _native.linkage(
        data, method, unsquared, _clamp_bytes(memory_limit), count_threads(n_jobs)
    )
    if optimal_ordering:
        return np.asarray(optimal_leaf_ordering(tree, _native.condensed(data)))
    return tree


class _BestLinkage(NamedTuple):
    method: str
    Z: Floats
    correlations: dict[str, float | None]
    """Each method's cophenetic correlation; None where it is undefined."""


class BestLinkage(_BestLinkage):
    """The tree that keeps the distances best. It unpacks as ``method, Z, correlations``."""

    standard_errors: Mapping[str, float] = MappingProxyType({})
    """Those of the correlations that were sampled; empty if all are exact."""


def best_linkage(
    y: ArrayLike,
    methods: Sequence[str] = _PAPER_LINKAGES,
    metric: Metric = "euclidean",
    *,
    p: float = 2.0,
    unsquared: bool = False,
    memory_limit: float | None = None,
    n_jobs: int | None = None,
) -> BestLinkage:
    """Build a tree with each of ``methods``, and keep the highest cophenetic correlation.

    The trees share their work, so this is faster than a loop over ``linkage``, whose other
    arguments it takes. The default methods are the six of Silvestre et al. (2008).

    Above 100,000 rows, if all the trees take only about n log n time, the correlations are
    estimated from a sample of the pairs, and the result has their ``standard_errors``.
    """
    names = [methods] if isinstance(methods, str) else list(methods)
    data = _build_distance_arguments(y, metric, p)
    method, tree, correlations, errors = _native.best_linkage(
        data, names, unsquared, _clamp_bytes(memory_limit), count_threads(n_jobs)
    )
    best = BestLinkage(method, tree, dict(correlations))
    best.standard_errors = dict(errors)
    return best


def cophenetic_correlation(
    Z: ArrayLike,
    y: ArrayLike,
    metric: Metric = "euclidean",
    *,
    p: float = 2.0,
    n_jobs: int | None = None,
) -> float | None:
    """How well the tree ``Z`` keeps the distances of ``y``: rows, or a condensed matrix.

    Memory is linear in the rows. The result is None where it is undefined, as for equal rows.
    """
    data = _build_distance_arguments(y, metric, p)
    return _native.cophenetic_correlation(convert_floats(Z, "Z", 2), data, count_threads(n_jobs))


class ClusterHistory(NamedTuple):
    """SAS PROC CLUSTER's statistics after each merge, with NaN where one is undefined."""

    clusters: NDArray[np.intp]
    height: Floats
    r2: Floats
    spr2: Floats
    pseudo_f: Floats
    pseudo_t2: Floats
    expected_r2: Floats
    ccc: Floats
    suggested: dict[str, int]
    """The number of clusters that each rule picks."""


def cluster_history(Z: ArrayLike, y: ArrayLike) -> ClusterHistory:
    """The statistics of the tree ``Z`` over ``y``: rows, or Euclidean condensed distances."""
    levels, suggested = _native.cluster_history(
        convert_floats(Z, "Z", 2), _build_distance_arguments(y, "euclidean", 2)
    )
    return ClusterHistory._make([levels[:, 0].astype(np.intp), *levels.T[1:], dict(suggested)])


class FuzzyPartition(NamedTuple):
    """The result of fuzzy c-means. Centres that coincide count once."""

    centres: Floats
    memberships: Floats
    """Rows by centres."""
    objective: float
    validity: float
    """Fukuyama and Sugeno's; lower is better."""
    iterations: int
    converged: bool


def fuzzy_cmeans(
    X: ArrayLike,
    n_clusters: int,
    m: float | None = None,
    *,
    tol: float = 1e-6,
    max_iter: int = 300,
    init: ArrayLike | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> FuzzyPartition:
    """Fuzzy c-means on the rows of ``X``, from the centres ``init`` or from spread-out rows.

    The fuzzifier ``m`` is above 1. By default it is 2 on up to four columns and 1 + 2/p on p
    columns beyond that, where 2 would draw the centres together.
    It stops when no centre moves by more than ``tol`` times the data's spread.
    """
    start = None if init is None else convert_floats(init, "init", 2)
    if n_clusters < 1 or (start is not None and len(start) != n_clusters):
        raise ValueError(f"n_clusters must be at least 1 and match init, but is {n_clusters}")
    settings = encode_options(
        fuzzifier=m, tolerance=tol, max_iterations=max_iter, seed=derive_seed(random_state)
    )
    rows = convert_floats(X, "X", 2)
    return FuzzyPartition(
        *_native.fuzzy_cmeans(rows, n_clusters, start, settings, count_threads(n_jobs))
    )
