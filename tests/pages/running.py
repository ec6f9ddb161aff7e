"""Runs the dashboard without a browser."""

import html
import re
from dataclasses import replace
from secrets import token_hex

from streamlit.testing.v1 import AppTest

import cf_core as cf
from cf_core.reading.sources import File
from pages._ui.dataset import Draft
from pages._ui.session import session_of
from tests.samples import ROOT


def start(page="compare", upload=None, **link):
    """`upload` is a `Draft`, or ratings to make one of. The other keywords are the link."""
    token = token_hex(24)
    if isinstance(upload, cf.Ratings):
        text = (
            upload.to_frame()
            .set_axis(["user", "item", "value"], axis="columns")
            .to_csv(index=False)
        )
        options = {"kind": upload.kind, "rating_column": "value"}
        upload = Draft(File("mine.csv", text.encode()), options=options)
    if upload:
        session_of(token).draft = replace(upload)
        app = _open("data", token, {})
        for accept in (button for button in app.button if button.label == "Use it"):
            accept.click().run()
        assert choices(app).data == "upload"
        link["data"] = "upload"
    return _open(page, token, link)


def _open(page, token, link):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=200)
    app.session_state["browser"] = token
    app.query_params.update(link)
    return app.switch_page(f"pages/{page}.py").run()


def choices(app):
    return app.session_state["choices"]


def visit(app):
    return session_of(app.session_state["browser"])


def press(app, label):
    return next(button for button in app.button if label in plain(button.label)).click().run()


def metrics(app):
    return [metric.value for metric in app.metric]


def plain(markdown):
    return re.sub(r"\\(.)|\*\*|\u2060", lambda found: found[1] or "", markdown)


def tables(app):
    """Each table's rows, by the table's name."""
    found = {}
    for element in app.get("html"):
        if name := re.search(r'<table aria-label="(.*?)"', element.proto.body):
            rows = re.findall("<tr.*?</tr>", element.proto.body)
            cells = (re.findall("<td.*?>(.*?)</td>", row) for row in rows)
            found[html.unescape(name[1])] = [list(map(html.unescape, row)) for row in cells if row]
    return found


def entries(app):
    """Each of the two lists, as its titles or else as what stands in their place."""
    body = "".join(element.proto.body for element in app.get("html"))
    lists = re.findall('<div class="list".*?</div>', body)
    return [list(map(html.unescape, re.findall("<(?:cite|p)>(.*?)</", each))) for each in lists]


def words(app):
    """What can be read on the page, but for code and the marks of charts."""
    texts = [
        element.value
        for kind in ("title", "header", "subheader", "markdown", "caption", "info", "warning")
        for element in app.get(kind)
    ]
    for kind in ("button", "metric", "selectbox", "number_input", "tab", "download_button"):
        texts += [element.label for element in app.get(kind)]
    texts += [option for box in app.selectbox for option in box.options]
    for element in app.get("html"):
        texts += re.findall("<(?:t[dh]|small|p)\\b.*?>(.*?)</", element.proto.body)
    for chart in app.get("plotly_chart"):
        texts += re.findall(r'"(?:text|name|alt|hovertemplate)": ?"(.*?)"', chart.proto.spec)
    return plain("\n".join(texts))
