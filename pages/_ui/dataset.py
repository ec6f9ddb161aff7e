"""One data set with the work done on it so far, and the sets that all visitors share."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Any

import cachetools

from cf_core.caching import Awaited, cached, cached_arrays, cached_large
from cf_core.cli import serving
from cf_core.data import Ratings
from cf_core.data.catalog import genres
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.evaluation.experiment import Comparison, Experiment
from cf_core.models.base import Model
from cf_core.models.registry import Spec
from cf_core.project import Project
from cf_core.reading import filtered
from cf_core.reading.datasets import DATA_SETS, load, local_copy
from cf_core.reading.sources import File

UPLOAD, SERVED = "upload", "served"


class Trial:
    """An experiment, with its latest comparisons and the answers that they have found."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment

    @cached_arrays
    def compare(
        self, specs: tuple[Spec, ...], lists: bool, between: tuple[Spec, Spec] | None = None
    ) -> Comparison:
        return self.experiment.compare(specs, lists=lists, between=between)


@dataclass(eq=False)
class Draft:
    """A file and any `more`, their options, any `question` with its `answer`, and the result."""

    file: File
    items: File | None = None
    options: dict[str, Any] = field(default_factory=dict)
    more: tuple[File, ...] = ()
    question: AmbiguousInputError | None = None
    answer: str | None = None
    reading: Project | None = None
    problem: InputError | None = None

    @property
    def stated(self) -> dict[str, Any]:
        answer = self.question.answers[self.answer] if self.question and self.answer else {}
        return self.options | answer


@dataclass(eq=False)
class DataSet:
    """Each cache is bounded. Fitted models are light: their large arrays go with the ratings.

    An upload has a `source`. A link holds its `tag`, so that it is never taken for another upload.
    """

    ratings: Ratings
    source: Draft | None = None
    tag: str = field(default_factory=lambda: token_hex(3))
    key: str = field(default_factory=token_hex)

    @cached_arrays
    def model(self, spec: Spec) -> Model:
        """Fitted on all the ratings."""
        return spec.build().fit(self.ratings)

    @cached_large
    def trial(self, test: Ratings | None, **how: Any) -> Trial:
        return Trial(Experiment(self.ratings, test, **how))

    @cached
    def view[T](self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """A small result of a pure function, such as a list or a heatmap."""
        return compute(*arguments)

    def genres(self) -> list[str]:
        """The commonest, as many as a picker can offer."""
        return self.view(genres, self.ratings)[:500]

    @cached_large
    def with_at_least(self, per_user: int, per_item: int) -> DataSet:
        return DataSet(filtered(self.ratings, per_user, per_item))


def shared_sets() -> dict[str, str]:
    """The key and the label of each set that is ready to open; the first is the default."""
    sets = {}
    if serving.served and (account := serving.served.ratings.account):
        sets[SERVED] = account.without_folders().name
    return sets | {n: s.label for n, s in DATA_SETS.items() if not s.megabytes or local_copy(n)}


def default_set() -> str:
    return next(iter(shared_sets()))


@cachetools.cached(cachetools.LRUCache(3), condition=Awaited())
def open_shared(key: str) -> DataSet:
    project = serving.served if key == SERVED and serving.served else Project(load(key))
    account = project.ratings.account and project.ratings.account.without_folders()
    ratings = replace(project.ratings, account=account)
    replace(project, ratings=ratings).take_fitted()
    return DataSet(ratings)
