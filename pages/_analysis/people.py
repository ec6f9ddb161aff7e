"""One user's ratings and held-out predictions, and which users are worth a look."""

from typing import Any

import numpy as np
import pandas as pd

from cf_core.data.holdout import bestsellers
from cf_core.data.ratings import Ratings
from cf_core.errors import InputError
from cf_core.models.base import Model
from cf_core.models.lists.top import top_items
from cf_core.models.queries import Users
from cf_core.models.spec import Spec
from cf_core.reporting.comparison import Experiment


def history(ratings: Ratings, user: Any) -> pd.DataFrame:
    """What the user rated, best first: `item`, `title`, `rating`, `genres`."""
    items, values = ratings.by_user.line(ratings.code("user", user))
    order = np.lexsort((-ratings.by_item.counts[items], -values))
    items, values = items[order], values[order]
    columns = {"item": ratings.item_ids[items], "title": ratings.labels("item")[items]}
    return pd.DataFrame({**columns, "rating": values, "genres": ratings.genres[items]})


def held_out(experiment: Experiment, models: list[Spec], user: Any) -> pd.DataFrame:
    """The user's test ratings in the first fold, with a column named after each model.

    The column holds predictions or, for implicit data, the rank in the top 10 (else NaN).
    """
    train, test = experiment.holdouts[0].train, experiment.holdouts[0].test
    if user not in test.user_ids:
        return pd.DataFrame(columns=["item", "title", "rating", *map(str, models)])
    table = history(test, user).drop(columns="genres")
    for spec in models:
        name, model = str(spec), experiment.fitted(spec, 0)
        if not train.implicit:
            table[name] = model.predict(user, table["item"])
        elif user in train.user_ids:
            table[name] = table["item"].map(model.recommend(user).set_index("item")["rank"])
        else:
            table[name] = np.nan
    return table


def typical_user(ratings: Ratings) -> str:
    """One with the median number of ratings."""
    return str(ratings.user_ids[ratings.most_rated("user")[ratings.n_users // 2]])


def thinnest_user(ratings: Ratings) -> str:
    return str(ratings.user_ids[ratings.by_user.counts.argmin()])


def most_disputed_user(experiment: Experiment, models: list[str]) -> str:
    """The user on whose held-out ratings two models differ most."""
    first, second = (experiment.result(model, lists=False) for model in models)
    scores = first.on(experiment.metric)
    if first.estimates and second.estimates:
        gaps = np.abs(first.estimates.ratings - second.estimates.ratings)
    else:
        gaps = np.abs(scores.values - second.on(experiment.metric).values)
    people = scores.users
    # The 3 keeps a user with one odd rating from winning.
    size = len(experiment.scored)
    disputes = np.bincount(people, gaps, size) / (np.bincount(people, minlength=size) + 3)
    disputes[~experiment.scored.isin(experiment.ratings.user_ids)] = 0
    if not disputes.any():
        raise InputError("The two sides agree on every held-out rating.")
    return str(experiment.scored[disputes.argmax()])


def bestseller_share(model: Model, users: int = 200) -> float:
    """The share of the top-10 slots that go to bestsellers, over evenly spread users."""
    train = model.train_
    assert model.list_maker_ is not None
    some = Users(np.unique(np.linspace(0, train.n_users - 1, users).astype(int)))
    items = top_items(train, model.list_maker_, some, 10).items
    return float(np.isin(items, bestsellers(train)).sum() / max((items >= 0).sum(), 1))
