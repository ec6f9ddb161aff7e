"""The choices that every page obeys: data set, side, method and, folded away, settings."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from cf_core.errors import InputError
from cf_core.models.grid import CENTERS
from cf_core.models.measures import IMPLICIT_MEASURES, MEASURES
from cf_core.models.settings import LARGEST, SETTINGS
from cf_core.models.spec import DEFAULT_METHOD, IMPLICIT_METHODS, METHODS, SIDE_LABELS, Spec
from cf_core.reading.datasets import DATA_SETS
from cf_core.text import for_markdown
from pages._ui import link
from pages._ui.lab import Lab
from pages._ui.widgets import busy, controlled, remembered
from pages._ui.workspace import Workspace, data_sets, open_workspace

# What belongs to one data set, and must not carry over to the next.
OF_ONE_SET = ("user", "item", "pair", "min_per_user", "min_per_item", "lineup")
NEIGHBOR_COUNTS = [1, 2, 3, 5, 10, 20, 30, 40, 60, 100, 200]


def choose_data(key: str) -> None:
    for name in OF_ONE_SET:
        st.session_state.pop(name, None)
    st.session_state.data = key


def draw() -> Lab:
    link.adopt_data()
    state, sets = st.session_state, data_sets()
    if state.get("data") not in sets:
        state.data = next(iter(sets))
    with st.sidebar:
        controlled(
            st.selectbox,
            "Data set",
            "data",
            state.data,
            choose_data,
            options=list(sets),
            format_func=sets.get,
            filter_mode=None,
        )
        if state.data in DATA_SETS:
            st.caption(DATA_SETS[state.data].credit)
    lab = Lab(_workspace(), "item", DEFAULT_METHOD)
    link.adopt_model(lab)
    with st.sidebar:
        side = remembered(
            st.segmented_control,
            "Side",
            "side",
            "item",
            options=list(SIDE_LABELS),
            format_func=SIDE_LABELS.get,
            required=True,
            width="stretch",
            help="Item-based asks how you rated similar items. User-based asks how similar people "
            "rated this one.",
        )
        method = remembered(
            st.selectbox,
            "Method",
            "method",
            DEFAULT_METHOD,
            options=list(IMPLICIT_METHODS if lab.ratings.implicit else METHODS),
            format_func=lambda name: METHODS[name].label,
            filter_mode=None,
        )
        lab = replace(lab, side=side, method=method)
        _settings(lab)
    return lab


def _workspace() -> Workspace:
    state = st.session_state
    with busy("Loading the ratings"):
        workspace = open_workspace(state.data)
        try:
            return workspace.with_at_least(
                state.get("min_per_user", 1), state.get("min_per_item", 1)
            )
        except InputError as error:
            problem = f"{error} Until then, all ratings are used."
    st.warning(for_markdown(problem))
    return workspace


def _settings(lab: Lab) -> None:
    spec, other = (lab.spec(side) for side in lab.sides)
    changed = spec.settings or other.settings
    state = st.session_state
    folded = st.expander(
        "Settings",
        expanded=state.get("settings open", False),  # Its own state ends with the page.
        key="settings",
        icon=":material/tune:",
        on_change=lambda: state.update({"settings open": state["settings"]}),
    )
    if changed:
        for shown in [spec] if spec.settings == other.settings else [spec, other]:
            whose = f"{SIDE_LABELS[str(shown.side)]}: " * (spec.settings != other.settings)
            st.caption(for_markdown(whose + (shown.settings_in_words or "the defaults")))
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
        values = spec.build().get_params()
        for name in spec.valid_settings(lab.ratings.implicit):
            widget, value, options = _control(name, values[name], lab)
            keep = partial(_change, lab, name)
            controlled(
                widget,
                SETTINGS[name].label,
                f"{lab.method} {name}",
                value,
                keep,
                help=SETTINGS[name].help,
                **options,
            )


def _control(name: str, value: Any, lab: Lab) -> tuple[Any, Any, dict[str, Any]]:
    setting = SETTINGS[name]
    if name == "clip":
        return st.toggle, value, {}
    if name == "k":
        counts = sorted({*NEIGHBOR_COUNTS, value} - {"all", None})
        automatic: dict[str, Any] = (
            {"index": None, "placeholder": "Automatic"} if lab.method == "learned" else {}
        )
        return st.selectbox, value, {"options": [*counts, "all"], **automatic}
    if setting.least is None:
        measures = IMPLICIT_MEASURES if lab.ratings.implicit else MEASURES
        labels = CENTERS if name == "center" else {key: MEASURES[key].label for key in measures}
        value = value if value in labels else next(iter(labels))
        return st.selectbox, value, {"options": list(labels), "format_func": labels.get}
    kind = int if setting.whole else float
    limits = {
        "min_value": kind(setting.least),
        "max_value": kind(LARGEST),
        "step": kind(0.25 if name == "damping" else 1),
    }
    shown = {"value": None, "placeholder": "Automatic", "format": "%d" if setting.whole else "%g"}
    return st.number_input, None if value is None else kind(value), limits | shown


def _change(lab: Lab, name: str, value: Any) -> None:
    for spec in map(lab.spec, lab.sides):
        rest = replace(spec, settings=tuple(pair for pair in spec.settings if pair[0] != name))
        is_default = value is None or value == rest.build().get_params()[name]
        lab.keep(rest if is_default else rest.with_settings(**{name: value}))


def _reset(lab: Lab) -> None:
    for side in lab.sides:
        lab.keep(Spec(side, lab.method))
