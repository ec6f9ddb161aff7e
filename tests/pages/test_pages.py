"""Every page, run without a browser."""

import contextlib
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import cf_core as cf
from cf_core.models.methods import SIDED_METHODS as METHODS
from cf_core.reading.sources import File
from pages._analysis import people
from pages._ui.markdown import for_markdown
from pages._ui.shell import PAGES
from pages._ui.visit import Choices, Draft, Private, Visit
from tests.samples import EXPECTED, INPUTS, ROOT, from_matrix, random_matrix, typed

TABS = {
    "compare": ("compare tab", ["Who wins where", "Lists", "Test setup", "Report and code"]),
    "similarity": ("similarity tab", ["Nearest neighbors", "Map"]),
}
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


def start(page="compare", upload=None, link=None, **state):
    """`upload` is a `Draft`, or ratings to make one of."""
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=200)
    app.query_params.update(link or {})
    if isinstance(upload, cf.Ratings):
        text = upload.to_frame().to_csv(index=False)
        upload = Draft(File("mine.csv", text.encode()), options={"kind": upload.kind})
    if upload:
        app.session_state["visit"] = Visit(Choices("movies"), draft=replace(upload))
        app.switch_page("pages/data.py").run()
        for accept in (button for button in app.button if button.label == "Use it"):
            accept.click().run()
        assert choices(app).data == "upload"
    elif state:
        app.switch_page("pages/how_it_works.py").run()
    for name, value in state.items():
        if name in Choices.__slots__:
            setattr(choices(app), name, value)
        else:
            app.session_state[name] = value
    return app.switch_page(f"pages/{page}.py").run()


def choices(app):
    return app.session_state["visit"].choices


def visit_everything(upload=None, methods=METHODS, **state):
    app = start(upload=upload, **state)
    visit = app.session_state["visit"]
    data = visit.workspace().ratings
    visit.private[choices(app).data] = Private({data.item_ids[0]: data.scale[1]})
    models = [
        (m, s)
        for m in methods
        for s in ("item", "user")
        if METHODS[m].role == "main" or not data.implicit
    ]
    for index, (method, side) in enumerate(models):
        for page in PAGES if index < 2 else set(PAGES) - {"data", "how_it_works"}:
            key, tabs = TABS.get(page, ("no tabs", []))
            for tab in [None, *tabs]:
                choices(app).method, choices(app).side = method, side
                if tab:
                    app.session_state[key] = tab
                app.switch_page(f"pages/{page}.py").run()
                where = page, tab, method, side
                assert not app.exception, where
                assert app.title and not app.error, where
                for note in app.info:
                    assert is_true_of(data, note.value.replace("\\", "")), (note.value, where)
                assert choices(app).method == method
                texts = [*app.markdown, *app.caption, *app.title]
                assert "nan" not in " ".join(text.value for text in texts).split()


def is_true_of(data, note):
    """A page may say why it shows nothing, but only where the data bears that out."""
    small, lonely = len(data) < 100, len(data) in (data.n_users, data.n_items)
    excuses = {
        "too few ratings to tune": len(data) < 375,
        "too few test ratings": small or lonely,
        "A map needs": len(data) < 30 or lonely or np.ptp(data.values) == 0,
        "nothing left to recommend": data.density > 0.6,
        "No two users share": lonely,
        "has no neighbors": small or lonely,
        "no place on the map": small,
        "fell in the test part": people.typical_user(data) not in cf.split(data).test.user_ids,
    }
    return any(words in note and holds for words, holds in excuses.items())


