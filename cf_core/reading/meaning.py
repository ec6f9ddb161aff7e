"""What the values mean: ratings or counts, and which of them stand for "not rated"."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cf_core.data.account import Account
from cf_core.data.arrays import Floats, Mask
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.cells import number
from cf_core.reading.entries import Entries
from cf_core.reading.options import NO_COLUMN, Options

USUAL_PLACEHOLDERS = (99, 999, 9999, -99, -999, -9999)


@dataclass(frozen=True)
class Meaning:
    """`unrated` and `invalid` map a reason to the entries that it rules out."""

    kind: str
    unrated: dict[str, Mask]
    invalid: dict[str, Mask] = field(default_factory=dict)


def interpret(
    values: Floats, usable: Mask, entries: Entries, options: Options, account: Account
) -> Meaning:
    if entries.values is None and options.kind == "explicit":
        raise InputError("Explicit ratings need a rating column. Name it with --rating-column.")
    seen = pd.Series(values if usable.all() else values[usable]).value_counts().sort_index()
    markers = [
        value for value in _unrated_markers(seen, entries, options, account) if value in seen.index
    ]
    for marker in markers:
        by_itself = marker != 0 and options.missing is None
        undo = f" (--missing {NO_COLUMN} keeps it)" * by_itself
        account.notes.append(f"{marker:g} was taken to mean “not rated”{undo}.")
    seen = seen.drop(markers)
    why = "" if options.kind else _why_implicit(seen, entries, options)
    kind = options.kind or ("implicit" if why else "explicit")
    invalid = {}
    if kind == "implicit":
        account.notes.append(f"Read as implicit data (clicks, purchases or plays){why}.")
        if len(seen) > 1:
            markers.append(0.0)
    else:
        if options.zeros is None:
            _ask_about_zeros(seen, entries.full_matrix and not markers)
        if options.scale:
            invalid["a rating outside the scale"] = (values < options.scale[0]) | (
                values > options.scale[1]
            )
        elif options.missing is None and len(seen) > 3:
            _ask_about_strays(seen)
    return Meaning(
        kind, {f"{marker:g}, meaning not rated": values == marker for marker in markers}, invalid
    )


def _unrated_markers(
    seen: pd.Series, entries: Entries, options: Options, account: Account
) -> list[float]:
    lowest, highest = options.scale or (-np.inf, np.inf)
    counts = options.kind == "implicit" or (entries.counts and options.kind is None)
    if options.missing is not None:
        placeholder = number(str(options.missing))
    else:
        placeholder = np.nan if counts else _placeholder(seen)
        placeholder = np.nan if options.scale and lowest <= placeholder <= highest else placeholder
    account.placeholder = None if np.isnan(placeholder) else placeholder
    zero_is_missing = options.zeros == "missing" or not lowest <= 0 <= highest
    return list(dict.fromkeys([placeholder, *[0.0] * zero_is_missing]))


def _ask_about_zeros(seen: pd.Series, matrix_without_gaps: bool) -> None:
    if 0 in seen.index and len(seen) > 2 and (matrix_without_gaps or 2 * seen[0.0] > seen.sum()):
        raise AmbiguousInputError(
            f"{seen[0.0] / seen.sum():.0%} of the values are 0. Is zero a score, or does it mean "
            "“not rated”?",
            "Answer with --zeros score or --zeros missing.",
            {"Zero means not rated": {"zeros": "missing"}, "Zero is a score": {"zeros": "score"}},
        )


def _ask_about_strays(seen: pd.Series) -> None:
    """One slip would stretch the scale, and with it what counts as a good rating."""
    if (stray := _far_outside(seen)) is not None:
        raise AmbiguousInputError(
            f"The rating {stray:g} lies far outside all the others. Is it a slip?",
            f"Leave it out with --missing {stray:.10g}, or keep it with --missing {NO_COLUMN}.",
            {"Leave it out": {"missing": f"{stray:.10g}"}, "Keep it": {"missing": NO_COLUMN}},
        )


def _far_outside(seen: pd.Series) -> float | None:
    values = seen.index.to_numpy()
    for end, neighbor, rest in ((-1, -2, values[:-1]), (0, 1, values[1:])):
        gap = abs(values[end] - values[neighbor])
        if gap >= 10 and gap > 2 * np.ptp(rest):
            return float(values[end])
    return None


def _placeholder(seen: pd.Series) -> float:
    """A value that stands for "not rated", given how often each value is `seen`; or NaN."""
    if len(seen) < 3:
        return np.nan
    if len(seen) > 3 and seen.index[0] == -1 and seen.index[1] >= 0.5 and seen.index[-1] >= 5:
        return -1.0
    stray = _far_outside(seen)
    if stray is None:
        return np.nan
    frequent = len(seen) > 3 and seen[stray] >= max(3, 0.01 * seen.sum())
    return stray if frequent or stray in USUAL_PLACEHOLDERS else np.nan


def _why_implicit(seen: pd.Series, entries: Entries, options: Options) -> str:
    if entries.values is None:
        return ", as there is no rating column"
    if options.scale or seen.empty:
        return ""
    if entries.counts:
        return ", as the column's name says that it holds counts"
    if len(seen) == 1:
        return ", as every value is the same"
    seen = seen[seen.index != 0]
    values = seen.index.to_numpy()
    median = values[np.searchsorted(seen.cumsum(), seen.sum() / 2)]
    has_tail = len(values) > 3 and values[-1] > max(100, 4 * median) and values[-2] > 10
    return ", as the values have a long tail" if has_tail and values[0] > 0 else ""
