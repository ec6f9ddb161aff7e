"""Picks settings on a validation part of the training ratings. It never sees test ratings."""

import numpy as np
import pandas as pd

from cf_core.data.ratings import Ratings
from cf_core.data.splitting import SEED, split
from cf_core.errors import InputError
from cf_core.evaluation.metrics import rmse
from cf_core.evaluation.trial import Trial, choose_users
from cf_core.memo import Memo
from cf_core.models.grid import CENTERS
from cf_core.models.knn import KNN
from cf_core.models.measures import IMPLICIT_MEASURES, MEASURES
from cf_core.models.spec import Spec
from cf_core.parallel import report

VALIDATION_SHARE = 0.1
FEWEST_TO_TUNE = 300
ENOUGH_RATINGS = 10_000
WORK = 1.5e8
REGULARIZATIONS = [1, 2, 3, 5, 8, 12, 20]
CANDIDATES: dict[str, list] = {
    "k": [1, 2, 5, 10, 20, 30, 40, 60, 100, 200, "all"],
    "damping": [0, 0.1, 0.25, 0.5, 1, 2, 4],
    "shrinkage": [0, 10, 25, 50, 100, 200, 400],
    "ridge": [1, 1.5, 2, 3, 5, 8, 12, 20],
    "traits": [0, 1, 3],
    "similarity": list(MEASURES),
    "center": list(CENTERS),
    "reg_user": REGULARIZATIONS,
    "reg_item": REGULARIZATIONS,
}
IMPLICIT_CANDIDATES: dict[str, list] = {
    "k": [5, 10, 20, 40, 80, 160, 320],
    "shrinkage": [0, 2, 10, 50],
    "ridge": [3, 10, 30, 100, 300, 1000, 3000],
    "similarity": list(IMPLICIT_MEASURES),
}
SURPRISE_MEASURES = ["msd", "shared_cosine", "pearson", "pearson_baseline"]


