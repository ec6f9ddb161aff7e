"""The `cf-lab` command. Results go to standard output; notes and progress to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import pandas as pd
from tqdm import tqdm

import cf_core as cf
from cf_core.cli import serving
from cf_core.data.ratings import SIDES, Ratings
from cf_core.reading import read_pairs
from cf_core.reading.datasets import open_data
from cf_core.reading.options import CHOICES
from cf_core.reporting.summary import reading_notes, shape, summary
from cf_core.text import to_csv

COLUMN = "a name, or a number from 1"
READING_OPTIONS: dict[str, dict[str, Any]] = {
    "user-column": {"help": f"The users' column: {COLUMN}."},
    "item-column": {"help": f"The items' column: {COLUMN}."},
    "rating-column": {"help": f"The ratings' column: {COLUMN}, or none."},
    "time-column": {"help": f"The times' column: {COLUMN}, or none."},
    "items": {"help": "A file of item ids with their titles and genres.", "metavar": "FILE"},
    "title-column": {"help": f"The titles' column, of the items file if there is one: {COLUMN}."},
    "layout": {"help": "One rating a row, a matrix, or a list of items in each row."},
    "header": {"help": "yes, no, or the number of the row that holds the names."},
    "scale": {
        "help": "The lowest and highest rating.",
        "type": (float, float),
        "metavar": "MIN MAX",
    },
    "zeros": {"help": "Whether 0 is a score or means not rated."},
    "missing": {"help": "A value that means not rated, or none.", "metavar": "VALUE"},
    "kind": {"help": "Ratings, or clicks, purchases and plays."},
    "dates": {"help": "How to read 01/02/2024."},
    "encoding": {"help": "The text's encoding, such as cp1252."},
    "separator": {"help": "One character, or comma, tab, semicolon, pipe, :: or space."},
    "sheet": {"help": "The sheet of a workbook."},
    "min-per-user": {"help": "Leave out users with fewer ratings.", "type": click.IntRange(1)},
    "min-per-item": {"help": "Leave out items with fewer ratings.", "type": click.IntRange(1)},
}
MODEL_HELP = "side:method[,setting=value...], such as item:knn,k=20."
model_option = click.option("--model", default="item:learned", show_default=True, help=MODEL_HELP)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
tune_option = click.option(
    "--tune", is_flag=True, help="Pick settings on a part of the training ratings."
)


spreadsheet_option = click.option(
    "--spreadsheet",
    is_flag=True,
    help="Protect ids that look like formulas too. Without it, ids are exactly as written.",
)
ID_COLUMNS = ("user", "item", "neighbor")
LIST_COLUMNS = ["user", "rank", "item", "title", "score", "prediction"]


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, details in reversed(READING_OPTIONS.items()):
        choices: dict[str, Any] = {"type": click.Choice(CHOICES[name])} if name in CHOICES else {}
        command = click.option(f"--{name}", **details, **choices)(command)
    return command


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except cf.InputError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)


@click.group(cls=Commands, invoke_without_command=True)
@click.version_option(cf.__version__)
@click.pass_context
def main(context: click.Context) -> None:
    """Item- and user-based collaborative filtering. With no command, starts the dashboard.

    DATA is a file, a folder, an archive, or a built-in set such as movies or lectures.
    """
    if context.invoked_subcommand is None:
        serving.serve(None, [])


@main.command()
@click.argument("words", nargs=-1, metavar="[DATA] [-- STREAMLIT_FLAGS]")
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
@reading_options
def serve(words: tuple[str, ...], port: int | None, **reading: Any) -> None:
    """Start the dashboard, on DATA if given."""
    flags = [*words, *([f"--server.port={port}"] if port else [])]
    ratings = _read(flags.pop(0), reading) if flags and not flags[0].startswith("--") else None
    serving.serve(ratings, flags)


@main.command()
@click.argument("data")
@json_option
@reading_options
def inspect(data: str, as_json: bool, **reading: Any) -> None:
    """Say how DATA was read."""
    ratings = _read(data, reading, notes=False)
    facts = summary(ratings)
    if as_json:
        _print(json.dumps(facts, indent=2, ensure_ascii=False))
        return
    size = f"{len(ratings):,} {ratings.kind} {ratings.noun}s of {shape(ratings)}"
    headline = f"{size}, mean {ratings.mean:.4g}."
    _print("\n".join([headline, *facts["notes"], *facts["health"]]))


@main.command()
@click.argument("data")
@click.option(
    "--model",
    "models",
    multiple=True,
    help=f"{MODEL_HELP} Repeat for more. Default: both sides of learned.",
)
@click.option(
    "--between", nargs=2, metavar="M M", help="The two models to judge. Default: the two best."
)
@click.option("--test", metavar="FILE", help="Test on this file, and train on all of DATA.")
@click.option("--split", default="random", help="random (default), kfold, time or latest.")
@click.option("--folds", type=int, help="Cross-validate in this many folds.")
@click.option("--seed", type=int, default=1234, show_default=True)
@click.option("--top", type=int, default=10, show_default=True, help="Items in a scored list.")
@tune_option
@click.option(
    "--all-users", is_flag=True, help="On large data, score every test user, not a sample."
)
@click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write an HTML report."
)
@click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV.")
@json_option
@reading_options
def compare(
    data: str,
    models: tuple[str, ...],
    between: tuple[str, str] | None,
    test: str | None,
    tune: bool,
    report: Path | None,
    as_csv: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score models on held-out ratings, and say which is better."""
    from cf_core.reporting.findings import (
        findings,
    )  # Brings Numba, which `inspect` does without.

    how = {name: options.pop(name) for name in ("split", "folds", "seed", "all_users", "top")}
    for name in models:
        cf.model(name)
    if report and report.suffix.lower() not in (".html", ".htm"):  # Never over a file of ratings.
        raise cf.InputError(f"The report's name must end in .html, not {report.name!r}.")
    if report and not report.parent.is_dir():
        raise cf.InputError(f"There is no folder {str(report.parent)!r} for the report.")
    ratings = _read(data, options)
    held_out = _read(test, {"like": ratings}) if test else None
    with _progress_bar():
        result = cf.compare(models or None, ratings, held_out, tune=tune, between=between, **how)
    _note(*result.notes)
    if as_json:
        found = {name: finding.to_dict() for name, finding in findings(result).items()}
        _print(json.dumps(result.to_dict() | {"breakdowns": found}, indent=2, ensure_ascii=False))
    else:
        _print(to_csv(result.table().reset_index()) if as_csv else repr(result))
    if report:
        try:
            report.write_text(cf.html_report(result), encoding="utf-8")
        except OSError as error:
            raise cf.InputError(
                f"The report cannot be written to {report}: {error.strerror}."
            ) from None
        _note(f"Wrote {report}.")


