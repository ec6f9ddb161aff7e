"""The pictures of a comparison show what plain arithmetic on the predictions and lists gives."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import cf_core as cf
from cf_core.evaluation.metrics import Scores, ndcg
from cf_core.evaluation.outcomes import paired_gap
from cf_core.reporting import slides
from cf_core.reporting.findings import gaps
from tests.samples import INPUTS, from_matrix, random_matrix, run

TRAIN, TEST = cf.split(from_matrix(random_matrix(0, 200, 60, 0.4)))
PAIR = ["item:knn", "user:textbook"]


@pytest.fixture(scope="module")
def board():
    return cf.compare(PAIR, TRAIN, TEST)


@pytest.fixture(scope="module")
def guessed():
    frame = TEST.to_frame()
    return frame.assign(
        **{name: cf.model(name).fit(TRAIN).predict(frame["user"], frame["item"]) for name in PAIR}
    )


def test_each_dot_is_one_user_s_gap(board, guessed):
    squares = guessed[PAIR].sub(guessed["rating"], axis="index") ** 2
    errors = squares.groupby(guessed["user"].astype(str)).mean() ** 0.5
    dots = {
        user: lead
        for trace in cf.breakdown(board, "users").plot().data
        for (user,), lead in zip(trace.customdata, trace.y, strict=True)
    }
    assert dots == approx((errors[PAIR[1]] - errors[PAIR[0]]).to_dict(), abs=1e-8)


def test_the_first_dispute_is_the_widest(board, guessed):
    first = cf.breakdown(board, "disputes").table.iloc[0]
    widest = (guessed[PAIR[0]] - guessed[PAIR[1]]).abs().max()
    assert abs(first["first"] - first["second"]) == approx(widest)


def test_a_gap_is_a_share_of_the_rival_s_error(board):
    table = gaps(board, board.yardsticks, [board.duel]).table.set_index("against")
    for rival in ("user:textbook", "mean"):
        lead, low, high = table.loc[rival, ["lead", "low", "high"]]
        assert low < lead == approx(1 - board["item:knn"].rmse / board[rival].rmse)
        assert lead < high


def test_overlap_counts_shared_items(board):
    lists = pd.merge(
        *(cf.model(name).fit(TRAIN).recommend_all() for name in PAIR), on=["user", "item"]
    )
    liking = set(TEST.to_frame().query("rating >= 4")["user"])
    table = cf.breakdown(board, "overlap").table
    assert table.iloc[0, 1:3].tolist() == approx(
        [10, lists["user"].isin(liking).sum() / len(liking)]
    )


def test_the_lists_of_all_groups_of_users_average_to_the_whole(board):
    table = cf.breakdown(board, "activity", lists=True).table
    own = table[table["model"] == table["model"][0]]
    assert len(own) > 1
    assert np.average(own["score"], weights=own["n"]) == approx(board["item:knn"].ndcg)


def test_many_groups_widen_the_interval_as_bonferroni_says():
    first, second = (
        Scores(ndcg(10), v, np.arange(200)) for v in np.random.default_rng(0).random((2, 200))
    )
    gap = paired_gap(first, second, tests=20)
    expected = stats.ttest_rel(first.values, second.values).confidence_interval(1 - 0.05 / 20)
    assert gap.high - gap.low == approx(expected.high - expected.low, rel=0.005)


def test_the_ingredients_follow_the_two_models(board):
    steps = board.ask("ingredients").table.set_index("model")["rmse"]
    assert list(steps[PAIR]) == [board[name].rmse for name in PAIR]


def test_reach_is_what_compare_gives_for_that_novelty(board):
    curve = board.ask("reach").table.query("model == 'item:knn'")
    last = curve.iloc[-1]
    apart = cf.compare([f"item:knn,novelty={last['novelty']}"], TRAIN, TEST).results[0]
    assert (last["ndcg"], last["reach"]) == approx((apart.ndcg, 1 - apart.bestsellers))


def test_results_print_briefly_and_plot(board):
    model = cf.model("item:knn").fit(TRAIN)
    for result in (board, board.ask("newcomers"), cf.heatmap(model), model.explain(0, 5)):
        assert len(repr(result)) < 4000
        assert result.plot().data


def test_a_brought_model_s_name_may_hold_an_equals_sign(tmp_path):
    test = cf.split(cf.read_ratings(INPUTS / "plain.csv")).test
    test.to_frame()[["user", "item"]].assign(prediction=3).to_csv(tmp_path / "p.csv", index=False)
    done = run(
        "compare", INPUTS / "plain.csv", "--predictions", f"SVD k=5={tmp_path}/p.csv", "--csv"
    )
    assert done.exit_code == 0 and "SVD k=5" in done.stdout


def test_the_report_has_the_slides_and_no_user():
    frame = TRAIN.to_frame().assign(user=lambda f: "person-" + f["user"])
    board = cf.compare(["item:learned", "user:learned"], cf.read_ratings(frame))
    report = cf.html_report(board, [])
    for slide in (slides.whether_it_works(board), slides.what_to_do(board)):
        assert slide.sentence in report
    assert "person-" not in report
