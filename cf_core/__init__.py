"""Item- and user-based collaborative filtering that can explain every number."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use, so that reading a file does not wait for Numba or Plotly.
_HOMES = {
    "InputError": "errors",
    "progress": "parallel",
    "Ratings": "data.ratings",
    "read_ratings": "reading",
    "load": "reading.datasets",
    "split": "data.splitting",
    "model": "models.spec",
    "Model": "models.base",
    "Predictor": "models.parts",
    "ListMaker": "models.parts",
    "Estimates": "models.queries",
    "KNN": "models.knn",
    "Learned": "models.learned",
    "compare": "reporting.comparison",
    "Experiment": "reporting.comparison",
    "tune": "evaluation.tuning",
    "Tuner": "evaluation.tuning",
    "breakdown": "reporting.findings",
    "heatmap": "models.inspection",
    "evidence": "models.inspection",
    "items_in_genre": "data.genres",
    "html_report": "reporting.report",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from cf_core.data.genres import items_in_genre as items_in_genre
    from cf_core.data.ratings import Ratings as Ratings
    from cf_core.data.splitting import split as split
    from cf_core.errors import InputError as InputError
    from cf_core.evaluation.tuning import Tuner as Tuner
    from cf_core.evaluation.tuning import tune as tune
    from cf_core.models.base import Model as Model
    from cf_core.models.inspection import evidence as evidence
    from cf_core.models.inspection import heatmap as heatmap
    from cf_core.models.knn import KNN as KNN
    from cf_core.models.learned import Learned as Learned
    from cf_core.models.parts import ListMaker as ListMaker
    from cf_core.models.parts import Predictor as Predictor
    from cf_core.models.queries import Estimates as Estimates
    from cf_core.models.spec import model as model
    from cf_core.parallel import progress as progress
    from cf_core.reading import read_ratings as read_ratings
    from cf_core.reading.datasets import load as load
    from cf_core.reporting.comparison import Experiment as Experiment
    from cf_core.reporting.comparison import compare as compare
    from cf_core.reporting.findings import breakdown as breakdown
    from cf_core.reporting.report import html_report as html_report


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cf_core' has no attribute {name!r}")
    return getattr(import_module(f"cf_core.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
