"""Item- and user-based collaborative filtering that can explain every number."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use, so that reading a file does not wait for Numba or Plotly.
_HOMES = {
    "InputError": "errors",
    "progress": "parallel",
    "Ratings": "ratings",
    "read_ratings": "reading",
    "load": "datasets",
    "split": "splitting",
    "model": "models.spec",
    "KNN": "models.knn",
    "Learned": "models.learned",
    "compare": "evaluation.experiment",
    "Experiment": "evaluation.experiment",
    "tune": "evaluation.tuning",
    "Tuner": "evaluation.tuning",
    "breakdown": "evaluation.breakdowns",
    "heatmap": "exploring.likeness",
    "evidence": "exploring.likeness",
    "items_in_genre": "exploring.catalog",
    "html_report": "report",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from cf_core.datasets import load as load
    from cf_core.errors import InputError as InputError
    from cf_core.evaluation.breakdowns import breakdown as breakdown
    from cf_core.evaluation.experiment import Experiment as Experiment
    from cf_core.evaluation.experiment import compare as compare
    from cf_core.evaluation.tuning import Tuner as Tuner
    from cf_core.evaluation.tuning import tune as tune
    from cf_core.exploring.catalog import items_in_genre as items_in_genre
    from cf_core.exploring.likeness import evidence as evidence
    from cf_core.exploring.likeness import heatmap as heatmap
    from cf_core.models.knn import KNN as KNN
    from cf_core.models.learned import Learned as Learned
    from cf_core.models.spec import model as model
    from cf_core.parallel import progress as progress
    from cf_core.ratings import Ratings as Ratings
    from cf_core.reading import read_ratings as read_ratings
    from cf_core.report import html_report as html_report
    from cf_core.splitting import split as split


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cf_core' has no attribute {name!r}")
    return getattr(import_module(f"cf_core.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
