"""Kinds of file that are easily misread: each is read right, or asked about fairly."""

import io
import json
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

import cf_core as cf
from cf_core.errors import AmbiguousInputError
from cf_core.reading import read_pairs
from tests.samples import INPUTS, from_matrix, random_matrix, read_text, run, triples

PEOPLE = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gil", "Hal", "Ida", "Jon", "Kim", "Liv"]
FILMS = [
    "Alien",
    "The Piano",
    "Heat",
    "Blade Runner",
    "Up",
    "Toy Story",
    "Jaws",
    "King Kong",
    "Big",
]
GRID = pd.DataFrame(random_matrix(1, 12, 9, 0.6, 1), PEOPLE, FILMS).rename_axis("User")
LONG = GRID.stack().dropna().rename_axis(["user", "item"]).reset_index(name="rating")
RATED = {(user, item): rating for user, item, rating in LONG.to_numpy()}


def answered(text, **answer):
    with pytest.raises(AmbiguousInputError) as asked:
        read_text(text)
    assert answer in asked.value.answers.values()
    return read_text(text, **answer)


def offered(text, expected=RATED, **options):
    """The first answer that gives the expected ratings. No answer leads to another question."""
    with pytest.raises(AmbiguousInputError) as asked:
        read_text(text, **options)
    readings = [read_text(text, **options | answer) for answer in asked.value.answers.values()]
    right = [ratings for ratings in readings if triples(ratings) == expected]
    assert right, str(asked.value)
    return right[0]


@pytest.mark.parametrize(
    "working",
    [
        GRID.count(axis=1),
        GRID.sum(axis=1),
        GRID.mean(axis=1) + 0.01,
        np.arange(12) + 1,
        30 + np.arange(12) * 7 % 40,
    ],
    ids=["count", "sum", "mean", "numbers", "age"],
)
@pytest.mark.parametrize("first", [True, False])
def test_a_line_of_working_is_asked_about(working, first):
    sheet = GRID.copy()
    sheet.insert(0 if first else 9, "Zz", working)
    for text in (sheet.to_csv(), sheet.T.rename_axis("Film").to_csv()):
        assert offered(text).scale == (1, 5)


def test_a_heavy_listener_is_not_taken_for_working():
    plays = np.random.default_rng(0).pareto(0.7, (12, 9)).round() + 1
    plays[0] *= 500
    ratings = read_text(pd.DataFrame(plays, GRID.index, FILMS).to_csv())
    assert (len(ratings), ratings.kind) == (108, "implicit")


def test_the_plan_is_whole_and_reads_the_file_again():
    text = LONG.rename(columns={"item": "thing"}).to_csv(index=False)
    account = read_text(text, user_column=1).account
    assert account.options == {"user_column": 1}
    wanted = {"header": 1, "layout": "long", "item_column": "2", "rating_column": "3"}
    assert account.plan.items() >= (wanted | {"kind": "explicit", "scale": (1, 5)}).items()
    assert triples(read_text(text, **json.loads(json.dumps(account.plan)))) == RATED


def test_a_leftover_column_is_not_the_rating_unasked():
    text = LONG.rename(columns={"rating": "aisle"}).to_csv(index=False)
    ratings = answered(text, rating_column="none")
    assert ratings.implicit
    assert "Ignored: aisle." in " ".join(ratings.account.notes)


