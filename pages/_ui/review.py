"""A file's plan on its sheet, with what it gives, for the visitor to change and accept."""

from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from cf_core.data import Ratings, Side
from cf_core.data.account import Account, Sheet
from cf_core.errors import InputError
from cf_core.reading.apply import marked
from cf_core.reading.delimited import SEPARATORS
from cf_core.reading.formats import open_table
from cf_core.reading.plan import CHOICES, Plan
from cf_core.reading.sources import File, name_of
from cf_core.reading.stored import is_project
from cf_core.text import counted, some
from pages._analysis import roles
from pages._ui import sheet, tables, upload
from pages._ui.dataset import Draft
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.widgets import controlled, download_csv, menu

AUTOMATIC = "Automatic"
WORDS = {
    "layout": (
        "Layout",
        [
            "One entry a row",
            "Users in the rows",
            "Items in the rows",
            "A list in each row",
            "A list in a cell",
        ],
    ),
    "kind": ("Values are", ["Scores", "Counts or clicks"]),
    "zeros": ("Zero is", ["A score", "Nothing"]),
    "dates": ("01/02 is", ["1 February", "January 2"]),
    "fill_down": ("Blank means “as above”", ["For users", "For items", "Never"]),
}
HINTS = {
    "scale": ("Scale", "Such as 1 to 5"),
    "missing": ("Stands for nothing", "Such as 99, or none"),
    "ignore_rows": ("Ignore rows", "Numbers or names"),
    "ignore_columns": ("Ignore columns", "Numbers or names"),
    "encoding": ("Encoding", "Such as cp1252"),
    "separator": ("Separator", ", ".join(SEPARATORS)),
    "sheet": ("Workbook sheet", AUTOMATIC),
}
TITLE_ROLES = {role: sheet.ROLES[role] for role in ("item", "title", "genres", "year", "ignored")}


def draft_panel(session: Session, draft: Draft) -> None:
    account = draft.reading.ratings.account if draft.reading else None
    plan = account.plan if account else draft.stated
    shown = account.sheet if account else _as_stated(draft.file, draft.stated)
    is_open = not is_project(draft.file)  # A project has been read already.

    def change(axis: str, number: int, role: str) -> None:
        if shown:
            find = roles.row_options if axis == "row" else roles.column_options
            upload.edit(session, draft, find(shown, plan, number, role))

    with st.container(border=True):
        st.subheader(for_markdown(name_of([draft.file, *draft.more])), anchor=False)
        if draft.question:
            st.warning(for_markdown(draft.question.plain), icon=":material/help:")
            labels = {label: for_markdown(label) for label in draft.question.answers}
            keep = partial(upload.answer, session, draft)
            controlled(
                st.radio,
                "Your answer",
                "answer",
                draft.answer,
                keep,
                **menu(labels, label_visibility="collapsed", index=None),
            )
        if draft.problem:
            st.error(for_markdown(draft.problem.plain))
        left, right = st.columns([3, 1])
        with left:
            if shown and is_open:
                sheet.draw(shown, "file", change=change)
            if account and (draft.more or not is_open):
                _notes(account)
        with right:
            if draft.reading:
                _counts(draft.reading.ratings)
                st.button(
                    "Use it",
                    on_click=upload.accept,
                    args=(session,),
                    type="primary",
                    icon=":material/check:",
                    disabled=bool(draft.question and not draft.answer),
                    width="stretch",
                )
            st.button("Never mind", on_click=upload.give_up, args=(session,), type="tertiary")
            st.caption("Until you accept, the data that was loaded stays in use.")
        if not is_open:
            return
        if account and account.skipped.count and not draft.more:
            st.caption(for_markdown(account.skipped.note))
        with st.container(horizontal=True):
            titles_button(session, draft)
            if account and account.swap:
                swap = partial(upload.edit, session, draft, account.swap)
                st.button("Swap users and items", on_click=swap, icon=":material/swap_horiz:")
        _titles(session, draft, account)
        with st.expander("More options"), st.container(horizontal=True):
            _options(session, draft, plan)


