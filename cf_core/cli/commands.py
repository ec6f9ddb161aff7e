"""The `cf-lab` command. Results go to standard output; notes and progress to standard error."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import pandas as pd

import cf_core as cf
from cf_core.cli import serving
from cf_core.cli.options import (
    data_argument,
    json_option,
    length_option,
    model_option,
    models_option,
    reading_options,
    repeats_option,
    rule_options,
    split_options,
    spreadsheet_option,
    tune_option,
)
from cf_core.cli.output import (
    note,
    print_csv,
    print_text,
    progress_bar,
    protect_inputs,
    remove_file,
    write_file,
)
from cf_core.data import SIDES, Ratings
from cf_core.data.catalog import Rules
from cf_core.reading import read_items, read_pairs
from cf_core.reading.datasets import local_copy, open_data
from cf_core.reading.stored import is_project
from cf_core.reporting.summary import reading_notes, shape, summary
from cf_core.text import to_csv

if TYPE_CHECKING:
    from cf_core.project import Project

type Data = tuple[str, ...]

BOTH_SIDES = ("item:learned", "user:learned")
LIST_COLUMNS = ["user", "rank", "item", "title", "score", "prediction"]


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

    DATA is a file, a folder, an archive, a project, or a built-in set such as movies or lectures.
    Several are read as one set.
    """
    if context.invoked_subcommand is None:
        serving.serve(None, [])


@main.command()
@click.argument("words", nargs=-1, metavar="[DATA] [-- STREAMLIT_FLAGS]")
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
@reading_options
def serve(words: tuple[str, ...], port: int | None, **reading: Any) -> None:
    """Start the dashboard, on DATA if given."""
    data = tuple(takewhile(lambda word: not word.startswith("--"), words))
    flags = [*words[len(data) :], *([f"--server.port={port}"] if port else [])]
    serving.serve(_open(data, reading) if data else None, flags)


@main.command()
@data_argument
@json_option
@reading_options
def inspect(data: Data, as_json: bool, **reading: Any) -> None:
    """Say how DATA was read."""
    ratings = _read(data, reading, notes=False)
    facts = summary(ratings)
    if as_json:
        print_text(json.dumps(facts, indent=2, ensure_ascii=False))
        return
    size = f"{len(ratings):,} {ratings.kind} {ratings.noun}s of {shape(ratings)}"
    headline = f"{size}, mean {ratings.mean:.4g}."
    print_text("\n".join([headline, *facts["notes"], *facts["health"]]))


