"""Asks a fitted model, of whatever kind, for predictions and lists on held-out ratings."""

import numpy as np

from cf_core.data.arrays import Ints
from cf_core.data.holdout import Holdout
from cf_core.data.ids import locate
from cf_core.evaluation.metrics import RMSE, Scores
from cf_core.evaluation.outside import Outside
from cf_core.models.base import Model, overrides
from cf_core.models.lists.top import top_items
from cf_core.models.queries import Estimates, Users


def predicts_ratings(model: Model) -> bool:
    if isinstance(model, Outside):
        return model.predictions is not None
    return bool(model.predictor_) or (overrides(model, "predict") and not model.train_.implicit)


def makes_lists(model: Model) -> bool:
    if isinstance(model, Outside):
        return model.lists is not None
    return bool(model.list_maker_) or overrides(model, "recommend")


def errors(estimates: Estimates, holdout: Holdout) -> Scores:
    return Scores(RMSE, (estimates.ratings - holdout.actual) ** 2, holdout.people)


def make_lists(model: Model, holdout: Holdout, top: int) -> Ints:
    """A line of `top` item codes for each of the holdout's `listed_users`, padded with -1."""
    train, users = model.train_, holdout.listed_users()
    if isinstance(model, Outside):
        return model.coded_lists(users, top)
    lists = np.full((len(users), top), -1)
    if model.list_maker_ and not overrides(model, "recommend"):
        lists[:, : train.n_items] = top_items(train, model.list_maker_, Users(users), top).items
        return lists
    for line, user in zip(lists, train.user_ids[users], strict=True):
        items = locate(model.recommend(user, top)["item"].unique()[:top], train.item_ids)
        line[: len(items)] = items
    return lists
