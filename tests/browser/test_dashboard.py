"""The dashboard in Chromium."""

import io
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect

import cf_core as cf
from benchmarks.browsing import dashboard
from pages._analysis.catalog import most_rated_in
from pages._ui.shell import PAGES
from tests.samples import INPUTS, ROOT


def rmses(ratings, method="learned", sides=("item", "user"), **how):
    results = cf.compare(
        [f"{side}:{method}" for side in sides], ratings, lists=False, **how
    ).results
    return [f"{result.rmse:.3f}" for result in results]


def cells(visitor, table):
    """A table is drawn on a canvas, but keeps a copy for screen readers."""
    rows = visitor.page.get_by_test_id("stDataFrame").nth(table).locator("tbody tr")
    rows.first.wait_for(state="attached")
    return [row.locator("td").all_text_contents() for row in rows.all()]


def test_the_three_minute_demo(visit, movies):
    you = visit()
    assert "Item-based wins" in you.text
    assert you.metrics() == rmses(movies)
    you.side("user")
    assert you.metrics() == rmses(movies)[::-1]
    you.side("item")

    you.go("Similarity")
    you.choose("How many", "100")
    model = cf.model("item:learned").fit(movies)
    block = cf.heatmap(model, most_rated_in(movies, "item", 100))
    for row, column in ((12, 70), (3, 4)):
        you.click_cell(row, column, 100)
        assert (
            f"Similarity {block.similarity[row, column]:.3f}. {block.overlap[row, column]} users"
            in you.text
        )
    you.choose("Second item", block.labels[9], type_it=True)
    assert f"Similarity {block.similarity[3, 9]:.3f}." in you.text
    you.tab("Map")
    assert "400 items" in you.text

    you.go("Predictions")
    you.choose("User", "User 15", type_it=True)
    listed = model.recommend(15)
    assert [row[1] for row in cells(you, 0)] == list(listed["title"])
    you.click_row(2)
    assert model.explain(15, listed["item"][2]).sentence in you.text
    assert "Number 3 on this list" in you.text
    everyone = pd.read_csv(io.BytesIO(you.download("Every user's list")))
    assert list(everyone.query("user == 15")["title"]) == list(listed["title"])

    you.go("Try it")
    mine = {"260": 5, "1196": 5, "1210": 4}
    for item, stars in mine.items():
        title = movies.titles[movies.code("item", item)]
        if title not in you.text:
            you.choose("Add another", title, type_it=True)
        card = you.main.get_by_test_id("stColumn").filter(has_text=title).first
        you.press(card.get_by_test_id("stFeedback").get_by_role("radio").nth(stars - 1))
    you.go("How it works")
    assert "Find who is alike" in you.text
    you.go("Try it")
    for table, side in enumerate(("item", "user")):
        expected = cf.model(f"{side}:learned").fit(movies).recommend(mine)
        assert [row[1] for row in cells(you, table)] == list(expected["title"])
    assert sorted(cf.read_ratings(io.BytesIO(you.download("My ratings"))).values) == [4, 5, 5]
    you.button("Clear")
    assert "anyone with no history" in you.text


def test_a_link_shows_a_colleague_the_same_screen(visit):
    you = visit()
    you.choose("Data set", "Lectures")
    you.choose("Method", "Nearest neighbors")
    you.side("user")
    you.press(you.page.get_by_text("Settings", exact=True))
    you.choose("Neighbors (k)", "5")
    assert you.metrics() == rmses(cf.load("lectures"), "knn,k=5", ("user", "item"))
    you.go("Predictions")
    expect(you.page.get_by_role("combobox", name="Neighbors (k)", exact=True)).to_have_value("5")
    you.choose("User", "User 77", type_it=True)
    colleague = visit(you.page.url.removeprefix(you.url + "/"))
    assert cells(colleague, 0) == cells(you, 0)
    assert "user=77" in you.page.url


@pytest.mark.parametrize("page", PAGES)
def test_a_link_straight_to_a_page_works_on_a_fresh_server(visit, page):
    command = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py")]
    with dashboard(command, "--server.port") as fresh:
        you = visit(f"{page}?model=user:knn", fresh.url)
        assert you.main.locator("h1").count() == 1
        current = you.page.get_by_test_id("stSidebarNav").locator("[aria-current=page]")
        assert page == "compare" or PAGES[page][0] in current.inner_text()
        expect(you.page.get_by_role("combobox", name="Method")).to_have_value("Nearest neighbors")
        you.page.close()


def test_uploads_are_private_and_outlive_failures(visit, movies, tmp_path):
    frame, path = movies.to_frame(), tmp_path / "mine.csv"
    frame.to_csv(path, index=False)
    you = visit("data")
    you.upload(path)
    for name, message in {
        "empty.csv": "is empty",
        "titles-not-ratings.csv": "does not look like ratings",
    }.items():
        you.upload(INPUTS / name)
        assert message in you.text
        assert you.metrics()[0] == "100,004"
    you.go("Compare")
    before = cells(you, 0)
    assert you.metrics() == rmses(movies)

    stranger = visit("?data=upload")
    assert "not part of a link" in stranger.text
    assert "mine.csv" not in stranger.page.content()

    tested = cf.split(movies).test.to_frame().query("rating == 5").iloc[0]
    frame.loc[(frame["user"] == tested["user"]) & (frame["item"] == tested["item"]), "rating"] = 0.5
    frame.to_csv(path, index=False)
    you.go("Data")
    you.upload(path)
    you.go("Compare")
    after = cf.compare(["item:learned"], cf.read_ratings(path), lists=False).results[0].rmse
    assert float(cells(you, 0)[0][1]) == pytest.approx(after, abs=5e-5)
    assert cells(you, 0)[0][1] != before[0][1]


