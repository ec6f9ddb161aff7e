"""A gap between two models, in words."""

from dataclasses import asdict, dataclass
from math import isnan
from typing import Any

import numpy as np

from cf_core.evaluation.intervals import FEWEST_RATINGS, FEWEST_USERS, Gap
from cf_core.evaluation.metrics import RMSE
from cf_core.evaluation.results import Result
from cf_core.text import mid_sentence


@dataclass(frozen=True)
class Verdict:
    """`difference` is `first` minus `second`, in RMSE or, for implicit data, in nDCG."""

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

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self) | {"text": self.text}
        return {
            name: None if isinstance(value, float) and isnan(value) else value
            for name, value in fields.items()
            if name not in ("headline", "detail")
        }


def judge(gap: Gap, pair: tuple[Result, Result], names: tuple[str, str], unit: str) -> Verdict:
    """The verdict on a `pair`, which its sentences call by their `names`."""
    models, scores = (pair[0].model, pair[1].model), (pair[0].scores, pair[1].scores)
    lead = int(scores[1].loss < scores[0].loss)
    ahead, behind = names[lead], mid_sentence(names[1 - lead])
    best, rest = scores[lead].overall, scores[1 - lead].overall
    size = abs(gap.difference)
    low, high = sorted(np.sign(gap.difference or 1) * np.array([gap.low, gap.high]))
    if scores[0].metric is RMSE:
        figures = f"is typically off by {best:.3f} {unit}, against {rest:.3f} for {behind}"
        margin, counted = f"its predictions are about {_fine(size)} {unit} closer", "test ratings"
    else:
        figures = f"scores {best:.3f} for its lists, against {rest:.3f} for {behind}"
        margin, counted = f"its lists score about {_fine(size)} higher", "lists to check"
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
