"""Small building blocks that every page uses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from cf_core.data.ratings import Ratings, Side
from cf_core.errors import InputError
from cf_core.figures.style import alt_text
from cf_core.models.spec import SIDE_LABELS
from cf_core.parallel import progress
from cf_core.text import to_csv
from pages._analysis.catalog import search
from pages._ui.markdown import for_markdown
from pages._ui.visit import visit

MOST_OPTIONS = 12_000  # Past this, a picker searches on the server.
SIDE_MARKS = {"item": ":blue[●]", "user": ":orange[◆]"}


def choice(widget: Callable[..., Any], label: str, name: str, **options: Any) -> None:
    """A widget for one field of the visitor's `Choices`. A value not on offer gives way."""
    choices, offered = visit().choices, options.get("options")
    value = getattr(choices, name)
    if offered is not None and not isinstance(value, list) and value not in offered:
        value = offered[0]
        setattr(choices, name, value)
    controlled(widget, label, name, value, partial(setattr, choices, name), **options)


def controlled(
    widget: Callable[..., Any],
    label: str,
    name: str,
    current: Any,
    keep: Callable[[Any], object],
    **options: Any,
) -> None:
    """A widget that shows `current` and hands any change to `keep`."""
    state, key = st.session_state, f"{name} widget"
    # The browser knows an option by its label, so it must be told when only that has changed.
    describe = options.get("format_func")
    shown = describe(current) if describe and not isinstance(current, list | None) else None
    if key not in state or state[key] != current or state.get(f"{key} label") != shown:
        state[key], state[f"{key} label"] = current, shown
    widget(label, key=key, on_change=lambda: keep(state[key]), **options)


def picker(
    label: str,
    ratings: Ratings,
    side: Side,
    chosen: str | None,
    keep: Callable[[str], object],
    **options: Any,
) -> None:
    """Shows the `chosen` item or user by its label, and hands a newly chosen id to `keep`."""
    ids, labels = ratings.ids(side), ratings.labels(side)
    code = None if chosen is None else ids.get_loc(chosen)
    if len(ids) <= MOST_OPTIONS:
        codes = ratings.most_rated(side) if side == "item" else np.arange(len(ids))
    else:
        text = st.text_input(f"Search {len(ids):,} {side}s", key=f"{label} search", type="search")
        codes = search(ratings, side, text)
        if not len(codes):
            st.caption(f"No {side} matches that.")
        codes = codes if code is None or code in codes else np.r_[codes, code]
    shown = labels[codes].tolist()

    def keep_id(new: str | None) -> None:
        if new is not None:
            keep(ids[codes[shown.index(new)]])

    value, index = (None, None) if code is None else (labels[code], 0)
    options |= {"options": shown, "index": index, "filter_mode": "contains"}
    controlled(st.selectbox, label, label, value, keep_id, **options)


@contextmanager
def busy(text: str) -> Iterator[None]:
    """Shows progress after half a second. Each update is also where Streamlit stops stale work."""
    slot, due = st.empty(), monotonic() + 0.5

    def show(task: str, done: float) -> None:
        nonlocal due
        if monotonic() >= due:
            slot.progress(done, for_markdown(task))
            due = monotonic() + 0.1

    try:
        with st.spinner(text), progress(show):
            yield
    finally:
        slot.empty()


@contextmanager
def explained() -> Iterator[None]:
    """Says why a panel has nothing to show, and lets the rest of the page go on."""
    try:
        yield
    except InputError as error:
        st.info(for_markdown(error.plain), icon=":material/info:")


def chart(figure: go.Figure, key: str, caption: bool = False, **options: Any) -> Any:
    """With `caption`, the chart's finding stands above it."""
    if caption:
        st.caption(for_markdown(alt_text(figure)))
    config = {"displayModeBar": False}
    return st.plotly_chart(
        figure, key=f"{key} chart", alt=alt_text(figure), config=config, **options
    )


def side_heading(side: Side) -> str:
    return f"{SIDE_MARKS[side]} {SIDE_LABELS[side]}"


def notes(lines: list[str]) -> None:
    for line in lines:
        st.caption(for_markdown(line))


def download_csv(
    label: str, table: pd.DataFrame | Callable[[], pd.DataFrame], file_name: str
) -> None:
    """The file is made on the click, away from the session, so a function must not read state."""

    def content() -> bytes:  # Without the byte order mark, Excel garbles accents.
        return to_csv(table() if callable(table) else table).encode("utf-8-sig")

    st.download_button(
        label,
        content,
        file_name,
        "text/csv",
        file_name,
        on_click="ignore",
        icon=":material/download:",
    )


def show_code(code: str) -> None:
    with st.expander("Show the code", icon=":material/code:"):
        st.code(code, wrap_lines=True)


def number_column(label: str, digits: int = 2, **options: Any) -> Any:
    return st.column_config.NumberColumn(label, format=f"%.{digits}f", **options)
