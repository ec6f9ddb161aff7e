"""Every tab of every page, on each kind of data."""

import re

import numpy as np
import pytest

import cf_core as cf
from cf_core.models.registry import METHODS
from cf_core.reading.sources import File
from pages._analysis import people
from pages._ui.dataset import Draft
from pages._ui.shell import PAGES
from tests.pages.running import choices, plain, start, visit, words
from tests.samples import EXPECTED, INPUTS, from_matrix, random_matrix, typed

TABS = {
    "compare": ["evidence", "differences", "where", "models", "reach", "both", "setup"],
    "tour": [f"slide {number}" for number in range(1, 7)],
    "similarity": ["heatmap", "filled", "neighbors", "map"],
    "predictions": ["history", "hidden", "export"],
    "tune": ["ratings", "lists"],
}
VIEWS = {f"slide {n}": (n, "similarity") for n in range(1, 7)} | {"filled": (1, "filled")}
CHOOSABLE = [name for name, method in METHODS.items() if method.role != "yardstick"]
ODD_SETS = {
    "six ratings": lambda: typed("a: x5 y1; b: x5 z4; c: x5 y2"),
    "all equal": lambda: typed("a: x3 y3; b: x3 z3; c: y3 z3 p3"),
    "all rated": lambda: from_matrix(random_matrix(0, 5, 4, 1)),
    "no overlap": lambda: cf.Ratings.from_columns(range(500), range(500), np.arange(500) % 5),
    "no overlap, implicit": lambda: cf.Ratings.from_columns(
        range(500), range(500), [1] * 500, kind="implicit"
    ),
    "tunable, -10 to 10": lambda: from_matrix(random_matrix(0, 40, 30, 0.5, 0, -10, 10)),
    "tunable, implicit": lambda: from_matrix(random_matrix(0, 60, 30, 0.4), "implicit"),
}


def visit_everything(upload=None, methods=(), **link):
    """Every tab with the default method. Other methods and the other side get each page's first."""
    app = start("try_it", upload, **link)
    data = visit(app).upload.ratings if upload else cf.load(link["data"])
    visit(app).brought[choices(app).data].trying.ratings[data.item_ids[0]] = data.scale[1]
    choices(app).open = ["arithmetic", "figures", "filled"]
    methods = [m for m in methods if METHODS[m].role == "main" or not data.implicit]
    screens = [("learned", "item", page, tab) for page in PAGES for tab in TABS.get(page, [None])]
    for number, method in enumerate(["learned", *methods]):
        side = "item" if number % 2 else "user"
        screens += [(method, side, page, None) for page in PAGES if page != "data"]
    for screen in screens:
        chosen = choices(app)
        chosen.method, chosen.side, page, chosen.tabs[screen[2]] = screen
        chosen.lesson, chosen.slide, chosen.color = (
            screen[0],
            *VIEWS.get(screen[3], (1, "similarity")),
        )
        app.switch_page(f"pages/{page}.py").run()
        assert not app.exception, screen
        assert app.title and not app.error, screen
        remarks = re.findall("<p>(.*?)</p>", "".join(each.proto.body for each in app.get("html")))
        for note in [*(plain(info.value) for info in app.info), *remarks]:
            is_mean = note == "It makes no lists." and link.get("judge") == "mean"
            assert is_mean or is_true_of(data, note), (note, screen)
        assert choices(app).method == screen[0]
        assert "nan" not in words(app).split(), screen
        if data.implicit and page != "data":  # That page quotes the file.
            assert re.findall(r".*\b(?:[Rr]atings?|(?<!it )[Rr]ated?)\b.*", words(app)) == [], (
                screen
            )


def is_true_of(data, note):
    """A page may say why it shows nothing, but only where the data bears that out."""
    small, lonely = len(data) < 100, len(data) in (data.n_users, data.n_items)
    excuses = {
        f"too few {data.noun}s to tune": len(data) < 375,
        f"too few test {data.noun}s": small or lonely,
        "too few ratings to say how sure": len(data) < 625,
        "too little data to tell": small or lonely or data.n_users <= 40,
        "agree on every hidden rating": lonely or np.ptp(data.values) == 0,
        "Too few users have enough history": data.n_users < 100 or lonely,
        "A map needs": len(data) < 30 or lonely or np.ptp(data.values) == 0,
        "nothing left to recommend": data.density > 0.6,
        "No two users share": lonely,
        "has no neighbors": small or lonely,
        "no place on the map": small,
        "fell in the test part": people.typical_user(data) not in cf.split(data).test.user_ids,
    }
    return any(words in note and holds for words, holds in excuses.items())


def distinct_sample_files():
    """One of each kind that the pages treat differently."""
    found = {}
    for name, cases in EXPECTED.items():
        for case in (case for case in cases if "error" not in case):
            words = case.get("options", [])
            options = {
                k[2:].replace("-", "_"): v for k, v in zip(words[::2], words[1::2], strict=True)
            }
            ratings = cf.read_ratings(INPUTS / name, **options)
            key = (ratings.kind, ratings.in_stars, ratings.catalog is None, "markup" in name)
            found.setdefault(
                key,
                pytest.param(
                    Draft(File(name, (INPUTS / name).read_bytes()), options=options), id=name
                ),
            )
    return list(found.values())


@pytest.mark.parametrize("draft", distinct_sample_files())
def test_every_page_works_on_each_sample_file(draft):
    visit_everything(draft, ["knn"])


def test_every_page_works_with_each_method():
    visit_everything(Draft(File("plain.csv", (INPUTS / "plain.csv").read_bytes())), CHOOSABLE)


@pytest.mark.parametrize(
    ("judge", "against"), [("mf", "popular"), ("mean", "combined"), ("item:knn", "item:learned")]
)
def test_every_page_works_with_other_pairs(judge, against):
    visit_everything(from_matrix(random_matrix(0, 150, 40, 0.4)), judge=judge, against=against)


@pytest.mark.parametrize("name", ODD_SETS)
def test_every_page_works_on_odd_data(name):
    visit_everything(ODD_SETS[name](), ["knn", "combined", "classic", "surprise-zscore"])


@pytest.mark.parametrize("name", ["movies", "lectures"])
def test_every_page_works_on_the_built_in_sets(name):
    visit_everything(data=name, methods=["combined"])


@pytest.mark.parametrize("page", PAGES)
def test_a_single_rating_breaks_no_page(page):
    app = start(page, typed("a: x5"))
    assert not app.exception
    assert app.title or "too few ratings (1)" in plain(app.info[0].value)


def test_the_sweep_fails_when_lists_cannot_be_made(monkeypatch):
    def refuse(*_, **__):
        raise cf.InputError("No list today.")

    monkeypatch.setattr(cf.Model, "recommend", refuse)
    with pytest.raises(AssertionError, match="No list today"):
        visit_everything(ODD_SETS["six ratings"](), ["knn"])