@main.command()
@click.argument("data")
@click.option("--pairs", required=True, metavar="FILE", help="A user and an item in each row.")
@model_option
@spreadsheet_option
@tune_option
@reading_options
def predict(
    data: str, pairs: str, model: str, spreadsheet: bool, tune: bool, **reading: Any
) -> None:
    """Train on all of DATA and predict each pair, as CSV."""
    fitted = _fit(model, data, reading, tune)
    ratings = fitted.train_
    asked = read_pairs(pairs, ratings)
    with _progress_bar():
        estimates = fitted.estimate(asked["user"], asked["item"])
    if ratings.implicit:
        _note("Implicit data has no ratings to predict, so these are list scores.")
    for side in reversed(SIDES):
        unknown = asked[side][~asked[side].isin(ratings.ids(side))]
        if len(unknown):
            _note(
                f"Fell back on {len(unknown):,} pairs with an unknown {side}, such as "
                f"{unknown.iloc[0]!r}."
            )
    _print_csv(
        asked.assign(prediction=estimates.ratings, neighbors=estimates.neighbors), spreadsheet
    )


@main.command()
@click.argument("data")
@model_option
@spreadsheet_option
@click.option("--user", help="One user's id. Default: every user.")
@click.option("--newcomer", is_flag=True, help="The list for someone with no history.")
@click.option(
    "-n", "length", type=click.IntRange(1), default=10, show_default=True, help="Items in a list."
)
@click.option(
    "--no-predictions", is_flag=True, help="Leave the predicted ratings blank, which is quicker."
)
@tune_option
@reading_options
def recommend(
    data: str,
    model: str,
    spreadsheet: bool,
    user: str | None,
    newcomer: bool,
    length: int,
    no_predictions: bool,
    tune: bool,
    **reading: Any,
) -> None:
    """Train on all of DATA and list the best unrated items, as CSV."""
    from cf_core.reporting.notes import shortcut_notes

    if newcomer and user is not None:
        raise cf.InputError("Give --user or --newcomer, not both.")
    fitted = _fit(model, data, reading, tune)
    parts: Iterable[pd.DataFrame]
    if newcomer:
        parts = [fitted.recommend({}, length).assign(user="")]
    elif user is None:
        parts = fitted.recommend_in_parts(length, predictions=not no_predictions)
    else:
        try:
            fitted.train_.code("user", user)
        except cf.InputError as error:
            raise cf.InputError(f"{error} For someone with no history, use --newcomer.") from None
        parts = [fitted.recommend(user, length).assign(user=user.strip())]
    _note(*shortcut_notes(fitted))
    filled = 0
    with _progress_bar():
        for number, part in enumerate(parts):
            _print_csv(part[LIST_COLUMNS], spreadsheet, header=number == 0)
            filled += int((part["source"] == "popular").sum())
    if filled and not newcomer:
        _note(f"{filled:,} places went to well-liked items, for lack of evidence.")


