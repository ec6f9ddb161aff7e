"""Small building blocks that every page uses."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from cachetools import LRUCache
from streamlit.runtime.scriptrunner import get_script_run_ctx

from cf_core.caching import cached
from cf_core.data import Side
from cf_core.errors import InputError
from cf_core.figures.style import alt_text, model_color, pair_colors
from cf_core.models.registry import SIDE_LABELS, Spec, short_names
from cf_core.parallel import progress
from cf_core.text import to_csv
from pages._analysis.search import search
from pages._ui.markdown import for_markdown
from pages._ui.session import Session, current

FORMATS = {"svg": "SVG", "png": "PNG"}
TOOLS = {"zoom": "Zoom", **FORMATS}


def choice(widget: Callable[..., Any], label: str, name: str, **options: Any) -> None:
    """A widget for one field of the visitor's `Choices`. A value not on offer gives way."""
    choices, offered = current().choices, options.get("options")
    value = getattr(choices, name)
    if offered is not None and not isinstance(value, list) and value not in offered:
        value = offered[0]
        setattr(choices, name, value)
    controlled(widget, label, name, value, partial(setattr, choices, name), **options)


def menu(labels: Mapping[Any, str], **options: Any) -> dict[str, Any]:
    """The options of a short list to choose from."""
    return {"options": list(labels), "format_func": labels.get, **options}


def controlled(
    widget: Callable[..., Any],
    label: Any,
    name: str,
    current: Any,
    keep: Callable[[Any], object],
    **options: Any,
) -> Any:
    """A widget that shows `current` and hands any change to `keep`."""
    state, key = st.session_state, f"{name} widget"
    # The browser knows an option by its label, and starts each page's widgets from their defaults.
    # So it must be told the value when only the label, or only the page, has changed.
    describe, context = options.get("format_func"), get_script_run_ctx()
    text = describe(current) if describe and not isinstance(current, list | None) else None
    shown = text, context.page_script_hash if context else None
    if key not in state or state[key] != current or state.get(f"{key} shown") != shown:
        state[key], state[f"{key} shown"] = current, shown
    return widget(label, key=key, on_change=lambda: keep(state[key]), **options)


def open_tab(session: Session, labels: Mapping[str, str]) -> tuple[str, Any]:
    """Draws tabs, and gives the name and the container of the open one."""
    names, tabs, page = list(labels), session.choices.tabs, st.session_state.page
    if tabs.get(page) not in names[1:]:
        tabs.pop(page, None)
    name = tabs.get(page, names[0])

    def keep(label: str) -> None:
        session.choices.tabs[page] = names[list(labels.values()).index(label)]

    key = f"{page} tab of {' '.join(labels.values())}"  # With other labels, it would go blank.
    drawn = controlled(st.tabs, list(labels.values()), key, labels[name], keep)
    return name, drawn[names.index(name)]


def picker(
    session: Session, label: str, side: Side, keep: Callable[[str], object], **options: Any
) -> None:
    """A search box, with what it finds as buttons below. The chosen id goes to `keep`."""
    ratings, state = session.ratings, st.session_state
    key = f"{label} search {state.get('picks', 0)}"

    def pick(name: str) -> None:
        keep(name)
        state.picks = state.get("picks", 0) + 1  # A new key empties the box.

    with st.container(gap="xsmall", **options):
        hint = f"Search {len(ratings.ids(side)):,} {ratings.words.of(side)}s"
        text = st.text_input(
            label, key=key, type="search", live="200ms", placeholder=hint, max_chars=200
        )
        if not text.strip():
            return
        codes = search(ratings, side, text)
        if not len(codes):
            st.caption(f"No {ratings.words.of(side)} matches that.")
        with st.container(gap=None, key=f"entries found {label}"):
            for code in codes:
                title = for_markdown(ratings.labels(side)[code])
                name = ratings.ids(side)[code]
                entry(title, f"{label} {name}", partial(pick, name))


def entry(text: str, key: str, choose: Callable[[], None]) -> None:
    """A row that wraps and can be chosen, inside a container whose key starts with "entries"."""
    st.button(text, key, on_click=choose, type="tertiary", width="stretch", wrap=True)


