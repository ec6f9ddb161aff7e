"""The heatmap, and the evidence behind one of its cells."""

from functools import partial

import streamlit as st

from cf_core.figures import similarity as figures
from cf_core.models import inspection
from cf_core.models.similarity import LIST_MEASURES, MEASURES
from cf_core.reporting.summary import no_overlap
from pages._analysis import code, evidence
from pages._analysis.catalog import most_rated_in
from pages._ui.choices import HEATMAP_ROWS, HEATMAP_SIZES
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.tables import bars, table
from pages._ui.widgets import busy, chart, choice, controlled, menu, picker, show_code


def draw(session: Session, center: str) -> None:
    ratings, choices, spec = session.ratings, session.choices, session.spec()
    with st.container(horizontal=True):
        ids = _rows(session, center)
        colors = {"similarity": "Similarity", "overlap": f"Shared {ratings.noun}s"}
        choice(st.selectbox, "Color by", "color", **menu(colors, width=170, filter_mode=None))
        others = {None: "Nothing"} | {
            n: MEASURES[n].label for n in (LIST_MEASURES if ratings.implicit else MEASURES)
        }
        hint = "A second heatmap of the same rows under a plain measure, with no shrinkage."
        choice(
            st.selectbox,
            "Compare with",
            "beside",
            **menu(others, placeholder="Nothing", help=hint, width=190, filter_mode=None),
        )
    if lonely := no_overlap(ratings):
        st.info(lonely)
    if len(ids) < 2:
        if not lonely:
            st.info(
                f"A heatmap needs at least two {session.side}s, and this choice has {len(ids)}."
            )
        return
    with busy("Comparing"):
        block = session.data.view(inspection.heatmap, session.model(spec), tuple(ids))
    pair = _pair(session, block)
    left, right = st.columns([5, 3] if choices.beside is None else 2, gap="medium")
    with left, st.container(key="cells", gap="xxsmall"):
        if choices.beside:
            st.subheader(for_markdown(spec.short_label), anchor=False)
        chart(figures.heatmap(block, choices.color == "overlap", pair), "heatmap")
        st.caption(
            f"Similar {ratings.words.of(session.side)}s stand together, and a stronger color "
            "means more. Tap a cell for its evidence."
        )
    if choices.beside:
        with right, st.container(key="cells beside", gap="xxsmall"), busy("Comparing"):
            st.subheader(MEASURES[choices.beside].label, anchor=False)
            same_rows = inspection.heatmap(session.model(spec), block.ids, False, choices.beside)
            chart(figures.heatmap(same_rows, False, pair), "beside")
    with (
        right if choices.beside is None else st.container(),
        st.container(border=True, key="why", gap="xsmall"),
    ):
        _evidence(session, pair)
    show_code(code.heatmap_code(ratings, str(spec), ids, pair))


def _rows(session: Session, center: str) -> list[str]:
    ratings, side, choices = session.ratings, session.side, session.choices
    genres = session.data.genres() if side == "item" else []
    kinds = {
        name: label.replace("genre", ratings.words.genre)
        for name, label in HEATMAP_ROWS.items()
        if name != "genre" or genres
    }
    choice(st.selectbox, "Show", "rows", **menu(kinds, width=210, filter_mode=None))
    if choices.rows == "few":
        return _chosen_few(session)
    genre = None
    if choices.rows == "genre":
        genre = choices.genre if choices.genre in genres else genres[0]
        keep = partial(setattr, choices, "genre")
        controlled(
            st.selectbox,
            ratings.words.genre.capitalize(),
            "genre",
            genre,
            keep,
            options=genres,
            width=170,
        )
    elif choices.rows == "near":
        picker(
            session,
            f"Around another {ratings.words.of(side)}",
            side,
            partial(session.choose, side),
            width=240,
        )
    choice(st.selectbox, "How many", "size", options=HEATMAP_SIZES, width=100, filter_mode=None)
    if choices.rows == "near":
        st.caption(for_markdown(f"Around {session.label(side, center)}"), width="content")
        return [
            center,
            *session.model(session.spec()).neighbors(center, choices.size - 1)["neighbor"],
        ]
    return most_rated_in(ratings, side, choices.size, genre)


def _chosen_few(session: Session) -> list[str]:
    ratings, side = session.ratings, session.side
    keep = partial(setattr, session.choices, f"few_{side}s")
    kept = [name for name in getattr(session.choices, f"few_{side}s") if name in ratings.ids(side)]
    few = list(dict.fromkeys(kept)) or most_rated_in(ratings, side, 4)
    picker(
        session, "Add", side, lambda name: keep(list(dict.fromkeys([*few, name]))[-100:]), width=240
    )
    labels = {name: session.label(side, name) for name in few}
    controlled(st.multiselect, "Chosen", "few", few, keep, **menu(labels, width=420))
    return few


def _pair(session: Session, block: inspection.Heatmap) -> tuple[str, str]:
    """That of the cell just tapped, the one chosen before, or else the closest."""
    if cell := session.tapped().get("cell"):
        row, column = (block.ids[int(place) % len(block.ids)] for place in cell)
        if row != column:
            session.choices.pair = [row, column]
    pair = [name for name in session.choices.pair if name in session.ratings.ids(session.side)]
    if len(pair) == 2:
        return pair[0], pair[1]
    assert block.closest_pair is not None
    return block.closest_pair


def _evidence(session: Session, pair: tuple[str, str]) -> None:
    ratings = session.ratings
    with busy("Gathering the evidence"):
        found = session.data.view(inspection.evidence, session.model(session.spec()), *pair)
    st.subheader(" and ".join(map(for_markdown, found.labels)), anchor=False)
    st.markdown(
        f"**Similarity {found.similarity:.3f}.** {evidence.overlap_sentence(found, ratings)}"
    )
    if found.parts:
        bars(evidence.parts(found), "The two parts of the similarity")
    if found.thin:
        st.warning(
            f"Thin evidence: so few shared {ratings.noun}s can agree by chance.",
            icon=":material/warning:",
        )
    if len(found.shared):
        if not ratings.implicit:
            chart(figures.shared_ratings(found), "shared ratings")
        with st.expander(f"The shared {ratings.noun}s, as a table"):
            table(
                evidence.shared_table(found, ratings.implicit),
                f"The shared {ratings.noun}s",
                height=260,
            )
    with st.expander("Under other measures"):
        table(
            found.measures.rename(columns=str.capitalize),
            "This pair under every measure",
            {"": ".3f"},
        )
        st.caption("These are the plain measures, without the method's own weighting or shrinkage.")
    with st.expander("Another pair"):
        picker(
            session,
            f"First {session.side}",
            session.side,
            lambda new: setattr(session.choices, "pair", [new, pair[1]]),
        )
        picker(
            session,
            f"Second {session.side}",
            session.side,
            lambda new: setattr(session.choices, "pair", [pair[0], new]),
        )
