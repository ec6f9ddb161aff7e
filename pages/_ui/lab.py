"""What a page works with: the chosen data, side and method, and the models that follow."""

from dataclasses import dataclass, replace

from cf_core.data.ratings import Ratings, Side, other_side
from cf_core.models.base import Model
from cf_core.models.methods import METHODS, SIDED_METHODS
from cf_core.models.spec import Spec
from cf_core.reading import read_ratings
from cf_core.reading.sources import File
from cf_core.reporting.comparison import Experiment
from pages._ui.visit import Choices, Private, Visit
from pages._ui.workspace import Workspace

TEST_FILE = "file"


@dataclass(frozen=True)
class Lab:
    visit: Visit
    workspace: Workspace

    @property
    def choices(self) -> Choices:
        return self.visit.choices

    @property
    def private(self) -> Private:
        return self.visit.private.setdefault(self.choices.data, Private())

    @property
    def ratings(self) -> Ratings:
        return self.workspace.ratings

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
        return [
            name
            for name, method in SIDED_METHODS.items()
            if method.role == "main" or not self.ratings.implicit
        ]

    @property
    def main_methods(self) -> list[str]:
        return self.methods[:3]

    def spec(self, side: Side | None = None, method: str | None = None) -> Spec:
        """With the visitor's settings."""
        bare = Spec(METHODS[method or self.choices.method], side or self.side)
        return self.choices.settings.get(bare, bare)

    def keep(self, *specs: Spec) -> None:
        self.choices.settings |= {Spec(spec.method, spec.side): spec for spec in specs}

    def change(self, name: str, value: object) -> None:
        """Sets one setting on both sides."""
        for spec in map(self.spec, self.sides):
            rest = replace(spec, settings=tuple(pair for pair in spec.settings if pair[0] != name))
            is_default = value == self.workspace.model(rest).settings_.get(name)
            self.keep(rest if is_default else rest.with_settings(**{name: value}))

    def chosen(self, side: Side, default: str) -> str:
        """The chosen item or user, if the data has it."""
        name = self.choices.item if side == "item" else self.choices.user
        return name if name is not None and name in self.ratings.ids(side) else default

    def choose(self, side: Side, name: str | None) -> None:
        if side == "item":
            self.choices.item = name
        else:
            self.choices.user = name

    def model(self, side: Side | None = None) -> Model:
        return self.workspace.model(self.spec(side))

    def experiment(self) -> Experiment:
        choices, file = self.choices, self.private.test_file
        if choices.split == TEST_FILE and file:
            return self.private_workspace().experiment(
                self.test_ratings(file),
                seed=choices.seed,
                all_users=choices.all_users,
                top=choices.top,
            )
        return self.workspace.experiment(
            None,
            split="random" if choices.split == TEST_FILE else choices.split,
            folds=choices.folds if choices.split == "kfold" else None,
            seed=choices.seed,
            all_users=choices.all_users,
            top=choices.top,
        )

    def test_ratings(self, file: File) -> Ratings:
        return self.private_workspace().view(_read_like, file, self.ratings)

    def private_workspace(self) -> Workspace:
        """For work on what the visitor brought, which must not stay in a shared cache."""
        private = self.private
        if private.workspace is None or private.workspace.ratings is not self.ratings:
            private.workspace = Workspace(self.ratings)
        return private.workspace


def _read_like(file: File, ratings: Ratings) -> Ratings:
    return read_ratings(file, like=ratings)
