"""Cached work: what it is keyed by, how long it lives, and what it is said to cost."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import cf_core as cf
from cf_core import caching, parallel
from tests.samples import EVERY_MODEL, from_matrix, random_matrix


class Data:
    pass


def test_a_result_is_kept_for_its_own_arguments_and_worked_out_once():
    calls, first, second = [], Data(), Data()

    @caching.cached_large
    def double(_, number):
        calls.append(number)
        return 2 * number

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(double, [first] * 20, [1] * 20)) == {2}
    assert [double(second, 1), double(first, 2), double(first, 3), double(first, 1)] == [2, 4, 6, 2]
    assert calls == [1, 1, 2, 3, 1]


def test_seconds_do_not_depend_on_what_ran_before(monkeypatch):
    now, data = [0.0], Data()
    monkeypatch.setattr(caching, "perf_counter", lambda: now[0])

    def takes(seconds, *earlier):
        def work(owner):
            for step in earlier:
                step(owner)
            now[0] += seconds

        return work

    shared = caching.cached(takes(10))
    model = takes(1, shared, caching.cached(takes(100, shared)), shared)
    for _ in range(2):
        with caching.stopwatch() as watch:
            model(data)
        assert watch.seconds == 111
    assert now[0] == 112


def test_a_model_s_seconds_count_the_work_that_it_shares(monkeypatch):
    now, transposed = [0.0], cf.Ratings.by_item.fget

    @caching.cached
    def slowly(ratings):
        now[0] += 7
        return transposed(ratings)

    monkeypatch.setattr(caching, "perf_counter", lambda: now[0])
    monkeypatch.setattr(cf.Ratings, "by_item", property(slowly))
    results = cf.compare(["item:knn", "item:knn,k=5"], from_matrix(random_matrix(0))).results
    assert [result.seconds for result in results] == [7, 7]


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_cached_work_does_not_keep_the_ratings_alive(name):
    ratings = from_matrix(random_matrix(0, 40, 30))
    model = cf.model(name).fit(ratings)
    model.recommend(0), model.explain({0: 5}, 1), model.neighbors(0)
    train = cf.compare([name], ratings, tune=True).experiment.holdouts[0].train
    watched = [weakref.ref(ratings), weakref.ref(train)]
    del ratings, model, train
    for _ in range(3):  # A cache's own entries may hold the next owner.
        if any(reference() for reference in watched):
            gc.collect()
    assert [reference() for reference in watched] == [None, None]


def test_work_inside_a_pool_starts_no_further_pool(movies, monkeypatch):
    starters = set()

    class Watched(ThreadPoolExecutor):
        def __init__(self, *arguments, **options):
            starters.add(threading.current_thread())
            super().__init__(*arguments, **options)

    monkeypatch.setattr(parallel, "ThreadPoolExecutor", Watched)
    cf.model("item:textbook").fit(movies.at_least(1, 30)).recommend_all()
    assert starters == {threading.current_thread()}
