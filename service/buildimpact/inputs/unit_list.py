"""`--units`: count only what is built, and each compilation once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from pyroaring import FrozenBitMap

from buildimpact.errors import InputError
from buildimpact.inputs.compile_database import Compilation, implied_layout
from buildimpact.inputs.layout import Layout
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.closure import NO_UNITS
from buildimpact.model.paths import base_name, clean, is_absolute, joined, suffixes
from buildimpact.model.records import Unit, numbered
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.rewriting import with_units
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice, examples
from buildimpact.toolchain.command_line import Flags


def limit_units(snapshot: Snapshot, compilations: Sequence[Compilation], options: ReadOptions) -> Snapshot:
    """Make the snapshot's units those of the list. One with no record counts, but reads only itself."""
    layout = implied_layout(compilations, options)
    known = {unit.source for unit in snapshot.units}
    if snapshot.recorded is None:
        known = known.union(snapshot.includes, *snapshot.includes.values())
    listed = {each.source for each in compilations}
    files = _match(listed, known, snapshot, layout)
    if not files:
        raise InputError(
            f"{options.units.label if options.units else 'the list of units'}: none of its sources, such as "
            f"{compilations[0].source}, is in the input",
            hint=f"The input has {examples(sorted(each.source for each in snapshot.units)) or 'no units'}. "
            "Give the list of the same project, or pass --root.",
        )
    # The list's own guess at the root is second best to the one that its matches show.
    if layout.guessed and (prefix := _usual_prefix(files)):
        layout = replace(layout, root=prefix.rstrip("/") or "/")
    sources = [files.get(each.source) or layout.relative(clean(each.source)) for each in compilations]
    outputs = [layout.key(each.output) if each.output else None for each in compilations]
    if snapshot.recorded is None:
        forced = _forced_files(compilations, known, snapshot, layout)
        units = [
            Unit(key, source, forced[each.flags])
            for key, source, each in zip(_keys(outputs, sources, ()), sources, compilations, strict=True)
        ]
        limited = replace(snapshot, units=tuple(units), units_listed=True)
        missing = [
            unit.source for unit, each in zip(units, compilations, strict=True) if each.source not in files
        ]
    else:
        limited, missing = _keep_recorded(snapshot, sources, outputs)
    return _finish(limited, compilations, missing)


def _forced_files(
    compilations: Sequence[Compilation], known: set[str], snapshot: Snapshot, layout: Layout
) -> dict[Flags | None, tuple[str, ...]]:
    """For each command, the snapshot's files that it forces in. Each is the first that the compiler finds."""
    searches = {
        each.flags: [
            [joined(folder, name) for folder in (each.directory, *each.quote_dirs, *each.include_dirs, None)]
            for name in each.forced
        ]
        for each in {each.flags: each for each in compilations}.values()
    }
    tried = {path for each in searches.values() for search in each for path in search}
    names = {base_name(path).casefold() for path in tried}
    namesakes = {path for path in known if base_name(path).casefold() in names}
    files = {path: _match({path}, namesakes, snapshot, layout).get(path) for path in tried}
    return {
        flags: tuple(filter(None, (next(filter(None, map(files.get, search)), None) for search in each)))
        for flags, each in searches.items()
    }


def _finish(snapshot: Snapshot, compilations: Sequence[Compilation], missing: list[str]) -> Snapshot:
    warnings = [notice for notice in snapshot.warnings if notice.code != "no_units"]
    if missing:
        warnings.append(
            Notice(
                "units_without_records",
                f"The input has no record of {len(missing):,} of the {len(snapshot.units):,} listed units: "
                f"{examples(missing)}. They count in the total but in no header's count. Supply input that "
                "covers them (maps show no source that includes nothing), or take them off the list.",
            )
        )
    hashes = {
        unit.key: found
        for unit, each in zip(snapshot.units, compilations, strict=True)
        if (found := snapshot.command_hashes.get(unit.key) or each.command_hash)
    }
    return replace(
        snapshot,
        seconds={
            key: seconds
            for key, seconds in snapshot.seconds.items()
            if key in snapshot.positions or key in snapshot.steps
        },
        command_hashes=hashes,
        complete=snapshot.complete and not missing,
        warnings=tuple(warnings),
    )


