"""The controls for how Compare and Tune split the ratings."""

import streamlit as st

from cf_core.data.splitting import FOLDS, MOST_FOLDS, SEED, SPLITS
from cf_core.errors import InputError
from cf_core.reading.sources import File
from cf_core.text import for_markdown
from pages._ui.lab import TEST_FILE, Lab
from pages._ui.widgets import remembered

CHOICES = {
    **{name: text.capitalize() for name, text in SPLITS.items()},
    TEST_FILE: "My own test file",
}


def draw(lab: Lab) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        split = remembered(
            st.selectbox,
            "Test on",
            "split",
            "random",
            options=list(CHOICES),
            format_func=CHOICES.get,
            width=260,
            filter_mode=None,
        )
        if split == "kfold":
            remembered(
                st.number_input,
                "Folds",
                "folds",
                FOLDS,
                min_value=2,
                max_value=MOST_FOLDS,
                width=130,
            )
        remembered(
            st.number_input,
            "Seed",
            "seed",
            SEED,
            min_value=0,
            max_value=2**32 - 1,
            width=150,
            help="Another seed holds out other ratings.",
        )
    if split != TEST_FILE:
        return
    kept = lab.own("test file")
    st.file_uploader(
        "Test ratings, in the same form as the data", key="test file", on_change=_read, args=(lab,)
    )
    if "problem" in kept:
        st.error(for_markdown(kept["problem"]))
    if "file" in kept:
        st.caption(for_markdown(f"Testing on {kept['file'].name}."))
    else:
        st.caption("Until there is a file, a random fifth of the ratings is used.")


def _read(lab: Lab) -> None:
    kept, upload = lab.own("test file"), st.session_state["test file"]
    kept.pop("problem", None)
    try:
        if upload:
            lab.read_test(File(upload.name, upload.getvalue()))
    except InputError as error:
        kept["problem"] = error.plain
