"""The controls for how Compare and Tune split the ratings."""

from functools import partial

import streamlit as st

from cf_core.data.splitting import MOST_FOLDS
from cf_core.errors import InputError
from cf_core.evaluation.metrics import LONGEST_LIST
from cf_core.reading.sources import File
from pages._ui.choices import TEST_FILE
from pages._ui.dataset import Trial
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.upload import file_box
from pages._ui.widgets import busy, choice, menu


def trial_or_stop(session: Session) -> Trial:
    """Where the split cannot be made, the page says why and offers another."""
    try:
        with busy("Setting some aside for the test"):
            return session.trial()
    except InputError as error:
        st.info(for_markdown(f"{error.plain} The other pages still work."), icon=":material/info:")
        draw(session)
        st.stop()


def draw(session: Session) -> None:
    labels = {
        "auto": "What suits the data",
        "random": "A random fifth",
        "kfold": "Everything once, in folds",
        "time": "The latest fifth",
        "latest": "Each user's latest fifth",
        TEST_FILE: "My own test file",
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choice(st.selectbox, "Test on", "split", **menu(labels, width=280, filter_mode=None))
        if session.choices.split == "kfold":
            choice(st.number_input, "Folds", "folds", min_value=2, max_value=MOST_FOLDS, width=130)
        choice(
            st.number_input, "List length", "top", min_value=1, max_value=LONGEST_LIST, width=130
        )
        hint = "Another seed hides another part."
        choice(
            st.number_input, "Seed", "seed", min_value=0, max_value=2**32 - 1, width=150, help=hint
        )
    if session.choices.split != TEST_FILE:
        return
    if file := session.private.test_file:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(for_markdown(f"Testing on {file.name}."), width="content")
            st.button("Remove the test file", on_click=_remove, args=(session,))
    else:
        file_box("A test file, in the same form as the data", "test file", partial(_read, session))
        st.caption("Until there is a file, the usual split is used.")
    show_problem(session)


def show_problem(session: Session) -> None:
    """Once, with the last file that was brought."""
    if session.private.problem:
        st.error(for_markdown(session.private.problem))
        session.private.problem = ""


def _read(session: Session, file: File) -> None:
    try:
        session.test_ratings(file)
        session.private.test_file = file
    except InputError as error:
        session.private.problem = error.plain


def _remove(session: Session) -> None:
    session.private.test_file = session.private.data = None
    session.has_dropped = True
