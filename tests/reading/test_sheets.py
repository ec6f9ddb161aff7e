"""Sheets and exports with more in them than ratings, or with ratings in other forms."""

import json

import numpy as np
import pandas as pd
import pytest

import cf_core as cf
from tests.reading.test_kinds import FILMS, GRID, LONG, PEOPLE, RATED, answered, offered
from tests.samples import read_text, triples

CHOSEN = dict.fromkeys(RATED, 1)
NAMES = {1: "1 - Poor", 2: "2", 3: "3 (fair)", 4: "4", 5: "5=Great"}


@pytest.mark.parametrize(
    ("label", "line"),
    [
        ("Max", GRID.max(axis=1)),
        ("Max score", 5),
        ("Price", np.arange(12) % 4 + 2),
        ("Min players", np.arange(12) % 3 + 1),
        ("Zz", GRID.mean(axis=1).round(1)),
        ("Zz", np.arange(12) * 5 % 12 + 1),
    ],
)
def test_a_line_of_facts_on_the_ratings_scale_is_asked_about(label, line):
    sheet = GRID.assign(**{label: line})
    for text in (sheet.to_csv(), sheet.T.rename_axis("Film").to_csv()):
        assert offered(text).account.options.keys() & {"ignore_rows", "ignore_columns"}


@pytest.mark.parametrize("label", ["Total", "Highest", "Points possible", "Average rating", "#"])
def test_a_line_with_a_plain_name_is_left_out_unless_it_is_wanted(label):
    sheet = GRID.assign(**{label: np.arange(12) % 5 + 1})
    for text, axis in ((sheet.to_csv(), "columns"), (sheet.T.rename_axis("Film").to_csv(), "rows")):
        assert triples(read_text(text)) == RATED
        assert len(read_text(text, **{f"ignore_{axis}": "none"})) == len(RATED) + 12


@pytest.mark.parametrize("name", ["Max Weber", "Rush Hour", "Total Recall"])
def test_someone_who_rated_everything_stays(name):
    sheet = GRID.assign(**{name: np.arange(12) % 5 + 1}).T.rename_axis("Film")
    assert len(read_text(sheet.to_csv())) == len(RATED) + 12


def test_subtotals_are_no_items_and_averages_no_users():
    subtotals = LONG.groupby("user", as_index=False)["rating"].sum().assign(item="Subtotal")
    averages = LONG.groupby("item", as_index=False)["rating"].mean().assign(user="Average")
    ratings = read_text(pd.concat([LONG, subtotals, averages]).to_csv(index=False))
    assert triples(ratings) == RATED
    assert "21 for being ignored" in ratings.account.skipped.note
    assert "Total" in read_text(LONG.to_csv(index=False) + "Ann,Total,4\n").item_ids


@pytest.mark.parametrize(
    ("cell", "value"),
    [("3½", 3.5), ("3 ½", 3.5), ("3 1/2", 3.5), ("½", 0.5), ("★★★½", 3.5), ("2 - Meh", 2)],
)
def test_ratings_as_people_type_them(cell, value):
    assert triples(read_text(f"{LONG.to_csv(index=False)}Zed,Up,{cell}\n"))["Zed", "Up"] == value


def test_a_scale_with_labeled_steps_under_a_title_that_is_a_number():
    sheet = GRID.map(NAMES.get).rename(columns={"Heat": "1984"})
    expected = {(user, item.replace("Heat", "1984")): r for (user, item), r in RATED.items()}
    assert triples(read_text(sheet.to_csv())) == expected
    ratings = read_text(sheet.fillna("DNF").to_csv())
    assert triples(ratings) == expected
    assert ratings.account.skipped.count == sheet.isna().sum().sum()


def test_ratings_in_words_are_named_as_the_cause():
    words = GRID.map({1: "Awful", 2: "Poor", 3: "OK", 4: "Good", 5: "Super"}.get)
    with pytest.raises(cf.InputError, match=r"are words \(.*Super"):
        read_text(words.to_csv())


@pytest.mark.parametrize("mark", ["x", "✓"])
def test_a_sheet_of_ticks(mark):
    sheet = GRID.notna().map({True: mark, False: ""}.get).reset_index()
    for form in (sheet, sheet.iloc[:, ::-1], sheet.assign(Remark="checked")):
        ratings = read_text(form.to_csv(index=False))
        assert (triples(ratings), ratings.kind) == (CHOSEN, "implicit")


def test_an_x_among_ratings_and_flags_beside_them_are_no_ticks():
    assert triples(read_text(GRID.astype(object).fillna("x").to_csv())) == RATED
    flagged = LONG.assign(**{f"flag {letter}": "N" for letter in "abcdefg"})
    assert triples(read_text(flagged.to_csv(index=False))) == RATED


def test_a_second_table_is_refused_unless_its_headings_are_the_same():
    assert triples(read_text(f"{GRID[:6].to_csv()}\n{GRID[6:].to_csv()}")) == RATED
    for second in (GRID[6:][FILMS[::-1]], GRID[:6].add_suffix(" II")):
        with pytest.raises(cf.InputError, match=r"Line 9 .* starts a second table"):
            read_text(f"{GRID[:6].to_csv()}\n{second.to_csv()}")


@pytest.mark.parametrize("upper", [["Rate these", *[""] * 8], [f"Q1_{n}" for n in range(9)]])
def test_a_survey_s_two_rows_of_headings(upper):
    assert triples(read_text(f"Who,{','.join(upper)}\n{GRID.to_csv()}")) == RATED


