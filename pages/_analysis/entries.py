"""The entries of a list as a viewer reads them: a title, its likely rating, and a reason."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from cf_core.data.catalog import items_in_genre
from cf_core.errors import InputError
from cf_core.explanation import RISING, Explanation
from cf_core.models.base import Model

LIKED, LOVED = 0.55, 0.8  # Places on the scale
# A user's id, or a newcomer's ratings in a form that can be a cache's key.
type Who = str | tuple[tuple[str, float], ...]


def user_of(who: Who) -> Any:
    return dict(who) if isinstance(who, tuple) else who


def top_ten(model: Model, who: Who, genre: str | None) -> pd.DataFrame:
    among = None if genre is None else items_in_genre(model.train_, genre)
    return model.recommend(user_of(who), among=among, predictions=False)


def list_to_download(model: Model, user: str, among: Iterable[str] | None) -> pd.DataFrame:
    listed = model.recommend(user, among=among)
    return listed.assign(user=user)[["user", *listed]]


def reason(model: Model, who: Who, item: str, backed: bool) -> str:
    """The liked title that lifts it most, or else what the people who lift it made of it."""
    train = model.train_
    they, them = ("you", "you") if isinstance(who, tuple) else ("they", "them")
    if not backed or not model.list_maker_:
        return "popular with everyone"
    terms = model.list_maker_.terms(model.queries(user_of(who), [item]))
    if terms.rise >= RISING and 2 * terms.start.get("recent liking", 0) > terms.total:
        return "rising with everyone"
    for near in terms.neighbors:
        lifts = near.weights * near.deviations * (near.deviations > 0)
        if not len(lifts) or lifts.max() <= 0:
            continue
        if near.side == "item":
            title = train.labels("item")[near.codes[lifts.argmax()]]
            verb = "liked" if train.places(near.ratings)[lifts.argmax()] >= LIKED else "rated"
            return f"because {they} {'chose' if train.implicit else verb} {title}"
        verdict = np.average(train.places(near.ratings), weights=near.weights.clip(min=0))
        verb = "loved" if verdict >= LOVED else "liked" if verdict >= LIKED else "chose"
        return f"people like {them} {'chose' if train.implicit else verb} it"
    return "nothing points to it yet" if who == () else "well rated in general"


def likely(model: Model, who: Who, items: tuple[str, ...], ranged: bool) -> list[str]:
    """Such as "4.4 ★, likely 3.7 to 5". Without enough data, there is no range."""
    train = model.train_
    if train.implicit or not items:
        return [""] * len(items)
    digits = int(np.clip(2 - np.ceil(np.log10(np.ptp(train.scale) or 1)), 0, 3))
    unit = " ★" if train.in_stars else f" of {train.scale[1]:g}"
    if not ranged or why_no_range(model):
        return [f"{value:.{digits}f}{unit}" for value in model.predict(user_of(who), items)]
    return [
        f"{value:.{digits}f}{unit}, likely {round(low, digits) + 0:g} to "
        f"{round(high, digits) + 0:g}"
        for value, low, high in model.predict_range(user_of(who), items).to_numpy().tolist()
    ]


def why_no_range(model: Model) -> str:
    try:
        model.ranges()
    except InputError as error:
        return str(error)
    return ""


def rated_at(model: Model, who: Who, item: str) -> float | None:
    """When the user rated the item, if they did and the model has a use for that."""
    train = model.train_
    if isinstance(who, tuple) or train.times is None or model.side:
        return None
    items, times = train.times_by("user").line(train.code("user", who))
    found = times[(items == train.code("item", item)) & np.isfinite(times)]
    return float(found[0]) if len(found) else None


def receipt(model: Model, who: Who, item: str) -> Explanation:
    return model.explain(user_of(who), item, rated_at(model, who, item))
