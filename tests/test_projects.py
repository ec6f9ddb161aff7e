"""Projects, and more data."""

import json
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import cf_core as cf
from cf_core.models import parts
from cf_core.reading import sources, stored
from tests.samples import INPUTS, ROOT, log, run, triples
from tests.test_docs import blocks

FRAME = log(0, 80, 60, 3000, fashion=0.3).assign(title=lambda f: "Film " + f["item"])
MODELS = ["item:learned", "user:knn,k=7", "combined", "mf", "popular"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, frame):
    Path(name).parent.mkdir(exist_ok=True)
    frame.to_csv(name, index=False)
    return name


def assert_same(found, expected):
    assert (found.kind, found.scale, len(found.events)) == (
        expected.kind,
        expected.scale,
        len(expected.events),
    )
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    assert list(found.titles) == list(expected.titles)


def test_the_page_runs():
    page = [ROOT / "docs/projects.md"]
    make, use = blocks("python", page)
    exec(make, {})
    for line in blocks("shell", page)[0].splitlines():
        command, _, target = line.removeprefix("cf-lab ").partition(" > ")
        done = run(*shlex.split(command))
        assert done.exit_code == 0, done.stderr
        Path(target or "output.txt").write_text(done.stdout)
    exec(use, {})
    lists = pd.read_csv("lists.csv")
    assert lists.groupby("user").size().tolist() == [10] * 300
    assert set(lists["item"]) <= {f"P{n}" for n in range(0, 120, 2)}
    assert len(cf.read_ratings("shop.cflab").events) == 47 * 200


def test_models_come_back_the_same_with_no_search(monkeypatch):
    ratings = cf.read_ratings(FRAME)
    cf.save("p.cflab", ratings, MODELS, repeats=True)
    before = {name: cf.model(name).fit(ratings) for name in MODELS}
    lists = {name: model.recommend_all(repeats=True) for name, model in before.items()}
    kinds = [parts.Part]
    for kind in kinds:
        kinds += kind.__subclasses__()
        monkeypatch.setattr(
            kind, "fit_settings", lambda part: pytest.fail(f"{type(part)} searched")
        )
    project = cf.open("p.cflab")
    assert_same(project.ratings, ratings)
    assert list(project.models) == MODELS
    for name, model in project.models.items():
        pd.testing.assert_frame_equal(model.recommend_all(), lists[name])


def test_another_process_predicts_the_same():
    ratings = cf.read_ratings(FRAME)
    cf.save("p.cflab", ratings, "combined")
    code = "import cf_core as cf; print(cf.open('p.cflab').models['combined'].predict(3, 7)[0])"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert float(printed) == approx(cf.model("combined").fit(ratings).predict(3, 7)[0], abs=1e-9)


def with_manifest(name, change):
    with zipfile.ZipFile("p.cflab") as old, zipfile.ZipFile(name, "w") as new:
        manifest = json.loads(old.read("cflab.json"))
        change(manifest)
        for member in old.namelist():
            new.writestr(member, json.dumps(manifest) if "json" in member else old.read(member))
    return name


def test_fitted_settings_serve_only_the_same_ratings():
    first = cf.read_ratings(written("a.csv", FRAME[:2500]))
    cf.save("p.cflab", first, "item:learned,traits=2")
    odd = with_manifest(
        "odd.cflab", lambda m: m["models"][0]["fitted"]["ratings"].update(ridge=777)
    )
    (model,) = cf.open(odd).models.values()
    assert model.settings_["ridge"] == 777
    assert (
        cf.compare([model], model.train_).results[0].rmse
        == cf.compare([model], first).results[0].rmse
    )
    (model,) = cf.open([odd, written("b.csv", FRAME[2500:])]).models.values()
    assert (
        model.settings_ == cf.model("item:learned,traits=2").fit(cf.read_ratings(FRAME)).settings_
    )


def test_version_1_opens_whole():
    project = cf.open(INPUTS / "version-1.cflab")
    ratings = project.ratings
    assert triples(ratings) == {
        ("a", "x"): 4, ("a", "y"): 1, ("b", "x"): 5, ("b", "z"): 4, ("c", "y"): 2, ("c", "p"): 3,
    }  # fmt: skip
    assert (len(ratings.events), ratings.scale, ratings.times[0]) == (7, (0, 10), 1709337600)
    assert list(ratings.titles) == ["Pen", "Lamp", "Mug", "Rug"]
    assert list(ratings.genres) == ["Desk", "Home", "Home", "Home"]
    assert list(ratings.labels("user")) == ["First", "Second", "Third"]
    assert ratings.account.plan["rating_column"] == "rating"
    assert project.rules == (("x", "y", "z", "p"), ("p",), "Home", False)
    assert project.choices == {"model": ["user:knn,k=3"], "seed": ["7"]}
    assert list(project.models) == ["user:knn,k=3", "combined"]
    assert list(project.models["user:knn,k=3"].recommend("a")["item"]) == ["z"]


