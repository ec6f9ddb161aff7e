"""One data set with the work done on it so far, and which data sets a visitor can choose."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import streamlit as st

from cf_core.cli import serving
from cf_core.data.genres import genres
from cf_core.data.ratings import Ratings
from cf_core.evaluation.experiment import Experiment
from cf_core.memo import Memo
from cf_core.models.spec import Spec
from cf_core.reading import filtered
from cf_core.reading.datasets import DATA_SETS, load, local_copy
from cf_core.reading.options import Options

T = TypeVar("T")
UPLOAD, SERVED = "upload", "served"

# Built-in and served sets are shared by all visitors. An upload lives in its visitor's session.
_shared = Memo(3)


class Workspace:
    """Each memo is bounded. Fitted models are light: their large arrays belong to the ratings."""

    def __init__(self, ratings: Ratings) -> None:
        self.ratings = ratings
        self.key = uuid4().hex
        self._models, self._views = Memo(8), Memo(64)
        self._experiments, self._filtered = Memo(2), Memo(1)

    def model(self, spec: Spec) -> Any:
        """Fitted on all the ratings."""
        return self._models.get(spec, lambda: spec.build().fit(self.ratings))

    def experiment(self, test: Ratings | None, **how: Any) -> Experiment:
        return self._experiments.get(
            (test, *how.items()), lambda: Experiment(self.ratings, test, **how)
        )

    def view(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A small result, such as a list or a heatmap."""
        return self._views.get(key, compute)

    def genres(self) -> list[str]:
        """The commonest, as many as a picker can offer."""
        return self.view("genres", lambda: genres(self.ratings)[:500])

    def with_at_least(self, per_user: int, per_item: int) -> Workspace:
        if per_user == per_item == 1:
            return self
        read = self.ratings.account.options if self.ratings.account else Options()
        options = replace(
            read,
            min_per_user=max(per_user, read.min_per_user or 1),
            min_per_item=max(per_item, read.min_per_item or 1),
        )
        return self._filtered.get(options, lambda: Workspace(filtered(self.ratings, options)))


def data_sets() -> dict[str, str]:
    """The key and the label of each set that is ready to open; the first is the default."""
    sets = {}
    if serving.served and serving.served.account:
        sets[SERVED] = Path(serving.served.account.name).name
    sets |= {n: s.label for n, s in DATA_SETS.items() if not s.megabytes or local_copy(n)}
    if upload := st.session_state.get(UPLOAD):
        sets[UPLOAD] = f"Your file: {upload.ratings.account.name}"
    return sets


def open_workspace(key: str) -> Workspace:
    if key == UPLOAD:
        return st.session_state[UPLOAD]
    return _shared.get(
        key, lambda: Workspace(serving.served if key == SERVED and serving.served else load(key))
    )
