"""Give each file one name, however compilers spelled it."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from buildimpact.inputs.layout import INSTALLED, Layout
from buildimpact.model.paths import below, clean, is_absolute, is_system, is_windows, joined
from buildimpact.sources.git.repository import Repository


def _by_lower_case(paths: Iterable[str]) -> dict[str, set[str]]:
    grouped = defaultdict(set)
    for path in paths:
        grouped[path.lower()].add(path)
    return dict(grouped)


class Speller:
    """Spells recorded paths as a snapshot does. Links are resolved only if `local` and the tree is here."""

    def __init__(self, layout: Layout, directory: str, *, local: bool) -> None:
        self.layout = layout
        self.ignore_case = is_windows(layout.root) or is_windows(directory)
        self.at_hand = local and bool(layout.root) and os.path.isdir(layout.root or "")
        self._directory = directory
        self._local = local
        self._spelled: dict[str, str] = {}
        self._cases: dict[str, str] = {}
        self._real_folder = cache(lambda folder: clean(os.path.realpath(folder)))
        self._real_tops = [
            (self._real_folder(top), top) for top in (layout.root, layout.build_dir) if top and self.at_hand
        ]

    def learn_case(self, names: Collection[str]) -> None:
        """Where the disk ignores letter case, records spell a file as each #include line does.

        Prefer git's spelling, then one that has capitals.
        """
        self.ignore_case |= any("\\" in name or is_windows(name) for name in names)
        if not self.ignore_case and len(set(map(str.lower, names))) == len(set(names)):
            return
        recorded = _by_lower_case(self.layout.relative(joined(self._directory, name)) for name in names)
        tracked = _by_lower_case(self._tracked())
        # Nothing in the paths of a build on macOS shows it, but the checkout has one file for two spellings.
        twins = [len(tracked[path]) for path, each in recorded.items() if len(each) > 1 and path in tracked]
        self.ignore_case |= bool(twins) and max(twins) == 1 and not self._has_twin_files(recorded.values())
        self._cases = {path: min(each) for path, each in (recorded | tracked).items()}

    def _tracked(self) -> list[str]:
        if not self._local:
            return []
        checkout = Repository(Path(self.layout.root or "") if self.at_hand else Path.cwd())
        # Away from the machine that built, the checkout is the one that the command is run in.
        return ((checkout if self.at_hand else checkout.top()).ask("ls-files", "-z") or "").split("\0")

    def _has_twin_files(self, spellings: Iterable[set[str]]) -> bool:
        """Whether some paths that differ only in case are two files on this disk, such as a generated one."""
        for paths in spellings if self.at_hand else ():
            files = [file for path in paths if os.path.exists(file := joined(self.layout.root, path))]
            if not all(os.path.samefile(files[0], file) for file in files[1:]):
                return True
        return False

    def __call__(self, name: str) -> str:
        if (path := self._spelled.get(name)) is None:
            path = self.layout.relative(joined(self._directory, name))
            if self.at_hand and not (INSTALLED.match(name) and is_system(path)):
                path = self._through_links(name) or path
            if self.ignore_case:
                path = self._cases.setdefault(path.lower(), path)
            self._spelled[name] = path
        return path

    def written(self, path: str) -> str:
        """An output of the build. A link that it makes is a file of its own, whether or not it exists yet."""
        return self(path) if self.ignore_case else self.layout.relative(path)

    def _through_links(self, name: str) -> str | None:
        """The real file's path, unless that lies outside the project."""
        name = name.replace("\\", "/")
        folder, _, file = (name if is_absolute(name) else f"{self._directory}/{name}").rpartition("/")
        if "\0" in name:
            return None
        real = f"{self._real_folder(folder)}/{file}"
        if os.path.islink(real):
            real = clean(os.path.realpath(real))
        for real_top, top in self._real_tops:
            if (inside := below(real_top, real)) is not None:
                return self.layout.relative(f"{top}/{inside}")
        return None
