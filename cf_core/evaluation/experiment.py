"""An `Experiment` fits and scores models on one split, and a `Comparison` judges them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cf_core import reporting
from cf_core.caching import cached, forget, stopwatch
from cf_core.data import SIDES, Ratings
from cf_core.data.holdout import (
    FEWEST_TO_VALIDATE,
    Holdout,
    affordable_users,
    sample_users,
    sampled,
)
from cf_core.data.splitting import BY_TIME, SEED, cut_of, is_dated, make_folds, without_leaks
from cf_core.data.times import moment_in_words
from cf_core.errors import InputError, require_choice
from cf_core.evaluation.metrics import (
    FOR_FILES_ONLY,
    HEADINGS,
    LIST_LENGTH,
    LONGEST_LIST,
    RMSE,
    Metric,
    Result,
    Scores,
    ndcg,
)
from cf_core.evaluation.outcomes import FEWEST_RATINGS, Duel, Gap, Outcome, Pair, paired_gap
from cf_core.evaluation.tuning import Tuner
from cf_core.models.base import Model
from cf_core.models.queries import Estimates
from cf_core.models.registry import DEFAULT_METHOD, ModelLike, Spec, warm_up
from cf_core.models.settings import in_words
from cf_core.text import Pictured

FULL_WORK = 1e9  # Steps, about a second. Where scoring everyone takes more, users are sampled.
MOST_FOR_PROOF = 10_000_000  # Ratings. A second split of more would take gigabytes.
MOST_FOR_ALL_USERS = 3_000_000  # Training ratings; past this, a second look is still a sample.


class Experiment:
    """A split of some ratings that remembers each model's figures.

    Args:
        ratings: What is split or, with `test`, trained on.
        test: Separate test ratings.
        split: "auto", "random", "kfold", "time" or "latest".
        folds: Their number. By itself, it asks for "kfold".
        seed: For random splits, and for any sample of users.
        all_users: Whether everyone is scored even on large data.
        top: The length of the lists that are scored.
        repeats: Whether lists may hold what a user has had, and are scored on all that came next.
    """

    def __init__(
        self,
        ratings: Ratings,
        test: Ratings | None = None,
        *,
        split: str = "auto",
        folds: int | None = None,
        seed: int = SEED,
        all_users: bool = False,
        top: int = LIST_LENGTH,
        repeats: bool = False,
    ) -> None:
        if not isinstance(ratings, Ratings) or not isinstance(test, Ratings | None):
            raise InputError("Models are compared on Ratings. Get them from read_ratings or load.")
        if test is not None and (split not in ("auto", "random") or folds is not None):
            raise InputError("With separate test ratings there is nothing to split. Choose one.")
        if not isinstance(top, int) or not 1 <= top <= LONGEST_LIST:
            raise InputError(f"The scored lists can have 1 to {LONGEST_LIST:,} items, not {top!r}.")
        self.ratings, self.test, self.seed, self.all_users = ratings, test, seed, all_users
        self.with_repeats = repeats
        if repeats and split == "auto" and is_dated(ratings) and not (test or folds):
            split = "time"
        self.folds = (
            [without_leaks(ratings, test)] if test else make_folds(ratings, split, folds, seed)
        )
        self.split_was_chosen = split != "auto" or bool(test or folds)
        self.cut = cut_of(self.folds[0].train)
        if repeats and self.cut not in BY_TIME:
            raise InputError("Repeats can only be judged on data with times, and a split by time.")
        self.split = "file" if test else "kfold" if len(self.folds) > 1 else self.cut
        self.top, self.list_metric = top, ndcg(top)
        self.metric = self.list_metric if ratings.implicit else RMSE
        self.test_users = self.folds[0].test.user_ids
        for fold in self.folds[1:]:
            self.test_users = self.test_users.union(fold.test.user_ids, sort=False)
        affordable = affordable_users(self.folds[0].train, FULL_WORK)
        self._sample(len(self.test_users) if all_users else affordable)
        if not len(self.actual):
            raise InputError(
                f"Every test {ratings.noun} repeats one from before, so there is nothing new to "
                "find. Score the repeats (--repeats), or use the random split."
            )

    @property
    def sampled(self) -> bool:
        return len(self.scored) < len(self.test_users)

    @cached
    def widened(self) -> Self:
        """The same split with all its users or, on very large data, four times as many."""
        wider = copy(self)
        affordable = len(self.folds[0].train) <= MOST_FOR_ALL_USERS
        wider._sample(len(self.test_users) if affordable else 4 * len(self.scored))
        return wider

    @cached
    def by_latest(self) -> Self:
        """The same ratings or a sample of their users, tested on each user's latest."""
        ratings = sampled(self.ratings, MOST_FOR_PROOF)
        return type(self)(
            ratings, split="latest", seed=self.seed, all_users=self.all_users, top=self.top
        )

    @property
    def proof(self) -> Self:
        """Where lists are set against the yardsticks: here or, on dated data that `auto` leaves on
        the random split, on each user's latest. Hiding a part of one sitting flatters lists.
        """
        if not self.split_was_chosen and self.cut == "random" and is_dated(self.ratings):
            with suppress(InputError):
                if len(self.by_latest().holdouts[0].listed_users) >= FEWEST_RATINGS:
                    return self.by_latest()
        return self

    @property
    def hidden(self) -> str:
        """What the models are tested on, in plain words."""
        (train, test), noun = self.folds[0], self.ratings.noun
        if self.cut == "time":
            assert train.events.times is not None and test.events.times is not None
            after = f"after {moment_in_words(train.events.times, test.events.times)}"
            if self.test:
                return f"separate test {noun}s, all {after} (a split by time)"
            return f"everything {after} (a split by time)"
        return {
            "random": f"a random fifth of the {noun}s",
            "kfold": f"every {noun} once, in {len(self.folds)} folds",
            "latest": f"each {self.ratings.words.user}'s latest fifth",
            "file": f"separate test {noun}s",
        }[self.split]

    @property
    def repeats(self) -> float:
        """The share of the test pairs that are in training too."""
        return float(np.mean([holdout.repeats for holdout in self.holdouts]))

    @property
    def repeats_note(self) -> str:
        if not self.repeats:
            return ""
        share = f"{self.repeats:.0%}" if self.repeats >= 0.01 else "Under 1%"
        return (
            f"{share} of that was something that the {self.ratings.words.user} had before. Such "
            f"repeats {'count too' if self.with_repeats else 'are not scored'}."
        )

    @cached
    def check(self, spec: Spec) -> None:
        spec.check(self.ratings)
        spec.method.template.check_split(self.folds)

    def result(
        self, model: ModelLike, *, tune: bool = False, lists: bool = True, ratings: bool = True
    ) -> Result:
        """A model's figures on `ratings` and on `lists`, or on whichever of the two it has."""
        spec, folds = Spec.of(model), range(len(self.folds))
        specs = tuple(self._tuned(spec, fold, lists, ratings) if tune else spec for fold in folds)
        fitted = [self.fitted(spec, fold) for fold, spec in enumerate(specs)]
        rates, ranks = fitted[0].predicts_ratings, fitted[0].makes_lists
        if not (rates or ranks):
            raise InputError(f"{spec} neither predicts ratings nor makes lists.")
        figures = self._error_figures(specs) if rates and (ratings or not ranks) else {}
        if ranks and (lists or not rates):
            figures = self._list_figures(self._first_with_same_lists(specs, fitted[0])) | figures
        return Result(
            model=model if isinstance(model, str) else str(spec),
            spec=spec,
            ran=specs,
            n=len(self.actual),
            fitted=fitted,
            tuned="; ".join(dict.fromkeys(map(str, specs))) if tune else None,
            **figures,
        )

    @cached
    def fitted(self, spec: Spec, fold: int) -> Model:
        return spec.build().fit(self.folds[fold].train)

    @cached
    def tuner(self, fold: int = 0) -> Tuner:
        """A `Tuner` that is given only the training ratings of that `fold`."""
        return Tuner(self.folds[fold].train, self.seed, self.top)

    def compare(self, models: Iterable[ModelLike] | None = None, **options: Any) -> Comparison:
        """As `cf_core.compare` on this split, with its `tune`, `lists` and `between`."""
        return Comparison(self, models, **options)

    @cached
    def gap(self, first: Scores, second: Scores) -> Gap:
        return paired_gap(first, second)

    def _sample(self, size: int) -> None:
        self.scored = sample_users(self.test_users, size, self.seed)
        self._by_list_maker: dict[object, tuple[Spec, ...]] = {}
        self.holdouts = [Holdout(fold, self.scored, self.with_repeats) for fold in self.folds]
        self.actual = np.concatenate([holdout.actual for holdout in self.holdouts])
        self.people = np.concatenate([holdout.people for holdout in self.holdouts])

    @cached
    def _tuned(self, spec: Spec, fold: int, lists: bool, ratings: bool) -> Spec:
        if len(self.folds[fold].train) < FEWEST_TO_VALIDATE:
            return spec
        best = self.tuner(fold).best(spec, lists, ratings=ratings)
        self._release(fold)
        return best

    def _first_with_same_lists(self, specs: tuple[Spec, ...], model: Model) -> tuple[Spec, ...]:
        """A setting that acts only on ratings leaves the lists as they were scored."""
        if specs[0].method.role != "main" or len(set(specs)) > 1:
            return specs
        return self._by_list_maker.setdefault(model.list_maker_, specs)

    def _in_each_fold[T](
        self, specs: tuple[Spec, ...], work: Callable[[Model, Holdout], T]
    ) -> list[T]:
        results = []
        for fold, holdout in enumerate(self.holdouts):
            results.append(work(self.fitted(specs[fold], fold), holdout))
            self._release(fold)
        return results

    def _release(self, fold: int) -> None:
        """Otherwise the large arrays of all the folds would be in memory at once."""
        if len(self.folds) > 1:
            forget(self.folds[fold].train)

    @cached
    def _error_figures(self, specs: tuple[Spec, ...]) -> dict[str, Any]:
        warm_up(lists=False)
        with stopwatch() as watch:
            parts = self._in_each_fold(specs, Model.estimates_for)
        estimates = Estimates(
            *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
        )
        errors = Scores.joined(
            [Scores.of_errors(*pair) for pair in zip(parts, self.holdouts, strict=True)]
        )
        return {
            "seconds": watch.seconds,
            "estimates": estimates,
            "errors": errors,
            "rmse": errors.overall,
            "mae": float(np.abs(estimates.ratings - self.actual).mean()),
            "fallbacks": int(estimates.fallbacks.sum()),
        }

    @cached
    def _list_figures(self, specs: tuple[Spec, ...]) -> dict[str, Any]:
        warm_up()
        with stopwatch() as watch:
            made = self._in_each_fold(
                specs, lambda m, held: m.lists_for(held.listed_users, self.top, self.with_repeats)
            )
        pairs = list(zip(made, self.holdouts, strict=True))
        gains = Scores.joined([Scores.of_lists(*pair, self.list_metric) for pair in pairs])
        per_user = pd.concat(held.judge_lists(lists) for lists, held in pairs)
        figures = {"seconds": watch.seconds, "lists": made, "gains": gains}
        if len(per_user):
            shares = [len(np.unique(m[m >= 0])) / held.train.n_items for m, held in pairs]
            figures |= per_user.mean().to_dict() | {"coverage": float(np.mean(shares))}
        return figures


