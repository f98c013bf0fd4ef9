"""Tell which members of a source are dependency records, and which build folder each belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from buildimpact.inputs.builds.make.syntax import compiled_output, rules
from buildimpact.inputs.compile_database import DATABASE_NAME
from buildimpact.inputs.named_files import head_of
from buildimpact.model.paths import base_name, is_source, parent
from buildimpact.sources.source import Member, Source

Format = Literal["ninja", "ninja_text", "depfile", "merged", "kbuild", "scan_rules", "scan_json", "msvc"]

MANIFEST_NAME = "build.ninja"
LOG_NAME = ".ninja_log"
NINJA_SIGNATURE = "# ninjadeps\n"
AUTOMAKE_ENDINGS = (".Po", ".Plo")

_ENDINGS: dict[str, Format] = {
    ".ninja_deps": "ninja",
    **dict.fromkeys((".d", ".dep", *AUTOMAKE_ENDINGS), "depfile"),
    "depend.make": "merged",
    ".o.cmd": "kbuild",
    ".json": "msvc",
}
_MARKERS = (MANIFEST_NAME, "CMakeCache.txt", "config.status")
_WHOLE_FOLDER = ("CMakeCache.txt", "CMakeFiles/rules.ninja", "meson-info/meson-info.json")
_INTERESTING = (*_ENDINGS, *_MARKERS)
# Builds that only probe the compiler.
_PROBES = re.compile(
    r"(?:^|/)(?:meson-private|CMakeFiles/(?:CMakeTmp|CMakeScratch|_CMake[^/]*|Check[^/.]*|FortranCInterface))/"
)
_NINJA_TEXT = re.compile(r": #deps \d+, deps mtime |: deps not found")
_NEVER_RECORDS = re.compile(
    r"(?i)(?:\.(?:h|hh|hpp|hxx|o|obj|a|so|map|html|xml|png|svg|ninja|cmake|make|mk|am|in|md|py)|makefile\d?)$"
)
# How many files are opened to find out whether a source holds records.
_PEEKS = 64
_CONTENT_PEEKS = 2000


@dataclass
class Folder:
    """One build folder. `home` is the prefix of its members' names: "", or ending in `/`."""

    source: Source
    home: str
    # A build tool's own files mark it, so `home` is known to be the build folder itself.
    marked: bool = False
    records: dict[Format, list[str]] = field(default_factory=lambda: defaultdict(list))
    # No other build is in the source, so a file given beside this one belongs to it.
    alone: bool = False

    def get(self, name: str) -> Member | None:
        return self.source.get(self.home + name)

    def find(self, name: str) -> Member | None:
        """The file of that name in the folder; else the only one that was given with it."""
        if (member := self.get(name)) or not self.alone:
            return member
        found = [each for each in self.source if each.endswith(name) and not _PROBES.search(each)]
        return self.source[found[0]] if len(found) == 1 else None


def sniff(member: Member) -> Format | None:
    """The format of a file, going by how it starts."""
    head = head_of(member)
    if head.startswith(NINJA_SIGNATURE):
        return "ninja"
    if head.lstrip().startswith("{"):
        if '"translation-units"' in head or '"clang-modulemap-file"' in head or '"clang-module-deps"' in head:
            return "scan_json"
        return "msvc" if '"Data"' in head and '"Source"' in head and '"Version"' in head else None
    if _NINJA_TEXT.search(head):
        return "ninja_text"
    if "\0" in head:
        return None
    if head.startswith(("cmd_", "savedcmd_")):
        return "kbuild" if "\nsource_" in head else None
    # A hand-written makefile has recipes.
    if not re.search(r"(?<!\\)\n\t", head):
        for targets, prerequisites in islice(rules(head), 1):
            if compiled_output(targets, prerequisites) and not prerequisites[0].endswith((";", "{")):
                return "scan_rules"
    return None


def _named(source: Source) -> Iterator[tuple[str, Format | None]]:
    """Likely records, and with None the files that mark a build folder."""
    for name in source:
        if not name.endswith(_INTERESTING) or _PROBES.search(name):
            continue
        if base_name(name) in _MARKERS:
            yield name, None
        elif name.endswith(".json"):
            if is_source(name[:-5]) or name.endswith((".obj.json", ".module.json")):
                yield name, "msvc"
        elif not name.endswith(".ddi.d"):
            yield from ((name, format_) for ending, format_ in _ENDINGS.items() if name.endswith(ending))


