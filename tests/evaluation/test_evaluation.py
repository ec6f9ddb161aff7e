import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

import cf_core as cf
from cf_core.data.holdout import list_metrics
from cf_core.evaluation import experiment
from cf_core.evaluation.metrics import RMSE, Scores
from cf_core.evaluation.outcomes import paired_gap
from cf_core.models.settings import in_words
from cf_core.reporting.findings import findings
from tests.samples import from_matrix, numbers_in, random_matrix, typed

RATINGS = from_matrix(random_matrix(0, 60, 40, 0.4))


def test_errors_agree_with_scikit_learn():
    train, test = cf.split(RATINGS)
    frame = test.to_frame()
    predicted = cf.model("user:knn").fit(train).predict(frame["user"], frame["item"])
    result = cf.compare(["user:knn"], train, test).results[0]
    assert result.n == len(test)
    assert result.rmse == approx(metrics.root_mean_squared_error(frame["rating"], predicted))
    assert result.mae == approx(metrics.mean_absolute_error(frame["rating"], predicted))


def test_list_metrics_agree_with_scikit_learn():
    relevant = np.random.default_rng(0).random((30, 50)) < np.linspace(0.1, 0.6, 30)[:, None]
    found = list_metrics(relevant[:, :10], relevant.sum(axis=1))
    assert found["ndcg"].mean() == approx(metrics.ndcg_score(relevant, [-np.arange(50)] * 30, k=10))


def test_hit_rate_map_and_mrr_by_hand():
    found = list_metrics(
        np.array([[0, 1, 0, 1], [0, 0, 0, 0], [1, 1, 0, 0]]) > 0, np.array([3, 1, 9])
    )
    assert list(found["hit_rate"]) == [1, 0, 1] and list(found["mrr"]) == [0.5, 0, 1]
    assert list(found["map"]) == approx([(1 / 2 + 2 / 4) / 3, 0, 2 / 4])


def test_list_metrics_by_hand():
    train = typed("a: x5; b: x1 y5; c: x3 y3 z3; d: x3 y3 z3 q3")
    test = typed("a: z5 q2 n5; b: q4; c: q3; e: x5")
    result = cf.compare(["popular"], train, test).results[0]
    # a gets y, z, q and likes z; b gets z, q and likes q. Nobody else has a relevant known item.
    assert result.ndcg == approx(1 / np.log2(3))
    assert (result.precision, result.recall, result.coverage) == approx((0.1, 1, 0.75))
    assert (result.hit_rate, result.map, result.mrr) == approx((1, 0.5, 0.5))
    assert result.popularity == approx(((3 + 2 + 1) / 3 + (2 + 1) / 2) / 2 / 4)


@pytest.mark.parametrize("users", [12, 100])
def test_equal_models_get_a_winner_in_one_run_of_twenty(users):
    random, wins, runs = np.random.default_rng(users), 0, 600
    for _ in range(runs):
        people = np.repeat(np.arange(users), random.integers(3, 25, users))
        shared = random.normal(0, 0.7, len(people))
        errors = (
            shared + random.normal(0, 0.4, users)[people] + random.normal(0, 0.3, len(people))
            for _ in "ab"
        )
        wins += paired_gap(*(Scores(RMSE, e**2, people) for e in errors)).leader is not None
    assert 0.025 < wins / runs < 0.08


@pytest.mark.parametrize("how", [{}, {"folds": 5}])
def test_thirty_ratings_name_no_winner(how):
    ratings = from_matrix(random_matrix(0, 6, 5, 1))
    comparison = cf.compare(["item:knn", "user:textbook"], ratings, **how)
    assert (comparison.verdict.winner, comparison.duel.state) == (None, "too few")


def test_a_model_against_itself_is_too_close_to_call():
    plenty = from_matrix(random_matrix(0, 80, 40, 0.6))
    comparison = cf.compare(["item:knn", "item:knn,k=40"], plenty)
    assert (comparison.verdict.winner, comparison.verdict.difference) == (None, 0)
    assert comparison.duel.state == "too close"


def test_the_verdict_is_on_the_two_best_in_the_order_asked():
    asked = ["mean", "user:textbook", " Item:KNN, k=20", "popular", "item:learned"]
    comparison = cf.compare(asked, RATINGS)
    assert [result.model for result in comparison.results] == asked
    verdict = comparison.verdict
    assert (verdict.first, verdict.second) == (asked[2], asked[4])
    assert verdict.difference == approx(comparison[asked[2]].rmse - comparison[asked[4]].rmse)
    assert cf.compare(asked, RATINGS, between=(asked[1], "mean")).verdict.winner == "mean"
    assert cf.compare(["item:knn"], RATINGS).verdict.second == "bias"
    assert comparison[asked[1]].rmse > comparison["mean"].rmse
    assert comparison[asked[1]].spec.method.label in comparison.notes[0]


def test_implicit_data_is_judged_on_lists(movies):
    frame = movies.to_frame().query("rating >= 4")[["user", "item"]]
    comparison = cf.compare(["item:learned", "popular"], cf.read_ratings(frame))
    learned, popular = comparison.results
    assert learned.rmse is None
    assert comparison.verdict.winner == "item:learned"
    assert comparison.verdict.difference == approx(learned.ndcg - popular.ndcg)
    with pytest.raises(cf.InputError, match="implicit"):
        cf.compare(["item:textbook"], cf.read_ratings(frame))


