"""A comparison as one HTML file that opens offline. It holds binned figures only, and no ids."""

import platform
from datetime import date
from importlib.metadata import version
from importlib.resources import files

import pandas as pd
import plotly.graph_objects as go
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from cf_core import __version__
from cf_core.evaluation.breakdowns import findings, lists_sentence
from cf_core.evaluation.results import ERROR_FIGURES, LIST_FIGURES, Comparison
from cf_core.figures import comparison as charts
from cf_core.figures.data import distribution
from cf_core.figures.style import alt_text
from cf_core.models.settings import SETTINGS, as_text
from cf_core.models.spec import Spec
from cf_core.reporting import recipe
from cf_core.reporting.summary import health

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
        findings=[
            (found, _embedded(charts.finding(comparison, found), 335))
            for found in findings(comparison).values()
        ],
        lists_chart=ranked and _embedded(charts.error_against_lists(comparison), 680),
        lists_sentence=ranked and lists_sentence(comparison),
        distribution=_embedded(distribution(ratings), 680),
        health=health(ratings),
        settings={
            r.label: _settings(r.tuned or r.model, ratings.implicit) for r in comparison.results
        },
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
    shares = [name for name in ("Coverage", "Popularity") if name in table]
    return table.assign(**{name: table[name].map("{:.2%}".format) for name in shares})


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else value if isinstance(value, str) else ""


def _settings(models: str, implicit: bool) -> str:
    """Every setting, for each of the models (one for each fold) that tuning picked."""

    def describe(spec: Spec) -> str:
        values = spec.build().get_params()
        names = [name for name in SETTINGS if name in spec.valid_settings(implicit)]
        pairs = (
            f"{name}={'auto' if values[name] is None else as_text(values[name])}" for name in names
        )
        return ", ".join(pairs) or "none"

    return "; ".join(describe(Spec.parse(name)) for name in models.split("; "))
