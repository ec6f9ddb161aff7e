import csv
import html
import io
import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import cf_core as cf
from cf_core.reporting import reproduce
from cf_core.text import to_csv
from tests.samples import INPUTS, from_matrix, random_matrix, run

PLAIN, MARKUP = INPUTS / "plain.csv", INPUTS / "titles-that-look-like-markup.csv"


def table(done):
    assert done.exit_code == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout), dtype={"user": str, "item": str})


def test_compare_gives_the_library_s_figures(movies):
    models = ["user:knn", "item:knn", "popular"]
    found = json.loads(run("compare", "movies", "--json", *(f"--model={m}" for m in models)).stdout)
    expected = cf.compare(models, *cf.split(movies))
    assert found["verdict"]["winner"] == "item:knn"
    assert found["verdict"]["low"] == expected.verdict.low
    for row, result in zip(found["results"], expected.results, strict=True):
        assert all(
            row[key] == getattr(result, key)
            for key in ("model", "rmse", "mae", "n", "fallbacks", "ndcg")
        )


def test_too_few_ratings_is_still_strict_json():
    found = json.loads(run("compare", PLAIN, "--json", "--tune").stdout, parse_constant=pytest.fail)
    assert found["verdict"]["winner"] is found["verdict"]["low"] is None


@pytest.mark.parametrize("header", ["", "user,item\n", "userId,movieId,rating\n"])
def test_predict_keeps_the_order_of_the_pairs(tmp_path, header):
    pairs = [("103", "501"), ("101", "502"), ("nobody", "502"), ("101", "502")]
    (tmp_path / "pairs.csv").write_text(header + "".join(f"{u},{i}\n" for u, i in pairs))
    done = run("predict", PLAIN, "--pairs", tmp_path / "pairs.csv", "--model", "user:knn")
    found = table(done)
    assert list(found) == ["user", "item", "prediction", "neighbors"]
    assert list(zip(found["user"], found["item"], strict=True)) == pairs
    model = cf.model("user:knn").fit(cf.read_ratings(PLAIN))
    assert list(found["prediction"]) == approx(model.predict(found["user"], found["item"]))
    assert "'nobody'" in done.stderr


def test_recommend_for_one_and_for_all():
    everyone, one = (
        table(run("recommend", PLAIN, "-n", 3)),
        table(run("recommend", PLAIN, "-n", 3, "--user", 101)),
    )
    assert list(one) == ["user", "rank", "item", "title", "score", "prediction"]
    assert len(everyone) == 36
    pd.testing.assert_frame_equal(everyone[:3], one)
    terms = table(run("explain", PLAIN, "--user", 101, "--item", one["item"][0]))
    assert list(terms.groupby("part")["value"].sum()) == approx(
        [one["prediction"][0], one["score"][0]]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["inspect", "missing.csv"], "no file"),
        (["recommend", PLAIN, "--user", "nobody"], "'nobody'"),
        (["compare", PLAIN, "--model", "item:knn,k=-1"], "whole number"),
        (["compare", INPUTS / "spaces.txt", "--split", "time"], "no times"),
        (["compare", PLAIN, "--folds", "1"], "2 to 20"),
        (["compare", PLAIN, "--seed", "-1"], "seed"),
        (["compare", PLAIN, "--test", PLAIN], "test rating"),
        (["compare", PLAIN, "--report", PLAIN], ".html"),
        (["predict", PLAIN, "--pairs", INPUTS / "empty.csv"], "empty"),
        (["serve", INPUTS / "empty.csv"], "empty"),
    ],
)
def test_bad_input_exits_with_status_2(arguments, message):
    done = run(*arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    frame = pd.DataFrame({"=a": ["=1+1", "@x", "-273", "-2+3", " +1 x"], "b": [-1.5, 0, 1, 2, 3]})
    assert to_csv(frame) == "'=a,b\n'=1+1,-1.5\n'@x,0\n-273,1\n'-2+3,2\n' +1 x,3\n"
    rows = list(csv.DictReader(io.StringIO(run("recommend", MARKUP).stdout)))
    assert {row["title"] for row in rows if row["item"] == "=1+1"} == {"'=1+1"}
    assert ",=" not in run("recommend", MARKUP, "--spreadsheet").stdout


@pytest.mark.parametrize(
    "options",
    [
        "--model item:knn,k=5 --model user:learned --model item:textbook --between item:textbook "
        "user:learned --seed 7",
        "--folds 3 --top 4 --tune --model user:knn --min-per-user 15",
        "--split latest --scale -1 5 --user-column 2 --item-column 1",
        "--split random --model item:knn",
        "--test 'held out.csv' --kind implicit",
    ],
)
def test_the_report_s_command_and_the_code_give_the_same_numbers(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    frame = from_matrix(random_matrix(0, 50, 40)).to_frame()
    frame = frame.assign(user="secret" + frame["user"], time=range(len(frame)))
    frame.to_csv("it's <b>mine.csv", index=False)
    frame[::5].to_csv("held out.csv", index=False)
    made, report = [], cf.html_report
    monkeypatch.setattr(cf, "html_report", lambda c, ask: made.append(c) or report(c, ask))
    first = run(
        "compare", "it's <b>mine.csv", *shlex.split(options), "--json", "--report", "r.html"
    )
    page = (tmp_path / "r.html").read_text(encoding="utf-8").split("</head>\n<body>")[-1]
    assert "secret" not in page or "--user-column 2" in options  # There they are the items.
    assert ": •" in page and "<b>mine" not in page
    command = html.unescape(re.search(r'<pre id="command">(.*)</pre>', page)[1])
    again, names = run(*shlex.split(command)[1:], "--json"), {}
    exec(reproduce.comparison_code(made[0]), names)

    def numbers(found):
        return found["verdict"], [{**row, "seconds": 0} for row in found["results"]]

    expected = numbers(json.loads(first.stdout))
    assert numbers(json.loads(again.stdout)) == numbers(names["result"].to_dict()) == expected
    assert all(f"{row['ndcg']:.4f}" in page for row in expected[1])


def test_a_newcomer_s_list_and_the_neighbors():
    model = cf.model("item:learned").fit(cf.read_ratings(PLAIN))
    listed = table(run("recommend", PLAIN, "--newcomer"))
    assert list(listed["item"]) == list(model.recommend({})["item"])
    assert "--newcomer" in run("recommend", PLAIN, "--user", "nobody").stderr
    found = table(run("neighbors", PLAIN, "-n", 2))
    assert list(found["similarity"]) == approx(list(model.all_neighbors(2)["similarity"]))


def test_csv_cells_read_back():
    frame = pd.DataFrame({"a": ['x,"y"', "two\nlines", None], "b": [1 / 3, 1234567.125e-12, None]})
    assert to_csv(frame[:0]) == "a,b\n"
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(to_csv(frame))), frame, rtol=1e-9, atol=0)