def _keys(outputs: Sequence[str | None], sources: Sequence[str], taken: Collection[str]) -> list[str]:
    """Each unit's output, else its source and ordinal."""
    seen: Counter[str] = Counter()
    keys = []
    for output, source in zip(outputs, sources, strict=True):
        name = output or source
        key = numbered(name, seen)
        while key in taken:
            key = numbered(name, seen)
        keys.append(key)
    return keys


def _keep_recorded(
    snapshot: Snapshot, sources: Sequence[str], outputs: Sequence[str | None]
) -> tuple[Snapshot, list[str]]:
    """Pair each compilation with a recorded unit: by its output if that is known, else by its source."""
    # New positions, by old.
    moved: dict[int, int] = {}
    for new, output in enumerate(outputs):
        if (old := snapshot.positions.get(output or "")) is not None:
            moved.setdefault(old, new)
    spare: dict[str, list[int]] = defaultdict(list)
    for old in reversed(range(len(snapshot.units))):
        if old not in moved:
            spare[snapshot.units[old].source].append(old)
    unrecorded = []
    for new in sorted(set(range(len(sources))).difference(moved.values())):
        if spare[sources[new]]:
            moved[spare[sources[new]].pop()] = new
        else:
            unrecorded.append(new)

    units = {new: snapshot.units[old] for old, new in moved.items()}
    missing = [sources[new] for new in unrecorded]
    keys = _keys([outputs[new] for new in unrecorded], missing, snapshot.positions)
    for new, key, source in zip(unrecorded, keys, missing, strict=True):
        units[new] = Unit(key, source)
    limited = with_units(snapshot, tuple(units[new] for new in sorted(units)), Renumbering(moved))
    recorded = dict(limited.units_by_file)
    for new, source in zip(unrecorded, missing, strict=True):
        recorded[source] = recorded.get(source, NO_UNITS) | FrozenBitMap([new])
    return replace(limited, recorded=recorded), missing


def _match(listed: set[str], known: set[str], snapshot: Snapshot, layout: Layout) -> dict[str, str]:
    """The snapshot's file for each listed path that has one. No two different paths share a file."""

    def spell(path: str) -> str:
        return clean(path).casefold() if snapshot.ignore_case else clean(path)

    files = {spell(path): path for path in known}
    exact, claims = {}, defaultdict(list)
    for path in sorted(listed):
        relative = spell(layout.relative(clean(path)))
        if (relative in files and not layout.guessed) or spell(path) in files:
            exact[path] = files.get(relative) or files[spell(path)]
        elif ending := next((files[each] for each in suffixes(spell(path)) if each in files), None):
            claims[ending].append(path)
    # Whole paths that match as they are show that both sides share a root: an ending is then a namesake.
    same_root = any(file not in snapshot.partial_paths and "/" in file for file in exact.values())
    prefixes = {path: clean(path)[: -len(file)] for file, paths in claims.items() for path in paths}
    votes = Counter(prefixes.values())
    roots = {prefixes[path] for file, paths in claims.items() if "/" in file for path in paths}

    def is_rooted(path: str) -> bool:
        if same_root and not is_absolute(layout.relative(clean(path))):
            return False
        return not roots or prefixes[path] in roots or votes[prefixes[path]] > 1

    matched, taken = dict(exact), set(exact.values())
    for file, paths in claims.items():
        if file not in snapshot.partial_paths:
            most = max(votes[prefixes[path]] for path in paths)
            paths = [path for path in paths if votes[prefixes[path]] == most and is_rooted(path)]
        if len(set(map(spell, paths))) == 1 and file not in taken:
            matched.update(dict.fromkeys(paths, file))
    return matched or _match_from_below(listed, known)


def _match_from_below(listed: set[str], known: set[str]) -> dict[str, str]:
    """For a list that was written from a folder below the root."""
    names = {base_name(clean(path)) for path in listed}
    by_ending = defaultdict(list)
    for file in known:
        for ending in suffixes(file) if base_name(file) in names else ():
            by_ending[ending].append(file)
    return {path: fitting[0] for path in listed if len(fitting := by_ending[clean(path)]) == 1}


def _usual_prefix(files: dict[str, str]) -> str:
    prefixes = Counter(clean(path)[: -len(file)] for path, file in files.items() if "/" in file)
    return min(prefixes, key=lambda prefix: (-prefixes[prefix], prefix), default="")
