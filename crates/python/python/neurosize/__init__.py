"""How many hidden neurons does this data need?"""

from neurosize._clustering import (
    BestLinkage,
    ClusterHistory,
    FuzzyPartition,
    best_linkage,
    cluster_history,
    cophenetic_correlation,
    fuzzy_cmeans,
    linkage,
)
from neurosize._estimators import SizedMLPClassifier, SizedMLPRegressor, estimate
from neurosize._prediction import DriftWarning

__all__ = [
    "BestLinkage",
    "ClusterHistory",
    "DriftWarning",
    "FuzzyPartition",
    "SizedMLPClassifier",
    "SizedMLPRegressor",
    "best_linkage",
    "cluster_history",
    "cophenetic_correlation",
    "estimate",
    "fuzzy_cmeans",
    "linkage",
]
