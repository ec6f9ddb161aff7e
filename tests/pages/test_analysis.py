import numpy as np
import pytest
from scipy.spatial.distance import cdist

import cf_core as cf
from cf_core.figures.map import including, layout
from cf_core.models.registry import Spec
from cf_core.models.similarity import MEASURES
from pages._analysis.entries import reason
from pages._analysis.lesson import Lesson, edited, sheet
from pages._analysis.people import liked
from pages._analysis.receipts import waterfall
from pages._analysis.search import search
from tests.samples import from_matrix, numbers_in, random_matrix, read_text, typed


def test_the_heatmap_puts_clusters_together():
    groups = np.arange(12) % 3
    matrix = np.where(groups[:, None] == groups, 5.0, np.nan)
    block = cf.heatmap(cf.model("item:textbook").fit(from_matrix(matrix)))
    assert np.count_nonzero(np.diff(groups[list(map(int, block.ids))])) == 2


def test_evidence_by_hand():
    found = cf.evidence(
        cf.model("user:textbook").fit(typed("a: x5 y1; b: x5 z4; c: x5 y2")), "a", "c"
    )
    assert found.shared.to_numpy().tolist() == [["x", 5, 5], ["y", 1, 2]]
    assert found.thin
    measures = dict(found.measures.to_numpy())
    assert found.similarity == measures["Cosine"] == pytest.approx(27 / np.sqrt(26 * 29))
    assert measures["1 / (1 + MSD)"] == pytest.approx(1 / 1.5)


def test_similar_items_lie_together_on_the_map(movies):
    model = cf.model("item:learned").fit(movies)
    points = layout(model).points
    assert len(points) == 2500
    distances = cdist(*[points[["x", "y"]]] * 2)
    nearest = [points.index.get_indexer(model.neighbors(i, 1)["neighbor"])[0] for i in points.index]
    to_nearest = distances[np.arange(len(points)), nearest][np.array(nearest) >= 0]
    assert np.median(to_nearest) < 0.1 * np.median(distances)
    block = cf.heatmap(model)
    for number, group in enumerate(block.groups):
        assert set(points.loc[[block.ids[row] for row in group.rows], "group"]) == {number}
    rare = movies.item_ids[movies.most_rated("item")[3000]]
    assert list(including(model, [rare]).points.index[2500:]) == [rare]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("MISERABLES 2012", "Misérables, Les (2012)"),
        ("monsters inc", "Monsters, Inc. (2001)"),
        ("star wars empire", "Star Wars: Episode V - The Empire Strikes Back (1980)"),
        ("wall-e", "WALL·E (2008)"),
        ("leon", "Léon: The Professional"),
        ("shawshenk", "The Shawshank Redemption (1994)"),
        ("up", "Up (2009)"),
        ("godfather 2", "The Godfather: Part II (1974)"),
        ("star wars 4", "Star Wars: Episode IV"),
        ("oceans 11", "Ocean's Eleven"),
        ("toy story ii", "Toy Story 2"),
        ("ET", "E.T. the Extra-Terrestrial"),
    ],
)
def test_search_forgives(movies, text, title):
    assert movies.titles[search(movies, "item", text)[0]].startswith(title)


def test_search_takes_an_id_and_finds_no_nonsense(movies):
    assert search(movies, "user", "15")[0] == movies.code("user", 15)
    assert len(search(movies, "item", "qqqqzz")) == 0


@pytest.mark.parametrize("name", ["user:learned", "combined"])
def test_the_printed_steps_of_a_waterfall_add_up(movies, name):
    model = cf.model(name).fit(movies)
    for item in (1, 260, 31, 2571):
        *steps, total = (step.text for step in waterfall(model.explain(15, item).terms, "Sum", 4))
        assert total == f"{sum(map(float, steps)):.2f}" == f"{model.predict(15, item)[0]:.2f}"


def calculator(printed):
    """What the left side comes to, and what the right side says."""
    left, right = printed.translate(str.maketrans("×÷−", "*/-")).split(" ≈ ")
    return eval(left.replace("√", "sqrt").replace("²", "**2"), {"sqrt": np.sqrt}), float(right)


