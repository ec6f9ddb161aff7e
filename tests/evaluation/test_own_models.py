"""Models given as objects, a user's own classes among them."""

import numpy as np
import pytest
from pytest import approx

import cf_core as cf
from cf_core.reporting import reproduce
from tests.samples import from_matrix, random_matrix

TRAIN, TEST = cf.split(from_matrix(random_matrix(0, 80, 40, 0.6)))


class Constant(cf.Model):
    def __init__(self, guess=1.0):
        self.guess = guess

    def predict(self, users, items):
        return np.full(len(items), self.guess)

    def search_space(self, implicit):
        return {"guess": np.array([1.0, 2.0, 3.5, 5.0])}


class Harsh(cf.KNN):
    def predict(self, users, items):
        return super().predict(users, items) - 1

    def recommend(self, user, n=10):
        return cf.model("popular").fit(self.train_).recommend(user, n)


def test_an_object_of_a_built_in_class_is_its_name():
    given = cf.KNN("user", k=7)
    comparison = cf.compare([given, cf.model("item:textbook"), "user:knn,k=7"], TRAIN, TEST)
    assert [r.model for r in comparison.results] == [
        "user:knn,k=7",
        "item:textbook",
        "user:knn,k=7",
    ]
    assert comparison[given].rmse == comparison.results[2].rmse
    assert not hasattr(given, "train_")


def test_a_class_of_one_s_own_is_scored_tuned_and_reported():
    models = [Constant(), Constant(3.0), Constant(3.0)]
    comparison = cf.compare([*models, "item:knn"], TRAIN, TEST, between=(models[1], "item:knn"))
    names = ["Constant", "Constant,guess=3", "Constant 2,guess=3", "item:knn"]
    assert [result.model for result in comparison.results] == names
    assert comparison[models[1]].rmse == approx(np.sqrt(np.mean((TEST.values - 3) ** 2)))
    assert comparison[models[1]].ndcg is None
    assert comparison.verdict.winner == "item:knn"
    assert "Constant 2 (guess: 3)" in cf.html_report(comparison)
    assert reproduce.command(comparison) == ""
    assert cf.compare([Constant()], TRAIN, TEST, tune=True).results[0].tuned == "Constant,guess=3.5"


def test_settings_given_to_an_object_stay_in_tuning():
    assert "k=5" in cf.tune(Harsh(k=5), TRAIN).split(",")


def test_a_newcomer_is_never_taken_for_a_training_user():
    model = cf.model("bias").fit(TRAIN)
    assert list(model.queries({0: 5}, [1, 2]).users.codes) == [-1, -1]


def test_a_subclass_is_scored_on_what_its_public_methods_give():
    comparison = cf.compare([Harsh(), "item:knn"], TRAIN, TEST)
    harsh, plain = comparison.results
    assert harsh.estimates.ratings == approx(plain.estimates.ratings - 1)
    assert harsh.ndcg == comparison["popular"].ndcg != plain.ndcg


@pytest.mark.parametrize(
    ("model", "message"),
    [(Constant(np.nan), "finite"), (cf.Model(), "neither"), (cf.KNN, "object")],
)
def test_what_cannot_be_scored_is_refused(model, message):
    with pytest.raises(cf.InputError, match=message):
        cf.compare([model], TRAIN, TEST)
