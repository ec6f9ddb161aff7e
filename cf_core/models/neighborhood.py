"""What the neighborhood methods share: a side, neighbors to look at, and receipts."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cf_core.data.arrays import Floats, Ints
from cf_core.data.profiles import as_matrix
from cf_core.data.ratings import Ratings
from cf_core.models.base import Model, at_least_one
from cf_core.models.explanation import Explanation, ledger, rating_sentence, score_sentence
from cf_core.models.grid import Axis, Grid
from cf_core.models.kernels.neighbors import SMALLEST
from cf_core.models.lists.ranking import Ranker, Scorer
from cf_core.models.measures import Similarity


@dataclass(frozen=True)
class Weights:
    """A prediction is its starting terms plus Σ weight·deviation over `neighbors`."""

    start: dict[str, float]
    neighbors: Ints
    weights: Floats
    deviations: Floats


class Neighborhood(Model):
    side: str
    center: str
    clip: bool

    def fit(self, train: Ratings) -> Self:
        super().fit(train)
        self.grid_ = Grid.of(train, self.biases_, self.side)
        return self

    @abstractmethod
    def similarity_(self, targets: Grid | None = None) -> Similarity:
        """The similarity that this model uses."""

    @abstractmethod
    def _weights(self, axis: Axis, user: int, item: int) -> Weights: ...

    @abstractmethod
    def _ranker(self, axis: Axis, users: Ints) -> Ranker: ...

    def neighbors(self, item_or_user: Any, n: int = 10) -> pd.DataFrame:
        """The `n` most similar items or users: `neighbor`, `title`, `similarity`, `overlap`."""
        if isinstance(item_or_user, Mapping) and self.side == "user":
            newcomer = self._newcomer(item_or_user)
            targets, target = self.grid_.asked_by(newcomer)[0], np.array([0])
        else:
            target, targets = np.array([self._train.code(self.side, item_or_user)]), self.grid_
        similarity = self.similarity_(targets)
        rows = similarity.nearest(target, at_least_one(n)).others
        (values,), (overlaps,) = similarity.between(target, rows)
        order = np.lexsort((rows, -overlaps, -values.round(11)))
        found = {
            "neighbor": self.train_.ids(self.side)[rows],
            "title": self.train_.labels(self.side)[rows],
            "similarity": values,
            "overlap": overlaps,
        }
        return pd.DataFrame(found).iloc[order].reset_index(drop=True)

    def neighbor_matrix(self, n: int = 100) -> csr_array:
        """Every item's or user's `n` highest similarities, in the order of the training ids."""
        rows = np.arange(len(self._train.profiles(self.side)))
        return as_matrix(self.similarity_().nearest(rows, at_least_one(n)), len(rows))

    def explain(self, user: Any, item: Any) -> Explanation:
        """The terms that add up to the prediction, and those that add up to the list score."""
        axis, user_code = self._find(user)
        train = self.train_
        code = train.code("item", item)
        they = "you" if isinstance(user, Mapping) else "they"
        prediction, terms = np.nan, ledger({}, None, {})
        if not train.implicit:
            prediction, terms = self._rating_terms(axis, user_code, code)
        if self._ranks_by_prediction:
            score, score_terms = prediction, terms
            why_listed = "This method lists items by their predicted rating."
        else:
            score, score_terms = self._score_terms(axis, user_code, code)
            why_listed = score_sentence(score_terms, self.side, they, train.implicit)
        return Explanation(
            item=train.item_ids[code],
            title=train.labels("item")[code],
            side=self.side,
            prediction=prediction,
            terms=terms,
            score=score,
            score_terms=score_terms,
            sentence=rating_sentence(terms, self.side, self.center, they),
            score_sentence=why_listed,
        )

    def _rating_terms(self, axis: Axis, user: int, item: int) -> tuple[float, pd.DataFrame]:
        parts = self._weights(axis, user, item)
        neighbors = self._neighbor_terms(axis, user, item, parts)
        targets, _ = self.grid_.asked_by(axis)
        target, _ = self.grid_.orient(np.array([user]), np.array([item]))
        neighbors["similarity"] = self.similarity_(targets).between(target, parts.neighbors)[0][0]
        unclipped = sum(parts.start.values()) + float(neighbors["value"].sum())
        prediction = float(self._clipped(np.array(unclipped)))
        clip = {"Clipped to the scale": prediction - unclipped} if prediction != unclipped else {}
        return prediction, ledger(parts.start, neighbors, clip)

    def _score_terms(self, axis: Axis, user: int, item: int) -> tuple[float, pd.DataFrame]:
        reasons = self._ranker(axis, np.array([user])).reasons(user, item)
        parts = Weights({}, reasons.neighbors, reasons.links, reasons.weights)
        neighbors = self._neighbor_terms(axis, user, item, parts)
        total = float(neighbors["value"].sum())
        if total > SMALLEST or total == 0:
            return total, ledger({}, neighbors, {})
        return 0.0, ledger({}, neighbors, {"Scores stop at 0": -total})

    def _neighbor_terms(self, axis: Axis, user: int, item: int, parts: Weights) -> pd.DataFrame:
        _, pools = self.grid_.asked_by(axis)
        rows, ratings = pools.columns.profiles.line(user if self.side == "item" else item)
        columns = {
            "neighbor": self.train_.ids(self.side)[parts.neighbors],
            "label": self.train_.labels(self.side)[parts.neighbors],
            "rating": ratings[np.searchsorted(rows, parts.neighbors)],
            "deviation": parts.deviations,
            "weight": parts.weights,
            "value": parts.weights * parts.deviations,
        }
        return pd.DataFrame(columns)

    def _bias_terms(self, axis: Axis, user: int, item: int) -> dict[str, float]:
        return {
            "Average rating": self.biases_.mean,
            "This user's lean": float(axis.bias[user]),
            "This item's lean": float(self.biases_.item[item]),
        }

    def _clipped(self, ratings: Floats) -> Floats:
        return ratings.clip(*self.train_.scale) if self.clip else ratings

    def _scorer(self, axis: Axis, users: Ints) -> Scorer:
        if self._ranks_by_prediction:
            return self._prediction_scorer(axis)
        return Scorer(self._ranker(axis, users).scores)
