"""The conclusions that a comparison draws."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import cf_core as cf
from cf_core.evaluation import experiment, outcomes
from cf_core.evaluation.metrics import RMSE, Scores
from cf_core.reporting.answers import lead_of_mf
from tests.samples import from_matrix, noise, numbers_in, random_matrix, run

RATINGS = from_matrix(random_matrix(0, 80, 40, 0.5))
TRAIN, TEST = cf.split(RATINGS)
TRUTH = TEST.to_frame().rename(columns={"rating": "prediction"})


def test_where_nothing_works_nobody_wins_and_the_reason_is_given():
    comparison = cf.compare(["item:knn", "user:knn"], noise(0, 300, 400, 550))
    verdict = comparison.verdict
    assert (verdict.winner, comparison.duel.state) == (None, "futile")
    assert numbers_in(verdict.detail)[-2:] == [comparison.duel.best.fallbacks, 110]
    assert "keep to" in comparison.summary


def test_the_less_bad_of_two_bad_models_does_not_win(movies):
    verdict = cf.compare(["item:textbook", "user:textbook"], movies, lists=False).verdict
    assert (verdict.winner, verdict.high < 0) == (None, True)


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_a_sure_but_tiny_gap_is_too_small_to_matter_on_any_scale(scale):
    frame = TRUTH.assign(prediction=TRUTH["prediction"] * scale)
    train, test = (
        cf.read_ratings(r.to_frame().eval(f"rating = rating * {scale}"), kind="explicit")
        for r in (TRAIN, TEST)
    )
    models = [
        cf.outside(name, frame.assign(prediction=frame["prediction"] + miss * scale))
        for name, miss in {"a": 0.2, "b": 0.2001, "c": 0.21}.items()
    ]
    comparison = cf.compare(models[:2], train, test)
    assert (comparison.verdict.winner, comparison.verdict.high < 0) == (None, True)
    assert comparison.duel.state == "too small"
    assert cf.compare(models[::2], train, test).verdict.winner == "a"


def test_lists_get_a_verdict_of_their_own(real_set):
    comparison = cf.compare(
        ["item:learned", "item:textbook"], real_set("lectures").at_least(12, 30)
    )
    assert comparison.list_verdict.winner == "item:learned"
    assert comparison.list_verdict.difference == approx(
        np.subtract(*(r.ndcg for r in comparison.results))
    )
    assert comparison.to_dict()["list_verdict"].keys() == comparison.to_dict()["verdict"].keys()
    assert cf.compare(None, RATINGS, lists=False).list_verdict is None


def test_verdicts_that_differ_are_said_to():
    liked = (
        TEST.to_frame().query("rating >= 4").assign(rank=lambda f: f.groupby("user").cumcount() + 1)
    )
    ranker = cf.outside("ranker", TRUTH.assign(prediction=1), liked[["user", "item", "rank"]])
    comparison = cf.compare([ranker, "item:knn"], TRAIN, TEST)
    assert (comparison.verdict.winner, comparison.list_verdict.winner) == ("item:knn", "ranker")
    assert comparison.summary.count("ranker") == 2  # In the answer, and in the advice
    assert comparison["ranker"].ndcg == approx(1)


def test_an_undecided_sample_is_widened_and_a_decided_one_is_not(movies, monkeypatch):
    monkeypatch.setattr(experiment, "FULL_WORK", 1)
    assert cf.compare(["item:learned", "bias"], movies, lists=False).experiment.sampled
    widened = cf.compare(["user:knn", "item:knn,k=7"], movies, lists=False)
    assert not widened.experiment.sampled
    assert (
        widened.verdict
        == cf.compare(["user:knn", "item:knn,k=7"], movies, lists=False, all_users=True).verdict
    )


def test_two_looks_keep_false_winners_at_one_in_twenty():
    random, wins, runs = np.random.default_rng(0), 0, 1500
    people = np.repeat(np.arange(3000), 3)
    for _ in range(runs):
        pair = [Scores(RMSE, random.normal(size=len(people)) ** 2, people) for _ in "ab"]
        early = outcomes.paired_gap(*(scores.where(people < 1100) for scores in pair))
        wins += (early if early.settled_early else outcomes.paired_gap(*pair)).leader is not None
    assert 0.035 < wins / runs < 0.065


@pytest.mark.parametrize("seed", range(3))
def test_tuning_leaves_alone_what_it_cannot_improve_beyond_noise(seed):
    ratings = noise(seed, 60, 40, 1500)
    assert cf.tune("item:knn,damping=1000,reg_user=1000,reg_item=1000", ratings).count("=") == 3


def test_tuning_can_start_from_the_settings_in_use():
    tuner, poor = cf.Tuner(RATINGS), "item:knn,k=1,damping=0"
    assert "k=1," in str(tuner.best(poor))
    better = tuner.best(poor, keep_written=False)
    assert tuner.score(better) < tuner.score(poor) - 0.02
    assert tuner.score(tuner.best(better, keep_written=False)) <= tuner.score(better)


def test_folds_show_their_spread():
    comparison = cf.compare(["item:knn", "bias"], RATINGS, folds=4, lists=False)
    apart = [
        cf.compare(["item:knn"], *fold, lists=False)["item:knn"].rmse
        for fold in comparison.experiment.folds
    ]
    assert comparison.to_dict()["results"][0]["folds"] == approx(apart)
    (spread,) = (line for line in repr(comparison).splitlines() if f"{max(apart):.3f}." in line)
    assert numbers_in(spread)[-4:] == approx([4, 4, min(apart), max(apart)], abs=5e-4)


def test_the_follow_up_questions(movies):
    comparison = cf.compare(None, movies)
    mf = comparison.ask("mf").table.set_index("metric")
    assert mf.loc["rmse", "winner"] == "item:learned"
    assert mf.loc["rmse", "mf"] < 0.8692 + 0.005  # Surprise's tuned SVD
    latest = comparison.ask("latest")
    assert list(latest.table["score"][:2]) == [
        r.rmse for r in cf.compare(None, movies, split="latest", lists=False).results
    ]
    then, _, now = numbers_in(latest.sentence)
    assert then == approx(latest.table["score"][2:].max(), abs=5e-4) and then < 0.9 * now
    assert "flatters" in latest.sentence
    curve = (
        comparison.ask("newcomers")
        .table.query("metric == 'ndcg'")
        .pivot(index="step", columns="model", values="score")
    )
    assert list(curve.index) == [0, 1, 3, 5, 10, 20]
    assert curve["popular"].nunique() == 1
    assert curve["item:learned"][20] > 1.15 * max(curve["popular"][20], curve["item:learned"][0])
    growth = (
        comparison.ask("more-data")
        .table.query("model == 'item:learned'")
        .pivot(index="step", columns="metric", values="score")
    )
    assert growth["rmse"].is_monotonic_decreasing and growth["ndcg"].is_monotonic_increasing
    assert list(growth.loc[1]) == approx([comparison.results[0].ndcg, comparison.results[0].rmse])


def test_when_matrix_factorization_wins_that_is_said():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(150, 3)) @ random.normal(size=(3, 60))
    ratings = from_matrix(np.where(random.random(matrix.shape) < 0.5, matrix, np.nan))
    found = cf.compare(["item:knn,k=1", "user:knn,k=1"], ratings, lists=False).ask("mf")
    assert list(found.table["winner"]) == ["mf"]


def test_a_newcomer_s_factors_are_those_of_a_user_with_the_same_ratings():
    model, frame = cf.model("mf").fit(RATINGS), RATINGS.to_frame().query("user == '3'")
    mine, items = dict(frame[["item", "rating"]].to_numpy()), RATINGS.item_ids
    assert model.predict(mine, items) == approx(model.predict(3, items), abs=0.05)
    assert len(set(model.recommend(mine, 5)["item"]) & set(model.recommend(3, 5)["item"])) >= 4


def test_a_model_of_one_s_own_through_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RATINGS.to_frame().to_csv("all.csv", index=False)
    assert run("split", "all.csv", "--out", "parts", "--seed", 3).exit_code == 0
    model, test = (
        cf.model("user:knn").fit(cf.read_ratings("parts/train.csv")),
        pd.read_csv("parts/test.csv"),
    )
    test.assign(prediction=model.predict(test["user"], test["item"]))[::-1].to_csv(
        "p.csv", index=False
    )
    model.recommend_all()[["user", "item", "rank"]].to_csv("l.csv", index=False)
    options = (
        "--predictions",
        "Mine=p.csv",
        "--lists",
        "Mine=l.csv",
        "--model",
        "user:knn",
        "--seed",
        3,
    )
    found = json.loads(run("compare", "all.csv", *options, "--json", "--report", "r.html").stdout)
    ours, mine = found["results"]
    assert mine["model"] == found["list_verdict"]["second"] == "Mine"
    assert (mine["rmse"], mine["ndcg"]) == approx((ours["rmse"], ours["ndcg"]))
    assert "--lists Mine=l.csv --predictions Mine=p.csv" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"predictions": TRUTH[1:]}, "lacks 1 "),
        ({"predictions": pd.concat([TRUTH, TRUTH[:2]])}, "2 repeated"),
        (
            {"predictions": pd.concat([TRUTH, TRUTH[:1].assign(user="x")])},
            r"1 extra.* x\b",
        ),
        (
            {"predictions": TRUTH.assign(prediction=TRUTH["prediction"].shift())},
            "1 unreadable",
        ),
        ({"lists": io.StringIO("user,item,rank\n0,1,1\n")}, r"lacks \d+ lists"),
        ({"lists": io.StringIO("user,item,rank\n0,1,1\n0,2,1\n")}, "1 repeated rank"),
    ],
)
def test_what_does_not_match_the_split_is_refused(given, message):
    with pytest.raises(cf.InputError, match=message):
        cf.compare([cf.outside("mine", **given)], TRAIN, TEST)


@pytest.mark.parametrize(
    "names",
    [
        "user item rating prediction",
        "uid iid r_ui est",
        "user item rating predicted_rating",
        "user item actual y_hat",
        "user item rating score",
        "user item rating svd",
    ],
)
def test_the_true_rating_beside_a_prediction_is_not_what_is_scored(names):
    frame = TEST.to_frame().assign(guess=3.2).set_axis(names.split(), axis=1)
    for source in (frame, io.StringIO(frame.to_csv())):
        result = cf.compare([cf.outside("mine", source)], TRAIN, TEST, lists=False)["mine"]
        assert result.rmse == approx(np.sqrt(np.mean((TEST.values - 3.2) ** 2)))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (TEST.to_frame(), "themselves"),
        (TEST.to_frame().assign(a=1, b=2), "column"),
        (TEST.to_frame()[["user", "item"]], "column"),
    ],
)
def test_a_file_with_no_clear_predictions_is_refused(frame, message):
    with pytest.raises(cf.InputError, match=message):
        cf.compare([cf.outside("mine", frame)], TRAIN, TEST)


def test_a_name_keeps_its_capitals():
    summary = cf.compare([cf.outside("SVD", TRUTH)], TRAIN, TEST).summary
    assert summary.count("SVD") == summary.lower().count("svd") == 2


def test_the_report_s_advice_says_when_matrix_factorization_is_ahead(real_set):
    comparison = cf.compare(None, real_set("lectures"))
    assert comparison.ask("mf").table.set_index("metric")["winner"]["ndcg"] == "mf"
    assert "lists" in (claim := lead_of_mf(comparison)) and "ratings" not in claim
    assert claim in cf.html_report(comparison, ["mf"])


def test_when_the_lists_are_between_another_pair_that_pair_is_named(movies):
    test = cf.split(movies).test.to_frame()
    mine = cf.outside("mine", test.assign(prediction=3.5))
    comparison = cf.compare(["item:learned", "user:learned", mine], movies)
    on_lists = comparison.list_verdict
    assert (comparison.verdict.second, on_lists.second) == ("mine", "user:learned")
    assert on_lists.winner is None and "user-based" in comparison.summary


def test_matrix_factorization_is_not_advised_where_it_does_not_work_either():
    board = cf.compare(["item:textbook", "user:textbook"], noise(0, 60, 50, 900), lists=False)
    assert list(board.ask("mf").table["winner"]) == ["mf"]
    assert lead_of_mf(board) == ""


def test_short_lists_from_outside_are_pointed_out():
    mine = cf.outside("mine", lists=cf.model("popular").fit(TRAIN).recommend_all(5))
    assert numbers_in(cf.compare([mine], TRAIN, TEST).notes[0])[:2] == [5, 10]
    assert cf.compare([mine], TRAIN, TEST, top=5).notes == []
