"""The bytes that a clean build parses: each file's size, once for every unit that reads it."""

from collections.abc import Iterable

from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot


def parsed_bytes(snapshot: Snapshot, readings: Iterable[tuple[str, int]] | None = None) -> int | None:
    """Of the whole build, or of files each with a number of readings. None unless system files are known."""
    if snapshot.system_cost != "known":
        return None
    if readings is None:
        readings = ((path, len(units)) for path, units in snapshot.units_by_file.items())
    return sum(snapshot.size_bytes.get(path, 0) * count for path, count in readings)


def project_bytes(snapshot: Snapshot, readings: Iterable[tuple[str, int]]) -> int | None:
    """As `parsed_bytes`, for the project's files alone. None if the snapshot has no sizes."""
    sizes = snapshot.size_bytes
    return sum(sizes.get(path, 0) * n for path, n in readings if not is_system(path)) if sizes else None
