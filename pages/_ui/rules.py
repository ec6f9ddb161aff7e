"""The controls for what lists may hold."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import streamlit as st

from cf_core.data.catalog import Rules
from cf_core.errors import InputError
from cf_core.reading import read_items
from cf_core.reading.sources import File
from cf_core.text import counted
from pages._ui.link import MOST_VALUES
from pages._ui.session import Session
from pages._ui.split_controls import show_problem
from pages._ui.upload import file_box
from pages._ui.widgets import choice, controlled, menu, picker


def draw(session: Session) -> Rules:
    """In a row of controls. The button keeps its label, or it would shut at each change."""
    words, rules = session.ratings.words, session.private.rules
    if genres := session.data.genres():
        labels = {None: "Any"} | {genre: genre for genre in genres}
        options = menu(labels, placeholder=labels[None], width=130)
        choice(st.selectbox, words.genre.capitalize(), "genre", **options)
    on = {
        f"only {len(rules.among or ()):,}": rules.among is not None,
        f"never {len(rules.exclude):,}": rules.exclude,
        "repeats": session.choices.repeats,
    }
    with st.container(width="content", gap=None):
        in_force = ", ".join(text for text in on if on[text]).capitalize() or "None in force"
        st.markdown(f":small[{in_force}]")
        st.space(2)
        panel = st.popover("Rules", icon=":material/rule:", key="rules", on_change="rerun")
    if panel.open:  # Widgets that were drawn while it was shut would open with their defaults.
        with panel, st.container(width=340):
            choice(st.toggle, "List what they have had before, too", "repeats")
            picker(session, f"Never list this {words.item}", "item", session.exclude)
            _lists_of_ids(session, rules)
    show_problem(session)
    return session.rules


def _lists_of_ids(session: Session, rules: Rules) -> None:
    ratings, private = session.ratings, session.private

    def keep(name: str, ids: Iterable[str] | None) -> None:
        changed: dict[str, Any] = {name: None if ids is None else tuple(ids)}
        private.rules = private.rules._replace(**changed)

    def take(name: str, file: File) -> None:
        try:
            ids = read_items(file, ratings)
        except InputError as error:
            private.problem = error.plain
        else:
            keep(name, dict.fromkeys([*(getattr(private.rules, name) or ()), *ids]))

    if 0 < len(rules.exclude) <= MOST_VALUES:
        labels = {
            i: session.label("item", i) if i in ratings.item_ids else i for i in rules.exclude
        }
        left = partial(keep, "exclude")
        controlled(st.multiselect, "Never listed", "exclude", list(labels), left, **menu(labels))
    elif rules.exclude:
        st.button(f"List these {len(rules.exclude):,} again", on_click=keep, args=("exclude", ()))
    file_box("Never these: a file of ids", "never file", partial(take, "exclude"))
    if rules.among is None:
        file_box(
            "Only these: a file of ids, such as your stock", "only file", partial(take, "among")
        )
    else:
        label = f"Stop keeping to {counted(len(rules.among), ratings.words.item)}"
        st.button(label, on_click=keep, args=("among", None))
