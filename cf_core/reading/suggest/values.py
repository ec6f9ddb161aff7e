"""What the values mean: ratings or counts, their scale, "not rated", and the date order."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from cf_core.errors import AmbiguousInputError
from cf_core.reading import cells
from cf_core.reading.apply import entries, ignored_rows, unrated, value_columns
from cf_core.reading.plan import MATRICES, NONE, Plan
from cf_core.reading.sources import MOST_CELLS
from cf_core.reading.suggest.columns import PERCENT, STARS, sample
from cf_core.reading.table import Table
from cf_core.text import some

PLACEHOLDERS = (99, 999, 9999, -99, -999, -9999)
SCALES = ((0.5, 5), (0, 5), (1, 7), (0, 10), (-10, 10), (0, 20), (0, 100))
FEW_RATINGS = 60  # So few may well miss an end of their scale.
KINDS = {"Clicks, purchases or plays": {"kind": "implicit"}, "Ratings": {"kind": "explicit"}}
ZEROS = {"Zero means not rated": {"zeros": "missing"}, "Zero is a score": {"zeros": "score"}}
DAY_OR_MONTH = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2,4}\b")


def with_values(table: Table, plan: Plan, called: str | None, scaled: bool) -> Plan:
    """Unless `scaled`, no scale is suggested: a test file is judged on that of its training."""
    is_matrix = plan.layout in MATRICES
    if not (is_matrix or table.find(plan.rating_column)) or (called == "count" and not plan.scale):
        plan = plan.otherwise(kind="implicit")
    if plan.kind == "implicit":
        return plan
    seen, blanks = _in_matrix(table, plan) if is_matrix else _in_column(table, plan)
    if plan.scale:
        lowest, highest = plan.scale
        plan = plan.otherwise(
            kind="explicit",
            zeros="score" if lowest <= 0 <= highest else "missing" if 0 in seen else None,
        )
    if plan.missing is None and (mark := _placeholder(seen, plan)) is not None:
        plan = replace(plan, missing=mark)
    seen = seen.drop(unrated(plan), errors="ignore")
    if seen.empty:
        return plan.otherwise(kind="explicit")
    plan = plan.otherwise(
        kind=plan.kind or _kind(seen, is_matrix and not blanks, called == "rating")
    )
    if plan.kind == "implicit":
        return plan
    zeros = seen.get(0, 0)
    heaped = seen.index[0] == 0 and len(seen) > 3 and zeros > 2 * seen.iloc[1] + 5
    fills = is_matrix and not blanks and plan.missing in (None, NONE)
    share = zeros / (seen.sum() + blanks * is_matrix)
    if zeros and not plan.zeros and len(seen) > 2 and (fills or share > (0.05 if heaped else 0.5)):
        if zeros < MOST_CELLS or not is_matrix:
            question = f"{share:.0%} of the values are 0. Is zero a score, or “not rated”?"
            raise AmbiguousInputError(question, ZEROS)
        plan, seen = replace(plan, zeros="missing"), seen.drop(0)
    return plan.otherwise(
        zeros="score", missing=NONE, scale=plan.scale or (_scale(seen) if scaled else None)
    )


def _in_column(table: Table, plan: Plan) -> tuple[pd.Series, int]:
    """How often each value occurs, in rising order, and how many cells are blank."""
    found = entries(table, plan)
    values = found.values[found.usable()] if found.faults else found.values
    return pd.Series(values).value_counts().sort_index(), 0


def _in_matrix(table: Table, plan: Plan) -> tuple[pd.Series, int]:
    codes, texts = cells.grid(table)
    codes = codes[:, value_columns(table, plan)][np.flatnonzero(~ignored_rows(table, plan))]
    counts = np.bincount(codes.data, minlength=1)
    counts[0] = np.prod(codes.shape, dtype=np.int64) - codes.nnz
    used = np.flatnonzero(counts)
    written = [texts[code] for code in used]
    seen = pd.Series(counts[used]).groupby(cells.opinions(written)).sum()
    # An exercise marks its few targets with a question mark.
    targets = min(counts[used][np.array(written) == "?"].sum(), 2)
    empty_rows = (np.diff(codes.tocsr().indptr) == 0).sum() * (texts[0] == "")
    return seen, int(counts.sum() - seen.sum() - targets - empty_rows * codes.shape[1])


def _placeholder(seen: pd.Series, plan: Plan) -> float | None:
    """A far 99 or 999, or -1 below a scale such as 1 to 5. Any other far heap is asked about."""
    values = seen.index.to_numpy()
    lowest, highest = plan.scale or (np.inf, -np.inf)
    if len(seen) > 3 and values[0] == -1 < lowest and values[1] >= 0.5 and values[-1] >= 5:
        return -1
    for end in (-1, 0) if len(seen) > 2 else ():
        mark, rest = float(values[end]), seen.drop(values[end])
        usual = np.quantile(np.repeat(rest.index, rest.clip(upper=20)), [0.05, 0.95])
        far = np.abs(mark - usual).min() > max(9, 2 * np.ptp(usual))
        if far and not lowest <= mark <= highest:
            if mark in PLACEHOLDERS:
                return mark
            if (
                seen.iloc[end] >= max(4, 0.02 * seen.sum())
                and mark
                and not plan.scale
                and not _has_a_long_tail(rest)
            ):
                raise AmbiguousInputError(
                    f"Does {mark:g} mean “not rated”?",
                    {"It does": {"missing": f"{mark:g}"}, "It is a value": {"missing": NONE}},
                )
    return None


def _kind(seen: pd.Series, is_full: bool, named: bool) -> str:
    if (len(seen) == 1 and seen.index[0] and seen.sum() > named) or _has_a_long_tail(seen):
        return "implicit"
    ones = seen.get(1, 0) / seen.sum()
    mostly_ones = (
        len(seen) > 2
        and seen.index[0] == 1
        and ones > (0.75 if named else 0.5)
        and seen.sum() >= 30
    )
    flags = list(seen.index) == [0, 1] and (is_full or (seen.sum() >= 30 and not named))
    if mostly_ones or flags or (seen.index[-1] > PERCENT and len(seen[seen.index > PERCENT]) > 20):
        values = some([f"{value:g}" for value in seen.index])
        raise AmbiguousInputError(f"Are the values ({values}) ratings or counts?", KINDS)
    return "explicit"


def _has_a_long_tail(seen: pd.Series) -> bool:
    """As counts have: far past 100, and not by a few slips alone."""
    seen = seen[seen.index > 0]
    if len(seen) < 4:
        return False
    values = seen.index.to_numpy()
    median = values[np.searchsorted(seen.cumsum(), seen.sum() / 2)]
    return bool(
        values[-1] > max(PERCENT, 4 * median) and (values > STARS).sum() > min(len(values) / 2, 10)
    )


def _scale(seen: pd.Series) -> tuple[float, float] | None:
    """The values' range. One slip would stretch it, and with it what counts as a good rating."""
    whole, total = (float(seen.index[0]), float(seen.index[-1])), seen.sum()
    for lowest, highest in SCALES:
        inside = seen.loc[lowest:highest]
        strays = seen.drop(inside.index)
        if strays.empty:
            break
        far = (np.abs(strays.index) > 2 * highest).all()
        few = max(0.01 * total, min(3, total / 4) if far else 2 * (total > FEW_RATINGS / 2))
        if strays.sum() <= few and len(inside) > 2 and (far or inside.index[-1] > 0.75 * highest):
            scale = float(inside.index[0]), float(inside.index[-1])
            raise AmbiguousInputError(
                f"Nearly all ratings lie from {scale[0]:g} to {scale[1]:g}, but not all "
                f"({some([f'{value:g}' for value in strays.index])}). Are those slips?",
                {"Leave them out": {"scale": scale}, "Keep them": {"scale": whole}},
            )
    if total <= FEW_RATINGS and whole[0] >= 0 and 1 < whole[1] <= PERCENT:
        return min(whole[0], 1), next(top for top in (5, STARS, 20, PERCENT) if whole[1] <= top)
    return whole if whole[0] < whole[1] else None


def with_dates(table: Table, plan: Plan) -> Plan:
    """Most of the dates that can be read in only one way decide for the rest."""
    columns = table.find(plan.time_column)
    if (
        plan.dates
        or not columns
        or not any(map(DAY_OR_MONTH.match, sample(table)[columns[0]].filled))
    ):
        return plan
    found = list(filter(None, map(DAY_OR_MONTH.match, cells.texts(table, *columns)[1])))
    days = sum(int(d[1]) > 12 or (d[2] == "." and int(d[3]) <= 12) for d in found)
    months = sum(int(d[3]) > 12 for d in found)
    if max(days, months) <= 4 * min(days, months):
        raise AmbiguousInputError(
            f"Are dates such as {found[0][0]} day first or month first?",
            {"Day first": {"dates": "day-first"}, "Month first": {"dates": "month-first"}},
        )
    return replace(plan, dates="day-first" if days > months else "month-first")
