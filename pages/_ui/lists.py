"""A list with what the other side would list instead, for a known user or a newcomer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from cf_core.models.registry import SIDE_LABELS, Spec
from cf_core.models.settings import SETTINGS
from cf_core.reporting.answers import bestseller_sentence
from cf_core.text import shortened, some
from pages._analysis import entries
from pages._analysis.entries import Who
from pages._analysis.people import bestseller_share
from pages._ui import why
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.widgets import (
    busy,
    choice,
    controlled,
    entry,
    heading,
    menu,
    notes,
    stages,
    when_asked,
)

MOST_AT_ONCE = 300_000  # With more ratings, the first list is shown before the rest is ready.
MOST_FOR_RANGES = 5_000_000


def genre_filter(session: Session) -> str | None:
    if not (genres := session.data.genres()):
        return None
    labels = {None: "All genres"} | {genre: genre for genre in genres}
    choice(st.selectbox, "Genre", "genre", **menu(labels, placeholder=labels[None], width=170))
    return session.choices.genre


def novelty_slider(session: Session) -> None:
    if (novelty := session.model().settings_.get("novelty")) is None:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        limits: dict[str, Any] = {"min_value": 0.0, "max_value": 1.0, "step": 0.05, "width": 220}
        keep = partial(session.change, "novelty")
        controlled(
            st.slider,
            "Novelty",
            "novelty",
            float(novelty),
            keep,
            help=SETTINGS["novelty"].meaning,
            **limits,
        )
        with busy("Counting"):
            share = session.data.view(bestseller_share, session.model())
        st.caption(f"Across users, {bestseller_sentence(share, session.ratings)}")


@dataclass(frozen=True)
class Lists:
    """`choose` is told of a chosen item. `before` are earlier ratings, to show what has moved."""

    session: Session
    who: Who
    genre: str | None
    chosen: str | None
    choose: Callable[[str], None]
    before: Who | None = None

    def draw(self, list_column: Any, why_column: Any) -> str | None:
        """Gives the item that is explained."""
        session, slots = self.session, (list_column.empty(), why_column.empty())
        waiting, item = list_column.container(), None
        with waiting:
            quick = session.ratings.implicit or len(session.ratings) <= MOST_FOR_RANGES
            ranged = when_asked(session, "Add ranges (slow on this much data)", quick)
        for stage in stages(session.data, tuple(session.specs), 2):
            if stage == 0 and len(session.ratings) <= MOST_AT_ONCE:
                continue
            specs = session.specs if stage else session.specs[:1]
            with waiting, busy("Adding the rest" if stage else "Making the list"):
                lists = {spec: self.of(spec, self.who) for spec in specs}
                rows = self._rows(lists, ranged and stage == 1)
            listed = list(lists[specs[0]]["item"])
            item = self.chosen or next(iter(listed), None)
            with slots[0].container(gap="xsmall"):
                self._list(rows, len(listed), item, stage)
            with slots[1].container(border=True, key=f"why {stage}", gap="xsmall"):
                why.draw(
                    session,
                    self.who,
                    item,
                    lists,
                    ranged and stage == 1,
                    self.choose if stage else None,
                )
        with waiting:
            notes(
                list(
                    dict.fromkeys(n for spec in session.specs for n in session.model(spec).notes())
                )
            )
        return item

    def of(self, spec: Spec, who: Who) -> pd.DataFrame:
        return self.session.data.view(entries.top_ten, self.session.model(spec), who, self.genre)

    def _rows(self, lists: Mapping[Spec, pd.DataFrame], ranged: bool) -> dict[Spec, dict[str, str]]:
        """Each entry's text by its item: the whole first list, and what only the second has."""
        view, (first, *others) = self.session.data.view, lists
        moves = self._moves(first, lists[first])
        rows: dict[Spec, dict[str, str]] = {}
        for spec, listed in lists.items():
            model, rows[spec] = self.session.model(spec), {}
            shown = listed if spec is first else listed[~listed["item"].isin(lists[first]["item"])]
            ratings = view(entries.likely, model, self.who, tuple(shown["item"]), ranged)
            for row, rating in zip(shown.itertuples(), ratings, strict=True):
                reason = view(entries.reason, model, self.who, row.item, row.source == "model")
                badges = moves.get(row.item, "")
                if spec is first and any(
                    row.item not in set(lists[other]["item"]) for other in others
                ):
                    badges += (
                        f" :{'blue' if spec.side == 'item' else 'orange'}-badge[only "
                        f"{spec.side}-based]"
                    )
                title = self.session.label("item", row.item)
                below = " · ".join(filter(None, [rating, reason]))
                rows[spec][row.item] = (
                    f"**{row.rank}\\. {for_markdown(title)}**{badges}  \n{for_markdown(below)}"
                )
        return rows

    def _difference(self, rows: Mapping[Spec, dict[str, str]], length: int) -> str:
        if self.who == ():
            return "Until you begin, this is what anyone with no history gets."
        spec, instead = list(rows.items())[-1]
        if len(rows) == 1 or spec.side is None:
            return "Choose a title to see why it is here."
        if not instead:
            return f"{SIDE_LABELS[spec.side]} lists the same titles."
        titles = some(shortened([self.session.label("item", item) for item in instead], 70), 2)
        agreed = max(length - len(instead), 0)
        return for_markdown(
            f"{SIDE_LABELS[spec.side]} agrees on {agreed}, and has instead: {titles}"
        )

    def _moves(self, spec: Spec, listed: pd.DataFrame) -> dict[str, str]:
        if self.before is None:
            return {}
        earlier = self.of(spec, self.before).set_index("item")["rank"]
        moves = {}
        for item, rank in zip(listed["item"], listed["rank"], strict=True):
            if item not in earlier:
                moves[item] = " :green-badge[new]"
            elif earlier[item] > rank:
                moves[item] = f" :green-badge[up {earlier[item] - rank}]"
        return moves

    def _list(
        self, rows: Mapping[Spec, dict[str, str]], length: int, item: str | None, stage: int
    ) -> None:
        if not length:
            st.info("There is nothing left to recommend: every item here is taken already.")
            return
        for number, (spec, texts) in enumerate(rows.items()):
            if number == 0:
                within = f" in {for_markdown(self.genre)}" if self.genre else ""
                st.subheader(f"{heading(spec)} top {length}{within}", anchor=False)
                st.caption(self._difference(rows, length))
            elif texts:
                st.subheader(f"{heading(spec)} has instead", anchor=False)
            with st.container(gap=None, key=f"entries {number} {stage}"):
                for name, text in texts.items():
                    entry(text, f"entry {stage} {name}", partial(self.choose, name), name == item)
