"""The tutorial's commands, run as the page prints them."""

import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import urllib3

from tests.support.git import Checkout
from tests.support.server import Process
from tests.support.tools import PROGRAM, PROJECT_ROOT, buildimpact, require, write_files

PAGE = (PROJECT_ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
# Each block of commands, with the output that the page shows for it, if any.
STEPS = re.findall(r"(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", PAGE)
# The sources that the tutorial's change makes heavier. Building all the others would take half a minute.
KEPT = ("src/audio/mixer.cpp", "src/audio/stream.cpp")


def shrink(folder):
    checkout = Checkout(folder)
    others = [path for path in checkout.git("ls-files", "src").split() if path not in KEPT]
    checkout.commit(dict.fromkeys(others) | {"src/main.cpp": "int main() { return 0; }\n"})


def without_figures(text):
    return " ".join(re.sub(r"\d[\d.,]*( min \d+)?", "N", text).split())


def lines_to_find(shown):
    """All but the rankings, which differ in the smaller project."""
    return [without_figures(line) for line in shown.splitlines() if not re.match(r"…| +\d+  ", line)]


def test_the_commands_work_and_print_what_the_page_shows(tmp_path):
    for tool in ("cmake", "ninja", "c++"):
        require(tool)
    variables = {"PATH": f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}", "PORT": "0"}

    def run(script, folder):
        return subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=os.environ | variables, capture_output=True, text=True
        )

    (first, _), *steps = STEPS
    write, build = first.split("cd engine\n")
    assert run(write, tmp_path).returncode == 0
    shrink(tmp_path / "engine")
    exports = ""
    with ExitStack() as running:
        for script, shown in [(build, ""), *steps]:
            if "buildimpact serve" in script:
                server = running.enter_context(Process(["sh", "-c", f"exec env {script}"], variables))
                url = server.wait_for_log(r"Serving (http://\S+) ")[1]
                continue
            if script.startswith("export "):
                exports, script = script.replace("http://127.0.0.1:8000", url).split("\n", 1)

            done = run(f"{exports}\n{script}", tmp_path / "engine")

            assert done.returncode == int("Over budget." in shown), script + done.stdout + done.stderr
            printed = without_figures(done.stdout)
            assert [line for line in lines_to_find(shown) if line not in printed] == [], done.stdout
        page = urllib3.request("GET", done.stdout.split()[-1])

    assert "Declare Panel in place of including it" in page.data.decode()


def test_the_sample_is_not_written_over_a_folder_that_exists(tmp_path):
    write_files(tmp_path, {"engine/CMakeLists.txt": "mine"})

    done = buildimpact("demo", "--write", "engine")

    assert (done.returncode, "Name a new folder" in done.stderr) == (2, True)
    assert [path.read_text() for path in (tmp_path / "engine").iterdir()] == ["mine"]
