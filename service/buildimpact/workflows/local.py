"""Assess a change with no server: git says what changed, and the checkout supplies the base."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from buildimpact.analysis.cost.unit_seconds import price_units
from buildimpact.analysis.rebuild.hotspots import current_names
from buildimpact.errors import InputError
from buildimpact.inputs.checkout.base_snapshot import rewind
from buildimpact.inputs.path_rules import apply_rules
from buildimpact.inputs.pipeline import Opened, from_root
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Base, Notice
from buildimpact.sources.git import changes
from buildimpact.sources.git.changes import Change
from buildimpact.sources.git.log import commit_changes, first_parents, renames_in
from buildimpact.sources.git.repository import Repository
from buildimpact.workflows.assessment import Assessment, Baseline


@dataclass(frozen=True)
class Span:
    """The change to assess, from `base` to `commit`."""

    # None: uncommitted work, or no checkout.
    commit: str | None = None
    base: str | None = None
    change: Change | None = None
    override: str | None = None
    warnings: list[Notice] = field(default_factory=list)


def assess_local(opened: Opened, changed: Sequence[str] | None, base_ref: str | None) -> Assessment:
    """`changed` overrides git's list. Alone, it is a change not yet made, so it has no base."""
    span = Span() if changed is not None and base_ref is None else _find_span(opened, base_ref)
    if changed is not None:
        changed = [from_root(path, opened.tree) for path in changed]
    return assess_span(opened, span, changed)


def assess_span(opened: Opened, span: Span, changed: Sequence[str] | None = None) -> Assessment:
    baseline = None
    if opened.repository and span.base and span.change is not None:
        base = _base_snapshot(opened, opened.repository, span.base, span.change)
        baseline = Baseline(base, Base(span.base, span.base, 0), estimated=opened.snapshot.basis != "scan")
    return Assessment(
        head=opened.snapshot,
        prices=price_units(opened.snapshot),
        baseline=baseline,
        changed=changed if changed is not None else span.change.paths if span.change else None,
        known_renames=span.change.renames if span.change else {},
        budget=opened.configured.config.budget,
        override=span.override,
        commit=span.commit,
        warnings=span.warnings,
    )


def _find_span(opened: Opened, base_ref: str | None) -> Span:
    """The branch since it left `base_ref`; else the uncommitted work; else the last commit."""
    repository = opened.repository
    head = repository.resolve("HEAD") if repository else None
    if repository is None or head is None:
        if base_ref is None:
            return Span()
        if repository:
            raise InputError(
                f"{repository.folder} has no commit yet, so nothing to compare with {base_ref}",
                hint="Commit first, or name the changed files with --changed.",
            )
        raise InputError(
            f"--base {base_ref} needs this project's git checkout",
            hint="Run the command in the checkout, or name the changed files with --changed.",
        )
    snapshot = opened.snapshot
    new = [path for path in changes.untracked(repository) if path in snapshot.units_by_file]
    new = [path for path in new if path not in snapshot.generated]
    change = changes.diff(repository, head)
    commit = None if change.paths or new else head
    base: str | None = head
    if base_ref is not None:
        base = changes.merge_base(repository, base_ref, head)
    elif commit:
        base = next(iter(changes.parents(repository, head)), None)
        if base and not repository.resolve(base):
            message = f"This clone lacks the parent, so the changed files are unknown. {changes.DEEPEN}"
            return Span(commit, warnings=[Notice("shallow_clone", message)])
    if base != head:
        change = changes.diff(repository, base, commit)
    change.paths.extend(new)
    return Span(commit, base, change, changes.override_reason(repository, base, head))


def _base_snapshot(opened: Opened, repository: Repository, base: str, change: Change) -> Snapshot:
    options = opened.configured.options
    if not change.paths:
        return opened.snapshot
    if opened.scanner:
        return opened.scanner.commit(base)
    # What an excluded header includes comes and goes with it, so the exclusions come last.
    earlier = rewind(opened.with_excluded or opened.snapshot, repository, base, change, options)
    return apply_rules(earlier, options.rules)


def recent_edits(opened: Opened, count: int) -> list[frozenset[str]] | None:
    """The files that each of the last `count` commits changed, under today's names. None without history."""
    head = opened.repository.resolve("HEAD") if opened.repository and count else None
    if opened.repository is None or head is None:
        return None
    # The oldest commit of a clone seems to add every file.
    log = [
        each for each in first_parents(opened.repository, head, count) if each.parent and not each.boundary
    ]
    commits = commit_changes(opened.repository, log[::-1])
    return [
        frozenset(moved.get(change.path, change.path) for change in changes)
        for changes, moved in zip(commits, current_names(map(renames_in, commits)), strict=True)
    ] or None
