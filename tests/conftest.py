import gc
import os
from pathlib import Path

import pytest

import cf_core as cf
from cf_core.models.registry import warm_up


def pytest_configure(config):
    if config.getoption("numprocesses", None):  # Or each worker would compile the kernels itself.
        warm_up()
        # The workers fill the cores, so these libraries' spinning threads would only be in the way.
        os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")


def pytest_collection_finish():
    gc.freeze()  # Or each collection would walk all the imported libraries again.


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
