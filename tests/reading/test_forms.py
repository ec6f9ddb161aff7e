"""Files as people save them."""

import gzip
import io
import json
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

import cf_core as cf
from cf_core.errors import AmbiguousInputError
from tests.samples import EXPECTED, INPUTS, from_matrix, random_matrix, read_text, run, triples

TITLES = ["Amélie", "Léon", "Señorita", "Crouching Tiger, Hidden Dragon", 'The "Burbs"', "Heat"]
TITLES += ["NA", "Das Boot", "8½", "Up", "Rocky; Part 2", "Les Misérables"]
HEADERS = [
    ["user", "item", "rating"],
    ["Customer ID", "Product ID", "Score"],
    ["userId", "movieId", "Rating (1-5)"],
    ["Nutzer", "Film", "Bewertung"],
    ["MEMBER_NO", "book_title", "stars"],
]


HARD = json.loads((INPUTS / "hard" / "expected.json").read_text(encoding="utf-8"))
CASES = EXPECTED | {f"hard/{name}": cases for name, cases in HARD.items()}


def read_with(path, options):
    stated = re.findall(r"--(\S+) (.+?)(?= --|$)", " ".join(options))
    return cf.read_ratings(path, **{name.replace("-", "_"): value for name, value in stated})


def assert_an_answer_reads_as(path, options):
    """Answers give rows and columns by number, so their readings are compared, not their words."""
    with pytest.raises(AmbiguousInputError) as question:
        cf.read_ratings(path)
    offered = [cf.read_ratings(path, **answer) for answer in question.value.answers.values()]
    right = read_with(path, options)
    assert (triples(right), right.implicit) in [(triples(r), r.implicit) for r in offered]


@pytest.mark.parametrize(("name", "case"), [(n, c) for n, cases in CASES.items() for c in cases])
def test_sample_files(name, case):
    options = case.get("options", [])
    done = run("inspect", INPUTS / name, "--json", *options)
    if "error" in case:
        assert (done.exit_code, done.stdout) == (2, "")
        assert case["error"] in done.stderr.replace(name, "")
        return
    if done.exit_code and "or_ask" in case:
        options = case["or_ask"]
        assert "Answer with one of" in done.stderr
        assert_an_answer_reads_as(INPUTS / name, options)
        done = run("inspect", INPUTS / name, "--json", *options)
    assert done.exit_code == 0, done.stderr
    facts = json.loads(done.stdout)
    wanted = {"repeated": 0} | ({} if options or name.startswith("hard") else {"skipped": 0}) | case
    for key in wanted.keys() - {"options", "or_ask", "an_item", "a_title", "a_user"}:
        assert facts[key] == pytest.approx(wanted[key], abs=1e-6), key
    for key, member in {"an_item": "item_ids", "a_title": "titles", "a_user": "user_ids"}.items():
        if key in case:
            assert case[key] in getattr(read_with(INPUTS / name, options), member)


