"""The table of outcomes: a gap, its interval, and who wins or why nobody does. Wording reads it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr, stdtrit

from cf_core.data import Floats, Ints
from cf_core.data.holdout import Holdout
from cf_core.evaluation.metrics import Metric, Result, Scores
from cf_core.models.registry import short_names

RESAMPLES = 2000  # Fifty in each tail
MOST_RESAMPLED = 1000  # With more users, the normal approximation is as good and instant.
FEWEST_USERS, FEWEST_RATINGS = 8, 30  # With fewer, the interval would not hold its 95%.
# A sample may settle a question only at 99.8%, so that a second look keeps false winners at 5%.
EARLY_STRETCH = 3.09 / 1.96
NO_LEADER = {
    "too few": "too few to tell",
    "too close": "too close to call",
    "too small": "about level",
}
type Pair = tuple[Result, Result]


@dataclass(frozen=True)
class Gap:
    """first − second with its 95% interval (NaN with too few ratings).

    `ahead` is the better of the two, 0 or 1. A gap below `matters` is of no practical account.
    """

    difference: float
    low: float
    high: float
    ahead: int
    matters: float

    @property
    def outcome(self) -> Literal["too few", "too close", "too small", "clear"]:
        if np.isnan(self.low):
            return "too few"
        if self.low <= 1e-9 and self.high >= -1e-9:
            return "too close"
        return "too small" if abs(self.difference) < self.matters else "clear"

    @property
    def leader(self) -> int | None:
        return self.ahead if self.outcome == "clear" else None

    def lead(self, metric: Metric, whole: float) -> Floats:
        """How far the first is ahead, as a share of `whole`; then both ends of its interval."""
        shares = np.array([self.difference, self.low, self.high]) / (whole or 1)
        return shares if metric.higher_is_better else -shares[[0, 2, 1]]

    @property
    def settled_early(self) -> bool:
        """Whether more users could hardly change the outcome."""
        size = abs(self.difference)
        reach = EARLY_STRETCH * (self.high - self.low) / 2
        return size + reach < self.matters or (size > reach and size > self.matters)


def paired_gap(first: Scores, second: Scores, tests: int = 1) -> Gap:
    """Users are what is resampled, since one user's errors are not independent.

    Where this is one of many `tests`, the interval is wider, so that all of them together name a
    false winner only one time in twenty (Bonferroni).
    """
    metric, difference = first.metric, first.overall - second.overall
    totals_first, counts = first.by_user()
    totals_second, _ = second.by_user()
    low = high = np.nan
    enough = len(counts) >= FEWEST_USERS and len(first.values) >= FEWEST_RATINGS
    if enough and (
        tests > 1 or len(counts) > MOST_RESAMPLED
    ):  # Too far out in the tail to resample
        reach = -stdtrit(len(counts) - 1, 0.025 / tests) * standard_error(first, second)
        low, high = difference - reach, difference + reach
    elif enough:
        low, high = _bootstrap(metric, totals_first, totals_second, counts)
    matters = metric.negligible * max(first.overall, second.overall)
    return Gap(difference, float(low), float(high), int(second.loss < first.loss), matters)


def standard_error(first: Scores, second: Scores) -> float:
    """Of the difference between two figures, by how far each user's values move it."""
    moves = []
    for scores in (first, second):
        totals, counts = scores.by_user()
        size = max(len(scores.values), 1)
        mean = totals.sum() / size
        moved = scores.metric.from_mean(mean + (totals - mean * counts) / size)
        moves.append(moved - scores.overall)
    return float(np.sqrt(np.sum((moves[0] - moves[1]) ** 2)))


def _bootstrap(metric: Metric, first: Floats, second: Floats, counts: Ints) -> Floats:
    users = len(counts)
    drawn = np.random.default_rng(0).integers(users, size=(RESAMPLES, users))
    sizes = counts[drawn].sum(axis=1)
    gaps = np.subtract(*(metric.from_mean(t[drawn].sum(axis=1) / sizes) for t in (first, second)))
    # Plain percentiles are too narrow with few users, so they are widened as a t interval is.
    tail = ndtr(np.sqrt(users / (users - 1)) * stdtrit(users - 1, 0.025))
    return np.quantile(gaps, [tail, 1 - tail])


@dataclass(frozen=True, eq=False)
class Outcome:
    """One row of the table: two models on one metric. `hidden` says what they were tested on."""

    metric: Metric
    pair: Pair
    gap: Gap
    hidden: str
    holdouts: list[Holdout]

    @property
    def figures(self) -> tuple[float, float]:
        return self.pair[0].on(self.metric).overall, self.pair[1].on(self.metric).overall

    @property
    def winner(self) -> Result | None:
        return None if self.gap.leader is None else self.pair[self.gap.leader]

    @property
    def lead(self) -> Floats:
        """The gap's, as a share of the second's figure."""
        return self.gap.lead(self.metric, self.figures[1] or self.figures[0])

    @property
    def won(self) -> bool:
        """Whether the first clearly beats the second."""
        return self.gap.leader == 0


@dataclass(frozen=True, eq=False)
class Duel:
    """The `outcome` between a `pair`, and each one's against the best simple yardstick."""

    pair: Pair
    outcome: Outcome
    standings: tuple[Outcome, Outcome]

    @property
    def metric(self) -> Metric:
        return self.outcome.metric

    @property
    def gap(self) -> Gap:
        return self.outcome.gap

    @property
    def best(self) -> Result:
        """The one with the better figure, by however little."""
        return self.pair[self.gap.ahead]

    @property
    def standing(self) -> Outcome:
        return self.standings[self.gap.ahead]

    @property
    def yardstick(self) -> Result:
        return self.standing.pair[1]

    @property
    def state(self) -> Literal["alone", "too few", "futile", "too close", "too small", "clear"]:
        """`futile` if neither of two rivals beats the yardstick, so that neither should win."""
        if self.pair[0] is self.pair[1] and self.best.is_simple:
            return "alone"
        rivals = not any(result.is_simple for result in self.pair)
        if rivals and self.gap.outcome != "too few" and not any(s.won for s in self.standings):
            return "futile"
        return self.gap.outcome

    @property
    def winner(self) -> Result | None:
        return self.best if self.state == "clear" else None

    @property
    def names(self) -> tuple[str, str]:
        return short_names(self.pair[0].spec, self.pair[1].spec)
