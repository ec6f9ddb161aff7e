"""The built wheel, run from outside the checkout."""

import shutil
import subprocess
import sys
import zipfile

from benchmarks.browsing import dashboard
from tests.samples import ROOT


def test_the_wheel_holds_the_product_alone_and_serves_it(visit, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT],
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = [name for name in wheel.namelist() if ".dist-info/" not in name]
    assert all(
        name.startswith("cf_core/")
        and name.endswith((".py", ".pyi", ".svg", ".html", ".toml", ".css", ".js"))
        for name in names
    )
    assert {"cf_core/_app/.streamlit/config.toml", "cf_core/models/kernels/solver.py"} < set(names)

    kernels = "cf_core/models/kernels"  # With their compiled code, which saves half a minute.
    shutil.copytree(ROOT / kernels, tmp_path / "site" / kernels, dirs_exist_ok=True)
    with (tmp_path / "site/cf_core/_app/pages/try_it.py").open("a") as page:
        page.write('st.text("From the wheel")')
    with dashboard(cwd=tmp_path / "site") as installed:
        you = visit(url=installed.url)
        assert you.metrics() == ["0.841", "0.868"]
        you.go("Try it")
        assert "From the wheel" in you.text
        you.page.close()