@pytest.mark.parametrize(
    ("name", "quoted"),
    [("my ratings.csv", '"my ratings.csv"'), ("R&D's.csv", '"R&D\'s.csv"'), ("$5.csv", "'$5.csv'")],
)
def test_the_report_s_command_is_quoted_for_every_shell(name, quoted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes((INPUTS / "plain.csv").read_bytes())
    command = reproduce.command(cf.compare(["item:knn,k=5"], cf.read_ratings(name)))
    assert command == f"cf-lab compare {quoted} --model item:knn,k=5"


def test_no_command_replaces_a_file_that_it_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d").mkdir()
    Path("d/train.csv").write_bytes(PLAIN.read_bytes())
    Path("link.html").symlink_to("d/train.csv")
    for arguments in (
        ["split", "d", "--out", "d", "--force"],
        ["split", "d/train.csv", "--out", "d", "--folds", 2, "--force"],
        ["split", PLAIN, "--items", "d/train.csv", "--out", "d", "--force"],
        ["compare", "d", "--report", "link.html"],
        ["compare", PLAIN, "--test", "d/train.csv", "--report", "link.html"],
        ["compare", PLAIN, "--lists", "mine=link.html", "--report", "link.html"],
    ):
        done = run(*arguments)
        assert done.exit_code == 2 and "is read" in done.stderr
    assert [path.read_bytes() for path in Path("d").iterdir()] == [PLAIN.read_bytes()]


def test_split_replaces_nothing_unasked_and_leaves_no_stale_folds(tmp_path):
    def files():
        return sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*"))

    assert run("split", PLAIN, "--out", tmp_path, "--folds", 3).exit_code == 0
    (tmp_path / "fold-1" / "mine.txt").touch()
    before = files()
    assert "--force" in run("split", PLAIN, "--out", tmp_path).stderr and files() == before
    assert run("split", PLAIN, "--out", tmp_path, "--force").exit_code == 0
    assert files() == ["fold-1", "fold-1/mine.txt", "test.csv", "train.csv"]


def test_no_predictions_holds_for_one_user_too():
    lines = run("recommend", "movies", "--user", 15, "--no-predictions").stdout.splitlines()[1:]
    assert [line[-1] for line in lines] == [","] * 10
