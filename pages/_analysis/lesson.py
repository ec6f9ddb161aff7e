"""A small matrix, and the arithmetic of one of its cells written out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cf_core.data import Floats, Ints, Mask, Ratings, Side
from cf_core.errors import InputError
from cf_core.models.kernels import neighbors as formulas
from cf_core.models.knn import WeightedAverage
from cf_core.models.registry import Spec
from cf_core.models.similarity import COUNT_PRIOR
from cf_core.reading.cells import number

MOST_BY_HAND = 30


def example() -> pd.DataFrame:
    _ = np.nan
    ratings = [
        [5, 4, _, 1, 2, _],
        [5, 5, 5, _, 3, 2],
        [4, _, 4, 1, _, 1],
        [2, 3, _, 5, 5, 4],
        [_, 1, 2, 4, 4, _],
        [3, _, 2, _, 5, 5],
    ]
    users = [f"User {letter}" for letter in "ABCDEF"]
    return pd.DataFrame(ratings, users, ["Alien", "Heat", "Jaws", "Amélie", "Up", "Babe"])


def example_choices() -> pd.DataFrame:
    """The example as implicit data: True for a 3 or more."""
    return example() >= 3


def as_choices(matrix: pd.DataFrame) -> Ratings:
    users, items = np.nonzero(matrix.to_numpy())
    return Ratings.from_columns(
        matrix.index[users], matrix.columns[items], np.ones(len(users)), kind="implicit"
    )


def fits_by_hand(ratings: Ratings) -> bool:
    return not ratings.implicit and max(ratings.n_users, ratings.n_items) <= MOST_BY_HAND


def as_matrix(ratings: Ratings) -> pd.DataFrame:
    values = np.full((ratings.n_users, ratings.n_items), np.nan)
    values[ratings.users, ratings.items] = ratings.values
    matrix = pd.DataFrame(values, ratings.labels("user"), ratings.labels("item"))
    return matrix.iloc[_as_in_the_file(ratings, "user"), _as_in_the_file(ratings, "item")]


def _as_in_the_file(ratings: Ratings, side: Side) -> Ints:
    """Names in the order in which the top of the file has them; the rest, and numbers, by id."""
    cells = ratings.account.sheet.cells.to_numpy().ravel() if ratings.account else []
    names = pd.Index([cell for cell in dict.fromkeys(cells) if np.isnan(number(cell))], object)
    places = names.get_indexer(ratings.ids(side))
    return np.argsort(np.where(places < 0, len(names), places), kind="stable")


def cells(matrix: pd.DataFrame) -> list[tuple[str, str]]:
    """The empty ones, or all if none is empty."""
    empty = matrix.isna().to_numpy()
    return [(matrix.index[r], matrix.columns[c]) for r, c in np.argwhere(empty | ~empty.any())]


class Lesson:
    """One model's prediction for one cell of a users × items matrix.

    A rating outside the `scale` widens it. Ids are positions, so ties go as in the sheet's order.
    """

    def __init__(
        self, matrix: pd.DataFrame, scale: tuple[float, float], spec: Spec, user: str, item: str
    ) -> None:
        self.matrix, self.user, self.item = matrix, user, item
        for name, line in ((user, matrix.loc[user]), (item, matrix[item])):
            if line.isna().all():
                raise InputError(f"{name} has no rating, so there is nothing to compare. Type one.")
        users, items = np.nonzero(matrix.notna().to_numpy())
        ratings = Ratings.from_columns(users, items, matrix.to_numpy()[users, items])
        names = [pd.Series(axis, pd.RangeIndex(len(axis)).astype(str)) for axis in matrix.axes]
        ratings = ratings.with_facts({"user name": names[0], "title": names[1]})
        self.ratings = replace(
            ratings, scale=(min(scale[0], ratings.scale[0]), max(scale[1], ratings.scale[1]))
        )
        self.model = spec.build().fit(self.ratings)
        self.side = spec.side or "item"
        self.receipt = self.model.explain(matrix.index.get_loc(user), matrix.columns.get_loc(item))

    def whole_matrix(self) -> tuple[pd.DataFrame, Mask]:
        """With a prediction in each empty cell, and which those are."""
        values = self.matrix.to_numpy(dtype=float, copy=True)
        empty = self.matrix.isna().to_numpy()
        values[empty] = self.model.predict(*np.nonzero(empty))
        return pd.DataFrame(values, *self.matrix.axes), empty

    def neighbors(self) -> pd.DataFrame:
        """Every other row: its `name`, `similarity`, the `sum` behind that, and its `role`."""
        rows, target, column = (
            (self.matrix, self.user, self.item)
            if self.side == "user"
            else (self.matrix.T, self.item, self.user)
        )
        similarity = self.model.similarities()
        ids = self.ratings.ids(self.side)
        own = ids.get_loc(str(rows.index.get_loc(target)))
        found, overlaps = (
            part[0] for part in similarity.between(np.array([own]), np.arange(len(ids)))
        )
        terms = self.receipt.terms
        used = set(terms.loc[terms["side"] == self.side, "neighbor"])
        lines = []
        for place, name in enumerate(rows.index):
            if name == target:
                continue
            if str(place) not in ids:
                lines.append((name, np.nan, "", "Left out: has no ratings"))
                continue
            code, rating = ids.get_loc(str(place)), rows.loc[name, column]
            role = f"Used: rated {rating:g}"
            if str(place) not in used:
                role = f"Left out: {self._why_not(rating, column, found[code], overlaps[code])}"
            lines.append((name, found[code], self._sum(own, code, found[code]), role))
        table = pd.DataFrame(lines, columns=["name", "similarity", "sum", "role"])
        return table.sort_values("similarity", ascending=False, kind="stable")

    def average(self) -> str | None:
        """The weighted average with its numbers, for the methods that are one."""
        predictor, terms = self.model.predictor_, self.receipt.terms
        if not isinstance(predictor, WeightedAverage):
            return None
        near = terms[terms["kind"] == "neighbor"]
        start = terms.loc[terms["kind"] == "start", "value"].sum()
        if near.empty:
            return f"No neighbor can be used, which leaves {_n(start)}"
        parts = [
            _n(term.rating)
            if predictor.center == "none"
            else _n(term.deviation)
            if predictor.center == "zscore"
            else f"({_n(term.rating)} − {_n(term.rating - term.deviation)})"
            for term in near.itertuples()
        ]
        above = " + ".join(
            f"{_n(s)} × {part}" for s, part in zip(near["similarity"], parts, strict=True)
        )
        below = " + ".join(map(_n, [*near["similarity"], *filter(None, [predictor.damping])]))
        lead = "" if predictor.center == "none" else f"{_n(start)} + "
        return f"{lead}({above}) ÷ ({below}) ≈ {start + near['value'].sum():.2f}"

    def _why_not(self, rating: float, column: str, similarity: float, overlap: int) -> str:
        settings = self.model.settings_
        if np.isnan(rating):
            return f"did not rate {column}" if self.side == "user" else f"{column} did not rate it"
        if overlap < settings.get("min_overlap", 1):
            return "too few shared ratings" if overlap else "no shared ratings"
        if similarity <= formulas.SMALLEST:
            return "the similarity is not above 0"
        return f"not among the {settings.get('k')} nearest"

    def _sum(self, a: int, b: int, result: float) -> str:
        """From the numbers that the model compares, which may be ratings less a center."""
        similarity = self.model.similarities()
        space = similarity.space
        of_a, whole_x = space.targets.line(a)
        of_b, whole_y = space.targets.line(b)
        _, in_a, in_b = np.intersect1d(of_a, of_b, return_indices=True)
        x, y, shared = whole_x[in_a], whole_y[in_b], len(in_a)
        if shared < space.min_overlap:
            return ""
        if space.formula == formulas.JACCARD:
            text = f"{shared} ÷ {len(of_a) + len(of_b) - shared}"
        elif space.formula == formulas.MSD:
            squares = " + ".join(f"({_n(p)} − {_n(q)})²" for p, q in zip(x, y, strict=True))
            text = f"1 ÷ (1 + ({squares}) ÷ {shared})"
        else:
            if space.formula == formulas.PEARSON:
                x, y = x - x.mean(), y - y.mean()
            over: tuple[Floats, Floats] = (
                (x, y) if space.formula >= formulas.SHARED_COSINE else (whole_x, whole_y)
            )
            lengths = [float(v @ v) + similarity.prior for v in over]
            if min(lengths) < 1e-12:
                return "One of the two does not vary, so it counts as 0"
            products = " + ".join(f"{_n(p)} × {_n(q)}" for p, q in zip(x, y, strict=True))
            text = f"({products}) ÷ √({_n(lengths[0])} × {_n(lengths[1])})"
        if space.formula == formulas.LEARNED:
            text = (
                f"({text} + {shared} ÷ √({_n(len(of_a) + COUNT_PRIOR)} × "
                f"{_n(len(of_b) + COUNT_PRIOR)})) ÷ 2"
            )
        if space.shrinkage:
            text += f" × {shared - 1} ÷ {_n(shared - 1 + space.shrinkage)}"
        return f"{text} ≈ {result:.3f}".replace("-", "−")


def _n(value: float) -> str:
    text = f"{round(float(value), 3) + 0:.10g}"
    return f"(−{text[1:]})" if text.startswith("-") else text
