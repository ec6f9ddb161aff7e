"""The heatmap, and the evidence behind one of its cells."""

from functools import partial

import streamlit as st

from cf_core.data.ratings import other_side
from cf_core.figures import similarity as figures
from cf_core.models import inspection
from cf_core.models.similarity import LIST_MEASURES, MEASURES
from cf_core.models.spec import Spec
from cf_core.reporting.summary import no_overlap
from cf_core.text import counted
from pages._analysis import code
from pages._analysis.catalog import most_rated_in
from pages._analysis.evidence import shared_ratings
from pages._ui.lab import Lab
from pages._ui.visit import visit
from pages._ui.widgets import busy, chart, choice, controlled, number_column, picker, show_code

NOTHING = "Nothing"


def draw(lab: Lab, most_rated: str) -> None:
    workspace, spec, model = lab.workspace, lab.spec(), lab.model()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ids = _rows(lab, most_rated)
        choice(
            st.segmented_control,
            "Color by",
            "color",
            options=["Similarity", "Overlap"],
            required=True,
            help="Overlap is the number of shared ratings.",
        )
        choice(
            st.selectbox,
            "Beside it",
            "beside",
            options=[None, *(LIST_MEASURES if lab.ratings.implicit else MEASURES)],
            format_func=lambda name: MEASURES[name].label if name else NOTHING,
            placeholder=NOTHING,
            help="A second heatmap of the same rows under a plain measure, with no shrinkage.",
            width=190,
        )
    color, beside = lab.choices.color, lab.choices.beside
    if len(ids) < 2:
        st.info(
            no_overlap(lab.ratings)
            or f"A heatmap needs at least two {lab.side}s, and this choice has {len(ids)}."
        )
        return
    if lonely := no_overlap(lab.ratings):
        st.info(lonely)
    with busy("Comparing"):
        block = workspace.view(inspection.heatmap, model, tuple(ids))
    pair = lab.choices.pair
    if not pair or not set(pair) <= set(block.ids):
        pair = block.closest_pair
    assert pair is not None

    st.caption(
        f"Stronger color means more {'alike' if color == 'Similarity' else 'shared ratings'}, and "
        f"similar {lab.side}s stand together. Click a cell for its evidence."
        + " Learned weights add up two cosines, so their similarity runs up to 2."
        * (lab.choices.method == "learned" and not lab.ratings.implicit)
    )
    left, right = st.columns([5, 3] if beside is None else 2, gap="medium")
    with left:
        if beside:
            st.subheader(spec.method_label, anchor=False)
        _clickable(block, color == "Overlap", pair, "heatmap")
    if beside:
        other = workspace.model(
            Spec.of(f"{lab.side}:knn").with_settings(similarity=beside, shrinkage=0)
        )
        with right, busy("Comparing"):
            st.subheader(MEASURES[beside].label, anchor=False)
            _clickable(inspection.heatmap(other, block.ids, cluster=False), False, pair, "beside")
    with right if beside is None else st.container(), st.container(border=True):
        _evidence(lab, block, pair)
    show_code(code.heatmap_code(lab.ratings, str(spec), ids, pair))


def _rows(lab: Lab, most_rated: str) -> list[str]:
    ratings, side, choices = lab.ratings, lab.side, lab.choices
    genres = lab.workspace.genres() if side == "item" else []
    kinds = ["Most rated", "A genre", "One and its neighbors", "A chosen few"]
    if not genres:
        kinds.remove("A genre")
    choice(st.selectbox, "Show", "heatmap_rows", options=kinds, width=200, filter_mode=None)
    show, center = choices.heatmap_rows, lab.chosen(side, most_rated)
    if show == "A chosen few":
        return _chosen_few(lab)
    if show == "A genre":
        choice(st.selectbox, "Genre", "genre", options=genres, width=170)
    elif show == "One and its neighbors":
        picker(side.capitalize(), ratings, side, center, partial(lab.choose, side), width=280)
    sizes = [15, 25, 50, 100]
    choice(st.selectbox, "How many", "heatmap_size", options=sizes, width=100, filter_mode=None)
    if show == "One and its neighbors":
        return [center, *lab.model().neighbors(center, choices.heatmap_size - 1)["neighbor"]]
    genre = choices.genre if show == "A genre" else None
    return most_rated_in(ratings, side, choices.heatmap_size, genre)


def _chosen_few(lab: Lab) -> list[str]:
    ratings, side, kept = lab.ratings, lab.side, lab.choices.few
    few = [n for n in kept.get(side, most_rated_in(ratings, side, 4)) if n in ratings.ids(side)]

    def add(name: str) -> None:
        kept[side] = list(dict.fromkeys([*few, name]))[-100:]

    picker("Add", ratings, side, None, add, width=260, placeholder="Type to search")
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


def _clickable(block: inspection.Heatmap, overlap: bool, pair: tuple[str, str], key: str) -> None:
    def keep() -> None:
        for point in st.session_state[f"{key} chart"].selection.points:
            visit().choices.pair = block.ids[int(point["y"])], block.ids[int(point["x"])]

    chart(figures.heatmap(block, overlap, pair), key, on_select=keep, selection_mode="points")


def _evidence(lab: Lab, block: inspection.Heatmap, pair: tuple[str, str]) -> None:
    labels = dict(zip(block.ids, block.labels, strict=True))

    def keep(place: int, new: str) -> None:
        visit().choices.pair = (new, pair[1]) if place == 0 else (pair[0], new)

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
        found = lab.workspace.view(inspection.evidence, lab.model(), *pair)
    st.markdown(
        f"**Similarity {found.similarity:.3f}.** {_overlap_sentence(found, lab.ratings.implicit)}"
    )
    if found.thin:
        st.warning(
            "Thin evidence: so few shared ratings can agree by chance.", icon=":material/warning:"
        )
    if len(found.shared) and not lab.ratings.implicit:
        chart(shared_ratings(found), "shared ratings")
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


def _overlap_sentence(found: inspection.Evidence, implicit: bool) -> str:
    verb, count = (
        "chose" if implicit else "rated",
        counted(len(found.shared), other_side(found.side)),
    )
    shared = f"{count} {verb} both" if found.side == "item" else f"Both {verb} the same {count}"
    return (
        f"{shared}. In all, the first has {found.counts[0]:,} and the second {found.counts[1]:,}."
    )
