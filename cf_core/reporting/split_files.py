"""A split as files, for training a model elsewhere."""

from collections.abc import Iterator
from pathlib import Path

from cf_core.data.ratings import Ratings
from cf_core.data.splitting import Fold
from cf_core.text import to_csv

ROWS = 1_000_000


def split_files(folds: list[Fold]) -> Iterator[tuple[str, Iterator[str]]]:
    """Each file's name, and its text in pieces. Ids are exactly as written, to be joined on."""
    for number, fold in enumerate(folds, 1):
        for name, ratings in fold._asdict().items():
            yield f"fold-{number}/{name}.csv" if len(folds) > 1 else f"{name}.csv", _pieces(ratings)


def earlier_files(folder: Path) -> list[Path]:
    """Those in the folder that some split would have written."""
    places = [folder, *(path for path in folder.glob("fold-*") if path.name[5:].isdecimal())]
    paths = (place / f"{name}.csv" for place in places for name in Fold._fields)
    return [path for path in paths if path.is_symlink() or path.exists()]


def _pieces(ratings: Ratings) -> Iterator[str]:
    for start in range(0, len(ratings), ROWS):
        frame = ratings.to_frame(slice(start, start + ROWS)).rename(columns={"count": "rating"})
        yield to_csv(frame, ("user", "item"), header=start == 0)
