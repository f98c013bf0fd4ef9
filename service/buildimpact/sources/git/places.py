"""Where a source root and its submodules lie, so that a page can link to their files."""

import re

from buildimpact.model.history.commit import Submodule
from buildimpact.sources.git.repository import Repository


def source_prefix(repository: Repository) -> str:
    """The source root's folder in the repository, with a slash at its end. Empty for the top."""
    return repository.ask("rev-parse", "--show-prefix") or ""


def submodules_at(repository: Repository, commit: str) -> dict[str, Submodule]:
    """By their folders from the repository's top, with the nested ones that are checked out."""
    listing = repository.ask("config", "--null", "--list", "--blob", f"{commit}:.gitmodules") or ""
    settings = {key: value for entry in listing.split("\0") for key, _, value in [entry.partition("\n")]}
    found = {}
    for key, path in settings.items():
        if key.endswith(".path") and (pinned := repository.ask("rev-parse", "--verify", f"{commit}:{path}")):
            url = settings.get(f"{key.removesuffix('.path')}.url", "")
            found[path] = Submodule(re.sub(r"://[^/]*@", "://", url), pinned)
            if inner := repository.top().submodule(path):
                found |= {f"{path}/{name}": each for name, each in submodules_at(inner, pinned).items()}
    return found
