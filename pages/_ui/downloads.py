"""MovieLens downloads, which go on whatever is clicked meanwhile."""

from dataclasses import dataclass
from threading import Lock, Thread

import streamlit as st

from cf_core.errors import InputError
from cf_core.parallel import progress
from cf_core.reading.datasets import DATA_SETS
from pages._ui.dataset import open_shared
from pages._ui.markdown import for_markdown
from pages._ui.session import current


@dataclass
class Download:
    task: str = "Connecting"
    share: float = 0.0
    running: bool = True
    problem: str = ""


_downloads: dict[str, Download] = {}
_lock = Lock()


def start(name: str) -> None:
    with _lock:
        if name not in _downloads or not _downloads[name].running:
            _downloads[name] = Download()
            Thread(target=_fetch, args=(name, _downloads[name]), daemon=True).start()
    current().download = name


def settle(page: str) -> None:
    """Shows the visitor's download. Once it is done, the Data page switches to it."""
    session = current()
    if not (name := session.download):
        return
    download = _downloads[name]
    if download.running:
        _watch(download)
        return
    session.download = None
    if download.problem:
        st.error(for_markdown(download.problem))
    elif page == "data":
        session.choose_data(name)
    else:
        st.success(f"{DATA_SETS[name].label} has arrived. Choose it under Data set.")


@st.fragment(run_every=0.5)
def _watch(download: Download) -> None:
    if not download.running:
        st.rerun()
    st.progress(download.share, download.task)


def _fetch(name: str, download: Download) -> None:
    def note(task: str, share: float) -> None:
        download.task, download.share = task, share

    download.problem = f"{name} could not be opened."
    try:
        with progress(note):
            open_shared(name)
        download.problem = ""
    except InputError as error:
        download.problem = error.plain
    finally:
        download.running = False
