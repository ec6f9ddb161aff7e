"""Which items, or users, are alike, and on what evidence?"""

from functools import partial

import streamlit as st

from cf_core.figures.map import including, similarity_map
from cf_core.text import shortened
from pages._ui import heatmap_panel, one_item, shell
from pages._ui.widgets import busy, explained, map_chart, open_tab, picker

session = shell.enter()
ratings, side, spec = session.ratings, session.side, session.spec()
model, noun = session.model(spec), ratings.words.of(side)
chosen = session.chosen(side, ratings.ids(side)[ratings.most_rated(side)[0]])

st.title(f"Which {noun}s are alike?", anchor=False)
if spec not in session.specs:
    st.caption(f"As under {spec.method.label}, which the combined method builds on.")
name, tab = open_tab(session, {"heatmap": "Heatmap", "neighbors": f"One {noun}", "map": "Map"})
with tab, explained():
    if name == "heatmap":
        heatmap_panel.draw(session, chosen)
    elif name == "neighbors":
        one_item.draw(session, chosen)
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
