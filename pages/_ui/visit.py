"""Everything that the dashboard keeps for one visitor."""

from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from cf_core.data.ratings import Ratings, Side
from cf_core.data.splitting import FOLDS, SEED
from cf_core.errors import InputError
from cf_core.evaluation.metrics import LIST_LENGTH
from cf_core.models.methods import DEFAULT_METHOD
from cf_core.models.spec import Spec
from cf_core.reading.sources import File
from pages._ui.workspace import UPLOAD, Workspace, open_shared, shared_sets


@dataclass(slots=True)
class Choices:
    """What was chosen on the screen. Widgets only mirror it, and so does the link."""

    data: str
    side: Side = "item"
    method: str = DEFAULT_METHOD.name
    split: str = "random"
    folds: int = FOLDS
    seed: int = SEED
    all_users: bool = False
    top: int = LIST_LENGTH
    settings_open: bool = False
    heatmap_rows: str = "Most rated"
    heatmap_size: int = 25
    color: str = "Similarity"
    beside: Side | None = None
    # The rest belong to the data set.
    settings: dict[Spec, Spec] = field(default_factory=dict)
    min_per_user: int = 1
    min_per_item: int = 1
    user: str | None = None
    item: str | None = None
    genre: str | None = None
    lineup: list[str] = field(default_factory=list)
    judge: str | None = None
    against: str | None = None
    pair: tuple[str, str] | None = None
    few: dict[Side, list[str]] = field(default_factory=dict)


OF_ONE_SET = (
    *("settings", "min_per_user", "min_per_item", "user", "item", "genre"),
    *("lineup", "judge", "against", "pair", "few"),
)


@dataclass(eq=False)
class Draft:
    """A file with its options, and what came of reading it. With `review`, it is shown first."""

    file: File
    items: File | None = None
    options: dict[str, Any] = field(default_factory=dict)
    review: bool = False
    reading: Ratings | None = None
    problem: InputError | None = None


@dataclass(frozen=True)
class Upload:
    draft: Draft
    workspace: Workspace


@dataclass(slots=True)
class Private:
    """What a visitor brought to one data set. None of it enters a link or a shared workspace."""

    ratings: dict[str, float] = field(default_factory=dict)
    added: list[str] = field(default_factory=list)
    test_file: File | None = None
    test_problem: str = ""
    workspace: Workspace | None = None


@dataclass(slots=True)
class Visit:
    choices: Choices
    earlier: dict[str, Choices] = field(default_factory=dict)
    private: dict[str, Private] = field(default_factory=dict)
    link: dict[str, str] | None = None
    link_problems: list[str] = field(default_factory=list)
    upload: Upload | None = None
    draft: Draft | None = None

    def data_sets(self) -> dict[str, str]:
        """The key and the label of each set that is ready to open."""
        own = {UPLOAD: f"Your file: {self.upload.draft.file.name}"} if self.upload else {}
        return shared_sets() | own

    def workspace(self) -> Workspace:
        if self.choices.data == UPLOAD and self.upload:
            return self.upload.workspace
        return open_shared(self.choices.data)

    def choose_data(self, data: str, afresh: bool = False) -> None:
        """What suits one data set can harm another, so each keeps its own choices."""
        self.earlier[self.choices.data] = self.choices
        if afresh:
            self.earlier.pop(data, None)
            self.private.pop(data, None)
        kept = self.earlier.get(data) or Choices(data)
        own = {name: getattr(kept, name) for name in OF_ONE_SET}
        self.choices = replace(self.choices, data=data, **own)

    def remove_upload(self) -> None:
        self.choose_data(next(iter(shared_sets())))
        self.upload = self.draft = None
        self.earlier.pop(UPLOAD, None)
        self.private.pop(UPLOAD, None)


def visit() -> Visit:
    if "visit" not in st.session_state:
        st.session_state.visit = Visit(Choices(next(iter(shared_sets()))))
    current: Visit = st.session_state.visit
    return current
