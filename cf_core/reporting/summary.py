"""What is in a set of ratings, and whether it can support predictions."""

import re
from typing import Any

import numpy as np

from cf_core.data import SIDES, Ratings
from cf_core.data.account import Account
from cf_core.text import some

THIN = 5  # With fewer ratings, a bias is mostly its penalty.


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
        "skipped": account.skipped.count,
        "repeated": account.repeated.count,
        "notes": reading_notes(ratings),
        "health": health(ratings),
    }


def shape(ratings: Ratings) -> str:
    return f"{ratings.n_users:,} users × {ratings.n_items:,} items"


def guessed_roles(ratings: Ratings) -> str:
    """Says so if it was only a guess which are the users and which the items."""
    if not (ratings.account and ratings.account.by_position):
        return ""
    return f"Read as {shape(ratings)}: no name in the file said which is which."


def examples(ratings: Ratings, mask_users: bool = False) -> str:
    """A few of each, by which a person can tell at a glance whether the file was read right."""
    users = ratings.examples("user")
    if mask_users:
        users = [re.sub(r"\w", "•", name) for name in users]
    values = np.unique(
        np.quantile(ratings.values[:: len(ratings) // 10_000 + 1], [0, 0.5, 1], method="lower")
    )
    numbers = some([f"{value:g}" for value in values])
    return (
        f"Users look like: {some(users)}; items: {some(ratings.examples('item'))}; "
        f"{'counts' if ratings.implicit else 'ratings'}: {numbers}."
    )


def reading_notes(ratings: Ratings) -> list[str]:
    notes = ratings.account.notes if ratings.account else []
    return list(filter(None, [*notes, examples(ratings), guessed_roles(ratings)]))


def no_overlap(ratings: Ratings) -> str:
    """Why a side can find no neighbors at all, or nothing if both can."""
    if ratings.n_items == len(ratings):
        return "No two users share an item, so nobody has neighbors to learn from."
    if ratings.n_users == len(ratings):
        return f"Every user has a single {ratings.noun}, so no two items share a user."
    return ""


def health(ratings: Ratings) -> list[str]:
    lines, noun = [], f"{ratings.noun}s"
    for side in reversed(SIDES):
        counts = ratings.by(side).counts
        if thin := int((counts < THIN).sum()):
            share = f"{thin / len(counts):.0%}" if 100 * thin >= len(counts) else "under 1%"
            lines.append(
                f"{thin:,} of {len(counts):,} {ratings.words.of(side)}s ({share}) have fewer than "
                f"{THIN} {noun}, too few to predict well."
            )
        else:
            lines.append(f"Every {ratings.words.of(side)} has at least {THIN} {noun}.")
    shared = (ratings.by_item.counts > 1)[ratings.items]
    connected = int((ratings.by_user.totals(shared) > 0).sum())
    who = (
        "Every user shares"
        if connected == ratings.n_users
        else f"{connected:,} of {ratings.n_users:,} users share"
    )
    return [*lines, no_overlap(ratings) or f"{who} an item with someone else."]
