"""A small matrix, and the arithmetic of one of its cells written out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cf_core.data.ratings import SIDES, Ratings, Side
from cf_core.errors import InputError
from cf_core.explanation import Explanation
from cf_core.models.methods import METHODS
from cf_core.models.spec import SIDE_LABELS, model
from cf_core.reading import read_ratings

MAIN_METHODS = ("learned", "knn", "textbook")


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
    users = pd.Index([f"User {letter}" for letter in "ABCDEF"], name="user")
    return pd.DataFrame(ratings, users, ["Alien", "Heat", "Jaws", "Amélie", "Up", "Babe"])


@dataclass(frozen=True, eq=False)
class Worked:
    """One side's `textbook` prediction.

    `vectors` has the target's ratings, then each neighbor's. `cosines` and `prediction` are LaTeX
    with the real numbers in it.
    """

    vectors: pd.DataFrame
    cosines: dict[str, str]
    prediction: str


class Lesson:
    """Every main method's receipt, on both sides, for one cell of a users × items matrix."""

    def __init__(self, matrix: pd.DataFrame, user: str, item: str) -> None:
        self.matrix, self.user, self.item = matrix, user, item
        if matrix.loc[user].isna().all() or matrix[item].isna().all():
            raise InputError(f"{user} and {item} each need at least one rating.")
        self.ratings: Ratings = read_ratings(
            matrix, layout="users-in-rows", kind="explicit", zeros="score", scale=(1, 5)
        )
        self.receipts: dict[tuple[str, Side], Explanation] = {
            (method, side): model(f"{side}:{method}").fit(self.ratings).explain(user, item)
            for method in MAIN_METHODS
            for side in SIDES
        }

    def worked(self, side: Side) -> Worked:
        receipt = self.receipts["textbook", side]
        neighbors = receipt.terms[receipt.terms["kind"] == "neighbor"]
        rows, target = (self.matrix.T, self.item) if side == "item" else (self.matrix, self.user)
        cosines = {
            name: _cosine(rows.loc[target], rows.loc[name], similarity)
            for name, similarity in zip(neighbors["neighbor"], neighbors["similarity"], strict=True)
        }
        pairs = list(zip(neighbors["similarity"], neighbors["rating"], strict=True))
        above = "+".join(rf"{s:.2f}{{\cdot}}{r:g}" for s, r in pairs) or "0"
        below = "+".join([*(f"{s:.2f}" for s, _ in pairs), "1"])
        prediction = rf"\frac{{{above}}}{{{below}}} = {receipt.prediction:.2f}"
        return Worked(rows.loc[[target, *cosines]], cosines, prediction)

    def predictions(self, sides: tuple[Side, Side]) -> pd.DataFrame:
        methods = MAIN_METHODS[::-1]
        table = {SIDE_LABELS[s]: [self.receipts[m, s].prediction for m in methods] for s in sides}
        return pd.DataFrame(table, [METHODS[method].label for method in methods])

    def weights(self, side: Side) -> pd.DataFrame:
        """Each neighbor's weight under each method."""
        terms = {method: self.receipts[method, side].terms for method in MAIN_METHODS[::-1]}
        weights = {
            method: table[table["kind"] == "neighbor"].set_index("neighbor")["weight"]
            for method, table in terms.items()
        }
        return pd.DataFrame(weights).fillna(0.0)


def empty_cells(matrix: pd.DataFrame) -> list[tuple[str, str]]:
    return [(matrix.index[r], matrix.columns[c]) for r, c in np.argwhere(matrix.isna().to_numpy())]


def _cosine(x: pd.Series, y: pd.Series, similarity: float) -> str:
    both = x.notna() & y.notna()
    products = "+".join(rf"{a:g}{{\cdot}}{b:g}" for a, b in zip(x[both], y[both], strict=True))
    norms = "".join(rf"\sqrt{{{(v**2).sum():g}}}" for v in (x, y))
    return rf"\frac{{{products}}}{{{norms}}} = {similarity:.2f}"
