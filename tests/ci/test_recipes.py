"""The Action, and the recipes as the manual prints them."""

import os
import re
import shutil
import subprocess
import sys
import tarfile

import pytest
import yaml

from buildimpact.repo_config import Budget, parse_config
from tests.support.engine import COSTLY
from tests.support.forge import GitHub
from tests.support.pipelines import github_pull, github_push
from tests.support.tools import PROGRAM, PROJECT_ROOT, require, write_files

ACTION = yaml.safe_load((PROJECT_ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
MANUAL = "".join((PROJECT_ROOT / f"docs/{page}.md").read_text() for page in ("ci", "budgets"))


def recipe(heading):
    return re.search(rf"(?s)# {heading}\n.*?```\w+\n(.*?)```", MANUAL)[1]


def run_step(name, folder, environ, context):
    """Run a step as the runner does, and return it with its outputs."""
    context = {f"inputs.{key}": each.get("default", "") for key, each in ACTION["inputs"].items()} | context
    filled = {key: context[value.strip("${ }")] for key, value in STEPS[name]["env"].items()}
    outputs = folder.parent / f"{name}-outputs"
    outputs.write_text("")
    done = subprocess.run(
        [require("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]],
        cwd=folder,
        env={**os.environ, **environ, **filled, "GITHUB_OUTPUT": str(outputs)},
        capture_output=True,
        text=True,
    )
    return done, dict(line.split("=", 1) for line in outputs.read_text().splitlines())


def run_push(engine, project, job, inputs):
    named = {name.removeprefix("BUILDIMPACT_").lower(): value for name, value in project.env.items()}
    inputs = {"path": ".", "github-token": "writer", **named, **inputs}
    context = {f"inputs.{name}": value for name, value in inputs.items()}
    installed = {"steps.install.outputs.program": PROGRAM, "steps.install.outputs.libraries": ""}
    return run_step("push", engine.folder, job, installed | context)


def test_the_action_gates_comments_and_sets_its_outputs(engine, project, tmp_path):
    main = engine.git("rev-parse", "HEAD")
    first, _ = run_push(engine, project, github_push(tmp_path, main), {})
    assert first.returncode == 0, first.stderr
    head = engine.commit(COSTLY)

    with GitHub() as forge:
        job = github_pull(tmp_path, head, head, main) | {"GITHUB_API_URL": forge.url}
        done, outputs = run_push(engine, project, job, {"arguments": "--jobs=2\r\n\n  --limit=1 \n"})

    assert (done.returncode, len(forge.comments)) == (1, 1), done.stderr
    assert "(1 of 3)" in done.stdout
    assert outputs.keys() == ACTION["outputs"].keys()
    assert (outputs["status"], outputs["rebuild-units"]) == ("fail", "3")


@pytest.mark.parametrize("name", ["path", "variant", "arguments", "comment"])
def test_an_input_never_becomes_a_command(engine, project, name):
    done, _ = run_push(engine, project, {}, {name: '$(touch ran)"; touch ran; "'})

    assert done.returncode == 2
    assert not (engine.folder / "ran").exists()
    assert not any("${{" in step.get("run", "") for step in STEPS.values())


def test_the_action_installs_the_folder_that_it_came_in(tmp_path):
    # A package with no dependencies and its own build backend stands in, so that no registry is needed.
    backend = """
import zipfile
def build_wheel(folder, *_arguments, **_options):
    name = "buildimpact-1-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.writestr("tool.py", "def main(): print('installed')")
        for file, text in {
            "METADATA": "Metadata-Version: 2.1\\nName: buildimpact\\nVersion: 1",
            "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any",
            "entry_points.txt": "[console_scripts]\\nbuildimpact = tool:main",
            "RECORD": "",
        }.items():
            wheel.writestr(f"buildimpact-1.dist-info/{file}", text)
    return name
"""
    settings = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    source = write_files(tmp_path / "the action", {"backend.py": backend, "pyproject.toml": settings})
    shutil.copy(PROJECT_ROOT / "constraints.txt", source)
    runner = {"RUNNER_TEMP": str(tmp_path), "RUNNER_OS": "Linux", "PIP_NO_INDEX": "1"}
    # Like the runner's own, this Python starts only if it can find the library beside it.
    script = f'#!/bin/sh\n[ "$LD_LIBRARY_PATH" = "{tmp_path}/lib:/own" ] && exec "{sys.executable}" "$@"\n'
    python = write_files(tmp_path, {"bin/python": script}) / "bin/python"
    python.chmod(0o755)
    context = {"steps.python.outputs.python-path": str(python), "github.action_path": str(source)}

    done, outputs = run_step("install", source, runner | {"LD_LIBRARY_PATH": "/own"}, context)

    assert done.returncode == 0, done.stderr
    assert subprocess.check_output(outputs["program"], text=True) == "installed\n"
    assert outputs["libraries"] == f"{tmp_path}/lib:/own"
    assert STEPS["push"]["env"]["LD_LIBRARY_PATH"] == "${{ steps.install.outputs.libraries }}"


def test_actionlint_accepts_the_workflow_and_its_use_of_the_action(engine):
    shutil.copy(PROJECT_ROOT / "action.yml", engine.folder)
    workflow = recipe("GitHub Actions")
    # As a local action, its inputs are checked against action.yml too.
    local = workflow.replace("OWNER/buildimpact@main", "./")
    write_files(engine.folder / ".github/workflows", {"printed.yml": workflow, "local.yml": local})

    done = subprocess.run([require("actionlint")], cwd=engine.folder, capture_output=True, text=True)

    assert local != workflow
    assert done.returncode == 0, done.stdout + done.stderr


def run_curl(engine, env, files, message="@Change; <this>"):
    require("curl")
    engine.commit(files, message)
    with tarfile.open(engine.folder / "maps.tar.gz", "w:gz") as archive:
        for folder in ("src", "include"):
            archive.add(engine.folder / folder, folder)
    return subprocess.run(
        ["sh", "-c", recipe("curl")], cwd=engine.folder, env=os.environ | env, capture_output=True, text=True
    )


def test_the_curl_recipe_gates_and_names_the_include(engine, project):
    runs = [run_curl(engine, project.env, files) for files in ({}, COSTLY)]

    assert [each.returncode for each in runs] == [0, 1]
    assert "include/mesh.h:3" in runs[1].stdout
    assert {row["budget_status"] for row in project.get("commits")["commits"]} == {"no_baseline", "fail"}


def test_the_curl_recipe_honours_the_override_trailer(engine, project):
    run_curl(engine, project.env, {})

    done = run_curl(engine, project.env, COSTLY, "Use it\n\nBuildimpact-Override: until the split")

    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "Budget: fail until the split")


def test_the_curl_recipe_needs_no_budget(engine, project):
    done = run_curl(engine, project.env, {".buildimpact.toml": None})

    assert (done.returncode, done.stdout.split()) == (0, ["Budget:", "not_configured"])


def test_the_curl_recipe_shows_why_it_was_refused(engine, project):
    done = run_curl(engine, project.env, {".buildimpact.toml": "[budget]\nmax_pair_added = 1\n"})

    assert (done.returncode, "max_pair_added" in done.stdout) == (2, True)


def test_the_manual_has_a_valid_budget_and_names_every_key_and_input():
    assert parse_config(recipe("Budgets")).budget.forbid
    assert [key for key in (*Budget.__struct_fields__, *ACTION["inputs"]) if f"| `{key}`" not in MANUAL] == []
