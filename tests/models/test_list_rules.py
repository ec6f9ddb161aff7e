"""What lists may hold, who would want an item, and fitted models in other processes."""

import multiprocessing
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from pytest import approx

import cf_core as cf
from tests.samples import log, typed

FRAME = log(0, 80, 60, 3000).assign(
    genre=lambda f: np.where(f["item"].astype(int) % 2, "odd", "even")
)
RATINGS = cf.read_ratings(FRAME)
ORDERS = cf.read_ratings(FRAME.drop(columns="rating"))


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize(
    "name", ["item:learned", "user:knn", "combined", "mf", "usual", "item:classic"]
)
def test_rules_give_the_best_of_what_is_left(name, repeats):
    model = cf.model(name).fit(RATINGS)
    rules = {"among": range(50), "exclude": [1, 3, "nope"], "genre": "odd"}
    allowed = {str(n) for n in range(5, 50, 2)}
    for user in range(5):
        found = model.recommend(user, 5, repeats=repeats, **rules)["item"]
        assert len(found) == 5 and set(found) <= allowed
        if not repeats:
            whole = model.recommend(user, 60)["item"]
            assert list(found) == list(whole[whole.isin(allowed)][:5])


def test_rules_hold_for_neighbors():
    model = cf.model("item:learned").fit(ORDERS)
    whole = model.neighbors(0, 60)["neighbor"]
    assert list(model.neighbors(0, 5, exclude=whole[:3])["neighbor"]) == list(whole[3:8])
    assert not (model.all_neighbors(5, genre="odd")["neighbor"].astype(int) % 2 == 0).any()
    with pytest.raises(cf.InputError, match="are users"):
        cf.model("user:learned").fit(ORDERS).neighbors(0, exclude=[1])


def test_usual_goes_by_how_often_and_how_lately():
    events = [
        ("a", "old", 1),
        ("a", "often", 2),
        ("b", "other", 3),
        ("a", "often", 4),
        ("a", "new", 5),
    ]
    users, items, times = zip(*events, strict=True)
    model = cf.model("usual").fit(cf.Ratings.from_columns(users, items, [1] * 5, times, "implicit"))
    # Each fifth of the events halves a purchase 0.4 times: 0.44 + 0.76, 1, and 0.33.
    assert list(model.recommend("a", repeats=True)["item"]) == ["often", "new", "old", "other"]
    assert list(model.recommend("a")["item"]) == ["other"]


def test_repeats_are_scored_on_all_that_came_next():
    board, (train, test) = (
        cf.compare(["item:learned"], ORDERS, repeats=True),
        cf.split(ORDERS, by="time"),
    )
    lists = cf.model("item:learned").fit(train).recommend_all(repeats=True)
    hits = pd.merge(lists, test.to_frame(), on=["user", "item"])
    assert board["item:learned"].precision == approx(len(hits) / (10 * test.n_users))
    assert "usual" in board.table().index
    with pytest.raises(cf.InputError, match="split by time"):
        cf.compare(["item:learned"], ORDERS, repeats=True, split="random")


def test_the_audience_has_the_highest_list_scores():
    model = cf.model("user:learned").fit(RATINGS)
    lists = model.recommend_all(60).query("item == '7'").nlargest(5, "score")
    columns = ["user", "score", "prediction"]
    pd.testing.assert_frame_equal(
        model.audience(7, 5)[columns], lists[columns].reset_index(drop=True), atol=1e-5
    )


def test_unknown_ids_warn():
    model = cf.model("item:knn").fit(typed("a: x5 y1; b: x5 z4; c: x5 y2"))
    with pytest.warns(UserWarning, match="Skipped.*nope"):
        assert model.recommend({"nope": 5, "y": 2}).equals(model.recommend({"y": 2}))
    with pytest.warns(UserWarning, match="No user id"):
        model.predict(["x", "y"], ["x", "y"])


def test_joblib_workers_serve_newcomers():
    model = cf.model("combined").fit(RATINGS)
    expected = model.recommend({1: 5})
    (found,) = Parallel(2, max_nbytes=0)([delayed(model.recommend)({1: 5})])
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="No fork here")
def test_a_forked_worker_gives_ranges_after_its_parent():
    code = """if True:
        import multiprocessing, cf_core as cf
        def high(name):
            return cf.model(name).fit(ratings).predict_range(1, 1002)["high"][0]
        ratings = cf.load("lectures")
        own = high("bias")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(high, ["bias"]).get(120) == own
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_bot_is_nobody_s_neighbor():
    users, items = np.divmod(np.arange(4000), 10)
    users, items = np.r_[users, np.full(2500, 999)], np.r_[(items + users) % 40, np.arange(2500)]
    ratings = cf.Ratings.from_columns(users, items, 1 + (users + items**2) % 5)
    near = [
        set(cf.model(f"user:learned,k={k}").fit(ratings).explain(0, 12).terms["neighbor"])
        for k in (400, "all")
    ]
    assert "999" not in near[0] and "999" in near[1]
