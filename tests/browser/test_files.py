"""Uploads, test files, models from outside and the report."""

import io
import sys
import zipfile
from copy import copy

import pandas as pd
from playwright.sync_api import expect

import cf_core as cf
from benchmarks.browsing import dashboard
from tests.browser.expecting import rmses, titles
from tests.samples import INPUTS, log


def test_an_upload_is_private_and_outlives_failures_and_reloads(visit, movies, tmp_path):
    frame, path = movies.to_frame()[:20_000], tmp_path / "mine.csv"
    frame.to_csv(path, index=False)
    you = visit("data")
    you.use(path)
    for name, message in {
        "empty.csv": "is empty",
        "titles-not-ratings.csv": "does not look like ratings",
    }.items():
        you.upload(INPUTS / name)
        assert message in you.text
        assert you.metrics()[0] == "20,000"
    you.go("Compare")
    you.reload()
    assert you.metrics() == rmses(cf.read_ratings(path))

    stranger = visit(you.page.url.removeprefix(you.url + "/"))
    assert "not part of a link" in stranger.text
    assert "mine.csv" not in stranger.page.content()

    before = you.metrics()
    frame.assign(rating=frame["rating"].where(frame.index % 50 > 0, 1)).to_csv(path, index=False)
    you.go("Data")
    you.use(path)
    you.go("Compare")
    assert you.metrics() == rmses(cf.read_ratings(path)) != before


def test_a_reading_is_seen_before_it_counts(visit):
    you = visit("data")
    you.upload(INPUTS / "item-first-no-header.csv")
    assert "15 users\nB501" in you.text
    assert you.metrics()[0] == "100,004"
    you.give_role("file column 2", "Users")  # The items' column, so the two swap.
    assert "12 users\nA101" in you.text
    you.button("Swap users and items")
    you.button("Swap users and items")
    you.button("Use it")
    assert you.metrics()[:3] == ["77", "12", "15"]

    you.upload(INPUTS / "wide-zero-filled.csv")
    assert "Is zero a score" in you.text
    expect(you.page.get_by_role("button", name="Use it")).to_be_disabled()
    you.press(you.page.get_by_text("Zero is a score: 180 ratings"))
    you.press(you.page.get_by_text("Zero means not rated: 77 ratings"))
    you.button("Use it")
    you.button("Change how it is read")
    you.give_role("file column 1", "Items")
    assert you.metrics()[:3] == ["77", "12", "15"]
    you.button("Use it")
    assert you.metrics()[:3] == ["77", "15", "12"]


def test_any_line_of_the_sheet_can_be_given_another_role(visit, tmp_path):
    (path := tmp_path / "club.csv").write_text(
        "Film,Ann,Bob,Cy,Total\nUp,1,2,3,6\nBig,4,5,,9\nJaws,2,,2,4\nAverage,2.3,3.5,2.5,\n"
    )
    you = visit("data")
    you.upload(path)
    assert "3 users" in you.text and "3 items" in you.text and "7 ratings" in you.text
    you.give_role("file column 3", "Ignore")
    you.give_role("file row 2", "Ignore")
    you.give_role("file row 5", "Data")
    you.button("Use it")
    assert you.metrics()[:3] == ["5", "2", "3"]


def test_a_new_file_starts_afresh_and_files_can_be_removed(visit):
    you = visit("data")
    you.upload(INPUTS / "titles-not-ratings.csv")
    you.give_role("file column 2", "Users")
    you.use(INPUTS / "plain.csv")
    assert you.metrics()[:3] == ["77", "12", "15"]
    you.page.get_by_role("button", name="Add titles").click()
    you.upload(INPUTS / "titles-not-ratings.csv", nth=1)
    you.button("Use it")
    you.go("Compare")
    you.go("Data")
    assert "Titles for 15 of 15 items" in you.text
    you.button("Remove the titles (titles-not-ratings.csv)")
    assert "Psycho" in you.text  # Only accepting changes the set in use.
    you.button("Use it")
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
    typed = {*frame["movieId"], *extra["movieId"]}
    you = visit("data")
    you.use(tmp_path / "marked.csv")
    you.go("Similarity")
    ticks = set(you.main.locator(".ytick text").all_text_contents())
    assert ticks >= {title for title in typed if len(title) < 27}
    you.go("Try it")
    for title in typed:
        if title not in you.text:
            you.find("Or find one", title)
        assert title in you.text
    you.press(you.main.get_by_test_id("stFeedback").first.get_by_role("radio").last)
    assert (
        you.main.locator("[data-testid=stMarkdown] :is(a, img, em, i, del, code, .katex)").count()
        == 0
    )
    you.go("Predictions")
    you.tab("Novelty and files")
    lists = you.download("Every user's list").decode("utf-8-sig")
    assert ",'=1+1," in lists and ",=" not in lists and ",-273," in lists
    assert not [url for url in you.requests if "x.png" in url]


