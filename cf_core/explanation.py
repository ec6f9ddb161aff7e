"""The receipt for one prediction and one list score: a model's terms, in tables and in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from cf_core.data import Floats, Ints, Ratings, Side
from cf_core.data.ratings import LIKED
from cf_core.text import Pictured, mid_sentence

COLUMNS = [
    "kind",
    "neighbor",
    "label",
    "rating",
    "deviation",
    "similarity",
    "weight",
    "value",
    "side",
]
type Start = Literal[
    "mean", "user bias", "item bias", "user mean", "item mean", "zero", "liking", "recent liking"
]
START_LABELS: dict[Start, str] = {
    "mean": "Average rating",
    "user bias": "This user's lean",
    "item bias": "This item's lean",
    "user mean": "This user's average",
    "item mean": "This item's average",
    "zero": "Start",
    "liking": "How well it is liked in general",
    "recent liking": "How well it is liked lately",
}
RISING = 1.25  # From so many times its usual share, an item is said to be rising.


# What a term says when it raises the prediction, and when it lowers it.
REASON_LABELS = {
    "genre": ("Likes {}", "Is cool on {}"),
    "era": ("Likes titles from around {}", "Is cool on titles from around {}"),
    "sitting": ("Was rating generously in that sitting", "Was rating harshly in that sitting"),
    "day": ("Was rating generously that day", "Was rating harshly that day"),
    "season": ("Months of rating generously", "Months of rating harshly"),
    "fashion": ("A spell in favor with others", "A spell out of favor with others"),
}


class Reason(NamedTuple):
    """A term that is no single neighbor's."""

    kind: Literal["genre", "era", "sitting", "day", "season", "fashion"]
    subject: str = ""

    def label(self, value: float) -> str:
        return REASON_LABELS[self.kind][int(value < 0)].format(self.subject)


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Each adds weight·deviation. For a list score, the deviation is its entry of W."""

    side: Side
    codes: Ints
    ratings: Floats
    deviations: Floats
    weights: Floats
    similarities: Floats | None = None


@dataclass(frozen=True, eq=False)
class Terms:
    """A number as its starting terms, its neighbors' terms on one side or both, and others.

    In a list score with a trend, `rise` is the item's recent share of ratings over its usual one.
    """

    start: dict[Start, float]
    neighbors: tuple[Neighbors, ...]
    centered: bool = True
    reasons: dict[Reason, float] = field(default_factory=dict)
    rise: float = 1.0

    @staticmethod
    def joined(start: dict[Start, float], sides: Sequence[Terms], weights: Floats) -> Terms:
        pairs = list(zip(sides, weights, strict=True))
        return Terms(
            start,
            tuple(replace(n, weights=w * n.weights) for side, w in pairs for n in side.neighbors),
            reasons={r: w * value for side, w in pairs for r, value in side.reasons.items()},
        )

    @property
    def total(self) -> float:
        moved = sum(near.weights @ near.deviations for near in self.neighbors)
        return float(sum(self.start.values()) + moved + sum(self.reasons.values()))


@dataclass(frozen=True, eq=False)
class Explanation(Pictured):
    """`terms["value"]` adds up to `prediction`, and `score_terms["value"]` to the list's `score`.

    A term's `kind` is `start`, `neighbor`, `clip` or, in `combined`, `context`. A neighbor's value
    is weight·deviation, and its `side` says whether it is an item or a user.
    Implicit data has no prediction, so that is NaN and `terms` is empty.
    """

    item: str
    title: str
    side: Side | None
    prediction: float
    terms: pd.DataFrame
    score: float
    score_terms: pd.DataFrame
    sentence: str
    score_sentence: str
    rising: str = ""  # The part of `score_sentence` on a trend, if there is one

    def table(self) -> pd.DataFrame:
        """Both sets of terms, with a first column `part`: `prediction` or `score`."""
        parts = {"prediction": self.terms, "score": self.score_terms}
        return pd.concat(parts, names=["part"]).reset_index("part").reset_index(drop=True)

    def plot(self) -> Any:
        """The steps to the prediction or, for implicit data, to the score, as a Plotly figure."""
        from cf_core.figures import explanation

        return explanation.waterfall(self)

    def __str__(self) -> str:
        terms = self.score_terms if self.terms.empty else self.terms
        table = terms[["label", "rating", "weight", "value"]].to_string(max_rows=20, na_rep="")
        return f"{self.title}: {self.sentence} {self.score_sentence}\n{table}"

    __repr__ = __str__


def explain(
    train: Ratings,
    *,
    item: int,
    rating: Terms | None,
    listing: Terms,
    by_rating: bool,
    clip: bool,
    newcomer: bool,
) -> Explanation:
    side = listing.neighbors[0].side if len(listing.neighbors) == 1 else None
    they = "you" if newcomer else "they"
    prediction, terms, sentence = np.nan, pd.DataFrame(columns=COLUMNS), ""
    if rating:
        prediction = float(np.clip(rating.total, *train.scale)) if clip else rating.total
        terms = _table(train, rating, prediction)
        sentence = _rating_sentence(terms, rating.centered, they, train.scale)
    score_terms = _table(train, listing, listing.total)
    why_listed = "This method lists items by their predicted rating."
    if not by_rating:
        why_listed = _score_sentence(score_terms, they, train)
    rising = ""
    if listing.rise >= RISING and listing.total > 0:
        rising = f"It is rising: lately it gets {listing.rise:.1f} times its usual share."
    return Explanation(
        item=train.item_ids[item],
        title=train.labels("item")[item],
        side=side,
        prediction=prediction,
        terms=terms,
        score=listing.total,
        score_terms=score_terms,
        sentence=sentence,
        score_sentence=f"{why_listed} {rising}".strip(),
        rising=rising,
    )


def _table(train: Ratings, terms: Terms, total: float) -> pd.DataFrame:
    """Starting terms, the others from the largest effect down, then any step to `total`."""
    rows = [("start", START_LABELS[name], value) for name, value in terms.start.items()]
    rows += [("context", reason.label(value), value) for reason, value in terms.reasons.items()]
    if total != terms.total:
        rows.append(("clip", "Clipped to the scale", total - terms.total))
    parts = [pd.DataFrame(rows, columns=["kind", "label", "value"])]
    for near in (near for near in terms.neighbors if len(near.codes)):
        columns = {
            "kind": "neighbor",
            "neighbor": train.ids(near.side)[near.codes],
            "label": train.labels(near.side)[near.codes],
            "rating": near.ratings,
            "deviation": near.deviations,
            "similarity": np.nan if near.similarities is None else near.similarities,
            "weight": near.weights,
            "value": near.weights * near.deviations,
            "side": near.side,
        }
        parts.append(pd.DataFrame(columns))
    table = pd.concat(parts, ignore_index=True).reindex(columns=COLUMNS)
    kinds = table["kind"].to_numpy()
    sizes = np.abs(table["value"].to_numpy())
    places = np.select([kinds == "start", kinds == "clip"], [-np.inf, np.inf], -sizes)
    return table.iloc[np.argsort(places, kind="stable")].reset_index(drop=True)


def _rating_sentence(
    terms: pd.DataFrame, centered: bool, they: str, scale: tuple[float, float]
) -> str:
    """Names the neighbor that pushed hardest in the direction that the estimate moved."""
    neighbors, context = (terms[terms["kind"] == kind] for kind in ("neighbor", "context"))
    start = terms.loc[terms["kind"] == "start", "value"].sum()
    total, moved = terms["value"].sum(), neighbors["value"].sum()
    if neighbors.empty:
        return f"Predicted {total:.2f}, the starting estimate: no neighbor had anything to add."
    lead = neighbors.loc[(neighbors["value"] * np.sign(moved)).idxmax()]
    by_item = lead["side"] == "item"
    who, what = (they, lead["label"]) if by_item else (lead["label"], "it")
    if not centered:
        return f"Predicted {total:.2f}, most of all because {who} gave {what} a {lead['rating']:g}."
    also = "".join(
        f" Also: {mid_sentence(term.label)} ({term.value:+.2f})."
        for term in context[context["value"].abs() >= 0.02].head(1).itertuples()
    )
    if abs(moved) < 0.005:
        return f"Predicted {total:.2f}: the neighbors leave the starting estimate as it is.{also}"
    usual = f"{start:.2f}"
    if not scale[0] <= start <= scale[1]:
        usual = f"the {'top' if start > scale[1] else 'bottom'} of the scale"
    unlike = ", an opposite in taste," if lead["weight"] < 0 else ""
    who, what = (who, what + unlike) if by_item else (who + unlike, what)
    return (
        f"Predicted {total:.2f}. Usual ratings alone suggest {usual}; the neighbors "
        f"{'raise' if moved > 0 else 'lower'} that, most of all because {who} gave {what} a "
        f"{lead['rating']:g}, {'above' if lead['deviation'] > 0 else 'below'} what was expected."
        + also
    )


def _score_sentence(terms: pd.DataFrame, they: str, train: Ratings) -> str:
    near = terms[terms["kind"] == "neighbor"]
    liked = near["deviation"] > 0
    backers = near[liked & (near["value"] > 0)]
    against = near[near["value"] < 0]
    general = terms[terms["kind"] == "start"].iloc[0]
    if 0 < near["value"].sum() < general["value"]:
        return f"Its list score comes most of all from {mid_sentence(general['label'])}."
    if near["value"].sum() > 0 and len(backers):
        side = backers["side"].iloc[0]
        most = backers[backers["side"] == side].head(2)
        named = " and ".join(most["label"])
        verb = (
            train.words.chose if min(train.places(most["rating"].to_numpy())) >= LIKED else "rated"
        )
        who = f"which {they} {verb}" if side == "item" else f"who {verb} it"
        return f"Its list score comes most of all from {named}, {who}."
    if len(against) and not train.implicit:
        lead = against.iloc[0]
        if lead["deviation"] < 0:
            who = f"which {they} rated low" if lead["side"] == "item" else "who rated it low"
            return f"It is pushed down, most of all by {lead['label']}, {who}."
        if lead["side"] == "user":
            return f"It is pushed down, most of all by {lead['label']}, an opposite in taste."
    return f"Nothing personal speaks for it: its place rests on {mid_sentence(general['label'])}."
