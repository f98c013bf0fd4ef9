"""Mend the paths that Ninja cut in two.

Its depfile parser ends a name at `;`, and before 1.12 at `&` and `'` too. `/src/R&D/a.h` is then logged
as `/src/R` and `D/a.h`, which get consecutive ids. The first part is not repeated within a record.
"""

import os
from functools import cache

from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.layout import INSTALLED
from buildimpact.model.paths import base_name, is_absolute, joined, parent

_SEPARATORS = "&';"
# Stands for a fragment, which is no file. Being absolute and in no project, it is dropped.
FRAGMENT = "/dev/null"


def mend_split_names(build: Build) -> None:
    names = build.records.names
    heads = [
        at for at, name in enumerate(names[:-1]) if "." not in base_name(name) and not INSTALLED.match(name)
    ]
    if not heads:
        return
    outputs = {record.output for record in build.records.entries}

    @cache
    def known() -> set[str]:
        """The paths and folders with such a character that commands name."""
        flags = {each.flags for each in build.graph.compilations if each.flags}
        paths = {each.source for each in build.graph.compilations}
        paths.update(folder for each in flags for folder in (*each.quote_dirs, *each.include_dirs))
        return {prefix for path in paths for prefix in _prefixes(path)}

    def exists(name: str) -> bool:
        path = joined(build.directory, name)
        return path in known() or (build.options.local and os.path.exists(path))

    def written_here(name: str) -> bool:
        path = joined(build.directory, name)
        written = name in outputs or path in build.graph.producers
        return written or bool(build.folder.get(name)) or exists(name)

    for at in heads:
        head, tail = names[at], names[at + 1]
        if head in outputs or is_absolute(tail) or tail.startswith("../") or written_here(tail):
            continue
        first = tail.partition("/")[0]
        mark = next((each for each in _SEPARATORS if exists(head + each + first)), None)
        if mark is None:
            if is_absolute(head) and not (build.options.local and os.path.isfile(head)):
                build.warnings.add("names_split", f"{head}?{tail}")
            continue
        names[at] = FRAGMENT
        for other, name in enumerate(names):
            if not is_absolute(name) and name not in outputs and not name.startswith("../"):
                start = name.partition("/")[0]
                if start == first or (exists(head + mark + start) and not written_here(name)):
                    names[other] = head + mark + name


def _prefixes(path: str) -> list[str]:
    prefixes = []
    while any(mark in path for mark in _SEPARATORS):
        prefixes.append(path)
        path = parent(path)
    return prefixes
