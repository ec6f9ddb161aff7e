"""`make bench`, or for example `make bench ARGS="--quick knn library"`. Prints Markdown."""

import platform

import click

from benchmarks import features, in_browser, opponents, peers
from benchmarks.generate import csv_path
from benchmarks.measuring import isolated
from cf_core.parallel import THREADS

SMALL = ["movies", "1M"]
ALL = ["movies", "lectures", "1M", "10M", "32M"]
PARTS = {
    "compiling": (features.compiling, []),
    "knn": (peers.knn, SMALL),
    "frame": (peers.from_frame, ["movies"]),
    "learned": (peers.learned, SMALL),
    "combined": (opponents.combined, ["movies", "lectures"]),
    "mf": (opponents.mf, ["movies", "lectures"]),
    "search": (peers.search, SMALL),
    "reading": (features.reading, ["1M", "10M"]),
    "library": (features.library, ALL),
    "command-line": (features.command_line, [*SMALL, "32M"]),
    "shapes": (features.shapes, []),
    "browser": (in_browser.clicks, SMALL),
    "waits": (in_browser.reading, SMALL),
    "load": (in_browser.load, []),
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--quick", is_flag=True, help="Stop at 1 million ratings, and leave out the load test."
)
@click.option("--data", "own", multiple=True, help="A set or a file, in place of the usual sets.")
def main(parts: tuple[str, ...], quick: bool, own: tuple[str, ...]) -> None:
    print(f"{platform.platform()}, Python {platform.python_version()}, {THREADS} threads")
    for name in parts or [name for name in PARTS if not (quick and name == "load")]:
        run, sets = PARTS[name]
        sets = [data for data in own or sets if not (quick and data in ("10M", "32M"))]
        for data in sets:
            isolated(csv_path, data)
        run(sets)


if __name__ == "__main__":
    main()
