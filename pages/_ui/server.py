"""What the server does for sessions: it gives each browser a cookie, and frees what it has left.

Streamlit keeps every callback that it has seen and every tab that has closed, with the data behind
them, and has no public call to drop them. So two functions here reach inside it. If a later version
differs there, an upload is freed only when Streamlit lets go of the tab.
"""

import asyncio
import ctypes
import gc
import logging
import os
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from secrets import token_hex
from time import monotonic

import pyarrow as pa
import streamlit as st
from starlette.formparsers import MultiPartParser
from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from cf_core.cli.serving import stay_on_this_machine
from pages._ui import ahead
from pages._ui.dataset import open_shared
from pages._ui.session import COOKIE, Session, lock, sessions

IDLE_MINUTES = float(os.environ.get("CF_LAB_IDLE_MINUTES") or 30)
RECONNECT_SECONDS = 120
ROUND_SECONDS = 2


async def give_cookie(request: Request, answer: RequestResponseEndpoint) -> Response:
    """With the page itself, so that it comes back when the tab connects. Scripts cannot read it."""
    response = await answer(request)
    if COOKIE not in request.cookies and "html" in response.headers.get("content-type", ""):
        secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
        response.set_cookie(COOKIE, token_hex(24), httponly=True, secure=secure, samesite="lax")
    return response


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    MultiPartParser.spool_max_size = 2**31  # Or any upload over 1 MB would pass through the disk.
    stay_on_this_machine()
    if not st.get_option("server.headless"):
        host, port, path = map(
            st.get_option, ("browser.serverAddress", "server.port", "server.baseUrlPath")
        )
        asyncio.get_running_loop().run_in_executor(
            None, webbrowser.open, f"http://{host}:{port}/{path}"
        )
    ahead.start()
    tidying = asyncio.create_task(_keep_tidy())
    yield
    tidying.cancel()


def note_tab(session: Session) -> None:
    if context := get_script_run_ctx():
        with lock:
            session.tabs[context.session_id] = monotonic()


def drop_old_widgets() -> None:
    """After a whole run. Keys that are no widget's are a component's events."""
    with suppress(AttributeError):
        if context := get_script_run_ctx():
            known = context.session_state._state._new_widget_state.widget_metadata
            for widget in set(known) - context.shared.widget_ids_this_run.snapshot():
                if widget.startswith("$$ID"):
                    del known[widget]


async def _keep_tidy() -> None:
    pending = 0
    while True:
        await asyncio.sleep(ROUND_SECONDS)
        if pending:  # By now the tabs are closed, and the page has been drawn again.
            pending -= 1
            await asyncio.to_thread(_give_back_memory)
        with lock:
            for browser in list(sessions):
                try:
                    pending = 2 if _tidy(runtime.get_instance(), browser) else pending
                except Exception:  # One browser's trouble must not end all freeing.
                    logging.getLogger(__name__).exception("A session could not be freed.")


def _give_back_memory() -> None:
    if not sessions:  # With nobody left, the shared work goes too.
        open_shared.cache_clear()
    gc.collect()
    pa.default_memory_pool().release_unused()
    with suppress(OSError, AttributeError, TypeError):  # Only glibc keeps freed memory like this.
        ctypes.CDLL(None).malloc_trim(0)


def _tidy(server: runtime.Runtime, browser: str) -> bool:
    """Whether anything was let go."""
    session, now = sessions[browser], monotonic()
    for tab in filter(server.is_active_session, session.tabs):
        session.seen = session.tabs[tab] = now
    gone = now - session.seen > 60 * IDLE_MINUTES
    dropped, session.has_dropped = gone or session.has_dropped, False
    patience = 0 if dropped else RECONNECT_SECONDS
    left = [tab for tab, seen in session.tabs.items() if now - seen > patience]
    for tab in left:
        del session.tabs[tab]
        with suppress(Exception):  # One tab's trouble must not end all freeing.
            if found := server._session_mgr.get_session_info(tab):
                found.session.session_state.clear()  # The main loop holds on to its last tab.
                found.session.session_state._new_widget_state.widget_metadata.clear()
            server.close_session(tab)
    if gone:  # Callbacks may still hold the session itself.
        session.upload, session.draft, session.brought = None, None, {}
        del sessions[browser]
    return dropped or bool(left)
