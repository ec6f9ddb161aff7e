"""A file as the sheet that it is, with each row's and column's role in color and in a menu."""

from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path

import streamlit as st

from cf_core.data.account import Sheet

STYLE = (Path(__file__).parent / "sheet.css").read_text(encoding="utf-8")
SCRIPT = """
export default function ({ data, parentElement, setTriggerValue }) {
  const box = parentElement.querySelector(".sheet");
  box.innerHTML = data;
  box.onchange = ({ target }) =>
    setTriggerValue("changed", [...target.name.split(" "), target.value]);
}
"""
ROW_ROLES = {"header": "Header", "data": "Data", "ignored": "Ignore"}
ROLES = {"user": "Users", "item": "Items", "rating": "Values", "time": "Times", "name": "Names"}
ROLES |= {"title": "Titles", "genres": "Genres", "year": "Years", "ignored": "Ignore"}


def draw(
    sheet: Sheet,
    key: str,
    roles: Mapping[str, str] = ROLES,
    change: Callable[[str, int, str], None] | None = None,
) -> None:
    """`change` gets `row` or `column`, its number and its new role. Without it, roles are fixed."""

    def menu(axis: str, number: int, role: str, offered: Mapping[str, str]) -> str:
        if change is None:
            return f"<span>{(ROLES | ROW_ROLES)[role].replace('Ignore', 'Ignored')}</span>"
        options = "".join(
            f'<option value="{name}"{" selected" * (name == role)}>{label}</option>'
            for name, label in ({role: (ROLES | ROW_ROLES)[role]} | dict(offered)).items()
        )
        label = f"Role of {key} {axis} {number}"
        return f'<select name="{axis} {number}" aria-label="{label}">{options}</select>'

    def line(start: str, texts: list[str], role: str) -> str:
        # Along the top of a matrix stand the items, or the users.
        kinds = [
            across if role == "header" and kind == "rating" and across else kind
            for kind in columns.values()
        ]
        cells = (
            f'<td class="{k}" title="{escape(t[:300])}">{escape(t[:60])}</td>'
            for k, t in zip(kinds, texts, strict=True)
        )
        return f'<tr class="{role}"><th scope="row">{start}</th>{"".join(cells)}</tr>'

    columns = {c: sheet.columns.get(c, "ignored") for c in sheet.cells}
    kinds = list(sheet.columns.values())
    across = ("user" if "item" in kinds else "item") if kinds.count("rating") > 1 else None
    head = "".join(
        f'<th class="{r}">{menu("column", c, r, roles)}</th>' for c, r in columns.items()
    )
    lines = [line("", [sheet.names[c - 1] for c in columns], "header")] if sheet.has_names else []
    for place, (row, texts) in enumerate(sheet.cells.iterrows()):
        if row != (sheet.cells.index[place - 1] + 1 if place else 1):
            lines.append(f'<tr class="gap"><th>⋮</th><td colspan="{len(columns)}"></td></tr>')
        role = sheet.rows.get(row, "data")
        offered = {
            n: label
            for n, label in ROW_ROLES.items()
            if n != "header" or (row < 100 and not sheet.has_names)
        }
        offered = {n: label for n, label in offered.items() if n != "ignored" or "user" in roles}
        lines.append(line(f"<i>{row:,}</i>{menu('row', row, role, offered)}", texts.tolist(), role))
    html = (
        f'<table aria-label="The {key} as a sheet"><tr><th></th>{head}</tr>{"".join(lines)}</table>'
    )
    component = st.components.v2.component(
        "sheet", html='<div class="sheet" tabindex="0"></div>', css=STYLE, js=SCRIPT
    )
    # Not in the callback, which Streamlit would keep, and the file with it.
    event = component(key=f"{key} sheet", data=html, on_changed_change=lambda: None).get("changed")
    if change and event:
        change(event[0], int(event[1]), event[2])
        st.rerun()
    if len(sheet.names) > len(columns):
        st.caption(f"{len(columns)} of {len(sheet.names):,} columns are shown.")
