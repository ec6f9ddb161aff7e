"""Small imitations of public data sets and of exports from shops and forms."""

import io
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pytest

import cf_core as cf
from cf_core.errors import AmbiguousInputError
from cf_core.figures.data import value_counts
from cf_core.reading import read_pairs
from tests.reading.test_kinds import offered
from tests.samples import read_text, triples

CELLS = [
    (u, i, 1 + (u * i + u) % 5)
    for u, i in product(range(101, 131), range(501, 521))
    if (u + 2 * i) % 3
]
RATED = {(str(u), str(i)): r for u, i, r in CELLS}
FILMS = ["Alien", "Scary Movie", "Death Note", "The Game", "Up"]


def rows(header, row):
    lines = [row.format(u=u, i=i, r=r, n=n, day=10 + n % 18) for n, (u, i, r) in enumerate(CELLS)]
    return "\n".join(filter(None, [header, *lines]))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (",user,rating,comment,ID,name", "{n},{u},{r},,{i},Game {i}"),
        ("product_id,country,author,rating", "{i},US,{u},{r}"),
        ("user_id,gender,perfume,rating", "{u},F,{i},{r}"),
        ("student,class,grade", "{u},{i},{r}"),
        ("userId,movieId,rating,genres", "{u},{i},{r},Action;Comedy"),
        ("user,item,stars", "{u},{i},{r}/5"),
        ("", "{u},{i},{r} stars"),
        ("user\titem\trating\treview", '{u}\t{i}\t{r}\t"open'),
        ("%%MatrixMarket matrix coordinate real general\n%\n130 520 400", "{u} {i} {r}"),
    ],
)
def test_long_ratings(header, row):
    assert triples(read_text(rows(header, row))) == RATED


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            "InvoiceNo,StockCode,Description,Quantity,UnitPrice,CustomerID",
            "{n},{i},MUG,{r},2.5,{u}",
        ),
        ("Name,Created at,Email,Lineitem sku,Lineitem quantity", "#{n},2024-01-{day},{u},{i},{r}"),
        ("buyer-id,sku,quantity-purchased", "{u},{i},{r}"),
        ("Order Date,Customer ID,Product ID,Sales,store", "2024-01-{day},{u},{i},{n}.5,{r}"),
        ("", "{u}\t2009-05-{day}T10:00:00Z\t{i}"),
    ],
)
def test_long_implicit_data(header, row):
    ratings = read_text(rows(header, row))
    assert ratings.implicit
    assert triples(ratings).keys() == RATED.keys()


@pytest.mark.parametrize(
    ("header", "row", "role"),
    [
        ("", "{u},{i},{day},{r}", "rating"),
        ("", "{u},Name {u},{day},{i},{r}", "rating"),
        ("taster_name,title,points,price", "{u},{i},{r},20", "rating"),
        ("user,maker,scent,rating", "{u},m{day},s{i},{r}", "item"),
    ],
)
def test_two_candidates_make_a_question(header, row, role):
    with pytest.raises(AmbiguousInputError, match=f"Which column holds the {role}"):
        read_text(rows(header, row))
    offered(rows(header, row.replace("s{i}", "{i}")), RATED)


def test_an_open_quote_in_a_review_loses_no_rows_silently():
    text = rows("user,item,rating,review", "{u},{i},{r},fine").replace("fine", '"best', 1)
    with pytest.raises(cf.InputError, match="Line 2"):
        read_text(text)


def test_guests_are_no_user_and_returns_cancel():
    guests = "".join(f"\nGuest,{n},1" for n in range(200))
    ratings = read_text(rows("customer,sku,qty", "{u},{i},2") + guests + "\n101,501,-2\n101,502,-1")
    assert (ratings.n_users, ratings.account.skipped.count) == (30, 200)
    assert triples(ratings) == {
        pair: 1 if pair == ("101", "502") else 2 for pair in RATED if pair != ("101", "501")
    }


def test_counts_are_binned_by_whole_numbers():
    table = value_counts(
        read_text("user,item,plays\n" + "\n".join(f"{n},x,{n % 40 + 1}" for n in range(80)))
    )
    assert table.iloc[0].tolist() == ["1", 2]
    assert table["count"].sum() == 80