def saved(frame, random):
    """The frame in a form drawn at random."""

    def pick(*choices):
        return choices[random.integers(len(choices))]

    frame = frame.sample(frac=1, random_state=random).set_axis(pick(*HEADERS), axis=1)
    user, item, rating = frame.columns
    wide = random.random() < 0.3
    if wide:
        rows, columns = pick((user, item), (item, user))
        frame = frame.pivot(index=rows, columns=columns, values=rating).reset_index()
    else:
        frame = frame.assign(**pick({}, {"Price": 9.99}, {"comment": "fine,\nreally"}))
        frame = frame[list(random.permutation(frame.columns))]
    form, buffer = pick("text", "text", "text", "text", "xlsx", "parquet", "json"), io.BytesIO()
    if form == "xlsx":
        frame.to_excel(buffer, index=False, startrow=pick(0, 2), startcol=pick(0, 1))
    elif form == "parquet":
        frame.to_parquet(buffer)
    elif form == "json":
        frame.to_json(buffer, orient="records", lines=pick(True, False))
    else:
        separator, end = pick(",", ";", "\t", "|"), pick("\n", "\r\n", "\r")
        text = frame.to_csv(
            sep=separator,
            decimal=pick(".", ","),
            lineterminator=end,
            quoting=pick(0, 1) if end != "\r" else 1,
            index=not wide and pick(True, False),
        )
        text = pick("", f"Film club{end}{end}", f"sep={separator}{end}") + text + pick("", end * 2)
        buffer.write(text.encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")))
    packing = pick(None, None, "gzip", "zip")
    if packing == "zip":
        return zipped({f"export/data.{form.replace('text', 'csv')}": buffer.getvalue()})
    return gzip.compress(buffer.getvalue()) if packing else buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("seed", range(300))
def test_random_ratings_in_random_forms_read_back(seed):
    random = np.random.default_rng(seed)
    step, lowest, highest = [(0.5, 1, 5), (1, 1, 10), (0.25, -10, 10)][seed % 3]
    frame = from_matrix(random_matrix(seed, 15, 12, 0.5, step, lowest, highest)).to_frame()
    users = [["{}", "00{}", "u {}"][seed // 3 % 3].format(int(n) + 101) for n in frame["user"]]
    items = [TITLES[int(n)] if seed % 2 else str(int(n) + 501) for n in frame["item"]]
    frame = frame.assign(user=users, item=items)
    data = saved(frame, random)
    try:
        ratings = read_text(data)
    except AmbiguousInputError as question:
        assert {"encoding": "cp1252"} in question.answers.values()
        ratings = read_text(data, encoding="cp1252")
    assert triples(ratings) == {(u, i): r for u, i, r in frame.to_numpy()}


def test_order_and_layout_do_not_change_the_rmse(movies):
    frame = movies.at_least(1, 60).to_frame().drop(columns="time")
    texts = [
        frame.to_csv(index=False),
        frame.sort_values(["rating", "item"]).to_csv(index=False),
        frame.pivot(index="user", columns="item", values="rating").to_csv(),
        frame.pivot(index="item", columns="user", values="rating").to_csv(),
    ]
    assert (
        len({cf.compare(["item:knn"], read_text(t), lists=False).results[0].rmse for t in texts})
        == 1
    )


@pytest.mark.parametrize(
    ("name", "count", "title"),
    [
        ("ml-latest-small", 100_836, "Toy Story (1995)"),
        ("movietweetings-100k", 100_000, "The Bank (1915)"),
    ],
)
def test_real_sets_open_from_a_folder_and_a_zip(data_folder, tmp_path, name, count, title):
    folder = data_folder(name)
    for source in (folder, shutil.make_archive(tmp_path / name, "zip", folder.parent, name)):
        ratings = cf.read_ratings(source)
        assert len(ratings) == count
        assert title in ratings.titles


def test_the_layouts_of_the_older_movielens_sets():
    flags = "|0|1|0|0|0|1" + "|0" * 13
    films = ["Misérables, Les (1995)", "Cité des enfants perdus, La (1995)", "Léon (1994)"]
    small = {
        "ml/u.data": "1\t1\t5\t874965758\n1\t2\t3\t876893171\n2\t3\t4\t878542960\n",
        "ml/u1.base": "1\t1\t5\t874965758\n",
        "ml/u.user": "1|24|M|technician|85711\n",
        "ml/u.item": "".join(
            f"{n}|{t}|01-Jan-1995||http://a/{n}{flags}\n" for n, t in enumerate(films, 1)
        ).encode("latin-1"),
    }
    large = {
        "ml/ratings.dat": "1::1::5::978300760\n1::2::3::978302109\n2::3::4::978301968\n",
        "ml/users.dat": "1::F::1::10::48067\n",
        "ml/movies.dat": "".join(
            f"{n}::{t}::Action|Comedy\n" for n, t in enumerate(films, 1)
        ).encode("latin-1"),
    }
    for files in (small, large):
        ratings = read_text(zipped(files))
        assert triples(ratings) == {("1", "1"): 5, ("1", "2"): 3, ("2", "3"): 4}
        assert list(ratings.titles) == films
        assert set(ratings.genres) == {"Action|Comedy"}


def test_frames_open_files_and_json_shapes_agree():
    frame = pd.DataFrame(
        {"user": [1, 1, 2], "item": ["x", "y", "x"], "rating": np.float32([3.7, 1, 2])}
    )
    expected = {("1", "x"): 3.7, ("1", "y"): 1, ("2", "x"): 2}
    exact = frame.assign(rating=[3.7, 1, 2])
    sources = [
        frame,
        frame.set_index(["user", "item"]),
        exact.pivot(index="user", columns="item", values="rating"),
        io.StringIO(frame.to_csv()),
        io.StringIO('{"1": {"x": 3.7, "y": 1}, "2": {"x": 2}}'),
        *(
            io.StringIO(exact.to_json(orient=o))
            for o in ("columns", "split", "index", "table", "values")
        ),
    ]
    for source in sources:
        assert triples(cf.read_ratings(source)) == expected
