"""Everything that the dashboard keeps for one browser."""

from copy import copy
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Any

import pandas as pd
import streamlit as st

from cf_core.data.ratings import Ratings
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.models.spec import Spec
from cf_core.reading.sources import File
from pages._ui.choices import OF_ONE_SET, Choices
from pages._ui.workspace import UPLOAD, Workspace, open_shared, shared_sets


@dataclass(eq=False)
class Draft:
    """A file with its options, any `question` and its `answer`, and what came of reading it."""

    file: File
    items: File | None = None
    options: dict[str, Any] = field(default_factory=dict)
    question: AmbiguousInputError | None = None
    answer: str | None = None
    reading: Ratings | None = None
    problem: InputError | None = None

    @property
    def stated(self) -> dict[str, Any]:
        return self.options | (
            self.question.answers[self.answer] if self.question and self.answer else {}
        )


@dataclass(frozen=True)
class Upload:
    """A link holds the `tag`, so that it is never taken for a link to another upload."""

    draft: Draft
    workspace: Workspace
    tag: str = field(default_factory=lambda: token_hex(3))


@dataclass(slots=True)
class Trying:
    """On Try it: the ratings, those `before` the last change, and the items on offer."""

    ratings: dict[str, float] = field(default_factory=dict)
    before: dict[str, float] = field(default_factory=dict)
    offered: list[str] = field(default_factory=list)
    skipped: set[str] = field(default_factory=set)
    explained: str | None = None


@dataclass(slots=True)
class Private:
    """What a visitor brought to one data set. None of it enters a link or a shared workspace."""

    trying: Trying = field(default_factory=Trying)
    test_file: File | None = None
    models: dict[str, Spec] = field(default_factory=dict)
    problem: str = ""
    sheets: dict[str, pd.DataFrame] = field(default_factory=dict)  # On How it works
    workspace: Workspace | None = None


@dataclass(slots=True)
class Visit:
    """A browser's tabs share this. Each tab has `choices` of its own."""

    earlier: dict[str, Choices] = field(default_factory=dict)
    private: dict[str, Private] = field(default_factory=dict)
    upload: Upload | None = None
    draft: Draft | None = None
    download: str | None = None
    has_dropped: bool = False

    @property
    def choices(self) -> Choices:
        if "choices" not in st.session_state:
            st.session_state.choices = Choices(next(iter(shared_sets())))
        current: Choices = st.session_state.choices
        return current

    def choose_all(self, choices: Choices) -> None:
        st.session_state.choices = self.earlier[choices.data] = choices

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
        if afresh:
            self.earlier.pop(data, None)
            self.private.pop(data, None)
            self.has_dropped = True
        kept = self.earlier.get(data) or Choices(data)
        own = {name: copy(getattr(kept, name)) for name in OF_ONE_SET}
        self.choose_all(replace(self.choices, data=data, **own))

    def remove_upload(self) -> None:
        self.choose_data(next(iter(shared_sets())))
        self.upload = self.draft = None
        self.earlier.pop(UPLOAD, None)
        self.private.pop(UPLOAD, None)
        self.has_dropped = True