class Tuner:
    """Scores settings on a seeded tenth of `train`, after fitting on the rest."""

    def __init__(self, train: Ratings, seed: int = SEED) -> None:
        if len(train) < FEWEST_TO_TUNE:
            raise InputError(
                f"There are too few ratings to tune on: it takes {FEWEST_TO_TUNE} training "
                f"ratings, and there are {len(train)}."
            )
        fold = split(train, VALIDATION_SHARE, seed)
        users, everyone = choose_users([fold], seed, WORK)
        trial = Trial(fold, users)
        if len(users) < everyone and not train.implicit and len(trial.actual) > ENOUGH_RATINGS:
            # User-based work grows with the items tested, so those are sampled too.
            draws = np.random.default_rng(seed).random(fold.test.n_items)[fold.test.items]
            cut = np.sort(draws[trial.rows])[ENOUGH_RATINGS]
            trial = Trial(fold._replace(test=fold.test.subset(draws <= cut)), users)
        self.trial = trial
        self.implicit = train.implicit
        self.metric = "nDCG@10" if self.implicit else "RMSE"
        self._candidates = IMPLICIT_CANDIDATES if self.implicit else CANDIDATES
        self._scores = Memo(1000)

    def score(self, model: str | Spec) -> float:
        """Validation RMSE or, for implicit data, nDCG@10."""
        spec = Spec.parse(model)
        built = spec.build()
        if isinstance(built, KNN) and not self.implicit:
            return self._knn_scores(built)[built.k, built.damping]
        return self._scores.get(tuple(built.get_params().items()), lambda: self._score(spec))

    def curve(self, model: str | Spec, setting: str) -> pd.Series:
        """The score at each candidate value of one setting."""
        spec = Spec.parse(model)
        values = self._values(spec, setting)
        scores = [self.score(spec.with_settings(**{setting: value})) for value in values]
        return pd.Series(scores, pd.Index(values, dtype=object, name=setting), name=str(spec))

    def grid(self, model: str | Spec) -> pd.DataFrame:
        """The score of each similarity (rows) with each center, at its best k and damping."""
        spec = Spec.parse(model)
        cells = {}
        for done, similarity in enumerate(MEASURES):
            report("Trying each similarity", done / len(MEASURES))
            cells[similarity] = {
                center: self.score(
                    self._with_best_k(
                        spec.with_settings(similarity=similarity, center=center), ["k", "damping"]
                    )
                )
                for center in CENTERS
            }
        return pd.DataFrame(cells).T

    def best(self, model: str | Spec) -> Spec:
        """The model with its best settings, found one at a time. Those written out stay."""
        start = spec = Spec.parse(model)
        free = [name for name in self._order(spec) if name not in dict(start.settings)]
        cheap = [name for name in free if name in ("k", "damping") and not self.implicit]
        spec = self._with_best_k(spec, cheap)
        for done, name in enumerate(free):
            report(f"Tuning {start}", done / len(free))
            if name not in cheap and self._matters(spec, name):
                spec = self._improved(spec, name, cheap)
        return spec

    def _improved(self, spec: Spec, name: str, cheap: list[str]) -> Spec:
        """Tries every word; for numbers, steps away from the present one while that helps."""
        values, present = self._values(spec, name), spec.build().get_params()[name]

        def tried(value: object) -> Spec:
            return self._with_best_k(spec.with_settings(**{name: value}), cheap)

        if isinstance(present, str) or present not in values:
            return min([spec, *map(tried, values)], key=self._loss)
        best, at = spec, values.index(present)
        for direction in (values[at + 1 :], values[:at][::-1]):
            for option in map(tried, direction):
                if self._loss(option) >= self._loss(best):
                    break
                best = option
            if best is not spec:
                break
        return best

    def _order(self, spec: Spec) -> list[str]:
        if self.implicit:
            return {"knn": ["similarity", "k", "shrinkage"], "learned": ["ridge"]}.get(
                spec.method, []
            )
        biases = ["reg_item", "reg_user"]
        if spec.method.startswith(
            "surprise"
        ):  # Surprise has no damping, and its class is a center.
            return ["k", "similarity", "shrinkage", *biases]
        return {
            "learned": ["ridge", *biases, "traits", "ridge"],
            "knn": ["k", "damping", "similarity", "center", "shrinkage", *biases],
            "textbook": ["k", "damping"],
            "bias": biases,
        }.get(spec.method, [])

    def _matters(self, spec: Spec, name: str) -> bool:
        built = spec.build()
        if not isinstance(built, KNN):
            return True
        if name == "shrinkage" and spec.method != "knn":
            return built.similarity == "pearson_baseline"
        uses_biases = "bias" in (built.center, MEASURES[built.similarity].values)
        return uses_biases or not name.startswith("reg_")

    def _values(self, spec: Spec, setting: str) -> list:
        if setting not in self._candidates:
            raise InputError(
                f"No curve for {setting!r}. Choose from: {', '.join(self._candidates)}."
            )
        if setting == "similarity" and spec.method.startswith("surprise"):
            return SURPRISE_MEASURES
        return self._candidates[setting]

    def _loss(self, spec: Spec) -> float:
        return round(-self.score(spec) if self.implicit else self.score(spec), 9)

    def _with_best_k(self, spec: Spec, free: list[str]) -> Spec:
        """With the best of whichever of k and damping are `free`: they cost no further pass."""
        built = spec.build()
        if not free or not isinstance(built, KNN):
            return spec
        scores = self._knn_scores(built)
        allowed = [
            (k, damping)
            for k, damping in scores
            if ("k" in free or k == built.k) and ("damping" in free or damping == built.damping)
        ]
        k, damping = min([(built.k, built.damping), *allowed], key=lambda at: round(scores[at], 9))
        return spec.with_settings(
            **{n: v for n, v in (("k", k), ("damping", damping)) if n in free}
        )

    def _knn_scores(self, model: KNN) -> dict[tuple[int | str, float], float]:
        ks = tuple(dict.fromkeys([*CANDIDATES["k"], model.k]))
        dampings = tuple(dict.fromkeys([*CANDIDATES["damping"], model.damping]))

        def compute() -> dict[tuple[int | str, float], float]:
            trial = self.trial
            swept = model.fit(trial.train).sweep(trial.users, trial.items, ks, dampings)
            return {(k, d): rmse(estimates.ratings, trial.actual) for k, d, estimates in swept}

        return self._scores.get(
            tuple({**model.get_params(), "k": ks, "damping": dampings}.items()), compute
        )

    def _score(self, spec: Spec) -> float:
        trial, model = self.trial, spec.build().fit(self.trial.train)
        if self.implicit:
            return float(np.nan_to_num(trial.rank(model)[0]["ndcg"].mean()))
        return rmse(model.estimate_codes(trial.users, trial.items).ratings, trial.actual)


def tune(model: str, train: Ratings, seed: int = SEED) -> str:
    """The name of `model` with the settings that do best on a seeded tenth of `train`."""
    return str(Tuner(train, seed).best(model))
