"""What a page works with: the chosen data, side and method, and the models that follow."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from cf_core.evaluation.experiment import Experiment
from cf_core.models.spec import IMPLICIT_METHODS, MAIN_METHODS, Spec
from cf_core.ratings import Ratings, other_side
from cf_core.splitting import SEED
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
        """With the visitor's settings. Those for ratings and for implicit data are kept apart."""
        bare = Spec(side or self.side, method or self.method)
        return st.session_state.setdefault("specs", {}).get((self.ratings.kind, bare), bare)

    def keep(self, *specs: Spec) -> None:
        for spec in specs:
            key = self.ratings.kind, Spec(spec.side, spec.method)
            st.session_state.setdefault("specs", {})[key] = spec

    def model(self, side: str | None = None) -> Any:
        return self.workspace.model(self.spec(side))

    def experiment(self) -> Experiment:
        state = st.session_state
        split, test = state.get("split", "random"), self.own("test file").get("ratings")
        return self.workspace.experiment(
            test if split == TEST_FILE else None,
            split="random" if split == TEST_FILE else split,
            folds=state.get("folds", 5) if split == "kfold" else None,
            seed=state.get("seed", SEED),
            all_users=state.get("all_users", False),
        )

    def own(self, name: str) -> dict[str, Any]:
        """The visitor's state that belongs to this data set alone."""
        return st.session_state.setdefault("own", {}).setdefault((st.session_state.data, name), {})
