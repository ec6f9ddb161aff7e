"""Which rows a model finds alike: a block of similarities, and the evidence for one pair."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cophenet, leaves_list, linkage
from scipy.spatial.distance import squareform

from cf_core.data import Floats, Ints, Ratings, Side, other_side
from cf_core.data.catalog import genre_shares, years
from cf_core.errors import InputError, require_choice
from cf_core.models.base import Model
from cf_core.models.centers import PRESENCE, View
from cf_core.models.kernels.neighbors import LEARNED
from cf_core.models.knn import KNN
from cf_core.models.similarity import LIST_MEASURES, MEASURES, Similarity, inverse_root
from cf_core.text import Pictured, counted

MOST_HEATMAP_ROWS = 1000  # A screen has no more lines.
THIN_OVERLAP = 5  # Fewer shared ratings often agree by chance.
OVERVIEW = 300  # Rows: enough to show structure, and each still gets a line of pixels.
MOST_GROUPS = 9  # More could not be told apart by color.
SMALLEST_GROUP = 1 / 17  # Of the rows. A smaller one has no room for its name.


class Group(NamedTuple):
    """A run of `rows` that are alike, by its best-known `members` and any `traits` they share."""

    rows: range
    members: list[str]
    traits: str


@dataclass(frozen=True, eq=False)
class Heatmap(Pictured):
    """Similarities and overlaps of some rows with each other.

    `groups` divide the rows, unless those were not clustered.
    """

    side: Side
    ids: list[str]
    labels: list[str]
    similarity: Floats
    overlap: Ints
    groups: list[Group]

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
    model: Model,
    rows: int | Iterable[Any] = OVERVIEW,
    cluster: bool = True,
    measure: str | None = None,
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
    order: Ints = np.arange(len(codes))
    runs: list[range] = []
    if cluster and len(codes) > 2:
        order, runs = _clustered(similarity)
    block, codes = np.ix_(order, order), codes[order]
    ids, labels = list(train.ids(side)[codes]), list(train.labels(side)[codes])
    groups = [_group(train, side, codes, run) for run in runs]
    return Heatmap(side, ids, labels, similarity[block], overlap[block], groups)


def profiles(similarity: Floats) -> Floats:
    """What each row is like, as a vector of length 1, so that equal tastes lie close together.

    Each row's and column's general level is taken off, or the much-rated would be like everything.
    """
    values = similarity.copy()
    np.fill_diagonal(values, 0)
    np.fill_diagonal(values, values.max(axis=1))
    values -= values.mean(axis=0)
    values -= values.mean(axis=1, keepdims=True)
    return values * inverse_root((values**2).sum(axis=1, keepdims=True))


def _clustered(similarity: Floats) -> tuple[Ints, list[range]]:
    """The order of Ward's clustering, cut where neighbors in it were joined last."""
    tree = linkage(profiles(similarity), "ward", optimal_ordering=True)
    order = leaves_list(tree)
    heights = squareform(cophenet(tree))[order[:-1], order[1:]]
    edges, least = [0, len(order)], max(SMALLEST_GROUP * len(order), 2)
    most = min(MOST_GROUPS, np.sqrt(len(order)))
    for at in np.argsort(-heights, kind="stable") + 1:
        distinct = heights[at - 1] > 0.15 * heights.max()  # Lower joins are within one taste.
        if distinct and len(edges) <= most and min(abs(at - edge) for edge in edges) >= least:
            edges.append(int(at))
    return order, [range(*ends) for ends in pairwise(sorted(edges))]


def _group(train: Ratings, side: Side, codes: Ints, rows: range) -> Group:
    own, traits = codes[rows], []
    members = train.labels(side)[own[np.argsort(-train.by(side).counts[own], kind="stable")]]
    if side == "item":
        marks = genre_shares(train).iloc[codes] > 0
        surplus = marks.iloc[rows].mean() - marks.mean()
        if len(surplus) and surplus.max() > 0.2:
            traits.append(str(surplus.idxmax()))
        if np.isfinite(dated := years(train)[own]).mean() > 0.5:
            span = np.nanquantile(dated, [0.2, 0.8], method="nearest")
            traits.append("–".join(f"{year:.0f}" for year in np.unique(span)))
    return Group(rows, list(members[:2]), ", ".join(traits))


def plain_similarity(model: Model, measure: str) -> Similarity:
    """With no shrinkage or weighting. On implicit data it asks only who chose what."""
    train, side = model.train_, model.similarities().side
    require_choice("measure", measure, LIST_MEASURES if train.implicit else MEASURES)
    if train.implicit:
        return Similarity(View(train, side, PRESENCE), MEASURES[measure].formula)
    regs = {name: value for name, value in model.get_params().items() if name.startswith("reg_")}
    return KNN(side, similarity=measure, shrinkage=0, **regs).fit(train).similarities()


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
