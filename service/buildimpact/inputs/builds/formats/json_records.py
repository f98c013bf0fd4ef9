"""Records in JSON: clang-scan-deps' `experimental-full`, and MSVC's /sourceDependencies."""

import re
from collections.abc import Sequence
from typing import TypeVar

import msgspec

from buildimpact.errors import InputError
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.formats.record_format import RecordFormat
from buildimpact.inputs.builds.records import Record
from buildimpact.inputs.named_files import head_of, text_of
from buildimpact.model.closure import reached_from
from buildimpact.model.paths import is_source, parent
from buildimpact.sources.source import Member

_Shape = TypeVar("_Shape")
_MODULE_SCAN = re.compile(r"(?i)\.(?:dt(?:\.\w+)?|module)\.json$")
_COMPILATION_DIR = "-fdebug-compilation-dir="


class _ModuleName(msgspec.Struct, rename="kebab"):
    module_name: str
    context_hash: str = ""


class _Scanned(msgspec.Struct, rename="kebab"):
    """A module, a unit, or one of a unit's commands: clang 14 has no `commands`, and names no output."""

    input_file: str | None = None
    file_deps: list[str] = []
    command_line: list[str] = []
    clang_module_deps: list[_ModuleName] = []
    commands: "list[_Scanned]" = []
    name: str = ""
    context_hash: str = ""


class _Scan(msgspec.Struct, rename="kebab"):
    translation_units: list[_Scanned]
    modules: list[_Scanned] = []


class _UnreadScan(msgspec.Struct, rename="kebab"):
    translation_units: list[msgspec.Raw]


class _HeaderUnit(msgspec.Struct, rename="pascal"):
    header: str


class _Import(msgspec.Struct, rename="pascal"):
    name: str


class _Data(msgspec.Struct, rename="pascal"):
    source: str
    # A scan of directives alone has none.
    includes: list[str] | None = None
    pch: str | None = msgspec.field(name="PCH", default=None)
    provided_module: str = ""
    imported_modules: list[_Import] = []
    imported_header_units: list[_HeaderUnit] = []


class _SourceDependencies(msgspec.Struct, rename="pascal"):
    version: str
    data: _Data


def _decode(member: Member, shape: type[_Shape], what: str) -> _Shape:
    try:
        return msgspec.json.decode(text_of(member), type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{member.label}: not readable as {what} ({error})",
            hint="It may be cut off, or mixed with other output. Write it again.",
        ) from error


def _count_scanned(data: bytes) -> int:
    try:
        return len(msgspec.json.decode(data, type=_UnreadScan).translation_units)
    except (msgspec.DecodeError, RecursionError):
        # Reading it will say what is wrong.
        return 0


def _read_scans(build: Build, names: Sequence[str]) -> None:
    for name in names:
        _read_scan(build.folder.source[name], build)


def _read_scan(member: Member, build: Build) -> None:
    scan = _decode(member, _Scan, "the output of clang-scan-deps")
    modules = {module.name + module.context_hash: module for module in scan.modules}

    def imports(scanned: _Scanned | None) -> list[str]:
        return [each.module_name + each.context_hash for each in scanned.clang_module_deps] if scanned else []

    for number, unit in enumerate(scan.translation_units, 1):
        # Offloading and -save-temps give one unit several commands.
        commands = unit.commands or [unit]
        names = [name for command in commands for name in command.file_deps]
        if not names:
            build.warnings.add("scan_failed", unit.input_file or f"number {number} in {member.label}")
            continue
        used = reached_from(
            (key for each in commands for key in imports(each)), lambda key: imports(modules.get(key))
        )
        names += (name for key in sorted(used & modules.keys()) for name in modules[key].file_deps)
        words = commands[-1].command_line
        output = words[words.index("-o") + 1] if "-o" in words[:-1] else None
        directory = next(
            (word.removeprefix(_COMPILATION_DIR) for word in words if word.startswith(_COMPILATION_DIR)), None
        )
        source = commands[0].input_file
        # `input-file` may be relative, where `file-deps` are absolute.
        ending = "/" + (source or "").replace("\\", "/").rpartition("../")[2].removeprefix("./")
        source = next(
            (name for name in names if name == source or name.replace("\\", "/").endswith(ending)), source
        )
        build.records.entries.append(Record(output, build.records.ids(names), source, directory, directory))


def _read_msvc(build: Build, names: Sequence[str]) -> None:
    found = {}
    for name in names:
        member = build.folder.source[name]
        try:
            written = _decode(member, _SourceDependencies, "the output of /sourceDependencies")
        except InputError:
            # clang's -ftime-trace uses the same file names.
            if _starts_like_msvc(head_of(member)) or len(member.read()) < 64:
                build.warnings.add("records_damaged", member.label)
            continue
        if not written.version.startswith("1."):
            raise InputError(
                f"{member.label}: version {written.version[:20]} of /sourceDependencies is unknown",
                hint="Give Ninja's .ninja_deps instead, or update buildimpact.",
            )
        found[name] = written.data
    for unit in _without_scans(found):
        read = [unit.source, *(unit.includes or ()), *(used.header for used in unit.imported_header_units)]
        record = Record(None, build.records.ids(read), unit.source, pch=unit.pch)
        record.provides = unit.provided_module or None
        record.imports = tuple(each.name for each in unit.imported_modules)
        build.records.entries.append(record)


def _without_scans(found: dict[str, _Data]) -> list[_Data]:
    """Visual Studio scans each source for modules first, and keeps the result beside the compilation's."""

    def is_scan(name: str) -> bool:
        return found[name].includes is None or _MODULE_SCAN.search(name) is not None

    def place(name: str) -> tuple[str, str]:
        return parent(name), found[name].source.lower()

    compiled = {place(name) for name in found if not is_scan(name)}
    # A scan stands in for a record that is missing, and the one that lists includes is the better.
    by_worth = sorted(filter(is_scan, found), key=lambda name: found[name].includes is not None)
    stand_ins = {place(name): found[name] for name in by_worth if place(name) not in compiled}
    return [*(data for name, data in found.items() if not is_scan(name)), *stand_ins.values()]


def _starts_like_scan(head: str) -> bool:
    keys = ('"translation-units"', '"clang-modulemap-file"', '"clang-module-deps"')
    return head.lstrip().startswith("{") and any(key in head for key in keys)


def _starts_like_msvc(head: str) -> bool:
    return head.lstrip().startswith("{") and all(key in head for key in ('"Data"', '"Source"', '"Version"'))


CLANG_SCAN = RecordFormat(
    "clang_scan", "clang-scan-deps", _read_scans, _starts_like_scan, count_records=_count_scanned
)
MSVC = RecordFormat(
    "msvc",
    "MSVC's /sourceDependencies",
    _read_msvc,
    _starts_like_msvc,
    endings=(".json",),
    claims=lambda name: (
        is_source(name[:-5]) or name.endswith((".obj.json", ".module.json", ".d.json", ".md.json"))
    ),
)
