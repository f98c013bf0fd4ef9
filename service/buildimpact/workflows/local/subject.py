"""A local input as the subject of a question: git says what changed, and the checkout supplies the base."""

from collections.abc import Sequence
from pathlib import Path

from buildimpact.analysis.affected.change import ChangeToBuild
from buildimpact.analysis.cost.unit_seconds import Prices, price_units
from buildimpact.analysis.rebuild.hotspots import current_names
from buildimpact.errors import InputError
from buildimpact.inputs.checkout.base_snapshot import rewind
from buildimpact.inputs.checkout.changed_conditions import changed_conditions
from buildimpact.inputs.checkout.symlinks import behind_links
from buildimpact.inputs.checkout.system.installed import with_installed_header
from buildimpact.inputs.checkout.system.unpriced import unpriced_includes
from buildimpact.inputs.path_rules import apply_rules
from buildimpact.inputs.pipeline import LocalInput
from buildimpact.inputs.source_tree import from_root
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Base, Notice
from buildimpact.sources.git import changes
from buildimpact.sources.git.changes import Change
from buildimpact.sources.git.log import commit_changes, first_parents, renames_in
from buildimpact.sources.git.repository import Repository
from buildimpact.workflows.assessment import Assessment, Baseline
from buildimpact.workflows.local.change import local_change
from buildimpact.workflows.local.commit_range import CommitRange
from buildimpact.workflows.subject import Subject

_LINK_CHANGED = Notice(
    "link_changed",
    "The change points a symbolic link at files that units read, and the records do not say what they read "
    "before. Push the builds of both commits, or give the checkout alone so that both are scanned.",
)


class LocalSubject(Subject):
    def __init__(self, local: LocalInput) -> None:
        self.input = local
        self._prices = price_units(local.snapshot)

    @property
    def snapshot(self) -> Snapshot:
        return self.input.snapshot

    @property
    def prices(self) -> Prices | None:
        return self._prices

    def file_named(self, typed: str) -> str:
        return super().file_named(from_root(typed.strip(), self.input.tree))

    def with_header(self, snapshot: Snapshot, includer: str, typed: str) -> tuple[Snapshot, str]:
        tree, readers = self.input.tree, snapshot.units_by_file.get(includer)
        if tree and readers and typed.startswith("<") and typed.endswith(">"):
            unit = snapshot.units[readers.min()]
            if found := with_installed_header(snapshot, typed, unit, self.input.flags.get(unit.key), tree):
                return found
        extended, path = super().with_header(snapshot, includer, typed)
        # The checkout tells a header that no unit reads from a slip of the keyboard.
        is_slip = extended is not snapshot and tree is not None and not (tree / path).is_file()
        return (snapshot, self.file_named(typed)) if is_slip else (extended, path)

    def assess(self, base: str | None = None, changed: Sequence[str] | None = None) -> Assessment:
        if changed is None:
            return self.assess_range(self.find_range(base))
        paths = [from_root(path, self.input.tree) for path in changed]
        return self.assess_range(CommitRange() if base is None else self.find_range(base), paths)

    def change_to_build(self, base: str | None, changed: Sequence[str] | None) -> ChangeToBuild:
        return local_change(self.input, self.find_range, base, changed)

    def assess_range(self, ends: CommitRange, changed: Sequence[str] | None = None) -> Assessment:
        """`changed` stands in for git's list."""
        baseline, warnings, budget = None, list(ends.warnings), self.input.settings.config.budget
        if self.input.repository and ends.base and ends.change is not None:
            base = self._base_snapshot(self.input.repository, ends.base, ends.change)
            baseline = Baseline(base, Base(ends.base, ends.base, 0), estimated=self.snapshot.basis != "scan")
            if baseline.estimated and ends.change.paths:
                warnings += changed_conditions(
                    self.snapshot, self.input.repository, ends.base, ends.change.paths, self.input.build_dir
                )
            warnings += unpriced_includes(budget, self.snapshot, self.input.repository, ends.base)
        if changed is None and ends.change:
            changed = ends.change.paths
        if changed and (linked := behind_links(changed, self.input.tree, self.snapshot)):
            changed = [*changed, *linked]
            warnings += [_LINK_CHANGED] if baseline and baseline.estimated else []
        return Assessment(
            head=self.snapshot,
            prices=self.prices,
            baseline=baseline,
            changed=changed,
            known_renames=ends.change.renames if ends.change else {},
            budget=budget,
            override=ends.override,
            commit=ends.commit,
            warnings=warnings,
        )

    def find_range(self, base_ref: str | None) -> CommitRange:
        """The branch since it left `base_ref`; else the uncommitted work; else the last commit."""
        repository, snapshot = self.input.repository, self.snapshot
        head = repository.resolve("HEAD") if repository else None
        if repository is None or head is None:
            if base_ref is None:
                return CommitRange()
            if repository:
                raise InputError(
                    f"{repository.folder} has no commit yet, so nothing to compare with {base_ref}",
                    hint="Commit first, or name the changed files with --changed.",
                )
            raise Repository.refusal(self.input.tree or Path()) or InputError(
                f"--base {base_ref} needs this project's git checkout",
                hint="Run the command in the checkout, or name the changed files with --changed.",
            )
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
                return CommitRange(commit, warnings=[Notice("shallow_clone", message)])
        if base != head:
            change = changes.diff(repository, base, commit)
        change.paths.extend(new)
        return CommitRange(commit, base, change, changes.override_reason(repository, base, head))

    def _base_snapshot(self, repository: Repository, base: str, change: Change) -> Snapshot:
        options = self.input.settings.options
        if not change.paths:
            return self.snapshot
        if self.input.scanner:
            return self.input.scanner.commit(base)
        # Units gain and lose files through an excluded header too, so exclude only after going back.
        earlier = rewind(
            self.input.with_excluded or self.snapshot, repository, base, change, options, self.input.flags
        )
        return apply_rules(earlier, options.rules)

    def recent_edits(self, window: int) -> list[frozenset[str]] | None:
        repository = self.input.repository
        head = repository.resolve("HEAD") if repository and window else None
        if repository is None or head is None:
            return None
        # The oldest commit of a clone seems to add every file, so it is left out.
        log = [each for each in first_parents(repository, head, window) if each.parent and not each.boundary]
        commits = commit_changes(repository, log[::-1])
        return [
            frozenset(moved.get(change.path, change.path) for change in changes)
            for changes, moved in zip(commits, current_names(map(renames_in, commits)), strict=True)
        ] or None