class Comparison(Pictured):
    """Several models' `results`, in the order asked, beside the yardsticks.

    The table of outcomes is `duel`, on the data's own metric, and `list_duel`, on lists. All words
    come from `reporting`, which only reads that table.

    If a sample of users leaves the duel open, everything is scored again on a larger one.
    """

    def __init__(
        self,
        experiment: Experiment,
        models: Iterable[ModelLike] | None = None,
        *,
        tune: bool = False,
        lists: bool = True,
        between: tuple[ModelLike, ModelLike] | None = None,
    ) -> None:
        self.experiment, self.tune, self.with_lists = experiment, tune, lists
        self._answered: dict[str, reporting.Finding] = {}
        self._asked = _lineup(models, between or ())
        specs = _with_unique_names([Spec.of(model) for model in self._asked])
        for spec in specs:  # A slip in the last name should not cost the wait for the first.
            experiment.check(spec)
        self._score(specs, between)
        gaps = self.duel.gap, self.duel.standing.gap
        if experiment.sampled and not all(gap.settled_early for gap in gaps):
            self.experiment = experiment.widened()
            self._score(specs, between)
        self.between = between and (self.pair[0].model, self.pair[1].model)

    def __getitem__(self, model: ModelLike) -> Result:
        for asked, result in zip(self._asked, self.results, strict=True):
            if model is asked or model == result.model:
                return result
        for result in self.everything:
            if result.spec == Spec.of(model):
                return result
        raise KeyError(model)

    @property
    def everything(self) -> list[Result]:
        """The results, then any yardsticks that are not among them."""
        asked = {result.spec for result in self.results}
        return self.results + [result for result in self.yardsticks if result.spec not in asked]

    @property
    def pair(self) -> Pair:
        return self.duel.pair

    @property
    def metric(self) -> Metric:
        return self.duel.metric

    @property
    def duels(self) -> list[Duel]:
        """On ratings, then on lists."""
        return list(dict.fromkeys(filter(None, [self.duel, self.list_duel])))

    @property
    def judged(self) -> list[Duel]:
        """The duels that there is evidence enough to speak of."""
        return [duel for duel in self.duels if duel.state not in ("too few", "alone")]

    def outcome(self, first: Result | Spec, second: Result | Spec, metric: Metric) -> Outcome:
        """Any two models on one metric. Against a yardstick, lists are judged on the `proof`."""
        specs = [each.spec if isinstance(each, Result) else each for each in (first, second)]
        stage = self.experiment
        if any(spec.method.role == "yardstick" for spec in specs):
            stage = self._stage(specs, metric)
        return self._outcome(first, second, metric, stage)

    def on_stage(self, model: Result | Spec, metric: Metric, stage: Experiment) -> Result:
        """The model's result on that split, under the name that it has here."""
        if isinstance(model, Spec):
            return stage.result(model, lists=metric is not RMSE, ratings=metric is RMSE)
        if stage is self.experiment:
            return model
        result = stage.result(model.spec, tune=model.tuned is not None, ratings=False)
        return replace(result, model=model.model)

    @cached_property
    def verdict(self) -> reporting.Verdict:
        return reporting.judge(self.duel, self.experiment.ratings)

    @cached_property
    def list_verdict(self) -> reporting.Verdict | None:
        return reporting.judge(self.list_duel, self.experiment.ratings) if self.list_duel else None

    @property
    def summary(self) -> str:
        """The answer on ratings and lists in a sentence, and what to do in another."""
        return f"{reporting.headline(self)} {reporting.advice(self)}".strip()

    @cached_property
    def notes(self) -> list[str]:
        return reporting.notes(self)

    def ask(self, question: str) -> reporting.Finding:
        """A further question. Each trains models again.

        Args:
            question: "mf", "latest", "ingredients", "ranges", "newcomers", "more-data" or "reach".

        Returns:
            The answer as a `sentence` and a `table`, and with `plot()` as a picture.
        """
        require_choice("question", question, reporting.FOLLOW_UPS)
        if question not in self._answered:
            self._answered[question] = reporting.FOLLOW_UPS[question](self)
        return self._answered[question]

    def follow_ups(self, questions: Iterable[str]) -> Iterator[tuple[str, reporting.Finding]]:
        """The answers to those of the `questions` that suit the data."""
        for question in questions:
            with suppress(InputError):
                yield question, self.ask(question)

    def table(self) -> pd.DataFrame:
        """A row for each model, with the yardsticks, indexed by the model as typed."""
        table = pd.DataFrame(result.figures() for result in self.everything).astype(
            {"fallbacks": "Int64"}
        )
        return table.set_index("model").dropna(axis="columns", how="all")

    def display_table(self, columns: Iterable[str] = HEADINGS) -> pd.DataFrame:
        """With readable headings, and only the models that have one of these figures."""
        table = self.table()
        if "tuned" in table:
            chosen = ((in_words(spec.settings) for spec in r.ran) for r in self.everything)
            table["tuned"] = ["; ".join(dict.fromkeys(words)) for words in chosen]
        figures = [
            name for name in columns if name in table and name not in ("label", *FOR_FILES_ONLY)
        ]
        headings = {name: text.format(top=self.experiment.top) for name, text in HEADINGS.items()}
        return table[["label", *figures]].dropna(subset=figures, how="all").rename(columns=headings)

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON. docs/reference.md lists the keys."""
        return reporting.as_dict(self)

    def plot(self) -> go.Figure:
        """The better model's lead on every other and on each yardstick, as a Plotly figure."""
        return reporting.gaps(self, self.everything).plot()

    def __repr__(self) -> str:
        return reporting.as_lines(self)

    def _repr_html_(self) -> str:
        return reporting.as_html(self)

    def _stage(self, specs: list[Spec], metric: Metric) -> Experiment:
        """A model from outside cannot be trained again on another split."""
        brought = any(not spec.trainable for spec in specs)
        return self.experiment if metric is RMSE or brought else self.experiment.proof

    def _outcome(
        self, first: Result | Spec, second: Result | Spec, metric: Metric, stage: Experiment
    ) -> Outcome:
        pair = self.on_stage(first, metric, stage), self.on_stage(second, metric, stage)
        gap = stage.gap(pair[0].on(metric), pair[1].on(metric))
        return Outcome(metric, pair, gap, stage.hidden, stage.holdouts)

    def _duel(self, pair: Pair, metric: Metric) -> Duel:
        stage = self._stage([result.spec for result in pair], metric)
        simple = min(_simple_ways(stage, metric), key=lambda result: _loss(result, metric))
        first, second = (self._outcome(result, simple.spec, metric, stage) for result in pair)
        return Duel(pair, self.outcome(*pair, metric), (first, second))

    def _score(self, specs: list[Spec], between: tuple[ModelLike, ModelLike] | None) -> None:
        experiment, self.results = self.experiment, []
        for model, spec in zip(self._asked, specs, strict=True):
            result = experiment.result(spec, tune=self.tune, lists=self.with_lists)
            self.results.append(replace(result, model=model) if isinstance(model, str) else result)
        self.yardsticks = _simple_ways(experiment, RMSE) if experiment.metric is RMSE else []
        if self.with_lists or any(result.gains for result in self.results):
            self.yardsticks += _simple_ways(experiment, experiment.list_metric)
        chosen = between and (self[between[0]], self[between[1]])
        metrics = dict.fromkeys([experiment.metric, experiment.list_metric])
        pairs = {metric: self._finalists(metric, chosen) for metric in metrics}
        duels = {metric: self._duel(pair, metric) for metric, pair in pairs.items() if pair}
        if not duels:
            raise InputError(
                "One of the two predicts no ratings and the other has no lists to judge."
            )
        self.duel = next(iter(duels.values()))
        self.list_duel = duels.get(experiment.list_metric)

    def _finalists(self, metric: Metric, chosen: Pair | None) -> Pair | None:
        """The two best, in the order asked; yardsticks only to fill up.

        A model from outside was brought to be judged, so the best of those is always one of them.
        """
        if chosen:
            return chosen if all(result.has(metric) for result in chosen) else None
        rivals = [result for result in self.results if result.has(metric)]
        ranked = sorted(rivals, key=lambda r: (r.is_yardstick, _loss(r, metric)))
        brought = [r for r in ranked if not r.spec.trainable][:1]
        best = (brought + [result for result in ranked if result not in brought])[:2]
        spare = sorted(
            (y for y in self.yardsticks if y.has(metric)), key=lambda y: _loss(y, metric)
        )
        others = [y for y in spare if all(y.spec != result.spec for result in best)]
        lineup = [result for result in rivals if result in best] + others + best
        return (lineup[0], lineup[1]) if rivals else None


