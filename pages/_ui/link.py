"""The URL holds the choices, so that a link, a reload and Back all show the same screen."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import fields, replace
from functools import partial
from io import BytesIO
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from cf_core.cli import serving
from cf_core.data import SIDES, Side
from cf_core.data.splitting import MOST_FOLDS, SPLITS
from cf_core.errors import InputError, require_choice
from cf_core.evaluation.metrics import LONGEST_LIST
from cf_core.models.registry import METHODS, Spec
from cf_core.models.settings import as_text
from cf_core.models.similarity import MEASURES
from cf_core.project import Project
from pages._ui.choices import (
    COLORS,
    HEATMAP_ROWS,
    HEATMAP_SIZES,
    OF_ONE_SET,
    QUOTING,
    TEST_FILE,
    Choices,
)
from pages._ui.dataset import UPLOAD, default_set
from pages._ui.markdown import for_markdown
from pages._ui.session import Private, Session

type Link = dict[str, list[str]]
type Reader = Callable[[str], Any]
MOST_VALUES = 100
# What a link can only name.
KEPT_BACK = {
    "test": "a test file. The usual split is used instead",
    "models": "models brought as files. They are left out",
    "rules": "long lists of items to keep to or to leave out. Lists here may hold others",
    "ratings": "the sender's own ratings on Try it",
}


def _number(lowest: int, highest: int, text: str) -> int:
    if not (text.isdecimal() and len(text) < 12 and lowest <= int(text) <= highest):
        raise InputError(f"It must be a whole number from {lowest} to {highest:,}.")
    return int(text)


def _one_of(values: Iterable[Any], text: str) -> Any:
    by_text = {as_text(value): value for value in values}
    require_choice("value", text, by_text)
    return by_text[text]


READERS: dict[str, Reader] = {
    "side": partial(_one_of, SIDES),
    "split": partial(_one_of, SPLITS),
    "folds": partial(_number, 2, MOST_FOLDS),
    "seed": partial(_number, 0, 2**32 - 1),
    "all_users": partial(_one_of, (True, False)),
    "top": partial(_number, 1, LONGEST_LIST),
    "rows": partial(_one_of, HEATMAP_ROWS),
    "size": partial(_one_of, HEATMAP_SIZES),
    "color": partial(_one_of, COLORS),
    "beside": partial(_one_of, MEASURES),
    "min_per_user": partial(_number, 1, 10**6),
    "min_per_item": partial(_number, 1, 10**6),
    "on": partial(_one_of, ("ratings", "lists")),
    **dict.fromkeys(("tested", "repeats"), partial(_one_of, (True, False))),
    "slide": partial(_number, 1, 9),
    "step": partial(_number, 0, 4),
    **dict.fromkeys(("method", "lesson"), partial(_one_of, METHODS)),
    **dict.fromkeys(("add", "asked", "open", "example", "edits", "rows_genre", "group"), str),
    **dict.fromkeys(("pair", "few_items", "few_users", "cell"), str),
}


def adopt_data(session: Session, page: str) -> None:
    """On a tab's first run, and after Back or Forward: the choices that do not need the data."""
    state, context = st.session_state, get_script_run_ctx()
    # No public call tells Back from a change of page. Without this one, Back keeps the choices.
    is_back = getattr(context, "is_history_navigation", False)
    if "link" in state and not (is_back or "stored" in state):
        return
    given = {name: st.query_params.get_all(name)[:MOST_VALUES] for name in st.query_params}
    if not given and serving.served:
        given = of_project(serving.served)
    link = state.link = state.pop("stored", given)
    choices, sets = Choices(default_set()), session.data_sets()
    if link.get("data") == [UPLOAD]:
        if session.upload and link.get("upload", [session.upload.tag]) == [session.upload.tag]:
            earlier = session.brought.get(UPLOAD, Private()).last_choices or choices
            quoting = {name: copy(getattr(earlier, name)) for name in QUOTING}
            choices = replace(choices, upload=session.upload.tag, **quoting)
        else:
            state.lost = (
                "The link's data was ignored. An upload is not part of a link: it stays with its "
                "browser for a while, or until the server restarts. Upload it on the Data page."
            )
            for name in ("data", "model", "other", "also", "own", *OF_ONE_SET):
                link.pop(name, None)
    _set(choices, "data", partial(_one_of, sets))
    if "folds" in link:
        link.setdefault("split", ["kfold"])
    for name, read in READERS.items():
        _set(choices, name, read)
    for tab in _read("tab", str):
        choices.tabs[page] = tab
    state.choices = choices


