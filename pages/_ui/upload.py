"""A visitor's own file: reading it, asking about it, and overruling the reader.

The draft is the latest file with its options. It replaces the loaded data only once it reads.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from cf_core.data.account import Account
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading import first_rows, read_ratings
from cf_core.reading.delimited import ENCODINGS, SEPARATORS
from cf_core.reading.options import CHOICES, NO_COLUMN
from cf_core.reading.sources import File
from pages._ui.markdown import for_markdown
from pages._ui.visit import Draft, visit
from pages._ui.widgets import busy, controlled
from pages._ui.workspace import UPLOAD, Workspace

TEMPLATE = """user,item,rating,time
u1,Alien,5,2024-03-01
u1,Heat,3,2024-03-02
u2,Alien,4,2024-03-02
u2,Heat,2.5,2024-03-05
u2,Up,4,2024-03-09
u3,Up,5,2024-03-11
"""
AUTOMATIC = "Automatic"
WORDS = {
    "layout": ("Layout", ["One rating a row", "Matrix, users in rows", "Matrix, items in rows"]),
    "header": ("Header row", ["Yes", "No"]),
    "kind": ("Values are", ["Ratings", "Clicks, purchases or plays"]),
    "zeros": ("Zero is", ["A score", "Not rated"]),
    "dates": ("01/02 is", ["1 February", "January 2"]),
}


def uploader() -> None:
    st.file_uploader(
        "Upload your own ratings",
        key="ratings file",
        on_change=_take_file,
        help="CSV or other delimited text, Excel, Parquet or JSON, also zipped; one rating a row "
        "or a matrix. It stays in memory for your visit only.",
    )
    read_draft()
    you = visit()
    if you.problem and you.draft:
        _show_problem(you.problem, you.draft)


def template_button() -> None:
    st.download_button(
        "Template file",
        TEMPLATE,
        "ratings-template.csv",
        "text/csv",
        on_click="ignore",
        icon=":material/download:",
    )


def change_options(**options: Any) -> None:
    if draft := visit().draft:
        merged = {
            name: value for name, value in (draft.options | options).items() if value is not None
        }
        visit().draft = replace(draft, options=merged)


def swap(account: Account) -> None:
    visit().draft = visit().good_draft
    change_options(**account.swap)


def read_draft() -> None:
    """Reads the draft if it is new. On success the page starts again, with the new data."""
    you = visit()
    draft = you.draft
    if draft is None or draft is you.tried_draft:
        return
    try:
        with busy("Reading your file"):
            ratings = read_ratings(draft.file, items=draft.items, **draft.options)
    except InputError as error:
        # Without its traceback, which would keep the whole table in memory.
        error.__context__ = None
        you.tried_draft, you.problem = draft, error.with_traceback(None)
        return
    same_kind = you.upload and you.upload.ratings.kind == ratings.kind
    same_file = you.good_draft and you.good_draft.file is draft.file
    you.choose_data(UPLOAD, afresh=not (same_file and same_kind))
    you.upload, you.problem = Workspace(ratings), None
    you.good_draft = you.tried_draft = draft
    st.rerun()


def options_form(draft: Draft, columns: list[str]) -> None:
    """Every decision of the reader as a control. `columns` are the names to choose from."""
    options = draft.options

    def select(label: str, name: str, labels: dict[Any, str]) -> None:
        labels = {AUTOMATIC: AUTOMATIC, **labels}
        value = options.get(name, AUTOMATIC)
        labels.setdefault(value, str(value))

        def keep(new: str) -> None:
            change_options(**{name: None if new == AUTOMATIC else new})

        controlled(
            st.selectbox,
            label,
            f"read {name}",
            value,
            keep,
            options=list(labels),
            format_func=labels.get,
            width=190,
        )

    with st.container(horizontal=True):
        numbered = {str(number): f"{number}: {name}" for number, name in enumerate(columns, 1)}
        for role in ("user", "item", "rating", "time"):
            optional = {NO_COLUMN: "None"} if role in ("rating", "time") else {}
            select(f"{role.capitalize()} column", f"{role}_column", numbered | optional)
        for name, (label, words) in WORDS.items():
            select(label, name, dict(zip(CHOICES[name], words, strict=True)))
        select("Separator", "separator", {word: word.capitalize() for word in SEPARATORS})
        select("Encoding", "encoding", {name: name for name in ENCODINGS[1:]})
        for label, name, hint in (
            ("Means “not rated”", "missing", "Such as 99, or none"),
            ("Scale", "scale", "Such as 1 to 5"),
            ("Workbook sheet", "sheet", AUTOMATIC),
        ):
            value = options.get(name, "")
            text = value if isinstance(value, str) else "{:g} to {:g}".format(*value)
            controlled(
                st.text_input,
                label,
                f"read {name}",
                text,
                partial(_keep_text, name),
                placeholder=hint,
                width=190,
            )


def items_uploader() -> None:
    st.file_uploader(
        "Add titles: a file of item ids, titles and genres", key="items file", on_change=_take_items
    )


def _keep_text(name: str, text: str) -> None:
    change_options(**{name: text.strip() or None})


def _take_file() -> None:
    if file := st.session_state["ratings file"]:
        visit().draft = Draft(File(file.name, file.getvalue()))
    elif visit().problem:
        _give_up()


def _take_items() -> None:
    file = st.session_state["items file"]
    if draft := visit().draft:
        visit().draft = replace(draft, items=file and File(file.name, file.getvalue()))


def _give_up() -> None:
    you = visit()
    you.draft = you.tried_draft = you.good_draft
    you.problem = None


def _show_problem(problem: InputError, draft: Draft) -> None:
    if isinstance(problem, AmbiguousInputError):
        st.warning(for_markdown(problem.question), icon=":material/help:")
    else:
        st.error(for_markdown(problem.plain), icon=":material/error:")
    with st.container(horizontal=True):
        for number, (label, options) in enumerate(getattr(problem, "answers", {}).items()):
            st.button(
                for_markdown(label),
                f"answer {number}",
                on_click=partial(change_options, **options),
                type="primary",
            )
        st.button("Never mind", on_click=_give_up)
    st.caption("The data that was loaded is still in use.")
    with st.expander("Say how to read it", key="failed options", on_change="rerun") as folded:
        if not folded.open:
            return
        try:
            found = first_rows(draft.file, **draft.options)
        except InputError:
            options_form(draft, [])
            return
        st.dataframe(found, hide_index=True, alt="The first rows of the file")
        options_form(draft, list(found.iloc[0]) if len(found) else [])
