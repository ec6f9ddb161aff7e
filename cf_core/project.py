"""A project keeps ratings with their models and rules, to go on with another day."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from cf_core import __version__
from cf_core.data import SIDES, Ratings
from cf_core.data.catalog import Rules
from cf_core.errors import InputError
from cf_core.models.base import Model
from cf_core.models.combined import Blend, Recipe
from cf_core.models.lists.again import Again
from cf_core.models.parts import Part
from cf_core.models.registry import ModelLike, Spec
from cf_core.reading import read_ratings, stored
from cf_core.reading.sources import held, name_of, replacing


@dataclass(frozen=True, eq=False)
class Project:
    """`names` are the models with their stated settings, and `fitted` has what was fitted for each.

    That serves only these very `ratings`. `choices` are the dashboard's, as in its links.
    """

    ratings: Ratings
    names: tuple[str, ...] = ()
    rules: Rules = field(default_factory=Rules)
    fitted: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    choices: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def models(self) -> dict[str, Model]:
        """By name, fitted on the ratings. Their lists follow the rules."""
        return self.take_fitted()

    def take_fitted(self) -> dict[str, Model]:
        """After this, any equal model on these ratings goes without the search for its settings."""
        models = {name: Spec.of(name).build().fit(self.ratings) for name in self.names}
        for name, model in models.items():
            model.rules_, found = self.rules, self.fitted.get(name, {})
            for role in found:
                part = _part(model, role)
                if part and set(found[role]) == set(part.fits):  # Another release may fit others.
                    part.take_as_fitted({key: _setting(key, v) for key, v in found[role].items()})
        return models

    def write(self, file: IO[bytes]) -> None:
        """Runs whatever searches for settings are still to be run."""
        roles = ("ratings", "lists", "repeats") if self.rules.repeats else ("ratings", "lists")
        models = []
        for name, model in self.models.items():
            parts = {role: part.fitted() for role in roles if (part := _part(model, role))}
            fitted = {
                role: {key: _as_json(getattr(part, key)) for key in part.fits}
                for role, part in parts.items()
                if part.fits
            }
            models.append({"name": name, "fitted": fitted})
        more = {"models": models, "rules": self.rules._asdict(), "choices": self.choices}
        stored.write(file, self.ratings, {"saved_by": __version__} | more)

    def save(self, path: str | os.PathLike[str]) -> None:
        if not stored.is_project(path):  # Never over a file of ratings
            raise InputError(
                f"A project's name must end in {stored.SUFFIX}, not {name_of(path)!r}."
            )
        self.rules.allowed(self.ratings)  # A slip in them should show now.
        with replacing(Path(path).expanduser()) as file:
            self.write(file)


def save(
    path: str | os.PathLike[str],
    ratings: Ratings,
    models: Iterable[ModelLike] | ModelLike = (),
    **rules: Any,
) -> None:
    """Writes a project file. An earlier one stays whole until the new one is.

    Args:
        path: It ends in `.cflab`.
        ratings: They are kept with their events, their titles and how they were read.
        models: By name or as objects. Each is fitted on these ratings.
        **rules: `among`, `exclude`, `genre` and `repeats`, as for `recommend`. By default, those
            of the first model, if it comes from a project.
    """
    if not isinstance(ratings, Ratings):
        raise InputError("A project holds Ratings. Get them from read_ratings or load.")
    if isinstance(models, str | Model | Spec):
        models = [models]
    lineup = list(models.values() if isinstance(models, Mapping) else models)
    specs = [Spec.of(model) for model in lineup]
    for spec in specs:
        if spec.method.role == "unnamed":
            raise InputError(f"Only built-in models can be saved, and {spec.method.name} is none.")
    earlier = getattr(next(iter(lineup), None), "rules_", Rules())
    Project(ratings, tuple(dict.fromkeys(map(str, specs))), earlier.given(**rules)).save(path)


def open(source: Any, **options: Any) -> Project:
    """A saved project, perhaps with more data.

    Args:
        source: A project file; or a list that starts with one, and goes on with files to add.
        **options: Those of `read_ratings`.

    Returns:
        Its `ratings`, its `models` by name, and its `rules`. With more data, or fewer, the models'
        settings are fitted again, except for those that were stated.
    """
    first, *more = map(held, source if isinstance(source, list | tuple) else [source])
    ratings, manifest = stored.read(first)
    with stored.undamaged(name_of(first)):
        project = Project(
            ratings,
            tuple(model["name"] for model in manifest["models"]),
            Rules().given(**manifest["rules"]),
            {model["name"]: model["fitted"] for model in manifest["models"]},
            {str(name): list(map(str, values)) for name, values in manifest["choices"].items()},
        )
        project.take_fitted()
    whole = read_ratings([ratings, *more], **options)
    return project if whole is ratings else replace(project, ratings=whole, fitted={})


def _part(model: Model, role: str) -> Part | None:
    if role == "repeats":
        return model.list_maker_ and Again.of(model.train_, model.list_maker_)
    return {"ratings": model.predictor_, "lists": model.list_maker_}.get(role)


def _as_json(value: Any) -> Any:
    return asdict(value) if isinstance(value, Recipe) else value


def _setting(name: str, value: Any) -> Any:
    if name == "recipe":
        blend = Blend(**{key: np.array(array, float) for key, array in value["blend"].items()})
        ridges = {side: float(value["ridges"][side]) for side in SIDES}
        return Recipe(ridges, bool(value["genres"]), bool(value["times"]), blend)
    if isinstance(value, list):
        return tuple(map(float, value))
    if not 0 <= value < np.inf:
        raise ValueError(f"{name} is {value}")
    return value