def test_a_test_file_and_the_report(visit, browser, movies, tmp_path):
    train, test = cf.split(movies, seed=5)
    test.to_frame().to_csv(tmp_path / "test.csv", index=False)
    you = visit()
    you.tab("Setup and report")
    you.choose("Test on", "My own test file")
    you.upload(tmp_path / "test.csv")
    assert you.metrics() == rmses(train, test=test)
    (tmp_path / "report.html").write_bytes(you.download("Download the report"))

    page, noise = browser.new_page(), []
    page.on("request", lambda request: noise.append(request.url))
    page.on("pageerror", lambda error: noise.append(error))
    page.on("console", lambda line: noise.append(line.text))
    page.goto((tmp_path / "report.html").as_uri(), wait_until="networkidle")
    assert noise == [(tmp_path / "report.html").as_uri()]
    assert page.locator("h1").inner_text() == you.main.locator("h1").inner_text()
    expect(page.locator(".chart:has(.main-svg)")).not_to_have_count(0)
    expect(page.locator(".chart:not(:has(.main-svg))")).to_have_count(0)
    assert "--test test.csv" in page.locator("#command").inner_text()
    page.close()
    assert "made with a test file" in visit(you.page.url.removeprefix(you.url + "/")).text
    you.button("Remove the test file")
    assert you.metrics() == rmses(movies)


def test_a_model_from_outside_is_judged_like_any_other(visit, tmp_path):
    you = visit("?tab=models&open=figures")
    you.page.get_by_text("Bring your own model").click()
    with zipfile.ZipFile(io.BytesIO(you.download("Download the split"))) as archive:
        test = pd.read_csv(archive.open("test.csv"))
    guesses = test[["user", "item"]].assign(prediction=3.0)
    guesses[1:].to_csv(tmp_path / "threes.csv", index=False)
    you.upload(tmp_path / "threes.csv")
    assert "lacks 1 test pair" in you.main.get_by_test_id("stAlert").inner_text()
    guesses.to_csv(tmp_path / "threes.csv", index=False)
    you.upload(tmp_path / "threes.csv")
    actual = cf.split(cf.load("movies")).test.values
    assert ["threes", f"{((actual - 3) ** 2).mean() ** 0.5:.4f}"] in [
        row[:2] for row in you.table("Each model's figures")
    ]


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
        assert str(INPUTS) not in you.page.content()
        you.page.close()


def test_a_titles_file_leaves_nothing_behind_for_the_next(visit, tmp_path):
    files = {
        "r.csv": "user,item,rating\na,1,5\na,2,3\nb,1,4\nb,2,1\n",
        "first.csv": "item,title,german\n1,Jaws,Hai\n2,Up,Oben\n",
        "next.csv": "item,title,price\n1,Heat,9.99\n2,Big,4.99\n",
        "bad.csv": "item,title\n8,Tron\n9,Elf\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    you = visit("data")
    you.use(tmp_path / "r.csv")

    def add_titles(name):
        you.page.get_by_role("button", name="Add titles").click()
        you.upload(tmp_path / name, nth=1)

    add_titles("first.csv")
    you.give_role("titles column 3", "Titles")
    assert "2 items\nHai, Oben" in you.text
    you.button("Use it")
    you.button("Remove the titles")
    add_titles("next.csv")
    assert "2 items\nHeat, Big" in you.text
    you.button("Remove the titles")
    add_titles("bad.csv")
    assert "No id in bad.csv" in you.text
    expect(you.page.get_by_text("From GroupLens, for research")).not_to_be_visible()


def test_a_tab_says_so_when_another_removes_its_upload(visit):
    you = visit("data")
    you.use(INPUTS / "plain.csv")
    assert you.page.evaluate("document.cookie").count("cf_lab") == 0
    other = copy(you)
    other.page = you.page.context.new_page()
    other.page.goto(you.page.url)
    other.page.get_by_role("button", name="Remove").click()
    expect(other.page.get_by_text("In use: Movies")).to_be_visible()
    other.page.close()
    for page in ("Compare", "Similarity"):
        you.go(page)
        assert "removed or replaced in another tab" in you.text
    you.button("Got it")
    assert "another tab" not in you.text


def test_a_shop_saves_its_work_and_goes_on_with_more(visit, tmp_path):
    orders = log(0, 80, 60, 3000).drop(columns="rating").rename(columns={"user": "customer"})
    files = [tmp_path / f"{n}.csv" for n in range(3)]
    for n, file in enumerate(files):
        orders[1000 * n :][:1000].to_csv(file, index=False)
    (tmp_path / "stock.csv").write_text("\n".join(map(str, range(30))))
    you = visit("data")
    you.use(files[:2])
    you.go("Compare")
    you.choose("Method", "Nearest neighbors")
    you.press(you.page.get_by_text("Repeats are common"))
    assert "usual ones" in you.text
    you.go("Predictions")
    you.find("Another customer", "15")
    you.button("Rules")
    you.upload(tmp_path / "stock.csv", 1)
    you.find("Never list this product", "12")
    with you.rerun():
        you.page.keyboard.press("Escape")
    shown = titles(you)
    assert "Only 30, never 1, repeats" in you.text
    you.go("Data")
    (tmp_path / "shop.cflab").write_bytes(you.download("Save the project"))
    assert list(cf.open(tmp_path / "shop.cflab").models["item:knn"].recommend(15)["title"]) == shown

    later = visit("data")
    later.use(tmp_path / "shop.cflab")
    later.go("Predictions")
    assert titles(later) == shown
    later.go("Data")
    later.page.get_by_role("button", name="Add more").click()
    later.upload(files[1:], 1)
    assert "1.csv was added already" in later.text
    later.button("Use it")
    later.go("Predictions")
    model = cf.model("item:knn").fit(cf.read_ratings(files))
    expected = model.recommend(15, among=range(30), exclude=[12], repeats=True)
    assert titles(later) == list(expected["title"]) != shown
