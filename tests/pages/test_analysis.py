import numpy as np
import pytest
from scipy.spatial.distance import cdist

import cf_core as cf
from pages._analysis import catalog
from pages._analysis.lesson import Lesson, example
from pages._analysis.map import layout, place_on_map
from pages._analysis.waterfalls import prediction_waterfall
from tests.samples import from_matrix, typed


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
    points = layout(model)
    similarity = cf.heatmap(model, points["id"], cluster=False).similarity - 9 * np.eye(len(points))
    distances = cdist(*[points[["x", "y"]]] * 2)
    to_nearest = distances[np.arange(len(points)), similarity.argmax(axis=1)]
    assert np.median(to_nearest) < 0.2 * np.median(distances)
    assert list(place_on_map(model, points, 31)["id"]) == [*points["id"], "31"]


def test_search_ignores_case_accents_and_word_order(movies):
    assert (
        movies.titles[catalog.search(movies, "item", "MISERABLES 2012")[0]]
        == "Misérables, Les (2012)"
    )
    assert catalog.search(movies, "user", "15")[0] == movies.code("user", 15)


def test_the_printed_steps_of_a_waterfall_add_up(movies):
    model = cf.model("user:learned").fit(movies)
    for item in (1, 260, 31, 2571):
        *steps, total = prediction_waterfall(model.explain(15, item)).data[0].text
        assert (
            total
            == f"<b>{sum(map(float, steps)):.2f}</b>"
            == f"<b>{model.predict(15, item)[0]:.2f}</b>"
        )


def test_the_lesson_shows_the_real_numbers():
    worked = Lesson(example(), "User A", "Jaws").worked("item")
    assert worked.cosines["Heat"] == r"\frac{5{\cdot}5+2{\cdot}1}{\sqrt{49}\sqrt{51}} = 0.54"
    s = np.array([47 / np.sqrt(79), 27 / np.sqrt(51), 12 / np.sqrt(43), 33 / np.sqrt(79)]) / 7
    assert worked.prediction.endswith(f"= {s @ [5, 4, 1, 2] / (s.sum() + 1):.2f}")
