"""What a page works with: the chosen data, side and method, and the models that follow."""

from dataclasses import dataclass, replace

from cf_core.data.ratings import Ratings, Side, other_side
from cf_core.models.base import Model
from cf_core.models.methods import DEFAULT_METHOD, METHODS
from cf_core.models.spec import Spec
from cf_core.reading import read_ratings
from cf_core.reading.sources import File
from pages._ui.choices import TEST_FILE, Choices
from pages._ui.visit import Private, Visit
from pages._ui.workspace import Trial, Workspace


@dataclass(frozen=True)
class Lab:
    visit: Visit
    workspace: Workspace
    page: str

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
        roles = ("main",) if self.ratings.implicit else ("main", "classic", "published")
        return [name for name, method in METHODS.items() if method.role in roles]

    @property
    def specs(self) -> list[Spec]:
        """The chosen method with the visitor's settings: on each side, or once if it has none."""
        method = METHODS[self.choices.method]
        bare = (
            [Spec(method, side) for side in self.sides] if method.template.side else [Spec(method)]
        )
        return [self._as_set(spec) for spec in bare]

    @property
    def pair(self) -> tuple[Spec, Spec]:
        return self.spec(self.sides[0]), self.spec(self.sides[1])

    @property
    def combined(self) -> Spec:
        return self._as_set(Spec.of("combined"))

    def spec(self, side: Side | None = None, method: str | None = None) -> Spec:
        """For one side. A method with no side gives way to the one that it is built on."""
        chosen = METHODS[method or self.choices.method]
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

    def label(self, side: Side, name: str) -> str:
        return str(self.ratings.labels(side)[self.ratings.code(side, name)])

    def model(self, spec: Spec | None = None) -> Model:
        return self.workspace.model(spec or self.specs[0])

    def trial(self) -> Trial:
        choices, file = self.choices, self.private.test_file
        how = {"seed": choices.seed, "all_users": choices.all_users, "top": choices.top}
        if choices.split == TEST_FILE and file:
            return self.private_workspace().trial(self.test_ratings(file), **how)
        workspace = self.private_workspace() if self.private.models else self.workspace
        return workspace.trial(
            None,
            split="auto" if choices.split == TEST_FILE else choices.split,
            folds=choices.folds if choices.split == "kfold" else None,
            **how,
        )

    def test_ratings(self, file: File) -> Ratings:
        return self.private_workspace().view(_read_like, file, self.ratings)

    def private_workspace(self) -> Workspace:
        """For work on what the visitor brought, which must not stay in a shared cache."""
        private = self.private
        if private.workspace is None or private.workspace.ratings is not self.ratings:
            private.workspace = Workspace(self.ratings)
        return private.workspace

    def _as_set(self, bare: Spec) -> Spec:
        return self.choices.settings.get(bare, bare)


def _read_like(file: File, ratings: Ratings) -> Ratings:
    return read_ratings(file, like=ratings)
