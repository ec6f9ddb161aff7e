"""The settings that models fit by themselves: penalties, ridges and the trend."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import cf_core as cf
from cf_core.models.search import search
from tests import dense
from tests.samples import INPUTS, from_matrix, log, noise, numbers_in, random_matrix

WITH_A_TREND = ["item:learned", "user:learned", "item:knn", "user:knn", "combined", "mf"]
FITTED = ["item:learned", "user:learned", "combined", "mf", "bias"]
FASHIONS = cf.read_ratings(log(0, 400, 150, 6000, fashion=0.7))


def test_the_search_steps_downhill_and_tries_every_word():
    def loss(s):
        return (s["a"] - 3.2) ** 2 + {"x": 1, "y": 2, "z": 0}[s["b"]]

    space = {"a": range(10), "b": "xyz"}
    assert search(loss, {"a": 7.5, "b": "x"}, space) == {"a": 3, "b": "z"}
    kept = search(loss, {"a": 0, "b": "x"}, space, keep=lambda new, old: loss(old) - loss(new) > 2)
    assert kept == {"a": 3, "b": "x"}


def test_the_penalties_of_biases_follow_from_their_spread():
    random = np.random.default_rng(0)
    matrix = random.normal(0, 0.5, (300, 1)) + random.normal(0, 0.25, 200)
    matrix += random.normal(0, 1, matrix.shape)
    matrix[random.random(matrix.shape) > 0.2] = np.nan
    model = cf.model("bias").fit(from_matrix(matrix))
    found = model.settings_["reg_user"], model.settings_["reg_item"]
    assert found == approx(dense.fitted_penalties(matrix), rel=0.04)
    assert found == approx((1 / 0.5**2, 1 / 0.25**2), rel=0.25)
    stated = cf.model("bias").set_params(**model.settings_).fit(from_matrix(matrix))
    assert list(stated.predict(3, range(200))) == list(model.predict(3, range(200)))


@pytest.mark.parametrize(("seed", "most"), [(None, 1.002), (1, 1.005), (2, 1.005), (3, 1.005)])
def test_on_pure_noise_every_fitted_model_is_as_good_as_the_average(seed, most):
    ratings = cf.read_ratings(INPUTS / "verdicts" / "no-signal.csv")
    comparison = cf.compare(FITTED, noise(seed, 300, 80, 3000) if seed else ratings, lists=False)
    assert max(result.rmse for result in comparison.results) < most * comparison["mean"].rmse


def test_on_lectures_the_defaults_beat_the_simple_guess_and_lists_find_their_ridge(real_set):
    comparison = cf.compare(None, real_set("lectures"))
    assert all(r.rmse < comparison["bias"].rmse and r.ndcg > 0.52 for r in comparison.results)


def test_trending_and_the_lean_follow_their_formulas():
    matrix = random_matrix(3, 30, 20, 0.4)
    rated, times = ~np.isnan(matrix), np.random.default_rng(0).integers(50, size=matrix.shape)
    ratings = replace(from_matrix(matrix), times=times[rated].astype(float))
    fading, w = dense.recent(times, rated, 0.2), dense.list_weights(matrix)
    listed = cf.model("trending,half_life=0.2").fit(ratings).recommend({}, 20)
    assert_allclose(listed["score"], np.sort(fading.sum(axis=0))[::-1])

    rise = (fading.sum(axis=0) + 2) / (rated.sum(axis=0) + 2)
    beta = 3 + (-w[2].clip(max=0).sum() / np.abs(w[2]).sum()) ** 4
    evidence = dense.regression_evidence(w, rated, "item", 7)[2]
    scores = evidence * rise**1.5 + beta * (fading * w).mean(axis=0)
    name = "item:learned,list_ridge=7,novelty=0,trend=1.5,half_life=0.2,list_liking=3"
    model = cf.model(name).fit(ratings)
    for item, score in model.recommend(2)[["item", "score"]].to_numpy():
        assert score == approx(scores[int(item)]) == model.explain(2, item).score


@pytest.mark.parametrize("name", WITH_A_TREND)
def test_lists_follow_a_fashion_and_are_judged_against_it(name):
    comparison = cf.compare([name, f"{name},trend=0"], FASHIONS)
    leaning, plain = comparison.results
    assert comparison.list_duel.yardstick.model == "trending"
    assert leaning.ndcg > max(1.5 * plain.ndcg, 0.93 * comparison["trending"].ndcg)
    for_anyone = cf.model(name).fit(FASHIONS).recommend({}, 5)["item"].astype(int)
    assert for_anyone.between(65, 90).all()  # The items of the last days


@pytest.mark.parametrize("name", WITH_A_TREND)
def test_with_no_fashion_there_is_no_trend(name):
    steady = cf.read_ratings(log(0, 400, 150, 6000))
    assert cf.model(name).fit(steady).settings_["trend"] == 0


def test_the_explanation_says_when_an_item_is_rising():
    model = cf.model("item:learned").fit(FASHIONS)
    receipt = model.explain(1, model.recommend(1)["item"][0])
    assert numbers_in(receipt.rising)[0] > 1.25 and receipt.rising in receipt.score_sentence
    assert not model.explain(1, 10).rising


@pytest.mark.parametrize("name", ["trending", "item:knn,trend=1"])
def test_a_trend_needs_times(name):
    with pytest.raises(cf.InputError, match="time"):
        cf.model(name).fit(from_matrix(random_matrix(0)))


def test_on_movietweetings_lists_keep_up_with_the_recent_bestsellers(real_set):
    comparison = cf.compare(None, real_set("movietweetings-100k"))
    assert comparison.experiment.split == "time"
    assert min(r.ndcg for r in comparison.results) > 0.97 * comparison["trending"].ndcg > 0.11
