"""The tabs below Compare's first screen."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import batched

import streamlit as st

from cf_core.data import SIDES
from cf_core.errors import InputError
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import ERROR_FIGURES, LIST_FIGURES, RMSE
from cf_core.evaluation.studies import GROUPINGS
from cf_core.figures.comparison import dot_plot
from cf_core.models.registry import METHODS, Spec
from cf_core.reporting import reproduce
from cf_core.reporting.answers import MF
from cf_core.reporting.findings import Finding, breakdown, gaps
from cf_core.reporting.questions import MOST_FOR_FOLLOW_UPS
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
    download,
    download_csv,
    explained,
    folded,
    menu,
    notes,
    open_tab,
    stages,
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
    by_prediction = any(spec.method.role in ("classic", "published") for spec in specs)
    return not by_prediction or len(session.ratings) <= MOST_FOR_PREDICTED_LISTS


def with_rivals(session: Session) -> bool:
    """Whether `mf` and `combined` are trained too, and the other models again."""
    return len(session.ratings) <= MOST_FOR_FOLLOW_UPS or "rivals" in session.choices.asked


def _offer_rivals(session: Session, label: str) -> bool:
    return when_asked(session, "rivals", f"{label} (slow on this much data)", with_rivals(session))


def draw(session: Session, trial: Trial, comparison: Comparison) -> None:
    labels = {
        "evidence": "The gaps",
        "differences": "Disagreements",
        "where": "Who wins where",
        "models": "All models",
        "reach": "Reach",
        "both": "Why not both?",
        "setup": "Setup and report",
    }
    if comparison.metric is not RMSE:
        del labels["both"]
    if not comparison.list_duel:
        del labels["reach"]
    name, tab = open_tab(session, labels)
    with tab, explained():
        match name:
            case "evidence":
                _gaps(session, trial, comparison)
            case "differences":
                views = ["calibration", "disputes"] if comparison.metric is RMSE else []
                views += ["differences"] if comparison.list_duel else []
                _grid({view: partial(breakdown, comparison, view) for view in views})
            case "where":
                _where(session, comparison)
            case "models":
                _models(session, trial, comparison.notes)
            case "reach" if _offer_rivals(session, "Try each novelty"):
                with st.container(width=900):
                    _grid({name: lambda: _everything(session, trial).ask("reach")})
            case "both":
                _questions(session, comparison, "ingredients", "ranges")
            case "setup":
                _setup(session, trial)


def _grid(finders: Mapping[str, Callable[[], Finding]]) -> None:
    """Findings, two in a row. One that the data does not allow says why."""
    for row in batched(finders.items(), 2, strict=False):
        for column, (name, find) in zip(
            st.columns(min(len(finders), 2), gap="large"), row, strict=False
        ):
            with column, explained():
                with busy("Working it out"):
                    finding = find()
                st.subheader(for_markdown(finding.title), anchor=False)
                chart(finding.draw(), name, caption=True)


def _questions(session: Session, comparison: Comparison, *questions: str) -> None:
    if _offer_rivals(session, "Train the models again"):
        _grid({question: partial(comparison.ask, question) for question in questions})


def _gaps(session: Session, trial: Trial, comparison: Comparison) -> None:
    if not comparison.judged:
        raise InputError("There is too little data to tell the two apart.")
    columns = st.container(width=700 * len(comparison.judged)).columns(len(comparison.judged))
    slots = [column.empty() for column in columns]
    hint = "A bar across the line is too close to call. In the gray, a gap is too small to matter."
    for duel in comparison.judged:
        if duel.standing.hidden != comparison.experiment.hidden:
            hint += f" Against yardsticks, lists are tested on {duel.standing.hidden}."
    st.caption(hint)
    if not comparison.list_duel:
        st.caption("Lists are not judged: one of the two has none, or would take minutes for them.")
    further = _offer_rivals(session, "Add matrix factorization, and both sides combined")
    rivals = [MF, session.named("combined")] if further else []
    for stage in stages(trial, ("gaps", session.pair), len(rivals) + 1):
        with busy("Adding other models"):
            for slot, duel in zip(slots, comparison.judged, strict=True):
                found = gaps(comparison, [*comparison.yardsticks, *rivals[:stage]], [duel])
                with slot:
                    chart(found.draw(), f"gaps {duel.metric.key} {stage}")


def _where(session: Session, comparison: Comparison) -> None:
    if len(comparison.duels) > 1:
        kinds = {"ratings": "Predicted ratings", "lists": "Lists"}
        choice(st.segmented_control, "Judged on", "on", **menu(kinds, required=True))
    lists = len(comparison.duels) > 1 and session.choices.on == "lists"
    with busy("Breaking the results down"):
        found = {by: breakdown(comparison, by, lists) for by in GROUPINGS[:4]}
    for row in batched((by for by in found if len(found[by].table)), 2, strict=False):
        for column, by in zip(st.columns(2, gap="large"), row, strict=False):
            with column:
                chart(found[by].draw(), by)
    st.caption("Color marks a clear winner. The bars are widened to allow for so many groups.")
    _questions(session, comparison, "newcomers", "more-data")


def _everything(session: Session, trial: Trial) -> Comparison:
    specs = _lineup(session, trial)
    return trial.compare(specs, lists_are_quick(session, specs), session.pair)


def _lineup(
    session: Session, trial: Trial, methods: Iterable[str] = MAIN_METHODS
) -> tuple[Spec, ...]:
    """The two models, the sides of `methods` with further rivals, and any valid additions."""
    specs = [*session.pair, *(session.spec(s, method) for method in methods for s in session.sides)]
    specs += [session.named("combined"), MF] if methods and with_rivals(session) else []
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


def _models(session: Session, trial: Trial, said: list[str]) -> None:
    pictures = st.container()
    _offer_rivals(session, "Add matrix factorization, and both sides combined")
    sided = [f"{s}:{m}" for m in session.methods if METHODS[m].role != "main" for s in SIDES]
    labels = {name: Spec.of(name).label for name in sided}
    choice(
        st.multiselect,
        "Add models",
        "add",
        options=list(dict.fromkeys([*labels, *session.choices.add])),
        format_func=lambda name: labels.get(name, name),
        accept_new_options=True,
        max_selections=12,
        placeholder="Choose one, or type one such as item:knn,k=20",
    )
    own_models.draw(session, trial.experiment)
    with pictures:
        with busy("Testing every model"):
            result = _everything(session, trial)
        for column, duel in zip(st.columns(2, gap="large"), result.judged, strict=False):
            with column:
                chart(dot_plot(result, [duel.metric]), f"lineup {duel.metric.key}")
        st.caption(f"Tested on {result.experiment.hidden}. The line is the best one's.")
        if result.list_duel in result.judged:
            with st.container(width=760):
                _grid({"overlap": partial(breakdown, result, "overlap")})
        notes([note for note in result.notes if note not in said])
    if not (panel := folded(session, "figures", "Every figure", "table")).open:
        return
    with panel:
        for figures in ((*ERROR_FIGURES, "seconds"), LIST_FIGURES):
            if figures[0] in result.table():
                shown = result.display_table(figures)
                table(shown.dropna(subset=shown.columns[1]), "Each model's figures", FORMATS)
        st.caption(
            "RMSE and MAE are the typical error, and a fallback had no neighbor. nDCG, precision "
            "and recall say how much a list finds. Coverage is the share of the catalog that is "
            "listed for someone, and duds are listed though disliked."
        )
        download_csv("Download the figures", result.display_table(), "comparison.csv")


def _setup(session: Session, trial: Trial) -> None:
    split_controls.draw(session)
    if trial.experiment.sampled or trial.experiment.all_users:
        choice(st.toggle, "Score every test user (slow)", "all_users")
    st.subheader("Report", anchor=False)
    st.markdown(
        "One HTML file with the slides of the tour, then the details and the command that "
        "gives the same numbers. It opens offline, prints well, and names no user."
    )
    specs = _lineup(session, trial, ())
    between, lists = session.pair, lists_are_quick(session, specs)

    def report() -> str:
        return html_report(trial.compare(specs, lists, between))

    download("Download the report", report, "cf-lab-report.html", mime="text/html", type="primary")
    with busy("Testing"):
        result = trial.compare(specs, lists, between)
    st.subheader("The code", anchor=False)
    st.code(reproduce.comparison_code(result), wrap_lines=True)
    if command := reproduce.command(result):
        st.code(command, "bash", wrap_lines=True)
