"""What is the arithmetic?"""

import streamlit as st

from cf_core.models.methods import METHODS
from pages._analysis.lesson import Lesson, empty_cells, example
from pages._analysis.waterfalls import prediction_waterfall
from pages._ui import shell
from pages._ui.widgets import chart, number_column, side_heading

STEPS = {
    "item": "Compare {item} with each other film that {user} rated.",
    "user": "Compare {user} with each other person who rated {item}.",
}
CHANGES = {
    "knn": (
        "3. Take off the biases",
        "Some people are generous and some films are simply good. *Nearest neighbors* starts from "
        "that estimate, and asks the neighbors only how far above or below it they were.",
    ),
    "learned": (
        "4. Learn the weights together",
        "Neighbors that resemble each other say the same thing twice. *Learned weights* solves for "
        "all the weights at once, so shared evidence counts once, and opposites can count against.",
    ),
}

lab = shell.enter()
state = st.session_state


def start_again() -> None:
    state.update({"matrix": example(), "matrix resets": state.get("matrix resets", 0) + 1})


st.title("How does it work?", anchor=False)
st.markdown(
    "Six people, six films, ratings from 1 to 5. Change any number, pick an empty cell, and follow "
    "it."
)

# The editor forgets its edits when the page is left, so it starts again from the last matrix.
editor = f"matrix editor {state.get('matrix resets', 0)}"
if editor not in state:
    state.matrix_start = state.get("matrix", example())
stars = st.column_config.NumberColumn(min_value=1, max_value=5, step=0.5, format="%g")
left, right = st.columns([3, 2], gap="medium")
matrix = state.matrix = left.data_editor(
    state.matrix_start,
    key=editor,
    column_config={
        **dict.fromkeys(state.matrix_start, stars),
        "_index": st.column_config.Column("", disabled=True),
    },
    placeholder="",
    alt="An editable matrix of ratings",
)
if not matrix.equals(example()):
    left.button("Start again", on_click=start_again, icon=":material/undo:", type="tertiary")
cells = empty_cells(matrix)
if not cells:
    st.info("Every cell is filled, so there is nothing to predict. Delete a rating.")
    st.stop()
with right:
    user, item = st.selectbox("Empty cell to predict", cells, format_func=" × ".join)
    lesson = Lesson(matrix, user, item)
    st.dataframe(
        lesson.predictions(lab.sides).style.format("{:.2f}"),
        alt="Each method's prediction for the cell",
    )

worked = {side: lesson.worked(side) for side in lab.sides}
st.header("1. Find who is alike", anchor=False)
st.markdown(
    "Cosine similarity multiplies the shared ratings, adds them up, and divides by each row's "
    "length (the root of its summed squares). It is 1 for equal rows."
)
for column, side in zip(st.columns(2, border=True), lab.sides, strict=True):
    column.subheader(side_heading(side), anchor=False)
    column.markdown(STEPS[side].format(user=user, item=item))
    column.dataframe(
        worked[side].vectors.rename_axis(None),
        placeholder="",
        row_height=28,
        alt="The rows compared",
    )
    for name, formula in worked[side].cosines.items():
        column.markdown(f"{name}: $\\displaystyle {formula}$")
    if not worked[side].cosines:
        column.info("Nothing shares a rating with it, so there are no neighbors.")

st.header("2. Average their ratings", anchor=False)
st.markdown(
    "The *textbook* prediction weights each neighbor's rating by its similarity. The 1 below the "
    "line pulls it toward 0 when there is little evidence."
)
for column, side in zip(st.columns(2, border=True), lab.sides, strict=True):
    column.subheader(side_heading(side), anchor=False)
    column.markdown(f"$\\displaystyle {worked[side].prediction}$")

for method, (title, text) in CHANGES.items():
    st.header(title, anchor=False)
    st.markdown(text)
    for column, side in zip(st.columns(2, border=True), lab.sides, strict=True):
        with column:
            st.subheader(side_heading(side), anchor=False)
            chart(prediction_waterfall(lesson.receipts[method, side]), f"{method} {side}")
            if method == "learned":
                names = {name: number_column(METHODS[name].label.split()[0]) for name in METHODS}
                st.caption("Each neighbor's weight under each method:")
                st.dataframe(
                    lesson.weights(side).rename_axis(None),
                    column_config=names,
                    row_height=28,
                    alt="Each neighbor's weights",
                )
