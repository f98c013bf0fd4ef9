"""Check that a snapshot of the working tree may be recorded as a given commit."""

from dataclasses import replace

from buildimpact.inputs.checkout.file_paths import lexed_on_disk
from buildimpact.inputs.scan.parallel_lexing import load
from buildimpact.model.paths import is_c_family
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice, examples
from buildimpact.sources.git.changes import diff
from buildimpact.sources.git.objects import commit_tree
from buildimpact.sources.git.repository import Repository


def checked_against_checkout(snapshot: Snapshot, repository: Repository, commit: str) -> Snapshot:
    """Warn if the two differ in their includes. A build that only stamps a version into a file is fine."""
    if not repository.resolve(commit):
        return snapshot
    edited = [
        path
        for path in diff(repository, commit).paths
        if path in snapshot.units_by_file and is_c_family(path)
    ]
    if not edited:
        return snapshot
    tree = commit_tree(repository, commit)
    committed = {path: tree[path] for path in edited if path in tree and tree[path].kind == "blob"}
    then = {path: each.spellings for path, each in zip(committed, load(repository, committed), strict=True)}
    now = lexed_on_disk(edited, repository.folder)
    if not (differing := [path for path, each in now.items() if each.spellings != then.get(path, ())]):
        return snapshot
    message = (
        f"The working tree has other includes than {commit[:8]}, in {examples(differing)}. "
        "Check out that commit without edits, build it, and push again."
    )
    return replace(snapshot, warnings=(Notice("checkout_differs", message), *snapshot.warnings))
