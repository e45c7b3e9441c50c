"""Polygenic risk prediction that knows when it is unsure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mccprs.conformal.censoring import outcome_at
    from mccprs.conformal.classifier import MCCPClassifier
    from mccprs.scoring.model import load_model

__version__ = "0.2.0"
__all__ = ["MCCPClassifier", "load_model", "outcome_at"]

# Loaded on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "MCCPClassifier": "conformal.classifier",
    "load_model": "scoring.model",
    "outcome_at": "conformal.censoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mccprs' has no attribute {name!r}")
    return getattr(import_module(f"mccprs.{_HOMES[name]}"), name)
