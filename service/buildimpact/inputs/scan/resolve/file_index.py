"""Find a tree's files by path or by the end of one, through links and in spite of letter case."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from buildimpact.model.paths import base_name
from buildimpact.sources.git.objects import Entry, Tree
from buildimpact.sources.trees import BUILD_MARKERS, BUILD_SCRIPTS

# An in-source build keeps its compiler checks here.
_TOOL_FOLDER = re.compile(r"(?:^|/)(?:CMakeFiles|meson-private)/")
_MAX_LINK_HOPS = 40
_FOLDER_SIGNS = frozenset(name.lower() for name in BUILD_MARKERS | BUILD_SCRIPTS)


def folder_of(path: str) -> str:
    return path[: max(path.rfind("/"), 0)]


def folded_name(path: str) -> str:
    return base_name(path).lower()


def beneath(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def name_tail(name: str) -> str:
    """What every path that `name` can mean ends with."""
    if "./" in name or "//" in name:
        name = posixpath.normpath(name)
        while name.startswith("../"):
            name = name[3:]
    return name


class Lookup:
    """Links lead to their targets, so each file has one path. Nothing here touches the disk."""

    def __init__(self, tree: Mapping[str, Entry] | None = None, relative: Callable[[str], str] = str) -> None:
        """`relative` spells a link's absolute target as the tree does, if it lies there."""
        self._relative = relative
        self.files: Tree = {}
        self.submodules: set[str] = set()
        self.links: dict[str, str] = {}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._links_by_name: dict[str, list[str]] = defaultdict(list)
        self._build_folders: set[str] = set()
        self.update(tree or {})

    def update(self, changes: Mapping[str, Entry | None]) -> set[str] | None:
        """Apply `changes`, and return the folded names that may now mean another file; None for all."""
        names, relinked = set(), False
        for path, entry in changes.items():
            kind = entry.kind if entry else None
            if kind == "link" or path in self.links:
                self._relink(path, entry.content if entry and kind == "link" else None)
                relinked = True
            if kind == "submodule":
                self.submodules.add(path)
            elif self.submodules:
                self.submodules.discard(path)
            if entry and kind in ("blob", "file"):
                if path not in self.files:
                    self._by_name[name := folded_name(path)].append(path)
                    names.add(name)
                self.files[path] = entry
            elif self.files.pop(path, None):
                self._by_name[name := folded_name(path)].remove(path)
                names.add(name)
        before = self._build_folders
        if not names.isdisjoint(_FOLDER_SIGNS):
            self._build_folders = self._holding(BUILD_MARKERS) - self._holding(BUILD_SCRIPTS) - {""}
        if relinked or before != self._build_folders:
            return None
        return names.union(map(str.lower, self._links_by_name)) if names else names

    def is_built(self, path: str) -> bool:
        """Whether a build wrote this file. Only an exact path leads to such a one."""
        if ("CMakeFiles/" in path or "meson-private/" in path) and _TOOL_FOLDER.search(path):
            return True
        while self._build_folders and (path := folder_of(path)):
            if path in self._build_folders:
                return True
        return False

    def find(self, path: str) -> str | None:
        """The file that `path` opens."""
        if path in self.files:
            return path
        real = self._real(path)
        return real if real in self.files else None

    def find_folded(self, path: str) -> str | None:
        """The one file that `path` opens where letter case is ignored."""
        if folded_name(path) not in self._by_name:
            return None
        wanted = self._real(path).lower()
        matches = [each for each in self._by_name.get(base_name(wanted), ()) if each.lower() == wanted]
        return matches[0] if len(matches) == 1 else None

    def ending_in(self, tail: str, *, fold: bool = False) -> dict[str, str]:
        """Each spelled path that ends in `tail`, with the file that it opens."""
        ending = "/" + (tail.lower() if fold else tail)
        found = {
            path: path
            for path in self._by_name.get(folded_name(tail), ())
            if ("/" + (path.lower() if fold else path)).endswith(ending)
        }
        parts = tail.split("/") if self.links else []
        for depth, part in enumerate(parts, 1):
            for link in self._links_by_name.get(part, ()):
                spelled = "/".join((link, *parts[depth:]))
                if f"/{spelled}".endswith(f"/{tail}") and (real := self.find(spelled)):
                    found[spelled] = real
        return found

    def _real(self, path: str) -> str:
        if not self.links or self._links_by_name.keys().isdisjoint(path.split("/")):
            return posixpath.normpath(path) if "./" in path or "//" in path else path
        pending, real, hops = path.split("/")[::-1], "", 0
        while pending:
            part = pending.pop()
            if part == "..":
                if not real:
                    return ""
                real = folder_of(real)
            elif part not in ("", "."):
                target = self.links.get(inner := beneath(real, part))
                if target is None:
                    real = inner
                    continue
                if target.startswith("/"):
                    real, target = "", self._relative(posixpath.normpath(target))
                if target.startswith("/") or (hops := hops + 1) > _MAX_LINK_HOPS:
                    return ""
                pending.extend(target.split("/")[::-1])
        return real

    def _relink(self, path: str, target: str | None) -> None:
        if self.links.pop(path, None) is not None:
            self._links_by_name[base_name(path)].remove(path)
        if target is not None:
            self.links[path] = target
            self._links_by_name[base_name(path)].append(path)

    def _holding(self, names: Iterable[str]) -> set[str]:
        return {folder_of(path) for name in names for path in self._by_name.get(name.lower(), ())}
