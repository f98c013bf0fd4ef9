"""The snapshots that were used last, up to an estimate of their memory."""

import threading
from collections.abc import Hashable

from cachetools import LRUCache

from buildimpact.model.snapshot import Snapshot


class SnapshotCache:
    """Safe to share between threads. A key must always stand for the same content."""

    def __init__(self, max_bytes: int) -> None:
        # No snapshot counts for more than half the room, so a commit and its base fit whatever their size.
        half = max(max_bytes // 2, 1)
        self._snapshots = LRUCache[Hashable, Snapshot](2 * half, lambda each: min(_bytes_of(each), half))
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Snapshot | None:
        with self._lock:
            return self._snapshots.get(key)

    def add(self, key: Hashable, snapshot: Snapshot) -> Snapshot:
        with self._lock:
            self._snapshots.setdefault(key, snapshot)
        return snapshot


def _bytes_of(snapshot: Snapshot) -> int:
    """An estimate. It includes each file's set of units, which is only computed on first use."""
    files = max(len(snapshot.recorded or ()), len(snapshot.includes), len(snapshot.size_bytes))
    units = len(snapshot.units)
    return 2_000 + files * (900 + units // 64) + units * 600
