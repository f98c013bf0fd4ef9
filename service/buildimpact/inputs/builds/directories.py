"""Where a build ran and where its sources lay, as far as its own files tell."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from buildimpact.inputs.builds.build_folder import LOG_NAME, MANIFEST_NAME, BuildFolder
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.cmake_folders import target_folder
from buildimpact.inputs.builds.make.syntax import Variables
from buildimpact.inputs.builds.ninja.manifest import REGENERATING_RULES, Manifest
from buildimpact.inputs.builds.records import Records
from buildimpact.inputs.compile_database import Compilation, working_folder
from buildimpact.inputs.layout import INSTALLED, OUTSIDE_BUILD, UNKNOWN_BUILD, UNKNOWN_ROOT
from buildimpact.inputs.named_files import text_of
from buildimpact.model.paths import base_name, below, clean, is_absolute, is_source, joined, parent, suffixes

# A file, and what finds the source root and the build folder in it.
_STATEMENTS = (
    ("CMakeCache.txt", r"\nCMAKE_HOME_DIRECTORY:INTERNAL=(.+)", r"\nCMAKE_CACHEFILE_DIR:INTERNAL=(.+)"),
    ("CMakeFiles/Makefile2", r'\nCMAKE_SOURCE_DIR = "?([^"\n]+)', r'\nCMAKE_BINARY_DIR = "?([^"\n]+)'),
    ("meson-info/meson-info.json", r'"source": *"([^"]+)"', r'"build": *"([^"]+)"'),
    ("Makefile", r"\nabs_top_srcdir = (.+)", r"\nabs_builddir = (.+)"),
)
_FOLDER = r"""(?:"([^"]+)"|'([^']+)'|(\S+))"""
_REGENERATE = re.compile(
    rf"(?:--regenerate-during-build -S|--internal regenerate ){_FOLDER} (?:-B)?{_FOLDER}"
)
_SAMPLE = 50


def stated_folders(folder: BuildFolder, manifest: Manifest | None) -> tuple[str | None, str | None]:
    """The source root and the build folder, where a build tool wrote them down."""
    root = build_dir = None
    for name, *patterns in _STATEMENTS:
        if not root and (member := folder.get(name)):
            text = text_of(member)
            root, build_dir = (
                _absolute(match[1]) if (match := re.search(each, text)) else None for each in patterns
            )
    if manifest:
        for rule in REGENERATING_RULES:
            command = manifest.scope.rules.get(rule, {}).get("command", "")
            if match := _REGENERATE.search(re.sub(r"\$([$ :])", r"\1", command)):
                named = [_absolute(each) for each in match.groups() if each]
                root, build_dir = root or named[0], build_dir or named[1]
        build_dir = build_dir or _absolute(manifest.scope.variables.get("cmake_ninja_workdir", ""))
    return root, build_dir or _stated_by_qmake(folder)


def _stated_by_qmake(folder: BuildFolder) -> str | None:
    """The only absolute path in its makefiles is where `make dist` works: a folder beside the objects."""
    for name in folder.record_files.get("qmake", ()):
        values = Variables(text_of(folder.source[name])).values
        objects = clean(values.get("OBJECTS_DIR", ""))
        inside = joined(parent(name.removeprefix(folder.home)), ".tmp" if objects == "." else objects)
        if (beside := parent(values.get("DISTDIR", ""))).endswith(f"/{inside}"):
            return _absolute(beside.removesuffix(inside))
    return None


def _absolute(path: str) -> str | None:
    path = clean(path.strip())
    return path if is_absolute(path) else None


def _folder_of_database(listed: Sequence[Compilation], records: Records) -> str | None:
    """The build folder that a compile_commands.json implies. Under Make, compilers run below it."""
    common = working_folder(listed)
    if not common or not is_absolute(common):
        return None
    outputs: dict[str, list[str]] = {}
    for each in listed:
        outputs.setdefault(base_name(each.output or ""), []).append(each.output or "")
    votes: Counter[str] = Counter()
    for record in records.entries[:_SAMPLE]:
        if record.output and not is_absolute(name := joined(record.output_directory, record.output)):
            ups = len(re.findall(r"\.\./", name))
            for output in outputs.get(base_name(name), ()):
                if not ups and output.endswith("/" + name):
                    votes[output.removesuffix("/" + name)] += 1
    return votes.most_common(1)[0][0] if votes else common


def folder_on_disk(folder: BuildFolder) -> str | None:
    """Where the folder's members lie on this machine."""
    names = [name for names in folder.record_files.values() for name in names[:1]]
    # A folder that is only configured has no records.
    names = names or [
        folder.home + name for name in (LOG_NAME, MANIFEST_NAME, "Makefile") if folder.get(name)
    ]
    member = folder.source.get(names[0]) if names else None
    if member is None or member.path is None:
        return None
    path = clean(os.path.abspath(member.path))
    ending = "/" + names[0].removeprefix(folder.home)
    return path.removesuffix(ending) or "/" if path.endswith(ending) else None