def test_ids_are_not_taken_for_ratings():
    rows = [f"{n // 9},{n % 11 + 200},{n * 7919 % 40_000}" for n in range(200)]
    chosen = {(str(n // 9), str(n % 11 + 200)): 1 for n in range(200)}
    assert offered("\n".join(rows), chosen).implicit


def test_films_are_not_taken_for_users():
    assert triples(answered(GRID.T.to_csv(), layout="items-in-rows")) == RATED
    assert triples(answered(GRID.rename_axis(None).to_csv(), layout="users-in-rows")) == RATED
    text = LONG[["item", "user", "rating"]].to_csv(index=False, header=False)
    assert triples(answered(text, user_column="2", item_column="1")) == RATED


def test_rows_that_are_mostly_repeats_are_asked_about():
    text = pd.concat([LONG.assign(aspect=aspect) for aspect in "ab"]).to_csv(index=False)
    assert triples(answered(text, user_column="1", item_column="2")) == RATED


def test_one_person_is_asked_about():
    text = "user,item,rating\n" + "".join(f"me,{n},{n % 5 + 1}\n" for n in range(20))
    assert answered(text, user_column="1", item_column="2").n_users == 1


def test_one_slip_just_past_the_scale_is_asked_about():
    assert triples(answered(LONG.to_csv(index=False) + "Zed,Up,8\n", scale=(1, 5))) == RATED


def test_a_row_that_is_repeated_is_one_person_and_a_namesake_is_another():
    assert triples(read_text(pd.concat([GRID, GRID[:1]]).to_csv())) == RATED
    namesake = read_text(GRID.rename(index={"Liv": "Ann"}).to_csv())
    assert triples(namesake) == {(u.replace("Liv", "Ann (2)"), i): r for (u, i), r in RATED.items()}


def test_a_user_written_once_above_their_rows():
    sheet = LONG.assign(user=LONG["user"].mask(LONG["user"].duplicated()))
    assert triples(read_text(sheet.to_csv(index=False))) == RATED


def test_each_row_may_be_a_basket():
    baskets = ["milk,eggs", "milk", "tea,jam,milk,eggs", "jam,tea,eggs", "milk,tea,jam,eggs,ham"]
    ratings = read_text("\n".join(baskets * 3))
    assert (ratings.kind, ratings.n_users, ratings.n_items, len(ratings)) == ("implicit", 15, 5, 45)


def test_a_survey_s_question_is_no_part_of_a_title():
    sheet = GRID.add_prefix("How good was it? [").add_suffix("]")
    ratings = answered(sheet.assign(Cinema=np.arange(12) % 3 + 1).to_csv(), ignore_columns=("11",))
    assert (sorted(ratings.titles), len(ratings)) == (sorted(FILMS), len(RATED))


def test_names_beside_ids_are_labels():
    ratings = cf.read_ratings(INPUTS / "hard" / "names-beside-ids.csv")
    assert (ratings.user_ids[0], ratings.labels("user")[0]) == ("0", "Ada")


def test_the_titles_column_can_be_chosen_and_a_name_beats_a_description():
    titles = "id,description,name,year\nx,A long story,Short,1999\n"
    for options, title in (({}, "Short"), ({"title_column": "description"}, "A long story")):
        ratings = read_text("user,item,rating\na,x,1\n", items=io.StringIO(titles), **options)
        assert ratings.titles[0] == title


def test_the_header_s_row_can_be_stated():
    assert triples(read_text("1,2,3\n4,5,6\n" + LONG.to_csv(index=False), header=3)) == RATED


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("François", "cp1252"),
        ("Małgorzata", "cp1250"),
        ("Jürgen", "mac_roman"),
        ("Ольга", "cp1251"),
    ],
)
def test_a_name_is_never_garbled_unasked(name, encoding):
    data = LONG.replace({"Ann": name}).to_csv(index=False).encode(encoding)
    try:
        ratings = read_text(data)
    except AmbiguousInputError as question:
        label = next(label for label in question.answers if label.startswith(name))
        ratings = read_text(data, **question.answers[label])
    assert name in ratings.user_ids


@pytest.mark.parametrize(
    "time",
    ["1709251200", "1709251200000", "1709251200000000000", "2024-03-01", "45352", "20240301"],
)
def test_times_come_out_in_seconds(time):
    assert list(read_text(f"user,item,rating,time\na,x,1,{time}\n").times) == [1709251200]


def test_test_and_pairs_files_get_the_reading_options(tmp_path):
    files = {"data": "24~é~1\n24~y~2\n25~é~3\n26~y~4\n", "second": "25.0~y~5\n26~é~1\n"}
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode("cp850"))
    options = tmp_path / "data", "--separator", "~", "--encoding", "cp850"
    predicted = run("predict", *options, "--pairs", tmp_path / "second")
    assert [line[:4] for line in predicted.stdout.splitlines()[1:]] == ["25,y", "26,é"]
    assert "unknown" not in predicted.stderr
    compared = run("compare", *options, "--test", tmp_path / "second", "--json", "--model", "bias")
    result = json.loads(compared.stdout)["results"][0]
    assert (result["n"], result["fallbacks"]) == (2, 0)
    train = cf.read_ratings(tmp_path / "data", separator="~", encoding="cp850")
    assert list(read_pairs(io.StringIO("user,item\n24.0,y\n"), train)["user"]) == ["24"]


