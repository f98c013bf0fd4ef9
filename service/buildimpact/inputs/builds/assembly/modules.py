"""Which units import the C++ modules of which others. An importer's record omits what an interface reads."""

import re
from collections import defaultdict
from collections.abc import Sequence

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.model.paths import base_name
from buildimpact.toolchain.command_line import Flags

_INTERFACE_SOURCES = (".cppm", ".ixx", ".cxxm", ".ccm")
_INTERFACES = (".pcm", ".gcm", ".ifc")
_MODULE_FLAGS = ("-fmodule-file=", "-fprebuilt-module-path=")
_DECLARATION = re.compile(
    r"^[ \t]*+(export\s++)?(module|import)\b\s*+([\w.]*+)(:[\w.]++)?\s*+;", re.MULTILINE
)
_STANDARD = ("std", "std.compat")

# What a unit provides, and what it imports.
_Names = tuple[str | None, Sequence[str]]


def imported_units(units: Sequence[BuiltUnit], build: Build) -> dict[int, list[int]]:
    """For each importer, the units whose interfaces it imports; all by position.

    The build's steps come first, then the records, then the sources' own declarations.
    """
    if any(path.endswith(_INTERFACES) for step in build.graph.steps or () for path in step.outputs):
        return {}
    names: list[_Names] = [
        (each.record.provides, each.record.imports) if each.record else (None, ()) for each in units
    ]
    if not any(provides or imports for provides, imports in names):
        names = _declared(units, build)
    providers = defaultdict(list)
    for position, (provides, _) in enumerate(names):
        providers[provides].append(position)
    imported = {}
    for position, (_, imports) in enumerate(names):
        if imports:
            # Several configurations may each build the module.
            found = (providers[name] for name in imports if name in providers)
            imported[position] = [_nearest(each, position, units) for each in found]
            unknown = (name for name in imports if name not in providers and name not in _STANDARD)
            build.warnings.add("modules_not_followed", *unknown)
    return imported


def _nearest(candidates: list[int], importer: int, units: Sequence[BuiltUnit]) -> int:
    return next(
        (each for each in candidates if units[each].directory == units[importer].directory), candidates[0]
    )


def _declared(units: Sequence[BuiltUnit], build: Build) -> list[_Names]:
    """clang's depfiles name no modules. Every import counts here, under whatever condition."""
    interfaces = [unit.source for unit in units if unit.source.endswith(_INTERFACE_SOURCES)]
    if build.folder.record_files.get("msvc") or not (
        interfaces or _uses_modules({unit.flags for unit in units})
    ):
        return []
    texts = [build.text_at(unit.source) for unit in units]
    if None in texts:
        build.warnings.add("modules_not_followed", *map(base_name, interfaces))
        return []
    return [_declarations(text or "") for text in texts]


def _uses_modules(commands: set[Flags | None]) -> bool:
    return any(word.startswith(_MODULE_FLAGS) for flags in commands if flags for word in flags.words)


def _declarations(text: str) -> _Names:
    module, provides, imports = "", None, []
    for exported, keyword, name, partition in _DECLARATION.findall(text):
        if keyword == "import":
            imports.append((name or module) + partition)
        elif name and (exported or partition):
            module, provides = name, name + partition
        elif name:
            # An implementation imports its own module's interface.
            module = name
            imports.append(name)
    return provides, imports
