"""Checks on a matrix's rows and columns: which are no ratings, and which share a name."""

import numpy as np
import pandas as pd

from cf_core.data.account import Decision
from cf_core.data.arrays import Floats, Ints
from cf_core.reading.names import is_summary, may_be_a_fact
from cf_core.reading.options import Options
from cf_core.reading.sampling import PERCENT, STARS
from cf_core.text import some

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
        found[axis] += _working(cells, axis, across, labels[axis], options.kind != "implicit")
    return np.array(found["row"], dtype=int), np.array(found["column"], dtype=int)


def _working(
    cells: pd.DataFrame, axis: str, across: str, labels: pd.Index, by_scale: bool
) -> list[int]:
    lines = cells.groupby(axis)["value"].agg(["min", "max", "size"])
    if len(lines) < 3:
        return []
    lowest, highest = lines["min"].quantile(0.25), lines["max"].quantile(0.75)
    slack, found = (highest - lowest) / 4, []
    in_steps = np.mean(cells["value"] % 0.5 == 0) > 0.7
    calm = cells["value"][cells[axis].isin(lines["max"].sort_values().index[:-2])]
    # Counts have no top, so a busy line among them is not off any scale.
    is_counts = highest > PERCENT or calm.max() > 3 * max(calm.median(), STARS / 3)
    bounded = by_scale and len(lines) > 3 and not is_counts
    crossing = cells.groupby(across)["value"].agg(["min", "max", "sum", "size"])
    for line in dict.fromkeys([*lines.index[:EDGE], *lines.index[-EDGE:]]):
        own = cells[cells[axis] == line].set_index(across)["value"].sort_index()
        if len(own) < max(3, 0.8 * len(crossing)):  # Working is done for all; rating is not.
            continue
        off_scale = bounded and not lowest - slack <= own.median() <= highest + slack
        off_steps = in_steps and np.mean(own % 0.25 != 0) > 0.5
        stands_out = len(own) == len(crossing) > lines["size"].median() or own.nunique() == 1
        is_fact = stands_out and may_be_a_fact(labels[line])
        if off_scale or off_steps or is_fact or _is_derived(own, labels[line], crossing):
            found.append(int(line))
    return found


def _is_derived(own: pd.Series, label: str, crossing: pd.DataFrame) -> bool:
    """Whether a line numbers, ranks, counts or averages the lines that cross it."""
    crossing = crossing.loc[own.index]
    others = crossing["size"] - 1
    numbers_them = len(own) > 5 and (np.diff(own) == 1).all()
    ranks_them = len(own) > STARS and np.array_equal(np.sort(own), np.arange(len(own)) + 1)
    counts = own.nunique() > 2 and np.mean(own == others) > 0.95
    means = (crossing["sum"] - own) / others
    averages = (own % 0.5 != 0).any() and np.mean(abs(own - means) < 0.051) > 0.95
    bounds = label.lower() in ("min", "max") and (own == crossing[label.lower()]).all()
    return bool(numbers_them or ranks_them or counts or averages or bounds)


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
