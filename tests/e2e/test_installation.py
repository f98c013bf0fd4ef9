"""The product works where it is installed, away from this checkout."""

import json
import subprocess
import sys

import pytest
import urllib3

from tests.support.builds import run
from tests.support.git import Checkout
from tests.support.tools import PROJECT_ROOT, write_files

MAP = """<map id="src/{0}.cpp" name="src/{0}.cpp">
<area shape="rect" href="$mesh_8h.html" coords="5,80,90,99"/>
</map>"""
PACKAGED = ("pyproject.toml", "README.md", "service", "migrations")


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """The packaged files as they stand, in a repository of their own."""
    listed = Checkout(PROJECT_ROOT).git("ls-files", "-z", "-co", "--exclude-standard", *PACKAGED)
    names = [name for name in listed.split("\0") if (PROJECT_ROOT / name).is_file()]
    checkout = Checkout.create(tmp_path_factory.mktemp("copy"))
    checkout.commit({name: (PROJECT_ROOT / name).read_bytes() for name in names})
    return checkout


@pytest.fixture(scope="module")
def environment(copy, tmp_path_factory):
    """A new virtual environment with the product and only the dependencies that it declares.

    For a git address, pip clones it, builds a wheel from the clone and installs that. So this one
    installation also goes through every step of installing a folder or a wheel.
    """
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    run(
        *pip, "install", "--no-compile", "-c", PROJECT_ROOT / "constraints.txt", f"git+{copy.folder.as_uri()}"
    )
    return folder


@pytest.fixture
def program(environment, monkeypatch):
    # Each module that is used is then compiled once, not once by each process.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    return str(environment / "bin/buildimpact")


def test_every_file_of_the_package_is_installed(copy, environment):
    [package] = environment.glob("lib/*/site-packages/buildimpact")
    sources = copy.git("ls-files", "service", "migrations").splitlines()

    assert [
        name for name in sources if not (package / name.removeprefix("service/buildimpact/")).exists()
    ] == []


def test_an_installed_copy_reports(program, tmp_path):
    write_files(tmp_path, {f"maps/{name}_8cpp__incl.map": MAP.format(name) for name in "ab"})

    done = run(program, "report", "maps", "--changed", "mesh.h", "--format", "json")

    assert json.loads(done.stdout)["rebuild"]["units"] == 2


def test_an_installed_copy_serves_the_demo(program):
    with subprocess.Popen([program, "demo", "--port", "0"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            printed = ""
            while "Dashboard: " not in (line := demo.stdout.readline()) and line:
                printed += line
            page = urllib3.request("GET", line.split()[1])
        finally:
            demo.terminate()

    assert "include/scene/mesh.h:7" in printed
    assert (page.status, "Upload meshes on load" in page.data.decode()) == (200, True)
