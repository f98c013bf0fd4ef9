"""Where a snapshot may know too little: of some units, or of all."""

from collections import defaultdict
from collections.abc import Iterator

from pyroaring import FrozenBitMap

from buildimpact.model.snapshot import ALL_UNITS, Snapshot
from buildimpact.model.staleness import STALE_CODES
from buildimpact.schemas.report import Notice, examples

# Warnings under which any unit may read more than is known, unless `Snapshot.doubts` tells which do.
_GAPS = frozenset(
    {
        *STALE_CODES,
        *("records_ignored", "assembler_not_followed"),
        *("manifest_partial", "root_unknown", "generated_not_followed", "modules_not_followed"),
        *("includes_unresolved", "includes_ambiguous", "includes_computed", "forced_includes_missing"),
    }
)
_ASK_THE_COMPILER = "Pass --preprocess for an exact answer."
# Why a unit counts as affected by any change, and what would tell more.
_DOUBTS = {
    "not_yet_generated": (
        "need a file that is yet to be generated",
        "Build that file first to narrow the list.",
    ),
    "includes_missing": ("include a file that the compiler cannot find", "Install or generate that file."),
    "preprocess_failed": ("could not be preprocessed", "Fix the errors that the warning names."),
    "units_without_records": ("have not been compiled yet", _ASK_THE_COMPILER),
    "build_outdated": ("were last compiled before a file that they read changed", _ASK_THE_COMPILER),
    "imports_modules": ("import C++ modules", "Only the records of a build tell which they import."),
    "includes_unfollowed": ("have an include that a scan cannot follow", _ASK_THE_COMPILER),
}
_OTHER_DOUBT = ("may read more than is known", _ASK_THE_COMPILER)


def whole_gaps(snapshot: Snapshot) -> Iterator[Notice]:
    """The reasons why no unit can be ruled out."""
    if snapshot.basis == "doxygen":
        yield Notice(
            "basis_inexact",
            "Doxygen's graphs can lack includes that the compiler follows. Give a build folder instead.",
        )
    located = {code for key, code in snapshot.doubts.items() if key != ALL_UNITS}
    codes = {*(_GAPS - located), snapshot.doubts.get(ALL_UNITS)}
    found = [warning for warning in snapshot.warnings if warning.code in codes]
    yield from found
    if not found and (ALL_UNITS in snapshot.doubts or not (snapshot.complete or located)):
        yield Notice("records_incomplete", f"The records cover only part of the build. {_ASK_THE_COMPILER}")


def doubtful_units(snapshot: Snapshot, certain: FrozenBitMap) -> Iterator[tuple[FrozenBitMap, Notice]]:
    """The units beyond `certain` that may read any file, in groups, each with its reason."""
    by_code = defaultdict(list)
    for key, code in snapshot.doubts.items():
        if key in snapshot.positions and snapshot.positions[key] not in certain:
            by_code[code].append(snapshot.positions[key])
    for code, positions in sorted(by_code.items()):
        why, advice = _DOUBTS.get(code, _OTHER_DOUBT)
        sources = examples(sorted({snapshot.units[position].source for position in positions}))
        message = f"Units that {why} count as affected ({len(positions):,}): {sources}. {advice}"
        yield FrozenBitMap(positions), Notice(code, message)
