"""Commands among foreign variables, files in other encodings, and names that hold control characters."""

import json
import os
import subprocess

import pytest

from buildimpact.errors import InputError
from buildimpact.inputs.changed_list import parse_changed
from buildimpact.repo_config import parse_config
from buildimpact.settings import load_settings
from tests.support.server import Server
from tests.support.tools import PROGRAM, answer, buildimpact, write_files

SOURCES = {"core.h": "", "a.c": '#include "core.h"\n'}
FOREIGN = {"PORT": "/dev/ttyUSB0", "BUILDIMPACT_THREADS": "many", "BUILDIMPACT_BROKER_URL": "amqp://queue"}


def test_a_report_ignores_the_settings_of_the_service(tmp_path):
    assert answer("report", write_files(tmp_path, SOURCES), env=FOREIGN)["total_units"] == 1


@pytest.mark.parametrize("command", ["affected", "cuts", "fix", "hotspots", "precompile"])
def test_no_local_command_minds_the_settings_of_the_service(command, tmp_path):
    write_files(tmp_path, SOURCES)

    plain, foreign = (buildimpact(command, tmp_path, env=env) for env in ({}, FOREIGN))

    assert (foreign.returncode, foreign.stderr) == (plain.returncode, plain.stderr)


def test_serve_ignores_a_platforms_variables_that_its_own_override(tmp_path):
    env = {"PORT": "/dev/ttyUSB0", "WEB_CONCURRENCY": "auto", "BUILDIMPACT_WORKERS": 1}

    with Server(f"sqlite:///{tmp_path}/own.db", "--no-auth", env=env) as server:
        assert server.request("GET", "/readyz").status == 200


def test_a_database_command_ignores_the_address_and_the_limits(tmp_path):
    own = {"BUILDIMPACT_LIMITS_UNITS": "1k", "BUILDIMPACT_DATABASE_URL": f"sqlite:///{tmp_path}/own.db"}

    assert buildimpact("db", "upgrade", env=FOREIGN | own).returncode == 0
    assert (tmp_path / "own.db").exists()


def test_a_misspelt_key_is_refused_by_a_command_that_uses_few_settings(tmp_path):
    write_files(tmp_path, {"settings.toml": 'databse_url = "postgresql://db/main"'})

    done = buildimpact("db", "upgrade", env={"BUILDIMPACT_SETTINGS": "settings.toml"})

    assert (done.returncode, "databse_url" in done.stderr) == (2, True)


def test_the_address_that_kubernetes_sets_is_not_taken_for_the_port():
    assert load_settings({"PORT": "80", "BUILDIMPACT_PORT": "tcp://10.0.0.1:8000"}).port == 80


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("flag", "text"),
    [
        ("--config", "[budget]\r\nmax_rebuild_units = 1"),
        ("--units", '[{"directory": "/", "file": "a.c", "command": "cc -c a.c"}]'),
        ("--units", "a.c"),
        ("--changed-from", "core.h"),
    ],
)
def test_utf_16_is_refused_by_name(tmp_path, flag, text, encoding):
    write_files(tmp_path, {"given": text.encode(encoding)})

    done = buildimpact("report", write_files(tmp_path / "p", SOURCES), flag, "given")

    assert done.returncode == 2
    assert "given: not UTF-8 text; it may be UTF-16" in done.stderr


@pytest.mark.parametrize("form", ["text", "markdown", "csv", "json"])
@pytest.mark.parametrize("command", ["report", "cuts"])
def test_no_format_passes_on_a_names_control_characters(tmp_path, command, form):
    name = "gpu\x1b[2J\x9b.h"
    write_files(tmp_path, {name: "", "core.h": f'#include "{name}"\n', "a.c": SOURCES["a.c"]})

    shown = buildimpact(command, tmp_path, "--format", form).stdout

    assert "gpu" in shown
    assert not {"\x1b", "\x9b"} & set(shown)
    assert form != "json" or repr(name) in repr(json.loads(shown))


@pytest.mark.parametrize(("parse", "text"), [(parse_changed, "core.h\r\n"), (parse_config, "[budget]\r\n")])
def test_an_uploaded_field_in_utf_16_is_refused_by_name(parse, text):
    with pytest.raises(InputError, match="UTF-16"):
        parse(text.encode("utf-16-le").decode())


def test_a_plain_list_of_names_is_exact_in_a_pipe_and_harmless_on_a_terminal(tmp_path):
    write_files(tmp_path, {"a\x1b[2J.c": SOURCES["a.c"], "core.h": ""})
    arguments = ["affected", ".", "--changed", "core.h", "--list", "sources"]
    terminal, its_end = os.openpty()

    subprocess.run([PROGRAM, *arguments], stdout=its_end, check=True)

    assert os.read(terminal, 999) == b"a\\x1b[2J.c\r\n"
    assert buildimpact(*arguments).stdout == "a\x1b[2J.c\n"
    for descriptor in (terminal, its_end):
        os.close(descriptor)
