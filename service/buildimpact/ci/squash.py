"""The pull request that a forge squashed into a commit, by the words that each forge puts in the message."""

import re

from buildimpact.sources.git.repository import Repository

_MENTIONS = (
    # GitHub ends the subject with it.
    re.compile(r"\A.*\(#([0-9]+)\)$", re.MULTILINE),
    # Azure Repos.
    re.compile(r"\AMerged PR ([0-9]+):"),
    # GitLab, in the merge commit that follows the squashed one.
    re.compile(r"^See merge request \S*!([0-9]+)$", re.MULTILINE),
)


def squashed_pull_request(repository: Repository, commit: str) -> str | None:
    message = repository.ask("log", "-1", "--no-show-signature", "--format=%B", commit, "--") or ""
    return next((found[1] for each in _MENTIONS if (found := each.search(message))), None)
