"""The choices that every page obeys: data set, side, method and, folded away, settings."""

from functools import partial
from typing import Any

import streamlit as st

from cf_core.data import Side
from cf_core.errors import InputError
from cf_core.models.registry import METHODS, SIDE_LABELS, Spec
from cf_core.models.settings import SETTINGS, WORDS, in_words, is_list_setting
from cf_core.reading.datasets import DATA_SETS
from pages._ui import link
from pages._ui.dataset import UPLOAD, DataSet
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.widgets import busy, choice, controlled, menu

NEIGHBOR_COUNTS = [1, 2, 3, 5, 10, 20, 30, 40, 60, 100, 200]


def draw(session: Session) -> None:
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
        meaning = (
            "Item-based asks how you rated similar items. User-based asks how similar people "
            "rated this one."
        )
        controlled(
            st.segmented_control,
            "Side",
            "side",
            session.side,
            partial(_turn, session),
            **menu(SIDE_LABELS, required=True, width="stretch", help=meaning),
        )
        _method(session)
        _settings(session)


def in_use(session: Session) -> str:
    """Whatever in the sidebar changes a page's numbers. On a phone the sidebar is out of sight."""
    settings = dict.fromkeys(in_words(spec.settings) for spec in session.specs if spec.settings)
    changed = "".join(f" ({words})" for words in settings)
    if len({spec.settings for spec in session.specs}) > 1:
        changed = " with each side's own settings"
    if len(session.specs) == 1 and any(spec.settings for spec in session.pair):
        changed += f" · each side alone: {session.pair[0].method.label}, with changed settings"
    name = session.data_sets()[session.choices.data]
    return f"{name} · {_size(session)} · {session.specs[0].method.label}{changed}"


def _size(session: Session) -> str:
    everything, choices = session.whole_data().ratings, session.choices
    size = f"{len(everything):,} {everything.noun}s"
    if session.ratings is everything:
        return size
    minimums = {"user": choices.min_per_user, "item": choices.min_per_item}
    rules = " and ".join(f"{least:,} per {side}" for side, least in minimums.items() if least > 1)
    return f"{len(session.ratings):,} of {size}, with at least {rules}"


def _turn(session: Session, side: Side) -> None:
    session.choices.side = side
    session.choices.pair = []  # The ids of two items may also be those of two users.


def _drop_minimums(session: Session) -> None:
    session.choices.min_per_user = session.choices.min_per_item = 1


def _method(session: Session) -> None:
    rare = [name for name in session.methods if METHODS[name].role == "published"]
    shown = rare if st.session_state.get("more methods") else [session.choices.method]
    labels = {
        name: METHODS[name].label for name in session.methods if name not in rare or name in shown
    }
    choice(st.selectbox, "Method", "method", **menu(labels, filter_mode=None))
    if rare:
        st.checkbox(
            "More methods",
            key="more methods",
            help="Those that give a tutorial's numbers, and Surprise's.",
        )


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


def _settings(session: Session) -> None:
    spec, other = session.specs[0], session.specs[-1]
    state = st.session_state
    # The expander's own state ends with the page.
    folded = controlled(
        st.expander,
        "Settings",
        "settings",
        state.get("settings open", False),
        partial(state.__setitem__, "settings open"),
        icon=":material/tune:",
    )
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
    if not folded.open:
        return
    with folded:
        st.caption("A change applies to both sides.")
        with busy("Fitting the settings"):
            values = session.model().settings_
        for title, of_lists in {"Predicted ratings": False, "Lists": True}.items():
            names = [n for n in SETTINGS if n in values and is_list_setting(n) == of_lists]
            if names:
                st.markdown(f"**{title}**")
            for name in names:
                widget, value, options = _control(name, values[name])
                key, keep = f"{session.choices.method} {name}", partial(session.change, name)
                controlled(
                    widget,
                    SETTINGS[name].label,
                    key,
                    value,
                    keep,
                    help=SETTINGS[name].meaning,
                    **options,
                )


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