def test_numpy_and_scipy_matrices():
    matrix = random_matrix(0)
    expected, stored = triples(from_matrix(matrix)), sparse.csr_array(np.nan_to_num(matrix))
    assert triples(cf.read_ratings(matrix)) == triples(cf.read_ratings(stored)) == expected
    for turned in (matrix.T, stored.T):
        assert triples(cf.read_ratings(turned, layout="items-in-rows")) == expected
    assert triples(cf.read_ratings(stored.toarray(), zeros="missing")) == expected


def test_odd_column_types():
    buffer, binary = io.BytesIO(), {"user": [1, 2], "item": [b"Heat", b"Up"], "rating": [1, 2]}
    parquet.write_table(pa.table(binary), buffer)
    assert list(cf.read_ratings(buffer).item_ids) == ["Heat", "Up"]
    mixed = pd.DataFrame({"user": pd.Categorical([1, "b", None]), "item": "y", "rating": [1, 2, 3]})
    assert list(cf.read_ratings(mixed).user_ids) == ["1", "b"]


def test_amazon_s_reviews():
    reviews = [
        {"overall": r, "vote": str(n), "reviewerID": u, "asin": i, "reviewerName": u.lower()}
        for n, ((u, i), r) in enumerate(RATED.items())
    ]
    for text in ("\n".join(map(json.dumps, reviews)), json.dumps(reviews, indent=1)):
        assert triples(read_text(text)) == RATED


@pytest.mark.parametrize("gap", ["", "0", "NA"])
def test_a_wide_matrix_takes_memory_for_its_ratings_only(gap):
    row, lines = [gap] * 1500, [",".join(["user", *(f"i{n}" for n in range(1500))])]
    for user in range(2400):
        at = user % 1400
        lines.append(",".join([f"u{user}", *row[:at], "4", "2", "5", *row[at + 3 :]]))
    data = "\n".join(lines).encode()
    tracemalloc.start()
    ratings = read_text(data, zeros="missing")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(ratings), ratings.mean) == (7200, pytest.approx(11 / 3))
    assert peak < 4 * 1500 * 2400  # One code for each cell would take this much.


def test_one_far_cell_in_an_open_document_is_refused():
    space = 'xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0"'
    cells = '<t:table-cell t:number-columns-repeated="16000"/><t:table-cell><p>1</p></t:table-cell>'
    rows = f'<t:table-row t:number-rows-repeated="999999"/><t:table-row>{cells}</t:table-row>'
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("content.xml", f"<x {space}><t:table>{rows}</t:table></x>")
    with pytest.raises(cf.InputError, match="16,001 columns and 1,000,000 rows, past the limit"):
        cf.read_ratings(buffer)


def test_ids_that_differ_only_in_typing_are_pointed_out():
    account = read_text("user,item,rating\nAda,x,1\nada,y,2\n").account
    assert "kept apart: Ada, ada" in account.notes[-1]


def test_a_table_of_people_is_no_matrix():
    with pytest.raises(cf.InputError, match="does not look like ratings"):
        read_text(
            "User-ID,Town,Age\n" + "".join(f"{n},T{n},{20 + n * 7 % 30},\n" for n in range(30))
        )
