"""Two models' lists side by side, for a known user or a newcomer, and what acts on them."""

import json
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from itertools import chain
from typing import Any

import pandas as pd
import streamlit as st

from cf_core.data.catalog import Rules
from cf_core.data.ratings import LIKED
from cf_core.errors import InputError
from cf_core.figures import comparison as charts
from cf_core.figures.style import GRAY, pair_colors
from cf_core.models.base import Model
from cf_core.models.registry import Spec, short_names
from cf_core.models.settings import SETTINGS
from cf_core.reporting.questions import MOST_FOR_FOLLOW_UPS, cost_of_reach
from cf_core.text import counted
from pages._analysis import entries
from pages._analysis.entries import Who
from pages._ui import why
from pages._ui.session import Session
from pages._ui.widgets import busy, chart, controlled, explained, notes, picker, when_asked

MOST_AT_ONCE = 300_000  # With more ratings, the first list is shown before the second is ready.


def novelty_slider(session: Session) -> None:
    """With what each value costs, on validation ratings, so that choosing by it leaks nothing."""
    specs = [spec for spec in session.pair if spec in session.specs]
    if not specs or (novelty := session.model().get_params().get("novelty")) is None:
        return
    left, right = st.columns([2, 5], gap="large")
    with left:
        limits: dict[str, Any] = {"min_value": 0.0, "max_value": 1.0, "step": 0.05}
        keep = partial(session.change, "novelty")
        controlled(st.slider, "Novelty", "novelty", float(novelty), keep, **limits)
        st.caption(SETTINGS["novelty"].meaning)
    quick = len(session.ratings) <= MOST_FOR_FOLLOW_UPS
    with right, explained():
        if when_asked(session, "reach", "Show what it costs (slow on this much data)", quick):
            with busy("Trying it on validation data"):
                tuner = session.trial().experiment.tuner()
                curves = {spec: tuner.reach(spec) for spec in specs}
            chart(
                charts.reach(curves, tuner.train, tuner.top, cost_of_reach(curves), 300),
                "reach",
                caption=True,
            )


@dataclass(frozen=True)
class Lists:
    """`hidden` are the user's test ratings by item. `before` are earlier ratings, to show moves."""

    session: Session
    models: Mapping[Spec, Model]
    who: Who
    rules: Rules
    hidden: pd.Series | None = None
    before: Who | None = None

    @cached_property
    def hits(self) -> set[str]:
        if self.hidden is None:
            return set()
        return set(self.hidden.index[self.session.ratings.places(self.hidden.to_numpy()) >= LIKED])

    def draw(self, chosen: str | None = None) -> dict[Spec, dict[str, str]]:
        """Gives each model's items with their reasons."""
        slot, lists = st.empty(), {spec: dict[str, str]() for spec in self.models}
        remarks = dict.fromkeys(self.models, "Still being made.")
        for spec, model in self.models.items():
            try:
                with busy("Making the list"):
                    lists[spec] = entries.top_ten(model, self.who, self.rules)
                remarks[spec] = "" if lists[spec] else "There is nothing left to recommend."
            except InputError as error:
                remarks[spec] = error.plain
            if len(model.train_) > MOST_AT_ONCE or spec == list(lists)[-1]:
                slot.html(self._html(lists, remarks, chosen or next(chain(*lists.values()), None)))
        return lists

    def draw_explained(self, chosen: str | None, choose: Callable[[str], None]) -> str | None:
        """With the explanation of the `chosen` item, or else of the first. Gives that item."""
        left, right = st.container(key="lists").columns([6, 5], gap="medium")
        with left:
            lists = self.draw(chosen)
            said = (
                note for model in self.models.values() if model.trainable for note in model.notes()
            )
            notes(list(dict.fromkeys(said)))
        item = chosen or next(chain(*lists.values()), None)
        with right, st.container(border=True, key="why", gap="xsmall"):
            if item is not None:
                hidden = None if self.hidden is None else self.hidden.get(item)
                why.draw(self.session, self.models, self.who, item, lists, bool(chosen), hidden)
            label = f"Tap a cell, or ask about another {self.session.ratings.words.item}"
            picker(self.session, label, "item", choose)
        return item

    def _html(
        self, lists: Mapping[Spec, dict[str, str]], remarks: Mapping[Spec, str], chosen: str | None
    ) -> str:
        """A grid with rows of one height, so that a stretched picture can join equal items."""
        (first, ours), (second, theirs) = lists.items()
        shared, heads, columns = [item for item in ours if item in theirs], [], []
        for spec, name, color in zip(
            lists, short_names(first, second), pair_colors(first, second), strict=True
        ):
            hits = (
                ""
                if self.hidden is None or remarks[spec]
                else f": {counted(len(lists[spec].keys() & self.hits), 'hit')}"
            )
            heads.append(f'<h3 style="border-color:{color}">{escape(name)}{hits}</h3>')
            rows = [
                self._row(spec, item, place, reason, item in shared, item == chosen)
                for place, (item, reason) in enumerate(lists[spec].items(), 1)
            ]
            body = "".join(rows) or f"<p>{escape(remarks[spec])}</p>"
            columns.append(
                f'<div class="list" style="--color:{color}" role="group" '
                f'aria-label="{escape(name)} list">{body}</div>'
            )
        length = max(len(ours), len(theirs), 1)
        ends = [(list(ours).index(item) + 0.5, list(theirs).index(item) + 0.5) for item in shared]
        joins = f'<span><img alt="" src="{_joining_lines(ends, length)}"></span>'
        others = "; the others are in bold" * (len(shared) < length)
        said = f"They share {len(shared)} of {length}{others}." if ours and theirs else ""
        said = (
            "Until you begin, this is what anyone with no history gets." if self.who == () else said
        )
        tick = (
            ""
            if self.hidden is None
            else f" ✓ marks a hit: they {self.session.ratings.words.chose} it, which we had hidden."
        )
        return (
            f'<p class="cf-said">{said}{tick}</p><div class="cf-lists" style="--rows:{length}">'
            f"{heads[0]}<span></span>{heads[1]}{columns[0]}{joins}{columns[1]}</div>"
        )

    def _row(
        self, spec: Spec, item: str, place: int, reason: str, shared: bool, chosen: bool
    ) -> str:
        mark = "✓" if item in self.hits else ""
        if self.before is not None:
            earlier = list(entries.top_ten(self.models[spec], self.before, self.rules))
            gain = earlier.index(item) + 1 - place if item in earlier else None
            mark = "new" if gain is None else f"up {gain}" if gain > 0 else ""
        return (
            f'<button class="{"" if shared else "own"}" aria-pressed="{str(chosen).lower()}" '
            f'data-tap="{escape(json.dumps({"item": item}))}"><span><mark>{mark}</mark>'
            f"<cite>{escape(self.session.label('item', item))}</cite></span>"
            f"<small>{escape(reason)}</small></button>"
        )


def _joining_lines(ends: list[tuple[float, float]], rows: int) -> str:
    """As the address of a picture, since Streamlit takes SVG out of HTML."""
    path = " ".join(f"M0 {left} C.5 {left} .5 {right} 1 {right}" for left, right in ends)
    picture = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 {rows}" '
        f'preserveAspectRatio="none"><path d="{path}" fill="none" stroke="{GRAY}" '
        'stroke-width="1.5" vector-effect="non-scaling-stroke"/></svg>'
    )
    return f"data:image/svg+xml;base64,{b64encode(picture.encode()).decode()}"
