"""A visitor's own file, from the upload box to the data in use.

A draft is a file with its options. It replaces the data in use only once it reads and, unless its
names settled everything, once the visitor has seen and accepted the reading.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from cf_core.errors import InputError
from cf_core.reading import read_ratings
from cf_core.reading.sources import File
from pages._ui.visit import Draft, Upload, Visit
from pages._ui.widgets import busy
from pages._ui.workspace import UPLOAD, Workspace

TEMPLATE = """user,item,rating,time
u1,Alien,5,2024-03-01
u1,Heat,3,2024-03-02
u2,Alien,4,2024-03-02
u2,Heat,2.5,2024-03-05
u2,Up,4,2024-03-09
u3,Up,5,2024-03-11
"""


def file_box(label: str, name: str, take: Callable[[File], object], **options: Any) -> None:
    """An upload box that hands its file over and empties, so it never shows one not in use."""
    state = st.session_state
    key = f"{name} {state.get('files taken', 0)}"

    def hand_over() -> None:
        if (upload := state[key]) and (context := get_script_run_ctx()):
            take(File(upload.name, upload.getvalue()))
            files: Any = context.uploaded_file_mgr  # It would keep a copy until the session ends.
            files.remove_file(context.session_id, upload.file_id)
            state["files taken"] = state.get("files taken", 0) + 1

    st.file_uploader(label, key=key, on_change=hand_over, **options)


def start(you: Visit, file: File) -> None:
    you.draft = Draft(file)


def edit(you: Visit, *, review: bool = True, **changes: Any) -> None:
    """A changed copy of the draft at hand or, if there is none, of the file in use."""
    if source := you.draft or (you.upload and you.upload.draft):
        if "items" in changes:  # A column that was chosen in one file is not that of the next.
            changes["options"] = {n: v for n, v in source.options.items() if n != "title_column"}
        you.draft = replace(source, reading=None, problem=None, review=review, **changes)


def change_options(you: Visit, options: dict[str, Any], review: bool = True) -> None:
    if source := you.draft or (you.upload and you.upload.draft):
        merged = {n: value for n, value in (source.options | options).items() if value is not None}
        edit(you, options=merged, review=review)


def read_draft(you: Visit) -> None:
    """Reads the draft if it is new. If that needs no look, the page starts again with its data."""
    draft = you.draft
    if draft is None or draft.reading or draft.problem:
        return
    try:
        with busy("Reading your file"):
            draft.reading = read_ratings(draft.file, items=draft.items, **draft.options)
    except InputError as error:
        # Without its traceback, which would keep the whole table in memory.
        error.__context__ = None
        draft.problem = error.with_traceback(None)
        return
    settled = draft.reading.account is not None and draft.reading.account.plan.settled
    seen_before = you.upload is not None and you.upload.draft.file is draft.file
    if not draft.review and (settled or seen_before):
        accept(you)
        st.rerun()


def accept(you: Visit) -> None:
    if (draft := you.draft) and (ratings := draft.reading):
        old = you.upload and you.upload.draft.file is draft.file and you.upload.workspace.ratings
        same_ids = old and old.kind == ratings.kind and old.item_ids.equals(ratings.item_ids)
        you.choose_data(UPLOAD, afresh=not same_ids)
        upload = Upload(draft, Workspace(ratings))
        if same_ids and you.upload:
            upload = replace(upload, tag=you.upload.tag)
        you.upload, you.draft = upload, None


def give_up(you: Visit) -> None:
    you.draft, you.has_dropped = None, True