def test_a_row_of_words_under_the_titles_does_not_replace_them():
    header, rest = GRID.to_csv().split("\n", 1)
    assert triples(read_text(f"{header}\nHost,{','.join(PEOPLE[:9])}\n{rest}")) == RATED


def test_a_pivot_of_quantities_holds_counts():
    text = f"Sum of Qty,Column Labels\n{GRID.rename_axis('Row Labels').to_csv()}"
    assert offered(text).implicit


def test_a_heap_of_zeros_is_asked_about():
    unread = pd.DataFrame({"user": PEOPLE * 4, "item": np.repeat(list("abcd"), 12), "rating": 0})
    assert (
        triples(answered(pd.concat([LONG, unread]).to_csv(index=False), zeros="missing")) == RATED
    )


def test_an_order_s_line_number_is_not_taken_for_the_item():
    orders = LONG.assign(line=LONG.groupby("user").cumcount() + 1)[["user", "line", "item"]]
    text = orders.to_csv(index=False, header=["Customer", "Item #", "Item Name"])
    assert triples(answered(text, item_column="3")) == CHOSEN


def test_most_sales_may_be_to_walk_ins():
    sales = pd.concat([LONG, LONG.assign(user=""), LONG.assign(user="")])[["user", "item"]]
    ratings = read_text(sales.to_csv(index=False))
    assert (triples(ratings), ratings.account.skipped.count) == (CHOSEN, 2 * len(LONG))


def test_a_cell_may_list_an_order_s_items_but_not_a_title_s_parts():
    shuffled = LONG.sample(frac=1, random_state=0)
    orders = shuffled.groupby("user", as_index=False)["item"].agg(", ".join)
    assert triples(read_text(orders.to_csv(index=False))) == CHOSEN
    colored = LONG[["user"]].assign(
        item=LONG["item"] + ", " + np.resize(["red", "blue"], len(LONG))
    )
    assert set(read_text(colored.to_csv(index=False)).item_ids) == set(colored["item"])


@pytest.mark.parametrize("line", [str, lambda item: {"id": 1, "product": item, "quantity": 1}])
def test_json_orders_with_their_lines_inside(line):
    orders = [
        {"id": n, "customer": {"name": user}, "items": [line(item) for item in own["item"]]}
        for n, (user, own) in enumerate(LONG.groupby("user"))
    ]
    assert triples(read_text(json.dumps({"orders": orders}))) == CHOSEN


def test_json_keys_do_not_say_which_side_they_are():
    by_user = {user: own.dropna().to_dict() for user, own in GRID.iterrows()}
    ratings = read_text(json.dumps(by_user))
    assert (triples(ratings), ratings.account.by_position) == (RATED, True)
    by_film = {film: own.dropna().to_dict() for film, own in GRID.items()}
    assert triples(answered(json.dumps(by_film), user_column="2", item_column="1")) == RATED


@pytest.mark.parametrize("seed", range(12))
def test_no_harsh_or_generous_rater_is_taken_for_working(seed):
    random = np.random.default_rng(seed)
    for top in (5, 10, 100):
        users, items = random.integers(4, 10, 2)
        leans = random.normal(size=(users, 1)) + random.normal(size=items)
        places = 0.7 + 0.2 * leans + 0.05 * random.normal(size=(users, items))
        sheet = pd.DataFrame((top * places).round().clip(1, top), PEOPLE[:users], FILMS[:items])
        assert triples(read_text(sheet.rename_axis("User").to_csv())) == sheet.stack().to_dict()


def test_a_stated_scale_keeps_someone_called_price():
    text = GRID.assign(Price=np.arange(12) % 4 + 2).T.rename_axis("Film").to_csv()
    assert len(read_text(text, scale=(1, 5))) == len(RATED) + 12


def test_a_gender_column_is_no_film():
    assert offered(GRID.assign(**{"Gender (1=F)": [0, 1] * 6}).to_csv()).n_items == 9


def test_without_customers_orders_are_the_users_and_no_flag_is():
    orders = LONG.assign(rating=np.resize(["gift", "plain"], len(LONG)))
    text = orders.to_csv(index=False, header=["order_id", "product_id", "wrapping"])
    assert triples(read_text(text)) == CHOSEN


def test_product_codes_are_not_taken_for_users():
    coded = LONG.replace({film: f"B00000000{n}" for n, film in enumerate(FILMS)})
    text = coded[["item", "user", "rating"]].to_csv(index=False, header=False)
    assert sorted(answered(text, user_column="2", item_column="1").user_ids) == PEOPLE


def test_one_python_dict_in_each_line():
    assert triples(read_text("\n".join(map(repr, LONG.to_dict("records"))))) == RATED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("product/productId: B1\nreview/userId: A1\nreview/score: 5.0\n\n" * 9, "in blocks"),
        ("Name,Film 1,Rating 1,Film 2,Rating 2\nAnn,Up,4,Heat,3\nBo,Big,2,Up,1\n", "several items"),
        ("{'Ann': {\n'Up': 4}}", "Python text"),
    ],
)
def test_other_forms_are_refused_with_their_cause(text, cause):
    with pytest.raises(cf.InputError, match=cause):
        read_text(text)


def test_other_lists_in_a_record_add_no_rows():
    rows = [record | {"artists": ["a", "b"]} for record in LONG.to_dict("records")]
    ratings = read_text(json.dumps(rows))
    assert (triples(ratings), ratings.account.repeated.count) == (RATED, 0)
    people = [
        {"user": user, "favorite_films": ["Up"], "seen": own[["item", "rating"]].to_dict("records")}
        for user, own in LONG.groupby("user")
    ]
    assert triples(read_text(json.dumps(people))) == RATED
