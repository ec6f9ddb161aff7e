"""Which items, or users, are alike, and on what evidence?"""

from functools import partial

import streamlit as st

from pages._analysis import code
from pages._analysis.map import layout, place_on_map, similarity_map
from pages._ui import heatmap_panel, shell
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, chart, download_csv, explained, number_column, picker, show_code

lab = shell.enter()
ratings, side, spec = lab.ratings, lab.side, lab.spec()
with busy("Fitting"):
    model = lab.model()
most_rated = ratings.ids(side)[ratings.by(side).counts.argmax()]
chosen = lab.chosen(side, most_rated)

st.title(f"Which {side}s are alike?", anchor=False)
heatmap_tab, neighbors_tab, map_tab = st.tabs(
    ["Heatmap", "Nearest neighbors", "Map"], key="similarity tab", on_change="rerun"
)

if heatmap_tab.open:
    with heatmap_tab:
        heatmap_panel.draw(lab, most_rated)

if neighbors_tab.open:
    with neighbors_tab:
        picker(
            f"Neighbors of this {side}", ratings, side, chosen, partial(lab.choose, side), width=480
        )
        with busy("Finding neighbors"):
            neighbors = lab.workspace.view(model.neighbors, chosen, 15)
        if neighbors.empty:
            st.info(
                f"This {side} has no neighbors: no other {side} shares ratings with it and is "
                "similar."
            )
        else:
            st.markdown(for_markdown(f"The nearest is {neighbors['title'][0]}."))
            columns = {
                "title": st.column_config.TextColumn(side.capitalize()),
                "similarity": st.column_config.ProgressColumn(
                    "Similarity",
                    format="%.3f",
                    max_value=float(neighbors["similarity"].max()),
                    color="blue" if side == "item" else "orange",
                ),
                "overlap": number_column("Overlap", 0, help="The number of shared ratings."),
            }
            st.dataframe(
                neighbors[list(columns)],
                hide_index=True,
                column_config=columns,
                height="content",
                alt="The nearest neighbors",
            )
            download_csv("Download the neighbors", neighbors, "neighbors.csv")
        download_csv(f"Every {side}'s neighbors", model.all_neighbors, "all-neighbors.csv")
        show_code(code.model_code(ratings, str(spec), f"neighbors({chosen!r}, 15)"))

if map_tab.open:
    with map_tab, explained():
        picker("Find on the map", ratings, side, chosen, partial(lab.choose, side), width=480)
        with busy("Laying out the map"):
            base = lab.workspace.view(layout, model)
            points = place_on_map(model, base, chosen)
        st.caption(
            f"The {len(base):,} {side}s with the most ratings. Similar ones lie together; the "
            "directions mean nothing. Drag to zoom, double-click to go back."
        )
        if chosen not in set(points["id"]):
            st.info(f"That {side} is similar to none of these, so it has no place on the map.")
        chart(similarity_map(points, side, chosen), "map")
