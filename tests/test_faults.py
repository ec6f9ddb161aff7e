"""What happens when the machine lets the program down."""

import os
import subprocess
import sys

from tests.samples import ROOT

ONE_KERNEL = """
from cf_core.data.sparse import Sparse, unsigned
from cf_core.models.kernels.selection import look_up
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
