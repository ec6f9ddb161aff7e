"""Gets the kernels ready before anything is timed or waited for."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from cf_core.data.ratings import Ratings
from cf_core.models.registry import model
from cf_core.parallel import report

FOR_RATINGS: list[Callable[[Ratings], object]] = [
    lambda tiny: model("item:learned").fit(tiny).predict(0, 0),
    lambda tiny: model("item:knn").fit(tiny).predict(0, 0),
    lambda tiny: model("mf").fit(tiny).predict(0, 0),
]
FOR_LISTS: list[Callable[[Ratings], object]] = [
    lambda tiny: model("item:knn").fit(tiny).recommend(0),
    lambda tiny: model("item:knn").fit(tiny).neighbors(0),
    lambda tiny: model("item:learned").fit(tiny).recommend(0),
    lambda tiny: model("item:learned").fit(tiny).explain(0, 0),
    lambda tiny: model("item:knn").fit(replace(tiny, kind="implicit")).predict(0, 0),
]


@cache
def warm_up(lists: bool = True) -> None:
    """Compiles the kernels on the first run ever; later it loads them from Numba's cache."""
    users, items = np.divmod(np.arange(1, 64), 8)
    tiny = Ratings.from_columns(users, items, users * items % 5)
    steps = FOR_RATINGS + FOR_LISTS if lists else FOR_RATINGS
    for done, step in enumerate(steps):
        report("Preparing the engine (slow only on the very first start)", done / len(steps))
        step(tiny)
