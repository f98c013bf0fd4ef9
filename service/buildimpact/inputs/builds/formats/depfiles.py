"""Records written as Make rules: depfiles, automake's .Po and CMake's merged lists.

None says where its compiler ran, yet relative prerequisites start there. A depfile lies beside its object,
so its own place and its target's spelling give that folder away.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

import msgspec

from buildimpact.inputs.builds.build_folder import BuildFolder
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.cmake_folders import compiler_folder, target_folder
from buildimpact.inputs.builds.directories import folder_on_disk
from buildimpact.inputs.builds.formats.record_format import RecordFormat
from buildimpact.inputs.builds.make.automake import Automake
from buildimpact.inputs.builds.make.syntax import compiled_output, rules
from buildimpact.inputs.builds.records import Record, Records
from buildimpact.inputs.named_files import ends_within_name, text_of
from buildimpact.model.paths import base_name, clean, is_absolute, is_source, joined, parent, suffixes

_AUTOMAKE_ENDINGS = (".Po", ".Plo")
_OBJECT_TARGET = re.compile(rb"^\S+\.o(?:bj)? ?:", re.MULTILINE)
# gcc's name for a module or a header unit. The first ending is that of gcc 13 and earlier.
_MODULE = re.compile(r"(.+)\.c\+\+(?:m|-module|-header-unit)")
_DEPENDENCY_FOLDER = re.compile(r"(?:^|/)(?:\.d|\.deps?)(?=/|$)|(?:^|/)_deps$")


def _read_depfiles(build: Build, names: Sequence[str]) -> None:
    """Directories in the records are relative to the folder's home."""
    folder, records, automake = build.folder, build.records, Automake(build.folder)
    ends_its_line = {}
    for name in names:
        member, place = folder.source[name], name.removeprefix(folder.home)
        if name.endswith(_AUTOMAKE_ENDINGS) and automake.is_stale(place):
            continue
        text = text_of(member)
        found = list(_compilations(text, records, merged=False))
        if found and _is_cut_off(text):
            build.warnings.add("records_damaged", member.label)
        for record in found:
            locate(record, folder, name)
            record.origin = name if len(found) == 1 else None
            _name_precompiled_header(record, records, folder)
        records.entries += found
        if found and name.endswith(_AUTOMAKE_ENDINGS):
            records.entries += _as_automake_ran(found[0], place, automake)
        if found:
            ends_its_line[member.label] = text.endswith("\n")
            continue
        if name.endswith(_AUTOMAKE_ENDINGS):
            if automake.is_wanted(place, stem := _object_stem(place)):
                records.entries.append(
                    _unbuilt(stem + (".lo" if name.endswith(".Plo") else ".o"), place, records)
                )
        elif name.endswith((".o.d", ".obj.d")):
            records.entries.append(_unbuilt(place.removesuffix(".d"), name, records))
        elif _is_unreadable(text, name, folder):
            build.warnings.add("records_damaged", member.label)
    # A shell that passes a file's text on strips the last line end, but it does so for every file.
    if any(ends_its_line.values()):
        build.warnings.add(
            "records_unterminated", *(name for name, ends in ends_its_line.items() if not ends)
        )
    _read_cmake_lists(build, folder.record_files.get(CMAKE_LISTS.name, ()))


def _as_automake_ran(record: Record, place: str, automake: Automake) -> list[Record]:
    """Set the folder that the compiler ran in. Returns the record of libtool's second compilation, if any."""
    stem, output = _object_stem(place), record.output or ""
    for folder in automake.folders_including(place):
        if joined(folder, output).rpartition(".")[0] == stem:
            record.directory = record.output_directory = folder or "."
    if output.endswith(".lo") and automake.compiles_twice(f"{stem}.lo"):
        return [msgspec.structs.replace(record, output=output.removesuffix(".lo") + ".o")]
    return []


def _name_precompiled_header(record: Record, records: Records, folder: BuildFolder) -> None:
    """Without -o, gcc writes `all.h.gch` but calls it `all.o` in the depfile."""
    first = records.names[record.inputs[0]]
    if not is_source(first) and record.output == base_name(first).rpartition(".")[0] + ".o":
        precompiled, named = (joined(record.directory, each) for each in (f"{first}.gch", record.output))
        if folder.get(precompiled) and not folder.get(named):
            record.output = f"{first}.gch"


def _is_unreadable(text: str, name: str, folder: BuildFolder) -> bool:
    """For a file with no compiler's rule. It may be a generator's depfile, or a program in D or DTrace."""
    if "\0" not in text and (any(rules(text)) or re.search(r"[;{]\s*$", text, re.MULTILINE)):
        return False
    stem = name.rpartition(".")[0]
    return bool(text.strip()) or any(stem + ending in folder.source for ending in (".o", ".obj"))


def _read_cmake_lists(build: Build, names: Sequence[str]) -> None:
    """CMake's lists for each target, for the units that have no depfile. Paths start at the top folder."""
    folder, records = build.folder, build.records
    known = {joined(each.output_directory, each.output or "") for each in records.entries if len(each.inputs)}
    covered = set(map(target_folder, known)) - {None}
    for name in names:
        if target_folder(name.removeprefix(folder.home)) not in covered:
            found = list(_compilations(text_of(folder.source[name]), records, merged=True))
            records.entries += (record for record in found if record.output not in known)
            if found and name.endswith("compiler_depend.make"):
                build.warnings.add("records_lag", parent(name))


