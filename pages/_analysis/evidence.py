"""The evidence for one pair's similarity."""

import pandas as pd

from cf_core.data import Ratings, other_side
from cf_core.figures.similarity import pair_labels
from cf_core.figures.style import GRAY, NEGATIVE, SIDE_COLORS
from cf_core.models.inspection import PairEvidence
from cf_core.text import counted
from pages._analysis.receipts import Step


def overlap_sentence(pair: PairEvidence, ratings: Ratings) -> str:
    verb = ratings.words.chose if ratings.implicit else "rated"
    count = counted(len(pair.shared), ratings.words.of(other_side(pair.side)))
    shared = f"{count} {verb} both" if pair.side == "item" else f"Both {verb} the same {count}"
    return f"{shared}. In all, the first has {pair.counts[0]:,} and the second {pair.counts[1]:,}."


def parts(pair: PairEvidence) -> list[Step]:
    assert pair.parts is not None
    same = "Rated by the same people" if pair.side == "item" else "Rated the same items"
    colors = [SIDE_COLORS[pair.side] if part >= 0 else NEGATIVE for part in pair.parts]
    return [
        Step(same, f"{pair.parts[0]:.3f}", 0, pair.parts[0], colors[0]),
        Step(
            "Rated alike, beyond the usual",
            f"{pair.parts[1]:.3f}",
            0,
            abs(pair.parts[1]),
            colors[1],
        ),
        Step(
            "Their average (1 is the highest)",
            f"{pair.similarity:.3f}",
            0,
            abs(pair.similarity),
            GRAY,
            True,
        ),
    ]


def shared_table(pair: PairEvidence, implicit: bool) -> pd.DataFrame:
    first, second = pair_labels(pair)
    table = pair.shared.set_axis(
        [other_side(pair.side).capitalize() + " ", first, second], axis="columns"
    )
    return table.iloc[:, :1] if implicit else table
