"""Results go to standard output or a file; notes and progress to standard error."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click
import pandas as pd
from tqdm import tqdm

from cf_core.errors import InputError
from cf_core.parallel import progress
from cf_core.reading.sources import files_read, replacing
from cf_core.text import to_csv

ID_COLUMNS = ("user", "item", "neighbor")


def print_text(text: str) -> None:
    """As UTF-8, whatever the console's own encoding, and all of it or an error."""
    if sys.stdout is None:
        raise InputError("The output cannot be written: standard output is closed.")
    stream = sys.stdout.buffer
    rest = memoryview((text.removesuffix("\n") + "\n").encode())
    try:
        while rest:  # An unbuffered stream may take only a part.
            rest = rest[stream.write(rest) or 0 :]
        stream.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        with suppress(OSError):  # Or Python would try to write the rest again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise InputError(f"The output could not be written in full: {error.strerror}.") from None


def print_csv(table: pd.DataFrame, spreadsheet: bool, header: bool = True) -> None:
    if text := to_csv(table, () if spreadsheet else ID_COLUMNS, header):
        print_text(text)


def protect_inputs(targets: Iterable[Path], *sources: str | None) -> None:
    """Refuses to replace a file that is read, by whatever name or link it is reached."""
    read = [file for source in sources if source for file in files_read(source)]
    for target in targets:
        for file in read:
            if target.exists() and target.samefile(file):
                raise InputError(f"That would overwrite {file}, which is read. Write elsewhere.")


def write_file(path: Path, pieces: Iterable[str]) -> None:
    with replacing(path) as file:
        file.writelines(piece.encode() for piece in pieces)
    note(f"Wrote {path}.")


def remove_file(path: Path, folder_too: bool) -> None:
    try:
        path.unlink()
        if folder_too and not any(path.parent.iterdir()):
            path.parent.rmdir()
    except OSError as error:
        raise InputError(
            f"{path} is out of date, but cannot be removed: {error.strerror}."
        ) from None


def note(*lines: str) -> None:
    for line in filter(None, lines):
        with tqdm.external_write_mode(sys.stderr):
            click.echo(line, err=True)


@contextmanager
def progress_bar() -> Iterator[None]:
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(
        total=1.0, delay=0.5, leave=False, disable=None, bar_format=layout, miniters=0
    ) as bar:

        def show(task: str, done: float) -> None:
            bar.set_description_str(task, refresh=False)
            bar.update(done - bar.n)

        with progress(show):
            yield