def test_large_data_is_scored_on_a_named_sample(movies, monkeypatch):
    full = cf.compare(["item:knn", "user:knn"], movies, lists=False)
    monkeypatch.setattr(experiment, "FULL_WORK", 1)
    first, again = (cf.compare(["item:knn", "user:knn"], movies, lists=False) for _ in "ab")
    assert first.to_dict()["users"] == {"scored": 500, "total": 669, "sampled": True}
    assert numbers_in(first.notes[0]) == [500, 669]
    assert first.verdict == again.verdict
    assert first.results[0].n == first.results[1].n < full.results[0].n
    assert first.verdict.high - first.verdict.low > full.verdict.high - full.verdict.low
    assert (
        cf.compare(["item:knn", "user:knn"], movies, lists=False, all_users=True).verdict
        == full.verdict
    )


def test_test_pairs_are_taken_out_of_the_training_ratings():
    train, test = cf.split(RATINGS)
    leaky, clean = cf.compare(["item:knn"], RATINGS, test), cf.compare(["item:knn"], train, test)
    assert leaky.results[0].rmse == clean.results[0].rmse
    assert numbers_in(leaky.notes[0]) == [len(test)] and clean.notes == []


def test_breakdowns_add_up_to_the_whole(movies):
    comparison = cf.compare(["item:knn", "user:knn"], movies, lists=False)
    found = findings(comparison)
    for by in ("activity", "popularity", "rating", "neighbors"):
        rows = found[by].table.query("model == 'User-based'")
        assert rows["n"].sum() == 20_001
        assert np.sqrt(np.average(rows["score"] ** 2, weights=rows["n"])) == approx(
            comparison["user:knn"].rmse
        )
    frame = cf.split(movies).test.to_frame()
    errors = [
        (r.estimates.ratings - frame["rating"]).pow(2).groupby(frame["user"]).sum()
        for r in comparison.results
    ]
    share = (errors[0] < errors[1] - 1e-9).mean()
    assert found["users"].table["share"][0] == approx(share)
    assert numbers_in(found["users"].sentence)[0] == round(100 * share)


def test_one_pass_gives_the_same_curve_as_a_fit_for_each_k():
    train = cf.split(RATINGS).train
    curve = cf.Tuner(train).curve("user:knn,damping=0.3", "k")
    apart = cf.compare(
        [f"user:knn,damping=0.3,k={k}" for k in curve.index], *cf.split(train, 0.1), lists=False
    )
    assert list(curve) == approx([result.rmse for result in apart.results])


def test_tuning_keeps_written_settings_and_never_does_worse_on_validation():
    tuner = cf.Tuner(RATINGS)
    gains = []
    for name in ("item:knn,k=1", "user:learned,ridge=4", "item:surprise-basic,k=2"):
        best = str(tuner.best(name))
        assert name.split(",")[1] in best.split(",")
        gains.append(tuner.score(name) - tuner.score(best))
    assert min(gains) >= 0 and max(gains) > 0.01


def test_the_tuner_keeps_models_with_the_same_settings_apart():
    tuner = cf.Tuner(RATINGS)
    assert tuner.score("mean") > tuner.score("bias")
    with pytest.raises(cf.InputError, match="ranks"):
        tuner.score("popular")


def test_the_report_names_the_settings_that_ran():
    report = cf.html_report(cf.compare(["item:knn,k=9"], from_matrix(random_matrix(0), "implicit")))
    assert in_words([("list_k", 9)]) in report
    assert in_words([("list_similarity", "cosine")]) in report
    assert in_words([("similarity", "residual")]) not in report


def test_duds_bestsellers_and_the_length_of_the_scored_list_by_hand():
    train = typed("a: x5; b: x1 y5; c: x3 y3 z3; d: x3 y3 z3 q3; e: y2")
    comparison = cf.compare(["popular"], train, typed("a: y2 z5; e: x5 z3"), top=2)
    result = comparison.results[0]
    # a gets y, a dud, and z; e gets x, the one bestseller, and z.
    assert (result.duds, result.bestsellers, result.precision) == (0.25, 0.25, 0.5)
    assert result.ndcg == approx((1 / np.log2(3) + 1) / 2)
    assert "nDCG@2" in comparison.display_table()


def test_only_list_settings_act_on_lists_and_they_are_tuned_on_lists():
    comparison = cf.compare(["item:knn", "item:knn,k=2", "item:knn,list_k=2"], RATINGS)
    plain, other_ratings, other_lists = comparison.results
    assert plain.ndcg == other_ratings.ndcg != other_lists.ndcg
    assert plain.rmse == other_lists.rmse != other_ratings.rmse
    assert comparison.notes[0].startswith(f"{plain.label} and {other_ratings.label} make the same")
    curve = cf.Tuner(RATINGS).curve("item:knn", "list_k")
    apart = cf.compare([f"item:knn,list_k={k}" for k in curve.index], *cf.split(RATINGS, 0.1))
    assert list(curve) == approx([result.ndcg for result in apart.results])
