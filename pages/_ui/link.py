"""The URL holds the choices, so that a link shows a colleague the same screen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from cf_core.data.ratings import SIDES, Side
from cf_core.data.splitting import MOST_FOLDS, SPLITS
from cf_core.errors import InputError, require_choice
from cf_core.models.methods import DEFAULT_METHOD
from cf_core.models.spec import Spec
from pages._ui.lab import Lab
from pages._ui.markdown import for_markdown
from pages._ui.visit import Choices, Visit
from pages._ui.workspace import UPLOAD

# Each whole number that a link may hold: its lowest and highest value.
NUMBERS = {
    "folds": (2, MOST_FOLDS),
    "seed": (0, 2**32 - 1),
    "top": (1, 1000),
    "min_per_user": (1, 10**6),
    "min_per_item": (1, 10**6),
}


def adopt_data(visit: Visit) -> None:
    """On a visitor's first run: the choices that are needed to open the data."""
    if visit.link is not None:
        return
    visit.link = st.query_params.to_dict()

    def data(value: str) -> None:
        if value == UPLOAD:
            raise InputError("An upload is not part of a link. Upload the file on the Data page.")
        require_choice("data set", value, visit.data_sets())
        visit.choose_data(value)

    def split(value: str) -> None:
        require_choice("split", value, SPLITS)
        visit.choices.split = value

    def number(name: str, value: str) -> None:
        lowest, highest = NUMBERS[name]
        if not (value.isdecimal() and len(value) < 12 and lowest <= int(value) <= highest):
            raise InputError(f"It must be a whole number from {lowest} to {highest:,}.")
        setattr(visit.choices, name, int(value))

    _adopt(visit, "data", data)
    _adopt(visit, "split", split)
    for name in NUMBERS:
        _adopt(visit, name, partial(number, name))


def adopt_model(lab: Lab) -> None:
    """Once the data is open: the choices that are checked against it."""

    def model(value: str) -> None:
        spec = Spec.of(value)
        if spec.side is None:
            raise InputError("A yardstick cannot be chosen as the method.")
        spec.check(lab.ratings)
        lab.choices.side, lab.choices.method = spec.side, spec.method.name
        lab.keep(*(replace(spec, side=side) for side in SIDES))

    def other(value: str) -> None:
        Spec.of(value).check(lab.ratings)
        lab.keep(Spec.of(value))

    def known(side: Side, value: str) -> None:
        lab.choose(side, lab.ratings.ids(side)[lab.ratings.code(side, value)])

    _adopt(lab.visit, "model", model)
    _adopt(lab.visit, "other", other)
    for side in SIDES:
        _adopt(lab.visit, side, partial(known, side))


def show_problems(visit: Visit) -> None:
    for problem in visit.link_problems:
        st.warning(for_markdown(problem), icon=":material/link_off:")
    visit.link_problems.clear()


def write(lab: Lab) -> None:
    """Only what differs from the defaults. An upload's ids stay out of the browser's history."""
    choices, usual = lab.choices, Choices(next(iter(lab.visit.data_sets())))
    names = ["data", *NUMBERS]
    if choices.split in SPLITS:
        names.append("split")
    if choices.data != UPLOAD:
        names += SIDES
    wanted = {
        n: str(getattr(choices, n)) for n in names if getattr(choices, n) != getattr(usual, n)
    }
    chosen, other = (lab.spec(side) for side in lab.sides)
    if chosen != Spec(DEFAULT_METHOD, "item"):
        wanted["model"] = str(chosen)
    if other.settings != chosen.settings:
        wanted["other"] = str(other)
    if wanted != st.query_params.to_dict():
        st.query_params.from_dict(wanted)


def _adopt(visit: Visit, name: str, use: Callable[[str], None]) -> None:
    if not visit.link or (value := visit.link.pop(name, None)) is None:
        return
    try:
        use(value)
    except InputError as error:
        problem = f"The link's {name}={value[:80]} was ignored. {str(error)[:400]}"
        visit.link_problems.append(problem)
