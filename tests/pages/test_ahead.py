"""The worker that prepares the next pages."""

from threading import Event, Thread

from cf_core import parallel
from cf_core.caching import cached
from cf_core.models.linear_systems import Solver
from pages._ui import ahead
from tests.pages.running import choices, start, visit
from tests.samples import from_matrix, random_matrix


def on_a_worker(monkeypatch, steps):
    monkeypatch.setattr(ahead, "_plan", ahead.Plan("key", iter(steps)))
    worker = Thread(target=ahead._carry_out, args=[ahead._plan], daemon=True)
    worker.start()
    return worker


def test_the_pages_find_their_work_done(monkeypatch):
    app = start("data", from_matrix(random_matrix(0, 80, 40, 0.4)))
    data, chosen = visit(app).upload, choices(app)
    pair = tuple(map(ahead.Spec.of, ["item:learned", "user:learned"]))
    steps = ahead._steps(data, pair, chosen.test_options(data.ratings), ahead.Rules())
    on_a_worker(monkeypatch, steps).join()
    monkeypatch.setattr(Solver, "solve", None)
    for page in ("compare", "tune"):
        app.switch_page(f"pages/{page}.py").run()
        assert not app.exception and len(app.metric) == 2


def test_it_gives_way_unless_a_visitor_waits_for_it(monkeypatch):
    begun, visitor_is_here, done = Event(), Event(), []

    @cached
    def work(_):
        begun.set()
        visitor_is_here.wait()
        parallel.report("Halfway", 0.5)
        done.append("work")

    worker = on_a_worker(monkeypatch, [lambda: work(begun), lambda: done.append("next")])
    begun.wait()
    with ahead.visiting():
        visitor_is_here.set()
        worker.join(0.2)
        assert done == []
        work(begun)
        assert done.count("work") == 1
    worker.join()
    assert done == ["work", "next"]


def test_it_drops_work_for_a_choice_that_has_changed(monkeypatch):
    done = []

    def work():
        ahead._set(ahead.Plan())
        parallel.report("Halfway", 0.5)
        done.append("work")

    on_a_worker(monkeypatch, [work, lambda: done.append("next")]).join()
    assert done == []
