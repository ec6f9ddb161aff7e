"""The URL holds the choices, so that a link shows a colleague the same screen."""

from collections.abc import Callable

import streamlit as st

from cf_core.data.splitting import FOLDS, MOST_FOLDS, SEED, SPLITS
from cf_core.errors import InputError, require_choice
from cf_core.models.spec import DEFAULT_METHOD, Spec
from cf_core.text import for_markdown
from pages._ui.lab import Lab
from pages._ui.workspace import UPLOAD, data_sets

# Each whole number that a link may hold: its default, lowest and highest value.
NUMBERS = {
    "folds": (FOLDS, 2, MOST_FOLDS),
    "seed": (SEED, 0, 2**32 - 1),
    "min_per_user": (1, 1, 10**6),
    "min_per_item": (1, 1, 10**6),
}


def adopt_data() -> None:
    """On a visitor's first run: the choices that are needed to open the data."""
    state = st.session_state
    if "link" in state:
        return
    state.link, state.link_problems = st.query_params.to_dict(), []

    def data(value: str) -> None:
        if value == UPLOAD:
            raise InputError("An upload is not part of a link. Upload the file on the Data page.")
        require_choice("data set", value, data_sets())
        state.data = value

    def split(value: str) -> None:
        require_choice("split", value, SPLITS)
        state.split = value

    _adopt("data", data)
    _adopt("split", split)
    for name, (_, lowest, highest) in NUMBERS.items():

        def number(
            value: str, name: str = name, lowest: int = lowest, highest: int = highest
        ) -> None:
            if not (value.isdecimal() and len(value) < 12 and lowest <= int(value) <= highest):
                raise InputError(f"It must be a whole number from {lowest} to {highest:,}.")
            state[name] = int(value)

        _adopt(name, number)


def adopt_model(lab: Lab) -> None:
    """Once the data is open: the choices that are checked against it."""
    state = st.session_state

    def model(value: str) -> None:
        spec = Spec.parse(value)
        if spec.side is None:
            raise InputError("A yardstick cannot be chosen as the method.")
        spec.build().check(lab.ratings)
        state.side, state.method = spec.side, spec.method
        for side in lab.sides:
            lab.keep(Spec(side, spec.method, spec.settings))

    def other(value: str) -> None:
        spec = Spec.parse(value)
        spec.build().check(lab.ratings)
        lab.keep(spec)

    def known(side: str) -> Callable[[str], None]:
        return lambda value: state.update(
            {side: lab.ratings.ids(side)[lab.ratings.code(side, value)]}
        )

    for name, use in {
        "model": model,
        "other": other,
        "user": known("user"),
        "item": known("item"),
    }.items():
        _adopt(name, use)
    state.link = {}


def show_problems() -> None:
    for problem in st.session_state.link_problems:
        st.warning(for_markdown(problem), icon=":material/link_off:")
    st.session_state.link_problems = []


def write(lab: Lab) -> None:
    """Only what differs from the defaults. An upload's ids stay out of the browser's history."""
    state = st.session_state
    chosen, other = (lab.spec(side) for side in lab.sides)
    wanted = {"data": state.data} if state.data != next(iter(data_sets())) else {}
    if chosen != Spec("item", DEFAULT_METHOD):
        wanted["model"] = str(chosen)
    if other.settings != chosen.settings:
        wanted["other"] = str(other)
    if state.get("split") in SPLITS and state.split != "random":
        wanted["split"] = state.split
    wanted |= {
        n: str(state[n]) for n, (default, *_) in NUMBERS.items() if state.get(n, default) != default
    }
    if state.data != UPLOAD:
        wanted |= {
            side: state[side]
            for side in ("user", "item")
            if state.get(side) in lab.ratings.ids(side)
        }
    if wanted != st.query_params.to_dict():
        st.query_params.from_dict(wanted)


def _adopt(name: str, use: Callable[[str], None]) -> None:
    if (value := st.session_state.link.pop(name, None)) is None:
        return
    try:
        use(value)
    except InputError as error:
        problem = f"The link's {name}={value[:80]} was ignored. {str(error)[:400]}"
        st.session_state.link_problems.append(problem)
