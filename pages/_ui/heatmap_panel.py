"""The heatmap, and the evidence behind one of its cells."""

from functools import partial

import streamlit as st

from cf_core.figures import similarity as figures
from cf_core.models import inspection as likeness
from cf_core.models.measures import IMPLICIT_MEASURES, MEASURES
from cf_core.models.spec import Spec
from cf_core.reporting import recipe
from cf_core.reporting.summary import no_overlap
from cf_core.text import for_markdown
from pages._analysis.catalog import most_rated_in
from pages._ui.lab import Lab
from pages._ui.widgets import busy, chart, controlled, number_column, picker, remembered, show_code

NOTHING = "Nothing"


def draw(lab: Lab, most_rated: str) -> None:
    workspace, spec, model = lab.workspace, lab.spec(), lab.model()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ids = _rows(lab, most_rated)
        color = remembered(
            st.segmented_control,
            "Color by",
            "color",
            "Similarity",
            options=["Similarity", "Overlap"],
            required=True,
            help="Overlap is the number of shared ratings.",
        )
        measures = {
            n: MEASURES[n].label for n in (IMPLICIT_MEASURES if lab.ratings.implicit else MEASURES)
        }
        beside = remembered(
            st.selectbox,
            "Beside it",
            "beside",
            NOTHING,
            options=[NOTHING, *measures],
            format_func=lambda name: measures.get(name, name),
            help="A second heatmap of the same rows under a plain measure, with no shrinkage.",
            width=190,
        )
    if len(ids) < 2:
        st.info(
            no_overlap(lab.ratings)
            or f"A heatmap needs at least two {lab.side}s, and this choice has {len(ids)}."
        )
        return
    if lonely := no_overlap(lab.ratings):
        st.info(lonely)
    with busy("Comparing"):
        block = workspace.view((spec, "heatmap", *ids), partial(likeness.heatmap, model, ids))
    pair = st.session_state.get("pair")
    if not pair or not set(pair) <= set(block.ids):
        pair = block.closest_pair
    assert pair is not None

    st.caption(
        f"Stronger color means more {'alike' if color == 'Similarity' else 'shared ratings'}, and "
        f"similar {lab.side}s stand together. Click a cell for its evidence."
        + " Learned weights add up two cosines, so their similarity runs up to 2."
        * (lab.method == "learned" and not lab.ratings.implicit)
    )
    left, right = st.columns([5, 3] if beside == NOTHING else 2, gap="medium")
    with left:
        if beside != NOTHING:
            st.subheader(spec.method_label, anchor=False)
        _clickable(block, color == "Overlap", pair, "heatmap")
    if beside != NOTHING:
        other = workspace.model(Spec(lab.side, "knn").with_settings(similarity=beside, shrinkage=0))
        with right, busy("Comparing"):
            st.subheader(measures[beside], anchor=False)
            _clickable(likeness.heatmap(other, block.ids, cluster=False), False, pair, "beside")
    with right if beside == NOTHING else st.container(), st.container(border=True):
        _evidence(lab, block, pair)
    show_code(recipe.heatmap_code(lab.ratings, str(spec), ids, pair))


def _rows(lab: Lab, most_rated: str) -> list[str]:
    ratings, side = lab.ratings, lab.side
    known = lab.workspace.genres() if side == "item" else []
    choices = ["Most rated", *["A genre"] * bool(known), "One and its neighbors", "A chosen few"]
    show = remembered(
        st.selectbox, "Show", "rows", choices[0], options=choices, width=200, filter_mode=None
    )
    if show == "A chosen few":
        return _chosen_few(lab)
    genre = None
    if show == "A genre":
        genre = remembered(
            st.selectbox, "Genre", "heatmap genre", known[0], options=known, width=170
        )
    elif show == "One and its neighbors":
        center = picker(side.capitalize(), side, ratings, side, most_rated, width=280)
    size = remembered(
        st.selectbox, "How many", "size", 25, options=[15, 25, 50, 100], width=100, filter_mode=None
    )
    if show == "One and its neighbors":
        return [center, *lab.model().neighbors(center, size - 1)["neighbor"]]
    return most_rated_in(ratings, side, size, genre)


def _chosen_few(lab: Lab) -> list[str]:
    ratings, side, state = lab.ratings, lab.side, st.session_state
    kept = lab.own("chosen few")
    few = [
        name
        for name in kept.get(side, most_rated_in(ratings, side, 4))
        if name in ratings.ids(side)
    ]
    if (added := state.pop("add to heatmap", None)) in ratings.ids(side):
        few = list(dict.fromkeys([*few, added]))[-100:]
    kept[side] = few
    picker("Add", "add to heatmap", ratings, side, None, width=260, placeholder="Type to search")
    labels = {name: ratings.labels(side)[ratings.code(side, name)] for name in few}
    controlled(
        st.multiselect,
        "Chosen",
        "few",
        few,
        lambda new: kept.update({side: new}),
        options=few,
        format_func=labels.get,
        width=420,
    )
    return few


def _clickable(block: likeness.Heatmap, overlap: bool, pair: tuple[str, str], key: str) -> None:
    def keep() -> None:
        for point in st.session_state[f"{key} chart"].selection.points:
            st.session_state.pair = block.ids[int(point["y"])], block.ids[int(point["x"])]

    chart(figures.heatmap(block, overlap, pair), key, on_select=keep, selection_mode="points")


def _evidence(lab: Lab, block: likeness.Heatmap, pair: tuple[str, str]) -> None:
    labels = dict(zip(block.ids, block.labels, strict=True))

    def keep(place: int, new: str) -> None:
        st.session_state.pair = (new, pair[1]) if place == 0 else (pair[0], new)

    st.subheader("The evidence", anchor=False)
    for place, label in enumerate(("First", "Second")):
        controlled(
            st.selectbox,
            f"{label} {lab.side}",
            f"pair {place}",
            pair[place],
            partial(keep, place),
            options=block.ids,
            format_func=labels.get,
            label_visibility="collapsed",
        )
    with busy("Gathering the evidence"):
        found = lab.workspace.view(
            (lab.spec(), "evidence", pair), partial(likeness.evidence, lab.model(), *pair)
        )
    st.markdown(f"**Similarity {found.similarity:.3f}.** {for_markdown(found.sentence)}")
    if found.thin:
        st.warning(
            "Thin evidence: so few shared ratings can agree by chance.", icon=":material/warning:"
        )
    if len(found.shared) and not lab.ratings.implicit:
        chart(figures.shared_ratings(found, lab.side), "shared ratings")
    columns = {
        "measure": "Measure",
        "similarity": number_column("Similarity", 3, help="Before any shrinkage."),
    }
    st.dataframe(
        found.measures,
        hide_index=True,
        column_config=columns,
        row_height=28,
        height="content",
        alt="This pair under every measure",
    )
