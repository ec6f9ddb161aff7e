"""What the pages show is what the library gives, for what was chosen."""

import contextlib
import html
import io
import json
import re

import numpy as np
import pytest

import cf_core as cf
from cf_core.reading.sources import File
from pages._analysis.matrix import filled
from pages._ui.dataset import Draft
from tests.pages.running import choices, entries, metrics, plain, press, start, tables, visit, words
from tests.samples import all_pairs, from_matrix, noise, random_matrix, read_text, triples, typed

SIX = typed("a: x5 y1; b: x5 z4; c: x5 y2")


def rmses(ratings, *models, **how):
    return [f"{r.rmse:.3f}" for r in cf.compare(models, ratings, lists=False, **how).results]


def follow(app, page="compare"):
    """Opens the page's link as someone else."""
    return start(page, **app.query_params)


def test_six_ratings_get_a_heatmap_predictions_and_a_note():
    assert "Too few ratings" in start("compare", SIX).title[0].value
    assert start("similarity", SIX).get("plotly_chart")
    app = start("predictions", SIX, user="a", item="z")
    assert entries(app) == [["z"], ["z"]]
    assert f"{cf.model('item:learned').fit(SIX).predict('a', 'z')[0]:.1f} ★" in words(app)
    assert "too few ratings to say how sure" in words(app)


def test_both_lists_follow_the_pair_and_tick_what_was_hidden(movies):
    app = start("predictions", user="15", model="user:knn", against="popular", tested="true")
    train, test = cf.split(movies)
    lists = [cf.model(name).fit(train).recommend(15) for name in ("user:knn", "popular")]
    assert entries(app) == [list(each["title"]) for each in lists]
    liked = test.to_frame().query("user == '15' and rating >= 4")["item"]
    ticked = re.findall("✓</mark><cite>(.*?)<", "".join(e.proto.body for e in app.get("html")))
    hits = [title for each in lists for title in each["title"][each["item"].isin(liked)]]
    assert list(map(html.unescape, ticked)) == hits != []


def test_hidden_ratings_stand_beside_both_predictions(movies):
    app = start("predictions", user="15", model="user:knn", tab="hidden")
    titles, _, *guesses = zip(*tables(app)["Hidden ones and the guesses"], strict=True)
    train, test = cf.split(movies)
    items = dict(zip(test.labels("item"), test.item_ids, strict=True))
    for name, shown in zip(("user:knn", "item:knn"), guesses, strict=True):
        expected = cf.model(name).fit(train).predict(15, [items[title] for title in titles])
        assert list(shown) == [f"{value:.2f}" for value in expected]


@pytest.mark.parametrize(
    "link",
    [
        {"data": "nope"},
        {"data": "upload", "min_per_item": "50"},
        {"model": "item:knn,k=0"},
        {"model": "bias"},
        {"user": "0"},
        {"seed": "x"},
        {"split": "file"},
        {"genre": "Opera"},
    ],
)
def test_a_bad_link_falls_back_and_says_so(link):
    app = start(**link)
    assert "was ignored" in app.warning[0].value
    assert metrics(app) == ["0.841", "0.868"]


def test_a_link_holds_every_choice():
    app = start("similarity", also="item:knn,k=2", model="user:learned,ridge=3")
    chosen = choices(app)
    chosen.tabs["similarity"], chosen.add = "neighbors", ["mf", "item:knn,k=7"]
    chosen.all_users, chosen.seed, chosen.top, chosen.split, chosen.folds = True, 4, 5, "kfold", 3
    chosen.rows, chosen.size, chosen.color, chosen.beside = "few", 50, "difference", "pearson"
    chosen.min_per_user, chosen.min_per_item, chosen.judge, chosen.against = 2, 3, "mf", "item:knn"
    chosen.user, chosen.item, chosen.genre = "15", "260", "Horror"
    chosen.pair, chosen.few_items, chosen.few_users = ["1", "2"], ["3", "1"], ["7", "9"]
    chosen.cell, chosen.example, chosen.edits = ["User A", "Jaws"], ["0,0,3,5"], ["1,1,"]
    chosen.lesson, chosen.step, chosen.slide, chosen.rows_genre, chosen.group = (
        "knn",
        2,
        3,
        "War",
        "1",
    )
    chosen.on, chosen.tested, chosen.open, chosen.asked = "lists", True, ["figures"], ["rivals"]
    assert choices(follow(app.run(), "similarity")) == chosen


