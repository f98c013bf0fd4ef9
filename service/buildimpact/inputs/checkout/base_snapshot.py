"""Estimate what a build of the base would have recorded, from the head's records and the base's files."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from pyroaring import FrozenBitMap

from buildimpact.inputs.checkout.system.installed import with_installed_header
from buildimpact.inputs.options import ReadOptions
from buildimpact.inputs.scan.conditions.directives import COMPUTED, Inclusion, with_conditions
from buildimpact.inputs.scan.gated import followed, gated_readers
from buildimpact.inputs.scan.lexing import Lexed
from buildimpact.inputs.scan.parallel_lexing import load
from buildimpact.inputs.scan.resolve.file_index import Lookup, folded_name, name_tail
from buildimpact.inputs.scan.resolve.nearest_file import Guesser
from buildimpact.inputs.scan.setup import set_up_scan
from buildimpact.model.closure import NO_UNITS
from buildimpact.model.paths import glob_matcher, is_system
from buildimpact.model.records import IncludeLine, Unit
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.rewriting import with_paths, with_units
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.system_files import system_files_named
from buildimpact.sources.git.changes import Change
from buildimpact.sources.git.objects import Entry
from buildimpact.sources.git.repository import Repository
from buildimpact.sources.git.submodules import tree_with_submodules
from buildimpact.toolchain.command_line import Flags


def rewind(
    snapshot: Snapshot,
    repository: Repository,
    base_commit: str,
    change: Change,
    options: ReadOptions,
    flags: Mapping[str, Flags | None] | None = None,
) -> Snapshot:
    """`snapshot` is enriched, and describes the working tree. `change` leads there from `base_commit`.

    A change to a condition or a definition is not undone. `changed_conditions` warns of one.
    """
    repository, tree = tree_with_submodules(repository, base_commit)
    base = Lookup(tree)
    touched = snapshot.units_by_file.keys() & change.paths
    renames = {
        new: old
        for old, new in change.renames.items()
        if new in touched and old not in snapshot.units_by_file
    }
    head = with_paths(snapshot, renames)
    on_disk = {old: new for new, old in renames.items()}
    added = {path for path in touched if path not in renames and not base.find(path)}
    # A file that did not change may still have included another file, before one came or moved.
    shifted = added | on_disk.keys()
    revised = {renames.get(path, path) for path in touched}
    revised.update(path for path, targets in head.includes.items() if not shifted.isdisjoint(targets))

    past = _Past(head, base, added, repository, options, flags or {})
    past.restore({path: on_disk.get(path, path) for path in sorted(revised) if path in base.files})
    return past.snapshot()


class _Past:
    """The head's includes, turned back file by file."""

    def __init__(
        self,
        head: Snapshot,
        base: Lookup,
        added: Collection[str],
        repository: Repository,
        options: ReadOptions,
        flags: Mapping[str, Flags | None],
    ) -> None:
        # It gains the system headers that only the base includes.
        self._head = head
        self._flags = flags
        self._base = base
        self._added = added
        self._repository = repository
        excluded = glob_matcher(options.rules.exclude)
        include_dirs = set_up_scan(options, None, base.files, repository.folder).include_dirs
        self._any_file = Guesser(base, include_dirs, excluded)
        # The base's files that the head's units read, and those that no commit holds.
        known = {
            path: Entry("file", path)
            for path in head.units_by_file
            if path not in added and not is_system(path)
        }
        self._known_file = Guesser(Lookup(known), include_dirs, excluded)
        self._targets = {
            path: {target: head.lines_of(path, target) for target in targets if target not in added}
            for path, targets in head.includes.items()
            if path not in added and not is_system(path)
        }
        self._size_bytes: dict[str, int] = {}
        # Includes that the head has lost. No record says who followed them, so every reader does.
        self._restored: set[tuple[str, str]] = set()

    def restore(self, files: Mapping[str, str]) -> None:
        """Give `files` their includes at the base. Each comes with its path in the working tree."""
        locations = {path: os.path.join(self._repository.folder, now) for path, now in files.items()}
        present = {path: Entry("file", each) for path, each in locations.items() if os.path.isfile(each)}
        now = dict(zip(present, load(None, present), strict=True))
        wave, seen = list(files), set(self._head.units_by_file)
        while wave:
            then = load(self._repository, {path: self._base.files[path] for path in wave})
            for path, lexed in zip(wave, then, strict=True):
                self._targets[path] = self._includes(path, lexed, now.get(path))
                self._size_bytes[path] = lexed.size_bytes
            wave = sorted({target for path in wave for target in self._targets[path]} - seen)
            wave = [path for path in wave if path in self._base.files]
            seen.update(wave)

    def snapshot(self) -> Snapshot:
        head = self._head
        own = {path: tuple(targets) for path, targets in self._targets.items()}
        includes = {path: targets for path, targets in head.includes.items() if is_system(path)} | own
        lines = {path: tuple(targets.values()) for path, targets in self._targets.items()}
        # Units that regain a file follow those of its includes that all its recorded readers follow.
        gates = {
            (path, target): passing
            for path, targets in includes.items()
            for target in targets
            if (path, target) not in self._restored
            and not head.units_by_file.get(path, NO_UNITS)
            <= (passing := head.reach.let_through(path, target))
        }
        kept = [n for n, unit in enumerate(head.units) if unit.source not in self._added]
        staying = FrozenBitMap(kept)
        entries = {path: units & staying for path, units in head.entries.items() if path not in self._added}
        readers = gated_readers(includes, entries, gates)
        includes, lines = followed(includes, lines, gates, readers)
        units = tuple(
            Unit(unit.key, unit.source, tuple(path for path in unit.forced if path not in self._added))
            for unit in map(head.units.__getitem__, kept)
        )
        sizes = {**head.size_bytes, **self._size_bytes}
        size_bytes = {path: size for path, size in sizes.items() if path in readers}
        skipped = {
            IncludeLine(path, target, line): units & readers[path] & readers[target]
            for (path, target), units in head.reach.not_following.items()
            if target in includes.get(path, ())
            for line in self._targets[path][target]
        }
        past = replace(
            head,
            recorded=readers,
            includes=includes,
            lines=lines,
            size_bytes=size_bytes,
            skipped=skipped,
            undecided={},
        )
        return with_units(past, units, Renumbering.keeping(kept))

    def _includes(self, path: str, then: Lexed, now: Lexed | None) -> dict[str, tuple[int, ...]]:
        recorded = self._head.includes.get(path, ())
        lines_of = dict(zip(recorded, self._head.lines.get(path, ()), strict=False))
        spelled_at = dict(zip(now.lines, now.spellings, strict=True)) if now else {}
        # What each spelling that is still there leads to. Nothing, if it is inactive or unrecorded.
        meanings: dict[str, list[str]] = {spelling: [] for spelling in spelled_at.values()}
        for target, lines in lines_of.items():
            for spelling in {spelled_at[line] for line in lines if line in spelled_at}:
                meanings[spelling].append(target)
        targets: dict[str, tuple[int, ...]] = {}
        found = with_conditions(then.directives.block if then.directives else [])
        conditional = {each.place for each, conditions in found if conditions and isinstance(each, Inclusion)}
        for place, (spelling, line) in enumerate(zip(then.spellings, then.lines, strict=True)):
            meant = meanings.get(spelling)
            if meant is None or any(each in self._added or not _fits(spelling, each) for each in meant):
                meant = self._guess(path, spelling, recorded)
                meant = meant or self._system_header(path, spelling, is_sure=place not in conditional)
                self._restored.update((path, each) for each in meant if each not in recorded)
            for target in meant:
                targets[target] = (*targets.get(target, ()), line)
        unseen = [each for each in recorded if not lines_of.get(each) and each not in self._added]
        return targets | {target: () for target in unseen if target not in targets}

    def _guess(self, path: str, spelling: str, recorded: Sequence[str]) -> list[str]:
        """The nearest file, else the nearest of those that the head's units read."""
        for guesser in (self._any_file, self._known_file):
            if found := guesser.resolve(path, spelling).targets:
                return [each for each in found if each != path]
        return [
            each
            for each in recorded
            if each not in self._added and not is_system(each) and _fits(spelling, each)
        ]

    def _system_header(self, path: str, spelling: str, *, is_sure: bool) -> list[str]:
        """One that the head no longer reads is taken from the disk, unless a condition may have hidden it."""
        head = self._head
        if is_sure and spelling[0] != COMPUTED and head.units:
            unit = head.units[next(iter(head.units_by_file.get(path, ())), 0)]
            if found := with_installed_header(
                head, spelling[1:], unit, self._flags.get(unit.key), self._repository.folder
            ):
                self._head = found[0]
                return [found[1]]
        return system_files_named(head, spelling[1:])[:1]


def _fits(spelling: str, path: str) -> bool:
    return folded_name(name_tail(spelling[1:])) == folded_name(path)
