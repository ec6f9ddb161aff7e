"""`make screenshots` remakes the docs' pictures. Given a folder, takes every page in every look."""

import sys
from itertools import product
from pathlib import Path

from benchmarks.browsing import Visitor, chromium, dashboard
from pages._ui.shell import PAGES

IMAGES = Path(__file__).parent / "images"
FOR_THE_DOCS = {  # Each picture's link and height
    "compare": ("compare", 750),
    "similarity": ("similarity", 1000),
    "predictions": ("predictions?tested=true&user=651", 1000),
    "tour-2": ("tour?slide=2", 800),
    "tour-3": ("tour?slide=3", 800),
}
WIDTHS = {"laptop": 1366, "phone": 390}


def capture(you: Visitor, page: str, path: Path) -> None:
    you.open("" if page == "compare" else page)
    if page == "try_it":
        you.press(you.main.get_by_role("radio").nth(4))
    you.page.wait_for_timeout(700)  # Tables and charts fade in.
    you.page.screenshot(path=path)
    you.page.context.close()


def main(folder: Path | None) -> None:
    (folder or IMAGES).mkdir(parents=True, exist_ok=True)
    with dashboard() as server, chromium() as browser:
        if folder is None:
            for name, (page, height) in FOR_THE_DOCS.items():
                capture(Visitor(browser, server.url, 1366, height), page, IMAGES / f"{name}.png")
            return
        for page, size, theme in product(PAGES, WIDTHS, ("light", "dark")):
            you = Visitor(
                browser, server.url, WIDTHS[size], 2400, dark=theme == "dark", touch=size == "phone"
            )
            capture(you, page, folder / f"{page}-{size}-{theme}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
