"""Every page, run without a browser."""

import contextlib
import io

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import cf_core as cf
from cf_core.models.spec import IMPLICIT_METHODS, METHODS
from pages._ui.shell import PAGES
from pages._ui.workspace import Workspace
from tests.samples import EXPECTED, INPUTS, ROOT, from_matrix, random_matrix, typed

TABS = {
    "compare": ("compare tab", ["Who wins where", "Lists", "Test setup", "Report and code"]),
    "similarity": ("similarity tab", ["Nearest neighbors", "Map"]),
}
ODD_SETS = {
    "one rating": lambda: typed("a: x5"),
    "six ratings": lambda: typed("a: x5 y1; b: x5 z4; c: x5 y2"),
    "all equal": lambda: typed("a: x3 y3; b: x3 z3; c: y3 z3 p3"),
    "all rated": lambda: from_matrix(random_matrix(0, 5, 4, 1)),
    "no overlap": lambda: cf.Ratings.from_columns(range(500), range(500), np.arange(500) % 5),
    "no overlap, implicit": lambda: cf.Ratings.from_columns(range(500), range(500), [1] * 500, kind="implicit"),
    "tunable, -10 to 10": lambda: from_matrix(random_matrix(0, 40, 30, 0.5, 0, -10, 10)),
    "tunable, implicit": lambda: from_matrix(random_matrix(0, 60, 30, 0.4), "implicit"),
}


def start(page="compare", ratings=None, link=None, **state):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=200)
    app.query_params.update(link or {})
    if ratings is not None:
        state |= {"upload": Workspace(ratings), "data": "upload"}
    for name, value in state.items():
        app.session_state[name] = value
    return app.switch_page(f"pages/{page}.py").run()


def visit_everything(ratings=None, methods=METHODS, **state):
    app = start(ratings=ratings, **state)
    data = ratings or cf.load(state["data"])
    app.session_state["own"] = {(app.session_state["data"], "my ratings"): {data.item_ids[0]: data.scale[1]}}
    choices = [(m, s) for m in methods for s in ("item", "user") if m in IMPLICIT_METHODS or not data.implicit]
    for index, (method, side) in enumerate(choices):
        for page in PAGES if index < 2 else set(PAGES) - {"data", "how_it_works"}:
            key, tabs = TABS.get(page, ("no tabs", []))
            for tab in [None, *tabs]:
                app.session_state["method"], app.session_state["side"] = method, side
                if tab:
                    app.session_state[key] = tab
                app.switch_page(f"pages/{page}.py").run()
                assert not app.exception, (page, tab, method, side, app.exception[0].stack_trace[-3:])
                assert app.title or app.info
                assert app.session_state["method"] == method
                assert "nan" not in " ".join(m.value for m in [*app.markdown, *app.caption, *app.title]).split()


def distinct_sample_files():
    """Files that hold the same ratings under the same names would only repeat each other."""
    found = {}
    for name, cases in EXPECTED.items():
        for case in (case for case in cases if "error" not in case):
            words = case.get("options", [])
            options = {k[2:].replace("-", "_"): v for k, v in zip(words[::2], words[1::2], strict=True)}
            ratings = cf.read_ratings(INPUTS / name, **options)
            key = ratings.kind, len(ratings), ratings.n_users, ratings.scale, ratings.catalog is None, "markup" in name
            found.setdefault(key, pytest.param(ratings, id=name))
    return list(found.values())


@pytest.mark.parametrize("ratings", distinct_sample_files())
def test_every_page_works_on_each_sample_file(ratings):
    visit_everything(ratings, ["learned", "knn", "textbook"] if ratings.catalog is None else METHODS)


@pytest.mark.parametrize("name", ODD_SETS)
def test_every_page_works_on_odd_data(name):
    visit_everything(ODD_SETS[name](), ["learned", "knn", "textbook", "surprise-zscore"])


