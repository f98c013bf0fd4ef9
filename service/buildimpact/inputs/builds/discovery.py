"""Tell which members of a source are dependency records, and which build folder each belongs to."""

import re
from collections.abc import Iterator

from buildimpact.inputs.builds.build_folder import LOG_NAME, MANIFEST_NAME, PROBES, BuildFolder
from buildimpact.inputs.builds.formats import FORMATS
from buildimpact.inputs.builds.formats.depfiles import DEPFILES
from buildimpact.inputs.builds.formats.record_format import RecordFormat
from buildimpact.inputs.compile_database import DATABASE_NAME
from buildimpact.inputs.named_files import head_of
from buildimpact.model.paths import base_name, is_c_family, is_source, parent
from buildimpact.sources.source import Source

_MARKERS = (MANIFEST_NAME, "CMakeCache.txt", "config.status")
_WHOLE_FOLDER = ("CMakeCache.txt", "CMakeFiles/rules.ninja", "meson-info/meson-info.json")
_INTERESTING = tuple(map(str.lower, (*_MARKERS, *(ending for each in FORMATS for ending in each.endings))))
_NEVER_RECORDS = re.compile(
    r"(?i)(?:\.(?:h|hh|hpp|hxx|o|obj|a|so|map|html|xml|png|svg|ninja|cmake|make|mk|am|in|md|py)|makefile\d?)$"
)
# How many files are opened to find out whether a source holds records.
_PEEKS = 64
_CONTENT_PEEKS = 2000


def _by_name(source: Source) -> tuple[list[tuple[str, RecordFormat]], set[str]]:
    """The members that are named as records are, and the homes that build tools' own files mark."""
    names = [name for name in source if name.lower().endswith(_INTERESTING) and not PROBES.search(name)]
    homes = {name.removesuffix(base_name(name)) for name in names if base_name(name) in _MARKERS}
    found: dict[str, RecordFormat] = {}
    for format_ in FORMATS:
        candidates = [name for name in _named_like(names, format_) if name not in found]
        if _holds_format(source, candidates, format_):
            found |= dict.fromkeys(candidates, format_)
    return list(found.items()), homes


def _named_like(names: list[str], format_: RecordFormat) -> list[str]:
    """Windows tools, and copies from their disks, may put a name in capitals."""
    endings = tuple(ending.lower() for ending in format_.endings)
    return [name for name in names if name.lower().endswith(endings) and format_.claims(name)]