@contextmanager
def busy(text: str) -> Iterator[None]:
    """Shows progress after half a second. Each report is also where stale work is stopped."""
    slot, due = st.empty(), monotonic() + 0.5

    def show(task: str, done: float) -> None:
        nonlocal due
        # Touching the state is where Streamlit stops a replaced run.
        st.session_state.get("session")
        if monotonic() >= due:
            slot.progress(done, for_markdown(f"{text}: {task.lower()}" if task else text))
            due = monotonic() + 0.15

    try:
        with st.spinner(text), progress(show):
            yield
    finally:
        slot.empty()


def stages(owner: object, key: Hashable, count: int) -> Iterator[int]:
    """For drawing a panel first from what is quick: stages that are done already are skipped."""
    reached = _reached(owner)
    for stage in range(min(reached.get(key, 0), count - 1), count):
        yield stage
        reached[key] = max(stage, reached.get(key, 0))


@cached
def _reached(owner: object) -> LRUCache[Hashable, int]:
    return LRUCache(6)


def when_asked(session: Session, name: str, label: str, by_itself: bool) -> bool:
    """Whether to do slow work: by itself, or once its button has been pressed for this data."""
    if by_itself or name in session.choices.asked:
        return True
    ask = partial(session.choices.asked.append, name)
    st.button(label, f"ask {name}", on_click=ask, icon=":material/hourglass_top:")
    return False


def folded(session: Session, name: str, label: str, icon: str) -> Any:
    """An expander that stays `open`, or shut, across pages and in the link."""
    choices = session.choices

    def keep(is_open: bool) -> None:
        choices.open = sorted({*choices.open, name} if is_open else set(choices.open) - {name})

    return controlled(
        st.expander, label, name, name in choices.open, keep, icon=f":material/{icon}:"
    )


@contextmanager
def explained() -> Iterator[None]:
    """Says why a panel has nothing to show, and lets the rest of the page go on."""
    try:
        yield
    except InputError as error:
        st.info(for_markdown(error.plain), icon=":material/info:")


def chart(
    figure: go.Figure, key: str, caption: bool = False, tools: Mapping[str, str] = TOOLS
) -> None:
    """With `caption`, the chart's finding stands above it. frame.js works the tools below it."""
    with st.container(key=f"figure {key}", gap=None):
        if caption:
            st.caption(for_markdown(alt_text(figure)))
        st.plotly_chart(
            figure, key=f"{key} chart", alt=alt_text(figure), config={"displayModeBar": False}
        )
        buttons = (f'<button data-tool="{name}">{label}</button>' for name, label in tools.items())
        st.html(f'<div class="cf-tools">{"".join(buttons)}</div>')


def map_chart(figure: go.Figure) -> None:
    with st.container(key="map"):
        chart(figure, "map", tools={"in": "Zoom in", "out": "Zoom out", **FORMATS})


def heading(spec: Spec, name: str = "", color: str = "") -> str:
    """A model's name after its mark. By default, its side's name and its own color."""
    mark = {"item": "●", "user": "◆", None: "■"}[spec.side]
    name = name or (SIDE_LABELS[spec.side] if spec.side else spec.method.label)
    return f':color[{mark}]{{foreground="{color or model_color(spec)}"}} {for_markdown(name)}'


def headings(pair: tuple[Spec, Spec]) -> dict[Spec, str]:
    return dict(
        zip(
            pair,
            map(heading, pair, short_names(*pair), pair_colors(*pair), strict=True),
            strict=True,
        )
    )


def notes(lines: list[str]) -> None:
    for line in lines:
        st.caption(for_markdown(line))


def download(label: str, content: Any, file_name: str, **options: Any) -> None:
    """A function is called on the click, away from the session, so it must not read state."""
    options = {"icon": ":material/download:", **options}
    st.download_button(label, content, file_name, key=file_name, on_click="ignore", **options)


def download_csv(
    label: str, table: pd.DataFrame | Callable[[], pd.DataFrame], file_name: str
) -> None:
    def content() -> bytes:  # Without the byte order mark, Excel garbles accents.
        return to_csv(table() if callable(table) else table).encode("utf-8-sig")

    download(label, content, file_name, mime="text/csv")


def show_code(code: str) -> None:
    with st.expander("Show the code", icon=":material/code:"):
        st.code(code, wrap_lines=True)