def test_a_date_and_a_time_of_day_are_joined_and_parts_of_dates_are_no_time():
    text = "user,item,rating,Time,Date\na,x,1,23:00,2020-01-01\na,y,2,9:30 AM,2020-01-02\n"
    assert list(read_text(text).times) == [1577919600, 1577957400]
    assert (
        read_text(rows("user,item,rating,date_day,date_month", "{u},{i},{r},{day},{r}")).times
        is None
    )


def test_titles_come_from_the_right_columns():
    assert read_text(rows("user,item,rating,title", "{u},{i},{r},{r} stars!")).titles[0] == "501"
    books = "id,book_id,title\n" + "".join(f"{i},{i + 10},Book {i}\n" for i in range(501, 521))
    assert read_text(rows("", "{u},{i},{r}"), items=io.StringIO(books)).titles[12] == "Book 513"


@pytest.mark.parametrize(
    ("header", "facts"),
    [
        ("Name,{films}", "P{u},{cells}"),
        ("{films}", "P{u},{cells}"),
        ("Timestamp,Name,Age,{films},User avg", "2024/03/14 1:{u}:00 PM,P{u},{u},{cells},3.1"),
        ("Timestamp,Gender,{films}", "2024/03/14 1:{u}:00 PM,F,{cells}"),
        ("ID,Start time,Email,Name,{films}", "{u},3/14/24 10:{u}:00,anonymous,,{cells}"),
    ],
)
def test_forms_and_spreadsheets(header, facts):
    answers = {u: [(u * n + n) % 6 or "" for n in range(1, 6)] for u in range(20, 40) if u % 6 != 5}
    lines = [facts.format(u=u, cells=",".join(map(str, cells))) for u, cells in answers.items()]
    text = "\n".join([header.format(films=",".join(FILMS)), *lines])
    with pytest.raises(AmbiguousInputError, match="rows the users") as asked:
        read_text(text)
    ratings = read_text(text, **next(iter(asked.value.answers.values())))
    assert (ratings.n_users, list(ratings.item_ids)) == (len(answers), sorted(FILMS))
    assert list(ratings.to_frame().query("item == 'Up'")["rating"]) == [
        c[4] for c in answers.values() if c[4]
    ]


def test_labels_say_which_axis_is_which():
    ratings = read_text(",User 1,User 2,User 3\nItem 1,5,,3\nItem 2,1,2,\n")
    assert list(ratings.item_ids) == ["Item 1", "Item 2"]


def test_an_exercise_with_zeros_and_a_question_mark_is_asked_about():
    with pytest.raises(AmbiguousInputError, match="zero"):
        read_text("user,x,y,z\na,5,0,?\nb,0,3,3\nc,4,4,1\n")


def test_pandas_pivot_tables():
    frame = pd.DataFrame(CELLS, columns=["user", "item", "rating"])
    stacked = frame.pivot(index="user", columns="item")
    assert triples(read_text(stacked.to_csv())) == triples(cf.read_ratings(stacked)) == RATED
    assert triples(cf.read_ratings(stacked["rating"].rename_axis(None))) == RATED


def test_a_formatted_empty_cell_far_away_does_no_harm():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in [("user", "item", "rating"), *CELLS]:
        book.active.append(row)
    book.active["BZ1048576"].font = openpyxl.styles.Font(bold=True)
    book.save(buffer)
    assert triples(cf.read_ratings(buffer)) == RATED


def test_test_and_pairs_files_follow_their_own_names_and_else_the_training_file():
    swapped = read_text(rows("", "{i},{u},{r}"), user_column=2, item_column=1)
    named = read_text(rows("item,user,rating", "{i},{u},{r}") + "\n1,1,-1")
    for train, text in product(
        (swapped, named), ("501,101,4\n502,101,3", "user,item,rating\n101,501,4\n101,502,3")
    ):
        assert triples(read_text(text, like=train)) == {("101", "501"): 4, ("101", "502"): 3}
    assert len(read_text("501,101,4\n502,101,-1", like=named)) == 1
    for train, text in [(swapped, "501,101"), (swapped, "user,item\n101,501"), (named, "101,501")]:
        assert np.ravel(read_pairs(io.StringIO(text), train)).tolist() == ["101", "501"]


def test_no_command_is_offered_for_ratings_made_in_python(movies):
    assert 'id="command"' not in cf.html_report(
        cf.compare(["bias"], *cf.split(movies), lists=False)
    )