def distinct_sample_files():
    """Files that hold the same ratings under the same names would only repeat each other."""
    found = {}
    for name, cases in EXPECTED.items():
        for case in (case for case in cases if "error" not in case):
            words = case.get("options", [])
            options = {
                k[2:].replace("-", "_"): v for k, v in zip(words[::2], words[1::2], strict=True)
            }
            ratings = cf.read_ratings(INPUTS / name, **options)
            key = (
                ratings.kind,
                len(ratings),
                ratings.n_users,
                ratings.scale,
                ratings.catalog is None,
                "markup" in name,
            )
            found.setdefault(
                key,
                pytest.param(
                    Draft(File(name, (INPUTS / name).read_bytes()), options=options), id=name
                ),
            )
    return list(found.values())


@pytest.mark.parametrize("draft", distinct_sample_files())
def test_every_page_works_on_each_sample_file(draft):
    visit_everything(
        draft, METHODS if draft.file.name == "plain.csv" else ["learned", "knn", "textbook"]
    )


@pytest.mark.parametrize("name", ODD_SETS)
def test_every_page_works_on_odd_data(name):
    visit_everything(ODD_SETS[name](), ["learned", "knn", "textbook", "surprise-zscore"])


@pytest.mark.parametrize("name", ["movies", "lectures"])
def test_every_page_works_on_the_built_in_sets(name):
    visit_everything(data=name, methods=["learned", "surprise-means"])


@pytest.mark.parametrize("page", PAGES)
def test_a_single_rating_breaks_no_page(page):
    app = start(page, typed("a: x5"))
    assert not app.exception
    assert app.title or "too few ratings (1)" in app.info[0].value.replace("\\", "")


def test_the_sweep_fails_when_lists_cannot_be_made(monkeypatch):
    def refuse(*_, **__):
        raise cf.InputError("No list today.")

    monkeypatch.setattr(cf.Model, "recommend", refuse)
    with pytest.raises(AssertionError, match="No list today"):
        visit_everything(ODD_SETS["six ratings"](), ["knn"])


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
        assert list(shown[name]) == pytest.approx(
            cf.model(name).fit(train).predict(15, shown["title"].map(items))
        )


@pytest.mark.parametrize(
    "link",
    [
        {"data": "nope"},
        {"data": "upload"},
        {"model": "item:knn,k=0"},
        {"model": "bias"},
        {"user": "0"},
        {"seed": "x"},
        {"split": "file"},
    ],
)
def test_a_bad_link_falls_back_and_says_so(link):
    app = start(link=link)
    assert "was ignored" in app.warning[0].value
    assert [metric.value for metric in app.metric] == ["0.845", "0.872"]


@pytest.mark.parametrize(
    ("method", "widget", "setting", "value"),
    [
        ("learned", "number_input", "ridge", 8),
        ("learned", "selectbox", "k", 10),
        ("knn", "number_input", "shrinkage", 25),
        ("knn", "selectbox", "center", "mean"),
        ("textbook", "toggle", "clip", True),
    ],
)
def test_a_setting_reaches_both_sides_and_can_be_reset(movies, method, widget, setting, value):
    app = start(link={"model": f"item:{method}"}, settings_open=True)
    before = [metric.value for metric in app.metric]
    getattr(app, widget)(f"{method} {setting} widget").set_value(value).run()
    models = [f"{side}:{method},{setting}={value}" for side in ("item", "user")]
    expected = [f"{r.rmse:.3f}" for r in cf.compare(models, movies, lists=False).results]
    assert [metric.value for metric in app.metric] == expected
    assert [metric.value for metric in app.sidebar.button[0].click().run().metric] == before


@pytest.mark.parametrize("side", ["item", "user"])
@pytest.mark.parametrize("rows", ["A genre", "One and its neighbors", "A chosen few"])
def test_each_kind_of_heatmap_beside_a_second_measure(side, rows):
    app = start("similarity", side=side, heatmap_rows=rows, beside="pearson", color="Overlap")
    assert not app.exception
    assert [heading.value for heading in app.subheader] == [
        "Learned weights",
        "Pearson",
        "The evidence",
    ]
    assert len(app.get("plotly_chart")) == 3


