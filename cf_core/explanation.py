"""The receipt for one prediction and one list score: a model's terms, in tables and in words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from cf_core.data.arrays import Floats, Ints
from cf_core.data.ratings import Ratings, Side

COLUMNS = ["kind", "neighbor", "label", "rating", "deviation", "similarity", "weight", "value"]
Start = Literal["mean", "user bias", "item bias", "user mean", "item mean", "zero", "liking"]
START_LABELS: dict[Start, str] = {
    "mean": "Average rating",
    "user bias": "This user's lean",
    "item bias": "This item's lean",
    "user mean": "This user's average",
    "item mean": "This item's average",
    "zero": "Start",
    "liking": "How well it is liked in general",
}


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
    """A number as its starting terms plus its neighbors' terms."""

    start: dict[Start, float]
    neighbors: Neighbors
    centered: bool = True

    @property
    def total(self) -> float:
        return float(sum(self.start.values()) + self.neighbors.weights @ self.neighbors.deviations)


@dataclass(frozen=True, eq=False)
class Explanation:
    """`terms["value"]` adds up to `prediction`, and `score_terms["value"]` to the list's `score`.

    A term's `kind` is `start`, `neighbor` or `clip`. A neighbor's value is weight·deviation.
    Implicit data has no prediction, so that is NaN and `terms` is empty.
    """

    item: str
    title: str
    side: Side
    prediction: float
    terms: pd.DataFrame
    score: float
    score_terms: pd.DataFrame
    sentence: str
    score_sentence: str

    def table(self) -> pd.DataFrame:
        """Both sets of terms, with a first column `part`: `prediction` or `score`."""
        parts = {"prediction": self.terms, "score": self.score_terms}
        return pd.concat(parts, names=["part"]).reset_index("part").reset_index(drop=True)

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
    side, they = listing.neighbors.side, "you" if newcomer else "they"
    prediction, terms, sentence = np.nan, pd.DataFrame(columns=COLUMNS), ""
    if rating:
        prediction = float(np.clip(rating.total, *train.scale)) if clip else rating.total
        terms = _table(train, rating, prediction)
        sentence = _rating_sentence(terms, side, rating.centered, they)
    score_terms = _table(train, listing, listing.total)
    why_listed = "This method lists items by their predicted rating."
    if not by_rating:
        why_listed = _score_sentence(score_terms, side, they, train.implicit)
    return Explanation(
        item=train.item_ids[item],
        title=train.labels("item")[item],
        side=side,
        prediction=prediction,
        terms=terms,
        score=listing.total,
        score_terms=score_terms,
        sentence=sentence,
        score_sentence=why_listed,
    )


def _table(train: Ratings, terms: Terms, total: float) -> pd.DataFrame:
    """Starting terms, neighbors from the largest effect down, then any step to `total`."""
    near, labels = terms.neighbors, [START_LABELS[name] for name in terms.start]
    start = pd.DataFrame({"kind": "start", "label": labels, "value": list(terms.start.values())})
    values = near.weights * near.deviations
    columns = {
        "kind": "neighbor",
        "neighbor": train.ids(near.side)[near.codes],
        "label": train.labels(near.side)[near.codes],
        "rating": near.ratings,
        "deviation": near.deviations,
        "similarity": np.nan if near.similarities is None else near.similarities,
        "weight": near.weights,
        "value": values,
    }
    parts = [start, pd.DataFrame(columns).iloc[np.argsort(-np.abs(values), kind="stable")]]
    if total != terms.total:
        step = {"kind": "clip", "label": "Clipped to the scale", "value": total - terms.total}
        parts.append(pd.DataFrame([step]))
    filled = [part for part in parts if len(part)] or [start]
    return pd.concat(filled, ignore_index=True).reindex(columns=COLUMNS)


def _rating_sentence(terms: pd.DataFrame, side: Side, centered: bool, they: str) -> str:
    """Names the neighbor that pushed hardest in the direction that the estimate moved."""
    neighbors = terms[terms["kind"] == "neighbor"]
    start = terms.loc[terms["kind"] == "start", "value"].sum()
    total, moved = terms["value"].sum(), neighbors["value"].sum()
    if neighbors.empty:
        return f"Predicted {total:.2f}, the starting estimate: no neighbor had anything to add."
    lead = neighbors.loc[(neighbors["value"] * np.sign(moved)).idxmax()]
    who, what = (they, lead["label"]) if side == "item" else (lead["label"], "it")
    if not centered:
        return f"Predicted {total:.2f}, most of all because {who} gave {what} a {lead['rating']:g}."
    if abs(moved) < 0.005:
        return f"Predicted {total:.2f}: the neighbors leave the starting estimate as it is."
    unlike = ", an opposite in taste," if lead["weight"] < 0 else ""
    who, what = (who, what + unlike) if side == "item" else (who + unlike, what)
    return (
        f"Predicted {total:.2f}. Usual ratings alone suggest {start:.2f}; the neighbors "
        f"{'raise' if moved > 0 else 'lower'} that, most of all because {who} gave {what} a "
        f"{lead['rating']:g}, {'above' if lead['deviation'] > 0 else 'below'} what was expected."
    )


def _score_sentence(terms: pd.DataFrame, side: Side, they: str, implicit: bool) -> str:
    near = terms[terms["kind"] == "neighbor"]
    liked = near["deviation"] > 0
    backers, against = near[liked & (near["value"] > 0)], near[near["value"] < 0]
    if near["value"].sum() > 0 and len(backers):
        named, verb = " and ".join(backers["label"].head(2)), "chose" if implicit else "liked"
        who = f"which {they} {verb}" if side == "item" else f"who {verb} it"
        return f"Its list score comes most of all from {named}, {who}."
    if len(against) and not implicit:
        lead = against.iloc[0]
        if lead["deviation"] < 0:
            who = f"which {they} rated low" if side == "item" else "who rated it low"
            return f"It is pushed down, most of all by {lead['label']}, {who}."
        if side == "user":
            return f"It is pushed down, most of all by {lead['label']}, an opposite who liked it."
    return "No neighbor speaks for it, so its place rests on how well it is liked in general."