def test_bad_projects_get_clear_errors(monkeypatch):
    cf.save("p.cflab", cf.read_ratings(FRAME), "item:learned")
    whole = Path("p.cflab").read_bytes()
    with pytest.raises(cf.InputError, match="newer CF Lab"):
        cf.open(with_manifest("new.cflab", lambda m: m.update(version=stored.VERSION + 1)))
    for change in (
        lambda m: m.pop("kind"),
        lambda m: m.update(models=3),
        lambda m: m.update(rules=[1]),
    ):
        with pytest.raises(cf.InputError, match="damaged"):
            cf.open(with_manifest("bad.cflab", change))
    for at in np.random.default_rng(0).integers(100, len(whole) // 2, 20):
        for damaged in (whole[:at], whole[:at] + bytes(100) + whole[at + 100 :]):
            Path("bad.cflab").write_bytes(damaged)
            with pytest.raises(cf.InputError, match="damaged"):
                cf.open("bad.cflab")
    monkeypatch.setattr(sources, "MOST_RATINGS", 100)
    with pytest.raises(cf.InputError, match="past the limit"):
        cf.open("p.cflab")


def test_a_save_that_fails_or_was_not_meant_leaves_the_old_file(monkeypatch):
    cf.save("p.cflab", cf.read_ratings(FRAME))
    whole = Path("p.cflab").read_bytes()
    assert "--force" in run("save", written("a.csv", FRAME[:99]), "--out", "p.cflab").stderr
    assert ".cflab" in run("save", "a.csv", "--out", "a.csv", "--force").stderr
    monkeypatch.setattr(stored.parquet, "write_table", lambda *_, **__: Path("no/such").touch())
    with pytest.raises(cf.InputError, match="cannot be written"):
        cf.save("p.cflab", cf.read_ratings("a.csv"))
    assert Path("p.cflab").read_bytes() == whole
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "p.cflab"]


@pytest.mark.parametrize("kind", ["explicit", "implicit"])
@pytest.mark.parametrize("seed", range(3))
def test_any_way_of_joining_equals_one_file(kind, seed):
    frame = FRAME.sort_values("rating", kind="stable")[
        :: seed + 1
    ]  # The scale widens, part by part.
    if kind == "implicit":
        frame = frame.assign(rating=frame["rating"] - 2.5).rename(columns={"rating": "quantity"})[
            ::-1
        ]
    cuts = [0, *np.sort(np.random.default_rng(seed).integers(70, len(frame) // 2, 2)), None]
    files = [
        written(f"days/{n}.csv", frame[cuts[n] : cuts[n + 1]].iloc[:, :: -1 if n else 1])
        for n in range(3)
    ]
    expected = cf.read_ratings(written("all.csv", frame), kind=kind)
    cf.save("p.cflab", cf.read_ratings(files[0], kind=kind))
    assert_same(cf.read_ratings(files, kind=kind), expected)
    assert_same(cf.read_ratings("days", kind=kind), expected)
    assert_same(cf.read_ratings(["p.cflab", "days"]), expected)
    assert_same(cf.read_ratings([cf.read_ratings(file, kind=kind) for file in files]), expected)


def test_a_file_counts_once_and_other_headings_are_refused():
    first, copy = written("a.csv", FRAME), written("copy.csv", FRAME)
    cf.save("p.cflab", cf.read_ratings(first))
    for sources_ in ([first, copy], ["p.cflab", copy], [cf.read_ratings(first)] * 2):
        twice = cf.read_ratings(sources_)
        assert len(twice.events) == len(FRAME) and "added already" in str(twice.account)
    other = written("other.csv", FRAME.rename(columns={"rating": "stars"}))
    for start in (first, "p.cflab"):
        with pytest.raises(cf.InputError, match=r"other\.csv does not go with"):
            cf.read_ratings([start, other])


def test_what_was_stated_holds_for_later_files():
    first = cf.read_ratings(written("a.csv", FRAME[:2000]), scale=(1, 10), ignore_rows="item=3")
    cf.save("p.cflab", first)
    both = cf.read_ratings(["p.cflab", written("b.csv", FRAME[2000:])])
    assert both.scale == (1, 10) and "3" not in both.item_ids


def test_a_folder_may_have_a_quiet_day_a_broken_row_and_new_titles():
    rows = FRAME[["user", "item", "rating", "time"]]
    cf.save("p.cflab", cf.read_ratings(FRAME[:1000], min_per_user=2))
    written("days/1.csv", rows[:1000])
    written("days/2.csv", rows[:0])
    Path("days/3.csv").touch()
    Path("days/4.csv").write_text(rows[1000:].to_csv(index=False) + "9,8,4,2,1\n")
    found = cf.read_ratings("days")
    assert len(found.events) == len(FRAME) and found.account.skipped.count == 1
    written("more/week.csv", FRAME[1000:].assign(title=""))
    written("more/products.csv", pd.DataFrame({"item": [1, 2], "title": ["New one", "New two"]}))
    assert list(cf.read_ratings(["p.cflab", "more"]).titles[:3]) == ["Film 0", "New one", "New two"]
