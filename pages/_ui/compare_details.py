"""The tabs below Compare's first screen."""

import streamlit as st

from cf_core.errors import InputError
from cf_core.figures import comparison as figures
from cf_core.models.spec import Spec
from cf_core.reporting import recipe
from cf_core.reporting.comparison import LIST_FIGURES, Comparison
from cf_core.reporting.findings import findings
from cf_core.reporting.report import html_report
from pages._ui import split_controls
from pages._ui.lab import Lab
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, chart, choice, download_csv, notes, number_column

COLUMNS = {
    "RMSE": number_column("RMSE", 4, help="The typical error; large misses count extra."),
    "MAE": number_column("MAE", 4, help="The average error."),
    "Fallbacks": st.column_config.NumberColumn(
        format="localized", help="Predictions made without neighbors."
    ),
    "Seconds": number_column("Seconds", 3, help="To fit and predict."),
    "nDCG@10": number_column(
        "nDCG@10", 4, help="From 0 to 1: how high the top 10 puts what the user went on to like."
    ),
    "Precision@10": number_column(
        "Precision@10", 3, help="The share of the top 10 that the user went on to like."
    ),
    "Recall@10": number_column(
        "Recall@10", 3, help="The share of what they liked that the top 10 found."
    ),
    "Coverage": st.column_config.NumberColumn(
        format="percent", help="The share of the catalog listed for someone."
    ),
    "Bestsellers": st.column_config.NumberColumn(
        format="percent", help="The share of the slots that go to the best-known titles."
    ),
    "Duds": st.column_config.NumberColumn(
        format="percent", help="The share of the slots whose item the user went on to rate low."
    ),
}
# Textbook lists predict every item for every user, which takes minutes past this many ratings.
MOST_FOR_TEXTBOOK_LISTS = 300_000


def draw(lab: Lab, overview: Comparison) -> None:
    labels = ["All figures", "Who wins where", "Lists", "Test setup", "Report and code"]
    table, where, lists, setup, report = st.tabs(labels, key="compare tab", on_change="rerun")
    if table.open:
        with table:
            _table(lab, overview)
    if where.open:
        with where:
            _who_wins_where(overview)
    if lists.open:
        with lists:
            _lists(lab, overview)
    if setup.open:
        with setup:
            split_controls.draw(lab)
            if overview.experiment.sampled or overview.experiment.all_users:
                choice(st.toggle, "Score every test user (slow)", "all_users")
            st.caption(f"Every model is tested on {overview.tested_on}.")
    if report.open:
        with report:
            _report(lab, overview)


def _lineup(lab: Lab, overview: Comparison, lists: bool) -> list[str]:
    """The overview's models and the visitor's additions that are valid."""
    slow = lists and len(lab.ratings) > MOST_FOR_TEXTBOOK_LISTS
    models = [
        r.model
        for r in overview.results
        if r.spec.method.name == lab.choices.method
        or not (slow and r.spec.method.name == "textbook")
    ]
    if len(models) < len(overview.results):
        st.caption(
            "Textbook is left out: its lists are slow on this much data. Add it under All figures."
        )
    for name in lab.choices.lineup:
        try:
            Spec.of(name).check(lab.ratings)
            models.append(str(Spec.of(name)))
        except InputError as error:
            st.error(for_markdown(f"{name}: {error}"))
    return list(dict.fromkeys(models))


def _table(lab: Lab, overview: Comparison) -> None:
    slot = st.container()
    offered = [
        f"{side}:{m}" for m in lab.methods if m not in lab.main_methods for side in lab.sides
    ]
    offered += [f"{lab.side}:knn,k={k}" for k in (10, 100)] + lab.choices.lineup
    choice(
        st.multiselect,
        "Add models",
        "lineup",
        options=list(dict.fromkeys(offered)),
        accept_new_options=True,
        max_selections=12,
        placeholder="Choose one, or type one such as item:knn,k=20",
    )
    with slot:
        with busy("Testing"):
            result = overview.experiment.compare(
                _lineup(lab, overview, False), lists=False, between=overview.between
            )
        shown = result.display_table()
        st.dataframe(
            shown,
            hide_index=True,
            column_config=COLUMNS,
            height="content",
            placeholder="",
            alt="Each model's figures",
        )
    if lab.choices.lineup:
        _judge_any_two(lab, result)
    download_csv("Download the table", shown, "comparison.csv")


def _judge_any_two(lab: Lab, result: Comparison) -> None:
    chart(figures.dot_plot(result), "lineup")
    labels = {r.model: r.label for r in result.results if r.has(result.metric)}
    models = list(labels)
    left, right = st.columns(2)
    with left:
        choice(st.selectbox, "Judge", "judge", options=models[::-1], format_func=labels.get)
    with right:
        choice(st.selectbox, "Against", "against", options=models, format_func=labels.get)
    chosen = str(lab.choices.judge), str(lab.choices.against)
    st.markdown(for_markdown(result.experiment.compare(chosen, lists=False).verdict.text))


def _who_wins_where(overview: Comparison) -> None:
    with busy("Breaking the errors down"):
        found = findings(overview)
    if not found:
        st.info("There are too few test ratings to break down.")
        return
    for index, (name, finding) in enumerate(found.items()):
        if index % 2 == 0:
            row = st.columns(2)
        with row[index % 2], st.container(border=True, height="stretch"):
            st.subheader(finding.title, anchor=False)
            chart(finding.draw(), name, caption=True)
            download_csv("CSV", finding.table, f"by-{name}.csv")


def _lists(lab: Lab, overview: Comparison) -> None:
    with busy("Making every test user's top 10"):
        result = overview.experiment.compare(_lineup(lab, overview, True), between=overview.between)
    st.markdown(for_markdown(result.list_verdict and result.list_verdict.text))
    table = result.display_table(LIST_FIGURES)
    if table.empty:
        return
    st.dataframe(
        table,
        hide_index=True,
        column_config=COLUMNS,
        height="content",
        alt="Each model's list quality",
    )
    notes([note for note in result.notes if note not in overview.notes])
    download_csv("Download the table", table, "lists.csv")


def _report(lab: Lab, overview: Comparison) -> None:
    models, experiment, between = (
        _lineup(lab, overview, True),
        overview.experiment,
        overview.between,
    )
    st.markdown(
        "One HTML file with the verdict, charts, settings and the command that gives the same "
        "numbers. It opens offline, prints well, and holds nobody's individual ratings."
    )
    st.download_button(
        "Download the report",
        lambda: html_report(experiment.compare(models, between=between)),
        "cf-lab-report.html",
        "text/html",
        on_click="ignore",
        type="primary",
        icon=":material/description:",
    )
    with busy("Testing"):
        result = experiment.compare(models, lists=False, between=between)
    st.subheader("Show the code", anchor=False)
    st.code(recipe.comparison_code(result), wrap_lines=True)
    st.code(recipe.command(result), "bash", wrap_lines=True)