@main.command()
@data_argument
@models_option
@click.option(
    "--between", nargs=2, metavar="M M", help="The two models to judge. Default: the two best."
)
@click.option("--test", metavar="FILE", help="Test on this file, and train on all of DATA.")
@click.option(
    "--predictions",
    multiple=True,
    metavar="NAME=FILE",
    help="Your own model's user,item,prediction.",
)
@click.option(
    "--lists", multiple=True, metavar="NAME=FILE", help="Your own model's user,item,rank."
)
@click.option(
    "--ask",
    multiple=True,
    type=click.Choice(
        ["mf", "latest", "ingredients", "ranges", "newcomers", "more-data", "reach", "all", "none"]
    ),
    help="Further questions. Default, on small data: mf and latest as text, and all in a report.",
)
@split_options
@repeats_option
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
    data: Data,
    models: tuple[str, ...],
    between: tuple[str, str] | None,
    test: str | None,
    predictions: tuple[str, ...],
    lists: tuple[str, ...],
    ask: tuple[str, ...],
    tune: bool,
    report: Path | None,
    as_csv: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Score models on held-out ratings, and say which is better."""
    # These bring Numba, which `inspect` does without.
    from cf_core.reporting.findings import findings
    from cf_core.reporting.questions import FOLLOW_UPS, affordable_questions

    how = {name: options.pop(name) for name in ("split", "folds", "seed", "all_users", "top")}
    for name in models:
        cf.model(name)
    outside = _brought(predictions, lists)
    if report and report.suffix.lower() not in (".html", ".htm"):  # Never over a file of ratings.
        raise cf.InputError(f"The report's name must end in .html, not {report.name!r}.")
    if report and not report.parent.is_dir():
        raise cf.InputError(f"There is no folder {str(report.parent)!r} for the report.")
    brought = [_name_and_file(entry)[1] for entry in (*predictions, *lists)]
    protect_inputs([report] if report else [], *map(_path, data), test, options["items"], *brought)
    project = _open(data, options)
    ratings, how["repeats"] = project.ratings, project.rules.repeats
    lineup = [*(models or project.names or BOTH_SIDES), *outside]
    held_out = _read((test,), {"like": ratings}) if test else None
    asked = [name for name in FOLLOW_UPS if name in ask or "all" in ask]
    with progress_bar():
        result = cf.compare(lineup, ratings, held_out, tune=tune, between=between, **how)
        note(*result.notes)
        for name in set(ask) & set(FOLLOW_UPS) if as_json else ():
            result.ask(name)  # Says why, if it cannot be answered.
        if as_json:
            found = {name: finding.to_dict() for name, finding in findings(result).items()}
            further = {name: finding.to_dict() for name, finding in result.follow_ups(asked)}
            everything = result.to_dict() | {"breakdowns": found, "questions": further}
            print_text(json.dumps(everything, indent=2, ensure_ascii=False))
        elif as_csv:
            print_text(to_csv(result.table().reset_index()))
        else:
            print_text(repr(result))
            for name in asked if ask else affordable_questions(ratings, ["mf", "latest"]):
                try:
                    print_text(f"\n{result.ask(name).title} {result.ask(name).sentence}")
                except cf.InputError as error:
                    note(f"No answer on {name}. {error}" if ask else "")
        if report:
            write_file(report, [cf.html_report(result, asked if ask else None)])


@main.command("split")
@data_argument
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)
@click.option("--force", is_flag=True, help="Replace an earlier split in that folder.")
@split_options
@reading_options
def write_split(
    data: Data, out: Path, force: bool, split: str, folds: int | None, seed: int, **reading: Any
) -> None:
    """Write the train.csv and test.csv that compare uses, for a model of your own."""
    from cf_core.evaluation.outside import earlier_files, split_files

    earlier = earlier_files(out)
    protect_inputs(earlier, *map(_path, data), reading["items"])
    if earlier and not force:
        raise cf.InputError(
            f"{earlier[0]} is there already. Choose another folder, or replace it (--force)."
        )
    experiment = cf.Experiment(_read(data, reading), split=split, folds=folds, seed=seed)
    note(f"Hidden: {experiment.hidden}. {experiment.repeats_note}".strip())
    files = {out / name: pieces for name, pieces in split_files(experiment.folds)}
    for path, pieces in files.items():
        write_file(path, pieces)
    for path in set(earlier) - set(files):
        remove_file(path, folder_too=path.parent != out)


@main.command()
@data_argument
@click.option(
    "--pairs",
    required=True,
    metavar="FILE",
    help="A user, an item and optionally a time in each row.",
)
@click.option(
    "--range", "with_range", is_flag=True, help="Add low and high, which hold 8 ratings in 10."
)
@model_option
@spreadsheet_option
@tune_option
@reading_options
def predict(
    data: Data,
    pairs: str,
    with_range: bool,
    model: str | None,
    spreadsheet: bool,
    tune: bool,
    **reading: Any,
) -> None:
    """Train on all of DATA and predict each pair, as CSV."""
    fitted = _fit(model, data, reading, tune)
    ratings = fitted.train_
    asked = read_pairs(pairs, ratings)
    with progress_bar():
        estimates = fitted.estimate(asked["user"], asked["item"], asked.get("time"))
        table = asked[["user", "item"]].assign(
            prediction=estimates.ratings, neighbors=estimates.neighbors
        )
        if with_range:
            table["low"] = table["high"] = float("nan")
            try:
                queries = fitted.queries(asked["user"], asked["item"])
                table["low"], table["high"] = fitted.ranges().around(
                    ratings, queries, estimates.ratings
                )
            except cf.InputError as error:
                note(f"low and high are blank. {error}")
    if ratings.implicit:
        note("Implicit data has no ratings to predict, so these are list scores.")
    for side in reversed(SIDES):
        unknown = asked[side][~asked[side].isin(ratings.ids(side))]
        if len(unknown):
            note(
                f"Fell back on {len(unknown):,} pairs with an unknown {side}, such as "
                f"{unknown.iloc[0]!r}."
            )
    print_csv(table, spreadsheet)


@main.command()
@data_argument
@model_option
@spreadsheet_option
@click.option("--user", help="One user's id. Default: every user.")
@click.option("--newcomer", is_flag=True, help="The list for someone with no history.")
@length_option("Items in a list.")
@rule_options
@repeats_option
@click.option(
    "--no-predictions", is_flag=True, help="Leave the predicted ratings blank, which is quicker."
)
@tune_option
@reading_options
def recommend(
    data: Data,
    model: str | None,
    spreadsheet: bool,
    user: str | None,
    newcomer: bool,
    length: int,
    no_predictions: bool,
    tune: bool,
    **reading: Any,
) -> None:
    """Train on all of DATA and list the best unrated items, as CSV."""
    from cf_core.models.registry import Spec

    if newcomer and user is not None:
        raise cf.InputError("Give --user or --newcomer, not both.")
    fitted = _fit(model, data, reading, tune)
    parts: Iterable[pd.DataFrame]
    if newcomer:
        parts = [fitted.recommend({}, length, predictions=not no_predictions).assign(user="")]
    elif user is None:
        parts = fitted.recommend_in_parts(length, predictions=not no_predictions)
    else:
        try:
            fitted.train_.code("user", user)
        except cf.InputError as error:
            raise cf.InputError(f"{error} For someone with no history, use --newcomer.") from None
        listed = fitted.recommend(user, length, predictions=not no_predictions)
        parts = [listed.assign(user=user.strip())]
    note(*fitted.notes())
    filled = rows = 0
    with progress_bar():
        for number, part in enumerate(parts):
            print_csv(part[LIST_COLUMNS], spreadsheet, header=number == 0)
            filled += int((part["source"] == "popular").sum())
            rows += len(part)
    if not rows:
        note("There is nothing to list: every item that may be listed has been rated already.")
    if filled and not newcomer and Spec.of(fitted).method.role != "yardstick":
        note(f"{filled:,} places went to well-liked items, for lack of evidence.")


@main.command()
@data_argument
@model_option
@spreadsheet_option
@length_option("Neighbors of each.", 1000)
@rule_options
@reading_options
def neighbors(
    data: Data, model: str | None, spreadsheet: bool, length: int, **reading: Any
) -> None:
    """List every item's, or user's, nearest neighbors, as CSV."""
    fitted = _fit(model, data, reading)
    with progress_bar():
        table = fitted.all_neighbors(length)
    print_csv(table, spreadsheet)


@main.command()
@data_argument
@click.option("--user", required=True, help="The user's id.")
@click.option("--item", required=True, help="The item's id.")
@click.option("--time", help="For combined: seconds since 1970, or a date such as 2024-03-01.")
@model_option
@spreadsheet_option
@reading_options
def explain(
    data: Data,
    user: str,
    item: str,
    time: str | None,
    model: str | None,
    spreadsheet: bool,
    **reading: Any,
) -> None:
    """List the terms that add up to one prediction and to its list score, as CSV."""
    fitted = _fit(model, data, reading)
    receipt = fitted.explain(user, item, time)
    note(receipt.sentence, receipt.score_sentence)
    print_csv(receipt.table(), spreadsheet)


@main.command()
@data_argument
@click.option("--item", required=True, help="The item's id.")
@length_option("Users in the list.")
@repeats_option
@model_option
@spreadsheet_option
@reading_options
def audience(
    data: Data, item: str, length: int, model: str | None, spreadsheet: bool, **options: Any
) -> None:
    """List the users who would want an item most, as CSV."""
    fitted = _fit(model, data, options)
    with progress_bar():
        table = fitted.audience(item, length)
    print_csv(table, spreadsheet)


@main.command()
@data_argument
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False),
    help="The project file, ending in .cflab.",
)
@click.option("--force", is_flag=True, help="Replace another project of that name.")
@models_option
@rule_options
@repeats_option
@tune_option
@reading_options
def save(
    data: Data, out: str, force: bool, models: tuple[str, ...], tune: bool, **options: Any
) -> None:
    """Keep DATA, models and rules as a project. To add to one, name it and then the new files."""
    for name in models:
        cf.model(name)
    if Path(out).exists() and not (force or Path(out).resolve() == Path(data[0]).resolve()):
        raise cf.InputError(
            f"{out} is there already. To add to it, name it before the new files. Or replace it "
            "(--force)."
        )
    project = _open(data, options)
    names = models or project.names or BOTH_SIDES
    with progress_bar():
        if tune:
            names = tuple(cf.tune(name, project.ratings) for name in names)
        choices = project.choices if names == project.names else {}  # They name the old models.
        replace(project, names=names, choices=choices).save(out)
    note(f"Wrote {out}.")
    print_text(f"{project.ratings!r}, with {' and '.join(names)}")


def _read(data: Data, options: dict[str, Any], notes: bool = True) -> Ratings:
    with progress_bar():
        ratings = open_data(*data, **_given(options))
    if notes and ratings.account and not ratings.account.built_in:
        note(*reading_notes(ratings))
    return ratings


def _path(data: str) -> str:
    """Where DATA lies, which for a downloaded set is not what it is called."""
    return data if Path(data).exists() else str(local_copy(data) or data)


def _name_and_file(entry: str) -> tuple[str, str]:
    """Either may hold "=" too, so the entry is cut where a file's name follows."""
    cuts = [(entry[:at], entry[at + 1 :]) for at, mark in enumerate(entry) if mark == "="]
    return next((cut for cut in cuts if Path(cut[1]).is_file()), cuts[-1] if cuts else (entry, ""))


