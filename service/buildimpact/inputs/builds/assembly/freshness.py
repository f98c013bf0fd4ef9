"""Tell whether the last build got through, and whether files have changed since.

A failed compilation leaves the record of the one before, so whole records prove neither.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap, FrozenBitMap

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.build_folder import LOG_NAME
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.directories import folder_on_disk
from buildimpact.inputs.builds.ninja.log import read_stamps
from buildimpact.inputs.layout import INSTALLED
from buildimpact.inputs.options import BuildTimes
from buildimpact.model.paths import below, contains, is_c_family, parent
from buildimpact.sources.source import modified_ns

# CMake's makefiles remove this when they finish. Automake renames a .Tpo after a good compilation.
_PROGRESS = "CMakeFiles/Progress/count.txt"
# Ninja's Windows times count from another epoch, and so fall far below this. So do an archive's zeros.
_YEAR_2001_NS = 10**18
# A compiler cache may write a depfile just after its object, and a tar archive rounds to seconds.
_SLACK_NS = 2 * 10**9


def check_leftovers(build: Build, units: Sequence[BuiltUnit]) -> None:
    """Signs of a failed build that the input itself holds."""
    folder = build.folder
    if folder.record_files.get("ninja"):
        build.warnings.add("build_unfinished", *_links_left_behind(build, units))
        return
    if not folder.record_files.get("depfile"):
        return
    if folder.get(_PROGRESS):
        build.warnings.add("build_unfinished", f"{_PROGRESS} is still there")
    build.warnings.add("build_unfinished", *(name for name in folder.source if name.endswith(".Tpo")))
    # gcc writes a depfile even when the compilation fails.
    outputs = [
        below(build.directory, unit.output)
        for unit in units
        if unit.output and unit.record and not unit.record.declared
    ]
    missing = [name for name in outputs if name and not folder.get(name)]
    if sum(name is not None for name in outputs) > len(missing):
        build.warnings.add("build_unfinished", *(f"{name} is missing" for name in missing))
    # On a disk, files may have been copied in any order. `check_times` covers a build that lies in place.
    for unit in units if not folder_on_disk(folder) else ():
        if _YEAR_2001_NS < _written(build, unit.output) < _depfile_written(build, unit) - _SLACK_NS:
            build.warnings.add("build_unfinished", f"{unit.output} is older than its depfile")


def _links_left_behind(build: Build, units: Sequence[BuiltUnit]) -> Iterator[str]:
    """When one unit fails, Ninja keeps the new objects of the others, but does not link them."""
    if _is_in_place(build) or not (log := build.folder.find(LOG_NAME)):
        return
    stamps, objects = read_stamps(log, build.directory), {unit.output for unit in units}
    optional = cache(build.graph.optional)
    for step in build.graph.steps or ():
        if step.kind == "link" and (linked := stamps.get(output := step.outputs[0])):
            newer = any(stamps.get(path, 0) > linked for path in step.inputs if path in objects)
            if newer and output not in optional():
                yield f"{below(build.directory, output) or output} is older than its objects"


def build_times(build: Build, units: Mapping[str, BuiltUnit]) -> BuildTimes:
    compiled = {key: when for key, unit in units.items() if (when := _built_at(build, unit)) > _YEAR_2001_NS}
    configured = max((_written(build, plan) for plan, _ in _plans(build)), default=0)

    def optional() -> set[str]:
        outputs = build.graph.optional()
        return {key for key, unit in units.items() if unit.output in outputs}

    return BuildTimes(compiled, configured if configured > _YEAR_2001_NS else 0, cache(optional))


def check_plan(build: Build) -> None:
    """Compare the build scripts on this disk with the files that were generated from them."""
    for plan, scripts in _plans(build) if _is_in_place(build) else ():
        if written := modified_ns(plan):
            own = (path for path in scripts if not _is_foreign(build, path))
            build.warnings.add("plan_outdated", *(path for path in own if modified_ns(path) > written))


def _plans(build: Build) -> Iterator[tuple[str, Sequence[str]]]:
    """Each generated manifest or makefile, and the scripts that it comes from."""
    for step in build.graph.steps or ():
        # Meson's `reconfigure` is a command, and no file.
        if step.kind == "configure" and not step.outputs[0].endswith("/reconfigure"):
            yield step.outputs[0], step.inputs
    if build.root and build.folder.get("config.status"):
        yield f"{build.directory}/config.status", [f"{build.root}/configure.ac"]
        for name in build.folder.source:
            if (place := f"/{name.removeprefix(build.folder.home)}").endswith("/Makefile"):
                yield build.directory + place, [f"{build.root}{place}.am"]


def check_times(
    build: Build, units: Sequence[BuiltUnit], listed: Mapping[int, FrozenBitMap], paths: Sequence[str]
) -> list[int]:
    """The units that are older than a file on this disk that they read, if the folder was built in place."""
    built_at = np.array([_built_at(build, unit) for unit in units] if _is_in_place(build) else [], np.int64)
    known = built_at > _YEAR_2001_NS
    if not known.any():
        return []
    oldest, newest = int(built_at[known].min()), int(built_at.max())
    edited = {at: modified_ns(paths[at]) for at in listed if not INSTALLED.match(paths[at])}
    # A fresh checkout beside a restored build folder makes every file new. Only its history can tell then.
    telling = any(0 < when <= newest for when in edited.values())
    if telling:
        check_plan(build)

    @cache
    def expected() -> NDArray[np.bool_]:
        """A plain build leaves optional targets behind without having failed."""
        optional = build.graph.optional()
        return np.array([unit.output not in optional for unit in units], np.bool_)

    outdated = BitMap()

    def behind(at: int, when: int) -> BuiltUnit | None:
        """One of the file's readers that was built before `when`, and should have been built since."""
        if when <= oldest:
            return None
        readers = np.array(listed[at].to_array())
        older = readers[known[readers] & (built_at[readers] < when)]
        outdated.update(older.tolist())
        older = older[expected()[older]] if telling and len(older) else older[:0]
        return units[older[0]] if len(older) else None

    linked_at = _link_times(build)
    for at, when in edited.items():
        path = paths[at]
        if not when and is_c_family(path) and not _is_foreign(build, path) and behind(at, newest + 1):
            build.warnings.add("build_outdated", f"{path} (deleted)")
        elif unit := behind(at, when):
            # Even a failed compilation writes a depfile beside its object.
            tried_at = max(newest, modified_ns(parent(unit.output or "")), _depfile_written(build, unit))
            if when < tried_at:
                build.warnings.add("build_unfinished", f"not rebuilt since {path} changed")
            else:
                build.warnings.add("build_outdated", path)
        elif behind(at, linked_at(path)):
            build.warnings.add("link_retargeted", path)
    return list(outdated)