def titles_button(session: Session, draft: Draft) -> None:
    take = partial(upload.set_titles, session, draft)
    if draft.items:
        st.button(
            f"Remove the titles ({for_markdown(draft.items.name)})", on_click=take, args=(None,)
        )
    else:
        with st.popover("Add titles", icon=":material/label:"):
            upload.file_box("A file of item ids, titles and genres", "titles file", take)


def account_panel(account: Account) -> None:
    if len(account.sheet.cells):
        sheet.draw(account.sheet, "file in use")
    _notes(account)
    for label, listing in {"Skipped": account.skipped, "Repeated": account.repeated}.items():
        if len(listing.rows):
            with st.expander(f"{label} rows: {listing.count:,}"):
                table = listing.rows.rename(columns=str.capitalize)
                tables.table(
                    table.head(tables.MOST_ROWS), f"{label} rows", {"": ".12g"}, height=300
                )
                if listing.count > len(table):
                    st.caption(f"The download has the first {len(table):,}.")
                download_csv("Download them", listing.rows, f"{label.lower()}-rows.csv")


def _notes(account: Account) -> None:
    st.caption("  \n".join(for_markdown(InputError(note).plain) for note in account.notes))


def _counts(ratings: Ratings) -> None:
    colors: dict[Side, str] = {"user": "orange", "item": "blue"}
    for side, color in colors.items():
        examples = for_markdown(some(ratings.examples(side)))
        count = counted(len(ratings.ids(side)), ratings.words.of(side))
        st.markdown(f":{color}[■] **{count}**  \n:small[{examples}]")
    values = (
        "clicks, purchases or plays"
        if ratings.implicit
        else "on a scale from {:g} to {:g}".format(*ratings.scale)
    )
    st.markdown(f":green[■] **{counted(len(ratings), ratings.noun)}**  \n:small[{values}]")


def _as_stated(file: File, stated: dict[str, Any], of_titles: bool = False) -> Sheet | None:
    """The sheet of a file that could not be read, with whichever stated roles it can show."""
    with suppress(InputError):
        plan = Plan.of(stated)
        table = open_table(file, plan, of_titles)[0]
        with suppress(InputError, ValueError):
            return marked(table, plan)
        return marked(table, Plan())
    return None


def _titles(session: Session, draft: Draft, account: Account | None) -> None:
    shown = account.titles if account else draft.items and _as_stated(draft.items, {}, True)

    def change(axis: str, number: int, role: str) -> None:
        if shown:
            upload.edit(session, draft, roles.title_options(shown, axis, number, role))

    if shown:
        st.markdown("**Titles**")
        sheet.draw(shown, "titles", TITLE_ROLES, change)


def _options(session: Session, draft: Draft, plan: dict[str, Any]) -> None:
    def change(name: str, value: str) -> None:
        turned = (
            dict.fromkeys(("user_column", "item_column", "rating_column", "ignore_columns"))
            if name == "layout"
            else {}
        )
        upload.edit(session, draft, turned | {name: None if value in (AUTOMATIC, "") else value})

    for name, (label, words) in WORDS.items():
        labels = {AUTOMATIC: AUTOMATIC, **dict(zip(CHOICES[name], words, strict=True))}
        value, keep = plan.get(name, AUTOMATIC), partial(change, name)
        controlled(st.selectbox, label, f"read {name}", value, keep, **menu(labels, width=190))
    of_titles = {
        f"items_{n}": (f"Titles: {HINTS[n][0].lower()}", HINTS[n][1])
        for n in ("encoding", "separator", "sheet")
    }
    for name, (label, hint) in (HINTS | (of_titles if draft.items else {})).items():
        value = plan.get(name, "")
        if isinstance(value, tuple):
            value = "{:g} to {:g}".format(*value) if name == "scale" else ",".join(value)
        text = f"{value:g}" if isinstance(value, float | int) else value
        controlled(
            st.text_input,
            label,
            f"read {name}",
            text,
            partial(change, name),
            placeholder=hint,
            width=190,
        )
