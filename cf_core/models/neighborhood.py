"""What the neighborhood methods share: settings for each of their two parts."""

from copy import copy
from typing import Any, Self

from cf_core.data.ratings import Ratings, Side
from cf_core.data.splitting import is_dated
from cf_core.errors import InputError
from cf_core.models.base import Model
from cf_core.models.lists.trend import NO_TREND
from cf_core.models.parts import Part
from cf_core.models.settings import as_list_settings, changed_settings, check_settings


class TwoParts(Model):
    def check(self) -> None:
        check_settings(self.get_params())

    def fit(self, train: Ratings) -> Self:
        super().fit(train)
        if self.get_params().get("trend") and not is_dated(train):
            raise InputError(f"A trend needs the time of each {train.noun}. Leave out `trend`.")
        if train.implicit:
            settings = as_list_settings(changed_settings(self), self.get_params())
            check_settings(settings)
            self.list_maker_ = copy(self).set_params(**settings).make_list_maker(train)
            valid = [name for name in self._in_use(self.list_maker_) if name != "side"]
            for name in settings.keys() - {"side", *valid}:
                raise InputError(
                    f"{name} has no effect on implicit data. Valid: {', '.join(valid)}."
                )
        return self

    def score_settings(self) -> dict[str, Any]:
        """Those that every list score has."""
        return {name: getattr(self, name, 0) for name in ("novelty", *NO_TREND)}

    @property
    def settings_(self) -> dict[str, Any]:
        parts = filter(None, (self.predictor_, self.list_maker_))
        settings = self._in_use(*(part.fitted() for part in parts))
        if settings.get("trend") == 0:
            del settings["half_life"]
            if not is_dated(self.train_):
                del settings["trend"]
        return settings

    def _in_use(self, *parts: Part | None) -> dict[str, Any]:
        """Read off the parts, whose fields are named after the settings."""
        values = {"clip": self.clip} if self.predictor_ else {}
        for part in filter(None, parts):
            values |= vars(part)
        return {name: values[name] for name in self.get_params() if name in values}


class Neighborhood(TwoParts):
    side: Side
