"""Ratings and their splits. The types that all other code works with are offered here."""

from cf_core.data.ratings import SIDES, Ratings, Side, other_side
from cf_core.data.sparse import Floats, Ints, Mask, Sparse, Texts, unsigned

__all__ = [
    "SIDES",
    "Floats",
    "Ints",
    "Mask",
    "Ratings",
    "Side",
    "Sparse",
    "Texts",
    "other_side",
    "unsigned",
]
