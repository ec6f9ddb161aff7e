"""The tabs below Compare's first screen."""

from collections.abc import Iterable
from functools import partial

import streamlit as st

from cf_core.errors import InputError
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import ERROR_FIGURES, LIST_FIGURES
from cf_core.figures.comparison import dot_plot
from cf_core.models.registry import Spec
from cf_core.reporting import reproduce
from cf_core.reporting.answers import answers
from cf_core.reporting.questions import Finding, affordable_questions, findings
from cf_core.reporting.report import html_report
from pages._ui import own_models, split_controls
from pages._ui.dataset import Trial
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.tables import table
from pages._ui.widgets import (
    busy,
    chart,
    choice,
    controlled,
    download,
    download_csv,
    explained,
    notes,
    open_tab,
    when_asked,
)

MAIN_METHODS = ("learned", "knn")
FORMATS = {
    "": ".4f",
    "Fallbacks": ",",
    "Seconds": ".2f",
    "Hit rate": ".0%",
    "Duds": ".2%",
    "Bestsellers": ".0%",
    "Coverage": ".1%",
}
# Lists by predicted rating predict every item for every user, which takes minutes past this.
MOST_FOR_PREDICTED_LISTS = 300_000


def lists_are_quick(session: Session, specs: Iterable[Spec]) -> bool:
    return not _list_by_prediction(specs) or len(session.ratings) <= MOST_FOR_PREDICTED_LISTS


def _list_by_prediction(specs: Iterable[Spec]) -> bool:
    return any(spec.method.role in ("classic", "published") for spec in specs)


def draw(session: Session, trial: Trial, comparison: Comparison) -> None:
    labels = {
        "evidence": "PairEvidence",
        "both": "Why not both?",
        "where": "Where it wins",
        "models": "All models",
        "setup": "Setup and report",
    }
    if session.ratings.implicit:
        del labels["both"]
    name, tab = open_tab(session, labels)
    with tab:
        if name == "evidence":
            _evidence(session, comparison)
        elif name == "both":
            _questions(session, comparison, "ingredients", "ranges")
        elif name == "where":
            _questions(session, comparison, "newcomers", "more-data")
            _breakdowns(comparison)
        elif name == "models":
            _models(session, trial)
        else:
            _setup(session, trial)


def _evidence(session: Session, comparison: Comparison) -> None:
    for question, text in answers(comparison):
        st.markdown(f"**{question}** {for_markdown(text)}")
    if not comparison.list_duel:
        st.caption("Lists are not judged: this method's would take minutes on so much data.")
    asked = ["mf", "latest"]
    if when_asked(
        session,
        "Test against matrix factorization, and on the latest",
        bool(affordable_questions(session.ratings, asked))
        and not _list_by_prediction(session.pair),
    ):
        with busy("Testing further"):
            found = dict(comparison.follow_ups(asked))
        for finding in found.values():
            st.markdown(f"**{finding.title}** {for_markdown(finding.sentence)}")


def _questions(session: Session, comparison: Comparison, *questions: str) -> None:
    label = "Train the models again (slow on this much data)"
    if not when_asked(session, label, bool(affordable_questions(session.ratings, questions))):
        return
    for column, question in zip(st.columns(2, border=True), questions, strict=True):
        with column, explained():
            with busy("Training again"):
                finding = comparison.ask(question)
            _finding(finding, question)


def _breakdowns(comparison: Comparison) -> None:
    with busy("Breaking the results down"):
        found = findings(comparison)
    shown = [name for name in ("activity", "popularity") if name in found]
    for column, name in zip(
        st.columns(2, border=True) if len(shown) > 1 else [st.container()], shown, strict=False
    ):
        with column:
            _finding(found[name], name)
    if "users" in found:
        st.markdown(for_markdown(found["users"].sentence))


def _finding(finding: Finding, name: str) -> None:
    st.subheader(finding.title, anchor=False)
    chart(finding.draw(), name, caption=True)
    download_csv("CSV", finding.table, f"{name}.csv")


def _lineup(
    session: Session, trial: Trial, methods: Iterable[str] = MAIN_METHODS
) -> tuple[Spec, ...]:
    """The chosen method, the sides of `methods`, and the additions that are valid."""
    specs = [
        *session.specs,
        *(session.spec(side, method) for method in methods for side in session.sides),
    ]
    added: list[str | Spec] = [*session.choices.add, *session.private.models.values()]
    for model in added:
        try:
            trial.experiment.check(Spec.of(model))
            if isinstance(model, Spec):  # Lists from outside are matched as they are scored.
                trial.experiment.result(model)
            specs.append(Spec.of(model))
        except InputError as error:
            st.error(for_markdown(f"{model}: {error.plain}"))
    return tuple(dict.fromkeys(specs))


