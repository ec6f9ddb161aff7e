"""What a page works with: the chosen data, side and method, and the models that follow."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from cf_core.data.ratings import Ratings, other_side
from cf_core.data.splitting import FOLDS, SEED
from cf_core.evaluation.experiment import Experiment
from cf_core.models.spec import IMPLICIT_METHODS, MAIN_METHODS, Spec
from cf_core.reading import read_ratings
from cf_core.reading.sources import File
from pages._ui.workspace import Workspace

TEST_FILE = "file"


@dataclass(frozen=True)
class Lab:
    workspace: Workspace
    side: str
    method: str

    @property
    def ratings(self) -> Ratings:
        return self.workspace.ratings

    @property
    def sides(self) -> tuple[str, str]:
        """The chosen side first."""
        return self.side, other_side(self.side)

    @property
    def main_methods(self) -> tuple[str, ...]:
        return IMPLICIT_METHODS if self.ratings.implicit else MAIN_METHODS

    def spec(self, side: str | None = None, method: str | None = None) -> Spec:
        """With the visitor's settings for this data set: what suits one can harm another."""
        bare = Spec(side or self.side, method or self.method)
        return self.own(f"{self.ratings.kind} settings").get(str(bare), bare)

    def keep(self, *specs: Spec) -> None:
        for spec in specs:
            self.own(f"{self.ratings.kind} settings")[str(Spec(spec.side, spec.method))] = spec

    def model(self, side: str | None = None) -> Any:
        return self.workspace.model(self.spec(side))

    def experiment(self) -> Experiment:
        state = st.session_state
        split, kept = state.get("split", "random"), self.own("test file")
        if split == TEST_FILE and "file" in kept:
            # A visitor's test file, and the work on it, must not enter a shared workspace.
            if kept["read for"] != self.workspace.key:
                self.read_test(kept["file"])
            return kept["workspace"].experiment(
                kept["ratings"],
                seed=state.get("seed", SEED),
                all_users=state.get("all_users", False),
            )
        return self.workspace.experiment(
            None,
            split="random" if split == TEST_FILE else split,
            folds=state.get("folds", FOLDS) if split == "kfold" else None,
            seed=state.get("seed", SEED),
            all_users=state.get("all_users", False),
        )

    def read_test(self, file: File) -> None:
        test = read_ratings(file, like=self.ratings)
        kept = {"file": file, "ratings": test, "workspace": Workspace(self.ratings)}
        self.own("test file").update(kept | {"read for": self.workspace.key})

    def own(self, name: str) -> dict[str, Any]:
        """The visitor's state that belongs to this data set alone."""
        return st.session_state.setdefault("own", {}).setdefault((st.session_state.data, name), {})
