"""What is in a set of ratings, and whether it can support predictions."""

from typing import Any

from cf_core.data.account import Account
from cf_core.data.ratings import SIDES, Ratings

THIN = 5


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


def shape(ratings: Ratings) -> str:
    return f"{ratings.n_users:,} users × {ratings.n_items:,} items"


def guessed_roles(ratings: Ratings) -> str:
    """Says so if it was only a guess which are the users and which the items."""
    if not (ratings.account and ratings.account.swap):
        return ""
    return f"Read as {shape(ratings)}: no name in the file said which is which."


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
        counts = ratings.by(side).counts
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
