"""The kernels against plain dense formulas, and against Surprise."""

import re
import textwrap

import numpy as np
import pytest
import surprise
from numpy.testing import assert_allclose

import cf_core as cf
from cf_core import parallel
from cf_core.models import learned, linear_systems
from cf_core.models.centers import CENTERS
from cf_core.models.similarity import MEASURES
from tests import dense
from tests.samples import all_pairs, from_matrix, numbers_in, random_matrix

pytestmark = pytest.mark.parametrize("side", ["item", "user"])


@pytest.fixture(autouse=True)
def _always_in_chunks(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_A_THREAD", 1)


def predictions(model, matrix):
    return model.fit(from_matrix(matrix)).predict(*all_pairs(matrix)).reshape(matrix.shape)


@pytest.mark.parametrize("center", CENTERS)
@pytest.mark.parametrize("similarity", MEASURES)
def test_knn_follows_the_formula(side, similarity, center):
    for seed in range(6):
        random = np.random.default_rng([seed, len(similarity), len(center)])
        lowest, highest = [(1, 5), (0, 3), (-10, 10)][seed % 3]
        shape = random.integers(6, 30, 2)
        matrix = random_matrix(seed, *shape, random.uniform(0.1, 0.8), 1, lowest, highest)
        settings = {
            "k": int(random.choice([1, 2, 5, 40])),
            "shrinkage": int(random.choice([0, 0, 10])),
            "min_overlap": int(random.choice([1, 1, 3])),
            "damping": float(random.choice([0, 0.5])),
            "neighborhood": ["adaptive", "fixed"][seed % 2],
        }
        model = cf.KNN(side, similarity=similarity, center=center, **settings)
        expected = dense.knn(matrix, side, similarity, center, **settings)
        assert_allclose(predictions(model, matrix), expected, atol=1e-9)


@pytest.mark.parametrize("similarity", ["cosine", "pearson"])
def test_scratch_is_reset_where_few_rows_are_touched(side, similarity):
    matrix = random_matrix(0, 130, 130, filled=0.012)
    settings = {"center": "mean", "k": 2, "shrinkage": 0, "min_overlap": 1, "damping": 0}
    model = cf.KNN(side, similarity=similarity, **settings)
    assert_allclose(predictions(model, matrix), dense.knn(matrix, side, similarity, **settings))


@pytest.mark.parametrize("table", [True, False])
@pytest.mark.parametrize(("caution", "traits", "k"), [(4, 0, None), (16, 1, None), (16, 3, 3)])
def test_learned_follows_the_formula(side, table, caution, traits, k, monkeypatch):
    monkeypatch.setattr(linear_systems, "PASSES", 10**6 if table else 0)
    for seed, (size, filled) in enumerate([(12, 0.6), (25, 0.3), (70, 0.02)]):
        matrix = random_matrix(seed, size, size - 3, filled)
        model = cf.Learned(
            side, ridge=2, reg_user=5, reg_item=5, caution=caution, traits=traits, k=k
        )
        expected = dense.learned(matrix, side, 2, caution, traits, k)
        assert_allclose(predictions(model, matrix), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("similarity", "center"),
    [*zip(MEASURES, [*CENTERS, *CENTERS, "zscore", "mean"], strict=True), ("learned", "bias")],
)
def test_a_newcomer_follows_the_formula(side, similarity, center):
    matrix = random_matrix(6, 20, 16)
    mine = {0: 5, 3: 1.5, 4: 4, 9: 2, 12: 4.5}
    everyone = np.vstack([matrix, [mine.get(item, np.nan) for item in range(16)]])
    if similarity == "learned":
        model, expected = (
            cf.Learned(side, ridge=2, traits=1),
            dense.learned(everyone, side, 2, 16, 1, known=20),
        )
    else:
        settings = {"k": 3, "shrinkage": 2, "min_overlap": 1, "damping": 0.5}
        model = cf.KNN(side, similarity=similarity, center=center, **settings)
        expected = dense.knn(everyone, side, similarity, center, known=20, **settings)
    assert_allclose(
        model.fit(from_matrix(matrix)).predict(mine, range(16)), expected[-1], atol=1e-6
    )


def test_only_user_based_learned_is_limited_on_large_data(side, monkeypatch):
    monkeypatch.setattr(learned, "MOST_EXACT_WORK", 0)
    monkeypatch.setattr(learned, "TABLE_LIMIT", 5)
    monkeypatch.setattr(learned, "NEAREST_ON_LARGE_DATA", 3)
    matrix, model = random_matrix(1), cf.Learned(side, ridge=3, traits=1)
    expected = dense.learned(matrix, side, 3, 16, 1, 3 if side == "user" else None)
    assert_allclose(predictions(model, matrix), expected, atol=1e-6)
    assert numbers_in(" ".join(model.notes())) == ([3] if side == "user" else [])


def test_the_learned_heatmap_is_its_kernel(side):
    matrix = random_matrix(2)
    rows, estimate, _ = dense.oriented(matrix, side)
    block = cf.heatmap(cf.Learned(side).fit(from_matrix(matrix)))
    order = np.ix_(*[list(map(int, block.ids))] * 2)
    expected = dense.learned_kernel(rows - estimate, np.nanvar(rows - estimate), 16)
    assert_allclose(block.similarity, expected[order] / 2)
    assert (block.overlap == (1 * ~np.isnan(rows) @ ~np.isnan(rows).T)[order]).all()


@pytest.mark.parametrize(
    "measure", ["msd", "cosine", "shared_cosine", "pearson", "pearson_baseline"]
)
@pytest.mark.parametrize(
    ("method", "algorithm"),
    [
        ("basic", surprise.KNNBasic),
        ("means", surprise.KNNWithMeans),
        ("zscore", surprise.KNNWithZScore),
        ("baseline", surprise.KNNBaseline),
    ],
)
def test_predictions_equal_surprise(side, method, algorithm, measure):
    for seed, (k, step) in enumerate([(40, 1), (40, 0.5), (4, 0.5)]):
        matrix = random_matrix(seed, 26, 22, 0.5, step)
        ratings = from_matrix(matrix)
        data = surprise.Dataset.load_from_df(
            ratings.to_frame(), surprise.Reader(rating_scale=(1, 5))
        )
        options = {"name": measure.removeprefix("shared_"), "user_based": side == "user"}
        theirs = algorithm(k=k, sim_options=options, verbose=False).fit(data.build_full_trainset())
        ours = cf.model(f"{side}:surprise-{method},similarity={measure},k={k}").fit(ratings)
        pairs = [(str(u), str(i)) for u, i in np.argwhere(np.isnan(matrix))]
        pairs = [pair for pair in pairs if not _tied_at_k(theirs, *pair)]
        assert len(pairs) > 100
        pairs += [("new", "3"), ("3", "new"), ("new", "new")]
        expected = [theirs.predict(*pair).est for pair in pairs]
        assert_allclose(ours.predict(*zip(*pairs, strict=True)), expected, atol=1e-6, rtol=0)


def _tied_at_k(model, user, item):
    """Surprise breaks such ties by row order."""
    x, y = model.switch(model.trainset.to_inner_uid(user), model.trainset.to_inner_iid(item))
    ranked = sorted((model.sim[x, other] for other, _ in model.yr[y]), reverse=True)
    k = model.k
    return len(ranked) > k and ranked[k] > 0 and ranked[k - 1] - ranked[k] < 1e-9


def test_the_numpy_version_at_the_top_of_learned_is_the_model(side):
    plain = {"np": np}
    exec(textwrap.dedent(re.search(r"(?s)    def predict.*?@ alpha", learned.__doc__)[0]), plain)
    matrix, settings = random_matrix(3), {"ridge": 2, "caution": 16, "traits": 1.5}
    model = cf.Learned(side, reg_user=5, reg_item=5, clip=False, **settings)
    predicted = model.fit(from_matrix(matrix)).predict(*np.nonzero(np.isnan(matrix)))
    pairs, (mean, *biases) = np.argwhere(np.isnan(matrix)), dense.biases(matrix, None)
    if side == "user":
        matrix, pairs, biases = matrix.T, pairs[:, ::-1], biases[::-1]
    expected = [plain["predict"](matrix, *pair, mean, *biases, 5, **settings) for pair in pairs]
    assert predicted == pytest.approx(expected, abs=1e-5)
