"""What was chosen on the screen. Widgets only mirror it, and so does the link."""

from dataclasses import dataclass, field
from typing import Any

from cf_core.data import Ratings, Side
from cf_core.data.splitting import BY_TIME, FOLDS, SEED, is_dated
from cf_core.evaluation.metrics import LIST_LENGTH
from cf_core.models.inspection import OVERVIEW
from cf_core.models.registry import DEFAULT_METHOD, Spec

TEST_FILE = "file"
HEATMAP_ROWS = {
    "most": "The best known",
    "genre": "A genre",
    "near": "One and its neighbors",
    "few": "A chosen few",
}
HEATMAP_SIZES = (15, 25, 50, 100, OVERVIEW)
COLORS = ("similarity", "overlap", "difference", "ratings", "filled")


@dataclass(slots=True)
class Choices:
    data: str
    upload: str | None = None  # Its tag
    side: Side = "item"
    method: str = DEFAULT_METHOD.name
    lesson: str = "classic"  # The method on How it works
    split: str = "auto"
    folds: int = FOLDS
    seed: int = SEED
    all_users: bool = False
    top: int = LIST_LENGTH
    rows: str = "most"
    size: int = OVERVIEW
    color: str = "similarity"
    beside: str | None = None
    on: str = "ratings"  # What "Who wins where" is about
    tested: bool = False  # Whether Predictions shows the test split
    open: list[str] = field(default_factory=list)  # The expanders that are open
    slide: int = 1
    step: int = 0  # How many steps of How it works are revealed; 0 is all.
    example: list[str] = field(default_factory=list)  # Edits to its example: "row,column,rating"
    tabs: dict[str, str] = field(default_factory=dict)  # By page
    # The rest belong to the data set.
    settings: dict[Spec, Spec] = field(default_factory=dict)
    min_per_user: int = 1
    min_per_item: int = 1
    add: list[str] = field(default_factory=list)
    asked: list[str] = field(default_factory=list)  # Slow work that was asked for
    repeats: bool = False
    judge: str | None = None  # In place of the chosen side of the chosen method
    against: str | None = None  # In place of the other side
    user: str | None = None
    item: str | None = None
    genre: str | None = None
    rows_genre: str | None = None  # The heatmap's
    group: str | None = None  # A member of the heatmap's open group
    edits: list[str] = field(default_factory=list)  # As `example`, to a sheet of these ratings
    pair: list[str] = field(default_factory=list)
    few_items: list[str] = field(default_factory=list)
    few_users: list[str] = field(default_factory=list)
    cell: list[str] = field(default_factory=list)

    def test_options(self, ratings: Ratings) -> dict[str, Any]:
        """For an `Experiment`."""
        return {
            "split": "auto" if self.split == TEST_FILE else self.split,
            "folds": self.folds if self.split == "kfold" else None,
            "seed": self.seed,
            "all_users": self.all_users,
            "top": self.top,
            "repeats": self.repeats and self.split in ("auto", *BY_TIME) and is_dated(ratings),
        }


# These quote the data, so an upload's stay out of the link and of the browser's history.
QUOTING = (
    "user",
    "item",
    "genre",
    "rows_genre",
    "group",
    "edits",
    "pair",
    "few_items",
    "few_users",
    "cell",
)
OF_ONE_SET = (
    "settings",
    "min_per_user",
    "min_per_item",
    "add",
    "asked",
    "repeats",
    "judge",
    "against",
    *QUOTING,
)
