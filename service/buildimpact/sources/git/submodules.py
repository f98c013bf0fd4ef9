"""A commit's files, with those of its submodules among them."""

import os
from dataclasses import replace

from buildimpact.sources.git.objects import SUBMODULE, Tree, commit_tree
from buildimpact.sources.git.repository import Repository


def tree_with_submodules(repository: Repository, commit: str) -> tuple[Repository, Tree]:
    """The tree, and the repository in a form that can read the submodules' blobs too.

    A submodule that is not checked out is left out. If it lacks the commit, its own head stands in.
    """
    tree = commit_tree(repository, commit)
    borrowed = list(repository.borrowed_objects)
    for path in [path for path, entry in tree.items() if entry == SUBMODULE]:
        inner = repository.submodule(path)
        pinned = repository.ask("rev-parse", "--verify", "--quiet", f"{commit}:./{path}")
        if inner and (held := inner.resolve(pinned or "HEAD") or inner.resolve("HEAD")):
            inner, files = tree_with_submodules(inner, held)
            objects = os.path.join(inner.folder, inner.ask("rev-parse", "--git-path", "objects") or "")
            borrowed += (objects, *inner.borrowed_objects)
            tree.update((f"{path}/{name}", entry) for name, entry in files.items())
    return replace(repository, borrowed_objects=tuple(borrowed)), tree
