"""Links, reload and Back."""

import sys

from playwright.sync_api import expect

import cf_core as cf
from benchmarks.browsing import dashboard
from pages._ui.shell import PAGES
from tests.browser.expecting import rmses, titles
from tests.samples import ROOT


def test_a_link_shows_a_colleague_the_same_screen(visit):
    you = visit("?data=lectures")
    you.choose("Method", "Nearest neighbors")
    you.side("user")
    you.press(you.page.get_by_text("Settings", exact=True))
    you.choose("Neighbors (k)", "5")
    assert you.metrics() == rmses(cf.load("lectures"), "knn,k=5", ("user", "item"))
    you.choose("Method", "Learned weights")
    you.go("Predictions")
    you.find("Another user", "77")
    you.tab("Hidden ones")
    colleague = visit(you.page.url.removeprefix(you.url + "/"))
    assert colleague.text == you.text
    colleague.choose("Method", "Nearest neighbors")
    model = cf.model("user:knn,k=5").fit(cf.load("lectures"))
    assert titles(colleague) == list(model.recommend(77)["title"])


def test_back_undoes_one_action_at_a_time(visit):
    you = visit()
    seen = [you.text]
    for act in (
        lambda: you.choose("Method", "Nearest neighbors"),
        lambda: you.choose("Data set", "Lectures"),
        lambda: you.go("Data"),
    ):
        act()
        seen.append(you.text)
    assert len(set(seen)) == 4
    for earlier in seen[-2::-1]:
        you.back()
        assert you.text == earlier


def test_a_link_straight_to_a_page_works_on_a_fresh_server(visit):
    command = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py")]
    with dashboard(command, "--server.port") as fresh:
        for page in reversed(PAGES):  # Until app.py has run, each is a first page.
            you = visit(f"{page}?model=user:knn&min_per_item=150", fresh.url)
            assert you.main.locator("h1").count() == 1
            current = you.page.get_by_test_id("stSidebarNav").locator("[aria-current=page]")
            assert page == "compare" or PAGES[page][0] in current.text_content()
            if page not in ("data", "tour"):  # They show no method.
                method = you.page.get_by_role("combobox", name="Method")
                expect(method).to_have_value("Nearest neighbors")
            you.page.close()


def test_a_control_shows_its_value_on_the_next_page_too(visit):
    you = visit("predictions?genre=Horror")
    you.go("Try it")
    expect(you.page.get_by_role("combobox", name="Genre")).to_have_value("Horror")
    you = visit("?split=time&data=lectures")
    you.go("Tune")
    expect(you.page.get_by_role("spinbutton", name="Seed")).to_have_value("1234")
    you.choose("Test on", "A random fifth")
    assert "Settings are tried on" in you.text
