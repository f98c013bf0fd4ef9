"""Records made by asking the compilers, in place of those that a build leaves."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from buildimpact.errors import InputError
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.records import Record, Records
from buildimpact.inputs.compile_database import PCH_ENDINGS, Compilation, command_of
from buildimpact.inputs.include_probes import imports_modules
from buildimpact.model.paths import base_name, below, joined
from buildimpact.toolchain.compile_command import CompileCommand
from buildimpact.toolchain.files_read import FilesRead, Preprocessor

_PLAIN_ASSEMBLER = (".s", ".asm")
_MAY_IMPORT = re.compile(r"std[=:]\w+\+\+(?:2|latest)|-fmodules")
_PCH_FLAGS = ("-emit-pch", "-fpch-preprocess", "-fpch-instantiate-templates")
_MSVC_PCH_FLAGS = ("/Yc", "/Yu", "/Fp", "-Yc", "-Yu", "-Fp")


def preprocessed_records(build: Build, preprocess: Preprocessor) -> Records:
    """A record for each unit that a plain build compiles, or that has been built."""
    skipped = {output for output in build.graph.optional() if not os.path.exists(output)}
    wanted = (each for each in build.graph.compilations if each.output not in skipped)
    asked = [
        (each, command)
        for each in wanted
        if not each.source.endswith(_PLAIN_ASSEMBLER) and (command := command_of(each))
    ]
    asked_at = time.time_ns()
    answers = preprocess(_without_precompiled(asked), build.directory) if asked else []
    records = Records("the compiler's answers")
    failures = []
    for (compilation, _), read in zip(asked, answers, strict=True):
        if read.error:
            failures.append(f"{base_name(compilation.source)} ({read.error})")
            continue
        awaited = _awaited(compilation, read, build)
        ids = records.ids([*read.files, *awaited])
        doubt = "not_yet_generated" if awaited else "includes_missing" if read.missing else None
        doubt = doubt or ("imports_modules" if _imports_modules(compilation) else None)
        records.entries.append(
            Record(compilation.output, ids, compilation.source, built_at=asked_at, doubt=doubt)
        )
    if failures and not records.entries:
        raise InputError(
            f"no unit could be preprocessed, such as {failures[0]}",
            hint="--preprocess needs the compiler and the sources at the paths that the build was "
            "configured with. Configure it on this machine.",
        )
    build.warnings.add("preprocess_failed", *failures)
    return records


def _imports_modules(compilation: Compilation) -> bool:
    """A preprocessor does not follow `import`, and the build tool learns of it only by building."""
    if not (compilation.flags and _MAY_IMPORT.search(compilation.flags.text or "")):
        return False
    try:
        return imports_modules(Path(compilation.source).read_bytes())
    except OSError:
        return False


def _awaited(compilation: Compilation, read: FilesRead, build: Build) -> list[str]:
    """The files that the unit lacks, and that the build is going to write."""
    if not read.missing:
        return []
    written = build.graph.producers
    beside = dict.fromkeys(os.path.dirname(path) for path in read.files)
    folders = (*compilation.quote_dirs, *compilation.include_dirs, *beside, compilation.directory)
    awaited = []
    for name in read.missing:
        path = next((path for folder in folders if (path := joined(folder, name)) in written), None)
        if path:
            awaited.append(path)
            build.warnings.add("not_yet_generated", below(build.directory, path) or path)
        else:
            build.warnings.add("includes_missing", name)
    return awaited


def _without_precompiled(asked: Sequence[tuple[Compilation, CompileCommand]]) -> list[CompileCommand]:
    """The commands, each reading the text of its precompiled header, which may be unbuilt or out of date."""
    headers = {
        each.output: each.source for each, _ in asked if each.output and each.output.endswith(PCH_ENDINGS)
    }

    @cache
    def rewritten(flags: tuple[str, ...], directory: str, folders: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(_reading_text(flags, directory, folders, headers))

    return [
        replace(command, flags=rewritten(command.flags, command.directory, each.include_dirs))
        for each, command in asked
    ]


def _reading_text(
    flags: Sequence[str], directory: str, folders: Sequence[str], headers: Mapping[str, str]
) -> Iterator[str]:
    """`headers` holds the source of each precompiled header that the build writes."""
    previous, passed = "", list[str]()
    for flag in flags:
        if flag == "-Xclang":
            passed = [flag]
            continue
        if flag == "-include-pch":
            pass
        elif previous == "-include-pch":
            source = headers.get(joined(directory, flag))
            yield from ("-include", source) if source else (*passed, previous, *passed, flag)
        elif previous == "-include":
            # Meson names only the header, and leaves gcc to find its precompiled form on the search path.
            made = (joined(folder, flag) + ".gch" for folder in (directory, *folders))
            source = next(filter(None, map(headers.get, made)), None)
            yield from (*passed, source if source and base_name(source) == base_name(flag) else flag)
        elif flag not in _PCH_FLAGS and not flag.startswith(_MSVC_PCH_FLAGS):
            yield from (*passed, flag)
        previous, passed = flag, []
