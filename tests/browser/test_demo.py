"""The demo and the homework of docs/dashboard.md, step by step."""

import io
import re
from itertools import combinations

import pandas as pd
import pytest
from playwright.sync_api import expect

import cf_core as cf
from tests.browser.expecting import LOOKS, explanation, rmses, titles
from tests.samples import ROOT

SIDEWAYS = "page => page.scrollWidth > page.clientWidth"


@pytest.mark.parametrize("look", LOOKS)
def test_the_demo(visit, movies, look):
    you, model = visit(**LOOKS[look]), cf.model("item:learned").fit(movies)
    assert "Item-based predicts ratings better" in you.text
    assert "as bestsellers" in you.text and "than matrix" in you.text
    assert you.metrics() == rmses(movies)
    expect(you.main.get_by_test_id("stMetricValue").last).to_be_in_viewport()
    assert not you.main.evaluate(SIDEWAYS)

    you.go("Similarity")
    block = cf.heatmap(model)
    rows = block.groups[2].rows
    you.click_cell(rows[len(rows) // 2], 100, 300)
    expect(you.main.locator(".js-plotly-plot").first.locator(".ytick text")).to_have_count(
        len(rows)
    )
    for row, column in ((12, 5), (3, 4), (len(rows) - 1, 0)):
        you.click_cell(row, column, len(rows))
        at = rows[row], rows[column]
        assert f"Similarity {block.similarity[at]:.3f}. {block.overlap[at]} users" in you.text
    you.button("All groups")
    expect(you.main.locator(".js-plotly-plot").first.locator(".ytick text")).to_have_count(9)

    you.go("Predictions")
    you.find("Another user", "15")
    listed = model.recommend(15)
    assert titles(you) == list(listed["title"])
    expect(you.main.locator("h1")).to_be_in_viewport()
    you.press(you.entries().nth(2))
    assert f"along the row: {model.predict(15, listed['item'][2])[0]:.1f} ★" in you.text
    expect(explanation(you).locator("h3")).to_have_text(listed["title"][2])
    expect(explanation(you)).to_be_in_viewport()
    you.press(you.page.get_by_text("The arithmetic"))
    assert model.explain(15, listed["item"][2]).sentence in you.text
    expect(you.main.locator("[aria-label^='Every term'] th").last).to_have_text("Adds")
    assert not you.main.evaluate(SIDEWAYS)

    you.go("Try it")
    assert "anyone with no history" in you.text
    mine = {}
    for text, item, stars in (("star wars empire", "1196", 5), ("monsters inc", "4886", 1)):
        you.find("Or find one", text)
        expect(you.main.get_by_test_id("stFeedback").first).to_be_in_viewport()
        you.press(you.main.get_by_test_id("stFeedback").first.get_by_role("radio").nth(stars - 1))
        mine[item] = stars
        assert titles(you) == list(model.recommend(mine)["title"])
    assert "you liked Star Wars: Episode V" in you.text
    assert not you.main.locator(".cf-table:has([aria-label^='Every term'])").first.evaluate(
        SIDEWAYS
    )
    you.reload()
    assert titles(you) == list(model.recommend(mine)["title"])
    assert sorted(cf.read_ratings(io.BytesIO(you.download("My ratings"))).values) == [1, 5]
    you.button("Start again")
    assert "anyone with no history" in you.text


def test_from_a_sheet_to_a_course_s_number_in_four_clicks(visit, tmp_path):
    docs = (ROOT / "docs/dashboard.md").read_text(encoding="utf-8")
    (tmp_path / "exercise.csv").write_text(docs.split("```text\n")[1].split("```")[0])
    you = visit("data")
    you.use(tmp_path / "exercise.csv")
    you.button("Work through it by hand")
    you.side("user")
    assert you.metrics() == ["4.87"]
    assert "Left out: the similarity is not above 0" in you.text


def test_each_entry_opens_its_own_explanation(visit, movies):
    you = visit("predictions?user=15&genre=Horror")
    for number in (0, 1, 0):
        you.press(you.entries(number).first)
        assert (
            explanation(you).locator("h3").inner_text().replace("\u2060", "")
            == titles(you, number)[0]
        )
    you.tab("Novelty and files")
    everyone = pd.read_csv(io.BytesIO(you.download("Every user's list")))
    own = pd.read_csv(io.BytesIO(you.download("This user's list")))
    assert list(everyone.query("user == 15")["title"]) == list(own["title"]) == titles(you)
    predicted = cf.model("item:learned").fit(movies).predict(15, own["item"])
    assert list(own["prediction"]) == pytest.approx(predicted)
    you.go("Try it")
    assert "number 1" in explanation(you).inner_text()


@pytest.mark.parametrize("look", LOOKS)
def test_a_dot_opens_its_user(visit, movies, look):
    you = visit(**LOOKS[look])
    dot = you.main.locator(".scatterlayer .point").nth(5)
    (user,) = dot.evaluate("point => point.__data__.data")
    with you.rerun():
        (dot.tap if you.touch else dot.click)(force=True)
    model = cf.model("user:learned").fit(cf.split(movies).train)
    assert titles(you, 1) == list(model.recommend(user)["title"])


def test_a_chart_zooms_and_downloads(visit):
    you = visit(dark=True)
    assert b"Item-based is closer for 66%" in you.download("SVG")
    assert you.download("PNG").startswith(b"\x89PNG")
    chart, span = you.main.locator(".js-plotly-plot").first, "chart => chart.layout.xaxis.range"
    whole = chart.evaluate(span)
    you.page.get_by_role("button", name="Zoom").first.click()
    box, mouse = chart.locator(".nsewdrag").bounding_box(), you.page.mouse
    mouse.move(box["x"] + 50, box["y"] + 50)
    mouse.down()
    mouse.move(box["x"] + 200, box["y"] + 150, steps=5)
    mouse.up()
    you.page.wait_for_function(
        f"chart => ({span})(chart)[0] > {whole[0]}", arg=chart.element_handle()
    )
    you.page.get_by_role("button", name="Reset").first.click()
    assert chart.evaluate(span) == whole


def test_a_tab_stays_filled_when_the_tabs_change(visit):
    you = visit("?tab=setup")
    you.choose("Against", "Bestsellers")
    assert "Why not both?" not in you.text and "Download the report" in you.text


@pytest.mark.parametrize("look", LOOKS)
def test_the_tour_moves_by_key_or_tap(visit, look):
    you, seen = visit(**LOOKS[look]), []
    you.press(you.main.get_by_role("link", name="Take the tour"))
    expect(you.page.get_by_test_id("stSidebar")).to_be_hidden()
    for number in range(1, 7):
        assert f"{number} of 6" in you.text
        assert you.main.locator(".main-svg, .cf-grid, .cf-lists").count()
        assert not re.search("RMSE|nDCG|interval", you.text) and not you.main.evaluate(SIDEWAYS)
        seen.append(you.main.locator("h1").inner_text())
        if number < 6:
            with you.rerun():
                you.main.locator("h1").tap() if you.touch else you.page.keyboard.press("ArrowRight")
    assert seen[-1].startswith("Use item-based.")
    you.button("Back")
    assert you.main.locator("h1").inner_text() == seen[-2]


def test_the_map_names_more_as_it_zooms_and_keeps_its_view(visit, movies):
    you = visit("similarity?tab=map")
    chart, span = you.main.locator(".js-plotly-plot"), "chart => chart.layout.xaxis.range"

    def names():
        you.page.wait_for_timeout(700)
        labels = chart.locator(".textpoint text")
        boxes = labels.evaluate_all("all => all.map(e => e.getBoundingClientRect().toJSON())")
        for a, b in combinations(boxes, 2):
            beside = a["right"] < b["left"] or b["right"] < a["left"]
            assert beside or a["bottom"] < b["top"] + 1 or b["bottom"] < a["top"] + 1
        return set(labels.all_text_contents())

    far = names()
    for _ in range(2):
        you.page.get_by_role("button", name="Zoom in").click()
    assert len(far) > 10 and len(names() - far) > 10
    view = chart.evaluate(span)
    ring = chart.locator(".scatterlayer .trace").nth(-2).locator(".point").nth(1)
    (_, nearest) = ring.evaluate("point => point.__data__.data")
    with you.rerun():
        ring.click(force=True)
    assert nearest == cf.model("item:learned").fit(movies).neighbors(356, 2)["neighbor"][1]
    assert f"item={nearest}" in you.page.url
    assert names() and chart.evaluate(span) == view


def test_an_edited_example_travels_in_its_link(visit):
    you = visit("how_it_works")
    you.cell("User A, Alien")
    with you.rerun():
        you.main.get_by_label("What User A gave Alien").fill("3,5")
        you.page.keyboard.press("Enter")
    you.cell("User A, Jaws")
    assert you.metrics() != visit("how_it_works").metrics()
    assert visit(you.page.url.removeprefix(you.url + "/")).text == you.text
    you.go("Compare")
    assert "Learned weights" in you.text


def test_a_swipe_over_a_chart_scrolls_the_page(visit):
    you = visit("similarity", **LOOKS["phone"])
    chart = you.main.locator(".nsewdrag").first
    chart.scroll_into_view_if_needed()
    box, before = chart.bounding_box(), you.main.evaluate("page => page.scrollTop")
    touches = you.page.context.new_cdp_session(you.page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for step in range(10):
        kind = "touchMove" if step else "touchStart"
        touches.send(
            "Input.dispatchTouchEvent",
            {"type": kind, "touchPoints": [{"x": x, "y": y - 20 * step}]},
        )
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    you.page.wait_for_function(
        f"document.querySelector('[data-testid=stMain]').scrollTop > {before + 80}"
    )
    you.page.wait_for_timeout(1000)  # A tap would only stop the page from gliding on.
    you.go("Predictions")
    expect(you.page.get_by_test_id("stSidebarNav")).not_to_be_in_viewport()
    you.tab("Hidden ones")
    heading = you.main.get_by_role("columnheader", name="User-based").bounding_box()
    assert heading["x"] + heading["width"] <= 390


def test_the_novelty_slider_stays_in_view(visit):
    you = visit("predictions?tab=export", **LOOKS["laptop"])
    slider = you.main.get_by_test_id("stSlider")
    slider.scroll_into_view_if_needed()
    before = titles(you)
    you.press(slider.locator("div:has(input[type=range])").first)
    assert titles(you) != before
    expect(slider).to_be_in_viewport()
