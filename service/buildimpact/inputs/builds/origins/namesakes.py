"""Find the original of a file that a script copied into the build folder, by its name and its content."""

import re
from collections import defaultdict
from pathlib import Path

from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.origins.configured_files import closest, filled_name
from buildimpact.inputs.layout import Layout
from buildimpact.lazy import cached_property
from buildimpact.model.paths import base_name, contains, is_absolute, joined
from buildimpact.sources.git.repository import Repository, fields_of
from buildimpact.sources.trees import folder_tree

_LINE_DIRECTIVE = re.compile(r'^# ?line \d+ "([^"<\n]+)"', re.MULTILINE)


class Namesakes:
    """Paths are absolute. Only a checkout on this machine can be searched."""

    def __init__(self, build: Build, layout: Layout) -> None:
        self._build, self._layout = build, layout

    @cached_property
    def tracked(self) -> set[str] | None:
        """The files that git knows; None without a checkout."""
        root = self._layout.root
        repository = Repository.at(Path(root)) if root and self._build.options.local else None
        listed = repository.ask("ls-files", "-z", "--recurse-submodules") if repository else None
        return {joined(root, path) for path in fields_of(listed.encode())} if listed else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        root, paths = self._layout.root, self.tracked or set()
        if not paths and root and self._build.options.local and not self._layout.guessed:
            paths = {joined(root, path) for path in folder_tree(Path(root), strict=False)}
            # Other build folders hold copies too.
            builds = tuple(
                path.removesuffix("CMakeCache.txt") for path in paths if path.endswith("/CMakeCache.txt")
            )
            paths = {path for path in paths if not path.startswith(builds)}
        by_name = defaultdict(list)
        for path in sorted(paths):
            if not contains(self._layout.private_build_dir or "", path):
                by_name[filled_name(path)].append(path)
        return by_name

    def originals(self, path: str) -> list[str]:
        """Files of that name with the same content, or with much of it: one may have been edited since."""
        candidates = self._by_name.get(base_name(path))
        text = self._build.text_at(path) if candidates else None
        if not candidates or text is None:
            return []
        likeness = {each: _likeness(text, self._build.text_at(each) or "") for each in candidates}
        best = max(likeness.values())
        return closest(path, [each for each in candidates if likeness[each] == best]) if best >= 0.5 else []

    def named_within(self, path: str) -> list[str]:
        """The project's files that `#line` directives name, as those of Bison, Ragel and Arduino do."""
        named = dict.fromkeys(_LINE_DIRECTIVE.findall(self._build.text_at(path) or ""))
        paths = (joined(self._build.directory, name) for name in named)
        return [
            each
            for each in paths
            if is_absolute(each)
            and contains(self._layout.root or "", each)
            and not contains(self._layout.private_build_dir or "", each)
            and each != path
        ]


def _likeness(copy: str, original: str) -> float:
    """2 for the same text; else the share of the copy's words that the original has."""
    if copy == original:
        return 2
    words = set(re.findall(r"\w+", copy))
    return len(words.intersection(re.findall(r"\w+", original))) / len(words) if words else 0
