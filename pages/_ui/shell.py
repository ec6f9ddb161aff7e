"""The frame around every page: navigation, the sidebar, the link and the browser's own script."""

from pathlib import Path
from typing import Any

import streamlit as st

from cf_core.errors import InputError
from cf_core.models.registry import warm_up
from pages._ui import ahead, downloads, link, server, sidebar
from pages._ui.markdown import for_markdown
from pages._ui.session import Session, current
from pages._ui.widgets import busy, explained

FOLDER = Path(__file__).parent
STYLE, SCRIPT = ((FOLDER / f"frame.{kind}").read_text(encoding="utf-8") for kind in ("css", "js"))
PAGES = {
    "compare": ("Compare", "balance"),
    "tour": ("Tour", "slideshow"),
    "data": ("Data", "table"),
    "similarity": ("Similarity", "grid_on"),
    "predictions": ("Predictions", "format_list_numbered"),
    "try_it": ("Try it", "star"),
    "tune": ("Tune", "instant_mix"),
    "how_it_works": ("How it works", "calculate"),
}


@ahead.visiting()
def run() -> None:
    st.set_page_config(page_title="CF Lab", page_icon=str(FOLDER / "icon.svg"), layout="wide")
    st.logo(str(FOLDER / "logo.svg"), icon_image=str(FOLDER / "icon.svg"), size="large")
    pages = [
        st.Page(
            path(name),
            title=title,
            icon=f":material/{icon}:",
            url_path="home" if name == "compare" else name,
            default=name == "compare",
        )
        for name, (title, icon) in PAGES.items()
    ]
    # The home page has no path of its own, but a link to /compare should work too.
    page = st.navigation([*pages, st.Page(path("compare"), visibility="hidden")])
    name = page.url_path if page.url_path in PAGES else "compare"
    with st.container(gap="xxsmall"):
        session, st.session_state.page = current(), name
        server.note_tab(session)
        link.adopt_data(session, name)
        _frame()
        downloads.settle(name)
        try:
            sidebar.draw(session, name)
        except InputError as error:
            st.error(for_markdown(error))
            st.stop()
        ahead.follow(session)
        link.show_problems()
        if name != "tour":
            st.caption(for_markdown(sidebar.in_use(session, name)))
        with busy("Starting"):
            warm_up(lists=False)
    link.write(session, name)
    st.session_state.session = session
    with explained():
        page.run()
    link.write(session, name)
    server.drop_old_widgets()


def enter() -> Session:
    """Each page's first call. It also draws the frame, if the page was run by itself."""
    session: Session | None = st.session_state.pop("session", None)
    if session is None:
        run()
        st.stop()
    return session


def path(page: str) -> Path:
    return FOLDER.parent / f"{page}.py"


def open_user(session: Session, tap: dict[str, Any], tested: bool) -> None:
    """On Predictions: the user who was tapped, and any item."""
    choices = session.choices
    choices.user, choices.item, choices.tested = str(tap["user"]), tap.get("item"), tested
    st.switch_page(path("predictions"))


def _frame() -> None:
    def keep_tap() -> None:
        st.session_state.tapped = st.session_state.frame.get("tapped")

    st.html(f"<style>{STYLE}</style>")
    st.components.v2.component("frame", js=SCRIPT)(
        key="frame", on_tapped_change=keep_tap, on_narrow_change=lambda: None
    )
