"""The choices that every page obeys: data set, side, method and, folded away, settings."""

from functools import partial
from typing import Any

import streamlit as st

from cf_core.errors import InputError
from cf_core.models.centers import CENTERS
from cf_core.models.methods import METHODS
from cf_core.models.settings import SETTINGS, is_list_setting
from cf_core.models.similarity import MEASURES
from cf_core.models.spec import SIDE_LABELS, Spec
from cf_core.reading.datasets import DATA_SETS
from pages._analysis.settings import HELP, in_words
from pages._ui import link
from pages._ui.lab import Lab
from pages._ui.markdown import for_markdown
from pages._ui.visit import Visit, visit
from pages._ui.widgets import busy, choice, controlled
from pages._ui.workspace import Workspace

NEIGHBOR_COUNTS = [1, 2, 3, 5, 10, 20, 30, 40, 60, 100, 200]


def draw() -> Lab:
    you = visit()
    link.adopt_data(you)
    sets = you.data_sets()
    if you.choices.data not in sets:
        you.choose_data(next(iter(sets)))
    data = you.choices.data
    with st.sidebar:
        offer: dict[str, Any] = {"options": list(sets), "format_func": sets.get}
        controlled(
            st.selectbox, "Data set", "data", data, you.choose_data, filter_mode=None, **offer
        )
        if data in DATA_SETS:
            st.caption(DATA_SETS[data].credit)
    lab = Lab(you, _workspace(you))
    link.adopt_model(lab)
    with st.sidebar:
        choice(
            st.segmented_control,
            "Side",
            "side",
            options=list(SIDE_LABELS),
            format_func=SIDE_LABELS.get,
            required=True,
            width="stretch",
            help="Item-based asks how you rated similar items. User-based asks how similar people "
            "rated this one.",
        )
        choice(
            st.selectbox,
            "Method",
            "method",
            options=lab.methods,
            format_func=lambda name: METHODS[name].label,
            filter_mode=None,
        )
        _settings(lab)
    return lab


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
    def keep_open() -> None:  # The expander's own state ends with the page.
        lab.choices.settings_open = st.session_state.settings

    spec, other = (lab.spec(side) for side in lab.sides)
    folded = st.expander(
        "Settings",
        lab.choices.settings_open,
        key="settings",
        icon=":material/tune:",
        on_change=keep_open,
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
        in_use = lab.model().settings_
        for title, of_lists in {"Predicted ratings": False, "Lists": True}.items():
            names = [n for n in SETTINGS if n in in_use and is_list_setting(n) == of_lists]
            if names:
                st.markdown(f"**{title}**")
            for name in names:
                widget, value, options = _control(name, in_use[name])
                key, keep = f"{lab.choices.method} {name}", partial(lab.change, name)
                controlled(
                    widget, SETTINGS[name].label, key, value, keep, help=HELP[name], **options
                )


def _control(name: str, value: Any) -> tuple[Any, Any, dict[str, Any]]:
    setting = SETTINGS[name]
    if name == "clip":
        return st.toggle, value, {}
    if "all" in setting.words:
        return (
            st.selectbox,
            value,
            {"options": [*sorted({*NEIGHBOR_COUNTS, value} - {"all"}), "all"]},
        )
    if setting.least is None:
        labels = CENTERS if name == "center" else {n: MEASURES[n].label for n in setting.words}
        return st.selectbox, value, {"options": list(labels), "format_func": labels.get}
    kind = int if setting.whole else float
    options = {
        "min_value": kind(setting.least),
        "max_value": kind(setting.most),
        "step": kind(0.1 if name in ("damping", "novelty") else 1),
        "format": "%d" if setting.whole else "%g",
    }
    return st.number_input, kind(value), options


def _reset(lab: Lab) -> None:
    lab.keep(*(Spec(METHODS[lab.choices.method], side) for side in lab.sides))