@pytest.mark.parametrize("name", ["movies", "lectures"])
def test_every_page_works_on_the_built_in_sets(name):
    visit_everything(data=name, methods=["learned", "surprise-means"])


def test_six_ratings_get_a_heatmap_predictions_and_a_note():
    six = ODD_SETS["six ratings"]()
    assert "Too few ratings" in start("compare", six).title[0].value
    assert start("similarity", six).get("plotly_chart")
    listed = start("predictions", six, user="a").dataframe[0].value
    assert list(listed["prediction"]) == list(cf.model("item:learned").fit(six).predict("a", "z"))


def test_held_out_ratings_stand_beside_both_predictions(movies):
    shown = start("predictions", link={"user": "15", "model": "user:knn"}).dataframe[-1].value
    train, test = cf.split(movies)
    items = dict(zip(test.labels("item"), test.item_ids, strict=True))
    assert len(shown) == (test.to_frame()["user"] == "15").sum()
    for name in ("item:knn", "user:knn"):
        assert list(shown[name]) == pytest.approx(cf.model(name).fit(train).predict(15, shown["title"].map(items)))


@pytest.mark.parametrize(
    "link",
    [{"data": "nope"}, {"data": "upload"}, {"model": "item:knn,k=0"}, {"model": "bias"}, {"user": "0"}, {"seed": "x"}, {"split": "file"}],
)
def test_a_bad_link_falls_back_and_says_so(link):
    app = start(link=link)
    assert "was ignored" in app.warning[0].value
    assert [metric.value for metric in app.metric] == ["0.845", "0.872"]


def test_a_time_split_without_times_can_be_undone():
    app = start(link={"data": "lectures", "split": "time"})
    assert "have no times" in app.info[0].value
    assert app.selectbox("split widget").set_value("random").run().title[0].value.startswith("User-based wins")


def test_tuned_settings_apply_everywhere_and_reach_the_link(movies):
    app = start("tune", link={"model": "item:knn"})
    app.main.button[0].click().run()
    tuned = cf.compare(["item:knn", "user:knn"], movies, tune=True, lists=False).results
    link = {name: np.ravel(app.query_params[name])[0] for name in ("model", "other")}
    assert list(link.values()) == [result.tuned for result in tuned]
    assert [metric.value for metric in start(link=link).metric] == [f"{r.rmse:.3f}" for r in tuned]


@pytest.mark.parametrize(
    ("page", "state", "shown"),
    [
        ("compare", {"compare tab": "Report and code"}, lambda app: app.metric[0].value),
        ("data", {}, lambda app: app.metric[0].value),
        ("predictions", {"genre": "Horror"}, lambda app: f"{app.dataframe[0].value['prediction'][0]:.6f}"),
        ("similarity", {}, lambda app: f"{app.dataframe[0].value['similarity'][0]:.6f}"),
        ("tune", {}, lambda app: f"{app.session_state['upload'].experiment(None).tuner().curve('user:knn,k=9', 'k')[20]:.6f}"),
    ],
)
def test_the_code_shown_gives_the_numbers_shown(page, state, shown, movies):
    link = {"model": "user:knn,k=9", "min_per_item": "2"}
    app = start(page, link=link, upload=Workspace(movies.at_least(1, 2)), **state) if page != "tune" else start(page, movies.at_least(1, 2), link={"model": "user:knn,k=9"}, min_per_item=2)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(app.code[0].value, {})
    assert shown(app)[:-1] in printed.getvalue()


def test_pickers_search_on_the_server_when_there_are_many_ids():
    everyone = np.arange(13_000)
    app = start("predictions", cf.Ratings.from_columns(everyone, everyone % 50, 1 + everyone % 5))
    assert len(app.selectbox("user widget").options) <= 51
    app.text_input("user search").set_value("12999").run()
    assert app.selectbox("user widget").set_value("User 12999").run().session_state["user"] == "12999"
