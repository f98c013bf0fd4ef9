"""The files that an include could find in place of the one that it found, or of one that it did not find.

A compiler lists the files that it opened, but not the places where it looked first. A new `config.h` earlier
on the include path changes what a unit reads, although none of the files that it read has changed.
"""

import os
from collections.abc import Collection, Iterable

from buildimpact.toolchain.command_line import search_path_of
from buildimpact.toolchain.compile_command import CompileCommand

# Compilers look here without being told, and it is often empty until a library is installed.
_DEFAULT_FOLDERS = ("/usr/local/include",)


def search_folders(commands: Iterable[CompileCommand], variables: Iterable[str | None]) -> set[str]:
    """Where the commands look for includes. `variables` are the values of CPATH and its like."""
    folders = {*_DEFAULT_FOLDERS}
    values = list(filter(None, variables))
    for directory, flags, environment in {
        (each.directory, each.flags, each.environment) for each in commands
    }:
        folders.update((directory, *search_path_of(flags, directory)))
        values += (value for name, value in environment if name.endswith(("CPATH", "INCLUDE_PATH")))
    return folders.union(*(filter(None, value.split(os.pathsep)) for value in values))


def components(paths: Iterable[str]) -> set[str]:
    """Every file's and folder's name in the paths. Some file systems ignore letter case."""
    return set("/".join(paths).lower().replace("\\", "/").split("/"))


def namesakes(read: Collection[str], sought: Iterable[str], folders: Iterable[str]) -> set[str]:
    """Whatever shares a name with a part of these paths, in the searched folders or beside a file read."""
    names = components([*read, *sought])
    searched = set(folders)
    # `#include "../a.h"` starts from each searched folder too.
    pending = sorted({*searched, *map(os.path.dirname, searched), *map(os.path.dirname, read)}, reverse=True)
    found, seen = set[str](), set[tuple[int, int]]()
    while pending:
        folder = pending.pop()
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as listing:
                entries = sorted((each for each in listing if each.name.lower() in names), key=os.fspath)
        except OSError:
            continue
        found.update(each.path for each in entries)
        pending += (each.path for each in entries if each.is_dir())
    return found
