"""Keeps each browser's `Visit` across reloads, and frees it once the browser has gone."""

import asyncio
import gc
import os
import re
from dataclasses import dataclass, field
from functools import cache
from secrets import token_hex
from threading import Lock, Thread
from time import monotonic, sleep

import pyarrow as pa
import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state.common import is_element_id

from pages._ui.visit import Visit

COOKIE = "cf_lab_browser"
IDLE_MINUTES = float(os.environ.get("CF_LAB_IDLE_MINUTES") or 30)
RECONNECT_SECONDS = 120
ROUND_SECONDS = 2


@dataclass
class Browser:
    """`sessions` has each tab's session, with when it was last seen connected."""

    visit: Visit = field(default_factory=Visit)
    sessions: dict[str, float] = field(default_factory=dict)
    seen: float = field(default_factory=monotonic)


_browsers: dict[str, Browser] = {}
_lock = Lock()


def token() -> str:
    """The page's script keeps it in a cookie, which comes back when a tab connects."""
    if "browser" not in st.session_state:
        sent = str(st.context.cookies.get(COOKIE))
        st.session_state.browser = sent if re.fullmatch("[0-9a-f]{48}", sent) else token_hex(24)
    return str(st.session_state.browser)


def visit_of(name: str, session: str | None = None) -> Visit:
    with _lock:
        browser = _browsers.setdefault(name, Browser())
        browser.seen = monotonic()
        if session:
            browser.sessions[session] = browser.seen
        return browser.visit


def visit() -> Visit:
    context = get_script_run_ctx()
    return visit_of(token(), context.session_id if context else None)


def drop_old_widgets() -> None:
    """After a whole run. Streamlit keeps every callback it has seen, and the data behind it."""
    if context := get_script_run_ctx():
        known = context.session_state._state._new_widget_state.widget_metadata
        for widget in set(known) - context.shared.widget_ids_this_run.snapshot():
            if is_element_id(widget):  # The others are a component's events.
                del known[widget]


@cache
def start_tidying() -> None:
    if runtime.exists() and type(runtime.get_instance()) is runtime.Runtime:
        Thread(target=_keep_tidy, args=(runtime.get_instance(),), daemon=True).start()


def _keep_tidy(server: runtime.Runtime) -> None:
    """Streamlit drops a session only when another leaves, and until then it holds on to data."""
    pending = 0
    while True:
        sleep(ROUND_SECONDS)
        if pending:  # By now the sessions are closed, and the page has been drawn again.
            pending -= 1
            gc.collect()
            pa.default_memory_pool().release_unused()
        with _lock:
            if any([_tidy(server, name) for name in list(_browsers)]):  # noqa: C419
                pending = 2


def _tidy(server: runtime.Runtime, name: str) -> bool:
    """Whether anything was let go."""
    browser, now = _browsers[name], monotonic()
    for session in filter(server.is_active_session, browser.sessions):
        browser.seen = browser.sessions[session] = now
    gone = now - browser.seen > 60 * IDLE_MINUTES
    dropped = gone or browser.visit.has_dropped
    browser.visit.has_dropped = False
    patience = 0 if dropped else RECONNECT_SECONDS
    left = [session for session, seen in browser.sessions.items() if now - seen > patience]
    for session in left:
        loop = asyncio.ensure_future(server.stopped).get_loop()
        loop.call_soon_threadsafe(_close, server, session)
        del browser.sessions[session]
    if gone:
        del _browsers[name]
    return dropped or bool(left)


def _close(server: runtime.Runtime, session: str) -> None:
    """Emptied first, as Streamlit's main loop holds on to the last session that it served."""
    if found := server._session_mgr.get_session_info(session):
        found.session.session_state.clear()
        found.session.session_state._new_widget_state.widget_metadata.clear()
    server.close_session(session)
