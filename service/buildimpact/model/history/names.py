"""What may name a project, a variant and a commit. They all appear in URLs."""

import re

from buildimpact.errors import InputError

# Taken for a project's main line until it names one.
USUAL_TRUNKS = ("main", "master")
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._+-]{0,99}"
# SHA-1 or SHA-256.
COMMIT_PATTERN = r"[0-9a-fA-F]{40}(?:[0-9a-fA-F]{24})?"


def checked_name(name: str, what: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(
            f"{name[:120]!r} cannot name a {what}",
            hint="Use up to 100 letters, digits and . _ + -, starting with a letter or digit.",
        )
    return name


def checked_commit(text: str, what: str) -> str:
    """A full commit id, in lower case."""
    if not re.fullmatch(COMMIT_PATTERN, text.strip()):
        raise InputError(
            f"{what}: {text.strip()[:80]!r} is not a full commit id",
            hint="Give all 40 or 64 hexadecimal digits, as `git rev-parse` prints them.",
        )
    return text.strip().lower()
