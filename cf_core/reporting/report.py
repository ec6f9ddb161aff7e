"""A comparison as one HTML file that opens offline. It holds binned figures only, and no ids."""

import platform
from datetime import date
from importlib.metadata import version
from importlib.resources import files
from math import isnan

import pandas as pd
import plotly.graph_objects as go
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from cf_core import __version__
from cf_core.evaluation.results import Result
from cf_core.figures import comparison as charts
from cf_core.figures.data import distribution
from cf_core.figures.style import alt_text
from cf_core.models.settings import as_text
from cf_core.reporting import recipe
from cf_core.reporting.comparison import ERROR_FIGURES, LIST_FIGURES, Comparison
from cf_core.reporting.findings import findings, lists_sentence
from cf_core.reporting.summary import examples, guessed_roles, health, shape

LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn")


def html_report(comparison: Comparison) -> str:
    experiment = comparison.experiment
    ratings = experiment.ratings
    ranked = any(r.rmse is not None and r.ndcg is not None for r in comparison.results)
    template = files("cf_core.reporting").joinpath("report.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    return environment.from_string(template).render(
        comparison=comparison,
        experiment=experiment,
        ratings=ratings,
        account=ratings.account,
        main_chart=_embedded(charts.dot_plot(comparison), 680),
        errors=comparison.display_table(ERROR_FIGURES).astype(object).map(_cell),
        lists=_with_shares(comparison.display_table(LIST_FIGURES)).astype(object).map(_cell),
        findings=[(found, _embedded(found.draw(), 335)) for found in findings(comparison).values()],
        lists_chart=ranked and _embedded(charts.error_against_lists(comparison), 680),
        lists_sentence=ranked and lists_sentence(comparison),
        distribution=_embedded(distribution(ratings), 680),
        health=health(ratings),
        settings={result.label: _settings(result) for result in comparison.results},
        examples=examples(ratings, mask_users=True),
        shape=shape(ratings),
        guessed_roles=guessed_roles(ratings),
        versions={"CF Lab": __version__, "Python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        command=recipe.command(comparison),
        today=date.today().isoformat(),
        plotly=Markup(get_plotlyjs()),
    )


def _embedded(chart: go.Figure, width: int) -> Markup:
    """A fixed width, since a chart is not drawn again for the printed page."""
    chart.update_layout(template="plotly_white", width=width, font={"size": 11})
    body = chart.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False})
    return Markup('<div class="chart" role="img" aria-label="{}">{}</div>').format(
        alt_text(chart), Markup(body)
    )


def _with_shares(table: pd.DataFrame) -> pd.DataFrame:
    shares = [name for name in ("Duds", "Bestsellers", "Coverage") if name in table]
    return table.assign(**{name: table[name].map("{:.2%}".format) for name in shares})


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if isnan(value) else f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else value if isinstance(value, str) else ""


def _settings(result: Result) -> str:
    """Every setting in use; with tuning, for each different choice among the folds."""
    texts = (
        ", ".join(f"{name}={as_text(value)}" for name, value in settings.items() if name != "side")
        for settings in result.settings
    )
    return "; ".join(dict.fromkeys(texts)) or "none"
