"""One user's ratings and held-out predictions, and which users are worth a look."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data import Ratings
from cf_core.data.holdout import bestsellers
from cf_core.errors import InputError
from cf_core.evaluation.experiment import Comparison, Experiment
from cf_core.models.base import Model
from cf_core.models.parts import top_items
from cf_core.models.queries import Users
from cf_core.models.registry import Spec


def history(ratings: Ratings, user: Any) -> pd.DataFrame:
    """What the user rated, best first: `item`, `title`, `rating`, `genres`."""
    items, values = ratings.by_user.line(ratings.code("user", user))
    order = np.lexsort((-ratings.by_item.counts[items], -values))
    items, values = items[order], values[order]
    columns = {"item": ratings.item_ids[items], "title": ratings.labels("item")[items]}
    return pd.DataFrame({**columns, "rating": values, "genres": ratings.genres[items]})


def held_out(experiment: Experiment, models: Sequence[Spec], user: Any) -> pd.DataFrame:
    """The user's test ratings in the first fold, with a column named after each model.

    The column holds predictions or, for implicit data, the rank in the top 10 (else NaN).
    """
    train, test = experiment.holdouts[0].train, experiment.holdouts[0].test
    if user not in test.user_ids:
        return pd.DataFrame(columns=["item", "title", "rating", *map(str, models)])
    table = history(test, user).drop(columns="genres")
    if user in train.user_ids:  # Repeats are not scored.
        table = table[~table["item"].isin(history(train, user)["item"])].reset_index(drop=True)
    for spec in models:
        name, model = str(spec), experiment.fitted(spec, 0)
        if not train.implicit:
            table[name] = model.predict(user, table["item"])
        elif user in train.user_ids:
            table[name] = table["item"].map(model.recommend(user).set_index("item")["rank"])
        else:
            table[name] = np.nan
    return table


@cached
def example(comparison: Comparison) -> tuple[str, pd.DataFrame] | None:
    """A user, and hidden titles of theirs with what each of the pair made of them.

    For ratings, those are three well-known ones, guessed about as well as the average one. For
    lists they are all that was hidden, best rank first, of a user with a typical number of hits.
    """
    experiment = comparison.experiment
    held, train = experiment.holdouts[0], experiment.folds[0].train
    if train.implicit:
        return _typical_list(comparison)
    frame = pd.DataFrame(
        {
            "user": held.users,
            "item": held.items,
            "rating": held.actual,
            "fame": held.support("item"),
        }
    )
    for result in comparison.pair:
        if result.estimates:
            frame[str(result.spec)] = result.estimates.ratings[: len(frame)]
    frame = frame[(frame["user"] >= 0) & (frame["item"] >= 0)].nlargest(20_000, "fame")
    frame = frame.groupby("user").head(6)
    frame = frame[frame["user"].isin(frame.groupby("user")["fame"].sum().nlargest(100).index)]
    if frame.empty:
        return None
    chosen = _typical_guesses(
        frame, {str(result.spec): result.rmse or 0 for result in comparison.pair}
    )
    name = str(train.labels("user")[chosen["user"].iloc[0]])
    return name, chosen.assign(title=train.labels("item")[chosen["item"]])


def _typical_list(comparison: Comparison) -> tuple[str, pd.DataFrame] | None:
    experiment, best = comparison.experiment, comparison.duel.best
    held = experiment.holdouts[0]
    users = held.listed_users
    if best.lists is None or not len(users):
        return None
    hits = best.lists["precision"][: len(users)]
    sizes = np.bincount(held.users[held.users >= 0])[users]
    user = users[np.lexsort((np.abs(sizes - np.median(sizes)), (hits - hits.median()).abs()))[0]]
    table = held_out(experiment, [r.spec for r in comparison.pair], held.train.user_ids[user])
    return str(held.train.labels("user")[user]), table.sort_values(str(best.spec))


def _typical_guesses(frame: pd.DataFrame, errors: dict[str, float]) -> pd.DataFrame:
    """One user's highest, middle and lowest guess, among the users whose guesses differ most."""
    frame = frame.assign(guess=frame[list(errors)].mean(axis=1)).sort_values(
        "guess", ascending=False
    )
    by_user = frame.groupby("user")["guess"]
    places, sizes = by_user.cumcount(), by_user.transform("size")
    spread = by_user.transform("max") - by_user.transform("min")
    frame = frame[
        ((places == 0) | (places == sizes // 2) | (places == sizes - 1))
        & (spread >= spread.quantile(0.75))
    ]
    misses = (
        frame[list(errors)].sub(frame["rating"], axis=0).pow(2).groupby(frame["user"]).mean() ** 0.5
    )
    return frame[frame["user"] == (misses - pd.Series(errors)).abs().sum(axis=1).idxmin()]


def place(rank: float) -> str:
    return "Not listed" if np.isnan(rank) else f"Listed no. {rank:.0f}"


def typical_user(ratings: Ratings) -> str:
    """One with the median number of ratings."""
    return str(ratings.user_ids[ratings.most_rated("user")[ratings.n_users // 2]])


def thinnest_user(ratings: Ratings) -> str:
    return str(ratings.user_ids[ratings.by_user.counts.argmin()])


def most_disputed_user(experiment: Experiment, models: Sequence[Spec]) -> str:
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
    return float(np.isin(items, bestsellers(train)).sum() / max(int((items >= 0).sum()), 1))
