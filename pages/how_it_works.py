"""What is the arithmetic?"""

from functools import partial

import numpy as np
import streamlit as st

from pages._analysis import lesson, receipts
from pages._analysis.formulas import formula_in_words
from pages._ui import list_lesson, shell
from pages._ui.markdown import for_markdown
from pages._ui.tables import bars, table
from pages._ui.widgets import cell_to_follow, heading

session = shell.enter()
state, private, spec = st.session_state, session.private, session.specs[0]
is_own = lesson.fits_by_hand(session.ratings)
original = lesson.as_matrix(session.ratings) if is_own else lesson.example()
scale = session.ratings.scale if is_own else (1.0, 5.0)


def start_again() -> None:
    private.sheets = {}
    state["matrix resets"] = state.get("matrix resets", 0) + 1


st.title("How does it work?", anchor=False)
if session.ratings.implicit:
    list_lesson.draw(session)
    st.stop()
source = (
    "Your ratings."
    if is_own
    else f"An example. A sheet of your own shows here, up to {lesson.MOST_BY_HAND} a side."
)
st.markdown(
    f"{source} Change any number, pick a cell, and follow it. The side, the method and its "
    "settings are the sidebar's."
)

# The editor forgets its edits when the page is left, so it starts again from the last matrix.
editor = f"matrix {session.data.key} {state.get('matrix resets', 0)}"
edited = session.data.key
if editor not in state or editor not in private.sheets:
    private.sheets = {editor: private.sheets.get(edited, original)}
left, right = st.columns([5, 2], gap="medium")
numbers = st.column_config.NumberColumn(format="plain")
columns = {**dict.fromkeys(original, numbers), "_index": st.column_config.Column("", disabled=True)}
matrix = private.sheets[edited] = left.data_editor(
    private.sheets[editor],
    key=editor,
    column_config=columns,
    placeholder="",
    alt="An editable matrix of ratings",
).astype(float)
if not matrix.equals(original):
    left.button("Start again", on_click=start_again, icon=":material/undo:", type="tertiary")

with right:
    cell = cell_to_follow(session, lesson.cells(matrix))
    worked = lesson.Lesson(matrix, scale, spec, *cell)
    st.metric(
        heading(spec),
        f"{worked.receipt.prediction:.2f}",
        border=True,
        delta_description=spec.method.label,
    )
    if worked.ratings.scale != scale:
        st.caption(
            "A rating lies outside {:g} to {:g}, so the scale now runs from {:g} to {:g}.".format(
                *scale, *worked.ratings.scale
            )
        )
    if worked.average() is None:
        use_classic = partial(setattr, session.choices, "method", "classic")
        st.button(
            "Show the formulas that courses teach", on_click=use_classic, icon=":material/school:"
        )

comparing, averaging = formula_in_words(worked.model)
st.header("1. Find who is alike", anchor=False)
st.markdown(
    f"{for_markdown(worked.user if worked.side == 'user' else worked.item)} is compared with each "
    f"other {worked.side}. {comparing}"
)
headings = {"name": worked.side.capitalize(), "sum": "Similarity", "role": "As a neighbor"}
table(worked.neighbors()[list(headings)].rename(columns=headings), "Each similarity, worked out")

st.header("2. Weigh their ratings", anchor=False)
st.markdown(averaging)
if average := worked.average():
    st.code(average, None, wrap_lines=True)
with st.container(width=620):
    bars(
        receipts.waterfall(worked.receipt.terms, "Predicted rating", lesson.MOST_BY_HAND),
        "The steps to the prediction",
    )
st.caption(
    "Numbers are printed rounded and used in full, so a calculator may differ in the last digit."
)

with st.expander("The whole predicted matrix", icon=":material/grid_on:"):
    whole, guessed = worked.whole_matrix()
    shown = whole.mask(guessed, whole.round(2)).rename_axis(" ").reset_index()
    table(
        shown,
        "The matrix with every prediction",
        guessed=np.pad(guessed, ((0, 0), (1, 0))),
        sheet=True,
    )
    st.caption("Predictions are shaded, and rounded to two decimals.")
