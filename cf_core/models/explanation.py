"""The receipt for one prediction and one list score."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

COLUMNS = ["kind", "neighbor", "label", "rating", "deviation", "similarity", "weight", "value"]


@dataclass(frozen=True, eq=False)
class Explanation:
    """`terms["value"]` adds up to `prediction`, and `score_terms["value"]` to the list's `score`.

    A term's `kind` is `start`, `neighbor` or `clip`. A neighbor's value is weight·deviation.
    Implicit data has no prediction, so that is NaN and `terms` is empty.
    """

    item: str
    title: str
    side: str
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


def ledger(
    start: dict[str, float], neighbors: pd.DataFrame | None, clip: dict[str, float]
) -> pd.DataFrame:
    """Starting terms, neighbors from the largest effect down, then any clipping."""

    def plain(kind: str, values: dict[str, float]) -> pd.DataFrame:
        return pd.DataFrame({"kind": kind, "label": list(values), "value": list(values.values())})

    parts = [plain("start", start)]
    if neighbors is not None:
        largest_first = np.argsort(-neighbors["value"].abs().to_numpy(), kind="stable")
        parts.append(neighbors.iloc[largest_first].assign(kind="neighbor"))
    parts.append(plain("clip", clip))
    filled = [part for part in parts if len(part)] or parts[:1]
    return pd.concat(filled, ignore_index=True).reindex(columns=COLUMNS)


def rating_sentence(terms: pd.DataFrame, side: str, center: str, they: str) -> str:
    """Names the neighbor that pushed hardest in the direction that the estimate moved."""
    if terms.empty:
        return ""
    neighbors = terms[terms["kind"] == "neighbor"]
    start = terms.loc[terms["kind"] == "start", "value"].sum()
    total, moved = terms["value"].sum(), neighbors["value"].sum()
    if neighbors.empty:
        return f"Predicted {total:.2f}, the starting estimate: no neighbor had anything to add."
    lead = neighbors.loc[(neighbors["value"] * np.sign(moved)).idxmax()]
    who, what = (they, lead["label"]) if side == "item" else (lead["label"], "it")
    if center == "none":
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


def score_sentence(terms: pd.DataFrame, side: str, they: str, implicit: bool) -> str:
    backers = terms[(terms["kind"] == "neighbor") & (terms["value"] > 0)]
    if backers.empty or terms["value"].sum() <= 0:
        return "No neighbor speaks for it, so it is listed only when popular items fill a gap."
    named = " and ".join(backers["label"].head(2))
    verb = "chose" if implicit else "rated"
    if side == "item":
        return f"Its list score comes most of all from {named}, which {they} {verb}."
    return f"Its list score comes most of all from {named}, who {verb} it too."


def condensed(terms: pd.DataFrame, named: int) -> pd.DataFrame:
    """The same sum, with all but the `named` largest neighbors folded into one term."""
    rest = terms[terms["kind"] == "neighbor"].index[named:]
    if len(rest) < 2:
        return terms
    terms = terms.copy()
    terms.loc[rest[0], ["label", "rating"]] = f"{len(rest):,} more neighbors", np.nan
    terms.loc[rest[0], "value"] = terms.loc[rest, "value"].sum()
    return terms.drop(rest[1:])
