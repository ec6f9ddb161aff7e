"""One worker prepares what the next click is likely to need, while the visitor reads.

It only fills the caches that the pages use. So nothing is done twice: a page that needs work under
way waits for it there.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from threading import Condition, Thread, get_ident
from typing import Any

from cf_core.caching import is_awaited
from cf_core.data import SIDES
from cf_core.data.catalog import Rules
from cf_core.errors import InputError
from cf_core.figures.map import layout
from cf_core.figures.tuning import marked_curve
from cf_core.models import inspection
from cf_core.models.registry import DEFAULT_METHOD, Spec, warm_up
from cf_core.models.settings import is_list_setting
from cf_core.parallel import give_way
from cf_core.reporting import answers
from cf_core.reporting.findings import gaps
from cf_core.reporting.questions import MOST_FOR_FOLLOW_UPS
from pages._analysis import entries, people
from pages._analysis.catalog import most_rated_in, most_telling
from pages._ui.choices import TEST_FILE, Choices
from pages._ui.dataset import DataSet, default_set, open_shared
from pages._ui.session import Session

MOST_RATINGS = 3_000_000  # Past this, what might be needed would take gigabytes.
START = "start"  # Its step under way is finished, as the first visitor most likely wants it too.

type Step = Callable[[], object]


class DroppedError(Exception):
    """The choice that the work was for has changed."""


@dataclass
class Plan:
    """`key` tells equal plans, without holding their data."""

    key: object = None
    steps: Iterator[Step] | None = None


_changed = Condition()
_plan = Plan()
_visitors: set[int] = set()  # The threads that are drawing a page
_worker: Thread | None = None


def start() -> None:
    """With the data that a first visitor will see."""
    global _worker

    def first_steps() -> Iterator[Step]:
        data = open_shared(default_set())
        item, user = (Spec(DEFAULT_METHOD, side) for side in SIDES)
        yield from _steps(data, (item, user), Choices("").test_options(data.ratings), Rules())

    _worker = Thread(target=_work, daemon=True)
    _set(Plan(START, first_steps()))
    _worker.start()


def follow(session: Session) -> None:
    """The latest visitor's choices take the place of any others."""
    pair, how = session.pair, session.choices.test_options(session.ratings)
    usual = all(spec.method.role == "main" for spec in pair) and session.choices.split != TEST_FILE
    if not _worker or not usual or session.private.models:
        _set(Plan())
    elif (key := (session.data.key, pair, how, session.rules)) != _plan.key:
        _set(Plan(key, _steps(session.data, pair, how, session.rules)))


@contextmanager
def visiting() -> Iterator[None]:
    """The worker stands back meanwhile."""
    _visitors.add(get_ident())
    try:
        yield
    finally:
        _visitors.discard(get_ident())


def _set(plan: Plan) -> None:
    global _plan
    with _changed:
        _plan = plan
        _changed.notify_all()


def _gate(plan: Plan) -> None:
    """Work that a visitor waits for goes on, whatever else is wanted."""
    with _changed:
        while not is_awaited():
            if plan is not _plan and plan.key != START:
                raise DroppedError
            if not _visitors:
                return
            _changed.wait(0.02)


def _work() -> None:
    while True:
        with _changed:
            _changed.wait_for(lambda: _plan.steps)
        _carry_out(_plan)


def _carry_out(plan: Plan) -> None:
    give_way(partial(_gate, plan))
    try:
        for step in plan.steps or ():
            _gate(plan)
            if plan is not _plan:
                break
            with suppress(InputError):
                step()
    except DroppedError, InputError:
        pass
    except Exception:
        logging.getLogger(__name__).exception("Working ahead failed.")
    finally:
        plan.steps = None


def _steps(
    data: DataSet, pair: tuple[Spec, Spec], how: dict[str, Any], rules: Rules
) -> Iterator[Step]:
    """In the order of a usual visit. Each is the very call that its page makes."""
    ratings = data.ratings
    if len(ratings) > MOST_RATINGS:
        return
    small, trial = len(ratings) <= MOST_FOR_FOLLOW_UPS, data.trial(None, **how)
    sides = [spec for spec in pair if spec.side]
    yield partial(trial.compare, pair, ratings.implicit, pair)
    yield partial(trial.compare, pair, True, pair)
    if small:
        yield lambda: gaps(trial.compare(pair, True, pair), [answers.MF, Spec.of("combined")])
    yield warm_up
    for spec in sides[:1]:
        ids = most_rated_in(ratings, spec.side or "item", inspection.OVERVIEW)
        yield partial(data.view, inspection.heatmap, data.model(spec), tuple(ids))
    for who in (people.typical_user(ratings), ()):
        for spec in pair:
            yield partial(entries.top_ten, data.model(spec), who, rules)
    yield partial(most_telling, ratings, (), ())
    tuner = trial.experiment.tuner()
    for spec in sides:
        space = list(spec.build().search_space(ratings.implicit))
        shown = [name for name in space if is_list_setting(name) == ratings.implicit][:2]
        best = partial(tuner.best, spec, ratings.implicit, False, not ratings.implicit)
        yield partial(marked_curve, tuner, spec, shown[0])
        for name in shown:
            yield partial(marked_curve, tuner, best(), name)
    for spec in pair:
        yield partial(entries.why_no_range, data.model(spec))
    for spec in sides[:1]:
        yield partial(layout, data.model(spec))
