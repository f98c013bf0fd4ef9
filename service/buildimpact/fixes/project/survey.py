"""Preprocess every unit once, to learn what it reads and which lines of each file it compiles."""

import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from buildimpact.errors import InputError
from buildimpact.fixes.project.commands import comparable, is_assembler, makes_pch, pch_makers
from buildimpact.fixes.project.ownership import Ownership
from buildimpact.fixes.text.standard_names import C_HEADERS, CXX_HEADERS
from buildimpact.model.paths import base_name
from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.include_trace import (
    COMMAND_LINE,
    TRACE_FLAGS,
    Trace,
    depfile_flags,
    listed_files,
    parse_trace,
)
from buildimpact.toolchain.running import Finished, Runner

_OTHER_COMPILERS = ("nvcc", "nasm", "yasm", "armcc", "iccarm")


class Toolchain(NamedTuple):
    """Units with the same toolchain read the same system headers."""

    build: int
    compiler: str
    # As an extension of its sources.
    language: str


@dataclass(frozen=True, eq=False)
class Unit:
    command: CompileCommand
    # The same without its precompiled header, if it has one.
    without_pch: CompileCommand | None
    toolchain: Toolchain
    source: str
    # The source of its precompiled header, which reports count as read by the unit.
    pch_source: str | None
    forced: frozenset[str] = frozenset()
    reads: frozenset[str] = frozenset()


@dataclass
class Survey:
    """Paths are real."""

    units: list[Unit] = field(default_factory=list)
    # The sources of compilers that cannot be asked.
    left_out: list[str] = field(default_factory=list)
    # For each includer and spelling, the files that it led to in any unit.
    targets: dict[str, dict[str, set[str]]] = field(default_factory=lambda: defaultdict(dict))
    # For each file, the runs of text that it came to, each with its first line.
    texts: dict[str, set[tuple[int, str]]] = field(default_factory=lambda: defaultdict(set))
    # The standard headers and all that they read, for each toolchain.
    libraries: dict[Toolchain, frozenset[str]] = field(default_factory=dict)
    # The folders that compilers went through, as they spelt them.
    folders: set[str] = field(default_factory=set)
    # The CPU time that preprocessing took.
    seconds_per_unit: float = 0

    def add(self, trace: Trace) -> None:
        for includer, targets in trace.targets.items():
            for spelling, target in targets.items():
                self.targets[includer].setdefault(spelling, set()).add(target)
        for path, runs in trace.texts.items():
            self.texts[path].update(runs)


# Stands for a file that includes every standard header, in `Survey.targets`.
STANDARD_PROBE = "<standard headers>"


def survey_builds(
    builds: Sequence[Sequence[CompileCommand]],
    ownership: Ownership,
    runner: Runner,
    advance: Callable[[int, int], None],
) -> Survey:
    """`advance` is told how many units are done, and how many there are."""
    survey = Survey()
    units = [unit for number, commands in enumerate(builds) for unit in _units(number, commands, survey)]
    with tempfile.TemporaryDirectory(prefix="buildimpact-") as scratch:
        tracer = _Tracer(runner, scratch, survey)
        traced = {}
        for unit, (finished, trace, reads) in runner.map(tracer.trace, units):
            if not finished.ok:
                raise InputError(
                    f"{ownership.name(unit.source)} cannot be preprocessed: {finished.first_error}",
                    hint="Build the project first, so that its generated files exist. `fix` needs a build "
                    "that works, with gcc or clang.",
                )
            survey.add(trace)
            survey.seconds_per_unit += finished.cpu_seconds / len(units)
            traced[unit] = replace(unit, forced=frozenset(trace.targets[COMMAND_LINE].values()), reads=reads)
            advance(len(traced), len(units))
        survey.units = [traced[unit] for unit in units]
        samples = {unit.toolchain: unit for unit in units if not is_assembler(unit.command)}
        for unit, (_, trace, reads) in runner.map(tracer.trace_library, samples.values()):
            survey.add(trace)
            survey.libraries[unit.toolchain] = reads
    return survey


def language_of(source: str) -> str:
    """One extension for each language."""
    ending = os.path.splitext(source)[1]
    return ending if ending in (".c", ".m", ".mm") else ".cc"


def _units(build: int, commands: Sequence[CompileCommand], survey: Survey) -> list[Unit]:
    makers = pch_makers(commands)
    units = []
    for command in commands:
        source = os.path.realpath(command.source)
        other = base_name(command.compiler).startswith(_OTHER_COMPILERS) or source.endswith(".rc")
        if command.msvc or other:
            survey.left_out.append(source)
            continue
        whole, maker = comparable(command, makers)
        bare, _ = comparable(command, makers, with_pch=False)
        language = ".s" if is_assembler(command) else language_of(source)
        without_pch = None if bare == whole or makes_pch(command) else bare
        pch_source = os.path.realpath(maker.source) if maker else None
        units.append(
            Unit(whole, without_pch, Toolchain(build, command.compiler, language), source, pch_source)
        )
    if not units:
        raise InputError(
            f"`fix` cannot compare the code of {base_name(commands[0].compiler)}, only that of gcc and clang",
            hint="Configure a build folder with gcc or clang (not clang-cl), and give that in its place.",
        )
    return units


class _Tracer:
    def __init__(self, runner: Runner, scratch: str, survey: Survey) -> None:
        self._runner, self._scratch, self._survey = runner, scratch, survey
        self._locate = cache(self._real_path)

    def _real_path(self, directory: str, spelt: str) -> str:
        path = os.path.join(directory, spelt)
        self._survey.folders.add(os.path.dirname(path))
        return sys.intern(os.path.realpath(path))

    def trace(self, unit: Unit) -> tuple[Finished, Trace, frozenset[str]]:
        return self._trace(unit.command)

    def trace_library(self, unit: Unit) -> tuple[Finished, Trace, frozenset[str]]:
        """An edit may add a standard header that no file names yet."""
        language = unit.toolchain.language
        headers = C_HEADERS | CXX_HEADERS if language == ".cc" else {h for h in C_HEADERS if "." in h}
        probe = Path(self._scratch, f"{id(unit)}{language}")
        probe.write_text("".join(f"#if __has_include({h})\n#include {h}\n#endif\n" for h in sorted(headers)))
        finished, trace, reads = self._trace(replace(unit.without_pch or unit.command, source=str(probe)))
        trace.targets[STANDARD_PROBE] = trace.targets.pop(os.path.realpath(probe), {})
        # Only the graph is wanted. No file can use a name from a header that no unit reads.
        trace.texts.clear()
        return finished, trace, reads - {os.path.realpath(probe)}

    def _trace(self, command: CompileCommand) -> tuple[Finished, Trace, frozenset[str]]:
        depfile = Path(self._scratch, f"{id(command)}.d")
        finished = self._runner.compile(command, *TRACE_FLAGS, *depfile_flags(str(depfile)))

        def locate(spelt: str) -> str:
            return self._locate(command.directory, spelt)

        # Plain assembly is not preprocessed, and has no depfile.
        listed = listed_files(depfile.read_bytes()) if depfile.exists() else []
        depfile.unlink(missing_ok=True)
        trace = parse_trace(finished.stdout, command.source, locate)
        return replace(finished, stdout=b""), trace, frozenset(map(locate, [command.source, *listed]))
