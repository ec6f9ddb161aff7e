"""The table of outcomes: who wins between two models, or why nobody does. All wording reads it."""

from dataclasses import dataclass
from typing import Literal

from cf_core.evaluation.intervals import Gap
from cf_core.evaluation.metrics import Metric
from cf_core.evaluation.results import Result
from cf_core.models.spec import SIDE_LABELS

Pair = tuple[Result, Result]


@dataclass(frozen=True, eq=False)
class Outcome:
    """One row of the table: two models on one metric. `hidden` says what they were tested on."""

    metric: Metric
    pair: Pair
    gap: Gap
    hidden: str

    @property
    def figures(self) -> tuple[float, float]:
        return self.pair[0].on(self.metric).overall, self.pair[1].on(self.metric).overall

    @property
    def winner(self) -> Result | None:
        return None if self.gap.leader is None else self.pair[self.gap.leader]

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
        """The shortest that tell the pair apart."""
        first, second = (result.spec for result in self.pair)
        sides_differ = first.side != second.side and first.method is second.method
        if first.side and second.side and sides_differ:
            return SIDE_LABELS[first.side], SIDE_LABELS[second.side]
        return first.label, second.label
