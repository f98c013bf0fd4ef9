"""From keys to the paths that a snapshot uses."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterable

from buildimpact.errors import InputError
from buildimpact.inputs.doxygen import names
from buildimpact.inputs.doxygen.documented_files import Findings
from buildimpact.inputs.layout import given_folder
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.paths import (
    base_name,
    below,
    clean,
    common_folder,
    is_absolute,
    is_source,
    is_system,
    parent,
)


def name_files(keys: Iterable[str], findings: Findings) -> tuple[dict[str, str], set[str]]:
    """Each key's path as Doxygen spells it, and the paths that are only the end of one."""
    given = {key: clean(path) for key, path in findings.paths.items()}
    only_names = findings.may_lack_folders and not any("/" in path for path in given.values())
    uses = Counter(given.values())
    paths, partial = {}, set()
    for key in sorted(keys):
        path = given.get(key)
        if key.startswith(names.EXTERNAL):
            paths[key] = f"../{names.decode(key[1:])}"
        elif path and not only_names and uses[path] == 1:
            paths[key] = path
        else:
            paths[key] = _longest_known(key, path, findings, shared=uses[path or ""] > 1)
            if only_names or paths[key] != path:
                partial.add(paths[key])
    labelled = Counter(paths[key] for key in paths if key not in given)
    for key, path in paths.items():
        if key not in given and names.spelled_name(key) is None and labelled[path] + uses[path] > 1:
            paths[key] = f"{key}/{path}"
            partial.add(paths[key])
            findings.note("maps_unnamed_files", f"{key} (one of several {path})")
    return paths, partial & set(paths.values())


def _longest_known(key: str, path: str | None, findings: Findings, *, shared: bool) -> str:
    spelled = names.spelled_name(key)
    if path is None:
        if not spelled and key not in findings.labels:
            findings.note("maps_unnamed_files", key)
        return clean(spelled or findings.labels.get(key) or key).lstrip("/")
    if spelled and spelled.count("/") > path.count("/"):
        # The key has the folders, but with CASE_SENSE_NAMES=NO perhaps a namesake's letter case.
        return clean(f"{posixpath.dirname(spelled)}/{base_name(path)}").lstrip("/")
    if shared and not spelled and "/" not in path:
        # Namesakes whose folders nothing records stay apart under their keys.
        findings.note("maps_unnamed_files", f"{key} (one of several {path})")
        return f"{key}/{path}"
    return path


def find_root(paths: Collection[str], options: ReadOptions) -> str | None:
    """The folder to strip from whole paths. Doxygen strips STRIP_FROM_PATH itself, so absolute paths lie
    outside the project, unless all the sources have one."""
    absolute = [path for path in paths if is_absolute(path)]
    relative = [path for path in paths if not is_system(path)]
    all_absolute = bool(absolute) and not relative
    if options.root is None:
        only_headers_stripped = any(map(is_source, absolute)) and not any(map(is_source, relative))
        return _common_folder(absolute) if all_absolute or only_headers_stripped else None
    for root in (clean(options.root), given_folder(options.root, options)):
        if any(below(root, path) for path in paths):
            return root
    if all_absolute:
        raise InputError(
            f"no file of the Doxygen output lies under the root {options.root}",
            hint=f"Give it as the output spells it, such as {_common_folder(absolute)}, or leave it out.",
        )
    return None


def _common_folder(paths: list[str]) -> str:
    """Installed headers that were part of INPUT, and other drives, must not pull the root up to `/`."""
    own = [path for path in paths if not path.startswith(("/usr/", "/opt/"))]
    own = own if any(map(is_source, own)) else paths
    drives = Counter(path[0].lower() for path in own)
    drive = max(sorted(drives), key=drives.__getitem__)
    return common_folder(sorted({parent(path) for path in own if path[0].lower() == drive}))


def locate(root: str, path: str) -> str:
    """A whole path relative to the root. Beside a relative root, other relative paths lie outside it."""
    return below(root, path) or (path if is_absolute(root) or is_system(path) else f"../{path}")