@main.command()
@click.argument("data")
@model_option
@spreadsheet_option
@click.option(
    "-n",
    "length",
    type=click.IntRange(1, 1000),
    default=10,
    show_default=True,
    help="Neighbors of each.",
)
@reading_options
def neighbors(data: str, model: str, spreadsheet: bool, length: int, **reading: Any) -> None:
    """List every item's, or user's, nearest neighbors, as CSV."""
    fitted = _fit(model, data, reading, tune=False)
    with _progress_bar():
        table = fitted.all_neighbors(length)
    _print_csv(table, spreadsheet)


@main.command()
@click.argument("data")
@click.option("--user", required=True, help="The user's id.")
@click.option("--item", required=True, help="The item's id.")
@model_option
@spreadsheet_option
@reading_options
def explain(data: str, user: str, item: str, model: str, spreadsheet: bool, **reading: Any) -> None:
    """List the terms that add up to one prediction and to its list score, as CSV."""
    fitted = _fit(model, data, reading, tune=False)
    receipt = fitted.explain(user, item)
    _note(receipt.sentence, receipt.score_sentence)
    _print_csv(receipt.table(), spreadsheet)


def _read(data: str, options: dict[str, Any], notes: bool = True) -> Ratings:
    with _progress_bar():
        ratings = open_data(data, **{k: v for k, v in options.items() if v is not None})
    if notes and ratings.account and not ratings.account.built_in:
        _note(*reading_notes(ratings))
    return ratings


def _fit(model: str, data: str, reading: dict[str, Any], tune: bool) -> "cf.Model":
    cf.model(model)  # A slip in the name should not cost the wait for the data.
    ratings = _read(data, reading)
    if tune:
        with _progress_bar():
            model = cf.tune(model, ratings)
        _note(f"Tuned: {model}")
    return cf.model(model).fit(ratings)


def _print(text: str) -> None:
    """As UTF-8, whatever the console's own encoding."""
    click.echo((text.removesuffix("\n") + "\n").encode(), nl=False)


def _print_csv(table: pd.DataFrame, spreadsheet: bool, header: bool = True) -> None:
    if text := to_csv(table, () if spreadsheet else ID_COLUMNS, header):
        _print(text)


def _note(*lines: str) -> None:
    for line in filter(None, lines):
        click.echo(line, err=True)


@contextmanager
def _progress_bar() -> Iterator[None]:
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(
        total=1.0,
        delay=0.5,
        leave=False,
        disable=None,
        file=sys.stderr,
        bar_format=layout,
        miniters=0,
    ) as bar:

        def show(task: str, done: float) -> None:
            bar.set_description_str(task, refresh=False)
            bar.update(done - bar.n)

        with cf.progress(show):
            yield