@pytest.mark.parametrize("side", ["item", "user"])
@pytest.mark.parametrize(
    "method",
    [
        "learned",
        "knn",
        "textbook",
        "surprise-zscore",
        "surprise-baseline",
        *(f"classic,similarity={measure}" for measure in MEASURES),
    ],
)
def test_the_lesson_s_sums_agree_with_a_calculator(side, method):
    worked = Lesson(*sheet(cf.load("movies")), Spec.of(f"{side}:{method}"), "User A", "Jaws")
    texts = [*worked.neighbors()["sum"], worked.average() or "", worked.error(worked.tested())]
    sums = [text for text in texts if "≈" in text]
    assert len(sums) >= 3
    for printed in sums:
        calculated, said = calculator(printed)
        assert calculated == pytest.approx(said, abs=0.006), printed


def test_the_lesson_keeps_what_was_typed_and_says_who_is_left_out():
    base, matrix = sheet(cf.load("movies"))
    matrix = edited(matrix, ["1,2,7", "2,2,2,75", "9,9,1", "nonsense"])
    worked = Lesson(base, matrix, Spec.of("user:classic"), "User A", "Jaws")
    roles = worked.neighbors().set_index("name")["role"]
    assert list(roles[["User B", "User C", "User D", "User E"]]) == [
        "Used: rated 7",
        "Used: rated 2.75",
        "Left out: did not rate Jaws",
        "Left out: the similarity is not above 0",
    ]


def test_each_separate_taste_has_its_own_color_on_the_map():
    tastes = np.arange(60) // 12
    chosen = (np.arange(200)[:, None] % 5 == tastes) & (random_matrix(0, 200, 60, 0.6) > 0)
    ratings = from_matrix(np.where(chosen, 1, np.nan), "implicit")
    points = layout(cf.model("item:learned").fit(ratings)).points
    pairs = set(zip(tastes[points.index.astype(int)], points["group"], strict=True))
    assert len(pairs) == points["group"].nunique() == 5


@pytest.mark.parametrize("rating", [5, 4, 3])
def test_a_reason_says_what_the_neighbors_really_gave(rating):
    model = cf.model("user:knn").fit(typed(f"a: x5 y5; b: x5 y5 z{rating}; c: w1"))
    assert reason(model, "a", "z") == f"people like them gave it {rating}.0"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "name", ["item:learned", "item:knn", "item:classic", "combined", "popular"]
)
def test_every_reason_is_true(seed, name):
    matrix = random_matrix(seed, 30, 20, 0.4, step=1)
    model = cf.model(name).fit(from_matrix(matrix))
    for user, item in zip(*np.nonzero(np.isnan(matrix[:8])), strict=True):
        said = reason(model, str(user), str(item))
        *_, last = numbers = numbers_in(said)
        given = matrix[:, item][~np.isnan(matrix[:, item])]
        if said.startswith("they liked"):
            assert matrix[user, int(last)] >= 4
        elif "which they rated" in said:
            assert matrix[user, int(numbers[0])] == last
        elif said.endswith("on average"):
            assert numbers == pytest.approx([len(given), given.mean()], abs=0.051)
        else:
            assert given.min() <= last <= given.max()


def test_favorites_are_liked():
    assert list(liked(typed("a: x5 y2 z1; b: x2"), "a")["item"]) == ["x"]


def test_nobody_is_like_someone_with_no_history():
    model = cf.model("user:classic").fit(typed("a: x5 y4; b: x5 y3 z5"))
    assert "people" not in reason(model, (), "z")


def test_homework_keeps_the_sheet_s_order():
    _, matrix = sheet(read_text("user,Heat,Alien,Up\nZoe,1,2,\nAl,3,,5\nMo,2,2,4\n"))
    assert [list(axis) for axis in matrix.axes] == [["Zoe", "Al", "Mo"], ["Heat", "Alien", "Up"]]
    assert matrix.loc["Al", "Up"] == 5
