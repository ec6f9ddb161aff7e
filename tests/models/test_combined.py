"""`combined`, and the ranges that every model can give."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import cf_core as cf
from cf_core.data.catalog import years
from tests.samples import from_matrix, random_matrix, run, typed

GENRES = np.array(["Thriller", "Comedy", "Drama"])


def world(seed=0, users=150, items=120, filled=0.25, by_genre=0.6, by_mood=0.5):
    """People with a taste for genres and a mood in each of four sittings. Ten items are unrated."""
    random = np.random.default_rng(seed)
    user, item = np.nonzero(random.random((users, items)) < filled)
    genre, sitting = random.integers(3, size=items + 10), random.integers(4, size=len(user))
    values = 3 + random.normal(0, 0.4, len(user)) + random.normal(0, 0.3, items)[item]
    values += np.sum(
        random.normal(0, 0.5, (2, users))[:, user] * random.normal(0, 0.7, (2, items))[:, item],
        axis=0,
    )
    values += by_genre * random.normal(size=(users, 3))[user, genre[item]]
    values += by_mood * random.normal(size=(users, 4))[user, sitting]
    times = 1.5e9 + 9e6 * sitting + 1e4 * user + random.integers(200, size=len(user))
    ids = pd.Index(map(str, range(items + 10)), dtype=object)
    titles = [f"Film {n}" + (f" ({1960 + n % 50})" if n % 7 else "") for n in range(items + 10)]
    facts = {"title": pd.Series(titles, ids), "genres": pd.Series(GENRES[genre], ids)}
    return cf.Ratings.from_columns(user, item, values.clip(1, 5), times).with_facts(facts)


WORLD = replace(world(), cut="random")


def errors(ratings, *models):
    return [
        result.rmse for result in cf.compare(models, ratings, lists=False, split="random").results
    ]


@pytest.mark.parametrize("side", ["item", "user"])
def test_one_solve_gives_every_ridge(side):
    model, ridges = cf.Learned(side).fit(WORLD), [0.5, 2, 40, 1e6]
    queries = model.queries(np.arange(100), np.arange(100))
    apart = [model.predictor_.offsets(queries, [ridge], 1e-9)[0][0] for ridge in ridges]
    assert_allclose(model.predictor_.offsets(queries, ridges, 1e-9)[0], apart, atol=1e-6)


def test_each_ingredient_helps_where_it_matters():
    names = "item:learned", "user:learned", "combined,genres=false", "combined"
    by_item, by_user, both, content = errors(WORLD, *names)
    train, test = cf.split(WORLD, by="random")
    pairs = test.to_frame()
    timed = cf.model("combined").fit(train).predict(pairs["user"], pairs["item"], pairs["time"])
    assert np.sqrt(np.mean((timed - test.values) ** 2)) + 0.03 < content < both - 0.03
    assert both < min(by_item, by_user)


@pytest.mark.parametrize("seed", range(3))
def test_noise_for_genres_and_times_does_no_harm(seed):
    ratings = world(seed, by_genre=0, by_mood=0)
    with_noise, without = errors(ratings, "combined", "combined,genres=false,times=false")
    assert with_noise < without + 0.002


def test_a_prediction_with_no_time_is_that_of_a_model_without_times():
    model, moment = cf.model("combined").fit(WORLD), WORLD.times[0]
    plain = cf.model("combined,times=false").fit(model.train_).predict(0, [5, 8])
    assert list(model.predict(0, [5, 8])) == list(plain)
    mixed = model.predict(0, [5, 8], [np.nan, moment])
    assert mixed[0] == plain[0] and abs(mixed[1] - plain[1]) > 0.01


def test_an_unknown_user_is_not_taken_for_a_one_time_reviewer():
    random = np.random.default_rng(0)
    users = np.r_[np.arange(600), np.repeat(np.arange(600, 900), 12)]
    values = np.where(users < 600, 2.5, 4.7) + random.normal(0, 0.3, len(users))
    ratings = cf.Ratings.from_columns(users, random.integers(60, size=len(users)), values)
    for stranger in ("someone new", {}):
        combined, learned, bias = (
            cf.model(name).fit(ratings).predict(stranger, range(60)).mean()
            for name in ("combined", "user:learned", "bias")
        )
        assert combined == approx(ratings.mean, abs=0.1) and learned == approx(bias, abs=0.01)


def test_ranges_are_learned_again_with_the_model(movies):
    model, fresh = cf.model("item:textbook").fit(movies), cf.model("item:textbook,damping=50")
    before = model.predict_range(1, 31)
    after = model.set_params(damping=50).fit(movies).predict_range(1, 31)
    assert after.equals(fresh.fit(movies).predict_range(1, 31)) and not after.equals(before)


def test_the_receipt_adds_up_in_words():
    model = cf.model("combined").fit(WORLD)
    moment = WORLD.times[WORLD.users == 3][0]
    for user, time in ((3, moment), (3, None), ({1: 5, 2: 1, 7: 4}, None), ({}, None)):
        receipt = model.explain(user, 8, time)
        assert receipt.terms["value"].sum() == approx(model.predict(user, 8, time)[0], abs=1e-9)
        listed = model.recommend(user).iloc[0]
        assert model.explain(user, listed["item"]).score == approx(listed["score"])
    terms = model.explain(3, 8, moment).terms
    labels = " ".join(terms["label"][terms["kind"] == "context"])
    assert all(word in labels for word in (WORLD.genres[8], "around 1968", "that day"))
    assert set(terms["side"].dropna()) == {"item", "user"}
    assert model.explain(3, 8).terms.set_index("label").filter(like="sitting", axis=0).empty


def test_times_in_any_form_are_the_same_moment(tmp_path):
    model, moment = cf.model("combined").fit(WORLD), WORLD.times[WORLD.users == 3][0]
    date = pd.Timestamp(moment, unit="s")
    found = [
        model.predict(3, 8, time)[0] for time in (moment, 1000 * moment, date, str(date), [date])
    ]
    assert found == approx([found[0]] * 5)
    assert abs(model.predict(3, 8)[0] - found[0]) > 0.01
    with pytest.raises(cf.InputError, match="Times"):
        model.predict(3, 8, "soon")
    with pytest.raises(cf.InputError, match=r"2 times.* 3 "):
        model.predict(3, [1, 2, 3], [moment] * 2)

    WORLD.to_frame().to_csv(data := tmp_path / "ratings.csv", index=False)
    (pairs := tmp_path / "pairs.csv").write_text(f"user,item,time\n3,8,{date}\n3,9,\n")
    printed = pd.read_csv(
        io.StringIO(run("predict", data, "--pairs", pairs, "--model", "combined", "--range").stdout)
    )
    expected = (
        cf.model("combined").fit(cf.read_ratings(data)).predict_range(3, [8, 9], [moment, np.nan])
    )
    assert_allclose(printed[list(expected)], expected, atol=1e-8)


def test_years_come_from_a_column_or_a_title():
    ratings = typed("a: w1 x2 y3 z4")
    titles = pd.Series(
        ["2001: A Space Odyssey (1968)", "1917", "Up (2009)", "(500) Days"], list("wxyz")
    )
    found = years(ratings.with_facts({"title": titles, "year": pd.Series({"y": "2010-05-01"})}))
    assert_allclose(found, [1968, np.nan, 2010, np.nan, np.nan])


@pytest.mark.parametrize("text", ["a: x5", "a: x3 y3; b: x3 z3", "a: x5 y1; b: x5 z4; c: x5 y2"])
def test_tiny_files_work_and_have_no_range(text):
    model = cf.model("combined").fit(typed(text))
    assert np.isfinite(model.predict(["a", "new", "a"], ["x", "x", "new"])).all()
    assert model.explain("a", "x").prediction == approx(model.predict("a", "x")[0])
    with pytest.raises(cf.InputError, match="too few"):
        model.predict_range("a", "x")


def test_lists_mix_the_two_sides_on_implicit_data():
    ratings = from_matrix(random_matrix(0, 40, 30, 0.3), "implicit")
    by_item, by_user, both = (
        cf.model(name).fit(ratings).predict(2, range(30))
        for name in ("item:learned", "user:learned", "combined")
    )
    assert_allclose(both, (by_item + by_user) / 2, atol=1e-12)


@pytest.mark.parametrize("name", ["combined", "item:learned", "user:knn", "item:textbook", "bias"])
def test_ranges_hold_eight_in_ten_narrow_and_wide(movies, name):
    table = cf.compare([name], movies, lists=False, between=(name, name)).ask("ranges").table
    assert 0.77 <= table["inside"].mean() <= 0.84
    assert table["inside"].between(0.75, 0.85).all()
    assert table["width"].iloc[-1] > 1.5 * table["width"].iloc[0]


def test_newcomers_ranges_hold_and_are_wider_at_first(movies):
    is_new = movies.users % 4 == 0
    model, inside, widths = (
        cf.model("item:learned").fit(movies.subset(~is_new)),
        [],
        {0: [], 15: []},
    )
    for _, theirs in movies.to_frame(is_new).sample(frac=1, random_state=0).groupby("user"):
        theirs = theirs[theirs["item"].isin(model.train_.item_ids)]
        for known, found in widths.items():
            told, rest = theirs[:known], theirs[15:25]
            ranges = model.predict_range(
                dict(zip(told["item"], told["rating"], strict=True)), rest["item"]
            )
            inside += list(
                (ranges["low"] <= rest["rating"].to_numpy())
                & (ranges["high"] >= rest["rating"].to_numpy())
            )
            found += list(ranges["high"] - ranges["low"])
    assert 0.76 < np.mean(inside) < 0.85
    assert np.mean(widths[0]) > 1.05 * np.mean(widths[15])


def test_the_ladder_ends_at_combined():
    found = cf.compare(None, WORLD, lists=False, split="random").ask("ingredients")
    assert list(found.table["model"])[4:6] == ["combined,genres=false", "combined"]
    assert found.table["rmse"][5] == approx(errors(WORLD, "combined")[0])
