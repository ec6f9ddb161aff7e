"""Which rows are alike: a block of similarities, the evidence for one pair, and a map."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from cf_core.data.arrays import Floats, Ints
from cf_core.errors import InputError
from cf_core.models.knn import KNN
from cf_core.models.measures import IMPLICIT_MEASURES, MEASURES
from cf_core.models.neighborhood import Neighborhood

MOST_HEATMAP_ROWS = 1000
THIN_OVERLAP = 5


@dataclass(frozen=True, eq=False)
class Heatmap:
    """Similarities and overlaps of some rows with each other."""

    side: str
    ids: list[str]
    labels: list[str]
    similarity: Floats
    overlap: Ints

    @property
    def closest_pair(self) -> tuple[str, str] | None:
        if len(self.ids) < 2:
            return None
        rows, columns = np.tril_indices(len(self.ids), -1)
        best = self.similarity[rows, columns].argmax()
        return self.ids[rows[best]], self.ids[columns[best]]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Two rows' `shared` ratings (`label`, `first`, `second`) and every measure's view of them."""

    labels: tuple[str, str]
    similarity: float
    shared: pd.DataFrame
    measures: pd.DataFrame
    sentence: str

    @property
    def thin(self) -> bool:
        return len(self.shared) < THIN_OVERLAP


def heatmap(model: Neighborhood, rows: int | Iterable[Any] = 30, cluster: bool = True) -> Heatmap:
    """The model's similarities among the ids `rows` (or that many of the most rated)."""
    train, side = model.train_, model.side
    if isinstance(rows, int):
        codes = train.profiles(side).most_rated()[:rows]
    else:
        codes = pd.unique(np.array([train.code(side, name) for name in rows], dtype=int))
    if len(codes) > MOST_HEATMAP_ROWS:
        raise InputError(f"A heatmap is limited to {MOST_HEATMAP_ROWS:,} rows, not {len(codes):,}.")
    similarity, overlap = model.similarity_().between(codes, codes)
    order = np.arange(len(codes))
    if cluster and len(codes) > 2:
        distances = squareform(similarity.max() - similarity, checks=False)
        order = leaves_list(linkage(distances, "average", optimal_ordering=True))
    block, codes = np.ix_(order, order), codes[order]
    ids, labels = list(train.ids(side)[codes]), list(train.labels(side)[codes])
    return Heatmap(side, ids, labels, similarity[block], overlap[block])


def evidence(model: Neighborhood, first: Any, second: Any) -> Evidence:
    train, side = model.train_, model.side
    across = "user" if side == "item" else "item"
    a, b = train.code(side, first), train.code(side, second)
    (of_a, ratings_a), (of_b, ratings_b) = (train.profiles(side).line(code) for code in (a, b))
    common, in_a, in_b = np.intersect1d(of_a, of_b, return_indices=True)
    shared = {
        "label": train.labels(across)[common],
        "first": ratings_a[in_a],
        "second": ratings_b[in_b],
    }
    pair = np.array([a]), np.array([b])

    def unshrunk(name: str) -> float:
        other = KNN(
            side, similarity=name, shrinkage=0, reg_user=model.reg_user, reg_item=model.reg_item
        )
        return other.fit(train).similarity_().between(*pair)[0].item()

    names = IMPLICIT_MEASURES if train.implicit else MEASURES
    measures = {"measure": [MEASURES[n].label for n in names], "similarity": map(unshrunk, names)}
    verb = "chose" if train.implicit else "rated"
    count = f"{len(common):,} {across}{'s' * (len(common) != 1)}"
    sentence = f"{count} {verb} both" if side == "item" else f"Both {verb} the same {count}"
    sentence += f". In all, the first has {len(of_a):,} and the second {len(of_b):,}."
    labels = train.labels(side)
    similarity = model.similarity_().between(*pair)[0].item()
    return Evidence(
        (labels[a], labels[b]), similarity, pd.DataFrame(shared), pd.DataFrame(measures), sentence
    )