def adopt_model(session: Session) -> None:
    """Once the data is open: the choices that are checked against it."""

    def model(text: str) -> Spec:
        spec = Spec.of(text)
        if spec.method.role == "yardstick":
            raise InputError("A yardstick cannot be chosen as the method.")
        spec.check(session.ratings)
        return spec

    def rival(text: str) -> str:
        session.named(text).check(session.ratings)
        return text

    def known(side: Side, text: str) -> str:
        return str(session.ratings.ids(side)[session.ratings.code(side, text)])

    for spec in _read("model", model):
        session.choices.side = spec.side or session.side
        session.method = spec.method.name
        session.keep(*(replace(spec, side=spec.side and side) for side in SIDES))
    session.keep(*_read("other", model), *_read("also", model))
    for name in ("judge", "against"):
        _set(session.choices, name, rival)
    for side in SIDES:
        _set(session.choices, side, partial(known, side))
    _set(session.choices, "genre", lambda text: _one_of(session.data.genres(), text))
    if excluded := _read("exclude", str):
        session.exclude(*excluded)
    for kind in _read("own", partial(_one_of, KEPT_BACK)):
        if kind == "test" and session.private.test_file:
            session.choices.split = TEST_FILE
        elif kind not in _brought(session, "try_it"):
            _problem(f"A link cannot carry everything. This one was made with {KEPT_BACK[kind]}.")


def show_problems() -> None:
    for problem in st.session_state.pop("link problems", []):
        st.warning(for_markdown(problem), icon=":material/link_off:")


def write(session: Session, page: str) -> None:
    """Only what differs from the defaults."""
    session.private.last_choices = session.choices
    link = _values(session, page, private=session.choices.data != UPLOAD)
    if link != {name: st.query_params.get_all(name) for name in st.query_params}:
        st.query_params.from_dict(link)


def as_project(session: Session) -> Callable[[], bytes]:
    """Gives what makes the file. That runs on the click, away from the session."""
    link = _values(session, "data", private=True)
    choices = {
        name: v for name, v in link.items() if name not in ("data", "upload", "own", "exclude")
    }
    for name in ("judge", "against"):  # A model that was brought as a file is not saved.
        if getattr(session.choices, name) in session.private.models:
            del choices[name]
    names = [str(spec) for spec in (*session.pair, *session.specs) if spec.trainable]
    project = Project(
        session.whole_data().ratings, tuple(dict.fromkeys(names)), session.rules, {}, choices
    )

    def content() -> bytes:
        project.write(file := BytesIO())
        return file.getvalue()

    return content


def of_project(project: Project) -> Link:
    """Its choices or, if it was not saved here, those that show its models. Then its rules."""
    specs = [Spec.of(name) for name in project.names]
    chosen = [str(spec) for spec in specs if spec.method.role != "yardstick"]
    link = {"model": chosen[:1], "also": chosen[1:], "add": list(project.names[2:])}
    if len(specs) > 1 and (
        specs[0].method is not specs[1].method or specs[0].side == specs[1].side
    ):
        link["against"] = [project.names[1]]
    genre = [project.rules.genre] if project.rules.genre else []
    rules = {"genre": genre, "repeats": [as_text(project.rules.repeats)]}
    return (project.choices or link) | rules


def _values(session: Session, page: str, private: bool) -> Link:
    """`private` values quote the data."""
    choices, usual = session.choices, Choices(default_set())
    names = {"data", "upload", "judge", "against", *READERS, *QUOTING}
    names -= {"side", session.method_field}  # `model` says both.
    if not private:
        names -= set(QUOTING)
    if choices.split == TEST_FILE:
        names.remove("split")
    if choices.split != "kfold":
        names.remove("folds")
    values: dict[str, Any] = {
        each.name: getattr(choices, each.name)
        for each in fields(Choices)
        if each.name in names and getattr(choices, each.name) != getattr(usual, each.name)
    }
    values |= _models(session) | {"tab": choices.tabs.get(page), "own": _brought(session, page)}
    if private and len(excluded := session.private.rules.exclude) <= MOST_VALUES:
        values["exclude"] = list(excluded)
    return {
        name: list(map(as_text, value if isinstance(value, list) else [value]))
        for name, value in values.items()
        if value not in (None, [])
    }


def _models(session: Session) -> dict[str, Any]:
    chosen, *others = session.specs
    usual = Spec(METHODS[getattr(Choices(""), session.method_field)], "item")
    changed = [spec for spec in session.choices.settings.values() if spec.settings]
    return {
        "model": None if chosen == usual else chosen,
        "side": "user" if session.side == "user" and not others else None,
        "other": [spec for spec in others if spec.settings != chosen.settings],
        "also": [spec for spec in changed if spec.method is not chosen.method],
    }


def _brought(session: Session, page: str) -> list[str]:
    private = session.private
    has = {
        "test": private.test_file and session.choices.split == TEST_FILE,
        "models": private.models,
        "rules": private.rules.among is not None or len(private.rules.exclude) > MOST_VALUES,
        "ratings": private.trying.ratings and page == "try_it",
    }
    return [kind for kind, present in has.items() if present]


def _set(choices: Choices, name: str, read: Reader) -> None:
    if values := _read(name, read):
        setattr(choices, name, values if isinstance(getattr(choices, name), list) else values[-1])


def _read(name: str, read: Reader) -> list[Any]:
    """The link's values of that name, once. A bad one is ignored with a message."""
    values = []
    for text in st.session_state.link.pop(name, []):
        try:
            values.append(read(text))
        except InputError as error:
            _problem(f"The link's {name}={text[:80]} was ignored. {str(error)[:400]}")
    return values


def _problem(text: str) -> None:
    st.session_state.setdefault("link problems", []).append(text)
