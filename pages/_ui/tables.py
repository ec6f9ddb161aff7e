"""Tables as plain HTML, which wraps whole titles, can be copied, and needs no toolbar."""

import re
from collections.abc import Collection, Mapping
from html import escape
from typing import Any

import pandas as pd
import streamlit as st
from pandas.api.types import is_numeric_dtype

from pages._analysis.receipts import Step
from pages._ui.widgets import download_csv

MOST_ROWS = 200
MOST_NARROW = 4  # With more columns, each row becomes a card where there is little room.


def table(
    frame: pd.DataFrame,
    alt: str,
    formats: Mapping[str, str] | None = None,
    *,
    height: int | None = None,
    marked: Collection[str] = (),
) -> None:
    """`formats` are by column, or under "" for the rest."""
    shown, formats = frame.head(MOST_ROWS), formats or {}
    kinds = ["number" if is_numeric_dtype(kind) else "text" for kind in frame.dtypes]
    kinds = [
        f"{kind} marked" if name in marked else kind
        for name, kind in zip(frame, kinds, strict=True)
    ]
    headings = [escape(str(name)) for name in frame]
    head = "".join(
        f'<th class="{kind}">{text}</th>' for kind, text in zip(kinds, headings, strict=True)
    )
    rows = []
    for row in shown.itertuples(index=False):
        cells = []
        for c, (name, value) in enumerate(zip(frame, row, strict=True)):
            text = _text(value, formats.get(name, formats.get("", ",.10g")))
            cells.append(f'<td class="{kinds[c]}" data-heading="{headings[c]}">{text}</td>')
        rows.append(f"<tr>{''.join(cells)}</tr>")
    form = "wide" if frame.shape[1] > MOST_NARROW else ""
    _draw(f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody>", alt, form, height)
    if len(frame) > len(shown):
        st.caption(f"The first {len(shown)} of {len(frame):,} are shown.")
        download_csv(
            f"Download all {len(frame):,}",
            frame,
            f"{'-'.join(re.findall(r'\w+', alt.lower()))}.csv",
        )


def bars(steps: list[Step], alt: str) -> None:
    rows = []
    for step in steps:
        place = f"margin-left:{step.left:.1%};width:{step.width:.1%};background:{step.color}"
        kind = "total" if step.is_total else ""
        rows.append(
            f'<tr class="{kind}"><td class="text">{escape(step.label)}</td>'
            f'<td class="bar"><div style="{place}"></div></td>'
            f'<td class="number">{escape(step.text)}</td></tr>'
        )
    _draw("".join(rows), alt, "", None)


def _text(value: Any, form: str) -> str:
    if pd.isna(value):
        return ""
    return format(value, form) if pd.api.types.is_number(value) else escape(str(value))


def _draw(rows: str, alt: str, form: str, height: int | None) -> None:
    limit = f' style="max-height:{height}px" tabindex="0"' if height else ""
    body = f'<table aria-label="{escape(alt)}">{rows}</table>'
    st.html(f'<div class="cf-table {form}"{limit}>{body}</div>')
