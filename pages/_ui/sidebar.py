"""The choices that every page obeys: data set, side, method and, folded away, settings."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import streamlit as st

from cf_core.data import SIDES, Side
from cf_core.data.splitting import is_dated
from cf_core.errors import InputError
from cf_core.models.registry import METHODS, SIDE_LABELS, Spec
from cf_core.models.settings import SETTINGS, WORDS, in_words, is_list_setting
from cf_core.reading.datasets import DATA_SETS
from pages._ui import link
from pages._ui.dataset import UPLOAD, DataSet
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.widgets import busy, controlled, folded, menu

NEIGHBOR_COUNTS = [1, 2, 3, 5, 10, 20, 30, 40, 60, 100, 200]


TWO_MODELS = ("compare", "tour", "predictions", "try_it")  # The pages that show a pair
ACT_ON_SIMILARITY = ("similarity", "shrinkage", "min_overlap", "caution", "reg_user", "reg_item")


def draw(session: Session, page: str) -> None:
    sets, tag = session.data_sets(), session.upload and session.upload.tag
    if session.choices.data not in sets or session.choices.upload not in (None, tag):
        was_upload = session.choices.data == UPLOAD
        session.choose_data(
            session.choices.data if session.choices.data in sets else next(iter(sets))
        )
        st.session_state.lost = was_upload and "Your upload was removed or replaced in another tab."
    data = session.choices.data
    with st.sidebar:
        controlled(
            st.selectbox,
            "Data set",
            "data",
            data,
            session.choose_data,
            **menu(sets, filter_mode=None),
        )
    # The warning stays, or another set's verdict could pass for the lost one's.
    if lost := st.session_state.get("lost"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(
                f"{lost} What you see is **{for_markdown(sets[data])}**.",
                icon=":material/link_off:",
            )
            st.button("Got it", on_click=session.choose_data, args=(data,))
    session.data = _filtered(session)
    link.adopt_model(session)
    for name in ("judge", "against"):  # A brought model may have been removed, even in another tab.
        try:
            session.named(getattr(session.choices, name) or "mf")
        except InputError:
            setattr(session.choices, name, None)
    with st.sidebar:
        credit = DATA_SETS[data].credit if data in DATA_SETS else ""
        st.caption(f"{_size(session)}. {credit}")
        if session.ratings is not session.whole_data().ratings:
            st.button(
                "Use them all",
                on_click=_drop_minimums,
                args=(session,),
                type="tertiary",
                icon=":material/undo:",
            )
        if page == "data":
            return
        _side(session, page)
        _method(session, page)
        if page in TWO_MODELS:
            _against(session)
        if page not in TWO_MODELS or set(session.pair) & set(session.specs):
            _settings(session, page)


def in_use(session: Session, page: str) -> str:
    """Whatever in the sidebar changes a page's numbers. On a phone the sidebar is out of sight."""
    data = f"{session.data_sets()[session.choices.data]} · {_size(session)}"
    if page == "data":
        return data
    specs = session.specs
    if page in TWO_MODELS and list(session.pair) != specs:
        return f"{data} · {' against '.join(spec.label for spec in session.pair)}"
    if specs[0].settings != specs[-1].settings:
        return f"{data} · {specs[0].method.label} with each side's own settings"
    return f"{data} · {specs[0].method_label}"


def _size(session: Session) -> str:
    everything, choices = session.whole_data().ratings, session.choices
    size = f"{len(everything):,} {everything.noun}s"
    if session.ratings is everything:
        return size
    minimums: dict[Side, int] = {"user": choices.min_per_user, "item": choices.min_per_item}
    rules = " and ".join(
        f"{least:,} per {everything.words.of(side)}"
        for side, least in minimums.items()
        if least > 1
    )
    return f"{len(session.ratings):,} of {size}, with at least {rules}"


def _drop_minimums(session: Session) -> None:
    session.choices.min_per_user = session.choices.min_per_item = 1


def _side(session: Session, page: str) -> None:
    choices = session.choices
    if page in TWO_MODELS:
        acts = not choices.against or (not choices.judge and session.specs[0].side)
    else:
        acts = page != "how_it_works" or session.specs[0].side

    def turn(side: Side) -> None:
        choices.side = side
        choices.pair, choices.group = (
            [],
            None,
        )  # The ids of two items may also be those of two users.

    if acts:
        meaning = "Item-based goes by similar items, and user-based by similar people."
        options = menu(SIDE_LABELS, required=True, width="stretch", help=meaning)
        controlled(st.segmented_control, "Side", "side", session.side, turn, **options)


