import os
from pathlib import Path

import pytest

import cf_core as cf


@pytest.fixture(scope="session")
def movies():
    return cf.load("movies")


@pytest.fixture(scope="session")
def data_folder():
    """Finds a set that may not be shipped with the project."""

    def find(name):
        folder = Path(os.environ.get("CF_LAB_DATA_DIR", "")) / name
        if not folder.is_dir():
            pytest.skip(f"{name} is not under CF_LAB_DATA_DIR")
        return folder

    return find


@pytest.fixture(scope="session")
def real_set(data_folder):
    return lambda name: (
        cf.load(name) if name in ("movies", "lectures") else cf.read_ratings(data_folder(name))
    )