def test_a_link_names_what_it_cannot_carry():
    app = start("try_it")
    visit(app).brought["movies"].trying.ratings["260"] = 5
    assert "260" not in str(app.run().query_params)
    assert "the sender's own ratings" in plain(follow(app, "try_it").warning[0].value)


def test_a_filter_and_a_setting_are_named_wherever_they_act():
    app = start(min_per_item="50", also="item:knn,k=2", tab="models")
    assert "43,083 of 100,004 ratings, with at least 50 per item" in plain(
        app.main.caption[0].value
    )
    assert re.search(r"Nearest neighbors.{,24}k\): 2", words(app))
    assert "43,083" not in words(press(app, "Use them all"))


@pytest.mark.parametrize(
    ("method", "widget", "setting", "value"),
    [
        ("learned", "number_input", "ridge", 0.3),
        ("learned", "selectbox", "k", 10),
        ("knn", "number_input", "shrinkage", 25),
        ("knn", "selectbox", "center", "mean"),
        ("textbook", "toggle", "clip", True),
    ],
)
def test_a_setting_reaches_both_sides_and_can_be_reset(method, widget, setting, value):
    ratings = from_matrix(random_matrix(0, 60, 40, 0.1))
    app = start(upload=ratings, model=f"item:{method}", open="settings")
    before = metrics(app)
    getattr(app, widget)(f"{method} {setting} widget").set_value(value).run()
    models = [f"{side}:{method},{setting}={value}" for side in ("item", "user")]
    assert metrics(app) == rmses(ratings, *models) != before
    assert metrics(press(app, "Reset the settings")) == before


@pytest.mark.parametrize("side", ["item", "user"])
@pytest.mark.parametrize("rows", ["genre", "near", "few"])
def test_each_kind_of_heatmap_shares_its_scale_with_a_second_measure(side, rows):
    few = {"few_items": ["1", "260", "356"], "few_users": ["15", "73", "547"], "size": "15"}
    app = start("similarity", side=side, rows=rows, beside="pearson", **few)
    own, plain, _ = (json.loads(chart.proto.spec)["data"][0] for chart in app.get("plotly_chart"))
    assert own["z"] != plain["z"]
    assert (own["zmin"], own["zmax"]) == (plain["zmin"], plain["zmax"])


def test_any_models_can_be_judged_and_stay_chosen(movies):
    added = ["item:knn,k=5", "popular", "item:nonsense"]
    app = start(tab="models", add=added, judge=added[0], against="item:learned", open="settings")
    assert "Unknown method" in app.error[0].value
    assert metrics(app) == rmses(movies, added[0], "item:learned")
    app.number_input("learned ridge widget").set_value(8).run()
    assert metrics(app) == rmses(movies, added[0], "item:learned,ridge=8")


def test_users_worth_a_look(movies):
    app, counts = start("predictions"), movies.by_user.counts
    menu = app.get("menu_button")[0]
    found = [choices(app.get("menu_button")[0].click(option).run()).user for option in menu.options]
    assert [counts[movies.code("user", user)] for user in found[:2]] == [np.median(counts), 20]
    assert len(set(found)) == 3


def test_settings_stay_with_their_data_set():
    app = start(model="item:learned,ridge=1,reg_user=1")
    tuned = metrics(app)
    app.selectbox("data widget").set_value("lectures").run()
    assert metrics(app) == rmses(cf.load("lectures"), "item:learned", "user:learned")
    assert metrics(app.selectbox("data widget").set_value("movies").run()) == tuned


