"""Checks on a matrix's rows and columns: which are no ratings, and which share a name."""

import numpy as np
import pandas as pd

from cf_core.data.account import Decision
from cf_core.data.arrays import Floats, Ints
from cf_core.reading.names import is_summary, may_be_a_fact
from cf_core.reading.options import Options
from cf_core.reading.sampling import PERCENT, STARS
from cf_core.text import some

USUAL_TOPS = (1, 5, STARS, 20, PERCENT)
EDGE = 4  # People put their working within this many lines of an edge.


def working_lines(
    rows: Ints, columns: Ints, values: Floats, labels: dict[str, pd.Index], options: Options
) -> tuple[Ints, Ints]:
    """The rows, and the columns, that hold counts, totals, averages or other working.

    `labels` has those of each `row` and each `column`.
    """
    cells = pd.DataFrame({"row": rows, "column": columns, "value": values}).dropna()
    found = {"row": [n for n, label in enumerate(labels["row"]) if is_summary(label)], "column": []}
    for axis, across in (("column", "row"), ("row", "column"), ("column", "row")):
        cells = cells[~cells["row"].isin(found["row"]) & ~cells["column"].isin(found["column"])]
        found[axis] += _working(cells, axis, across, labels[axis], options)
    return np.array(found["row"], dtype=int), np.array(found["column"], dtype=int)


def _working(
    cells: pd.DataFrame, axis: str, across: str, labels: pd.Index, options: Options
) -> list[int]:
    lines = cells.groupby(axis)["value"].agg(["min", "max", "size"])
    if len(lines) < 3:
        return []
    lowest, highest = lines["min"].quantile(0.25), lines["max"].quantile(0.75)
    found = []
    in_steps = np.mean(cells["value"] % 0.5 == 0) > 0.7
    calm = cells["value"][cells[axis].isin(lines["max"].sort_values().index[:-2])]
    # Counts have no top, so a busy line among them is not off any scale.
    is_counts = highest > PERCENT or calm.max() > 3 * max(calm.median(), STARS / 3)
    bounded = options.kind != "implicit" and len(lines) > 3 and not is_counts
    crossing = cells.groupby(across)["value"].agg(["sum", "size"])
    for line in dict.fromkeys([*lines.index[:EDGE], *lines.index[-EDGE:]]):
        own = cells[cells[axis] == line].set_index(across)["value"].sort_index()
        if len(own) < max(3, 0.8 * len(crossing)):  # Working is done for all; rating is not.
            continue
        label = labels[line]
        on_stated_scale = options.scale and own.between(*options.scale).all()
        off_scale = bounded and not on_stated_scale and _is_off_scale(own, lowest, highest)
        off_steps = in_steps and len(own) > 3 and np.mean(own % 0.25 != 0) > 0.5
        is_fact = False
        if may_be_a_fact(label) and not (on_stated_scale and label.isalpha()):
            rest = cells[cells[axis] != line].set_index(across)["value"]
            alone_full = len(own) == len(crossing) > lines["size"].median()
            is_fact = _is_fact(own, label, rest, alone_full)
        if off_scale or off_steps or is_fact or _is_derived(own, crossing):
            found.append(int(line))
    return found


def _is_off_scale(own: pd.Series, lowest: float, highest: float) -> bool:
    """Past the usual scale that holds the others. A harsh or a generous rater is still on it."""
    slack = (highest - lowest) / 4
    top = next(top for top in USUAL_TOPS if highest <= top)
    above = own.median() > max(highest + slack, top)
    below = own.median() < min(lowest - slack, 0) or own.max() <= STARS < lowest / 2
    return bool(above or below)


def _is_fact(own: pd.Series, label: str, rest: pd.Series, alone_full: bool) -> bool:
    """Whether the values bear out a name such as Price or Max, which a person may have too."""
    if label.lower() in ("min", "max"):
        bounds = rest.groupby(level=0).agg(label.lower()).reindex(own.index)
        return len(own) > 5 and bool((own == bounds).all())
    return alone_full or own.nunique() <= 2 or not own.between(rest.min(), rest.max()).all()


def _is_derived(own: pd.Series, crossing: pd.DataFrame) -> bool:
    """Whether a line numbers, ranks, counts, sums or averages the lines that cross it."""
    crossing = crossing.loc[own.index]
    others = crossing["size"] - 1
    numbers_them = len(own) > 5 and (np.diff(own) == 1).all()
    ranks_them = len(own) > STARS and np.array_equal(np.sort(own), np.arange(len(own)) + 1)
    varied = len(own) > 4 and own.nunique() > 2
    counts = varied and np.mean(own == others) > 0.95
    sums = varied and np.allclose(2 * own, crossing["sum"])
    means = (crossing["sum"] - own) / others
    averages = varied and (own % 0.5 != 0).any() and np.mean(abs(own - means) < 0.051) > 0.95
    return bool(numbers_them or ranks_them or counts or sums or averages)


def told_apart(
    labels: pd.Index, lines: Ints, across: Ints, values: Floats
) -> tuple[pd.Index, list[Decision]]:
    """Two lines with one label are two people, or items, unless they mostly agree."""
    used = np.bincount(lines, minlength=len(labels)) > 0
    twins = np.flatnonzero(used)[labels[used].duplicated(keep=False) & (labels[used] != "")]
    theirs = np.isin(lines, twins)
    rated = dict(iter(pd.Series(values[theirs], across[theirs]).groupby(lines[theirs])))
    names, changed = labels.to_numpy(dtype=object, copy=True), []
    for label, group in pd.Series(twins).groupby(labels[twins]):
        for number, line in enumerate(group.iloc[1:], 2):
            gaps = (rated[line] - rated[group.iloc[0]]).dropna()
            if not len(gaps) or np.mean(gaps == 0) < 0.8:
                names[line] = f"{label} ({number})"
                changed.append(names[line])
    note = f"A name stood twice with different ratings, so it was numbered: {some(changed)}."
    decisions = [Decision("oddity", changed, "assumed", note)] if changed else []
    return pd.Index(names, object), decisions
