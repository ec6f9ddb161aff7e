"""Judging a model that was trained elsewhere: the split goes out, and its answers come back."""

import io
from functools import partial
from pathlib import PurePath
from zipfile import ZIP_DEFLATED, ZipFile

import streamlit as st

from cf_core.data.splitting import Fold
from cf_core.errors import InputError
from cf_core.evaluation.experiment import Experiment
from cf_core.evaluation.outside import outside, split_files
from cf_core.reading.sources import File
from pages._ui.markdown import for_markdown
from pages._ui.session import Session
from pages._ui.split_controls import show_problem
from pages._ui.upload import file_box
from pages._ui.widgets import download

FORMS = {"predictions": "user, item, prediction", "lists": "user, item, rank"}


def draw(session: Session, experiment: Experiment) -> None:
    with st.expander("Bring your own model", icon=":material/upload:"):
        st.markdown(
            "Train it on `train.csv`, and bring its answers for `test.csv`. Ids in these files "
            "are exactly as written."
        )
        download("Download the split", partial(_zipped, experiment.folds), "split.zip")
        st.text_input(
            "Its name",
            key="own name",
            placeholder="The file's name",
            max_chars=40,
            width=300,
            live="200ms",
        )
        kinds = ["lists"] if session.ratings.implicit else list(FORMS)
        for column, kind in zip(st.columns(len(kinds)), kinds, strict=True):
            with column:
                file_box(
                    f"{kind.capitalize()}: {FORMS[kind]}",
                    f"own {kind}",
                    partial(_take, session, kind),
                )
    show_problem(session)
    for name in session.private.models:
        st.button(
            f"Remove {for_markdown(name)}",
            f"remove {name}",
            on_click=_remove,
            args=(session, name),
            icon=":material/delete:",
        )


def _zipped(folds: list[Fold]) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in split_files(folds):
            with archive.open(name, "w", force_zip64=True) as file:
                file.writelines(piece.encode() for piece in pieces)
    return buffer.getvalue()


def _take(session: Session, kind: str, file: File) -> None:
    name = st.session_state["own name"].strip() or PurePath(file.name).stem
    models = session.private.models
    earlier = models.get(name)
    try:
        files = earlier.method.template.get_params(deep=False) if earlier else {}
        models[name] = outside(name, **files | {kind: file})
        session.trial().experiment.check(models[name])
        session.trial().experiment.result(models[name])
        session.choices.against = name
    except InputError as error:
        session.private.problem = error.plain
        models.pop(name, None)
        if earlier:
            models[name] = earlier


def _remove(session: Session, name: str) -> None:
    del session.private.models[name]
    session.private.data, session.has_dropped = None, True
