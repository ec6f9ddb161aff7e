"""How it works, for data that has only choices: the arithmetic of one list score."""

import streamlit as st

from pages._analysis import lesson, receipts
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.tables import bars, table
from pages._ui.widgets import cell_to_follow, heading


def draw(session: Session) -> None:
    matrix, spec = lesson.example_choices(), session.specs[0]
    st.markdown(
        "An example of who chose what. Pick an empty cell, and follow it to its list score. The "
        "side, the method and its settings are the sidebar's."
    )
    left, right = st.columns([3, 2], gap="medium")
    with left:
        ticks = matrix.map({True: "✓", False: ""}.get).rename_axis(" ").reset_index()
        table(ticks, "Who chose what", sheet=True)
    with right:
        user, item = cell_to_follow(session, lesson.cells(matrix.where(matrix)))
        model = spec.build().fit(lesson.as_choices(matrix))
        receipt = model.explain(user, item)
        st.metric(
            heading(spec), f"{receipt.score:.3f}", delta_description="list score", border=True
        )

    target = user if spec.side == "user" else item
    st.header("1. Find who is alike", anchor=False)
    st.markdown(f"The more choices two have in common, the more alike. Nearest to {target}:")
    columns = {"title": "Name", "similarity": "Similarity", "overlap": "Shared choices"}
    with st.container(width=620):
        nearest = model.neighbors(target)[list(columns)].rename(columns=columns)
        table(nearest, "The nearest neighbors", {"Similarity": ".3f"})

    st.header("2. Add up their votes", anchor=False)
    st.markdown(for_markdown(f"{receipt.score_sentence} A list has the highest scores first."))
    with st.container(width=620):
        steps = receipts.waterfall(receipt.score_terms, "List score", len(matrix), rated=False)
        bars(steps, "The steps to the list score")
