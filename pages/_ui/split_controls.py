"""The controls for how Compare and Tune split the ratings."""

from functools import partial
from typing import Any

import streamlit as st

from cf_core.data.splitting import MOST_FOLDS
from cf_core.errors import InputError
from cf_core.reading.sources import File
from cf_core.reporting.comparison import TESTED_ON
from pages._ui.lab import TEST_FILE, Lab
from pages._ui.markdown import for_markdown
from pages._ui.upload import file_box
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
    private = lab.private
    if private.test_file:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(for_markdown(f"Testing on {private.test_file.name}."), width="content")
            st.button("Remove the test file", on_click=_remove, args=(lab,))
    else:
        file_box("A test file, in the same form as the data", "test file", partial(_read, lab))
        st.caption("Until there is a file, a random fifth is used.")
    if private.test_problem:
        st.error(for_markdown(private.test_problem))


def _read(lab: Lab, file: File) -> None:
    try:
        lab.test_ratings(file)
        lab.private.test_file, lab.private.test_problem = file, ""
    except InputError as error:
        lab.private.test_problem = error.plain


def _remove(lab: Lab) -> None:
    lab.private.test_file = lab.private.workspace = None
