"""Whether one model really beats another."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from cf_core.evaluation.metrics import Scores

RESAMPLES = 2000
FEWEST_USERS = 8
FEWEST_RATINGS = 30


@dataclass(frozen=True)
class Gap:
    """first − second with its 95% interval, and `leader`: 0 or 1, or None if too close to call."""

    difference: float
    low: float
    high: float
    leader: int | None

    @property
    def has_interval(self) -> bool:
        return not np.isnan(self.low)


def paired_gap(first: Scores, second: Scores, seed: int = 0) -> Gap:
    """A paired bootstrap that resamples users, since one user's errors are not independent."""
    difference = first.overall - second.overall
    (totals_first, counts), (totals_second, _) = first.by_user(), second.by_user()
    users = len(counts)
    if users < FEWEST_USERS or len(first.values) < FEWEST_RATINGS:
        return Gap(difference, np.nan, np.nan, None)
    random = np.random.default_rng(seed)
    gaps = []
    for batch in np.array_split(np.arange(RESAMPLES), min(users // 200 + 1, RESAMPLES)):
        drawn = random.integers(users, size=(len(batch), users))
        sizes = counts[drawn].sum(axis=1)
        means = (totals[drawn].sum(axis=1) / sizes for totals in (totals_first, totals_second))
        gaps.append(np.subtract(*map(first.metric.from_mean, means)))
    # Plain percentiles are too narrow with few users, so they are widened as a t interval is.
    tail = ndtr(np.sqrt(users / (users - 1)) * stdtrit(users - 1, 0.025))
    low, high = np.quantile(np.concatenate(gaps), [tail, 1 - tail])
    decided = low > 1e-9 or high < -1e-9
    return Gap(
        difference, float(low), float(high), int(second.loss < first.loss) if decided else None
    )
