"""Whether what was read looks like ratings. What the user stated is not questioned."""

import re

import numpy as np
import pandas as pd

from cf_core.data.account import Account
from cf_core.data.ratings import Ratings
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.roles import FEW_KINDS
from cf_core.text import some

TITLE = re.compile(
    r"\((18|19|20)\d\d\)$|^(The|An?|Les|Der|Die|Das) | (of|the|and|in|to) |\w: \w|, The\b|\w[!?]$"
    r"|^B0[0-9A-Z]{8}$|^97[89]\d{10}$"  # Amazon's codes, and ISBNs
)
FEWEST_TO_JUDGE = 10


def check(ratings: Ratings, account: Account) -> None:
    plan, name = account.plan, account.name
    deciding = ["user_column", "item_column"] if plan.roles else ["layout"]
    evidence = {plan[option].evidence for option in deciding}
    if evidence == {"stated"}:
        return
    as_read = {option: str(plan[option].value) for option in deciding}
    users = some(ratings.examples("user"))
    items = some(ratings.examples("item"))
    judged = len(ratings) >= FEWEST_TO_JUDGE
    if "assumed" in evidence and ratings.n_users == len(ratings) and (judged or ratings.implicit):
        raise InputError(
            f"{name} does not look like ratings by many people: none of the users ({users}) has "
            "two. The ratings of one person are not enough to compare, and a list of titles is "
            "added as the items file (--items). Otherwise, name the columns (--user-column and "
            "--item-column), or say that each row is a list (--layout lists)."
        )
    if ratings.n_items == 1 and judged and not plan.roles:
        raise InputError(
            f"{name} does not look like ratings: its only numbers are in {items}. If it has "
            "columns of users and items, name them (--user-column and --item-column)."
        )
    if ratings.n_users == 1 and judged:
        raise AmbiguousInputError(
            f"All of {name} seems to be by one person ({users}), and comparing takes many.",
            {"Read it anyway": as_read, "Users and items are the other way round": plan.swap},
        )
    lead = _share_of_titles(ratings.user_ids) - _share_of_titles(ratings.item_ids)
    if lead > (0.12 if plan.sides_assumed else 0.6) and plan.swap:
        raise AmbiguousInputError(
            f"The users ({users}) look like titles or products. Which are the people?",
            {items: plan.swap, users: as_read},
        )
    repeats = account.repeated.count / (len(ratings) + account.repeated.count)
    rated_again = ratings.times is not None and evidence == {"named"}
    bought_again = ratings.implicit and ("assumed" not in evidence or ratings.n_users > FEW_KINDS)
    if repeats > 0.4 and judged and not (bought_again or rated_again):
        remedy = "add them up" if ratings.implicit else "keep the latest"
        raise AmbiguousInputError(
            f"{repeats:.0%} of the rows repeat a pair of a user ({users}) and an item ({items}), "
            "which is odd. If another column tells them apart, choose it for the user or "
            "the item (--user-column, --item-column).",
            {f"They are repeats: {remedy}": as_read},
        )


def _share_of_titles(ids: pd.Index) -> float:
    """Titles have years and small words, and differ in length, while names have one word or two."""
    labels = ids[:: len(ids) // 200 + 1]
    marked = np.mean([bool(TITLE.search(text)) for text in labels])
    several = np.mean([bool(re.search(r"\w\w \w*[^\W\d]{2}", text)) for text in labels])
    return float(max(marked, min(several, 1 - several) / 2 if len(labels) > 5 else 0))
