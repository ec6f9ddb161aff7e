"""Gets the kernels ready before anything is timed or waited for."""

import numpy as np

from cf_core.data.ratings import Ratings
from cf_core.memo import Memo
from cf_core.models.spec import model
from cf_core.parallel import report

_steps_done = Memo(8)


def warm_up(lists: bool = True) -> None:
    """Compiles the kernels on the first run ever; later it loads them from Numba's cache."""
    users, items = np.divmod(np.arange(1, 64), 8)
    tiny = Ratings.from_columns(users, items, users * items % 5)
    steps = [
        lambda: model("item:learned").fit(tiny).predict(0, 0),
        lambda: model("item:knn").fit(tiny).predict(0, 0),
        lambda: model("item:knn").fit(tiny).recommend(0),
        lambda: model("item:knn").fit(tiny).neighbors(0),
    ][: 4 if lists else 2]
    for number, step in enumerate(steps):
        report("Preparing the engine (slow only on the very first start)", number / len(steps))
        _steps_done.get(number, step)
