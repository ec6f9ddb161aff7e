"""Item- or user-based: which is better on these ratings, by how much, and is that real?"""

from math import isnan

import streamlit as st

from cf_core.errors import InputError
from cf_core.figures.comparison import dot_plot
from cf_core.reporting.summary import guessed_roles, no_overlap
from cf_core.reporting.verdict import standing
from pages._ui import compare_details, shell, split_controls, upload
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, chart, notes, side_heading
from pages._ui.workspace import UPLOAD

lab = shell.enter()
ratings = lab.ratings
upload.read_draft(lab.visit)
pair = (str(lab.spec(lab.sides[0])), str(lab.spec(lab.sides[1])))

try:
    with busy("Testing both sides"):
        experiment = lab.experiment()
        duel = experiment.compare(pair, lists=False)
except InputError as error:
    st.info(for_markdown(f"{error} The other pages still work."), icon=":material/info:")
    split_controls.draw(lab)
    st.stop()

st.title(duel.verdict.headline, anchor=False)
if lonely := no_overlap(ratings):
    st.warning(lonely)
if ratings.account and (guess := guessed_roles(ratings)):
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(guess, width="content")
        if lab.choices.data == UPLOAD:
            st.button(
                "Swap",
                on_click=upload.change_options,
                args=(lab.visit, ratings.account.plan.swap, False),
                icon=":material/swap_horiz:",
            )

st.markdown(
    f"We hid {len(experiment.actual):,} {'choices' if ratings.implicit else 'ratings'} and had "
    "both "
    "sides guess them. **Item-based** goes by what you made of similar items, **user-based** by "
    "what "
    "similar people made of this one."
)
left, right = st.columns([2, 3], gap="medium")
with left:
    with st.container(horizontal=True):
        for side, result in zip(lab.sides, duel.pair, strict=True):
            score = result.on(duel.metric).overall
            st.metric(
                side_heading(side),
                "None" if isnan(score) else f"{score:.3f}",
                delta_description="list quality (nDCG@10)"
                if ratings.implicit
                else f"{ratings.unit} off (RMSE)",
                help="From 0 to 1: how high the top 10 puts what a user went on to choose."
                if ratings.implicit
                else "How far a guess typically lands from the true rating: RMSE = √mean((guess − "
                "rating)²). Lower is better.",
                border=True,
            )
    st.markdown(for_markdown(duel.verdict.detail))
    st.markdown(for_markdown(standing(duel.duel, ratings)))
    st.caption(f"Method: {lab.spec().method.label}. The chart has the others.")
with right, busy("Testing the other methods"):
    methods = dict.fromkeys([lab.choices.method, *lab.main_methods])
    overview = experiment.compare(
        [str(lab.spec(s, m)) for m in methods for s in lab.sides], lists=False, between=pair
    )
    chart(dot_plot(overview), "overview")
notes(overview.notes)

compare_details.draw(lab, overview)
