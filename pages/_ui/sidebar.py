"""The choices that every page obeys: data set, side, method and, folded away, settings."""

from functools import partial
from typing import Any

import streamlit as st

from cf_core.data.ratings import Side
from cf_core.errors import InputError
from cf_core.models.methods import METHODS
from cf_core.models.settings import SETTINGS, is_list_setting
from cf_core.models.spec import SIDE_LABELS, Spec
from cf_core.reading.datasets import DATA_SETS
from pages._analysis.settings import HELP, WORDS, in_words
from pages._ui import link
from pages._ui.browsers import visit
from pages._ui.lab import Lab
from pages._ui.markdown import for_markdown
from pages._ui.visit import Visit
from pages._ui.widgets import busy, choice, controlled, menu
from pages._ui.workspace import Workspace

NEIGHBOR_COUNTS = [1, 2, 3, 5, 10, 20, 30, 40, 60, 100, 200]


def draw(page: str) -> Lab:
    you = visit()
    sets = you.data_sets()
    if you.choices.data not in sets:
        you.choose_data(next(iter(sets)))
    data = you.choices.data
    with st.sidebar:
        controlled(
            st.selectbox, "Data set", "data", data, you.choose_data, **menu(sets, filter_mode=None)
        )
    lab = Lab(you, _workspace(you), page)
    link.adopt_model(lab)
    with st.sidebar:
        credit = DATA_SETS[data].credit if data in DATA_SETS else ""
        st.caption(f"{_size(lab)}. {credit}")
        if lab.ratings is not you.workspace().ratings:
            st.button(
                "Use them all",
                on_click=_drop_minimums,
                args=(lab,),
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
            lab.side,
            partial(_turn, lab),
            **menu(SIDE_LABELS, required=True, width="stretch", help=meaning),
        )
        _method(lab)
        _settings(lab)
    return lab


def in_use(lab: Lab) -> str:
    """Whatever in the sidebar changes a page's numbers. On a phone the sidebar is out of sight."""
    settings = dict.fromkeys(in_words(spec) for spec in lab.specs if spec.settings)
    changed = "".join(f" ({words})" for words in settings)
    if len({spec.settings for spec in lab.specs}) > 1:
        changed = " with each side's own settings"
    if len(lab.specs) == 1 and any(spec.settings for spec in lab.pair):
        changed += f" · each side alone: {lab.pair[0].method.label}, with changed settings"
    name = lab.visit.data_sets()[lab.choices.data]
    return f"{name} · {_size(lab)} · {lab.specs[0].method.label}{changed}"


def _size(lab: Lab) -> str:
    everything, choices = lab.visit.workspace().ratings, lab.choices
    size = f"{len(everything):,} {everything.noun}s"
    if lab.ratings is everything:
        return size
    minimums = {"user": choices.min_per_user, "item": choices.min_per_item}
    rules = " and ".join(f"{least:,} per {side}" for side, least in minimums.items() if least > 1)
    return f"{len(lab.ratings):,} of {size}, with at least {rules}"


def _turn(lab: Lab, side: Side) -> None:
    lab.choices.side = side
    lab.choices.pair = []  # The ids of two items may also be those of two users.


def _drop_minimums(lab: Lab) -> None:
    lab.choices.min_per_user = lab.choices.min_per_item = 1


def _method(lab: Lab) -> None:
    rare = [name for name in lab.methods if METHODS[name].role == "published"]
    shown = rare if st.session_state.get("more methods") else [lab.choices.method]
    labels = {
        name: METHODS[name].label for name in lab.methods if name not in rare or name in shown
    }
    choice(st.selectbox, "Method", "method", **menu(labels, filter_mode=None))
    if rare:
        st.checkbox(
            "More methods",
            key="more methods",
            help="Those that give a tutorial's numbers, and Surprise's.",
        )


def _workspace(you: Visit) -> Workspace:
    with busy("Loading the ratings"):
        workspace = you.workspace()
        try:
            return workspace.with_at_least(you.choices.min_per_user, you.choices.min_per_item)
        except InputError as error:
            problem = f"{error} Until then, all ratings are used."
    st.warning(for_markdown(problem))
    return workspace


def _settings(lab: Lab) -> None:
    spec, other = lab.specs[0], lab.specs[-1]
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
        for side in lab.sides:
            st.caption(for_markdown(f"{SIDE_LABELS[side]}: {in_words(lab.spec(side))}"))
    elif spec.settings:
        st.caption(for_markdown(in_words(spec)))
    if spec.settings or other.settings:
        st.button(
            "Reset the settings",
            on_click=_reset,
            args=(lab,),
            type="tertiary",
            icon=":material/undo:",
        )
    if not folded.open:
        return
    with folded:
        st.caption("A change applies to both sides.")
        with busy("Fitting the settings"):
            values = lab.model().settings_
        for title, of_lists in {"Predicted ratings": False, "Lists": True}.items():
            names = [n for n in SETTINGS if n in values and is_list_setting(n) == of_lists]
            if names:
                st.markdown(f"**{title}**")
            for name in names:
                widget, value, options = _control(name, values[name])
                key, keep = f"{lab.choices.method} {name}", partial(lab.change, name)
                controlled(
                    widget, SETTINGS[name].label, key, value, keep, help=HELP[name], **options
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


def _reset(lab: Lab) -> None:
    lab.keep(*(Spec(spec.method, spec.side) for spec in lab.specs))
