"""Cases small enough to check by hand, from faults that people have met in other libraries."""

import pickle
import sys
import tracemalloc

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher
from pytest import approx

import cf_core as cf
from cf_core.errors import AmbiguousInputError
from cf_core.models.registry import warm_up
from cf_core.reporting.summary import health, no_overlap
from tests.samples import EVERY_MODEL, all_pairs, from_matrix, random_matrix, typed

every_model = pytest.mark.parametrize("name", EVERY_MODEL)


def neighbors(settings, text, of):
    table = cf.model(f"user:knn,{settings}").fit(typed(text)).neighbors(of)
    return {row.neighbor: (round(row.similarity, 4), row.overlap) for row in table.itertuples()}


def test_cosines_over_shared_and_whole_vectors():
    text = "a: x5 y1; b: x5 z4; c: x5 y2"
    assert neighbors("similarity=shared_cosine,shrinkage=0", text, "a") == {
        "b": (1, 1),
        "c": (0.9833, 2),
    }
    assert neighbors("similarity=cosine", text, "a")["b"] == (0.7657, 1)
    assert neighbors("similarity=shared_cosine", text, "a") == {"c": (round(0.9833 / 101, 4), 2)}


def test_the_plain_cosine_of_two_products_with_the_same_buyers_is_one():
    bought = cf.read_ratings(typed("a: x1 y9; b: x2 y1 z1; c: z3").to_frame(), kind="implicit")
    model = cf.model("item:learned").fit(bought)
    assert list(cf.evidence(model, "x", "y").measures["similarity"]) == approx([1, 1])
    assert cf.heatmap(model, "xz", measure="cosine").similarity[0, 1] == approx(0.5)


def test_pearson_centers_on_the_shared_ratings():
    text = "a: x1 y2 z3 p5 q4; b: x2 y3 z4 r1"
    assert neighbors("similarity=pearson,shrinkage=0", text, "a") == {"b": (1, 3)}


@every_model
@pytest.mark.parametrize("constant", [0, 3, 0.1])
def test_a_user_who_gives_one_value(name, constant):
    ratings = typed(f"a: x{constant} y{constant} p{constant}; b: x5 y1 z4; c: x4 z2")
    model = cf.model(name).fit(ratings)
    assert len(ratings) == ratings.matrix.nnz == 8
    assert np.isfinite(model.predict(["a", "c", "b"], ["z", "y", "p"])).all()
    assert list(model.recommend("a")["item"]) == ["z"]


@every_model
def test_all_ratings_equal(name):
    model = cf.model(name).fit(typed("a: x3 y3; b: x3 z3; c: y3 z3"))
    assert model.predict("a", "z") == approx(1.5 if "textbook" in name else 3)


def test_zeros_count_as_ratings():
    model = cf.model("user:surprise-basic").fit(typed("a: x0 y0; b: x0 y0 z0; c: x1 z4"))
    assert model.predict("a", "z") == approx((1 * 0 + 0.5 * 4) / 1.5)


@pytest.mark.parametrize("name", [name for name in EVERY_MODEL if "textbook" not in name])
@pytest.mark.parametrize(("lowest", "highest"), [(0, 1), (-10, 10)])
def test_predictions_stay_on_the_data_s_own_scale(name, lowest, highest):
    matrix = random_matrix(0, step=0, lowest=lowest, highest=highest)
    predicted = cf.model(name).fit(from_matrix(matrix)).predict(*all_pairs(matrix))
    assert lowest <= predicted.min() < 0.7
    assert predicted.max() <= highest
    assert predicted.mean() == approx(np.nanmean(matrix), abs=0.1 * (highest - lowest))


def test_only_raters_of_the_item_are_in_the_denominator():
    model = cf.model("user:surprise-basic").fit(typed("a: x5 y1; b: x5 y1 z4; c: x5 y1; d: x4 z2"))
    estimates = model.estimate("a", "z")
    assert estimates.ratings == approx((1 * 4 + 0.5 * 2) / 1.5)
    assert estimates.neighbors == 2


def test_textbook_by_hand():
    model = cf.model("item:textbook").fit(typed("a: x5 y1; b: x5 z4; c: x5 y2; d: q3"))
    s = 5 * 4 / (np.sqrt(75) * 4)
    assert model.predict(["a", "a", "new"], ["z", "q", "z"]) == approx([5 * s / (s + 1), 0, 25 / 7])


@every_model
def test_a_training_pair_is_not_its_own_neighbor(name):
    terms = (
        cf.model(name).fit(typed("a: x5 y4 z1; b: x4 y5 z1; c: x1 y1 z5")).explain("a", "x").terms
    )
    named = set(terms["neighbor"].dropna())
    assert named and not named & {"a", "x"}


@pytest.mark.parametrize("name", EVERY_MODEL[:8])
def test_users_who_share_nothing(name):
    everyone = np.arange(50_000)
    ratings = cf.Ratings.from_columns(everyone, everyone, 1 + everyone % 5)
    estimates = cf.model(name).fit(ratings).estimate(everyone, everyone[::-1])
    if "learned" in name:  # It can still go by traits, which pull toward the one rating there is.
        assert 1 < estimates.ratings.min() < estimates.ratings.max() < 5
    else:
        usual = (
            cf.model("bias,reg_user=5,reg_item=5").fit(ratings).predict(everyone, everyone[::-1])
        )
        if name == "user:classic":  # Its formula starts from the user's own mean.
            usual = ratings.values
        assert estimates.fallbacks.all()
        assert estimates.ratings == approx(0 * usual if "textbook" in name else usual)
    assert health(ratings)[-1] == no_overlap(ratings) != ""