def _read_rules(build: Build, names: Sequence[str]) -> None:
    """Many compilations' rules in one file, as clang-scan-deps writes them."""
    for member in map(build.folder.source.__getitem__, names):
        text = text_of(member)
        build.records.entries += _compilations(text, build.records, merged=False)
        if _is_cut_off(text):
            build.warnings.add("records_damaged", member.label)


def _count_rules(data: bytes) -> int:
    """Rules for one object that follow each other are one compilation."""
    return sum(1 for _ in groupby(found[0] for found in _OBJECT_TARGET.finditer(data)))


def _is_cut_off(text: str) -> bool:
    return text[-80:].rstrip(" ").endswith(("\\", "\\\n")) or ends_within_name(text)


def _compilations(text: str, records: Records, *, merged: bool) -> Iterator[Record]:
    """A later rule for the same target adds to it, unless it starts with a source: a second compilation."""
    output, inputs, provides = None, list[str](), None
    for targets, prerequisites in rules(text):
        if module := _MODULE.fullmatch(targets[0]):
            provides = module[1]
        elif (target := compiled_output(targets, prerequisites)) is None:
            continue
        elif target == output and (merged or not is_source(prerequisites[0])):
            inputs += prerequisites
        else:
            if output:
                yield _record(output, inputs, provides, records, merged=merged)
            output, inputs, provides = target, prerequisites, None
    if output:
        yield _record(output, inputs, provides, records, merged=merged)


def _record(
    output: str, inputs: list[str], provides: str | None, records: Records, *, merged: bool
) -> Record:
    """gcc lists the modules that a unit imports after its files."""
    imports = []
    while len(inputs) > 1 and (module := _MODULE.fullmatch(inputs[-1])):
        imports.append(module[1])
        inputs.pop()
    return Record(output, records.ids(inputs), merged=merged, provides=provides, imports=tuple(imports))


def locate(record: Record, folder: BuildFolder, name: str) -> None:
    """Set the record's folders from where its file, the member `name`, lies."""
    output = joined(None, record.output or "")
    beside = _without_dependency_folder(parent(name.removeprefix(folder.home)))
    if not is_absolute(output):
        start = _start_of(parent(output), beside)
        # A depfile need not lie beside its object: then the object, or the folder's own name, must agree.
        if start and start != "." and not folder.get(joined(beside, base_name(output))):
            path = folder.source[name].path
            on_disk = _without_dependency_folder(parent(clean(os.path.abspath(path)))) if path else ""
            if folder.get(output) and not name.endswith(_AUTOMAKE_ENDINGS):
                start = "."
            elif start.startswith("..") and not on_disk.endswith("/" + parent(output)):
                start = None
        start = start or _start_by_object(output, folder)
        record.output_directory = record.directory = start
    # Under Make, CMake spells targets from the top folder but runs compilers in each subfolder.
    if (subfolder := compiler_folder(output)) is not None and not is_absolute(output):
        record.directory = posixpath.normpath(posixpath.join(record.directory or "", subfolder))


def _start_by_object(output: str, folder: BuildFolder) -> str | None:
    """The folder from which `output` leads to the object, for a depfile that is kept apart from it."""
    if folder.get(output):
        return "."
    for above in suffixes(folder_on_disk(folder) or ""):
        if output.startswith(above + "/") and folder.get(output.removeprefix(above + "/")):
            return "/".join(".." for _ in above.split("/"))
    return None


def _without_dependency_folder(folder: str) -> str:
    return _DEPENDENCY_FOLDER.sub("", folder).lstrip("" if folder.startswith("/") else "/")


def _start_of(ending: str, folder: str) -> str | None:
    """The folder from which the relative path `ending` leads to `folder`, if their names agree."""
    if not ending or folder == ending or folder.endswith("/" + ending):
        return folder.removesuffix(ending).rstrip("/") or "."
    if not ending.startswith("..") and (not folder or ending.endswith("/" + folder)):
        return "/".join(".." for _ in ending.removesuffix(folder).strip("/").split("/"))
    return None


def _unbuilt(output: str, origin: str, records: Records) -> Record:
    return Record(base_name(output), records.ids([]), output_directory=parent(output) or ".", origin=origin)


def _object_stem(place: str) -> str:
    return joined(_without_dependency_folder(parent(place)), base_name(place).rpartition(".")[0])


def _starts_like_rules(head: str) -> bool:
    is_other_format = "\0" in head or head.lstrip().startswith(("{", "cmd_", "savedcmd_"))
    has_recipes = re.search(r"(?<!\\)\n\t", head)
    return not (is_other_format or has_recipes) and any(
        compiled_output(targets, prerequisites) and not prerequisites[0].endswith((";", "{"))
        for targets, prerequisites in islice(rules(head), 1)
    )


RULES = RecordFormat("rules", "Make rules", _read_rules, _starts_like_rules, count_records=_count_rules)
DEPFILES = RecordFormat(
    "depfile",
    "depfiles",
    _read_depfiles,
    _starts_like_rules,
    endings=(".d", ".dep", *_AUTOMAKE_ENDINGS),
    # A .po in lower case is a translation.
    claims=lambda name: not name.endswith((".ddi.d", ".po")),
    certain_endings=(".o.d", ".obj.d", *_AUTOMAKE_ENDINGS),
    beside_objects=True,
)
CMAKE_LISTS = RecordFormat(
    "cmake_lists",
    "CMake's dependency lists",
    _read_cmake_lists,
    _starts_like_rules,
    ("depend.make",),
    beside_objects=True,
)
