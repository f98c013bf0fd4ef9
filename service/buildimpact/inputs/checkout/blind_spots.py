"""The ways in which a file can come to matter to a unit that is not known to read it.

Only the question of what a change affects needs these, and finding them opens every file that units read.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pyroaring import BitMap

from buildimpact.inputs.checkout.file_paths import located
from buildimpact.inputs.include_probes import imports_modules, probed_names
from buildimpact.inputs.scan.conditions.directives import ANGLED
from buildimpact.inputs.scan.lexing import lex
from buildimpact.model.paths import base_name, is_system
from buildimpact.model.snapshot import Snapshot
from buildimpact.toolchain.standard_headers import is_standard

# A scan's warnings about includes that it left out, which `with_unfollowed` turns into doubts.
_UNFOLLOWED = ("includes_unresolved", "includes_ambiguous", "includes_computed")


def with_probes(snapshot: Snapshot, tree: Path, build_dir: str | None) -> Snapshot:
    """Add the names that the project's files ask about with __has_include. Compilers record none of them."""
    probes = {path: probed_names(data or b"") for path, data in _contents(snapshot, tree, build_dir)}
    return replace(snapshot, probes={path: names for path, names in sorted(probes.items()) if names})


def with_unfollowed(snapshot: Snapshot, tree: Path, build_dir: str | None) -> Snapshot:
    """Add the includes that lead to no known file, for a scan or for records that omit system headers.

    Such an include mostly finds a system header, which a new file of that name would hide. In a scan it may
    also find a generated file or one that a macro names, and the unit may then read anything.
    """
    is_scan = snapshot.basis == "scan"
    written = {base_name(path) for step in snapshot.steps.values() for path in step.outputs}
    known = {base_name(path) for path in snapshot.units_by_file}
    warned = any(each.code in _UNFOLLOWED for each in snapshot.warnings)

    def may_be_own(spelling: str) -> bool:
        """Unless the scan warned, all that it left out is the system's, or lies in branches not taken."""
        name = base_name(spelling[1:])
        has_namesake = name in known and not is_standard(spelling[1:])
        return name in written or (warned and (spelling[0] != ANGLED or has_namesake))

    probes, doubtful = dict(snapshot.probes), BitMap()
    for path, data in _contents(snapshot, tree, build_dir):
        followed = set(map(base_name, snapshot.includes.get(path, ())))
        lost = [each for each in lex(data or b"").spellings if base_name(each[1:]) not in followed]
        if lost:
            probes[path] = (*probes.get(path, ()), *(each[1:] for each in lost))
        if is_scan and (data is None or imports_modules(data) or any(map(may_be_own, lost))):
            doubtful |= snapshot.units_by_file[path]
    doubts = {snapshot.units[position].key: "includes_unfollowed" for position in doubtful}
    warnings = tuple(each for each in snapshot.warnings if each.code not in _UNFOLLOWED)
    return replace(snapshot, probes=probes, doubts={**doubts, **snapshot.doubts}, warnings=warnings)


def _contents(snapshot: Snapshot, tree: Path, build_dir: str | None) -> Iterator[tuple[str, bytes | None]]:
    """Each of the project's files that some unit reads. None stands for one that cannot be read."""
    for path in snapshot.units_by_file:
        if not is_system(path):
            try:
                yield path, Path(located(path, tree, build_dir)).read_bytes()
            except (OSError, ValueError):
                yield path, None