def compare(
    models: Iterable[ModelLike] | None,
    train: Ratings,
    test: Ratings | None = None,
    *,
    tune: bool = False,
    lists: bool = True,
    between: tuple[ModelLike, ModelLike] | None = None,
    **how: Any,
) -> Comparison:
    """Fits models on the same training ratings, scores them on the same test, and judges them.

    Args:
        models: By name or as objects. None is both sides of `learned`.
        train: The training ratings or, without `test`, the ratings to split.
        test: Separate test ratings.
        tune: Whether each model's settings are first picked on a part of the training ratings.
        lists: False skips the list metrics, which is quicker.
        between: The two models to judge. None is the two best.
        **how: `split`, `folds`, `seed`, `top`, `repeats` and `all_users`, as for `Experiment`.

    Returns:
        The `summary` in words, the `verdict`, and each model's figures in `results`.
    """
    return Experiment(train, test, **how).compare(models, tune=tune, lists=lists, between=between)


def _simple_ways(experiment: Experiment, metric: Metric) -> list[Result]:
    """What a model must beat to be worth building."""
    names = ["bias", "mean"] if metric is RMSE else ["popular"]
    if metric is not RMSE and experiment.cut in BY_TIME and is_dated(experiment.folds[0].train):
        names.append("trending")
    if metric is not RMSE and experiment.with_repeats:
        names.append("usual")
    return [experiment.result(name, lists=False) for name in names]


def _loss(result: Result, metric: Metric) -> float:
    return float(np.nan_to_num(result.on(metric).loss))


def _lineup(models: Iterable[ModelLike] | None, judged: Iterable[ModelLike]) -> list[ModelLike]:
    if models is None:
        models = [Spec(DEFAULT_METHOD, side) for side in SIDES]
    lineup: list[ModelLike] = [models] if isinstance(models, str | Model | Spec) else list(models)
    for model in judged:
        specs = [Spec.of(each) for each in lineup]
        if model not in [*lineup, *map(str, specs)] and Spec.of(model) not in specs:
            lineup.append(model)
    if not lineup:
        raise InputError("Name at least one model, such as item:knn.")
    return lineup


def _with_unique_names(specs: list[Spec]) -> list[Spec]:
    """Two objects of a user's class may differ in ways that their names do not show."""
    names, unique = [str(spec) for spec in specs], []
    for place, spec in enumerate(specs):
        if spec.method.role == "unnamed" and (earlier := names[:place].count(names[place])):
            name = f"{spec.method.name} {earlier + 1}"
            spec = replace(spec, method=replace(spec.method, name=name, label=name))
        unique.append(spec)
    return unique
