"""The tests in CTestTestfile.cmake, which CMake writes when it configures.

Every branch of an `if` is read, so a test has the commands of all configurations. GoogleTest, Catch2 and
doctest discover their tests by running a program. Until it is built, their script declares one stand-in,
`TARGET_NOT_BUILT`; afterwards it includes a script that declares the real tests.
"""

import re
from collections import defaultdict

from buildimpact.errors import past_limit
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.testing.cmake_script import VARIABLE, CutOffError, commands_in
from buildimpact.inputs.builds.testing.declared import DeclaredTest
from buildimpact.inputs.named_files import text_of
from buildimpact.model.paths import below, joined, parent
from buildimpact.model.registered_test import Naming

_FILE_NAME = "CTestTestfile.cmake"
_STAND_IN = re.compile(r"(.+)_NOT_BUILT(?:-\w+)?")
# Any other command may declare tests in a way that only running the script would show.
_WITHOUT_TESTS = frozenset(
    {"if", "elseif", "else", "endif", "set", "unset", "list", "message", "set_directory_properties"}
)
_NAMING_FILES = ("ENVIRONMENT", "ENVIRONMENT_MODIFICATION", "REQUIRED_FILES")
_MAX_DEPTH = 8


def ctest_tests(build: Build) -> dict[str, DeclaredTest]:
    reader = _Reader(build)
    pending, seen = _top_folders(build), set[str]()
    while pending:
        if (folder := pending.pop()) not in seen:
            seen.add(folder)
            pending += reader.read_folder(folder)
    return reader.finish()


def _top_folders(build: Build) -> list[str]:
    """The build folder, unless testing was enabled only further down."""
    folder = build.folder
    if folder.get(_FILE_NAME):
        return [build.directory]
    names = (name for name in folder.source if name.endswith(_FILE_NAME) and name.startswith(folder.home))
    return [parent(joined(build.directory, name.removeprefix(folder.home))) for name in names]


class _Reader:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._tests: dict[str, DeclaredTest] = {}
        self._required: dict[str, list[str]] = defaultdict(list)
        self._providers: dict[str, list[str]] = defaultdict(list)
        self._subfolders: list[str] = []
        # How many tests each script declares. Reading none twice keeps the work within the input's size.
        self._counts: dict[str, int | None] = {}

    def read_folder(self, folder: str) -> list[str]:
        """Returns the subfolders to read."""
        self._subfolders = []
        # A folder that was added before enable_testing() is listed, but has no file of tests.
        script = f"{folder}/{_FILE_NAME}"
        if self._read(script, folder, 0) is None and self._text(f"{folder}/cmake_install.cmake") is None:
            self._add_unnamed(script, folder)
        return self._subfolders

    def finish(self) -> dict[str, DeclaredTest]:
        limit = self._build.options.limits.pairs
        if (
            sum(len(self._providers[each]) for fixtures in self._required.values() for each in fixtures)
            > limit
        ):
            raise past_limit("the build", limit, "pairs of a test and its fixture", "pairs")
        for name, fixtures in self._required.items():
            self._tests[name].fixtures += (each for fixture in fixtures for each in self._providers[fixture])
        return self._tests

    def _text(self, path: str) -> str | None:
        name = below(self._build.directory, path)
        member = self._build.folder.get(name) if name else None
        return text_of(member) if member else None

    def _read(self, script: str, folder: str, depth: int, *, discovered: bool = False) -> int | None:
        """How many tests the script declares, or None if it is not at hand."""
        if script not in self._counts:
            self._counts[script] = None
            if depth < _MAX_DEPTH and (text := self._text(script)) is not None:
                try:
                    commands = list(commands_in(text))
                except CutOffError:
                    commands = [("cut off", [])]
                self._counts[script] = self._declare(commands, script, folder, depth, discovered)
        return self._counts[script]

    def _declare(
        self, commands: list[tuple[str, list[str]]], script: str, folder: str, depth: int, discovered: bool
    ) -> int:
        added = [arguments[0] for command, arguments in commands if command == "add_test" and arguments]
        stand_in = next(filter(None, map(_STAND_IN.fullmatch, added)), None) if depth else None
        count, understood = 0, True
        for command, arguments in commands:
            if command == "add_test" and arguments and VARIABLE not in arguments[0]:
                if not (stand_in and stand_in[0] == arguments[0]):
                    self._add(arguments[0], arguments[1:], folder, discovered)
                    count += 1
            elif command == "set_tests_properties" and "PROPERTIES" in arguments:
                self._set_properties(arguments)
            elif command in ("subdirs", "add_subdirectory"):
                self._subfolders += (joined(folder, each) for each in arguments)
            elif command == "include" and arguments:
                included = joined(folder, arguments[0])
                found = self._read(included, folder, depth + 1, discovered=discovered or bool(stand_in))
                count, understood = count + (found or 0), understood and found is not None
            elif command not in _WITHOUT_TESTS:
                understood = False
        if stand_in and not count:
            self._tests[stand_in[0]] = DeclaredTest(folder, naming="pending", target=stand_in[1])
        elif not stand_in and not understood:
            self._add_unnamed(script, folder)
        return count

    def _add(self, name: str, command: list[str], folder: str, discovered: bool) -> None:
        naming: Naming = "discovered" if discovered else "declared"
        test = self._tests.setdefault(name, DeclaredTest(folder, naming=naming))
        if command != ["NOT_AVAILABLE"]:
            test.commands.append(command)

    def _add_unnamed(self, script: str, folder: str) -> None:
        name = f"<tests of {below(self._build.directory, script) or script}>".replace(VARIABLE, "${")
        self._tests[name] = DeclaredTest(folder, naming="pending")

    def _set_properties(self, arguments: list[str]) -> None:
        split = arguments.index("PROPERTIES")
        properties = dict(zip(arguments[split + 1 :: 2], arguments[split + 2 :: 2], strict=False))

        def listed(*keys: str) -> list[str]:
            return [each for key in keys for each in properties.get(key, "").split(";") if each]

        for name in self._tests.keys() & arguments[:split]:
            test = self._tests[name]
            test.directory = joined(test.directory, properties.get("WORKING_DIRECTORY") or ".")
            test.mentions += listed(*_NAMING_FILES)
            test.after += listed("DEPENDS")
            self._required[name] += listed("FIXTURES_REQUIRED")
            for fixture in listed("FIXTURES_SETUP", "FIXTURES_CLEANUP"):
                self._providers[fixture].append(name)
