"""One browser's session: what its visitor brought, and for each tab the choices and their data.

State is of three kinds: a `Session` for each browser, `Choices` for each tab, and a `DataSet`
with its cached work, which is shared unless it was uploaded.
"""

import re
from copy import copy
from dataclasses import dataclass, field, replace
from secrets import token_hex
from threading import Lock
from time import monotonic
from typing import Any

import pandas as pd
import streamlit as st

from cf_core.cli import serving
from cf_core.data import Ratings, Side, other_side
from cf_core.data.catalog import Rules
from cf_core.models.base import Model
from cf_core.models.registry import DEFAULT_METHOD, METHODS, Spec
from cf_core.reading import read_ratings
from cf_core.reading.sources import File, name_of
from pages._ui.choices import OF_ONE_SET, TEST_FILE, Choices
from pages._ui.dataset import (
    SERVED,
    UPLOAD,
    DataSet,
    Draft,
    Trial,
    default_set,
    open_shared,
    shared_sets,
)

COOKIE = "cf_lab_browser"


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
    """What a visitor brought to one data set. None of it enters a link or a shared cache."""

    trying: Trying = field(default_factory=Trying)
    rules: Rules = field(default_factory=Rules)  # Its genre and repeats are among the choices.
    test_file: File | None = None
    models: dict[str, Spec] = field(default_factory=dict)
    problem: str = ""
    sheets: dict[str, pd.DataFrame] = field(default_factory=dict)  # On How it works
    data: DataSet | None = None
    last_choices: Choices | None = None  # A reload needs those that stay out of the link.


