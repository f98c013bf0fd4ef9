"""The tests in Meson's introspection files."""

import msgspec

from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.testing.declared import DeclaredTest

_TESTS, _TARGETS = "meson-info/intro-tests.json", "meson-info/intro-targets.json"


class _Test(msgspec.Struct):
    name: str
    cmd: list[str]
    env: dict[str, str] = {}
    workdir: str | None = None
    depends: list[str] = []


class _Target(msgspec.Struct):
    id: str
    filename: list[str] = []


def meson_tests(build: Build) -> dict[str, DeclaredTest]:
    """Tests of one name in several suites are one, as they are to `meson test NAME`."""
    tests_file, targets_file = build.folder.get(_TESTS), build.folder.get(_TARGETS)
    if not (tests_file and targets_file):
        return {}
    try:
        listed = msgspec.json.decode(tests_file.read(), type=list[_Test])
        targets = msgspec.json.decode(targets_file.read(), type=list[_Target])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        build.warnings.add("tests_unreadable", tests_file.label)
        return {}
    files = {target.id: target.filename for target in targets}
    tests: dict[str, DeclaredTest] = {}
    for each in listed:
        test = tests.setdefault(each.name, DeclaredTest(build.directory))
        test.commands.append(each.cmd)
        test.mentions += (f"{name}={value}" for name, value in each.env.items())
        test.mentions += (path for target in each.depends for path in files.get(target, ()))
        test.directory = each.workdir or test.directory
    return tests
