"""The frame around every page: navigation, the sidebar and the URL."""

from pathlib import Path

import streamlit as st
from starlette.formparsers import MultiPartParser

from cf_core.errors import InputError
from cf_core.models.warm_up import warm_up
from pages._ui import link, sidebar
from pages._ui.lab import Lab
from pages._ui.markdown import for_markdown
from pages._ui.widgets import busy, explained

# Starlette would pass any upload over 1 MB through a temporary file.
MultiPartParser.spool_max_size = 2**31

FOLDER = Path(__file__).parent.parent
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
    st.set_page_config(
        page_title="CF Lab", page_icon=str(FOLDER / "_ui" / "icon.svg"), layout="wide"
    )
    st.logo(
        str(FOLDER / "_ui" / "logo.svg"), icon_image=str(FOLDER / "_ui" / "icon.svg"), size="large"
    )
    pages = [
        st.Page(
            FOLDER / f"{name}.py",
            title=title,
            icon=f":material/{icon}:",
            url_path="home" if name == "compare" else name,
            default=name == "compare",
        )
        for name, (title, icon) in PAGES.items()
    ]
    # The home page has no path of its own, but a link to /compare should work too.
    page = st.navigation([*pages, st.Page(FOLDER / "compare.py", visibility="hidden")])
    with st.container(gap=None):
        try:
            lab = sidebar.draw()
        except InputError as error:
            st.error(for_markdown(error))
            st.stop()
        link.show_problems(lab.visit)
        with busy("Starting"):
            warm_up(lists=False)
    link.write(lab)
    st.session_state.lab = lab
    with explained():
        page.run()
    link.write(lab)


def enter() -> Lab:
    """Each page's first call. A link straight to a page on a fresh server skips app.py."""
    lab: Lab | None = st.session_state.pop("lab", None)
    if lab is None:
        run()
        st.stop()
    return lab
