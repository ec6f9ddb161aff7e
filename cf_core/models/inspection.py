"""Which rows a model finds alike: a block of similarities, and the evidence for one pair."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
from scipy.spatial.distance import squareform

from cf_core.data import Floats, Ints, Side, other_side
from cf_core.errors import InputError, require_choice
from cf_core.models.base import Model
from cf_core.models.centers import PRESENCE, View
from cf_core.models.kernels.neighbors import LEARNED
from cf_core.models.knn import KNN
from cf_core.models.similarity import LIST_MEASURES, MEASURES, Similarity
from cf_core.text import Pictured, counted

MOST_HEATMAP_ROWS = 1000  # A screen has no more lines.
THIN_OVERLAP = 5  # Fewer shared ratings often agree by chance.
MOST_BLOCKS = 5  # More names would not fit.


@dataclass(frozen=True, eq=False)
class Heatmap(Pictured):
    """Similarities and overlaps of some rows with each other.

    `blocks` are runs of rows that are alike, and `counts` the rows' numbers of ratings.
    """

    side: Side
    ids: list[str]
    labels: list[str]
    similarity: Floats
    overlap: Ints
    counts: Ints
    blocks: list[range]

    def plot(self) -> Any:
        """The heatmap, as a Plotly figure."""
        from cf_core.figures import similarity

        return similarity.heatmap(self).update_layout(template="plotly_white")

    def __repr__(self) -> str:
        return f"<A heatmap of {counted(len(self.ids), self.side)}>"

    @property
    def closest_pair(self) -> tuple[str, str] | None:
        if len(self.ids) < 2:
            return None
        rows, columns = np.tril_indices(len(self.ids), -1)
        best = self.similarity[rows, columns].argmax()
        return self.ids[rows[best]], self.ids[columns[best]]


@dataclass(frozen=True, eq=False)
class PairEvidence:
    """Two rows' `shared` ratings (`label`, `first`, `second`) and every measure's view of them.

    Where the similarity is the mean of two `parts`, those are who rated them, and how.
    """

    side: Side
    labels: tuple[str, str]
    counts: tuple[int, int]
    similarity: float
    shared: pd.DataFrame
    measures: pd.DataFrame
    parts: tuple[float, float] | None

    @property
    def thin(self) -> bool:
        return len(self.shared) < THIN_OVERLAP


def heatmap(
    model: Model, rows: int | Iterable[Any] = 30, cluster: bool = True, measure: str | None = None
) -> Heatmap:
    """A model's similarities among some items or, user-based, users.

    Args:
        model: A fitted one that has neighbors.
        rows: Their ids, or a number of the most rated.
        cluster: Whether they are reordered, so that similar ones stand together.
        measure: A name in `MEASURES`, to be shown in its plain form in place of the model's own.

    Returns:
        The `similarity` and the `overlap` of each with each, and their `ids` and `labels`.
    """
    similarities = plain_similarity(model, measure) if measure else model.similarities()
    train, side = model.train_, similarities.side
    if isinstance(rows, int):
        codes = train.most_rated(side)[:rows]
    else:
        codes = pd.unique(np.array([train.code(side, name) for name in rows], dtype=int))
    if len(codes) > MOST_HEATMAP_ROWS:
        raise InputError(f"A heatmap is limited to {MOST_HEATMAP_ROWS:,} rows, not {len(codes):,}.")
    similarity, overlap = similarities.between(codes, codes)
    order, blocks = np.arange(len(codes)), []
    if cluster and len(codes) > 2:
        distances = squareform(similarity.max() - similarity, checks=False)
        tree = linkage(distances, "average", optimal_ordering=True)
        order = leaves_list(tree)
        blocks = _blocks(tree, order, distances)
    block, codes = np.ix_(order, order), codes[order]
    ids = list(train.ids(side)[codes])
    labels = list(train.labels(side)[codes])
    return Heatmap(
        side, ids, labels, similarity[block], overlap[block], train.by(side).counts[codes], blocks
    )


def plain_similarity(model: Model, measure: str) -> Similarity:
    """With no shrinkage or weighting. On implicit data it asks only who chose what."""
    train, side = model.train_, model.similarities().side
    require_choice("measure", measure, LIST_MEASURES if train.implicit else MEASURES)
    if train.implicit:
        return Similarity(View(train, side, PRESENCE), MEASURES[measure].formula)
    regs = {name: value for name, value in model.get_params().items() if name.startswith("reg_")}
    return KNN(side, similarity=measure, shrinkage=0, **regs).fit(train).similarities()


def _blocks(tree: Floats, order: Ints, distances: Floats) -> list[range]:
    """The largest groups that are as close as the closest fifth of all pairs."""
    limit = np.quantile(distances, 0.2)
    if limit == distances.max():
        return []
    groups = fcluster(tree, limit, "distance")[order]
    edges = [0, *(np.flatnonzero(np.diff(groups)) + 1).tolist(), len(groups)]
    runs = sorted((range(*ends) for ends in pairwise(edges)), key=len, reverse=True)
    return sorted((run for run in runs[:MOST_BLOCKS] if len(run) > 1), key=min)


def evidence(model: Model, first: Any, second: Any) -> PairEvidence:
    """What one similarity rests on.

    Args:
        model: A fitted one that has neighbors.
        first, second: The ids of two items or, user-based, of two users.

    Returns:
        Their `shared` ratings, their `similarity`, and what all other `measures` make of them.
    """
    side, train = model.similarities().side, model.train_
    a, b = train.code(side, first), train.code(side, second)
    of_a, ratings_a = train.by(side).line(a)
    of_b, ratings_b = train.by(side).line(b)
    common, in_a, in_b = np.intersect1d(of_a, of_b, return_indices=True)
    shared = {
        "label": train.labels(other_side(side))[common],
        "first": ratings_a[in_a],
        "second": ratings_b[in_b],
    }

    def similarity_under(measure: Similarity) -> float:
        return float(measure.between(np.array([a]), np.array([b]))[0].item())

    names = LIST_MEASURES if train.implicit else tuple(MEASURES)
    measures = {
        "measure": [MEASURES[name].label for name in names],
        "similarity": [similarity_under(plain_similarity(model, name)) for name in names],
    }
    space, parts = model.similarities().space, None
    if space.formula == LEARNED:
        presence = 2 * len(common) * space.row_norms.counts[a] * space.row_norms.counts[b]
        parts = float(presence), float(2 * similarity_under(model.similarities()) - presence)
    return PairEvidence(
        parts=parts,
        side=side,
        labels=(train.labels(side)[a], train.labels(side)[b]),
        counts=(len(of_a), len(of_b)),
        similarity=similarity_under(model.similarities()),
        shared=pd.DataFrame(shared),
        measures=pd.DataFrame(measures),
    )
