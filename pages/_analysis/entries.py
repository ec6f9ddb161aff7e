"""The entries of a list as a viewer reads them: a title, one true reason, and its likely rating."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from cf_core.caching import cached
from cf_core.data.catalog import Rules
from cf_core.data.ratings import LIKED
from cf_core.errors import InputError
from cf_core.explanation import RISING, Explanation
from cf_core.models.base import Model
from cf_core.models.combined import Combined
from cf_core.models.parts import NoView
from cf_core.models.queries import Users
from cf_core.text import counted, shortened

# A user's id, or a newcomer's ratings in a form that can be a cache's key.
type Who = str | tuple[tuple[str, float], ...]


def user_of(who: Who) -> Any:
    return dict(who) if isinstance(who, tuple) else who


@cached
def top_ten(model: Model, who: Who, rules: Rules) -> dict[str, str]:
    """Each item's reason, best first."""
    if not model.makes_lists:
        raise InputError("It makes no lists.")
    items = model.recommend(user_of(who), predictions=False, **rules._asdict())["item"]
    return {item: reason(model, who, item) for item in items if item in model.train_.item_ids}


def list_to_download(model: Model, user: str, rules: Rules) -> pd.DataFrame:
    listed = model.recommend(user, **rules._asdict())
    return listed.assign(user=user)[["user", *listed]]


def reason(model: Model, who: Who, item: str) -> str:
    """What lifts it most. Where nothing personal does, or the model cannot say, a plain fact."""
    train, words = model.train_, model.train_.words
    they, them = ("you", "you") if isinstance(who, tuple) else ("they", "them")
    if train.code("item", item) in Users.one(train, user_of(who)).ratings(train).indices:
        return f"{they} {words.chose if train.implicit else 'rated'} it before"
    with suppress(InputError):
        terms = (model.list_maker_ or NoView(train)).terms(model.queries(user_of(who), [item]))
        general = terms.start.get("liking", 0) + terms.start.get("recent liking", 0)
        lifts = [near.weights * near.deviations for near in terms.neighbors]
        side = int(np.argmax([lift.sum() for lift in lifts]))
        near, lift = terms.neighbors[side], lifts[side]
        if sum(map(np.sum, lifts)) <= max(general, 0):
            if terms.rise >= RISING:
                return f"rising: {terms.rise:.1f} times its usual share lately"
        elif near.side == "item":
            (title,) = shortened([train.labels("item")[near.codes[lift.argmax()]]], 40)
            rating = near.ratings[[lift.argmax()]]
            if near.weights[lift.argmax()] < 0:
                return f"unlike {title}, which {they} rated {rating[0]:g}"
            if train.places(rating)[0] >= LIKED:
                return f"{they} {words.chose} {title}"
            return f"like {title}, which {they} rated {rating[0]:g}"
        elif (alike := near.weights > 0).any():
            if train.implicit:
                return f"{words.user}s like {them} {words.chose} it"
            given = np.average(near.ratings[alike], weights=near.weights[alike])
            return f"people like {them} gave it {given:.1f}"
    ratings = train.by_item.line(train.code("item", item))[1]
    if train.implicit:
        return f"{counted(len(ratings), words.user)} {words.chose} it"
    return f"{counted(len(ratings), words.user)} gave it {ratings.mean():.1f} on average"


@cached
def likely(model: Model, who: Who, item: str, ranged: bool) -> str:
    """Such as "4.4 ★, likely 3.7 to 5". Without enough data, there is no range."""
    train = model.train_
    digits = int(np.clip(2 - np.ceil(np.log10(np.ptp(train.scale) or 1)), 0, 3))
    unit = " ★" if train.in_stars else f" of {train.scale[1]:g}"
    text = f"{model.predict(user_of(who), item)[0]:.{digits}f}{unit}"
    if not ranged or why_no_range(model):
        return text
    _, low, high = model.predict_range(user_of(who), item).round(digits).to_numpy()[0] + 0
    return f"{text}, likely {low:g} to {high:g}"


@cached
def why_no_range(model: Model) -> str:
    """It learns the ranges, once for all who ask."""
    try:
        model.ranges()
    except InputError as error:
        return str(error)
    return ""


def rated_at(model: Model, who: Who, item: str) -> float | None:
    """When the user rated the item, if they did and the model has a use for that."""
    train = model.train_
    if isinstance(who, tuple) or train.times is None or not isinstance(model, Combined):
        return None
    items, times = train.times_by("user").line(train.code("user", who))
    found = times[(items == train.code("item", item)) & np.isfinite(times)]
    return float(found[0]) if len(found) else None


@cached
def receipt(model: Model, who: Who, item: str) -> Explanation:
    return model.explain(user_of(who), item, rated_at(model, who, item))
