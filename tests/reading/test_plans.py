"""What is stated is obeyed, nothing is dropped for its statistics, and a doubt is one question."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cf_core as cf
from cf_core.errors import AmbiguousInputError
from cf_core.reading import read_pairs
from tests.reading.test_kinds import GRID, LONG, RATED, answered, offered
from tests.samples import INPUTS, read_text, run, triples

TEXT = LONG.to_csv(index=False)


def without(*names):
    return {pair: rating for pair, rating in RATED.items() if not set(pair) & set(names)}


@pytest.mark.parametrize("path", sorted((INPUTS / "hard").glob("*.[ctx]*")), ids=lambda p: p.name)
def test_every_answer_and_every_whole_plan_reads_without_a_question(path):
    try:
        readings = [cf.read_ratings(path)]
    except AmbiguousInputError as question:
        readings = [cf.read_ratings(path, **answer) for answer in question.answers.values()]
        for label, ratings in zip(question.answers, readings, strict=True):
            assert f"{ratings.n_users:,} user" in label and f"{ratings.n_items:,} item" in label
    except cf.InputError:
        assert path.name in ("a-note.txt", "one-persons-export.csv")
        return
    for ratings in readings:
        again = cf.read_ratings(path, **json.loads(json.dumps(ratings.account.plan)))
        assert (triples(again), again.scale) == (triples(ratings), ratings.scale)


@pytest.mark.parametrize("text", [TEXT, GRID.to_csv()])
def test_rows_are_ignored_by_name(text):
    for given in ("Ann,Bob", ["Ann", "Bob"]):
        ratings = read_text(text, ignore_rows=given)
        assert triples(ratings) == without("Ann", "Bob")
        assert ratings.account.skipped.count == len(RATED) - len(ratings)
    with pytest.raises(cf.InputError, match="no row 'Nobody'"):
        read_text(text, ignore_rows="Nobody")


def test_rows_and_columns_are_ignored_by_number_also_on_the_command_line(tmp_path):
    GRID.to_csv(path := tmp_path / "sheet.csv")
    expected = without("Ann", "Alien", "Up")
    assert triples(cf.read_ratings(path, ignore_rows=2, ignore_columns=[2, "Up"])) == expected
    done = run("inspect", path, "--json", "--ignore-rows", "2", "--ignore-columns", "Alien,Up")
    assert json.loads(done.stdout)["ratings"] == len(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rating_column": "3+4"}, "one column for the rating"),
        ({"ignore_rows": "none=u"}, "no row 'none=u'"),
    ],
)
def test_an_option_that_cannot_be_followed_is_refused(options, message):
    with pytest.raises(cf.InputError, match=message):
        read_text("user,item,rating,a,b\nu,x,3,1,2\nv,x,4,1,2\n", **options)


def test_two_doubts_make_one_question():
    sheet = GRID.assign(Zz=GRID.sum(axis=1)).rename(index={"Ann": "Ayşe", "Bob": "Gökhan"})
    renamed = {({"Ann": "Ayşe", "Bob": "Gökhan"}.get(u, u), i): r for (u, i), r in RATED.items()}
    options = offered(sheet.rename_axis(None).to_csv().encode("cp1254"), renamed).account.options
    assert options.keys() == {"encoding", "layout", "ignore_columns"}


def test_a_busy_user_0_stays_in_a_scipy_matrix():
    matrix = np.zeros((40, 120))
    matrix[0], matrix[1:, :2] = np.arange(120) % 5 + 1, 3
    assert len(cf.read_ratings(sparse.csr_array(matrix))) == 120 + 78
    with pytest.raises(AmbiguousInputError, match="zero"):
        cf.read_ratings(matrix)


def test_a_crowd_without_a_name_is_asked_about():
    offered(TEXT + "".join(f"NA,{n},3\n" for n in range(200)))


@pytest.mark.parametrize("stray", [6, 0, 10])
def test_one_stray_among_many_ratings_is_asked_about(stray):
    text = "user,item,rating\n" + "".join(f"{n // 9},{n % 9},{n % 5 + 1}\n" for n in range(900))
    ratings = answered(f"{text}a,b,{stray}\n", scale=(1, 5))
    assert (len(ratings), ratings.account.skipped.count) == (900, 1)


def test_a_few_ratings_prove_no_range():
    assert read_text("user,item,rating\na,x,2\na,y,4\nb,x,3\n").scale == (1, 5)
    assert read_text("user,item,rating\na,x,2\na,y,4\nb,x,3\n", scale=(1, 4)).scale == (1, 4)


def test_one_date_does_not_flip_the_rest_and_zones_are_read():
    rows = [f"u{n},x{n % 3},3,{n % 28 + 1:02}/03/2024" for n in range(99)] + ["v,x0,3,03/25/2024"]
    times = pd.to_datetime(read_text("\n".join(["user,item,rating,date", *rows])).times, unit="s")
    assert set(times.month) == {3}
    written = ["2021/03/13 3:04:05 PM EST", "2021/03/13 10:04:05 PM GMT+2", "2021-03-13T20:04:05Z"]
    text = "user;item;rating;time\n" + "".join(f"a;{n};3;{t}\n" for n, t in enumerate(written))
    assert set(read_text(text).times) == {1615665845}


def test_an_event_log_reads_either_way_and_undoing_is_no_purchase():
    rows = ["a,x,view,", "a,y,dislike,", "b,x,remove_from_cart,", "b,y,review,4", "b,z,view,"]
    text = "\n".join(["user,item,event,rating", *rows])
    assert triples(answered(text, rating_column="4")) == {("b", "y"): 4}
    assert set(triples(answered(text, rating_column="none"))) == {
        ("a", "x"),
        ("b", "y"),
        ("b", "z"),
    }


def test_a_title_is_the_commonest_among_the_rows_that_are_kept():
    rows = [
        "a,1,Mug",
        "b,1,Mug",
        "c,1,Mug",
        "d,1,Mug",
        "e,1,Mug",
        "f,1,check",
        ",1,damaged",
        "a,2,Jug",
    ]
    assert list(read_text("\n".join(["customer,sku,description", *rows])).titles) == ["Mug", "Jug"]


def test_titles_have_a_plan_of_their_own():
    ratings = "user,item,rating\nZoë,1,4\nZoë,2,3\n"
    titles = "id,director_name,Filmnavn\n1,Jeunet,Amélie\n2,Besson,Léon\n".encode("cp850")
    with pytest.raises(AmbiguousInputError) as asked:
        read_text(ratings, items=io.BytesIO(titles), items_encoding="cp850")
    assert {"title_column": "3"} in asked.value.answers.values()
    read = read_text(ratings, items=io.BytesIO(titles), items_encoding="cp850", title_column=3)
    assert (list(read.user_ids), list(read.titles)) == (["Zoë"], ["Amélie", "Léon"])


def test_one_workbook_may_hold_the_ratings_and_the_titles(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "club.xlsx") as book:
        pd.DataFrame({"id": [1], "title": ["Old"]}).to_excel(book, sheet_name="A", index=False)
        pd.DataFrame({"id": [1], "title": ["New"]}).to_excel(book, sheet_name="B", index=False)
        frame = pd.DataFrame({"user": ["a", "b"], "item": 1, "rating": [2, 3]})
        frame.to_excel(book, sheet_name="Ratings", index=False)
    with pytest.raises(AmbiguousInputError) as asked:
        cf.read_ratings(path, items=path)
    answers = asked.value.answers.values()
    assert [cf.read_ratings(path, items=path, **a).titles[0] for a in answers] == ["Old", "New"]


def test_ids_that_all_end_in_point_zero_match_a_second_file():
    train = read_text("user,item,rating\n12347.0,1,4\n12348.0,1,3\n")
    assert list(train.user_ids) == ["12347", "12348"]
    assert list(read_pairs(io.StringIO("12347.0,1\n"), train)["user"]) == ["12347"]


def word_document():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "<a/>")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("user,item,rating\na,Amélie,4\nb,Amé".encode()[:-1], "cut short"),
        (LONG.to_json(orient="records").rpartition(",{")[0].encode(), "cut short"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage\0".encode("utf-16-le"), "locked with a password"),
        (word_document(), "Word document.*CSV"),
        (b"\n<!DOCTYPE html><table>", "web page.*CSV"),
        (b"MATLAB 5.0 MAT-file", "MATLAB.*CSV"),
        (b"RDX3\nX\n", r"\.rda.*write\.csv"),
    ],
)
def test_other_files_are_refused_by_name(data, message):
    with pytest.raises(cf.InputError, match=message):
        read_text(data)


@pytest.mark.parametrize("missing", [".5", "0,5", 1e20, "-1e-3"])
def test_any_number_may_mean_not_rated(missing):
    assert triples(read_text(f'{TEXT}Zed,Up,"{missing}"\n', missing=missing)) == RATED


def test_a_word_may_not_be_stated_to_mean_not_rated():
    with pytest.raises(cf.InputError, match="must be a number or none"):
        read_text(TEXT, missing="skip")
