"""The stored projects as one process sees them: a store, and caches that notice every write to it."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from cachetools import LRUCache

from buildimpact.errors import NotFoundError, UnavailableError
from buildimpact.model.history.commit import Figures, Stored
from buildimpact.store.database.connections import without_waiting
from buildimpact.store.store import Store
from buildimpact.workflows.stored.loaded_commit import LoadedCommit, Overtaken

Value = TypeVar("Value")

# Computes the figures of these commits somewhere else, as `Catalog.figures` would.
Delegate = Callable[[Sequence[Stored], str | None], list[Figures]]

_ATTEMPTS = 8
# The processor time that one call spends on figures before it delegates the rest.
_FIGURES_SECONDS = 0.5


class Memo:
    """The last few results. Threads that want the same one wait for a single computation."""

    def __init__(self, size: int) -> None:
        self._slots: LRUCache[Hashable, tuple[threading.Lock, list[Any]]] = LRUCache(size)
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            lock, result = self._slots.setdefault(key, (threading.Lock(), []))
        with lock:
            if not result:
                result.append(compute())
        value: Value = result[0]
        return value


class Catalog:
    def __init__(self, store: Store, delegate: Delegate | None = None) -> None:
        self.store = store
        self._delegate = delegate
        # A view holds up to two snapshots, and a cut table is about as large as one.
        self._views = Memo(4)
        self.cut_tables = Memo(4)
        self._answers = Memo(64)

    def view(self, project: str, variant: str, prefix: str) -> LoadedCommit:
        def find() -> LoadedCommit:
            return LoadedCommit(self.store, self.store.find(project, variant, prefix))

        return self._kept(self._views, project, variant, prefix, find)

    def remember(self, project: str, variant: str, question: Hashable, compute: Callable[[], Value]) -> Value:
        """Keep an answer until the variant's next write, by this process or any other."""
        return self._kept(self._answers, project, variant, question, compute)

    def _kept(
        self, memo: Memo, project: str, variant: str, key: Hashable, compute: Callable[[], Value]
    ) -> Value:
        # An empty variant has no revision that could expire an answer, so nothing is cached for it.
        revision = self.store.revision(project, variant)
        return compute() if revision is None else memo.get((project, variant, revision, key), compute)

    def despite_deletions(self, project: str, variant: str, compute: Callable[[], Value]) -> Value:
        """An answer takes several transactions. If a commit that it uses goes between them, start again."""
        for _ in range(_ATTEMPTS):
            seen = self.store.revision(project, variant)
            try:
                return compute()
            except NotFoundError as error:
                if self.store.revision(project, variant) == seen and not isinstance(error, Overtaken):
                    raise
                failure = error
        if isinstance(failure, Overtaken):
            raise UnavailableError(failure.message, hint="Try again shortly.")
        raise failure

    def figures(self, commits: Sequence[Stored], seen: str | None) -> list[Figures]:
        """Each commit's figures, computed and saved where the store has none.

        `seen` is the variant's revision from before `commits` were read.
        """
        found = {each.commit.id: each.figures for each in commits if each.figures}
        lacking = [each for each in commits if each.figures is None]
        deadline, saving = time.thread_time() + _FIGURES_SECONDS, True
        while lacking:
            if self._delegate and time.thread_time() > deadline:
                found.update(
                    zip((each.commit.id for each in lacking), self._delegate(lacking, seen), strict=True)
                )
                break
            # Oldest first, so that each snapshot is still cached when its child needs it.
            stored = lacking.pop()
            found[stored.commit.id] = figures = LoadedCommit(self.store, stored).figures()
            saving = saving and self._save(stored, figures, seen)
        return [found[each.commit.id] for each in commits]

    def _save(self, stored: Stored, figures: Figures, seen: str | None) -> bool:
        """Figures can be computed again, so a full or locked database must not fail or delay a read."""
        if seen is None:
            return False
        try:
            with without_waiting():
                self.store.save_figures(stored, figures, seen=seen)
        except UnavailableError:
            return False
        return True
