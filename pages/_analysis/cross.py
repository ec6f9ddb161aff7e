"""The row and the column: the ratings that each side reads to guess one cell."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from cf_core.data import Ratings, Side
from cf_core.explanation import Explanation
from pages._analysis.entries import Who

NEWCOMER = ""  # No user has this id.
MOST_NEIGHBORS = 7


def weights(receipts: Iterable[Explanation]) -> dict[Side, pd.Series]:
    """For each side, how much its neighbors count, by id and heaviest first.

    They are those of the prediction or, if there is none, of the list score. Where two models read
    one side, the first stands for it.
    """
    found: dict[Side, pd.Series] = {}
    for receipt in receipts:
        listed = receipt.terms.empty
        terms = (receipt.score_terms if listed else receipt.terms).set_index("neighbor")
        for side, own in terms.groupby("side")["value" if listed else "weight"]:
            found.setdefault(side, own.astype(float).sort_values(key=abs, ascending=False))
    return found


def around(train: Ratings, who: Who, item: str, arms: dict[Side, pd.Series]) -> pd.DataFrame:
    """The cell in the top left corner, and the heaviest neighbors beside and below it."""
    items, users = (
        [*arms[side].index[:MOST_NEIGHBORS]] if side in arms else [] for side in ("item", "user")
    )
    if isinstance(who, str):
        return block(train, [who, *users], [item, *items])
    own = pd.DataFrame([dict(who)], [NEWCOMER], [item, *items], dtype=float)
    return pd.concat([own, block(train, users, [item, *items])])


def block(ratings: Ratings, users: Sequence[str], items: Sequence[str]) -> pd.DataFrame:
    """Some users' ratings of some items, with NaN where there is none."""
    lines = ratings.by_user.take(ratings.user_ids.get_indexer(users))
    columns = pd.Index(ratings.item_ids.get_indexer(items)).get_indexer(lines.indices.astype(int))
    values, shown = np.full((len(users), len(items)), np.nan), columns >= 0
    values[lines.owners()[shown], columns[shown]] = lines.data[shown]
    return pd.DataFrame(values, users, items)


def lit(matrix: pd.DataFrame, user: str, item: str, arms: dict[Side, pd.Series]) -> pd.DataFrame:
    """For each cell, the side that reads it, if one does."""
    sides = pd.DataFrame("", matrix.index, matrix.columns)
    if "item" in arms:
        sides.loc[user, matrix.columns.isin(arms["item"].index)] = "item"
    if "user" in arms:
        sides.loc[matrix.index.isin(arms["user"].index), item] = "user"
    return sides


def reads(receipt: Explanation) -> str:
    ways = {"item": "along the row", "user": "down the column"}
    return " and ".join(way for side, way in ways.items() if side in weights([receipt]))


def score(receipt: Explanation) -> str:
    """The part of a list score that is no neighbor's."""
    terms = receipt.score_terms
    general = terms.loc[terms["kind"] == "start", "value"].sum()
    share = min(general / receipt.score, 1) if receipt.score > 0 else 1
    return f"popularity is {share:.0%} of its score"
