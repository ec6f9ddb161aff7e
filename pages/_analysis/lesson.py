"""A small matrix, and the arithmetic of one of its cells written out."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from cf_core.data import Floats, Ints, Ratings, Side
from cf_core.errors import InputError
from cf_core.models.kernels import neighbors as formulas
from cf_core.models.knn import WeightedAverage
from cf_core.models.registry import Spec
from cf_core.models.similarity import COUNT_PRIOR
from cf_core.reading.cells import number
from pages._analysis.cross import block

MOST_BY_HAND = 30
EXCERPT = 7
MOST_HIDDEN = 5
FILMS = ["Alien", "Heat", "Jaws", "Amélie", "Up", "Babe"]
LARGEST = 1e9  # Far larger ratings overflow once they are squared.


@cache
def example() -> Ratings:
    _ = np.nan
    ratings = [
        [5, 4, _, 1, 2, _],
        [5, 5, 5, _, 3, 2],
        [4, _, 4, 1, _, 1],
        [2, 3, _, 5, 5, 4],
        [_, 1, 2, 4, 4, _],
        [3, _, 2, _, 5, 5],
    ]
    return _as_ratings(pd.DataFrame(ratings, [f"User {letter}" for letter in "ABCDEF"], FILMS))


def fits_by_hand(ratings: Ratings) -> bool:
    return max(ratings.n_users, ratings.n_items) <= MOST_BY_HAND


def sheet(ratings: Ratings) -> tuple[Ratings, pd.DataFrame]:
    """With its matrix: these ratings, a corner of implicit ones, or an example."""
    if fits_by_hand(ratings):
        return ratings, block(ratings, *(_as_in_the_file(ratings, s) for s in ("user", "item")))
    if not ratings.implicit:
        return example(), block(example(), list(example().user_ids), FILMS)
    items = ratings.most_rated("item")[:EXCERPT]
    counts = np.bincount(ratings.by_item.take(items).indices)
    # Those who have about half of them leave both something to go by and something to guess.
    users = np.argsort(np.where(counts, np.abs(counts - EXCERPT / 2), np.inf), stable=True)[
        :EXCERPT
    ]
    matrix = np.sign(block(ratings, ratings.user_ids[users], ratings.item_ids[items]))
    matrix = matrix.dropna(how="all").dropna(how="all", axis="columns")
    return _as_ratings(matrix, ratings), matrix


def _as_in_the_file(ratings: Ratings, side: Side) -> list[str]:
    """Names in the order in which the top of the file has them; the rest, and numbers, by id."""
    cells = ratings.account.sheet.cells.to_numpy().ravel() if ratings.account else []
    names = pd.Index([cell for cell in dict.fromkeys(cells) if np.isnan(number(cell))], object)
    places = names.get_indexer(ratings.ids(side))
    return list(
        ratings.ids(side)[np.argsort(np.where(places < 0, len(names), places), stable=True)]
    )


def _as_ratings(matrix: pd.DataFrame, like: Ratings | None = None) -> Ratings:
    """With the kind and the names of those it is `like`. A rating outside their scale widens it."""
    users, items = np.nonzero(matrix.notna().to_numpy())
    values, kind = matrix.to_numpy()[users, items], like.kind if like else "explicit"
    own = Ratings.from_columns(matrix.index[users], matrix.columns[items], values, kind=kind)
    if like is None:
        return own
    scale = min(like.scale[0], own.scale[0]), max(like.scale[1], own.scale[1])
    return replace(own, scale=scale, catalog=like.catalog, names=like.names, account=like.account)


def rating_from(text: str) -> float:
    """NaN for an empty cell."""
    if text.strip() and not abs(number(text)) <= LARGEST:
        raise InputError(f"{text!r} is not a rating. Type a number such as 3.5, or nothing.")
    return number(text)


def edited(matrix: pd.DataFrame, edits: Iterable[str]) -> pd.DataFrame:
    """Each edit is "row,column,rating". One that a link has garbled is passed over."""
    matrix = matrix.copy()
    for edit in edits:
        with suppress(ValueError, IndexError, InputError):
            row, column, text = edit.split(",", 2)
            matrix.iat[int(row), int(column)] = rating_from(text)
    return matrix


def first_gap(matrix: pd.DataFrame) -> tuple[str, str]:
    row, column = np.unravel_index(matrix.isna().to_numpy().argmax(), matrix.shape)
    return matrix.index[row], matrix.columns[column]


class Lesson:
    """One model's guess for one cell of a `matrix`, which is that of `base` or an edit of it."""

    def __init__(
        self, base: Ratings, matrix: pd.DataFrame, spec: Spec, user: str, item: str
    ) -> None:
        self.base, self.matrix, self.spec, self.user, self.item = base, matrix, spec, user, item
        lines: dict[Side, pd.Series] = {"user": matrix.loc[user], "item": matrix[item]}
        for side, line in lines.items():
            if line.isna().all():
                name = self.name(side, str(line.name))
                raise InputError(f"{name} has no {base.noun}, so there is nothing to compare.")
        untouched = matrix.equals(block(base, list(matrix.index), list(matrix.columns)))
        self.ratings = base if untouched else _as_ratings(matrix, base)
        self.model = spec.build().fit(self.ratings)
        self.side = spec.side or "item"
        self.target = user if self.side == "user" else item
        self.receipt = self.model.explain(user, item)

    def name(self, side: Side, name: str) -> str:
        return str(self.base.labels(side)[self.base.code(side, name)])

    def filled(self) -> dict[tuple[str, str], float]:
        """A guess for each empty cell."""
        rows, columns = np.nonzero(self.matrix.isna().to_numpy())
        users, items = self.matrix.index[rows], self.matrix.columns[columns]
        guesses = self.model.predict(users, items) if len(rows) else np.empty(0)
        return dict(zip(zip(users, items, strict=True), guesses, strict=True))

    def tested(self) -> dict[tuple[str, str], float]:
        """Hides a few cells, each in a row and a column of its own, and guesses them from the rest.

        On implicit data, it gives each one's place on its user's list.
        """
        rest, known, hidden = self.matrix.copy(), self.matrix.notna(), list[tuple[str, str]]()
        for row, column in np.random.default_rng(0).permutation(np.argwhere(known)):
            user, item = rest.index[row], rest.columns[column]
            free = all(user != other and item != theirs for other, theirs in hidden)
            enough = min(known.loc[user].sum(), known[item].sum()) > 1
            if free and enough and len(hidden) < MOST_HIDDEN:
                hidden.append((user, item))
                rest.loc[user, item] = np.nan
        model = self.spec.build().fit(_as_ratings(rest, self.base))
        if not self.base.implicit:
            return {cell: model.predict(*cell)[0] for cell in sorted(hidden)}
        places = {u: model.recommend(u, MOST_BY_HAND).set_index("item")["rank"] for u, _ in hidden}
        return {(user, item): places[user][item] for user, item in hidden}

    def error(self, guesses: dict[tuple[str, str], float]) -> str:
        """The RMSE with its numbers."""
        pairs = np.array([(self.matrix.loc[cell], guess) for cell, guess in guesses.items()])
        squares = " + ".join(f"({_n(true)} − {_n(round(guess, 2))})²" for true, guess in pairs)
        return f"√(({squares}) ÷ {len(pairs)}) ≈ {np.sqrt(np.mean(np.diff(pairs) ** 2)):.2f}"

    def compared(self) -> pd.DataFrame:
        """As `cross.lit`: the cells that the target shares with each other row."""
        known = self.matrix.notna() if self.side == "user" else self.matrix.notna().T
        shared = (known & known.loc[self.target]).map({True: self.side, False: ""}.get)
        return shared if self.side == "user" else shared.T

    def neighbors(self) -> pd.DataFrame:
        """Each other row by id: its `name`, `similarity`, the `sum` behind that, and its `role`."""
        rows, column = (
            (self.matrix, self.item) if self.side == "user" else (self.matrix.T, self.user)
        )
        ids = self.ratings.ids(self.side)
        own, others = ids.get_loc(self.target), rows.index.intersection(ids).drop(self.target)
        codes = ids.get_indexer(others)
        found, overlaps = self.model.similarities().between(np.array([own]), codes)
        terms = self.receipt.score_terms if self.base.implicit else self.receipt.terms
        used, lines = set(terms.loc[terms["side"] == self.side, "neighbor"]), []
        for name, code, alike, overlap in zip(others, codes, found[0], overlaps[0], strict=True):
            rating = rows.loc[name, column]
            role = "Used" if self.base.implicit else f"Used: rated {rating:g}"
            if name not in used:
                role = f"Left out: {self._why_not(rating, alike, overlap)}"
            lines.append((self.name(self.side, name), alike, self._sum(own, code, alike), role))
        table = pd.DataFrame(lines, others, ["name", "similarity", "sum", "role"])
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

    def _why_not(self, rating: float, similarity: float, overlap: int) -> str:
        settings = self.model.settings_
        if np.isnan(rating):
            verb = self.base.words.choose if self.base.implicit else "rate"
            if self.side == "user":
                return f"did not {verb} {self.name('item', self.item)}"
            return f"{self.name('user', self.user)} did not {verb} it"
        if overlap < settings.get("min_overlap", 1):
            return f"{'too few' if overlap else 'no'} shared {self.base.noun}s"
        if similarity <= formulas.SMALLEST:
            return "the similarity is not above 0"
        return "not among the nearest"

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
            first, second = self._centered(a, in_a, x), self._centered(b, in_b, y)
            products = " + ".join(f"{p} × {q}" for p, q in zip(first, second, strict=True))
            text = f"({products}) ÷ √({_n(lengths[0])} × {_n(lengths[1])})"
        if space.formula == formulas.LEARNED:
            text = (
                f"({text} + {shared} ÷ √({_n(len(of_a) + COUNT_PRIOR)} × "
                f"{_n(len(of_b) + COUNT_PRIOR)})) ÷ 2"
            )
        if space.shrinkage:
            text += f" × {shared - 1} ÷ {_n(shared - 1 + space.shrinkage)}"
        return f"{text} ≈ {result:.3f}".replace("-", "−")

    def _centered(self, row: int, shared: Ints, values: Floats) -> list[str]:
        """Each value as the rating less what was taken off it, such as "(5 − 3.25)"."""
        ratings = self.ratings.by(self.side).line(row)[1][shared]
        if self.base.implicit or np.array_equal(ratings, values):
            return list(map(_n, values))
        return [f"({_n(r)} − {_n(r - value)})" for r, value in zip(ratings, values, strict=True)]


def _n(value: float) -> str:
    text = f"{round(float(value), 3) + 0:.10g}"
    return f"(−{text[1:]})" if text.startswith("-") else text
