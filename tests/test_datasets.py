"""Downloads, against a server on this machine."""

import hashlib
import socket
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
import requests

import cf_core as cf
from cf_core.reading import datasets
from tests.samples import INPUTS

ARCHIVE = (INPUTS / "with-titles.zip").read_bytes()


@pytest.fixture
def serve(tmp_path, monkeypatch):
    answer = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(answer["status"])
            self.send_header("Content-Length", answer["length"])
            self.end_headers()
            self.wfile.write(answer["body"])

    server = HTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("CF_LAB_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(datasets, "DOWNLOADS_URL", f"http://127.0.0.1:{server.server_port}/")
    known = replace(datasets.DATA_SETS["ml-1m"], md5=hashlib.md5(ARCHIVE).hexdigest())
    monkeypatch.setitem(datasets.DATA_SETS, "ml-1m", known)
    yield lambda body, status=200, length=None: answer.update(
        body=body, status=status, length=length or len(body)
    )
    server.shutdown()
    server.server_close()


def test_the_offline_sets(movies):
    assert (len(movies), movies.n_users, movies.n_items) == (100_004, 671, 9_066)
    assert movies.titles[movies.code("item", 108583)] == "108583"
    assert len(cf.load("lectures")) == 73_421


def test_a_download_reports_progress_and_is_kept(serve):
    serve(ARCHIVE)
    heard = []
    with cf.progress(lambda *update: heard.append(update)):
        assert "Amélie" in cf.load("ml-1m").titles
    assert ("Downloading ml-1m", 1.0) in heard
    serve(b"", status=500)
    assert len(cf.load("ml-1m")) == 77


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("ml-100k", (ARCHIVE,), "checksum"),
        ("ml-latest-small", (ARCHIVE[:900],), "damaged"),
        ("ml-latest-small", (ARCHIVE[:900], 200, len(ARCHIVE)), "connection failed"),
        ("ml-1m", (b"gone", 404), "refused"),
    ],
)
def test_a_broken_download_leaves_nothing(serve, tmp_path, name, answer, message):
    serve(*answer)
    with pytest.raises(cf.InputError, match=message):
        cf.load(name)
    assert not list(tmp_path.iterdir())


def test_offline(serve, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(datasets, "DOWNLOADS_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/")
        with pytest.raises(cf.InputError, match="offline"):
            cf.load("ml-1m")


def test_a_bad_certificate_is_not_called_being_offline(serve, monkeypatch):
    def refuse(*_, **__):
        raise requests.exceptions.SSLError("certificate has expired")

    monkeypatch.setattr(requests, "get", refuse)
    with pytest.raises(cf.InputError, match="certificate is expired"):
        cf.load("ml-1m")
