"""Known figures on real ratings."""

import numpy as np
import pytest
import surprise
from pytest import approx

import cf_core as cf

SETS = ["ml-latest-small", "movies", "lectures", "movietweetings-100k"]
RMSE = {
    "mean": ["1.04654", "1.05628", "1.33328", "1.89348"],
    "bias,reg_user=5,reg_item=5": ["0.87000", "0.88589", "1.20369", "1.55258"],
    "item:textbook": ["0.94994", "0.96777", "1.53816", "5.25317"],
    "user:textbook": ["1.40437", "1.42324", "1.29445", "4.16793"],
    "item:knn": ["0.8437", "0.8665", "1.2075", "1.5449"],
    "user:knn": ["0.8545", "0.8729", "1.1972", "1.5504"],
    "item:learned,ridge=3,caution=4,traits=0,reg_user=5,reg_item=5": [
        "0.8294",
        "0.8513",
        "1.2069",
        "1.5454",
    ],
}
NDCG = {
    "popular": [0.1607, 0.1520],
    "item:knn": [0.2873, 0.2806],
    "user:knn": [0.2948, 0.2801],
    "item:learned": [0.3281, 0.3161],
    "user:learned": [0.3274, 0.3198],
}


@pytest.mark.parametrize("name", SETS)
def test_rmse(real_set, name):
    results = cf.compare(RMSE, *cf.split(real_set(name), by="random"), lists=False).results
    for result, expected in zip(results, RMSE.values(), strict=True):
        figure = expected[SETS.index(name)]
        assert result.rmse == approx(float(figure), abs=0.6 * 10 ** (2 - len(figure))), result.model


@pytest.mark.parametrize("name", SETS)
def test_learned_beats_matrix_factorization(real_set, name):
    train, test = cf.split(real_set(name), by="random")
    frame, reader = train.to_frame().iloc[:, :3], surprise.Reader(rating_scale=train.scale)
    svd = surprise.SVD(n_factors=150, n_epochs=50, reg_all=0.1, random_state=0)
    svd.fit(surprise.Dataset.load_from_df(frame, reader).build_full_trainset())
    theirs = [svd.predict(*pair).est for pair in test.to_frame().iloc[:, :2].to_numpy()]
    ours = min(r.rmse for r in cf.compare(None, train, test, lists=False).results)
    assert ours < np.sqrt(np.mean((theirs - test.values) ** 2)) - 0.01
    assert ours < 1.002 * [0.8162, 0.8399, 1.1848, 1.5205][SETS.index(name)]  # As if tuned


@pytest.mark.parametrize(
    ("name", "ours", "myfm"),
    list(
        zip(SETS, [0.7934, 0.8177, 1.1795, 1.5067], [0.8093, 0.8342, 1.1827, 1.5092], strict=True)
    ),
)
def test_combined_passes_a_bayesian_factorization_machine(real_set, name, ours, myfm):
    comparison = cf.compare(["combined"], real_set(name), lists=False, split="random")
    assert comparison.results[0].rmse < ours + 3e-4 < myfm


@pytest.mark.parametrize("name", SETS[:2])
def test_ndcg(real_set, name):
    found = [result.ndcg for result in cf.compare(NDCG, real_set(name)).results]
    assert found == approx([figures[SETS.index(name)] for figures in NDCG.values()], abs=1e-4)


def test_the_tutorial_s_figures_are_one_user_s(real_set):
    train, test = cf.split(real_set("ml-latest-small"))
    assert (train.n_items, train.n_users) == (8938, 610)
    known = test.to_frame().loc[lambda frame: frame["item"].isin(train.item_ids)]
    for side, of_610, of_all in (("item", 0.8145, 0.938859), ("user", 1.6949, 1.413688)):
        model = cf.model(f"{side}:textbook").fit(train)
        errors = (model.predict(known["user"], known["item"]) - known["rating"]) ** 2
        assert np.sqrt(errors[known["user"] == "610"].mean()) == approx(of_610, abs=5e-5)
        assert np.sqrt(errors.mean()) == approx(of_all, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "winner", "interval"),
    [("movies", "item:knn", (-0.0090, -0.0038)), ("lectures", None, (0.0070, 0.0136))],
)
def test_verdicts(real_set, name, winner, interval):
    verdict = cf.compare(["item:knn", "user:knn"], real_set(name), lists=False).verdict
    assert verdict.winner == winner
    assert (verdict.low, verdict.high) == approx(interval, abs=4e-4)


@pytest.mark.parametrize("side", ["item", "user"])
def test_star_wars_and_disney_fans_get_different_lists(movies, side):
    model = cf.model(f"{side}:learned").fit(movies)
    star_wars = model.recommend({260: 5, 1196: 5, 1210: 5})["title"]
    disney = model.recommend({364: 5, 588: 5, 595: 5})["title"]
    assert star_wars.str.contains("Raiders of the Lost Ark").any()
    assert disney.str.contains("Toy Story|Little Mermaid|Snow White").any()
    assert len(set(star_wars) & set(disney)) <= 2
