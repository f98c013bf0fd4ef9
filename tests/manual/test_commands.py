"""The command reference, the help and shell completion all come from the commands."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.manual.reference import PAGE, commands, options, reference
from tests.support.tools import PROGRAM, buildimpact, require


def test_the_reference_is_that_of_todays_commands():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run `make docs`."


def test_every_flag_is_explained():
    assert [
        (each.command_path, flag.name) for each in commands() for flag in options(each) if not flag.help
    ] == []


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("wh", ["why", "what-if"]),
        ("db pr", ["prune"]),
        ("affected build --ct", ["--ctest-exclude"]),
        ("report . --format m", ["markdown"]),
    ],
)
def test_bash_completes_commands_flags_and_choices(typed, offered):
    script = f"""{buildimpact("completion", "bash").stdout}
        COMP_WORDS=(buildimpact {typed}) COMP_CWORD={len(shlex.split(typed))}
        _buildimpact_completion buildimpact
        echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"

    done = subprocess.run(
        [require("bash"), "-c", script], env={**os.environ, "PATH": path}, capture_output=True, text=True
    )

    assert done.stdout.split() == offered, done.stderr


@pytest.mark.parametrize(
    ("shell", "registration"), [("zsh", "#compdef buildimpact"), ("fish", "--command buildimpact")]
)
def test_other_shells_get_a_script_of_their_own(shell, registration):
    assert registration in buildimpact("completion", shell).stdout
