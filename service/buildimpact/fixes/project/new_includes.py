"""What the files of a change included before it."""

import os
from pathlib import Path

from buildimpact.errors import InputError
from buildimpact.fixes.text.outline import read_outline
from buildimpact.model.paths import is_c_family
from buildimpact.sources.git.changes import diff, merge_base, untracked
from buildimpact.sources.git.repository import Repository


def spellings_at_base(root: str, ref: str) -> dict[str, set[str]]:
    """For each file that differs from where the branch left `ref`, the includes that it had there."""
    repository = Repository.at(Path(root))
    head = repository and repository.resolve("HEAD")
    if not (repository and head):
        raise InputError(
            f"--base needs a git checkout with a commit, and {root} is not one", hint="Leave it out."
        )
    base = merge_base(repository, ref, head)
    change = diff(repository, base)
    old_names = {new: old for old, new in change.renames.items()}
    spellings = {}
    for path in (*change.paths, *untracked(repository)):
        if is_c_family(path) or not os.path.splitext(path)[1]:
            text = repository.ask("cat-file", "blob", f"{base}:./{old_names.get(path, path)}") or ""
            spellings[path] = {each.spelling for each in read_outline(text.removeprefix("\ufeff")).includes}
    return spellings