def test_a_receipt_lists_every_term():
    app = start("predictions", SIX, model="item:textbook", user="a", open="arithmetic")
    assert f"{5 / 75**0.5:.3f}" in tables(app)["Every term of item:textbook"][-1]


@pytest.mark.parametrize("page", ["compare", "tune"])
def test_a_time_split_without_times_can_be_undone(page):
    app = start(page, from_matrix(random_matrix(0, 60, 40)), split="time")
    assert "have no times" in app.info[0].value
    assert len(metrics(app.selectbox("split widget").set_value("random").run())) == 2


def test_tuning_starts_from_the_settings_in_use_and_reaches_the_link(movies):
    app = start("tune", model="item:knn,k=2,shrinkage=50")
    tuner = cf.Experiment(movies).tuner()
    models = [f"{side}:knn,k=2,shrinkage=50" for side in ("item", "user")]
    best = [str(tuner.best(model, lists=False, keep_written=False)) for model in models]
    assert metrics(app) == [f"{tuner.score(model):.4f}" for model in best]
    press(app, "Apply these everywhere")
    assert [np.ravel(app.query_params[name])[0] for name in ("model", "other")] == best
    assert metrics(follow(app)) == rmses(movies, *best)
    assert words(app).count("Keep the settings in use.") == 2


@pytest.mark.parametrize(
    ("page", "link", "shown"),
    [
        ("compare", {"tab": "setup"}, lambda app: metrics(app)[0]),
        ("data", {}, lambda app: metrics(app)[0]),
        (
            "predictions",
            {"genre": "Horror"},
            lambda app: tables(app)["Every term of user:knn,k=9"][0][-1],
        ),
        ("similarity", {}, lambda app: tables(app)["This pair under every measure"][0][1]),
        ("tune", {}, lambda app: metrics(app)[0]),
    ],
)
def test_the_code_shown_gives_the_numbers_shown(page, link, shown):
    app = start(page, model="user:knn,k=9", min_per_item="20", seed="3", open="arithmetic", **link)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(app.run().code[0].value, {})
    figure = shown(app).replace(",", "")
    numbers = re.findall(r"\d+\.?\d*", printed.getvalue().replace(",", ""))
    assert figure in {f"{float(n):.{len(figure.partition('.')[2])}f}" for n in numbers}


def test_a_search_finds_one_of_very_many_ids():
    everyone = np.arange(13_000)
    app = start("predictions", cf.Ratings.from_columns(everyone, everyone % 50, 1 + everyone % 5))
    app.text_input[0].set_value("12999").run()
    assert choices(press(app, "User 12999")).user == "12999"


def test_where_nothing_works_the_first_screen_says_so():
    app = start("compare", noise(0, 300, 400, 550))
    assert "For now, keep to" in words(app) and "Neither clearly beats" in app.title[0].value


def test_folds_in_a_link_need_no_split(movies):
    assert metrics(start(folds="2")) == rmses(movies, "item:learned", "user:learned", folds=2)


def test_the_report_sets_a_model_of_one_s_own_against_the_chosen_method():
    ratings = from_matrix(random_matrix(0, 40, 20, 0.6))
    app = start("compare", ratings, tab="setup")
    mine = cf.outside("mine", cf.split(ratings).test.to_frame().assign(prediction=3))
    visit(app).brought["upload"].models["mine"] = mine
    assert "['item:learned', 'user:learned', cf.outside('mine'" in app.run().code[0].value


def test_lists_from_another_split_are_left_out_with_a_message():
    ratings = from_matrix(random_matrix(0, 40, 20, 0.6))
    app = start("compare", ratings, tab="models", open="figures")
    lists = cf.model("popular").fit(cf.split(ratings).train).recommend_all()[:10]
    visit(app).brought["upload"].models["mine"] = cf.outside("mine", lists=lists)
    assert "Make the split with the same data" in plain(app.run().error[0].value)
    assert "Each model's figures" in tables(app)


def test_the_first_screen_shows_combined_as_it_is_set(movies):
    app = start(model="combined,novelty=0.6", against="item:textbook")
    own = cf.compare(["combined,novelty=0.6"], movies, split="latest").results[0]
    assert f"(Novelty: 0.6), {100 * own.hit_rate:.0f} of 100" in words(app)