def _models(session: Session, trial: Trial) -> None:
    sided = [
        f"{s}:{m}"
        for m in session.methods
        if m not in ("learned", "knn", "combined")
        for s in session.sides
    ]
    offered = dict.fromkeys(
        ["combined", "mf", *sided, f"{session.side}:knn,k=10", *session.choices.add]
    )
    hint = "Choose one, or type one such as item:knn,k=20"
    choice(
        st.multiselect,
        "Add models",
        "add",
        options=list(offered),
        accept_new_options=True,
        max_selections=12,
        placeholder=hint,
    )
    own_models.draw(session, trial.experiment)
    specs = _lineup(session, trial)
    with busy("Testing"):
        result = trial.compare(specs, lists_are_quick(session, specs), session.pair)
    chart(dot_plot(result), "lineup")
    for figures, meaning in (
        (
            (*ERROR_FIGURES, "seconds"),
            "RMSE and MAE are the typical error; lower is better. A fallback had no neighbor.",
        ),
        (
            LIST_FIGURES,
            "nDCG, precision and recall say how much a list finds of what the user went on to "
            "like, and the hit rate how many lists find any. Coverage is the share of the "
            "catalog that is listed for someone."
            + ("" if session.ratings.implicit else " Duds are listed titles that they rated low."),
        ),
    ):
        if figures[0] in result.table():
            shown = result.display_table(figures)
            table(shown.dropna(subset=shown.columns[1]), "Each model's figures", FORMATS)
            st.caption(meaning)
    notes(
        [
            note
            for note in result.notes
            if note not in trial.compare(session.pair, lists=False).notes
        ]
    )
    download_csv("Download the figures", result.display_table(), "comparison.csv")
    _judge_any_two(session, trial, specs)


def _judge_any_two(session: Session, trial: Trial, specs: tuple[Spec, ...]) -> None:
    """A sidebar's model goes by its bare name, so that it stays chosen when a setting changes."""
    st.subheader("Judge any two", anchor=False)
    named = {str(bare): spec for bare, spec in session.choices.settings.items() if spec in specs}
    by_name = {next((n for n in named if named[n] == spec), str(spec)): spec for spec in specs}
    labels = {name: spec.label for name, spec in by_name.items()}
    for column, (label, order) in zip(
        st.columns(2), {"Judge": -1, "Against": 1}.items(), strict=True
    ):
        with column:
            name, names = label.lower(), list(labels)[::order]
            chosen = getattr(session.choices, name)
            keep = partial(setattr, session.choices, name)
            controlled(
                st.selectbox,
                label,
                name,
                chosen if chosen in names else names[0],
                keep,
                options=names,
                format_func=labels.get,
            )
    first, second = (by_name[st.session_state[f"{name} widget"]] for name in ("judge", "against"))
    with explained(), busy("Testing"):
        duel = trial.compare((first, second), lists_are_quick(session, specs), (first, second))
        for question, text in answers(duel)[-2:]:
            st.markdown(f"**{question}** {for_markdown(text)}")
    if not st.toggle("Show where each wins"):
        return
    with explained():
        _breakdowns(
            trial.compare((first, second), lists_are_quick(session, specs), (first, second))
        )


def _setup(session: Session, trial: Trial) -> None:
    split_controls.draw(session)
    if trial.experiment.sampled or trial.experiment.all_users:
        choice(st.toggle, "Score every test user (slow)", "all_users")
    st.subheader("Report", anchor=False)
    st.markdown(
        "One HTML file whose first page is for a manager, with the details and the command that "
        "gives the same numbers after it. It opens offline, prints well, and names no user."
    )
    # A model from outside is judged against the best of the others, so only chosen ones take part.
    specs = _lineup(session, trial, () if session.private.models else MAIN_METHODS)
    between = None if session.private.models else session.pair
    lists = lists_are_quick(session, specs)

    def report() -> str:
        return html_report(trial.compare(specs, lists, between))

    download("Download the report", report, "cf-lab-report.html", mime="text/html", type="primary")
    with busy("Testing"):
        result = trial.compare(specs, False, between)
    st.subheader("The code", anchor=False)
    st.code(reproduce.comparison_code(result), wrap_lines=True)
    if command := reproduce.command(result):
        st.code(command, "bash", wrap_lines=True)