def _holds_format(source: Source, names: list[str], format_: RecordFormat) -> bool:
    """Look at a sample, because `.d` is also the D language and `.json` may be anything."""
    return any(name.endswith(format_.certain_endings) for name in names) or any(
        format_.starts_like(head_of(source[name])) for name in names[:: len(names) // _PEEKS + 1]
    )


def _by_content(source: Source) -> Iterator[tuple[str, RecordFormat]]:
    names = (name for name in source if not (is_source(name) or _NEVER_RECORDS.search(name[-12:])))
    shallow_first = sorted(names, key=lambda name: name.count("/"))
    seen = set()
    for name in shallow_first[:_CONTENT_PEEKS] if len(source) > 1 else source:
        head = "" if PROBES.search(name) else head_of(source[name])
        if format_ := next((each for each in FORMATS if each.starts_like(head)), None):
            seen.add(format_)
            yield name, format_
    # Once a format is known to be there, none of its files may be left out.
    rest = shallow_first[_CONTENT_PEEKS:]
    yield from ((name, each) for each in seen for name in _named_like(rest, each))


def _oddly_named_depfiles(source: Source, depfiles: list[str]) -> Iterator[str]:
    """One rule of a makefile may choose another ending, as in `b.pp`. It still shares its object's stem."""

    def stem(name: str) -> str:
        return base_name(name).partition(".")[0]

    unrecorded = {stem(name) for name in source if name.endswith(".o")}.difference(map(stem, depfiles), [""])
    for name in source if unrecorded else ():
        is_candidate = stem(name) in unrecorded and not (is_c_family(name) or name.endswith(".o"))
        if is_candidate and DEPFILES.starts_like(head_of(source[name])):
            yield name


def holds_records(source: Source, *, by_content: bool) -> bool:
    """Whether the source holds dependency records, or is a build folder that is yet to be built.

    Files are chosen by their names; with `by_content`, saved text under any name counts too.
    """
    found, homes = _by_name(source)
    if by_content:
        return bool(found or homes) or any(_by_content(source))
    return bool(found) or any(_only_configured(source, home) for home in homes)


def _only_configured(source: Source, home: str) -> bool:
    """Whether the input is just a build folder, with no sources or Doxygen output to read instead."""
    if any(home + name in source for name in ("CMakeLists.txt", "configure")):
        return False
    # A few of a build's files may be given beside sources, to time them.
    if home + LOG_NAME in source and not any(home + name in source for name in _WHOLE_FOLDER):
        return False
    if not any(home + name in source for name in ("CMakeCache.txt", "config.status", DATABASE_NAME)):
        return False
    # Configuring writes build scripts too: for its own checks, and for what it downloads.
    whole = any(home + name in source for name in _WHOLE_FOLDER)
    return all(
        name.startswith(home)
        and not name.endswith(("incl.map", "_8h.xml", "_8h.html"))
        and (whole or "_deps/" in name or not name.endswith(("CMakeLists.txt", "meson.build")))
        for name in source
    )


def find_folders(source: Source) -> list[BuildFolder]:
    """The build folders that hold records, outermost first; failing that, one that holds none."""
    found, homes = _by_name(source)
    if not homes and {format_ for _, format_ in found} == {DEPFILES}:
        found += ((name, DEPFILES) for name in _oddly_named_depfiles(source, [name for name, _ in found]))
    found = found or list(_by_content(source))
    for name, format_ in found:
        if format_.find_home and (own := format_.find_home(source, name, _home_of(name, homes))) is not None:
            homes.add(own)
    folders: dict[str | None, BuildFolder] = {}
    for name, format_ in found:
        home = _home_of(name, homes)
        folder = folders.setdefault(home, BuildFolder(source, home or "", home is not None))
        folder.record_files[format_.name].append(name)
    if not folders or (set(folders) == {None} and len(homes) == 1):
        # Saved text that is given beside a build folder describes that folder.
        loose = folders.get(None, BuildFolder(source, ""))
        if homes and not any(format_.beside_objects for _, format_ in found):
            folders = {None: BuildFolder(source, min(homes, key=len), True, loose.record_files)}
    ordered = sorted(folders.values(), key=lambda each: (not each.marked, each.home.count("/"), each.home))
    for folder in ordered:
        folder.alone = len(ordered) == 1
    return ordered or [BuildFolder(source, "")]


def configured_folders(source: Source) -> list[BuildFolder]:
    """The build folders, built or not and without their records, outermost first."""
    homes = sorted(_by_name(source)[1], key=lambda home: (home.count("/"), home))
    folders = [BuildFolder(source, home, marked=True, alone=len(homes) == 1) for home in homes]
    return folders or [BuildFolder(source, "", alone=True)]


def idle_folders(source: Source, known: list[BuildFolder]) -> list[BuildFolder]:
    """The build folders without records in or around the `known` ones, or in those around them."""
    homes = {
        name.removesuffix(base_name(name))
        for name in source
        if name.endswith(_MARKERS) and not PROBES.search(name)
    }
    taken = {folder.home for folder in known}
    around = tuple(home for home in homes | taken if any(each.startswith(home) for each in taken))
    return [
        BuildFolder(source, home, marked=True)
        for home in sorted(homes - taken, key=lambda home: (home.count("/"), home))
        # FetchContent only downloads in a `-subbuild`.
        if home.startswith(around) and not home.endswith("-subbuild/")
    ]


def _home_of(name: str, homes: set[str]) -> str | None:
    while name:
        name = parent(name).rstrip("/")
        if (home := name + "/" if name else "") in homes:
            return home
    return None
