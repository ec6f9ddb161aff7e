"""Whether one model really beats another."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from cf_core.evaluation.metrics import Scores
from cf_core.text import mid_sentence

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


@dataclass(frozen=True)
class Verdict:
    """`difference` is `first` minus `second`, in RMSE or, for implicit data, in nDCG@10."""

    first: str
    second: str
    winner: str | None
    difference: float
    low: float
    high: float
    headline: str
    detail: str

    @property
    def text(self) -> str:
        return f"{self.headline} {self.detail}"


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
        gaps.append(np.subtract(*map(first.from_mean, means)))
    # Plain percentiles are too narrow with few users, so they are widened as a t interval is.
    tail = ndtr(np.sqrt(users / (users - 1)) * stdtrit(users - 1, 0.025))
    low, high = np.quantile(np.concatenate(gaps), [tail, 1 - tail])
    decided = low > 1e-9 or high < -1e-9
    return Gap(
        difference, float(low), float(high), int(second.loss < first.loss) if decided else None
    )


def judge(
    models: tuple[str, str], names: tuple[str, str], scores: tuple[Scores, Scores], unit: str
) -> Verdict:
    """The verdict on two `models`, which its sentences call by their `names`."""
    gap = paired_gap(*scores)
    lead = int(scores[1].loss < scores[0].loss)
    ahead, behind = names[lead], mid_sentence(names[1 - lead])
    best, rest = scores[lead].overall, scores[1 - lead].overall
    size = abs(gap.difference)
    low, high = sorted(np.sign(gap.difference or 1) * np.array([gap.low, gap.high]))
    if scores[0].metric == "rmse":
        figures = f"is typically off by {best:.3f} {unit}, against {rest:.3f} for {behind}"
        margin, counted = f"its predictions are about {_fine(size)} {unit} closer", "test ratings"
    else:
        figures = f"scores {best:.3f} for its top 10, against {rest:.3f} for {behind}"
        margin, counted = f"its top-10 lists score about {_fine(size)} higher", "lists to check"
    interval = f"95% interval of the gap: {_fine(low)} to {_fine(high)}"
    if not gap.has_interval:
        headline = "Too few ratings to name a winner."
        detail = (
            f"A verdict needs {FEWEST_RATINGS} {counted} from at least {FEWEST_USERS} users; here "
            f"there are {len(scores[0].values)} from {len(set(scores[0].users))}."
        )
    elif gap.leader is None:
        headline = f"{names[0]} or {mid_sentence(names[1])}: too close to call."
        detail = f"{ahead} {figures}. A gap that small could be chance ({interval})."
    else:
        headline = f"{ahead} wins: {margin}."
        detail = f"{ahead} {figures}. That is more than chance ({interval})."
    winner = None if gap.leader is None else models[gap.leader]
    return Verdict(*models, winner, gap.difference, gap.low, gap.high, headline, detail)


def _fine(value: float) -> str:
    return f"{value:.4f}" if abs(value) < 0.001 else f"{value:.3f}"
