"""A change in a checkout, with all that the checkout can add to make a list of what it affects safe."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from buildimpact.analysis.affected.change import ChangeToBuild
from buildimpact.analysis.affected.changed_files import configuring_files
from buildimpact.errors import InputError
from buildimpact.inputs.checkout.blind_spots import with_probes, with_unfollowed
from buildimpact.inputs.checkout.file_paths import located
from buildimpact.inputs.pipeline import LocalInput
from buildimpact.inputs.source_tree import from_root
from buildimpact.model.paths import is_system
from buildimpact.model.rewriting import with_every_branch
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice, examples
from buildimpact.sources.git import changes
from buildimpact.sources.git.objects import Tree, commit_tree
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.source import modified_ns
from buildimpact.sources.trees import outside_builds
from buildimpact.workflows.local.commit_range import CommitRange

_NO_CHECKOUT = Notice(
    "change_unknown",
    "Nothing says which files changed. Run the command in the git checkout, or name them with --changed.",
)


def local_change(
    local: LocalInput,
    find_range: Callable[[str | None], CommitRange],
    base: str | None,
    changed: Sequence[str] | None,
) -> ChangeToBuild:
    """`changed` stands in for git's list."""
    repository, obstacles = local.repository, []
    if changed is not None:
        ends, paths = CommitRange(), [from_root(path, local.tree) for path in changed]
    else:
        ends = _range_or_cause(find_range, base)
        paths = list(ends.change.paths) if ends.change else []
        if ends.change is None:
            obstacles += ends.warnings or [_NO_CHECKOUT]
        elif repository:
            paths += outside_builds(repository.folder, changes.untracked(repository))
            obstacles += _changes_outside(repository, ends)
    paths = list(dict.fromkeys(paths))
    earlier = ends.base or (repository.resolve("HEAD") if repository and changed is not None else None)
    before = commit_tree(repository, earlier) if repository and earlier and paths else None
    if links := [path for path in paths if _is_link(path, local.tree, before)]:
        message = f"Links changed, and records name only the files that links lead to: {examples(links)}."
        obstacles.append(Notice("link_changed", message))
    snapshot = with_every_branch(local.snapshot)
    come_or_gone = [path for path in paths if _may_have_come_or_gone(path, local, snapshot, before)]
    if local.tree:
        snapshot = _with_blind_spots(snapshot, local.tree, local.build_dir, names_matter=bool(come_or_gone))
    return ChangeToBuild(
        snapshot=snapshot,
        rules=local.settings.config.affected,
        paths=paths,
        come_or_gone=come_or_gone,
        obstacles=obstacles,
        warnings=[] if changed is None else _not_found(paths, local, before),
        gaps=list(_reconfigured(local, paths)),
        commit=ends.commit,
        base=ends.base,
    )


def _range_or_cause(find_range: Callable[[str | None], CommitRange], base: str | None) -> CommitRange:
    """A pipeline must go on without its base, as on a branch's first push, where the variable is empty."""
    if base is not None and not base.strip():
        return CommitRange(warnings=[Notice("base_unknown", "The base is empty. Name a branch or a commit.")])
    try:
        return find_range(base)
    except InputError as error:
        cause = f"The changed files are unknown: {error.message}. {error.hint or ''}"
        return CommitRange(warnings=[Notice("base_unknown", cause.strip())])


def _changes_outside(repository: Repository, ends: CommitRange) -> Iterator[Notice]:
    """One folder of a checkout may include, or be configured by, files above it."""
    if prefix := repository.ask("rev-parse", "--show-prefix"):
        changed = changes.diff(repository.top(), ends.base).paths
        if outside := [path for path in changed if not path.startswith(prefix)]:
            message = f"Files changed outside {prefix}: {examples(outside)}. Give the top of the checkout."
            yield Notice("change_outside", message)


def _not_found(named: Sequence[str], local: LocalInput, before: Tree | None) -> list[Notice]:
    """A header that no unit reads affects nothing, and so does a mistyped one."""
    unknown = [
        path for path in named if path not in local.snapshot.units_by_file and path not in (before or ())
    ]
    lost = [path for path in unknown if local.tree and not os.path.lexists(local.tree / path)]
    message = (
        f"The checkout has no such files: {examples(lost)}. Unless the change adds or deletes them, check "
        "their spelling. Paths start at the source root."
    )
    return [Notice("changed_not_found", message)] if lost else []


def _is_link(path: str, tree: Path | None, before: Tree | None) -> bool:
    was_link = before is not None and path in before and before[path].kind == "link"
    return was_link or (tree is not None and os.path.islink(tree / path))


def _may_have_come_or_gone(path: str, local: LocalInput, snapshot: Snapshot, before: Tree | None) -> bool:
    if before is not None and path not in before:
        return True
    try:
        status = os.stat(local.tree / path) if local.tree else None
    except (OSError, ValueError):
        return True
    if path in snapshot.units_by_file:
        return False
    if status and snapshot.basis == "scan":
        # Without search paths, a scan may have taken this file's namesake for it.
        return not any(snapshot.command_hashes.values())
    # A header that was there before every compilation, and that none read, hides nothing.
    oldest = min(local.times.compiled.values(), default=0)
    return status is None or max(status.st_mtime_ns, status.st_ctime_ns) >= oldest


def _reconfigured(local: LocalInput, changed: Collection[str]) -> Iterator[Notice]:
    """Records do not say which flags they were made with, and other flags can bring other headers."""
    snapshot, tree, compiled = local.snapshot, local.tree, local.times.latest
    if tree and compiled and not any(each.code == "plan_outdated" for each in snapshot.warnings):
        scripts = configuring_files(snapshot).difference(changed)
        if newer := sorted(
            path for path in scripts if modified_ns(located(path, tree, local.build_dir)) > compiled
        ):
            yield Notice(
                "records_predate_flags",
                f"Nothing was compiled since these files changed, so units may now have other flags: "
                f"{examples(newer)}. Pass --preprocess for an exact answer.",
            )


def _with_blind_spots(
    snapshot: Snapshot, tree: Path, build_dir: str | None, *, names_matter: bool
) -> Snapshot:
    if names_matter:
        snapshot = with_probes(snapshot, tree, build_dir)
    if snapshot.basis == "scan" or (names_matter and not any(map(is_system, snapshot.units_by_file))):
        snapshot = with_unfollowed(snapshot, tree, build_dir)
    return snapshot
