"""The one search for settings: models fit their own with it, and the tuner picks the rest."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import inf
from typing import Any

from cf_core.data import Floats
from cf_core.parallel import as_one_step

type Settings = dict[str, Any]


def search(
    loss: Callable[[Settings], float],
    start: Settings,
    space: Mapping[str, Sequence[Any]],
    *,
    rounds: int = 1,
    keep: Callable[[Settings, Settings], bool] | None = None,
) -> Settings:
    """Coordinate descent from `start`: each setting of `space` in turn, for so many `rounds`.

    Every value of a word is tried. A number steps up or down for as long as the `loss` falls.
    `keep(new, old)` can turn down a setting's change, say for gaining no more than noise.
    """

    @cache
    def loss_at(*values: Any) -> float:
        with as_one_step("Trying settings", 1 - 0.85 ** loss_at.cache_info().currsize):
            return round(loss(dict(zip(start, values, strict=True))), 9)

    def lost(settings: Settings) -> float:
        return loss_at(*settings.values())

    best = start
    for name in [*space] * rounds:
        found = best
        if isinstance(best[name], int | float):
            values = sorted({best[name], *space[name]}, key=lambda v: inf if v == "all" else v)
            at = values.index(best[name])
            for direction in (values[at + 1 :], values[:at][::-1]):
                for value in direction if found is best else ():
                    if lost(best | {name: value}) >= lost(found):
                        break
                    found = best | {name: value}
        else:
            found = min([best, *(best | {name: value} for value in space[name])], key=lost)
        if found is not best and (keep is None or keep(found, best)):
            best = found
    return best


def neighbors_help(gains: Floats, rounds: int) -> bool:
    """Several rounds of validation share their ratings, so they must show more."""
    return beyond_noise(gains, 1 if rounds == 1 else 2)


def beyond_noise(gains: Floats, standard_errors: float) -> bool:
    """Whether the users' gains add up to more than so many standard errors."""
    return len(gains) > 1 and bool(gains.mean() > standard_errors * gains.std() / len(gains) ** 0.5)
