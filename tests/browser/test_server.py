"""What goes on in the server between clicks: downloads, and freeing what visitors brought."""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from time import sleep

import pytest
from playwright.sync_api import expect

from benchmarks.browsing import dashboard
from tests.samples import INPUTS

ARCHIVE = (INPUTS / "with-titles.zip").read_bytes()
# The usual server, which also keeps a file in step with the number of uploads that are in memory.
COUNTING = """
import os, pathlib, threading, time, weakref
from cf_core.cli.commands import main
from cf_core.data.ratings import Ratings
from cf_core.reading.sources import File

alive = []
def watch(kind, is_upload):
    make = kind.__init__
    def init(self, *arguments, **options):
        make(self, *arguments, **options)
        if is_upload(self):
            alive.append(weakref.ref(self))
    kind.__init__ = init
watch(File, lambda file: file.name == "secret.csv")
watch(Ratings, lambda ratings: "secret" in ratings.user_ids)

def count():
    while True:
        pathlib.Path(os.environ["COUNT"]).write_text(str(sum(ref() is not None for ref in alive)))
        time.sleep(0.1)
threading.Thread(target=count, daemon=True).start()
main()
"""


@pytest.fixture(scope="module")
def mirror():
    """Refuses one set, and holds the others back until it is told to go on."""
    go_on = Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if "32m" in self.path:
                return self.send_error(403)
            self.send_response(200)
            self.send_header("Content-Length", len(ARCHIVE))
            self.end_headers()
            go_on.wait()
            return self.wfile.write(ARCHIVE)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", go_on
        go_on.set()
        server.shutdown()


@pytest.fixture(scope="module")
def watched(mirror, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    environment = {
        "CF_LAB_DATA_DIR": str(folder / "data"),
        "CF_LAB_DOWNLOADS_URL": mirror[0],
        "CF_LAB_IDLE_MINUTES": "0.05",
        "COUNT": str(folder / "count"),
        "no_proxy": "127.0.0.1",
    }
    with dashboard([sys.executable, "-c", COUNTING, "serve"], env=environment) as server:
        yield server.url, folder


def test_downloads_go_on_finish_or_say_why_not(visit, mirror, watched):
    you = visit("data", watched[0])

    def download(name):
        button = you.page.get_by_role("button", name=f"Download MovieLens {name}")
        if not button.is_visible():
            you.page.get_by_role("button", name="More MovieLens sets").click()
        button.click()

    download("latest small")
    expect(you.main.get_by_test_id("stProgress")).to_be_visible()
    you.page.keyboard.press("Escape")
    you.page.get_by_role("spinbutton", name="per user").fill("2")
    you.page.keyboard.press("Enter")
    you.page.wait_for_url("**min_per_user=2*")
    mirror[1].set()
    expect(you.main).to_contain_text("In use: MovieLens latest small", timeout=30_000)
    for name, cause in {"32M": "the server refused", "100K": "checksum is wrong"}.items():
        you.settle()
        download(name)
        expect(you.main.get_by_test_id("stAlert")).to_contain_text(cause, timeout=30_000)
    assert [path.name for path in (watched[1] / "data").iterdir()] == ["ml-latest-small.zip"]


@pytest.mark.parametrize("how", ["remove", "leave"])
def test_an_upload_is_really_freed(visit, watched, how, tmp_path):
    (path := tmp_path / "secret.csv").write_text(
        (INPUTS / "plain.csv").read_text().replace("\n101,", "\nsecret,")
    )
    you = visit("data", watched[0])
    you.use(path)
    for page in ("Compare", "Predictions", "Data"):
        you.go(page)
    you.reload()

    def count_reaches(wanted):
        for _ in range(300):
            if (text := (watched[1] / "count").read_text()) and wanted(int(text)):
                return True
            sleep(0.1)
        return False

    assert count_reaches(lambda count: count > 2)
    you.button("Remove") if how == "remove" else you.page.close()
    assert count_reaches(lambda count: count == 0)
