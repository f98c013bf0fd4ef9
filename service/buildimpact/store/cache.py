"""A least-recently-used cache of snapshots, bounded by an estimate of their memory."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

from buildimpact.model.snapshot import Snapshot


class SnapshotCache:
    """Keys must stand for one content for ever. The two newest entries stay whatever their size."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._entries: OrderedDict[Hashable, tuple[Snapshot, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Snapshot | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def add(self, key: Hashable, snapshot: Snapshot) -> Snapshot:
        size = _estimated_bytes(snapshot)
        with self._lock:
            if key not in self._entries:
                self._entries[key] = snapshot, size
                self._bytes += size
            while self._bytes > self._max_bytes and len(self._entries) > 2:
                self._bytes -= self._entries.popitem(last=False)[1][1]
        return snapshot


def _estimated_bytes(snapshot: Snapshot) -> int:
    """With the bitmaps of readers, which a snapshot grows once it is used."""
    files = max(len(snapshot.recorded or ()), len(snapshot.includes), len(snapshot.size_bytes))
    units = len(snapshot.units)
    return 2_000 + files * (900 + units // 64) + units * 600
