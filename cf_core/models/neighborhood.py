"""What the neighborhood methods share: settings for each of their two parts."""

from copy import copy
from typing import Any, Self

from cf_core.data.ratings import Ratings, Side
from cf_core.errors import InputError
from cf_core.models.base import Model
from cf_core.models.settings import as_list_settings, changed_settings, check_settings


class TwoParts(Model):
    def check(self) -> None:
        check_settings(self.get_params())

    def fit(self, train: Ratings) -> Self:
        super().fit(train)
        if train.implicit:
            settings = as_list_settings(changed_settings(self), self.get_params())
            check_settings(settings)
            self.list_maker_ = copy(self).set_params(**settings).make_list_maker(train)
            valid = [name for name in self.settings_ if name != "side"]
            for name in settings.keys() - {"side", *valid}:
                raise InputError(
                    f"{name} has no effect on implicit data. Valid: {', '.join(valid)}."
                )
        return self

    @property
    def settings_(self) -> dict[str, Any]:
        """Read off the parts, whose fields are named after the settings."""
        in_use = {"clip": self.clip, **vars(self.predictor_)} if self.predictor_ else {}
        if self.list_maker_:
            in_use |= vars(self.list_maker_)
        return {name: in_use[name] for name in self.get_params() if name in in_use}


class Neighborhood(TwoParts):
    side: Side