@pytest.mark.parametrize("name", EVERY_MODEL[:8])
def test_many_users_of_few_items_need_ordinary_memory(name):
    users, items = np.divmod(np.arange(350_000), 5)
    ratings = cf.Ratings.from_columns(
        users, items, np.random.default_rng(0).integers(1, 6, 350_000)
    )
    tracemalloc.start()
    result = cf.compare([name], ratings, lists=False)[name]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert 1.3 < result.rmse < 2


@every_model
def test_a_list_has_only_what_is_left(name):
    model = cf.model(name).fit(typed("a: x5 y4 z1; b: x4 p5; c: q2"))
    assert sorted(model.recommend("a")["item"]) == ["p", "q"]
    assert list(model.recommend("a", among=["q", "x"])["item"]) == ["q"]


@every_model
def test_unknown_ids(name):
    model = cf.model(name).fit(typed("a: x5 y1; b: x4 y2"))
    assert model.predict("nobody", "nothing") == approx(3)
    assert model.estimate(["nobody", "a"], ["x", "nothing"]).fallbacks.all()
    with pytest.raises(cf.InputError, match="user 'nobody'"):
        model.recommend("nobody")
    with pytest.raises(cf.InputError, match="item 'nothing'"):
        model.explain("a", "nothing")
    with pytest.raises(cf.InputError, match="scale"):
        model.recommend({"x": 9})


def test_numbers_and_text_name_the_same_id():
    model = cf.model("bias").fit(
        cf.Ratings.from_columns(["1", "01", 10, 2], list("xxyy"), [5, 1, 3, 3])
    )
    assert list(model.train_.user_ids) == ["01", "1", "2", "10"]
    assert len(set(model.predict([1, "1", 1.0, np.int64(1)], "x"))) == 1
    assert model.predict("01", "x") < model.predict(1, "x")


def test_a_name_is_the_same_as_the_constructor():
    assert cf.model("item:knn,k=20").get_params() == cf.KNN(side="item", k=20).get_params()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("item:svd", "learned, knn, combined"),
        ("knn", "'item:knn' or 'user:knn'"),
        ("item:bias", "no side"),
        ("item:knn,similarity=euclid", "cosine, centered, residual"),
        ("item:knn,k=0", "whole number"),
        ("item:knn,k=2.5", "whole number"),
        ("item:knn,damping=nan", "number from 0"),
        ("item:knn,clip=1", "true, false"),
        ("item:knn,ridge=3", "similarity, center, k"),
        ("item:knn,k", "setting=value"),
    ],
)
def test_a_bad_name_lists_what_is_valid(name, message):
    with pytest.raises(cf.InputError, match=message):
        cf.model(name)


def test_a_listener_can_stop_the_work(movies):
    heard = []

    def stop(task, done):
        heard.append(done)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), cf.progress(stop):
        cf.model("item:knn").fit(movies).neighbor_matrix()
    assert len(heard) == 1 and heard[0] < 0.5


def test_the_matrix_is_the_caller_s_to_change():
    ratings = typed("a: x5 y1; b: x4")
    ratings.matrix.data[:] = 1
    assert list(ratings.values) == list(ratings.matrix.data) == [5, 1, 4]


def test_a_question_can_cross_to_another_process():
    question = AmbiguousInputError("Which?", {"One": {"sheet": "1"}})
    copy = pickle.loads(pickle.dumps(question))
    assert (str(copy), copy.answers) == (str(question), question.answers)


@pytest.mark.parametrize("name", ["mean", "bias", "popular"])
def test_a_yardstick_has_no_neighbors_and_says_so(name):
    model = cf.model(name).fit(typed("a: x5 y1; b: x4"))
    for call in (cf.heatmap, lambda m: m.explain("b", "y"), lambda m: cf.evidence(m, "x", "y")):
        with pytest.raises(cf.InputError, match="no neighbors"):
            call(model)


def test_a_generous_user_s_list_is_not_in_id_order():
    model = cf.model("bias,reg_user=0,reg_item=0").fit(typed("a: p5; b: p1 x3 y4 z5"))
    listed = model.recommend("a")
    assert list(listed["item"]) == ["z", "y", "x"]
    assert list(listed["prediction"]) == [5, 5, 5]


def test_the_warm_up_leaves_nothing_to_compile():
    def compiled():
        modules = [module for name, module in sys.modules.items() if name.startswith("cf_core")]
        kernels = {k for m in modules for k in vars(m).values() if isinstance(k, Dispatcher)}
        return sum(len(kernel.signatures) for kernel in kernels)

    warm_up()
    before = compiled()
    for name in EVERY_MODEL[:8]:
        model = cf.model(name).fit(from_matrix(random_matrix(0, 9, 30, 0.2)))
        model.recommend_all(), model.explain({0: 5}, 1), model.neighbors(0)
    assert compiled() == before > 0
