"""What happens when the machine lets the program down."""

import os
import signal
import subprocess
import sys

import pytest
from streamlit import net_util
from streamlit.web.server.server_util import is_url_from_allowed_origins

from cf_core.cli.serving import stay_on_this_machine
from cf_core.models.search import search
from cf_core.parallel import progress, report
from tests.samples import INPUTS, ROOT, run

ONE_KERNEL = """
from cf_core.data.sparse import Sparse, unsigned
from cf_core.models.kernels.neighbors import look_up
print(look_up(Sparse.from_counts([1], [3], [4.5], 5), unsigned([0]), unsigned([3]))[0])
print(len(look_up.stats.cache_hits))
"""


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, cwd=ROOT, capture_output=True, text=True
    )


def test_a_cut_kernel_cache_is_compiled_again(tmp_path):
    def run():
        return python(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)).stdout.split()

    assert run() == ["4.5", "0"]
    for kind in ("nbi", "nbc"):
        for path in tmp_path.rglob(f"*.{kind}"):
            path.write_bytes(path.read_bytes()[:40])
        assert run() == ["4.5", "0"]
    assert run() == ["4.5", "1"]


def test_a_limit_on_cores_reaches_every_library():
    code = """
import numpy, cf_core as cf
cf.compare(["item:learned"], cf.Ratings.from_columns(list("aabbc"), list("xyxzy"), [1, 2, 3, 4, 5]))
import pyarrow, scipy.linalg, threadpoolctl
print({pyarrow.cpu_count(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())})
"""
    assert (
        python(code, LOKY_MAX_CPU_COUNT="1", OPENBLAS_NUM_THREADS="2", OMP_NUM_THREADS="2").stdout
        == "{1}\n"
    )


def test_ctrl_c_while_starting_prints_no_traceback():
    code = """
import os, runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, details):
    if event == "import" and details[0] == "pandas":
        os.kill(os.getpid(), signal.SIGINT)
sys.addaudithook(interrupt)
runpy.run_module("cf_core", run_name="__main__")
"""
    done = python(code)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")


def on_a_full_disk(*arguments, **options):
    """No file can grow past 1,000 bytes."""
    resource = pytest.importorskip("resource")
    return subprocess.run(
        [sys.executable, "-m", "cf_core", *map(str, arguments)],
        env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def test_cut_output_is_an_error(tmp_path):
    with (tmp_path / "out.csv").open("w") as out:
        done = on_a_full_disk("recommend", INPUTS / "plain.csv", stdout=out)
    assert done.returncode == 2
    assert done.stderr.endswith("Error: The output could not be written in full: File too large.\n")


def test_a_failed_report_leaves_the_last_one_whole(tmp_path):
    (report := tmp_path / "report.html").write_text("The last good one")
    done = on_a_full_disk(
        "compare", INPUTS / "plain.csv", "--report", report, stdout=subprocess.PIPE
    )
    assert done.returncode == 2 and "cannot be written: File too large" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["The last good one"]


def test_the_server_asks_no_one_for_its_address(monkeypatch):
    monkeypatch.setattr(net_util, "get_external_ip", lambda: pytest.fail("It asked."))
    monkeypatch.setattr(net_util, "get_internal_ip", lambda: None)
    stay_on_this_machine()
    assert not is_url_from_allowed_origins("http://elsewhere.invalid")


def test_a_swallowed_ctrl_c_still_ends_the_command():
    code = """
import contextlib, runpy, signal, threading
from cf_core.cli import commands
signal.signal(signal.SIGINT, signal.default_int_handler)
def compile_for_ever(**_):
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    threading.Event().wait(60)
commands.main = compile_for_ever
runpy.run_module("cf_core", run_name="__main__")
"""
    assert python(code).returncode == -signal.SIGINT


def test_a_closed_output_is_an_error():
    command = [sys.executable, "-m", "cf_core", "inspect", INPUTS / "plain.csv"]
    done = subprocess.run(
        command, preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE, text=True
    )
    assert done.returncode == 2 and done.stderr.endswith("standard output is closed.\n")


def test_a_full_survey_says_why_it_has_no_lists(tmp_path):
    (tmp_path / "full.csv").write_text("user,item,rating\na,x,1\na,y,2\nb,x,3\nb,y,5\n")
    assert "has been rated already" in run("recommend", tmp_path / "full.csv").stderr


def test_a_search_s_progress_never_goes_back():
    shares = []

    def loss(settings):
        for share in (0, 0.5, 1):
            report("Factorizing", share)
        return abs(settings["k"] - 4)

    with progress(lambda _, share: shares.append(share)):
        assert search(loss, {"k": 1}, {"k": range(9)}) == {"k": 4}
    assert shares == sorted(shares) and shares[0] < shares[-1]
