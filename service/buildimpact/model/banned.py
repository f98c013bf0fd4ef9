"""The files that the `to` of a `forbid` rule stands for."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from buildimpact.model.paths import glob_matcher, is_system, suffixes
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.system_files import bare_name, system_folders


def is_header_name(banned: str) -> bool:
    """Whether it is written as an include writes it, such as `<iostream>` or `<boost/*>`."""
    return banned.strip().startswith("<") and banned.strip().endswith(">")


def is_bare_name(banned: str, snapshot: Snapshot) -> bool:
    """A word such as `iostream` is a header's name, unless the project has a file or folder of that name."""
    own = (path for path in snapshot.units_by_file if not is_system(path))
    return banned.isidentifier() and not any(map(glob_matcher([banned]), own))


def banned_matcher(banned: str, snapshot: Snapshot) -> Callable[[str], bool]:
    """A name covers system and third-party files. A glob covers the project's, unless it is absolute."""
    name, is_third_party = bare_name(banned), glob_matcher(snapshot.third_party)
    folders = system_folders(snapshot)

    def has_name(path: str) -> bool:
        if is_system(path):
            # A file has a name from each folder that is searched, as <QtCore/QString> and <QString>.
            names = (each for each in suffixes(path) if path[: -len(each) - 1] in folders)
            return any(fnmatchcase(each, name) for each in (*names, bare_name(snapshot.name_of(path))))
        return is_third_party(path) and any(fnmatchcase(each, name) for each in suffixes(path))

    if is_header_name(banned):
        return has_name
    matches = glob_matcher([banned])
    if banned.startswith("/"):
        return lambda path: matches(path.lstrip("/"))
    if snapshot.system_ranked:
        return matches
    if is_bare_name(banned, snapshot):
        return has_name
    return lambda path: matches(path) and not is_system(path)
