"""Starts the dashboard and drives it in Chromium. Tests, benchmarks and screenshots share this."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import (
    Browser,
    BrowserType,
    ConsoleMessage,
    Error,
    Locator,
    Page,
    sync_playwright,
)

PATIENCE = 240_000  # Milliseconds; the first start ever compiles the kernels.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
IDLE = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    return all('[data-test-script-state=notRunning]').length
        && !all('[data-stale=true], [data-testid=stSkeleton]').length
        && all('[data-testid=stMain] h1, [data-testid=stAlert], [data-testid=stException]').length
        && all('[data-testid=stPlotlyChart]').every(chart => chart.querySelector('.main-svg'));
}"""
# Counts finished runs of the page's script. A very quick one never shows as running, so the time
# of the server's last message is kept too.
COUNT_RUNS = """window.runs = window.heard = 0;
window.WebSocket = class extends WebSocket {
    constructor(...options) {
        super(...options);
        this.addEventListener('message', () => window.heard = performance.now());
    }
};
new MutationObserver(changes => window.runs += changes.filter(c => c.oldValue == 'running').length)
    .observe(document, {
        subtree: true, attributeOldValue: true, attributeFilter: ['data-test-script-state']
    })"""


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


@contextmanager
def dashboard(
    command: Sequence[str] = (sys.executable, "-m", "cf_core", "serve"),
    port_option: str = "--port",
    **options: Any,
) -> Iterator[Server]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"} | options.pop("env", {})
    process = subprocess.Popen(
        [*command, port_option, str(port)], env=environment, stdout=subprocess.DEVNULL, **options
    )
    try:
        for _ in range(PATIENCE // 50):
            if process.poll() is not None:
                raise RuntimeError(f"The dashboard stopped with status {process.returncode}.")
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield Server(f"http://127.0.0.1:{port}", process.pid)
    finally:
        process.kill()
        process.wait()


class NoBrowserError(RuntimeError):
    pass


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield launch(playwright.chromium)


def launch(kind: BrowserType) -> Browser:
    """The one in `CF_LAB_CHROMIUM`, an installed Chromium, Chrome or Edge, or else a download."""
    if path := os.environ.get("CF_LAB_CHROMIUM"):
        return kind.launch(executable_path=path, args=QUIET)
    paths = filter(None, map(shutil.which, ("chromium", "chromium-browser")))
    installed: list[dict[str, Any]] = [{"executable_path": path} for path in paths]
    for where in [*installed, {"channel": "chrome"}, {"channel": "msedge"}, {}]:
        with suppress(Error):
            return kind.launch(args=QUIET, **where)
    command = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
    download = subprocess.run(command, capture_output=True, text=True)
    try:
        return kind.launch(args=QUIET)
    except Error as error:
        cause = download.stderr + download.stdout if download.returncode else error.message
        raise NoBrowserError(
            "No Chromium, Chrome or Edge is installed, and getting one failed: "
            + " ".join(cause.split())[:300]
        ) from None


class Visitor:
    """One person's browser tab. Each action returns once the page has settled."""

    def __init__(
        self,
        browser: Browser,
        url: str,
        width: int = 1440,
        height: int = 900,
        dark: bool = False,
        touch: bool = False,
    ) -> None:
        self.url, self.touch = url, touch
        self.waited = 0.0  # Seconds, for the last action.
        self.errors: list[str] = []
        self.requests: list[str] = []
        context = browser.new_context(
            viewport={"width": width, "height": height},
            color_scheme="dark" if dark else "light",
            has_touch=touch,
            is_mobile=touch,
        )
        self.page: Page = context.new_page()
        self.page.set_default_timeout(PATIENCE)
        self.page.add_init_script(COUNT_RUNS)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note_error)
        self.page.on("request", lambda request: self.requests.append(request.url))

    def _note_error(self, line: ConsoleMessage) -> None:
        # Opened at a page's own path, Streamlit first tries whether the server is mounted there.
        probing = re.search(r":\d+/\w+/_stcore/(health|host-config)$", line.location["url"])
        if line.type == "error" and not probing:
            self.errors.append(f"{line.text} {line.location['url']}")

    @property
    def main(self) -> Locator:
        return self.page.get_by_test_id("stMain")

    @property
    def text(self) -> str:
        return self.main.inner_text().replace("\u2060", "")

    @contextmanager
    def rerun(self) -> Iterator[None]:
        runs, now = self.page.evaluate("[window.runs, performance.now()]")
        yield
        started = time.perf_counter()
        self._wait_for_a_run(runs, now)
        self.settle()
        self.waited = time.perf_counter() - started
        self._wait_for_silence(250)

    def _wait_for_a_run(self, runs: int, since: float) -> None:
        quiet = f"window.heard > {since} && performance.now() > window.heard + 700"
        self.page.wait_for_function(f"window.runs > {runs} || ({quiet})")

    def _wait_for_silence(self, milliseconds: int) -> None:
        """One action can cause a second run, which starts a moment after the first."""
        now = self.page.evaluate("performance.now()")
        silent = f"performance.now() > Math.max(window.heard, {now}) + {milliseconds}"
        self.page.wait_for_function(f"{silent} && ({IDLE})()")
        self.settle()

    def settle(self) -> None:
        self.page.wait_for_function(IDLE)
        if self.page.get_by_test_id("stException").count():
            self.errors.append(f"An exception on {self.page.url}")

    def open(self, path: str = "") -> None:
        self.page.goto(f"{self.url}/{path}")
        self._wait_for_a_run(0, 0)
        self._wait_for_silence(250)

    def reload(self) -> None:
        self.open(self.page.url.removeprefix(f"{self.url}/"))

    def back(self) -> None:
        with self.rerun():
            self.page.evaluate("history.back()")

    def go(self, title: str) -> None:
        if self.touch:
            self.page.get_by_test_id("stExpandSidebarButton").tap()
        self.press(self.page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True))

    def press(self, target: Locator) -> None:
        with self.rerun():
            target.tap() if self.touch else target.click()

    def button(self, name: str) -> None:
        self.press(self.page.get_by_role("button", name=name).first)

    def tab(self, name: str) -> None:
        self.press(self.page.get_by_role("tab", name=name, exact=True))

    def side(self, side: str) -> None:
        self.press(
            self.page.get_by_test_id("stSidebar").get_by_text(
                f"{side.capitalize()}-based", exact=True
            )
        )

    def choose(self, label: str, option: str) -> None:
        box = self.page.get_by_role("combobox", name=label, exact=True)
        wanted = self.page.get_by_role("option", name=option).first
        for _ in range(20):  # A list closes again if the page is still scrolling.
            box.click()
            self.page.wait_for_timeout(150)
            if wanted.is_visible():
                break
        self.press(wanted)

    def enter(self, label: str, text: str) -> None:
        box = self.page.get_by_role("spinbutton", name=label)
        box.fill(text)
        with self.rerun():
            box.press("Enter")

    def find(self, label: str, text: str) -> None:
        """Types in a search box, and takes the first that it finds."""
        with self.rerun():
            self.page.get_by_label(label, exact=True).fill(text)
        self.press(self.page.locator("[class*=st-key-entries-found] button:visible").first)

    def entries(self, number: int = 0) -> Locator:
        """Those of the first or the second list."""
        return self.main.locator(".cf-lists .list").nth(number).locator("button")

    def table(self, name: str) -> list[list[str]]:
        rows = self.main.get_by_role("table", name=name).first.locator("tbody tr")
        return [row.locator("td").all_text_contents() for row in rows.all()]

    def upload(self, path: Path | list[Path], nth: int = 0) -> None:
        with self.rerun(), self.page.expect_response(lambda answer: answer.request.method == "PUT"):
            self.page.locator("input[type=file]").nth(nth).set_input_files(path)
        self._wait_for_silence(1500)

    def use(self, path: Path | list[Path]) -> None:
        self.upload(path)
        self.button("Use it")

    def give_role(self, line: str, role: str) -> None:
        """On a sheet, to a line such as `file column 2`."""
        with self.rerun():
            self.page.get_by_label(f"Role of {line}", exact=True).select_option(label=role)

    def download(self, name: str) -> bytes:
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name).first.click()
        return Path(download.value.path()).read_bytes()

    def metrics(self) -> list[str]:
        return self.page.get_by_test_id("stMetricValue").all_inner_texts()

    def cell(self, label: str) -> None:
        """In the first table of ratings, such as "User A, Jaws"."""
        self.press(self.main.locator(".cf-grid").get_by_title(label, exact=True).first)

    def click_cell(self, row: int, column: int, size: int) -> None:
        """In the first heatmap."""
        area = self.main.locator(".nsewdrag").first
        area.scroll_into_view_if_needed()
        box = area.bounding_box()
        assert box is not None
        place: Any = {
            "x": box["width"] * (column + 0.5) / size,
            "y": box["height"] * (row + 0.5) / size,
        }
        with self.rerun():
            (area.tap if self.touch else area.click)(position=place, force=True)
