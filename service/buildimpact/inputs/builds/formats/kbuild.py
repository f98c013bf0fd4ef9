"""The `.NAME.cmd` files that Kbuild, the build system of Linux and U-Boot, keeps beside its outputs.

    savedcmd_fs/a.o := gcc -include ./include/linux/kconfig.h -c -o fs/a.o fs/a.c
    source_fs/a.o := fs/a.c
    deps_fs/a.o := include/linux/types.h $(wildcard include/config/64BIT)

Before Linux 6.3 the first is `cmd_`. A link's file has no `source_`. Paths start where Make ran, which for an
external module is the kernel's build folder up to Linux 6.12, and the module's own from 6.13.
"""

import re
from collections.abc import Sequence

from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.directories import folder_on_disk
from buildimpact.inputs.builds.formats.depfiles import locate
from buildimpact.inputs.builds.formats.record_format import RecordFormat
from buildimpact.inputs.builds.make.syntax import unfolded
from buildimpact.inputs.builds.records import Record
from buildimpact.inputs.named_files import text_of
from buildimpact.model.paths import (
    base_name,
    clean,
    common_folder,
    contains,
    is_absolute,
    is_source,
    joined,
    parent,
)

_VARIABLE = re.compile(r"^(?:saved)?(cmd|source|deps)_(\S+) :=(.*)", re.MULTILINE)
_OPTION = re.compile(r"\$\(wildcard [^)$]*\)")
_KERNEL_SOURCES = re.compile(r"-include (\S+)/include/linux/kconfig\.h")
# Stands for the build folder of the kernel that a module was built against, which no record names.
_KERNEL_BUILD = "/lib/modules/<kernel>/build"
# Kbuild compiles these for every module, beside the module's own sources.
_COMMON_SOURCE = "scripts/module-common.c"
_MODULE_GLUE = (".mod.c", _COMMON_SOURCE)


def _read(build: Build, names: Sequence[str]) -> None:
    build.warnings.advise(
        generated_not_followed="A change to their generator or to .config rebuilds more than is shown."
    )
    placed = {name: record for name in names if (record := _record(build, name))}
    build.records.entries += placed.values()
    commands = (_KERNEL_SOURCES.search(str(record.command)) for record in placed.values())
    kernel = next((clean(match[1]) for match in commands if match), None)
    sources = [clean(record.source or "") for record in placed.values()]
    written = [source for source in sources if not source.endswith(_MODULE_GLUE)]
    if kernel and written and not any(_lies_in(kernel, source) for source in written):
        _place_module(build, placed, written)
    elif kernel and is_absolute(kernel):
        build.root = kernel


def _record(build: Build, name: str) -> Record | None:
    member = build.folder.source[name]
    text = text_of(member)
    found = _VARIABLE.findall(unfolded(text))
    values = {variable: value.strip() for variable, _target, value in found}
    source = values.get("source")
    if not found or (source and "$(deps_" not in text):
        build.warnings.add("records_damaged", member.label)
    # A linker script is only preprocessed, and the source of the kernel's own link is a shell script.
    if not source or not is_source(source) or source.endswith(".lds.S"):
        return None
    inputs = [source, *_OPTION.sub("", values.get("deps", "")).split()]
    # Further commands, such as objtool, follow the compiler's.
    command = re.sub(r"-Wp,-M+D,\S+ ", "", values.get("cmd", "").partition(" ; ")[0])
    command = command.replace("$(pound)", "#").replace("$$", "$")
    record = Record(found[0][1], build.records.ids(inputs), source, command=command or None)
    locate(record, build.folder, name)
    return record


def _lies_in(kernel: str, source: str) -> bool:
    return contains(kernel, source) if is_absolute(kernel) else not is_absolute(source)


def _place_module(build: Build, placed: dict[str, Record], sources: list[str]) -> None:
    """An external module is a project of its own, and the kernel's headers are system files to it."""
    for record in placed.values():
        if record.source and record.source.endswith(_COMMON_SOURCE):
            record.source = f"{_KERNEL_BUILD}/{_COMMON_SOURCE}"
    outputs = [record.output or "" for record in placed.values()]
    if all(map(is_absolute, outputs)):
        # The folder that holds the whole module is the one where its `.mod.o` lies.
        directory: str | None = common_folder(parent(clean(output)) for output in outputs)
        for record in placed.values():
            record.directory = _KERNEL_BUILD
    else:
        here = folder_on_disk(build.folder) if build.options.local else None
        directory = here and joined(here, next(iter(placed.values())).directory or ".")
    if directory:
        root = common_folder(parent(joined(directory, source)) for source in sources)
        build.directory, build.root = directory, directory if contains(directory, root) else root


KBUILD = RecordFormat(
    "kbuild",
    "Kbuild's .cmd files",
    _read,
    lambda head: head.startswith(("cmd_", "savedcmd_")) and "\nsource_" in head,
    endings=(".cmd",),
    # Links and archives outnumber the compilations of a small build, and Windows scripts end alike.
    claims=lambda name: base_name(name).startswith(".") and not name.endswith((".a.cmd", ".order.cmd")),
    beside_objects=True,
)
