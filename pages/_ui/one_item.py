"""What goes with one item, and who would want it most. User-based, who is like one user."""

from functools import partial

import streamlit as st

from cf_core.data.catalog import Rules
from cf_core.models.base import Model
from cf_core.reporting.questions import MOST_FOR_FOLLOW_UPS
from pages._analysis import code
from pages._ui import rules
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.tables import table
from pages._ui.widgets import busy, download_csv, picker, show_code, when_asked

SHOWN, DOWNLOADED = 15, 1000


def draw(session: Session, chosen: str) -> None:
    ratings, side, model = session.ratings, session.side, session.model(session.spec())
    noun = ratings.words.of(side)
    with st.container(horizontal=True):
        picker(session, f"Another {noun}", side, partial(session.choose, side), width=320)
        in_force = rules.draw(session) if side == "item" else Rules()
    st.header(for_markdown(session.label(side, chosen)), anchor=False)
    left, right = st.columns([3, 2], gap="large")
    with left:
        st.subheader("What goes with it" if side == "item" else "Who is like them", anchor=False)
        _neighbors(session, model, chosen, in_force)
    calls = [f"neighbors({chosen!r}, {SHOWN}{code.keywords(in_force._replace(repeats=False))})"]
    if side == "item":
        with right:
            st.subheader("Who would want it most", anchor=False)
            _audience(session, model, chosen, in_force.repeats)
        calls.append(f"audience({chosen!r}, {SHOWN}, {in_force.repeats})")
    show_code(code.model_code(ratings, str(session.spec()), *calls))


def _neighbors(session: Session, model: Model, chosen: str, in_force: Rules) -> None:
    noun, entries = session.ratings.words.of(session.side), f"{session.ratings.noun}s"
    with busy("Finding neighbors"):
        found = model.neighbors(chosen, SHOWN, **in_force._asdict())
    if found.empty:
        st.info(f"This {noun} has no neighbors: no other shares {entries} with it and is similar.")
    else:
        columns = {"title": noun.capitalize(), "similarity": "Similarity", "overlap": "Shared"}
        shown = found[list(columns)].rename(columns=columns)
        table(shown, "The nearest neighbors", {"Similarity": ".3f"})
    with st.container(horizontal=True):
        download_csv("Download these", found, "neighbors.csv")
        everything = partial(model.all_neighbors, **in_force._asdict())
        download_csv(f"Every {noun}'s neighbors", everything, "all-neighbors.csv")


def _audience(session: Session, model: Model, item: str, repeats: bool) -> None:
    ratings = session.ratings
    quick = len(ratings) <= MOST_FOR_FOLLOW_UPS and session.spec().method.role == "main"
    if not when_asked(session, "audience", "Find them (this may be slow)", quick):
        return
    with busy("Asking everyone"):
        found = session.data.view(model.audience, item, DOWNLOADED, repeats)
    columns = {
        "name": ratings.words.user.capitalize(),
        "score": "List score",
        "prediction": "Guess",
    }
    shown = found[:SHOWN][list(columns)].dropna(axis="columns", how="all").rename(columns=columns)
    table(shown, "Who would want it most", {"Guess": ".1f", "": ".3f"})
    download_csv(f"Download the first {len(found):,}", found, "audience.csv")
