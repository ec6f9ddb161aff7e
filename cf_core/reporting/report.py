"""A comparison as one HTML file that opens offline. It holds no user's id or ratings."""

import platform
from collections.abc import Iterable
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
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import ERROR_FIGURES, LIST_FIGURES, Result
from cf_core.figures import comparison as charts
from cf_core.figures.data import distribution
from cf_core.figures.style import alt_text
from cf_core.models.settings import in_words
from cf_core.reporting import answers, reproduce, slides
from cf_core.reporting.findings import findings, gaps
from cf_core.reporting.questions import FOLLOW_UPS, affordable_questions
from cf_core.reporting.summary import examples, guessed_roles, health, shape

LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn")


def html_report(comparison: Comparison, questions: Iterable[str] | None = None) -> str:
    """The report on a comparison.

    Args:
        comparison: From `compare`.
        questions: Those for `Comparison.ask`. None is as many as the data's size allows.

    Returns:
        The text of one HTML file.
    """
    experiment = comparison.experiment
    ratings = experiment.ratings
    asked = affordable_questions(ratings, FOLLOW_UPS) if questions is None else questions
    further = dict(comparison.follow_ups(asked))
    with_mf = "mf" in further
    in_words_alone = [
        (found.title, found.sentence)
        for name in ("mf", "latest")
        if (found := further.pop(name, None))
    ]
    shown = [
        slides.the_data(ratings),
        slides.what_goes_together(experiment.folds[0].train),
        slides.whether_it_works(comparison),
        slides.what_to_do(comparison, with_mf),
    ]
    looks = findings(comparison)
    main_chart = ""
    if comparison.judged:
        main_chart = _embedded(gaps(comparison, [answers.MF] if with_mf else []).draw(), 680)
    template = files("cf_core.reporting").joinpath("report.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    return environment.from_string(template).render(
        comparison=comparison,
        experiment=experiment,
        ratings=ratings,
        account=ratings.account,
        headline=answers.headline(comparison),
        slides=[(slide, slide.chart and _embedded(slide.chart, 680)) for slide in shown],
        answers=answers.answers(comparison) + in_words_alone,
        main_chart=main_chart,
        all_models=len(comparison.results) > 2 and _embedded(charts.dot_plot(comparison), 680),
        errors=comparison.display_table(ERROR_FIGURES).astype(object).map(_cell),
        lists=_with_shares(comparison.display_table(LIST_FIGURES)).astype(object).map(_cell),
        further=[(found, _embedded(found.draw(), 680)) for found in further.values()],
        findings=[(found, _embedded(found.draw(), 335)) for found in looks.values()],
        distribution=_embedded(distribution(ratings), 680),
        health=health(ratings),
        settings={result.label: _settings(result) for result in comparison.results},
        examples=examples(ratings, mask_users=True),
        shape=shape(ratings),
        guessed_roles=guessed_roles(ratings),
        versions={"CF Lab": __version__, "Python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        command=reproduce.command(comparison),
        today=date.today().isoformat(),
        plotly=Markup(get_plotlyjs()),
    )


def _embedded(chart: go.Figure, width: int) -> Markup:
    """A fixed width, since a chart is not drawn again for the printed page."""
    for trace in chart.select_traces(lambda trace: trace.customdata is not None):
        trace.update(customdata=None, text=None, hovertemplate=None, hoverinfo="skip")  # Users' ids
    chart.update_layout(template="plotly_white", width=width, font={"size": 11})
    body = chart.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False})
    return Markup('<div class="chart" role="img" aria-label="{}">{}</div>').format(
        alt_text(chart), Markup(body)
    )


def _with_shares(table: pd.DataFrame) -> pd.DataFrame:
    shares = [name for name in ("Hit rate", "Duds", "Bestsellers", "Coverage") if name in table]
    return table.assign(**{name: table[name].map("{:.2%}".format) for name in shares})


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if isnan(value) else f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else value if isinstance(value, str) else ""


def _settings(result: Result) -> str:
    """Every setting in use; with tuning, for each different choice among the folds."""
    texts = (
        in_words(setting for setting in settings.items() if setting[0] != "side")
        for settings in result.settings
    )
    return "; ".join(dict.fromkeys(texts)) or "none"