def test_a_reading_is_seen_before_it_counts(visit):
    you = visit("data")
    you.upload(INPUTS / "item-first-no-header.csv")
    assert "Users look like: B501" in you.text
    assert you.metrics()[0] == "100,004"
    you.choose("Users", "2: A101")  # The items' column, so the two swap.
    assert "Users look like: A101" in you.text
    you.button("Swap users and items")
    you.button("Swap users and items")
    you.button("Use it")
    assert you.metrics()[:3] == ["77", "12", "15"]

    you.upload(INPUTS / "wide-zero-filled.csv")
    assert "Is zero a score" in you.text
    you.button("Zero means not rated")
    you.button("Change how it is read")
    you.choose("Layout", "Matrix, items in rows")
    assert you.metrics()[:3] == ["77", "12", "15"]
    you.button("Use it")
    assert you.metrics()[:3] == ["77", "15", "12"]


def test_a_new_file_starts_afresh_and_files_can_be_removed(visit):
    you = visit("data")
    you.upload(INPUTS / "titles-not-ratings.csv")
    you.choose("Layout", "Matrix, users in rows")
    you.upload(INPUTS / "plain.csv")
    assert you.metrics()[:3] == ["77", "12", "15"]
    you.page.get_by_role("button", name="Add titles").click()
    you.upload(INPUTS / "titles-not-ratings.csv", nth=1)
    you.go("Compare")
    you.go("Data")
    assert "Titles for 15 of 15 items" in you.text
    you.button("Remove the titles (titles-not-ratings.csv)")
    assert "Titles for" not in you.text
    you.button("Remove")
    assert you.metrics()[0] == "100,004"
    assert "plain.csv" not in you.page.content()


def test_titles_that_look_like_markup_show_as_typed(visit, tmp_path):
    frame = pd.read_csv(INPUTS / "titles-that-look-like-markup.csv", dtype=str)
    more = [":smile: www.a.org", "a@b.org -> :material/star:", "&amp; <i>y</i> ~~z~~ \\"]
    frame["movieId"] = frame["movieId"].replace(
        dict(zip(["1917", "#1", "a_b_c"], more, strict=True))
    )
    extra = frame[frame["movieId"].isin(more)].assign(
        movieId=lambda f: f["movieId"].map(dict(zip(more, ["1917", "#1", "a_b_c"], strict=True)))
    )
    pd.concat([frame, extra]).to_csv(tmp_path / "marked.csv", index=False)
    titles = {*frame["movieId"], *extra["movieId"]}
    you = visit("data")
    you.upload(tmp_path / "marked.csv")
    you.go("Similarity")
    ticks = {
        tick.rpartition("  ")[0] for tick in you.main.locator(".ytick text").all_text_contents()
    }
    assert ticks >= {title for title in titles if len(title) < 28}
    you.go("Try it")
    for title in titles:
        if title not in you.text.splitlines():
            you.choose("Add another", title, type_it=True)
        assert title in you.text.splitlines()
    you.press(you.main.get_by_test_id("stFeedback").first.get_by_role("radio").last)
    assert (
        you.main.locator("[data-testid=stMarkdown] :is(a, img, em, i, del, code, .katex)").count()
        == 0
    )
    you.go("Predictions")
    lists = you.download("Every user's list").decode("utf-8-sig")
    assert ",'=1+1," in lists and ",=" not in lists and ",-273," in lists
    assert not [url for url in you.requests if "x.png" in url]


def test_a_test_file_and_the_report(visit, browser, movies, tmp_path):
    train, test = cf.split(movies, seed=5)
    test.to_frame().to_csv(tmp_path / "test.csv", index=False)
    you = visit()
    you.tab("Test setup")
    you.choose("Test on", "My own test file")
    you.upload(tmp_path / "test.csv")
    assert you.metrics() == rmses(train, test=test)
    you.tab("Report and code")
    (tmp_path / "report.html").write_bytes(you.download("Download the report"))

    page, noise = browser.new_page(), []
    page.on("request", lambda request: noise.append(request.url))
    page.on("pageerror", lambda error: noise.append(error))
    page.on("console", lambda line: noise.append(line.text))
    page.goto((tmp_path / "report.html").as_uri(), wait_until="networkidle")
    assert noise == [(tmp_path / "report.html").as_uri()]
    assert page.locator("h1").inner_text() == you.main.locator("h1").inner_text()
    expect(page.locator(".chart:has(.main-svg)")).to_have_count(9)
    assert "--test test.csv" in page.locator("#command").inner_text()


def test_serve_opens_on_the_given_data(visit):
    command = [
        sys.executable,
        "-m",
        "cf_core",
        "serve",
        str(INPUTS / "mostly-zeros.csv"),
        "--zeros",
        "missing",
    ]
    with dashboard(command) as started:
        you = visit("data", started.url)
        assert you.metrics()[:3] == ["20", "9", "11"]
        you.page.close()