def _link_times(build: Build) -> Callable[[str], int]:
    """When the project's newest symbolic link on the way to a file was made. Build tools do not look."""

    @cache
    def linked_at(path: str) -> int:
        if parent(path) == path or contains(path, build.root or build.directory) or _is_foreign(build, path):
            return 0
        return max(os.lstat(path).st_mtime_ns if os.path.islink(path) else 0, linked_at(parent(path)))

    return linked_at


def _is_foreign(build: Build, path: str) -> bool:
    """Whether a tool keeps this file, so that its time says nothing of the project's sources."""
    apart = not contains(build.directory, build.root or build.directory)
    return (
        bool(INSTALLED.match(path))
        or (apart and contains(build.directory, path))
        or path in build.graph.producers
        or any(part in path for part in ("/.git/", "/CMakeFiles/", "/CMakeCache.txt"))
    )


def _is_in_place(build: Build) -> bool:
    here = folder_on_disk(build.folder) if build.options.local else None
    return build.ran_here or (
        here is not None and os.path.realpath(here) == os.path.realpath(build.directory)
    )


def _built_at(build: Build, unit: BuiltUnit) -> int:
    if not unit.record or not unit.output:
        return 0
    if 0 < unit.record.built_at < 1 << 63:
        return unit.record.built_at
    return _written(build, unit.output) or _depfile_written(build, unit)


def _written(build: Build, path: str | None) -> int:
    """The time of a file that the build wrote, by its absolute path. 0 if it is unknown."""
    if member := build.folder.get(below(build.directory, path or "") or ""):
        return member.modified_ns()
    return modified_ns(path) if path and _is_in_place(build) else 0


def _depfile_written(build: Build, unit: BuiltUnit) -> int:
    member = build.folder.source.get(unit.record.origin or "") if unit.record else None
    return member.modified_ns() if member else 0
