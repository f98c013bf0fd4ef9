"""What each test needs: the files that it names, and whatever their steps wait for."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import get_args

from buildimpact.errors import past_limit
from buildimpact.inputs.builds.assembly.path_spelling import Speller
from buildimpact.inputs.builds.build_graph import Build, BuildStep
from buildimpact.inputs.builds.testing.ctest import ctest_tests
from buildimpact.inputs.builds.testing.declared import DeclaredTest
from buildimpact.inputs.builds.testing.meson import meson_tests
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import contains, is_absolute, is_system, joined, parent
from buildimpact.model.records import Step
from buildimpact.model.registered_test import Exposure, RegisteredTest
from buildimpact.toolchain.command_line import Flags

# A path may be one part of an argument, as in `--plugin=/b/a.so`, `-DTOOL="/b/x"` or a shell's command.
_SEPARATORS = (re.compile(r"""[=;"']"""), re.compile(r"""[\s=;"',<>|&()]|(?<!\b[A-Za-z]):"""))
# These only lead the loader to libraries that are linked or loaded anyway, and Meson always sets them.
_LOADER_PATH = re.compile(r"(?:LD_LIBRARY_PATH|DYLD_\w+)=")

# A test that builds or compiles, as one does that expects an error, reads headers of which no record tells.
_COMPILES = re.compile(
    r"(?:^|\s)(?:--build(?:-and-test)?|-fsyntax-only)(?:\s|$)"
    r"|(?:^|[/=])(?:ninja|g?make|(?:[\w.]+-)*(?:g?cc|[cg]\+\+|clang(?:\+\+|-cl)?|cl)(?:-[\d.]+)?)(?:\.exe)?$"
)


def registered_tests(
    build: Build, compiled: Iterable[str | None], steps: Mapping[str, Step], spell: Speller
) -> dict[str, RegisteredTest]:
    """`compiled` holds the outputs of the snapshot's units, and `steps` its other steps."""
    # Without the build tool's rules, nothing leads from a unit to a test.
    declared = (
        {} if build.graph.steps is None else build.graph.tests or meson_tests(build) or ctest_tests(build)
    )
    if not declared:
        return {}
    needs = _Needs(build, set(compiled), {path for step in steps.values() for path in step.outputs}, spell)
    return {name: needs.of(test, declared) for name, test in sorted(declared.items())}


@dataclass(frozen=True)
class _Named:
    """What some words name. The paths of `built` are absolute, and `written` are spelled as in a snapshot."""

    built: frozenset[str]
    written: frozenset[str]
    # A folder that holds programs or libraries, any of which the test may use.
    output_folder: bool


@dataclass(frozen=True)
class _Links:
    """The outputs of other steps that one step leads to."""

    inputs: frozenset[str]
    # The inputs, what the step only waits for, and `defined`.
    awaited: frozenset[str]
    # Named in the flags of the step's objects.
    defined: frozenset[str]
    exposure: Exposure