def test_any_models_can_stand_next_to_each_other(movies):
    added = ["item:knn,k=5", "item:knn,k=100", "popular", "item:nonsense"]
    app = start(lineup=added, judge=added[0], against=added[1])
    assert not app.exception
    assert "Unknown method" in app.error[0].value
    assert list(app.dataframe[0].value.index[6:9]) == added[:3]
    verdict = cf.compare(added[:2], movies, lists=False).verdict.text
    assert for_markdown(verdict) in [text.value for text in app.markdown]


def test_users_worth_a_look(movies):
    app, counts = start("predictions"), movies.by_user.counts
    menu = app.get("menu_button")[0]
    found = [choices(app.get("menu_button")[0].click(option).run()).user for option in menu.options]
    assert [counts[movies.code("user", user)] for user in found[:2]] == [np.median(counts), 20]
    assert len(set(found)) == 3


def test_settings_stay_with_their_data_set():
    app = start(link={"model": "item:learned,ridge=1,reg_user=1"})
    tuned = [metric.value for metric in app.metric]
    assert (
        app.selectbox("data widget")
        .set_value("lectures")
        .run()
        .title[0]
        .value.startswith("User-based wins")
    )
    assert [
        metric.value for metric in app.selectbox("data widget").set_value("movies").run().metric
    ] == tuned


def test_a_receipt_lists_every_term():
    terms = (
        start(
            "predictions",
            typed("a: x5 y1; b: x5 z4; c: x5 y2"),
            method="textbook",
            user="a",
            **{"item terms": True},
        )
        .dataframe[2]
        .value
    )
    assert terms["similarity"].iloc[-1] == pytest.approx(5 / 75**0.5)


def test_a_time_split_without_times_can_be_undone():
    app = start(link={"data": "lectures", "split": "time"})
    assert "have no times" in app.info[0].value
    assert (
        app.selectbox("split widget")
        .set_value("random")
        .run()
        .title[0]
        .value.startswith("User-based wins")
    )


def test_tuned_settings_apply_everywhere_and_reach_the_link(movies):
    app = start("tune", link={"model": "item:knn"})
    app.main.button[0].click().run()
    tuned = cf.compare(["item:knn", "user:knn"], movies, tune=True).results
    link = {name: np.ravel(app.query_params[name])[0] for name in ("model", "other")}
    assert list(link.values()) == [result.tuned for result in tuned]
    assert [metric.value for metric in start(link=link).metric] == [f"{r.rmse:.3f}" for r in tuned]


@pytest.mark.parametrize(
    ("page", "state", "shown"),
    [
        ("compare", {"compare tab": "Report and code"}, lambda app: app.metric[0].value),
        ("data", {}, lambda app: app.metric[0].value),
        (
            "predictions",
            {"genre": "Horror"},
            lambda app: f"{app.dataframe[0].value['prediction'][0]:.4f}",
        ),
        ("similarity", {}, lambda app: f"{app.dataframe[0].value['similarity'][0]:.4f}"),
        ("tune", {}, lambda app: app.metric[0].value),
    ],
)
def test_the_code_shown_gives_the_numbers_shown(page, state, shown):
    app = start(page, link={"model": "user:knn,k=9", "min_per_item": "2", "seed": "3"}, **state)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(app.code[0].value, {})
    figure = shown(app).replace(",", "")
    numbers = re.findall(r"\d+\.?\d*", printed.getvalue().replace(",", ""))
    assert figure in {f"{float(n):.{len(figure.partition('.')[2])}f}" for n in numbers}


def test_pickers_search_on_the_server_when_there_are_many_ids():
    everyone = np.arange(13_000)
    app = start("predictions", cf.Ratings.from_columns(everyone, everyone % 50, 1 + everyone % 5))
    assert len(app.selectbox("User widget").options) <= 51
    app.text_input("User search").set_value("12999").run()
    assert choices(app.selectbox("User widget").set_value("User 12999").run()).user == "12999"
