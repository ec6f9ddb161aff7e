"""Lists against plain dense formulas, and what people expect of them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cf_core as cf
from cf_core import parallel
from cf_core.data.holdout import bestsellers
from cf_core.models import base
from cf_core.models.lists import inverse, learned
from cf_core.models.lists.score import balanced
from tests import dense
from tests.samples import all_pairs, from_matrix, numbers_in, random_matrix, typed

pytestmark = pytest.mark.parametrize("side", ["item", "user"])
main_methods = pytest.mark.parametrize("method", ["learned", "knn"])
LIFTS = {
    "knn": {"item": (0.5, 0.2), "user": (0.05, -0.15)},
    "learned": {"item": (0, 0), "user": (0, 0)},
}
MINE = {0: 5, 3: 1, 4: 4, 9: 1.5, 12: 4.5}


@pytest.fixture(autouse=True)
def _in_chunks_and_exactly(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_A_THREAD", 1)
    monkeypatch.setattr(inverse, "BLOCK", 300)
    monkeypatch.setattr(inverse, "LONG_HISTORY", 0)
    monkeypatch.setattr(learned, "TOLERANCE", 1e-12)


def with_a_newcomer(matrix, kind="explicit"):
    everyone = np.vstack([matrix, [MINE.get(item, np.nan) for item in range(matrix.shape[1])]])
    return dense.list_weights(everyone, kind == "implicit", len(matrix)), ~np.isnan(everyone)


def assert_lists_follow(model, scores, rated):
    lists = model.recommend_all(5)
    newcomer = model.recommend(MINE, 5).assign(user=len(scores) - 1)
    for user, listed in pd.concat([lists, newcomer]).astype({"user": int}).groupby("user"):
        line, items = scores[user], listed["item"].astype(int)
        assert not rated[user, items].any()
        assert_allclose(listed["score"], np.sort(line[~rated[user]])[::-1][:5], atol=1e-9)
        assert_allclose(listed["score"], line[items], atol=1e-9)
    for user in (0, MINE):
        for item in range(0, scores.shape[1], 3):
            total = model.explain(user, item).score_terms["value"].sum()
            assert total == pytest.approx(scores[0 if user == 0 else -1, item], abs=1e-9)


@pytest.mark.parametrize("kind", ["explicit", "implicit"])
@pytest.mark.parametrize("shape", [(60, 48, 0.3), (48, 60, 0.3), (90, 90, 0.02)])
@main_methods
def test_lists_follow_their_scores(side, method, shape, kind):
    matrix = random_matrix(3, *shape)
    (w, rated), known = with_a_newcomer(matrix, kind), len(matrix)
    if method == "knn":
        model = cf.KNN(side, list_k=12, novelty=0.3)
        evidence = dense.neighbor_evidence(w, rated, side, 12, known=known)
    else:
        model = cf.Learned(side, list_ridge=7, novelty=0.3)
        evidence = dense.regression_evidence(w, rated, side, 7, known=known)
    scores = dense.list_scores(w, rated, evidence, LIFTS[method][side], 0.3, known)
    assert_lists_follow(model.fit(from_matrix(matrix, kind)), scores, rated)


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_past_the_dense_limit_the_tail_is_learned_among_neighbors(side, share, monkeypatch):
    monkeypatch.setattr(inverse, "DENSE_LIMIT", 12)
    monkeypatch.setattr(inverse, "SMALLEST_SHARE", share)
    monkeypatch.setitem(learned.LOCAL_NEIGHBORS, side, 4)
    matrix = random_matrix(4, 30, 20, 0.3, step=0)
    w, rated = with_a_newcomer(matrix)
    order = np.argsort(-rated[:30].sum(axis=0), kind="stable")
    head, tail = map(np.sort, np.split(order, [12 if share == 0.5 else 0]))
    evidence = dense.regression_evidence(w, rated, side, 3, 4, tail, 30)
    evidence += dense.regression_evidence(w, rated, side, 3, None, head, 30)
    model = cf.Learned(side, list_ridge=3).fit(from_matrix(matrix))
    assert_lists_follow(
        model,
        dense.list_scores(w, rated, evidence, (0, 0) if len(head) else (0.1, 0.1), known=30),
        rated,
    )
    assert numbers_in(model.notes()[0]) == ([12, 20] if len(head) else [4])


def test_the_obvious_pick_is_listed_though_it_is_past_the_size_cap(side, monkeypatch):
    monkeypatch.setattr(inverse, "DENSE_LIMIT", 20)
    matrix = np.full((104, 22), np.nan)
    matrix[:100, :20], matrix[100:, 20:] = random_matrix(0, 100, 20), 5
    matrix[103, 21] = np.nan
    assert cf.Learned(side).fit(from_matrix(matrix)).recommend(103)["item"][0] == "21"


@pytest.mark.parametrize(
    "settings",
    [{"ridge": 2}, {"k": 3}, {"similarity": "jaccard", "k": 5, "shrinkage": 2, "min_overlap": 2}],
)
def test_on_implicit_data_the_short_names_set_the_list_score(side, settings):
    matrix = random_matrix(8, 24, 20, 0.35)
    w, rated = dense.list_weights(matrix, implicit=True), ~np.isnan(matrix)
    method, kind, formula = "knn", cf.KNN, dense.neighbor_evidence
    if "ridge" in settings:
        method, kind, formula = "learned", cf.Learned, dense.regression_evidence
    expected = dense.list_scores(w, rated, formula(w, rated, side, **settings), LIFTS[method][side])
    model = kind(side, **settings).fit(from_matrix(matrix, "implicit"))
    assert_allclose(model.predict(*all_pairs(matrix)), expected.ravel(), atol=1e-9)


@main_methods
def test_a_dislike_pushes_similar_items_down(side, method, movies):
    model = cf.model(f"{side}:{method}").fit(movies)
    king, others = 7153, {"4993", "5952"}
    assert others <= set(model.recommend({king: 5})["item"])
    avoided = model.recommend({king: 1})
    assert not others & set(avoided["item"])
    listed = movies.item_ids.get_indexer(avoided["item"])
    assert movies.by_item.means()[listed].mean() > 3.8
    assert movies.by_item.counts[listed].min() > 30
    receipt = model.explain({king: 1}, 5952)
    assert receipt.score_terms.query("kind == 'neighbor'")["value"].sum() < 0
    assert "pushed down" in receipt.score_sentence


@main_methods
def test_no_history_gets_what_is_well_liked(side, method):
    ratings = typed("a: x1 y5 z4; b: x1 y5; c: x1 z4 p1; d: x2")
    model = cf.model(f"{side}:{method}").fit(ratings)
    listed = model.recommend({})
    assert list(listed["item"]) == ["y", "z", "p", "x"]
    assert set(listed["source"]) == {"popular"}
    assert list(listed["prediction"]) == pytest.approx(model.predict({}, listed["item"]))
    assert model.explain({}, "y").score == pytest.approx(listed["score"][0])
    with pytest.raises(cf.InputError, match=r"'e'.*\{\}"):
        model.recommend("e")


@main_methods
def test_novelty_leads_away_from_bestsellers(side, method, movies):
    known = movies.item_ids[bestsellers(movies)]
    shares = [
        cf.model(f"{side}:{method},novelty={novelty}")
        .fit(movies)
        .recommend_all(predictions=False)["item"]
        .isin(known)
        .mean()
        for novelty in (0, 0.5, 1)
    ]
    assert shares[0] > shares[1] + 0.1 > shares[2] + 0.2


@main_methods
def test_counts_matter(side, method):
    plays = typed("a: x9 p9; b: x9 p9; c: y9 q9; d: y9 q9")
    model = cf.model(f"{side}:{method}").fit(cf.read_ratings(plays.to_frame(), kind="implicit"))
    assert model.recommend({"x": 50_000, "y": 1})["item"][0] == "p"
    assert model.recommend({"x": 1, "y": 50_000})["item"][0] == "q"


@pytest.mark.parametrize("method", ["surprise-baseline", "surprise-basic,k=2", "textbook"])
def test_published_methods_list_by_their_own_predictions(side, method):
    matrix = random_matrix(2, 30, 25, 0.3)
    model = cf.model(f"{side}:{method}").fit(from_matrix(matrix))
    for user in range(30):
        predicted = model.predict(user, np.flatnonzero(np.isnan(matrix[user])))
        assert_allclose(model.recommend(user, 5)["prediction"], np.sort(predicted)[::-1][:5])
    with pytest.raises(cf.InputError, match="'list_k'"):
        cf.model(f"{side}:{method},list_k=5")


def test_lists_in_parts_are_the_same_lists(side, monkeypatch):
    monkeypatch.setattr(base, "FIRST_PART", 6)
    model = cf.Learned(side).fit(from_matrix(random_matrix(0, 40, 30)))
    parts = list(model.recommend_in_parts(3))
    assert [len(part) for part in parts] == [6, 48, 66]
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), model.recommend_all(3))


def test_the_whole_table_of_neighbors(side):
    model = cf.KNN(side).fit(from_matrix(random_matrix(0, 20, 20)))
    table = model.all_neighbors(3)
    assert list(table) == [
        side,
        "title",
        "rank",
        "neighbor",
        "neighbor_title",
        "similarity",
        "overlap",
    ]
    block = cf.heatmap(model, range(20), cluster=False)
    for row, rows in table.astype({side: int, "neighbor": int}).groupby(side):
        assert list(rows["rank"]) == [1, 2, 3]
        assert_allclose(rows["similarity"], np.sort(np.delete(block.similarity[row], row))[:-4:-1])
        assert list(rows["overlap"]) == list(block.overlap[row, rows["neighbor"]])


@pytest.mark.parametrize(("single_from", "error"), [(2000, 1e-10), (100, 1e-4)])
def test_the_blocked_inverse_and_its_receipts(monkeypatch, side, single_from, error):
    monkeypatch.setattr(inverse, "FEWEST_FOR_SINGLE", single_from)
    ratings = from_matrix(random_matrix(3, 700, 601, 0.05))
    z = balanced(ratings).apply(ratings.by_user, "user").to_scipy().toarray()
    expected = np.linalg.inv(z.T @ z + 7 * np.eye(601))
    found = inverse.inverse_for(ratings, 7).inverse
    assert found.dtype == (np.float32 if single_from == 100 else np.float64)
    assert np.abs(found - expected).max() < error * expected.max()
    model = cf.model(f"{side}:learned,list_ridge=7").fit(ratings)
    best = model.recommend(5).iloc[0]
    terms = model.explain(5, best["item"]).score_terms
    assert terms["value"].sum() == pytest.approx(best["score"], abs=error / 100)
