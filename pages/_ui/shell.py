"""The frame around every page: navigation, the sidebar, the link and the browser's own script."""

from pathlib import Path

import streamlit as st
from starlette.formparsers import MultiPartParser

from cf_core.cli.serving import stay_on_this_machine
from cf_core.errors import InputError
from cf_core.models.warm_up import warm_up
from pages._ui import browsers, downloads, link, sidebar
from pages._ui.lab import Lab
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, explained

# Starlette would pass any upload over 1 MB through a temporary file.
MultiPartParser.spool_max_size = 2**31
stay_on_this_machine()

FOLDER = Path(__file__).parent
STYLE, SCRIPT = ((FOLDER / f"frame.{kind}").read_text(encoding="utf-8") for kind in ("css", "js"))
PAGES = {
    "compare": ("Compare", "balance"),
    "data": ("Data", "table"),
    "similarity": ("Similarity", "grid_on"),
    "predictions": ("Predictions", "format_list_numbered"),
    "try_it": ("Try it", "star"),
    "tune": ("Tune", "instant_mix"),
    "how_it_works": ("How it works", "calculate"),
}


def run() -> None:
    st.set_page_config(page_title="CF Lab", page_icon=str(FOLDER / "icon.svg"), layout="wide")
    st.logo(str(FOLDER / "logo.svg"), icon_image=str(FOLDER / "icon.svg"), size="large")
    pages = [
        st.Page(
            FOLDER.parent / f"{name}.py",
            title=title,
            icon=f":material/{icon}:",
            url_path="home" if name == "compare" else name,
            default=name == "compare",
        )
        for name, (title, icon) in PAGES.items()
    ]
    # The home page has no path of its own, but a link to /compare should work too.
    page = st.navigation([*pages, st.Page(FOLDER.parent / "compare.py", visibility="hidden")])
    name = page.url_path if page.url_path in PAGES else "compare"
    with st.container(gap="xxsmall"):
        link.adopt_data(browsers.visit(), name)
        _frame()
        downloads.settle(name)
        try:
            lab = sidebar.draw(name)
        except InputError as error:
            st.error(for_markdown(error))
            st.stop()
        link.show_problems()
        st.caption(for_markdown(sidebar.in_use(lab)))
        with busy("Starting"):
            warm_up(lists=False)
    link.write(lab, name)
    st.session_state.lab = lab
    with explained():
        page.run()
    link.write(lab, name)
    browsers.drop_old_widgets()


def enter() -> Lab:
    """Each page's first call. A link straight to a page on a fresh server skips app.py."""
    lab: Lab | None = st.session_state.pop("lab", None)
    if lab is None:
        run()
        st.stop()
    return lab


def _frame() -> None:
    def keep_tap() -> None:
        st.session_state.tapped = st.session_state.frame.get("tapped")

    browsers.start_tidying()
    st.html(f"<style>{STYLE}</style>")
    st.components.v2.component("frame", js=SCRIPT)(
        key="frame",
        data={"cookie": f"{browsers.COOKIE}={browsers.token()}"},
        on_tapped_change=keep_tap,
    )
