"""Exercises as courses set them, worked by hand."""

import pytest
from pytest import approx

import cf_core as cf
from cf_core.text import shortened
from tests.samples import read_text, typed

# The exercise in Jannach and others, Recommender Systems: An Introduction (2010), chapter 2.
ALICE = typed(
    "a: v5 w3 x4 y4; b: v3 w1 x2 y3 z3; c: v4 w3 x4 y3 z5; d: v3 w3 x1 y5 z4; e: v1 w5 x5 y2 z1"
)


def test_classic_user_based_gives_the_book_s_answer():
    receipt = cf.model("user:classic").fit(ALICE).explain("a", "z")
    first, second = 2 / (2 * 2.75) ** 0.5, 1 / 2**0.5
    assert receipt.prediction == approx(4 + (first * 0.6 + second * 1.2) / (first + second))
    assert round(receipt.prediction, 2) == 4.87


def test_classic_item_based_is_the_adjusted_cosine():
    terms = cf.model("item:classic").fit(ALICE).explain("a", "z").terms.set_index("neighbor")
    assert terms["similarity"][["v", "y"]].tolist() == approx([0.805, 0.433], abs=5e-4)
    assert terms["value"].sum() == approx((0.805 * 5 + 0.433 * 4) / 1.238, abs=1e-3)


def test_pearson_around_the_overall_means():
    model = cf.model("user:classic,similarity=pearson_overall").fit(ALICE)
    expected = (1 * 0.6 + 1 * 1.4) / (2 * (0.6**2 + 1.4**2 + 0.4**2 + 0.6**2)) ** 0.5
    assert cf.evidence(model, "a", "b").similarity == approx(expected)


def test_a_fixed_neighborhood_is_not_picked_again():
    ratings = typed("a: x5 y1 p3; b: x5 y1 p3; c: x5 y2 p2 z5; d: x4 y2 p4 z1")
    assert cf.model("user:classic,k=1").fit(ratings).estimate("a", "z").neighbors == 1
    fixed = cf.model("user:classic,k=1,neighborhood=fixed").fit(ratings)
    assert list(fixed.neighbors("a", 1)["neighbor"]) == ["b"]
    assert fixed.estimate("a", "z").neighbors == 0
    assert fixed.explain("a", "z").prediction == fixed.predict("a", "z")[0] == 3


def test_users_and_items_with_no_ratings_are_mentioned():
    ratings = read_text("user,Up,Heat,Jaws,Babe\nAl,5,3,,\nBo,,,,\nCy,3,1,2,\nDi,4,3,4,\n")
    assert any("Bo, Babe" in note for note in ratings.account.notes)
    assert (ratings.n_users, ratings.n_items) == (3, 3)


@pytest.mark.parametrize("longest", [12, 17, 26])
def test_no_two_titles_are_cut_to_look_the_same(movies, longest):
    titles = list(movies.labels("item"))
    assert len(set(shortened(titles, longest))) == len(titles)
    rings = [title for title in titles if title.startswith("The Lord of the Rings: ")]
    assert [title.partition("… ")[2][:8] for title in shortened(rings, 26)] == [
        "Fellowsh",
        "Two Towe",
        "Return o",
    ]
