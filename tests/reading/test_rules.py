"""Each decision of the reader, on a file small enough to see whole."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import cf_core as cf
from cf_core.errors import AmbiguousInputError
from cf_core.reading import sources
from cf_core.reporting.summary import guessed_roles
from pages._ui.upload import TEMPLATE
from tests.samples import INPUTS, read_text, triples

THREE = {("1", "10"): 4.5, ("1", "20"): 3, ("2", "10"): 1}


@pytest.mark.parametrize(
    "text",
    [
        "1,10,4.5\n1,20,3\n2,10,1",
        "1  10   4.5\n 1 20 3\n2 10 1 \n",
        "1 10 4,5\n1 20 3,0\n2 10 1,0\n",
        "1;10;4,5\n1;20;3,0\n2;10;1,0\n",
        'user, item, rating\n1, "10", 4.5\n1, "20", 3\n2, "10", 1\n',
        "# exported, twice, by hand\nuser,item,rating\n1,10,4.5\n\n1,20,3\n2,10,1\n,,\n",
        "user,item,rating,,\n1,10,4.5,,\n1,20,3\n2,10,1,,\n",
        "0,1,2\n1,10,4.5\n1,20,3\n2,10,1\n",
        "0,1,10,4.5\n1,1,20,3\n2,2,10,1\n",
        '"user" "item" "rating"\n"1" 1 10 4.5\n"2" 1 20 3\n"3" 2 10 1\n',
        "id,kayttaja,elokuva,arvio\n7,1,10,4.5\n8,1,20,3\n9,2,10,1\n",
        "user_name,user_id,movie_id,imdb_rating,my_rating,year\nA,1,10,7,4.5,1999\nA,1,20,8,3,2001\nB,2,10,7,1,1999\n",
        "1,4.5,10\n1,3,20\n2,1,10\n",
        "1,10,1621312945,4.5\n1,20,1621312946,3\n2,10,1621312947,1\n",
        "user,item,rating\n1,10,4.5\nuser,item,rating\n1,20,3\n2,10,1\nTotal,,8.5\n",
        "user,item,rating\n1,10,4.5\n1,20,3\n2,10,1\n2,20,99\n",
        "user,item,rating\n1,10,４．５\n1\u00a0,20,3\n\ufeff2,10\0,1\n",
        '// mine\n{"user": 1, "item": 10, "rating": 4.5}\n'
        '{"user": "1", "item": 20, "rating": "3"}\n'
        '{"user": 2, "item": 10, "rating": 1}\n```',
        "user,10,20,Average\n1,4.5,3,3.75\n2,1,-,1\nAverage,2.75,3,\n",
        "Timestamp,Member,10,20\n2024-01-05 10:00,1,4.5,3\n2024-01-06 11:00,2,1,\n",
        "movie\\user,1,2\n10,4.5,1\n20,3\n",
    ],
)
def test_the_same_three_ratings(text):
    assert triples(read_text(text)) == THREE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,item,rating\na,x,good\na,y,bad\nb,x,3\n", "unreadable rating.*line 2"),
        ('user,item,rating\na,"x,1\na,y,2\nb,x,3\nb,y,4\n', "Line 2 .* quote"),
        ('user,item,rating\na,x,1\na,"y,2\nb,x,3\nb,z",4\nb,y,1\n', "Line 3 .* quote"),
        ("Alien\nHeat\nUp\n", "does not look like ratings"),
        ("1::Alien::Horror\n2::Heat::Crime\n3::Up::Comedy\n", "does not look like ratings"),
        ("title,year,rating\nAlien,1979,8.5\nHeat,1995,8.3\n", "does not look like ratings"),
        ('{"user": 1, "item"', "not a JSON table"),
        (" \n\n", "empty"),
        (",,\n,,\n", "no ratings"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a table"),
        (b"PAR1 and no more", "damaged Parquet"),
        (gzip.compress(TEMPLATE.encode(), mtime=0)[:30], "damaged"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(cf.InputError, match=message):
        read_text(text)


@pytest.mark.parametrize(
    ("text", "means"),
    [
        ("user,item,food,service\na,x,1,5\nb,x,2,4\n", [1.5, 4.5]),
        ("user,item,rating,date\na,x,1,01/02/2024\na,x,5,02/01/2024\nb,x,3,02/02/2024\n", [2, 4]),
        ("user,item,rating\na,x,1\na,y,3\nb,x,5\nb,y,33\n", [3, 10.5]),
        ("user,x,y,z\na,5,0,1\nb,0,3,3\n", [3, 2]),
    ],
)
def test_an_ambiguous_file_gets_one_question(text, means):
    with pytest.raises(AmbiguousInputError) as asked:
        read_text(text)
    answers = list(asked.value.answers.values())[:2]
    assert [read_text(text, **answer).mean for answer in answers] == means


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("9", "10"),
        ("2024-01-31T23:00:00+02:00", "2024-01-31T22:00:00Z"),
        ("31.01.2024", "01.02.2024"),
        ("12/31/2023", "1/2/2024 9:05 AM"),
        ("31/12/23", "02/01/24"),
        ("Dec 5, 2023", "5 Feb 2024"),
        ("", "2024-01-01"),
    ],
)
def test_the_latest_of_a_repeated_pair_wins(early, late):
    ratings = read_text(f"user;item;rating;date\na;x;5;{late}\na;x;1;{early}\nb;x;3;{late}\n")
    assert triples(ratings)["a", "x"] == 5
    assert list(ratings.account.repeated_rows["line"]) == [3]


def test_skipped_rows_have_their_line_numbers():
    text = 'Club\n\nuser,item,rating,review\na,x,1,"two\nlines"\n\na,y,inf,\n,y,2,\n'
    text += "b,Me, too,3,ok\nb,x,4,\nb,y,5,\nc,x,2,\n"
    rows = read_text(text).account.skipped_rows
    assert dict(zip(rows["line"], rows["reason"], strict=True)) == {
        7: "blank or unreadable rating",
        8: "no user",
        9: "too many fields",
    }


def test_a_matrix_s_labels_may_stand_in_any_column():
    frame = pd.read_csv(INPUTS / "wide-users-in-rows.csv")
    moved = frame.assign(remark="fine")[[*frame.columns[::-1], "remark"]]
    assert triples(read_text(moved.to_csv(index=False))) == triples(cf.read_ratings(frame))
    assert len(read_text("Alien,Heat,user\n1,2,a\n3,,b\n5,4,c\n").user_ids) == 3


def test_ids_that_only_look_different_are_the_same():
    assert len(read_text("user,item,rating\na,Am\u00e9lie,1\nb,Ame\u0301lie,2\n").item_ids) == 1
    assert list(read_text("user,item,rating\n10.0,x,1\n9.0,x,2\n").user_ids) == ["9", "10"]


def test_negative_numbers_in_every_spelling():
    assert list(
        read_text("user;item;rating\na;w;-1,5\na;x;−1.5\na;y;(1.5)\na;z;1.5-\nb;w;2\n").values
    ) == [-1.5] * 4 + [2]


def test_a_total_does_not_hide_the_rating_column():
    text = (INPUTS / "rating-in-middle.tsv").read_bytes() + b"Total\t227\t\n"
    assert read_text(text).mean == pytest.approx(2.948052)


def test_counts_are_summed_and_a_price_is_no_rating():
    ratings = read_text('customer,sku,qty,price\na,x,2,9\na,x,"1,200",9\nb,x,150,9\nb,y,0,3\n')
    assert (ratings.kind, triples(ratings)) == ("implicit", {("a", "x"): 1202, ("b", "x"): 150})
    assert read_text("customer,sku,price\na,x,1.5\nb,x,2.5\n").implicit


def test_every_decision_can_be_overruled():
    jester = INPUTS / "wide-99-and-counts.csv"
    assert cf.read_ratings(jester, missing="none").scale[1] == 99
    assert cf.read_ratings(jester, scale=(-10, 10)).scale == (-10, 10)
    assert cf.read_ratings(jester, layout="items-in-rows").n_users == 15
    assert not cf.read_ratings(INPUTS / "play-counts.tsv", kind="explicit").implicit
    assert cf.read_ratings(INPUTS / "plain.csv", rating_column="none").implicit
    assert cf.read_ratings(INPUTS / "plain.csv", user_column="MOVIEID", item_column=1).n_users == 15
    assert "Amйlie" in cf.read_ratings(INPUTS / "european-excel.csv", encoding="cp1251").item_ids
    assert len(read_text("a~x~1\nb~x~2\n", separator="~")) == 2
    assert read_text(TEMPLATE, scale="3 to 5").account.skipped.count == 1
    titled = cf.read_ratings(INPUTS / "plain.csv", items=INPUTS / "titles-not-ratings.csv")
    assert (titled.titles[0], titled.genres[0]) == ("Amélie", "Drama|Comedy")
    for options in (
        {"user_column": 9},
        {"layout": "tall"},
        {"scale": (5, 1)},
        {"colour": 1},
        {"encoding": "x"},
    ):
        with pytest.raises(cf.InputError):
            read_text(TEMPLATE, **options)


def test_only_guessed_roles_offer_a_swap():
    guessed = cf.read_ratings(INPUTS / "item-first-no-header.csv")
    assert (
        cf.read_ratings(INPUTS / "item-first-no-header.csv", **guessed.account.swap).n_users == 12
    )
    assert "Read as 15 users × 12 items" in guessed_roles(guessed)
    assert not cf.read_ratings(INPUTS / "plain.csv").account.by_position


def test_repeated_titles_get_unique_labels():
    ratings = read_text("user,item,title,rating\na,1,Heat,1\na,2,Heat,2\na,3,,2\n")
    assert list(ratings.labels("item")) == ["Heat [1]", "Heat [2]", "3"]


@pytest.mark.parametrize("seed", range(150))
def test_a_damaged_file_never_gives_a_traceback(seed):
    random = np.random.default_rng(seed)
    files = sorted(path for path in INPUTS.rglob("*.*") if path.stat().st_size > 50)
    data = bytearray(files[seed % len(files)].read_bytes())
    for place in random.integers(0, min(len(data), [60, 10**6][seed % 2]), 4):
        data[place] = random.choice(list(b'",;\n\t :{0a\xe9'))
    try:
        ratings = read_text(bytes(data[: random.integers(10, 2 * len(data))]))
    except cf.InputError as error:
        assert len(str(error)) > 15
    else:
        assert len(ratings) and np.isfinite(ratings.values).all()


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap works on Linux only")
@pytest.mark.parametrize("form", ["gz", "zip"])
def test_a_small_archive_of_5_gb_is_refused_under_a_2_gb_cap(tmp_path, form):
    path, block = tmp_path / f"bomb.{form}", b"0" * 50_000_000
    if form == "gz":
        path.write_bytes(gzip.compress(block) * 100)
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("ratings.csv", block)
            archive.filelist[0].file_size = 100 * len(block)
    command = f"ulimit -d 2000000; exec '{sys.executable}' -m cf_core inspect '{path}'"
    done = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
    assert (done.returncode, "limit of 4 GB" in done.stderr) == (2, True)


def test_other_limits(monkeypatch):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(buffer)
    with pytest.raises(cf.InputError, match="1,048,576 rows, past the limit"):
        cf.read_ratings(buffer)
    monkeypatch.setattr(sources, "MOST_RATINGS", 50)
    for name in ("plain.csv", "ratings.parquet", "wide-users-in-rows.csv"):
        with pytest.raises(cf.InputError, match="million ratings"):
            cf.read_ratings(INPUTS / name)
