"""The parts of Compare's first screen that need only the two sides' predictions."""

from math import isnan

import streamlit as st

from cf_core.data.splitting import SEED
from cf_core.evaluation.experiment import Comparison
from cf_core.evaluation.metrics import RMSE
from cf_core.models.registry import SIDE_LABELS
from cf_core.reporting.summary import guessed_roles, no_overlap
from pages._analysis import people
from pages._ui.dataset import UPLOAD
from pages._ui.session import Session
from pages._ui.tables import table
from pages._ui.widgets import busy, heading

STAGES = (
    "Testing both sides",
    "Testing the lists",
    "Training matrix factorization",
    "Combining both sides",
)
ASKS = {"item": "Goes by similar items that you know.", "user": "Goes by people who are like you."}


def data_warnings(session: Session) -> None:
    ratings = session.ratings
    if lonely := no_overlap(ratings):
        st.warning(lonely)
    # An upload's roles were shown when it was reviewed.
    if session.choices.data != UPLOAD and (guess := guessed_roles(ratings)):
        st.markdown(guess)


def scores(session: Session, comparison: Comparison) -> None:
    metric, experiment = comparison.metric, comparison.experiment
    term = f"list quality ({metric.term})"
    meaning = "From 0 to 1: how high a list puts what the user went on to choose."
    if metric is RMSE:
        term = f"{session.ratings.unit} off (RMSE)"
        meaning = (
            "How far a guess typically lands from the true rating: RMSE = √mean((guess − rating)²)."
        )
    with st.container(horizontal=True, wrap=False):
        for side, result in zip(session.sides, comparison.pair, strict=True):
            score = result.on(metric).overall
            with st.container(border=True, gap="xxsmall", height="stretch"):
                shown = "None" if isnan(score) else f"{score:.3f}"
                st.metric(heading(result.spec), shown, delta_description=term, help=meaning)
                st.caption(f"{'Lower' if metric is RMSE else 'Higher'} is better. {ASKS[side]}")
    if len(session.specs) == 1:  # The chosen method has no side, and the two above are its parts.
        with busy("Combining both sides"):
            score = experiment.result(session.combined, lists=metric is not RMSE).on(metric).overall
        with st.container(border=True, gap="xxsmall"):
            st.metric(heading(session.combined), f"{score:.3f}", delta_description=term)
    seed = "" if experiment.seed == SEED else f" Seed {experiment.seed}."
    hidden = f"{experiment.hidden}, {len(experiment.actual):,} {session.ratings.noun}s"
    st.markdown(f"We hid {hidden}, and had both sides guess them. {experiment.repeats_note}{seed}")


def example(session: Session, comparison: Comparison) -> None:
    if not (found := people.example(comparison)):
        return
    name, hidden = found
    sides = {str(session.spec(side)): SIDE_LABELS[side] for side in session.sides}
    columns = {"title": f"For example, {name}", "rating": "Their rating", **sides}
    if session.ratings.implicit:
        hits = ", and ".join(
            f"{name.lower()} listed {hidden[m].count()}" for m, name in sides.items()
        )
        st.caption(f"A typical case. Of their {len(hidden):,} hidden ones, {hits}.")
        # Rows from all over the ranking, so that hits are shown about as often as they happened.
        hidden = hidden.iloc[sorted({len(hidden) * n // 6 for n in (1, 3, 5)})]
        hidden = hidden.assign(**{model: hidden[model].map(people.place) for model in sides})
        del columns["rating"]
    table(
        hidden[list(columns)].rename(columns=columns),
        "One user's hidden titles",
        {"Their rating": "g", "": ".1f"},
    )