def _brought(predictions: tuple[str, ...], lists: tuple[str, ...]) -> list[Any]:
    files: dict[str, dict[str, str]] = {}
    for kind, entries in {"predictions": predictions, "lists": lists}.items():
        for entry in entries:
            name, file = _name_and_file(entry)
            if not file or kind in files.get(name, {}):
                raise cf.InputError(f"Write --{kind} NAME=FILE once for each model, not {entry!r}.")
            files.setdefault(name, {})[kind] = file
    return [cf.outside(name, **own) for name, own in files.items()]


def _open(data: Data, options: dict[str, Any]) -> Project:
    """With the rules that the options give in place of a project's own."""
    from cf_core.project import Project

    rules = {name: options.pop(name, None) for name in Rules._fields}
    if any(map(is_project, data[1:])):
        raise cf.InputError("Name the project first, and then the files to add to it.")
    if is_project(data[0]):
        with progress_bar():
            project = cf.open(data, **_given(options))
        note(*reading_notes(project.ratings) if data[1:] else [])
    else:
        project = Project(_read(data, options))
    for name in ("among", "exclude"):
        rules[name] = rules[name] and read_items(rules[name], project.ratings)
    return replace(project, rules=project.rules.given(**rules))


def _fit(model: str | None, data: Data, options: dict[str, Any], tune: bool = False) -> cf.Model:
    cf.model(model or BOTH_SIDES[0])  # A slip in the name should not cost the wait for the data.
    project = _open(data, options)
    model = model or (project.names or BOTH_SIDES)[0]
    if tune:
        with progress_bar():
            model = cf.tune(model, project.ratings)
        note(f"Tuned: {model}")
    return replace(project, names=(model,)).models[model]


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}
