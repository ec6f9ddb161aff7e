"""Which items, or users, are alike, and on what evidence?"""

from functools import partial

import streamlit as st

from cf_core.figures.map import including, similarity_map
from cf_core.text import shortened
from pages._analysis import code
from pages._ui import heatmap_panel, shell
from pages._ui.markdown import for_markdown
from pages._ui.tables import table
from pages._ui.widgets import busy, download_csv, explained, map_chart, open_tab, picker, show_code

session = shell.enter()
ratings, side, spec = session.ratings, session.side, session.spec()
model, noun = session.model(spec), ratings.words.of(side)
chosen = session.chosen(side, ratings.ids(side)[ratings.most_rated(side)[0]])

st.title(f"Which {noun}s are alike?", anchor=False)
if spec not in session.specs:
    st.caption(f"As under {spec.method.label}, which the combined method builds on.")
name, tab = open_tab(
    session, {"heatmap": "Heatmap", "neighbors": "Nearest neighbors", "map": "Map"}
)
with tab, explained():
    if name == "heatmap":
        heatmap_panel.draw(session, chosen)
    elif name == "neighbors":
        picker(session, f"Another {noun}", side, partial(session.choose, side), width=420)
        st.subheader(f"Nearest to {for_markdown(session.label(side, chosen))}", anchor=False)
        with busy("Finding neighbors"):
            neighbors = session.data.view(model.neighbors, chosen, 15)
        if neighbors.empty:
            st.info(
                f"This {noun} has no neighbors: no other {noun} shares {ratings.noun}s with it and "
                "is similar."
            )
        else:
            columns = {
                "title": noun.capitalize(),
                "similarity": "Similarity",
                "overlap": f"Shared {ratings.noun}s",
            }
            with st.container(width=720):
                table(
                    neighbors[list(columns)].rename(columns=columns),
                    "The nearest neighbors",
                    {"Similarity": ".3f"},
                )
        with st.container(horizontal=True):
            download_csv("Download these", neighbors, "neighbors.csv")
            download_csv(f"Every {noun}'s neighbors", model.all_neighbors, "all-neighbors.csv")
        show_code(code.model_code(ratings, str(spec), f"neighbors({chosen!r}, 15)"))
    else:
        if (tapped := session.tapped().get(side)) in ratings.ids(side):
            session.choose(side, chosen := str(tapped))
        picker(session, "Find on the map", side, partial(session.choose, side), width=420)
        with busy("Laying out the map"):
            nearest = list(session.data.view(model.neighbors, chosen, 8)["neighbor"])
            found = including(model, [chosen, *nearest])
        st.caption(
            f"{len(found.points):,} {noun}s, with similar ones together, colored by the "
            "heatmap's groups. Tap one to see its nearest. Zoom in for more names, then drag."
        )
        if chosen not in found.points.index:
            st.info(f"That {noun} is similar to none of these, so it has no place on the map.")
        marks = {shortened([session.label(side, chosen)], 30)[0]: [chosen], "Its nearest": nearest}
        map_chart(similarity_map(found, marks, linked=True))