@dataclass(slots=True, eq=False)
class Session:
    """The fields outlive a reload. `tabs` has when each was last seen connected."""

    upload: DataSet | None = None
    draft: Draft | None = None
    brought: dict[str, Private] = field(default_factory=dict)
    download: str | None = None
    tabs: dict[str, float] = field(default_factory=dict)
    seen: float = field(default_factory=monotonic)
    has_dropped: bool = False

    @property
    def choices(self) -> Choices:
        if "choices" not in st.session_state:  # Finding the default looks at the disk.
            st.session_state.choices = Choices(default_set())
        choices: Choices = st.session_state.choices
        return choices

    @property
    def data(self) -> DataSet:
        """Fixed for a whole run of the page, whatever another tab does meanwhile."""
        data: DataSet = st.session_state.opened["data"]
        return data

    @data.setter
    def data(self, data: DataSet) -> None:
        # In a box, as Streamlit keeps a key's last value too, which may be a removed upload.
        st.session_state.setdefault("opened", {})["data"] = data

    @property
    def private(self) -> Private:
        project = serving.served if self.choices.data == SERVED else None
        start = Private(rules=project.rules if project else Rules())
        return self.brought.setdefault(self.choices.data, start)

    @property
    def rules(self) -> Rules:
        return self.private.rules._replace(genre=self.choices.genre, repeats=self.choices.repeats)

    def exclude(self, *items: str) -> None:
        rules = self.private.rules
        self.private.rules = rules.given(exclude=dict.fromkeys([*rules.exclude, *items]))

    @property
    def ratings(self) -> Ratings:
        return self.data.ratings

    def data_sets(self) -> dict[str, str]:
        """The key and the label of each set that is ready to open."""
        source = self.upload and self.upload.source
        name = source and name_of([source.file, *source.more])
        return shared_sets() | ({UPLOAD: f"Your file: {name}"} if name else {})

    def whole_data(self) -> DataSet:
        """Before any minimum numbers of ratings."""
        if self.choices.data != UPLOAD:
            return open_shared(self.choices.data)
        return self.upload or self.data

    def choose_data(self, data: str) -> None:
        """What suits one data set can harm another, so a tab keeps its choices for each."""
        now, earlier = self.choices, st.session_state.setdefault("earlier choices", {})
        tag = self.upload.tag if data == UPLOAD and self.upload else None
        earlier[now.data, now.upload] = now
        kept = earlier.get((data, tag)) or Choices(data)
        own = {name: copy(getattr(kept, name)) for name in OF_ONE_SET}
        st.session_state.choices = replace(now, data=data, upload=tag, **own)
        st.session_state.pop("lost", None)

    def set_upload(self, upload: DataSet | None) -> None:
        if not (upload and self.upload and upload.tag == self.upload.tag):
            self.brought.pop(UPLOAD, None)
        self.upload, self.draft, self.has_dropped = upload, None, True
        self.choose_data(UPLOAD if upload else default_set())

    @property
    def side(self) -> Side:
        return self.choices.side

    @property
    def sides(self) -> tuple[Side, Side]:
        """The chosen side first."""
        return self.side, other_side(self.side)

    @property
    def methods(self) -> list[str]:
        """Those that suit the data."""
        roles = ("main",) if self.ratings.implicit else ("main", "classic", "published")
        return [name for name, method in METHODS.items() if method.role in roles]

    @property
    def method_field(self) -> str:
        """How it works has a method of its own, so that a lesson changes no other page."""
        return "lesson" if st.session_state.get("page") == "how_it_works" else "method"

    @property
    def method(self) -> str:
        """Where the chosen one does not suit the data, the nearest that does."""
        name: str = getattr(self.choices, self.method_field)
        return name if name in self.methods else "knn"

    @method.setter
    def method(self, name: str) -> None:
        setattr(self.choices, self.method_field, name)

    @property
    def longest_label(self) -> int:
        """How many letters fit beside a chart. The browser says if its window is narrow."""
        return 20 if st.session_state.get("frame", {}).get("narrow") else 44

    @property
    def specs(self) -> list[Spec]:
        """The chosen method with the visitor's settings: on each side, or once if it has none."""
        method = METHODS[self.method]
        bare = (
            [Spec(method, side) for side in self.sides] if method.template.side else [Spec(method)]
        )
        return [self._as_set(spec) for spec in bare]

    @property
    def both_sides(self) -> tuple[Spec, Spec]:
        return self.spec(self.sides[0]), self.spec(self.sides[1])

    @property
    def pair(self) -> tuple[Spec, Spec]:
        """The two models that are compared."""
        choices = self.choices
        first = self.named(choices.judge) if choices.judge else self.specs[0]
        second = self.named(choices.against) if choices.against else first
        return first, self.usual_rival(first) if second == first else second

    def usual_rival(self, first: Spec) -> Spec:
        return self.spec(other_side(first.side) if first.side else self.side)

    def named(self, name: str) -> Spec:
        """A model that was brought, or one of ours with the visitor's settings."""
        return self.private.models.get(name) or self._as_set(Spec.of(name))

    def spec(self, side: Side | None = None, method: str | None = None) -> Spec:
        """For one side. A method with no side gives way to the one that it is built on."""
        chosen = METHODS[method or self.method]
        bare = Spec(chosen if chosen.template.side else DEFAULT_METHOD, side or self.side)
        return self._as_set(bare)

    def keep(self, *specs: Spec) -> None:
        self.choices.settings |= {Spec(spec.method, spec.side): spec for spec in specs}

    def change(self, name: str, value: object) -> None:
        """Sets one setting on both sides."""
        for spec in self.specs:
            rest = replace(spec, settings=tuple(pair for pair in spec.settings if pair[0] != name))
            is_default = value == self.model(rest).settings_.get(name)
            self.keep(rest if is_default else rest.with_settings(**{name: value}))

    def chosen(self, side: Side, default: str) -> str:
        """The chosen item or user, if the data has it."""
        name = self.choices.item if side == "item" else self.choices.user
        return name if name is not None and name in self.ratings.ids(side) else default

    def choose(self, side: Side, name: str | None) -> None:
        setattr(self.choices, side, name)

    def tapped(self) -> dict[str, Any]:
        """What was just tapped in a chart or a list, once: a `user`, an `item` or a `cell`."""
        tap = st.session_state.pop("tapped", None)
        return tap if isinstance(tap, dict) else {}

    def label(self, side: Side, name: str) -> str:
        return str(self.ratings.labels(side)[self.ratings.code(side, name)])

    def model(self, spec: Spec | None = None) -> Model:
        return self.data.model(spec or self.specs[0])

    def trial(self) -> Trial:
        how, file = self.choices.test_options(self.ratings), self.private.test_file
        if self.choices.split == TEST_FILE and file:
            return self.private_data().trial(self.test_ratings(file), **how)
        return (self.private_data() if self.private.models else self.data).trial(None, **how)

    def test_ratings(self, file: File) -> Ratings:
        return self.private_data().view(_read_like, file, self.ratings)

    def private_data(self) -> DataSet:
        """For work on what the visitor brought, which must not stay in a shared cache."""
        private = self.private
        if private.data is None or private.data.ratings is not self.ratings:
            private.data = DataSet(self.ratings)
        return private.data

    def _as_set(self, bare: Spec) -> Spec:
        return self.choices.settings.get(bare, bare)


sessions: dict[str, Session] = {}
lock = Lock()


def session_of(browser: str) -> Session:
    with lock:
        session = sessions.setdefault(browser, Session())
        session.seen = monotonic()
        return session


def current() -> Session:
    """A browser that refuses cookies gets a session for each tab."""
    if "browser" not in st.session_state:
        sent = str(st.context.cookies.get(COOKIE))
        st.session_state.browser = sent if re.fullmatch("[0-9a-f]{48}", sent) else token_hex(24)
    return session_of(st.session_state.browser)


def _read_like(file: File, ratings: Ratings) -> Ratings:
    return read_ratings(file, like=ratings)
