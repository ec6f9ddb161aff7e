import os

import pytest

from benchmarks.browsing import NoBrowserError, Visitor, chromium, dashboard


@pytest.fixture(scope="session")
def browser():
    try:
        with chromium() as launched:
            yield launched
    except NoBrowserError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def server():
    with dashboard() as started:
        yield started


@pytest.fixture
def visit(browser, request):
    """Opens pages as new visitors. None may meet an error or reach beyond the server."""
    visitors = []

    def open_page(path="", url=None, **options):
        visitors.append(Visitor(browser, url or request.getfixturevalue("server").url, **options))
        visitors[-1].page.set_default_timeout(90_000)
        visitors[-1].open(path)
        return visitors[-1]

    yield open_page
    for visitor in visitors:
        visitor.page.context.close()
    for visitor in visitors:
        assert visitor.errors == []
        assert [
            url for url in visitor.requests if not url.startswith((visitor.url, "blob:", "data:"))
        ] == []
