"""The product works where it is installed, away from this checkout."""

import json
import subprocess
import sys
import zipfile

import pytest
import urllib3

from tests.support.git import Checkout
from tests.support.tools import PROJECT_ROOT, write_files

MAP = """<map id="src/{0}.cpp" name="src/{0}.cpp">
<area shape="rect" href="$mesh_8h.html" coords="5,80,90,99"/>
</map>"""
PACKAGED = ("pyproject.toml", "README.md", "service", "migrations")


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True, **options
    ).stdout


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """The packaged files as they stand, in a repository of their own."""
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", *PACKAGED, cwd=PROJECT_ROOT)
    names = [name for name in listed.split("\0") if (PROJECT_ROOT / name).is_file()]
    checkout = Checkout.create(tmp_path_factory.mktemp("copy"))
    checkout.commit({name: (PROJECT_ROOT / name).read_bytes() for name in names})
    return checkout


@pytest.fixture(scope="module")
def wheel(copy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, copy.folder)
    [wheel] = folder.iterdir()
    return wheel


def test_the_wheel_holds_every_file_of_the_package(copy, wheel):
    sources = copy.git("ls-files", "service", "migrations").splitlines()

    expected = {
        name.removeprefix("service/") if name[0] == "s" else f"buildimpact/{name}" for name in sources
    }
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(origin, copy, wheel, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python, program = (tmp_path / "env/bin" / name for name in ("python", "buildimpact"))
    package = wheel if origin == "wheel" else f"git+{copy.folder.as_uri()}"
    constraints = PROJECT_ROOT / "constraints.txt"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", "-c", constraints, package
    )
    write_files(tmp_path, {f"maps/{name}_8cpp__incl.map": MAP.format(name) for name in "ab"})

    report = json.loads(run(program, "report", "maps", "--changed", "mesh.h", "--format", "json"))

    assert report["rebuild"]["units"] == 2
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