def _by_content(source: Source) -> Iterator[tuple[str, Format]]:
    names = (name for name in source if not (is_source(name) or _NEVER_RECORDS.search(name[-12:])))
    shallow_first = sorted(names, key=lambda name: name.count("/"))
    for name in shallow_first[:_CONTENT_PEEKS] if len(source) > 1 else source:
        if not _PROBES.search(name) and (format_ := sniff(source[name])):
            yield name, format_
    # Once the input is known to be MSVC's, none of it may be left out.
    if any(sniff(source[name]) == "msvc" for name in shallow_first[:_PEEKS] if name.endswith(".json")):
        rest = shallow_first[_CONTENT_PEEKS:]
        yield from ((name, "msvc") for name in rest if name.endswith(".json"))


def _confirmed(source: Source, named: Iterable[tuple[str, Format | None]]) -> set[Format]:
    """The formats of which a sample holds a record: `.d` is also the D language, `.json` anything."""
    by_format: dict[Format, list[str]] = defaultdict(list)
    for name, format_ in named:
        if format_:
            by_format[format_].append(name)
    return {
        format_
        for format_, names in by_format.items()
        if format_ == "ninja"
        or any(name.endswith((".o.d", ".obj.d", *AUTOMAKE_ENDINGS)) for name in names)
        or any(sniff(source[name]) for name in names[:: len(names) // _PEEKS + 1])
    }


def is_unbuilt(source: Source) -> bool:
    return not any(folder.records for folder in find_folders(source))


def holds_records(source: Source, *, by_content: bool) -> bool:
    named = list(_named(source))
    if _confirmed(source, named):
        return True
    homes = {name.removesuffix(base_name(name)) for name, format_ in named if format_ is None}
    if by_content:
        return bool(homes) or any(_by_content(source))
    return any(_only_configured(source, home) for home in homes)


def _only_configured(source: Source, home: str) -> bool:
    """Whether the input is just a build folder, with no sources or Doxygen output to read instead."""
    if any(home + name in source for name in ("CMakeLists.txt", "configure")):
        return False
    # A few of a build's files may be given beside sources, to time them.
    if home + LOG_NAME in source and not any(home + name in source for name in _WHOLE_FOLDER):
        return False
    if not any(home + name in source for name in ("CMakeCache.txt", "config.status", DATABASE_NAME)):
        return False
    return all(
        name.startswith(home)
        and not name.endswith(("incl.map", "_8h.xml", "_8h.html"))
        and ("_deps/" in name or not name.endswith(("CMakeLists.txt", "meson.build")))
        for name in source
    )


def find_folders(source: Source) -> list[Folder]:
    """The build folders that hold records, outermost first; failing that, one that holds none."""
    named = list(_named(source))
    formats = _confirmed(source, named)
    found = [(name, format_) for name, format_ in named if format_ and format_ in formats]
    found = found or list(_by_content(source))
    homes = {name.removesuffix(base_name(name)) for name, format_ in named if format_ is None}
    for name, format_ in found:
        # Ninja's `builddir` puts its records below the manifest.
        if format_ == "ninja":
            outer = _home_of(name, homes)
            if outer is None or outer + MANIFEST_NAME not in source or outer + ".ninja_deps" in source:
                homes.add(name.removesuffix(base_name(name)))
    folders: dict[str | None, Folder] = {}
    for name, format_ in found:
        home = _home_of(name, homes)
        folders.setdefault(home, Folder(source, home or "", home is not None)).records[format_].append(name)
    if not folders or (set(folders) == {None} and len(homes) == 1):
        # Saved text that is given beside a build folder describes that folder.
        loose = folders.get(None, Folder(source, ""))
        if loose.records.keys().isdisjoint(("depfile", "merged", "kbuild")) and homes:
            folders = {None: Folder(source, min(homes, key=len), True, loose.records)}
    ordered = sorted(folders.values(), key=lambda each: (not each.marked, each.home.count("/"), each.home))
    for folder in ordered:
        folder.alone = len(ordered) == 1
    return ordered or [Folder(source, "")]


def _home_of(name: str, homes: set[str]) -> str | None:
    while name:
        name = parent(name).rstrip("/")
        if (home := name + "/" if name else "") in homes:
            return home
    return None
