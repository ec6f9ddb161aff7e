"""One user's ratings and held-out predictions, and which users are worth a look."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data import SIDES, Ratings
from cf_core.data.holdout import Holdout
from cf_core.data.ratings import LIKED
from cf_core.errors import InputError
from cf_core.evaluation import studies
from cf_core.evaluation.experiment import Experiment
from cf_core.evaluation.outcomes import Duel
from cf_core.models.base import Model
from cf_core.models.registry import Spec


def history(ratings: Ratings, user: Any) -> pd.DataFrame:
    """What the user rated, best first: `item`, `title`, `rating`."""
    items, values = ratings.by_user.line(ratings.code("user", user))
    order = np.lexsort((-ratings.by_item.counts[items], -values))
    items, values = items[order], values[order]
    columns = {"item": ratings.item_ids[items], "title": ratings.labels("item")[items]}
    return pd.DataFrame({**columns, "rating": values})


def held_out(experiment: Experiment, models: Sequence[Spec], user: Any) -> pd.DataFrame:
    """The user's test ratings in the first fold, with a column named after each model.

    The column holds predictions or, for a model that only ranks, the place on its list.
    """
    train, test = experiment.holdouts[0].train, experiment.holdouts[0].test
    if user not in test.user_ids:
        return pd.DataFrame(columns=["item", "title", "rating", *map(str, models)])
    table = history(test, user)
    if user in train.user_ids and not experiment.with_repeats:
        table = table[~table["item"].isin(history(train, user)["item"])].reset_index(drop=True)
    for spec in models:
        name, model = str(spec), experiment.fitted(spec, 0)
        if model.predicts_ratings:
            table[name] = model.predict([user] * len(table), table["item"])
        elif user in train.user_ids:
            table[name] = table["item"].map(
                model.recommend(user, repeats=experiment.with_repeats).set_index("item")["rank"]
            )
            table[name] = table[name].map(place)
        else:
            table[name] = place(np.nan)
    return table


def liked(ratings: Ratings, user: str) -> pd.DataFrame:
    """That part of their `history`. It is empty for someone who is not among the ratings."""
    if user not in ratings.user_ids:
        return pd.DataFrame(columns=["item", "title"])
    table = history(ratings, user)
    return table[ratings.places(table["rating"].to_numpy()) >= LIKED]


def hidden_ratings(experiment: Experiment, user: str) -> pd.Series:
    """The user's test ratings in the first fold by item, best first, less any repeats."""
    return held_out(experiment, (), user).set_index("item")["rating"].astype(float)


@cached
def typical_case(model: Model, held: Holdout) -> tuple[str, str] | None:
    """A user of middling history whose list has a middling number of hits, and a hidden item.

    That item is the first hit, or else the best known of those that they liked.
    """
    counts = {side: held.train.by(side).counts for side in SIDES}
    users = held.listed_users[np.argsort(counts["user"][held.listed_users], stable=True)]
    users = users[max(len(users) // 2 - 10, 0) :][:21]
    if not len(users):
        return None
    cases = []
    for user, listed in zip(users, model.lists_for(users, 10), strict=True):
        wanted = held.items[held.liked][held.users[held.liked] == user]
        hits = listed[np.isin(listed, wanted)]
        cases.append((len(hits), user, [*hits, wanted[counts["item"][wanted].argmax()]][0]))
    _, user, item = sorted(cases)[len(cases) // 2]
    return held.train.user_ids[user], held.train.item_ids[item]


def place(rank: float) -> str:
    return "Not listed" if np.isnan(rank) else f"Listed no. {rank:.0f}"


def typical_user(ratings: Ratings) -> str:
    """One with the median number of ratings."""
    return str(ratings.user_ids[ratings.most_rated("user")[ratings.n_users // 2]])


def thinnest_user(ratings: Ratings) -> str:
    return str(ratings.user_ids[ratings.by_user.counts.argmin()])


def most_disputed_user(duel: Duel) -> str:
    """The one whom one model serves better by the most, among the busier half."""
    table = studies.by_user(duel)
    table = table[table["history"] >= max(table["history"].median(), 1)]
    if not table["lead"].any():
        raise InputError("The two serve everyone equally well.")
    return str(table.loc[table["lead"].abs().idxmax(), "user"])
