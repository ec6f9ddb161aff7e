"""The heatmap, and the evidence behind one of its cells."""

from functools import partial
from typing import Any

import streamlit as st

from cf_core.figures import similarity as figures
from cf_core.figures.similarity import Cells
from cf_core.figures.style import BOTH_SIDES, model_color
from cf_core.models import inspection
from cf_core.models.inspection import Heatmap
from cf_core.models.similarity import LIST_MEASURES, MEASURES
from cf_core.reporting.summary import no_overlap
from pages._analysis import code, evidence, matrix
from pages._analysis.catalog import most_rated_in
from pages._ui import shell, why
from pages._ui.choices import HEATMAP_ROWS, HEATMAP_SIZES
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.tables import bars, table
from pages._ui.widgets import busy, chart, choice, controlled, menu, picker, show_code


def draw(session: Session, center: str) -> None:
    ratings, choices, model = session.ratings, session.choices, session.model(session.spec())
    with st.container(horizontal=True):
        ids = _rows(session, center)
        _colors(session)
    nouns = f"{ratings.words.of(session.side)}s"
    if lonely := no_overlap(ratings):
        st.info(lonely)
    if len(ids) < 2:
        st.info(f"A heatmap needs at least two {nouns}, and this choice has {len(ids)}.")
        return
    if (tap := session.tapped()).get("user"):
        shell.open_user(session, tap, tested=False)
    with busy("Comparing"):
        whole = session.data.view(inspection.heatmap, model, tuple(ids))
        block, cell = _opened(session, whole, tap.get("cell"))
        layers, partners = _layers(session, block)
    pair, titled = _pair(session, block, partners, cell), len(block.ids) <= figures.MOST_TITLES
    titled |= block is not whole
    left, right = st.columns([3, 2], gap="medium")
    with left, st.container(key="cells", gap="xxsmall"):
        if block is whole:
            st.caption(f"Similar {nouns} stand together. Tap a {'cell' if titled else 'group'}.")
        else:
            back = partial(setattr, choices, "group", None)
            st.button("All groups", on_click=back, icon=":material/arrow_back:", type="tertiary")
        marked = block.ids.index(pair[0]), partners.ids.index(pair[1])
        drawn = figures.heatmaps(block, layers, marked, titled, session.longest_label)
        for number, figure in enumerate(drawn):
            chart(figure, f"heatmap {number}")
    with right, st.container(border=True, key="why", gap="xsmall"):
        if partners is block:
            _evidence(session, pair)
        else:
            _one_cell(session, *(pair if session.side == "user" else pair[::-1]))
    assert block.closest_pair is not None
    shown = pair if partners is block else block.closest_pair
    show_code(code.heatmap_code(ratings, str(session.spec()), block.ids, shown))


def _colors(session: Session) -> None:
    ratings, choices = session.ratings, session.choices
    colors = {
        "similarity": "Similarity",
        "difference": "Difference of the two",
        "overlap": f"Shared {ratings.noun}s",
        "ratings": f"The {ratings.noun}s",
        "filled": "The gaps filled in",
    }
    if not choices.beside:
        del colors["difference"]
    choice(st.selectbox, "Color by", "color", **menu(colors, width=200, filter_mode=None))
    if choices.color in ("similarity", "difference"):
        others = {n: MEASURES[n].label for n in (LIST_MEASURES if ratings.implicit else MEASURES)}
        hint = "The same rows under a plain measure, with no shrinkage, on the same scale."
        options = {"placeholder": "Nothing", "help": hint, "width": 190, "filter_mode": None}
        choice(
            st.selectbox, "Compare with", "beside", **menu({None: "Nothing"} | others, **options)
        )


def _opened(session: Session, whole: Heatmap, cell: Any) -> tuple[Heatmap, Any]:
    """The open group, or else the whole; and the tapped cell, unless it opened that group."""
    if len(whole.ids) <= figures.MOST_TITLES:
        return whole, cell
    if cell and session.choices.group not in whole.ids:
        session.choices.group, cell = whole.ids[int(cell[0]) % len(whole.ids)], None
    for group in whole.groups:
        if session.choices.group in (ids := whole.ids[group.rows.start : group.rows.stop]):
            model = session.model(session.spec())
            return session.data.view(inspection.heatmap, model, tuple(ids), False), cell
    return whole, None


def _layers(session: Session, block: Heatmap) -> tuple[list[Cells], Heatmap]:
    """What to draw, and what stands in the columns."""
    choices, view, spec = session.choices, session.data.view, session.spec()
    ratings, model = session.ratings, session.model(spec)
    if choices.color == "overlap":
        return [figures.square(block, block.overlap, f"Shared {ratings.noun}s")], block
    if choices.color in ("ratings", "filled"):
        others = view(inspection.heatmap, session.model(session.both_sides[1]), matrix.COLUMNS)
        where = block.side, tuple(block.ids), tuple(others.ids)
        across = f"The {len(others.ids)} {ratings.words.of(others.side)}s with the most"
        if choices.color == "ratings":
            known = view(matrix.known, model, *where)
            return [Cells(known, ratings.noun.capitalize(), BOTH_SIDES, across)], others
        filled = {
            own: view(matrix.filled, session.model(own), *where) for own in session.both_sides
        }
        return [Cells(v, own.label, model_color(own), across) for own, v in filled.items()], others
    if not choices.beside:
        return [figures.square(block, block.similarity)], block
    plain = view(inspection.heatmap, model, tuple(block.ids), False, choices.beside).similarity
    layers = {spec.short_label: block.similarity, f"{MEASURES[choices.beside].label}, plain": plain}
    if choices.color == "difference":
        layers = {" − ".join(layers): block.similarity - plain}
    return [figures.square(block, values, name) for name, values in layers.items()], block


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
        genre = next(
            name for name in (choices.rows_genre, choices.genre, genres[0]) if name in genres
        )
        keep = partial(setattr, choices, "rows_genre")
        controlled(
            st.selectbox,
            ratings.words.genre.capitalize(),
            "rows_genre",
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
    few = list(dict.fromkeys(kept))
    picker(
        session, "Add", side, lambda name: keep(list(dict.fromkeys([*few, name]))[-100:]), width=240
    )
    labels = {name: session.label(side, name) for name in few}
    controlled(st.multiselect, "Chosen", "few", few, keep, **menu(labels, width=420))
    return few


def _pair(session: Session, block: Heatmap, partners: Heatmap, cell: Any) -> tuple[str, str]:
    """A row and a column in view: those just tapped, those chosen before, or else the closest."""
    if cell and cell[1] >= 0:
        tapped = [
            of.ids[int(at) % len(of.ids)] for of, at in zip((block, partners), cell, strict=True)
        ]
        if partners is not block or tapped[0] != tapped[1]:
            session.choices.pair = tapped
    match session.choices.pair:
        case [row, column] if row in block.ids and column in partners.ids:
            return row, column
    return (partners is block and block.closest_pair) or (block.ids[0], partners.ids[0])


def _one_cell(session: Session, user: str, item: str) -> None:
    names = session.label("user", user), session.label("item", item)
    st.subheader(for_markdown(" and ".join(names)), anchor=False)
    models = {spec: session.model(spec) for spec in session.both_sides}
    st.markdown(why.guesses(models, user, item, {}))
    why.picture(models, user, item, None)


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
