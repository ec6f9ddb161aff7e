"""What the neighborhood methods share: a side, checked settings, and named neighbors."""

from copy import copy
from typing import Self

from cf_core.data.ratings import Ratings, Side
from cf_core.errors import InputError
from cf_core.models.base import Model
from cf_core.models.settings import as_list_settings, changed_settings, check_settings


class Neighborhood(Model):
    side: Side

    def fit(self, train: Ratings) -> Self:
        check_settings(self.get_params())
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