def _method(session: Session, page: str) -> None:
    """Where two models are shown, the first can also be one that has no neighbors."""
    choices, labels = session.choices, {name: METHODS[name].label for name in session.methods}
    judge = choices.judge if page in TWO_MODELS else None
    if page in TWO_MODELS:
        labels |= _labels(session, [*_without_neighbors(session), judge])

    def keep(name: str) -> None:
        if name in session.methods:
            session.method = name
        if page in TWO_MODELS:
            choices.judge = None if name in session.methods else name

    controlled(
        st.selectbox,
        "Method",
        "method",
        judge or session.method,
        keep,
        **menu(labels, filter_mode=None),
    )


def _against(session: Session) -> None:
    first, choices = session.pair[0], session.choices
    usual = session.usual_rival(first)
    sided = [f"{s}:{m}" for m in session.methods if METHODS[m].template.side for s in SIDES]
    names = [choices.against, "combined", *_without_neighbors(session), *sided]
    others = {
        n: label
        for n, label in _labels(session, names).items()
        if session.named(n) not in (first, usual)
    }
    labels = {"": "The other side" if usual.method is first.method else usual.label} | others

    def keep(name: str) -> None:
        choices.against = name or None

    current = choices.against if choices.against in labels else ""
    controlled(st.selectbox, "Against", "against", current, keep, **menu(labels, filter_mode=None))


def _without_neighbors(session: Session) -> list[str]:
    ratings = session.ratings
    simple = ["popular", "trending"] if is_dated(ratings) else ["popular"]
    simple += ["usual"] * session.choices.repeats
    return [*session.private.models, "mf", *simple, *(() if ratings.implicit else ("bias", "mean"))]


def _labels(session: Session, names: Iterable[str | None]) -> dict[str, str]:
    """Two options with one label would be mixed up, so the first of them stands for both."""
    labels: dict[str, str] = {}
    for name in filter(None, names):
        labels.setdefault(session.named(name).label, name)
    return {name: label for label, name in labels.items()}


def _filtered(session: Session) -> DataSet:
    least = session.choices.min_per_user, session.choices.min_per_item
    with busy("Loading the ratings"):
        data = session.whole_data()
        try:
            return data.with_at_least(*least) if max(least) > 1 else data
        except InputError as error:
            problem = f"{error} Until then, all ratings are used."
    st.warning(for_markdown(problem))
    return data


def _settings(session: Session, page: str) -> None:
    spec, other = session.specs[0], session.specs[-1]
    if page in ("similarity", "tune") and spec.side is None:  # They show the method under it.
        return
    panel = folded(session, "settings", "Settings", "tune")
    if spec.settings != other.settings:
        for side in session.sides:
            words = in_words(session.spec(side).settings) or "The defaults"
            st.caption(for_markdown(f"{SIDE_LABELS[side]}: {words}"))
    elif spec.settings:
        st.caption(for_markdown(in_words(spec.settings)))
    if spec.settings or other.settings:
        st.button(
            "Reset the settings",
            on_click=_reset,
            args=(session,),
            type="tertiary",
            icon=":material/undo:",
        )
    if not panel.open:
        return
    with panel:
        st.caption("A change applies to both sides.")
        with busy("Fitting the settings"):
            values = session.model().settings_
        for title, of_lists in {"Predicted ratings": False, "Lists": True}.items():
            names = [n for n in SETTINGS if n in values and is_list_setting(n) == of_lists]
            names = [name for name in names if _acts(session, page, name)]
            if names:
                st.markdown(f"**{title}**")
            for name in names:
                widget, value, options = _control(name, values[name])
                key, keep = f"{session.method} {name}", partial(session.change, name)
                controlled(
                    widget,
                    SETTINGS[name].label,
                    key,
                    value,
                    keep,
                    help=SETTINGS[name].meaning,
                    **options,
                )


def _acts(session: Session, page: str, name: str) -> bool:
    if page not in ("similarity", "how_it_works"):
        return True
    in_view = is_list_setting(name) == session.ratings.implicit
    return in_view and (page != "similarity" or name.removeprefix("list_") in ACT_ON_SIMILARITY)


def _control(name: str, value: Any) -> tuple[Any, Any, dict[str, Any]]:
    setting = SETTINGS[name]
    if isinstance(value, bool):
        return st.toggle, value, {}
    if "all" in setting.words:
        return (
            st.selectbox,
            value,
            {"options": [*sorted({*NEIGHBOR_COUNTS, value} - {"all"}), "all"]},
        )
    if setting.least is None:
        return st.selectbox, value, menu({word: WORDS[word] for word in setting.words})
    kind = int if setting.whole else float
    options = {
        "min_value": kind(setting.least),
        "max_value": kind(setting.most),
        "step": kind(0.1 if name in ("damping", "novelty", "trend", "half_life") else 1),
        "format": "%d" if setting.whole else "%g",
    }
    return st.number_input, kind(value), options


def _reset(session: Session) -> None:
    session.keep(*(Spec(spec.method, spec.side) for spec in session.specs))
