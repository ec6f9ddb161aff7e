"""A visitor's own file, from the upload box to the data in use.

A draft is a file with its options. Only `accept` makes it the data in use.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from cf_core import project
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading import read_ratings, titles
from cf_core.reading.sources import File
from cf_core.reading.stored import is_project
from pages._ui import link
from pages._ui.dataset import UPLOAD, DataSet, Draft
from pages._ui.session import Session
from pages._ui.widgets import busy

TEMPLATE = """user,item,rating,time
u1,Alien,5,2024-03-01
u1,Heat,3,2024-03-02
u2,Alien,4,2024-03-02
u2,Heat,2.5,2024-03-05
u2,Up,4,2024-03-09
u3,Up,5,2024-03-11
"""


def file_box(label: str, name: str, take: Callable[..., object], **options: Any) -> None:
    """An upload box that hands its files over and empties, so it never shows one not in use."""
    state = st.session_state
    key = f"{name} {state.get('files taken', 0)}"

    def hand_over() -> None:
        if state[key] and (context := get_script_run_ctx()):
            uploads = state[key] if isinstance(state[key], list) else [state[key]]
            take(*(File(upload.name, upload.getvalue()) for upload in uploads))
            # Streamlit keeps a copy until the tab closes, and has no public call to drop it.
            with suppress(AttributeError):
                for upload in uploads:
                    context.uploaded_file_mgr.remove_file(context.session_id, upload.file_id)  # type: ignore[attr-defined]
            state["files taken"] = state.get("files taken", 0) + 1

    if st.context.headers and not st.context.cookies:
        st.warning("This browser blocks cookies, and an upload needs them. Allow them, and reload.")
    st.file_uploader(label, key=key, on_change=hand_over, **options)


def start(session: Session, *files: File) -> None:
    first, *more = sorted(files, key=lambda file: not is_project(file))
    session.draft = Draft(first, more=tuple(more))


def add_more(session: Session, source: Draft, *files: File) -> None:
    edit(session, replace(source, more=(*source.more, *files)), {})


def edit(session: Session, source: Draft, options: dict[str, Any]) -> None:
    """An option of None is left to the reader again."""
    merged = {name: v for name, v in (source.stated | options).items() if v is not None}
    session.draft = Draft(source.file, source.items, merged, source.more)


def set_titles(session: Session, source: Draft, file: File | None) -> None:
    edit(session, replace(source, items=file), dict.fromkeys(titles.OPTIONS.values()))


def answer(session: Session, source: Draft, label: str) -> None:
    session.draft = replace(source, answer=label, reading=None, problem=None)


def read(draft: Draft) -> None:
    """Once. If there is a question, it is shown by the first answer until one is given."""
    shown = draft.stated
    while not (draft.reading or draft.problem):
        try:
            with busy("Reading your file"):
                files = [draft.file, *draft.more]
                if is_project(draft.file):
                    draft.reading = project.open(files, items=draft.items, **shown)
                else:
                    draft.reading = project.Project(read_ratings(files, items=draft.items, **shown))
        except InputError as error:
            # Without its traceback, which would keep the whole table in memory.
            error.__context__ = None
            if isinstance(error, AmbiguousInputError) and not draft.question:
                draft.question = error.with_traceback(None)
                shown = shown | next(iter(error.answers.values()))
            else:
                draft.problem = error.with_traceback(None)


def accept(session: Session) -> None:
    """More data, or another reading of the same items, keeps the choices that were made."""
    if not ((draft := session.draft) and (reading := draft.reading)):
        return
    ratings, old = reading.ratings, session.upload
    upload = DataSet(ratings, draft)
    if old and old.source and old.source.file is draft.file and old.ratings.kind == ratings.kind:
        same = old.source.more != draft.more or old.ratings.item_ids.equals(ratings.item_ids)
        upload.tag = old.tag if same else upload.tag
    session.set_upload(upload)
    if not (old and old.tag == upload.tag) and is_project(draft.file):
        session.private.rules = reading.rules
        st.session_state.stored = link.of_project(reading) | {"data": [UPLOAD]}


def give_up(session: Session) -> None:
    session.draft, session.has_dropped = None, True
