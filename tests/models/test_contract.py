"""What every method must do, on both sides."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import cf_core as cf
from cf_core.models.centers import CENTERS
from cf_core.models.similarity import MEASURES
from tests.samples import EVERY_MODEL, all_pairs, from_matrix, log, random_matrix

VARIANTS = [f"similarity={name}" for name in MEASURES] + [f"center={name}" for name in CENTERS]
MODELS = EVERY_MODEL + [
    f"{side}:{rest}"
    for side in ("item", "user")
    for rest in ["learned,k=3", *(f"knn,k=3,{v}" for v in VARIANTS)]
]
MATRIX = random_matrix(7, filled=0.4)
NEWCOMER = {"0": 5, 3: 1, "4": 4.5}


@pytest.mark.parametrize("name", MODELS)
def test_terms_add_up_to_the_prediction_and_the_score(name):
    model = cf.model(name).fit(from_matrix(MATRIX))
    for user in (0, 9, NEWCOMER):
        scores = model.recommend(user, 11).set_index("item")
        for item in range(11):
            receipt = model.explain(user, item)
            predicted = model.predict(user, item)[0]
            assert receipt.terms["value"].sum() == pytest.approx(predicted, abs=1e-9)
            assert receipt.prediction == pytest.approx(predicted, abs=1e-9)
            assert receipt.score_terms["value"].sum() == pytest.approx(receipt.score, abs=1e-9)
            if str(item) in scores.index:
                assert receipt.score == pytest.approx(scores["score"][str(item)], abs=1e-9)
                assert predicted == pytest.approx(scores["prediction"][str(item)], abs=1e-9)


@pytest.mark.parametrize("side", ["item", "user"])
@pytest.mark.parametrize(
    "rest", ["learned", "learned,ridge=2", "knn", "knn,k=3,similarity=jaccard"]
)
def test_on_implicit_data_terms_add_up_to_the_score(side, rest):
    model = cf.model(f"{side}:{rest}").fit(from_matrix(MATRIX, "implicit"))
    for user in (2, NEWCOMER):
        listed = model.recommend(user)
        totals = [model.explain(user, item).score_terms["value"].sum() for item in listed["item"]]
        assert_allclose(totals, listed["score"], atol=1e-9)
        assert_allclose(model.predict(user, listed["item"]), listed["score"], atol=1e-9)


@pytest.mark.parametrize(
    "name", ["item:learned", "user:learned", "item:knn", "user:surprise-means"]
)
def test_clipping_is_a_term(name):
    matrix = random_matrix(1, 30, 30, 0.6).clip(1, 3.5)
    matrix[0, 1:], matrix[1:, 0], matrix[0, 0] = 3.5, 3.5, np.nan
    receipt = cf.model(name).fit(from_matrix(matrix)).explain(0, 0) if "means" not in name else None
    if receipt is None:
        matrix[1:, 1:] = matrix[1:, 1:].clip(1, 3)
        receipt = cf.model(name).fit(from_matrix(matrix)).explain(0, 0)
    assert receipt.prediction == 3.5
    assert receipt.terms["kind"].iloc[-1] == "clip"
    assert receipt.terms["value"].sum() == pytest.approx(3.5)


@pytest.mark.parametrize("name", MODELS)
def test_order_and_names_change_nothing_and_nothing_is_nan(name):
    frame = from_matrix(MATRIX).to_frame()
    users, items = all_pairs(MATRIX)
    model = cf.model(name).fit(from_matrix(MATRIX))
    expected = model.predict(users, items)
    assert np.isfinite([*expected, *model.predict(["new", 0, "new"], [0, "new", "new"])]).all()
    assert not model.recommend_all().isna().any(axis=None)

    shuffled = cf.model(name).fit(cf.read_ratings(frame.sample(frac=1, random_state=0)))
    assert_array_equal(shuffled.predict(users, items), expected)
    assert shuffled.recommend_all().equals(model.recommend_all())

    if "k=3" not in name:  # With every neighbor in use, there are no ties to break.
        renamed = frame.assign(user="u" + frame["user"], item=99 - frame["item"].astype(int))
        other = cf.model(name).fit(cf.read_ratings(renamed))
        assert_allclose(other.predict([f"u{u}" for u in users], 99 - items), expected, atol=1e-9)


@pytest.mark.parametrize("split", ["random", "kfold", "time", "latest", "file"])
@pytest.mark.parametrize(
    "name", [*EVERY_MODEL, "combined", "mf", "bias", "mean", "popular", "trending"]
)
def test_test_ratings_change_no_prediction_no_list_and_no_tuned_setting(name, split):
    events = log(0, 40, 30, 900)
    how = {"split": split.replace("file", "time"), "folds": 2 if split == "kfold" else None}
    ratings = cf.read_ratings(events, scale=(1, 5))
    tested = cf.Experiment(ratings, **how).folds[0].test.events
    pairs = zip(
        tested.user_ids[tested.users], tested.item_ids[tested.items], tested.times, strict=True
    )
    hidden = pd.MultiIndex.from_frame(events[["user", "item", "time"]]).isin(list(pairs))
    flipped = events.assign(rating=np.where(hidden, 6 - events["rating"], events["rating"]))

    def outputs(frame):
        ratings = cf.read_ratings(frame, scale=(1, 5))
        experiment = cf.Experiment(ratings, **how)
        if split == "file":
            experiment = cf.Experiment(ratings, cf.read_ratings(frame[hidden], like=ratings))
        result = experiment.result(name, tune=True, lists=False)
        first_fold = len(experiment.holdouts[0].actual)
        guesses = list(result.estimates.ratings[:first_fold]) if result.estimates else []
        lists = result.fitted[0].recommend_all(5).to_csv()
        return list(experiment.holdouts[0].actual), result.ran[0], guesses, lists

    before, after = outputs(events), outputs(flipped)
    assert before[0] != after[0] and before[1:] == after[1:]


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_a_newcomer_needs_no_refit_and_follows_their_ratings(name):
    fans = np.kron(np.eye(2), np.ones((8, 4))) * 4 + 1
    fans[np.random.default_rng(0).random(fans.shape) < 0.2] = np.nan
    model = cf.model(name).fit(from_matrix(fans))
    liked, disliked = model.predict({0: 5, 1: 5, 4: 1, 5: 1}, [2, 6])
    assert liked > disliked
    assert model.predict({0: 1, 1: 1, 4: 5, 5: 5}, [2, 6]).argmax() == 1
    assert set(model.recommend({0: 5, 1: 5, 4: 1, 5: 1}, 2)["item"]) == {"2", "3"}


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_models_follow_scikit_learn(name):
    model = cf.model(name)
    assert model.fit(from_matrix(MATRIX)) is model
    assert clone(model).get_params() == model.get_params()
    assert not hasattr(clone(model), "train_")
    assert pickle.loads(pickle.dumps(model)).predict(0, 5) == model.predict(0, 5)
    assert model.predict([], []).shape == (0,)


@pytest.mark.parametrize("name", EVERY_MODEL[:6])
def test_several_threads_can_share_a_model(name):
    matrix = random_matrix(5, 60, 50, 0.3)

    def answers(model, user):
        listed = model.recommend(user if user % 2 else {user: 5, 49: 1})
        return [*listed["score"], *listed["prediction"], model.explain(user, 3).prediction]

    alone, shared = (cf.model(name).fit(from_matrix(matrix)) for _ in "ab")
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(answers, [shared] * 24, range(24)))
    assert together == [answers(alone, user) for user in range(24)]
