"""Tell whether the last build got through. A failed compilation leaves the record of the one before."""

import os
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from pyroaring import FrozenBitMap

from buildimpact.inputs.builds.assembly.units import BuiltUnit
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.directories import folder_on_disk
from buildimpact.inputs.layout import INSTALLED
from buildimpact.model.paths import below, parent

# CMake's makefiles remove this when they finish. Automake renames a .Tpo after a good compilation.
_PROGRESS = "CMakeFiles/Progress/count.txt"
# Ninja's Windows times count from another epoch, and so fall far below this.
_YEAR_2001_NS = 10**18


def check_leftovers(build: Build, units: Sequence[BuiltUnit]) -> None:
    """Signs that the input itself holds. Only Make leaves any."""
    folder = build.folder
    if not folder.record_files.get("depfile") or folder.record_files.get("ninja"):
        return
    if folder.get(_PROGRESS):
        build.warnings.add("build_unfinished", f"{_PROGRESS} is still there")
    build.warnings.add("build_unfinished", *(name for name in folder.source if name.endswith(".Tpo")))
    # gcc writes a depfile even when the compilation fails.
    outputs = [below(build.directory, unit.output) for unit in units if unit.output and unit.record]
    missing = [name for name in outputs if name and not folder.get(name)]
    if sum(name is not None for name in outputs) > len(missing):
        build.warnings.add("build_unfinished", *(f"{name} is missing" for name in missing))


def check_times(
    build: Build, units: Sequence[BuiltUnit], listed: Mapping[int, FrozenBitMap], paths: Sequence[str]
) -> None:
    """Compare files on this disk with the units that read them. Only for a folder that was built in place."""
    here = folder_on_disk(build.folder)
    if not here or os.path.realpath(here) != os.path.realpath(build.directory):
        return
    built_at = np.array([_built_at(unit) for unit in units], np.int64)
    known = built_at > _YEAR_2001_NS
    if not known.any():
        return
    oldest, newest = int(built_at[known].min()), int(built_at.max())
    edited = {at: _modified(paths[at]) for at in listed if not INSTALLED.match(paths[at])}
    # A fresh checkout beside a restored build folder makes every file new.
    if not any(0 < when <= newest for when in edited.values()):
        return

    @cache
    def expected() -> NDArray[np.bool_]:
        """A plain build leaves optional targets behind without having failed."""
        optional = build.graph.optional()
        return np.array(known & [unit.output not in optional for unit in units], np.bool_)

    for at, when in edited.items():
        if when > oldest:
            readers = np.array(listed[at].to_array())
            behind = readers[built_at[readers] < when]
            behind = behind[expected()[behind]] if len(behind) else behind
            if len(behind):
                # Even a failed compilation writes a depfile beside its object.
                tried = when < newest or when < _modified(parent(units[behind[0]].output or ""))
                tried = tried or when < _depfile_written(build, units[behind[0]])
                if tried:
                    build.warnings.add("build_unfinished", f"not rebuilt since {paths[at]} changed")
                else:
                    build.warnings.add("build_outdated", paths[at])


def _built_at(unit: BuiltUnit) -> int:
    if not unit.record or not unit.output:
        return 0
    return unit.record.built_at if 0 < unit.record.built_at < 1 << 63 else _modified(unit.output)


def _depfile_written(build: Build, unit: BuiltUnit) -> int:
    member = build.folder.source.get(unit.record.origin or "") if unit.record else None
    return _modified(member.path) if member and member.path else 0


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except (OSError, ValueError):
        return 0
