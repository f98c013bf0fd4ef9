"""Links into the project's repository on GitHub, GitLab or Bitbucket."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot


@dataclass(frozen=True)
class _Style:
    commit: str
    file: str
    line: str


_GITHUB = _Style("/commit/{commit}", "/blob/{commit}/{path}", "#L{line}")
_GITLAB = _Style("/-/commit/{commit}", "/-/blob/{commit}/{path}", "#L{line}")
_BITBUCKET = _Style("/commits/{commit}", "/src/{commit}/{path}", "#lines-{line}")
_BITBUCKET_SERVER = _Style("/commits/{commit}", "/browse/{path}?at={commit}", "#{line}")


@dataclass(frozen=True)
class Forge:
    home: str
    host: str
    style: _Style

    def commit(self, commit: str) -> str:
        return self.home + self.style.commit.format(commit=quote(commit))

    def file(self, snapshot: Snapshot, commit: str, path: str, line: int | None = None) -> str | None:
        """None for a file that is not in the repository, or not known to be at `path` there."""
        if is_system(path) or path in snapshot.partial_paths or path in snapshot.generated:
            return None
        anchor = self.style.line.format(line=line) if line else ""
        return self.home + self.style.file.format(commit=quote(commit), path=quote(path)) + anchor


def forge_of(repository_url: str | None) -> Forge | None:
    """Only for an http(s) URL. A host that names no forge is taken to spell links as GitHub does."""
    try:
        url = urlsplit((repository_url or "").strip())
    except ValueError:
        return None
    if url.scheme not in ("http", "https") or not url.hostname:
        return None
    # A clone URL may carry a user and a token.
    host = url.netloc.rpartition("@")[2]
    path = url.path.rstrip("/").removesuffix(".git")
    if served := re.fullmatch(r"(.*/projects/[^/]+/repos/[^/]+)(?:/browse)?", path):
        path, style = served[1], _BITBUCKET_SERVER
    else:
        style = (
            _GITLAB if "gitlab" in url.hostname else _BITBUCKET if "bitbucket" in url.hostname else _GITHUB
        )
    return Forge(f"{url.scheme}://{host}{path}", url.hostname, style)