def _guessed_folder(build: Build) -> str:
    """The build folder, when nothing states it. With only relative paths, a stand-in at the right depth."""
    folder, records = build.folder, build.records
    names = [name.replace("\\", "/") for name in records.names]
    relative = [
        joined(record.directory, name)
        for record in records.entries[:: len(records.entries) // _SAMPLE + 1]
        for name in (names[each] for each in record.inputs[:2].tolist())
        if is_source(name) and not is_absolute(name)
    ]
    here = folder_on_disk(folder) if build.options.local else None
    if here and 2 * sum(os.path.isfile(joined(here, name)) for name in relative) > len(relative):
        return here
    if found := _by_known_files(folder, records, names):
        return found
    if not relative:
        return here if here and _holds_inputs(here, records, names) else UNKNOWN_BUILD
    root = build.options.root or _root_by_both_spellings(names)
    depth = max(_climbs(path) for path in (*relative, *_highest_inputs(records, names)))
    # The last folders are named by the input itself, or by targets that start above it.
    known = [part for part in (here or folder.home).split("/") if part] if depth else []
    return "/".join([root or UNKNOWN_ROOT, *([OUTSIDE_BUILD] * depth + known)[len(known) :]])


def _climbs(path: str) -> int:
    return clean(path).split("/").count("..")


def _highest_inputs(records: Records, names: list[str]) -> Iterator[str]:
    """Of each record, the relative input that lies farthest up, as seen from the build folder."""
    import numpy as np

    climbs = np.array([-1 if is_absolute(name) or "/usr/" in name else _climbs(name) for name in names])
    for record in records.entries:
        if len(record.inputs) and climbs[at := record.inputs[climbs[record.inputs].argmax()]] >= 0:
            yield joined(record.directory, names[at])


def _holds_inputs(here: str, records: Records, names: list[str]) -> bool:
    """Whether relative headers lead to files from `here`. The sources are absolute, and so cannot tell."""
    sample = (
        (each.directory, names[at]) for each in records.entries[:_SAMPLE] for at in each.inputs.tolist()
    )
    relative = (joined(directory, name) for directory, name in sample if name.startswith("../"))
    return any(os.path.isfile(joined(here, name)) for name in islice(relative, _SAMPLE))


def _root_by_both_spellings(names: list[str]) -> str | None:
    """The folder that `../inc/a.h` climbs to, if another record calls that file `/p/inc/a.h`."""
    endings = {name.rpartition("../")[2] for name in names if name.startswith("../")}
    for name in names:
        if is_absolute(name) and not INSTALLED.match(name):
            twin = next((each for each in suffixes(name) if "/" in each and each in endings), None)
            if twin:
                return name.removesuffix("/" + twin)
    return None


def _by_known_files(folder: BuildFolder, records: Records, names: list[str]) -> str | None:
    """The build folder, from an absolute path that leads into a CMake target's folder or to a member."""
    outputs = (joined(record.output_directory, record.output or "") for record in records.entries)
    targets = set(filter(None, map(target_folder, outputs)))
    for name in filter(is_absolute, names) if targets else ():
        path = target_folder(name)
        if path and (target := next((each for each in suffixes(path)[1:] if each in targets), None)):
            return clean(path.removesuffix(target))
    if folder.marked:
        written = {name.removeprefix(folder.home) for name in folder.source if name.startswith(folder.home)}
        by_name = {base_name(name): name for name in written if "/" in name}
        for name in filter(is_absolute, names):
            if (own := by_name.get(base_name(name))) and name.endswith("/" + own):
                return clean(name.removesuffix("/" + own))
    return None


def working_directory(build: Build, stated: str | None, database: Callable[[], list[Compilation]]) -> str:
    """Where the records' relative paths start. `stated` is the build folder as its tool wrote it down."""
    root, given, records = build.options.root, build.options.build_dir, build.records
    # Targets such as `build/a.o` show that the compiler ran in the root, not in the build folder.
    if (
        given
        and not build.folder.marked
        and records.entries
        and (inside := below(root or parent(given), given))
    ):
        outputs = (joined(each.output_directory, each.output or "") for each in records.entries)
        if all(output.startswith(f"{inside}/") for output in outputs):
            return root or parent(given)
    known = build.directory if build.directory != UNKNOWN_BUILD else None
    return stated or given or known or _folder_of_database(database(), records) or _guessed_folder(build)
