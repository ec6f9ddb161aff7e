"""What the values mean: ratings or counts, and which of them stand for "not rated"."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cf_core.data.account import NO_COLUMN, Decision, Evidence, Plan
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.cells import number
from cf_core.reading.entries import Entries
from cf_core.reading.options import Options
from cf_core.reading.sampling import PERCENT, STARS, Sample
from cf_core.text import some

USUAL_PLACEHOLDERS = (99, 999, 9999, -99, -999, -9999)
KINDS = {"Clicks, purchases or plays": {"kind": "implicit"}, "Ratings": {"kind": "explicit"}}


@dataclass(frozen=True)
class Meaning:
    kind: str
    unrated: list[float]
    decisions: list[Decision]


def interpret(seen: pd.Series, entries: Entries, options: Options) -> Meaning:
    """`seen` says how often each value occurs, in rising order."""
    if entries.values is None and options.kind == "explicit":
        raise InputError("Explicit ratings need a rating column. Name it (--rating-column).")
    counts = options.kind == "implicit" or (entries.values_named == "count" and not options.kind)
    unrated, decisions = _unrated(seen, options, np.nan if counts else _placeholder(seen))
    seen = seen.drop(unrated)
    kind = _kind(seen, entries, options)
    if kind.value == "implicit":
        return Meaning(
            "implicit", [*unrated, 0.0] if len(seen) > 1 else unrated, [*decisions, kind]
        )
    if options.zeros is None and len(seen) > 2 and _zeros_stand_out(seen):
        raise _zeros_question(seen)
    if not options.scale and options.missing is None and len(seen) > 3:
        _check_the_scale(seen, options, Plan(entries.decisions))
    return Meaning("explicit", unrated, [*decisions, kind])


def filler(cells: Sample, options: Options) -> tuple[list[float], list[Decision]]:
    """What a matrix writes where there is no rating, found early so that it is never stored."""
    seen = pd.Series(cells.numbers).value_counts().sort_index()
    if seen.empty:
        return [], []
    commonest = seen.idxmax()
    others = np.abs(cells.numbers[cells.numbers != commonest])
    far = len(others) and abs(commonest) > 2 * np.quantile(others, 0.75)
    placeholder = commonest if commonest in USUAL_PLACEHOLDERS and far else np.nan
    unrated, decisions = _unrated(seen, options, placeholder)
    if options.kind == "implicit":
        return [*unrated, 0.0], decisions
    # An exercise marks its few targets with a question mark.
    full = len(cells.cells) - len(cells.filled) <= min(cells.cells.count("?"), 2)
    zeros = seen.get(0.0, 0)
    if zeros and (full or 2 * zeros > len(cells.cells)) and not (unrated or options.zeros):
        if list(seen.index) == [0, 1] and options.kind is None:
            raise AmbiguousInputError("The matrix holds only 0 and 1. What are they?", KINDS)
        if len(seen) > 2:
            raise _zeros_question(seen)
    return unrated, decisions


def unreadable(ratings: Sample) -> list[Decision]:
    words = [word[:30] for word in ratings.words]
    note = f"These are not numbers, so they count as “not rated”: {some(words)}."
    return [Decision("oddity", words, "assumed", note)] if words else []


def _unrated(
    seen: pd.Series, options: Options, placeholder: float
) -> tuple[list[float], list[Decision]]:
    lowest, highest = options.scale or (-np.inf, np.inf)
    marks: list[tuple[str, float, Evidence]] = []
    if options.missing is not None:
        marks.append(("missing", number(str(options.missing)), "stated"))
    elif not (options.scale and lowest <= placeholder <= highest):
        marks.append(("missing", placeholder, "assumed"))
    if options.zeros == "missing" or not lowest <= 0 <= highest:
        marks.append(("zeros", 0.0, "stated"))
    decisions = {
        value: Decision(option, value, evidence, f"{value:g} was taken to mean “not rated”.")
        for option, value, evidence in marks
        if value in seen.index
    }
    return list(decisions), list(decisions.values())


def _kind(seen: pd.Series, entries: Entries, options: Options) -> Decision:
    def implicit(evidence: Evidence, why: str) -> Decision:
        return Decision(
            "kind",
            "implicit",
            evidence,
            f"Read as implicit data (clicks, purchases or plays){why}.",
        )

    if options.kind:
        return (
            implicit("stated", "")
            if options.kind == "implicit"
            else Decision("kind", "explicit", "stated")
        )
    if entries.values is None:
        return implicit("named", ", as no column holds a score")
    if options.scale or seen.empty:
        return Decision("kind", "explicit", "stated")
    if entries.values_named == "count":
        return implicit("named", ", as the file's names say that it holds counts")
    if len(seen) == 1:
        return implicit("assumed", ", as every value is the same")
    if _has_a_long_tail(seen):
        return implicit("assumed", ", as the values have a long tail")
    if seen.sum() >= 30 and _may_be_counts(seen, entries):
        commonest, share = seen.idxmax(), seen.max() / seen.sum()
        raise AmbiguousInputError(
            f"{share:.0%} of the values are {commonest:g}, and the others are "
            f"{_examples(seen.drop(commonest))}. What are they?",
            KINDS,
        )
    return Decision("kind", "explicit", "named")


def _has_a_long_tail(seen: pd.Series) -> bool:
    """As counts have: far past 100, and not by a few slips alone."""
    seen = seen[seen.index != 0]
    if len(seen) < 4:
        return False
    values = seen.index.to_numpy()
    median = values[np.searchsorted(seen.cumsum(), seen.sum() / 2)]
    reaches_far = values[0] > 0 and values[-1] > max(PERCENT, 4 * median)
    return bool(reaches_far and _without_strays(seen).index[-1] > STARS)


def _may_be_counts(seen: pd.Series, entries: Entries) -> bool:
    """Mostly 1 with a few higher values; or a 0 or a 1 for every pair."""
    if list(seen.index) == [0, 1]:
        pairs = (len(entries.users[1]) - 1) * (len(entries.items[1]) - 1)
        return entries.rows is None and bool(seen.sum() >= 0.95 * pairs)
    most = 0.75 if entries.values_named else 0.5
    return len(seen) > 2 and seen.index[0] == 1 and bool(seen.iloc[0] > most * seen.sum())


def _zeros_stand_out(seen: pd.Series) -> bool:
    """As most values, or as a heap at the bottom of the scale, far above the next rating."""
    zeros = seen.get(0.0, 0)
    heaped = seen.index[0] == 0 and len(seen) > 3 and zeros > 2 * seen.iloc[1] + 5
    return bool(zeros > (0.05 if heaped else 0.5) * seen.sum())


def _zeros_question(seen: pd.Series) -> AmbiguousInputError:
    return AmbiguousInputError(
        f"{seen[0.0] / seen.sum():.0%} of the values are 0. Is zero a score, or does it mean "
        "“not rated”?",
        {"Zero means not rated": {"zeros": "missing"}, "Zero is a score": {"zeros": "score"}},
    )


def _check_the_scale(seen: pd.Series, options: Options, plan: Plan) -> None:
    """One slip would stretch the scale, and with it what counts as a good rating."""
    usual = _without_strays(seen)
    whole = (float(seen.index[0]), float(seen.index[-1]))
    if len(usual) < len(seen) and usual.index[-1] <= PERCENT:
        scale = float(usual.index[0]), float(usual.index[-1])
        raise AmbiguousInputError(
            f"Nearly all ratings lie from {scale[0]:g} to {scale[1]:g}, but a few lie far outside "
            f"({_examples(seen.drop(usual.index))}). Are those slips?",
            {"Leave them out": {"scale": scale}, "Keep them": {"scale": whole}},
        )
    unnamed = plan["rating_column"].evidence == "assumed" and options.kind is None
    if unnamed and whole[1] > PERCENT and len(seen) > 20:
        raise AmbiguousInputError(
            f"The values in column {plan['rating_column'].value} run from {whole[0]:g} to "
            f"{whole[1]:g}, which looks more like ids than like ratings. What are they?",
            {"Something else": {"rating_column": NO_COLUMN}, **KINDS},
        )


def _without_strays(seen: pd.Series) -> pd.Series:
    """Less the few values beyond a gap that is wide beside the others' whole range."""
    values = seen.index.to_numpy(dtype=float)
    below = seen.cumsum().to_numpy()
    gaps, total = np.diff(values), seen.sum()
    few = max(0.02 * total, min(3, total / 4))

    def wide(spans: np.ndarray, beyond: np.ndarray) -> np.ndarray:
        clear = (gaps >= np.maximum(0.4 * spans, 2)) & (total >= 30) & ((beyond < 0) | (beyond > 5))
        return (spans > 0) & (clear | (gaps >= np.maximum(2 * spans, 10)))

    last = np.flatnonzero(wide(values[:-1] - values[0], values[1:]) & (total - below[:-1] <= few))
    first = np.flatnonzero(wide(values[-1] - values[1:], values[:-1]) & (below[:-1] <= few))
    return seen.iloc[first[-1] + 1 if len(first) else 0 : last[0] + 1 if len(last) else None]


def _placeholder(seen: pd.Series) -> float:
    """A value that stands for "not rated", or NaN."""
    values = seen.index.to_numpy()
    if len(seen) > 3 and values[0] == -1 and values[1] >= 0.5 and values[-1] >= 5:
        return -1.0
    for end, neighbor, rest in ((-1, -2, values[:-1]), (0, 1, values[1:])) if len(seen) > 2 else ():
        frequent = len(seen) > 3 and seen.iloc[end] >= max(4, 0.02 * seen.sum())
        far = abs(values[end] - values[neighbor]) > max(9, 2 * np.ptp(rest))
        if far and (frequent or values[end] in USUAL_PLACEHOLDERS):
            return float(values[end])
    return np.nan


def _examples(seen: pd.Series) -> str:
    return some([f"{value:g}" for value in seen.index])
