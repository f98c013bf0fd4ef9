"""The compilations whose results an edit must not change."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from buildimpact.fixes.project.commands import is_assembler, makes_pch
from buildimpact.fixes.project.files import File, Files
from buildimpact.fixes.project.survey import Unit, language_of
from buildimpact.model.paths import is_source
from buildimpact.toolchain.compile_command import CompileCommand


@dataclass(frozen=True, eq=False)
class Check:
    command: CompileCommand
    # The source or header that it is about.
    path: str
    # How a sentence names it.
    label: str
    # "syntax" compares only errors and warnings, for what gives no code.
    compares: Literal["code", "syntax"]
    # A unit of a given build. Any other check is dropped if it fails even without edits.
    unit: Unit | None = None


def list_checks(units: Sequence[Unit], files: Files, scratch: str) -> list[Check]:
    checks = []
    for unit in units:
        if not is_assembler(unit.command):
            name = files.name(unit.source)
            compares: Literal["code", "syntax"] = "syntax" if makes_pch(unit.command) else "code"
            checks.append(Check(unit.command, unit.source, name, compares, unit))
            if unit.without_pch:
                checks.append(
                    Check(unit.without_pch, unit.source, f"{name} without its precompiled header", "code")
                )
    compiled = {unit.source for unit in units}
    lenders = [unit for unit in units if not (is_assembler(unit.command) or makes_pch(unit.command))]
    for file in files.by_path.values():
        if not (file.third_party or file.generated or file.path in compiled):
            checks += _borrowing(file, lenders, scratch)
    return checks


def _borrowing(file: File, lenders: Sequence[Unit], scratch: str) -> Iterator[Check]:
    """A header alone, or a source that is no unit, with the flags of a unit that reads it or lies near it.

    A source is no unit if a unity build includes it, or if only another configuration compiles it.
    """
    readers = [unit for unit in file.units if not (is_assembler(unit.command) or makes_pch(unit.command))]
    if not readers:
        fitting = (
            u for u in lenders if not is_source(file.path) or u.toolchain.language == language_of(file.path)
        )
        nearest = max(fitting, key=lambda u: len(os.path.commonpath([u.source, file.path])), default=None)
        readers = [nearest] if nearest else []
    for unit in {each.toolchain: each for each in reversed(readers)}.values():
        command = unit.without_pch or unit.command
        if is_source(file.path):
            yield Check(
                replace(command, source=file.path), file.path, file.name, "code" if file.units else "syntax"
            )
        elif file.outline.guarded or not file.is_textual:
            empty = Path(scratch, f"alone{unit.toolchain.language}")
            empty.touch()
            alone = replace(command, flags=(*command.flags, "-include", file.path), source=str(empty))
            yield Check(alone, file.path, f"{file.name} by itself", "syntax")