class _Needs:
    def __init__(self, build: Build, compiled: set[str | None], stored: set[str], spell: Speller) -> None:
        self._build, self._compiled, self._stored, self._spell = build, compiled, stored, spell
        self._producers = build.graph.producers
        links = [step for step in build.graph.steps or () if step.kind == "link"]
        self._programs = {step.target: step.outputs[0] for step in links}
        folders = reached_from((parent(step.outputs[0]) for step in links), lambda path: [parent(path)])
        self._output_folders = {folder for folder in folders if contains(build.directory, folder)}
        self._flags = {each.output: each.flags for each in build.graph.compilations}
        self._in_flags = cache(self._named_in_flags)
        self._upstream = cache(self._find_upstream)
        self._links = cache(self._find_links)
        self._allowance = build.options.limits.pairs

    def of(self, test: DeclaredTest, declared: Mapping[str, DeclaredTest]) -> RegisteredTest:
        words = [word for command in test.commands for word in command]
        words += (each for each in test.mentions if "=" not in each)
        if test.target in self._programs:
            words.append(self._programs[test.target])
        named = self._named(words, test.directory)
        # A variable such as LD_PRELOAD adds to what a script needs, but does not tell what it runs.
        runs_built_program = any(self._producers[path].kind == "link" for path in named.built)
        if variables := [each for each in test.mentions if "=" in each and not _LOADER_PATH.match(each)]:
            named = self._named(words + variables, test.directory)
        needs, targets, exposure = self._upstream(named.built)
        compiles = not test.sealed and any(
            _COMPILES.search(word) and not self._is_built(word) for word in words
        )
        if compiles or (test.naming == "pending" and not runs_built_program):
            exposure = "files"
        elif exposure == "needs" and test.sealed:
            exposure = "sealed"
        elif exposure == "needs" and (named.output_folder or not runs_built_program):
            exposure = "outputs"
        fixtures, after = (
            tuple(sorted({name for name in names if name in declared}))
            for names in (test.fixtures, test.after)
        )
        needs = tuple(sorted({*needs, *named.written})) if named.written else needs
        return RegisteredTest(needs, targets, exposure, test.naming, fixtures, after)

    def _named(self, words: Iterable[str], directory: str) -> _Named:
        built, written, output_folder = set(), set(), False
        for piece in set(_pieces(words)):
            path = joined(directory, piece)
            # CTest adds the ending to a program that the old form of add_test() names.
            if made := next(filter(self._is_built, (path, f"{path}.exe")), None):
                built.add(made)
            elif path in self._output_folders and ("/" in piece or piece in (".", "..")):
                output_folder = True
            # Any other word may be a secret, so it is kept only if it is surely a path.
            elif os.path.exists(path) if self._spell.at_hand else is_absolute(piece):
                written.add(self._spell(path))
        return _Named(
            frozenset(built), frozenset(each for each in written if not is_system(each)), output_folder
        )

    def _is_built(self, path: str) -> bool:
        return path in self._producers and self._producers[path].kind not in ("alias", "configure", "compile")

    def _named_in_flags(self, flags: Flags | None) -> _Named:
        """A test's program may be told of another when it is compiled, as by -DTOOL="/b/tool"."""
        directory = self._build.directory
        words = flags.words if flags else ()
        return self._named((word for word in words if word[1:2] == "D" and directory in word), "/")

    def _find_upstream(self, built: frozenset[str]) -> tuple[tuple[str, ...], tuple[str, ...], Exposure]:
        """The paths that stand for all that `built` needs, the targets that make them, and their exposure.

        A change already flows along inputs. What a step only waits for, as after add_dependencies(), makes it
        run no more often, but is typically a plugin, a tool or data that its program uses.
        """
        producers = self._producers
        reached = reached_from(built, lambda path: self._links(path).awaited)
        links = list(map(self._links, reached))
        self._allowance -= sum(len(each.awaited) + 1 for each in links)
        if self._allowance < 0:
            raise past_limit("the build", self._build.options.limits.pairs, "steps behind its tests", "pairs")
        further = reached - reached_from(built, lambda path: self._links(path).inputs)
        needs = {self._spell.written(path) for path in {*built, *further} if self._is_built(path)}
        named = built.union(*(each.defined for each in links))
        targets = {producers[path].target or self._spell.layout.key(path) for path in named}
        exposures: list[Exposure] = ["needs", *(each.exposure for each in links)]
        return tuple(sorted(needs)), tuple(sorted(targets)), max(exposures, key=get_args(Exposure).index)

    def _find_links(self, path: str) -> _Links:
        """A step's objects are folded into it, so that no test's search has to pass through each of them."""
        producers, step = self._producers, self._producers[path]
        before = [each for each in (*step.inputs, *step.order_only) if each in producers]
        objects = [producers[each] for each in before if producers[each].kind == "compile"]
        in_flags = list(map(self._in_flags, {self._flags.get(each.outputs[0]) for each in objects}))
        defined = frozenset[str]().union(*(each.built for each in in_flags))
        awaited = defined.union(each for each in before if producers[each].kind != "compile")
        exposure: Exposure = "outputs" if any(each.output_folder for each in in_flags) else "needs"
        known = all(map(self._is_known, (step, *objects)))
        return _Links(awaited.intersection(step.inputs), awaited, defined, exposure if known else "files")

    def _is_known(self, step: BuildStep) -> bool:
        """A snapshot lacks what lies outside the default build until that has been built."""
        if step.kind == "compile":
            return step.outputs[0] in self._compiled
        return step.kind == "alias" or self._spell.written(step.outputs[0]) in self._stored


def _pieces(words: Iterable[str]) -> Iterator[str]:
    for word in words:
        for piece in (word, *(part for pattern in _SEPARATORS for part in pattern.split(word))):
            if piece and "\0" not in piece:
                yield piece
