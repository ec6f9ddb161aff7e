"""What is in a set of ratings, and whether it can support predictions."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from cf_core.arrays import Floats
from cf_core.ratings import SIDES, Ratings
from cf_core.reading.account import Account

THIN = 5
SPARSE_PICTURE = 150


def summary(ratings: Ratings) -> dict[str, Any]:
    """The keys of `cf-lab inspect --json`."""
    account = ratings.account or Account("ratings")
    return {
        "ratings": len(ratings),
        "users": ratings.n_users,
        "items": ratings.n_items,
        "mean": ratings.mean,
        "min": float(ratings.values.min()),
        "max": float(ratings.values.max()),
        "scale": list(ratings.scale),
        "density": ratings.density,
        "kind": ratings.kind,
        "skipped": account.skipped,
        "repeated": account.repeated,
        "notes": account.notes,
        "health": health(ratings),
    }


def no_overlap(ratings: Ratings) -> str:
    """Why a side can find no neighbors at all, or nothing if both can."""
    if ratings.n_items == len(ratings):
        return "No two users share an item, so nobody has neighbors to learn from."
    if ratings.n_users == len(ratings):
        return "Every user has a single rating, so no two items share a user."
    return ""


def health(ratings: Ratings) -> list[str]:
    lines = []
    for side in reversed(SIDES):
        counts = ratings.profiles(side).counts
        if thin := int((counts < THIN).sum()):
            lines.append(
                f"{thin:,} of {len(counts):,} {side}s ({thin / len(counts):.0%}) have fewer than "
                f"{THIN} ratings, too few to predict well."
            )
        else:
            lines.append(f"Every {side} has at least {THIN} ratings.")
    shared = (ratings.by_item.counts > 1)[ratings.items]
    connected = int((ratings.by_user.totals(shared) > 0).sum())
    who = (
        "Every user shares"
        if connected == ratings.n_users
        else f"{connected:,} of {ratings.n_users:,} users share"
    )
    return [*lines, no_overlap(ratings) or f"{who} an item with someone else."]


def distribution(ratings: Ratings) -> pd.DataFrame:
    """How often each `value` (or range of values) occurs."""
    counts = pd.Series(ratings.values).value_counts().sort_index()
    if len(counts) <= 21:
        return pd.DataFrame(
            {"value": [f"{v:.10g}" for v in counts.index], "count": counts.to_numpy()}
        )
    lowest, highest = counts.index[[0, -1]]
    if ratings.implicit and lowest >= 1 and (counts.index % 1 == 0).all():
        edges = np.unique(np.geomspace(lowest, highest + 1, 13).round())
        labels = [f"{a:,.0f}" + f"–{b - 1:,.0f}" * bool(b - a > 1) for a, b in pairwise(edges)]
    else:
        edges = np.linspace(lowest, highest, 13)
        digits = ",.0f" if highest - lowest > 50 else ".3g"
        labels = [f"{a:{digits}} to {b:{digits}}" for a, b in pairwise(edges)]
    totals = np.histogram(counts.index, edges, weights=counts)[0]
    return pd.DataFrame({"value": labels, "count": totals})


def preview(ratings: Ratings, rows: int = 100) -> pd.DataFrame:
    """Ratings from all over the set, with titles and readable times."""
    spread = np.unique(np.linspace(0, len(ratings) - 1, rows).astype(int))
    table = ratings.to_frame(spread)
    if ratings.catalog is not None:
        table.insert(2, "title", ratings.titles[ratings.items[spread]])
    if "time" in table and table["time"].dropna().between(1e7, 5e9).all():
        table["time"] = pd.to_datetime(table["time"], unit="s")
    return table


def long_tail(ratings: Ratings, side: str) -> pd.DataFrame:
    """The `count` of ratings at each `rank`, from the most rated down, at up to 300 ranks."""
    counts = np.sort(ratings.profiles(side).counts)[::-1]
    ranks = np.r_[np.geomspace(1, len(counts), 150), np.linspace(1, len(counts), 150)]
    ranks = np.unique(ranks.round().astype(int))
    return pd.DataFrame({"rank": ranks, "count": counts[ranks - 1]})


def head_share(ratings: Ratings, side: str) -> float:
    """The share of all ratings that the most-rated tenth of the items or users holds."""
    counts = np.sort(ratings.profiles(side).counts)[::-1]
    return float(counts[: max(len(counts) // 10, 1)].sum() / len(ratings))


def filled_cells(ratings: Ratings) -> Floats:
    """The matrix shrunk to blocks, most active users and items first: the share of each filled."""
    blocks, sizes = {}, {}
    for side in SIDES:
        order = ratings.profiles(side).most_rated()
        blocks[side] = (np.argsort(order) * min(len(order), SPARSE_PICTURE) // len(order)).astype(
            np.int32
        )
        sizes[side] = np.bincount(blocks[side])
    cells = np.outer(sizes["user"], sizes["item"])
    flat = blocks["user"][ratings.users] * cells.shape[1] + blocks["item"][ratings.items]
    return np.bincount(flat, minlength=cells.size).reshape(cells.shape) / cells
