"""The options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from cf_core.reading.plan import CHOICES

COLUMN = "a name, or a number from 1"
READING_OPTIONS: dict[str, dict[str, Any]] = {
    "user-column": {"help": f"The users' column: {COLUMN}."},
    "item-column": {"help": f"The items' column: {COLUMN}."},
    "rating-column": {"help": f"The ratings' column: {COLUMN}, or none."},
    "time-column": {"help": f"The times' column: {COLUMN}, or none."},
    "items": {"help": "A file of item ids with their titles and genres.", "metavar": "FILE"},
    "title-column": {"help": f"The titles' column, of the items file if there is one: {COLUMN}."},
    "genres-column": {"help": "The genres' column, likewise."},
    "year-column": {"help": "The years' column, likewise."},
    "name-column": {"help": "The column of the users' names."},
    "ignore-rows": {
        "help": "Rows to leave out, by number, name or COLUMN=TEXT. With none, no others.",
        "multiple": True,
    },
    "ignore-columns": {"help": "Columns to leave out. With none, no others.", "multiple": True},
    "fill-down": {"help": "Whose blank cells repeat the one above."},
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
    **{
        f"items-{name}": {"help": f"As --{name}, for the items file."}
        for name in ("encoding", "separator", "sheet", "header")
    },
    "items-id-column": {"help": "The ids' column in the items file."},
    "min-per-user": {"help": "Leave out users with fewer ratings.", "type": click.IntRange(1)},
    "min-per-item": {"help": "Leave out items with fewer ratings.", "type": click.IntRange(1)},
}
MODEL_HELP = "side:method[,setting=value...], such as item:knn,k=20; or combined."
data_argument = click.argument("data", nargs=-1, required=True)
model_option = click.option(
    "--model", help=f"{MODEL_HELP} Default: a project's first model, or item:learned."
)
models_option = click.option(
    "--model",
    "models",
    multiple=True,
    help=f"{MODEL_HELP} Repeat for more. Default: a project's models, or both sides of learned.",
)
repeats_option = click.option(
    "--repeats/--no-repeats", default=None, help="Whether lists may hold what a user has had."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
tune_option = click.option(
    "--tune", is_flag=True, help="Pick settings on a part of the training ratings."
)
spreadsheet_option = click.option(
    "--spreadsheet",
    is_flag=True,
    help="Protect ids that look like formulas too. Without it, ids are exactly as written.",
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, details in reversed(READING_OPTIONS.items()):
        choices = CHOICES.get(name.replace("-", "_"))
        details = details | ({"type": click.Choice(choices)} if choices else {})
        command = click.option(f"--{name}", **details)(command)
    return command


def rule_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--genre", help="List only this genre, or category."),
        click.option("--exclude", metavar="FILE", help="Never list the items with these ids."),
        click.option("--among", metavar="FILE", help="List only the items with these ids."),
    ):
        command = option(command)
    return command


def length_option(meaning: str, most: int | None = None) -> Callable[..., Any]:
    kind = click.IntRange(1, most)
    return click.option("-n", "length", type=kind, default=10, show_default=True, help=meaning)


def split_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--split", default="auto", help="auto (default), random, kfold, time or latest."
        ),
        click.option("--folds", type=int, help="Cross-validate in this many folds."),
        click.option("--seed", type=int, default=1234, show_default=True),
    ]
    for option in reversed(options):
        command = option(command)
    return command