def test_the_heatmap_s_choices_do_not_spill_over():
    app = start("similarity", rows="genre", pair=["150", "318"])
    assert choices(app.selectbox("rows_genre widget").set_value("Horror").run()).genre is None
    app.button_group(key="side widget").set_value("user").run()
    assert (choices(app).side, choices(app).pair) == ("user", [])


def test_settings_stay_in_their_tab():
    first = start("data", model="item:knn,k=7")
    second = start("data", data="lectures")
    second.session_state["browser"] = first.session_state["browser"]
    first.run()
    second.sidebar.selectbox[0].select("movies").run()
    assert choices(first).settings and not choices(second).settings


def cells(app, name="The row and the column"):
    """A grid's text, by user and item."""
    body = next(e.proto.body for e in app.get("html") if f'aria-label="{name}"' in e.proto.body)
    found = re.findall('data-tap="(.*?)".*?>(.*?)</button>', body)
    return {tuple(json.loads(html.unescape(tap)).values()): text for tap, text in found}


def test_the_row_and_the_column_are_real_ratings_of_the_heaviest_neighbors(movies):
    train, test = cf.split(movies)
    _, item, rating, _ = test.to_frame().query("user == '15'").iloc[0]
    app = start("predictions", user="15", item=item, tested="true", model="item:knn")
    shown, known = cells(app), triples(train)
    assert shown.pop(("15", item)) == "?" and f"answer:\xa0{rating:g}." in words(app)
    assert shown == {cell: f"{known[cell]:g}" if cell in known else "" for cell in shown}
    for place, side in enumerate(("user", "item")):
        terms = cf.model(f"{side}:knn").fit(train).explain(15, item).terms
        heaviest = set(terms.nlargest(7, "weight")["neighbor"])
        assert {cell[place] for cell in shown} == {("15", item)[place], *heaviest}


@pytest.mark.parametrize("model", ["user:classic,k=1", "item:classic,k=1", "item:learned"])
def test_the_lesson_agrees_with_the_library_on_tied_neighbors(model):
    sheet = "user,_index,Y,X\nZoe,5,3,\nMo,5,3,5\nAl,5,3,1\nBo,1,4,2\n"
    layout = {"layout": "users-in-rows", "ignore_columns": "none"}
    app = start(
        "how_it_works", Draft(File("sheet.csv", sheet.encode()), options=layout), model=model
    )
    assert metrics(app) == [
        f"{cf.model(model).fit(read_text(sheet, **layout)).predict('Zoe', 'X')[0]:.2f}"
    ]
    assert list(cells(app, "The matrix"))[:4] == [
        ("Zoe", "_index"),
        ("Zoe", "Y"),
        ("Zoe", "X"),
        ("Mo", "_index"),
    ]
    app.text_input[0].set_value("3,5").run()
    assert cells(app, "The matrix")["Zoe", "X"] == "3.5"
    assert "3,5" not in str(app.query_params)


def test_a_lesson_keeps_its_answer_back_until_its_step():
    app = start("how_it_works", step="1")
    assert metrics(app) == metrics(press(app, "Next step")) == []
    assert metrics(press(app, "Next step")) == metrics(start("how_it_works")) != []


def test_a_chosen_few_start_empty():
    app = start("similarity", rows="few")
    assert app.multiselect[0].value == [] and "this choice has 0" in app.info[0].value


@pytest.mark.parametrize("side", ["item", "user"])
def test_the_gaps_are_filled_with_predictions(side):
    values = random_matrix(0)
    model = cf.model("user:knn").fit(from_matrix(values))
    ids = [tuple(map(str, range(size))) for size in values.shape]
    expected = np.where(
        np.isnan(values), model.predict(*all_pairs(values)).reshape(values.shape), values
    )
    found = filled(model, side, *ids) if side == "user" else filled(model, side, *ids[::-1]).T
    assert found == pytest.approx(expected)
