"""The controls for how Compare and Tune split the ratings."""

from typing import Any

import streamlit as st

from cf_core.data.splitting import MOST_FOLDS
from cf_core.errors import InputError
from cf_core.reading.sources import File
from cf_core.reporting.comparison import TESTED_ON
from pages._ui.lab import TEST_FILE, Lab
from pages._ui.markdown import for_markdown
from pages._ui.widgets import choice

CHOICES = {name: text.capitalize() for name, text in TESTED_ON.items()}
CHOICES[TEST_FILE] = "My own test file"


def draw(lab: Lab) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        offer: dict[str, Any] = {"options": list(CHOICES), "format_func": CHOICES.get}
        choice(st.selectbox, "Test on", "split", width=260, filter_mode=None, **offer)
        if lab.choices.split == "kfold":
            choice(st.number_input, "Folds", "folds", min_value=2, max_value=MOST_FOLDS, width=130)
        choice(st.number_input, "List length", "top", min_value=1, max_value=1000, width=130)
        hint = "Another seed holds out other ratings."
        choice(
            st.number_input, "Seed", "seed", min_value=0, max_value=2**32 - 1, width=150, help=hint
        )
    if lab.choices.split != TEST_FILE:
        return
    st.file_uploader(
        "Test ratings, in the same form as the data", key="test file", on_change=_read, args=(lab,)
    )
    if lab.private.test_problem:
        st.error(for_markdown(lab.private.test_problem))
    if lab.private.test_file:
        st.caption(for_markdown(f"Testing on {lab.private.test_file.name}."))
    else:
        st.caption("Until there is a file, a random fifth of the ratings is used.")


def _read(lab: Lab) -> None:
    lab.private.test_problem = ""
    if upload := st.session_state["test file"]:
        try:
            lab.test_ratings(file := File(upload.name, upload.getvalue()))
            lab.private.test_file = file
        except InputError as error:
            lab.private.test_problem = error.plain
