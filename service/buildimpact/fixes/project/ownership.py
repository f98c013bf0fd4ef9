"""Which files are the project's, and which of them a patch may change. Paths are absolute and real."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from buildimpact.fixes.project.installed import installed_paths
from buildimpact.model.paths import below, glob_matcher, is_c_family, is_source
from buildimpact.repo_config import PathRules
from buildimpact.sources.git.repository import Repository

_THIRD_PARTY = re.compile(
    r"(?i)(?:^|/)(?:(?:third|3rd)[-_]?party|vendor(?:ed)?|externals?|extern|_?deps|subprojects)/"
)
_GENERATED = re.compile(
    r"(?i)@generated|\bdo not (?:edit|modify)\b|\bauto(?:matically|-)? ?generated\b"
    r"|\b(?:file|code) (?:is |was |has been )?generated\b|(?m:^\W*generated (?:by|from)\b)"
)
_PREAMBLE_CHARACTERS = 2000


class Ownership:
    def __init__(
        self, root: str, build_folders: Sequence[str], rules: PathRules, only: Sequence[str], *, public: bool
    ) -> None:
        self.root = root
        self.build_folders = build_folders
        self._is_foreign = glob_matcher([*rules.third_party, *rules.exclude])
        self._is_excluded = glob_matcher(rules.exclude)
        self._is_chosen = glob_matcher(only or ["**"])
        self._public = public
        stated = [installed_paths(each) for each in build_folders]
        self.knows_installed = None not in stated
        self._installed = {path for paths in stated for path in paths or ()}
        self._outputs = [each for each in build_folders if below(each, root + "/") is None]
        # The files that people wrote: all that git tracks or would offer to add.
        self.written = frozenset(path for path in self._listed() if not self.is_output(path))

    def _listed(self) -> Iterator[str]:
        repository = Repository.at(Path(self.root))
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        if repository and repository.top() == repository:
            paths = [f"{self.root}/{name}" for name in os.fsdecode(repository.run(*listing)).split("\0")]
        else:
            paths = [f"{folder}/{name}" for folder, _, names in os.walk(self.root) for name in names]
        return (path for path in paths if os.path.isfile(path) and not os.path.islink(path))

    def is_output(self, path: str) -> bool:
        return any(below(folder, path) for folder in self._outputs)

    def holds(self, path: str) -> bool:
        """Whether a file is the project's, and not the system's."""
        return below(self.root, path) is not None or self.is_output(path)

    def name(self, path: str) -> str:
        """The path as reports spell it."""
        built = (f"<build>/{inside}" for folder in self._outputs if (inside := below(folder, path)))
        return below(self.root, path) or next(built, path)

    def own_code(self) -> list[str]:
        """The team's sources and headers, whether or not a build reads them."""
        return sorted(path for path in self.written if is_c_family(path) and not self.is_third_party(path))

    def is_candidate(self, path: str) -> bool:
        """Whether the user is interested in the file's includes."""
        return path in self.written and self._is_chosen(self.name(path)) and not self.is_third_party(path)

    def is_excluded(self, path: str) -> bool:
        return self.holds(path) and self._is_excluded(self.name(path))

    def is_third_party(self, path: str) -> bool:
        return self._is_foreign(self.name(path)) or bool(_THIRD_PARTY.search(self.name(path)))

    def is_generated(self, path: str, text: str) -> bool:
        return path not in self.written or bool(_GENERATED.search(text, 0, _PREAMBLE_CHARACTERS))

    def is_installed(self, path: str) -> bool:
        if is_source(path):
            return False
        if not self.knows_installed and "/include/" in f"/{self.name(path)}":
            return True
        return path in self._installed or any(str(each) in self._installed for each in Path(path).parents)

    def installed_outputs(self) -> set[str]:
        """The names of the files that are installed from a build folder."""
        built = [Path(path) for path in self._installed if self.is_output(path)]
        return {each.name for path in built for each in (path, *path.glob("**/*"))}

    def why_fixed(self, path: str, text: str) -> str | None:
        """Why a patch may not change the file, as a phrase that follows its name."""
        if self.is_third_party(path):
            return "is third-party code"
        if self.is_generated(path, text):
            return "is generated, or is not in this repository"
        if not self._is_chosen(self.name(path)):
            return "does not match --only"
        if not self._public and self.is_installed(path):
            return "is installed, and only --public edits installed headers"
        return None
