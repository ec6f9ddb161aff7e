import subprocess
from types import SimpleNamespace

import pytest
from playwright.sync_api import Error

from benchmarks import browsing


@pytest.fixture
def machine(monkeypatch):
    """Nothing is on its PATH. It has some `browsers`, and can download those `offered`."""
    state = SimpleNamespace(browsers=set(), offered=set())

    def launch(channel=None, **_):
        if channel not in state.browsers:
            raise Error("Not installed")
        return channel or "downloaded"

    def install(command, **_):
        state.browsers |= state.offered
        return subprocess.CompletedProcess(command, 1, "", "No network")

    monkeypatch.delenv("CF_LAB_CHROMIUM", raising=False)
    monkeypatch.setattr(browsing.shutil, "which", lambda name: None)
    monkeypatch.setattr(browsing.subprocess, "run", install)
    state.launch = launch
    return state


def test_an_installed_browser_comes_before_a_download(machine):
    machine.browsers, machine.offered = {"msedge"}, {None}
    assert browsing.launch(machine) == "msedge"
    machine.browsers = set()
    assert browsing.launch(machine) == "downloaded"


def test_with_no_browser_to_be_had_the_reason_is_given(machine):
    with pytest.raises(browsing.NoBrowserError, match="No network"):
        browsing.launch(machine)
