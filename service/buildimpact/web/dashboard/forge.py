"""Links into the project's repository on GitHub, GitLab or Bitbucket."""

import posixpath
import re
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote, urlsplit

from buildimpact.model.history.commit import Commit
from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot


@dataclass(frozen=True)
class _Style:
    commit: str
    file: str
    line: str
    pull_request: str


_GITHUB = _Style("/commit/{commit}", "/blob/{commit}/{path}", "#L{line}", "/pull/")
_GITLAB = _Style("/-/commit/{commit}", "/-/blob/{commit}/{path}", "#L{line}", "/-/merge_requests/")
_BITBUCKET = _Style("/commits/{commit}", "/src/{commit}/{path}", "#lines-{line}", "/pull-requests/")
_BITBUCKET_SERVER = _Style("/commits/{commit}", "/browse/{path}?at={commit}", "#{line}", "/pull-requests/")

# A repository's address and, where that of a folder in it was given, the folder.
_ON_BITBUCKET_SERVER = re.compile(r"(.*/projects/[^/]+/repos/[^/]+)(?:/browse(?:/(.*))?)?")
_WITH_FOLDER = {
    _GITHUB: re.compile(r"(/[^/]+/[^/]+)/tree/[^/]+(?:/(.*))?"),
    _GITLAB: re.compile(r"(.+)/-/tree/[^/]+(?:/(.*))?"),
    _BITBUCKET: re.compile(r"(/[^/]+/[^/]+)/src/[^/]+(?:/(.*))?"),
    _BITBUCKET_SERVER: _ON_BITBUCKET_SERVER,
}
_CLONE_ADDRESS = re.compile(
    r"(?:(?:ssh|git)://(?:[^/@]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]*@)?([^/:]+):(?!//))(.*)"
)


@dataclass(frozen=True)
class Forge:
    origin: str
    repository: str
    host: str
    style: _Style
    # The source root's folder, for the commits that name none.
    prefix: str = ""

    @property
    def home(self) -> str:
        return self.origin + self.repository

    def commit(self, commit: str) -> str:
        return self.home + self.style.commit.format(commit=quote(commit))

    def pull_request(self, number: str) -> str | None:
        return self.home + self.style.pull_request + number if number.isdecimal() else None

    def file(self, snapshot: Snapshot, commit: Commit, path: str, line: int | None = None) -> str | None:
        """None for a file that is not in the repository, or not known to be at `path` there."""
        if is_system(path) or path in snapshot.partial_paths or path in snapshot.generated:
            return None
        path = (commit.source_prefix or self.prefix) + path
        forge, revision, inside = self, commit.id, path
        # Sorted, so that a submodule comes before those in it.
        for folder in sorted(each for each in commit.submodules if path.startswith(f"{each}/")):
            submodule = commit.submodules[folder]
            if (inner := forge._of_submodule(submodule.url)) is None:
                return None
            forge, revision, inside = inner, submodule.commit, path[len(folder) + 1 :]
        anchor = forge.style.line.format(line=line) if line else ""
        return forge.home + forge.style.file.format(commit=quote(revision), path=quote(inside)) + anchor

    def _of_submodule(self, url: str) -> "Forge | None":
        if url.startswith(("./", "../")):
            beside = posixpath.normpath(f"{self.repository}/{url}").removesuffix(".git")
            return replace(self, repository=beside)
        if cloned := _CLONE_ADDRESS.fullmatch(url):
            url = f"https://{cloned[1] or cloned[2]}/{cloned[3].lstrip('/')}"
        return forge_of(url)


def forge_of(repository_url: str | None) -> Forge | None:
    """Only for an http(s) URL. A host that names no forge is taken to spell links as GitHub does."""
    try:
        url = urlsplit((repository_url or "").strip())
    except ValueError:
        return None
    if url.scheme not in ("http", "https") or not url.hostname:
        return None
    # A clone URL may carry a user and a token.
    origin = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    path = url.path.rstrip("/").removesuffix(".git")
    style = _GITLAB if "gitlab" in url.hostname else _BITBUCKET if "bitbucket" in url.hostname else _GITHUB
    style = _BITBUCKET_SERVER if _ON_BITBUCKET_SERVER.fullmatch(path) else style
    repository, folder = found.groups() if (found := _WITH_FOLDER[style].fullmatch(path)) else (path, None)
    return Forge(origin, repository, url.hostname, style, f"{unquote(folder)}/" if folder else "")
