"""Starts the dashboard, from a checkout or from an installed package."""

import signal
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cf_core.project import Project

# What `cf-lab serve DATA` was given. The dashboard runs in this process and offers it to everyone.
served: Project | None = None


def stay_on_this_machine() -> None:
    """Streamlit would ask an outside host for this machine's address, to vet a foreign origin."""
    from streamlit import net_util

    vars(net_util)["get_external_ip"] = lambda: None


def serve(project: Project | None, streamlit_flags: list[str]) -> None:
    global served
    served = project
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Until the server is up and takes Ctrl-C itself.
    package = Path(__file__).parent.parent
    folder = package / "_app" if (package / "_app" / "app.py").exists() else package.parent
    # Imported before the thread starts: two threads must not import the same package at once.
    from streamlit.web.cli import main as streamlit

    import cf_core.reporting.report  # noqa: F401
    from cf_core.models.registry import warm_up

    stay_on_this_machine()
    Thread(target=warm_up, daemon=True).start()
    streamlit(["run", str(folder / "app.py"), *streamlit_flags])
